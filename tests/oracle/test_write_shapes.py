"""`write-shapes`: every value has a type, which ONNX's strict checker accepts and ONNX Runtime's results have."""

import json
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest

import networks
from conftest import backend_cases, session
from onnx_helpers import is_valid
from random_models import random_case


def graphs_in(graph):
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from graphs_in(attribute.g)


def untyped(model):
    found = []
    for graph in graphs_in(model.graph):
        typed = [info.name for info in (*graph.value_info, *graph.output) if info.type.WhichOneof("value")]
        found += [name for node in graph.node for name in node.output if name and name not in typed]
        assert len({info.name for info in graph.value_info}) == len(graph.value_info)
    return found


def write_all(graft, tmp_path, models, *flags):
    """The results by name. What the checker accepts without the types, it must accept with them."""
    (tmp_path / "in").mkdir()
    for name, model in models.items():
        onnx.save(model, tmp_path / f"in/{name}.onnx")
    graft("run", tmp_path / "in", "--out-dir", tmp_path / "plain", *flags)
    done = graft("run", tmp_path / "in", "--out-dir", tmp_path / "out", "--json", "--enable", "write-shapes", *flags)
    paths = [Path(json.loads(line)["output"]) for line in done.stdout.splitlines()]
    results = {path.stem: onnx.load(path) for path in paths}
    rejected = [name for name, model in results.items() if not is_valid(model)]
    assert not [name for name in rejected if is_valid(onnx.load(tmp_path / f"plain/{name}.onnx"))]
    assert results.keys() == models.keys()
    return results


@pytest.mark.parametrize("pipeline", ["none", "simplify"])
def test_random_graphs(graft, tmp_path, pipeline):
    cases = {str(seed): random_case(seed) for seed in range(300)}
    compared = 0
    for name, model in write_all(graft, tmp_path, {k: case[0] for k, case in cases.items()}, "-p", pipeline).items():
        assert not untyped(model), name
        declared = list(model.graph.value_info)
        model.graph.output.extend(onnx.ValueInfoProto(name=info.name) for info in declared)
        model.graph.ClearField("value_info")
        try:
            results = session(model).run([info.name for info in declared], cases[name][1][0]) if declared else []
        except Exception:  # Not every random graph runs, and the count below shows that most do.
            continue
        for info, result in zip(declared, results, strict=True):
            tensor = info.type.tensor_type
            if tensor.HasField("shape"):
                dims = zip(tensor.shape.dim, result.shape, strict=True)
                assert all(dim.dim_value == size for dim, size in dims if dim.HasField("dim_value")), (name, info)
                assert onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type) == result.dtype
                compared += 1
    assert compared > 1000


def test_the_functions_of_onnx(graft, tmp_path):
    folders = [folder for folder in backend_cases() if "_expanded" in folder.name]
    write_all(graft, tmp_path, {folder.name: onnx.load(folder / "model.onnx") for folder in folders}, "-p", "none")


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt"])
def test_names_stale_entries_and_later_passes(graft, tmp_path, suffix):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[batch,4] x) => (float[batch,4] y) <float[7] t> {
      t = Neg(x)
      y = Softsign(t)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    (tmp_path / "small.yaml").write_text("{opset: 17, ops: [Neg, Abs, Add, Div]}")
    out = tmp_path / f"out{suffix}"
    graft("run", tmp_path / "in.onnx", "-o", out, "--enable", "write-shapes", "--target", tmp_path / "small.yaml")
    model = onnx.load(out)
    assert len(model.graph.node) == 4 and not untyped(model)
    assert {onnx.helper.printable_type(info.type) for info in model.graph.value_info} == {"FLOAT, batchx4"}


def test_axes_of_one_name_may_differ(graft, tmp_path):
    """ONNX Runtime's own inference loses the names at these Reshapes. If it were told them, it would reuse a buffer."""
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[n] a, float[n] b) => (float[k] y) <int64[1] flat = {-1}> {
      a1 = Reshape(a, flat)
      a2 = Neg(a1)
      a3 = ReduceSum(a2)
      b1 = Reshape(b, flat)
      b2 = Add(b1, a3)
      b3 = Softmax(b2)
      y = Concat<axis=0>(b3, a3)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-p", "none", "-o", tmp_path / "out.onnx", "--enable", "write-shapes")
    types = {
        info.name: onnx.helper.printable_type(info.type) for info in onnx.load(tmp_path / "out.onnx").graph.value_info
    }
    assert (types["a2"], types["b2"]) == ("FLOAT, n#2", "FLOAT, n")
    (y,) = session(tmp_path / "out.onnx").run(None, {"a": np.ones(2, "f"), "b": np.ones(4, "f")})
    np.testing.assert_allclose(y, [0.25, 0.25, 0.25, 0.25, -2])


def test_simplify_writes_them_as_onnxsim_does(module):
    assert not untyped(module.simplify(networks.resnet())[0])
    assert not module.simplify(networks.resnet(), skip_shape_inference=True)[0].graph.value_info
