"""The .onnx format loses nothing, and writes what passes change by ONNX's rules."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import BACKEND_DATA, session
from onnx_helpers import assert_refused, chain_model, copy_model, field, floats, varint

# A varint, bytes, a fixed32 and a group, under numbers that ONNX does not use.
UNKNOWN = varint(900 << 3) + b"\7" + field(901, b"\0?") + varint(902 << 3 | 5) + b"abcd"
UNKNOWN += varint(903 << 3 | 3) + b"\10\1" + varint(903 << 3 | 4)


@pytest.fixture
def rewrite(graft, tmp_path):
    def run(model, *flags):
        (tmp_path / "in.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        graft("run", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *(flags or ("-p", "none")))
        return onnx.load(tmp_path / "out.onnx")

    return run


def parse(body, ir_version=10, opset=18):
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["" : {opset}, "my" : 1]> {body}')


def messages_in(message):
    yield message
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from messages_in(child)


def decorate(model):
    """Gives every message that can have them a doc string, a denotation, metadata and unknown fields."""
    for message in list(messages_in(model)):
        fields = message.DESCRIPTOR.fields_by_name
        for name in {"doc_string", "denotation"} & set(fields):
            setattr(message, name, f"{name} \0 é")
        if "metadata_props" in fields:
            message.metadata_props.add(key="twice", value="1")
            message.metadata_props.add(key="twice")
    for message in list(messages_in(model)):
        message.MergeFromString(UNKNOWN)
    return model


def sparse(name):
    values = numpy_helper.from_array(np.float32([1, 2]), name)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([0, 3])), [4])


def full_model():
    """Every field of onnx.proto is set somewhere."""
    model = parse("""g (float[n,2] x, seq(float[2]) s, map(int64, float[]) m, optional(int32) o,
                        sparse_tensor(float[4]) p) => (float[n,2] y) <float[2] w = {1, 2}, float[n,2] t> {
        t = my.F<a = 1>(x)
        y = Add(t, w)
    }
    <domain: "my", opset_import: ["" : 18]>
    F <a, b: float = 0.5> (u) => (v) { v = LeakyRelu<alpha: float = @b>(u) }""")
    model.producer_name, model.producer_version, model.domain, model.model_version = "p", "", "d", -3
    graph, function = model.graph, model.functions[0]
    function.overload = graph.node[0].overload = "second"
    function.value_info.append(floats("v", -1, None))
    graph.input.add(name="opaque").type.opaque_type.MergeFrom(onnx.TypeProto.Opaque(domain="d", name="n"))
    graph.value_info.extend([floats("nowhere", 0), floats("t", "?", 2)])

    body = helper.make_graph([helper.make_node("Neg", ["x"], ["inner"])], "", [], [floats("inner")])
    tensor, kind = numpy_helper.from_array(np.int8([1]), "named"), floats("", 3).type
    values = {"f": 1.5, "i": -1, "s": b"\0\xff", "t": tensor, "g": body, "sp": sparse("a"), "tp": kind}
    lists = {f"{name}s": [value, value] for name, value in values.items()}
    node = helper.make_node("Any", ["", "x", ""], ["a\0b", "", "a\0c"], "n\0", domain="my", **values, **lists)
    node.attribute.add(name="no value", type=onnx.AttributeProto.GRAPH)
    node.attribute.add(name="no kind", i=0)
    placement = node.device_configurations.add(configuration_id="c", pipeline_stage=1)
    sharding = placement.sharding_spec.add(tensor_name="x", device=[0, 1])
    sharding.index_to_device_group_map.add(key=1, value=[2])
    shards = sharding.sharded_dim.add(axis=0).simple_sharding
    shards.add(dim_value=2, num_shards=2)
    shards.add(dim_param="n")
    graph.node.append(node)
    model.configuration.add(name="c", num_devices=2, device=["a", "b"])

    for dtype in (TensorProto.DOUBLE, TensorProto.INT64, TensorProto.UINT64, TensorProto.INT16):
        graph.initializer.append(helper.make_tensor(f"typed{dtype}", dtype, [2], [1, 2]))
    graph.initializer.append(helper.make_tensor("strings", TensorProto.STRING, [2], [b"", b"a"]))
    graph.initializer.add(name="future", data_type=77, dims=[3], raw_data=b"12", data_location=TensorProto.DEFAULT)
    part = graph.initializer.add(name="part", data_type=1, dims=[9], float_data=[1])
    part.segment.begin, part.segment.end = 0, 1
    part.external_data.add(key="unused", value="")
    graph.sparse_initializer.append(sparse("sparse"))
    graph.quantization_annotation.add(tensor_name="t").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")
    training = model.training_info.add(initialization=body, algorithm=body)
    training.initialization_binding.add(key="w", value="inner")
    training.update_binding.add(key="w", value="inner")
    return decorate(model)


def test_backend_models_come_back_equal(graft, tmp_path):
    sources = sorted(BACKEND_DATA.rglob("*.onnx"))
    assert len(sources) > 1500
    graft("run", BACKEND_DATA, "--out-dir", tmp_path, "-p", "none", "-j", 2)
    assert [s for s in sources if onnx.load(s) != onnx.load(tmp_path / s.relative_to(BACKEND_DATA))] == []


def test_every_field_survives(rewrite):
    model = full_model()
    messages = list(messages_in(model))
    unset = {f.full_name for m in messages for f in m.DESCRIPTOR.fields}
    assert unset - {f.full_name for m in messages for f, _ in m.ListFields()} == set()
    assert rewrite(model).SerializeToString() == model.SerializeToString()


def test_split_reordered_and_mistyped_fields(rewrite):
    constant = field(5, b"\12\1\2") + field(5, b"\20\1\45\0\0\200\77") + field(5, field(4, b"\0\0\0\100"))
    attribute = b"\240\1\4" + constant + field(1, b"value")
    node = field(4, b"Wrong") + field(4, b"Constant") + field(2, b"c") + field(5, attribute) + b"\30\5"
    data = field(7, field(2, b"first") + UNKNOWN) + chain_model().SerializeToString() + field(7, field(1, node))
    assert rewrite(data) == onnx.load_from_string(data)


def test_names_that_look_like_escapes_stay_apart(rewrite):
    data = chain_model().SerializeToString()
    for old, new in ((b"w0", b"\xc0\x80"), (b"w1", b"\xc0\x81"), (b"w2", b"\0\xc0")):
        data = data.replace(b"\2" + old, b"\2" + new)
    assert rewrite(data) == onnx.load_from_string(data)


def test_unsorted_nodes_are_sorted(rewrite):
    model = chain_model()
    model.graph.node.reverse()
    assert rewrite(model) == chain_model()


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("name", ["INT4", "UINT4", "INT2", "INT8", "BOOL", "FLOAT16", "UINT32", "INT64", "DOUBLE"])
def test_elements_are_read_and_packed_again(rewrite, name, raw):
    dtype = getattr(TensorProto, name)
    low, high = (0, 2) if name[0] in "UB" else (-2, 2)
    array = np.random.default_rng(1).integers(low, high, (3, 1001)).astype(helper.tensor_dtype_to_np_dtype(dtype))
    model = parse(f"g () => ({name.lower()}[1001,3] y) {{ y = Transpose(w) }}", 13, 25)
    typed = helper.make_tensor("w", dtype, array.shape, array.flatten())
    model.graph.initializer.append(numpy_helper.from_array(array, "w") if raw else typed)
    (node,) = rewrite(model, "--passes", "constant-folding").graph.node
    assert node.op_type == "Constant"
    assert numpy_helper.to_array(node.attribute[0].t).tolist() == array.T.tolist()


@pytest.mark.parametrize(
    "name", ["INT4", "UINT2", "INT8", "BOOL", "FLOAT16", "INT32", "UINT32", "INT64", "UINT64", "FLOAT8E4M3FN"]
)
def test_long_lists_are_copied_and_read_in_any_range(rewrite, name):
    dtype = getattr(TensorProto, name)
    random = np.random.default_rng(1)
    numbers = random.integers(-(2**63), 2**63, 30001) >> random.integers(0, 64, 30001)
    if "FLOAT" in name or name == "BOOL":
        numbers %= 5
    array = numbers.astype(helper.tensor_dtype_to_np_dtype(dtype))
    typed = helper.make_tensor("w", dtype, array.shape, array)
    model = parse(f"g () => ({name.lower()}[19,1579] y) {{ y = Transpose(w) }}", 13, 25)
    typed.dims[:] = [1579, 19]
    model.graph.initializer.append(typed)
    assert rewrite(model) == model
    (node,) = rewrite(model, "--passes", "constant-folding").graph.node
    assert numpy_helper.to_array(node.attribute[0].t).tolist() == array.reshape(1579, 19).T.tolist()


@pytest.mark.parametrize("start", [0, 1, 7, 1020, 4999, 5000])
def test_a_number_of_ten_bytes_is_read_anywhere_in_a_list(rewrite, tmp_path, start):
    def model_with(number):
        numbers = b"\1" * start + number + b"\1" * (5000 - start)
        header = TensorProto(name="w", data_type=TensorProto.INT64, dims=[5001]).SerializeToString()
        ends = f"<int64[1] a = {{{start}}}, int64[1] b = {{{start + 1}}}>"
        model = parse(f"g () => (int64[1] y) {ends} {{ y = Slice(w, a, b) }}")
        return model.SerializeToString() + field(7, field(5, header + field(7, numbers)))

    (node,) = rewrite(model_with(b"\377" * 9 + b"\1"), "--passes", "constant-folding").graph.node
    assert numpy_helper.to_array(node.attribute[0].t).tolist() == [-1]
    (tmp_path / "out.onnx").unlink()
    for number, cause in (
        (b"\377" * 10 + b"\1", "longer than 10 bytes"),
        (b"\377", "the data ends inside a field" if start == 5000 else "has 5000 entries of int64_data"),
        (b"\1\1", "has 5002 entries of int64_data"),
    ):
        (tmp_path / "in.onnx").write_bytes(model_with(number))
        assert_refused(tmp_path / "in.onnx", cause)


FOLDABLE = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}, float[2] c, float[2] t> {
    c = Neg(w)
    t = Add(x, c)
    y = Relu(t)
}"""


