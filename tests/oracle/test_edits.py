"""The passes that edit a model's interface or precision, through files and in the runtimes."""

import json

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from openvino import opset13 as op

import check_edits
import ir_helpers as ir
import judge
from conftest import GRAFT, TRAPS, run_graft, session

HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'
ATTENTION = """
g (float[batch,length,64] x, float[batch,length] mask) => (float[batch,length,64] y)
<float one = {1}, float low = {-3.4e38}, float two = {2}, float eps = {1e-12}, int64[1] axis = {1}> {
  squares = Pow(x, two)
  mean = ReduceMean<axes=[-1]>(squares)
  guarded = Add(mean, eps)
  root = Sqrt(guarded)
  normal = Div(x, root)
  q = MatMul(normal, wq)
  k = MatMul(normal, wk)
  turned = Transpose<perm=[0,2,1]>(k)
  scores = MatMul(q, turned)
  hidden = Sub(one, mask)
  penalty = Mul(hidden, low)
  row = Unsqueeze(penalty, axis)
  masked = Add(scores, row)
  p = Softmax(masked)
  mixed = MatMul(p, normal)
  shape = Shape(x)
  flat = Flatten(mixed)
  back = Reshape(flat, shape)
  y = MatMul(back, wo)
}"""


def save(folder, text, header=HEADER, **shapes):
    model = onnx.parser.parse_model(header + text)
    for seed, (name, shape) in enumerate(shapes.items()):
        data = np.random.default_rng(seed).normal(0, 0.05, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(data, name))
    onnx.save(model, folder / "in.onnx")
    return folder / "in.onnx"


def edit(source, *arguments):
    result = source.with_name("out.onnx")
    run_graft("run", source, "-o", result, *arguments)
    onnx.checker.check_model(result, full_check=True)
    return onnx.load(result)


def ports(values):
    return [onnx.helper.printable_value_info(value) for value in values]


@pytest.fixture
def attention(tmp_path):
    """Its second feed has a row of zeros, large values and a sequence that is masked whole."""
    path = save(tmp_path, ATTENTION, wq=(64, 64), wk=(64, 64), wo=(64, 64))
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    x = np.random.default_rng(0).normal(size=(2, 3, 64)).astype(np.float32)
    np.savez(f"{path}.feed0.npz", x=x[:1], mask=np.float32([[1, 1, 0]]))
    np.savez(f"{path}.feed1.npz", x=x * np.float32([[0], [1], [500]]), mask=np.float32([[1, 1, 0], [0, 0, 0]]))
    return path


@pytest.mark.parametrize("check", check_edits.CHECKS)
def test_corpus_checks_on_a_small_transformer(attention, tmp_path, check):
    fine, text = check_edits.CHECKS[check](check_edits.Subject(str(GRAFT), attention, tmp_path))
    assert fine, text


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_float16_holds_where_each_op_really_rounds(attention):
    """ONNX Runtime computes most float16 ops in float32, which hides overflow. The reference does not."""
    half = edit(attention, "--enable", "float16")
    assert {tensor.name for tensor in half.graph.initializer if tensor.data_type == 10} >= {"wq", "wk", "wo"}
    for feed in judge.feeds_for(attention, half):
        (expected,), (actual,) = session(attention).run(None, feed), ReferenceEvaluator(half).run(None, feed)
        assert judge.difference(expected, actual) < 0.02


def test_float32_undoes_float16(attention):
    plain = edit(attention)
    half = attention.with_name("half.onnx")
    onnx.save(edit(attention, "--enable", "float16"), half)
    back = edit(half, "--passes", "float32")
    assert sorted(node.op_type for node in back.graph.node) == sorted(node.op_type for node in plain.graph.node)
    feed = judge.feeds_for(attention, back)[0]
    assert judge.difference(session(plain).run(None, feed), session(back).run(None, feed)) < 2e-3


@pytest.mark.parametrize("order", ["float16,io-types", "io-types,float16"])
def test_float16_throughout_needs_no_cast(tmp_path, order):
    source = save(tmp_path, "g (float[N,4] x) => (float[N,4] y) { t = MatMul(x, w) y = Relu(t) }", w=(4, 4))
    types = [f"--set=io-types.{side}=float32: float16" for side in ("inputs", "outputs")]
    model = edit(source, "--passes", order, *types)
    assert [(node.op_type, *node.output) for node in model.graph.node] == [("MatMul", "t"), ("Relu", "y")]
    assert ports([*model.graph.input, *model.graph.output]) == ["%x[FLOAT16, Nx4]", "%y[FLOAT16, Nx4]"]


