"""The transformer pipeline on a decoder layer, in ONNX Runtime, with queries that see no key."""

import re
from collections import Counter

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest

import judge
from conftest import session

LAYER = """
<ir_version: 10, opset_import: ["" : OPSET]>
layer (float[b,s,16] q3, float[b,s,8] k3, float[b,s,8] v3, float[b,2,past,4] pk, float[b,2,past,4] pv,
       float[1,1,s,2] angles, float[b,1,s,total] mask)
=> (float[b,s,16] y, float[b,2,n,4] k, float[b,2,n,4] v)
<int64[4] four_heads = {0,0,4,4}, int64[4] two_heads = {0,0,2,4}, int64[1] two = {2}, int64[5] twice = {1,1,2,1,1},
 int64[1] four = {4}, int64[3] flat = {0,0,16}, float root = {2}, float zero = {0}> {
  both = Concat<axis=-1>(angles, angles)
  cos = Cos(both)
  sin = Sin(both)
  q4 = Reshape(q3, four_heads)
  k4 = Reshape(k3, two_heads)
  v4 = Reshape(v3, two_heads)
  qt = Transpose<perm=[0,2,1,3]>(q4)
  kt = Transpose<perm=[0,2,1,3]>(k4)
  vt = Transpose<perm=[0,2,1,3]>(v4)
  q = TURN(qt)
  kn = TURN(kt)
  k = Concat<axis=2>(pk, kn)
  v = Concat<axis=2>(pv, vt)
  batch = Shape<end=1>(k)
  rest = Shape<start=2>(k)
  all = Concat<axis=0>(batch, four, rest)
  kr = REPEAT(k)
  vr = REPEAT(v)
  keys = Transpose<perm=[0,1,3,2]>(kr)
  product = MatMul(q, keys)
  scaled = Div(product, root)
  scores = Add(scaled, mask)
  weights = Softmax(scores)
  bad = IsNaN(weights)
  guarded = Where(bad, zero, weights)
  o = MatMul(WEIGHTS, vr)
  ot = Transpose<perm=[0,2,1,3]>(o)
  y = Reshape(ot, flat)
}
"""
TURN = """{x}a, {x}b = Split<axis=-1, num_outputs=2>({x})
  {x}n = Neg({x}b)
  {x}j = Concat<axis=-1>({x}n, {x}a)
  {x}c = Mul({x}, cos)
  {x}s = Mul({x}j, sin)
  {y} = Add({x}c, {x}s)"""
REPEAT = """{x}u = Unsqueeze({x}, two)
  {x}e = Expand({x}u, twice)
  {y} = Reshape({x}e, all)"""


def layer(opset, weights):
    text = LAYER.replace("OPSET", str(opset)).replace("WEIGHTS", weights)
    for name, template in (("TURN", TURN), ("REPEAT", REPEAT)):
        text = re.sub(rf"(\w+) = {name}\((\w+)\)", lambda call, t=template: t.format(y=call[1], x=call[2]), text)
    return onnx.parser.parse_model(text)


def feed(batch, new, past):
    rng = np.random.default_rng(0)
    shapes = {"q3": (batch, new, 16), "k3": (batch, new, 8), "v3": (batch, new, 8), "angles": (1, 1, new, 2)}
    shapes |= {"pk": (batch, 2, past, 4), "pv": (batch, 2, past, 4), "mask": (batch, 1, new, past + new)}
    values = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    rows = values["mask"][0, 0]
    rows[0] = -np.inf
    rows[1:3] = np.finfo(np.float32).min
    rows[2:, 1] = -np.inf
    return values


@pytest.mark.parametrize(("opset", "raised"), [(18, 23), (24, 24)])
@pytest.mark.parametrize("weights", ["weights", "guarded"])
def test_a_decoder_layer_becomes_three_nodes_and_keeps_its_masked_rows(graft, tmp_path, opset, raised, weights):
    original = layer(opset, weights)
    onnx.save(original, tmp_path / "layer.onnx")
    graft(
        "run",
        tmp_path / "layer.onnx",
        "-p",
        "transformer",
        "--trust-dim-names",
        "--verify",
        "-o",
        tmp_path / "fused.onnx",
    )
    fused = onnx.load(tmp_path / "fused.onnx")
    onnx.checker.check_model(fused, full_check=True)
    ops = Counter(node.op_type for node in fused.graph.node)
    assert [entry.version for entry in fused.opset_import] == [raised]
    assert [ops[op] for op in ("Attention", "RotaryEmbedding", "MatMul", "Transpose", "Reshape")] == [1, 2, 0, 0, 0]
    for values in (feed(2, 4, 3), feed(1, 5, 0)):
        expected = session(original).run(None, values)
        assert np.isnan(expected[0]).any() == (weights == "weights")
        assert judge.difference(expected, session(fused).run(None, values)) < 1e-5


