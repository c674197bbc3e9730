"""Small seeded networks, for the tests of quantization."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

SAMPLES = list(np.random.default_rng(0).standard_normal((16, 1, 3, 12, 12), np.float32))


class Network:
    def __init__(self):
        self.random = np.random.default_rng(1)
        self.nodes, self.constants = [], []

    def constant(self, values, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}"))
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
        return self.model(SAMPLES[0], y, (1, 10))

    def model(self, sample, y, shape):
        """Its input is x, and has the sample's type and shape."""
        inputs = [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(sample.dtype), sample.shape)]
        outputs = [helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, shape)]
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
