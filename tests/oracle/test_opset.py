"""`opset` and `decompose` on ONNX's backend cases and on the traps. `pytest -rP` shows the counts and each refusal."""

import itertools
import json
from pathlib import Path

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import judge
from conftest import ROOT, TRAPS, backend_cases, run_graft, session
from onnx_helpers import is_valid
from test_operators import evaluates
from test_simplify import agrees, draws_by_chance, read_case

NEWEST = 27
RUNTIMES = (session, ReferenceEvaluator)
CASES = {case.name: case for case in backend_cases()}


def to_opset(version):
    return "--passes=opset", f"--set=opset.version={version}"


def version_of(model):
    return next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None)


def convert_all(source, target, *flags):
    """Gives the paths of the changed models, and the refusals."""
    result = run_graft("run", source, "--out-dir", target, "--json", "--jobs=2", *flags, status=None)
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(records) == len(list(source.iterdir()))
    refusals = [record["error"] for record in records if record["status"] != "ok"]
    assert [error for error in refusals if "pass 'opset' cannot convert" not in error] == []
    assert len(list(target.iterdir())) == len(records) - len(refusals)
    print(f"{len(refusals)} of {len(records)} refused", *refusals, sep="\n")
    return [Path(record["output"]) for record in records if record["status"] == "ok" and record["rewrites"]], refusals


def is_right(runtime, model, feed, expected):
    """None if the runtime cannot run the model."""
    try:
        actual = runtime(model).run(None, feed)
    except Exception:  # The runtimes raise many unrelated classes.
        return None
    return agrees(expected, actual)


def verdict_on(path):
    """The first runtime that gets the original right, and can run the result, decides."""
    model, (original, *data) = onnx.load(path), read_case(CASES[path.stem])
    if not is_valid(model) and is_valid(original):
        return "wrong"
    if draws_by_chance(original):
        return "unjudged"
    for runtime in RUNTIMES:
        right = is_right(runtime, model, *data)
        if right or (right is not None and is_right(runtime, original, *data)):
            return "right" if right else "wrong"
    case = path.with_suffix("")
    case.mkdir()
    (case / "model.onnx").symlink_to(path)
    (case / "test_data_set_0").symlink_to(CASES[path.stem] / "test_data_set_0")
    if evaluates(case, case / "results"):
        return "right"
    return "wrong" if any(is_right(runtime, original, *data) for runtime in RUNTIMES) else "unjudged"


def count_right(paths):
    found = {"right": [], "wrong": [], "unjudged": []}
    for path in paths:
        found[verdict_on(path)].append(path.stem)
    print(f"{len(paths)} changed, {len(found['right'])} right; no runtime can judge:", *found["unjudged"])
    assert found["wrong"] == []
    return len(found["right"])


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backend")
    for name, case in CASES.items():
        (folder / f"{name}.onnx").symlink_to(case / "model.onnx")
    return folder


@pytest.mark.parametrize(("version", "least_right"), [(NEWEST, 1670), (13, 945)])
def test_backend_cases_in_another_opset(backend, tmp_path, version, least_right):
    changed, _ = convert_all(backend, tmp_path, *to_opset(version))
    assert {version_of(onnx.load(path)) for path in changed} == {version}
    assert count_right(changed) >= least_right


def test_backend_cases_decomposed(tmp_path):
    ops = {"Attention", "Einsum", "Gelu", "GroupNormalization", "HardSwish", "LayerNormalization", "Mish"}
    ops |= {"Celu", "RMSNormalization", "RotaryEmbedding", "Swish", "Trilu"}
    (tmp_path / "in").mkdir()
    for name, case in CASES.items():
        if "expanded" not in name and ops & {node.op_type for node in onnx.load(case / "model.onnx").graph.node}:
            (tmp_path / "in" / f"{name}.onnx").symlink_to(case / "model.onnx")
    changed, refusals = convert_all(tmp_path / "in", tmp_path / "out", "--passes=decompose")
    assert refusals == []
    left = [path.stem for path in (tmp_path / "out").iterdir() if ops & set(op_types(path))]
    assert left == ["test_einsum_batch_diagonal"]
    assert count_right(changed) == len(changed)


def op_types(path):
    return [node.op_type for node in onnx.load(path).graph.node]


@pytest.mark.parametrize("version", [11, 21])  # ONNX Runtime has no RandomNormal from 22 on.
def test_traps_in_another_opset(tmp_path, version):
    (tmp_path / "in").mkdir()
    for trap in TRAPS:
        (tmp_path / "in" / trap.name).symlink_to(trap)
    changed, _ = convert_all(tmp_path / "in", tmp_path / "out", *to_opset(version), "--verify")
    assert len(changed) > 0.9 * len(TRAPS)
    faults = {path.name: judge.judge(tmp_path / "in" / path.name, path)["faults"] for path in changed}
    assert {name: found for name, found in faults.items() if found != ["needs another opset"]} == {}


