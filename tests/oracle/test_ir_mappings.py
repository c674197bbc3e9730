"""Each mapping computes the same on both sides: the layer in OpenVINO, the node in ONNX Runtime or onnx's test data."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from openvino import opset1, opset2, opset14
from openvino import opset13 as op

import ir_judge
from conftest import session
from ir_helpers import conv, f32, i32, i64, layer_counts, model_of, parameter, rewrite, save, weights
from judge import difference

SHAPE = [2, 4, 6, 4]  # As wide as it has channels, so that a vector on the wrong axis still fits.
ONES, ZEROS = [1, 1], [0, 0]


def positive(x):
    return op.add(op.abs(x), f32(0.5))


def integers(x):
    return op.convert(op.floor(op.multiply(x, f32(9))), "i32")


def matrix(x):
    return op.reshape(x, i32([0, -1]), True)


def mask(x):
    return op.greater(x, f32(0.2))


def computed(x, items):
    """An int32 list that is no Const."""
    return op.add(op.gather(op.shape_of(x, "i32"), i32(0), i32(0)), i32(np.subtract(items, SHAPE[0])))


def joined(node):
    return op.concat(node.outputs()[::-1], 1)


UNARY = "abs negative sign floor ceiling exp erf sin cos atan sinh cosh tanh relu sigmoid softplus softsign mish hswish"
BINARY = "add subtract multiply divide maximum minimum equal less less_equal greater greater_equal"
MAPPED = {
    **{name: getattr(op, name) for name in [*UNARY.split(), "hsigmoid", "is_nan"]},
    **{name: lambda x, name=name: getattr(op, name)(x, weights(4, 1, 1)) for name in BINARY.split()},
    **{name: lambda x, name=name: getattr(op, name)(op.sin(x)) for name in ("asin", "acos", "tan")},
    **{name: lambda x, name=name: getattr(op, name)(positive(x)) for name in ("sqrt", "log")},
    **{
        name: lambda x, name=name: getattr(op, name)(mask(x), mask(op.sin(op.exp(x))))
        for name in ("logical_and", "logical_or", "logical_xor")
    },
    **{
        name: lambda x, name=name: getattr(op, name)(x, i32([1, -1]))
        for name in (f"reduce_{kind}" for kind in ("mean", "sum", "prod", "max", "min", "l1", "l2"))
    },
    "power": lambda x: op.power(positive(x), f32(1.5)),
    "mod": lambda x: op.mod(integers(x), i32(4)),
    "floor_mod": lambda x: op.floor_mod(integers(x), i32(4)),
    "select": lambda x: op.select(op.logical_not(mask(x)), x, f32(3)),
    "round": lambda x: op.round(x, "half_to_even"),
    "elu": lambda x: op.elu(x, 0.7),
    "selu": lambda x: op.selu(x, f32([1.6]), f32([1.1])),
    "hard_sigmoid": lambda x: op.hard_sigmoid(x, f32(0.3), f32(0.4)),
    "gelu": lambda x: op.gelu(x, "tanh"),
    "gelu-2": opset2.gelu,
    "clamp": lambda x: op.clamp(x, -0.25, 0.5),
    "prelu on channels": lambda x: op.prelu(x, weights(4)),
    "softmax": lambda x: op.softmax(x, -3),
    "softmax-1": lambda x: opset1.softmax(x, 1),
    "log_softmax": lambda x: op.log_softmax(x, 2),
    "cum_sum": lambda x: op.cum_sum(x, i64(2), True, True),
    "matmul": lambda x: op.matmul(x, weights(4, 3), False, False),
    "gemm": lambda x: op.matmul(matrix(x), weights(5, 96), False, True),
    "batch_norm": lambda x: op.batch_norm_inference(
        x, weights(4), f32([1, 2, 3, 4]), weights(4), f32([4, 3, 2, 1]), 0.1
    ),
    "lrn": lambda x: op.lrn(x, i64([1]), 0.4, 0.75, 2, 3),
    "convolution": lambda x: op.convolution(x, weights(3, 4, 3, 2), [2, 1], [0, 1], [2, 0], [1, 2]),
    "convolution same": lambda x: op.convolution(x, weights(3, 4, 2, 2), ONES, ZEROS, ZEROS, ONES, "same_lower"),
    "group_convolution": lambda x: op.group_convolution(x, weights(2, 3, 2, 3, 3), ONES, ONES, ZEROS, ONES),
    "backprop": lambda x: op.convolution_backprop_data(
        x, weights(4, 3, 3, 3), [2, 2], None, [1, 0], [0, 1], ONES, output_padding=[1, 0]
    ),
    "group_backprop": lambda x: op.group_convolution_backprop_data(x, weights(2, 2, 3, 3, 3), [2, 1]),
    "max_pool": lambda x: op.max_pool(x, [2, 1], [1, 2], ONES, ZEROS, [3, 2]),
    "max_pool ceil": lambda x: op.max_pool(x, [2, 2], ONES, ZEROS, ZEROS, [3, 3], "ceil"),
    "max_pool ceil_torch": lambda x: opset14.max_pool(x, [3, 3], ONES, ONES, ONES, [2, 2], "ceil_torch"),
    "avg_pool": lambda x: op.avg_pool(x, [2, 2], ONES, ONES, [3, 3], False),
    "avg_pool exclude": lambda x: op.avg_pool(x, [2, 2], ONES, ZEROS, [3, 3], True, "ceil"),
    "interpolate scales": lambda x: op.interpolate(x, f32([2, 3]), "nearest", "scales", axes=i64([2, 3])),
    "interpolate sizes": lambda x: op.interpolate(x, i32([2, 4, 9, 7]), "linear_onnx", "sizes"),
    "reshape computed": lambda x: op.reshape(op.transpose(x, i32([1, 0, 3, 2])), op.shape_of(x), False),
    "squeeze": lambda x: op.squeeze(op.unsqueeze(x, i32([0, 3])), i32(3)),
    "split": lambda x: joined(op.split(x, i32(1), 2)),
    "variadic_split": lambda x: joined(op.variadic_split(x, i32(1), i32([-1, 1]))),
    "slice": lambda x: op.slice(x, i32([4, 1]), i32([0, 9]), i32([-2, 1]), i32([2, 1])),
    "strided_slice": lambda x: op.strided_slice(
        x, i64([1, 1, 1]), i64([0, 3, 0]), i64([1, 1, 2]), [1, 0, 0], [1, 0, 1]
    ),
    "gather": lambda x: op.gather(x, i32([[3, -1], [0, 1]]), i32(2)),
    "gather_elements": lambda x: op.gather_elements(x, i32(np.ones([2, 4, 6, 1])), 3),
    "gather_nd": lambda x: op.gather_nd(x, i64([[[1, 2]], [[3, 0]]]), 1),
    "scatter_nd": lambda x: op.scatter_nd_update(x, i64([[1, 2, 3]]), weights(1, 4)),
    "broadcast": lambda x: op.broadcast(x, i32([3, 1, 1, 1, 1]), broadcast_spec="bidirectional"),
    "tile": lambda x: op.tile(x, i32([1, 2, 1, 3])),
    "pad": lambda x: op.pad(x, i32([0, 0, -1, 2]), i32([0, 1, 0, 1]), "constant", f32(7)),
    "pad reflect": lambda x: op.pad(x, i32([0, 0, 1, 2]), i32([0, 0, 0, 1]), "reflect"),
    "range": lambda x: op.range(i32(1), op.gather(op.shape_of(x), i32(2), i32(0)), i32(2), "i64"),
    "depth_to_space": lambda x: op.depth_to_space(op.tile(x, i64([1, 2, 1, 1])), "depth_first", 2),
    "space_to_depth": lambda x: op.space_to_depth(x, "blocks_first", 2),
}

# These have no mapping, and the conversion to ONNX rewrites them.
REWRITTEN = {
    "divide down": lambda x: op.divide(integers(x), i32(2)),
    "squeeze a wide axis": lambda x: op.squeeze(x, i64([1])),
    "gather by batch": lambda x: op.gather(x, i32([[1], [2]]), i32(1), 1),
    "gather by unsigned": lambda x: op.gather(x, op.convert(computed(x, [1, 3]), "u32"), i32(1)),
    "matmul transposed": lambda x: op.matmul(x, x, False, True),
    "mvn": lambda x: op.mvn(x, i32([2, 3]), True, 0.01, "outside_sqrt"),
    "mvn of the last axis": lambda x: op.mvn(x, i32([-1]), True, 0.01, "inside_sqrt"),
    "slice from before the start": lambda x: op.concat([op.slice(x, i32([-9]), i32([-20]), i32([-1]), i32([2])), x], 2),
    "strided slice": lambda x: op.strided_slice(
        x, i32([-1, 2]), i32([0, 3]), i32([1, 2]), [0, 1], [0, 0], [0, 0], [1, 0]
    ),
    "new axis": lambda x: op.strided_slice(x, i32([0, 1]), i32([0, 2]), i32([1, 1]), [0, 0], [0, 0], [1, 0]),
    "not equal": lambda x: op.not_equal(integers(x), i32(0)),
    "squared difference": lambda x: op.squared_difference(x, f32(0.5)),
    "bitwise on booleans": lambda x: op.bitwise_xor(
        op.bitwise_not(mask(x)), op.bitwise_or(mask(x), op.less(x, f32(-1)))
    ),
    "clamp integers": lambda x: op.clamp(integers(x), -1.5, 2.5),
    "reduce logical and": lambda x: op.reduce_logical_and(mask(x), i32([0]), False),
    "reduce logical or": lambda x: op.reduce_logical_or(mask(x), i32(3), True),
    "reduce computed axes": lambda x: op.reduce_max(
        op.reduce_mean(
            op.reduce_sum(op.reduce_min(x, computed(x, [0]), True), computed(x, [1]), True), computed(x, [2]), True
        ),
        computed(x, [0]),
        True,
    ),
    "attention": lambda x: op.scaled_dot_product_attention(x, x, x, causal=True),
    "masked attention": lambda x: op.scaled_dot_product_attention(
        x, x, x, op.constant(np.tri(6, dtype=bool)), f32(0.3)
    ),
    "group normalization": lambda x: op.group_normalization(x, weights(4), weights(4), 2, 0.01),
    "normalize": lambda x: op.normalize_l2(x, i32([1]), 0.5, "max"),
    "swish": lambda x: op.swish(x, f32(0.7)),
    "adaptive pool": lambda x: op.adaptive_avg_pool(x, i32([4, 3])),
    "interpolate by a fraction": lambda x: op.interpolate(x, f32([0.7, 1.6]), "cubic", "scales", axes=i64([2, 3])),
    "top k": lambda x: op.topk(x, i32(3), 2, "min", "value", "i32").output(1),
    "non zero": lambda x: op.non_zero(mask(x), "i32"),
    "one hot": lambda x: op.one_hot(integers(x), i32(3), f32(2), f32(-1), 1),
    "scatter update": lambda x: op.scatter_update(x, i32([3, 0]), weights(2, 2, 6, 4), i32(1)),
    "scatter elements": lambda x: op.scatter_elements_update(x, i32([[[[1, 1]]]]), weights(1, 1, 1, 2), i32(2), "sum"),
    "scatter by int32": lambda x: op.scatter_nd_update(x, i32([[1, 2]]), weights(1, 6, 4)),
    "reshape by int32": lambda x: op.reshape(x, computed(x, [0, -1]), True),
    "broadcast by int32": lambda x: op.broadcast(x, computed(x, [2, *SHAPE])),
    "tile to a higher rank": lambda x: op.tile(x, i32([2, 1, 1, 2, 1])),
    "computed pads": lambda x: op.pad(x, computed(x, [0, 0, 1, -1]), i32([0, 1, 0, 0]), "constant", f32(2)),
    "computed lengths": lambda x: op.variadic_split(x, i32(2), computed(x, [2, -1])).output(1),
    "roll": lambda x: op.roll(x, i32([1, -2]), i32([1, 2])),
    "eye": lambda x: op.eye(computed(x, [3]), i32([4]), i32([1]), "f32"),
}

LOOK_ALIKES = {
    "FloorMod": lambda x: op.floor_mod(x, f32(0.3)),
    "Round": lambda x: op.round(x, "half_away_from_zero"),
    "LRN": lambda x: op.lrn(x, i64([2, 3]), 0.4, 0.75, 2, 3),
    "MaxPool": lambda x: op.max_pool(x, [3, 3], ONES, ONES, ONES, [2, 2], "ceil"),
    "Pad": lambda x: op.pad(x, i32([0, 0, 1, 2]), i32([0, 0, 0, 1]), "symmetric"),
}


def single(build, folder):
    x = parameter(SHAPE)
    return save(model_of([x], build(x)), folder)


@pytest.mark.parametrize("name", MAPPED | REWRITTEN)
def test_layer_goes_to_onnx_and_back(name, graft, tmp_path):
    source, between, back = (
        single((MAPPED | REWRITTEN)[name], tmp_path),
        tmp_path / "between.onnx",
        tmp_path / "back.xml",
    )
    graft("run", source, "-p", "none", "-o", between)
    graft("run", between, "-p", "none", "-o", back)
    onnx.checker.check_model(between, full_check=True)
    x = np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    expected = ir_judge.run(ir_judge.CORE.read_model(source), [[x]])
    assert difference(expected, session(between).run(["y0"], {"x": x})) < 1e-4
    assert difference(expected, ir_judge.run(ir_judge.CORE.read_model(back), [[x]])) < 1e-5


def test_mapped_layers_are_written_back_as_they_were(tmp_path):
    x = parameter(SHAPE)
    source = save(model_of([x], *(build(x) for build in (MAPPED | REWRITTEN | LOOK_ALIKES).values())), tmp_path)
    assert layer_counts(rewrite(source, "-p", "none", same=True)) == layer_counts(source)
    rewrite(source, "-p", "simplify")


def test_look_alikes_are_listed_and_nothing_is_written(graft, tmp_path):
    x = parameter(SHAPE)
    source = save(model_of([x], conv(x, weights(2, 4, 3, 3)), *(build(x) for build in LOOK_ALIKES.values())), tmp_path)
    message = graft("run", source, "-p", "none", "-o", tmp_path / "out.onnx", status=1).stderr
    listed = message.strip().split("no conversion to the format 'onnx' for ")[1].split(", ")
    assert sorted(name.rpartition(".")[2] for name in listed) == sorted(LOOK_ALIKES)
    assert not (tmp_path / "out.onnx").exists()


def test_onnx_ops_without_a_mapping_are_listed(graft, tmp_path):
    source = tmp_path / "in.onnxtxt"
    source.write_text("""<ir_version: 8, opset_import: ["" : 12]>
        g (float[2,3,3] x) => (float[2] y) { a = Softmax(x) b = Relu(a) c = Mod<fmod=1>(b, b) y = Det(c) }""")
    message = graft("run", source, "-p", "none", "-o", tmp_path / "out.xml", status=1).stderr
    assert "graft has no conversion to OpenVINO IR for Mod (IR rounds the quotient of floats), Det\n" in message
    assert list(tmp_path.iterdir()) == [source]


def test_layer_normalization_becomes_mvn(graft, tmp_path):
    source = tmp_path / "in.onnxtxt"
    source.write_text("""<ir_version: 8, opset_import: ["" : 17]>
        g (float[2,3,2] x) => (float[2,3,2] y) <float[3,2] scale = {1, 2, 3, 4, 5, 6}, float[2] bias = {7, 8}> {
            y = LayerNormalization<axis=-2, epsilon=0.1>(x, scale, bias) }""")
    graft("run", source, "-p", "none", "-o", tmp_path / "out.xml")
    x = weights(2, 3, 2).data.copy()
    actual = ir_judge.run(ir_judge.CORE.read_model(tmp_path / "out.xml"), [[x]])
    assert difference(session(source).run(None, {"x": x}), actual) < 1e-5
