"""Tells ONNX Runtime which tensors of a graph have one shape, whatever the picture's size.

Only then does it fold a sum, and the ReLU after it, into the convolution before it, and multiply
in the layout that its convolutions use.
"""

from collections.abc import Mapping, Sequence

import onnx


def name_equal_shapes(graph: onnx.ModelProto, examples: Mapping[str, Sequence[int]]) -> None:
    """`examples` are the shapes of some inputs. Operands that match for them always do."""
    traced = onnx.ModelProto()
    traced.CopyFrom(graph)
    for given in traced.graph.input:
        for axis, length in zip(
            given.type.tensor_type.shape.dim, examples[given.name], strict=True
        ):
            axis.dim_value = length
    shapes = {
        value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim]
        for value in onnx.shape_inference.infer_shapes(traced, data_prop=True).graph.value_info
    }
    convolved = {node.output[0] for node in graph.graph.node if node.op_type == "Conv"}
    named: dict[str, list[str | int]] = {}
    for node in graph.graph.node:
        if node.op_type not in ("Add", "Mul") or convolved.isdisjoint(node.input):
            continue
        first, second = (shapes.get(name, []) for name in node.input)
        if first == second and len(first) == 4 and min(first[2:]) > 1:
            fresh: list[str | int] = [f"{node.name}:{axis}" for axis in "nchw"]
            fresh[1] = first[1]
            shape = next((named[name] for name in node.input if name in named), fresh)
            for name in *node.input, *node.output:
                named.setdefault(name, shape)
    graph.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in named.items()
    )
