"""ONNX's backend test models, converted to IR: each is right in OpenVINO or refused, and few are refused.

By default every fourth model is taken. GRAFT_IR_BACKEND=all takes them all, and with -s the counts are printed.
"""

import os
from collections import Counter

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov

import ir_judge
from conftest import backend_cases, run_graft

SUITES = ("node", "simple", "pytorch-converted", "pytorch-operator")
CASES = [case for suite in SUITES for case in backend_cases(suite)]
STEP = 1 if os.environ.get("GRAFT_IR_BACKEND") == "all" else 4


def read_tensors(case, kind):
    files = sorted(case.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda file: int(file.stem.split("_")[1]))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def is_native(dtype):
    return dtype.isbuiltin == 1


def as_tensor(array, port):
    if is_native(array.dtype):
        return array.copy()
    tensor = ov.Tensor(port.element_type, list(array.shape))
    tensor.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(onnx.numpy_helper.from_array(array).raw_data, np.uint8)
    return tensor


def run(path, case):
    model = ir_judge.CORE.compile_model(path, "CPU", ir_judge.PRECISE)
    request = model.create_infer_request()
    request.infer([as_tensor(*pair) for pair in zip(read_tensors(case, "input"), model.inputs, strict=True)])
    return request.output_tensors


def runs_from_onnx(case):
    try:
        run(case / "model.onnx", case)
    except Exception:  # The model, or the sequences that it is fed, fail in many ways.
        return False
    return True


def matches(tensor, expected, is_random):
    if tuple(tensor.shape) != expected.shape:
        return False
    if expected.dtype.kind == "O":
        return np.array_equal(tensor.str_data, expected)
    actual = tensor.data if is_native(expected.dtype) else tensor.data.view(expected.dtype)
    if actual.dtype != expected.dtype or is_random:
        return actual.dtype == expected.dtype
    if expected.dtype.kind in "iub":
        return np.array_equal(actual, expected)
    # The CPU device has no doubles. It passes infinity between them and its floats as the largest float.
    highest = np.finfo(np.float32).max
    actual, wanted = (each.astype(np.float64).clip(-highest, highest) for each in (actual, expected))
    share = 1e-3 if expected.itemsize > 2 else 1e-2
    return np.allclose(actual, wanted, share, share / 10, equal_nan=True)


def verdict(case, result):
    done = run_graft("run", case / "model.onnx", "-o", result, status=None)
    if done.returncode:
        assert done.returncode == 1 and "plugin '" not in done.stderr, done.stderr
        return "refused" if runs_from_onnx(case) else "refused, as by OpenVINO"
    try:
        outputs = run(result, case)
    except RuntimeError:
        return "does not run"
    is_random = 'type="RandomUniform"' in result.read_text()
    pairs = zip(outputs, read_tensors(case, "output"), strict=True)
    return "right" if all(matches(*pair, is_random) for pair in pairs) else "wrong"


def test_backend_models_are_right_or_refused(tmp_path):
    verdicts = {case: verdict(case, tmp_path / "out.xml") for case in CASES[::STEP]}
    counts = Counter(verdicts.values())
    print(counts)
    assert {case.name: found for case, found in verdicts.items() if found in ("wrong", "does not run")} == {}
    assert counts["right"] >= 0.9 * (counts["right"] + counts["refused"])
