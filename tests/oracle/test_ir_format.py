"""OpenVINO IR comes through whole, and what passes do to it can be loaded again."""

import no_telemetry  # noqa: F401
import numpy as np
import openvino as ov
import pytest
from openvino import opset13 as op

import ir_judge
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

USER = "user_data"  # OpenVINO saves the rt_info entries that start with this.


def idle(x):
    """Two layers that `simplify` removes."""
    return op.transpose(op.transpose(x, i32([0, 1])), i64([0, 1]))


def batch_norm(x, channels):
    return op.batch_norm_inference(x, *(f32(np.linspace(0.3, 1 + i, channels)) for i in range(4)), 1e-3)


def annotated():
    x = parameter("[1..8,?]", 'caf\u00e9 <"&">')
    x.set_layout(ov.Layout("NC"))
    inner = op.exp(idle(x), name="tab\tand\nline")
    inner.output(0).set_names({"one,two", "three"})
    inner.rt_info[f"{USER}note"] = "on a layer"
    inner.output(0).rt_info[f"{USER}note"] = "on a port"
    model = model_of([x], op.relu(inner), inner)
    model.set_rt_info("a < b", ["section", "key"])
    return model


def narrow_types():
    x = parameter([3, 16])
    y = idle(x)
    for seed, name in enumerate(["u4", "i4", "nf4", "u8", "f16", "bf16", "f8e4m3", "u1"]):
        packed = ov.Tensor(getattr(ov.Type, name), [3, 16])
        raw = packed.data.reshape(-1).view(np.uint8)
        raw[:] = np.random.default_rng(seed).integers(0, 60, raw.size)
        y = op.add(op.sin(y), op.convert(op.constant(packed), "f32"))
    return model_of([x], y)


def shared_ranges():
    x = parameter([64, 64])
    return model_of(
        [x], op.matmul(op.tanh(op.matmul(idle(x), weights(64, 64), False, False)), weights(64, 64), False, False)
    )


def branches():
    x, flag = parameter([2, 3]), parameter([], "flag", bool)
    a, b = parameter([2, 3], "a"), parameter([2, 3], "b")
    then, otherwise = op.result(op.add(idle(a), weights(3))), op.result(op.multiply(b, weights(3)))
    node = op.if_op(flag.output(0))
    node.set_then_body(ov.Model([then], [a]))
    node.set_else_body(ov.Model([otherwise], [b]))
    node.set_input(x.output(0), a, b)
    return model_of([x, flag], node.set_output(then, otherwise))


def repeat(node, extra_results=()):
    x, start = parameter([4, 3]), parameter([1, 3], "start")
    row, total = parameter([1, 3], "row"), parameter([1, 3], "total")
    step = op.result(op.tanh(op.add(idle(row), op.multiply(total, weights(3)))))
    node.set_function(ov.Model([step, *extra_results], [row, total]))
    if extra_results:
        node.set_special_body_ports([-1, 1])
    node.set_sliced_input(row, x.output(0), 0, 1, 1, -1, 0)
    node.set_merged_input(total, start.output(0), step.output(0))
    last, every = node.get_iter_value(step.output(0), -1), node.get_concatenated_slices(step.output(0), 0, 1, 1, -1, 0)
    return model_of([x, start], last, every)


def loop():
    return repeat(op.loop(i64(4), op.constant(np.array(True))), [op.result(op.constant(np.array(True)))])


def tensor_iterator():
    return repeat(op.tensor_iterator())


def stateful():
    x = parameter([2, 3])
    states = [op.read_value(f32(np.zeros((2, 3))), name, np.float32, [2, 3]) for name in ("sum", "product")]
    updates = [op.add(states[0], idle(x)), op.multiply(op.cos(states[1]), x)]
    sinks = [op.assign(update, name) for update, name in zip(updates, ("sum", "product"), strict=True)]
    return model_of([x], op.subtract(op.add(x, states[0]), states[1]), sinks=sinks)


MODELS = [annotated, narrow_types, shared_ranges, branches, loop, tensor_iterator, stateful]


@pytest.mark.parametrize("build", MODELS)
def test_no_pass_changes_nothing(build, tmp_path):
    source = save(build(), tmp_path)
    result = rewrite(source, "-p", "none", same=True)
    assert layer_counts(result) == layer_counts(source)
    assert result.with_suffix(".bin").stat().st_size <= source.with_suffix(".bin").stat().st_size


@pytest.mark.parametrize("build", MODELS)
def test_simplify_reaches_every_graph(build, tmp_path):
    source = save(build(), tmp_path)
    result = rewrite(source)
    assert layer_counts(source)["Transpose"] == 2
    assert layer_counts(result)["Transpose"] == 0
    assert ir_judge.stored_bytes(result) < ir_judge.stored_bytes(source)


