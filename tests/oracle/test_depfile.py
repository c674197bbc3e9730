"""--depfile, as Make and Ninja read it."""

import os
import shlex
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest

from conftest import GRAFT, run_graft

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
ODD = "a=b c#d$e:f (1)é"


def save(path, location=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    model = onnx.parser.parse_model(HEADER + "g (float[999] x) => (float[999] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(999, np.float32), "w"))
    onnx.save(model, path, save_as_external_data=bool(location), location=location)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Build:
    """One rule, whose only known inputs are those in out.d."""

    def __init__(self, tool, target, *arguments):
        self.target = target
        script = f"{shlex.join([str(GRAFT), 'run', *arguments, '--depfile=out.d'])} && touch {shlex.quote(target)}"
        write("build.sh", f"exec 2>&1; echo >>runs; {script}")
        goal = self.spell(target, "\\", " :#")
        write("Makefile", f"{goal}:\n\tsh build.sh\n-include out.d\n")
        deps = "  deps = gcc\n" if tool == "ninja-with-log" else ""
        rule = f"rule r\n  command = sh build.sh\n  depfile = out.d\n{deps}"
        write("build.ninja", f"{rule}build {self.spell(target, '$', ' :')}: r\n")
        self.command = ["make"] if tool == "make" else ["ninja"]

    @staticmethod
    def spell(name, escape, special):
        return "".join(escape + each if each in special else each for each in name.replace("$", "$$"))

    def runs(self):
        write("runs", "")
        result = subprocess.run(self.command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
        assert result.returncode == 0 and not result.stderr, result.stdout + result.stderr
        # Files get their times from a coarse clock, and the next change must be newer than the target.
        while Path("build.sh").stat().st_mtime_ns <= Path(self.target).stat().st_mtime_ns:
            time.sleep(0.002)
            os.utime("build.sh")
        return bool(Path("runs").read_text())

    def follows(self, path):
        """Whether a newer file at this path makes the rule run, once."""
        assert not self.runs()
        os.utime(path)
        return self.runs()


tools = pytest.mark.parametrize("tool", ["make", "ninja", "ninja-with-log"])


@tools
def test_a_result_follows_every_file_that_it_was_made_from(tool):
    save(f"{ODD}/m.onnx", "100% weights")
    np.savez(f"{ODD}/m.npz", x=np.ones(999))
    write("p.yaml", "extends: base.yaml\nplugin_path: [rules]\npasses: [own]\n")
    write("base.yaml", "stages: [{include: sub/part.yaml}]\n")
    write("sub/part.yaml", "passes: [dead-code]\n")
    for name in ("own", "unused"):
        write(f"rules/{name}.rules.yaml", f"passes: [{{pass: {name}, match: Neg(Neg(x)), replace: x}}]\n")
    target = "o u#t$:1.onnx"
    comparing = ("--compare", "--runtime=reference", "--input={dir}/{stem}.npz")
    build = Build(tool, target, f"{ODD}/m.onnx", "-o", target, "-p", "p.yaml", *comparing)
    assert build.runs()
    files = [f"{ODD}/{name}" for name in ("m.onnx", "100% weights", "m.npz")]
    for path in [*files, "p.yaml", "base.yaml", "sub/part.yaml", "rules/own.rules.yaml"]:
        assert build.follows(path), path
    assert not build.follows("rules/unused.rules.yaml")

    write("base.yaml", "passes: [dead-code]\n")
    Path("sub/part.yaml").unlink()
    assert build.runs() and not build.runs()


@tools
def test_a_stamp_follows_a_whole_batch(tool):
    save("in (1)/a.onnx", "a.data")
    save("in (1)/sub/b.onnx")
    build = Build(tool, "stamp", "in (1)", "--out-dir=out", "--resume", "--depfile-target=stamp")
    assert build.runs()
    assert build.follows("in (1)/sub/b.onnx")
    assert build.follows("in (1)/a.data"), "a model that was skipped keeps its files"
    save("in (1)/sub/c.onnx")
    assert build.runs() and Path("out/sub/c.onnx").exists()
    Path("in (1)/sub/c.onnx").unlink()
    assert build.runs() and not build.runs()


def rules():
    lines = Path("out.d").read_text().replace("\\\n", "").split("\n\n")
    return {line.split(":")[0]: {Path(word).name for word in line.split()[1:]} for line in lines[:-1]}


def test_a_batch_has_a_rule_for_each_result():
    save("in/a.onnx", "a.data")
    run_graft("run", "in/a.onnx", "-o", "in/b.xml")
    run_graft("run", "in", "--out-dir=out", "-j", "2", "--disable=dead-code", "--depfile=out.d")
    a, b = rules()["out/a.onnx"], rules()["out/b.xml"]
    assert (a - b, b - a) == ({"a.onnx", "a.data"}, {"b.xml", "b.bin"})
    assert {"simplify.yaml", "constant-folding.so", "openvino.so"} <= a
    assert not {"dead-code.so", "float16.so"} & a


def test_a_failure_leaves_the_earlier_file():
    save("in/a.onnx")
    write("in/b.onnx", "")
    write("out.d", "earlier")
    run_graft("run", "in", "--out-dir=out", "--depfile=out.d", status=1)
    assert Path("out.d").read_text() == "earlier"
    assert sorted(map(str, Path().iterdir())) == ["in", "out", "out.d"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o o.onnx --depfile p.yaml", "uses it for something else"),
        ("-o o.onnx --depfile o.onnx", "named like a model"),
        ("-o o.onnx --depfile r --report ./r", "both name"),
        ("-o o.onnx --depfile absent/d", "--depfile absent/d"),
        ("-o o.onnx --depfile-target t", "goes with --depfile"),
        ("-o o.onnx --depfile d --depfile-target=", "is empty"),
        ("-o in/a.onnx --depfile d", "would depend on itself"),
        ("-o o=1.onnx --depfile d", "misread its '='; name another target with --depfile-target"),
        ("-o o;1.onnx --depfile d", "misread its ';'"),
    ],
)
def test_a_mistake_is_found_before_the_work(flags, message):
    save("in/a.onnx")
    write("p.yaml", "passes: [dead-code]\n")
    assert message in run_graft("run", "in/a.onnx", "-p", "p.yaml", *flags.split(), status=2).stderr
    assert sorted(map(str, Path().iterdir())) == ["in", "p.yaml"]


@pytest.mark.parametrize(
    "flags", ["--depfile=in/a.data", "--depfile=in/a.data --shard=2/2", "--depfile=in/a.data --exclude=a.onnx"]
)
def test_it_replaces_no_models_data(flags):
    save("in/a.onnx", "a.data")
    save("in/b.onnx")
    result = run_graft("run", "in", "--out-dir=out", *flags.split(), status=None)
    assert result.returncode in (1, 2) and "--depfile in/a.data" in result.stderr
    assert Path("in/a.data").stat().st_size == 4 * 999


def test_it_replaces_no_results_data():
    save("a.onnx")
    run_graft("run", "a.onnx", "-o", "o.onnx", "--external-data", "--depfile=o.onnx.data", status=1)
    assert onnx.numpy_helper.to_array(onnx.load("o.onnx").graph.initializer[0]).sum() == 999
