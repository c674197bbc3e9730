"""Seeded single layers at the corners where OpenVINO and ONNX tend to differ.

A maker gives a function that builds the layer, and the arrays for its arguments. `special` allows NaN, infinities and
the limits of integer types.
"""

import no_telemetry  # noqa: F401
import numpy as np
from openvino import opset7, opset14
from openvino import opset13 as op
from openvino.utils.node_factory import NodeFactory

from corner_cases import corners, ramp
from ir_helpers import f32, i64

TYPES = ("f4", "f4", "f4", "f2", "i4", "i8", "i1", "u1", "i2", "u2", "u4")
PADDINGS = ("explicit", "explicit", "valid", "same_upper", "same_lower")


def data(d, special, dtype, *shape):
    """The CPU device computes 64-bit integers in 32 bits, so these stay small."""
    return corners(d, dtype, *shape, finite=not special or dtype in ("i8", "u4"))


def arithmetic(d, special):
    names = "add subtract multiply divide mod floor_mod power maximum minimum equal less greater_equal prelu"
    name, dtype = d.pick(*names.split()), d.pick(*TYPES)
    a, b = data(d, special, dtype, 9), data(d, special, dtype, 9)
    if name in ("divide", "mod", "floor_mod"):
        b[b == 0] = 5
    if name == "power":
        b = (b.clip(-2 if dtype[0] != "u" else 0, 3)).astype(dtype)
    if name == "divide" and d.int(0, 1):
        return lambda x, y: NodeFactory("opset1").create("Divide", [x, y], {"m_pythondiv": False}), [a, b]
    return getattr(op, name), [a, b]


def unary(d, special):
    names = "abs negative sign floor ceiling sqrt exp log erf tanh relu sigmoid softplus softsign mish hswish hsigmoid"
    others = (
        lambda x: op.round(x, "half_to_even"),
        lambda x: op.elu(x, 0.5),
        lambda x: op.clamp(x, -0.5, 2.5),
        lambda x: op.gelu(x, "erf"),
    )
    build = d.pick(*(getattr(op, name) for name in names.split()), *others, lambda x: op.softmax(x, 0))
    return build, [data(d, special, d.pick("f4", "f4", d.pick(*TYPES)), 9)]


def convert(d, special):
    source, target = d.pick(*TYPES, "?"), d.pick(*TYPES, "?")
    x = data(d, special, source, 9)
    if source[0] == "f" and target[0] == "u" and not special:
        x = abs(x)  # ONNX defines no result otherwise.
    return lambda x: op.convert(x, np.dtype(target).type), [x]


def reduction(d, special):
    name = d.pick("sum", "prod", "mean", "max", "min", "l1", "l2")
    x, keeps = data(d, special, d.pick(*TYPES), *d.ints(d.int(1, 3), 0, 3)), d.pick(False, True)
    axes = [axis for axis in range(x.ndim) if d.int(0, 1)]
    if d.int(0, 7) == 0:
        return lambda x: op.cum_sum(x, i64(0), keeps, False), [x]
    return lambda x: getattr(op, f"reduce_{name}")(x, i64(axes), keeps), [x]


def convolution(d, special):
    kernel, strides, dilations = d.ints(2, 1, 3), d.ints(2, 1, 4), d.ints(2, 1, 2)
    before, after, padding = d.ints(2, 0, 3), d.ints(2, 0, 3), d.pick(*PADDINGS)
    x, w, extra = ramp(1, 2, *d.ints(2, 3, 9)), ramp(2, 2, *kernel), d.ints(2, 0, 2)
    build = d.pick(
        lambda x: op.convolution(x, f32(w), strides, before, after, dilations, padding),
        lambda x: op.group_convolution(x, f32(w[:, :, None]), strides, before, after, dilations, padding),
        lambda x: op.convolution_backprop_data(x, f32(w), strides, None, before, after, dilations, padding, extra),
    )
    return build, [x]


