"""`open-batch`, with its own check off: in ONNX Runtime, three batches at once must equal three runs."""

import json
import os
from collections import Counter
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from conftest import ROOT, backend_cases, session
from random_models import random_case

OPEN = ("--enable", "open-batch", "--set", "open-batch.check=false")
FIRST, END = map(int, os.environ.get("GRAFT_RANDOM_GRAPHS", "0:900").split(":"))


def batch_axes(model):
    names = {port.name: [dim.dim_param for dim in port.type.tensor_type.shape.dim] for port in model.graph.input}
    return {name: axes.index("batch") for name, axes in names.items() if "batch" in axes}


def vary(data, run):
    """Other numbers that are as valid: a shift of the same ones, which for floats are scaled too."""
    shifted = np.roll(data, run, axis=-1) if data.ndim else data
    return shifted * data.dtype.type(1 + run) if data.dtype.kind == "f" else shifted


def compare_with_runs(fixed, opened, feed):
    """What is wrong with the opened model, or None. Raises ValueError if the fixed one does not run."""
    axes = batch_axes(opened)
    feeds = [{name: vary(data, run) if name in axes else data for name, data in feed.items()} for run in range(3)]
    try:
        runtime = session(fixed)
        runs = [runtime.run(None, each) for each in feeds]
    except Exception as error:
        raise ValueError(error) from error
    batch = feed | {name: np.concatenate([each[name] for each in feeds], axis) for name, axis in axes.items()}
    try:
        runtime = session(opened)
        results, single = runtime.run(None, batch), runtime.run(None, feeds[0])
    except Exception as error:
        return f"does not run: {error}"
    for got, alone, wanted in zip(results, single, zip(*runs, strict=True), strict=True):
        got, alone, first = np.asarray(got), np.asarray(alone), np.asarray(wanted[0])
        grown = [axis for axis, extent in enumerate(got.shape) if extent != first.shape[axis]]
        pairs = [(got, np.concatenate(wanted, grown[0]))] if grown else [(got, np.asarray(each)) for each in wanted]
        for a, b in [(alone, first), *pairs] if first.size else []:
            if b.dtype.kind == "f":
                scale = np.abs(b[np.isfinite(b)].astype(float)).max(initial=1)
                agree = a.shape == b.shape and np.allclose(a, b, 1e-3, 1e-4 * scale, equal_nan=True)
            else:
                agree = np.array_equal(a, b)
            if not agree:
                return f"differs: {a.shape} against {b.shape}"
    return None


def open_all(graft, tmp_path, cases, *flags):
    """Opens {name: (model, feed)}, and counts the outcomes. A refusal must name its cause, and never blame the pass."""
    (tmp_path / "in").mkdir()
    for name, (model, _) in cases.items():
        onnx.save(model, tmp_path / f"in/{name}.onnx")
    done = graft("run", tmp_path / "in", "--out-dir", tmp_path / "out", "--json", *OPEN, *flags, status=None)
    outcomes, faults = Counter(), []
    for record in map(json.loads, done.stdout.splitlines()):
        name = Path(record["input"]).stem
        if record["error"]:
            outcomes["refused"] += 1
            faults += [f"{name}: {record['error']}"] * ("pass 'open-batch': " not in record["error"])
            continue
        fixed, feed = cases[name]
        try:
            fault = compare_with_runs(fixed, onnx.load(record["output"]), feed)
        except ValueError:
            outcomes["cannot be judged"] += 1
            continue
        outcomes["opened"] += 1
        faults += [f"{name}: {fault[:300]}"] if fault else []
    assert not faults, "\n".join(faults)
    print(outcomes)
    assert outcomes.total() == len(cases)
    return outcomes


def default_opset(model):
    return next((entry.version for entry in model.opset_import if not entry.domain), 0)


def pin(model, feed):
    for port in model.graph.input:
        for dim, extent in zip(port.type.tensor_type.shape.dim, np.shape(feed.get(port.name, ())), strict=False):
            dim.dim_value = extent
    return model, feed


def add_batch_axis(model, feed):
    """The inputs get a first axis of 1, which the model squeezes away, as a simplified one may."""
    version = default_opset(model)
    defaults = {tensor.name for tensor in model.graph.initializer}
    ports = [port for port in model.graph.input if port.name not in defaults and feed[port.name].ndim]
    if version >= 13:
        model.graph.initializer.append(numpy_helper.from_array(np.array([0]), "first_axis"))
    for port in ports:
        inputs, settings = (["first_axis"], {}) if version >= 13 else ([], {"axes": [0]})
        model.graph.node.insert(0, helper.make_node("Squeeze", [f"{port.name}.1", *inputs], [port.name], **settings))
        feed[f"{port.name}.1"] = feed.pop(port.name)[None]
        port.name += ".1"
        port.type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension(dim_value=1))
    return model, feed


@pytest.mark.parametrize("pipeline", ["none", "simplify"])
def test_random_graphs(graft, tmp_path, pipeline):
    cases = {}
    for seed in range(FIRST + (pipeline == "none"), END, 2):
        model, feeds = random_case(seed)
        feed = feeds[2 if seed % 3 == 2 else 0]  # In the third, every open axis has the size 1.
        if seed % 3 or default_opset(model) < 14:  # An older Reshape cannot take an open extent that turns out 0.
            pin(model, feed)
        cases[str(seed)] = (model, feed) if seed % 3 else add_batch_axis(model, feed)
    outcomes = open_all(graft, tmp_path, cases, "-p", pipeline)
    assert outcomes["opened"] > len(cases) / 2, outcomes


@pytest.mark.parametrize("constant_rank", [1, 8])
@pytest.mark.parametrize("shape", [pin, add_batch_axis])
def test_every_op_of_onnx(graft, tmp_path, shape, constant_rank):
    cases = {}
    for folder in backend_cases():
        model = onnx.load(folder / "model.onnx")
        ports = model.graph.input
        if "_expanded" in folder.name or not ports or any(not port.type.HasField("tensor_type") for port in ports):
            continue
        data = [onnx.load_tensor(folder / f"test_data_set_0/input_{i}.pb") for i in range(len(ports))]
        # Lists after the first input are settings, which models hold as constants. Any other operand may be one.
        for i in reversed(range(1, len(data))):
            if len(data[i].dims) <= constant_rank:
                data[i].name = ports[i].name
                model.graph.initializer.append(data.pop(i))
                del ports[i]
        feed = {port.name: numpy_helper.to_array(tensor) for port, tensor in zip(ports, data, strict=True)}
        model.ir_version = max(model.ir_version, 4)
        if default_opset(model):
            cases[folder.name] = shape(model, feed)
    outcomes = open_all(graft, tmp_path, cases, "-p", "none")
    assert outcomes["opened"] > 400, outcomes


def test_text_cases(graft, tmp_path):
    """Each of these fires, so none may be refused."""
    done = graft("test", "--json", "--save", tmp_path, ROOT / "tests/passes/open-batch.case")
    fired = [case for case in json.loads(done.stdout)["cases"] if case["after"]]
    for case in fired:
        fixed, random = onnx.load(case["before"]), np.random.default_rng(0)
        feed = {}
        for port in fixed.graph.input:
            shape = [dim.dim_value or 5 for dim in port.type.tensor_type.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            feed[port.name] = (random.random(shape) * 2).astype(dtype)
        opened = onnx.load(case["after"])
        onnx.checker.check_model(opened, full_check=True)
        assert batch_axes(opened), case["name"]
        assert compare_with_runs(fixed, opened, feed) is None, case["name"]
    assert len(fired) > 15
