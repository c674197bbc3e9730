"""Weight bytes, multiply-adds and peak activation memory, against counts by hand and from ONNX Runtime's tensors."""

import json

import numpy as np
import onnx
import pytest

from conftest import ROOT, run_graft, session

HEADER = (
    '<ir_version: 10, opset_import: ["" : 27, "local" : 1, "com.microsoft" : 1, "ai.onnx.ml" : 3, '
    '"org.openvinotoolkit" : 1]>\n'
)


@pytest.fixture
def info(tmp_path):
    def describe(inputs, nodes, functions="", stored=""):
        (tmp_path / "in.onnxtxt").write_text(f"{HEADER}g ({inputs}) => (y) {stored} {{ {nodes} }} {functions}")
        return json.loads(run_graft("info", "--json", tmp_path / "in.onnxtxt").stdout)

    return describe


def evaluate(figure, **sizes):
    return eval(figure["formula"].replace("/", "//"), {"max": max, "min": min}, sizes)


SCALES = "float s, uint8 z"
OV = "org.openvinotoolkit"
WINDOW = 'strides=[1,1], dilations=[1,1], pads_begin=[0,0], pads_end=[0,0], auto_pad="explicit"'
OPS = [
    ("float[2,3] x", "Relu(x)", 0),
    ("float[5,1,2,3] a, float[7,3,4] b", "MatMul(a, b)", 5 * 7 * 2 * 3 * 4),
    ("float[3] a, float[7,3,4] b", "MatMul(a, b)", 7 * 3 * 4),
    ("float[3,2] a, float[4,3] b, float[4] c", "Gemm<transA=1, transB=1>(a, b, c)", 2 * 3 * 4),
    ("uint8[2,3] a, uint8[3,4] b", "MatMulInteger(a, b)", 2 * 3 * 4),
    (f"uint8[2,3] a, uint8[3,4] b, {SCALES}", "QLinearMatMul(a, s, z, b, s, z, s, z)", 2 * 3 * 4),
    (f"uint8[3,2] a, uint8[3,4] b, {SCALES}", "com.microsoft.QGemm<transA=1>(a, s, z, b, s, z)", 2 * 3 * 4),
    ("float[5,3,2] a, float[5,3,4] b", "com.microsoft.FusedMatMul<transA=1>(a, b)", 5 * 2 * 3 * 4),
    (
        "float[2,5,32] a, uint8[7,2,8] b, float[14] s",
        "com.microsoft.MatMulNBits<K=32, N=7, block_size=16>(a, b, s)",
        2 * 5 * 32 * 7,
    ),
    ("float[2,6,9,9] x, float[8,3,3,3] w", "Conv<group=2, strides=[2,2]>(x, w)", 2 * 8 * 4 * 4 * 3 * 9),
    ("float[2,6,5,5] x, float[6,4,3,3] w", "ConvTranspose<group=2, strides=[2,2]>(x, w)", 2 * 6 * 25 * 4 * 9),
    ("uint8[1,3,7] x, uint8[4,3,2] w", "ConvInteger(x, w)", 4 * 6 * 3 * 2),
    (f"uint8[1,3,7] x, uint8[4,3,2] w, {SCALES}", "QLinearConv(x, s, z, w, s, z, s, z)", 4 * 6 * 3 * 2),
    ("float[2,3,7] x, float[3,1,4] w", "CausalConvWithState(x, w)", 2 * 3 * 7 * 4),
    ("float[5,2,3] a, float[5,3,4] b", 'Einsum<equation="...ij,...jk">(a, b)', 5 * 2 * 3 * 4),
    ("float[2,3] a, float[3,4] b, float[4,5] c", 'Einsum<equation="ij,jk,kl->il">(a, b, c)', 2 * 3 * 4 + 2 * 4 * 5),
    ("float[2,3] a", 'Einsum<equation="ij->ji">(a)', 0),
    (
        "float[7,2,3] x, float[2,20,3] w, float[2,20,5] r",
        'LSTM<hidden_size=5, direction="bidirectional">(x, w, r)',
        7 * 2 * 2 * 4 * 5 * (3 + 5),
    ),
    ("float[7,2,3] x, float[1,15,3] w, float[1,15,5] r", "GRU<hidden_size=5>(x, w, r)", 7 * 2 * 3 * 5 * (3 + 5)),
    ("float[2,4,3,8] q, float[2,2,5,8] k, float[2,2,5,6] v", "Attention(q, k, v)", 2 * 4 * 3 * 5 * (8 + 6)),
    (
        "float[2,3,32] q, float[2,3,16] k, float[2,3,12] v",
        'LinearAttention<q_num_heads=4, kv_num_heads=2, update_rule="linear">(q, k, v)',
        2 * 3 * (2 + 4) * 8 * 6,
    ),
    (
        "float[2,3,32] q, float[2,5,32] k, float[2,5,24] v",
        "com.microsoft.MultiHeadAttention<num_heads=4>(q, k, v)",
        2 * 4 * 3 * 5 * (8 + 6),
    ),
    (
        "float[2,3,10] x, float[10,24] w",
        "com.microsoft.Attention<num_heads=2>(x, w)",
        2 * 3 * 10 * 24 + 2 * 3 * 3 * (8 + 8),
    ),
    (
        "float[2,3,32] q, float[2,3,16] k, float[2,2,4,8] p, int32[2] n",
        "com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2>(q, k, k, p, p, n, seven)",
        2 * 4 * 3 * 7 * (8 + 8),
    ),
    ("float[5,2] x", "ai.onnx.ml.LinearRegressor<targets=2, coefficients=[1.0,2.0,3.0,4.0]>(x)", 5 * 2 * 2),
    ("float[5,3,2] a, float[5,3,4] b", f"{OV}.MatMul<transpose_a=1>(a, b)", 5 * 2 * 3 * 4),
    (
        "float[2,4,3,8] q, float[2,4,5,8] k, float[2,4,5,6] v",
        f"{OV}.ScaledDotProductAttention(q, k, v)",
        2 * 4 * 3 * 5 * (8 + 6),
    ),
    ("float[1,6,5,5] x, float[2,4,3,2,2] w", f"{OV}.GroupConvolution<{WINDOW}>(x, w)", 8 * 16 * 3 * 4),
    ("float[1,6,5,5] x, float[2,3,4,2,2] w", f"{OV}.GroupConvolutionBackpropData<{WINDOW}>(x, w)", 6 * 25 * 4 * 4),
    (
        "float[2,7,3] x, float[2,1,5] h, int32[2] n, float[1,15,3] w, float[1,15,5] r, float[1,15] b",
        f'{OV}.GRUSequence<hidden_size=5, direction="forward">(x, h, n, w, r, b)',
        7 * 2 * 3 * 5 * (3 + 5),
    ),
]


