"""PNG. Pillow parses the chunks one by one, so that none of its limits costs the picture."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib
from PIL import Image

from fusekit.arrays import Array, strips
from fusekit.io.formats.header import Header, animation_error, described
from fusekit.io.profiles import coded_profile

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
# By the number of channels.
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_FILTER_UP = 2
_STRIP_PIXELS = 2**18
_LARGEST_PROFILE = 2**24
# PNG has no tag for the white of counts that don't fill their 16 bits. TIFF's name serves.
_WHITE = "MaxSampleValue"


@contextmanager
def open_png(path: Path) -> Iterator[Header]:
    # Most writers cut the pixels into small chunks, each of which would cost a call to the system.
    with path.open("rb", buffering=2**18) as file:
        image, chunks = _read_chunks(file)
    width, height, bits, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    if int.from_bytes(chunks.get(b"acTL", b"")[:4]) > 1:
        raise animation_error(path)
    if profile := chunks.get(b"iCCP"):
        with suppress(zlib.error):
            packed = profile.partition(b"\0")[2][1:]
            image.info["icc_profile"] = zlib.decompressobj().decompress(packed, _LARGEST_PROFILE)
    elif len(codes := chunks.get(b"cICP", b"")) == 4:
        image.info["icc_profile"] = coded_profile(codes[0], codes[1])
    white = None
    if bits == 16 and (stated := image.info.get(_WHITE, "")).isdecimal():
        white = int(stated) or None
    elif bits == 16 and chunks.keys() & {b"sBIT", b"cICP"}:
        white = 65535  # sBIT gives the depth that the samples had before they were widened.
    dtype = np.dtype(np.uint16 if bits == 16 else np.uint8)
    header = Header(
        "PNG", width, height, dtype, bool(colour_type & 2), lambda: _decode(path), white=white
    )
    yield described(header, image)


def _read_chunks(file: BinaryIO) -> tuple[Image.Image, dict[bytes, bytes]]:
    """An empty image with Pillow's `info`, and the chunks that are parsed here.

    Tags may follow the pixels, as ImageMagick's do.
    """
    from PIL.PngImagePlugin import PngStream

    stream, chunks, position = PngStream(file), {}, len(_SIGNATURE)
    # Whether a file that breaks off still has all its pixels is for the decoder to say.
    with suppress(struct.error):
        while True:
            file.seek(position)
            length, name = struct.unpack(">I4s", file.read(8))
            if name == b"IEND" or not name.isalnum():
                break
            if name in (b"IHDR", b"acTL", b"iCCP", b"cICP", b"sBIT"):
                chunks[name] = file.read(min(length, _LARGEST_PROFILE))
            elif name in (b"eXIf", b"pHYs", b"tEXt", b"zTXt", b"iTXt"):
                with suppress(ValueError, SyntaxError):
                    stream.call(name, position + 8, length)
            position += length + 12
    if b"IHDR" not in chunks:
        raise ValueError("its header is missing")
    image = Image.Image()
    image.info = stream.im_info
    return image, chunks


def _decode(path: Path) -> Array:
    import imagecodecs

    return imagecodecs.png_decode(path.read_bytes())


def encode_png(
    samples: Array,
    icc: bytes | None,
    exif: bytes | None,
    xmp: bytes | None,
    white: int | None,
    pixel_size: tuple[float, float] | None,
) -> bytes:
    height, width, channels = np.atleast_3d(samples).shape
    layout = width, height, 8 * samples.itemsize, _COLOUR_TYPES[channels]
    per_metre = [round(1e6 / side) for side in pixel_size or ()]
    has_size = per_metre and all(0 < count < 2**31 for count in per_metre)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", *layout),
        b"iCCP": icc and b"ICC profile\0\0" + zlib.compress(icc),
        b"eXIf": exif,
        b"iTXt": xmp and b"XML:com.adobe.xmp" + bytes(5) + xmp,
        b"pHYs": struct.pack(">IIB", *per_metre, 1) if has_size else None,
        b"tEXt": f"{_WHITE}\0{white}".encode() if white else None,
    }
    tags = [png_chunk(name, body) for name, body in chunks.items() if body]
    pixels = [png_chunk(b"IDAT", body) for body in _deflated(samples) if body]
    return b"".join([_SIGNATURE, *tags, *pixels, png_chunk(b"IEND", b"")])


def _deflated(samples: Array) -> Iterator[bytes]:
    """Each row less the one above. ISA-L packs them over 3× as fast as libpng, and as tightly."""
    packer, above = isal_zlib.compressobj(2), np.zeros((), np.uint8)
    for strip in strips(samples.shape, pixels=_STRIP_PIXELS):
        stored = np.ascontiguousarray(samples[strip], samples.dtype.newbyteorder(">"))
        rows = stored.reshape(len(stored), -1).view(np.uint8)
        filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
        filtered[:, 0], filtered[0, 1:], above = _FILTER_UP, rows[0] - above, rows[-1]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        yield packer.compress(filtered.data)
    yield packer.flush()


def png_chunk(name: bytes, body: bytes) -> bytes:
    checksum = isal_zlib.crc32(body, isal_zlib.crc32(name))
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)
