"""A result lies where its sources do. Places are worked out as OGC GeoTIFF 1.1 defines them."""

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose

from tests.align.scenes import as_thermal, discs, focus_stack, motion, seen_through

MATRIX = (0.4, 0.3, 0, 5e5, 0.3, -0.4, 0, 4e6, 0, 0, 0, 0, 0, 0, 0, 1)
CORNERS = (0, 0, 0, 5e5, 4e6, 0, 300, 0, 0, 500_150, 4e6, 0, 0, 200, 0, 500_020, 3_999_900, 0)
PLACINGS = {
    "scale": [(33550, "d", 3, (0.5, 0.25, 0)), (33922, "d", 6, (10, 20, 0, 5e5, 4e6, 0))],
    "matrix": [(34264, "d", 16, MATRIX)],
    "points": [(33922, "d", 18, CORNERS)],
}
AREA, POINT = 1, 2


def geotiff(path, pixels, placing="scale", raster=AREA):
    keys = (34735, "H", 12, (1, 1, 0, 2, 1025, 0, 1, raster, 3072, 0, 1, 32633))
    tifffile.imwrite(path, pixels, extratags=[*PLACINGS[placing], keys])
    return path


def on_map(path, points):
    """Of points (x, y) that count from the centre of the first pixel."""
    with tifffile.TiffFile(path) as tiff:
        tags = tiff.geotiff_metadata
    assert tags["ProjectedCSTypeGeoKey"] == 32633
    points = np.add(points, 0.5 * (tags["GTRasterTypeGeoKey"] == AREA))
    whole = np.column_stack([points, np.ones(len(points))])
    if "ModelTransformation" in tags:
        return whole @ np.array(tags["ModelTransformation"])[:2, [0, 1, 3]].T
    ties = np.reshape(tags["ModelTiepoint"], (-1, 6))
    if "ModelPixelScale" in tags:
        return ties[0, 3:5] + (points - ties[0, :2]) * tags["ModelPixelScale"][:2] * (1, -1)
    return whole @ np.linalg.solve(np.column_stack([ties[:, :2], np.ones(3)]), ties[:, 3:5])


def assert_same_ground(result, source, origin=(0, 0), zoom=1):
    points = np.array([[0, 0], [90, 0], [30, 70]])
    expected = on_map(source, (points + 0.5) / zoom - 0.5 + origin)
    assert_allclose(on_map(result, points), expected, rtol=0, atol=1e-4)


def origin_of(part, whole):
    fit = cv2.matchTemplate(tifffile.imread(whole), tifffile.imread(part), cv2.TM_SQDIFF)
    origin = cv2.minMaxLoc(fit)[2]
    assert min(origin) > 0
    return origin


@pytest.mark.parametrize("placing", PLACINGS)
def test_a_cropped_stack(cli, placing):
    shifts = (-7, -4), (0, 0), (7, 4)
    for n, frame in enumerate(focus_stack(discs(0), 3, most_blur=1)):
        geotiff(f"{n}.tif", seen_through(frame, motion((320, 240), shift=shifts[n])), placing)
    frames = "0.tif", "1.tif", "2.tif", "--crop", "--task", "multi-focus"
    assert cli("fuse", *frames, "-m", "mean", "-o", "out/").stdout == "out/2.tif\n"
    cli("align", *frames, "-o", "aligned")
    for result in "out/2.tif", "aligned/0.tif", "aligned/1.tif":
        assert_same_ground(result, "1.tif", origin_of("aligned/1.tif", "1.tif"))


def test_a_pair_cropped_to_the_thermal_view(cli):
    geotiff("photo.tif", photo := discs(0))
    geotiff("heat.tif", cv2.resize(as_thermal(photo)[30:210, 40:280], (160, 120)), "matrix")
    cli("align", "heat.tif", "photo.tif", "--crop", "-o", "aligned")
    origin = origin_of("aligned/photo.tif", "photo.tif")
    assert_same_ground("aligned/heat.tif", "photo.tif", origin)
    pair = "fuse", "heat.tif", "photo.tif", "--transform", "aligned", "-o", "a.tif"
    cli(*pair, "--crop", "-m", "max")
    assert_same_ground("a.tif", "photo.tif", origin)
    cli(*pair, "--crop", "-m", "thermogram")
    assert_same_ground("a.tif", "photo.tif", origin, zoom=len(tifffile.imread("a.tif")) // 170)


@pytest.mark.parametrize("raster", [AREA, POINT])
@pytest.mark.parametrize("placing", PLACINGS)
def test_a_thermogram_that_is_enlarged_for_its_legend(cli, placing, raster):
    geotiff("heat.tif", as_thermal(discs(0, 160, 120)) / np.float32(10), placing, raster)
    cli("fuse", "heat.tif", "--thermal-unit", "celsius", "-m", "thermogram", "-o", "out/")
    assert len(tifffile.imread("out/heat.tif")) == 360
    assert_same_ground("out/heat.tif", "heat.tif", zoom=3)


def test_a_registered_photo_with_no_place_takes_the_infrared_frames(cli):
    cv2.imwrite("photo.png", photo := discs(0))
    cli(
        "fuse",
        geotiff("heat.tif", as_thermal(photo)),
        "photo.png",
        "-m",
        "max",
        "--task",
        "ir-visible",
        "-o",
        "out/",
    )
    assert_same_ground("out/photo.tif", "heat.tif")
