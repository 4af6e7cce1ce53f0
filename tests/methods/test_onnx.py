"""Foreign graphs, written here node by node, against the same arithmetic in NumPy."""

import re

import cv2
import numpy as np
import onnx
import onnx.parser
import pytest

import fusekit
from fusekit.errors import FusekitError
from fusekit.ops.colour import luma
from tests.pictures import mid_noise, save_pairs

# Three quarters of the first and a quarter of the second.
MIX = (
    "k = Constant<value_float=0.25>() d = Sub(b, a) c = CastLike(k, a) e = Mul(d, c) y = Add(a, e)"
)


@pytest.fixture
def graph(tmp_path):
    def write(inputs, body=MIX, output="float[]", **saving):
        header = '<ir_version: 9, opset_import: ["": 19]>'
        model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({output} y) {{ {body} }}")
        onnx.save(model, tmp_path / "model.onnx", **saving)
        return tmp_path / "model.onnx"

    return write


def two(shape, kind="float"):
    return f"{kind}[{shape}] a, {kind}[{shape}] b"


def fuse(sources, path, **params):
    return fusekit.fuse(list(sources), "onnx", weights=path, task="medical", **params)


@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (5, 150), (70, 90)], ids=str)
@pytest.mark.parametrize(
    ("inputs", "before"),
    [
        (two("N,1,H,W"), ""),
        (two("1,3,H,W"), ""),
        (two("N,H,W,1"), ""),
        (two("N,H,W,3"), ""),
        (two("N,C,H,W"), ""),
        (two("1,1,32,48"), ""),
        ("float[N,2,H,W] x", "a, b = Split<axis=1, num_outputs=2>(x)"),
        ("float[1,40,24,6] x", "a, b = Split<axis=3, num_outputs=2>(x)"),
    ],
)
def test_every_layout_at_every_size(graph, inputs, before, shape):
    a, b = mid_noise((2, *shape))
    fused = fuse((a, b), graph(inputs, f"{before} {MIX}"), tile=32, overlap=4)
    np.testing.assert_allclose(fused, 0.75 * a + 0.25 * b, atol=1e-5)


def test_half_precision_and_swapped_inputs(graph):
    a, b = mid_noise((2, 9, 11))
    fused = fuse((a, b), graph(two("1,1,H,W", "float16"), output="float16[]"), swap=True)
    np.testing.assert_allclose(fused, 0.25 * a + 0.75 * b, atol=2e-3)


@pytest.mark.parametrize(
    ("levels", "step"),
    [("unit", 1), ("signed", 0.5), ("byte", 1 / 255), ("imagenet", [0.229, 0.224, 0.225])],
)
def test_levels_are_the_networks_own(graph, levels, step):
    a, b = mid_noise((2, 9, 11, 3))
    zero = {"signed": 0.5, "imagenet": [0.485, 0.456, 0.406]}.get(levels, 0)
    body = "k = Constant<value_float=0.25>() r = Relu(a) y = Add(r, k)"
    fused = fuse((a, b), graph(two("1,3,H,W"), body), levels=levels)
    np.testing.assert_allclose(fused, np.maximum(a, zero) + 0.25 * np.array(step), atol=1e-5)


def test_a_grey_network_gets_luma_and_the_vivid_sources_colour(graph):
    grey = np.dstack([mid_noise((9, 11))] * 3)
    orange = grey * np.float32([1, 0.8, 0.6])
    grey[0, 0, 0] += 0.01
    fused = fuse((grey, orange), graph(two("1,1,H,W")))
    np.testing.assert_allclose(luma(fused), 0.75 * luma(grey) + 0.25 * luma(orange), atol=1e-5)
    np.testing.assert_allclose(np.ptp(fused, axis=2)[1:], np.ptp(orange, axis=2)[1:], atol=0.003)


