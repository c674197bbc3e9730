"""Folded weights that are too large to be computed at once must have the right bits at every seam."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper


@pytest.mark.parametrize(
    ("shape", "perm", "dtype"),
    [
        ((3001, 2050), (1, 0), np.float32),
        ((2100, 4999), (1, 0), np.float16),
        ((1, 4000, 4500), (0, 2, 1), np.int8),
        ((5, 1000, 1030), (1, 2, 0), np.float32),
        ((700, 6, 9, 130), (2, 0, 3, 1), np.float32),
        ((3, 1500000), (1, 0), np.float32),
        ((1500000, 3), (1, 0), np.float32),
        ((200, 100), (1, 0), np.float64),
    ],
)
def test_transposed_and_negated(graft, tmp_path, shape, perm, dtype):
    weights = np.random.default_rng(0).integers(-127, 127, shape, np.int8).astype(dtype)
    nodes = [helper.make_node("Transpose", ["w"], ["t"], perm=perm), helper.make_node("Neg", ["t"], ["y"])]
    output = helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(weights.dtype), None)
    graph = helper.make_graph(nodes, "large", [], [output], [numpy_helper.from_array(weights, "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--passes", "constant-folding")
    (constant,) = onnx.load(tmp_path / "out.onnx").graph.node
    assert np.array_equal(numpy_helper.to_array(constant.attribute[0].t), -weights.transpose(perm))


@pytest.mark.parametrize(
    "operand",
    [(), (37, 1, 1, 1), (301, 1, 1), (19, 1), (17,), (19, 17), (1, 301, 19, 1), (37, 1, 19, 1), (37, 1, 1, 17)],
)
def test_broadcast_operands(graft, tmp_path, operand):
    random = np.random.default_rng(0)
    weights, divisor = random.normal(size=(37, 301, 19, 17)), random.normal(size=operand)
    output = helper.make_tensor_value_info("y", onnx.TensorProto.DOUBLE, None)
    stored = [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(divisor, "d")]
    graph = helper.make_graph([helper.make_node("Div", ["w", "d"], ["y"])], "large", [], [output], stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--passes", "constant-folding")
    (constant,) = onnx.load(tmp_path / "out.onnx").graph.node
    assert np.array_equal(numpy_helper.to_array(constant.attribute[0].t), weights / divisor)


def test_many_small_weights_stay_in_the_file(graft, tmp_path):
    stored = [numpy_helper.from_array(np.full(1000, i, np.float32), f"w{i}") for i in range(20000)]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1000]) for name in "xy")
    node = helper.make_node("Max", ["x", *(weights.name for weights in stored)], ["y"])
    onnx.save(helper.make_model(helper.make_graph([node], "many", [x], [y], stored)), tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-p", "none", "--memory-limit", "48M")
    assert onnx.load(tmp_path / "out.onnx") == onnx.load(tmp_path / "in.onnx")


def test_a_transposed_matrix_is_never_held_whole(graft, tmp_path):
    weights = numpy_helper.from_array(np.zeros((4000, 6000), np.float32), "w")
    output = helper.make_tensor_value_info("y", weights.data_type, [6000, 4000])
    graph = helper.make_graph([helper.make_node("Transpose", ["w"], ["y"])], "large", [], [output], [weights])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), tmp_path / "in.onnx")
    result = graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--memory-limit", "64M", "--json")
    assert json.loads(result.stdout)["rewrites"] == 1
