"""`simplify` on seeded random graphs, against ONNX Runtime. GRAFT_RANDOM_GRAPHS=FIRST:END picks other seeds."""

import json
import os
from collections import Counter
from pathlib import Path

import no_telemetry  # noqa: F401
import pytest

from onnx_helpers import save_external
from random_judge import Original
from random_models import random_case

FIRST, END = map(int, os.environ.get("GRAFT_RANDOM_GRAPHS", "0:1000").split(":"))
CHUNK = 500


def run_folder(graft, source, target, *flags):
    done = graft("run", source, "--out-dir", target, "--json", *flags, status=None)
    return {int(Path(record["input"]).stem): record for record in map(json.loads, done.stdout.splitlines())}


def save(model, seed, folder):
    """One model in eight has its data in a file already, and another is for `--external-data`."""
    path = folder / ("external" if seed % 8 == 0 else "plain") / f"{seed}.onnx"
    if seed % 8 == 1:
        save_external(model, path, location=f"{seed}.bin", size_threshold=0)
    else:
        path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize("first", range(FIRST, END, CHUNK))
def test_results_stay_and_a_second_run_changes_nothing(graft, tmp_path, first):
    for folder in ("plain", "external"):
        (tmp_path / folder).mkdir()
    originals, skipped = {}, Counter()
    for seed in range(first, first + CHUNK):
        original = Original(*random_case(seed), skipped)
        if original.runs:
            originals[seed] = original
            save(original.model, seed, tmp_path)

    out = tmp_path / "once"
    once = run_folder(graft, tmp_path / "plain", out, "--verify")
    once |= run_folder(graft, tmp_path / "external", out, "--verify", "--external-data")
    assert once.keys() == originals.keys()
    found = [f"{seed}: {record['error']}" for seed, record in once.items() if record["error"]]
    for seed, record in run_folder(graft, out, tmp_path / "twice").items():
        if record["error"] or record["rewrites"]:
            again = [step["pass"] for step in record.get("passes", []) if step["rewrites"]]
            found.append(f"{seed}: a second run: {record['error'] or again}")
    for seed, original in originals.items():
        if not once[seed]["error"]:
            found += [f"{seed}: {fault[:400]}" for fault in original.faults(out / f"{seed}.onnx")]
    feeds = [feed for original in originals.values() for feed, _ in original.runs]
    print(len(originals), "graphs,", len(feeds), "runs, excused:", dict(skipped))
    assert not found, "\n".join(found)

    assert len(originals) >= 0.85 * CHUNK, "the generator makes too many graphs that do not run"
    assert sum(record["rewrites"] > 0 for record in once.values()) > CHUNK / 2
    assert sum(any(not data.size for data in feed.values()) for feed in feeds) > CHUNK / 2
    assert skipped.total() <= 0.02 * len(feeds), skipped
