"""What a plugin's author does with an installed graft, which lies away from the prefix that it was built for."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from conftest import ROOT, session


def headers_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*.h")}


def commands_of_readme(project):
    return (project / "README.md").read_text().split("```sh\n")[1].split("```")[0]


def test_everything_is_found_within_the_prefix(shell, installed, pkgconfig):
    def variable(name):
        return Path(shell(f"pkg-config --variable={name} graft", **pkgconfig).strip()).resolve()

    assert variable("bindir") == installed.parent.resolve()
    assert variable("includedir") == installed.parents[1].resolve() / "include"
    plugin = json.loads(shell("graft passes dead-code --json"))["plugin"]["path"]
    assert Path(plugin).parent == variable("plugindir") / "passes"
    cases = {path.name for path in ROOT.glob("tests/passes/*.case")}
    assert {path.name for path in Path(plugin).parent.glob("*.case")} == cases


@pytest.mark.parametrize("compiler", ["cc -x c -std=c11", "c++ -x c++ -std=c++17"])
def test_each_header_compiles_alone(shell, installed, pkgconfig, compiler):
    folder = installed.parents[1] / "include/graft"
    assert headers_in(folder) == headers_in(ROOT / "include/graft")
    shell(f"{compiler} $CFLAGS -fsyntax-only $(pkg-config --cflags graft) {folder}/*.h {folder}/kit/*.h", **pkgconfig)


def test_a_new_plugin_works_unedited(shell, tmp_path):
    shell("graft new add-neg")
    project = tmp_path / "add-neg"
    output = shell(commands_of_readme(project), project)
    assert "3 passed, 0 failed" in output and "1 held, 0 refuted" in output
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


@pytest.mark.parametrize(
    ("flag", "cases", "result", "mistake"),
    [
        ("--rules", 3, "Sub(x, mean)", "s/replace: Sub(a, b)/replace: Sub(b, a)/"),
        ("--op", 4, "custom.my_2nd.Lerp(average, x, rate)", r"s/(b\[i] - a\[i])/(a[i] - b[i])/"),
        ("--pack", 8, "Sub(x, mean)", 's/"Reciprocal"/"Abs"/'),
    ],
)
def test_the_other_templates_work_unedited(shell, tmp_path, flag, cases, result, mistake):
    shell(f"graft new {flag} my-2nd")
    project = tmp_path / "my-2nd"
    output = shell(commands_of_readme(project), project)
    assert f"{cases} passed, 0 failed" in output and "warning" not in output
    assert " held, 0 refuted" in output
    assert result in (project / "out.onnxtxt").read_text()

    shell(f"rm -f *.so; sed -i '{mistake}' *", project)
    assert " 0 failed" not in shell("make check", project, status=2)


def test_new_rules_find_a_graft_that_is_not_on_the_path(shell, installed):
    assert "3 passed" in shell(f"PATH=/usr/bin:/bin; {installed} new --rules mine; make -C mine check")


def test_cmake_builds_the_examples(shell, installed, tmp_path):
    prefix = installed.parents[1]
    shell(f"cmake -S {ROOT}/examples -B build -DCMAKE_PREFIX_PATH={prefix} && cmake --build build")
    assert " passed, 0 failed" in shell("ctest --verbose", tmp_path / "build")
    assert "Conv" in shell(f"build/embed onnx-text < {ROOT}/examples/small-cnn.onnxtxt")


def found_by_cmake(shell, folder, prefix, wanted):
    """The folder of plugins that find_package gives, or nothing."""
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\n"
        "project(trial NONE)\n"
        f"find_package(graft {wanted} QUIET PATHS {prefix} NO_DEFAULT_PATH)\n"
        'file(WRITE found "${graft_PLUGIN_DIR}")\n'
    )
    shell("cmake -B build", folder)
    return (folder / "found").read_text()


def test_cmake_and_pkg_config_agree(shell, pkgconfig, tmp_path):
    version = shell("pkg-config --modversion graft-kit", **pkgconfig).strip()
    plugins = Path(shell("pkg-config --variable=plugindir graft", **pkgconfig).strip()).resolve()
    (tmp_path / "link").symlink_to(plugins.parent / "cmake/graft")
    assert found_by_cmake(shell, tmp_path, tmp_path / "link", f"{version} EXACT") == str(plugins)


@pytest.mark.parametrize(
    ("wanted", "fits"),
    [(wanted, True) for wanted in ("", "1", "1.4", "1.4.2 EXACT", "1...1.4.2", "1.2...<2")]
    + [(wanted, False) for wanted in ("0.9", "1.5", "2", "1.4 EXACT", "1...1.4.1", "1...<1.4.2")],
)
def test_the_versions_that_cmake_accepts(shell, tmp_path, wanted, fits):
    for name in ("graft-config.cmake", "graft-config-version.cmake"):
        (tmp_path / name).write_text((ROOT / f"packaging/{name}.in").read_text().replace("@PACKAGE_VERSION@", "1.4.2"))
    assert bool(found_by_cmake(shell, tmp_path, tmp_path, wanted)) == fits


def test_the_examples(shell, pkgconfig, tmp_path):
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shell("make clean && make all", examples, **pkgconfig)
    output = shell("make check", examples, **pkgconfig)
    assert " passed, 0 failed" in output and " held, 0 refuted" in output and "warning" not in output

    before = onnx.load(examples / "small-cnn.onnxtxt")
    onnx.save(before, examples / "in.onnx")
    shell("./embed onnx < in.onnx > out.onnx", examples)
    after = onnx.load(examples / "out.onnx")
    assert len(after.graph.node) < len(before.graph.node)
    feeds = {"image": np.random.default_rng(0).standard_normal((2, 1, 8, 8), np.float32)}
    np.testing.assert_allclose(session(after).run(None, feeds), session(before).run(None, feeds), rtol=1e-5)
    assert "standard input" in shell("head -c 100 in.onnx | ./embed onnx", examples, status=1)
