"""What a plugin's author does with an installed graft, which lies away from the prefix that it was built for."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from conftest import ROOT, session


@pytest.fixture
def pkgconfig(installed):
    prefix = installed.parents[1]
    (pc,) = [*prefix.glob("lib*/pkgconfig/graft.pc"), *prefix.glob("lib/*/pkgconfig/graft.pc")]
    return {"PKG_CONFIG_PATH": str(pc.parent)}


def test_everything_is_found_within_the_prefix(shell, installed, pkgconfig):
    def variable(name):
        return Path(shell(f"pkg-config --variable={name} graft", **pkgconfig).strip()).resolve()

    assert variable("bindir") == installed.parent.resolve()
    assert variable("includedir") == installed.parents[1].resolve() / "include"
    plugin = json.loads(shell("graft passes dead-code --json"))["plugin"]["path"]
    assert Path(plugin).parent == variable("plugindir") / "passes"


@pytest.mark.parametrize("compiler", ["cc -x c -std=c11", "c++ -x c++ -std=c++17"])
def test_each_header_compiles_alone(shell, installed, pkgconfig, compiler):
    folder = installed.parents[1] / "include/graft"
    assert {path.name for path in folder.iterdir()} == {path.name for path in (ROOT / "include/graft").glob("*.h")}
    shell(f"{compiler} $CFLAGS -fsyntax-only $(pkg-config --cflags graft) {folder}/*.h", **pkgconfig)


def test_a_new_plugin_works_unedited(shell, tmp_path):
    shell("graft new add-neg")
    project = tmp_path / "add-neg"
    commands = (project / "README.md").read_text().split("```sh\n")[1].split("```")[0]
    assert "3 passed, 0 failed" in shell(commands, project)
    assert "Sub(x, mean)" in (project / "out.onnxtxt").read_text()

    plan = shell("graft plan --plugin-path . --enable add-neg", project)
    order = [line.split()[0] for line in plan.splitlines()]
    assert order.index("constant-folding") < order.index("add-neg") < order.index("common-subexpressions")

    shell("make install DESTDIR=staged", project)
    assert list(project.glob("staged/**/graft-1/add-neg.so"))

    wrong = shell("""sed -i 's/"Sub", a, b/"Sub", b, a/' add-neg.c && make -B check""", project, status=2)
    assert "2 passed, 1 failed" in wrong
    shell("graft run --plugin-path . --enable add-neg --verify model.onnxtxt -o bad.onnx", project, status=3)
    onnx.checker.check_model(onnx.load(project / "bad.onnx.reproducer", "onnxtxt"), full_check=True)


def test_the_examples(shell, pkgconfig, tmp_path):
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shell("make clean && make all", examples, **pkgconfig)
    output = shell("make check", examples, **pkgconfig)
    assert " passed, 0 failed" in output and "warning" not in output

    before = onnx.load(examples / "small-cnn.onnxtxt")
    onnx.save(before, examples / "in.onnx")
    shell("./embed onnx < in.onnx > out.onnx", examples)
    after = onnx.load(examples / "out.onnx")
    assert len(after.graph.node) < len(before.graph.node)
    feeds = {"image": np.random.default_rng(0).standard_normal((2, 1, 8, 8), np.float32)}
    np.testing.assert_allclose(session(after).run(None, feeds), session(before).run(None, feeds), rtol=1e-5)
    assert "standard input" in shell("head -c 100 in.onnx | ./embed onnx", examples, status=1)
