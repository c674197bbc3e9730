"""Small OpenVINO models on which a port, a name or a mapping misleads. Results must compute what the original does."""

import re
import xml.etree.ElementTree as ET

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import pytest
from openvino import opset7
from openvino import opset13 as op

import ir_judge
from conftest import run_graft, session
from ir_helpers import conv, f32, i64, layer_counts, layers, model_of, parameter, rewrite, save, weights
from judge import difference

ONES, ZEROS = [1, 1], [0, 0]


def single(folder, shape, build, dtype=np.float32, version="IR_V11"):
    x = parameter(shape, dtype=dtype)
    ov.serialize(model_of([x], build(x)), folder / "in.xml", folder / "in.bin", version)
    return folder / "in.xml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path


def run_ir(path, *arrays):
    """Reshapes the model to the arrays first."""
    model = ir_judge.CORE.read_model(path)
    model.reshape({index: ov.PartialShape(array.shape) for index, array in enumerate(arrays)})
    return ir_judge.run(model, [list(arrays)])


def assert_ir_agrees(source, *arrays):
    result = source.with_name("out.xml")
    run_graft("run", source, "-o", result)
    assert difference(run_ir(source, *arrays), run_ir(result, *arrays)) < 1e-5
    return result


def as_onnx(source):
    result = source.with_name("out.onnx")
    run_graft("run", source, "-o", result)
    onnx.checker.check_model(result, full_check=True)
    return session(result)


def refusal(source, result="out.onnx"):
    message = run_graft("run", source, "-o", source.with_name(result), status=1).stderr
    assert not source.with_name(result).exists()
    return message


