"""`graft.run`, `graft.simplify` and the command of the Python package. scripts/wheel tries the wheel."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from conftest import ROOT, session
from onnx_helpers import chain_model

EXAMPLE = ROOT / "examples/small-cnn.onnxtxt"
SOFTMAX = '<ir_version: 10, opset_import: ["" : 21]> g (float[2] x) => (float[2] y) { y = Softmax(x) }'


def ops(model):
    return [node.op_type for node in model.graph.node]


def test_each_kind_comes_back_as_the_command_writes_it(module, graft, tmp_path):
    model, source = onnx.load(EXAMPLE), tmp_path / "modèle.onnx"
    onnx.save(model, source)
    graft("run", source, "-o", tmp_path / "expected.onnx")
    expected = (tmp_path / "expected.onnx").read_bytes()

    path, report = module.run(str(source))
    assert path == tmp_path / "modèle.graft.onnx"
    assert path.read_bytes() == expected
    assert report["after"]["nodes"] < report["before"]["nodes"]
    assert module.run(source.read_bytes(), verify=True).model == expected
    assert module.run(model).model == onnx.load_from_string(expected)
    assert model == onnx.load(source)
    assert ops(onnx.load(module.run(source, "none", output=tmp_path / "same.onnxtxt").model)) == ops(model)


def test_parameters_conditions_and_exact(module):
    model = onnx.parser.parse_model(SOFTMAX)
    rule = {"pass": "twice", "match": "Softmax(x)", "replace": "x * ${k}", "expect": "rewrites"}
    pipeline = {"parameters": {"k": 2}, "stages": [{"when": {"name": "edge-*"}, "passes": [rule]}]}
    result = module.run(model, pipeline, parameters={"k": -1e-5}, name="edge-1.5").model
    assert onnx.numpy_helper.to_array(result.graph.initializer[0]) == pytest.approx(-1e-5)
    assert module.run(model, pipeline, name="server").report["stages"][0]["skipped"]
    with pytest.raises(module.UsageError, match="has no name"):
        module.run(model, pipeline)
    with pytest.raises(module.ModelError, match="--exact leaves it out"):
        module.run(model, pipeline, name="edge-1", exact=True)


def test_a_target_by_name_or_file(module, tmp_path):
    model = onnx.parser.parse_model(SOFTMAX.replace("Softmax", "Neg"))
    assert module.run(model, target="onnxruntime").report["target"]["fits"]
    (tmp_path / "device.yaml").write_text("ops: [Mul]")
    assert ops(module.run(model, target=tmp_path / "device.yaml").model) == ["Mul"]
    with pytest.raises(module.UsageError, match="unknown target"):
        module.run(model, target="absent")


def test_pipelines_and_options(module):
    model = onnx.parser.parse_model(SOFTMAX)
    entry = {"pass": "softmax-temperature", "options": {"temperature": 1e-3}}
    by_entry = module.run(model, {"passes": [entry]}).model
    by_flags = module.run(model, "none", {"softmax-temperature.temperature": 1e-3}, enable="softmax-temperature").model
    assert by_entry == by_flags != model
    assert module.run(model, {"passes": [entry]}, keep=["y"]).report["rewrites"] == 0
    assert module.run(model, {"passes": [entry]}, disable=[entry["pass"]]).model == model


def test_errors_are_exceptions(module, tmp_path):
    model = onnx.parser.parse_model(SOFTMAX)
    with pytest.raises(module.ModelError, match=r"absent\.onnx"):
        module.run(tmp_path / "absent.onnx")
    with pytest.raises(module.ModelError, match="the model"):
        module.run(model.SerializeToString()[:-3])
    with pytest.raises(module.UsageError, match="dead-code"):
        module.run(model, enable=["dead-cod"])
    wrong = {"pass": "wrong", "match": "Softmax(x)", "replace": "Sigmoid(x)"}
    with pytest.raises(module.VerificationError, match="wrong"):
        module.run(model, {"passes": [wrong]}, verify=True)
    with pytest.raises(TypeError, match="not int"):
        module.run(3)
    with pytest.raises(TypeError, match="output"):
        module.run(model, output=tmp_path / "out.onnx")
    with pytest.raises(ValueError, match="NUL"):
        module.run(model, keep=["y\0z"])
    assert not list(tmp_path.iterdir())


def test_a_broken_plugin_is_a_warning(module, tmp_path):
    (tmp_path / "broken.so").write_text("not a library")
    with pytest.warns(UserWarning, match=r"broken\.so"):
        module.run(onnx.parser.parse_model(SOFTMAX), plugin_path=[tmp_path])


def test_threads_agree(module):
    data = onnx.load(EXAMPLE).SerializeToString()
    with ThreadPoolExecutor(4) as pool:
        assert len({result.model for result in pool.map(module.run, [data] * 40)}) == 1


def test_the_command(module, site):
    done = subprocess.run([sys.executable, "-m", "graft", "--version"], cwd=site, capture_output=True, text=True)
    assert done.stdout.split()[1] == module.__version__


INTERRUPTED = """
import graft, random, signal, sys, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
model, rng = open(sys.argv[1], "rb").read(), random.Random(15)
graft.run(model, "none")
start = time.monotonic()
graft.run(model, "none")
duration = time.monotonic() - start
for _ in range(40):
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.001, duration))
        assert graft.run(model, "none").model == model
        for _ in range(500):
            time.sleep(0.01)
        sys.exit("an interrupt was lost")
    except KeyboardInterrupt:
        pass
