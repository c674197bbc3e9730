"""The fusions where text cases cannot reach: large weights, float16, OpenVINO IR, and what ONNX Runtime fuses."""

import json

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino.opset13 as op
import pytest
from onnx import numpy_helper

import check_fusions
import judge
from ir_helpers import constant_bytes, conv, layer_counts, model_of, parameter, rewrite, save, weights


def write(path, text, opset=17, dtype=np.float32, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> g {text}')
    for name, data in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(data, dtype), name))
    onnx.save(model, path)
    return path


def simplified_ops(graft, source):
    result = source.with_name("out.onnx")
    graft("run", source, "-o", result, "--verify")
    assert judge.judge(source, result)["faults"] == []
    return [node.op_type for node in onnx.load(result).graph.node]


def test_large_weights_are_rounded_once(graft, tmp_path):
    rng = np.random.default_rng(0)
    w, s = rng.standard_normal((64, 32, 3, 3), np.float32), rng.uniform(1, 2, (64, 1, 1)).astype(np.float32)
    text = "(float[1,32,3,3] x) => (float[1,64,1,1] y) { c = Conv(x, w)  m = Mul(c, s)  y = Div(m, d) }"
    assert simplified_ops(graft, write(tmp_path / "in.onnx", text, w=w, s=s, d=3)) == ["Conv"]
    (fused,) = onnx.load(tmp_path / "out.onnx").graph.initializer
    expected = w.astype(np.float64) * (s.astype(np.float64) * (1 / 3))[:, None]
    np.testing.assert_array_equal(numpy_helper.to_array(fused), expected.astype(np.float32))


def test_a_shift_is_not_summed_over_very_many_weights(graft, tmp_path):
    text = "(float[1,1024,1] x) => (float[1,1025,1] y) { a = Add(x, t)  y = Conv(a, w) }"
    assert simplified_ops(graft, write(tmp_path / "in.onnx", text, w=np.ones((1025, 1024, 1)), t=1)) == ["Add", "Conv"]


@pytest.mark.parametrize(("scale", "ops"), [(0.25, ["Conv"]), (1e-3, ["Conv", "Mul"])])
def test_float16_weights_take_only_a_factor_that_they_survive(graft, tmp_path, scale, ops):
    text = "(float16[1,1,4] x) => (float16[1,1,3] y) { c = Conv(x, w)  y = Mul(c, s) }"
    source = write(tmp_path / "in.onnx", text, dtype=np.float16, w=[[[0.01, 0.02]]], s=scale)
    assert simplified_ops(graft, source) == ops


@pytest.mark.parametrize("half", [False, True])
def test_ir_weights_stay_compressed_and_a_second_run_changes_nothing(graft, tmp_path, half):
    x = parameter([1, 8, 5, 5])
    y = op.add(op.multiply(conv(x, weights(16, 8, 3, 3)), weights(1, 16, 1, 1)), weights(16, 1, 1))
    rows = parameter([2, 4], "rows")
    z = op.add(op.matmul(rows, weights(4, 3), False, False), weights(3))
    result = rewrite(save(model_of([x, rows], y, z), tmp_path, half))
    assert layer_counts(result)["Multiply"] == half
    assert constant_bytes(result, "f16" if half else "f32") >= 16 * 8 * 9 * (2 if half else 4)
    assert json.loads(graft("run", result, "-o", tmp_path / "again.xml", "--json").stdout)["rewrites"] == 0


def test_a_gelu_that_the_opset_lacks_is_left_for_onnx_runtime(graft, tmp_path):
    def gelu_then_conv(name, ending):
        text = f"""(float[1,2,4] x) => (float[1,2,4] y) {{
            s = Div(x, root)  e = Erf(s)  g = Add(e, one)  p = Mul(x, g)  {ending} }}"""
        return write(tmp_path / name, text, root=2**0.5, one=1, half=0.5, w=[[[1], [2]], [[3], [4]]])

    source = gelu_then_conv("in.onnx", "h = Mul(p, half)  y = Conv(h, w)")
    simplified_ops(graft, source)
    assert check_fusions.compare(source, tmp_path / "out.onnx", tmp_path)["lost"] == {}
    broken = gelu_then_conv("broken.onnx", "y = Conv(p, w)")
    assert check_fusions.compare(source, broken, tmp_path)["lost"] == {"Gelu": 1}
