"""graft compare on each runtime, against ONNX Runtime's Python binding."""

import json
import os

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from conftest import run_graft, session

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'


def save(path, text):
    onnx.save(onnx.parser.parse_model(HEADER + text), path)
    return path


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return save(tmp_path_factory.mktemp("compare") / "plain.onnx", "g (float[2] x) => (float[2] y) { y = Neg(x) }")


@pytest.fixture(params=["reference", "onnxruntime"])
def runtime(request):
    return request.param


on_onnxruntime = pytest.mark.parametrize("runtime", ["onnxruntime"], indirect=True)
on_all = pytest.mark.parametrize("runtime", ["reference", "onnxruntime", "openvino"], indirect=True)


def compare(runtime, *arguments, status=0):
    report = json.loads(run_graft("compare", *arguments, "--runtime", runtime, "--json", status=status).stdout)
    assert report["runtime"] == runtime
    return report


def layers(path, shift, **options):
    model = onnx.parser.parse_model(
        HEADER + "g (float[n,64] x) => (float[n,64] y) { h = MatMul(x, v) r = Relu(h) k = MatMul(r, w) y = Tanh(k) }"
    )
    v, w = np.random.default_rng(0).normal(0, 0.1, (2, 64, 64)).astype(np.float32)
    w[:, 3] += shift
    model.graph.initializer.extend([numpy_helper.from_array(v, "v"), numpy_helper.from_array(w, "w")])
    onnx.save(model, path, **options)
    return path


