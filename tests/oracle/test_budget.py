"""The budget of folding, and the limits on trips. Each small model here stands for minutes or years of work."""

import resource

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

HEADER = '<ir_version: 10, opset_import: ["" : 23, "local" : 1]>\n'
REASON = "more work than the budget allows"
SMALL_BUDGET = ["--set", "constant-folding.max-work=0.3"]


def no_stall():
    """Ends a run that would take hours, so that the test fails."""
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def ints(name, *items):
    return f"{name} = Constant<value_ints = [{', '.join(map(str, items))}]>() "


def fill(name, *shape):
    return ints(f"{name}_shape", *shape) + f"{name} = ConstantOfShape<value = float[1] {{0.5}}>({name}_shape) "


def loop(trips, work, result="r", tag=""):
    """Adds up what `work` leaves in `t`."""
    return (
        f"n{tag} = Constant<value_int = {trips}>() {result} = Loop<body = b{tag} (int64 i{tag}, bool go{tag}, "
        f"float s{tag}) => (bool on{tag}, float next{tag}) {{ on{tag} = Identity(go{tag}) {work} "
        f'next{tag} = Add(s{tag}, t{tag}) }}>(n{tag}, "", zero) '
    )


def product(side, tag=""):
    """Depends on the state of its loop, so that it cannot be folded apart from it."""
    return (
        ints(f"side{tag}", side, side)
        + f"a{tag} = Expand(s{tag}, side{tag}) m{tag} = MatMul(a{tag}, a{tag}) "
        + f"t{tag} = ReduceMin<keepdims = 0>(m{tag}) "
    )


def branch(work):
    """Folding an If computes all of its branch, whatever the sizes on the way."""
    return (
        f"r = If<then_branch = a () => (float t) {{ {work} f = Cast<to = 1>(h) t = ReduceMax<keepdims = 0>(f) }}, "
        "else_branch = b () => (float e) { e = Constant<value_float = 0.0>() }>(yes) "
    )


def write(folder, body, functions=""):
    text = f"{HEADER}g (float x) => (float[] y) <float zero = {{0}}, bool yes = {{1}}> {{ {body} y = Add(x, r) }}"
    (folder / "in.onnxtxt").write_text(text + functions)
    return folder / "in.onnxtxt"


def run(graft, source, *flags):
    result = source.with_name("out.onnx")
    done = graft("run", source, "-o", result, "--explain", "constant-folding", *flags, preexec_fn=no_stall)
    return [node.op_type for node in onnx.load(result).graph.node], done.stdout + done.stderr


def test_a_heavy_loop_stays_by_default(graft, tmp_path):
    ops, said = run(graft, write(tmp_path, loop(90_000, product(1000))))
    assert ops == ["Loop", "Add"]
    assert REASON in said


def test_the_budget_is_an_option(graft, tmp_path):
    source = write(tmp_path, loop(20, product(100)))
    assert "Loop" not in run(graft, source)[0]
    assert run(graft, source, "--set", "constant-folding.max-work=0.001")[0] == ["Loop", "Add"]


BOXES = (
    "lo = Constant<value_float = 0.0>() hi = Constant<value_float = 8e5>() d = Constant<value_float = 1.0>() "
    + ints("rows", 1, -1, 4)
    + "corners = Range(lo, hi, d) a = Reshape(corners, rows) "
)
HEAVY = {
    "MatMul": fill("a", 3000, 3000) + "h = MatMul(a, a)",
    "Gemm": fill("a", 3000, 3000) + "h = Gemm(a, a)",
    "integers": fill("a", 2000, 2000) + "k = Cast<to = 7>(a) h = MatMul(k, k)",
    "Einsum": fill("a", 3000, 3000) + 'h = Einsum<equation = "ij,jk->ik">(a, a)',
    "Det": fill("z", 3000, 3000) + "a = EyeLike(z) h = Det(a)",
    "Conv": fill("a", 1, 1, 1000, 1000) + fill("k", 1, 1, 500, 500) + "h = Conv(a, k)",
    "ConvTranspose": fill("a", 1, 1, 500, 500) + "h = ConvTranspose(a, a)",
    "MaxPool": fill("a", 1, 1, 1000, 1000) + "h = MaxPool<kernel_shape = [500, 500]>(a)",
    "LpPool": fill("a", 1, 1, 1000, 1000) + "h = LpPool<kernel_shape = [500, 500], p = 3>(a)",
    "LRN": fill("a", 1, 1000000, 1, 1) + "h = LRN<size = 999999>(a)",
    "LSTM": fill("a", 2000, 1, 1)
    + fill("w", 1, 4000, 1)
    + fill("k", 1, 4000, 1000)
    + "h = LSTM<hidden_size = 1000>(a, w, k)",
    "Attention": fill("a", 1, 1, 2000, 2000) + "h = Attention(a, a, a)",
    "RoiAlign": fill("a", 1, 1000, 2, 2)
    + fill("k", 1000, 4)
    + fill("z", 1000)
    + "j = Cast<to = 7>(z) h = RoiAlign<sampling_ratio = 4000>(a, k, j)",
    "MaxRoiPool": fill("a", 1, 1, 1000, 1000)
    + "box = Constant<value = float[1,5] {0, 0, 0, 999, 999}>() "
    + ints("many", 100000, 5)
    + "k = Expand(box, many) h = MaxRoiPool<pooled_shape = [1, 1]>(a, k)",
    "NonMaxSuppression": BOXES + fill("k", 1, 1, 200000) + ints("most", 200000) + "h = NonMaxSuppression(a, k, most)",
    "empty": fill("a", 1000000, 1000000, 0) + "h = Softmax<axis = 1>(a)",
}


