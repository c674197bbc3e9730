"""Files are written in chunks on several threads, and weights are computed on the way."""

import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from conftest import run_graft, session
from onnx_helpers import chain_model, copy_model, save_external, weights_of

ONE_THREAD = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}


def model_of(nodes, inputs, outputs, weights):
    def declared(name):
        return helper.make_empty_tensor_value_info(name)

    stored = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "g", inputs, [declared(name) for name in outputs], stored)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


@pytest.mark.parametrize("placement", ["--inline-data", "--external-data"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_folded_weights_of_any_size_and_place_are_exact(tmp_path, dtype, placement):
    """Odd sizes and names put the ends of chunks inside elements, and a matrix of over 16 MB has several slabs."""
    rng = np.random.default_rng(0)
    shapes = [(3, 5), (33, 31), (2111, 2053), *(rng.integers(20, 700, 2) for _ in range(24))]
    nodes, weights, expected = [], {}, {}
    for index, shape in enumerate(shapes):
        name = f"w{'_' * index}"
        matrix, row = (rng.standard_normal(each).astype(dtype) for each in (shape, shape[:1]))
        weights[name] = matrix
        if index % 3:
            nodes.append(helper.make_node("Transpose", [name], [name := f"{name}t"]))
            matrix = matrix.T
        if index % 3 == 2:
            weights[f"{name}row"] = row
            nodes.append(helper.make_node("Mul", [name, f"{name}row"], [name := f"{name}m"]))
            matrix = matrix * row
        nodes.append(helper.make_node("Add", ["x", name], [f"y{index}"]))
        expected[f"y{index}"] = matrix.tobytes()
    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), [])
    onnx.save(model_of(nodes, [x], expected, weights), tmp_path / "m.onnx")

    for folder, options in (("all", {}), ("one", ONE_THREAD)):
        result = tmp_path / folder / "m.onnx"
        run_graft("run", tmp_path / "m.onnx", "--out-dir", result.parent, placement, **options)
        written = weights_of(folded := onnx.load(result))
        assert [node.op_type for node in folded.graph.node] == ["Add"] * len(shapes)
        assert [
            node.output[0] for node in folded.graph.node if written[node.input[1]] != expected[node.output[0]]
        ] == []


def test_more_weights_than_one_flush_holds(tmp_path):
    model = chain_model(count=5000, size=1100)
    onnx.save(model, tmp_path / "m.onnx")
    copy_model(tmp_path / "m.onnx", tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").read_bytes() == (tmp_path / "m.onnx").read_bytes()


def test_large_aligned_weights_are_copied_whole(tmp_path):
    """The kernel copies the first, and the second lies at an odd place in the input."""
    model = chain_model(count=2, size=(5 << 20) + 3)
    copy_model(save_external(model, tmp_path / "m.onnx"), tmp_path / "out.onnx")
    assert weights_of(tmp_path / "out.onnx") == weights_of(model)


def scaled_product(path, weights, scale):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Mul", ["p", "s"], ["y"])]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, len(weights)])
    onnx.save(model_of(nodes, [x], ["y"], {"w": weights, "s": scale}), path)
    run_graft("run", path, "-o", result := path.with_name("out.onnx"))
    return onnx.load(result)


def test_large_weights_are_scaled_on_several_threads(tmp_path):
    rng = np.random.default_rng(0)
    weights, scale = rng.standard_normal((700, 900), np.float32), rng.uniform(0.1, 9, 900).astype(np.float32)
    result = scaled_product(tmp_path / "m.onnx", weights, scale)
    (stored,) = result.graph.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(stored), weights * scale)
    feed = {"x": rng.standard_normal((1, 700), np.float32)}
    np.testing.assert_allclose(*(session(each).run(None, feed)[0] for each in (result, tmp_path / "m.onnx")), atol=2e-3)


@pytest.mark.parametrize("row", [0, 349, 350, 699])
def test_one_weight_that_would_overflow_is_found_in_any_share(tmp_path, row):
    weights = np.ones((700, 900), np.float32)
    weights[row, -1] = 3e38
    result = scaled_product(tmp_path / "m.onnx", weights, np.full(900, 2, np.float32))
    assert [node.op_type for node in result.graph.node] == ["MatMul", "Mul"]
