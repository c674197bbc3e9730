#!/usr/bin/env python3
"""Check the passes that edit a model against ONNX Runtime, on the corpus.

    check_edits.py [--graft PROGRAM] [--check shapes|halves|float16]... CORPUS [MODEL...]

shapes   With every input axis pinned, a transformer keeps no Shape node and gives the same results.
halves   Two halves made by `extract`, run one after the other, give the whole model's results.
float16  A float32 model in float16 takes at most 55% of the bytes, and is within 2% of each output's largest value.

Prints a line for each model and check, and exits 1 if any fails.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import onnx

import judge

TRANSFORMERS = {"bert", "gpt2", "vit", "swin", "llama-dynamo", "llama-kv-cache", "minilm-hub", "minilm-int8-hub"}
# Rounding the weights of piper's text encoder alone moves the waveform by 14%. Blocked, they miss the bound on size.
BLOCKED_NODES = {"piper-hub": "/enc_p/*"}
MOST_FLOAT16_BYTES = 0.55
MOST_FLOAT16_ERROR = 0.02

Results = dict[str, Any]
Verdict = tuple[bool, str]


def run_model(path: Path, feeds: Iterable[judge.Feed]) -> list[Results]:
    """Each feed may hold more than the model takes."""
    session = judge.open_session(path, onnx.ModelProto())
    outputs = [output.name for output in session.get_outputs()]
    given = ({port.name: feed[port.name] for port in session.get_inputs()} for feed in feeds)
    return [dict(zip(outputs, session.run(None, feed), strict=True)) for feed in given]


def worst_error(expected: list[Results], actual: list[Results]) -> float:
    pairs = zip(expected, actual, strict=True)
    return max(judge.difference(wanted[name], got[name]) for wanted, got in pairs for name in wanted)


@dataclass
class Subject:
    graft: str
    path: Path
    folder: Path

    @cached_property
    def model(self) -> onnx.ModelProto:
        return judge.load(self.path)

    @cached_property
    def feeds(self) -> list[judge.Feed]:
        return judge.feeds_for(self.path, self.model)

    @cached_property
    def expected(self) -> list[Results]:
        return run_model(self.path, self.feeds)

    def rewrite(self, name: str, *arguments: str) -> Path:
        result = self.folder / f"{name}.onnx"
        command = [self.graft, "run", str(self.path), "-o", str(result), *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return result


def check_shapes(subject: Subject) -> Verdict:
    feed = subject.feeds[0]
    flags = [f"--input-shape={name}:{','.join(map(str, data.shape))}" for name, data in feed.items()]
    pinned = subject.rewrite("pinned", *flags)
    shapes = judge.count_ops(judge.load(pinned), {"Shape"})
    error = worst_error(subject.expected[:1], run_model(pinned, [feed]))
    return not shapes and error <= judge.tolerance_for(subject.model, None), f"{shapes} Shape nodes, error {error:.1e}"


def tensors_across_middle(graph: onnx.GraphProto) -> list[str]:
    """What the first half of the nodes gives to the second half, or to the caller."""
    middle = len(graph.node) // 2
    needed = {name for node in judge.all_nodes(graph.node[middle:]) for name in node.input}
    needed |= {output.name for output in graph.output}
    return [name for node in graph.node[:middle] for name in node.output if name and name in needed]


def check_halves(subject: Subject) -> Verdict:
    cut = tensors_across_middle(subject.model.graph)
    first = subject.rewrite("first", "-p", "none", *(f"--outputs={name}" for name in cut))
    second = subject.rewrite("second", "-p", "none", *(f"--inputs={name}" for name in cut))
    between = run_model(first, subject.feeds)
    actual = run_model(second, (feed | values for feed, values in zip(subject.feeds, between, strict=True)))
    error = worst_error(subject.expected, actual)
    counts = [len(judge.load(half).graph.node) for half in (first, second)]
    is_split = sum(counts) <= len(subject.model.graph.node)
    fine = is_split and error <= judge.TOLERANCE["float32"]
    return fine, f"{counts[0]} + {counts[1]} nodes, cut at {len(cut)}, error {error:.1e}"


def check_float16(subject: Subject) -> Verdict:
    blocked = BLOCKED_NODES.get(subject.path.stem)
    half = subject.rewrite("half", "--enable=float16", *([f"--set=float16.block-nodes={blocked}"] if blocked else []))
    model = judge.load(half)
    share = judge.stored_bytes(half, model) / judge.stored_bytes(subject.path, subject.model)
    error = worst_error(subject.expected, run_model(half, subject.feeds))
    invalid = judge.checker_error(half, model)
    if invalid and not judge.checker_error(subject.path, subject.model):
        return False, invalid
    fine = share <= MOST_FLOAT16_BYTES and error <= MOST_FLOAT16_ERROR
    return fine, f"{share:.1%} of the size, error {error:.2%}, {judge.count_ops(model, {'Cast'})} Casts"


CHECKS: dict[str, Callable[[Subject], Verdict]] = {
    "shapes": check_shapes,
    "halves": check_halves,
    "float16": check_float16,
}


def applies(check: str, subject: Subject) -> bool:
    if check == "shapes":
        return subject.path.stem in TRANSFORMERS
    return check != "float16" or not judge.count_ops(subject.model, judge.QUANTIZERS)


def passes(check: str, subject: Subject) -> bool:
    try:
        fine, text = CHECKS[check](subject)
    except Exception as error:  # ONNX Runtime raises many unrelated classes.
        fine, text = False, str(error)[-300:]
    print(f"{'ok  ' if fine else 'FAIL'} {subject.path.stem:20} {check:8} {text}", flush=True)
    return fine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graft", default="graft")
    parser.add_argument("--check", action="append", choices=CHECKS)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("models", nargs="*")
    arguments = parser.parse_args()
    paths = [arguments.corpus / f"{name}.onnx" for name in arguments.models] or sorted(arguments.corpus.glob("*.onnx"))
    verdicts = []
    for path in paths:
        with tempfile.TemporaryDirectory() as folder:
            subject = Subject(arguments.graft, path, Path(folder))
            verdicts += [passes(check, subject) for check in arguments.check or CHECKS if applies(check, subject)]
    if not verdicts:
        parser.error("no model was checked")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
