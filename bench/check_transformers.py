#!/usr/bin/env python3
"""Check the `transformer` pipeline on the corpus, and time its results.

    check_transformers.py [--graft PROGRAM] [--time] CORPUS [MODEL...]

Prints a Markdown table of the fused ops. Exits 1 if a count is not the expected one, or if the
judge finds a fault other than the raised opset. --time adds a table of ONNX Runtime's inference
time on each model's first feed: the median of runs that take turns, on one thread.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import no_telemetry  # noqa: F401
import onnxruntime as ort

import judge

OPS = ("Attention", "RotaryEmbedding", "Gelu", "RMSNormalization")
EXPECTED = {
    "bert": (12, 0, 12, 0),
    "gpt2": (6, 0, 6, 0),
    "llama-dynamo": (32, 64, 0, 65),
    "llama-kv-cache": (4, 8, 0, 9),
    "minilm-hub": (6, 0, 6, 0),
    "minilm-int8-hub": (6, 0, 6, 0),
    "swin": (12, 0, 12, 0),
    "vit": (12, 0, 12, 0),
}
LEVELS = (ort.GraphOptimizationLevel.ORT_ENABLE_ALL, ort.GraphOptimizationLevel.ORT_DISABLE_ALL)
WARM_UP_RUNS = 3


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def heading(*cells: str) -> str:
    return f"{row(*cells)}\n|---|" + "--:|" * (len(cells) - 1)


def check(original: Path, fused: Path) -> list[str]:
    """Prints the model's row, and returns its faults."""
    verdict = judge.judge(original, fused)
    faults = [fault for fault in verdict["faults"] if fault != "needs another opset"]
    model = judge.load(fused)
    counts = [judge.count_ops(model, {op}) for op in OPS]
    for op, count, expected in zip(OPS, counts, EXPECTED[original.stem], strict=True):
        if count != expected:
            faults.append(f"{count} {op}, not {expected}")
    print(row(f"`{original.stem}`", *verdict["nodes"], *counts, f"{float(verdict['error']):.0e}"), flush=True)
    return [f"{original.stem}: {fault}" for fault in faults]


def median_times(paths: list[Path], feed: judge.Feed, level: ort.GraphOptimizationLevel, runs: int) -> list[float]:
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    sessions = [ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"]) for path in paths]
    times: list[list[float]] = [[] for _ in paths]
    for _ in range(WARM_UP_RUNS + runs):
        for session, own in zip(sessions, times, strict=True):
            start = time.perf_counter()
            session.run(None, feed)
            own.append(time.perf_counter() - start)
    return [statistics.median(own[WARM_UP_RUNS:]) for own in times]


def time_row(original: Path, fused: Path, runs: int) -> str:
    feed = judge.feeds_for(original, judge.load(original))[0]
    cells = [f"`{original.stem}`", " x ".join(map(str, next(iter(feed.values())).shape))]
    for level in LEVELS:
        before, after = median_times([original, fused], feed, level, runs)
        cells += [f"{before * 1e3:.1f} ms", f"{after * 1e3:.1f} ms", f"{after / before - 1:+.0%}"]
    return row(*cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that corpus.py filled")
    parser.add_argument("models", nargs="*", default=list(EXPECTED))
    parser.add_argument("--graft", default="graft")
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--runs", type=int, default=21, help="timed runs of each model")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    originals = [arguments.corpus / f"{name}.onnx" for name in arguments.models]
    for original in originals:
        if original.stem not in EXPECTED or not original.exists():
            parser.error(f"{original} is missing, or is none of {', '.join(EXPECTED)}")

    faults, timings = [], []
    print(heading("Model", "Nodes before", "After", *OPS, "Error"))
    for original in originals:
        with tempfile.TemporaryDirectory() as folder:
            fused = Path(folder) / original.name
            command = [arguments.graft, "run", original, "-p", "transformer", "-o", fused]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                raise SystemExit(result.stderr)
            faults += check(original, fused)
            if arguments.time:
                timings.append(time_row(original, fused, arguments.runs))
    if timings:
        columns = ("Model", "Input", "Optimizer on: before", "After", "Change", "Off: before", "After", "Change")
        print("", heading(*columns), *timings, sep="\n")
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
