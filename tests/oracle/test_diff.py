"""graft diff on data that graft carries unread."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as op
import pytest
from onnx import helper, numpy_helper

from conftest import run_graft
from ir_helpers import model_of, parameter
from onnx_helpers import chain_model
from test_ir_format import tensor_iterator


def sparse(number):
    values = numpy_helper.from_array(np.array([number], np.float32), "s")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([2])), [4])


def sparse_weight(model, number):
    model.graph.sparse_initializer.append(sparse(number))


def sparse_constant(model, number):
    model.graph.node.append(helper.make_node("Constant", [], ["s"], sparse_value=sparse(number)))


def sparse_in_a_body(model, number):
    body = helper.make_graph([], "body", [], [], sparse_initializer=[sparse(number)])
    model.graph.node.append(helper.make_node("Run", [], ["r"], domain="acme", body=body))


def unknown_element_type(model, number):
    model.graph.initializer.add(name="u", data_type=99, dims=[1], raw_data=bytes([number]))


def graph_as_a_default(model, number):
    body = helper.make_graph([helper.make_node("Constant", [], ["c"], value_int=number)], "body", [], [])
    model.functions.add(name="F", domain="local").attribute_proto.append(helper.make_attribute("body", body))


def training_graph(model, number):
    model.training_info.add().algorithm.node.append(helper.make_node("Constant", [], ["c"], value_int=number))


def annotation(model, number):
    note = model.graph.quantization_annotation.add(tensor_name="v1")
    note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=f"w{number}")


def unknown_field_of_a_node(model, number):
    model.graph.node[0].MergeFromString(bytes([0xF8, 0x06, number]))


def assert_told_apart(a, b, copy):
    run_graft("run", a, "-o", copy, "-p", "none")
    run_graft("diff", a, copy, "--exit-code")
    assert "with other values" in run_graft("diff", a, b, "--exit-code", status=3).stdout


@pytest.mark.parametrize(
    "add",
    [
        sparse_weight,
        sparse_constant,
        sparse_in_a_body,
        unknown_element_type,
        graph_as_a_default,
        training_graph,
        annotation,
        unknown_field_of_a_node,
    ],
)
def test_onnx(tmp_path, add):
    for number in (1, 2):
        model = chain_model(size=4)
        add(model, number)
        onnx.save(model, tmp_path / f"{number}.onnx")
    assert_told_apart(tmp_path / "1.onnx", tmp_path / "2.onnx", tmp_path / "copy.onnx")


def bounds(number):
    x = parameter(ov.PartialShape([ov.Dimension(1, 4 + number)]))
    return model_of([x], op.relu(x))


def strings(number):
    x = parameter([2])
    return model_of([x], op.relu(x), op.constant(ov.Tensor(np.array([str(number)]))))


@pytest.mark.parametrize("make", [bounds, strings])
def test_ir(tmp_path, make):
    for number in (1, 2):
        ov.save_model(make(number), tmp_path / f"{number}.xml")
    assert_told_apart(tmp_path / "1.xml", tmp_path / "2.xml", tmp_path / "copy.xml")


def test_the_wiring_of_an_ir_body(tmp_path):
    for name in "ab":
        ov.save_model(tensor_iterator(), tmp_path / f"{name}.xml")
    text = (tmp_path / "b.xml").read_text()
    (tmp_path / "b.xml").write_text(text.replace('stride="1"', 'stride="-1"'))
    assert_told_apart(tmp_path / "a.xml", tmp_path / "b.xml", tmp_path / "copy.xml")
