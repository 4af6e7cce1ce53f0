"""Stacks and thermal pairs with known motion, for the tests and the benchmark."""

import cv2
import numpy as np


def discs(seed, width=320, height=240):
    """Coloured discs of all sizes, which have edges at every scale as a photograph does."""
    rng = np.random.default_rng(seed)
    canvas = np.full((height * 2, width * 2, 3), 128, np.uint8)
    for radius in np.geomspace(width / 3, 4, 500):
        centre = rng.integers(0, [width * 2, height * 2]).tolist()
        cv2.circle(canvas, centre, int(radius), rng.integers(30, 220, 3).tolist(), -1)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)


def motion(size, scale=1.0, degrees=0.0, shift=(0, 0), keystone=(0, 0)):
    """About the centre. `keystone` is the change of scale between the centre and an edge."""
    centre = np.array([[1, 0, (size[0] - 1) / 2], [0, 1, (size[1] - 1) / 2], [0, 0, 1]])
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    tilt = np.multiply(keystone, 2) / size
    matrix = np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]], [*tilt, 1]])
    return centre @ matrix @ np.linalg.inv(centre)


def random_motion(rng, size, keystone=0.0):
    return motion(
        size,
        rng.uniform(0.97, 1.03),
        rng.uniform(-1, 1),
        rng.uniform(-20, 20, 2),
        rng.uniform(-keystone, keystone, 2),
    )


def seen_through(scene, matrix, size=None):
    """The frame whose pixels `matrix` takes to the scene's."""
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    size = size or scene.shape[1::-1]
    return cv2.warpPerspective(scene, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def focus_stack(scene, count, depth=None, most_blur=4.0):
    """Frames focused from depth 0 to 1. By default, depth grows from left to right."""
    height, width = scene.shape[:2]
    if depth is None:
        depth = np.broadcast_to(np.linspace(0, 1, width), (height, width))
    sigmas = np.linspace(0, most_blur, 9)
    blurred = np.stack([cv2.GaussianBlur(scene, (0, 0), s) if s else scene for s in sigmas])
    rows, columns = np.ogrid[:height, :width]
    return [
        blurred[np.rint(np.abs(depth - focus) * 8).astype(int), rows, columns]
        for focus in np.linspace(0, 1, count)
    ]


def errors(found, true, size):
    """The distance between where two matrices put each point of a grid over the frame."""
    grid = np.meshgrid(np.linspace(0, size[0] - 1, 9), np.linspace(0, size[1] - 1, 9))
    points = np.stack(grid, axis=-1).reshape(-1, 1, 2)
    found, true = (cv2.perspectiveTransform(points, np.array(m, float)) for m in (found, true))
    return np.linalg.norm(found - true, axis=-1)


def thermal_view(infrared, rng, narrowest=2.0):
    """What a camera of half the resolution, with a narrower, turned and shifted view, would see.

    Returns it with the matrix from its pixels to the original's.
    """
    size = np.array(infrared.shape[1::-1])
    view = motion(
        size, 1 / rng.uniform(1, narrowest), rng.uniform(-5, 5), rng.uniform(-0.1, 0.1, 2) * size
    )
    half = cv2.resize(seen_through(infrared, view), size // 2, interpolation=cv2.INTER_AREA)
    x, y = size / (size // 2)
    return half, view @ [[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]


def as_thermal(scene):
    """The same edges with other contrasts, and many of them reversed."""
    return cv2.absdiff(scene[..., 0], scene[..., 2])