@pytest.mark.parametrize(("inputs", "node", "count"), OPS, ids=[node.split("(")[0][:40] for _, node, _ in OPS])
def test_each_op(info, inputs, node, count):
    figure = info(inputs, f"y = {node}", stored="<int32 seven = {7}>")["multiply_adds"]
    assert (figure["value"], figure["exact"]) == (count, True)


INPUTS = "float[n,4] x, float[4,4] w, bool c, int64 trips, float[t,2,4] rows"
ONCE, TWICE = "g () => (a) { a = MatMul(x, w) }", "g () => (b) { m = MatMul(x, w) b = MatMul(m, w) }"
BODY = "<body = g (int64 i, bool go, s) => (go, r) { r = MatMul(s, w) }>"
FUNCTION = '<domain: "local", opset_import: ["" : 27]> f (a, b) => (c) { c = MatMul(a, b) }'


@pytest.mark.parametrize(
    ("nodes", "formula", "exact"),
    [
        (f"y = If<then_branch = {ONCE}, else_branch = {TWICE}>(c)", "16*n", False),
        (f"y = If<then_branch = {TWICE}, else_branch = {ONCE}>(yes)", "32*n", True),
        (f"y = If<then_branch = {ONCE}, else_branch = {ONCE}>(c)", "16*n", True),
        (f"y = Loop{BODY}(five, yes, x)", "80*n", True),
        (f"k = Size(x) y = Loop{BODY}(k, yes, x)", "64*n*n", True),
        (f"v = MatMul(x, w) y = Loop{BODY}(trips, yes, v)", "16*n", False),
        ("y = Loop<body = g (int64 i, bool go, s) => (go, r) { r = Neg(s) }>(trips, yes, x)", "0", True),
        ("y = Scan<num_scan_inputs=1, body = g (s) => (r) { r = MatMul(s, w) }>(rows)", "32*t", True),
        ("v = local.f(w, w) y = local.f(x, v)", "16*n + 64", True),
        ("v = MatMul(x, w) y = local.Opaque(v)", "16*n", False),
        ("v = MatMul(x, w) k = Cast<to=9>(five) u = Compress<axis=0>(v, k) y = MatMul(u, w)", "16*n", False),
    ],
)
def test_bodies_functions_and_what_is_not_known(info, nodes, formula, exact):
    figure = info(INPUTS, nodes, FUNCTION, "<int64 five = {5}, bool yes = {1}>")["multiply_adds"]
    assert (figure["formula"], figure["exact"]) == (formula, exact)
    assert figure["text"].startswith("at least ") != exact


