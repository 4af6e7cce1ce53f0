"""What travels with a picture's pixels: its colour profile and the camera's EXIF."""

import re
import struct
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

from PIL.ExifTags import IFD, Base
from PIL.Image import Exif

# Other main tags describe the old file's layout, or hold free text such as its path.
MAIN_TAGS = (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright)
_STALE_TAGS = (
    Base.ExifImageWidth,
    Base.ExifImageHeight,
    Base.MakerNote,
    Base.UserComment,
    Base.ImageUniqueID,
    IFD.Interop,
)
# TIFF/EP lets the shooting data stand among the main tags, and our TIFFs keep it there.
SHOOTING_TAGS = (
    Base.ExposureTime,
    Base.FNumber,
    Base.ISOSpeedRatings,
    Base.DateTimeOriginal,
    Base.FocalLength,
    Base.FocalLengthIn35mmFilm,
    Base.LensMake,
    Base.LensModel,
)
_RESULT_MARK = "fusekit, fusion pass "
DAMAGED_EXIF = (SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error)

# Pillow warns about flawed EXIF without naming the file. Such tags are simply left out.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


@dataclass(frozen=True)
class Metadata:
    icc: bytes | None = None
    exif: bytes | None = None
    """The camera's tags only: no orientation, size or thumbnail."""
    passes: int = 0
    """0 for a photograph, 1 for a fused result, 2 for a fusion of results, and so on."""

    @classmethod
    def from_tags(cls, tags: Exif, icc: bytes | None) -> Self:
        mark = re.fullmatch(_RESULT_MARK + r"(\d{1,9})", str(tags.get(Base.Software)))
        return cls(icc or None, _camera_tags(tags), int(mark[1]) if mark else 0)

    def of_result(self) -> Self:
        """The metadata of a result that has this picture as its reference."""
        return replace(self, passes=self.passes + 1)

    def tags(self) -> Exif:
        """The EXIF to write, which is empty where there is nothing to tell."""
        tags = Exif()
        if self.exif:
            tags.load(self.exif)
            tags.update({**_main_tags(tags), Base.Orientation: 1})
        if self.passes:
            tags[Base.Software] = f"{_RESULT_MARK}{self.passes}"
        return tags

    def profile(self, *, colour: bool) -> bytes | None:
        """The ICC profile, if it is one for such pixels."""
        space = b"RGB " if colour else b"GRAY"
        return self.icc if self.icc and self.icc[16:20] == space else None


def _main_tags(tags: Exif) -> dict[int, Any]:
    # Pillow reads text as Latin-1 but writes it as ASCII, which would spoil a name or a ©.
    found: dict[int, Any] = {tag: tags[tag] for tag in MAIN_TAGS if tag in tags}
    return {
        t: v.encode("latin-1", "replace") if isinstance(v, str) else v for t, v in found.items()
    }


def _camera_tags(tags: Exif) -> bytes | None:
    if not tags:
        return None
    kept = Exif()
    try:
        kept.update(_main_tags(tags))
        shooting: dict[int, Any] = {tag: tags[tag] for tag in SHOOTING_TAGS if tag in tags}
        shooting |= {t: v for t, v in tags.get_ifd(IFD.Exif).items() if t not in _STALE_TAGS}
        for pointer, group in (IFD.Exif, shooting), (IFD.GPSInfo, tags.get_ifd(IFD.GPSInfo)):
            if group:
                kept[pointer] = group
        return kept.tobytes() if kept else None
    except DAMAGED_EXIF:
        return None
