"""--data: samples for comparing, for eval, and for float16 to measure on."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from conftest import GRAFT, run_graft
from test_compare import compare, save

ADD = "g (float[n,2] x, float[n,2] z) => (float[n,2] y) {{ s = Add(x, z) y = {}(s) }}"
ONES = np.ones((3, 2), np.float32)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("relu.onnx", ADD.format("Relu"))
    save("abs.onnx", ADD.format("Abs"))
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.mark.parametrize("runtime", ["reference", "onnxruntime", "openvino"])
def test_every_sample_is_compared(runtime, folder):
    for name, rows in ("s1", 1), ("s2", 5), ("s10", 2):
        np.savez(folder / name, x=np.ones((rows, 2)), z=np.ones((rows, 2)))
    (folder / "._s1.npz").write_text("what macOS adds")
    (folder / "labels.txt").write_text("cat")
    assert compare(runtime, "relu.onnx", "abs.onnx", "--data=data/")["samples"] == 3
    np.savez(folder / "s9", x=-4 * ONES, z=ONES)
    np.savez(folder / "s11", x=-9 * ONES, z=ONES)
    report = compare(runtime, "relu.onnx", "abs.onnx", "--data=data", status=3)
    assert (report["sample"], report["outputs"][0]["absolute_error"]) == ("data/s9.npz", 3)
    assert compare(runtime, "relu.onnx", "abs.onnx", "--data=data", "--atol=9")["sample"] == "data/s11.npz"


def test_an_input_that_all_samples_share(folder):
    np.savez(folder / "s", x=ONES)
    np.save("z.npy", -2 * ONES)
    run_graft("compare", "relu.onnx", "abs.onnx", "--data=data", "--input=z=z.npy", status=3)
    run_graft("run", "abs.onnx", "-o", "out.onnx", "--enable=float16", "--compare", "--data=data", "--input=z=z.npy")


COMMANDS = {
    "compare": ["compare", "relu.onnx", "relu.onnx"],
    "run": ["run", "relu.onnx", "-o", "out.onnx", "--compare"],
    "float16": ["run", "relu.onnx", "-o", "out.onnx", "--enable=float16"],
    "eval": ["eval", "relu.onnx", "--out-dir", "results"],
}
MISTAKES = {
    "data/bad.npz: it has no array for the input 'z'": {"x": ONES},
    "data/bad.npz: it has no array for the input 'x'": {},
    "data/bad.npz: the model has no input 'zz'; it takes x, z": {"x": ONES, "zz": ONES},
    "data/bad.npz: input 'z' is float[n,2], but is given float[2,3]": {"x": ONES, "z": ONES.T},
    "data/bad.npz: its arrays hold no elements": {"x": ONES[:0], "z": ONES[:0]},
    "data/bad.npz": {"x": ONES, "z": ONES[:2]},
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_bad_samples(command, folder):
    assert "--data absent: there is no such file or folder" in run_graft(*command, "--data=absent", status=1).stderr
    assert "--data data: the folder has no .npz file" in run_graft(*command, "--data=data", status=1).stderr
    assert "expected an .npz file" in run_graft(*command, "--data=abs.onnx", status=2).stderr
    np.savez(folder / "a-good-one", x=ONES, z=ONES)
    for message, arrays in MISTAKES.items():
        np.savez(folder / "bad", **arrays)
        assert message in run_graft(*command, "--data=data", status=1).stderr
    (folder / "bad.npz").write_bytes(b"")
    assert "data/bad.npz" in run_graft(*command, "--data=data", status=1).stderr
    assert not list(folder.parent.glob("out.onnx*"))


def test_eval_writes_the_results_of_each_sample(folder):
    for i in range(2):
        np.savez(folder / f"s{i}", x=i * ONES, z=ONES)
    run_graft("eval", "relu.onnx", "--data=data", "--out-dir=all")
    assert [np.load(f"all/s{i}/outputs.npz")["output_0"][0, 0] for i in range(2)] == [1, 2]
    run_graft("eval", "relu.onnx", "--data=data/s1.npz", "--out-dir=one", "--format=npy")
    assert np.array_equal(np.load("one/output_0.npy"), 2 * ONES)


def test_a_batch_follows_each_models_samples(folder):
    for stem in "relu", "abs":
        (folder / stem).mkdir()
        np.savez(folder / stem / "s", x=ONES, z=ONES)
    command = ["run", "relu.onnx", "abs.onnx", "--out-dir=out", "--enable=float16", "--data={dir}/data/{stem}"]

    def redone():
        before = {path: path.stat().st_mtime_ns for path in folder.parent.glob("out/*.onnx")}
        run_graft(*command, "--resume", "--report=report", "--depfile=deps")
        return sorted(p.stem for p in folder.parent.glob("out/*.onnx") if before.get(p) != p.stat().st_mtime_ns)

    assert (redone(), redone()) == (["abs", "relu"], [])
    assert "data/abs/s.npz" in (folder.parent / "deps").read_text()
    np.savez(folder / "abs/more", x=ONES, z=ONES)
    assert redone() == ["abs"]
    np.savez(folder / "relu/s", x=ONES[:1], z=ONES[:1])
    assert redone() == ["relu"]


def test_samples_that_nothing_reads_and_that_nothing_may_replace(folder):
    np.savez(folder / "s", x=ONES, z=ONES)
    command = ["run", "relu.onnx", "-o", "out.onnx", "--data=data"]
    assert "no pass has read the samples" in run_graft(*command).stderr
    assert run_graft(*command, "--report=data/s.npz", status=None).returncode
    assert np.array_equal(np.load(folder / "s.npz")["x"], ONES)


# float16


def network(path, middle="m = Relu(h)", scale=1.0):
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21, "own" : 1]>
        g (float[n,32] x) => (float[n,32] y) <bool yes = {{1}}> {{
            h = MatMul(x, u)  {middle}  k = MatMul(m, v)  t = Tanh(k)  y = MatMul(t, w) }}
        <domain: "own", opset_import: ["" : 21]>
        Leak <slope> (a) => (b) {{ s = Constant<value_float: float = @slope>() b = PRelu(a, s) }}""")
    weights = np.random.default_rng(0).normal(0, 0.2, (3, 32, 32)).astype(np.float32)
    weights[1] *= scale
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, weights, "uvw"))
    onnx.save(model, path)