def test_initializers_stay_inputs_before_ir_4(rewrite):
    model = parse(FOLDABLE, 3, 8)
    model.graph.input.insert(0, floats("w", 2))
    assert rewrite(model) == model
    result = rewrite(model, "--passes", "constant-folding")
    onnx.checker.check_model(result, full_check=True)
    assert [value.name for value in result.graph.input] == ["x", "c"]
    assert session(result).run(None, {"x": np.float32([5, 5])})[0].tolist() == [4, 3]


def test_new_constants_in_a_function_are_nodes(rewrite):
    model = parse("""g (float[2] x) => (float[2] y) { y = my.F(x) }
    <domain: "my", opset_import: ["" : 18]>
    F (u) => (v) { w = Constant<value = float[2] {1, 2}>()  c = Neg(w)  v = Add(u, c) }""")
    result = rewrite(model, "--passes", "constant-folding")
    assert [node.op_type for node in result.functions[0].node] == ["Constant", "Add"]
    assert session(result).run(None, {"x": np.float32([5, 5])})[0].tolist() == [4, 3]


def test_replacements_keep_notes_and_value_info_follows_the_values(rewrite):
    model = decorate(
        parse("""g (float[1,4,2,2] x) => (float[n,4,2,2] y) <float[1,4,2,2] t, float[1,4,2,2] dead> {
            dead = Neg(x)
            t = LRN<size = 3, bias = 2.0>(x)
            y = Relu(t)
        }""")
    )
    graph = rewrite(model, "--passes", "lrn-bias,dead-code").graph
    assert [node.op_type for node in graph.node] == ["LRN", "Mul", "Relu"]
    fused = graph.node[0]
    assert (fused.doc_string, fused.metadata_props) == (
        model.graph.node[1].doc_string,
        model.graph.node[1].metadata_props,
    )
    assert fused.SerializeToString().endswith(UNKNOWN)
    assert list(graph.value_info) == [model.graph.value_info[0]]
    assert graph.output == model.graph.output