@pytest.mark.parametrize("shape", ["1,1,H,W", "1,1,30,30"])
def test_trimmed_tiles_leave_no_seams(graph, shape):
    a, b = mid_noise((2, 70, 90))
    path = graph(two(shape), "y = AveragePool<kernel_shape=[5,5]>(a)")
    expected = cv2.blur(a, (5, 5), borderType=cv2.BORDER_REFLECT)
    np.testing.assert_allclose(fuse((a, b), path, trim=2, tile=32), expected, atol=1e-5)
    with pytest.raises(FusekitError, match="--set trim"):
        fuse((a, b), path)


@pytest.mark.parametrize("shape", [(20, 90), (90, 20), (70, 90)], ids=str)
def test_tiles_that_would_show_seams_are_refused_and_the_advice_works(graph, shape):
    ramp = np.indices(shape, np.float32).sum(0) / sum(shape)
    path = graph(two("1,1,H,W"), "m = GlobalAveragePool(a) d = Sub(a, m) y = Add(d, b)")
    sources = ramp, np.full_like(ramp, 0.5)
    with pytest.raises(FusekitError, match=r"seams.*--set tile=\d+") as refusal:
        fuse(sources, path, tile=32, overlap=4)
    tile = int(re.search(r"tile=(\d+)", str(refusal.value))[1])
    np.testing.assert_allclose(fuse(sources, path, tile=tile), ramp - ramp.mean() + 0.5, atol=1e-4)


def test_a_network_that_needs_even_sides_says_so(graph):
    a, b = mid_noise((2, 9, 11))
    path = graph(
        two("1,1,H,W"), "s = SpaceToDepth<blocksize=2>(a) y = DepthToSpace<blocksize=2>(s)"
    )
    with pytest.raises(FusekitError, match="--set multiple"):
        fuse((a, b), path)
    np.testing.assert_allclose(fuse((a, b), path, multiple=2), a, atol=1e-6)
    np.testing.assert_allclose(
        fuse((a, b), path, multiple=2, stretch=True), (a - a.min()) / np.ptp(a), atol=1e-6
    )


def test_a_batch_notices_new_tensors_beside_the_graph(cli, graph, tmp_path):
    save_pairs(tmp_path, count=2)
    path, results = graph(two("1,1,H,W"), "y = Mul(a, gain)"), []
    for gain in (1, 0.5):
        model = onnx.load(path)
        del model.graph.initializer[:]
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([gain]), "gain"))
        (tmp_path / "model.onnx.data").unlink(missing_ok=True)
        beside = {"location": "model.onnx.data", "size_threshold": 0}
        onnx.save(model, path, save_as_external_data=True, **beside)
        options = "--task", "ir-visible", "--resume", "-o", "out/"
        cli("fuse", "ir", "vis", "-m", "onnx", "--weights", path, *options)
        results.append(cv2.imread("out/0.png", 0).mean())
    assert results[1] == pytest.approx(results[0] / 2, abs=2)


@pytest.mark.parametrize(
    ("inputs", "body", "options", "message"),
    [
        ("float[1,1,H,W] a", "y = Relu(a)", {}, r"takes 1×1×\?×\?"),
        (two("1,1,H,W", "uint8"), "y = Cast<to=1>(a)", {}, "inputs of floats"),
        (two("1,1,H,W"), "y = Unheard(a)", {}, "can't load it"),
        (two("1,1,H,W"), "n = Neg(a) y = Sqrt(n)", {}, "NaN"),
        (two("1,1,H,W"), "k = Constant<value_float=255.0>() y = Mul(a, k)", {}, "--set levels"),
        (two("1,1,H,W"), MIX, {"levels": "imagenet"}, "grey pictures"),
        (two("1,1,H,W"), MIX, {"device": "cuda"}, "CPU alone"),
    ],
)
def test_what_cannot_run_is_named(graph, inputs, body, options, message):
    with pytest.raises(FusekitError, match=message):
        fuse(mid_noise((2, 9, 11)), graph(inputs, body), **options)


@pytest.mark.parametrize(("path", "message"), [(None, "--weights"), ("no.onnx", "no such file")])
def test_missing_weights_are_named(path, message):
    with pytest.raises(FusekitError, match=message):
        fuse(mid_noise((2, 9, 11)), path)