@pytest.mark.parametrize("name", HEAVY)
def test_each_heavy_kernel_is_charged(graft, tmp_path, name):
    ops, said = run(graft, write(tmp_path, branch(HEAVY[name])), "--passes", "constant-folding", *SMALL_BUDGET)
    assert "If" in ops
    assert REASON in said


def test_nested_loops_and_calls_share_one_budget(graft, tmp_path):
    inner = loop(100, "t1 = local.f(s1)", "t", "1").replace(", zero)", ", s)")
    function = f'\n<domain: "local", opset_import: ["" : 23]> f (s) => (t) {{ {product(500)} }}'
    ops, said = run(graft, write(tmp_path, loop(100, inner), function), *SMALL_BUDGET)
    assert "Loop" in ops
    assert REASON in said


def many_loops(count, trips):
    loops = "".join(loop(trips + k % 2, product(100 + k, k), f"r{k}", k) for k in range(count))
    return loops + f"r = Sum({', '.join(f'r{k}' for k in range(count))}, x) "


def test_the_total_is_bounded_and_small_folds_go_on(graft, tmp_path):
    source = write(tmp_path, many_loops(40, 100) + "one = Exp(zero) z = Mul(r, one) ")
    ops, said = run(graft, source, "--passes", "constant-folding", *SMALL_BUDGET)
    assert 20 < ops.count("Loop") < 39
    assert "Exp" not in ops
    assert REASON in said
    first = (tmp_path / "out.onnx").read_bytes()
    run(graft, source, "--passes", "constant-folding", "--verify", *SMALL_BUDGET)
    assert (tmp_path / "out.onnx").read_bytes() == first


def test_a_refused_node_is_not_tried_again(graft, tmp_path):
    """Its retries would use up the reserve before the other loop gets its trip count."""
    fold = "{pass: constant-folding, options: {max-work: 0.1}}"
    stages = [fold] * 4 + ["constant-if", fold]
    (tmp_path / "p.yaml").write_text(
        "stages:\n" + "".join(f"  - {{name: s{k}, passes: [{step}]}}\n" for k, step in enumerate(stages))
    )
    count = (
        "n1 = If<then_branch = a () => (int64 p) { p = Constant<value_int = 20>() }, "
        "else_branch = b () => (int64 q) { q = Cast<to = 7>(x) }>(yes) "
    )
    late = loop(20, product(100, 1), "r1", 1).replace("n1 = Constant<value_int = 20>() ", count)
    source = write(tmp_path, loop(90_000, product(100), "r0") + late + "r = Add(r0, r1) ")
    assert run(graft, source, "-p", tmp_path / "p.yaml")[0].count("Loop") == 1


def test_weights_pay_for_their_own_folding(graft, tmp_path):
    model = onnx.parser.parse_model(
        f"{HEADER}g (float x) => (float[500,500] y) {{ t = Transpose(a) m = MatMul(t, b) y = Add(x, m) }}"
    )
    weights = np.random.default_rng(0).standard_normal((2, 500, 500), np.float32)
    model.graph.initializer.extend(map(numpy_helper.from_array, weights, "ab"))
    onnx.save(model, tmp_path / "in.onnx")
    assert run(graft, tmp_path / "in.onnx", "--set", "constant-folding.max-work=0")[0] == ["Add"]


