"""A thermal camera's JPEG, which shows a preview and hides the raw frame in its segments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PIL.ExifTags import Base

if TYPE_CHECKING:
    from PIL.JpegImagePlugin import JpegImageFile

FLIR_MARK = b"FLIR\0"
# A raw frame fills several segments to the brim; other data that DJI stores there doesn't.
_FULL_SEGMENT = 60_000
_WIDEST_PREVIEW = 2560


def holds_raw_frame(image: JpegImageFile) -> bool:
    """Judged by the segments that opening the file has read already."""
    if flir := flir_segments(image):
        # Some cameras put notes in such a segment of their plain photos.
        return image.width <= 1280 or len(flir) > 1
    return (
        bool(dji_segments(image))
        and image.width <= _WIDEST_PREVIEW
        and str(image.getexif().get(Base.Make, "DJI")).startswith("DJI")
    )


def flir_segments(image: JpegImageFile) -> list[bytes]:
    return [body for marker, body in image.applist if marker == "APP1" and body[:5] == FLIR_MARK]


def dji_segments(image: JpegImageFile) -> list[bytes]:
    for wanted in "APP3", "APP4":
        segments = [body for marker, body in image.applist if marker == wanted]
        if any(len(body) > _FULL_SEGMENT for body in segments):
            return segments
    return []
