"""Encodes frames as a video file, with the tags and the sound of their source."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from itertools import chain, count
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from fusekit.arrays import Array, at_depth
from fusekit.errors import FusekitError
from fusekit.io.video.look import RGB, Look
from fusekit.io.video.sound import Sound, SoundTrack
from fusekit.io.video.timeline import is_on_grid

_ENCODER_OPTIONS = {
    "libx264": {"crf": "18", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "7"},
    "ffv1": {"level": "3"},
}
_FINE_TICK = Fraction(1, 90_000)
# An AVI spends an empty chunk on each tick without a frame.
_FINE_AVI_TICK = Fraction(1, 600)
_UNTAGGED = Look()


def write_video(
    path: Path,
    frames: Iterable[Array],
    rate: Fraction,
    times: Array | None = None,
    look: Look = _UNTAGGED,
    sound: Sound | None = None,
) -> None:
    """Encode RGB or grey frames, one after another at `rate`, or at `times` that start with 0."""
    suffix, frames = path.suffix.lower(), iter(frames)
    first = next(frames)
    look = look.completed(*first.shape[1::-1])
    tick, stamps = _stamps(suffix, rate, times)
    reformatter = VideoReformatter()
    with _encoding(suffix), av.open(str(path.absolute()), "w") as container, ExitStack() as stack:
        stream = _add_stream(container, suffix, first, rate, look)
        stream.time_base = stream.cctx.time_base = tick
        track = sound and stack.enter_context(closing(SoundTrack(sound, container, suffix)))
        for pixels, stamp in zip(chain([first], frames), stamps, strict=False):
            frame = _as_frame(pixels, stream, reformatter)
            frame.pts, frame.time_base, frame.duration = stamp, tick, round(1 / (rate * tick))
            container.mux(stream.encode(frame))
            if track:
                track.write_until(float(stamp * tick))
        container.mux(stream.encode())
        if track:
            track.write_until(math.inf)


def _stamps(suffix: str, rate: Fraction, times: Array | None) -> tuple[Fraction, Iterator[int]]:
    if times is None:
        return 1 / rate, count()
    fine = _FINE_AVI_TICK if suffix == ".avi" else _FINE_TICK
    tick = 1 / rate if is_on_grid(times, rate) else fine
    order = np.arange(len(times))
    # No two frames may share a tick.
    return tick, map(int, np.maximum.accumulate(np.rint(times / float(tick)) - order) + order)


def _add_stream(
    container: av.container.OutputContainer, suffix: str, first: Array, rate: Fraction, look: Look
) -> av.VideoStream:
    height, width = first.shape[:2]
    # Halved chroma, which every player takes, needs even sides.
    layout = "yuv444p" if width % 2 or height % 2 else "yuv420p"
    if suffix == ".mkv" and first.dtype != np.uint8:
        codec, layout = "ffv1", "gbrp16le"
    elif suffix == ".webm":
        codec = "libvpx-vp9"
    else:
        codec, layout = "libx264", f"{layout}10le" if look.bits > 8 else layout
    stream = container.add_stream(codec, rate, _ENCODER_OPTIONS[codec])
    assert isinstance(stream, av.VideoStream)
    encoder = stream.cctx
    encoder.width, encoder.height, encoder.pix_fmt = width, height, layout
    encoder.thread_type = "AUTO"
    encoder.colorspace = RGB if codec == "ffv1" else look.matrix
    encoder.color_range = ColorRange.JPEG if codec == "ffv1" else ColorRange.MPEG
    encoder.color_primaries, encoder.color_trc = look.primaries, look.transfer
    if look.aspect != 1:
        encoder.sample_aspect_ratio = look.aspect
    if suffix == ".avi":  # It cannot say in which order frames are shown.
        encoder.max_b_frames = 0
    return stream


def _as_frame(
    pixels: Array, stream: av.VideoStream, reformatter: VideoReformatter
) -> av.VideoFrame:
    encoder = stream.cctx
    layout = str(encoder.pix_fmt)
    depth, given = (np.uint16, "rgb48le") if layout.endswith("le") else (np.uint8, "rgb24")
    pixels = at_depth(pixels, depth)
    rgb: Array = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
    frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), format=given)
    if encoder.colorspace == RGB:
        return reformatter.reformat(frame, format=layout)
    return reformatter.reformat(
        frame, format=layout, dst_colorspace=encoder.colorspace, dst_color_range=encoder.color_range
    )


@contextmanager
def _encoding(suffix: str) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except av.FFmpegError as error:
        raise FusekitError(
            f"these frames cannot be encoded as {suffix} ({error.strerror}); try .mkv"
        ) from error
