"""Joined and preprocessed models, against their parts in the runtimes. tests/cli/join.sh has names and refusals."""

import itertools

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import pytest
from PIL import Image

import networks
from conftest import ROOT, run_graft, session
from doc_blocks import blocks_of
from onnx_helpers import save_external

SUFFIXES = [".onnx", ".onnxtxt", ".xml"]
IMAGE = networks.SAMPLES[0]
# Both mean something else from opset 13 on.
OLD_HEAD = """<ir_version: 6, opset_import: ["" : 11]>
head (float[n,10] scores) => (int64[n] best, float[n,1,10] p) {
  best = ArgMax<axis=1, keepdims=0>(scores)
  rows = Unsqueeze<axes=[1]>(scores)
  p = Softmax<axis=1>(rows)
}"""
NEW_FRONT = """<ir_version: 9, opset_import: ["" : 20]>
front (float[1,3,12,12] x) => (float[1,3,12,12] t0) <float[3,1,1] c0 = {1, -2, 3}> {
  t1 = Gelu(x)
  t0 = Mul(t1, c0)
}"""


def stored(model, path):
    """In the format that the path's suffix names."""
    model = onnx.parser.parse_model(model) if isinstance(model, str) else model
    onnx.save(model, path.with_suffix(".source.onnx"))
    run_graft("run", path.with_suffix(".source.onnx"), "-p", "none", "-o", path)
    return path


def results_of(path, *inputs):
    if path.suffix == ".xml":
        compiled = ov.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        return list(compiled(list(inputs)).values())
    onnx.checker.check_model(onnx.load(path), full_check=True)
    runtime = session(path)
    return runtime.run(None, {port.name: data for port, data in zip(runtime.get_inputs(), inputs, strict=True)})


def through(data, *models):
    results = [data]
    for model in models:
        runtime = session(onnx.parser.parse_model(model) if isinstance(model, str) else model)
        results = runtime.run(None, {runtime.get_inputs()[0].name: results[0]})
    return results


def assert_close(got, wanted):
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4, strict=True)


def edited(source, target, **passes):
    """Each keyword is a pass, with its options."""
    flags = []
    for name, options in passes.items():
        flags += ["--enable", name := name.replace("_", "-")]
        flags += [f"--set={name}.{key}={value}" for key, value in options.items()]
    run_graft("run", source, "-o", target, *flags)
    return target


@pytest.mark.parametrize(("own", "other", "output"), list(itertools.product(SUFFIXES[::2], SUFFIXES, SUFFIXES[::2])))
def test_formats_and_opsets(tmp_path, own, other, output):
    source = stored(networks.resnet(), tmp_path / f"net{own}")
    head, front = stored(OLD_HEAD, tmp_path / f"head{other}"), stored(NEW_FRONT, tmp_path / f"front{other}")
    joined = edited(source, tmp_path / f"out{output}", append={"model": head}, prepend={"model": front})
    assert_close(results_of(joined, IMAGE), through(IMAGE, NEW_FRONT, networks.resnet(), OLD_HEAD))


def test_weights_of_both_models_in_files_of_one_name(tmp_path):
    """The result must not refer to either file."""
    net = networks.Network()
    back = net.model(np.zeros((1, 10), "f"), net.layer("Gemm", "x", (400, 10), transB=1), (1, 400))
    wanted = through(IMAGE, networks.resnet(), back)
    for folder, model in (("a", networks.resnet()), ("b", back)):
        (tmp_path / folder).mkdir()
        save_external(model, tmp_path / folder / "m.onnx", location="weights", size_threshold=0)
    joined = edited(tmp_path / "a/m.onnx", tmp_path / "out.onnx", append={"model": tmp_path / "b/m.onnx"})
    for folder in "ab":
        (tmp_path / folder / "weights").unlink()
    assert_close(results_of(joined, IMAGE), wanted)


def test_from_python(module, tmp_path):
    head = stored(OLD_HEAD, tmp_path / "head.onnx")
    joined = module.run(networks.resnet(), enable=["append"], options={"append.model": head}).model
    assert_close(through(IMAGE, joined), through(IMAGE, networks.resnet(), OLD_HEAD))


