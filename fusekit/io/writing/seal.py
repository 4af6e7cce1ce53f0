"""A result's own checksum, in a part of the file that its format tells readers to skip.

Editors copy tags, so a tag cannot show that a result is untouched. The seal can, with no record.
"""

import hashlib
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fusekit.io.formats.png import png_chunk

_MARK = b"fusekit-seal:"
_DIGITS = 32
_HEAD = 128
_BLOCK = 2**20


@dataclass(frozen=True)
class _Slot:
    wrap: Callable[[bytes], bytes] = bytes
    before: int = 0
    """The bytes that follow the seal, which close the file."""
    after: int | None = None
    """In place of `before`: the bytes that precede the seal."""
    size_field: Callable[[bytes], tuple[int, str]] | None = None
    """From the file's start: the offset and `struct` format of a size that the seal adds to."""

    @property
    def length(self) -> int:
        return len(self.wrap(_MARK + bytes(_DIGITS)))

    def start(self, unsealed_size: int) -> int:
        return max(unsealed_size - self.before, 0) if self.after is None else self.after


def _riff_chunk(text: bytes) -> bytes:
    return b"JUNK" + struct.pack("<I", len(text)) + text + bytes(len(text) % 2)


def _segment_size(head: bytes) -> tuple[int, str]:
    """FFmpeg gives the size of a Matroska segment eight bytes, after its ID."""
    return head.index(b"\x18\x53\x80\x67") + 4, ">Q"


# Its name says: ancillary, private, and not to be copied by editors.
_PNG_CHUNK = _Slot(lambda text: png_chunk(b"fkSL", text), before=12)
_JPEG_COMMENT = _Slot(lambda text: b"\xff\xfe" + struct.pack(">H", len(text) + 2) + text, before=2)
_NETPBM_COMMENT = _Slot(lambda text: b"# " + text + b"\n", after=len(b"P5\n"))
_FREE_BOX = _Slot(lambda text: struct.pack(">I", len(text) + 8) + b"free" + text)
_VOID_ELEMENT = _Slot(lambda text: bytes([0xEC, 0x80 | len(text)]) + text, size_field=_segment_size)
_SLOTS = {
    ".png": _PNG_CHUNK,
    ".webp": _Slot(_riff_chunk, size_field=lambda _: (4, "<I")),
    ".bmp": _Slot(size_field=lambda _: (2, "<I")),
    ".avi": _Slot(_riff_chunk),
    **dict.fromkeys((".tif", ".tiff"), _Slot()),
    **dict.fromkeys((".jpg", ".jpeg"), _JPEG_COMMENT),
    **dict.fromkeys((".pgm", ".ppm"), _NETPBM_COMMENT),
    **dict.fromkeys((".mp4", ".mov", ".m4v"), _FREE_BOX),
    **dict.fromkeys((".mkv", ".webm"), _VOID_ELEMENT),
}


def seal(path: Path) -> str:
    """Gives the SHA-256 of the sealed file, which shares most of its work with the seal."""
    slot, size = _SLOTS[path.suffix.lower()], path.stat().st_size
    with path.open("r+b") as file:
        if slot.size_field:
            head = file.read(_HEAD)
            offset, layout = slot.size_field(head)
            file.seek(offset)
            file.write(
                struct.pack(layout, struct.unpack_from(layout, head, offset)[0] + slot.length)
            )
        start = slot.start(size)
        whole, rest = _digest_up_to(file, start), file.read()
        sealed = _seal_of(whole.copy(), rest, slot) + rest
        file.seek(start)
        file.write(sealed)
    whole.update(sealed)
    return whole.hexdigest()


def has_seal(path: Path, *, unbroken: bool = False) -> bool:
    """Whether fusekit wrote this result; with `unbroken`, also that no byte has changed since."""
    slot = _SLOTS.get(path.suffix.lower())
    if slot is None or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        start = slot.start(path.stat().st_size - slot.length)
        file.seek(start)
        found = file.read(slot.length)
        if _MARK not in found or not unbroken:
            return _MARK in found
        rest = file.read()
        return found == _seal_of(_digest_up_to(file, start), rest, slot)
    return False


def _digest_up_to(file: BinaryIO, start: int) -> "hashlib._Hash":
    digest = hashlib.sha256()
    file.seek(0)
    for position in range(0, start, _BLOCK):
        digest.update(file.read(min(_BLOCK, start - position)))
    return digest


def _seal_of(digest: "hashlib._Hash", rest: bytes, slot: _Slot) -> bytes:
    """`digest` is that of the bytes before the seal, and `rest` are those after it."""
    digest.update(rest)
    return slot.wrap(_MARK + digest.hexdigest()[:_DIGITS].encode())
