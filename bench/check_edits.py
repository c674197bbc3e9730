#!/usr/bin/env python3
"""Check the passes that edit a model against ONNX Runtime, on the corpus.

    check_edits.py [--graft PROGRAM] [--check shapes|halves|batch|float16]... CORPUS [MODEL...]

shapes   With every input axis pinned, a transformer keeps no Shape node and gives the same results.
halves   Two halves made by `extract`, run one after the other, give the whole model's results.
batch    Pinned to a batch of 1, simplified and opened again, a model gives the results of three runs at once. One that
         quantizes dynamically or draws random numbers must be refused.
float16  A float32 model in float16 is within 2% of each output's largest value, computes at least 90% of its layers in
         float16 and takes at most 55% of the bytes. Layers that predict a length, as in a speech model, must stay in
         float32: they are not counted, and their model may take 75%.

Prints a line for each model and check, and exits 1 if any fails.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import no_telemetry  # noqa: F401
import numpy as np
import onnx

import judge

TRANSFORMERS = {"bert", "gpt2", "vit", "swin", "llama-dynamo", "llama-kv-cache", "minilm-hub", "minilm-int8-hub"}
LAYERS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "LSTM", "GRU", "RNN"}
LEAST_FLOAT16_LAYERS = 0.9
MOST_FLOAT16_BYTES = 0.55
MOST_FLOAT16_BYTES_WITH_LENGTHS = 0.75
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


def check_batch(subject: Subject) -> Verdict:
    names = [port.name for port in subject.model.graph.input if port.name in subject.feeds[0]]
    size = len(subject.feeds[0][names[0]])
    batched = {name: data for name, data in subject.feeds[0].items() if len(data) == size}
    feeds = [
        subject.feeds[0] | {name: np.roll(data[[run % size]], run, -1) for name, data in batched.items()}
        for run in range(3)
    ]
    flags = [f"--input-shape={name}:{','.join(map(str, feeds[0][name].shape))}" for name in batched]
    pinned, opened = subject.rewrite("pinned", *flags), subject.folder / "opened.onnx"
    command = [subject.graft, "run", str(pinned), "-o", str(opened), "--enable=open-batch"]
    done = subprocess.run(command, capture_output=True, text=True)
    if judge.count_ops(subject.model, {"DynamicQuantizeLinear", "RandomNormalLike"}) or done.returncode:
        refused = re.search(r"(DynamicQuantizeLinear .* mixes|RandomNormalLike .* draws).*", done.stderr)
        return bool(refused), f"refused: {refused[0]}" if refused else done.stderr or "it was not refused"
    runs = run_model(pinned, feeds)
    expected = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    batch = feeds[0] | {name: np.concatenate([feed[name] for feed in feeds]) for name in batched}
    error = worst_error([expected], run_model(opened, [batch]))
    return error <= judge.tolerance_for(subject.model, None), f"error {error:.1e}"


def sources(graph: onnx.GraphProto, names: Iterable[str]) -> set[str]:
    """The tensors from whose elements these are computed."""
    found = set(names)
    for node in reversed(graph.node):
        if node.op_type not in ("Shape", "Size") and found.intersection(node.output):
            found.update(node.input)
    return found


def layers_by_type(path: Path) -> tuple[int, int, int]:
    """Counts the layers in float16, those in float32 that predict the length of a Range, and the rest."""
    graph = onnx.shape_inference.infer_shapes(judge.load(path)).graph
    graphs = [graph, *(attr.g for node in judge.all_nodes(graph.node) for attr in node.attribute if attr.HasField("g"))]
    values = [value for one in graphs for value in (*one.value_info, *one.output)]
    halves = {value.name for value in values if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    lengths = sources(graph, (name for node in graph.node if node.op_type == "Range" for name in node.input))
    results = [node.output[0] for node in judge.all_nodes(graph.node) if node.op_type in LAYERS]
    wide = [name for name in results if name not in halves]
    predicting = sum(name in lengths for name in wide)
    return len(results) - len(wide), predicting, len(wide) - predicting


def check_float16(subject: Subject) -> Verdict:
    half = subject.rewrite("half", "--enable=float16")
    model = judge.load(half)
    invalid = judge.checker_error(half, model)
    if invalid and not judge.checker_error(subject.path, subject.model):
        return False, invalid
    share = judge.stored_bytes(half, model) / judge.stored_bytes(subject.path, subject.model)
    error = worst_error(subject.expected, run_model(half, subject.feeds))
    narrow, predicting, wide = layers_by_type(half)
    is_small = share <= (MOST_FLOAT16_BYTES_WITH_LENGTHS if predicting else MOST_FLOAT16_BYTES)
    fine = is_small and error <= MOST_FLOAT16_ERROR and narrow >= LEAST_FLOAT16_LAYERS * (narrow + wide)
    layers = f"{narrow} of {narrow + predicting + wide} layers" + (
        f" ({predicting} predict a length)" * bool(predicting)
    )
    return fine, f"{share:.1%} of the size, error {error:.2%}, {layers}, {judge.count_ops(model, {'Cast'})} Casts"


CHECKS: dict[str, Callable[[Subject], Verdict]] = {
    "shapes": check_shapes,
    "halves": check_halves,
    "batch": check_batch,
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
