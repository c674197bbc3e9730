"""The quantization passes on OpenVINO models, and the kernels of OpenVINO's own ops."""

import no_telemetry  # noqa: F401
import nncf
import numpy as np
import openvino as ov
import pytest
from openvino import opset13 as op

import ir_judge
from binary_network import binarize, binary_network
from ir_helpers import (
    constant_bytes,
    conv,
    f32,
    i32,
    i64,
    layer_counts,
    layers,
    model_of,
    parameter,
    rewrite,
    save,
    weights,
)
from judge import difference

ONES = [1, 1]


@pytest.fixture(scope="module")
def int8_network():
    rng = np.random.default_rng(0)

    def layer(x, inputs):
        return op.add(conv(x, f32(rng.normal(0, 0.1, (16, inputs, 3, 3)))), f32(rng.normal(0, 0.1, (1, 16, 1, 1))))

    x = parameter([1, 8, 8, 8])
    y = op.relu(layer(x, 8))
    for _ in range(3):
        y = op.relu(op.add(layer(op.relu(layer(y, 16)), 16), y))
    samples = list(rng.standard_normal((8, 1, 8, 8, 8), np.float32))
    return nncf.quantize(model_of([x], layer(y, 16)), nncf.Dataset(samples), subset_size=len(samples))


def int4_network():
    x = parameter([1, -1, 64])
    hidden = op.swish(op.matmul(x, weights(128, 64), False, True))
    model = model_of([x], op.matmul(hidden, weights(64, 128), False, True))
    return nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT4_ASYM, group_size=32, all_layers=True)


@pytest.mark.parametrize("element_type", ["i8", "u4"])
def test_quantized_weights_stay_quantized(element_type, int8_network, tmp_path):
    source = save(int8_network if element_type == "i8" else int4_network(), tmp_path)
    rewrite(source, "-p", "none", same=True)
    result = rewrite(source)
    assert constant_bytes(result, element_type) == constant_bytes(source, element_type) > 0
    assert ir_judge.stored_bytes(result) <= ir_judge.stored_bytes(source)


def test_low_precision_rewrites_every_residual_add(int8_network, tmp_path):
    model = ir_judge.CORE.read_model(rewrite(save(int8_network, tmp_path), "-p", "low-precision"))
    assert ir_judge.integer_adds(int8_network) == 0
    assert ir_judge.integer_adds(model) == 3


def test_mul_and_add_go_into_fake_quantize(tmp_path):
    x = parameter([1, 4, 6, 4])
    scaled = op.add(op.multiply(x, f32(np.reshape([0.5, 2, 4, 0.25], (1, 4, 1, 1)))), weights(1, 4, 1, 1))
    source = save(model_of([x], op.fake_quantize(scaled, f32(-2), f32(2), f32(-2), f32(2), 256)), tmp_path)
    model = ir_judge.CORE.read_model(rewrite(source, "-p", "low-precision"))
    assert [user.get_node().get_type_name() for user in model.input(0).get_target_inputs()] == ["FakeQuantize"]


def test_mul_goes_into_the_fake_quantize_of_an_input(tmp_path):
    x = parameter([1, 4, 6, 4])
    y = op.multiply(op.fake_quantize(x, f32(-2), f32(2), f32(-2), f32(2), 256), weights(1, 4, 1, 1))
    assert layer_counts(rewrite(save(model_of([x], y), tmp_path), "-p", "low-precision")) == {"FakeQuantize": 1}


def test_binary_network_gets_one_bit_for_each_weight(graft, tmp_path):
    source = save(binary_network(np.random.default_rng(0), channels=16, size=8), tmp_path)
    result = rewrite(source, "-p", "binary")
    assert (layer_counts(result)["BinaryConvolution"], layer_counts(result)["Convolution"]) == (3, 1)
    assert constant_bytes(result, "u1") * 32 == 3 * 16 * 16 * 3 * 3 * 4
    assert constant_bytes(result, "f32") < 16 * 16 * 3 * 3 * 4
    assert [layer.find("data").get("pad_value") for layer in layers(result, "BinaryConvolution")] == ["-1", "0", "-1"]
    again = tmp_path / "again.xml"
    graft("run", result, "-p", "none", "-o", again)
    assert ir_judge.judge(result, again, same=True)["faults"] == []


def signs(*shape):
    return op.constant(np.sign(weights(*shape).data))