@pytest.mark.parametrize(
    "mark",
    [
        lambda model: model.graph.node[0].metadata_props.add(key="graft.keep"),
        lambda model: model.graph.quantization_annotation.add(tensor_name="c"),
        lambda model: model.graph.node[1].device_configurations.add().sharding_spec.add(tensor_name="c"),
        lambda model: model.training_info.add().update_binding.add(key="w", value="new"),
        lambda model: model.training_info.add().algorithm.node.add(op_type="Neg", input=["c"], output=["new"]),
    ],
    ids=["keep", "annotation", "sharding", "binding", "algorithm"],
)
def test_marks_and_hidden_references_stop_folding(rewrite, mark):
    model = parse(FOLDABLE)
    assert len(rewrite(model, "--passes", "constant-folding").graph.node) == 2
    mark(model)
    assert rewrite(model, "--passes", "constant-folding") == model


@pytest.mark.parametrize(("ir_version", "op"), [(9, "Cast"), (10, "Constant")])
def test_no_constant_is_newer_than_the_ir_version(rewrite, ir_version, op):
    model = parse("g () => (int4[2] y) <int8[2] w = {1, 2}> { y = Cast<to = 22>(w) }", ir_version, 21)
    assert [node.op_type for node in rewrite(model, "--passes", "constant-folding").graph.node] == [op]


def test_a_model_from_another_format(tmp_path):
    (tmp_path / "in.onnxtxt").write_text(f'<ir_version: 8, opset_import: ["" : 18], producer_name: "p"> {FOLDABLE}')
    copy_model(tmp_path / "in.onnxtxt", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    onnx.checker.check_model(result, full_check=True)
    assert (result.ir_version, result.producer_name) == (8, "p")
    assert list(result.graph.value_info) == [floats("c", 2), floats("t", 2)]
    assert session(result).run(None, {"x": np.float32([5, 5])})[0].tolist() == [4, 3]
