"""Inference time of a rewritten model over its original's, in each runtime: latency.py ORIGINAL REWRITTEN

Each runtime has its own optimiser on, as users run it, and one thread. The two models take turns, and the figure is
the median ratio of their CPU times. Prints one JSON object, with null where the runtime cannot run the original.
"""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import onnxruntime as ort
import openvino as ov

import judge

Runner = Callable[[judge.Feed], Any]
# Where a model's buffers happen to lie moves its time by some percent, so each model is loaded several times.
LOADS, FEWEST_TURNS, SECONDS_PER_LOAD = 3, 3, 1.0


def onnxruntime(path: Path) -> Runner:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return lambda feed: session.run(None, feed)


def openvino(path: Path) -> Runner:
    model = ov.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"})
    return lambda feed: model(feed)


RUNTIMES = {"onnxruntime": onnxruntime, "openvino": openvino}


def take_turns(before: Runner, after: Runner, feed: judge.Feed, seconds: float, turns: int = FEWEST_TURNS) -> float:
    def timed(run: Runner) -> float:
        start = time.process_time()
        run(feed)
        run(feed)
        return time.process_time() - start

    after(feed)
    ratios: list[float] = []
    end = time.monotonic() + seconds
    while len(ratios) < turns or time.monotonic() < end:
        ratios.append(timed(after) / timed(before))
    return statistics.median(ratios)


def ratio(original: Path, rewritten: Path, runtime: str, seconds: float = SECONDS_PER_LOAD) -> float | None:
    feed = judge.feeds_for(original, judge.load(original))[0]
    ratios = []
    for _ in range(LOADS):
        try:
            before = RUNTIMES[runtime](original)
            before(feed)
        except Exception:  # The runtimes' errors have no other common base.
            return None
        ratios.append(take_turns(before, RUNTIMES[runtime](rewritten), feed, seconds))
    return round(statistics.median(ratios), 3)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    print(json.dumps({name: ratio(Path(sys.argv[1]), Path(sys.argv[2]), name) for name in RUNTIMES}))
