"""What the shell tests of batches cannot do: a terminal, a strict JSON reader and a large model."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from conftest import GRAFT

ESCAPE = "\x1b]0;title\x07"


def save_model(path, name="x", size=2):
    values = [helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, [size]) for each in (name, "y")]
    weight = numpy_helper.from_array(np.ones(size, np.float32), "w")
    graph = helper.make_graph([helper.make_node("Add", [name, "w"], ["y"])], "g", values[:1], values[1:], [weight])
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString())


def on_terminal(*arguments):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([GRAFT, *arguments], stdout=terminal, stderr=terminal, env=environment, timeout=60)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return shown.decode()


def test_a_terminal_gets_a_bar_the_failures_and_a_summary(tmp_path):
    save_model(tmp_path / "good.onnx")
    (tmp_path / f"bad{ESCAPE}.onnx").touch()
    shown = on_terminal("run", tmp_path, "--out-dir", tmp_path / "out", "-p", "none")
    assert "\r[###############...............] 1/2, 1 failed" in shown
    assert r"bad\x1b]0;title\x07.onnx: the file is empty" in shown
    assert "1 of 2 ok, 1 failed" in shown
    assert "good.onnx" not in shown and ESCAPE not in shown


def test_a_printed_model_cannot_steer_the_terminal(tmp_path):
    save_model(tmp_path / "m.onnx", name=ESCAPE)
    shown = on_terminal("print", tmp_path / "m.onnx")
    assert r"\x1b]0;title\x07" in shown and "\x1b" not in shown


def test_the_report_is_json_whatever_the_file_names(graft, tmp_path):
    for name in (b'quote"\\\n.onnx', b"latin-\xe9.onnx"):
        save_model(tmp_path / os.fsdecode(name))
    graft("run", tmp_path, "--out-dir", tmp_path / "out", "-p", "none", "--report", tmp_path / "report")
    records = [json.loads(line) for line in (tmp_path / "report").read_text("ascii").splitlines()]
    assert [Path(each["input"]).name for each in records] == ["latin-\ufffd.onnx", 'quote"\\\n.onnx']
    assert [(each["status"], each["after"]["ops"]) for each in records] == [("ok", {"Add": 1})] * 2


def test_mapped_weights_do_not_count_against_the_memory_limit(graft, tmp_path):
    save_model(tmp_path / "in.onnx", size=10_000_000)
    graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "-p", "none", "--memory-limit", "16M")
    assert (tmp_path / "out.onnx").stat().st_size > 40_000_000
