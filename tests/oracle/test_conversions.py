"""What must survive a conversion between formats, or stop it: keep marks, names, and parts that graft only carries."""

import json
import xml.etree.ElementTree as ET
from itertools import permutations

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import pytest
from onnx import TensorProto, helper
from openvino import opset13 as op

from conftest import run_graft, session
from ir_helpers import f32, layer_counts, model_of, parameter, save

HEADER = '<ir_version: 10, opset_import: ["": 18]> '
# Each marked node is one that `simplify` would take out.
MARKED = """g (float[1,1,2,2] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {2}, float[1] b = {1}, float k = {3}> {
  [keep_identity] a = Identity(x)
  [keep_conv] c = Conv(a, w, b)
  d = Add(c, k)
  [keep_constant] e = Constant<value = float {5}>()
  f = Neg(e)
  [keep_neg] h = Neg(k)
  i = Mul(d, f)
  y = Max(i, h)
}"""


def convert(source, suffix, *flags):
    result = source.with_name(f"{source.stem}-next{suffix}")
    run_graft("run", source, "-o", result, *(flags or ["-p", "none"]))
    return result


def refusal(source, suffix, *flags):
    before = set(source.parent.iterdir())
    message = run_graft("run", source, "-o", source.with_name("out" + suffix), "-p", "none", *flags, status=1).stderr
    assert set(source.parent.iterdir()) == before
    return message


def marked_names(path):
    nodes = onnx.load(path).graph.node
    return {node.name or node.output[0] for node in nodes if "graft.keep" in {e.key for e in node.metadata_props}}


@pytest.fixture
def marked(tmp_path):
    model = onnx.parser.parse_model(HEADER + MARKED)
    for node in model.graph.node:
        if node.name:
            node.metadata_props.add(key="graft.keep", value="1")
    onnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


@pytest.mark.parametrize("route", [[".onnxtxt"], [".xml"], *permutations([".onnxtxt", ".xml"]), [".onnxtxt"] * 2])
def test_keep_mark_survives_every_route(marked, route):
    path = marked
    for suffix in route:
        path = convert(path, suffix, "-p", "simplify")
        if suffix == ".onnxtxt":
            onnx.checker.check_model(onnx.parser.parse_model(path.read_text()))
        else:
            ov.Core().read_model(path)
    result = convert(convert(path, ".onnx"), ".onnx", "-p", "simplify")
    names = marked_names(result)
    assert names >= {"keep_identity", "keep_conv", "keep_neg"}
    assert names & {"keep_constant", "e"}
    assert [node.op_type for node in onnx.load(result).graph.node].count("Neg") == 2
    # IR has a layer of its own for the bias, which is part of the kept node.
    assert len(names) == (5 if ".xml" in route else 4)
    feed = {"x": np.arange(4, dtype=np.float32).reshape(1, 1, 2, 2)}
    np.testing.assert_array_equal(session(result).run(None, feed), session(marked).run(None, feed))


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt"])
def test_marked_const_layer_stays_marked(suffix, tmp_path):
    x, constant = parameter([2]), f32([1, 2])
    constant.rt_info["user_datagraft.keep"] = "1"  # OpenVINO saves it without the prefix.
    source = save(model_of([x], op.add(x, op.exp(constant))), tmp_path)
    counts = layer_counts(convert(convert(source, suffix), ".xml", "-p", "simplify"))
    assert counts == {"Add": 1, "Exp": 1}


def test_keep_mark_survives_strip_metadata(marked):
    assert marked_names(convert(marked, ".onnx", "--passes", "strip-metadata")) == marked_names(marked)


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt", ".xml"])
def test_keep_flag_leaves_no_mark(suffix, tmp_path):
    onnx.save(onnx.parser.parse_model(HEADER + MARKED), tmp_path / "m.onnx")
    assert b"graft.keep" not in convert(tmp_path / "m.onnx", suffix, "--keep", "keep_neg").read_bytes()


def test_keep_mark_in_bodies_and_functions(tmp_path):
    (tmp_path / "m.onnxtxt").write_text("""<ir_version: 10, opset_import: ["": 18, "local": 1]>
        g (bool c, float x) => (float y) {
          y = If(c) <then_branch = t () => (float p) { p = local.F(x) }, else_branch = e () => (float q) {
            q = Neg(x)  # graft.keep
          }>  #graft.keep  # and a remark
        }
        <domain: "local", opset_import: ["": 18]>
        F (a) => (b) {
          t = Abs(a)  # graft.keep is not meant here
          b = Neg(t)  # graft.keep
        }""")
    model = onnx.load(convert(convert(tmp_path / "m.onnxtxt", ".onnxtxt"), ".onnx"))
    (branch,) = model.graph.node
    nodes = [branch, *(attribute.g.node[0] for attribute in branch.attribute), *model.functions[0].node]
    assert [len(node.metadata_props) for node in nodes] == [1, 0, 1, 0, 1]


def test_misplaced_mark_is_refused(tmp_path):
    (tmp_path / "m.onnxtxt").write_text(HEADER + "g (float x) => (float y) { t = Abs(x)\r# graft.keep\ry = Neg(t) }")
    assert "m.onnxtxt:2:1: the mark '# graft.keep' belongs after a node" in refusal(tmp_path / "m.onnxtxt", ".onnx")


