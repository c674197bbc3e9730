"""`low-precision` on whole networks, as ONNX Runtime and NNCF quantize them."""

from collections import Counter

import no_telemetry  # noqa: F401
import nncf
import numpy as np
import onnx
import openvino as ov
import pytest
from onnxruntime import quantization

import ir_judge
from conftest import run_graft, session
from networks import SAMPLES, mobilenet, resnet

LAYERS = {"Conv", "Gemm"}


class Reader(quantization.CalibrationDataReader):
    def __init__(self):
        self.feeds = ({"x": sample} for sample in SAMPLES)

    def get_next(self):
        return next(self.feeds, None)


def run(path, on_openvino):
    if not on_openvino:
        runtime = session(path)
        return np.array([runtime.run(None, {"x": sample})[0] for sample in SAMPLES])
    # Its own low-precision passes round the original in yet another way.
    compiled = ir_judge.CORE.compile_model(path, "CPU", ir_judge.PRECISE | {"LP_TRANSFORMS_MODE": "NO"})
    return np.array([compiled(sample)[0] for sample in SAMPLES])


def check_structure(path, model):
    """Of the result as ONNX. Returns how often each op still reads a dequantization; None stands for the output."""
    run_graft("run", path, "-p", "none", "-o", path.with_name("seen.onnx"))
    graph = onnx.load(path.with_name("seen.onnx")).graph
    producers = {name: node for node in graph.node for name in node.output}
    stored = {tensor.name: tensor.data_type for tensor in graph.initializer}

    def source(name, *through):
        while name in producers and producers[name].op_type in through:
            name = producers[name].input[0]
        return name

    layers = [node for node in graph.node if node.op_type in LAYERS]
    assert len(layers) == sum(node.op_type in LAYERS for node in model.graph.node)
    for layer in layers:
        codes = source(layer.input[0], "Sub", "Cast", "MaxPool", "Flatten", "Reshape")
        assert producers[codes].op_type in ("QuantizeLinear", "FakeQuantize")
        assert codes != layer.input[0]
        assert stored[source(layer.input[1], "Cast", "Reshape")] == onnx.TensorProto.INT8

    scaled = {
        node.output[0]
        for node in graph.node
        if node.op_type == "DequantizeLinear" or (node.op_type == "Mul" and stored.keys() & set(node.input))
    }
    readers = [node.op_type for node in graph.node for name in node.input if name in scaled]
    return Counter(readers + [None for output in graph.output if output.name in scaled])


def check(source, model, left):
    result, again = source.with_stem("out"), source.with_stem("again")
    run_graft("run", source, "-p", "low-precision", "-o", result)
    assert check_structure(result, model) == left

    run_graft("run", result, "-p", "low-precision", "-o", again)
    assert again.read_bytes() == result.read_bytes()

    on_openvino = b"FakeQuantize" in source.read_bytes()
    if not on_openvino:
        onnx.checker.check_model(result, full_check=True)
        assert result.stat().st_size <= source.stat().st_size
    expected, actual = run(source, on_openvino), run(result, on_openvino)
    errors = np.abs(actual - expected).max(axis=(1, 2)) / np.abs(expected).max()
    # On a few samples, a value crosses a step somewhere.
    assert np.median(errors) < 1e-5
    assert errors.max() < 0.03


# One input of a residual Add keeps a scale, and so do a gate and the input of its HardSigmoid.
NETWORKS = pytest.mark.parametrize(
    ("build", "left"),
    [(resnet, {"Add": 2, None: 1}), (mobilenet, {"Add": 2, "HardSigmoid": 2, "Mul": 2, None: 1})],
    ids=["resnet", "mobilenet"],
)


@NETWORKS
def test_quantize_linear(build, left, tmp_path):
    model, source = build(), tmp_path / "in.onnx"
    onnx.save(model, tmp_path / "float.onnx")
    quantization.quantize_static(tmp_path / "float.onnx", source, Reader(), per_channel=True)
    check(source, model, left)


@pytest.mark.parametrize("target", ["onnxruntime", "openvino"])
def test_a_runtime_keeps_its_integer_kernels(target, tmp_path):
    source, result = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(resnet(), tmp_path / "float.onnx")
    quantization.quantize_static(tmp_path / "float.onnx", source, Reader(), per_channel=True)
    assert "will run these layers in float" in run_graft("run", source, "-p", "low-precision", "-o", result).stdout
    assert "in float" not in run_graft("run", source, "-p", "low-precision", "-o", result, "--target", target).stdout
    graph = onnx.load(result).graph
    producers = {node.output[0]: node.op_type for node in graph.node}
    operands = {producers[name] for node in graph.node if node.op_type in LAYERS for name in node.input[:2]}
    assert operands == {"DequantizeLinear"}


@NETWORKS
def test_fake_quantize_in_ir_and_in_onnx(build, left, tmp_path):
    model, source = build(), tmp_path / "in.xml"
    onnx.save(model, tmp_path / "float.onnx")
    quantized = nncf.quantize(
        ov.convert_model(tmp_path / "float.onnx"),
        nncf.Dataset(SAMPLES),
        subset_size=len(SAMPLES),
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    ov.save_model(quantized, source, compress_to_fp16=False)
    check(source, model, left)
    run_graft("run", source, "-p", "none", "-o", tmp_path / "in.onnx")
    check(tmp_path / "in.onnx", model, left)
