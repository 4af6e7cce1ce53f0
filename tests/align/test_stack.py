import logging

import numpy as np
import pytest

from fusekit.align.layout import Layout
from fusekit.align.motion import sketch
from fusekit.align.stack import lay_out
from fusekit.errors import FusekitError
from fusekit.spec import Task
from tests.align import sweeps
from tests.align.scenes import as_thermal, discs, errors, focus_stack, motion, seen_through
from tests.align.sweeps import SIZE, noisy

SLOPE = focus_stack(discs(0), 6)


def laid_out(frames, model="auto", **options):
    peak = max(255, *(frame.max() for frame in frames))
    sketches = (sketch(frame / np.float32(peak)) for frame in frames)
    return lay_out(sketches, [f"f{n}" for n in range(len(frames))], SIZE, model, **options)


def untouched(frames):
    return Layout.unmoved(len(frames)).as_json()


def missed_by(layout, truths):
    back = np.linalg.inv(truths[layout.reference])
    return max(
        errors(placement.transform.matrix, back @ truths[index], SIZE)
        .reshape(9, 9)[3:6, 3:6]
        .mean()
        for index, placement in layout.placements.items()
    )


def scaled(frames, gains):
    return noisy(
        [f * np.float32(g) for f, g in zip(frames, gains, strict=True)], np.random.default_rng(0), 0
    )


@pytest.mark.parametrize("seed", range(len(sweeps.STILL_KINDS)))
def test_defocus_and_sections_are_neither_motion_nor_flicker(seed, caplog):
    frames = sweeps.still_stack(seed)
    assert laid_out(frames).as_json() == untouched(frames)
    assert not caplog.records


def test_a_subject_on_black_that_does_move_is_aligned():
    frames, truths = sweeps.drifting(sweeps.still_stack(0), (3, 1))
    unmoved = missed_by(Layout.unmoved(len(frames)), truths)
    assert missed_by(laid_out(frames), truths) < unmoved / 4


def test_a_stage_that_drifts_under_many_nuclei_is_followed():
    planes = sweeps.confocal(np.random.default_rng(2), nuclei=60)[3:-3]  # The ends are empty.
    frames, truths = sweeps.drifting(planes, (2, 1), breathing=0)
    unmoved = missed_by(Layout.unmoved(len(frames)), truths)
    assert missed_by(laid_out(frames), truths) < unmoved / 4


def test_strong_perspective_is_found_under_auto():
    for seed in range(6):
        frames, truths = sweeps.shaken(SLOPE[2:5], np.random.default_rng(seed), reach=9)
        assert missed_by(laid_out(frames), truths) < 0.05, seed


@pytest.mark.parametrize("dark", [[0], [3], [5], [2, 3], [0, 2, 3, 5]])
def test_misfires_are_named_and_the_others_keep_their_numbers(dark, caplog):
    frames, truths = sweeps.drifting(SLOPE)
    frames = [f * np.float32(0.3 if n in dark else 1) for n, f in enumerate(frames)]
    layout = laid_out(noisy(frames, np.random.default_rng(0), 2))
    assert sorted({*range(6)} - {*layout.placements}) == dark
    assert [r.getMessage()[:30] for r in caplog.records] == [
        f"f{n} is left out: it is far dark" for n in dark
    ]
    assert missed_by(layout, truths) < 0.1
    assert all(placement.gain is None for placement in layout.placements.values())


def test_the_dark_frames_of_a_bracket_are_no_misfires():
    assert len(laid_out(scaled([SLOPE[0]] * 3, [0.2, 1, 1.8]), task=Task.EXPOSURE).placements) == 3


def test_flicker_on_black_is_evened_out_but_bleaching_is_not():
    light = sweeps.subject(np.random.default_rng(3), 0.002).clip(0, 0.5)
    frames = [sweeps.encoded(sweeps.defocused(light, 1.5 * abs(n - 2))) for n in range(6)]
    flashes = [1, 0.9, 1, 1.08, 1, 1]
    gains = [p.gain for p in laid_out(scaled(frames, flashes)).placements.values()]
    evened = [f * (1 if g is None else g.mean()) for f, g in zip(flashes, gains, strict=True)]
    assert np.ptp(evened) < 0.015
    bleaching = scaled(frames, 0.95 ** np.arange(6))
    assert laid_out(bleaching).as_json() == untouched(frames)
    assert laid_out(bleaching, flicker="even").placements[5].gain.mean() > 1.1


def test_a_card_is_refused_and_a_stack_with_strays_or_a_jolt_is_not():
    other = focus_stack(discs(1), 3)
    with pytest.raises(FusekitError, match=r"f6: starts another stack, of 2 .*--split"):
        laid_out(SLOPE + other)
    assert list(laid_out([*SLOPE[:3], *other[:2], *SLOPE[3:]]).placements) == [0, 1, 2, 5, 6, 7]
    jolt = motion(SIZE, 1.08, 4, (20, 10))
    layout = laid_out(SLOPE[:3] + [seen_through(frame, jolt) for frame in SLOPE[3:]])
    assert missed_by(layout, [np.eye(3)] * 3 + [jolt] * 3) < 0.1


def test_with_no_task_one_camera_is_aligned_and_two_are_left_in_silence(caplog):
    caplog.set_level(logging.INFO)
    scene, off = discs(0), motion(SIZE, shift=(3, 1))
    assert missed_by(laid_out([seen_through(scene, off), scene], task=None), [off, np.eye(3)]) < 0.1
    for other in as_thermal(scene), 255 - scene, scene[..., 0], np.zeros_like(scene):
        pair = [seen_through(other, off), scene[..., 2]]
        assert laid_out(pair, task=None).as_json() == untouched(pair)
    assert len(laid_out([*SLOPE, as_thermal(scene)], task=None).placements) == 7
    assert not caplog.records


def test_a_bracket_that_is_taken_for_a_focus_stack_is_pointed_to_mertens(caplog):
    laid_out([SLOPE[0] // 4, SLOPE[0]])
    assert "use -m mertens" in caplog.text
