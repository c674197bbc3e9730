"""Motifs that do nothing, or something simpler, if two sizes are equal. The sizes often are, but not always."""

import numpy as np
import onnx

from random_graph import BOOL, FLOAT, INT64, with_dim
from random_motifs import branch, loop


def similar_dims(b, dims):
    """For another input: mostly new axes, which are fed the size of these, or 1, or any."""
    return [b.add_axis(dim) if isinstance(dim, str) or b.chance(0.15) else dim for dim in dims]


def broadcast_dims(x, y):
    return [p if p == q else f"({p} if {q}==1 else {q})" for p, q in zip(x.dims, y.dims, strict=True)]


def other_extent(b, x, axis):
    """The extent of some dynamic axis in scope, and its expression. Related axes are preferred."""
    dim = x.dims[axis]
    found = [(v, index) for v in b.values for index, other in enumerate(v.dims) if isinstance(other, str)]
    related = [(v, index) for v, index in found if v.dims[index] != dim and v.rank == x.rank and index == axis]
    v, index = b.pick(*(related if related and b.chance(0.7) else found or [(x, axis)]))
    return b.extent(v, index), v.dims[index]


def broadcast_with_input(b, x):
    y = b.add_input(similar_dims(b, x.dims))
    dims, (p, q) = broadcast_dims(x, y), b.random.sample([x, y], 2)
    if b.chance(0.3):
        z = b.node("Expand", p, b.raw("Shape", q), dims=dims)
    else:
        z = b.node(b.pick("Add", "Mul", "Max", "Sum"), p, q, dims=dims)
    return b.pick(resize_by_other, reshape_by_other, report_size)(b, b.pick(z, z, x)) or z


def multiply_by_input(b, x):
    if x.rank < 2:
        return None
    if b.usual_count(x.dims[-2]) > 40:
        return None
    y = b.add_input(similar_dims(b, [*x.dims[:-2], x.dims[-1], x.dims[-2]]))
    z = b.node("MatMul", x, y, dims=[*broadcast_dims(x, y)[:-2], x.dims[-2], y.dims[-1]])
    return b.pick(resize_by_other, reshape_by_other, report_size)(b, z) or z


def append_to_cache(b, x):
    """A cache starts empty, and ONNX Runtime then lets its other extents be any."""
    if not x.rank:
        return None
    axis = b.random.randrange(x.rank)
    if b.chance(0.3):
        dims = [0 if index == axis else dim if isinstance(dim, int) else 1 for index, dim in enumerate(x.dims)]
        past, length = b.constant(np.zeros(dims)), 0
    else:
        dims = similar_dims(b, x.dims)
        dims[axis] = length = b.pick(0, b.add_axis(0), b.add_axis(0, 2), b.add_axis())
        past = b.add_input(dims)
    parts = b.pick([past, x], [past, x], [x, past])
    z = b.node("Concat", *parts, axis=axis, dims=with_dim(x, axis, f"({x.dims[axis]}+{length})"))
    return b.pick(resize_by_other, reshape_by_other, report_size)(b, z) or z


def one_axis(b, x, axis, extent, others):
    """A list that has `extent` for this axis, and the number `others` for the rest."""
    parts = [b.ints([others] * axis)] * (axis > 0) + [extent]
    return b.raw("Concat", *parts, b.ints([others] * (x.rank - axis - 1)), axis=0)


