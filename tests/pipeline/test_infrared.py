import json

import cv2
import numpy as np
import pytest

import fusekit
from fusekit.align.geometry import magnification
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.sources import readers
from fusekit.spec import Task
from tests.align.scenes import as_thermal, discs, errors, thermal_view

VISIBLE = discs(0)
INFRARED = as_thermal(VISIBLE)
COUNTS = (
    7000
    + 5 * INFRARED.astype(np.uint16)
    + np.random.default_rng(0).integers(0, 5, (240, 320), np.uint16)
)
NARROW = INFRARED[60:180, 80:240]
NARROW_TO_VISIBLE = [[1, 0, 80], [0, 1, 60], [0, 0, 1]]


def heat(infrared, visible=VISIBLE, **options):
    return prepare(
        readers([infrared, visible]), InputOptions(**options), [Task.IR_VISIBLE]
    ).frames()[0]


def fuse(infrared, visible=VISIBLE, **options):
    return fusekit.fuse([infrared, visible], "mean", task="ir-visible", **options)


@pytest.fixture
def rig(tmp_path):
    def write(matrix=NARROW_TO_VISIBLE, **changes):
        matrices = {"ir.png": matrix, "vis.png": np.eye(3).tolist()}
        content = {"reference": "vis.png", "transforms": matrices, **changes}
        (tmp_path / "rig.json").write_text(json.dumps(content))
        return tmp_path / "rig.json"

    return write


@pytest.mark.parametrize("step", [1, 16, 4095 / 255, 256, 257])
def test_an_8_bit_picture_in_a_16_bit_file_is_not_stretched(step):
    deep = np.rint(INFRARED.astype(float) * step).astype(np.uint16)
    np.testing.assert_array_equal(heat(deep), heat(INFRARED))


@pytest.mark.parametrize("white", [1, 255])
def test_nor_is_one_in_floats(white):
    np.testing.assert_allclose(heat(INFRARED / (255 / white)), INFRARED / 255, atol=1e-6)


def test_counts_celsius_and_kelvin_give_one_picture():
    celsius = COUNTS * 0.04 - 273.15
    for temperatures in celsius, celsius + 273.15, celsius - 60:
        np.testing.assert_allclose(heat(temperatures), heat(COUNTS), atol=0.005)
    assert np.corrcoef(heat(COUNTS).ravel(), INFRARED.ravel())[0, 1] > 0.99
    assert (heat(COUNTS).min(), heat(COUNTS).max()) == pytest.approx((0, 1), abs=0.02)


def test_raw_counts_beside_a_photograph_need_no_task():
    np.testing.assert_array_equal(fusekit.fuse([COUNTS, VISIBLE], "mean"), fuse(COUNTS))


def test_nan_is_filled_from_its_neighbours():
    clean = (COUNTS * 0.04).astype(np.float32)
    holed = clean.copy()
    holed[::7, ::11], holed[50:70, 50:70], holed[3, 3] = np.nan, np.nan, np.inf
    difference = np.abs(heat(holed) - heat(clean))
    assert difference[np.isfinite(holed)].max() < 0.02
    assert np.median(difference[::7, ::11]) < 0.02
    with pytest.raises(fusekit.FusekitError, match="array 1: every pixel is NaN"):
        heat(clean * np.nan)


def test_a_fixed_range_is_a_straight_line():
    expected = np.clip((COUNTS - 7100.0) / 400, 0, 1)
    np.testing.assert_allclose(heat(COUNTS, thermal_range=(7100, 7500)), expected, atol=1e-6)


def test_black_hot_gives_the_result_of_white_hot():
    np.testing.assert_allclose(fuse(255 - INFRARED, black_hot=True), fuse(INFRARED), atol=1)


