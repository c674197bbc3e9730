"""Lowerings whose input ONNX Runtime cannot run, or whose result differs on purpose, against numpy."""

import copy
import random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from conftest import ROOT, run_graft, session

# W = C = 3 throughout, so that an operand on the wrong axis still broadcasts.
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 3, 3, 3)).astype(np.float32)
A, B, C, D = RANDOM.uniform(0.5, 2, size=(4, 3)).astype(np.float32)
GRID = RANDOM.normal(size=(3, 3)).astype(np.float32)
CONSTANTS = {"a": A, "b": B, "c": C, "d": D, "grid": GRID}


def chan(vector):
    return np.asarray(vector, np.float32).reshape(-1, 1, 1)


def softmax(logits):
    return np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)


def model_of(body, opset=13):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : {opset}, "graft.legacy" : 1]>'
        f"g (float[2,3,3,3] x) => (float[2,3,3,3] y) {{ {body} }}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in CONSTANTS.items())
    return model


def rewritten(folder, model, *flags):
    onnx.save(model, folder / "in.onnx")
    run_graft("run", folder / "in.onnx", "-o", folder / "out.onnx", *flags)
    return onnx.load(folder / "out.onnx")


LOWERED = {
    "ImageScaler<scale=2.0>(x)": X * 2,
    "ImageScaler<scale=0.5, bias=[1.0, 2.0, 3.0]>(x)": X * 0.5 + chan([1, 2, 3]),
    "Affine<alpha=0.5, beta=3.0>(x)": X * 0.5 + 3,
    "Scale<scale=3.0>(x)": X * 3,
    "Softmax<temperature=0.7>(x)": softmax(X / 0.7),
    "graft.legacy.ScaleShift(x, a, b)": X * chan(A) + chan(B),
    "graft.legacy.ScaleShift<axis=0>(x, x)": X * X,
    "graft.legacy.ScaleShift<axis=-3>(x, grid, b)": X * GRID[..., None] + chan(B),
    'graft.legacy.ScaleShift<axis=2>(x, "", b)': X + B[:, None],
    "graft.legacy.Mul<axis=1>(x, grid)": X * GRID[..., None],
    "graft.legacy.Mul(x, a)": X * A,
    "graft.legacy.MulScalar<scalar=-1.5>(x)": X * -1.5,
    "graft.legacy.ElementwiseMul(x, x)": X * X,
    "graft.legacy.BatchNorm<epsilon=0.5>(x, a, b)": (X - chan(A)) / np.sqrt(chan(B) + 0.5),
    "graft.legacy.BatchNorm(x, a, b, c, d)": (X - chan(A)) / np.sqrt(chan(B) + 1e-5) * chan(C) + chan(D),
    "graft.legacy.BatchNorm<fix_gamma=1>(x, a, b, c, d)": (X - chan(A)) / np.sqrt(chan(B) + 1e-5) + chan(D),
}


def by_kernel(folder, model):
    """What graft's own kernels make of the model, once X is a constant in it."""
    closed = copy.deepcopy(model)
    del closed.graph.input[:]
    closed.graph.initializer.append(numpy_helper.from_array(X, "x"))
    result = rewritten(folder, closed, "-p", "simplify")
    assert {node.op_type for node in result.graph.node} <= {"Identity", "Constant"}
    result.opset_import[0].version = 13
    return session(result).run(None, {})[0]


@pytest.mark.parametrize("call", LOWERED)
def test_lowered_op_and_its_kernel(tmp_path, call):
    model = model_of(f"y = {call}")
    result = rewritten(tmp_path, model, "-p", "lower")
    np.testing.assert_allclose(session(result).run(None, {"x": X})[0], LOWERED[call], rtol=1e-5, atol=1e-6)
    if not call.startswith("Softmax"):
        np.testing.assert_allclose(by_kernel(tmp_path, model), LOWERED[call], rtol=1e-5, atol=1e-6)


def test_mul_of_opset_6_then_broadcasts_like_todays(tmp_path):
    model = model_of("y = Mul<broadcast=1, axis=1>(x, a)", opset=6)
    result = rewritten(tmp_path, model, "-p", "lower")
    for each in (model, result):
        np.testing.assert_array_equal(by_kernel(tmp_path, each), X * chan(A))
    assert result.graph.node[0].attribute.pop().name == "broadcast"
    result.opset_import[0].version = 7
    np.testing.assert_array_equal(session(result).run(None, {"x": X})[0], X * chan(A))


