"""The passes on FakeQuantize, which ONNX Runtime lacks: numpy computes the original, and a runtime the result."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from conftest import run_graft, session

X = np.random.default_rng(0).normal(scale=2, size=(8, 3, 50, 3)).astype(np.float32)
FQ = "org.openvinotoolkit.FakeQuantize"


class FakeQuantize(OpRun):
    op_domain = "org.openvinotoolkit"

    def _run(self, x, low, high, out_low, out_high, levels):
        steps = np.float32(levels - 1)
        with np.errstate(all="ignore"):
            inside = np.rint((x - low) / (high - low) * steps) / steps * (out_high - out_low) + out_low
        return (np.where(x <= np.minimum(low, high), out_low, np.where(x > np.maximum(low, high), out_high, inside)),)


def chan(*numbers):
    return np.reshape(numbers, (-1, 1, 1))


def model_of(body, opset=21, shape=X.shape, **constants):
    """`LIMITS` in the body stands for the four constants il, ih, ol and oh."""
    dims = ",".join(map(str, shape))
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "org.openvinotoolkit" : 1]>'
        f"g (float[{dims}] x) => (float[{dims}] y) {{ {body.replace('LIMITS', 'il, ih, ol, oh')} }}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(np.array(v, np.float32), k) for k, v in constants.items())
    return model


def rewritten(folder, model, *flags):
    onnx.save(model, folder / "in.onnx")
    run_graft("run", folder / "in.onnx", "-o", folder / "out.onnx", *flags)
    return onnx.load(folder / "out.onnx")


def by_numpy(model, x=X):
    return ReferenceEvaluator(model, new_ops=[FakeQuantize]).run(None, {"x": x})[0]


def ops(model):
    return [node.op_type for node in model.graph.node]


def assert_requantized(actual, expected, step):
    """Equal within rounding, but for rare values that moved by one step."""
    moved = np.abs(actual - expected) / np.abs(step)
    assert moved.max() < 1.05
    assert np.mean(moved > 0.05) < 0.005


LIMITS = {"il": -1.3, "ih": chan(2.1, 3, 4.7), "ol": -5, "oh": 7}
NEGATIVE = ("--set", "mul-quantize-fuse.negative=true")


@pytest.mark.parametrize("levels", [2, 11, 256])
@pytest.mark.parametrize("c", [0.37, -1.9, chan(0.3, -2, 5)], ids=["positive", "negative", "mixed"])
@pytest.mark.parametrize("op", ["Mul", "Div", "Add", "Sub"])
def test_arithmetic_on_both_sides_is_fused(tmp_path, op, c, levels):
    model = model_of(f"t = {op}(x, c) q = {FQ}<levels={levels}>(t, LIMITS) y = {op}(q, c)", c=c, **LIMITS)
    result = rewritten(tmp_path, model, "--passes", "add-quantize-fuse,mul-quantize-fuse,quantize-mul-fuse", *NEGATIVE)
    assert ops(result) == ["FakeQuantize"]
    assert_requantized(by_numpy(result), by_numpy(model), 12 / (levels - 1) * {"Mul": c, "Div": 1 / c}.get(op, 1))


@pytest.mark.parametrize("op", ["Mul", "Div"])
def test_a_binarizer_is_exact_next_to_its_threshold(tmp_path, op):
    c, threshold = np.random.default_rng(1).normal(size=(2, 1, 500)).astype(np.float32)
    threshold[0, :20] = 0
    edge = threshold / c if op == "Mul" else threshold * c
    x = edge + np.arange(-4, 5, dtype=np.float32)[:, None] * np.maximum(np.abs(np.spacing(edge)), np.float32(1e-30))
    body = f"t = {op}(x, c) y = {FQ}<levels=2>(t, LIMITS)"
    model = model_of(body, shape=x.shape, c=c, il=threshold, ih=threshold, ol=0, oh=1)
    result = rewritten(tmp_path, model, "--passes", "mul-quantize-fuse", *NEGATIVE)
    assert ops(result) == ["FakeQuantize"]
    np.testing.assert_array_equal(by_numpy(result, x), by_numpy(model, x))


def symmetric(levels, step):
    low, high = -(levels // 2) * step, (levels - 1) // 2 * step
    return {"levels": levels, "il": low, "ih": high, "ol": low, "oh": high}


# The limits, and whether QuantizeLinear and DequantizeLinear can express them.
GRIDS = {
    "unsigned": ({"levels": 256, "il": -0.03 * 77, "ih": 0.03 * 178, "ol": 0, "oh": 5}, True),
    "signed": (symmetric(256, 0.031), True),
    "narrow, per channel": (symmetric(255, chan(0.01, 0.02, 0.037)), True),
    "4 bits": (symmetric(16, 0.4), True),
    "12 bits": (symmetric(4096, 0.001), True),
    "codes that need rounding": ({"levels": 23, "il": 0, "ih": 3, "ol": 0, "oh": 3}, True),
    "fractional zero point": ({"levels": 256, **LIMITS}, False),
    "reversed": ({"levels": 9, "il": 2, "ih": -2, "ol": 3, "oh": -1}, False),
    "binarizer": ({"levels": 2, "il": 0.5, "ih": 0.5, "ol": -1, "oh": 1}, False),
}


def quantizer(grid, of_weights, opset=21):
    """A model, and the distance between its levels."""
    limits = dict(GRIDS[grid][0])
    levels = limits.pop("levels")
    body = (
        f"q = {FQ}<levels={levels}>(w, LIMITS) y = Max(q, x)" if of_weights else f"y = {FQ}<levels={levels}>(x, LIMITS)"
    )
    weights = {"w": X[::-1]} if of_weights else {}
    return model_of(body, opset, **weights, **limits), (limits["oh"] - limits["ol"]) / (levels - 1)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("name", ["fake-quantize-fold", "constant-folding-dequantize"])
def test_weights_are_folded(tmp_path, name, grid):
    model, step = quantizer(grid, of_weights=True)
    result = rewritten(tmp_path, model, "--passes", name)
    assert ("Cast" in ops(result)) == (name == "fake-quantize-fold")
    assert_requantized(session(result).run(None, {"x": X})[0], by_numpy(model), step)


@pytest.mark.parametrize("grid", GRIDS)
def test_decomposition_moves_no_value(tmp_path, grid):
    model, _ = quantizer(grid, of_weights=False)
    result = rewritten(tmp_path, model, "--passes", "fake-quantize-decompose")
    assert ops(result).count("Cast") == 2
    np.testing.assert_allclose(by_numpy(result), by_numpy(model), atol=5e-6)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(("of_weights", "opset"), [(False, 11), (False, 21), (True, 21)])
def test_qdq_runs_in_onnx_runtime(tmp_path, of_weights, opset, grid):
    model, step = quantizer(grid, of_weights, opset)
    result = rewritten(tmp_path, model, "-p", "qdq")
    if opset == 21 and not of_weights:
        assert ("QuantizeLinear" in ops(result)) == GRIDS[grid][1]
    assert_requantized(session(result).run(None, {"x": X})[0], by_numpy(model), step)


def test_low_precision_on_a_residual_block_against_openvino(tmp_path):
    import openvino as ov

    body = f"""scaled = Mul(x, m) shifted = Add(scaled, m) a = {FQ}<levels=256>(shifted, LIMITS)
        weights = {FQ}<levels=255>(w, wl, wh, wl, wh) conv = Conv(a, weights) b = {FQ}<levels=256>(conv, bl, bh, bl, bh)
        sum = Add(a, b) y = {FQ}<levels=256>(sum, yl, yh, yl, yh)"""
    limits = {"il": -3.1, "ih": 4, "ol": -3.1, "oh": 4, "wl": -2, "wh": 2, "bl": -9, "bh": 8.3, "yl": -11, "yh": 10}
    model = model_of(body, 13, m=chan(0.5, 0.7, 1.1), w=X[0, :, :3, :1, None] / 3, **limits)
    result = rewritten(tmp_path, model, "-p", "low-precision")
    producers = {node.output[0]: node for node in result.graph.node}
    (add,) = (node for node in result.graph.node if node.op_type == "Add")
    assert sorted(producers[name].op_type for name in add.input) == ["Cast", "Mul"]
    (conv,) = (node for node in result.graph.node if node.op_type == "Conv")
    quantized = {node.input[0] for node in result.graph.node if node.op_type == "FakeQuantize"}
    assert quantized == {"x", *conv.output, *add.output}

    assert_requantized(by_numpy(result), by_numpy(model), 21 / 255)
    # With its own low-precision passes on, OpenVINO moves a tenth of the values of the original too.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "LP_TRANSFORMS_MODE": "NO"}
    actual = ov.Core().compile_model(tmp_path / "out.onnx", "CPU", settings)(X)[0]
    assert_requantized(actual, by_numpy(model), 21 / 255)


def test_dequantize_folds_4_bit_blocks_to_the_bits_of_onnx_runtime(tmp_path):
    random = np.random.default_rng(2)
    for dtype, lowest in ((onnx.TensorProto.INT4, -8), (onnx.TensorProto.UINT4, 0)):
        body = "w = DequantizeLinear<axis=0, block_size=4>(q, s, z) y = Add(w, x)"
        model = model_of(body, shape=(7, 5), s=random.uniform(size=(2, 5)))
        for name, shape in (("q", (7, 5)), ("z", (2, 5))):
            codes = random.integers(lowest, lowest + 16, shape)
            model.graph.initializer.append(helper.make_tensor(name, dtype, shape, codes))
        result = rewritten(tmp_path, model, "-p", "dequantize")
        assert ops(result) == ["Add"]
        feed = {"x": np.zeros((7, 5), np.float32)}
        np.testing.assert_array_equal(session(result).run(None, feed), session(model).run(None, feed))


def test_lpt_add_on_every_pair_of_codes(tmp_path):
    a, b = np.meshgrid(*[np.arange(256, dtype=np.uint8)] * 2)
    random = np.random.default_rng(3)
    for (sa, sb), (za, zb) in zip(10 ** random.uniform(-3, 0, (8, 2)), random.integers(0, 256, (8, 2)), strict=True):
        model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
            g (uint8[256,256] a, uint8[256,256] b) => (float[256,256] y)
            <float sa = {{{sa}}}, float sb = {{{sb}}}, uint8 za = {{{za}}}, uint8 zb = {{{zb}}}>
            {{ da = DequantizeLinear(a, sa, za) db = DequantizeLinear(b, sb, zb) y = Add(da, db) }}""")
        result = rewritten(tmp_path, model, "--passes", "lpt-add")
        assert ops(result)[-2:] == ["Add", "Mul"]
        actual, expected = (session(each).run(None, {"a": a, "b": b})[0] for each in (result, model))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=3e-7 * 255 * (sa + sb))
