"""Where OpenVINO and ONNX tend to differ, a conversion is right or refused, and a fold right or declined.

GRAFT_IR_CORNERS=FIRST:END picks other seeds.
"""

import os
from dataclasses import replace

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as KernelMissing
from openvino import opset13 as op

import corner_cases
import ir_corner_cases
import ir_judge
import nn_cases
from conftest import run_graft, session
from corner_cases import agree
from ir_helpers import layer_counts, model_of, parameter, save
from nn_cases import Draw

SEEDS = range(*map(int, os.environ.get("GRAFT_IR_CORNERS", "0:20").split(":")))


def run_ir(path, arrays):
    return ir_judge.run(ir_judge.CORE.read_model(path), [[array.copy() for array in arrays]])[0]


def converts(source, result):
    done = run_graft("run", source, "-p", "none", "-o", result, status=None)
    assert done.returncode == 0 or (done.returncode == 1 and "no conversion" in done.stderr), done.stderr
    return done.returncode == 0


# Each of these gives the result's values and the original's, or None if there is nothing to compare.


def to_onnx(make, seed, folder):
    build, arrays = make(Draw(seed), special=False)
    inputs = [parameter(list(array.shape), f"x{i}", array.dtype) for i, array in enumerate(arrays)]
    try:
        theirs = run_ir(save(model_of(inputs, build(*inputs)), folder), arrays)
    except RuntimeError:
        return None
    if not converts(folder / "in.xml", folder / "out.onnx"):
        return None
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    try:
        runtime = session(folder / "out.onnx")
    except KernelMissing:  # The model is valid, but ONNX Runtime lacks this element type.
        return None
    return runtime.run(None, {f"x{i}": array for i, array in enumerate(arrays)})[0], theirs


def folded(make, seed, folder):
    build, arrays = make(Draw(seed), special=True)
    try:
        theirs = run_ir(save(model_of([], build(*map(op.constant, arrays))), folder), [])
    except RuntimeError:
        return None
    run_graft("run", folder / "in.xml", "-o", folder / "out.xml", "--set", "constant-folding.max-growth=100000")
    return None if layer_counts(folder / "out.xml") else (run_ir(folder / "out.xml", []), theirs)


def to_ir(make, seed, folder):
    """Only the first operand is an input. It holds ordinary numbers, since graft cannot know what callers will feed."""
    case = make(Draw(seed))
    if any(array is not None and array.dtype in ("f8", "u8") for array in case.inputs) or case.inputs[0].dtype == "i8":
        return None  # The CPU device computes these in 32 bits.
    if case.op == "TopK" and not case.attributes.get("sorted", 1):
        return None  # Any order is right.
    x = np.nan_to_num(case.inputs[0], nan=1, posinf=2, neginf=-2)
    x = x.clip(-1000, 1000) if x.dtype.kind in "iu" and x.itemsize > 2 else x
    constants = tuple(i for i, array in enumerate(case.inputs) if i and array is not None)
    model = replace(case, inputs=[np.asarray(x), *case.inputs[1:]], constants=constants, outputs=1).model()
    try:
        (theirs,) = session(model).run(None, {"x0": np.asarray(x)})
    except Exception:  # ONNX Runtime raises many unrelated classes.
        return None
    onnx.save(model, folder / "in.onnx")
    if not converts(folder / "in.onnx", folder / "out.xml"):
        return None
    return run_ir(folder / "out.xml", [np.asarray(x)]), theirs


ONNX_MAKERS = [
    *(getattr(corner_cases, name) for name in ("resize", "arithmetic", "unary", "clip", "cast")),
    *(getattr(corner_cases, name) for name in ("reduction", "ordering", "pool", "indexing")),
    *(getattr(nn_cases, name) for name in ("conv", "conv_transpose", "normalization", "matmul", "gemm", "einsum")),
    *(getattr(nn_cases, name) for name in ("quantized_conv", "quantized_matmul", "deform_conv", "suppression")),
    *(getattr(nn_cases, name) for name in ("grid_sample", "recurrent", "softmax", "global_pool")),
]
TRIALS = [
    *((way, make) for way in (to_onnx, folded) for make in ir_corner_cases.MAKERS),
    *((to_ir, make) for make in ONNX_MAKERS),
]


@pytest.mark.parametrize(("way", "make"), TRIALS, ids=lambda function: function.__name__)
def test_result_agrees_with_the_original(way, make, tmp_path):
    pairs = {seed: pair for seed in SEEDS if (pair := way(make, seed, tmp_path))}
    assert pairs
    assert {seed: pair for seed, pair in pairs.items() if not agree(*pair)} == {}