def random(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


# Ports


def test_upper_bound_in_a_port_is_not_an_extent(tmp_path):
    """OpenVINO 2021 wrote a data-dependent extent so."""
    source = single(tmp_path, [4], lambda x: op.shape_of(op.non_zero(x)), version="IR_V10")
    edit(source, "<dim>-1<", "<dim>4<")
    run_graft("run", source, "-o", tmp_path / "out.xml", "--input-shape", "x:4")
    assert run_ir(tmp_path / "out.xml", np.float32([0, 1, 0, 2]))[0].tolist() == [1, 2]


@pytest.mark.parametrize("first", [op.negative, lambda x: op.reverse_sequence(x, i64([1]), 0, 1)])
def test_input_type_edited_by_hand_changes_the_mapping(first, tmp_path):
    x, d = parameter([1, 2]), parameter([2], "d")
    source = edit(save(model_of([x, d], op.divide(first(x), d)), tmp_path), 'element_type="f32"', 'element_type="i32"')
    assert_ir_agrees(source, np.int32([[-7, 7]]), np.int32([2, 2]))
    assert "Div (the layer equals this op only for the type" in refusal(source)


def test_type_in_the_port_of_an_opaque_layer_is_not_believed(tmp_path):
    source = single(tmp_path, [4], lambda x: op.convert(op.non_zero(x, "i64"), "i64"))
    edit(source, 'output_type="i64"', 'output_type="i32"')
    assert layer_counts(assert_ir_agrees(source, random(4)))["Convert"] == 1


def test_output_of_onnx_has_the_shape_that_openvino_infers(tmp_path):
    source = edit(single(tmp_path, [2, 6], op.exp), 'shape="2,6"', 'shape="5,6"')
    assert as_onnx(source).get_outputs()[0].shape == [5, 6]


def test_scalar_output_has_a_shape_of_no_axes(tmp_path):
    source = single(tmp_path, [2, 4], lambda x: op.reduce_sum(x, i64([0, 1]), False))
    assert as_onnx(source).run(None, {"x": np.ones((2, 4), "f")}) == [8]


def test_variable_has_its_declared_rank(tmp_path):
    x, state = parameter([2, 3]), op.read_value("state", np.float32, [2, 3])
    model = model_of([x], op.shape_of(op.shape_of(state)), sinks=[op.assign(op.add(state, x), "state")])
    assert layer_counts(rewrite(save(model, tmp_path)))["ShapeOf"] == 0


# Model.reshape


def flatten(x):
    return op.reshape(x, op.concat([op.gather(op.shape_of(x), i64([0]), 0), i64([-1])], 0), False)


def same_conv(size, stride, dilation=1):
    kernel = weights(1, 1, size, size)
    return lambda x: op.convolution(x, kernel, [stride] * 2, ZEROS, ZEROS, [dilation] * 2, "same_upper")


def scaled(build):
    """With a Multiply that graft moves into a convolution's weights."""
    return lambda x: op.multiply(build(x), f32(3))


# A layer, the shape in the file, and another at which a rewrite that relies on the first is wrong.
RESHAPED = {
    "computed target": (flatten, [1, 3, 4], [2, 3, 4]),
    "idle Reshape": (lambda x: op.reshape(x, i64([-1, 4]), False), [3, 4], [3, 8]),
    "idle Slice": (lambda x: op.slice(x, i64([0]), i64([4]), i64([1]), i64([1])), [3, 4], [3, 8]),
    "idle Broadcast": (lambda x: op.broadcast(x, i64([3, 4])), [3, 4], [1, 4]),
    "idle Add": (lambda x: op.add(x, f32(np.zeros((3, 4)))), [3, 4], [1, 4]),
    "idle Gather": (lambda x: op.gather(x, i64([0, 1, 2]), 0), [3, 4], [5, 4]),
    "idle Transpose": (lambda x: op.transpose(x, i64([1, 0, 2])), [1, 1, 4], [2, 3, 4]),
    "idle reduction": (lambda x: op.reduce_sum(x, i64([0]), True), [1, 4], [3, 4]),
    "skipped Squeeze": (lambda x: op.unsqueeze(op.squeeze(x, i64([0])), i64([0])), [1, 4], [3, 4]),
    "new Squeeze": (lambda x: op.shape_of(op.shape_of(op.squeeze(x, i64([0])))), [3, 4], [1, 4]),
    "rest of a split": (lambda x: op.shape_of(op.variadic_split(x, i64(0), i64([1, -1])).output(1)), [3, 4], [5, 4]),
    "opaque layer": (lambda x: op.shape_of(op.round(x, "half_away_from_zero")), [3, 4], [5, 4]),
    "SAME": (scaled(same_conv(3, 2)), [1, 1, 8, 8], [1, 1, 9, 9]),
    "dilated SAME": (scaled(same_conv(3, 2, 2)), [1, 1, 8, 8], [1, 1, 9, 9]),
    "subsampling SAME": (scaled(same_conv(1, 2)), [1, 1, 8, 8], [1, 1, 9, 9]),
}


@pytest.mark.parametrize("name", RESHAPED)
def test_result_reshapes_as_the_original_does(name, tmp_path):
    build, listed, other = RESHAPED[name]
    source = single(tmp_path, listed, lambda x: op.relu(build(x)))
    assert_ir_agrees(source, random(*other))
    assert_ir_agrees(source, random(*listed))


def test_pinned_input_lets_shapes_fold(tmp_path):
    source = single(tmp_path, [1, 3, 4], lambda x: op.add(op.convert(op.shape_of(x), "f32"), op.reduce_sum(x, i64(2))))
    assert layer_counts(rewrite(source))["ShapeOf"] == 1
    run_graft("run", source, "-o", tmp_path / "out.xml", "--enable=io-types", "--set=io-types.inputs=x: float16")
    assert layer_counts(tmp_path / "out.xml")["ShapeOf"] == 1
    assert layer_counts(rewrite(source, "--input-shape", "x:1,3,4"))["ShapeOf"] == 0
    as_onnx(source)
    assert "Shape" not in [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node]


def test_parts_of_one_shape_share_a_shape_of(tmp_path):
    source = tmp_path / "in.onnxtxt"
    source.write_text("""<ir_version: 8, opset_import: ["" : 17]>
        g (float[a,b,c] x) => (int64[1] y, int64[2] z) { y = Shape<end=1>(x) z = Shape<start=1>(x) }""")
    run_graft("run", source, "-p", "none", "-o", tmp_path / "out.xml")
    assert layer_counts(tmp_path / "out.xml") == {"ShapeOf": 1, "Slice": 2}
    assert [y.tolist() for y in run_ir(tmp_path / "out.xml", random(2, 3, 4))] == [[2], [3, 4]]


def test_new_layers_list_the_extents_of_the_file(tmp_path):
    result = rewrite(single(tmp_path, [1, 2, 5, 5], scaled(lambda x: conv(x, weights(2, 2, 3, 3)))))
    assert layer_counts(result) == {"Convolution": 1}
    assert "-1" not in [dim.text for dim in ET.parse(result).iter("dim")]


# Mappings


@pytest.mark.parametrize(
    "build",
    [
        same_conv(1, 4),
        same_conv(2, 4),
        same_conv(3, 1, 2),
        same_conv(3, 2, 2),
        lambda x: op.max_pool(x, [2, 2], ONES, ZEROS, ZEROS, ONES, "floor", "same_upper"),
    ],
)
def test_same_padding_means_the_same_in_onnx(build, tmp_path):
    source, x = single(tmp_path, [1, 1, 8, 8], build), random(1, 1, 8, 8)
    assert difference(run_ir(source, x), as_onnx(source).run(None, {"x": x})) < 1e-5
    assert_ir_agrees(source, x)


def long_output_padding(x):
    return op.convolution_backprop_data(x, weights(1, 1, 2, 2), ONES, None, ZEROS, ZEROS, ONES, "explicit", [2, 2])


def with_constant(constant):
    return lambda x: op.add(x, constant())


# By the reason why ONNX cannot hold it: a layer, and an input that shows the difference.
DIFFERENT = {
    "below the stride": (long_output_padding, random(1, 1, 3, 3)),
    "out of range": (lambda x: op.gather(x, i64([0, 5]), 0), random(3, 2)),
    "openvino.Gather": (lambda x: opset7.gather(x, i64([-1]), i64(0)), random(3, 2)),
    "quotient of floats": (with_constant(lambda: op.mod(f32([1, 6]), f32([0.1, 0.2]))), random(2)),
    "saturate": (lambda x: op.add(x, op.constant(np.uint8([100, 1]))), np.uint8([200, 3])),
    "no elements": (with_constant(lambda: op.reduce_max(f32(np.zeros((0, 2))), i64([0]))), random(2)),
    "orders NaN": (with_constant(lambda: op.maximum(f32([1, 2]), f32([np.nan, 3]))), random(2)),
    "a tie": (lambda x: op.interpolate(x, i64([1, 1, 1, 19]), "nearest", "sizes"), random(1, 1, 1, 14)),
    "smaller than the kernel": (lambda x: op.avg_pool(x, ONES, [2, 2], ZEROS, [2, 2], False), random(1, 1, 3, 3)),
}


@pytest.mark.parametrize("reason", DIFFERENT)
def test_layer_that_differs_from_its_onnx_op_stays_in_ir(reason, tmp_path):
    build, x = DIFFERENT[reason]
    source = single(tmp_path, x.shape, build, x.dtype)
    assert_ir_agrees(source, x)
    assert reason in refusal(source)


@pytest.mark.parametrize(
    ("dtype", "node", "reason"),
    [
        ("uint8", "Abs(x)", "saturate"),
        ("int32", "PRelu(x, x)", "in floats"),
        ("float", 'AveragePool<kernel_shape=[1], strides=[4], auto_pad="SAME_UPPER">(x)', "may be negative"),
        ("float", 'MaxPool<kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER">(x)', "with a dilation"),
        ("float", "MaxPool<kernel_shape=[9], strides=[2]>(x)", "fits the padded image"),
    ],
)
def test_node_that_differs_from_its_layer_stays_in_onnx(dtype, node, reason, tmp_path):
    source = tmp_path / "in.onnxtxt"
    header = '<ir_version: 10, opset_import: ["" : 22]>'
    source.write_text(f"{header} g ({dtype}[1,1,8] x) => ({dtype}[1,1,?] y) {{ y = {node} }}")
    assert reason in refusal(source, "out.xml")


# Names, bounds and opsets


def names_in_onnx(source):
    runtime = as_onnx(source)
    return [x.name for x in runtime.get_inputs()], [y.name for y in runtime.get_outputs()]


def test_input_and_output_keep_their_own_names_among_aliases(tmp_path):
    x = parameter([2])
    x.output(0).add_names({"alias", "zero"})
    inner = op.relu(x)
    inner.output(0).set_names({"before", "zone"})
    result = op.result(inner)
    result.output(0).set_names({"y"})
    assert names_in_onnx(save(ov.Model([result], [x]), tmp_path)) == (["x"], ["y"])


@pytest.mark.parametrize("build", [op.relu, lambda x: op.transpose(x, i64([0]))])
def test_two_results_of_one_port_keep_their_names(build, tmp_path):
    x = parameter([2])
    inner = build(x)
    results = [op.result(inner), op.result(inner)]
    for result, name in zip(results, ("first", "second"), strict=True):
        result.output(0).set_names({name})
    source = save(ov.Model(results, [x]), tmp_path)
    assert names_in_onnx(source) == (["x"], ["first", "second"])
    assert layer_counts(rewrite(source, "-p", "none", same=True)) == layer_counts(source)
    rewrite(source)


def test_output_keeps_its_name_through_ir(tmp_path):
    source = tmp_path / "in.onnxtxt"
    source.write_text(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) { t = Relu(x) y = Identity(t) }'
    )
    run_graft("run", source, "-p", "none", "-o", tmp_path / "between.xml")
    assert names_in_onnx(tmp_path / "between.xml") == (["x"], ["y"])


