"""Calls other people's tools, from checkouts whose paths the user gives."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch.nn import functional as F

from fusekit.methods.cnn.network import Siamese


def _run_file(path, stand_ins):
    """Load a peer's file, with stand-ins for imports that its inference doesn't need."""
    sys.modules.update(stand_ins)
    try:
        return runpy.run_path(str(path))
    finally:
        for name in stand_ins:
            del sys.modules[name]


def _tensor(pixels):
    return torch.from_numpy(np.atleast_3d(pixels)).permute(2, 0, 1)[None].float()


def _pixels(tensor):
    return (tensor[0].clamp(0, 1) * 255).byte().permute(1, 2, 0).squeeze(2).numpy()


def lut_fuse(checkout):
    """zyb5/LUT-Fuse with its released table: `fuse(ir_uint8, vis_rgb_uint8) -> uint8`."""
    checkout = Path(checkout)
    unused = ("torchvision", "torchvision.transforms", "data", "data.simple_dataset", "transforms")
    code = _run_file(checkout / "scripts/calculate.py", {name: mock.Mock() for name in unused})
    table = torch.from_numpy(np.load(checkout / "ckpts/fine_tuned_lut.npy").astype(np.float32))
    context = code["Generator_for_info"]().eval()
    context.load_state_dict(torch.load(checkout / "ckpts/generator_context.pth", "cpu"))
    apply = code["apply_fusion_4d_with_interpolation"]

    @torch.inference_mode()
    def fuse(infrared, visible):
        return _pixels(apply(_tensor(visible), _tensor(infrared), table, context))

    return fuse


def itfuse_authors(checkout):
    """tthinking/ITFuse with its released weights: `fuse(ir_uint8, vis_grey_uint8) -> uint8`."""
    layers = mock.Mock(to_2tuple=lambda n: (n, n), trunc_normal_=torch.nn.init.trunc_normal_)
    stand_ins = {"timm": mock.Mock(), "timm.models": mock.Mock(), "timm.models.layers": layers}
    network = _run_file(Path(checkout) / "Networks/net.py", stand_ins)["MODEL"]().eval()
    network.load_state_dict(torch.load(Path(checkout) / "models/model.pth", "cpu"))

    @torch.inference_mode()
    def fuse(infrared, visible):
        return _pixels(network(_tensor(infrared) / 255, _tensor(visible) / 255))

    return fuse


def liu_full_network():
    """The CNN paper's full network, unfolded, in eager torch: `score_map(a_grey, b_grey)`.

    Its weights are untrained, which doesn't change its time.
    """
    network = Siamese("full").eval()

    @torch.inference_mode()
    def score_map(first, second):
        joined = torch.cat([network.branch(_tensor(grey) / 255) for grey in (first, second)], 1)
        hidden = F.conv2d(joined, network.fc1.weight.view(-1, 512, 8, 8), network.fc1.bias)
        logits = F.conv2d(hidden, network.fc2.weight[..., None, None], network.fc2.bias)
        return logits.softmax(1)[0, 1].numpy()

    return score_map
