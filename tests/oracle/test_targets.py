"""The shipped targets against the runtimes that they describe, and a small device on ONNX's own test models."""

import json
import subprocess
import sys
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import pytest

import judge
from conftest import ROOT, session

DATA = Path(onnx.__file__).parent / "backend/test/data"
# Before opset 7 graft does not know the ops, and neither runtime promises to.
MODELS = [path for path in sorted(DATA.glob("*/*/model.onnx")) if onnx.load(path).opset_import[0].version >= 7]
DEVICE = """
name: device
opset: 13
static-shapes: true
ops: [Conv, ConvTranspose, Add, Mul, Relu, Clip, Sigmoid, Tanh, MaxPool, AveragePool, GlobalAveragePool, Concat, Slice,
      Reshape, Transpose, Resize, Softmax, Gemm, MatMul, Pad]
"""


def test_the_lists_of_ops_are_current():
    subprocess.run([sys.executable, ROOT / "scripts/runtime_targets.py", "--check"], check=True)


def loads(load, path):
    try:
        load(str(path))
    except Exception:  # The runtimes' errors have no other common base.
        return False
    return True


@pytest.mark.parametrize("target", ["onnxruntime", "openvino"])
def test_a_target_says_what_its_runtime_loads(graft, target):
    ort.set_default_logger_severity(4)
    load = ort.InferenceSession if target == "onnxruntime" else ov.Core().read_model
    lines = graft("info", "--json", "--target", target, *MODELS).stdout.splitlines()
    fits = {path: json.loads(line)["target"]["fits"] for path, line in zip(MODELS, lines, strict=True)}
    differing = [path for path in MODELS if fits[path] != loads(load, path)]
    assert not [path.parent.name for path in differing if not fits[path]]
    # A runtime also refuses some shapes and operands that no target records.
    assert len(differing) <= 0.025 * len(MODELS), [path.parent.name for path in differing]


def feed_of(path, model):
    files = sorted(path.parent.glob("test_data_set_0/input_*.pb"), key=lambda file: int(file.stem.split("_")[1]))
    inputs = judge.fed_inputs(model)
    if not all(value.type.HasField("tensor_type") for value in inputs):
        raise ValueError("it takes no tensors")
    return {
        value.name: onnx.numpy_helper.to_array(onnx.load_tensor(file))
        for value, file in zip(inputs, files, strict=True)
    }


@pytest.fixture(scope="module")
def runnable(tmp_path_factory):
    """The folder of those that ONNX Runtime runs, and the feed and results of each. Integer inputs, which are mostly
    axes and shapes, become constants, as they are in real models."""
    folder, runs = tmp_path_factory.mktemp("runnable"), {}
    for path in MODELS:
        model = onnx.load(path)
        try:
            feed = feed_of(path, model)
            for value in [value for value in model.graph.input if feed[value.name].dtype == np.int64]:
                model.graph.initializer.append(onnx.numpy_helper.from_array(feed.pop(value.name), value.name))
                model.graph.input.remove(value)
            runs[path.parent.name] = feed, session(model).run(None, feed)
        except Exception:  # The runtime's errors have no other common base.
            continue
        onnx.save(model, folder / f"{path.parent.name}.onnx")
    assert len(runs) > 1000
    return folder, runs


def results_of(graft, runnable, out, *flags):
    """Each model that was written, with the original's results and its own."""
    folder, runs = runnable
    records = map(json.loads, graft("run", folder, "--out-dir", out, "--json", *flags, status=None).stdout.splitlines())
    for record in records:
        name = Path(record["input"]).stem
        assert record["status"] == "ok" or record["failure"] == "pass-failed", record
        if record["status"] == "ok":
            model, (feed, expected) = onnx.load(record["output"]), runs[name]
            try:
                yield name, model, expected, session(model, optimise=True).run(None, feed)
            except Exception as error:
                raise AssertionError(f"{name} no longer runs") from error


def test_what_fits_a_device_has_its_ops_and_agrees(graft, runnable, tmp_path):
    (tmp_path / "device.yaml").write_text(DEVICE)
    ops = {*DEVICE.partition("[")[2].replace(",", " ").replace("]", "").split(), "Constant"}
    count = 0
    for name, model, expected, actual in results_of(
        graft, runnable, tmp_path / "out", "--target", tmp_path / "device.yaml"
    ):
        count += 1
        assert {node.op_type for node in model.graph.node} <= ops, name
        assert all(each.version == 13 for each in model.opset_import if not each.domain), name
        for wanted, got in zip(expected, actual, strict=True):
            assert judge.difference(wanted, got) <= (1e-2 if np.asarray(wanted).dtype == np.float16 else 1e-4), name
    assert count > 400


@pytest.mark.parametrize("flags", [[], ["--enable", "float16"]], ids=["simplify", "float16"])
def test_with_no_target_what_ran_still_runs(graft, runnable, tmp_path, flags):
    assert len(list(results_of(graft, runnable, tmp_path / "out", *flags))) > 0.98 * len(runnable[1])


def test_a_hopeless_search_is_cut_short(graft, tmp_path):
    """Each slope needs a search of its own, and what a search stages lasts as long as the model."""
    steps = " ".join(f"v{i + 1} = LeakyRelu<alpha={(i + 1) / 4096}>(v{i})" for i in range(3000))
    (tmp_path / "in.onnxtxt").write_text(
        f'<ir_version: 8, opset_import: ["" : 17]> g (float[4] v0) => (float[4] v3000) {{ {steps} }}'
    )
    (tmp_path / "device.yaml").write_text("ops: [Add]")
    flags = ["--target", tmp_path / "device.yaml", "--memory-limit", "300M"]
    result = graft("run", tmp_path / "in.onnxtxt", "-o", tmp_path / "out.onnx", *flags, status=1)
    assert "has no LeakyRelu" in result.stderr and "2995 more" in result.stderr