@on_all
@pytest.mark.parametrize("given", ["x.npz", "x=x.npy"])
def test_errors_are_those_that_numpy_finds(runtime, given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b = layers(tmp_path / "a.onnx", 0), layers(tmp_path / "b.onnx", 0.01)
    x = np.random.default_rng(1).normal(size=(50, 64)).astype(np.float32)
    np.savez("x.npz", x=x)
    np.save("x.npy", x)
    before, after = (session(path).run(None, {"x": x})[0] for path in (a, b))
    error = abs(before - after)
    (output,) = compare(runtime, a, b, "--input", given, "--atol", 0.1, "--rtol", 0, status=3)["outputs"]
    assert output["absolute_error"] == pytest.approx(error.max(), rel=1e-4)
    assert output["mean_error"] == pytest.approx(error.mean(), rel=1e-3)
    assert (output["off"], output["worst"]["index"]) == ((error > 0.1).sum(), error.argmax())
    compare(runtime, a, b, "--input", given, "--atol", error.max() * 1.01, "--rtol", 0)


@on_all
def test_inner_tensors_with_external_data_and_text(runtime, tmp_path):
    a = layers(tmp_path / "a.onnx", 0, save_as_external_data=True, location="a.data")
    b = layers(tmp_path / "b.onnxtxt", 0.01)
    report = compare(runtime, a, b, "--inner", status=3)
    assert [(t["name"], t["agrees"]) for t in report["inner"]] == [("h", True), ("r", True), ("k", False), ("y", False)]
    assert report["first_difference"] == "k"


@pytest.mark.parametrize("dtype", ["float16", "double", "int8", "uint8", "int32", "int64", "bool"])
def test_element_types(runtime, dtype, tmp_path):
    signature = f"g ({dtype}[8,8] x) => ({dtype}[8,8] y)"
    a = save(tmp_path / "a.onnx", signature + "{ y = Identity(x) }")
    b = save(tmp_path / "b.onnx", signature + "{ y = Transpose(x) }")
    compare(runtime, a, a)
    compare(runtime, a, b, status=3)


def test_strings_and_sequences(runtime, tmp_path):
    text = "g (float[2] x) => (string[1] s, seq(float[2]) q) {{ s = Constant<value_strings=[{}]>() q = {} }}"
    a = save(tmp_path / "a.onnx", text.format('"a"', "SequenceConstruct(x, x)"))
    b = save(tmp_path / "b.onnx", text.format('"b"', "SequenceConstruct(x)"))
    compare(runtime, a, a)
    assert [output["agrees"] for output in compare(runtime, a, b, status=3)["outputs"]] == [False, False]


@on_all
def test_another_precision_gets_the_same_inputs(runtime, tmp_path):
    a = save(tmp_path / "a.onnx", "g (float[64] x) => (float[64] y) { y = Identity(x) }")
    b = save(tmp_path / "b.onnx", "g (float16[64] x) => (float16[64] y) { y = Identity(x) }")
    assert 0 < compare(runtime, a, b)["outputs"][0]["absolute_error"] < 2**-11


@on_onnxruntime
def test_onnxruntime_is_the_default_and_is_loaded_only_to_compare(runtime, plain, tmp_path):
    traced = {"env": os.environ | {"LD_DEBUG": "files"}}
    assert "libonnxruntime" not in run_graft("run", plain, "-o", tmp_path / "out.onnx", **traced).stderr
    result = run_graft("run", plain, "-o", tmp_path / "out.onnx", "--compare", **traced)
    assert "libonnxruntime" in result.stderr
    assert f"Compared on {runtime} 1." in result.stdout


@on_onnxruntime
@pytest.mark.parametrize("noise", ["RandomNormalLike(a)", "Dropout(a, ratio, training)"])
def test_both_models_draw_the_same_numbers(runtime, tmp_path, noise):
    text = f"""g (float[64] x) => (float[64] y) <float ratio = {{0.5}}, bool training = {{1}}> {{
        a = Identity(x)  n = {noise}  y = Add(a, n) }}"""
    noisy = save(tmp_path / "noisy.onnx", text)
    run_graft("run", noisy, "-o", tmp_path / "out.onnx", "--compare", "--runtime", runtime)
    assert not any(node.attribute for node in onnx.load(tmp_path / "out.onnx").graph.node)
    compare(runtime, noisy, save(tmp_path / "other.onnx", text.replace("Add", "Sub")), status=3)


EDITS = {
    "outputs": ["--outputs=r"],
    "inputs": ["--inputs=r", "--input-shape=r:1,4"],
    "rename": ["--enable=rename", "--set=rename.names={x: y, y: x}"],
    "io-types": ["--enable=io-types", "--set=io-types.inputs={x: uint8}", "--set=io-types.outputs={i: int32}"],
}


@pytest.mark.parametrize("flags", EDITS.values(), ids=EDITS)
def test_a_run_that_edits_the_interface(runtime, tmp_path, flags):
    text = "g (float[n,4] x) => (float[n,4] y, int64[n,1] i) { r = Tanh(x)  y = Tanh(r)  i = ArgMax<axis=1>(r) }"
    command = ["run", save(tmp_path / "in.onnx", text), "-o", tmp_path / "out.onnx", "--compare", "--runtime", runtime]
    run_graft(*command, *flags)
    wrong = tmp_path / "wrong.yaml"
    wrong.write_text("passes: [{pass: wrong, match: Tanh(x), replace: Sigmoid(x)}]")
    run_graft(*command, *flags, "-p", wrong, status=3)


@on_onnxruntime
def test_a_model_that_onnxruntime_refuses(runtime, plain, tmp_path):
    broken = save(tmp_path / "broken.onnx", "g (float[2] x) => (float[2] y) { y = Mystery(x) }")
    (line,) = run_graft("compare", plain, broken, status=1).stderr.splitlines()
    assert f"broken.onnx does not run on the runtime '{runtime}'" in line
    assert "Mystery" in line


def logistic_map(path, step, tail="y = Identity(v60)"):
    """Sixty steps of v -> 3.9 v (1 - v), in which an error doubles about every step and a half."""
    steps = "".join(f"r{i} = Sub(one, v{i}) " + step.format(i=i, next=i + 1) for i in range(60))
    constants = "<float one = {1}, float k = {3.9}, float big = {100}>"
    return save(path, f"g (float[200] x) => (float[200] y) {constants} {{ v0 = Abs(x) {steps} {tail} }}")


ONE_ORDER = "p{i} = Mul(v{i}, r{i}) v{next} = Mul(p{i}, k) "
OTHER_ORDER = "p{i} = Mul(v{i}, k) v{next} = Mul(p{i}, r{i}) "


def test_a_chaotic_model_moves_as_far_by_itself_and_still_differs(runtime, tmp_path):
    a, b = logistic_map(tmp_path / "a.onnx", ONE_ORDER), logistic_map(tmp_path / "b.onnx", OTHER_ORDER)
    report = compare(runtime, a, b, status=3)
    assert not report["agrees"] and report["sensitivity"] == {"as_large": True, "not_measured": None}
    assert 0.3 < report["outputs"][0]["sensitivity"]["absolute_error"] < 1
    shown = run_graft("compare", a, b, "--runtime", runtime, status=3)
    assert "a fault cannot be told from rounding" in shown.stdout and "moves the original about as far" in shown.stderr
    assert "sensitivity" not in json.dumps(compare(runtime, a, a))


def test_a_fault_that_is_larger_than_the_chaos_stands_out(runtime, tmp_path):
    a = logistic_map(tmp_path / "a.onnx", ONE_ORDER)
    b = logistic_map(tmp_path / "b.onnx", ONE_ORDER, tail="y = Mul(v60, big)")
    assert not compare(runtime, a, b, status=3)["sensitivity"]["as_large"]


def test_a_fault_in_a_steady_model_is_not_put_down_to_rounding(runtime, tmp_path):
    a, b = layers(tmp_path / "a.onnx", 0), layers(tmp_path / "b.onnx", 0.01)
    report = compare(runtime, a, b, "--inner", status=3)
    assert not report["sensitivity"]["as_large"]
    assert 0 < report["outputs"][0]["sensitivity"]["absolute_error"] < 1e-6
    shown = run_graft("compare", a, b, "--runtime", runtime, status=3)
    assert "does not account for the difference" in shown.stdout and "rounding" not in shown.stderr


@on_onnxruntime
def test_random_ops_draw_the_same_numbers_in_the_extra_run(runtime, tmp_path):
    text = "g (float[99] x) => (float[99] y) {{ r = RandomUniformLike(x) y = {}(x, r) }}"
    a, b = save(tmp_path / "a.onnx", text.format("Add")), save(tmp_path / "b.onnx", text.format("Sub"))
    assert compare(runtime, a, b, status=3)["outputs"][0]["sensitivity"]["agrees"]


@pytest.mark.parametrize(("dtype", "flags"), [("int64", []), ("float", ["--range=x=1,1"])])
def test_whole_numbers_are_not_perturbed(runtime, dtype, flags, tmp_path):
    text = "g ({0}[9] x) => ({0}[9] y) {{ y = {1}(x) }}"
    a, b = save(tmp_path / "a.onnx", text.format(dtype, "Abs")), save(tmp_path / "b.onnx", text.format(dtype, "Neg"))
    sensitivity = compare(runtime, a, b, *flags, status=3)["sensitivity"]
    assert not sensitivity["as_large"] and "only whole numbers" in sensitivity["not_measured"]
