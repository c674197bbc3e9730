#!/usr/bin/env python3
"""Decide whether a rewritten ONNX model may stand in for its original.

    judge.py ORIGINAL REWRITTEN

Prints one JSON object and exits 0 when its "faults" list is empty. The verdict comes from
the onnx checker and from ONNX Runtime with its own optimiser off. Inputs are the files
ORIGINAL.feed*.npz where they exist, else seeded random values at four sizes.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import onnxruntime as ort

Feed = dict[str, np.ndarray]

# Largest allowed error, as a share of the output's largest magnitude.
TOLERANCE = {"float64": 1e-6, "float32": 2e-4, "float16": 2e-2}
# In a deep quantized network, one flipped rounding moves later activations by whole steps.
QUANTIZED_TOLERANCE = 5e-2
QUANTIZERS = {"QuantizeLinear", "DynamicQuantizeLinear"}
RANDOM_OPS = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli"}
DIM_SIZES = ((2, 3, 5, 7), (3, 5, 2, 4), (5, 2, 3, 6), (1, 1, 1, 1)) * 2


def load(path: Path) -> onnx.ModelProto:
    return onnx.load(path, load_external_data=False)


def all_nodes(nodes: Any) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in [attribute.g, *attribute.graphs]:
                yield from all_nodes(graph.node)


def count_nodes(model: onnx.ModelProto) -> int:
    """Nodes in all graphs and functions; a Constant is data and does not count."""
    bodies = [model.graph.node, *(function.node for function in model.functions)]
    return sum(node.op_type != "Constant" for body in bodies for node in all_nodes(body))


def stored_bytes(path: Path, model: onnx.ModelProto) -> int:
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    sidecars = {path.parent / entry.value for entry in entries if entry.key == "location"}
    return model.ByteSize() + sum(file.stat().st_size for file in sidecars)


def open_session(path: Path, model: onnx.ModelProto) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if path.suffix == ".onnxtxt" else str(path)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def fed_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """From IR 4 on, an input with an initializer is a default that callers may override."""
    fixed = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    return [value for value in model.graph.input if value.name not in fixed]


def random_feed(inputs: Any, sizes: tuple[int, ...], seed: int) -> Feed:
    rng = np.random.default_rng(seed)
    named: dict[str, int] = {}
    feed = {}
    flags = seed
    for value in inputs:
        tensor = value.type.tensor_type
        shape = [
            dim.dim_value
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else named.setdefault(dim.dim_param, sizes[len(named) % len(sizes)])
            for dim in tensor.shape.dim
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        data = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, 2, shape)
        if dtype.kind == "b" and np.size(data) == 1:  # Take every combination of branches.
            data, flags = np.full(shape, flags & 1), flags >> 1
        feed[value.name] = np.asarray(data).astype(dtype)
    return feed


def feeds_for(path: Path, model: onnx.ModelProto) -> list[Feed]:
    saved = sorted(path.parent.glob(f"{path.name}.feed*.npz"))
    if saved:
        return [dict(np.load(file)) for file in saved]
    return [random_feed(fed_inputs(model), sizes, seed) for seed, sizes in enumerate(DIM_SIZES)]


def difference(expected: Any, actual: Any) -> float:
    """Largest error over the largest magnitude; infinite where shape, type or integers differ."""
    if isinstance(expected, list):
        if len(expected) != len(actual):
            return np.inf
        return max(map(difference, expected, actual), default=0.0)
    if not isinstance(expected, np.ndarray):
        return 0.0 if expected == actual else np.inf
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return np.inf
    if expected.dtype.kind != "f":
        return 0.0 if np.array_equal(expected, actual) else np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(expected[~finite], actual[~finite], equal_nan=True):
        return np.inf
    if not finite.any():
        return 0.0
    wanted, got = expected[finite].astype(np.float64), actual[finite].astype(np.float64)
    error = np.abs(wanted - got).max() / max(np.abs(wanted).max(), 1e-6)
    return float(error) if np.isfinite(error) else np.inf


def count_ops(model: onnx.ModelProto, op_types: set[str]) -> int:
    return sum(node.op_type in op_types for node in all_nodes(model.graph.node))


def tolerance_for(model: onnx.ModelProto, output: Any) -> float:
    if count_ops(model, QUANTIZERS) > 8:
        return QUANTIZED_TOLERANCE
    if any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer):
        return TOLERANCE["float16"]
    return TOLERANCE.get(str(getattr(output, "dtype", "")), TOLERANCE["float32"])


def checker_error(path: Path, model: onnx.ModelProto) -> str | None:
    try:
        onnx.checker.check_model(model if path.suffix == ".onnxtxt" else path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error)
    return None


def structure_faults(before: onnx.ModelProto, after: onnx.ModelProto) -> Iterator[str]:
    def signature(values: Any) -> list[tuple[str, int]]:
        return [(value.name, value.type.tensor_type.elem_type) for value in values]

    def metadata(model: onnx.ModelProto) -> set[tuple[str, str]]:
        fields = {(name, str(getattr(model, name))) for name in ("doc_string", "domain", "model_version")}
        return fields | {(entry.key, entry.value) for entry in model.metadata_props}

    def opset(model: onnx.ModelProto) -> set[int]:
        return {entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")}

    def domains(model: onnx.ModelProto) -> set[str]:
        bodies = [model.graph.node, *(function.node for function in model.functions)]
        return {""} | {node.domain for body in bodies for node in all_nodes(body)}

    def has_negative_pads(node: onnx.NodeProto) -> bool:
        pads = (attribute.ints for attribute in node.attribute if attribute.name == "pads")
        return node.op_type != "Pad" and any(min(values, default=0) < 0 for values in pads)

    if signature(fed_inputs(before)) != signature(fed_inputs(after)):
        yield "inputs changed"
    if signature(before.graph.output) != signature(after.graph.output):
        yield "outputs changed"
    if not metadata(before) <= metadata(after):
        yield "metadata lost"
    if opset(before) != opset(after) or not domains(after) <= domains(before):
        yield "needs another opset"
    if count_ops(after, RANDOM_OPS) < count_ops(before, RANDOM_OPS):
        yield "random draws merged or frozen"
    if count_ops(before, {"DequantizeLinear"}) and not count_ops(after, {"DequantizeLinear"}):
        yield "quantization lost"
    if any(map(has_negative_pads, all_nodes(after.graph.node))):
        yield "negative pads"


def judge(original: Path, rewritten: Path) -> dict[str, Any]:
    before, after = load(original), load(rewritten)
    faults = list(structure_faults(before, after))
    invalid = checker_error(rewritten, after)
    if invalid and not checker_error(original, before):
        faults.append(f"checker: {invalid[:200]}")

    sizes = [stored_bytes(original, before), stored_bytes(rewritten, after)]
    if sizes[1] > 1.05 * sizes[0] + 4096:
        faults.append("file grew")

    reference = open_session(original, before)
    runs = []
    for feed in feeds_for(original, before):
        try:
            runs.append((feed, reference.run(None, feed)))
        except Exception:  # The original does not accept this size either.
            continue
    del reference
    if not runs:
        raise SystemExit(f"{original}: the original runs on none of the inputs")

    worst = 0.0
    try:
        candidate = open_session(rewritten, after)
        for feed, expected in runs:
            for wanted, got in zip(expected, candidate.run(None, feed), strict=True):
                error = difference(wanted, got)
                worst = max(worst, error)
                if error > tolerance_for(before, wanted):
                    faults.append("results differ")
    except Exception as error:  # ONNX Runtime raises many unrelated classes.
        faults.append(f"does not run: {str(error)[:200]}")

    return {
        "faults": sorted(set(faults)),
        "error": worst if np.isfinite(worst) else "inf",
        "nodes": [count_nodes(before), count_nodes(after)],
        "bytes": sizes,
    }


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    verdict = judge(Path(sys.argv[1]), Path(sys.argv[2]))
    print(json.dumps(verdict))
    sys.exit(bool(verdict["faults"]))
