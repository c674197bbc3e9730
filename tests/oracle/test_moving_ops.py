"""Seeded random uses of the ops that move elements, against ONNX Runtime: values and symbolic shapes."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import check_shapes
from conftest import GRAFT, session

CASES = 60
FAR = np.iinfo(np.int64).max


def ints(*values):
    return np.array(values, np.int64)


def some_axes(rng, rank):
    axes = rng.permutation(rank)[: rng.integers(1, rank + 1)]
    return axes - rank * rng.integers(0, 2, len(axes))


# Each takes the shape of the first input, and gives further inputs and attributes.
def slice_case(rng, shape):
    axes = some_axes(rng, len(shape))
    steps = rng.choice([1, 1, 2, 3, -1, -2], len(axes))
    starts = rng.choice([-FAR, -7, -2, -1, 0, 0, 1, 2, 6, FAR], len(axes))
    ends = [rng.choice([-FAR, -3, -1, 0, 2, 4, 9, FAR if step > 0 else -FAR]) for step in steps]
    return [starts, ints(*ends), axes, steps], {}


def pad_case(rng, shape):
    mode = rng.choice(["constant", "edge", "reflect", "wrap"])
    pads = [rng.integers(-(mode == "constant" and extent > 2), extent) for extent in shape * 2]
    return [ints(*pads)], {"mode": str(mode)}


def gather_case(rng, shape):
    axis = rng.integers(-len(shape), len(shape))
    return [rng.integers(-shape[axis], shape[axis], rng.integers(1, 4, rng.integers(0, 3)))], {"axis": axis}


def gather_elements_case(rng, shape):
    axis = rng.integers(len(shape))
    return [rng.integers(-shape[axis], shape[axis], [rng.integers(1, extent + 1) for extent in shape])], {"axis": axis}


def scatter_elements_case(rng, shape):
    (indices,), attributes = gather_elements_case(rng, shape)
    reduction = str(rng.choice(["add", "mul", "max", "min"]))
    return [indices, rng.integers(-3, 4, indices.shape).astype(np.int32)], attributes | {"reduction": reduction}


def gather_nd_case(rng, shape):
    columns = [rng.integers(-extent, extent, 3) for extent in shape[: rng.integers(1, len(shape) + 1)]]
    return [np.stack(columns, -1)], {}


def concat_case(rng, shape):
    axis = rng.integers(len(shape))
    others = [[*shape[:axis], extent, *shape[axis + 1 :]] for extent in rng.integers(0, 3, 2)]
    return [rng.integers(0, 99, other).astype(np.int32) for other in others], {"axis": axis}


def top_k_case(rng, shape):
    axis = rng.integers(len(shape))
    return [ints(rng.integers(1, shape[axis] + 1))], {"axis": axis, "largest": rng.integers(2)}


MAKERS = {
    "Slice": slice_case,
    "Pad": pad_case,
    "Gather": gather_case,
    "GatherElements": gather_elements_case,
    "GatherND": gather_nd_case,
    "ScatterElements": scatter_elements_case,
    "Concat": concat_case,
    "TopK": top_k_case,
    "Transpose": lambda rng, shape: ([], {"perm": rng.permutation(len(shape)).tolist()}),
    "Tile": lambda rng, shape: ([rng.integers(0, 3, len(shape))], {}),
    "Expand": lambda rng, shape: ([ints(2, *(3 if extent == 1 else 1 for extent in shape))], {}),
    "Trilu": lambda rng, shape: ([np.array(rng.integers(-6, 7))], {"upper": rng.integers(2)}),
    "Reshape": lambda rng, shape: ([ints(*[0] * rng.integers(len(shape)), -1)], {}),
    "Flatten": lambda rng, shape: ([], {"axis": rng.integers(-len(shape), len(shape) + 1)}),
    "Unsqueeze": lambda rng, shape: ([ints(-1, rng.integers(len(shape) + 1))], {}),
    "CenterCropPad": lambda rng, shape: ([rng.integers(1, 8, len(shape))], {}),
    "Compress": lambda rng, shape: ([rng.integers(0, 2, shape[1]).astype(bool)], {"axis": 1}),
}


def save_model(path, nodes, inputs, constants):
    outputs = [helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output]
    stored = [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "cases", inputs, outputs, stored)
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]), path)


def wrong_shapes(path):
    found = check_shapes.check(str(GRAFT), path)
    assert found["values"]
    return found["wrong"]


@pytest.mark.parametrize("op", MAKERS)
def test_values_and_shapes_match(graft, tmp_path, op):
    rng = np.random.default_rng(1)
    nodes, inputs, constants, feed = [], [], {}, {}
    for case in range(CASES):
        # One case is larger than the tiles and blocks that kernels work in.
        shape = rng.integers(1, 6, rng.integers(2, 5)).tolist() if case else [37, 3, 70]
        operands, attributes = MAKERS[op](rng, shape)
        named = {f"c{case}_{i}": operand for i, operand in enumerate(operands)}
        constants |= named
        feed[f"x{case}"] = rng.integers(-9, 99, shape).astype(np.int32)
        dims = [f"d{case}_{axis}" for axis in range(len(shape))]
        inputs.append(helper.make_tensor_value_info(f"x{case}", onnx.TensorProto.INT32, dims))
        results = [f"y{case}", f"i{case}"] if op == "TopK" else [f"y{case}"]
        nodes.append(helper.make_node(op, [f"x{case}", *named], results, **attributes))
    path = tmp_path / "model.onnx"
    save_model(path, nodes, inputs, constants)
    np.savez(f"{path}.feed0.npz", **feed)
    arguments = []
    for name, array in feed.items():
        np.save(tmp_path / f"{name}.npy", array)
        arguments += ["--input", f"{name}={tmp_path / name}.npy"]

    graft("eval", path, *arguments, "--out-dir", tmp_path)
    for index, expected in enumerate(session(path).run(None, feed)):
        np.testing.assert_array_equal(np.load(tmp_path / f"output_{index}.npy"), expected, strict=True)
    assert wrong_shapes(path) == []


def test_slices_at_computed_bounds_hold_for_every_size(tmp_path):
    nodes = [
        helper.make_node("Shape", ["x"], ["n"]),
        helper.make_node("Shape", ["y"], ["m"]),
        helper.make_node("Sub", ["zero", "m"], ["minus_m"]),
        helper.make_node("Sub", ["n", "m"], ["gap"]),
    ]
    constants = {"zero": ints(0), "one": ints(1), "two": ints(2), "back": ints(-1), "start": ints(-FAR)}
    bounds = ["n", "m", "minus_m", "gap", *constants]
    nodes += [
        helper.make_node("Slice", ["x", start, end, "zero", step], [f"{start}:{end}:{step}"])
        for start in bounds
        for end in bounds
        for step in ["one", "two", "back"]
    ]
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [f"{name}s"]) for name in "xy"]
    path = tmp_path / "model.onnx"
    save_model(path, nodes, inputs, constants)
    for index, (n, m) in enumerate(np.ndindex(4, 5)):
        np.savez(f"{path}.feed{index}.npz", x=np.zeros(n, np.float32), y=np.zeros(m, np.float32))
    found = check_shapes.check(str(GRAFT), path)
    assert found["wrong"] == []
    assert found["unknown"] == []


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["b", "s", "three", "two"], ["b", "s", "3", "2"]),
        (["rest", "s", "two"], ["3*b", "s", "2"]),
        (["other", "rest"], ["?", "?"]),  # With other = 0 the first extent is b.
    ],
)
def test_reshape_trusts_only_entries_that_cannot_copy_an_axis_of_real_data(tmp_path, entries, expected):
    nodes = [
        helper.make_node("Shape", ["x"], ["b"], end=1),
        helper.make_node("Shape", ["x"], ["s"], start=1, end=2),
        helper.make_node("Shape", ["y"], ["other"]),
        helper.make_node("Concat", entries, ["shape"], axis=0),
        helper.make_node("Reshape", ["x", "shape"], ["z"]),
    ]
    inputs = [
        helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["b", "s", 6]),
        helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["other"]),
    ]
    save_model(tmp_path / "model.onnx", nodes, inputs, {"two": ints(2), "three": ints(3), "rest": ints(-1)})
    dims = check_shapes.inferred_shapes(str(GRAFT), tmp_path / "model.onnx")["z"]
    assert ["?" if dim.startswith("?") else dim for dim in dims] == expected


def test_the_check_notices_a_wrong_extent():
    actual = {"x": [5], "y": [3]}
    assert not list(check_shapes.wrong_values({"x": ["n + 1"], "y": ["(n + 1 + 1)/2"]}, actual, ["x"]))
    assert list(check_shapes.wrong_values({"x": ["n"], "y": ["n/2"]}, actual, ["x"]))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("from = CastLike(zero, n) step = CastLike(one, n) z = Range(from, n, step)", ["s"]),
        (
            "m = Shape(x) square = Mul(m, m) count = Sub(square, unit) flat = ConstantOfShape(count)"
            " more = Add(m, unit) less = Sub(m, unit) shape = Concat<axis = 0>(more, less) z = Reshape(flat, shape)",
            ["s + 1", "s - 1"],
        ),
    ],
)
def test_computed_extents_stay_polynomials(tmp_path, body, expected):
    path = tmp_path / "model.onnxtxt"
    path.write_text(
        '<ir_version: 10, opset_import: ["" : 21]> g (float[s] x) => (int64 n)'
        f" <float zero = {{0}}, float one = {{1}}, int64[1] unit = {{1}}> {{ n = Size(x) {body} }}"
    )
    assert check_shapes.inferred_shapes(str(GRAFT), path)["z"] == expected
