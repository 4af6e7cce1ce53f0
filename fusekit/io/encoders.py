"""A picture as the content of a file, with as much of its meaning as the format holds."""

import io
import logging
import struct
from pathlib import Path

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io import formats
from fusekit.io.formats.png import encode_png
from fusekit.io.metadata import exif_of
from fusekit.io.pixels import opencv_order
from fusekit.io.samples import as_counts, flattened, in_full_range, stated_white, with_alpha
from fusekit.picture import Picture, Series

_LONGEST_SIDE = {".jpg": 65500, ".webp": 16383, ".png": 1_000_000}
_JPEG_QUALITY = 95
_LOSSLESS_WEBP = [cv2.IMWRITE_WEBP_QUALITY, 101]
_AFTER_JFIF = 20
_SEGMENT_BYTES = 65533
_PROFILE_PART = _SEGMENT_BYTES - len(b"ICC_PROFILE\0") - 2

log = logging.getLogger(__name__)


def encode_picture(path: Path, picture: Picture) -> bytes:
    """Values that the format holds are kept. Otherwise black to white becomes its full range."""
    formats.check_writable(path)
    suffix = path.suffix.lower().replace(".jpeg", ".jpg")
    if suffix in formats.TIFF:
        from fusekit.io.formats.tiff_writing import write_tiff

        buffer = io.BytesIO()
        is_ome = formats.whole_suffix(path) != path.suffix
        write_tiff(buffer, Series(picture.name, lambda *_: picture), ome=is_ome)
        return buffer.getvalue()
    if max(picture.pixels.shape) > (limit := _LONGEST_SIDE.get(suffix, np.inf)):
        raise FusekitError(f"{path}: this format holds at most {limit} pixels a side; use .tif")
    if suffix in (".pgm", ".ppm"):
        return _netpbm(path, picture)
    if suffix == ".png":
        return _png(picture)
    samples = in_full_range(picture, np.uint8)
    if suffix == ".webp":
        return _webp(path, picture, _as_rgb(samples))
    samples = _opaque(path, picture, samples, 255 if picture.no_data is None else 0)
    return _jpeg(path, picture, samples) if suffix == ".jpg" else _encoded(path, samples, [], {})


def _png(picture: Picture) -> bytes:
    samples, white = as_counts(picture), stated_white(picture)
    if samples is None:
        samples = in_full_range(picture, np.uint16)
    elif samples.dtype == np.uint8:
        samples, white = in_full_range(picture, np.uint8), None
    icc = picture.metadata.profile(colour=samples.ndim == 3)
    if picture.alpha is not None:
        samples = with_alpha(samples, picture.alpha)
    return encode_png(samples, icc, _exif(picture), picture.metadata.xmp, white, picture.pixel_size)


def _netpbm(path: Path, picture: Picture) -> bytes:
    is_grey = path.suffix.lower() == ".pgm"
    if is_grey and picture.pixels.ndim == 3:
        raise FusekitError(f"{path}: PGM cannot hold colour; use .ppm or .png")
    samples = as_counts(picture)
    if samples is None:
        samples = in_full_range(picture, np.uint16)
    maxval = stated_white(picture) or np.iinfo(samples.dtype).max
    samples = _opaque(path, picture, np.minimum(samples, maxval), 0)
    height, width = samples.shape[:2]
    stored = (samples if is_grey else _as_rgb(samples)).astype(">u2" if maxval > 255 else "u1")
    return f"P{5 if is_grey else 6}\n{width} {height}\n{maxval}\n".encode() + stored.tobytes()


def _webp(path: Path, picture: Picture, samples: Array) -> bytes:
    blocks = {
        cv2.IMAGE_METADATA_EXIF: _exif(picture),
        cv2.IMAGE_METADATA_XMP: picture.metadata.xmp,
        cv2.IMAGE_METADATA_ICCP: picture.metadata.profile(colour=True),
    }
    if picture.alpha is not None:
        samples = with_alpha(samples, picture.alpha)
    return _encoded(path, samples, _LOSSLESS_WEBP, {k: v for k, v in blocks.items() if v})


def _jpeg(path: Path, picture: Picture, samples: Array) -> bytes:
    """The encoder writes no tags, so their segments are made here."""
    import imagecodecs

    exif, xmp = _exif(picture), picture.metadata.xmp
    icc = picture.metadata.profile(colour=samples.ndim == 3) or b""
    parts = [icc[start : start + _PROFILE_PART] for start in range(0, len(icc), _PROFILE_PART)]
    if len(parts) > 255:
        raise FusekitError(f"{path}: JPEG cannot hold a colour profile of over 16 MB; use .tif")
    segments = [
        (0xFFE1, exif and b"Exif\0\0" + exif),
        (0xFFE1, xmp and b"http://ns.adobe.com/xap/1.0/\0" + xmp),
        *((0xFFE2, b"ICC_PROFILE\0" + bytes([n, len(parts)]) + p) for n, p in enumerate(parts, 1)),
    ]
    tags = b"".join(
        struct.pack(">HH", marker, len(body) + 2) + body
        for marker, body in segments
        if body and len(body) <= _SEGMENT_BYTES
    )
    pixels = np.ascontiguousarray(samples)
    content = memoryview(imagecodecs.jpeg8_encode(pixels, _JPEG_QUALITY, subsampling="444"))
    return b"".join([content[:_AFTER_JFIF], tags, content[_AFTER_JFIF:]])


def _opaque(path: Path, picture: Picture, samples: Array, background: int) -> Array:
    if picture.alpha is None:
        return samples
    colour = "white" if background else "black"
    log.info("%s: this format holds no transparency, so that part is %s", path, colour)
    return flattened(samples, picture.alpha, background)


def _as_rgb(samples: Array) -> Array:
    return samples if samples.ndim == 3 else cv2.cvtColor(samples, cv2.COLOR_GRAY2RGB)


def _exif(picture: Picture) -> bytes | None:
    tags = exif_of(picture.metadata, picture.pixel_size)
    return tags.tobytes().removeprefix(b"Exif\0\0") if tags else None


def _encoded(path: Path, samples: Array, options: list[int], blocks: dict[int, bytes]) -> bytes:
    done, content = cv2.imencodeWithMetadata(
        path.suffix.lower(),
        opencv_order(samples),
        list(blocks),
        [np.frombuffer(block, np.uint8) for block in blocks.values()],
        options,
    )
    if not done:
        raise FusekitError(f"{path}: the picture cannot be stored in this format; use .tif")
    return content.tobytes()
