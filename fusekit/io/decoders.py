"""Opens a picture file with the library that reads its format best. Nothing else knows formats."""

import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io import formats
from fusekit.io.limits import check_size
from fusekit.io.metadata import DAMAGED_EXIF, Metadata

_PILLOW_LIMIT = threading.Lock()
_PNG_TAIL = 2**17


@dataclass(frozen=True)
class Header:
    """What a file says about a picture, and the way to its pixels while the file is open."""

    width: int
    height: int
    metadata: Metadata
    orientation: int
    decode: Callable[[], Array]


def open_picture(path: Path, page: int = 0) -> AbstractContextManager[Header]:
    suffix = path.suffix.lower()
    if suffix in formats.TIFF:
        return _open_tiff(path, page)
    if suffix in formats.RAW:
        return _open_raw(path)
    if suffix in formats.HEIC:
        return _open_heic(path)
    return _open_common(path)


def tiff_tags(file: io.BufferedReader, offset: int | None = None) -> Image.Exif:
    """The EXIF of a file with TIFF's structure, read lazily; empty for any other file."""
    tags = Image.Exif()
    try:
        file.seek(0)
        tags.load_from_fp(file)
        if offset:
            file.seek(offset)
            tags.load_from_fp(file, offset)
    except DAMAGED_EXIF:
        return Image.Exif()
    return tags


def cmyk_to_rgb(image: Image.Image, icc: bytes | None) -> Array:
    if not icc:
        return np.array(image.convert("RGB"))
    from PIL import ImageCms

    srgb = ImageCms.createProfile("sRGB")
    intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
    return np.array(
        ImageCms.profileToProfile(image, io.BytesIO(icc), srgb, intent, "RGB", flags=flags)
    )


@contextmanager
def _open_common(path: Path) -> Iterator[Header]:
    with _identify(path) as image:
        if image.format == "TIFF":
            with _open_tiff(path, 0) as header:
                yield header
            return
        # A camera's MPO is a JPEG with previews attached.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise FusekitError(f"{path}: is an animation; save its frames as separate pictures")
        tags = _common_tags(path, image)
        metadata = Metadata.from_tags(tags, image.info.get("icc_profile"))
        orientation = tags.get(Base.Orientation, 1)
        yield Header(*image.size, metadata, orientation, lambda: _decode(path, image))


def _common_tags(path: Path, image: Image.Image) -> Image.Exif:
    # Pillow finds tags that follow a PNG's pixels, as ImageMagick's do, only by decoding them all.
    if image.format == "PNG" and "exif" not in image.info:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _PNG_TAIL))
            if b"eXIf" in file.read():
                check_size(path, *image.size)
                image.load()
    try:
        return Image.Image.getexif(image)
    except DAMAGED_EXIF:
        return Image.Exif()


def _identify(path: Path) -> Image.Image:
    # Pillow's size limit is lower than ours, and global: lift it for this call alone.
    with _PILLOW_LIMIT:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(path)
        except UnidentifiedImageError:
            raise ValueError("no known picture format starts like this") from None
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _decode(path: Path, image: Image.Image) -> Array:
    """Pillow cuts 16-bit colour to 8 bits and is slower, so it decodes only the rarer kinds."""
    if image.format == "PNG":
        import imagecodecs

        return imagecodecs.png_decode(path.read_bytes())
    if image.mode == "CMYK":
        return cmyk_to_rgb(image, image.info.get("icc_profile"))
    grey = Image.getmodebase(image.mode) == "L" and image.mode != "P"
    if image.format in ("JPEG", "MPO"):
        import simplejpeg

        try:
            return np.asarray(simplejpeg.decode_jpeg(path.read_bytes(), "GRAY" if grey else "RGB"))
        except ValueError as error:
            # Other decoders fill lost data with grey. They may have the files with mere quirks,
            # such as a webcam's padding.
            if re.search("premature end|bad Huffman|instead of RST", str(error), re.IGNORECASE):
                raise
    elif image.format == "PPM" and image.mode not in ("1", "L"):
        flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB)
        if (pixels := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
            raise ValueError("its pixel data is incomplete")
        return pixels
    elif image.format not in ("BMP", "DIB", "WEBP", "PPM", "GIF", "AVIF", "HEIF"):
        raise FusekitError(f"{path}: {image.format} files are not read; save it as PNG or TIFF")
    return np.array(image.convert("L" if grey else "RGBA"))


def _open_tiff(path: Path, page: int) -> AbstractContextManager[Header]:
    from fusekit.io.tiff import open_page

    return open_page(path, page)


@contextmanager
def _open_raw(path: Path) -> Iterator[Header]:
    rawpy = _extra("rawpy", "raw", path)
    with path.open("rb") as file, rawpy.imread(file) as raw:

        def develop() -> Array:
            # Brightness that followed each frame's content would differ along a stack.
            pixels: Array = raw.postprocess(
                output_bps=16,
                use_camera_wb=True,
                no_auto_bright=True,
                adjust_maximum_thr=0,
                gamma=(2.4, 12.92),
            )
            return pixels

        metadata = Metadata.from_tags(tiff_tags(file), None)
        yield Header(raw.sizes.width, raw.sizes.height, metadata, 1, develop)


@contextmanager
def _open_heic(path: Path) -> Iterator[Header]:
    pillow_heif = _extra("pillow_heif", "heic", path)
    with path.open("rb") as file:
        heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
        tags = Image.Exif()
        tags.load(heif.info.get("exif") or b"")
        metadata = Metadata.from_tags(tags, heif.info.get("icc_profile"))
        # libheif turns the picture upright itself.
        yield Header(heif.size[0], heif.size[1], metadata, 1, lambda: np.array(heif))


def _extra(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise FusekitError(
            f"{path}: reading {extra.upper()} files needs an extra: pip install 'fusekit[{extra}]'"
        ) from None
