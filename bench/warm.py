#!/usr/bin/env python3
"""Time `graft.run` and each peer's call in one Python process: warm.py WARM-UP MODEL FOLDER

Every tool first runs on the model WARM-UP, and once on MODEL. Then graft and the two fastest peers take turns. The last
line printed is JSON, with the median seconds of those three.
"""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import graft

from peers import PEERS
from timing import empty, rounds_for, settled

Tool = Callable[[str, str], object]


def clock(tool: Tool, source: str, out: Path) -> float:
    target = str(out / "out.onnx")
    start = time.perf_counter()
    tool(source, target)
    return time.perf_counter() - start


def race(warm_up: str, source: str, out: Path) -> dict[str, float]:
    tools: dict[str, Tool] = {name: partial(run, importlib.import_module(name)) for name, run in PEERS.items()}
    tools["graft"] = lambda source, target: graft.run(source, output=target)
    first: dict[str, float] = {}
    for model in (warm_up, source):
        for name, tool in tools.items():
            empty(out)
            first[name] = clock(tool, model, out)
    rivals = sorted(PEERS, key=first.__getitem__)[:2]
    runs: dict[str, list[float]] = {name: [] for name in ("graft", *rivals)}
    for _ in range(rounds_for(sum(first[name] for name in rivals))):
        for name, seconds in runs.items():
            seconds.append(settled(partial(clock, tools[name], source, out), out))
    return {name: median(seconds) for name, seconds in runs.items()}


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    print(json.dumps(race(sys.argv[1], sys.argv[2], Path(sys.argv[3]))))
