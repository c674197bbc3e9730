"""`opset` and `decompose` on ONNX's backend cases. `pytest -rP` shows the counts and each refusal."""

import json

import no_telemetry  # noqa: F401
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from conftest import backend_cases, session
from test_simplify import agrees, read_case

NEWEST = 27


def in_onnx_runtime(model, feed):
    return session(model).run(None, feed)


def in_reference_evaluator(model, feed):
    return ReferenceEvaluator(model).run(None, feed)


def failure(run, model, feed, expected):
    try:
        return None if agrees(expected, run(model, feed)) else "other results"
    except Exception as error:  # The runtimes raise many unrelated classes.
        return str(error)[:200]


def checker_error(model):
    try:
        return onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)[:200]


def version_of(model):
    return next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("cases"), {}
    for case in backend_cases():
        found[case.name] = read_case(case)
        (folder / f"{case.name}.onnx").symlink_to(case / "model.onnx")
    return folder, found


def convert_all(graft, cases, out, *flags):
    """Gives the changed models and the refusals, by name."""
    folder, found = cases
    result = graft("run", folder, "--out-dir", out, "--json", *flags, status=None)
    records = {record["input"].split("/")[-1][:-5]: record for record in map(json.loads, result.stdout.splitlines())}
    assert records.keys() == found.keys()
    refused = {name: record["error"] for name, record in records.items() if record["status"] != "ok"}
    assert {
        name: error
        for name, error in refused.items()
        if "cannot convert" not in error and "cannot be converted" not in error
    } == {}
    assert [name for name in refused if (out / f"{name}.onnx").exists()] == []
    changed = [name for name, record in records.items() if name not in refused and record["rewrites"]]
    return {name: onnx.load(out / f"{name}.onnx") for name in changed}, refused


def count_right(cases, converted):
    """One runtime must give the expected outputs. A case is unjudged only if both fail its original too."""
    right, unjudged, wrong = 0, [], {}
    for name, model in converted.items():
        original, *data = cases[1][name]
        if (invalid := checker_error(model)) and not checker_error(original):
            wrong[name] = invalid
        elif not (first := failure(in_onnx_runtime, model, *data)):
            right += 1
        elif first == "other results" and not failure(in_onnx_runtime, original, *data):
            wrong[name] = first
        elif not (second := failure(in_reference_evaluator, model, *data)):
            right += 1
        elif all(failure(run, original, *data) for run in (in_onnx_runtime, in_reference_evaluator)):
            unjudged.append(name)
        else:
            wrong[name] = first, second
    print(f"{len(converted)} of {len(cases[1])} changed, {right} right; unjudged:", *unjudged)
    assert wrong == {}
    return right


@pytest.mark.parametrize(("version", "least_right"), [(NEWEST, 1600), (13, 940)])
def test_backend_cases_in_another_opset(graft, cases, tmp_path, version, least_right):
    converted, refused = convert_all(graft, cases, tmp_path, "--passes=opset", f"--set=opset.version={version}")
    print(f"{len(refused)} refused:", *refused.values(), sep="\n")
    assert {version_of(model) for model in converted.values()} == {version}
    assert count_right(cases, converted) >= least_right


def test_backend_cases_decomposed(graft, cases, tmp_path):
    converted, refused = convert_all(graft, cases, tmp_path, "--passes=decompose")
    assert refused == {}
    assert count_right(cases, converted) >= 150
