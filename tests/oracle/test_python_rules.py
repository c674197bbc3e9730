"""What a rule in Python can read and stage, through `graft.run`."""

import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from conftest import ROOT, session
from onnx_helpers import chain_model

X = np.float32([[1, -2, 3], [-4, 5, -6]])


@pytest.fixture
def graft(module):
    return module


def parse(text, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g {text}')


def unary(body, opset=21, constants=""):
    return parse(f"(float[N,3] x) => (float[?,?] y) {constants} {{ {body} }}", opset)


def ops(model):
    return [node.op_type for node in model.graph.node]


def result(model):
    return session(model).run(None, {"x": X})[0]


def reasons(graft, model, made):
    rewritten, report = graft.run(model, made, explain=made)
    assert rewritten == graft.run(model, "none").model
    return " ".join(group["reason"] for group in report["near_misses"][made.name])


def seen_by(graft, model, pattern, look, **keywords):
    """What `look` gives at the first match. It takes `op` and the pattern's name `a`, or the graph."""
    seen = []
    graft.run(model, graft.rule(pattern, name="look")(lambda op, a: seen.append(look(op, a))), **keywords)
    return seen[0]


def replacing(graft, build, pattern="Neg(x)"):
    return graft.rule(pattern, name="mine", once=True)(build)


# Reading


def test_values_and_nodes(graft):
    def look(op, a):
        (user,) = a.users
        return [
            (a.name, a.type, a.dtype, a.rank, a.shape[1], str(a.shape[0]), a.use_count),
            (a.is_input, a.is_output, a.is_constant, a.node.inputs[0].is_input, a.node.inputs[0].node),
            (a.node.op, a.node.name, a.node.outputs == [a], user == op.root, user.inputs[1], repr(a)),
            (op.graph.name, op.graph.opset, op.graph.is_main, [each.name for each in op.graph.constants]),
        ]

    model = unary("[first] r = Relu(x) y = Clip(r, , c)", constants="<float c = {2}>")
    assert seen_by(graft, model, "Clip(a=Relu(_), ...)", look) == [
        ("r", "float[N,3]", np.float32, 2, 3, "N", 1),
        (False, False, False, True, None),
        ("Relu", "first", True, True, None, "<Value 'r': float[N,3]>"),
        ("g", 21, True, ["c"]),
    ]


@pytest.mark.parametrize("opset", [13, 21])
def test_attributes_do_not_depend_on_the_opset(graft, opset):
    body = "y = ReduceMax<axes=[1]>(x)" if opset == 13 else "y = ReduceMax(x, axes)"
    model = unary(body, opset, "<int64[1] axes = {1}>")
    assert seen_by(graft, model, "ReduceMax<axes=a>(_)", lambda op, a: a) == [1]
    found = seen_by(
        graft,
        model,
        "a=ReduceMax<...>(_)",
        lambda op, a: [a.node.attrs.get(name) for name in ("axes", "keepdims", "ax")],
    )
    assert found == [[1], 1, None]


def test_each_kind_of_attribute_goes_in_and_out(graft):
    given = {
        "i": 3,
        "f": 0.5,
        "s": "é",
        "ints": [1, 2],
        "floats": [1.5, 2],
        "strings": ["a", ""],
        "t": np.int8([[1, 2]]),
    }
    model = graft.run(unary("y = Neg(x)"), replacing(graft, lambda op, x: op["my.Op"](x, **given))).model
    stored = {each.name: onnx.helper.get_attribute_value(each) for each in model.graph.node[0].attribute}
    assert (stored["s"], stored["strings"], stored["floats"]) == ("é".encode(), [b"a", b""], [1.5, 2])
    np.testing.assert_equal(seen_by(graft, model, "a=my.Op<...>(_)", lambda op, a: dict(a.node.attrs)), given)


def test_optional_and_variadic_names(graft):
    model = unary("y = Clip(x, , c)", constants="<float c = {2}>")
    assert seen_by(graft, model, "Clip(_, a?, _)", lambda op, a: a) is None
    assert seen_by(graft, model, "Clip(_, a...)", lambda op, a: [getattr(each, "name", None) for each in a]) == [
        None,
        "c",
    ]
    assert seen_by(graft, model, "Clip(a=Cast?(_), ...)", lambda op, a: a) is None


def test_an_attribute_that_the_pattern_omits_must_be_at_its_default(graft):
    made = replacing(graft, lambda op, x: x, "Softmax(x)")
    assert "'axis'" in reasons(graft, unary("y = Softmax<axis=0>(x)"), made)


@pytest.mark.parametrize(
    ("look", "reason"),
    [
        (lambda x: x.shape[0] == 1, "not known whether N == 1"),
        (lambda x: x.shape[0] != 1, "not known whether N == 1"),
        (lambda x: x.shape[0] > 0, "not known whether N > 0"),
        (lambda x: x.shape[0] not in {1}, "the extent N is not a number"),
        (lambda x: range(x.shape[0]), "the extent N is not a number"),
        (lambda x: x.shape[0] % 2, "the extent N is not a number"),
        (lambda x: x.shape[0] * 0.5, "the extent N is not a number"),
        (lambda x: x * [x.shape[0]], "the extent N is not a number"),
        (lambda x: np.asarray(x), "'x' is not a constant"),
        (lambda x: x.users[0].outputs[0].shape, "the rank of 'u' is not known"),
        (lambda x: x.users[0].outputs[0].dtype, "the element type of 'u' is not known"),
        (lambda x: x.users[2].attrs["axes"], "'axes' of ReduceSum 's' is not known"),
    ],
)
def test_what_is_not_known_declines(graft, look, reason):
    model = parse("(float[N,3] x, int64[1] k) => (float[N,3] y) { u = my.Op(x) y = Neg(x) s = ReduceSum(x, k) }")
    assert reason in reasons(graft, model, replacing(graft, lambda op, x: [look(x), x][1]))


def test_what_is_proven_of_open_extents(graft):
    def look(op, a):
        n, twice = a.shape[0], op.Concat(a, a, axis=0).shape[0]
        return [twice == 2 * n, twice // 2 == n, n + 1 != n, n >= 0, n < n + 1, twice - n - n, a.shape == (-a).shape]

    assert seen_by(graft, unary("y = Neg(x)"), "Neg(a)", look) == [True, True, True, True, True, 0, True]


# Arrays

DTYPES = [np.float16, np.float64, np.bool_, np.uint8, np.int64, np.complex64]
DTYPES += [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn, ml_dtypes.int4, ml_dtypes.uint4]
ARRAYS = [np.resize([1, 0, 3], shape).astype(dtype) for dtype in DTYPES for shape in [(), (0, 2), (301, 501)]]
ARRAYS += [np.array([-8, -1, 7]).astype(ml_dtypes.int4), np.array([["a", "é\0z"]], object)]


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: f"{array.dtype}{array.shape}")
def test_constants_go_out_and_in_whole(graft, array, tmp_path):
    tensor = numpy_helper.from_array(array, "w")
    output = onnx.helper.make_tensor_value_info("y", tensor.data_type, None)
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["w"], ["y"])], "g", [], [output], [tensor])
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 23)]), tmp_path / "m.onnx")
    seen = []

    @graft.rule("Identity(w)", promise="changes-model", once=True)
    def mirror(op, w):
        seen.append(np.asarray(w))
        return op.constant(np.flip(np.asarray(w)), w.dtype)

    (constant,) = onnx.load(graft.run(tmp_path / "m.onnx", mirror).model).graph.node
    stored = constant.attribute[0].t
    for actual, expected in ((seen[0], array), (numpy_helper.to_array(stored), np.flip(array))):
        assert (actual.dtype, actual.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.parametrize("external", [False, True])
def test_a_weight_is_mapped_and_read_only_and_outlives_the_run(graft, tmp_path, external):
    model = chain_model(count=1, size=1 << 20)
    expected = numpy_helper.to_array(model.graph.initializer[0])
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=external, location="m.data")

    def mappings():
        with open("/proc/self/maps") as lines:  # noqa: PTH123
            return sum(str(tmp_path) in line for line in lines)

    def look(op, a):
        before = mappings()
        first, second = a.array, np.asarray(a)
        assert mappings() == before + 1 and np.shares_memory(first, second) and np.array(a).flags.writeable
        return first

    array = seen_by(graft, tmp_path / "m.onnx", "*(_, a:const)", look)
    for path in tmp_path.iterdir():
        path.write_bytes(b"another export")
    np.testing.assert_equal(array, expected)
    with pytest.raises(ValueError, match="WRITEABLE"):
        array.flags.writeable = True
    assert mappings() == 0


