"""What ONNX's backend tests leave out of the conversions: bodies, dynamic shapes, real quantizers, and the way back."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

import ir_judge
from conftest import run_graft, session
from ir_helpers import constant_bytes, layer_counts
from judge import difference

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def saved(folder, text, opset=18, **stored):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in stored.items())
    onnx.save(model, folder / "in.onnx")
    return folder / "in.onnx"


def to_ir(source, feeds, *flags, tolerance=2e-5):
    result = source.with_name("out.xml")
    run_graft("run", source, "-o", result, *flags)
    assert ir_judge.conversion_error(source, result, feeds) <= tolerance
    return result


def both_ways(source, feeds):
    back = source.with_name("back.onnx")
    run_graft("run", to_ir(source, feeds, "-p", "none"), "-o", back, "-p", "none")
    onnx.checker.check_model(back, full_check=True)
    for feed in feeds:
        assert difference(session(source).run(None, feed), session(back).run(None, feed)) <= 2e-5


def test_nested_bodies_read_outer_values(tmp_path):
    text = """g (float[N,3] x, int64 n, float limit) => (float[N,3] y, float[?,N,3] all) <bool yes = {1}> {
        y, all = Loop<body = each (int64 i, bool c, float[N,3] a) => (bool goes, float[N,3] b, float[N,3] seen) {
            top = ReduceMax<keepdims=0>(a)
            goes = Less(top, limit)
            count = Cast<to=1>(i)
            is_late = Greater(count, top)
            b = If(is_late) <then_branch = late () => (float[N,3] r) { r = MatMul(a, w) },
                             else_branch = early () => (float[N,3] r) { r = Add(a, x) }>
            seen = Mul(a, count)
        }>(n, yes, x)
    }"""
    x = normal(2, 3) / 4
    feeds = [{"x": x, "n": np.array(n), "limit": np.array(limit, np.float32)} for n, limit in ((4, 99), (9, 0.3))]
    both_ways(saved(tmp_path, text, w=normal(3, 3)), feeds)


def test_weights_that_two_branches_read_are_stored_once(tmp_path):
    text = """g (float[1,200] x, bool c) => (float[1,200] y) {
        y = If(c) <then_branch = a () => (float[1,200] r) { r = MatMul(x, w) },
                   else_branch = b () => (float[1,200] r) { n = Neg(x) r = MatMul(n, w) }>
    }"""
    feeds = [{"x": normal(1, 200), "c": np.array(c)} for c in (True, False)]
    result = to_ir(saved(tmp_path, text, w=normal(200, 200)), feeds)
    assert result.with_suffix(".bin").stat().st_size < 1.1 * 200 * 200 * 4


def test_scan_keeps_its_axes_and_directions(tmp_path):
    text = """g (float[2] first, float[2,T] x, float[T,2] z) => (float[2] last, float[2,T] y, float[T,2] back) {
        last, y, back = Scan<num_scan_inputs=2, scan_input_axes=[-1, 0], scan_input_directions=[1, 0],
                             scan_output_axes=[1, 0], scan_output_directions=[0, 1],
            body = each (float[2] s, float[2] a, float[2] b) => (float[2] t, float[2] p, float[2] q) {
                u = Mul(s, a)  t = Add(u, b)  p = Neg(t)  q = Add(s, first)
            }>(first, x, z)
    }"""
    both_ways(saved(tmp_path, text), [{"first": normal(2), "x": normal(2, n), "z": normal(n, 2)} for n in (3, 5)])


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("op", "gates"), [("RNN<", 1), ("GRU<", 3), ("GRU<linear_before_reset=1,", 3), ("LSTM<", 4)])
def test_recurrent_op_heeds_lengths_with_dynamic_shapes(op, gates, direction, tmp_path):
    text = f"""g (float[T,N,2] x, int32[N] lengths) => (float[T,?,N,3] y, float[?,N,3] h) {{
        y, h = {op} hidden_size=3, direction="{direction}">(x, w, u, b, lengths)
    }}"""
    ways = 1 + (direction == "bidirectional")
    stored = {"w": normal(ways, gates * 3, 2), "u": normal(ways, gates * 3, 3), "b": normal(ways, gates * 6)}
    both_ways(saved(tmp_path, text, **stored), [{"x": normal(4, 3, 2), "lengths": np.int32([4, 1, 2])}])


def test_detector_head(tmp_path):
    """The first two boxes overlap by just the threshold, and the last region has no area."""
    text = """g (float[1,2,8,8] image, float[1,N,?] boxes, float[1,1,N] scores) => (int64[?] kept, float[?,2,2,2] y)
    <int64 most = {9}, float overlap = {0.5}, int64 two = {2}, int64 zero = {0}> {
        found = NonMaxSuppression(boxes, scores, most, overlap)
        kept = Gather<axis=1>(found, two)
        batches = Gather<axis=1>(found, zero)
        all = Gather(boxes, zero)
        regions = Gather(all, kept)
        y = RoiAlign<output_height=2, output_width=2>(image, regions, batches)
    }"""
    boxes = np.float32([[[0, 0, 2, 4], [0, 0, 2, 2], [0, 0, 2, 3.9], [5, 5, 5, 5]]])
    feeds = [{"image": normal(1, 2, 8, 8), "boxes": boxes, "scores": np.float32([[[4, 3, 2, -1]]])}]
    to_ir(saved(tmp_path, text), feeds)


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_gives_equal_elements_in_their_order(largest, tmp_path):
    text = f"""g (float[2,N,3] x, int64[1] k) => (float[2,?,3] y, int64[2,?,3] i) {{
        y, i = TopK<axis=1, largest={largest}>(x, k)
    }}"""
    feeds = [{"x": np.round(normal(2, n, 3) * 9), "k": np.int64([k])} for n, k in ((5000, 4000), (70, 70), (9, 1))]
    both_ways(saved(tmp_path, text), feeds)


RESIZES = {
    "channels": ("[N,2,H,W]", 'mode="linear"', [1, 1.5, 2, 1], (1, 2, 3, 4)),
    "extent stays": ("[N,2,H,W]", 'mode="linear"', [1, 1, 2, 1.25], (1, 2, 3, 3)),
    "long signal": ("[N,1,W]", 'mode="nearest"', [1, 1, 0.5], (1, 1, 600001)),
    "matrix": ("[H,W]", 'mode="cubic", exclude_outside=1', [0.7, 1.3], (9, 5)),
}


@pytest.mark.parametrize("name", RESIZES)
def test_resize_that_interpolate_gets_wrong(name, tmp_path):
    shape, attributes, scales, fed = RESIZES[name]
    text = f"g (float{shape} x) => (float[{','.join('?' * len(fed))}] y) {{ y = Resize<{attributes}>(x, , s) }}"
    to_ir(saved(tmp_path, text, s=np.float32(scales)), [{"x": normal(*fed)}])


def test_indices_smaller_than_the_data(tmp_path):
    source = saved(tmp_path, "g (float[N,4] x, int64[M,2] i) => (float[M,2] y) { y = GatherElements<axis=1>(x, i) }")
    both_ways(source, [{"x": normal(3, 4), "i": np.int64([[3, -1], [0, 2]])}])


def test_padding_that_wraps(tmp_path):
    text = 'g (float[N,3] x) => (float[?,6] y) <int64[4] p = {1, 2, 0, 1}> { y = Pad<mode="wrap">(x, p) }'
    to_ir(saved(tmp_path, text, 19), [{"x": normal(2, 3)}])


def test_attention_with_a_query_that_sees_no_key(tmp_path):
    source = saved(
        tmp_path, "g (float[1,1,2,4] q, float[2,2] m) => (float[1,1,2,4] y) { y = Attention(q, q, q, m) }", 23
    )
    to_ir(source, [{"q": normal(1, 1, 2, 4), "m": np.float32([[0, -np.inf], [-np.inf, -np.inf]])}])


@pytest.mark.parametrize("pipeline", ["none", "simplify", "transformer"])
def test_sequences_and_constants_convert_in_one_run(pipeline, tmp_path):
    text = """g (float[1,4,3] x) => (float[1,2,3] y) <int64 first = {0}, int64 second = {1}> {
        two = Constant<value_int=2>()
        parts = SplitToSequence<axis=1>(x, two)
        a = SequenceAt(parts, first)
        b = SequenceAt(parts, second)
        y = Mul(a, b)
    }"""
    to_ir(saved(tmp_path, text), [{"x": normal(1, 4, 3)}], "-p", pipeline)


def test_normal_numbers(tmp_path):
    source = saved(
        tmp_path, "g (float[N] x) => (float[N] y) { y = RandomNormalLike<mean=2.0, scale=3.0, seed=1.0>(x) }"
    )
    run_graft("run", source, "-o", tmp_path / "out.xml")
    (y,) = ir_judge.run(ir_judge.CORE.read_model(tmp_path / "out.xml"), [[normal(100000)]])
    assert [y.mean(), y.std(), np.mean(abs(y - 2) < 3)] == pytest.approx([2, 3, 0.683], abs=0.05)


# Quantized models, as ONNX Runtime's tools write them

NETWORK = """g (float[N,3,8,8] x) => (float[N,5] y) {
    a = Conv<pads=[1, 1, 1, 1]>(x, w, b)
    s = Sigmoid(a)
    l = LeakyRelu(a)
    m = Mul(s, l)
    n = Add(m, a)
    c = Concat<axis=1>(n, s, l)
    p = AveragePool<kernel_shape=[2, 2]>(c)
    q = GlobalAveragePool(p)
    f = Flatten(q)
    h = MatMul(f, v)
    z = Gemm<transB=1>(h, u, d)
    y = Softmax(z)
}"""


class Samples(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_int8_network(form, tmp_path):
    shapes = {"w": (16, 3, 3, 3), "b": (16,), "v": (48, 64), "u": (5, 64), "d": (5,)}
    source = saved(tmp_path, NETWORK, **{name: normal(*shape) / 4 for name, shape in shapes.items()})
    feeds, small = [{"x": normal(2, 3, 8, 8)}], tmp_path / "small.onnx"
    # Weights of 7 bits keep the products from saturating, on any CPU.
    if form == "dynamic":
        quantization.quantize_dynamic(source, small, weight_type=quantization.QuantType.QUInt8)
    else:
        options = {"activation_type": quantization.QuantType.QUInt8, "per_channel": True, "reduce_range": True}
        quantization.quantize_static(source, small, Samples(feeds), quantization.QuantFormat[form], **options)
    result = to_ir(small, feeds, tolerance=5e-2)
    assert constant_bytes(result, "i8") + constant_bytes(result, "u8") > 48 * 64 > constant_bytes(result, "f32")
    assert form == "dynamic" or layer_counts(result)["FakeQuantize"] > 8


def test_int8_lstm(tmp_path):
    text = 'g (float[T,1,8] x) => (float[T,2,1,4] y) { y = LSTM<hidden_size=4, direction="bidirectional">(x, w, u) }'
    source = saved(tmp_path, text, w=normal(2, 16, 8) / 4, u=normal(2, 16, 4) / 4)
    quantization.quantize_dynamic(source, tmp_path / "small.onnx", per_channel=True, reduce_range=True)
    assert "DynamicQuantizeLSTM" in {node.op_type for node in onnx.load(tmp_path / "small.onnx").graph.node}
    to_ir(tmp_path / "small.onnx", [{"x": normal(5, 1, 8)}], tolerance=5e-2)


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_int4_weights(is_symmetric, tmp_path):
    source = saved(tmp_path, "g (float[N,96] x) => (float[N,8] y) { y = MatMul(x, w) }", w=normal(96, 8))
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=is_symmetric)
    quantizer.process()
    onnx.save(quantizer.model.model, source)
    assert constant_bytes(to_ir(source, [{"x": normal(3, 96)}]), "u4") >= 96 * 8 / 2


def test_ops_of_onnx_runtimes_optimiser(tmp_path):
    text = """g (float[1,N,4] x) => (float[1,N,4] y) {
        a = com.microsoft.Gelu(x)
        b = com.microsoft.BiasGelu(a, w)
        c = com.microsoft.FastGelu(b, w)
        d = com.microsoft.QuickGelu(c)
        e, "", "", sum = com.microsoft.SkipLayerNormalization<epsilon=0.1>(d, x, w, w, w)
        f = SimplifiedLayerNormalization<axis=-1, epsilon=0.1>(e, w)
        y = Add(f, sum)
    }"""
    to_ir(saved(tmp_path, text, w=normal(4)), [{"x": normal(1, 3, 4)}])
