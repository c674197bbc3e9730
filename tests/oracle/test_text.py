"""The text format against onnx.parser and onnx.printer."""

import json
import random
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import TRAPS, backend_cases

FIXED_SIZE_TYPES = [kind for kind in TensorProto.DataType.values() if kind not in (0, TensorProto.STRING)]


def tensor_meaning(tensor):
    if tensor.data_type == TensorProto.STRING:
        return list(tensor.dims), list(tensor.string_data)
    return tensor.data_type, list(tensor.dims), numpy_helper.to_array(tensor).tobytes()


def attribute_meaning(attribute):
    if attribute.ref_attr_name:
        return attribute.type, "@", attribute.ref_attr_name
    value = helper.get_attribute_value(attribute)
    if attribute.type == attribute.TENSOR:
        return tensor_meaning(value)
    return attribute.type, graph_meaning(value) if attribute.type == attribute.GRAPH else repr(value)


def node_meaning(node):
    attributes = [(attribute.name, attribute_meaning(attribute)) for attribute in node.attribute]
    return node.name, node.domain, node.op_type, node.overload, list(node.input), list(node.output), attributes


def graph_meaning(graph):
    def ports(values):
        return [(value.name, onnx.printer.to_text(helper.make_graph([], "g", [value], []))) for value in values]

    return {
        "inputs": ports(graph.input),
        "outputs": ports(graph.output),
        "declared": sorted(ports(graph.value_info)),
        "stored": [(tensor.name, tensor_meaning(tensor)) for tensor in graph.initializer],
        "nodes": [node_meaning(node) for node in graph.node],
    }


def function_meaning(function):
    return (
        (function.domain, function.name, function.overload, function.doc_string),
        (list(function.input), list(function.output), list(function.attribute), list(function.opset_import)),
        [(default.name, attribute_meaning(default)) for default in function.attribute_proto],
        [node_meaning(node) for node in function.node],
    )


def meaning(model):
    """All that the syntax can say, however it is stored."""
    fields = ("ir_version", "producer_name", "producer_version", "domain", "model_version", "doc_string")
    return {
        "header": [getattr(model, field) for field in fields],
        "metadata": [(entry.key, entry.value) for entry in model.metadata_props],
        "imports": [(entry.domain, entry.version) for entry in model.opset_import],
        "name": model.graph.name,
        "functions": [function_meaning(function) for function in model.functions],
        **graph_meaning(model.graph),
    }


def parse(path):
    return onnx.parser.parse_model(path.read_bytes().decode())


@pytest.fixture
def convert(graft, tmp_path):
    """Has graft read a ModelProto or text and write the format of `suffix`."""

    def run(source, suffix, status=0):
        is_text = isinstance(source, str)
        path, output = tmp_path / ("in.onnxtxt" if is_text else "in.onnx"), tmp_path / f"out{suffix}"
        path.write_bytes(source.encode() if is_text else source.SerializeToString())
        result = graft("run", path, "-p", "none", "-o", output, status=status)
        if status:
            assert not output.exists()
            return result.stderr
        return parse(output) if suffix == ".onnxtxt" else onnx.load(output)

    return run


def convert_all(graft, sources, folder):
    """Rewrites text files in one process. They keep their names."""
    graft("run", *sources, "-p", "none", "--out-dir", folder)


def model_of(nodes=(), initializers=(), **options):
    outputs = [helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims) for tensor in initializers]
    graph = helper.make_graph(nodes, "g", [], outputs, initializers, **options)
    return helper.make_model(graph, ir_version=13, opset_imports=[helper.make_opsetid("", 25)])


def sample_tensor(kind, count=5):
    dtype = helper.tensor_dtype_to_np_dtype(kind)
    values = np.random.default_rng(kind).uniform(0.5, 100, count) * np.resize([1, -1], count)
    if kind in (TensorProto.COMPLEX64, TensorProto.COMPLEX128):
        values = values + 1j / values
    elif "int" in dtype.name:
        values = values.astype(np.int64)
    elif kind == TensorProto.FLOAT8E8M0:
        values = abs(values)
    return numpy_helper.from_array(values.astype(dtype), f"t{kind}_{count}")


@pytest.mark.parametrize("share", range(2))
def test_backend_cases_parse_to_the_same_graph(graft, tmp_path, share):
    for folder in backend_cases()[share::2]:
        graft("run", folder / "model.onnx", "-p", "none", "-o", tmp_path / "out.onnxtxt")
        assert meaning(parse(tmp_path / "out.onnxtxt")) == meaning(onnx.load(folder / "model.onnx")), folder.name