def test_a_cache_that_may_be_empty(info):
    nodes = "keys = Concat<axis=1>(past, x) k = Transpose<perm=[0,2,1]>(keys) y = MatMul(x, k)"
    figure = info("float[b,s,8] x, float[b,p,8] past", nodes)["multiply_adds"]
    assert figure["exact"]
    assert evaluate(figure, b=2, s=3, p=5) == 2 * 3 * 8 * (5 + 3)


def test_axes_without_a_plain_name(info):
    figure = info('float[?,"a + 1",500] x, float[500,5] w', "y = MatMul(x, w)")["multiply_adds"]
    assert figure == {"value": None, "formula": "2500*(a + 1)*x[0]", "exact": True, "text": "2.5 k*(a + 1)*x[0]"}


def test_weights_count_once_at_their_stored_size(info):
    nodes = "k = Constant<value = float16[3] {1, 2, 3}>() a = Add(x, w) y = Add(a, w)"
    stored = "<float[2] w = {1, 2}, int4[4] packed = {1, 2}>"
    assert info("float[2] x", nodes, stored=stored)["weight_bytes"] == 6 + 8 + 2


WIDE = "w = Concat<axis=0>({0}, {0}, {0}) {1} = ReduceSum(w)"


@pytest.mark.parametrize(
    ("nodes", "peak"),
    [
        ("a = Neg(x) b = Neg(a) y = Neg(b)", 2 * 40),
        ("a = Neg(x) b = Neg(a) y = Add(b, x)", 3 * 40),
        ("k = ConstantOfShape(big) s = ReduceSum(k) y = Add(x, s)", 2 * 40),
        ("y = local.f(x)", 40 + 120 + 4),
        (f"y = If<then_branch = g () => (a) {{ {WIDE.format('x', 'a')} }}, else_branch = g () => (x) {{}}>(yes)", 164),
    ],
)
def test_peak_memory(info, nodes, peak):
    function = f'<domain: "local", opset_import: ["" : 27]> f (a) => (b) {{ {WIDE.format("a", "b")} }}'
    figure = info("float[10] x", nodes, function, "<int64[1] big = {9999}, bool yes = {1}>")["peak_activation_bytes"]
    assert (figure["value"], figure["exact"]) == (peak, True)


def test_a_peak_that_depends_on_data(info):
    figure = info("float[10] x", "y = NonZero(x)")["peak_activation_bytes"]
    assert (figure["value"], figure["exact"], figure["text"]) == (40, False, "at least 40 B")


NETWORK = """<ir_version: 10, opset_import: ["" : 21]>
g (float[n,2,h,w] x, float[16,2,3,3] filters) => (y) <int64[3] rows = {0, 16, -1}> {
  c = Conv<strides=[2,2], pads=[1,1,0,0]>(x, filters)  r = Relu(c)  a = Add(c, r)  q = Reshape(a, rows)
  k = Transpose<perm=[0,2,1]>(q)  s = MatMul(k, q)  p = Softmax(s)  y = MatMul(p, k)
}"""


