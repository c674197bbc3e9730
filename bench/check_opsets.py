#!/usr/bin/env python3
"""Check the pass `opset` and the example device pipeline on the corpus, in ONNX Runtime.

    check_opsets.py [--graft PROGRAM] [--only MODEL]... CORPUS

Takes every model to opset 23, four of them to 13, and two through examples/small-device.yaml.
Prints a line for each, and exits 1 if one fails or gives other results than its original.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx

import judge

DEVICE = Path(__file__).resolve().parents[1] / "examples/small-device.yaml"
TO_13 = ["bert", "vit", "convnext-dynamo", "llama-dynamo"]
TO_DEVICE = ["minilm-hub", "convnext-dynamo"]


def opset_faults(path: Path, version: int) -> list[str]:
    model = judge.load(path)
    found = {entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")}
    faults = [] if found == {version} else [f"imports {found}"]
    if model.ir_version < onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", version)]):
        faults.append(f"IR version {model.ir_version} is too old")
    return faults


def run_graft(graft: str, source: Path, target: Path, *flags: str) -> list[str]:
    result = subprocess.run([graft, "run", source, "-o", target, *flags], capture_output=True, text=True, check=False)
    return [f"exit {result.returncode}: {result.stderr.strip()}"] if result.returncode else []


def check_opset(graft: str, source: Path, target: Path, version: int) -> tuple[list[str], str]:
    if failure := run_graft(graft, source, target, "--passes=opset", f"--set=opset.version={version}"):
        return failure, ""
    verdict, faults, note = judge.judge(source, target), opset_faults(target, version), ""
    if missing := re.search(r"Could not find an implementation for (\w+\((\d+)\))", str(verdict["faults"])):
        older, back = int(missing[2]) - 1, target.with_stem("back")
        if failure := run_graft(graft, target, back, "--passes=opset", f"--set=opset.version={older}"):
            return failure, ""
        faults += [fault for fault in verdict["faults"] if missing[0] not in fault]
        verdict = judge.judge(source, back)
        note = f" (ONNX Runtime lacks {missing[1]}, so it ran the result taken back to {older})"
    faults = [fault for fault in faults + verdict["faults"] if fault != "needs another opset"]
    before, after = verdict["nodes"]
    return faults, f"{before} -> {after} nodes, error {float(verdict['error']):.1e}{note}"


def check_device(graft: str, source: Path, target: Path) -> tuple[list[str], str]:
    """The shapes are fixed to those of the first feed."""
    original = judge.load(source)
    feed = judge.feeds_for(source, original)[0]
    shapes = [f"--input-shape={name}:{','.join(map(str, data.shape))}" for name, data in feed.items()]
    if failure := run_graft(graft, source, target, f"--pipeline={DEVICE}", *shapes):
        return failure, ""
    result = judge.load(target)
    faults = opset_faults(target, 13)
    if invalid := judge.checker_error(target, result):
        faults.append(f"checker: {invalid}")
    narrow = {name: data.astype(np.int32) if data.dtype == np.int64 else data for name, data in feed.items()}
    expected = judge.open_session(source, original).run(None, feed)
    actual = judge.open_session(target, result).run(None, narrow)
    errors = [judge.difference(*pair) for pair in zip(expected, actual, strict=True)]
    if any(error > judge.tolerance_for(original, output) for error, output in zip(errors, expected, strict=True)):
        faults.append("results differ")
    return faults, f"{judge.count_nodes(original)} -> {judge.count_nodes(result)} nodes, error {max(errors):.1e}"


def tasks(corpus: Path) -> Iterator[tuple[str, int | None]]:
    """A model and its opset, or None for the device."""
    yield from ((path.stem, 23) for path in sorted(corpus.glob("*.onnx")))
    yield from ((name, 13) for name in TO_13)
    yield from ((name, None) for name in TO_DEVICE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--graft", default="graft")
    parser.add_argument("--only", action="append", metavar="MODEL")
    arguments = parser.parse_args()
    chosen = [task for task in tasks(arguments.corpus) if not arguments.only or task[0] in arguments.only]
    if not chosen:
        parser.error("no model has that name")
    failed = False
    for name, version in chosen:
        with tempfile.TemporaryDirectory() as folder:
            job = arguments.graft, arguments.corpus / f"{name}.onnx", Path(folder, "out.onnx")
            faults, summary = check_opset(*job, version) if version else check_device(*job)
        print(f"{name} to {version or 'the device'}: {'; '.join(faults) or 'ok'}  {summary}", flush=True)
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
