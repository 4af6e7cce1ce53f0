import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from fusekit.errors import FusekitError
from fusekit.io import limits
from fusekit.io.formats import tiff_writing
from fusekit.io.images import read_header, read_metadata, read_picture
from fusekit.io.jobs import Job
from fusekit.io.series import open_series, write_series
from fusekit.io.writing.results import store_named, store_new
from fusekit.io.writing.seal import has_seal
from fusekit.picture import Metadata, Picture, Series
from tests.picture_files import camera_file, noise

TCZ = noise(shape=(2, 3, 5, 6, 8), dtype=np.uint16)
TZC = TCZ.swapaxes(1, 2)


def contents(series):
    shape = series.times, series.channels, series.planes
    with ThreadPoolExecutor(4) as pool:
        planes = list(pool.map(lambda at: series.read(*at).pixels, np.ndindex(shape)))
    return np.reshape(planes, shape + planes[0].shape)


def saved(tmp_path, pixels, axes=None, described=None, **options):
    metadata = {"axes": axes, **(described or {})} if axes else {}
    options = {"photometric": "minisblack", "metadata": metadata, **options}
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    return tmp_path / "a.tif"


@pytest.mark.parametrize(
    ("order", "options"),
    [
        ("TZC", {"imagej": True}),
        ("TZC", {"imagej": True, "byteorder": ">"}),
        ("TZC", {"imagej": True, "truncate": True}),  # as ImageJ writes past 4 GB
        ("TZC", {"imagej": True, "compression": "deflate"}),
        ("TCZ", {"ome": True}),
        ("ZTC", {"ome": True, "compression": "lzw", "bigtiff": True}),
        ("CZT", {"ome": True, "tile": (16, 16)}),
        ("ZCT", {}),
        ("CTZ", {"truncate": True}),
        ("TZC", {"compression": "deflate"}),
        ("TZC", {"planarconfig": "separate"}),
        ("TZC", {"planarconfig": "separate", "photometric": "rgb"}),
    ],
    ids=str,
)
def test_every_plane_is_in_its_place(tmp_path, order, options):
    stored = np.einsum(f"TCZYX->{order}YX", TCZ)
    path = saved(tmp_path, stored, f"{order}YX", **options)
    assert_array_equal(contents(open_series(path)), TCZ, strict=True)
    assert read_header(path).axes.shape == (2, 3, 5)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}], ids=str)
def test_colour_is_no_channel_axis(tmp_path, options):
    frames = noise(shape=(4, 6, 8, 3))
    path = saved(tmp_path, frames, "ZYXS", photometric="rgb", **options)
    assert_array_equal(contents(open_series(path)), frames[None, None])


@pytest.mark.parametrize("count", [3, 4])
def test_planes_that_were_stored_as_colours(tmp_path, count):
    planes = TCZ[0, 0, :count]
    path = saved(tmp_path, planes, "ZYX", photometric="rgb", planarconfig="separate")
    assert_array_equal(contents(open_series(path)), planes[None, None])
    assert read_picture(path).alpha is None


@pytest.mark.parametrize("metadata", [None, {}])
def test_bands_are_channels_and_pages_without_names_are_planes(tmp_path, metadata):
    path = saved(tmp_path, TCZ[0, 0], metadata=metadata)
    assert_array_equal(contents(open_series(path)), TCZ[:1, :1])
    bands = np.moveaxis(TCZ[0, :2], 0, -1)
    path = saved(tmp_path, bands, metadata=metadata, planarconfig="contig")
    assert_array_equal(contents(open_series(path)), TCZ[:1, :2])


def test_a_channels_tint_is_no_colour(tmp_path):
    pixels, green = noise(shape=(2, 6, 8)), np.zeros((3, 256), np.uint16)
    green[1] = np.arange(256) * 257
    path = saved(tmp_path, pixels, "CYX", imagej=True, photometric="palette", colormap=green)
    assert_array_equal(contents(open_series(path))[0, :, 0], pixels)


def test_steps_and_names(tmp_path):
    names = ["DAPI", "GFP", "α-tubulin"]
    imagej = {"unit": "nm", "spacing": 500, "finterval": 2, "tunit": "min", "Labels": names * 10}
    ome = {"PhysicalSizeZ": 0.5, "TimeIncrement": 120_000, "TimeIncrementUnit": "ms"}
    for kind, described in ("imagej", imagej), ("ome", {**ome, "Channel": {"Name": names}}):
        series = open_series(saved(tmp_path, TZC, "TZCYX", described, **{kind: True}))
        assert (series.z_step, series.time_step, series.channel_names) == (0.5, 120, tuple(names))
    numbered = {"Labels": [f"slice {n}" for n in range(30)]}
    assert not open_series(saved(tmp_path, TZC, "TZCYX", numbered, imagej=True)).channel_names


def test_one_file_of_an_ome_set_is_its_own_planes(tmp_path):
    blocks = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="15"><UUID FileName="{t}.ome.tif">'
        f"urn:uuid:{t}</UUID></TiffData>"
        for t in range(2)
    )
    for t in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{t}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16" '
            f'SizeX="8" SizeY="6" SizeZ="5" SizeC="3" SizeT="2">{blocks}</Pixels></Image></OME>'
        )
        options = {"description": xml, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / f"{t}.ome.tif", TCZ[t], **options)
    for t in range(2):
        assert_array_equal(contents(open_series(tmp_path / f"{t}.ome.tif")), TCZ[t : t + 1])


def test_a_page_that_was_cut_from_a_hyperstack_is_one_picture(tmp_path):
    stale = "ImageJ=1.54f\nimages=30\nchannels=3\nslices=10\n"
    for pixels in TCZ[0, 0, 0], noise(shape=(64, 64, 3)), noise(shape=(64, 64)):
        path = saved(tmp_path, pixels, description=stale, metadata=None, photometric=None)
        assert_array_equal(contents(open_series(path))[0, 0], [pixels])