def test_a_later_change_to_an_array_does_not_reach_the_model(graft):
    def build(op, x):
        factor = np.full(3, -1, np.float32)
        product = x * factor
        factor[:] = 7
        return product

    np.testing.assert_equal(result(graft.run(unary("y = Neg(x)"), replacing(graft, build)).model), -X)


# Staging


@pytest.mark.parametrize("opset", [11, 21])
@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda op, x: 0 - x, ["Sub"]),
        (lambda op, x: np.float64([-1, -1, -1]) * x, ["Mul"]),
        (lambda op, x: np.float64(-1) * x, ["Mul"]),
        (lambda op, x: x / (op.Sqrt(op.constant(4.0)) - 3), ["Div"]),
        (lambda op, x: x @ -np.eye(3), ["MatMul"]),
        (lambda op, x: op.Squeeze(op.Unsqueeze(-x, axes=[0]), [0]), ["Neg", "Unsqueeze", "Squeeze"]),
        (lambda op, x: op.Reshape(-x, [-1, x.shape[1]]), ["Neg", "Reshape"]),
        (lambda op, x: op.Cast(-op.Cast(x, to=np.float64), to=x.dtype), ["Cast", "Neg", "Cast"]),
        (lambda op, x: op.Clip(-x, None, np.inf), ["Neg", "Clip"]),
        (lambda op, x: op.Concat(*op.Split(-x, split=[1, 2], axis=1, outputs=2), axis=1), ["Neg", "Split", "Concat"]),
        (lambda op, x: op.Concat(*op.Split(-x, axis=1, outputs=3), axis=1), ["Neg", "Split", "Concat"]),
        (lambda op, x: op.Min(-x, op.TopK(-x, [1])), ["Neg", "Neg", "TopK", "Min"]),
        (lambda op, x: op.copy(op.root, op.Identity(x)), ["Identity", "Neg"]),
    ],
)
def test_a_replacement_computes_the_same(graft, build, expected, opset):
    model = graft.run(unary("y = Neg(x)", opset), replacing(graft, build), verify=True).model
    assert ops(model) == expected
    np.testing.assert_equal(result(model), -X)


