"""Every text case in which a pass fires, before and after, in ONNX Runtime."""

import json
from pathlib import Path

import no_telemetry  # noqa: F401
import onnx
import pytest

import judge
from conftest import ROOT, session

CASE_FILES = [*sorted(ROOT.glob("tests/*/*.case")), ROOT / "examples/fusions.case"]
CHANGES_ON_PURPOSE = {"results differ", "inputs changed", "outputs changed"}


def run_alone(path):
    """Raises unless the model runs on some input of its own."""
    model = onnx.load(path)
    runtime = session(model)
    *feeds, last = judge.feeds_for(path, model)
    for feed in feeds:
        try:
            return runtime.run(None, feed)
        except Exception:  # It may accept another size.
            continue
    return runtime.run(None, last)


def faults_of(case):
    before, after = Path(case["before"]), Path(case["after"])
    faults = set(judge.judge(before, after)["faults"])
    if case["changes_model"]:
        # The judge feeds the original's inputs, which the result need not take.
        run_alone(after)
        faults = {fault for fault in faults - CHANGES_ON_PURPOSE if not fault.startswith("does not run")}
    allowed = {entry.split(": ")[0] for entry in case["allow"]}
    found = {fault.split(": ")[0] for fault in faults}
    unexpected = [fault for fault in sorted(faults) if fault.split(": ")[0] not in allowed]
    return unexpected + [f"allows '{fault}', which does not occur" for fault in sorted(allowed - found)]


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
def test_cases_agree_with_onnx_runtime(graft, path, tmp_path):
    result = graft("test", "--json", "--plugin-path", path.parent, "--save", tmp_path, path, status=None)
    assert result.stdout, result.stderr
    failures = []
    for case in json.loads(result.stdout)["cases"]:
        faults = [case["failure"]] if case["failure"] else []
        if case["after"] and not case["no_oracle"]:
            try:
                faults += faults_of(case)
            except (Exception, SystemExit) as error:  # The judge exits if the original does not run.
                faults.append(f"cannot be judged: {error}")
        failures += [f"{path.name}:{case['line']}: {case['name']}: {fault}" for fault in faults]
    assert not failures, "\n".join(failures)
