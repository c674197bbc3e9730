#!/usr/bin/env python3
"""Decide whether a rewritten OpenVINO IR may stand in for its original.

    ir_judge.py [--same] ORIGINAL REWRITTEN

Prints one JSON object and exits 0 when its "faults" list is empty. The verdict comes from OpenVINO's reader and its
CPU device, in float32. Inputs are the files ORIGINAL.feed*.npz where they exist, else seeded random values; state
carries over from one set to the next. With --same, nothing may have changed: ops, attributes, names, rt_info and
every bit of the results.

If just one of the two is an .onnx file, this judges a conversion: ONNX Runtime runs that one, and OpenVINO the other.
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
import openvino as ov
from openvino import opset13

import judge as onnx_judge
from judge import QUANTIZED_TOLERANCE, TOLERANCE, Feed, difference

CORE = ov.Core()
# Left to itself, the device picks narrower types where the CPU has them.
PRECISE = {
    "INFERENCE_PRECISION_HINT": "f32",
    "KV_CACHE_PRECISION": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    "INFERENCE_NUM_THREADS": 1,
}
NOT_WORK = {"Parameter", "Result", "Constant"}


def op_counts(model: ov.Model) -> Counter[str]:
    return Counter(op.get_type_name() for op in model.get_ordered_ops())


def count_nodes(model: ov.Model) -> int:
    """Layers of the main graph that compute. The Convert behind a float16-compressed weight is data."""
    ops = model.get_ordered_ops()
    return sum(op.get_type_name() not in NOT_WORK and "decompression_0" not in op.get_rt_info() for op in ops)


def integer_adds(model: ov.Model) -> int:
    """The Add layers that take 8-bit codes with no scale in between, as low-precision kernels want them."""

    def is_code(port: ov.Output) -> bool:
        node = port.get_node()
        return node.get_type_name() == "Convert" and node.get_input_element_type(0) in (ov.Type.u8, ov.Type.i8)

    return sum(op.get_type_name() == "Add" and any(map(is_code, op.input_values())) for op in model.get_ordered_ops())


def stored_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, path.with_suffix(".bin")) if file.exists())


def feeds_for(path: Path, model: ov.Model) -> list[list[np.ndarray]]:
    def random(port: ov.Output, rng: np.random.Generator, size: int) -> np.ndarray:
        shape = [dim.get_length() if dim.is_static else max(size, dim.min_length) for dim in port.partial_shape]
        dtype = port.element_type.to_dtype()
        return np.asarray(rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, 2, shape)).astype(dtype)

    saved: list[Feed] = [dict(np.load(file)) for file in sorted(path.parent.glob(f"{path.name}.feed*.npz"))]
    if saved:
        return [[feed[min(port.names & set(feed))] for port in model.inputs] for feed in saved]
    return [
        [random(port, np.random.default_rng([size, i]), size) for i, port in enumerate(model.inputs)] for size in (2, 3)
    ]


def without_binarizers(model: ov.Model) -> ov.Model:
    """The CPU device is wrong on a FakeQuantize with equal input limits, unless a BinaryConvolution reads it.

    Such a layer is a comparison, and runs as one here.
    """
    model = model.clone()
    for node in model.get_ordered_ops():
        if node.get_type_name() != "FakeQuantize":
            continue
        x, low, high, below, above = node.input_values()
        limits = [port.get_node() for port in (low, high)]
        if all(limit.get_type_name() == "Constant" for limit in limits) and np.all(limits[0].data == limits[1].data):
            choice = opset13.select(opset13.greater(x, low), above, below)
            for user in node.output(0).get_target_inputs():
                if user.get_node().get_type_name() != "BinaryConvolution":
                    user.replace_source_output(choice.output(0))
    return model


def run(model: ov.Model, feeds: list[list[np.ndarray]]) -> list[np.ndarray]:
    """The outputs of all runs, in one list."""
    request = CORE.compile_model(without_binarizers(model), "CPU", PRECISE).create_infer_request()
    results: list[np.ndarray] = []
    for feed in feeds:
        request.infer(feed)
        results += (np.array(tensor.data) for tensor in request.output_tensors)
    return results


def plain(rt_info: Any) -> dict[str, Any]:
    def value(entry: Any) -> Any:
        if isinstance(entry, dict):
            return plain(entry)
        try:
            return str(entry.astype(str) if isinstance(entry, ov.OVAny) else entry)
        except RuntimeError:  # A mark with no value, such as decompression.
            return ""

    return {key: value(rt_info[key]) for key in rt_info}


def description(model: ov.Model) -> list[Any]:
    def port(each: Any) -> tuple[str, str, dict[str, Any]]:
        return str(each.get_element_type()), str(each.get_partial_shape()), plain(each.get_rt_info())

    return [
        (
            op.get_friendly_name(),
            str(op.get_type_info()),
            {} if op.get_type_name() in NOT_WORK | {"If", "Loop", "TensorIterator"} else repr(op.get_attributes()),
            plain(op.get_rt_info()),
            [(each.get_source_output().get_node().get_friendly_name(), port(each)) for each in op.inputs()],
            [(sorted(each.get_names()), port(each)) for each in op.outputs()],
        )
        for op in model.get_ordered_ops()
    ]


def structure_faults(before: ov.Model, after: ov.Model) -> Iterator[str]:
    def keeps(old: list[ov.Output], new: list[ov.Output]) -> bool:
        return len(old) == len(new) and all(
            a.names <= b.names and a.element_type == b.element_type and a.partial_shape.compatible(b.partial_shape)
            for a, b in zip(old, new, strict=True)
        )

    def variables(model: ov.Model) -> list[str]:
        return sorted(sink.get_variable_id() for sink in model.get_sinks() if sink.get_type_name() == "Assign")

    if not keeps(before.inputs, after.inputs) or not keeps(after.inputs, before.inputs):
        yield "inputs changed"
    if not keeps(before.outputs, after.outputs):
        yield "outputs changed"
    if variables(before) != variables(after):
        yield "state changed"
    if plain(before.get_rt_info()) != plain(after.get_rt_info()):
        yield "rt_info changed"
    if op_counts(before)["FakeQuantize"] and not op_counts(after)["FakeQuantize"]:
        yield "quantization lost"


def conversion_error(onnx_path: Path, ir_path: Path, feeds: list[Feed]) -> float:
    session = onnx_judge.open_session(onnx_path, onnx_judge.load(onnx_path))
    model = CORE.read_model(ir_path)
    in_order = [[feed[min(port.names & set(feed))] for port in model.inputs] for feed in feeds]
    return difference([output for feed in feeds for output in session.run(None, feed)], run(model, in_order))


def judge_conversion(original: Path, converted: Path) -> dict[str, Any]:
    onnx_path, ir_path = (original, converted) if original.suffix == ".onnx" else (converted, original)
    model = onnx_judge.load(onnx_path)
    saved = [dict(np.load(file)) for file in sorted(original.parent.glob(f"{original.name}.feed*.npz"))]
    try:
        error = conversion_error(onnx_path, ir_path, saved or onnx_judge.feeds_for(onnx_path, model))
    except Exception as failure:  # The runtimes' errors have no other common base.
        return {"faults": [f"does not run: {' '.join(str(failure).split())[-300:]}"]}
    differs = error > onnx_judge.tolerance_for(model, None)
    return {"faults": ["results differ"] if differs else [], "error": error if np.isfinite(error) else "inf"}


def judge(original: Path, rewritten: Path, same: bool = False) -> dict[str, Any]:
    if original.suffix != rewritten.suffix and ".onnx" in (original.suffix, rewritten.suffix):
        return judge_conversion(original, rewritten)
    before = CORE.read_model(original)
    feeds = feeds_for(original, before)
    expected = run(before, feeds)
    sizes = [stored_bytes(original), stored_bytes(rewritten)]
    try:
        after = CORE.read_model(rewritten)
        actual = run(after, feeds)
    except RuntimeError as failure:
        return {"faults": [f"does not run: {' '.join(str(failure).split())[-300:]}"], "bytes": sizes}

    faults = list(structure_faults(before, after))
    if sizes[1] - rewritten.stat().st_size > 1.05 * (sizes[0] - original.stat().st_size) + 4096:
        faults.append("weights grew")
    error = difference(expected, actual)
    if error > (QUANTIZED_TOLERANCE if op_counts(before)["FakeQuantize"] > 8 else TOLERANCE["float32"]):
        faults.append("results differ")
    if same and [each.tobytes() for each in expected] != [each.tobytes() for each in actual]:
        faults.append("bits differ")
    if same and description(before) != description(after):
        faults.append("layers differ")
    return {
        "faults": faults,
        "error": error if np.isfinite(error) else "inf",
        "nodes": [count_nodes(before), count_nodes(after)],
        "bytes": sizes,
    }


if __name__ == "__main__":
    paths = [Path(argument) for argument in sys.argv[1:] if argument != "--same"]
    if len(paths) != 2:
        raise SystemExit(__doc__)
    verdict = judge(paths[0], paths[1], same="--same" in sys.argv)
    print(json.dumps(verdict))
    sys.exit(bool(verdict["faults"]))
