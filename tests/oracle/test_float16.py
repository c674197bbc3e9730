"""The float16 pass on graphs where plain conversion goes wrong, and on graphs that it must convert all the same.

ONNX Runtime computes most float16 ops in float32, which hides overflow. onnx's reference evaluator does not.
"""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from openvino import opset13 as op

import check_edits
import judge
from conftest import run_graft, session


def normal(*shape, scale=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, scale, shape).astype(np.float32)


def uniform(low, high, *shape):
    return np.random.default_rng(1).uniform(low, high, shape).astype(np.float32)


def case(name, text, opset=18, layers=0, **feed):
    """`layers` must compute in float16. `w` and `v` are weights of 32 by 32, and `last` is the last axis."""
    return pytest.param(text, opset, layers, feed, id=name)


X = normal(4, 32)
LARGE = uniform(100, 250, 4, 2048)
QUIET = np.float32([[0, 0, 0, 0], [3, 1, 2, 3]])
HIDDEN = np.array([[False] * 32, *[[True] * 32] * 3])
BOXES = np.float32([[3000.2, 3000.4, 3001.1, 3001.5], [10, 10, 12, 11]])
LOOP = """yes = Constant<value=bool {{1}}>()
  l = Loop<body = b (int64 i, bool on, float[4,32] s) => (bool go, float[4,32] t) {{
  go = Identity(on) {} }}>(trips, yes, x) y = Abs(l)"""

