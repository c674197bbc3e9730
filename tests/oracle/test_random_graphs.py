"""`simplify` on seeded random graphs, against ONNX Runtime. GRAFT_RANDOM_GRAPHS=FIRST:END picks other seeds."""

import json
import os

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest

import judge
from conftest import session
from random_motifs import random_model

FIRST, END = map(int, os.environ.get("GRAFT_RANDOM_GRAPHS", "0:400").split(":"))
CHUNK = 100
SIZES = [(2, 3, 5), (5, 4, 3), (1, 1, 1), (4, 4, 4)]
EMPTY_SIZES = [(0, 3, 2), (2, 0, 3)]


def expected_runs(model):
    """The feeds that the original accepts, with its results."""
    try:
        runtime = session(model)
    except Exception:  # ONNX Runtime raises many unrelated classes.
        return []
    runs = []
    for seed, sizes in enumerate(SIZES + EMPTY_SIZES * (model.doc_string == "any size")):
        feed = judge.random_feed(judge.fed_inputs(model), sizes, seed)
        try:
            results = runtime.run(None, feed)
        except Exception:
            continue
        if all(np.isfinite(result).all() for result in results):
            runs.append((feed, results))
    return runs


def faults(before, path, runs):
    after = onnx.load(path)
    yield from judge.structure_faults(before, after)
    text = path.with_suffix(".onnxtxt")  # makes the judge check the message, not a file
    if (invalid := judge.checker_error(text, after)) and not judge.checker_error(text, before):
        yield invalid
    try:
        runtime = session(after)
        for feed, expected in runs:
            for wanted, got in zip(expected, runtime.run(None, feed), strict=True):
                if wanted.shape != got.shape:
                    yield f"shape {wanted.shape} became {got.shape}"
                elif not np.allclose(got, wanted, rtol=0, atol=2e-4 * np.abs(wanted).max(initial=0.1)):
                    yield f"results differ by {np.abs(got - wanted).max()}"
    except Exception as error:
        yield f"does not run: {error}"


@pytest.mark.parametrize("first", range(FIRST, END, CHUNK))
def test_results_stay_and_a_second_run_changes_nothing(graft, tmp_path, first):
    (tmp_path / "in").mkdir()
    models = {}
    for seed in range(first, first + CHUNK):
        model = random_model(seed)
        if runs := expected_runs(model):
            models[f"{seed}.onnx"] = model, runs
            onnx.save(model, tmp_path / "in" / f"{seed}.onnx")
    assert len(models) >= 0.85 * CHUNK, "the generator makes too many graphs that do not run"

    once = graft("run", tmp_path / "in", "--out-dir", tmp_path / "once", "--verify", "--json", status=None)
    twice = graft("run", tmp_path / "once", "--out-dir", tmp_path / "twice", "--json", status=None)
    records = [json.loads(line) for line in once.stdout.splitlines()]
    assert len(records) == len(models)
    assert sum(record.get("rewrites", 0) > 0 for record in records) > len(models) / 2
    found = [record["error"] for record in records if record["error"]]
    for record in map(json.loads, twice.stdout.splitlines()):
        if record["error"] or record["rewrites"]:
            again = [step["pass"] for step in record.get("passes", []) if step["rewrites"]]
            found.append(f"{record['input']}: a second run: {record['error'] or again}")
    for name, (model, runs) in models.items():
        if (tmp_path / "once" / name).exists():
            found += [f"{name}: {fault[:300]}" for fault in set(faults(model, tmp_path / "once" / name, runs))]
    assert not found, "\n".join(found)