def test_instance_norm_as_mvn(tmp_path):
    import openvino as ov

    model = model_of("y = InstanceNormalization<epsilon=0.1>(x, a, b)")
    onnx.save(model, tmp_path / "in.onnx")
    run_graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.xml", "-p", "lower", "--set=instance-norm.target=mvn")
    assert 'type="MVN"' in (tmp_path / "out.xml").read_text()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    actual = ov.Core().compile_model(tmp_path / "out.xml", "CPU", settings)(X)[0]
    np.testing.assert_allclose(actual, session(model).run(None, {"x": X})[0], atol=1e-5)


def test_temperature_option(tmp_path):
    result = rewritten(tmp_path, model_of("y = Softmax(x)"), "-p", "lower", "--set=softmax-temperature.temperature=0.7")
    np.testing.assert_allclose(session(result).run(None, {"x": X})[0], softmax(X / 0.7), rtol=1e-5)


@pytest.mark.parametrize(("layout", "shape"), [("nchw", (3, 1, 1)), ("nhwc", (3,))])
def test_input_scale_and_simplify_equal_scaling_by_hand_at_the_borders_too(tmp_path, layout, shape):
    model = model_of("y = Conv<pads=[1, 1, 1, 1]>(x, w)")
    model.graph.initializer.append(numpy_helper.from_array(np.stack([X[0], X[1], -X[0]]), "w"))
    options = {"mean": "[1, -2, 3]", "scale": "[0.5, 2, 3]", "global-scale": 1.5, "layout": layout}
    flags = [f"--set=input-scale.{name}={value}" for name, value in options.items()]
    result = rewritten(tmp_path, rewritten(tmp_path, model, "--passes", "input-scale", *flags), "-p", "simplify")
    by_hand = (X - np.reshape([1, -2, 3], shape)) / np.reshape([0.5, 2, 3], shape) / 1.5
    expected = session(model).run(None, {"x": by_hand.astype(np.float32)})[0]
    np.testing.assert_allclose(session(result).run(None, {"x": X})[0], expected, atol=1e-4)


BLOCK = ROOT / "examples/quantized-block.onnxtxt"


def structure(model):
    """The output as a nested expression, which has neither inner names nor a node order."""
    terms = {tensor.name: str(numpy_helper.to_array(tensor).tolist()) for tensor in model.graph.initializer}
    for node in model.graph.node:
        attributes = sorted(map(str, node.attribute))
        terms[node.output[0]] = hash((node.op_type, *attributes, *(terms.get(name, name) for name in node.input)))
    return len(model.graph.node), terms[model.graph.output[0].name]


def test_seven_passes_give_one_graph_in_any_order(tmp_path):
    passes = ["image-scaler", "instance-norm", "lrn-bias", "softmax-temperature"]
    passes += ["lpt-add", "constant-folding-dequantize", "mul-quantize-fuse"]
    orders = [passes, passes[::-1], *(random.Random(seed).sample(passes, 7) for seed in range(10))]
    results = set()
    for order in orders:
        run_graft("run", BLOCK, "--passes", ",".join(order), "-o", tmp_path / "out.onnx")
        results.add(structure(onnx.load(tmp_path / "out.onnx")))
    assert len(results) == 1


def test_seven_passes_keep_the_results(tmp_path):
    # ONNX Runtime runs neither of the two old spellings.
    text = BLOCK.read_text().replace(
        "ImageScaler<scale=0.5, bias=[-0.25, 0.125]>(image)",
        "Add(half, shift)",
    )
    text = text.replace("scaled =", "half = Div(image, two) scaled =", 1)
    text = text.replace(
        "probabilities = Softmax<temperature=2.0>(logits)", "t = Div(logits, two) probabilities = Softmax(t)"
    )
    text = text.replace("float[2] gamma", "float two = {2}, float[2,1,1] shift = {-0.25, 0.125}, float[2] gamma")
    original = session(onnx.parser.parse_model(text))
    run_graft("run", BLOCK, "-p", BLOCK.with_suffix(".yaml"), "-o", tmp_path / "out.onnx")
    result = session(tmp_path / "out.onnx")
    images = np.random.default_rng(1).normal(size=(50, 1, 2, 4, 4)).astype(np.float32)
    logits = np.log([[model.run(None, {"image": image})[0] for image in images] for model in (original, result)])
    # One step of the last quantizer is 0.05, and the temperature halves it.
    moved = np.abs(logits[0] - logits[1])
    assert moved.max() < 0.03
    assert np.mean(moved > 0.01) < 0.01
