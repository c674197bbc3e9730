"""What graft folds, and each extent that it claims, is what ONNX Runtime computes, also where runtimes tend to differ.

GRAFT_CORNERS=FIRST:END picks other seeds.
"""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import helper

from conftest import run_graft, session
from corner_cases import MAKERS, agree
from nn_cases import Case, Draw

SEEDS = range(*map(int, os.environ.get("GRAFT_CORNERS", "0:200").split(":")))
FOLD = ["--passes", "constant-folding-dequantize,constant-folding", "--set", "constant-folding.max-growth=1000000"]


def constant_model(case):
    """The case over constants. Its last output is the shape of the first."""
    model = replace(case, constants=tuple(i for i, x in enumerate(case.inputs) if x is not None)).model()
    if case.op == "QuantizeLinear":  # It is folded only together with its inverse.
        model.graph.node[0].output[0] = "codes"
        model.graph.node.append(helper.make_node("DequantizeLinear", ["codes", "x1", "x2"], ["y0"]))
    model.graph.node.append(helper.make_node("Shape", ["y0"], ["shape"]))
    model.graph.output.append(helper.make_empty_tensor_value_info("shape"))
    return model


def runnable_cases(make):
    """By opset: the seed, case, model and results of each case that ONNX Runtime accepts."""
    found = defaultdict(list)
    for seed in SEEDS:
        case = make(Draw(seed))
        model = constant_model(case)
        try:
            found[case.opset].append((seed, case, model, session(model).run(None, {})))
        except Exception:  # ONNX Runtime raises many unrelated classes.
            continue
    return found


def fold_together(models, folder):
    """The values of the outputs that became constants, by the model's index and the output's name."""
    whole = onnx.ModelProto(ir_version=10, opset_import=models[0].opset_import)
    for index, model in enumerate(models):
        whole.graph.MergeFrom(onnx.compose.add_prefix_graph(model.graph, f"{index}/"))
    onnx.save(whole, folder / "in.onnx")
    run_graft("run", folder / "in.onnx", "-o", folder / "out.onnx", *FOLD)
    graph = onnx.load(folder / "out.onnx").graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    tensors |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    return {name: onnx.numpy_helper.to_array(tensor) for name, tensor in tensors.items()}


@pytest.mark.parametrize("make", MAKERS, ids=lambda make: make.__name__)
def test_folds_agree_with_onnx_runtime(make, tmp_path):
    wrong, folded, count = [], 0, 0
    for cases in runnable_cases(make).values():
        constants = fold_together([model for _, _, model, _ in cases], tmp_path)
        for index, (seed, case, model, results) in enumerate(cases):
            count += 1
            folded += f"{index}/y0" in constants
            for output, theirs in zip(model.graph.output, results, strict=True):
                ours = constants.get(f"{index}/{output.name}")
                if ours is not None and not agree(ours, theirs):
                    wrong.append(f"seed {seed}: {case.op} {case.attributes} {case.inputs}: {ours}, not {theirs}")
    assert not wrong, "\n".join(" ".join(line.split()) for line in wrong)
    assert count > len(SEEDS) / 2
    assert folded > count / 3


def ones(*shape):
    return np.ones(shape, "f")


# ONNX Runtime agrees with graft's kernels on these, and other runtimes do not.
UNSPECIFIED = [
    Case("Resize", 10, [ones(5), np.array([0.5], "f")]),
    Case("RoiAlign", 16, [ones(1, 1, 2, 2), ones(1, 4), np.array([0])], {"mode": "max"}),
    Case("RNN", 14, [ones(1, 1, 1), ones(1, 1, 1), ones(1, 1, 1), None, np.array([0], "i")], {"hidden_size": 1}),
    Case("LSTM", 14, [ones(1, 1, 1), ones(1, 4, 1), ones(1, 4, 1)], {"hidden_size": 1, "clip": 0.5}),
]


@pytest.mark.parametrize("case", UNSPECIFIED, ids=lambda case: case.op)
def test_unspecified_result_is_computed_but_not_folded(case, tmp_path):
    model = constant_model(case)
    assert "0/y0" not in fold_together([model], tmp_path)
    run_graft("eval", tmp_path / "in.onnx", "--out-dir", tmp_path)
    assert agree(np.load(tmp_path / "output_0.npy"), session(model).run(None, {})[0])
