"""What the oracle tests share. Import the helpers with `from conftest import ...`."""

import compileall
import importlib.util
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import no_telemetry  # noqa: F401
import onnx
import onnxruntime as ort
import pytest

ROOT = Path(__file__).resolve().parents[2]
GRAFT = Path(os.environ.get("GRAFT", ROOT / "build/.libs/graft")).absolute()
TRAPS = sorted((ROOT / "tests/traps").glob("*.onnxtxt"))
BACKEND_DATA = Path(onnx.__file__).parent / "backend/test/data"


def package_folder(name):
    return Path(importlib.util.find_spec(name).origin).parent


# graft compares on the very runtimes that the tests import. Without one of them, no test runs.
os.environ["GRAFT_ONNXRUNTIME"] = str(package_folder("onnxruntime") / "capi")
os.environ["GRAFT_OPENVINO"] = str(package_folder("openvino") / "libs")


def run_graft(*arguments, status=0, **options):
    """Runs the program under test and checks its exit status, unless `status` is None."""
    command = [str(part) for part in (GRAFT, *arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300, **options)
    assert status in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return result


@pytest.fixture(scope="session")
def graft():
    return run_graft


def session(model, optimise=False, without=(), **settings):
    """ONNX Runtime on one thread, for a ModelProto or a path. Its own optimiser is off unless asked for."""
    if not isinstance(model, onnx.ModelProto) and Path(model).suffix == ".onnxtxt":
        model = onnx.load(model)
    options = ort.SessionOptions()
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    for name, value in settings.items():
        setattr(options, name, value)
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"], disabled_optimizers=set(without))


def backend_cases(suite="node"):
    """The folders of the onnx package's test cases: each holds model.onnx and test_data_set_*."""
    folders = sorted(model.parent for model in BACKEND_DATA.glob(f"{suite}/*/model.onnx"))
    assert folders, f"no backend cases in {BACKEND_DATA / suite}"
    return folders


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """An installed copy of the program under test. One from a build tree is installed away from its prefix."""
    if GRAFT.parent.name != ".libs":
        return GRAFT
    root = tmp_path_factory.mktemp("installed")
    subprocess.run(["make", "-s", "-C", GRAFT.parents[1], "install", f"DESTDIR={root}"], check=True)
    (program,) = root.glob("**/bin/graft")
    return program


@pytest.fixture(scope="session")
def pkgconfig(installed):
    """The variables for `shell` with which pkg-config finds the installed copy."""
    prefix = installed.parents[1]
    (pc,) = [*prefix.glob("lib*/pkgconfig/graft.pc"), *prefix.glob("lib/*/pkgconfig/graft.pc")]
    return {"PKG_CONFIG_PATH": str(pc.parent)}


@pytest.fixture(scope="session")
def site(installed, tmp_path_factory):
    """The Python package, laid out over the installed copy as the wheel lays it out, with its command in bin/."""
    site = tmp_path_factory.mktemp("site")
    package = shutil.copytree(ROOT / "python/graft", site / "graft")
    runpy.run_path(ROOT / "python/declarations.py")["write"](ROOT, package / "_declarations.py")
    compileall.compile_dir(package, quiet=1)
    (library,) = installed.parents[1].glob("**/libgraft.so.1")
    (package / "prefix").mkdir()
    (package / "prefix/lib").symlink_to(library.parent)
    (package / "prefix/bin").symlink_to(installed.parent)
    (site / "bin").mkdir()
    script = f"import sys\nsys.path.append({str(site)!r})\nfrom graft.__main__ import main\nmain()\n"
    (site / "bin/graft").write_text(f"#!{sys.executable}\n{script}")
    (site / "bin/graft").chmod(0o755)
    return site


@pytest.fixture(scope="session")
def module(site):
    """That package, imported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        return importlib.import_module("graft")


@pytest.fixture
def shell(installed, tmp_path):
    """Runs a command line as a user of the installed copy would. Gives its output, with stderr."""
    unset = ("GRAFT", "GRAFT_PLUGIN_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "MAKEFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment["PATH"] = f"{installed.parent}:{environment['PATH']}"
    environment["CFLAGS"] = "-Wall -Wextra -Wpedantic -Werror"

    def run(command, folder=tmp_path, status=0, **variables):
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", f"exec 2>&1; {command}"],
            cwd=folder,
            env=environment | variables,
            stdout=subprocess.PIPE,
            text=True,
            timeout=300,
        )
        assert result.returncode == status, f"{command}: exit {result.returncode}\n{result.stdout}"
        return result.stdout

    return run


@pytest.fixture(scope="session")
def interfering(tmp_path_factory):
    """Gives the options for `run_graft` that make interfere.c act at a call, with its other variables as keywords."""
    library = tmp_path_factory.mktemp("interfere") / "interfere.so"
    source = Path(__file__).with_name("interfere.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)

    def options(at, action, **more):
        variables = {f"INTERFERE_{name.upper()}": str(value) for name, value in more.items() if value}
        variables |= {"LD_PRELOAD": str(library), "INTERFERE_AT": str(at), "INTERFERE_WITH": action}
        return {"env": os.environ | variables, "start_new_session": True}

    return options