def test_a_palette_tints_only_what_is_warm():
    infrared, grey = np.full((240, 320), 40, np.uint8), VISIBLE[..., 0]
    infrared[:, 160:] = 190
    tinted = fuse(infrared, grey, palette="inferno").astype(int)
    np.testing.assert_allclose(tinted[:, :160, 1], fuse(infrared, grey)[:, :160], atol=1)
    assert (tinted[:, 160:, 0] > tinted[:, 160:, 2] + 50).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thermal_range": (5, 5)}, "the lower one first"),
        ({"palette": "mauve"}, "choose from inferno"),
        ({"align": "affine", "transform": "x.json"}, "only one of them"),
        ({"task": "multi-focus", "black_hot": True}, "for infrared/visible pairs"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(fusekit.FusekitError, match=message):
        fusekit.fuse([INFRARED, VISIBLE], "mean", **options)


def test_a_missing_row_is_not_another_view():
    fused = fuse(INFRARED[:-2])
    assert fused.shape == VISIBLE.shape
    np.testing.assert_array_equal(fused[:-2], fuse(INFRARED)[:-2])


@pytest.mark.parametrize(("seed", "narrowest"), [(0, 2), (1, 2), (4, 4)])
def test_known_views_are_registered(seed, narrowest):
    visible = discs(seed, 480, 360)
    view, truth = thermal_view(as_thermal(visible), np.random.default_rng(seed), narrowest)
    found = fusekit.register([view, visible]).transforms["array 1"]
    assert errors(found, truth, (240, 180)).mean() / magnification(truth, (240, 180)) < 0.5


@pytest.mark.parametrize("align", ["translation", "homography"])
def test_a_pair_of_one_size_is_registered_on_request(align):
    shifted = np.roll(INFRARED, (4, -9), axis=(0, 1))
    found = fusekit.register([shifted, VISIBLE], task="ir-visible", align=align).transforms
    assert errors(found["array 1"], [[1, 0, 9], [0, 1, -4], [0, 0, 1]], (320, 240)).mean() < 0.3


@pytest.mark.parametrize("infrared", [as_thermal(discs(5, 160, 120)), NARROW * 0, NARROW[:9]])
def test_a_pair_that_does_not_match_is_refused(infrared, cli, tmp_path):
    cv2.imwrite("ir.png", infrared), cv2.imwrite("vis.png", VISIBLE)
    message = cli("fuse", "ir.png", "vis.png", "-m", "mean", "-o", "out.png", status=1).stderr
    assert f"ir.png (160×{len(infrared)}) and vis.png (320×240) cannot be registered" in message
    assert not (tmp_path / "out.png").exists()


@pytest.mark.parametrize(
    ("name", "infrared_point", "visible_point"),
    [("cup", (188, 164), (367, 310)), ("pipe", (71.5, 26), (530, 205))],
)
def test_real_cameras(data, name, infrared_point, visible_point):
    """The points are model-labelled: the tip of the cup's handle, and the pipe's valve."""
    folder = data / "ir-visible/camera"
    found = fusekit.register([folder / f"ir/{name}.png", folder / f"vis/{name}.jpg"])
    landed = found.transforms[f"{name}.png"] @ [*infrared_point, 1]
    assert np.linalg.norm(landed[:2] - visible_point) < 10


def test_outside_the_thermal_view_is_the_visible_picture(rig):
    fused, whole = fuse(NARROW, transform=rig()), fuse(INFRARED)
    outside = np.ones((240, 320), bool)
    outside[60:180, 80:240] = False
    np.testing.assert_array_equal(fused[outside], VISIBLE[outside])
    np.testing.assert_allclose(fused[70:170, 90:230], whole[70:170, 90:230], atol=1)
    np.testing.assert_allclose(fused[60], VISIBLE[60], atol=5)
    np.testing.assert_allclose(
        fuse(NARROW, transform=rig(), crop=True), whole[60:180, 80:240], atol=1
    )


def test_the_method_sees_no_edge_where_a_turned_view_ends(rig):
    turned = [[1, -0.1, 80], [0.1, 1, 60], [0, 0, 1]]
    assert np.ptp(heat(np.full_like(NARROW, 200), transform=rig(turned))) < 1e-5


def test_none_takes_two_sizes_as_one_view():
    half = cv2.resize(INFRARED, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    enlarged = cv2.resize(half / 255, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    np.testing.assert_allclose(heat(half, align="none"), enlarged.clip(0, 1), atol=0.01)
    with pytest.raises(fusekit.FusekitError, match="cannot show the same view"):
        heat(half[:100], align="none")


def test_a_rig_is_measured_once_and_serves_other_pictures(cli, tmp_path):
    for side, pixels in ("ir", COUNTS[60:180, 80:240]), ("vis", VISIBLE):
        (tmp_path / side).mkdir()
        cv2.imwrite(f"{side}/a.png", pixels)
    cli("align", "ir/a.png", "vis/a.png", "-o", "rig")
    saved = json.loads((tmp_path / "rig/transforms.json").read_text())
    assert saved["reference"] == "vis/a.png"
    assert errors(saved["transforms"]["ir/a.png"], NARROW_TO_VISIBLE, (160, 120)).mean() < 0.3
    counts = cv2.imread("rig/ir-a.png", cv2.IMREAD_UNCHANGED)
    assert np.abs(counts - COUNTS.astype(int))[62:178, 82:238].mean() < 15
    assert not counts[:58].any()

    blank = np.full_like(NARROW, 255)
    fused = fuse(blank, transform="rig")
    np.testing.assert_allclose(fused[120, 160], fuse(INFRARED | 255)[120, 160], atol=1)
    with pytest.raises(fusekit.FusekitError, match=r"made for ir/a\.png at 160×120, not 80×60"):
        fuse(blank[::2, ::2], transform="rig")


def test_a_format_that_another_program_wrote_as_a_float_is_read(rig):
    np.testing.assert_array_equal(
        fuse(NARROW, transform=rig(format=1.0)), fuse(NARROW, transform=rig())
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "has format 3"),
        ({"reference": None}, "expected"),
        ({"matrix": [[1, 0, 0], [0, 1, 0]]}, "not 3 rows of 3 numbers"),
        ({"matrix": [[1, 0, None], [0, 1, 0], [0, 0, 1]]}, "not 3 rows of 3 numbers"),
        ({"matrix": [[1, 0, 0], [1, 0, 0], [0, 0, 1]]}, "no inverse"),
        ({"matrix": [[1, 0, 0], [0, 1, 0], [80, 60, 1]]}, "row by row"),
        ({"matrix": [[1, 0, 900], [0, 1, 0], [0, 0, 1]]}, "no area in common"),
        ({"sizes": {"ir.png": 5}}, "width, height"),
    ],
)
def test_a_wrong_transform_names_its_fault(rig, changes, message):
    with pytest.raises(fusekit.FusekitError, match=message):
        fuse(NARROW, transform=rig(**changes))


def test_raw_counts_after_a_grey_photo_are_not_taken_for_the_light():
    photo = cv2.normalize(cv2.cvtColor(VISIBLE, cv2.COLOR_RGB2GRAY), None, 0, 255, cv2.NORM_MINMAX)
    with pytest.raises(fusekit.FusekitError, match="array 2 looks like a thermal camera's raw"):
        fusekit.fuse([photo, COUNTS], "fast-ir")
    swapped = fusekit.fuse([photo, COUNTS], "fast-ir", order="visible-first")
    np.testing.assert_array_equal(swapped, fusekit.fuse([COUNTS, photo], "fast-ir"))
