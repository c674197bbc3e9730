"""Rewrites that are made for the time of inference: what they change in ONNX Runtime, and that results stay."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import session

RANDOM = np.random.default_rng(0)
SMALLEST_NORMAL = np.finfo(np.float32).tiny


def model_of(nodes, x_shape, y_rank, initializers):
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x_shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None] * y_rank)],
        initializers,
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


def rewritten(graft, tmp_path, model, *flags):
    onnx.save(model, tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--verify", *flags)
    return onnx.load(tmp_path / "out.onnx")


@pytest.mark.parametrize(
    ("op", "attributes", "x_shape", "y_rank", "weight_shapes"),
    [
        ("Conv", {}, [1, 32, 5, 5], 4, [[64, 32, 3, 3], [64]]),
        ("ConvTranspose", {}, [1, 32, 5, 5], 4, [[32, 8, 3, 3]]),
        ("Gemm", {"transB": 1}, [3, 100], 2, [[70, 100], [70]]),
        ("MatMul", {}, [2, 3, 100], 3, [[100, 70]]),
        ("LSTM", {"hidden_size": 16}, [3, 2, 8], 4, [[1, 64, 8], [1, 64, 16]]),
    ],
)
def test_subnormal_weights_go(graft, tmp_path, op, attributes, x_shape, y_rank, weight_shapes):
    initializers = []
    for shape in weight_shapes:
        weights = RANDOM.normal(size=shape).astype(np.float32)
        weights.reshape(-1)[: weights.size // 4] *= np.float32(1e-40)
        initializers.append(numpy_helper.from_array(weights, f"w{len(initializers)}"))
    node = helper.make_node(op, ["x", *(each.name for each in initializers)], ["y"], **attributes)
    before = model_of([node], x_shape, y_rank, initializers)

    after = rewritten(graft, tmp_path, before)

    assert len(after.graph.initializer) == len(initializers)
    for weights in map(numpy_helper.to_array, after.graph.initializer):
        assert (
            np.count_nonzero(np.abs(weights) < SMALLEST_NORMAL) == np.count_nonzero(weights == 0) == weights.size // 4
        )
    feed = {"x": RANDOM.normal(size=x_shape).astype(np.float32)}
    np.testing.assert_allclose(session(after).run(None, feed)[0], session(before).run(None, feed)[0], 1e-6, 1e-30)


def optimised(model, tmp_path):
    """ONNX Runtime's session with its optimiser on, and the ops that it runs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    runtime = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return runtime, [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]


@pytest.mark.parametrize("readers", [1, 2])
def test_transposed_4_bit_weights_reach_the_integer_kernel(graft, tmp_path, readers):
    initializers = [
        helper.make_tensor("codes", TensorProto.INT4, [64, 64], RANDOM.integers(-8, 8, 64 * 64)),
        numpy_helper.from_array(RANDOM.uniform(0.01, 0.02, [64, 2]).astype(np.float32), "scale"),
    ]
    nodes = [
        helper.make_node("DequantizeLinear", ["codes", "scale"], ["w"], axis=1, block_size=32),
        helper.make_node("Transpose", ["w"], ["transposed"], perm=[1, 0]),
    ]
    names = [*["x", "hidden"][:readers], "y"]
    nodes += [helper.make_node("MatMul", [names[i], "transposed"], [names[i + 1]]) for i in range(readers)]
    before = model_of(nodes, [1, 3, 64], 3, initializers)
    feed = {"x": RANDOM.normal(size=[1, 3, 64]).astype(np.float32)}
    (expected,) = session(before).run(None, feed)

    assert "MatMulNBits" not in optimised(rewritten(graft, tmp_path, before), tmp_path)[1]
    after = rewritten(graft, tmp_path, before, "--target", "onnxruntime")
    runtime, ops = optimised(after, tmp_path)
    assert ops == ["MatMulNBits"] * readers
    np.testing.assert_allclose(session(after).run(None, feed)[0], expected, 1e-5, 1e-6)
    assert np.linalg.norm(runtime.run(None, feed)[0] - expected) < 0.02 * np.linalg.norm(expected)


def test_tied_weights_that_two_products_read_are_stored_once(graft, tmp_path):
    weights = RANDOM.normal(size=[32, 48]).astype(np.float32)
    initializers = [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(weights.T.copy(), "t")]
    nodes, x = [], "x"
    for index, name in enumerate("wtwt"):
        nodes.append(helper.make_node("MatMul", [x, name], [f"p{index}"]))
        x = "y" if index == 3 else f"h{index}"
        nodes.append(helper.make_node("Tanh", [f"p{index}"], [x]))
    before = model_of(nodes, [3, 32], 2, initializers)

    after = rewritten(graft, tmp_path, before)

    assert len(after.graph.initializer) == 1
    feed = {"x": RANDOM.normal(size=[3, 32]).astype(np.float32)}
    np.testing.assert_allclose(session(after).run(None, feed)[0], session(before).run(None, feed)[0], atol=1e-3)