@pytest.mark.parametrize("opset", [10, 13])
def test_a_copy_keeps_the_inputs_that_stand_for_attributes(graft, opset):
    clip = "Clip<min=-3.0, max=2.0>(n)" if opset == 10 else "Clip(n, low, high)"
    model = unary(f"n = Neg(x) y = {clip}", opset, "<float low = {-3}, float high = {2}>")
    made = replacing(graft, lambda op, c, x: op.copy(c, 0 - x), "c=Clip<...>(Neg(x))")
    np.testing.assert_equal(result(graft.run(model, made).model), np.clip(-X, -3, 2))
    if opset == 13:
        made = replacing(graft, lambda op, c, x: op.copy(c, 0 - x, None), "c=Clip<...>(Neg(x))")
        np.testing.assert_equal(result(graft.run(model, made).model), np.minimum(-X, 2))


@pytest.mark.parametrize(("opset", "axis", "fires"), [(11, 1, False), (11, 2, True), (11, -1, True), (13, 1, True)])
def test_softmax_has_its_newer_meaning_or_declines(graft, opset, axis, fires):
    def spell(op, x, a):
        return op.Exp(x) / op.ReduceSum(op.Exp(x), axes=[a])

    whole = parse(f"(float[2,2,2] x) => (float[2,2,2] y) {{ y = Softmax<axis={axis}>(x) }}", opset)
    made = replacing(graft, spell, "Softmax<axis=a>(x)")
    assert graft.run(whole, made).report["rewrites"] == fires
    assert seen_by(graft, whole, None, lambda op, graph: len(graph.find(["Softmax"]))) == fires

    plain = parse("(float[2,2,2] x) => (float[2,2,2] y) { y = Neg(x) }", opset)
    assert graft.run(plain, replacing(graft, lambda op, x: op.Softmax(x, axis=axis))).report["rewrites"] == fires
    if not fires:
        assert "only on the last axis" in reasons(graft, plain, replacing(graft, lambda op, x: op.Softmax(x)))


