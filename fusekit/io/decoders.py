"""Picks the reader for a file by its content, as Pillow, puremagic or LibRaw recognises it."""

from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path

from PIL import Image

from fusekit.errors import FusekitError
from fusekit.io import formats
from fusekit.io.formats.header import Header
from fusekit.io.formats.png import open_png
from fusekit.picture import Axes

_PILLOW_PLUGINS = {
    "PNG": "Png",
    "JPEG": "Jpeg",
    "TIFF": "Tiff",
    "BMP": "Bmp",
    "DIB": "Bmp",
    "PPM": "Ppm",
    "GIF": "Gif",
    "WEBP": "WebP",
    "AVIF": "Avif",
}


def open_picture(
    path: Path, page: int = 0, like: Path | None = None
) -> AbstractContextManager[Header]:
    """`page` counts through the file's time points, channels and planes, the last the fastest."""
    kind = _recognise(path)
    if kind == "TIFF":
        from fusekit.io.formats.tiff import open_tiff

        return open_tiff(path, page)
    if kind == "RAW":
        from fusekit.io.formats.raw import open_raw

        return open_raw(path, like if like and _recognise(like) == "RAW" else None)
    if kind == "HEIC":
        from fusekit.io.formats.heic import open_heic

        return open_heic(path)
    return open_png(path) if kind == "PNG" else _open_common(path, kind)


def axes_of(path: Path) -> Axes:
    if _recognise(path) != "TIFF":
        return Axes()
    from fusekit.io.formats.tiff_index import index_of

    return index_of(path).axes


def _open_common(path: Path, kind: str) -> AbstractContextManager[Header]:
    from fusekit.io.formats.common import open_common

    return open_common(path, kind)


def _recognise(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        prefix = file.read(16)
    # Each try imports a plugin, so the likeliest goes first.
    names = ("JPEG", *_PILLOW_PLUGINS) if path.suffix.lower() in formats.JPEG else _PILLOW_PLUGINS
    kind = next((name for name in names if _pillow_accepts(name, prefix)), None)
    if kind == "TIFF":
        from fusekit.io.formats.raw import is_raw_tiff

        return "RAW" if is_raw_tiff(path) else kind
    if kind == "AVIF":
        # Pillow accepts the brands that AVIF shares with HEIC, and tells them apart on opening.
        with suppress(SyntaxError), _open_common(path, kind):
            return kind
        return kind if path.suffix.lower() == ".avif" else "HEIC"
    return kind or _recognise_rarer(path)


def _pillow_accepts(name: str, prefix: bytes) -> bool:
    # `Image.open` would apply Pillow's size limit, which is lower than ours and global.
    import_module(f"PIL.{_PILLOW_PLUGINS[name]}ImagePlugin")
    accept = Image.OPEN[name][1]
    return len(prefix) >= 4 and accept is not None and accept(prefix) is True


def _recognise_rarer(path: Path) -> str:
    import puremagic

    from fusekit.io.formats.raw import libraw_accepts

    by_content = []
    with suppress(puremagic.PureError, ValueError), path.open("rb") as file:
        # Signatures of two or three bytes match by chance, but for JPEG XL's.
        matches = puremagic.magic_stream(file)
        by_content = [
            m.extension for m in matches if len(m.byte_match) > 3 or m.extension == ".jxl"
        ]
    for suffix in (*by_content, path.suffix.lower()):
        if suffix in formats.HEIC:
            return "HEIC"
        if suffix in formats.RAW:
            return "RAW"
        if name := formats.LACKING.get(suffix):
            raise FusekitError(f"{path}: {name} files are not read; save it as TIFF or PNG")
    if libraw_accepts(path):
        return "RAW"
    raise ValueError("no known picture format starts like this")