def pool(d, special):
    kernel, strides, dilations = d.ints(2, 1, 3), d.ints(2, 1, 4), d.pick([1, 1], d.ints(2, 1, 2))
    before, after = ([d.int(0, extent - d.pick(1, 1, 1, 0)) for extent in kernel] for _ in range(2))
    rounding, padding, excludes = d.pick("floor", "floor", "ceil", "ceil_torch"), d.pick(*PADDINGS), d.pick(False, True)
    build = d.pick(
        lambda x: opset14.max_pool(x, strides, dilations, before, after, kernel, rounding, padding),
        lambda x: opset14.avg_pool(x, strides, before, after, kernel, excludes, rounding, padding),
    )
    return build, [data(d, special, "f4", 1, 1, *d.ints(2, 1, 8))]


def interpolate(d, special):
    mode, by = d.pick("nearest", "linear_onnx"), d.pick("sizes", "sizes", "scales")
    coordinates = d.pick("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners")
    rounding = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    target = np.array([d.int(1, 5), d.int(1, 30)]) if by == "sizes" else np.array(d.ints(2, 1, 7), "f")
    options = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    x = ramp(1, 1, d.int(1, 4), d.int(1, 30))
    return lambda x: op.interpolate(x, op.constant(target), mode, by, axes=i64([2, 3]), **options), [x]


def indexing(d, special):
    indices, mode = np.array(d.ints(3, *d.pick((-4, 3), (0, 3), (-6, 5)))), d.pick("constant", "edge", "reflect")
    start, stop = (d.pick(*range(-6, 7), 2**63 - 1, -(2**63), 2**31 - 1) for _ in range(2))
    step, pads, inside = d.pick(1, 2, -1, -3), d.ints(2, -2, 3), indices.clip(-4, 3)
    build = d.pick(
        lambda x: op.gather(x, i64(indices), i64(0)),
        lambda x: opset7.gather(x, i64(indices), i64(0)),
        lambda x: op.gather_elements(x, i64(inside), 0),
        lambda x: op.gather_nd(x, i64(inside[:, None])),
        lambda x: op.scatter_nd_update(x, i64(inside[:1, None]), f32([9])),
        lambda x: op.slice(x, i64([start]), i64([stop]), i64([step])),
        lambda x: op.strided_slice(x, i64([start]), i64([stop]), i64([step]), [0], [0]),
        lambda x: op.pad(x, i64(pads[:1]), i64(pads[1:]), mode),
        lambda x: op.tile(x, i64(pads[:1])),
    )
    return build, [ramp(4) + 1]


def ranges(d, special):
    """Floats are constants only: how a runtime rounds the length of what callers feed is not graft's to know."""
    count, dtype = d.int(1, 40), d.pick("i4", "i8", *["f4"] * 4 * special)
    step = d.pick(1 / count, 0.1, 0.3, -0.7, 2) if dtype == "f4" else d.pick(1, 3, -2)
    start = d.pick(0, step, 1, -1, 1000)
    bounds = [np.array(each, dtype) for each in (start, start + count * step + d.pick(0, 0, 1), step)]
    return lambda *bounds: op.range(*bounds, dtype[0] + str(8 * int(dtype[1]))), bounds


def layers(d, special):
    x, size, dtype = ramp(*d.ints(d.int(2, 5), 2, 4)), d.pick(1, 3, 5), d.pick(*TYPES)
    slope = ramp(*d.pick([x.shape[1]], [x.shape[-1]], [1], x.shape[1:]))
    return d.pick(
        (lambda x: op.lrn(x, i64([1]), 0.4, 0.75, 2, size), [ramp(*d.ints(4, 2, 4))]),
        (lambda x: op.prelu(x, f32(slope)), [x - 9]),
        (lambda a, b: op.matmul(a, b, False, False), [data(d, False, dtype, 3, 3) for _ in range(2)]),
        (lambda x: op.log_softmax(x, -1), [x * 20]),
    )


MAKERS = [arithmetic, unary, convert, reduction, convolution, pool, interpolate, indexing, ranges, layers]