def test_axes_that_cannot_be_placed_are_refused(tmp_path):
    with pytest.raises(FusekitError, match=r"axes \(3 Q × 5 Q\) cannot be read"):
        open_series(saved(tmp_path, TCZ[0]))
    with tifffile.TiffWriter(tmp_path / "b.ome.tif") as writer:
        for position in TCZ:
            writer.write(position, metadata={"axes": "CZYX"})
    with pytest.raises(FusekitError, match="holds 2 separate series"):
        open_series(tmp_path / "b.ome.tif")


@pytest.mark.parametrize(
    "options",
    [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {}, {"truncate": True}],
    ids=str,
)
def test_a_series_that_breaks_off_is_refused(tmp_path, options):
    path = saved(tmp_path, noise(shape=(5, 2, 32, 32)), "ZCYX", **options)
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(FusekitError, match=r"a\.tif: truncated"):
        open_series(path)


def test_the_frame_limit_is_for_one_stack(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 5)
    assert len(open_series(saved(tmp_path, TZC, "TZCYX", imagej=True))) == 30
    monkeypatch.setattr(limits, "MAX_FRAMES", 4)
    with pytest.raises(FusekitError, match="limit of 4 frames"):
        open_series(saved(tmp_path, TZC[0], "ZCYX", imagej=True))


def test_a_plane_past_four_gigabytes(tmp_path):
    """The file is sparse: one page, and a description that tells of 2100."""
    description = "ImageJ=1.54f\nimages=2100\nchannels=3\nslices=70\nframes=10\n"
    path = saved(tmp_path, np.zeros((1024, 1024), "u2"), description=description, metadata=None)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size + 2099 * 2**21 - 2)
        file.write(struct.pack("=H", 77))
    series = open_series(path)
    assert [series.read(9, c, 69).pixels[-1, -1] for c in range(3)] == [0, 0, 77]


def series_of(pixels, asked=None, **fields):
    def read(*at):
        if asked is not None:
            asked.append(at)
        return Picture(pixels[at], "a", **fields)

    times, channels, planes = pixels.shape[:3]
    return Series("a", read, times=times, channels=channels, planes=planes)


def write(path, series):
    store_named(path, Job("fusion"), lambda scratch: write_series(scratch, series), force=False)


@pytest.mark.parametrize(
    ("name", "kind", "is_big"),
    [("a.tif", "imagej", False), ("a.OME.tiff", "ome", False), ("a.tif", "ome", True)],
)
def test_a_written_series_has_its_axes_and_tags(tmp_path, monkeypatch, name, kind, is_big):
    if is_big:
        monkeypatch.setattr(tiff_writing, "CLASSIC_BYTES", 1000)
    pixels, asked, path = TCZ[:, :, :1] >> 4, [], tmp_path / name
    metadata = read_metadata(camera_file(tmp_path / "camera.jpg")).of_result()
    series = series_of(pixels, asked, metadata=metadata, white=4095, pixel_size=(0.325, 0.5))
    write(path, replace(series, time_step=1.5, channel_names=("DAPI", "a&b", "α")))
    assert asked == list(np.ndindex(2, 3, 1))
    assert has_seal(path, unbroken=True)
    with tifffile.TiffFile(path) as tiff:
        assert (tiff.series[0].kind, tiff.series[0].axes, tiff.is_bigtiff) == (kind, "TCYX", is_big)
        assert_array_equal(tiff.asarray(), pixels[:, :, 0], strict=True)
        assert tiff.pages.first.tags["GPSTag"].value["GPSLatitudeRef"] == "N"
    again = open_series(path)
    assert (again.time_step, again.channel_names) == (1.5, ("DAPI", "a&b", "α"))
    last = again.read(1, 2, 0)
    assert (last.white, last.metadata.passes) == (4095, 1)
    assert last.pixel_size == pytest.approx((0.325, 0.5))


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 1), (1, 3, 1), (1, 4, 1), (2, 3, 2)])
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize(
    ("dtype", "samples", "fields"),
    [
        ("u1", (3,), {}),
        ("u2", (3,), {}),
        ("f4", (), {}),
        ("f4", (), {"stored_as": np.dtype("i2")}),
        ("f4", (), {"stored_as": np.dtype("u4")}),
        ("u1", (), {"alpha": noise(shape=(5, 3))}),
    ],
)
def test_any_series_comes_back(tmp_path, shape, name, dtype, samples, fields):
    pixels = noise(shape=(*shape, 5, 3, *samples)).astype(dtype)
    write(tmp_path / name, series_of(pixels, metadata=Metadata(passes=1), **fields))
    series = open_series(tmp_path / name)
    assert_array_equal(contents(series), pixels, strict=True)
    assert series.read(0, 0, 0).stored_as == fields.get("stored_as")
    assert_array_equal(series.read(0, 0, 0).alpha, fields.get("alpha"))


def test_a_failure_midway_leaves_nothing(tmp_path):
    def read(time, *_):
        if time:
            raise FusekitError("the second time point is bad")
        return Picture(TCZ[0, 0, 0], "a")

    for name in "a.tif", "a.ome.tif":
        with pytest.raises(FusekitError, match="second time point"):
            write(tmp_path / name, Series("a", read, times=2))
    assert not list(tmp_path.iterdir())


def test_a_numbered_name_stays_ome(tmp_path):
    paths = [store_new(tmp_path / "a.ome.tif", b"pixels") for _ in range(2)]
    assert [path.name for path in paths] == ["a.ome.tif", "a-2.ome.tif"]