@pytest.mark.parametrize(("n", "h", "w"), [(1, 4, 5), (3, 8, 8), (2, 33, 20)])
def test_formulas_against_the_tensors_of_a_run(tmp_path, n, h, w):
    (tmp_path / "in.onnxtxt").write_text(NETWORK)
    model = onnx.parser.parse_model(NETWORK)
    nodes = list(model.graph.node)
    model.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in nodes[:-1])
    tensors = {"x": np.ones((n, 2, h, w), np.float32), "filters": np.ones((16, 2, 3, 3), np.float32)}
    tensors |= zip([output.name for output in model.graph.output], session(model).run(None, tensors), strict=True)

    def live_at(step):
        made = {"x", "filters", *(node.output[0] for node in nodes[: step + 1])}
        needed = {nodes[step].output[0], *(name for node in nodes[step:] for name in node.input)}
        return sum(tensors[name].nbytes for name in made & needed)

    costs = json.loads(run_graft("info", "--json", tmp_path / "in.onnxtxt").stdout)
    assert evaluate(costs["multiply_adds"], n=n, h=h, w=w) == tensors["c"].size * 18 + tensors["s"].size * 2 * 16
    assert evaluate(costs["peak_activation_bytes"], n=n, h=h, w=w) == max(map(live_at, range(len(nodes))))


def test_an_extent_that_may_be_0_outweighs_nothing(info):
    nodes = "r = ReduceSum(x, zero) s = ReduceSum(r) t = Slice(x, one, end) u = ReduceSum(t) y = Add(s, u)"
    stored = "<int64[1] zero = {0}, int64[1] one = {1}, int64[1] end = {9223372036854775807}>"
    peak = info("float[n,1000] x", nodes, stored=stored)["peak_activation_bytes"]
    for n in (1, 2, 5):
        assert evaluate(peak, n=n) == info(f"float[{n},1000] x", nodes, stored=stored)["peak_activation_bytes"]["value"]


def test_the_text_keeps_a_bound_that_sizes_cross(info):
    stored = "<int64[1] zero = {0}, int64[1] end = {128}>"
    costs = info("float[n,8] x, float[8,8] w", "t = Slice(x, zero, end) y = MatMul(t, w)", stored=stored)
    assert costs["multiply_adds"]["text"] == "64*min(n, 128)"


def test_what_a_double_rounds_is_not_exact(info):
    assert not info("float[1000001,1000001] x", "y = MatMul(x, x)")["multiply_adds"]["exact"]


def test_names_that_read_as_numbers(info):
    costs = info('float["-1","-1",8] x, float[8,8] w', "y = MatMul(x, w)")
    assert costs["multiply_adds"]["formula"] == "64*x[0]*x[1]"


def test_weights_that_a_call_gives_its_function(info):
    body = "c = Constant<value: tensor = @w>() b = Add(a, c)"
    function = f'<domain: "local", opset_import: ["" : 27]> F <w> (a) => (b) {{ {body} }}'
    assert info("float[2] x", "y = local.F<w = float[2] {1, 2}>(x)", function)["weight_bytes"] == 8


@pytest.mark.parametrize("suffix", ["onnx", "xml"])
def test_a_run_reports_what_info_says_of_both_files(tmp_path, suffix):
    source, result = tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    run_graft("run", ROOT / "examples/small-cnn.onnxtxt", "-p", "none", "-o", source)
    report = json.loads(run_graft("run", source, "-o", result, "--json").stdout)
    for side, path in (("before", source), ("after", result)):
        costs = json.loads(run_graft("info", "--json", path).stdout)
        for key in ("multiply_adds", "peak_activation_bytes"):
            assert report[side][key] == costs[key]
    assert report["after"]["weight_bytes"] < report["before"]["weight_bytes"]


def test_a_run_shows_what_changed(tmp_path):
    nodes = "a = MatMul(x, w) b = MatMul(x, w) y = Mul(a, b)"
    (tmp_path / "in.onnxtxt").write_text(f"{HEADER}g (float[n,50] x, float[50,50] w) => (y) {{ {nodes} }}")
    summary = run_graft("run", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx").stdout
    assert "  multiply-adds     5 k*n -> 2.5 k*n\n" in summary