def test_reads_what_the_printer_writes(graft, tmp_path):
    folders = backend_cases() + backend_cases("simple") + backend_cases("pytorch-*")
    paths = [tmp_path / f"{folder.parent.name}-{folder.name}.onnxtxt" for folder in folders]
    for folder, path in zip(folders, paths, strict=True):
        path.write_text(onnx.printer.to_text(onnx.load(folder / "model.onnx")))
    convert_all(graft, paths, tmp_path / "out")
    for path in paths:
        assert meaning(parse(tmp_path / "out" / path.name)) == meaning(parse(path)), path.name


def test_refuses_what_the_printer_leaves_out(convert):
    raw, typed = sample_tensor(TensorProto.INT8), helper.make_tensor("t", TensorProto.FLOAT16, [1], [1.0])
    for tensor, cause in [(raw, "'...' stands for"), (typed, "onnx.printer leaves out")]:
        for model in model_of(initializers=[tensor]), model_of([helper.make_node("Constant", [], ["y"], value=tensor)]):
            assert cause in convert(onnx.printer.to_text(model), ".onnxtxt", status=1)


def test_traps(graft, tmp_path):
    convert_all(graft, TRAPS, tmp_path)
    for trap in TRAPS:
        assert meaning(parse(tmp_path / trap.name)) == meaning(parse(trap)), trap.name


def test_every_element_type_keeps_its_bits(convert, tmp_path):
    tensors = [sample_tensor(kind, count) for kind in FIXED_SIZE_TYPES for count in (0, 5, 4099)]
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, 3.4028235e38, 1.1754944e-38, 0.1, 16777217]
    tensors += [numpy_helper.from_array(np.array(edges, dtype), dtype) for dtype in ("float32", "float64")]
    for dtype in ("int64", "uint64", "uint32"):
        tensors.append(numpy_helper.from_array(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype), dtype))
    tensors.append(helper.make_tensor("words", TensorProto.STRING, [3], [b"", 'é "\\\r\n#'.encode(), b"\x1b"]))
    model = model_of(initializers=tensors)
    assert meaning(convert(model, ".onnxtxt")) == meaning(model)
    assert meaning(convert((tmp_path / "out.onnxtxt").read_bytes().decode(), ".onnx")) == meaning(model)


def test_floats_get_the_digits_of_printf(convert, tmp_path):
    def spelled(number):
        return next(text for digits in range(6, 10) if np.float32(text := f"{float(number):.{digits}g}") == number)

    powers = np.float32([2.0**i for i in range(-125, 128)] + [10.0**i for i in range(-37, 39)])
    normal = np.random.default_rng(0).integers(1 << 23, 254 << 23, 20000, np.uint32).view(np.float32)
    halves = np.arange(0, 0x7C00, 3, np.uint16).view(np.float16).astype(np.float32)
    numbers = np.concatenate([powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), normal, -halves])
    convert(model_of(initializers=[numpy_helper.from_array(numbers, "w")]), ".onnxtxt")
    written = re.search(r"= \{(.*?)\}", (tmp_path / "out.onnxtxt").read_text())[1]
    assert written.split(", ") == [spelled(number) for number in numbers]


def test_subnormals_survive(convert, graft, tmp_path):
    tiny = {"f": np.array([1e-45, -3e-39], np.float32), "d": np.array([5e-324, -2.2e-308])}
    model = model_of(initializers=[numpy_helper.from_array(numbers, name) for name, numbers in tiny.items()])
    onnx.save(model, tmp_path / "tiny.onnx")
    graft("run", tmp_path / "tiny.onnx", "-p", "none", "-o", tmp_path / "tiny.onnxtxt")
    assert meaning(convert((tmp_path / "tiny.onnxtxt").read_text(), ".onnx")) == meaning(model)
    assert meaning(onnx.load(tmp_path / "tiny.onnxtxt")) == meaning(model)


