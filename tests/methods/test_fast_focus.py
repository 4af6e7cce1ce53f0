import csv
import tracemalloc
from functools import cache

import cv2
import numpy as np
import pytest

import fusekit
from fusekit.arrays import from_unit, to_unit
from fusekit.methods.fast_focus import MODEL, scoring
from fusekit.methods.fast_focus.fuse import fuse
from fusekit.pipeline.frames import Frames
from fusekit.runtime import weights
from fusekit.runtime.context import Context
from fusekit.runtime.graph_network import GraphNetwork
from fusekit.training.datasets.defocus import Lens, Surface, all_in_focus, photograph
from tests.pictures import largest_difference, save, save_pairs, texture

LENS = Lens(8, "hexagon")


@cache
def network():
    return GraphNetwork(weights.find(MODEL, None).graph, MODEL, threads=1)


@cache
def fuser():
    return fusekit.load("fast-focus", align="none", device="cpu")


def surface(seed, shape, nearness, opacity=1):
    ones = np.ones(shape, np.float32)
    return Surface(to_unit(texture(seed, *shape)), ones * nearness, ones * opacity)


def shoot(scene, count):
    """Frames from far to near, and the sharp picture."""
    frames = [photograph(scene, LENS, focus) for focus in np.linspace(0, 1, count)]
    return [from_unit(f, np.uint8) for f in frames], from_unit(all_in_focus(scene)[0], np.uint8)


def bands(count, shape, dtype=np.uint8):
    """Colour frames that are each sharp in one band of columns, and the sharp picture."""
    sharp = from_unit(to_unit(texture(0, *shape, colour=True)) * np.float32(0.97), dtype)
    blurred, band = cv2.GaussianBlur(sharp, (0, 0), 2), np.arange(shape[1]) * count // shape[1]
    return [np.where((band == n)[:, None], sharp, blurred) for n in range(count)], sharp


def test_tiles_give_the_scores_of_the_whole_picture():
    grey = to_unit(texture(0, 1120, 1104))
    whole = network()(np.pad(grey, 1, "symmetric")[None, None])[0][0, 0]
    np.testing.assert_allclose(scoring.cell_scores(network(), grey), whole, atol=1e-3)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("shape", [(65, 301), (1001, 1003)], ids=["by pixel", "by cell"])
def test_sharp_areas_keep_all_16_bits(count, shape):
    frames, sharp = bands(count, shape, np.uint16)
    fused = fuser()(frames)
    for columns in np.array_split(np.arange(shape[1]), count):
        np.testing.assert_array_equal(fused[:, columns[24:-24]], sharp[:, columns[24:-24]])


@pytest.mark.parametrize("seed", range(3))
def test_the_order_does_not_matter(seed):
    scene = [surface(seed, (96, 128), np.linspace(0, 1, 128, dtype=np.float32))]
    pair, stack = shoot(scene, 2)[0], shoot(scene, 4)[0]
    for frame in pair:
        frame[10:90, 20:110] = 128
    np.testing.assert_array_equal(fuser()(pair), fuser()(pair[::-1]))
    assert largest_difference(fuser()(stack), fuser()([stack[n] for n in (2, 0, 3, 1)])) <= 1


def test_a_dim_stack_is_fused_as_well_as_a_bright_one():
    frames, sharp = shoot([surface(0, (96, 128), np.linspace(0, 1, 128, dtype=np.float32))], 12)
    bright, dim = (fuser()([to_unit(frame) / n for frame in frames]) * n for n in (1, 32))
    assert cv2.PSNR(dim, to_unit(sharp), 1) > cv2.PSNR(bright, to_unit(sharp), 1) - 3


def test_thin_slices_of_a_deep_stack_survive_any_min_region():
    frames, sharp = bands(24, (64, 24 * 12))
    fused = fusekit.fuse(frames, "fast-focus", align="none", min_region=1)
    errors = np.abs(fused.astype(int) - sharp)[:, 6::12].mean(axis=(0, 2))
    assert errors.max() < np.abs(frames[0].astype(int) - sharp).mean() / 4


def test_a_bristle_in_front_of_texture_stays():
    shape, bristle = (128, 128), np.zeros((128, 128), np.float32)
    bristle[30:100, 62:66] = 1
    front = Surface(np.full(shape, 0.95, np.float32), np.ones(shape, np.float32), bristle)
    frames, _ = shoot([surface(0, shape, 0), front], 4)
    assert frames[0][40:90, 63:65].mean() < 200
    assert fuser()(frames)[40:90, 63:65].mean() > 230


