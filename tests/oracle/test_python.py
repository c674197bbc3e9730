"""The Python module, laid out over the installed copy as the wheel lays it out. scripts/wheel tries the wheel."""

import importlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from conftest import ROOT
from onnx_helpers import chain_model

EXAMPLE = ROOT / "examples/small-cnn.onnxtxt"
SOFTMAX = '<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) { y = Softmax(x) }'


@pytest.fixture(scope="module")
def site(installed, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    prefix = shutil.copytree(ROOT / "python/graft", site / "graft") / "prefix"
    (library,) = installed.parents[1].glob("**/libgraft.so.1")
    prefix.mkdir()
    (prefix / "lib").symlink_to(library.parent)
    (prefix / "bin").symlink_to(installed.parent)
    return site


@pytest.fixture(scope="module")
def module(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        return importlib.import_module("graft")


def ops(model):
    return [node.op_type for node in model.graph.node]


def test_each_kind_comes_back_as_the_command_writes_it(module, graft, tmp_path):
    model, source = onnx.load(EXAMPLE), tmp_path / "modèle.onnx"
    onnx.save(model, source)
    graft("run", source, "-o", tmp_path / "expected.onnx")
    expected = (tmp_path / "expected.onnx").read_bytes()

    path, report = module.run(str(source))
    assert path == tmp_path / "modèle.graft.onnx"
    assert path.read_bytes() == expected
    assert report["after"]["nodes"] < report["before"]["nodes"]
    assert module.run(source.read_bytes(), verify=True).model == expected
    assert module.run(model).model == onnx.load_from_string(expected)
    assert model == onnx.load(source)
    assert ops(onnx.load(module.run(source, "none", output=tmp_path / "same.onnxtxt").model)) == ops(model)


def test_parameters_conditions_and_exact(module):
    model = onnx.parser.parse_model(SOFTMAX)
    rule = {"pass": "twice", "match": "Softmax(x)", "replace": "x * ${k}", "expect": "rewrites"}
    pipeline = {"parameters": {"k": 2}, "stages": [{"when": {"name": "edge-*"}, "passes": [rule]}]}
    result = module.run(model, pipeline, parameters={"k": -1e-5}, name="edge-1.5").model
    assert onnx.numpy_helper.to_array(result.graph.initializer[0]) == pytest.approx(-1e-5)
    assert module.run(model, pipeline, name="server").report["stages"][0]["skipped"]
    with pytest.raises(module.UsageError, match="has no name"):
        module.run(model, pipeline)
    with pytest.raises(module.ModelError, match="--exact leaves it out"):
        module.run(model, pipeline, name="edge-1", exact=True)


def test_a_target_by_name_or_file(module, tmp_path):
    model = onnx.parser.parse_model(SOFTMAX.replace("Softmax", "Neg"))
    assert module.run(model, target="onnxruntime").report["target"]["fits"]
    (tmp_path / "device.yaml").write_text("ops: [Mul]")
    assert ops(module.run(model, target=tmp_path / "device.yaml").model) == ["Mul"]
    with pytest.raises(module.UsageError, match="unknown target"):
        module.run(model, target="absent")


def test_pipelines_and_options(module):
    model = onnx.parser.parse_model(SOFTMAX)
    entry = {"pass": "softmax-temperature", "options": {"temperature": 1e-3}}
    by_entry = module.run(model, {"passes": [entry]}).model
    by_flags = module.run(model, "none", {"softmax-temperature.temperature": 1e-3}, enable="softmax-temperature").model
    assert by_entry == by_flags != model
    assert module.run(model, {"passes": [entry]}, keep=["y"]).report["rewrites"] == 0
    assert module.run(model, {"passes": [entry]}, disable=[entry["pass"]]).model == model


def test_errors_are_exceptions(module, tmp_path):
    model = onnx.parser.parse_model(SOFTMAX)
    with pytest.raises(module.ModelError, match=r"absent\.onnx"):
        module.run(tmp_path / "absent.onnx")
    with pytest.raises(module.ModelError, match="the model"):
        module.run(model.SerializeToString()[:-3])
    with pytest.raises(module.UsageError, match="dead-code"):
        module.run(model, enable=["dead-cod"])
    wrong = {"pass": "wrong", "match": "Softmax(x)", "replace": "Sigmoid(x)"}
    with pytest.raises(module.VerificationError, match="wrong"):
        module.run(model, {"passes": [wrong]}, verify=True)
    with pytest.raises(TypeError, match="not int"):
        module.run(3)
    with pytest.raises(TypeError, match="output"):
        module.run(model, output=tmp_path / "out.onnx")
    with pytest.raises(ValueError, match="NUL"):
        module.run(model, keep=["y\0z"])
    assert not list(tmp_path.iterdir())


def test_a_broken_plugin_is_a_warning(module, tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    with pytest.warns(UserWarning, match=r"broken\.so"):
        module.run(onnx.parser.parse_model(SOFTMAX), plugin_path=[tmp_path])


def test_threads_agree(module):
    data = onnx.load(EXAMPLE).SerializeToString()
    with ThreadPoolExecutor(4) as pool:
        assert len({result.model for result in pool.map(module.run, [data] * 40)}) == 1


def test_the_command(module, site):
    done = subprocess.run([sys.executable, "-m", "graft", "--version"], cwd=site, capture_output=True, text=True)
    assert done.stdout.split()[1] == module.__version__


INTERRUPTED = """
import graft, random, signal, sys, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
model, rng = open(sys.argv[1], "rb").read(), random.Random(15)
graft.run(model, "none")
start = time.monotonic()
graft.run(model, "none")
duration = time.monotonic() - start
for _ in range(40):
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.001, duration))
        assert graft.run(model, "none").model == model
        time.sleep(5 + duration)
        sys.exit("an interrupt was lost")
    except KeyboardInterrupt:
        pass
"""


def test_an_interrupt_is_raised_and_never_gives_a_part(site, tmp_path):
    onnx.save(chain_model(count=8, size=1 << 20), tmp_path / "m.onnx")
    subprocess.run([sys.executable, "-c", INTERRUPTED, tmp_path / "m.onnx"], cwd=site, check=True)


def test_a_truncated_input_raises(site, tmp_path, interfering):
    onnx.save(chain_model(count=12, size=1 << 20), path := tmp_path / "m.onnx")
    command = [sys.executable, "-c", "import graft, sys; graft.run(sys.argv[1])", path]
    result = subprocess.run(command, cwd=site, capture_output=True, **interfering(1, f": >{path}", call="madvise"))
    assert f"ModelError: {path}: the input changed" in result.stderr.decode()


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_the_command_finds_the_runtimes_of_its_environment(site, runtime):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GRAFT_")}
    command = [sys.executable, "-X", "importtime", "-m", "graft", "compare", EXAMPLE, EXAMPLE, "--runtime", runtime]
    done = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True, check=True)
    assert f"Compared on {runtime}" in done.stdout
    assert "graft" in done.stderr and runtime not in done.stderr