def write_samples(folder, *scales, rows=4):
    random = np.random.default_rng(1)
    for i, scale in enumerate(scales):
        np.savez(folder / f"s{i}", x=(scale * random.normal(size=(rows, 32))).astype(np.float32))


def true_error(folder):
    """NumPy really rounds to float16 after each op."""
    before, after = ReferenceEvaluator("in.onnx"), ReferenceEvaluator("out.onnx")
    errors = []
    for path in folder.glob("*.npz"):
        with np.errstate(all="ignore"):
            (a,), (b,) = (model.run(None, dict(np.load(path))) for model in (before, after))
        errors.append(np.nan_to_num(abs(a - b).max() / abs(a).max(), nan=np.inf))
    return max(errors)


def half_weights():
    return {t.name for t in onnx.load("out.onnx").graph.initializer if t.data_type == onnx.TensorProto.FLOAT16}


FLOAT16 = ["run", "in.onnx", "-o", "out.onnx", "--passes=float16"]


@pytest.fixture(params=["onnxruntime", "reference"])
def to_float16(request):
    def run(*flags, status=0):
        runtime = [f"--runtime={request.param}"] if any(str(flag).startswith("--data") for flag in flags) else []
        return run_graft(*FLOAT16, "--explain=float16", *runtime, *flags, status=status)

    return run


@pytest.mark.parametrize(
    ("flags", "runtime"),
    [([], "onnxruntime"), (["--runtime=reference"], "reference"), (["--runtime=openvino", "--compare"], "onnxruntime")],
)
def test_the_summary_names_the_runtime_that_measured(flags, runtime, folder):
    network("in.onnx")
    write_samples(folder, 1)
    assert f"measured on the runtime '{runtime}'" in run_graft(*FLOAT16, "--data=data", *flags).stdout


