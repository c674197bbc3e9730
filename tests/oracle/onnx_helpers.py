"""What the tests of the .onnx format share."""

import no_telemetry  # noqa: F401
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from conftest import run_graft


def floats(name, *shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def chain_model(count=3, size=1024, seed=0):
    """x plus `count` random weights, one after another."""
    rng = np.random.default_rng(seed)
    weights = [numpy_helper.from_array(rng.random(size, np.float32), f"w{i}") for i in range(count)]
    nodes = [helper.make_node("Add", [f"v{i}", f"w{i}"], [f"v{i + 1}"]) for i in range(count)]
    graph = helper.make_graph(nodes, "chain", [floats("v0", size)], [floats(f"v{count}", size)], weights)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def save_external(model, path, **options):
    """Saves a copy, since onnx takes the data out of the model that it is given."""
    copy = onnx.load_from_string(model.SerializeToString())
    onnx.save(copy, path, save_as_external_data=True, **{"location": "weights.bin", **options})
    return path


def weights_of(model):
    model = model if isinstance(model, onnx.ModelProto) else onnx.load(model)
    return {tensor.name: numpy_helper.to_array(tensor).tobytes() for tensor in model.graph.initializer}


def copy_model(source, target, *flags, **options):
    return run_graft("run", source, "-o", target, "-p", "none", *flags, **options)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_refused(source, *causes):
    """One line that names the file and the cause, and no output."""
    before = names_in(source.parent)
    lines = copy_model(source, source.parent / "out.onnx", status=1).stderr.splitlines()
    assert len(lines) == 1, lines
    assert all(part in lines[0] for part in (source.name, *causes)), lines[0]
    assert names_in(source.parent) == before


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    """A length-delimited protobuf field."""
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def contents_of(folder):
    """The bytes of every file below the folder, by relative path."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