def test_bodies_share_one_float16_weight(tmp_path):
    text = """g (float[N,64] x, bool c) => (float[N,64] y) <int64 trips = {3}> {
      y = If<then_branch = a () => (float[N,64] p) { p = MatMul(x, w) }, else_branch = b () => (float[N,64] q) {
        c2 = Not(c)
        q = Loop<body = l (int64 i, bool on, float[N,64] s) => (bool go, float[N,64] t) {
          go = Identity(on)
          t = MatMul(s, w)
        }>(trips, c2, x)
      }>(c)
    }"""
    source = save(tmp_path, text, w=(64, 64))
    fine, text = check_edits.check_float16(check_edits.Subject(str(GRAFT), source, tmp_path))
    assert fine, text


def test_float16_leaves_every_trap_valid(tmp_path):
    run_graft("run", *TRAPS, "--out-dir", tmp_path, "--passes", "float16")
    for trap in TRAPS:
        before, after = judge.load(trap), judge.load(tmp_path / trap.name)
        assert not judge.checker_error(tmp_path / trap.name, after) or judge.checker_error(trap, before), trap.name
        assert not {"inputs changed", "outputs changed"} & set(judge.structure_faults(before, after)), trap.name


def test_int32_inputs_give_the_same(tmp_path):
    text = "g (int64[N] ids) => (float[N,4] y, int64[N] z) { y = Gather(w, ids) z = Mul(ids, ids) }"
    source = save(tmp_path, text, w=(9, 4))
    model = edit(source, "--enable", "io-types", "--set", "io-types.inputs=int64: int32")
    expected = session(source).run(None, {"ids": np.int64([8, -1])})
    assert judge.difference(expected, session(model).run(None, {"ids": np.int32([8, -1])})) == 0


def test_short_forms_take_any_name_and_run_first(tmp_path):
    text = """g (float[N,M] x) => (float[N,M] y) {
      "/a/b.c:0" = Identity(x)
      "é, [d]:1" = Neg("/a/b.c:0")
      y = Identity("é, [d]:1")
    }"""
    flags = ["--input-shape", "/a/b.c:0:2,width", "--inputs", "/a/b.c:0", "--outputs", "é, [d]:1"]
    model = edit(save(tmp_path, text), *flags)
    assert ports(model.graph.input) == ["%/a/b.c:0[FLOAT, 2xwidth]"]
    assert ports(model.graph.output) == ["%é, [d]:1[FLOAT, 2xwidth]"]


@pytest.mark.parametrize("role", ["input", "output"])
def test_a_cut_at_an_unknown_rank_warns(tmp_path, role):
    source = save(tmp_path, "g (float[N,3] x) => (float[1,?] y) { r = Squeeze(x) y = Flatten<axis=0>(r) }")
    done = run_graft("run", source, "-o", tmp_path / "cut.onnx", f"--{role}s", "r")
    assert f"the {role} 'r' is declared without a shape" in done.stderr


def test_passes_join_before_and_after_the_repeated_stage():
    flags = ["--enable=float16,freeze-initializers,lrn-bias", "--outputs=y", "--input-shape=x:1"]
    stages = json.loads(run_graft("plan", "--json", *flags).stdout)["stages"]
    names = [[step["pass"] for step in stage["passes"]] for stage in stages]
    assert names[:3] == [["extract"], ["input-shapes"], ["freeze-initializers"]]
    assert "lrn-bias" in names[-2]
    assert names[-1] == ["float16"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["1,3"], "write it as NAME:1,3,224,224"),
        (["x:1", "x:2"], "'x' has a shape already"),
        (["x:1,,3"], "--input-shape: '' is not a size"),
        (["x:-2"], "'-2' is not a size"),
        (["x:99999999999999999999"], "is not a size"),
        (["x:" + "1," * 32 + "1"], "at most 32 axes"),
    ],
)
def test_bad_shapes_are_usage_errors(flags, message):
    assert message in run_graft("plan", *(f"--input-shape={flag}" for flag in flags), status=2).stderr


def test_summary_names_freeze_initializers(tmp_path):
    source = save(tmp_path, "g (float[4] x, float[4] w) => (float[4] y) { t = Neg(w) y = Mul(x, t) }", w=(4,))
    assert "--enable freeze-initializers" in run_graft("run", source, "-o", tmp_path / "a.onnx").stdout
    summary = run_graft("run", source, "-o", tmp_path / "a.onnx", "--enable", "freeze-initializers").stdout
    assert "override" not in summary
    model = onnx.load(tmp_path / "a.onnx")
    assert [value.name for value in model.graph.input] == ["x"]
    assert [node.op_type for node in model.graph.node] == ["Mul"]


def test_edits_before_ir_4_keep_weights_among_the_inputs(tmp_path):
    text = "g (float[N,4] x, float[4] v, float[4] w) => (float[N,4] y) { t = Mul(x, v) u = Add(t, w) y = Relu(u) }"
    source = save(tmp_path, text, '<ir_version: 3, opset_import: ["" : 8]>', v=(4,), w=(4,))
    model = edit(source, "-p", "none", "--inputs=t", "--input-shape=t:1,4")
    assert ports(model.graph.input) == ["%t[FLOAT, 1x4]", "%w[FLOAT, 4]"]
    assert session(edit(source, "--passes=float16")).run(None, {"x": np.ones((1, 4), np.float32)})[0].shape == (1, 4)