def test_no_interrupt_is_lost_while_arrays_come_and_go(graft):
    def look(op, graph):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        for _ in range(1_000_000):
            graph.constants[0].array.sum()

    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    for _ in range(50):
        with pytest.raises(KeyboardInterrupt):
            seen_by(graft, chain_model(count=1, size=1 << 15).SerializeToString(), None, look)
    signal.signal(signal.SIGVTALRM, previous)


def test_an_array_or_a_tuple_replaces_results(graft):
    model = parse("(float[2] x) => (float[1] a, float[1] b) { a, b = Split<num_outputs=2>(x) }")
    made = replacing(graft, lambda op, x: (op.Slice(x, [0], [1]), np.ones(1)), "Split<...>(x)")
    rewritten = graft.run(model, made).model
    assert ops(rewritten) == ["Constant", "Slice"]
    np.testing.assert_equal(session(rewritten).run(None, {"x": X[1, :2]}), [[-4], [1]])


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda op, x: None, "gives no reason"),
        (lambda op, x: op.Gelu(x), "opset 13 has no Gelu"),
        (lambda op, x: x * 1e300, "finite"),
        (lambda op, x: x + 1e-50, "1e-50 is zero as a float32"),
        (lambda op, x: op.Cast(op.Cast(x, to=np.int32) * 0.5, to=x.dtype), "0.5 is not a value of int32"),
        (lambda op, x: op.Cast(op.Cast(x, to=np.int32) * 2**40, to=x.dtype), "is not a value of int32"),
    ],
)
def test_what_the_model_cannot_take_declines(graft, build, reason):
    assert reason in reasons(graft, unary("y = Neg(x)", 13), replacing(graft, build))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda op, x: 1 // 0, r"test_python_rules\.py:\d+: ZeroDivisionError"),
        (lambda op, x: op.Sigmod(x), "did you mean 'Sigmoid'"),
        (lambda op, x: op.Relu(x, alpha=1), "no attribute or input 'alpha'"),
        (lambda op, x: op.Add(x, op.constant(1)), "the new Add is invalid"),
        (lambda op, x: op.Concat([x, x], axis=0), "spread it"),
        (lambda op, x: op.Relu(x, outputs=-1), "cannot have -1 outputs"),
        (lambda op, x: op.Add(x, {}), "not a dict"),
        (lambda op, x: op.GridSample(x, x, mode="bilinear"), r"nearest.linear.cubic"),
        (lambda op, x: op.Relu(op.root), "not a Node"),
        (lambda op, x: op.Relu("x"), "not its name"),
        (lambda op, x: op.graph.find("Neg | relu"), "did you mean 'Relu'"),
        (lambda op, x: "Gelu" in op, "not .*iterable"),
        (lambda op, x: x if x else None, "has no truth"),
        (lambda op, x: op.LeakyRelu(x, alpha={}), "cannot be a dict"),
        (lambda op, x: op.replace(op.root, x), "expected a Value, not Node"),
        (lambda op, x: op.copy(x), "expected a Node"),
        (lambda op, x: op.edit().__enter__(), "for a rule without a pattern"),
        (lambda op, x: x != 0, r"compare its \.array"),
        (lambda op, x: False, "not a bool"),
        (lambda op, x: (x, x), "2 replacements for the 1 outputs"),
        (lambda op, x: op.relu(x), "no attribute 'relu'"),
    ],
)
def test_a_mistake_fails_with_its_traceback(graft, build, message):
    with pytest.raises(graft.ModelError, match=f"pass 'mine', rule '<lambda>', at Neg 'y': .*{message}") as caught:
        graft.run(unary("y = Neg(x)"), replacing(graft, build))
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)


