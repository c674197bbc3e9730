"""Motifs whose values fall exactly on a step, where one unit of rounding changes an integer, a mask or a size.

They run only while the builder keeps ties. All that they read then comes from ops through which graft protects a tie,
so a flipped step is a fault and never chance.
"""

import numpy as np

from random_graph import BOOL, FLOAT, INT32, INT64, ROUND_NUMBERS, with_dim


def scaled(b, name):
    """A chain of Mul, Div and Add that often ends on whole numbers, in real arithmetic."""
    n, m = b.pick(*ROUND_NUMBERS, 11, 13, 41, 47, 49, 255), b.pick(*ROUND_NUMBERS)
    steps = b.pick(
        [("Div", n), ("Mul", n)],
        [("Mul", n), ("Div", n)],
        [("Mul", m), ("Div", n)],
        [("Div", n), ("Mul", m)],
        [("Add", m), ("Sub", m)],
        [("Sub", b.pick(1, 2, 3)), ("Div", n), ("Mul", m), ("Add", 0.5)],
        [("Mul", n), ("Add", m), ("Div", n)],
        [("Div", n)],
    )
    for op, number in steps:
        name = b.raw(op, name, b.constant(number))
    return name


def rescale(b, x):
    return b.value(scaled(b, x), x.dims)


def average(b, x):
    """Means in steps, or a sum that is divided before or after."""
    if not x.rank:
        return None
    if b.chance(0.4):
        for axis in b.random.sample(range(x.rank), min(x.rank, 2)):
            x = b.node("ReduceMean", x, axes=[axis], dims=with_dim(x, axis, 1))
        return x
    count, divides_first = b.pick(3, 5, 7, 9, 25), b.chance(0.3)
    if divides_first:
        x = b.node("Div", x, b.constant(count))
    if x.rank in (3, 4) and x.dims[1] in range(1, 13):
        kernel, pads = np.ones([1, x.dims[1], 3, 3][: x.rank]), [1] * 2 * (x.rank - 2)
        x = b.node("Conv", x, b.constant(kernel), pads=pads, dims=with_dim(x, 1, 1))
    elif x.dims[-1] in range(1, 26):
        x = b.node("MatMul", x, b.layer_weights(x.dims[-1], 4), dims=with_dim(x, x.rank - 1, 4))
    return x if divides_first else b.node("Div", x, b.constant(count))


def compare(b, x):
    ops = ["Less", "Greater"] + ["Equal"] * (b.opset >= 11) + ["LessOrEqual", "GreaterOrEqual"] * (b.opset >= 12)
    other = (
        b.pick(*[v for v in b.values if v.dims == x.dims], x) if b.chance(0.25) else b.constant(b.pick(0, 0.5, 1, 3))
    )
    return b.raw(b.pick(*ops), *b.random.sample([x, other], 2))


def decide_by_tree(b, x):
    b.domains["ai.onnx.ml"] = 1
    tree = {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [0, 0, 0],
        "nodes_modes": [b.pick("BRANCH_LEQ", "BRANCH_LT", "BRANCH_EQ"), "LEAF", "LEAF"],
        "nodes_values": [b.pick(0.0, 0.5, 1.0, 3.0), 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_treeids": [0, 0],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": [1.0, 5.0],
    }
    rows = b.raw("Reshape", x, b.ints([-1, 1]))
    leaves = b.raw("TreeEnsembleRegressor", rows, domain="ai.onnx.ml", n_targets=1, **tree)
    return b.node("Reshape", leaves, b.raw("Shape", x), dims=x.dims)


def read_discretely(b, x):
    kind = b.pick("round", "round", "round", "cast", "cast", "compare", "compare", "tree")
    if kind == "tree" and not b.in_function:
        return decide_by_tree(b, x)
    if kind == "round":
        return b.node(b.pick("Floor", "Ceil", "Sign", "Round" if b.opset >= 11 else "Floor"), x)
    if kind == "cast":
        dtype = b.pick(INT32, INT64, BOOL)
        # A cast is undefined beyond the range of its type.
        name = b.raw("Cast", b.raw("Clip", x, min=-1e6, max=1e6), to=dtype)
    else:
        name, dtype = compare(b, x), BOOL
    if b.chance(0.5):
        b.add_result(name, x.dims, dtype)
    if dtype == BOOL and b.chance(0.5):
        return b.node("Where", name, x, b.weights(), dims=x.dims)
    # A node between the casts keeps ONNX Runtime from merging them wrongly.
    return b.node("Cast", b.raw("Not" if dtype == BOOL else "Neg", name), to=FLOAT, dims=x.dims)


def compute_in_integers(b, x):
    """Here Div truncates, so factors do not merge as they do in floats."""
    name = b.raw("Cast", b.raw("Clip", x, min=-1e4, max=1e4), to=INT64)
    for _ in range(b.pick(1, 2, 3)):
        name = b.raw(b.pick("Mul", "Div", "Div", "Add", "Sub"), name, b.ints(b.pick(1, 2, 3, -1, -2, 6)))
    b.add_result(name, x.dims, INT64)
    return b.node("Cast", name, to=FLOAT, dims=x.dims)


def size_in_floats(b, x):
    """As in `x[: int(n * 3 / 5)]`."""
    if not x.rank or b.opset < 11:
        return None
    axis = b.random.randrange(x.rank)
    size = scaled(b, b.raw("Cast", b.extent(x, axis), to=FLOAT))
    if b.chance(0.7):
        size = b.raw(b.pick("Floor", "Ceil", "Round"), size)
    size = b.raw("Cast", size, to=INT64)
    b.add_result(size, [1], INT64)
    dims = with_dim(x, axis, f"({x.dims[axis]}+0)")  # an estimate
    return b.node("Slice", x, b.ints([0]), size, b.ints([axis]), dims=dims)