def test_operands_that_broadcast_or_an_empty_cache_of_another_batch_keep_their_results(graft, tmp_path):
    original = layer(18, "guarded")
    for value in (*original.graph.input, *original.graph.output):
        for dim in value.type.tensor_type.shape.dim:
            dim.ClearField("dim_param")  # ONNX Runtime would reuse buffers by these names.
    onnx.save(original, tmp_path / "layer.onnx")
    graft("run", tmp_path / "layer.onnx", "-p", "transformer", "--verify", "-o", tmp_path / "fused.onnx")
    fused = onnx.load(tmp_path / "fused.onnx")
    ops = Counter(node.op_type for node in fused.graph.node)
    assert [ops[op] for op in ("Attention", "RotaryEmbedding", "MatMul")] == [1, 2, 0]
    usual, alone, empty = feed(2, 4, 3), feed(1, 4, 3), feed(2, 5, 0)
    for values in (
        usual,
        usual | {"q3": alone["q3"]},
        usual | {"q3": usual["q3"][:, :1]},
        usual | {"angles": usual["angles"][:, :, :1]},
        alone | {"mask": usual["mask"]},
        empty | {"pk": empty["pk"][:1], "pv": empty["pv"][:1]},
    ):
        assert judge.difference(session(original).run(None, values), session(fused).run(None, values)) < 1e-5


GELU = "d = Div(x, root) e = Erf(d) a = Add(e, one) m = Mul(x, a) g = Mul(m, half)"


@pytest.mark.parametrize(
    ("nodes", "flags", "opset"),
    [
        ("y = Relu(x)", [], 13),
        ("y = Relu(x)", ["--set", "opset.version=23"], 23),
        (f"{GELU} y = Neg(g)", [], 20),
        (f"{GELU} y = Neg(g)", ["--disable", "gelu-fuse"], 13),
        (f"{GELU} y = Neg(g)", ["--keep", "e"], 13),
        (f"{GELU} y = Floor(g)", [], 13),
        (f"{GELU} y = Neg(x)", [], 13),
    ],
)
def test_the_opset_rises_only_as_far_as_something_is_fused(graft, tmp_path, nodes, flags, opset):
    (tmp_path / "in.onnxtxt").write_text(
        '<ir_version: 7, opset_import: ["" : 13]> g (float[2,3] x) => (float[2,3] y)'
        f"<float root = {{1.4142135}}, float one = {{1}}, float half = {{0.5}}> {{ {nodes} }}"
    )
    graft("run", tmp_path / "in.onnxtxt", "-p", "transformer", *flags, "-o", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    assert [entry.version for entry in result.opset_import] == [opset]
    assert (result.ir_version == 7) == (opset == 13)


# ONNX's inference cannot see through the second Reshape, whose target is computed.
HIDDEN_WIDTH = """
<ir_version: 10, opset_import: ["" : 17]>
g (float[B,S,4] x) => (float[B,S,4] y) <int64[2] rows = {-1,4}, float[4,4] w = {1,0,0,1,0,1,1,0,1,1,0,0,0,1,0,0} INFO> {
  shape = Shape(x)
  flat = Reshape(x, rows)
  product = MatMul(flat, w)
  sums = CumSum(product, axis)
  v = Reshape(sums, shape)
  kt = Transpose<perm=[0,2,1]>(x)
  scores = MatMul(x, kt)
  weights = Softmax(scores)
  o = MatMul(weights, v)
  y = MatMul(o, w)
}
"""


@pytest.mark.parametrize("info", ["", ", float[B,S,unknown] v"])
@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt"])
@pytest.mark.filterwarnings("ignore:The onnxtxt format")
def test_the_width_of_v_is_declared_for_the_inference_of_onnx(graft, tmp_path, info, suffix):
    original = onnx.parser.parse_model(HIDDEN_WIDTH.replace(" INFO", f", int64 axis = {{0}}{info}"))
    onnx.save(original, tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-p", "transformer", "-o", tmp_path / f"out{suffix}")
    fused = onnx.load(tmp_path / f"out{suffix}")
    assert [value.type.tensor_type.shape.dim[-1].dim_value for value in fused.graph.value_info] == [4]
    onnx.checker.check_model(fused, full_check=True)
    values = {"x": np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)}
    assert judge.difference(session(original).run(None, values), session(fused).run(None, values)) < 1e-5
