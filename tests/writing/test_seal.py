"""A seal changes nothing that other readers see, and any change to the file breaks it."""

import hashlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from fusekit.io import formats, video
from fusekit.io.encoders import encode_picture
from fusekit.io.video.encoding import write_video
from fusekit.io.writing.seal import has_seal, seal
from fusekit.picture import Metadata, Picture
from tests.picture_files import load, noise


def write(path):
    if path.suffix in video.WRITABLE:
        write_video(path, [noise(0), noise(1)], Fraction(25))
    else:
        pixels = noise()[..., 0] if path.suffix == ".pgm" else noise()
        path.write_bytes(encode_picture(path, Picture(pixels, "a", Metadata().of_result())))
    return path


def decoded(path):
    if path.suffix in video.WRITABLE:
        with av.open(str(path)) as container:
            return [frame.to_ndarray() for frame in container.decode(video=0)]
    with Image.open(path) as image:
        image.verify()
    return load(path), cv2.imread(str(path))


@pytest.mark.parametrize("suffix", [".mkv", ".webm", ".mp4", ".avi"])
def test_ffmpeg_has_no_complaint(tmp_path, suffix):
    seal(path := write(tmp_path / f"a{suffix}"))
    before = av.logging.get_level()
    av.logging.set_level(av.logging.WARNING)
    try:
        with av.logging.Capture() as said:
            decoded(path)
    finally:
        av.logging.set_level(before)
    assert said == []


@pytest.mark.parametrize("suffix", [*sorted(formats.WRITABLE), *video.WRITABLE])
def test_a_seal(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}")
    before = decoded(path)
    assert not has_seal(path)
    seal(path)
    assert has_seal(path, unbroken=True)
    np.testing.assert_equal(decoded(path), before)

    content = path.read_bytes()
    for place in 0, *np.random.default_rng(0).integers(len(content), size=30), len(content) - 1:
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for changed in flipped, content[:place], content[:place] + b"\7" + content[place:]:
            path.write_bytes(changed)
            assert not has_seal(path, unbroken=True)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".pgm", ".tif", ".mkv"])
def test_sealing_gives_the_digest_of_the_whole_file(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}")
    assert seal(path) == hashlib.sha256(path.read_bytes()).hexdigest()