def test_verify_refutes_a_wrong_rule(graft):
    with pytest.raises(graft.VerificationError, match="mine"):
        graft.run(unary("y = Neg(x)"), replacing(graft, lambda op, x: x), verify=True)


def test_an_exception_leaves_the_file_as_it_is(graft, tmp_path):
    onnx.save(unary("a = Neg(x) y = Neg(a)"), path := tmp_path / "m.onnx")
    before = path.read_bytes()
    with pytest.raises(graft.ModelError, match="ZeroDivisionError"):
        graft.run(path, replacing(graft, lambda op, x: x * -1 if x.is_input else 1 / 0), output=path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit])
def test_an_interrupt_is_raised_as_it_is(graft, kind):
    def build(op, x):
        raise kind

    with pytest.raises(kind):
        graft.run(unary("y = Neg(x)"), replacing(graft, build))


# Whole graphs

BRANCHES = """(float[N,3] x, bool c) => (float[N,3] y) {
  a = Neg(x) b = Neg(a) d = Neg(b) e = Neg(d)
  y = If<then_branch = t () => (float[N,3] p) { n = Neg(e) p = Neg(n) },
         else_branch = f () => (float[N,3] q) { q = Relu(e) }>(c)
}"""


def test_a_whole_graph_rule_edits_each_graph_in_steps(graft):
    @graft.rule(promise="exact")
    def cancel(op, graph):
        for node in reversed(graph.find("Neg")):
            with op.edit():
                inner = node.inputs[0].node
                if not inner or inner.op != "Neg" or node.outputs[0].name == "b":
                    raise graft.Decline(f"not {node.outputs[0].name}")
                op.replace(node.outputs[0], inner.inputs[0])

    model, report = graft.run(parse(BRANCHES), cancel, verify=True, explain=cancel)
    assert ops(model) == ["Neg", "Neg", "If"]
    assert ops(onnx.ModelProto(graph=model.graph.node[2].attribute[0].g)) == ["Identity"]
    assert {group["reason"] for group in report["near_misses"]["cancel"]} == {"not a", "not b"}
    np.testing.assert_equal(session(model).run(None, {"x": X, "c": np.array(True)})[0], X)


def test_a_refused_edit_does_not_spoil_the_next(graft):
    @graft.rule(promise="exact", once=True)
    def mine(op, graph):
        (x,), (y,) = graph.inputs, graph.outputs
        with op.edit():
            op.replace(y, op.Gelu(x))
        with op.edit(), pytest.raises(graft.Decline):
            op.Gelu(x)
        with pytest.raises(ZeroDivisionError), op.edit():
            op.replace(y, x)
            raise ZeroDivisionError
        op.replace(y, 0 - x)

    assert ops(graft.run(unary("y = Neg(x)", 13), mine).model) == ["Sub"]


def test_bodies_are_attributes(graft):
    def look(op, graph):
        if not graph.is_main:
            return None
        body = graph.nodes[-1].attrs["else_branch"]
        return body.name, body.is_main, [node.op for node in body.nodes], body.nodes[0].inputs[0].node.graph == graph

    assert seen_by(graft, parse(BRANCHES), None, look) == ("f", False, ["Relu"], True)


