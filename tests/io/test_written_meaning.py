"""What a picture means reaches its file, as other libraries read it."""

import io
import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from PIL.ExifTags import Base

from fusekit.io.encoders import encode_picture
from fusekit.io.images import read_picture
from fusekit.picture import Metadata, Picture
from tests.picture_files import SRGB, camera_file, noise, save

COUNTS = np.uint16([[0, 1000, 3071, 4095]])
ALPHA = noise(2, (24, 32))
DRONE_XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" xmlns:xmpMM="http://ns.adobe.com/xap/1.0/mm/"
 drone-dji:GimbalYawDegree="-82.40" drone-dji:CalibratedOpticalCenterX="2736"
 xmpMM:PreservedFileName="/home/me/flight.jpg">
<drone-dji:RelativeAltitude>+41.90</drone-dji:RelativeAltitude>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def encoded(suffix, pixels, **fields):
    return encode_picture(Path(f"a{suffix}"), Picture(pixels, "a", **fields))


def decoded(suffix, pixels, **fields):
    content = encoded(suffix, pixels, **fields)
    if suffix == ".tif":
        return tifffile.imread(io.BytesIO(content))
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)


def written(path, picture):
    path.write_bytes(encode_picture(path, picture))
    return path


@pytest.mark.parametrize("suffix", [".tif", ".png", ".pgm"])
@pytest.mark.parametrize("is_assumed", [False, True])
def test_counts_stay_counts_and_only_a_stated_white_is_written(tmp_path, suffix, is_assumed):
    fields = {"white": 4095, "white_is_assumed": is_assumed}
    assert_array_equal(decoded(suffix, COUNTS, **fields), COUNTS, strict=True)
    again = read_picture(written(tmp_path / f"a{suffix}", Picture(COUNTS, "a", **fields)))
    unstated = 65535 if suffix == ".pgm" else None
    assert again.white == (unstated if is_assumed else 4095)


@pytest.mark.parametrize(
    ("suffix", "pixels", "fields", "expected"),
    [
        (".bmp", COUNTS, {"white": 4095}, [0, 62, 191, 255]),
        (".bmp", COUNTS, {"white": 4095, "white_is_assumed": True}, [0, 62, 191, 255]),
        (".bmp", COUNTS, {}, [0, 4, 12, 16]),
        (".png", np.uint8([[0, 20, 100]]), {"white": 100}, [0, 51, 255]),
        (".png", np.float32([[np.nan, -1, 0.2, 7, np.inf]]), {}, [0, 0, 13107, 65535, 65535]),
        (".png", np.float32([[10, 15, 35]]), {"black": 10, "white": 35}, [0, 13107, 65535]),
        (".png", np.float32([[0, 3071]]), {"stored_as": np.dtype("i2")}, [0, 3071]),
        (
            ".png",
            np.float32([[-1000, -80, 240]]),
            {"stored_as": np.dtype("i2"), "black": -160, "white": 240},
            [0, 13107, 65535],
        ),
        (".pgm", np.uint16([[7, 300]]), {"white": 255}, [7, 255]),
    ],
)
def test_black_to_white_fills_a_format_that_cannot_hold_the_values(
    suffix, pixels, fields, expected
):
    assert decoded(suffix, pixels, **fields).tolist() == [expected]


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("i1", [-128, -2, 3, 127]),
        ("i2", [-32768, -2, 3, 32767]),
        ("u4", [0, 0, 3, 2**32 - 1]),
        ("f8", [-(2.0**40), -1.75, 2.75, 2.0**40]),
    ],
)
def test_a_tiff_has_the_sources_type(dtype, expected):
    pixels = np.float32([[-(2**40), -1.75, 2.75, 2**40]])
    result = decoded(".tif", pixels, stored_as=np.dtype(dtype), black=-5, white=5)
    assert_array_equal(result, np.array([expected], dtype), strict=True)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ome.tif", ".webp"])
@pytest.mark.parametrize("shape", [(24, 32), (24, 32, 3)])
def test_alpha_is_written(tmp_path, suffix, shape):
    pixels = noise(shape=shape)
    with Image.open(io.BytesIO(encoded(suffix, pixels, alpha=ALPHA))) as image:
        assert_array_equal(image.getchannel("A"), ALPHA)
        shown = np.array(image.convert("RGB" if pixels.ndim == 3 else "L"))
    assert_array_equal(shown[ALPHA > 0], pixels[ALPHA > 0])
    for deep, white in (pixels * np.uint16(16), 4095), (pixels / np.float32(255), None):
        picture = Picture(deep, "a", alpha=ALPHA, white=white)
        assert_array_equal(read_picture(written(tmp_path / f"a{suffix}", picture)).alpha, ALPHA)


@pytest.mark.parametrize(
    ("pixels", "mark", "expected"),
    [
        (np.float32([[5, 20.5]]), -9999, [-9999, 20.5]),
        (np.float32([[5, 20.5]]), np.nan, [np.nan, 20.5]),
        (np.uint16([[5, 0]]), 0, [0, 1]),  # A measured 0 must not become a hole.
        (np.uint8([[5, 255]]), 255, [255, 254]),
    ],
)
def test_no_data_in_a_tiff(pixels, mark, expected):
    content = encoded(".tif", pixels, alpha=np.uint8([[0, 255]]), no_data=mark)
    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        assert_array_equal(tiff.asarray(), [expected])
        assert_array_equal(tiff.pages.first.nodata, mark)