"""


def test_an_interrupt_is_raised_and_never_gives_a_part(site, tmp_path):
    onnx.save(chain_model(count=8, size=1 << 20), tmp_path / "m.onnx")
    subprocess.run([sys.executable, "-c", INTERRUPTED, tmp_path / "m.onnx"], cwd=site, check=True)


def test_a_truncated_input_raises(site, tmp_path, interfering):
    onnx.save(chain_model(count=12, size=1 << 20), path := tmp_path / "m.onnx")
    command = [sys.executable, "-c", "import graft, sys; graft.run(sys.argv[1])", path]
    result = subprocess.run(command, cwd=site, capture_output=True, **interfering(1, f": >{path}", call="madvise"))
    assert f"ModelError: {path}: the input changed" in result.stderr.decode()


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_the_command_finds_the_runtimes_of_its_environment(site, runtime):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GRAFT_")}
    command = [sys.executable, "-X", "importtime", "-m", "graft", "compare", EXAMPLE, EXAMPLE, "--runtime", runtime]
    done = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True, check=True)
    assert f"Compared on {runtime}" in done.stdout
    assert "graft" in done.stderr and runtime not in done.stderr


def test_the_command_is_the_program_itself_without_a_plugin_path(site, tmp_path):
    def imports(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "graft", "plan", *arguments]
        return subprocess.run(command, cwd=site, capture_output=True, text=True, check=True).stderr

    assert "cffi" not in imports("-p", "int8")
    hosted = imports("--plugin-path", tmp_path)
    assert "cffi" in hosted and "numpy" not in hosted


def test_a_run_without_arrays_imports_no_numpy(site, tmp_path):
    script = "import graft, sys; graft.run(sys.argv[1], output=sys.argv[2]); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, EXAMPLE, tmp_path / "out.onnx"], cwd=site, check=True)


def test_every_name_is_exported(module):
    assert all(getattr(module, name).__name__ == name for name in module.__all__)
    with pytest.raises(AttributeError, match="absent"):
        _ = module.absent


# Samples

IMAGES = np.random.default_rng(0).standard_normal((4, 1, 16, 6, 6), np.float32)


@pytest.fixture(scope="module")
def layer():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 21]>
        g (float[N,16,6,6] x) => (float[N,64,2,2] y) { a = Conv(x, w0) b = Relu(a) y = Conv(b, w1) }""")
    for index, channels in enumerate((16, 64)):
        weights = np.random.default_rng(index).standard_normal((64, channels, 3, 3), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{index}"))
    return model


def test_samples_as_arrays_equal_those_in_files(module, graft, layer, tmp_path):
    (data := tmp_path / "data").mkdir()
    for index, image in enumerate(IMAGES):
        np.savez(data / f"{index}.npz", x=image)
    onnx.save(layer, tmp_path / "m.onnx")
    graft("run", tmp_path / "m.onnx", "-p", "int8", "--data", data, "-o", tmp_path / "out.onnx")
    expected = onnx.load(tmp_path / "out.onnx")
    assert "QuantizeLinear" in ops(expected)
    for samples in (
        [{"x": image} for image in IMAGES],
        ({"x": image.astype(">f8")} for image in IMAGES),
        [np.asfortranarray(image) for image in IMAGES],
        (np.copyto(buffer, image) or buffer for buffer in [IMAGES[0].copy()] for image in IMAGES),
        data,
        sorted(data.iterdir()),
    ):
        assert module.run(layer, "int8", samples=samples).model == expected
    one = module.run(layer, "int8", samples={"x": IMAGES[0]}).model
    assert one == module.run(layer, "int8", samples=IMAGES[0]).model != expected


def test_wrong_samples_are_named(module, layer):
    with pytest.raises(module.ModelError, match=r"samples\[1\]: input 'x' is float\[N,16,6,6\], but is given"):
        module.run(layer, "int8", samples=[IMAGES[0], IMAGES[0][0]])
    with pytest.raises(module.ModelError, match=r"samples\[0\]: the model has no input 'image'; it takes x"):
        module.run(layer, "int8", samples={"image": IMAGES[0]})
    with pytest.raises(module.ModelError, match=r"samples\[0\]: a tensor holds numbers or strings, not a NoneType"):
        module.run(layer, "int8", samples={"x": None})
    with pytest.raises(module.ModelError, match="no such file"):
        module.run(layer, "int8", samples="absent")
    with pytest.raises(module.UsageError, match="empty"):
        module.run(layer, "int8", samples=[])
    with pytest.warns(UserWarning, match="no pass has read the samples"):
        module.run(layer, samples=IMAGES[0])


def test_an_interrupt_where_no_error_can_be_set_yet(module, layer):
    class Interrupting(Exception):
        def __str__(self):
            raise KeyboardInterrupt

    class Samples(list):
        def __getitem__(self, index):
            raise Interrupting

    with pytest.raises(KeyboardInterrupt):
        module.run(layer, "int8", samples=Samples([None]))


# simplify

EXPORTED = """<ir_version: 10, opset_import: ["" : 17]>
g (float[N,1,2,2] x, float[1,1,1,1] w) => (float[N,1,2,2] y, int64[4] size)
<float[1,1,1,1] w = {3}, float[1] one = {1}, float[1] two = {2}> {
  c = Conv(x, w)
  y = BatchNormalization(c, two, one, one, two)
  size = Shape(x)
}"""


@pytest.fixture
def exported():
    return onnx.parser.parse_model(EXPORTED)


def test_simplify_gives_a_model_and_a_flag(module, exported, tmp_path):
    model, ok = module.simplify(exported)
    assert ok is True and ops(model) == ["Conv", "Shape"]
    assert exported == onnx.parser.parse_model(EXPORTED)
    feed = {"x": IMAGES[0, :, :1, :2, :2]}
    np.testing.assert_allclose(session(model).run(["y"], feed), session(exported).run(["y"], feed), atol=1e-6)

    onnx.save(exported, path := tmp_path / "m.onnx")
    assert module.simplify(str(path)) == (model, True)
    assert list(tmp_path.iterdir()) == [path]
    assert module.simplify(path, 2, output_path=path) == (model, True)
    assert onnx.load(path) == model


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"skip_fuse_bn": True}, ["Conv", "BatchNormalization", "Shape"]),
        ({"skipped_optimizers": ["fuse_bn_into_conv", "eliminate_nop_pad"]}, ["Conv", "BatchNormalization", "Shape"]),
        ({"perform_optimization": False}, ["Conv", "BatchNormalization", "Shape"]),
        ({"perform_optimization": False, "skip_fuse_bn": True}, ["Conv", "BatchNormalization", "Shape"]),
        ({"mutable_initializer": True}, ["Conv", "BatchNormalization", "Shape"]),
        ({"unused_output": ["size"]}, ["Conv"]),
        ({"overwrite_input_shapes": {"x": [3, 1, 2, 2]}}, ["Constant", "Conv"]),
        ({"overwrite_input_shapes": {"x": [0, 1, 2, 2]}}, ["Conv", "Shape"]),
        ({"overwrite_input_shapes": {None: (3, 1, 4, 4)}}, ["Constant", "Conv"]),
        ({"input_shapes": {"x": [3, 1, 2, 2]}, "skip_constant_folding": True}, ["Conv", "Shape"]),
        ({"input_shapes": {"x": [3, 1, 2, 2]}, "dynamic_input_shape": True}, ["Conv", "Shape"]),
        ({"input_data": {"x": np.ones((2, 1, 2, 2))}, "include_subgraph": True}, ["Conv", "Shape"]),
        ({"target_opset_version": 19, "tensor_size_threshold": "1.5 KB"}, ["Conv", "Shape"]),
    ],
    ids=str,
)
def test_simplify_takes_the_arguments_of_onnxsim(module, exported, arguments, expected):
    model, ok = module.simplify(exported, check_n=1, **arguments)
    assert ok and ops(model) == expected
    assert model.opset_import[0].version == arguments.get("target_opset_version", 17)
    assert module.simplify(exported, **arguments)[0] == model