@pytest.mark.parametrize("suffix", SUFFIXES[::2])
@pytest.mark.parametrize("network", [networks.resnet, networks.mobilenet])
def test_bytes_in_bgr_with_the_channels_last(tmp_path, network, suffix):
    mean, scale = np.array([120, 110, 100], "f"), np.array([50, 60, 70], "f")
    result = edited(
        stored(network(), tmp_path / f"net{suffix}"),
        tmp_path / f"out{suffix}",
        channels_last={},
        reverse_channels={},
        input_scale={"mean": "120,110,100", "scale": "50,60,70"},
        io_types={"inputs": "x: uint8"},
    )
    bgr = np.random.default_rng(0).integers(0, 256, (1, 12, 12, 3), np.uint8)
    assert_close(results_of(result, bgr), through(((bgr[..., ::-1] - mean) / scale).transpose(0, 3, 1, 2), network()))
    assert "Gather" not in run_graft("print", result).stdout


@pytest.mark.parametrize("size", [(640, 427), (333, 500), (256, 256), (97, 61), (1201, 258)])
def test_the_example_resizes_as_pillow_does(size):
    coarse = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    photo = Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)
    width, height = (int(256 * side / min(size)) for side in size)
    left, top = (round((side - 224) / 2) for side in (width, height))
    wanted = photo.resize((width, height), Image.Resampling.BILINEAR).crop((left, top, left + 224, top + 224))
    (got,) = through(np.asarray(photo)[None], onnx.load(ROOT / "examples/resize-and-crop.onnxtxt"))
    assert np.abs(got[0].astype(int) - np.asarray(wanted)).max() <= 1


def test_the_recipe_of_the_manual(shell, tmp_path):
    """The photograph has the size to which the example would scale it, so that no pixel is rounded."""
    (recipe,) = [block for block in blocks_of((ROOT / "docs/joining.md").read_text()) if "resnet.onnx" in block.text]
    model = networks.resnet()
    for dim in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_value = 224
    onnx.save(model, tmp_path / "resnet.onnx")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    shell(recipe.text)
    bgr = np.random.default_rng(0).integers(0, (256, 128, 64), (1, 256, 300, 3), np.uint8)
    normalized = (bgr[:, 16:240, 38:262, ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    (logits,) = through(normalized.transpose(0, 3, 1, 2).astype("f"), model)
    best = np.argsort(-logits)[:, :5]
    assert_close(results_of(tmp_path / "photo.onnx", bgr), [best, np.exp(logits[0, best]) / np.exp(logits).sum()])


@pytest.mark.parametrize("suffix", SUFFIXES[::2])
def test_constant_inputs_and_a_new_order(tmp_path, suffix):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    g (float[n,2] a, float[n,2] b, float[2] c, float[n,2] d) => (float[n,2] y, float[n,2] z) {
      t = Mul(a, b)
      y = Sub(t, c)
      z = Div(b, d)
    }"""
    result = edited(
        stored(text, tmp_path / f"in{suffix}"),
        tmp_path / f"out{suffix}",
        input_shapes={"shapes": "a: [3, 2], b: [3, 2], d: [3, 2]"},
        constant_inputs={"values": "b: 1.5, c: [1, -2]"},
        reorder={"inputs": "d", "outputs": "z"},
    )
    a, d = np.random.default_rng(0).random((2, 3, 2), np.float32)
    assert_close(results_of(result, d, a), [1.5 / d, a * 1.5 - np.array([1, -2], "f")])


@pytest.mark.parametrize("output", SUFFIXES[::2])
def test_an_ir_with_its_batch_opened(tmp_path, output):
    opened = edited(stored(networks.mobilenet(), tmp_path / "net.xml"), tmp_path / f"out{output}", open_batch={})
    wanted = np.concatenate([through(image, networks.mobilenet())[0] for image in networks.SAMPLES[:3]])
    assert_close(results_of(opened, np.concatenate(networks.SAMPLES[:3])), [wanted])
