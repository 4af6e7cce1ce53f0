"""What only large pictures go through gives the values of the plain definitions."""

import numpy as np
import pytest

import fusekit
from fusekit.metrics import congruency, perception
from fusekit.metrics.catalogue import select
from fusekit.metrics.protocols import find_protocol
from fusekit.metrics.scoring import Subject, score
from fusekit.metrics.tiles import on_threads
from tests.metrics.test_definitions import blend, blocks


def whole_and_in_pieces(monkeypatch, a, b):
    whole = fusekit.evaluate([a, b], blend(a, b), "qp")["qp"]
    monkeypatch.setattr(congruency, "_WHOLE_PIXELS", 0)
    monkeypatch.setattr(congruency, "_PIECE_SIDES", (400, 480))
    return whole, fusekit.evaluate([a, b], blend(a, b), "qp")["qp"]


@pytest.mark.parametrize(("shape", "gain"), [((487, 491), 1), ((97, 700), np.uint16(257))])
def test_phase_congruency_in_pieces(monkeypatch, shape, gain):
    a, b = (blocks(seed, *shape) * gain for seed in range(2))
    whole, in_pieces = whole_and_in_pieces(monkeypatch, a, b)
    assert in_pieces != whole
    assert in_pieces == pytest.approx(whole, rel=1e-4)


def test_a_mostly_flat_picture_keeps_the_far_tails_of_its_filters(monkeypatch):
    a, b = (np.pad(blocks(seed, 40, 40), [(30, 31), (200, 461)]) for seed in range(2))
    whole, in_pieces = whole_and_in_pieces(monkeypatch, a, b)
    assert in_pieces == whole


@pytest.mark.parametrize("shape", [(37, 2503), (2503, 38)])
def test_the_frequencies_that_are_left_out_count_for_nothing(monkeypatch, shape):
    def by_definition(image, gains, _most_cycles):
        cycles = np.hypot(*np.ix_(*(np.fft.fftfreq(n, 1 / n) for n in image.shape)))
        return np.fft.ifft2(np.fft.fft2(image) * gains(cycles)).real.astype(np.float32)

    a, b = (blocks(seed, *shape) for seed in range(2))
    found = fusekit.evaluate([a, b], blend(a, b), "qcb,qcv")
    monkeypatch.setattr(perception, "_filtered", by_definition)
    assert found == pytest.approx(fusekit.evaluate([a, b], blend(a, b), "qcb,qcv"), rel=1e-5)


def test_threads_change_no_digit():
    def scores(threads):
        protocol = find_protocol(None)
        *sources, fused = (Subject(blocks(seed, 270, 530), protocol) for seed in range(3))
        with on_threads(threads):
            return score(select("all"), protocol, sources, fused)

    assert scores(3) == scores(1)
