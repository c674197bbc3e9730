"""Building small OpenVINO models, and looking at what graft made of them."""

import xml.etree.ElementTree as ET
from collections import Counter

import no_telemetry  # noqa: F401
import numpy as np
import openvino as ov
from openvino import opset13 as op

import ir_judge
from conftest import run_graft


def weights(*shape, dtype=np.float32):
    return op.constant(np.random.default_rng(shape).normal(0, 0.3, shape).astype(dtype))


def f32(values):
    return op.constant(np.asarray(values, np.float32))


def i32(values):
    return op.constant(np.asarray(values, np.int32))


def i64(values):
    return op.constant(np.asarray(values, np.int64))


def parameter(shape, name="x", dtype=np.float32):
    node = op.parameter(ov.PartialShape(shape), dtype, name=name)
    node.output(0).set_names({name})
    return node


def conv(x, kernel):
    return op.convolution(x, kernel, [1, 1], [1, 1], [1, 1], [1, 1])


def model_of(inputs, *outputs, sinks=()):
    ports = [each.output(0) if isinstance(each, ov.Node) else each for each in outputs]
    for index, port in enumerate(ports):
        port.add_names({f"y{index}"})
    return ov.Model([op.result(port) for port in ports], list(sinks), list(inputs), "test")


def save(model, folder, half=False):
    ov.save_model(model, folder / "in.xml", compress_to_fp16=half)
    return folder / "in.xml"


def rewrite(source, *arguments, same=False):
    """Runs graft, and has the judge accept the result."""
    result = source.with_name("out.xml")
    run_graft("run", source, "-o", result, *arguments)
    assert ir_judge.judge(source, result, same)["faults"] == []
    return result


def layers(path, type_name):
    return [layer for layer in ET.parse(path).iter("layer") if layer.get("type") == type_name]


def layer_counts(path):
    """Of the layers that compute, in all bodies."""
    types = (layer.get("type") for layer in ET.parse(path).iter("layer"))
    return Counter(name for name in types if name not in ("Const", "Parameter", "Result"))


def constant_bytes(path, element_type):
    data = (layer.find("data") for layer in layers(path, "Const"))
    return sum(int(each.get("size")) for each in data if each.get("element_type") == element_type)