def test_no_recipe_hides_work_for_the_writer(graft, tmp_path):
    picks = fill("a", 10**11) + ints("from", 0) + ints("to", 10**11) + ints("step", 10**6)
    body = (
        f"r = If<then_branch = a () => (float[] t) {{ {picks} t = Slice(a, from, to, from, step) }}, "
        f"else_branch = b () => (float[] e) {{ {fill('e', 1)} }}>(yes) "
    )
    flags = ["--passes", "constant-folding", "--set", "constant-folding.max-growth=1000000", *SMALL_BUDGET]
    assert "If" in run(graft, write(tmp_path, body), *flags)[0]


def test_inference_does_not_stall(graft, tmp_path):
    operands = fill("a", 1, 1000, 1, 1) + fill("k", 1, 4) + ints("j", 0)
    nodes = "".join(f"h{k} = RoiAlign<sampling_ratio = {4000 + k}>(a, k, j) " for k in range(20))
    source = write(tmp_path, f"{operands}{nodes} r = Sum({', '.join(f'h{k}' for k in range(20))}) ")
    assert "RoiAlign" in graft("info", source, preexec_fn=no_stall).stdout


def test_verify_gives_up_on_huge_work(graft, tmp_path):
    body = "t = Det(x) u = Det(x) y = Add(t, u)"
    (tmp_path / "in.onnxtxt").write_text(f"{HEADER}g (float[3000,3000] x) => (float y) {{ {body} }}")
    assert REASON in run(graft, tmp_path / "in.onnxtxt", "--verify")[1]


def evaluate(graft, folder, signature, body, x, status=0):
    (folder / "in.onnxtxt").write_text(f"{HEADER}g {signature} {{ {body} }}")
    np.save(folder / "x.npy", x)
    command = ["eval", "in.onnxtxt", "--input", "x=x.npy", "--out-dir", "."]
    return graft(*command, cwd=folder, status=status, preexec_fn=no_stall)


def test_a_scan_over_ten_seconds_of_audio(graft, tmp_path):
    x = np.random.default_rng(0).integers(-9, 10, 480_000).astype(np.float32)
    body = """zero = Constant<value_float = 0.0>() last, y = Scan<num_scan_inputs = 1, body =
        b (float s, float sample) => (float next, float out) { next = Add(s, sample) out = Identity(next) }>(zero, x)"""
    evaluate(graft, tmp_path, "(float[N] x) => (float[N] y)", body, x)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), np.cumsum(x))


def test_a_list_that_grows_on_each_trip(graft, tmp_path):
    x = np.arange(160_000, dtype=np.float32)
    body = """trips = Size(x) empty = SequenceEmpty() list = Loop<body = b (int64 i, bool go, seq(float) old) =>
        (bool on, seq(float) new) { on = Identity(go) item = Gather(x, i) new = SequenceInsert(old, item) }>
        (trips, "", empty) y = ConcatFromSequence<axis = 0, new_axis = 1>(list)"""
    evaluate(graft, tmp_path, "(float[N] x) => (float[N] y)", body, x)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), x)


def test_two_lists_that_grow_from_one(graft, tmp_path):
    body = """n = Neg(x) twice = Add(x, x) a = SequenceConstruct(x) b = SequenceInsert(a, x) c = SequenceInsert(b, n)
        d = SequenceInsert(b, twice) p = ConcatFromSequence<axis = 0>(d) q = ConcatFromSequence<axis = 0>(c)
        r = ConcatFromSequence<axis = 0>(b) y = Concat<axis = 0>(p, q, r)"""
    evaluate(graft, tmp_path, "(float[1] x) => (float[8] y)", body, np.ones(1, np.float32))
    assert np.load(tmp_path / "output_0.npy").tolist() == [1, 1, 2, 1, 1, -1, 1, 1]


WHILE = """yes = Constant<value = bool {{1}}>() y = Loop<body = b (int64 i, bool go, int64 s) => (bool on, int64 next)
    {{ on = {} next = Identity(i) }}>("", yes, x)"""


def test_a_long_while_loop(graft, tmp_path):
    evaluate(graft, tmp_path, "(int64 x) => (int64 y)", WHILE.format("Less(i, x)"), np.int64(160_000))
    assert np.load(tmp_path / "output_0.npy") == 160_000


@pytest.mark.parametrize(("condition", "cause"), [("Identity(go)", "stays true"), ("Less(x, i)", "no fixed end")])
def test_an_endless_loop_is_refused(graft, tmp_path, condition, cause):
    done = evaluate(graft, tmp_path, "(int64 x) => (int64 y)", WHILE.format(condition), np.int64(-1), status=1)
    assert cause in done.stderr
