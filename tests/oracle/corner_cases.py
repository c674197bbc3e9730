"""Seeded single-node cases at the corners where runtimes tend to differ: ties, limits, NaN and empty tensors.

Unlike those of nn_cases.py, a case may be one that ONNX Runtime or graft's kernels refuse.
"""

import numpy as np
from onnx import helper

from nn_cases import Case, resize_attributes

FLOATS = ("f4", "f4", "f2", "f8")
INTEGERS = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")
SCALES = (0.3, 1 / 3, 0.5, 0.6, 2 / 3, 0.7, 0.75, 0.9, 1, 1, 1.05, 1.1, 1.2, 1.25, 4 / 3, 1.5, 1.7, 2, 2.5, 3)


def agree(ours, theirs):
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if ours.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    share = 2e-3 if ours.dtype == np.float16 else 2e-5
    largest = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=1))
    return np.allclose(ours.astype("f8"), theirs.astype("f8"), rtol=0, atol=share * largest, equal_nan=True)


def corners(d, dtype, *shape, finite=False):
    """Small numbers with many ties, and now and then the type's special values."""
    if dtype == "?":
        return d.integers(dtype, *shape, high=1)
    if dtype in FLOATS:
        pool = [0, -0.0, 0.1, 0.2, 0.5, -0.5, 1, -1, 1.5, 2, 2.5, -2.5, 3, 6, -7, 100]
        special = [] if finite else [np.nan, np.inf, -np.inf]
    else:
        limits = np.iinfo(dtype)
        pool = [each for each in (0, 1, 1, 2, 3, 7, 100, -1, -2, -7) if each >= limits.min]
        special = [] if finite else [limits.min + 1, limits.max, limits.max // 3]
    pool = np.array(pool + special * d.pick(0, 0, 2), dtype)
    return np.asarray(pool[d.random.integers(0, len(pool), shape)])


def ramp(*shape):
    return (np.arange(np.prod(shape), dtype="f") % 23).reshape(shape)


def resize(d):
    opset, mode = d.pick(11, 13, 19), d.pick("nearest", "nearest", "linear", "cubic")
    only_here = {11: "tf_half_pixel_for_nn", 13: "tf_crop_and_resize", 19: "half_pixel_symmetric"}[opset]
    coordinates = d.pick("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", only_here)
    attributes = resize_attributes(d, opset, mode, coordinates)
    if mode == "cubic":
        attributes["exclude_outside"] = d.int(0, 1)
    x = ramp(1, 1, d.int(1, 5), d.int(1, 30))
    empty = np.zeros(0, "f") if opset == 11 else None
    roi = empty
    if coordinates == "tf_crop_and_resize":
        roi = np.array([0, 0, *d.ints(2, -1, 4), 10, 10, *d.ints(2, 6, 11)], "f") / 10
    if d.int(0, 1):
        return Case("Resize", opset, [x, roi, np.array([1, 1, d.pick(*SCALES), d.pick(*SCALES)], "f")], attributes)
    sizes = [d.int(1, 6), d.int(1, 30)]
    if opset == 19 and d.int(0, 1):
        attributes |= {"axes": [2, 3], "keep_aspect_ratio_policy": d.pick("not_larger", "not_smaller")}
        return Case("Resize", opset, [x, roi, empty, np.array(sizes)], attributes)
    return Case("Resize", opset, [x, roi, empty, np.array([1, 1, *sizes])], attributes)


def old_resize(d):
    op, opset = d.pick(("Upsample", 9), ("Resize", 10))
    scales = np.array([1, 1, d.pick(*SCALES), d.pick(*SCALES)], "f")
    return Case(op, opset, [ramp(1, 1, d.int(1, 5), d.int(1, 30)), scales], {"mode": d.pick("nearest", "linear")})


def float_range(d):
    dtype, count = d.pick("f4", "f4", "f8"), d.pick(d.int(1, 60), d.int(1, 60), d.int(1000, 20000))
    step = d.pick(1 / count, 0.1, 0.3, -0.7, 2)
    start = d.pick(0, step, 1, -1, 1000)
    return Case("Range", 11, [np.array(each, dtype) for each in (start, start + count * step, step)])


def arithmetic(d):
    op = d.pick("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Min", "Max", "PRelu", "Mean", "Sum", "Equal", "Less")
    dtype = d.pick(*FLOATS, *INTEGERS)
    a, b = corners(d, dtype, d.pick(3, 20)), corners(d, d.pick(dtype, "i8", "f4") if op == "Pow" else dtype, 1)
    b = d.pick(b, corners(d, b.dtype.str[1:], *a.shape))
    if op in ("Div", "Mod") and dtype in INTEGERS:
        b[b == 0] = 5  # ONNX Runtime may trap.
    return Case(op, 19, [a, b], {"fmod": int(dtype in FLOATS or d.int(0, 1))} if op == "Mod" else {})


def unary(d):
    names = "Abs Neg Sign Round Floor Ceil Relu LeakyRelu Elu Selu Celu ThresholdedRelu Shrink Sigmoid HardSigmoid"
    more = "HardSwish Softplus Softsign Mish Gelu Tanh Erf Exp Log Sqrt Reciprocal Sin Atanh Softmax LogSoftmax Hardmax"
    return Case(d.pick(*names.split(), *more.split()), 20, [corners(d, d.pick(*FLOATS, "i4", "i1"), d.pick(3, 20))])


def clip(d):
    dtype = d.pick(*FLOATS, "i4", "u1")
    return Case("Clip", 13, [corners(d, dtype, d.pick(3, 20)), d.maybe(corners(d, dtype)), d.maybe(corners(d, dtype))])


def cast(d):
    source, target = (d.pick(*FLOATS, *INTEGERS, "?") for _ in range(2))
    return Case("Cast", 19, [corners(d, source, 3)], {"to": helper.np_dtype_to_tensor_dtype(np.dtype(target))})


def reduction(d):
    kind = d.pick("Sum", "Prod", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")
    x = corners(d, d.pick(*FLOATS, "i4", "i8", "u1", "?"), *d.ints(d.int(0, 3), 0, 4))
    axes = d.maybe(np.array([axis for axis in range(x.ndim) if d.int(0, 1)], "i8"))
    return Case(f"Reduce{kind}", 20, [x, axes], {"keepdims": d.int(0, 1), "noop_with_empty_axes": d.int(0, 1)})


def ordering(d):
    x, axis = corners(d, d.pick(*FLOATS, "i4", "i8"), d.int(1, 3), d.int(2, 30)), d.int(0, 1)
    k = np.array([d.int(0, x.shape[axis])])
    return d.pick(
        Case(d.pick("ArgMax", "ArgMin"), 13, [x], {"axis": axis, "select_last_index": d.int(0, 1)}),
        Case("TopK", 11, [x, k], {"axis": axis, "largest": d.int(0, 1), "sorted": d.int(0, 1)}, 2),
        Case("Unique", 11, [x], {"sorted": d.int(0, 1), **d.pick({}, {"axis": axis})}, 4),
        Case("CumSum", 14, [x, np.array(axis)], {"exclusive": d.int(0, 1), "reverse": d.int(0, 1)}),
    )


def grid_sample(d):
    attributes = {
        "mode": d.pick("nearest", "nearest", "linear", "cubic"),
        "padding_mode": d.pick("zeros", "border", "reflection"),
        "align_corners": d.int(0, 1),
    }
    steps = d.pick(3, 4, 5, 6, 7, 10)
    grid = (d.integers("i8", 1, 2, 3, 2, low=-2 * steps, high=2 * steps) / steps).astype("f")
    return Case("GridSample", 20, [ramp(1, 1, *d.ints(2, 1, 7)), grid], attributes)


def regions(d):
    x, boxes = ramp(1, 1, *d.ints(2, 1, 8)) - 9, d.integers("f", 2, 4, low=-4, high=20) / 2
    scale = {"spatial_scale": d.pick(0.5, 1.0, 0.3)}
    if d.int(0, 2) == 0:
        rois = np.column_stack([np.zeros(2, "f"), boxes])
        return Case("MaxRoiPool", 16, [x, rois], {"pooled_shape": d.ints(2, 1, 7), **scale})
    attributes = {
        "output_height": d.int(1, 3),
        "output_width": d.int(1, 3),
        "sampling_ratio": d.int(0, 3),
        "mode": d.pick("avg", "max"),
        "coordinate_transformation_mode": d.pick("half_pixel", "output_half_pixel"),
    }
    return Case("RoiAlign", 16, [x, boxes, np.zeros(2, "i8")], attributes | scale)


def pool(d):
    op, rank = d.pick("MaxPool", "AveragePool", "LpPool"), d.int(1, 2)
    kernel = d.ints(rank, 1, 4)
    attributes = {"kernel_shape": kernel, "strides": d.ints(rank, 1, 4), "ceil_mode": d.int(0, 1)}
    attributes |= d.pick({}, {"dilations": d.ints(rank, 1, 2)})
    pads = {"pads": [d.int(0, extent - 1) for extent in 2 * kernel]}
    attributes |= d.pick(pads, pads, {"auto_pad": d.pick("SAME_UPPER", "SAME_LOWER", "VALID")})
    if op == "AveragePool":
        attributes["count_include_pad"] = d.int(0, 1)
    x = corners(d, "f4", 1, 1, *d.ints(rank, 1, 8))
    if d.int(0, 9) == 0:
        return Case(d.pick("GlobalMaxPool", "GlobalAveragePool"), 19, [x])
    return Case(op, d.pick(19, 22), [x], attributes, d.int(1, 2) if op == "MaxPool" else 1)


def quantization(d):
    dtype, scale = d.pick("f4", "f4", "f2"), d.pick(0.1, 0.3, 1 / 255, 0.5, 3)
    x = ((d.integers("i8", d.pick(3, 40), low=-600, high=600) / 2) * scale).astype(dtype)
    zero = np.array(d.int(0, 9), d.pick("u1", "i1", "i2"))
    return d.pick(
        Case("QuantizeLinear", 21, [x, np.array(scale, dtype), zero]),
        Case("DequantizeLinear", 21, [corners(d, zero.dtype.str[1:], 9), np.array(scale, dtype), zero]),
    )


def indexing(d):
    x = corners(d, "f4", 4)
    indices = d.integers("i8", 3, low=-4, high=3)
    reduction = {"reduction": d.pick("none", "add", "mul", "max", "min")}
    bounds = [np.array([d.pick(*range(-6, 7), 2**63 - 1, -(2**63), 2**31 - 1)]) for _ in range(2)]
    pads = d.integers("i8", 2, low=-2, high=6)
    return d.pick(
        Case("ScatterElements", 19, [x, indices, corners(d, "f4", 3)], reduction),
        Case("ScatterND", 19, [x, indices[:, None], corners(d, "f4", 3)], reduction),
        Case("OneHot", 19, [corners(d, "f4", 3, finite=True), np.array(d.pick(3, 3.7), "f"), np.array([0, 1], "f")]),
        Case("Slice", 19, [x, *bounds, np.array([0]), np.array([d.pick(1, 2, -1, -3)])]),
        Case("Pad", 19, [x, pads], {"mode": d.pick("constant", "edge", "reflect", "wrap")}),
    )


def layers(d):
    x, channel = corners(d, "f4", 1, 2, d.int(1, 3), 1), corners(d, "f4", 2, finite=True)
    dtype = d.pick("f4", "f2", "i4", "i8")
    a, b, c = (corners(d, dtype, 2, 2) for _ in range(3))
    boxes, scores = d.integers("f", 1, 6, 4, high=3), d.integers("f", 1, 1, 6, high=2) / 2
    limits = [np.array([9]), np.array([d.pick(0, 1 / 3, 0.5)], "f"), d.maybe(np.array([0.5], "f"))]
    spread = {"strides": d.ints(2, 1, 3), **d.pick({"output_shape": d.ints(2, 1, 7)}, {"auto_pad": "SAME_UPPER"})}
    return d.pick(
        Case("LpNormalization", 19, [x], {"p": d.int(1, 2)}),
        Case("MeanVarianceNormalization", 19, [x]),
        Case("InstanceNormalization", 19, [x, channel, channel], {"epsilon": 0.1}),
        Case("LayerNormalization", 19, [x, channel[:1]]),
        Case("Gemm", 19, [a, b, c], {"alpha": d.pick(1.0, 0.0, 0.5), "beta": d.pick(1.0, 0.0, 0.5)}),
        Case("MatMul", 19, [a, b]),
        Case("Einsum", 19, [a, b], {"equation": "ij,jk->i"}),
        Case("Det", 19, [a]),
        Case("NonMaxSuppression", 19, [boxes, scores, *limits], {"center_point_box": d.int(0, 1)}),
        Case("Conv", 19, [x, corners(d, "f4", 1, 2, 1, 2)], {"pads": [0, 1, 0, 1]}),
        Case("ConvTranspose", 19, [ramp(1, 1, 2, 2), ramp(1, 1, *d.ints(2, 1, 3)) + 1], spread),
    )


MAKERS = [
    resize,
    old_resize,
    float_range,
    arithmetic,
    unary,
    clip,
    cast,
    reduction,
    ordering,
    grid_sample,
    regions,
    pool,
    quantization,
    indexing,
    layers,
]