def test_simplify_knows_the_passes_that_it_skips(module, exported):
    skipped = [name.replace("*", "") for name in sys.modules[module.simplify.__module__].OPTIMIZERS]
    assert "BatchNormalization" in ops(module.simplify(exported, skipped_optimizers=skipped)[0])
    with pytest.warns(UserWarning, match="fuse_qkv"):
        module.simplify(exported, skipped_optimizers=["fuse_qkv"])


def test_simplify_says_when_the_check_fails(module, exported):
    with pytest.warns(UserWarning, match="differs"):
        assert (
            module.simplify(exported, 3, test_input_shapes={"x": [99, 1, 2, 2]}, check_atol=0, check_rtol=0)[1] is False
        )
    with pytest.raises(module.ModelError, match="no output 'z'"):
        module.simplify(exported, unused_output=["z"])
    with pytest.raises(module.Error, match="x"):
        module.simplify(exported, 1, test_input_shapes={"x": [1]})


def test_a_kept_plan_hides_no_change_to_the_arguments_or_to_your_files(module, tmp_path, monkeypatch):
    model = onnx.parser.parse_model(SOFTMAX.replace("Softmax(x)", "Softmax(t) t = Identity(x)"))
    for _ in range(2):
        assert ops(module.run(model).model) == ["Softmax"]
        assert sorted(ops(module.run(model, disable="no-op-layout").model)) == ["Identity", "Softmax"]
    rule = "pass: mine\nmatch: Softmax(x)\nreplace: {}(x)\n"
    for op in ("Relu", "Tanh"):
        (tmp_path / "mine.yaml").write_text("passes:\n- " + rule.format(op).replace("\n", "\n  "))
        assert op in ops(module.run(model, tmp_path / "mine.yaml").model)
        (tmp_path / "mine.rules.yaml").write_text(rule.format(op))
        assert op in ops(module.run(model, ["mine"], plugin_path=tmp_path).model)
        with monkeypatch.context() as patch:
            patch.setenv("GRAFT_PLUGIN_PATH", str(tmp_path))
            assert op in ops(module.run(model, ["mine"]).model)