def test_edits_of_the_interface_and_removals(graft):
    @graft.rule(promise="changes-model", once=True)
    def cut(op, graph):
        with op.edit():
            op.remove(graph.nodes[-1])
            op.remove(graph.constants[0])
        with op.edit():
            op.set_inputs([*graph.inputs, *graph.nodes[0].outputs])
        with op.edit():
            op.set_inputs(graph.inputs[1:])
        with op.edit():
            op.set_outputs([*graph.outputs, op.Abs(graph.outputs[0])])
        op.rename(graph.outputs[1], "size")

    model = graft.run(unary("a = Neg(x) y = Relu(a) u = Exp(x)", constants="<float c = {2}>"), cut).model
    assert ops(model) == ["Relu", "Abs"] and not model.graph.initializer
    assert [each.name for each in (*model.graph.input, *model.graph.output)] == ["a", "y", "size"]


# Stale handles


def test_every_use_of_a_handle_after_its_call_raises(graft):
    op, value, node, graph, dim, attrs, nodes = seen_by(
        graft,
        unary("y = Softmax(x)"),
        "a=Softmax(_)",
        lambda op, a: (op, a, a.node, op.graph, a.shape[0], a.node.attrs, op.graph.nodes),
    )
    uses = [
        lambda each=each, name=name: getattr(each, name)
        for each in (op, value, node, graph)
        for name, member in vars(type(each)).items()
        if isinstance(member, property)
    ]
    uses += [lambda: np.asarray(value), lambda: -value, lambda: dim + 1, lambda: dim == 1, lambda: attrs["axis"]]
    uses += [lambda: list(nodes), lambda: graph.find("Neg"), lambda: op.Relu(1), lambda: op.constant(1)]
    uses += [lambda: op.copy(node), lambda: op.replace(value, 1), lambda: op.remove(node), lambda: op.has_op("Neg")]
    uses += [lambda: op.rename(value, "a"), lambda: op.set_inputs([]), lambda: op.set_outputs([]), op.edit]
    for use in uses:
        with pytest.raises(graft.StaleHandleError):
            use()
    assert [repr(value), repr(dim)] == ["<stale Value>", "<stale Dim>"]
    with pytest.raises(graft.ModelError, match="another call"):
        graft.run(unary("y = Neg(x)"), replacing(graft, lambda op, x: x + value))


def test_what_an_edit_has_removed_or_dropped_is_stale(graft):
    def look(op, graph):
        node, unused = graph.nodes[0], op.Exp(graph.inputs[0])
        with op.edit():
            op.replace(node.outputs[0], 0 - graph.inputs[0])
        for use in (lambda: node.inputs, lambda: unused.shape, lambda: op.copy(node)):
            with pytest.raises(graft.StaleHandleError, match="removed"):
                use()
        return node.is_removed

    assert seen_by(graft, unary("y = Neg(x)"), None, look)


def test_a_handle_stays_on_its_thread(graft):
    with ThreadPoolExecutor(1) as pool:
        error = seen_by(graft, unary("y = Neg(x)"), "Neg(a)", lambda op, a: pool.submit(lambda: a.name).exception())
    assert isinstance(error, graft.StaleHandleError)


def test_threads_share_a_pass_and_a_rule_may_run_graft(graft):
    barrier = threading.Barrier(4, timeout=60)

    def build(op, x):
        barrier.wait()
        assert ops(graft.run(unary("y = Neg(x)"), replacing(graft, lambda op, x: 0 - x)).model) == ["Sub"]
        return x * -1

    made = replacing(graft, build)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: ops(graft.run(unary("y = Neg(x)"), made).model), range(4))) == [["Mul"]] * 4


# Declaring


def test_each_match_gets_its_own_copy_of_an_option(graft):
    seen = []

    @graft.rule("Neg(_)")
    def mine(op, *, names: dict[str, list[str]] | None = None):
        seen.append({key: list(items) for key, items in names.items()})
        names["a"].clear()
        names.clear()
        raise graft.Decline("seen")

    for names in ({"a": ["b", "c"]}, {"a": ["b"], "c": []}, {"a": ["bc"]}):
        seen.clear()
        graft.run(unary("t = Neg(x) y = Neg(t)"), mine, {"mine.names": names})
        assert seen == [names, names]


