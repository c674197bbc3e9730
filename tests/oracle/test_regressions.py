"""The models of tests/regressions/, through `graft run`. docs/testing.md explains their comment lines."""

import re
import shlex
from collections import Counter

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import judge
from conftest import ROOT, session

CASES = sorted((ROOT / "tests/regressions").glob("*.onnxtxt"))
SETTINGS = {"run", "feed", "oracle", "tolerance", "holds", "warns", "refused"}


def shapes(values):
    return {v.name: [dim.dim_value or dim.dim_param for dim in v.type.tensor_type.shape.dim] for v in values}


def facts(model):
    return {
        "model": model,
        "nodes": judge.count_nodes(model),
        "ops": Counter(node.op_type for node in judge.all_nodes(model.graph.node)),
        "weights": [onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).name for tensor in model.graph.initializer],
        "inputs": shapes(model.graph.input),
        "outputs": shapes(model.graph.output),
    }


def results(runner, model, feed):
    given = {value.name: feed[value.name] for value in model.graph.input if value.name in feed}
    with np.errstate(all="ignore"):
        return dict(zip((value.name for value in model.graph.output), runner.run(None, given), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_regression(graft, tmp_path, case):
    settings = dict(re.findall(r"^# ([a-z]+): (.*)", case.read_text(), re.MULTILINE))
    assert settings.keys() <= SETTINGS
    source, out = tmp_path / "in.onnx", tmp_path / "out.onnx"
    before = onnx.load(case)
    onnx.save(before, source)
    done = graft("run", source, "-o", out, *shlex.split(settings.get("run", "")), status=int("refused" in settings))
    if "refused" in settings:
        assert settings["refused"] in done.stderr
        assert not out.exists()
        return

    after = judge.load(out)
    assert settings.get("warns", "") in done.stdout + done.stderr
    assert judge.checker_error(source, before) or not judge.checker_error(out, after)
    assert eval(settings.get("holds", "True"), facts(after))
    optimised = session(out, optimise=True)
    oracle = settings.get("oracle", "onnxruntime")
    if oracle == "none":
        return

    names = vars(np) | {"ones": lambda *shape: np.ones(shape, np.float32)}
    feed = eval(f"dict({settings['feed']})", names) if "feed" in settings else judge.feeds_for(source, before)[0]
    wanted = results(session(source), before, feed)
    runners = {"onnxruntime": lambda: session(out), "optimised": lambda: optimised}
    runners["reference"] = lambda: ReferenceEvaluator(after)
    got = results(runners[oracle](), after, feed)
    error = max(judge.difference(wanted[name], np.asarray(got[name])) for name in wanted.keys() & got.keys())
    assert error <= float(settings.get("tolerance", 2e-4))
