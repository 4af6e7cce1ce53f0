"""Losses that recipes share. They run in float32: variances cancel badly in half precision."""

import torch
from torch import Tensor


def gaussian_mean(images: Tensor, size: int, sigma: float) -> Tensor:
    """Gaussian-weighted local means over the last two axes, where the window fits whole."""
    offsets = torch.arange(size, device=images.device) - (size - 1) / 2
    window = torch.softmax(-(offsets**2) / (2 * sigma**2), 0)

    # On patches, two banded matrix products are many times faster than a one-channel convolution.
    def band(length: int) -> Tensor:
        padded = torch.nn.functional.pad(window, (length - size, length - size))
        return padded.unfold(0, length, 1).flip(0)

    height, width = images.shape[-2:]
    with torch.autocast(images.device.type, enabled=False):
        return band(height) @ images.float() @ band(width).T


def ssim(first: Tensor, second: Tensor) -> Tensor:
    """The mean SSIM of Wang et al. (doi:10.1109/TIP.2003.819861), for images from 0 to 1."""
    a, b = first.float(), second.float()
    mean_a, mean_b, squares, product = gaussian_mean(
        torch.stack([a, b, a * a + b * b, a * b]), 11, 1.5
    )
    mean_product, mean_squares = mean_a * mean_b, mean_a**2 + mean_b**2
    luminance = (2 * mean_product + 0.01**2) / (mean_squares + 0.01**2)
    structure = (2 * (product - mean_product) + 0.03**2) / (squares - mean_squares + 0.03**2)
    return torch.mean(luminance * structure)


def charbonnier(first: Tensor, second: Tensor, epsilon: float) -> Tensor:
    return ((first.float() - second.float()) ** 2 + epsilon**2).sqrt().mean()
