"""`low-precision` on whole networks, as ONNX Runtime and NNCF quantize them."""

from collections import Counter

import no_telemetry  # noqa: F401
import nncf
import numpy as np
import onnx
import openvino as ov
import pytest
from onnx import helper, numpy_helper
from onnxruntime import quantization

import ir_judge
from conftest import run_graft, session

SAMPLES = list(np.random.default_rng(0).standard_normal((16, 1, 3, 12, 12), np.float32))
LAYERS = {"Conv", "Gemm"}


class Network:
    def __init__(self):
        self.random = np.random.default_rng(1)
        self.nodes, self.constants = [], []

    def constant(self, values):
        self.constants.append(numpy_helper.from_array(np.float32(values), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def layer(self, op, x, shape, **attributes):
        weights = self.random.normal(0, 2 / np.sqrt(np.prod(shape[1:])), shape)
        return self.add(
            op, x, self.constant(weights), self.constant(self.random.normal(0, 0.2, shape[0])), **attributes
        )

    def conv(self, x, inputs, outputs, size, group=1):
        return self.layer("Conv", x, (outputs, inputs // group, size, size), pads=[size // 2] * 4, group=group)

    def classify(self, x, channels):
        y = self.layer("Gemm", self.add("Flatten", self.add("GlobalAveragePool", x)), (10, channels), transB=1)
        ports = [("x", SAMPLES[0].shape), (y, (1, 10))]
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name, shape in ports
        )
        graph = helper.make_graph(self.nodes, "network", inputs, outputs, self.constants)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def resnet():
    net = Network()
    x = net.add("MaxPool", net.add("Relu", net.conv("x", 3, 8, 3)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for channels in (8, 16):
        y = net.conv(net.add("Relu", net.conv(x, 8, channels, 3)), channels, channels, 3)
        x = net.add("Relu", net.add("Add", y, x if channels == 8 else net.conv(x, 8, channels, 1)))
    return net.classify(x, 16)


def mobilenet():
    net = Network()

    def relu6(x):
        return net.add("Clip", x, net.constant(0), net.constant(6))

    x = net.conv("x", 3, 8, 3)
    for _ in range(2):
        y = relu6(net.conv(relu6(net.conv(x, 8, 16, 1)), 16, 16, 3, group=16))
        # Squeeze and excitation: OpenVINO computes this product wrongly unless the gate keeps its scale.
        gate = net.add("HardSigmoid", net.conv(net.add("GlobalAveragePool", y), 16, 16, 1))
        x = net.add("Add", x, net.conv(net.add("Mul", gate, y), 16, 8, 1))
    return net.classify(x, 8)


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