@pytest.mark.parametrize("low", [0, -1])
@pytest.mark.parametrize(
    "window",
    [([2, 1], [1, 0], [2, 1], [1, 2], "explicit"), (ONES, [0, 0], [0, 0], ONES, "same_upper")],
    ids=["explicit", "same"],
)
def test_binary_convolution_is_exact_at_the_borders(low, window, graft, tmp_path):
    x = parameter([1, 8, 7, 6])
    bits = binarize(x, weights(1, 8, 1, 1).data, low)
    source = save(model_of([x], op.convolution(bits, signs(5, 8, 3, 3), *window)), tmp_path)
    result = rewrite(source, "-p", "binary")
    assert layer_counts(result)["BinaryConvolution"] == 1

    data = weights(1, 8, 7, 6).data * 3
    two_level = np.where(data > weights(1, 8, 1, 1).data, 1, low).astype(np.float32)
    expected = ir_judge.run(model_of([x], op.convolution(x, signs(5, 8, 3, 3), *window)), [[two_level]])
    assert difference(expected, ir_judge.run(ir_judge.CORE.read_model(result), [[data]])) == 0
    assert difference(expected, evaluate(graft, result, data)) == 0


def evaluate(graft, path, x):
    """Has graft's kernels compute the model, by making its input a constant and folding."""
    model = ir_judge.CORE.read_model(path)
    model.input(0).replace(f32(x).output(0))
    fixed, folded = path.with_name("fixed.xml"), path.with_name("folded.xml")
    ov.save_model(model, fixed, compress_to_fp16=False)
    passes = "constant-folding-dequantize,constant-folding"
    graft("run", fixed, "-o", folded, "--passes", passes, "--set", "constant-folding.max-growth=100000")
    assert layer_counts(folded) == {}
    return [ir_judge.CORE.read_model(folded).get_result().input_value(0).get_node().data.copy()]


def computed(*shape):
    """Weights that are no constant, so that the layer is not shown as ONNX's."""
    return op.negative(weights(*shape))


OWN_OPS = {
    "FakeQuantize": lambda x: op.fake_quantize(
        x, f32(-1), f32(np.reshape([1, 2, 3, 0.5], (4, 1, 1))), f32(3), f32(-2), 11
    ),
    "MVN inside": lambda x: op.mvn(x, i32([2, -1]), True, 0.1, "inside_sqrt"),
    "MVN outside": lambda x: op.mvn(x, i32([1]), True, 0.1, "outside_sqrt"),
    "MVN mean": lambda x: op.mvn(x, i32([0, 2]), False, 0.1, "inside_sqrt"),
    "MVN-2": lambda x: ov.opset2.mvn(x, True, True, 0.1),
    "Swish": lambda x: op.swish(x, f32(1.5)),
    "GroupConvolution": lambda x: op.group_convolution(x, computed(2, 3, 2, 3, 2), [2, 1], [1, 0], [2, 1], [1, 2]),
    "GroupConvolution same": lambda x: op.group_convolution(x, computed(2, 3, 2, 2, 2), *[ONES] * 4, "same_lower"),
    "GroupConvolutionBackpropData": lambda x: op.group_convolution_backprop_data(
        x, computed(2, 2, 3, 3, 2), [2, 2], None, [1, 0], [0, 1], ONES, output_padding=[1, 0]
    ),
}


@pytest.mark.parametrize("name", OWN_OPS)
def test_kernel_agrees_with_openvino(name, graft, tmp_path):
    x = parameter([2, 4, 6, 5])
    model = model_of([x], OWN_OPS[name](x))
    data = np.random.default_rng(0).standard_normal([2, 4, 6, 5], np.float32)
    assert difference(ir_judge.run(model, [[data]]), evaluate(graft, save(model, tmp_path), data)) < 1e-5


INFERRED = {
    "MatMul": (lambda x: op.matmul(x, weights(7, 5), False, True), [4, 6, 7]),
    "ScaledDotProductAttention": (lambda x: op.scaled_dot_product_attention(x, x, op.concat([x, x], -1)), [4, 6, 10]),
    "Divide": (lambda x: op.broadcast(f32(1), op.divide(op.shape_of(x), i64([1, 2, 4, 5]))), [2, 1, 1]),
    "ShapeOf": (lambda x: op.broadcast(f32(1), op.convert(op.shape_of(x, "i32"), "i64")), [4, 6, 5]),
}


@pytest.mark.parametrize("name", INFERRED)
def test_shapes_pass_through(name, tmp_path):
    """The file's own shapes say -1 for the batch, so only inference can tell that the Reshape changes nothing."""
    build, rest = INFERRED[name]
    x = parameter([-1, 4, 6, 5])
    target = op.concat([op.gather(op.shape_of(x), i32([0]), i32(0)), i64(rest)], 0)
    source = save(model_of([x], op.sin(op.reshape(build(x), target, False))), tmp_path)
    assert layer_counts(rewrite(source, "--input-shape", "x:-1,4,6,5"))["Reshape"] == 0