def test_a_bright_subject_gets_no_halo():
    shape, disc = (160, 160), cv2.circle(np.zeros((160, 160), np.float32), (80, 80), 40, 1, -1)
    dark = Surface(np.full(shape, 0.1, np.float32), np.zeros(shape, np.float32), disc * 0 + 1)
    frames, sharp = shoot([dark, surface(0, shape, 1, disc)], 5)
    ring = (cv2.dilate(disc, np.ones((13, 13))) - disc) > 0
    glow = frames[0][ring].mean() - sharp[ring].mean()
    assert fuser()(frames)[ring].mean() - sharp[ring].mean() < glow / 10


def test_a_smooth_background_that_drifts_has_no_blotches():
    rng = np.random.default_rng(0)
    frames = []
    for level in (120, 124, 128, 132, 136):
        noisy = rng.normal(level, 2, (240, 320)).round().astype(np.uint8)
        frames.append(
            cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)
        )
    tones = cv2.blur(fuser()(frames).astype(np.float32), (15, 15))
    assert np.abs(tones - 128).max() < 2.5


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_takes_no_part_of_the_subject(level):
    frames, _ = shoot([surface(0, (96, 128), np.linspace(0, 1, 128, dtype=np.float32))], 4)
    for frame in frames:
        frame[:, 64:] = cv2.GaussianBlur(frame, (0, 0), 6)[:, 64:]
    with_blank = fuser()([*frames, np.full_like(frames[0], level)])
    assert cv2.PSNR(with_blank, fuser()(frames)) > 40


def test_memory_does_not_grow_with_the_number_of_frames():
    frames, peaks = bands(4, (320, 480))[0], []
    for count in (4, 24):
        tracemalloc.start()
        lazy = Frames(count, lambda n: frames[n % 4])
        fuse(lazy, Context(None, network()), min_region=0.01, radius=3, epsilon=0.01)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2 * to_unit(frames[0]).nbytes


def test_maps_give_the_depth_as_data(cli, tmp_path):
    for index, frame in enumerate(bands(3, (64, 300))[0]):
        save(tmp_path / f"stack/{index}.png", frame)
    cli("fuse", "stack", "-m", "fast-focus", "-o", "sharp.png", "--maps", "maps")
    depth = cv2.imread("maps/depth.png", cv2.IMREAD_UNCHANGED)
    assert (depth.shape, depth.dtype) == ((64, 300), np.uint16)
    assert depth[32, [50, 150, 250]] / 65535 * 2 == pytest.approx([0, 1, 2], abs=0.01)


@pytest.mark.gpu
def test_the_recipe_learns_and_its_result_loads(tmp_path):
    photos = save_pairs(tmp_path, height=100, width=100) / "vis"
    settings = {"steps": 30, "batch_size": 2, "validate_every": 15, "schedule": "cosine"}
    run = fusekit.train("fast-focus", photos, tmp_path / "run", **settings)
    first, last = csv.DictReader((run / "log.csv").read_text().splitlines())
    assert float(last["validation_loss"]) < float(first["validation_loss"])
    frames, sharp = bands(2, (64, 128))
    assert cv2.PSNR(fusekit.fuse(frames, "fast-focus", weights=run), sharp) > 30


def test_a_lytro_pair_beats_cnn(data):
    pair = [data / f"multi-focus/lytro/{side}/01.png" for side in "ab"]
    ours, theirs = (
        fusekit.evaluate(pair, fused, "qmi,qg,qy")
        for fused in (fuser()(pair), fusekit.fuse(pair, "cnn", align="none"))
    )
    assert all(ours[name] > theirs[name] for name in ours)


def test_under_soft_optics_cells_are_not_pieced_together_from_both_sides_of_focus(data):
    paths = sorted((data / "stacks/blood-cells").iterdir())
    frames = [cv2.imread(path)[400:800, 700:1200] for path in paths]
    fused = fusekit.fuse(frames, "fast-focus")

    def sharpest_detail(pixels):
        return np.percentile(np.abs(cv2.Laplacian(pixels[..., 1], cv2.CV_32F, ksize=3)), 99.9)

    # Seams between frames are far sharper than anything that the lens drew.
    assert sharpest_detail(fused) < 1.5 * max(map(sharpest_detail, frames))