def test_edit_of_one_axis_keeps_the_bounds_of_the_others(tmp_path):
    a, b = parameter([(1, 8), 3], "a"), parameter([-1, (1, 5)], "b")
    source = save(model_of([a, b], op.add(a, b)), tmp_path)
    run_graft("run", source, "-o", tmp_path / "out.xml", "--input-shape", "b:1,-1")
    assert [each.find("data").get("shape") for each in layers(tmp_path / "out.xml", "Parameter")] == [
        "1..8,3",
        "1,1..5",
    ]


def softmax(x):
    powers = op.exp(x)
    return op.divide(powers, op.reduce_sum(powers, i64([-1]), True))


def hard_swish(x):
    return op.multiply(x, op.divide(op.clamp(op.add(x, f32(3)), 0, 6), f32(6)))


@pytest.mark.parametrize(("version", "opsets"), [("IR_V10", {"1"}), ("IR_V11", {"1", "4", "8"})])
def test_old_file_gains_no_newer_opset(version, opsets, tmp_path):
    result = rewrite(single(tmp_path, [2, 6], lambda x: hard_swish(softmax(x)), version=version))
    assert layer_counts(result)["SoftMax"] == 1
    assert set(re.findall(r'version="opset(\d+)"', result.read_text())) == opsets


@pytest.mark.parametrize(
    "step", [op.ceiling, lambda v: op.round(v, "half_away_from_zero"), lambda v: op.floor_mod(v, f32(3))]
)
def test_factors_stay_apart_before_a_step_with_or_without_a_mapping(tmp_path, step):
    source = single(tmp_path, [200], lambda x: step(op.divide(op.multiply(x, f32(3)), f32(10))))
    assert layer_counts(assert_ir_agrees(source, np.arange(200, dtype=np.float32)))["Divide"] == 1
