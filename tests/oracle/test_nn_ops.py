"""The neural-network ops against ONNX Runtime: results, symbolic shapes, and what they refuse."""

import json
import re

import numpy as np
import onnx
import pytest

from conftest import run_graft, session
from nn_cases import KERNEL_MAKERS, Case, Draw, microsoft_cases

SEEDS = range(12)


def evaluate(case, folder, status=0):
    """The outputs, or the error message if `status` is not 0."""
    onnx.save(case.model(), folder / "case.onnx")
    arguments = []
    for name, array in case.feeds().items():
        np.save(folder / f"{name}.npy", array)
        arguments += ["--input", f"{name}={folder / name}.npy"]
    result = run_graft("eval", folder / "case.onnx", *arguments, "--out-dir", folder, status=status)
    return result.stderr if status else [np.load(folder / f"output_{i}.npy") for i in range(case.outputs)]


def inferred_types(model, folder):
    onnx.save(model, folder / "case.onnx")
    return [value["type"] for value in json.loads(run_graft("info", folder / "case.onnx", "--json").stdout)["outputs"]]


def inferred_shapes(case, folder):
    """Infers with every extent a symbol, then puts the real extents in. An unknown one is None."""
    model = case.model(lambda name, array: [f"{name}_{axis}" for axis in range(array.ndim)])
    symbols = {f"{name}_{axis}": size for name, x in case.feeds().items() for axis, size in enumerate(x.shape)}
    symbols |= {"unknown": np.nan, "floor": np.floor, "broadcast": lambda a, b: b if a == 1 else a}
    shapes = []
    for text in inferred_types(model, folder):
        dims = re.fullmatch(r"\w+(?:\[(.*)\])?", text)[1] or ""
        extents = eval("[" + re.sub(r"\?\d*", "unknown", dims).replace("/", "//") + "]", symbols)
        shapes.append(tuple(None if np.isnan(extent) else extent for extent in extents))
    return shapes


def check_against_runtime(case, folder):
    expected = session(case.model()).run(None, case.feeds())
    for ours, theirs in zip(evaluate(case, folder), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, err_msg=str(case), strict=True)
    shapes = [y.shape for y in expected] if case.op != "NonMaxSuppression" else [(None, 3)]
    assert inferred_shapes(case, folder) == shapes, str(case)


@pytest.mark.parametrize("make", KERNEL_MAKERS, ids=lambda make: make.__name__)
def test_results_and_symbolic_shapes(make, tmp_path):
    for seed in SEEDS:
        check_against_runtime(make(Draw(seed)), tmp_path)


@pytest.mark.parametrize("case", microsoft_cases(Draw(0)), ids=lambda case: case.op)
def test_microsoft_shapes(case, tmp_path):
    assert inferred_shapes(case, tmp_path) == [y.shape for y in session(case.model()).run(None, case.feeds())]


def ones(*shape):
    return np.ones(shape, "f")


LINE = ones(1, 1, 6)
DISPUTED_SHAPES = [
    Case("MaxPool", 22, [LINE], {"kernel_shape": [3], "dilations": [2], "auto_pad": "SAME_UPPER"}),
    Case("MaxPool", 22, [LINE], {"kernel_shape": [3], "strides": [2], "auto_pad": "VALID", "ceil_mode": 1}),
    Case("MaxPool", 12, [LINE], {"kernel_shape": [1], "strides": [2], "ceil_mode": 1}),
    Case("ConvTranspose", 11, [LINE, ones(1, 1, 1)], {"strides": [3], "auto_pad": "SAME_UPPER"}),
    Case("Resize", 13, [ones(1, 1, 10), None, np.array([1, 1, 0.7], "f")], constants=(2,)),
]


@pytest.mark.parametrize("case", DISPUTED_SHAPES, ids=str)
def test_an_extent_that_runtimes_dispute_is_unknown(case, tmp_path):
    assert re.fullmatch(r"float\[1,1,\?\d*\]", inferred_types(case.model(), tmp_path)[0])


REFUSALS = {
    "a stride is 0": Case("Conv", 11, [LINE, LINE], {"strides": [0]}),
    "a pad is -1": Case("AveragePool", 11, [LINE], {"kernel_shape": [2], "pads": [-1, 0]}),
    "a dilation is": Case("Conv", 11, [LINE, LINE], {"dilations": [2**62]}),
    "pads has 1 items": Case("Conv", 11, [LINE, LINE], {"pads": [1]}),
    "both pads and auto_pad": Case("Conv", 11, [LINE, LINE], {"pads": [1, 1], "auto_pad": "VALID"}),
    "negative padding": Case("Conv", 11, [LINE, ones(1, 1, 1)], {"strides": [6], "auto_pad": "SAME_UPPER"}),
    "channels per group": Case("Conv", 11, [LINE, ones(1, 2, 1)]),
    "group is 0": Case("ConvTranspose", 11, [LINE, LINE], {"group": 0}),
    "nothing but padding": Case("MaxPool", 12, [LINE], {"kernel_shape": [1], "pads": [2, 0]}),
    "index 99": Case("MaxUnpool", 11, [LINE, np.full((1, 1, 6), 99)], {"kernel_shape": [2]}),
    "not the inferred one": Case(
        "MaxUnpool", 11, [LINE, np.zeros((1, 1, 6), np.int64), np.array([1, 1, 9])], {"kernel_shape": [2]}
    ),
    "is not whole": Case(
        "Resize", 13, [LINE, None, np.array([1, 1, 0.6], "f")], {"coordinate_transformation_mode": "align_corners"}
    ),
    "several new keys": Case(
        "Attention", 23, [LINE[None], *2 * [ones(1, 1, 2, 6)], None, *2 * [LINE[None]]], {"is_causal": 1}
    ),
    "inner extents": Case("MatMul", 13, [LINE, LINE]),
    "one term for each": Case("Einsum", 12, [LINE], {"equation": "ijk,k"}),
    "axis 0 must be 1": Case("InstanceNormalization", 7, [LINE, ones(2), ones(2)]),
    "label 7": Case("SoftmaxCrossEntropyLoss", 13, [ones(1, 3), np.array([7])]),
    "too large": Case("Resize", 13, [LINE, None, np.array([1, 1, 1e30], "f")]),
    "only floats": Case("Resize", 13, [np.ones(2, "i"), None, np.array([2], "f")], {"mode": "linear"}),
    "not finite": Case("GridSample", 20, [LINE, ones(1, 1, 1) * np.inf]),
    "samples": Case("RoiAlign", 16, [LINE[None], ones(1, 4), np.array([0])], {"sampling_ratio": 2**40}),
    "sequence length": Case("RNN", 14, [LINE, LINE, ones(1, 1, 1), None, np.array([2], "i")]),
    "a position": Case("RotaryEmbedding", 23, [LINE[None], ones(2, 3), ones(2, 3), np.array([[2]])]),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal_names_the_op_and_the_cause(cause, tmp_path):
    message = evaluate(REFUSALS[cause], tmp_path, status=1)
    assert cause in message
    assert REFUSALS[cause].op in message