def resize_by_other(b, x):
    if not x.rank or b.opset < 11:
        return None
    axis = b.pick(*[axis for axis, dim in enumerate(x.dims) if isinstance(dim, str)], b.random.randrange(x.rank))
    own, (extent, dim) = x.dims[axis], other_extent(b, x, axis)

    def resized(op, size, *operands, **attributes):
        return b.node(op, x, *operands, dims=with_dim(x, axis, size), **attributes)

    way = b.pick("head", "head", "tail", "rest", "Expand", "Tile", "Pad", "Gather")
    if way == "head":
        return resized("Slice", f"min({own},{dim})", b.ints([0]), extent, b.ints([axis]))
    if way in ("tail", "rest"):
        start = b.raw("Sub", b.extent(x, axis), extent) if way == "rest" else b.raw("Neg", extent)
        return resized("Slice", f"min({own},{dim})", start, b.ints([2**63 - 1]), b.ints([axis]))
    if way == "Expand":
        return resized("Expand", f"({own} if {dim}==1 else {dim})", one_axis(b, x, axis, extent, 1))
    if way == "Tile":
        one = b.ints([1])
        times = b.raw("Div", b.raw("Add", extent, one), b.raw("Add", b.extent(x, axis), one))
        return resized("Tile", f"({own}*(({dim}+1)//({own}+1 or 1)))", one_axis(b, x, axis, times, 1))
    if way == "Pad":
        after = one_axis(b, x, axis, b.raw("Abs", b.raw("Sub", extent, b.extent(x, axis))), 0)
        return resized("Pad", f"({own}+abs({dim}-{own}))", b.raw("Concat", b.ints([0] * x.rank), after, axis=0))
    positions = b.raw("Range", b.ints(0), b.raw("Squeeze", extent, axes=[0]), b.ints(1))
    return resized("Gather", dim, positions, axis=axis)


def reshape_by_other(b, x):
    if x.rank < 2:
        return None
    allowzero = b.pick(None, 1) if b.opset >= 14 else None
    first, second = b.random.sample(range(x.rank), 2)
    parts, dims = [b.extent(x, axis) for axis in range(x.rank)], list(x.dims)
    if b.chance(0.4):
        parts[first], parts[second], dims[first], dims[second] = parts[second], parts[first], dims[second], dims[first]
    else:
        parts[first], dims[first] = other_extent(b, x, first)
        if b.chance(0.7):
            parts[second], dims[second] = b.ints([-1]), f"({x.dims[first]}*{dims[second]}//({dims[first]} or 1))"
    return b.node("Reshape", x, b.raw("Concat", *parts, axis=0), allowzero=allowzero, dims=dims)


def steer_by_size(b, x):
    """An If that compares two sizes, or a Loop with as many trips as one."""
    if not x.rank or b.opset < 11:
        return None
    axis = b.random.randrange(x.rank)
    other = other_extent(b, x, axis)[0] if b.chance(0.6) else b.ints([b.pick(0, 1)])
    if b.chance(0.3):
        return loop(b, x, trips=b.raw("Squeeze", b.raw("Div", b.extent(x, axis), b.ints([4])), axes=[0]))
    return branch(b, x, condition=b.raw(b.pick("Equal", "Less", "Greater"), b.extent(x, axis), other))


def overwrite(b, x):
    """As in `x[:n] = y[:n]`."""
    if not x.rank or b.opset < 11:
        return None
    count = other_extent(b, x, 0)[0] if b.chance(0.5) else b.extent(x, 0)
    rows = b.raw("Range", b.ints(0), b.raw("Squeeze", count, axes=[0]), b.ints(1))
    updates = b.raw("Slice", b.raw("Neg", x), b.ints([0]), count)
    return b.node("ScatterND", x, b.raw("Unsqueeze", rows, axes=[1]), updates)


def report_size(b, x):
    """Makes an output of some arithmetic on sizes."""
    if not x.rank or b.opset < 13:
        b.add_result(b.raw("Shape", x), [x.rank], INT64)
        return None
    axis = b.random.randrange(x.rank)
    size = b.extent(x, axis) if b.chance(0.85) else b.raw("Unsqueeze", b.raw("Size", x), axes=[0])
    for _ in range(b.pick(0, 1, 2, 3)):
        op = b.pick("Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Cast")
        if op == "Cast":
            narrow = b.raw("Cast", size, to=b.pick(onnx.TensorProto.INT8, onnx.TensorProto.UINT8, FLOAT))
            size = b.raw("Cast", b.raw("Identity", narrow), to=INT64)
        elif op in ("Div", "Mod") or b.chance(0.5):
            size = b.raw(op, size, b.ints([b.pick(1, 2, 2, 3, -1, -2, 100)]))
        else:
            size = b.raw(op, size, other_extent(b, x, axis)[0])
    if b.chance(0.6):
        b.add_result(size, [1], INT64)
        return None
    other = other_extent(b, x, axis)[0] if b.chance(0.5) else b.ints([b.pick(-1, 0, 1)])
    b.add_result(b.raw(b.pick("Equal", "Less", "Greater"), size, other), [1], BOOL)
    return None