# fmt: off
CASES = [
    # What accumulates
    *(case(name, f"r = Relu(x) s = {name}(r, last) k = Constant<value_float=0.01>() t = Mul(s, k) y = Relu(t)", x=LARGE)
      for name in ["ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp"]),
    case("product", "r = Abs(x) p = ReduceProd(r, last) n = Neg(p) y = Abs(n)", x=LARGE[:, :4]),
    case("mean-along-rows", "r = Relu(x) t = Transpose(r) a = Constant<value_ints=[0]>() y = ReduceMean(t, a)",
         x=LARGE),
    case("running-sum", "r = Relu(x) a = Constant<value_int=1>() s = CumSum(r, a) y = Relu(s)", x=LARGE),
    case("einsum", 'r = Relu(x) s = Einsum<equation="ij,ij->i">(r, r) y = Relu(s)', x=LARGE),
    case("gram", "r = Relu(x) t = Transpose(r) g = MatMul(r, t) y = Relu(g)", x=LARGE),
    case("box-filter", """r = Relu(x) n = Constant<value_ints=[2048, 1]>() o = ConstantOfShape<value=float[1] {1}>(n)
         s = MatMul(r, o) y = Relu(s)""", x=LARGE),
    case("magnitude", "r = Relu(x) a = Mul(r, r) b = Mul(x, x) s = Add(a, b) y = Sqrt(s)", x=LARGE * 4),
    case("softmax-by-hand", "r = Relu(x) e = Exp(r) s = ReduceSum(e, last) y = Div(e, s)", x=X * 8),
    case("exp-into-layer", """e = Exp(x) t = Transpose(z) n = MatMul(e, t) s = ReduceSum(e, last) m = Neg(n)
         y = Div(m, s)""", x=X * 8, z=X),
    case("softplus", "r = Relu(x) y = Softplus(r)", x=X * 20),
    case("layer-norm", "h = MatMul(x, w) n = LayerNormalization<epsilon=1e-12>(h, g) y = MatMul(n, v)", layers=2,
         x=X * np.float32([[0], [1], [300], [1]]), g=np.ones(32, np.float32)),
    case("rms-by-inverse", """h = MatMul(x, w) q = Mul(h, h) m = ReduceMean(q, last) e = Constant<value_float=1e-12>()
         a = Add(m, e) r = Sqrt(a) i = Reciprocal(r) n = Mul(h, i) y = MatMul(n, v)""", layers=2,
         x=X * np.float32([[0], [1], [300], [1]])),
    case("cosine", """a = MatMul(x, w) b = MatMul(x, v) p = Mul(a, b) d = ReduceSum(p, last) m = ReduceL2(a, last)
         n = ReduceL2(b, last) l = Mul(m, n) y = Div(d, l)""", layers=2, x=X * 200),
    case("scan-sum", """z = ReduceMax<keepdims=0>(x) f, o = Scan<num_scan_inputs=1, body = b (float s, float e) =>
         (float t, float u) { t = Add(s, e) u = Neg(t) }>(z, x) y = Abs(o)""", x=LARGE[0]),
    case("lp-norm", "r = Relu(x) y = LpNormalization(r)", x=LARGE),
    case("mean-pooling", """h = MatMul(x, w) f = Cast<to=1>(m) p = Mul(h, f) a = Constant<value_ints=[0]>()
         s = ReduceSum(p, a) n = ReduceSum(f, a) e = Constant<value_float=1e-9>() c = Clip(n, e) d = Div(s, c)
         y = MatMul(d, v)""", layers=2, x=X, m=np.int64([[1], [1], [0], [1]])),
    case("loop-sum", "trips = Constant<value_int=300>() " + LOOP.format("r = Abs(x) t = Add(s, r)"),
         x=LARGE[:, :32] + 5),
    case("loop-layer", "trips = Constant<value_int=40>() " + LOOP.format("m = MatMul(s, w) a = Tanh(m) t = Add(a, x)"),
         layers=1, x=X),
    # What divides
    *(case(f"floor-by-{name}", f"""r = Relu(x) n = ReduceMax(r, last) e = Constant<value_float=1e-12>() c = {name}(n, e)
           y = Div(r, c)""", x=QUIET) for name in ["Max", "Add", "Clip"]),
    case("floor-before-log", "r = Relu(x) c = Clip<min=1e-10>(r) y = Log(c)", opset=10, x=QUIET),
    case("floor-by-where", """z = Constant<value_float=0.0>() e = Constant<value_float=1e-20>() p = Greater(x, z)
         c = Where(p, x, e) y = Log(c)""", x=QUIET),
    case("floors-in-a-vector", "e = Constant<value_floats=[1e-9, 1e-9, 1.0, 1e-9]>() a = Add(x, e) y = Log(a)",
         x=QUIET),
    case("log-of-softmax", "h = MatMul(x, w) p = Softmax(h) y = Log(p)", layers=1, x=X * 10),
    case("quiet-bins", "a = MatMul(x, w) b = MatMul(x, v) q = Div(a, b) y = Atan(q)", x=X * 1e-8),
    case("quotient", "q = Div(x, z) n = Neg(q) y = Mul(n, z)", x=X, z=X[::-1] * 1e-6),
    case("quiet-norm", "r = Abs(x) n = ReduceL2(r, last) y = Div(r, n)", x=X * 1e-8),
    case("softsign-by-hand", """h = MatMul(x, w) a = Abs(h) o = Constant<value_float=1.0>() d = Add(a, o) s = Div(h, d)
         y = MatMul(s, v)""", layers=2, x=X),
    # Masks
    *(case(f"mask-through-{name}", f"""h = MatMul(x, w) f = Constant<value_float=-1e9>() m = Where(c, h, f)
           k = Constant<value_float=0.5>() t = {step} p = Softmax(t) y = MatMul(p, v)""", layers=2, x=X, c=HIDDEN)
      for name, step in {"mul": "Mul(m, k)", "leaky-relu": "LeakyRelu(m)", "sum": "Sum(m, m)"}.items()),
    case("mask-as-input", "h = MatMul(x, w) t = Add(h, m) p = Softmax(t) y = MatMul(p, v)", layers=1,
         x=X, m=np.where(HIDDEN, 0, -3e38).astype(np.float32)),
    case("mask-that-fits", """h = MatMul(x, w) f = Cast<to=1>(c) k = Constant<value_float=-1e4>() m = Mul(f, k)
         t = Add(h, m) p = Softmax(t) y = MatMul(p, v)""", layers=1, x=X, c=HIDDEN),
    case("mask-by-pad", "r = Relu(x) p = Pad<pads=[0, 0, 1, 0], value=-1e30>(r) n = Neg(p) y = Softmax(n)",
         opset=10, x=X),
    case("mask-of-attention", "r = Tanh(x) y = Attention(r, r, r, m)", opset=23,
         x=normal(1, 1, 4, 8), m=np.where(HIDDEN[:, :4], 0, -7e4).astype(np.float32)),
    # Angles
    case("rotary", """f = Cast<to=1>(p) k = Constant<value=float[1,2] {1, 0.31}>() a = MatMul(f, k) c = Cos(a)
         y = Neg(c)""", p=np.int64([[2049], [30001]])),
    case("time-step", "k = Constant<value=float[1,2] {1, 0.31}>() a = MatMul(t, k) y = Sin(a)",
         t=np.float32([[999.3]])),
    case("fourier-features", """h = MatMul(x, w) r = Relu(h) g = MatMul(r, v) k = Constant<value_float=200.0>()
         a = Mul(g, k) y = Sin(a)""", x=X),
    case("snake", "h = MatMul(x, w) r = Relu(h) g = MatMul(r, v) s = Sin(g) q = Mul(s, s) y = Add(g, q)",
         layers=2, x=X),
    case("wrapped-phase", "k = Constant<value_float=3.3>() a = Mul(x, k) y = Mod<fmod=1>(a, k)", x=LARGE),
    # Sizes, indices and coordinates
    case("index", "k = Constant<value_float=7.3>() a = Mul(x, k) r = Relu(a) y = Cast<to=7>(r)", x=LARGE),
    case("exact-threshold", "k = Constant<value_float=0.1>() a = Mul(x, k) y = Greater(a, z)",
         x=LARGE, z=LARGE * 0.09999),
    case("eroded-mask", """f = Cast<to=1>(c) n = Constant<value_ints=[32, 1]>() k = Constant<value_float=0.3201>()
         o = ConstantOfShape<value=float[1] {0.010004}>(n) s = MatMul(f, o) y = Greater(s, k)""", c=HIDDEN),
    case("durations", """h = MatMul(x, w) r = Relu(h) g = MatMul(r, v) k = Constant<value_float=200.0>() e = Mul(g, k)
         c = Ceil(e) a = Abs(c) s = ReduceSum<keepdims=0>(a) n = Cast<to=7>(s) z = Constant<value_int=0>()
         o = Constant<value_int=1>() y = Range(z, n, o)""", x=X),
    case("widths", "a, b = Split<axis=1, num_outputs=2>(x) d = Sub(b, a) y = Relu(d)", x=BOXES),
    case("class-offsets", """f = Cast<to=1>(n) m = ReduceMax(x) o = Mul(f, m) s = Add(x, o) y = Relu(s)""",
         x=BOXES, n=np.int64([[90], [1]])),
    case("offset", "k = Constant<value_float=-100.1>() r = Relu(x) d = Add(r, k) y = Tanh(d)", x=X * 0.1 + 100),
    case("grid", "r = Relu(x) t = Neg(g) y = GridSample(r, t)", opset=20,
         x=normal(1, 1, 2, 2000), g=uniform(-1, 1, 1, 2, 8, 2)),
    case("saturated-scores", "h = MatMul(x, w) p = Sigmoid(h) y = ArgMax<axis=1>(p)", layers=1, x=X * 5),
    # Constants and scales
    case("uneven-scales", "k = Constant<value_floats=[1.0, 1e-8]>() r = Abs(x) y = Mul(r, k)", x=np.float32([1, 1e8])),
    case("table-of-scales", f"""t = Constant<value_floats=[{"1e-7, " * 1024} 1.0]>() s = Gather(t, i)
         c = Constant<value=int8[2] {{100, 90}}>() q = Gather(c, i) f = Cast<to=1>(q) y = Mul(f, s)""",
         i=np.int64([0, 1])),
    case("large-factor", "k = Constant<value_float=32768.0>() a = Mul(x, k) y = Abs(a)", x=X),
    case("two-factors", "k = Constant<value_float=200.0>() a = Mul(x, k) r = Relu(a) b = Mul(r, k) y = Abs(b)", x=X),
    case("two-small-factors", "k = Constant<value_float=1e-4>() a = Mul(x, k) r = Abs(a) b = Mul(r, k) y = Abs(b)",
         x=X),
    case("small-divisor", "k = Constant<value_float=1e-3>() a = Div(x, k) y = Abs(a)", x=LARGE),
    case("large-alpha", "g = Gemm<alpha=1e5>(x, w) y = Relu(g)", x=X),
    case("small-alpha", "g = Gemm<alpha=1e-8>(x, w) y = Relu(g)", x=X),
    case("far-limit", """h = MatMul(x, w) k = Constant<value_float=1e30>() c = Min(h, k) y = MatMul(c, v)""",
         layers=2, x=X),
    case("scatter-max", """r = Relu(x) i = Constant<value=int64[1,1] {0}>() u = ReduceMax<keepdims=1>(x, last)
         t = Transpose(u) y = ScatterND<reduction="max">(r, i, t)""", x=X[:, :4]),
    # A network that merely ends in a decision
    case("threshold", "h = MatMul(x, w) r = Relu(h) g = MatMul(r, v) p = Sigmoid(g) k = Constant<value_float=0.9>()"
         " b = Greater(p, k) y = NonZero(b)", layers=2, x=X),
    case("top-k", "h = MatMul(x, w) r = Relu(h) g = MatMul(r, v) k = Constant<value_ints=[1]>() s, y = TopK(g, k)",
         layers=2, x=X),
    case("detector", """h = MatMul(x, w) g = MatMul(h, v) a = Constant<value_ints=[1, 32, 4]>() b = Reshape(g, a)
         e = Exp(b) m = ReduceMax(b, last) t = Transpose<perm=[0, 2, 1]>(m) n = Constant<value_ints=[2]>()
         o = Constant<value_floats=[0.5]>() y = NonMaxSuppression(e, t, n, o, o)""", layers=2, x=X),
]
# fmt: on