def test_options(graft):
    seen = []

    @graft.rule("Neg(_)")
    def mine(
        op,
        *,
        most_terms=3,
        limit: Annotated[float, "How large"] = np.inf,
        is_on=False,
        mode: Literal["a", "b"] = "a",
        note: "str | None" = None,
        axes: list[int] = [0],  # noqa: B006
        shapes: dict[str, list[int]] | None = None,
    ):
        seen.append((most_terms, limit, is_on, mode, note, axes, shapes))

    model = unary("y = Neg(x)")
    graft.run(model, mine)
    given = {"most-terms": 5, "limit": 2, "is-on": True, "mode": "b", "note": "a b", "axes": 1, "shapes": {"x": [1, 2]}}
    graft.run(model, {"passes": [{"pass": mine, "options": given}]})
    assert seen == [(3, np.inf, False, "a", None, [0], None), (5, 2.0, True, "b", "a b", [1], {"x": [1, 2]})]
    for name, value in (("mode", "c"), ("most-terms", 0.5), ("absent", 1)):
        with pytest.raises(graft.UsageError, match=name):
            graft.run(model, mine, {f"mine.{name}": value})


def test_several_rules_and_the_order_of_passes(graft):
    @graft.rule("Neg(x)", run_after="second")
    def first(op, x):
        return 0 - x

    @first.rule("Abs(x)")
    def _(op, x):
        return op.Max(x, -x)

    second = graft.rule("Relu(x)", name="second", requires=["dead-code"])(lambda op, x: op.Abs(op.Max(x, 0)))
    model, report = graft.run(unary("y = Relu(x)"), [first, second], verify=True)
    assert ops(model) == ["Max", "Sub", "Max"]
    assert [each["pass"] for each in report["passes"]] == ["dead-code", "second", "first"]


def test_a_lowering_runs_where_a_target_needs_it(graft, tmp_path):
    (tmp_path / "device.yaml").write_text("ops: [Neg]")
    made = graft.rule("my.Negate(x)", name="mine", lowering=True)(lambda op, x: -x)
    model = unary("y = my.Negate(x)")
    assert ops(graft.run(model, enable=made, target=tmp_path / "device.yaml").model) == ["Neg"]


@pytest.mark.parametrize(
    ("pattern", "function", "message"),
    [
        ("Sigmod(x)", lambda op, x: x, r"rules\.py:\d+: unknown op 'Sigmod'; did you mean 'Sigmoid'"),
        ("Neg(x", lambda op, x: x, r"rules\.py:\d+: expected"),
        ("Neg(x)", lambda op, y: y, "the pattern has no name 'y', only x"),
        ("Neg(x)", lambda op, *names: None, "a rule takes `op`"),
        ("Neg(x)", lambda op, *, size: None, "needs a default"),
        ("Neg(x)", lambda op, *, size=None: None, "annotate the option 'size'"),
        (None, lambda op: None, "takes `op` and `graph`"),
    ],
)
def test_a_wrong_declaration_shows_before_a_model_is_read(graft, pattern, function, message):
    with pytest.raises((graft.UsageError, TypeError), match=message):
        graft.run("absent.onnx", graft.rule(pattern, name="mine")(function))


def test_the_example_agrees_with_onnx_runtime(graft):
    folder = ROOT / "examples/python"
    assert len((folder / "conv-batch-norm.py").read_text().splitlines()) <= 25
    model = onnx.load(ROOT / "examples/small-cnn.onnxtxt")
    path_before = list(sys.path)
    fused = graft.run(model, ["conv-batch-norm"], plugin_path=folder, verify=True).model
    assert "BatchNormalization" in set(ops(model)) - set(ops(fused)) and sys.path == path_before
    feed = {"image": np.random.default_rng(0).standard_normal((1, 1, 8, 8), np.float32)}
    np.testing.assert_allclose(session(fused).run(None, feed), session(model).run(None, feed), rtol=1e-5)
