"""What a microscopist's file says about its channels and values reaches the result."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from fusekit.errors import FusekitError
from fusekit.io.images import read_picture
from fusekit.io.series import open_series

ZC = np.random.default_rng(0).integers(0, 4000, (3, 2, 16, 24), np.uint16)
RAMP, DARK = np.arange(256, dtype=np.uint8), np.zeros(256, np.uint8)
RED, GREEN, BLUE, MAGENTA = np.array(
    [[RAMP, DARK, DARK], [DARK, RAMP, DARK], [DARK, DARK, RAMP], [RAMP, DARK, RAMP]]
)
OME_BLUE_AND_MAGENTA = [0x0000FFFF, 0xFF00FFFF - 2**32]


@pytest.fixture
def fused(cli):
    def run(pixels, name, output, **stated):
        axes = "ZCYX" if pixels.ndim == 4 else "ZYX"
        options = {"imagej": ".ome" not in name, "photometric": "minisblack"}
        tifffile.imwrite(name, pixels, metadata={"axes": axes, **stated}, **options)
        path = cli("fuse", name, "-m", "mean", "--align", "none", "-o", output).stdout.strip()
        with tifffile.TiffFile(path) as tiff:
            assert np.abs(tiff.asarray() - pixels.mean(0)).max() < 0.6
            return tiff.imagej_metadata or tifffile.xml2dict(tiff.ome_metadata)["OME"]

    return run


@pytest.mark.parametrize(
    ("name", "stated", "tables"),
    [
        ("a.tif", {"mode": "composite", "LUTs": [BLUE, 255 - MAGENTA]}, [BLUE, 255 - MAGENTA]),
        ("a.tif", {"mode": "color"}, [RED, GREEN]),
        ("a.ome.tif", {"Channel": {"Color": OME_BLUE_AND_MAGENTA}}, [BLUE, MAGENTA]),
    ],
)
def test_channels_keep_their_colours(fused, name, stated, tables):
    described = fused(ZC, name, "out.tif", **stated)
    assert described["mode"] == "composite"
    assert_array_equal(described["LUTs"], tables)


def test_ome_gets_each_tables_brightest_colour(fused):
    described = fused(ZC, "a.tif", "out.ome.tif", mode="composite", LUTs=[BLUE, MAGENTA])
    assert [c["Color"] for c in described["Image"]["Pixels"]["Channel"]] == OME_BLUE_AND_MAGENTA


def test_grey_channels_stay_grey(fused):
    assert fused(ZC, "a.tif", "out.tif")["mode"] == "grayscale"


@pytest.mark.parametrize("pixels", [ZC, ZC[:, 0]], ids=["channels", "one"])
def test_a_stack_keeps_the_calibration_of_its_values(fused, pixels):
    curve = {"cf": 0, "c0": -12.5, "c1": 0.25, "vunit": "photons"}
    assert curve.items() <= fused(pixels, "a.tif", "out/", **curve).items()


def test_a_file_with_only_some_of_its_stacks_planes_is_refused(tmp_path):
    blocks = "".join(
        f'<TiffData FirstZ="{3 * n}" PlaneCount="3"><UUID FileName="{n}.ome.tif">urn:uuid:{n}'
        "</UUID></TiffData>"
        for n in range(2)
    )
    for n in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{n}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16" '
            f'SizeX="24" SizeY="16" SizeZ="6" SizeC="1" SizeT="1">{blocks}</Pixels></Image></OME>'
        )
        options = {"description": xml, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / f"{n}.ome.tif", ZC[:, n], **options)
    with pytest.raises(FusekitError, match="only 3 of its stack's 6 planes"):
        open_series(tmp_path / "0.ome.tif")


@pytest.mark.parametrize(("extra", "count"), [("unspecified", 1), ("unassalpha", 0)])
def test_a_band_that_is_left_out_is_named_once(tmp_path, caplog, extra, count):
    bands = np.dstack(ZC.reshape(6, 16, 24)[:4])
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="rgb", extrasamples=[extra])
    for _ in range(2):
        read_picture(tmp_path / "a.tif")
    assert caplog.text.count("only its red, green and blue are read, of 4 bands") == count