def test_judge_sees_a_lost_annotation_and_a_changed_weight(tmp_path):
    source = save(annotated(), tmp_path)
    result = rewrite(source, "-p", "none")
    result.write_text(result.read_text().replace("on a port", "elsewhere"))
    assert ir_judge.judge(source, result, same=True)["faults"] == ["layers differ"]
    source = save(shared_ranges(), tmp_path)
    rewrite(source, "-p", "none")
    result.write_text(result.read_text().replace('type="Tanh"', 'type="Sin"'))
    assert ir_judge.judge(source, result)["faults"] == ["results differ"]


def test_version_10_keeps_the_names_that_it_implies(tmp_path):
    x = parameter([2, 3])
    last = idle(op.relu(x))
    last.set_friendly_name("implied")
    source = tmp_path / "in.xml"
    ov.serialize(model_of([x], last), source, source.with_suffix(".bin"), "IR_V10")
    rewrite(source, "-p", "none", same=True)
    result = rewrite(source)
    assert layer_counts(result) == {"ReLU": 1}
    assert 'version="10"' in result.read_text()
    assert "implied" in ir_judge.CORE.read_model(result).output(0).names


def test_output_that_becomes_an_input_stays_apart_from_it(tmp_path):
    x = parameter([2, 3])
    result = rewrite(save(model_of([x], idle(x)), tmp_path))
    assert layer_counts(result) == {"Convert": 1}


def test_keep_mark_is_read_from_rt_info(tmp_path):
    x = parameter([1, 4, 5, 5])
    marked, plain = (batch_norm(conv(x, weights(4, 4, size, 3)), 4) for size in (1, 3))
    marked.rt_info[f"{USER}graft.keep"] = "1"
    result = rewrite(save(model_of([x], marked, plain), tmp_path))
    (kept,) = layers(result, "BatchNormInference")
    assert kept.get("name") == marked.friendly_name


def test_batch_norm_goes_into_plain_and_grouped_convolutions(tmp_path):
    x = parameter([1, 4, 4, 4])
    y = batch_norm(conv(x, weights(4, 4, 3, 3)), 4)
    for kernel in weights(2, 2, 2, 3, 3), op.reshape(weights(4, 2, 3, 3), i64([2, 2, 2, 3, 3]), False):
        y = batch_norm(op.group_convolution(y, kernel, [1, 1], [2, 0], [0, 2], [1, 1]), 4)
    result = rewrite(save(model_of([x], y), tmp_path))
    assert layer_counts(result) == {"Convolution": 1, "GroupConvolution": 2, "Add": 3}


def test_compressed_weights_are_folded_only_where_float16_holds_the_result(tmp_path):
    x = parameter([1, 16, 4, 4])
    moved = conv(x, op.transpose(weights(3, 3, 16, 16), i64([3, 2, 0, 1])))
    source = save(model_of([x], batch_norm(conv(moved, weights(16, 16, 3, 3)), 16)), tmp_path, half=True)
    assert layer_counts(source)["Transpose"] == 1
    result = rewrite(source)
    assert (layer_counts(result)["Transpose"], layer_counts(result)["BatchNormInference"]) == (0, 1)
    assert constant_bytes(result, "f16") == constant_bytes(source, "f16")
    assert constant_bytes(result, "f32") == 0


def test_shapes_left_stale_by_an_edit_are_not_trusted(tmp_path):
    x = parameter([2, 6])
    source = save(model_of([x], op.shape_of(op.round(x, "half_away_from_zero")), op.shape_of(op.exp(x))), tmp_path)
    source.write_text(source.read_text().replace('shape="2,6"', 'shape="5,6"'))
    assert layer_counts(rewrite(source, "--input-shape", "x:5,6")) == {"Round": 1, "ShapeOf": 1}


def test_layer_without_a_mapping_is_not_taken_for_the_op_of_its_name(tmp_path):
    x = parameter([1, 4, 3, 3])
    y = op.group_convolution_backprop_data(x, weights(2, 2, 1, 3, 3), [2, 2], i64([6, 6]), auto_pad="same_upper")
    result = rewrite(save(model_of([x], op.shape_of(y)), tmp_path), "--input-shape", "x:1,4,3,3")
    assert layer_counts(result) == {"GroupConvolutionBackpropData": 1, "ShapeOf": 1}


def test_branches_that_differ_only_in_their_port_maps_are_not_merged(tmp_path):
    x, y, flag = parameter([2, 3]), parameter([2, 3], "y"), parameter([], "flag", bool)

    def difference(swapped):
        pairs = [[parameter([2, 3], name) for name in "ab"] for _ in range(2)]
        results = [op.result(op.subtract(*pair)) for pair in pairs]
        node = op.if_op(flag.output(0))
        node.set_then_body(ov.Model([results[0]], pairs[0]))
        node.set_else_body(ov.Model([results[1]], pairs[1]))
        for index, source in enumerate([x, y]):
            node.set_input(source.output(0), *(pair[index ^ swapped] for pair in pairs))
        return node.set_output(*results)

    result = rewrite(save(model_of([x, y, flag], difference(0), difference(1)), tmp_path))
    assert layer_counts(result)["If"] == 2