def parse(ir_version, opset, graph):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : {opset}]> g {graph}')


def rewritten(model, folder, *flags):
    onnx.save(model, folder / "in.onnx")
    run_graft("run", folder / "in.onnx", "-o", folder / "out.onnx", *flags)
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    return onnx.load(folder / "out.onnx")


NEGATION = "(float[2] x) => (float[2] y) { y = Neg(x) }"


@pytest.mark.parametrize(
    ("before", "graph", "version", "ir_version"),
    [
        ((3, 8), NEGATION, 23, 11),
        ((10, 13), NEGATION, 14, 10),
        ((10, 21), NEGATION, 13, 7),
        ((10, 21), "(float[2] x, int4[2] unread) => (float[2] y) { y = Neg(x) }", 13, 10),
    ],
)
def test_the_ir_version_holds_the_result(tmp_path, before, graph, version, ir_version):
    assert rewritten(parse(*before, graph), tmp_path, *to_opset(version)).ir_version == ir_version


def test_device_configurations_keep_their_ir_version(tmp_path):
    model = parse(13, 21, NEGATION)
    model.configuration.add(name="pair", num_devices=2)
    assert rewritten(model, tmp_path, *to_opset(13)).ir_version == 11


def test_training_graphs_are_refused(tmp_path):
    model = parse(10, 21, NEGATION)
    model.training_info.add().algorithm.CopyFrom(model.graph)
    onnx.save(model, tmp_path / "in.onnx")
    result = run_graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *to_opset(13), status=1)
    assert "training graphs cannot be converted" in result.stderr
    assert not (tmp_path / "out.onnx").exists()


ENCODER = """(int64[batch,3] ids) => (float[batch,3,4] y)
<float[2,4] table = {1, -2, 3, 0.5, 0, 2, -1, 4}, float[4] scale = {1, 2, 3, 4}, float[4] bias = {4, 3, 2, 1}> {
  embedded = Gather(table, ids)
  normal = LayerNormalization(embedded, scale, bias)
  active = Gelu(normal)
  shape = Shape(embedded)
  y = Reshape<allowzero=1>(active, shape)
}"""


def test_simplify_does_not_undo_decompose(tmp_path):
    rewritten(parse(10, 21, ENCODER), tmp_path, "--enable=decompose")
    assert not {"Gelu", "LayerNormalization"} & set(op_types(tmp_path / "out.onnx"))
    assert judge.judge(tmp_path / "in.onnx", tmp_path / "out.onnx")["faults"] == []


def test_the_device_example(tmp_path):
    model, ids = parse(10, 21, ENCODER), np.array([[0, 1, 1]])
    result = rewritten(model, tmp_path, "-p", ROOT / "examples/small-device.yaml", "--input-shape=ids:1,3")
    assert version_of(result) == 13
    (expected,), (actual,) = session(model).run(None, {"ids": ids}), session(result).run(None, {"ids": np.int32(ids)})
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


def tf_nearest(folder, rounding, inputs, scales, sizes=""):
    """Sessions on such a Resize of a vector, before and after the conversion."""
    graph = f"""(float[N] x {inputs}) => (float[M] y) <float[0] none = {{}} {scales}> {{
        y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="{rounding}">
            (x, none, {"none" if sizes else "scale"} {sizes}) }}"""
    model = parse(7, 11, graph)
    return session(model), session(rewritten(model, folder, *to_opset(13)))


def assert_same_picks(sessions, length, **feed):
    before, after = (each.run(None, {"x": np.arange(length, dtype=np.float32), **feed})[0] for each in sessions)
    assert after.tolist() == before.tolist(), (length, feed)


@pytest.mark.parametrize(
    ("rounding", "scale"),
    [*itertools.product(["floor", "round_prefer_floor"], [0.25, 0.75, 1.5, 2, 3]), ("floor", 1 / 14), ("floor", 2.2)],
)
def test_tf_half_pixel_by_scales(tmp_path, rounding, scale):
    sessions = tf_nearest(tmp_path, rounding, "", f", float[1] scale = {{{scale}}}")
    for length in range(14, 200):
        assert_same_picks(sessions, length)


def test_tf_half_pixel_by_sizes(tmp_path):
    sessions = tf_nearest(tmp_path, "floor", ", int64[1] size", "", ", size")
    for length, size in itertools.product(range(1, 50), repeat=2):
        assert_same_picks(sessions, length, size=np.array([size]))
