"""The operator set against the onnx package: its schemas, and its backend node cases (select one with -k)."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from conftest import ROOT, backend_cases, run_graft

CASES = backend_cases()
EVALUATED = {}
MESSAGES = {
    "tensor_type": onnx.TensorProto,
    "sequence_type": onnx.SequenceProto,
    "optional_type": onnx.OptionalProto,
}


def read(path, declared):
    return MESSAGES[declared.type.WhichOneof("value")].FromString(path.read_bytes())


def tensors_in(message):
    if isinstance(message, onnx.TensorProto):
        return [message]
    if isinstance(message, onnx.SequenceProto):
        return list(message.tensor_values)
    return [message.tensor_value] if message.HasField("tensor_value") else list(message.sequence_value.tensor_values)


def assert_close(actual, expected):
    assert (actual.data_type, list(actual.dims)) == (expected.data_type, list(expected.dims))
    name = onnx.TensorProto.DataType.Name(expected.data_type)
    actual, expected = numpy_helper.to_array(actual), numpy_helper.to_array(expected)
    if "FLOAT" not in name and name != "DOUBLE":
        np.testing.assert_array_equal(actual, expected)
        return
    # The suite's own tolerances.
    rtol = 2**-6 if name == "BFLOAT16" else 1e-3
    np.testing.assert_allclose(actual.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=1e-7)


def op_types(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from op_types(attribute.g)


def evaluates(case, folder):
    """True for the expected output, False for a refusal that names an op; anything else fails."""
    graph, data = onnx.load(case / "model.onnx").graph, case / "test_data_set_0"
    inputs = [f"--input={value.name}={data}/input_{i}.pb" for i, value in enumerate(graph.input)]
    result = run_graft("eval", case / "model.onnx", *inputs, "--format=pb", "--out-dir", folder, status=None)
    if result.returncode:
        message = result.stderr.replace(str(case), "")
        assert result.returncode == 1 and "Sanitizer" not in message and "runtime error" not in message, message
        assert any(op in message for op in op_types(graph)), message
        return False
    for i, value in enumerate(graph.output):
        actual, expected = (tensors_in(read(where / f"output_{i}.pb", value)) for where in (folder, data))
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    return True


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_kernel_is_right_or_refuses(case, results):
    EVALUATED[case] = False
    EVALUATED[case] = evaluates(case, results / case.name)


def test_kernels_cover_most_cases(results):
    right = sum(EVALUATED[case] if case in EVALUATED else evaluates(case, results / case.name) for case in CASES)
    print(f"{right} of {len(CASES)} cases evaluate")
    assert right >= 0.85 * len(CASES)


def without_hints(case, constant_integers):
    model = onnx.load(case / "model.onnx")
    graph, data = model.graph, case / "test_data_set_0"
    expected = {value.name: read(data / f"output_{i}.pb", value) for i, value in enumerate(graph.output)}
    del graph.value_info[:]
    for value in graph.output:
        value.ClearField("type")
    for i, value in reversed(list(enumerate(graph.input))):
        if constant_integers and value.type.tensor_type.elem_type in (onnx.TensorProto.INT32, onnx.TensorProto.INT64):
            graph.initializer.append(read(data / f"input_{i}.pb", value))
            graph.initializer[-1].name = value.name
            model.ir_version = max(model.ir_version, 4)
            del graph.input[i]
    return model, expected


def graft_claims(value):
    """The element type and extents, None where open, of a tensor or of a container's tensors."""
    dtype, dims = re.match(r"(?:\w+\()*(\w*)(?:\[([^]]*)\])?", value["type"]).groups()
    shape = value["shape"]
    if "(" in value["type"] and dims:
        shape = [int(dim) if dim.isdigit() else dim for dim in dims.split(",")]
    shape = shape and [dim if isinstance(dim, int) else None for dim in shape]
    return dict(onnx.TensorProto.DataType.items()).get(dtype.upper()), shape


def onnx_claims(kind):
    while kind.WhichOneof("value") in ("sequence_type", "optional_type"):
        kind = getattr(kind, kind.WhichOneof("value")).elem_type
    tensor = kind.tensor_type
    shape = [dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim]
    return tensor.elem_type or None, shape if tensor.HasField("shape") else None


def facts(dtype, shape):
    claims = {"dtype": dtype, "rank": None if shape is None else len(shape), **dict(enumerate(shape or []))}
    return {claim for claim in claims.items() if claim[1] is not None}


@pytest.mark.parametrize("constant_integers", [False, True])
def test_inference_is_right_and_precise(constant_integers, tmp_path):
    prepared = {case.name: without_hints(case, constant_integers) for case in CASES}
    for name, (model, _) in prepared.items():
        onnx.save(model, tmp_path / f"{name}.onnx")
    lines = run_graft("info", "--json", "--values", *(f"{name}.onnx" for name in prepared), cwd=tmp_path).stdout
    wrong, vaguer = set(), set()
    for line, (name, (model, expected)) in zip(lines.splitlines(), prepared.items(), strict=True):
        values = {value["name"]: value for value in json.loads(line)["values"]}
        inferred = onnx.shape_inference.infer_shapes(model).graph
        reference = {
            value.name: value.type for value in [*inferred.value_info, *inferred.output] if value.type.ByteSize()
        }
        for output, message in expected.items():
            ours = facts(*graft_claims(values[output]))
            if any(not ours <= facts(tensor.data_type, list(tensor.dims)) for tensor in tensors_in(message)):
                wrong.add(name)
            if not ours >= facts(*onnx_claims(reference.get(output, onnx.TypeProto()))):
                vaguer.add(name)
    print(f"less precise than onnx on {len(vaguer)} of {len(CASES)} cases:", *sorted(vaguer))
    assert not wrong, sorted(wrong)
    assert len(vaguer) <= 0.02 * len(CASES)


def test_signatures_are_those_of_onnx():
    script = ROOT / "scripts/onnx_signatures.py"
    generated = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    assert generated == (ROOT / "plugins/ops/onnx/signatures.inc").read_text()


def test_coverage_table_is_current(tmp_path):
    """Set GRAFT_UPDATE_DOCS=1 to write the table."""
    ops = re.findall(r"#define SIGNATURE_(\w+) \"(\d+)", (ROOT / "plugins/ops/onnx/signatures.inc").read_text())
    for op, since in ops:
        graph = onnx.helper.make_graph([onnx.helper.make_node(op, [], ["y"])], op, [], [])
        opsets = [onnx.helper.make_opsetid("", max(int(since), 7))]
        onnx.save(onnx.helper.make_model(graph, opset_imports=opsets), tmp_path / f"{op}.onnx")
    rows = {}
    for line in run_graft("info", "--json", *tmp_path.iterdir()).stdout.splitlines():
        info = json.loads(line)
        assert not re.search("no plugin|signature", str(info["cannot_infer"])), info
        rows[info["graph"]] = "no" if info["cannot_evaluate"] else "yes"
    table = "| Op | From opset | Kernel |\n|---|---|---|\n"
    table += "".join(f"| {op} | {since} | {rows[op]} |\n" for op, since in ops)
    page = ROOT / "docs/operators.md"
    current = page.read_text().partition("| Op |")[0] + table
    if os.environ.get("GRAFT_UPDATE_DOCS"):
        page.write_text(current)
    assert page.read_text() == current
