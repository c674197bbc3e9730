"""graft draw ends within seconds or refuses at once, and leaves nothing behind."""

import os
import resource
import select
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from conftest import GRAFT

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>\n'
SVG = "{http://www.w3.org/2000/svg}"


def no_stall():
    """Ends a Graphviz that would take minutes, so that the test fails."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def chain(folder, length, step, functions=""):
    body = " ".join(f"v{i + 1} = {step.format(f'v{i}', i=i)}" for i in range(length))
    (folder / "in.onnxtxt").write_text(f"{HEADER}g (float v0, float mask) => (float v{length}) {{ {body} }}{functions}")
    return folder / "in.onnxtxt"


@pytest.mark.parametrize(("length", "is_whole"), [(50, True), (1000, False)])
def test_each_arrow_is_drawn_or_told(graft, tmp_path, length, is_whole):
    graft("draw", chain(tmp_path, length, "Add({}, mask)"), "--full", "-o", tmp_path / "out.SVG", preexec_fn=no_stall)
    svg = ElementTree.parse(tmp_path / "out.SVG")
    texts = [text.text for text in svg.iter(SVG + "text")]
    told = texts.count("input 1 from mask")
    assert told + sum(group.get("class") == "edge" for group in svg.iter(SVG + "g")) == 2 * length + 1
    assert (told == 0) == is_whole
    assert is_whole or f"to {told} far below" in texts


FUNCTIONS = "".join(
    f'\n<domain: "local", opset_import: ["" : 21]> f{i} (a) => (b) {{ b = Neg(a) }}' for i in range(700)
)


@pytest.mark.parametrize(
    ("length", "step", "functions", "suffix", "cause"),
    [
        (6000, "Neg({})", "", "svg", "6003 boxes"),
        (1000, "Sum(" + "{0}, " * 9 + "{0})", "", "pdf", "10001 arrows"),
        (700, "local.f{i}({})", FUNCTIONS, "svg", "701 graphs"),
        (1000, "Neg({})", "", "png", "write an .svg file"),
    ],
    ids=["boxes", "arrows", "graphs", "png"],
)
def test_too_much_is_refused_without_graphviz(graft, tmp_path, length, step, functions, suffix, cause):
    source = chain(tmp_path, length, step, functions)
    refused = graft("draw", source, "--full", "-o", tmp_path / f"out.{suffix}", status=1, env={"PATH": str(tmp_path)})
    assert cause in refused.stderr
    assert "--around" in refused.stderr
    graft("draw", source, "--around", "v5", "-o", tmp_path / f"out.{suffix}")


def fake_dot(folder, script):
    (folder / "dot").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "dot").chmod(0o755)
    (folder / "tmp").mkdir()
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "TMPDIR": str(folder / "tmp")}


def test_a_graphviz_whose_time_is_up(graft, tmp_path):
    env = fake_dot(tmp_path, "kill -ALRM $$")
    refused = graft("draw", chain(tmp_path, 3, "Neg({})"), "-o", tmp_path / "out.svg", status=1, env=env)
    assert "has not finished" in refused.stderr
    assert not (tmp_path / "out.svg").exists()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_drawing_leaves_nothing(tmp_path, ending):
    os.mkfifo(tmp_path / "alive")
    env = fake_dot(tmp_path, "exec >alive; exec sleep 15")
    command = [GRAFT, "draw", chain(tmp_path, 3, "Neg({})"), "-o", "out.svg"]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as drawing, (tmp_path / "alive").open() as alive:
        drawing.send_signal(ending)
        assert select.select([alive], [], [], 10)[0], "dot still holds its end of the pipe"
    assert not list((tmp_path / "tmp").iterdir())
    assert not (tmp_path / "out.svg").exists()
