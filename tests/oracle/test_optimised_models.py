"""Edits of the ops that ONNX Runtime's optimiser writes."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import judge
from conftest import run_graft, session

SHAPES = {"w": [4, 12], "b": [12], "g": [4], "batch": [5, 1, 6, 3], "k": [6, 2, 3]}
NODES = [
    ("2,3,4", "a = LayerNormalization(x, g, g)"),
    ("2,3,4", "a = SimplifiedLayerNormalization(x, g)"),
    ("2,3,4", "a = MS.FusedMatMul<transA=1, transB=1, alpha=0.5>(x, batch)"),
    ("3,4", 'a = MS.FusedGemm<activation="Relu">(x, w, b)'),
    ("1,2,9", 'a = MS.FusedConv<activation="Relu", strides=[2]>(x, k)'),
    ("2,3,4", "a = MS.DynamicQuantizeMatMul(x, codes, step)"),
    ("2,3,4", "q, s, z = DynamicQuantizeLinear(x)  a = MS.MatMulIntegerToFloat(q, codes, s, step, z)"),
    ("2,3,4", "a = MS.Attention<num_heads=2>(x, w, b)"),
    ("2,3,4", "a = MS.Attention<num_heads=1, qkv_hidden_sizes=[2,2,8]>(x, w, b)"),
    ("2,3", 'p = Greater(x, step)  i = Cast<to=6>(p)  a, m = MS.EmbedLayerNormalization(i, "", w, w, "", b, b)'),
]
EDITS = {
    "cut": (["--outputs=a", "--outputs=y"], 1e-5),
    "opset": (["--enable=opset", "--set=opset.version=18"], 1e-5),
    "float16": (["--enable=float16"], 2e-2),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(("shape", "nodes"), NODES)
def test_an_edit_passes_the_op(tmp_path, shape, nodes, edit):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 14, "com.microsoft" : 1]>
        g (float[{shape}] x) => (float[?,?] y) <int8[4,2] codes = {{1,2,3,4,5,6,7,8}}, float step = {{0.1}}> {{
            {nodes.replace("MS.", "com.microsoft.")}  y = Flatten(a) }}""")
    rng = np.random.default_rng(0)
    for name, dims in SHAPES.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.normal(size=dims).astype(np.float32), name))
    onnx.save(model, tmp_path / "in.onnx")
    flags, tolerance = EDITS[edit]
    run_graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *flags)

    edited = onnx.load(tmp_path / "out.onnx")
    feed = {"x": rng.normal(size=[int(extent) for extent in shape.split(",")]).astype(np.float32)}
    results = session(edited, optimise=True).run(None, feed)
    assert judge.difference(session(model).run(None, feed)[0], results[-1]) <= tolerance
    if edit == "cut":
        assert tuple(dim.dim_value for dim in edited.graph.output[0].type.tensor_type.shape.dim) == results[0].shape
