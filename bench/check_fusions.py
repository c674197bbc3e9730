#!/usr/bin/env python3
"""Check that simplifying a model does not break what ONNX Runtime would fuse in it.

    check_fusions.py [--graft PROGRAM] [--timings ROUNDS] MODEL...

Has ONNX Runtime optimise the original and graft's result at its highest level, and compares the
fused ops in the two. Prints one JSON object for each model. Exits 1 if the result gets fewer of
any, or, with --timings, if its median time is above the upper quartile of the original's.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import onnxruntime as ort

import judge

# Every op of a vendor's domain counts as fused, but for these changes of layout.
OVERHEAD = {"ReorderInput", "ReorderOutput"}
FUSED_STANDARD_OPS = {
    "Gelu",
    "Gemm",
    "LayerNormalization",
    "QLinearConv",
    "QLinearMatMul",
    "RMSNormalization",
    "SimplifiedLayerNormalization",
}


def optimised_session(path: Path, saved: Path | None = None) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if saved:
        options.optimized_model_filepath = str(saved)
    return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def fused_name(node: onnx.NodeProto) -> str | None:
    """The op with the activation that it has taken in, or None for an op that is not fused."""
    if node.op_type in OVERHEAD or not (node.domain or node.op_type in FUSED_STANDARD_OPS):
        return None
    activations = [attribute.s.decode() for attribute in node.attribute if attribute.name == "activation"]
    return "+".join([node.op_type, *activations])


def optimised_ops(path: Path, folder: Path) -> tuple[int, Counter[str]]:
    """The number of nodes that ONNX Runtime runs, and the fused ones among them."""
    saved = folder / "optimised.onnx"
    optimised_session(path, saved)
    model = judge.load(saved)
    saved.unlink()
    return judge.count_nodes(model), Counter(filter(None, map(fused_name, judge.all_nodes(model.graph.node))))


def timings(original: Path, result: Path, rounds: int) -> dict[str, Any]:
    """Quartiles in milliseconds. The two take turns, and also turns at going first."""
    feed = judge.feeds_for(original, judge.load(original))[0]
    sessions = [optimised_session(original), optimised_session(result)]
    times: list[list[float]] = [[], []]
    for turn in range(1 + rounds):
        for side in (turn % 2, 1 - turn % 2):
            start = time.perf_counter()
            sessions[side].run(None, feed)
            times[side].append(1000 * (time.perf_counter() - start))
    before, after = (np.percentile(each[1:], [25, 50, 75]).round(3).tolist() for each in times)
    return {"ms": [before, after], "slower": after[1] > before[2]}


def compare(original: Path, result: Path, folder: Path) -> dict[str, Any]:
    (nodes_before, before), (nodes_after, after) = optimised_ops(original, folder), optimised_ops(result, folder)
    return {
        "model": original.stem,
        "nodes": [nodes_before, nodes_after],
        "fused": [before.total(), after.total()],
        "lost": dict(before - after),
        "gained": dict(after - before),
        "growth": round(result.stat().st_size / original.stat().st_size - 1, 5),
    }


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graft", default="graft", metavar="PROGRAM")
    parser.add_argument("--timings", type=int, default=0, metavar="ROUNDS")
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    arguments = parser.parse_args()
    failed = False
    for original in arguments.models:
        with tempfile.TemporaryDirectory() as name:
            result = Path(name) / "result.onnx"
            subprocess.run(
                [arguments.graft, "run", original, "-o", result, "--json"], check=True, stdout=subprocess.PIPE
            )
            record = compare(original, result, Path(name))
            if arguments.timings > 0:
                record |= timings(original, result, arguments.timings)
        print(json.dumps(record), flush=True)
        failed |= bool(record["lost"] or record.get("slower"))
    return failed


if __name__ == "__main__":
    sys.exit(main())