CARRIED = {
    "a node's device configuration": lambda model: model.graph.node[0].device_configurations.add(configuration_id="c"),
    "device configurations": lambda model: model.configuration.add(name="c", num_devices=2),
    "training information": lambda model: model.training_info.add().algorithm.node.add(op_type="Constant"),
    "annotation": lambda model: model.graph.quantization_annotation.add(tensor_name="y"),
}


@pytest.mark.parametrize("suffix", [".onnxtxt", ".xml"])
@pytest.mark.parametrize("cause", CARRIED)
def test_what_only_onnx_holds_is_refused(cause, suffix, tmp_path):
    model = onnx.parser.parse_model(HEADER + "g (float x) => (float y) { y = Neg(x) }")
    CARRIED[cause](model)
    onnx.save(model, tmp_path / "m.onnx")
    assert cause in refusal(tmp_path / "m.onnx", suffix)
    run_graft("print", tmp_path / "m.onnx")


PLACES = ["input", "inner", "output", "node", "graph", "key", "value"]


def save_named(folder, names):
    """Protobuf takes only UTF-8, so the names are put in afterwards."""
    at = {place: chr(ord("Q") + i) * len(names.get(place, "....")) for i, place in enumerate(PLACES)}
    nodes = [
        helper.make_node("Relu", [at["input"]], [at["inner"]], at["node"]),
        helper.make_node("Abs", [at["inner"]], [at["output"]]),
    ]
    x, y = (helper.make_tensor_value_info(at[place], TensorProto.FLOAT, [2]) for place in ("input", "output"))
    graph = helper.make_graph(nodes, at["graph"], [x], [y])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(model, {at["key"]: at["value"]})
    data = model.SerializeToString()
    for place, name in names.items():
        data = data.replace(at[place].encode(), name)
    (folder / "m.onnx").write_bytes(data)
    return folder / "m.onnx"


@pytest.mark.parametrize("ending", ["\t\n\r", ",a,", "\\", "\\,", " ", "\x7f\x85", "<&\"'>", "é\U0001f600"])
def test_names_that_xml_can_hold_are_kept(ending, tmp_path):
    names = {place: place + ending for place in PLACES}
    path = convert(save_named(tmp_path, {place: name.encode() for place, name in names.items()}), ".xml")
    assert ET.parse(path).getroot().get("name") == names["graph"]
    model = ov.Core().read_model(path)
    (relu,) = (node for node in model.get_ops() if node.get_type_name() == "Relu")
    ports = [model.input(0), relu.output(0), model.output(0)]
    assert [port.names for port in ports] == [{names[place]} for place in PLACES[:3]]
    assert (relu.friendly_name, model.friendly_name) == (names["node"], names["graph"])
    assert model.get_rt_info(names["key"]).astype(str) == names["value"]
    back = onnx.parser.parse_model(convert(path, ".onnxtxt").read_bytes().decode())
    first, (entry,) = back.graph.node[0], back.metadata_props
    found = [
        *first.input,
        *first.output,
        back.graph.output[0].name,
        first.name,
        back.graph.name,
        entry.key,
        entry.value,
    ]
    assert found == list(names.values())


@pytest.mark.parametrize("place", PLACES)
def test_names_that_a_format_cannot_hold_are_refused(place, tmp_path):
    for name, cause in [(b"a\x01bc", "a control character"), ("a\ufffe".encode(), "U+FFFE")]:
        assert cause in refusal(save_named(tmp_path, {place: name}), ".xml")
    for name, byte in [(b"a\0bc", "0x00"), (b"a\xffbc", "0xFF")]:
        source = save_named(tmp_path, {place: name})
        assert "a NUL or bytes that are not UTF-8" in refusal(source, ".xml")
        assert f'{byte} after "a"' in refusal(source, ".onnxtxt")
        assert name in convert(source, ".onnx").read_bytes()


def test_name_with_a_last_backslash_does_not_swallow_the_next(tmp_path):
    graph = r'g (float x) => (float y) { "a\\" = Neg(x) NAME = Identity("a\\") y = Abs(NAME) }'
    source = tmp_path / "m.onnxtxt"
    source.write_text(HEADER + graph.replace("NAME", "b"))
    model = ov.Core().read_model(convert(source, ".xml"))
    assert {"a\\", "b"} in [node.output(0).names for node in model.get_ops()]
    source.write_text(HEADER + graph.replace("NAME", r'"b\\"'))
    assert "ends with a backslash" in refusal(source, ".xml")


def test_control_character_goes_into_an_ir_only_from_that_ir(tmp_path):
    x = parameter([2], "a\x01")
    source = save(model_of([x], op.relu(x)), tmp_path)
    assert ov.Core().read_model(convert(source, ".xml")).input(0).names == {"a\x01"}
    (tmp_path / "p.yaml").write_text(
        json.dumps({"passes": [{"pass": "rename", "options": {"names": {"y0": "b\x02"}}}]})
    )
    result = run_graft("run", source, "-o", tmp_path / "out.xml", "-p", tmp_path / "p.yaml", status=1)
    assert "a control character" in result.stderr


def test_names_of_axes_survive_text(tmp_path):
    names = ["?batch", "3", "a,b]", "a\tb\x01", "float"]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, names) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", [x], [y])
    onnx.save(helper.make_model(graph), tmp_path / "m.onnx")
    text = convert(tmp_path / "m.onnx", ".onnxtxt")
    for model in onnx.parser.parse_model(text.read_text()), onnx.load(convert(text, ".onnx")):
        assert [*model.graph.input, *model.graph.output] == [x, y]