def test_strip_metadata_reaches_everything(tmp_path):
    text = """g (float[4] x, bool c) => (float[4] y) <float[4] t> {
      t = my.F(x)
      y = If<then_branch = a () => (float[4] p) { p = Add(t, w) }, else_branch = b () => (float[4] q) { q = Neg(t) }>(c)
    }
    <domain: "my", opset_import: ["" : 17]> F (a) => (b) { b = Relu(a) }"""
    source = save(tmp_path, text, '<ir_version: 10, opset_import: ["" : 17, "my" : 1]>', w=(4,))
    model = onnx.load(source)

    def annotate(message):
        for field, value in message.ListFields():
            for child in [] if not field.message_type else [value] if hasattr(value, "ListFields") else value:
                annotate(child)
        if hasattr(message, "doc_string"):
            message.doc_string = "secret"
        if hasattr(message, "metadata_props"):
            message.metadata_props.add(key="trace", value="secret")

    annotate(model)
    model.metadata_props.add(key="labels", value="cat,dog")
    onnx.save(model, source)
    stripped = edit(source, "--passes=strip-metadata", "--set=strip-metadata.keep=labels")
    assert b"secret" not in stripped.SerializeToString()
    assert [(entry.key, entry.value) for entry in stripped.metadata_props] == [("labels", "cat,dog")]
    assert judge.judge(source, source.with_name("out.onnx"))["faults"] == ["metadata lost"]


# OpenVINO IR

IMAGE = np.random.default_rng(0).normal(size=(2, 3, 8, 8)).astype(np.float32)


def ir_network(folder, half=False):
    x = ir.parameter([-1, 3, -1, -1])
    middle = op.relu(ir.conv(x, ir.weights(32, 3, 3, 3)))
    middle.output(0).set_names({"middle"})
    normal = op.mvn(ir.conv(middle, ir.weights(8, 32, 3, 3)), ir.i64([2, 3]), True, 1e-5, "inside_sqrt")
    model = ir.model_of([x], op.softmax(normal, 1))
    model.set_rt_info("secret", "trace")
    return ir.save(model, folder, half)


def ir_edit(source, name, *arguments):
    run_graft("run", source, "-o", source.with_name(name), *arguments)
    return source.with_name(name)


def ir_run(path, **feed):
    compiled = ov.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1})
    return {name: data for port, data in compiled(feed).items() for name in port.names}


def test_ir_halves_with_pinned_shapes(tmp_path):
    source = ir_network(tmp_path)
    first = ir_edit(source, "first.xml", "--outputs=middle", "--input-shape=x:2,3,8,8")
    second = ir_edit(source, "second.xml", "--inputs=middle")
    assert list(ov.Core().read_model(first).output("middle").shape) == [2, 32, 8, 8]
    actual = ir_run(second, **ir_run(first, x=IMAGE))
    assert judge.difference(ir_run(source, x=IMAGE)["y0"], actual["y0"]) < 1e-4


def test_ir_names_types_and_metadata(tmp_path):
    source = ir_network(tmp_path)
    types = [f"--set=io-types.{side}=float32: float16" for side in ("inputs", "outputs")]
    flags = ["--passes=rename,io-types,strip-metadata", "--set=rename.names=x: image, y0: p, middle: m", *types]
    result = ir_edit(source, "out.xml", *flags)
    model = ov.Core().read_model(result)
    assert [(port.names, port.element_type) for port in (*model.inputs, *model.outputs)] == [
        ({"image"}, ov.Type.f16),
        ({"p"}, ov.Type.f16),
    ]
    text = result.read_text()
    assert 'names="m"' in text
    assert "secret" not in text
    actual = ir_run(result, image=IMAGE.astype(np.float16))["p"].astype(np.float32)
    assert judge.difference(ir_run(source, x=IMAGE)["y0"], actual) < 0.02


def test_ir_to_float16_and_back(tmp_path):
    source = ir_network(tmp_path)
    half = ir_edit(source, "half.xml", "--passes=float16")
    back = ir_edit(half, "back.xml", "--passes=float32")
    sizes = [path.with_suffix(".bin").stat().st_size for path in (source, half, back)]
    assert sizes == pytest.approx([sizes[0], sizes[0] / 2, sizes[0]], rel=0.02)
    assert ir.layer_counts(back) == ir.layer_counts(source)
    for result in (half, back):
        assert judge.difference(ir_run(source, x=IMAGE)["y0"], ir_run(result, x=IMAGE)["y0"]) < 0.02


def test_ir_with_compressed_weights_computes_in_float32_already(tmp_path):
    summary = run_graft("run", ir_network(tmp_path, half=True), "-o", tmp_path / "out.xml", "--passes=float32").stdout
    assert "no node computes in float16" in summary
