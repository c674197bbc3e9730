"""Whatever a model calls its parts is shown as text: by compare, diff and draw, in a terminal, JSON, DOT and SVG."""

import json
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from onnx import TensorProto, helper

from conftest import run_graft

SVG = "{http://www.w3.org/2000/svg}"
# Each name, and how it is shown.
NAMES = {
    b'q"]; z [x="': 'q"]; z [x="',
    b"a\\N\\G\\n\\\\b\\": "a\\N\\G\\n\\\\b\\",
    b"<b>x</b>]]>": "<b>x</b>]]>",
    b"&lt;&#65;&": "&lt;&#65;&",
    b"one\ntwo\r": "one\\x0atwo\\x0d",
    b"\x1b[31m\x7f": "\\x1b[31m\\x7f",
    b"bad\xff\xc3": "bad\\xff\\xc3",
    "\u202eright".encode(): "\\xe2\\x80\\xaeright",
    "größe %s%n".encode(): "größe %s%n",
}


def save(path, op):
    """A chain with one value of each name. Protobuf takes only UTF-8, so the names are put in afterwards."""
    marks = [chr(ord("A") + i) * len(name) for i, name in enumerate(NAMES)]
    nodes = [helper.make_node(op, [a], [b]) for a, b in pairwise(marks)]
    ends = [helper.make_tensor_value_info(mark, TensorProto.FLOAT, [8]) for mark in marks]
    graph = helper.make_graph(nodes, "g", ends[:1], ends[1:])
    data = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()
    for mark, name in zip(marks, NAMES, strict=True):
        data = data.replace(mark.encode(), name)
    path.write_bytes(data)
    return path


@pytest.fixture
def models(tmp_path):
    return save(tmp_path / 'a<i>"\\N.onnx', "Neg"), save(tmp_path / "b.onnx", "Relu")


@pytest.mark.parametrize("command", [["diff"], ["compare", "--inner"]])
def test_terminal_and_json(command, models):
    result = run_graft(*command, *models, status=None)
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    for name, shown in list(NAMES.items())[1:]:
        assert (name.decode(errors="replace") if b"\xff" in name else shown) in result.stdout
    text = run_graft(*command, *models, "--json", status=None).stdout
    assert text.isascii()
    report = json.loads(text)
    names = [entry["name"] for entry in report.get("added") or report["outputs"]]
    assert names == [name.decode(errors="replace") for name in NAMES][1:]


def test_dot_and_svg(models, tmp_path):
    a, b = models
    assert run_graft("draw", b, "--against", a).stdout.replace("\n", "").isprintable()
    run_graft("draw", b.name, "--against", a.name, "-o", "out.svg", cwd=tmp_path)
    svg = ElementTree.parse(tmp_path / "out.svg")
    assert {text.text for text in svg.iter(SVG + "text")} >= {*NAMES.values(), f"against {a.name}"}
    boxes = [group for group in svg.iter(SVG + "g") if group.get("class") == "node"]
    assert len(boxes) == 1 + 3 * (len(NAMES) - 1)


@pytest.mark.parametrize("name", NAMES)
def test_overview_and_costs(name, tmp_path):
    """The name is that of a module, an axis and an op."""
    mark = "Z" * len(name)
    nodes = [helper.make_node("MatMul", ["x", "x"], ["a"], f"/{mark}/MatMul"), helper.make_node(mark, ["a"], ["y"])]
    x, y = (helper.make_tensor_value_info(end, TensorProto.FLOAT, [mark, 2, 2]) for end in "xy")
    model = helper.make_model(helper.make_graph(nodes, "g", [x], [y]), opset_imports=[helper.make_opsetid("", 18)])
    path = tmp_path / "in.onnx"
    path.write_bytes(model.SerializeToString().replace(mark.encode(), name))
    for command in (["info", path], ["run", path, "-o", tmp_path / "out.onnx"], ["draw", "--overview", path]):
        assert run_graft(*command).stdout.replace("\n", "").isprintable()
    for flags in ([], ["--changes", "--against", save(tmp_path / "old.onnx", "Neg")]):
        run_graft("draw", "--overview", path, *flags, "-o", tmp_path / "out.svg")
        assert NAMES[name] in "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_other_renderings(suffix, magic, models, tmp_path):
    run_graft("draw", models[1], "-o", tmp_path / f"out.{suffix}")
    assert (tmp_path / f"out.{suffix}").read_bytes().startswith(magic)