EVERY_FORM = r"""<ir_version: 10, opset_import: ["" : 21, "a.b" : 1], producer_name: "p", producer_version: "1",
 domain: "d", model_version: -3, doc_string: "two
lines", metadata_props: ["k" : "1", "k" : "é"]>
"the graph" (float[N,"a b",?] "float", seq(map(int64, float[])) s, optional(bool) o, sparse_tensor(int8[2]) p,
    float[2] d = {1e-3, -2}) => (float[] "x\"y") <int64 k = {7}, float[N] t> {
  ["a/b"] t, "", u = a.b.F:one<e: ints = [], f: float = 2, g = [0.5, 1], h = -inf, s = ["a", "#"]>("float", , k)
  "x\"y" = a.b.G(t) <y = seq(float[2]), z = int4[3] named = {241, 7}, body = b (i) => (j) { j = Add(i, u) }>
}
<domain: "a.b", overload: "one", opset_import: ["" : 21], doc_string: "doc">
F <f, alpha: float = 0.25> (x, y, z) => (r, q, w) {
  r = LeakyRelu<alpha: float = @alpha>(x)
  q, w = Split<num_outputs = 2>(x)
}
"""
OLD_IR = """<ir_version: 3, opset_import: ["" : 8]>
g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }"""


@pytest.mark.parametrize("text", [EVERY_FORM, OLD_IR], ids=["every-form", "old-ir"])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_syntax(convert, text, saved):
    expected = onnx.parser.parse_model(text)
    assert meaning(convert(saved(text), ".onnxtxt")) == meaning(expected)
    assert graph_meaning(convert(saved(text), ".onnx").graph) == graph_meaning(expected.graph)


def test_printer_forms_that_the_parser_rejects(convert):
    body = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "a/b", [], [onnx.ValueInfoProto(name="y")])
    tensor = helper.make_tensor("named", TensorProto.STRING, [0], [])
    options = {"bodies": [body, body], "tensors": [tensor, sample_tensor(TensorProto.INT32)], "a-b": 1}
    node = helper.make_node("aten::op", ["x"], ["float"], domain="my-org.v1.0+cpu", **options)
    model = model_of([node], [numpy_helper.from_array(np.float32(1), "x")])
    [read] = convert(onnx.printer.to_text(model), ".onnx").graph.node
    attributes = {attribute.name: attribute for attribute in read.attribute}
    assert (read.domain, read.op_type, read.output, attributes["a-b"].i) == (node.domain, node.op_type, ["float"], 1)
    assert [graph.name for graph in attributes["bodies"].graphs] == ["a/b", "a/b"]
    assert list(map(tensor_meaning, attributes["tensors"].tensors)) == list(map(tensor_meaning, options["tensors"]))


def test_external_data(convert, tmp_path):
    model = model_of(initializers=[sample_tensor(TensorProto.FLOAT), sample_tensor(TensorProto.INT8)])
    expected = meaning(model)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    text = onnx.printer.to_text(onnx.load(tmp_path / "m.onnx", load_external_data=False))
    assert '"location": "weights"' in text
    assert meaning(convert(text, ".onnxtxt")) == expected


def test_refuses_to_drop_meaning(convert):
    values, indices = sample_tensor(TensorProto.FLOAT, 1), numpy_helper.from_array(np.array([2]))
    sparse = helper.make_sparse_tensor(values, indices, [4])
    trained = model_of(initializers=[values])
    trained.training_info.add().update_binding.add(key=values.name, value="next")
    annotated = model_of(initializers=[values])
    annotated.graph.quantization_annotation.add(tensor_name=values.name)
    opaque = model_of()
    opaque.graph.input.add(name="handle").type.opaque_type.name = "h"
    for model, cause in [
        (model_of(sparse_initializer=[sparse]), "sparse"),
        (model_of([helper.make_node("Constant", [], ["y"], sparse_value=sparse)]), "sparse_value"),
        (model_of([helper.make_node("Op", [], ["y"], domain="local", parts=[values])]), "list of tensors"),
        (trained, values.name),
        (annotated, values.name),
        (opaque, "handle"),
    ]:
        assert re.search(f"text syntax cannot hold .*{cause}", convert(model, ".onnxtxt", status=1))


def test_damaged_text_is_read_or_refused(graft, tmp_path):
    text, rng = EVERY_FORM.encode(), random.Random(0)
    for index in range(300):
        start = rng.randrange(len(text))
        rest = text[start + rng.randrange(4) :] if index % 3 else b""
        (tmp_path / f"{index}.onnxtxt").write_bytes(text[:start] + bytes(rng.choices(text, k=index % 2)) + rest)
    result = graft("run", *tmp_path.glob("*.onnxtxt"), "-p", "none", "--out-dir", tmp_path / "out", "--json", status=1)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(records) == 300
    assert {record["status"] for record in records} == {"ok", "failed"}