def test_holes_in_formats_without_a_tag_for_them():
    pixels, alpha = np.uint8([[100, 100, 100]]), np.uint8([[0, 51, 255]])
    assert decoded(".png", pixels, alpha=alpha, no_data=0)[..., 3].tolist() == [[0, 51, 255]]
    assert decoded(".bmp", pixels, alpha=alpha).tolist() == [[255, 224, 100]]
    assert decoded(".bmp", pixels, alpha=alpha, no_data=0).tolist() == [[0, 20, 100]]
    assert decoded(".pgm", pixels, alpha=alpha).tolist() == [[0, 20, 100]]


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".png", ".jpg", ".webp"])
@pytest.mark.parametrize("size", [(0.325, 0.65), (0.004, 0.004), (500, 500)])
def test_the_pixel_size_is_kept(tmp_path, suffix, size):
    path = written(tmp_path / f"a{suffix}", Picture(noise(), "a", pixel_size=size))
    assert read_picture(path).pixel_size == pytest.approx(size, rel=1e-5)
    with Image.open(path) as image:
        tags = dict(image.getexif())
    assert tags[Base.ResolutionUnit] == 3
    assert_allclose(10_000 / float(tags[Base.YResolution]), size[1], rtol=1e-5)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_a_large_profile(suffix):
    icc = SRGB + noise(shape=200_000).tobytes()
    with Image.open(io.BytesIO(encoded(suffix, noise(), metadata=Metadata(icc)))) as image:
        assert image.info["icc_profile"] == icc
        image.load()


@pytest.fixture
def drone_picture(tmp_path):
    with Image.open(camera_file(tmp_path / "camera.jpg")) as image:
        exif = image.info["exif"]
    return read_picture(save(tmp_path / "drone.jpg", noise(), exif=exif, xmp=DRONE_XMP))


@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".png", ".webp"])
def test_a_drones_pose_is_kept_and_no_other_xmp(tmp_path, drone_picture, suffix):
    path = written(tmp_path / f"a{suffix}", drone_picture)
    with Image.open(path) as image:
        xmp = image.info["xmp"]
    assert b'drone-dji:GimbalYawDegree="-82.40"' in xmp
    assert b'drone-dji:RelativeAltitude="+41.90"' in xmp
    assert b"/home/me" not in path.read_bytes() and b"Calibrated" not in xmp
    assert read_picture(path).metadata.xmp == xmp
    shared = encode_picture(
        path, replace(drone_picture, metadata=drone_picture.metadata.anonymous())
    )
    assert b"Gimbal" not in shared and b"Maker" not in shared


def test_the_pose_reaches_a_result_and_never_a_report(cli, tmp_path, drone_picture):
    for folder in "near", "far":
        (tmp_path / folder).mkdir()
        shutil.copy("drone.jpg", folder)
    cli("fuse", "near", "far", "-m", "mean", "--format", "tif", "-o", "out/")
    assert b"GimbalYawDegree" in Path("out/drone.tif").read_bytes()
    cli("compare", "near", "far", "-m", "mean", "--results", "x=out", "--metrics", "mse", "-o", "r")
    files = [path for path in Path("r").rglob("*") if path.suffix in (".png", ".jpg", ".tif")]
    assert any("results" in path.parts for path in files)
    for path in files:
        assert read_picture(path).metadata.exif is None and b"Gimbal" not in path.read_bytes()


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
def test_exiftool_finds_position_and_pose(tmp_path, drone_picture):
    paths = [
        written(tmp_path / name, drone_picture) for name in ("a.jpg", "a.tif", "a.ome.tif", "a.png")
    ]
    for tags in json.loads(subprocess.check_output(["exiftool", "-json", "-n", *paths])):
        assert (tags["GPSLatitudeRef"], tags["ExposureTime"]) == ("N", 0.008)
        assert (float(tags["GimbalYawDegree"]), float(tags["RelativeAltitude"])) == (-82.4, 41.9)
        assert "Warning" not in tags


def test_a_georeference_for_another_shape_is_not_written(tmp_path):
    tags = [
        (33550, "d", 3, (0.05, 0.05, 0)),
        (33922, "d", 6, (0, 0, 0, 500_000.25, 4_100_000.5, 0)),
        (34735, "H", 12, (1, 1, 0, 2, 1026, 34737, 13, 0, 3072, 0, 1, 32633)),
        (34737, "s", 0, "UTM zone 33N|"),
    ]
    tifffile.imwrite(tmp_path / "map.tif", noise(), extratags=tags)
    picture = read_picture(tmp_path / "map.tif")
    cropped = replace(picture, pixels=picture.pixels[2:])
    found = []
    for path in (
        tmp_path / "map.tif",
        written(tmp_path / "a.tif", picture),
        written(tmp_path / "b.tif", cropped),
    ):
        with tifffile.TiffFile(path) as tiff:
            found.append(tiff.geotiff_metadata)
    assert found[0]["ProjectedCSTypeGeoKey"] == 32633
    assert found[1:] == [found[0], None]
