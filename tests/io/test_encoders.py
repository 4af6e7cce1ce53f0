import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image

from fusekit.io.encoders import encode_picture
from fusekit.io.formats.png import encode_png
from fusekit.picture import Picture


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)], ids=str)
@pytest.mark.parametrize("size", [(1, 1), (7, 1), (3, 300_000), (701, 803)], ids=str)
def test_libpng_reads_every_sample_back(size, channels, dtype):
    samples = np.random.default_rng(0).integers(np.iinfo(dtype).max + 1, size=size + channels)
    samples = samples.astype(dtype)[:, ::-1]
    content = encode_png(samples, None, None, None, None, None)
    np.testing.assert_array_equal(imagecodecs.png_decode(content), samples)
    Image.open(io.BytesIO(content)).verify()


@pytest.mark.parametrize("channels", [(), (3,)], ids=str)
def test_a_jpeg_is_what_pillow_makes_at_quality_95_with_full_chroma(channels):
    noise = np.random.default_rng(0).integers(256, size=(45, 67, *channels), dtype=np.uint8)
    pixels, theirs = cv2.blur(noise, (3, 3)), io.BytesIO()
    Image.fromarray(pixels).save(theirs, "JPEG", quality=95, subsampling=0)
    ours = io.BytesIO(encode_picture(Path("fused.jpg"), Picture(pixels, "fused")))
    np.testing.assert_array_equal(Image.open(ours), Image.open(theirs))
