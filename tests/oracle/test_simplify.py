"""The default pipeline on the traps and on ONNX's backend cases."""

import json

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import judge
from conftest import TRAPS, backend_cases, session


@pytest.mark.parametrize("trap", TRAPS, ids=lambda path: path.stem)
def test_trap(graft, tmp_path, trap):
    graft("run", trap, "-o", tmp_path / "once.onnx", "--verify")
    assert judge.judge(trap, tmp_path / "once.onnx")["faults"] == []
    graft("run", trap, "-o", tmp_path / "again.onnx")
    graft("run", tmp_path / "once.onnx", "-o", tmp_path / "twice.onnx")
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "once.onnx").read_bytes()
    assert (tmp_path / "twice.onnx").read_bytes() == (tmp_path / "once.onnx").read_bytes()


def test_declared_negative_size_passes_the_checker(graft, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["" : 13]>
        g (float[2,3] x) => (float[N,3] y) { s = Shape(x)  t = Abs(s)  r = Reshape(x, t)  y = Relu(r) }""")
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = -1
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, tmp_path / "in.onnx")
    graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    assert [node.op_type for node in result.graph.node] == ["Relu"]
    onnx.checker.check_model(result, full_check=True)


def read_data(path, declared):
    kind = declared.type.WhichOneof("value")
    proto, convert = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }[kind]
    return convert(proto.FromString(path.read_bytes()))


def read_case(folder):
    model, data = onnx.load(folder / "model.onnx"), folder / "test_data_set_0"
    inputs = judge.fed_inputs(model)
    feed = {value.name: read_data(data / f"input_{i}.pb", value) for i, value in enumerate(inputs)}
    return model, feed, [read_data(data / f"output_{i}.pb", value) for i, value in enumerate(model.graph.output)]


def agrees(expected, actual):
    """Within the tolerance of ONNX's own backend tests."""
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(agrees, expected, actual))
    if expected is None or actual is None:
        return expected is actual
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    return np.allclose(actual, expected, rtol=1e-3, atol=1e-3 if expected.itemsize == 2 else 1e-6, equal_nan=True)


def draws_by_chance(model):
    """Whether it has a random op with no seed, so that any run may or may not give the expected output."""
    ops = ("Bernoulli", "Multinomial", "Random")
    nodes = (node for node in judge.all_nodes(model.graph.node) if node.op_type.startswith(ops))
    return any("seed" not in (attribute.name for attribute in node.attribute) for node in nodes)


def failure(model, feed, expected):
    try:
        return None if agrees(expected, session(model).run(None, feed)) else "other results"
    except Exception as error:  # ONNX Runtime raises many unrelated classes.
        return str(error)[:200]


def with_stored_inputs(model, feed):
    stored = {name: data for name, data in feed.items() if isinstance(data, np.ndarray | np.generic)}
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for value in [value for value in model.graph.input if value.name in stored]:
        if value.type.HasField("tensor_type"):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(stored[value.name]), value.name))
            feed = {name: data for name, data in feed.items() if name != value.name}
            if model.ir_version >= 4:
                model.graph.input.remove(value)
    return model, feed


SHARDS = 4


@pytest.mark.parametrize("shard", range(SHARDS))
def test_backend_cases_keep_their_outputs(graft, tmp_path, shard):
    """A case is left out only if it is random or ONNX Runtime fails it unchanged; `pytest -rP` lists those."""
    (tmp_path / "in").mkdir()
    cases, left_out = {}, []
    for folder in backend_cases()[shard::SHARDS]:
        model, feed, expected = read_case(folder)
        for form, (variant, rest) in {"fed": (model, feed), "stored": with_stored_inputs(model, feed)}.items():
            name = f"{folder.name}-{form}.onnx"
            if draws_by_chance(model) or failure(variant, rest, expected):
                left_out.append(name)
            else:
                cases[name] = rest, expected
                onnx.save(variant, tmp_path / "in" / name)
    print(f"{len(cases)} checked; left out:", *left_out)
    assert len(cases) > 2 * len(left_out)

    result = graft("run", tmp_path / "in", "--out-dir", tmp_path / "out", "--json")
    changed = [record["output"] for record in map(json.loads, result.stdout.splitlines()) if record["rewrites"]]
    assert len(changed) > len(cases) / 3
    failures = {name: failure(tmp_path / "out" / name, *case) for name, case in cases.items()}
    assert {name: cause for name, cause in failures.items() if cause} == {}