def build(path, text, opset, feed, functions=""):
    """The model's inputs are those of the feed, with open axes, and its output is `y`."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "my" : 1]>'
    model = onnx.parser.parse_model(f"{header} g () => () {{ {text} }} {functions}")
    read = {name for node in judge.all_nodes(model.graph.node) for name in node.input}
    stored = {"w": normal(32, 32, scale=0.18, seed=2), "v": normal(32, 32, scale=0.18, seed=3), "last": np.int64([-1])}
    model.graph.initializer.extend(numpy_helper.from_array(data, name) for name, data in stored.items() if name in read)
    for name, data in feed.items():
        dtype = onnx.helper.np_dtype_to_tensor_dtype(data.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, data.shape))
    model.graph.output.add(name="y")
    onnx.save(model, path)
    (result,) = session(path).run(None, feed)
    dtype = onnx.helper.np_dtype_to_tensor_dtype(result.dtype)
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", dtype, [None] * result.ndim))
    onnx.save(model, path)
    return result


def assert_right(path, feed, expected):
    onnx.checker.check_model(path, full_check=True)
    for runner in (session(path), session(path, optimise=True), ReferenceEvaluator(str(path))):
        with np.errstate(all="ignore"):
            assert judge.difference(expected, np.asarray(runner.run(None, feed)[0])) < 0.01, runner


@pytest.mark.parametrize("flag", ["--passes", "--enable"])
@pytest.mark.parametrize(("text", "opset", "layers", "feed"), CASES)
def test_result_is_right_and_layers_are_converted(tmp_path, flag, text, opset, layers, feed):
    source, half = tmp_path / "in.onnx", tmp_path / "half.onnx"
    expected = build(source, text, opset, feed)
    run_graft("run", source, "-o", half, flag, "float16")
    assert_right(half, feed, expected)
    assert check_edits.layers_by_type(half)[0] >= layers


def test_ranges_and_uses_cross_a_call(tmp_path):
    source, half = tmp_path / "in.onnx", tmp_path / "half.onnx"
    header = '<domain: "my", opset_import: ["" : 18]>'
    functions = f"""{header} Total (a) => (b) {{ b = ReduceSum(a) }} {header} Wave (a) => (b) {{ b = Sin(a) }}"""
    text = "s = my.Total(x) n = Neg(s) r = Relu(x) t = my.Wave(r) u = Mul(t, n) y = Abs(u)"
    expected = build(source, text, 18, {"x": LARGE}, functions)
    run_graft("run", source, "-o", half, "--passes", "float16")
    assert_right(half, {"x": LARGE}, expected)


def test_a_weight_that_a_body_rounds_stays_whole_for_other_readers(tmp_path):
    source, half = tmp_path / "in.onnx", tmp_path / "half.onnx"
    text = """b = If<then_branch = t () => (float[4,2048] p) { p = Mul(x, k) },
      else_branch = e () => (float[4,2048] q) { q = Neg(x) }>(c) s = Sin(k) y = Mul(b, s)"""
    feed = {"x": np.ones_like(LARGE), "c": np.array(True)}
    build(source, f"k = Identity(x) {text}", 18, feed)
    model = onnx.load(source)
    del model.graph.node[0]
    model.graph.initializer.append(numpy_helper.from_array(LARGE, "k"))
    onnx.save(model, source)
    run_graft("run", source, "-o", half, "--passes", "float16")
    assert_right(half, feed, session(source).run(None, feed)[0])


def test_ir_keeps_sums_and_quantized_weights(tmp_path):
    x = op.parameter([4, 32], np.float32, name="x")
    codes = op.convert(op.constant(np.arange(1024).reshape(32, 32).astype(np.int8)), np.float32)
    weights = op.multiply(codes, np.full((1, 32), 1e-3, np.float32), name="weights")
    first = op.matmul(x, weights, False, False, name="quantized")
    second = op.matmul(op.relu(first), normal(32, 32, scale=0.18), False, False, name="layer")
    total = op.reduce_l2(second, np.int64([1]), True, name="norm")
    ov.save_model(ov.Model([op.divide(second, total, name="quotient")], [x]), tmp_path / "in.xml", False)
    run_graft("run", tmp_path / "in.xml", "-o", tmp_path / "half.xml", "--passes", "float16")
    model = ov.Core().read_model(tmp_path / "half.xml")
    types = [(node.get_type_name(), node.get_element_type()) for node in model.get_ordered_ops()]
    watched = [(name, dtype) for name, dtype in types if name in ("Multiply", "MatMul", "ReduceL2", "Divide")]
    wide, narrow = ov.Type.f32, ov.Type.f16
    assert watched == [("Multiply", wide), ("MatMul", wide), ("MatMul", narrow), ("ReduceL2", wide), ("Divide", wide)]


def test_ir_loop_accumulates_in_float32(tmp_path):
    x, state, term = (op.parameter([4, 32], np.float32) for _ in range(3))
    total = op.result(op.add(state, op.abs(term)))
    body = ov.Model([op.result(op.constant(True)), total], [state, term])
    loop = op.loop(op.constant(np.int64(3000)), op.constant(True))
    loop.set_function(body)
    loop.set_special_body_ports([-1, 0])
    loop.set_merged_input(state, x.output(0), total.output(0))
    loop.set_invariant_input(term, x.output(0))
    result = loop.get_iter_value(total.output(0), -1)
    ov.save_model(ov.Model([op.result(op.relu(result))], [x]), tmp_path / "in.xml", False)
    done = run_graft("run", tmp_path / "in.xml", "-o", tmp_path / "half.xml", "--passes=float16", "--explain=float16")
    assert "too large for float16" in done.stdout + done.stderr
    assert "f16" not in (tmp_path / "half.xml").read_text()


@pytest.mark.parametrize(("fault", "status"), [("Identity(p)", 0), ("Mul(p, k)", 3), ("Div(p, z)", 3)])
def test_compare_allows_for_rounding_and_no_more(tmp_path, fault, status):
    source, other, half = tmp_path / "in.onnx", tmp_path / "other.onnx", tmp_path / "half.onnx"
    layers = "h = MatMul(x, w) r = Relu(h) p = MatMul(r, v)"
    masked = "f = Constant<value_float=-1e9>() y = Where(c, q, f)"
    constants = "k = Constant<value_float=1.05>() z = Constant<value_float=0.0>()"
    build(source, f"{layers} q = Identity(p) {masked}", 18, {"x": X, "c": HIDDEN})
    build(other, f"{layers} {constants} q = {fault} {masked}", 18, {"x": X, "c": HIDDEN})
    run_graft("run", other, "-o", half, "--enable", "float16")
    run_graft("compare", source, half, status=status)


def test_compare_holds_an_output_in_float32_to_its_own_tolerance(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 18]> g (float[8] x) => (float[8] y, float[8] z)
      <float k = {{{}}}> {{ y = Tanh(x) z = Mul(x, k) }}"""
    for name, factor in (("a", 3), ("b", 3.015)):
        (tmp_path / f"{name}.onnxtxt").write_text(text.format(factor))
    half = tmp_path / "half.onnx"
    run_graft("run", tmp_path / "b.onnxtxt", "-o", half, "--enable=float16", "--set=float16.block-ops=Mul")
    assert "1 of 2 outputs" in run_graft("compare", tmp_path / "a.onnxtxt", half, status=3).stderr
