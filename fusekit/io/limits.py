"""The largest inputs that are taken. Anything past them is refused before it is decoded."""

from fusekit.errors import FusekitError

MAX_PIXELS = 500_000_000
MAX_FRAMES = 10_000


def check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FusekitError(
            f"{name}: {width}×{height} pixels is past the limit of {MAX_PIXELS // 10**6} "
            "megapixels; crop or shrink it"
        )


def check_frames(name: object, count: int) -> None:
    if count > MAX_FRAMES:
        raise FusekitError(
            f"{name}: has more than the limit of {MAX_FRAMES} frames in a stack; fuse it in parts"
        )