def test_measuring_does_not_pass_over_a_wrong_variable(folder):
    network("in.onnx")
    write_samples(folder, 1)
    environment = os.environ | {"GRAFT_ONNXRUNTIME": "absent.so"}
    assert "GRAFT_ONNXRUNTIME (absent.so" in run_graft(*FLOAT16, "--data=data", env=environment, status=1).stderr


def test_the_error_is_that_of_real_float16(to_float16, folder):
    network("in.onnx")
    write_samples(folder, 1, 2, 3)
    shown = to_float16("--data=data").stdout
    assert half_weights() == {"u", "v", "w"}
    assert float(shown.split("the error on 3 samples is ")[1].split(",")[0]) == pytest.approx(
        true_error(folder), rel=0.2
    )


IN_A_BODY = """m = If(yes) <then_branch = a () => (float[n,32] p) { p = Relu(h) },
                            else_branch = b () => (float[n,32] q) { q = Neg(h) }>"""


@pytest.mark.parametrize(
    "middle", ["m = Relu(h)", IN_A_BODY, "m = own.Leak<slope = 0.5>(h)"], ids=["plain", "body", "call"]
)
def test_what_overflows_on_one_sample_stays(to_float16, middle, folder):
    network("in.onnx", middle, scale=0.01)
    write_samples(folder, 1, 1e5, 1)
    to_float16()
    assert true_error(folder) > 0.1
    assert "and float16 ends at 65504" in to_float16("--data=data").stderr
    assert true_error(folder) <= 0.01 and half_weights() == {"w"}


def test_what_underflows_stays(to_float16, folder):
    save("in.onnx", "g (float[n,32] x) => (float[n,32] y, float[n,32] t) { y = Neg(x) c = Cos(x) t = Tanh(c) }")
    write_samples(folder, 1e-7)
    assert "loses digits" in to_float16("--data=data").stderr


def test_the_nodes_that_cause_the_error_stay(to_float16, folder):
    """No value is out of range, but the inputs differ from an offset only in digits that float16 lacks."""
    network("in.onnx")
    model = onnx.load("in.onnx")
    u = onnx.numpy_helper.to_array(model.graph.initializer[1])
    model.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(u - u.mean(axis=0), "u"))
    onnx.save(model, "in.onnx")
    write_samples(folder, 1)
    np.savez(folder / "offset", x=np.load(folder / "s0.npz")["x"] + 3000)
    to_float16()
    assert true_error(folder) > 0.1
    assert "on data/offset.npz, rounding it alone gives an error of" in to_float16("--data=data").stderr
    assert true_error(folder) <= 0.01 and half_weights() == {"v", "w"}


def test_a_tolerance_that_cannot_be_met_fails_with_the_cause(to_float16, folder):
    network("in.onnx")
    write_samples(folder, 1)
    message = to_float16("--data=data", "--set=float16.tolerance=1e-7", status=1).stderr
    assert "no node can be converted within the tolerance of 1e-07" in message and "s0.npz" in message
    assert not (folder.parent / "out.onnx").exists()
    assert "cannot be negative" in to_float16("--set=float16.tolerance=-1", status=2).stderr


def test_a_sample_of_nan_measures_nothing(to_float16, folder):
    network("in.onnx", "m = Neg(h)")
    write_samples(folder, 1, np.nan)
    assert "s1.npz: on it the model gives only NaN" in to_float16("--data=data", status=1).stderr


def test_memory_does_not_grow_with_the_samples(folder):
    network("in.onnx")
    write_samples(folder, 1, 1, rows=1 << 13)

    def peak_kilobytes():
        # A child's peak starts at its parent's size, so a small process starts it.
        script = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2][2])"
        command = [GRAFT, "run", "in.onnx", "-o", "out.onnx", "--enable=float16", "--compare", "--data=data"]
        shown = subprocess.check_output([sys.executable, "-c", script, *command], text=True)
        assert "The models agree" in shown
        return int(shown.split()[-1])

    few = peak_kilobytes()
    for i in range(40):  # 40 MB of inputs, and as much of results
        (folder / f"more{i}.npz").symlink_to("s0.npz")
    assert peak_kilobytes() < few + 20_000
