"""Seeded single-node cases for the neural-network ops: old opsets and attributes that ONNX's backend cases leave out.

Each maker draws one valid case that the kernels cover and ONNX Runtime implements.
"""

from dataclasses import dataclass, field

import numpy as np
from onnx import helper, numpy_helper


@dataclass
class Case:
    op: str
    opset: int
    inputs: list  # arrays, or None for an omitted input
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    constants: tuple = ()  # which inputs are initializers
    domain: str = ""

    def feeds(self):
        return {f"x{i}": x for i, x in enumerate(self.inputs) if x is not None and i not in self.constants}

    def model(self, shape_of=lambda name, array: array.shape):
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        outputs = [f"y{i}" for i in range(self.outputs)]
        graph = helper.make_graph(
            [helper.make_node(self.op, names, outputs, domain=self.domain, **self.attributes)],
            "case",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), shape_of(name, x))
                for name, x in self.feeds().items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(self.inputs[i], names[i]) for i in self.constants],
        )
        imports = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=imports, ir_version=10)

    def __str__(self):
        shapes = [x if x is None else x.tolist() if i in self.constants else x.shape for i, x in enumerate(self.inputs)]
        return f"{self.op}-{self.opset} {shapes} {self.attributes}"


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.random.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def maybe(self, value):
        return self.pick(value, None)

    def floats(self, *shape, low=-1, high=1):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def integers(self, dtype, *shape, low=0, high=255):
        return self.random.integers(low, high + 1, shape).astype(dtype)


def matmul(d):
    m, k, n = d.pick(d.ints(3, 1, 9), [131, 259, 13])
    a = d.pick([k], [m, k], [2, 1, m, k], [3, m, k])
    b = d.pick([k], [k, n], [3, k, n], [1, 1, k, n])
    dtype = d.pick(np.float32, np.float64, np.int32, np.int64)
    return Case("MatMul", d.pick(9, 13), [(d.floats(*shape) * 4).astype(dtype) for shape in (a, b)])


def gemm(d):
    m, k, n = d.ints(3, 1, 11)
    flips = {"transA": d.int(0, 1), "transB": d.int(0, 1)}
    a, b = d.floats(*[m, k][:: 1 - 2 * flips["transA"]]), d.floats(*[k, n][:: 1 - 2 * flips["transB"]])
    c = d.floats(*d.pick([], [n], [m, 1], [m, n]))
    return Case("Gemm", d.pick(7, 11), [a, b, c], {"alpha": 0.5, "beta": d.pick(0.0, 2.0), **flips})


def quantized_matmul(d):
    m, k, n = d.ints(3, 2, 9)
    a, b, columns = d.integers("u1", 2, m, k), d.integers("u1", k, n), d.pick([], [n])
    a_zero, b_zero = d.integers("u1"), d.integers("u1", *columns)
    if d.int(0, 1):
        return Case("MatMulInteger", 10, [a, b, a_zero, b_zero])
    a_scale, b_scale, y_scale = (d.floats(*shape, low=0.005, high=0.01) for shape in ([], columns, []))
    return Case("QLinearMatMul", 10, [a, a_scale, a_zero, b, b_scale, b_zero, y_scale, d.integers("u1")])


def einsum(d):
    equation = d.pick(
        "ij,jk,kl->li", "bhqd,bhkd->bhqk", "...ij,...jk", "iij,jk->ki", "i,j", "ij,ij,ij->", "kj,ai", "i...j->j..."
    )
    sizes = {letter: d.int(2, 4) for letter in "ijklbhqda."}
    terms = equation.split("->")[0].replace("...", "..").split(",")
    dtype = d.pick(np.float32, np.int64)
    inputs = [(d.floats(*[sizes[letter] for letter in term]) * 4).astype(dtype) for term in terms]
    return Case("Einsum", 12, inputs, {"equation": equation})


def window(d, rank, dilates):
    """Attributes of a window, and an image that holds it."""
    kernel = d.ints(rank, 1, 4)
    attributes = {"kernel_shape": kernel, "auto_pad": d.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")}
    attributes["strides"] = [d.int(1, k) for k in kernel]
    if attributes["auto_pad"] == "NOTSET":
        attributes["pads"] = [d.int(0, k - 1) for k in kernel * 2]
    if dilates and "SAME" not in attributes["auto_pad"]:
        attributes["dilations"] = d.ints(rank, 1, 2)
    return attributes, [2 * k + d.int(0, 4) for k in kernel]


def conv(d):
    attributes, image = window(d, d.int(1, 3), True)
    groups, inputs, outputs = d.ints(3, 1, 3)
    kernel = attributes.pop("kernel_shape") if d.int(0, 1) else attributes["kernel_shape"]
    x, w = d.floats(2, groups * inputs, *image), d.floats(groups * outputs, inputs, *kernel)
    return Case("Conv", d.pick(7, 11, 22), [x, w, d.maybe(d.floats(len(w)))], {"group": groups, **attributes})


def quantized_conv(d):
    attributes, image = window(d, 2, True)
    attributes["group"] = 2
    x, w = d.integers("u1", 2, 4, *image), d.integers("u1", 6, 2, *attributes["kernel_shape"])
    x_zero, w_zero = d.integers("u1"), d.integers("u1")
    if d.int(0, 1):
        return Case("ConvInteger", 10, [x, w, x_zero, w_zero], attributes)
    x_scale, w_scale, y_scale = (d.floats(*shape, low=0.002, high=0.004) for shape in ([], d.pick([], [6]), []))
    inputs = [x, x_scale, x_zero, w, w_scale, w_zero, y_scale, d.integers("u1"), d.integers("i4", 6, high=9999)]
    return Case("QLinearConv", 10, inputs, attributes)


def conv_transpose(d):
    attributes, image = window(d, d.int(1, 3), True)
    groups, inputs, outputs = d.ints(3, 1, 3)
    kernel, strides = attributes["kernel_shape"], attributes["strides"]
    if d.int(0, 2) == 0:
        attributes.pop("dilations", None)
        attributes["output_shape"] = [
            (i - 1) * s + k - d.int(0, k - 1) for i, s, k in zip(image, strides, kernel, strict=True)
        ]
    else:
        attributes["output_padding"] = [d.int(0, s - 1) for s in strides]
    x, w = d.floats(2, groups * inputs, *image), d.floats(groups * inputs, outputs, *kernel)
    bias = d.maybe(d.floats(groups * outputs))
    return Case("ConvTranspose", d.pick(7, 11), [x, w, bias], {"group": groups, **attributes})


def deform_conv(d):
    sets, stride = d.pick(1, 2, 4), d.int(1, 2)
    out = [7 // stride + 1, 5 // stride + 1]
    shifts, mask = d.floats(2, sets * 12, *out) * 3, d.maybe(d.floats(2, sets * 6, *out))
    attributes = {"group": 2, "offset_group": sets, "strides": [stride] * 2, "pads": [1, 0, 1, 1], "dilations": [2, 1]}
    return Case("DeformConv", 19, [d.floats(2, 4, 8, 7), d.floats(6, 2, 2, 3), shifts, d.floats(6), mask], attributes)


def pool(d):
    op, opset = d.pick(
        *[("MaxPool", v) for v in (7, 8, 12, 22)],
        *[("AveragePool", v) for v in (7, 11, 22)],
        ("LpPool", 11),
        ("LpPool", 22),
    )
    attributes, image = window(d, d.int(1, 3), opset == 22)
    if opset == 22 and attributes["auto_pad"] != "VALID":
        attributes["ceil_mode"] = d.int(0, 1)
    has_indices = op == "MaxPool" and opset >= 8
    if has_indices or op != "MaxPool":
        name = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]
        attributes[name] = d.int(1, 3) if op == "LpPool" else d.int(0, 1)
    return Case(op, opset, [d.floats(2, 2, *image)], attributes, 1 + has_indices)


def small_pool(d):
    """Windows that overhang the image."""
    attributes = {"kernel_shape": [d.int(3, 4)], "strides": [d.int(3, 4)], "ceil_mode": d.int(0, 1)}
    return Case(d.pick("MaxPool", "AveragePool"), 22, [d.floats(2, 2, d.int(2, 6))], attributes)


def global_pool(d):
    op = d.pick("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
    return Case(op, 7, [d.floats(*d.ints(d.int(3, 5), 1, 4))], {"p": 3} if op == "GlobalLpPool" else {})


def roi_pool(d):
    x, boxes = d.floats(2, 3, 9, 8), np.sort(d.floats(5, 4, low=-2, high=20))
    batches, scale = d.integers("i8", 5, high=1), {"spatial_scale": 0.5}
    if d.int(0, 2) == 0:
        rois = np.column_stack([batches.astype("f"), boxes])
        return Case("MaxRoiPool", 7, [x, rois], {"pooled_shape": d.ints(2, 1, 4), **scale})
    attributes = {"output_height": 3, "output_width": 2, "sampling_ratio": d.int(0, 2), "mode": d.pick("avg", "max")}
    return Case("RoiAlign", d.pick(10, 16), [x, boxes, batches], attributes | scale)


def suppression(d):
    limits = [np.array([d.int(0, 9)]), d.floats(1, low=0, high=0.6), d.maybe(d.floats(1))]
    inputs = [d.floats(2, 12, 4, low=0), d.floats(2, 3, 12), *limits]
    return Case("NonMaxSuppression", d.pick(10, 11), inputs, {"center_point_box": d.int(0, 1)})


def batch_norm(d):
    x, opset = d.floats(*d.ints(d.int(2, 4), 2, 4)), d.pick(7, 9, 15)
    attributes = {7: {"spatial": d.int(0, 1)}, 9: {}, 15: {"training_mode": 1, "momentum": 0.7}}[opset]
    shape = x.shape[1:] if attributes.get("spatial") == 0 else x.shape[1:2]
    parameters = [d.floats(*shape, low=0.1) for _ in range(4)]
    return Case("BatchNormalization", opset, [x, *parameters], attributes, 3 if opset == 15 else 1)


def normalization(d):
    x, axis = d.floats(2, 6, 3, 4), d.int(-3, 3)
    layer, channel = d.floats(*x.shape[axis:]), d.floats(6)
    return d.pick(
        Case("LayerNormalization", 17, [x, layer, d.maybe(-layer)], {"axis": axis}, 3),
        Case("RMSNormalization", 23, [x, layer], {"axis": axis, "epsilon": 0.1}),
        Case("SimplifiedLayerNormalization", 14, [x, layer], {"axis": axis}, 2),
        Case("InstanceNormalization", 7, [x, channel, -channel]),
        Case("GroupNormalization", 21, [x, channel, -channel], {"num_groups": d.pick(1, 2, 3)}),
        Case("LpNormalization", 7, [x], {"axis": axis, "p": d.int(1, 2)}),
        Case("MeanVarianceNormalization", 13, [x], {"axes": d.pick([1], [0, 3], [1, 2, 3])}),
        Case("LRN", 7, [x], {"size": d.pick(1, 3, 5), "alpha": 0.5, "bias": 2.0}),
    )


def softmax(d):
    attributes = d.pick({}, {"axis": d.int(0, 2)})
    return Case(d.pick("Softmax", "LogSoftmax", "Hardmax"), d.pick(7, 11, 13), [d.floats(2, 3, 4) * 50], attributes)


def old_resize(d):
    op, opset = d.pick(("Upsample", 7), ("Upsample", 9), ("Resize", 10))
    scales = [1.0, 1.0] + [d.pick(1.0, 1.5, 2.0, 3.0, *[0.5, 0.75] * (op == "Resize")) for _ in range(2)]
    x, attributes = d.floats(1, 2, *d.ints(2, 3, 8)), {"mode": d.pick("nearest", "linear")}
    if opset == 7:
        return Case(op, opset, [x], {"scales": scales, **attributes})
    return Case(op, opset, [x, np.array(scales, "f")], attributes, constants=(1,))


def resize_attributes(d, opset, mode, coordinates):
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        attributes["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif opset == 19:
        attributes["antialias"] = d.int(0, 1)
    return attributes


def resize(d):
    x, opset, mode = d.floats(1, 2, *d.ints(2, 4, 9)), d.pick(11, 13, 19), d.pick("nearest", "linear", "cubic")
    only_here = {11: "tf_half_pixel_for_nn", 13: "half_pixel", 19: "half_pixel_symmetric"}[opset]
    coordinates = d.pick("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", only_here)
    if coordinates == "tf_half_pixel_for_nn":
        mode = "nearest"
    attributes = resize_attributes(d, opset, mode, coordinates)
    if mode == "cubic":
        attributes |= {"exclude_outside": d.int(0, 1), "cubic_coeff_a": d.pick(-0.5, -0.75)}
    empty = np.zeros(0, "f") if opset == 11 else None
    # With scales, ONNX Runtime aligns corners to the rounded extent, and the specification to the exact one.
    if coordinates == "align_corners" or d.int(0, 1):
        sizes = np.array([1, 2, *d.ints(2, 2, 14)])
        return Case("Resize", opset, [x, empty, empty, sizes], attributes, constants=(1, 2, 3) if opset == 11 else (3,))
    scales = np.array([1, 1, d.pick(0.5, 0.75, 1.25, 2), d.pick(0.5, 1.5, 3)], "f")
    return Case("Resize", opset, [x, empty, scales], attributes, constants=(1, 2) if opset == 11 else (2,))


def grid_sample(d):
    opset, mode = d.pick(16, 20), d.pick("nearest", "linear", "cubic")
    rank = d.int(2, 3) if opset == 20 and mode != "cubic" else 2
    attributes = {
        "mode": f"bi{mode}" if opset == 16 and mode != "nearest" else mode,
        "padding_mode": d.pick("zeros", "border", "reflection"),
        "align_corners": d.int(0, 1),
    }
    inputs = [d.floats(2, 2, *d.ints(rank, 2, 5)), d.floats(2, *d.ints(rank, 2, 4), rank) * 3]
    return Case("GridSample", opset, inputs, attributes)


def recurrent(d):
    op, gates, functions = d.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = d.pick("forward", "reverse", "bidirectional")
    ways, hidden = 1 + (direction == "bidirectional"), d.int(1, 5)
    attributes = {"hidden_size": hidden, "direction": direction, **d.pick({}, {"clip": 0.5})}
    attributes |= {"RNN": {}, "GRU": {"linear_before_reset": d.int(0, 1)}, "LSTM": {"input_forget": d.int(0, 1)}}[op]
    if d.int(0, 1):
        count = ways * functions
        names = d.pick(
            ["Relu", "Softsign", "Softplus", "Tanh"], ["HardSigmoid", "ScaledTanh", "Affine"], ["Elu", "LeakyRelu"]
        )
        attributes["activations"] = [d.pick(*names) for _ in range(count)]
        attributes["activation_alpha"], attributes["activation_beta"] = d.floats(2, count, low=0.1).tolist()
    row, state = gates * hidden, (ways, 3, hidden)
    inputs = [d.floats(4, 3, 2), d.floats(ways, row, 2), d.floats(ways, row, hidden), d.maybe(d.floats(ways, 2 * row))]
    inputs += [d.maybe(d.integers("i4", 3, low=1, high=4)), d.maybe(d.floats(*state))]
    if op == "LSTM":
        inputs += [d.maybe(d.floats(*state)), d.maybe(d.floats(ways, 3 * hidden))]
    return Case(op, d.pick(7, 14), inputs, attributes, 2 + (op == "LSTM"))


def attention(d):
    # With a single query, ONNX Runtime ignores is_causal.
    key_heads, past, queries, keys = d.pick(1, 2), d.int(1, 3), d.int(2, 4), d.int(1, 4)
    operands = [d.floats(2, 4, queries, 3), d.floats(2, key_heads, keys, 3), d.floats(2, key_heads, keys, 5)]
    attributes = {"is_causal": d.int(0, 1), "softcap": d.pick(0.0, 0.5)}
    if d.int(0, 1):
        operands = [x.transpose(0, 2, 1, 3).reshape(2, x.shape[2], -1) for x in operands]
        attributes |= {"q_num_heads": 4, "kv_num_heads": key_heads}
    mask = d.floats(*d.pick([], [2, 1], [2, 4]), queries, past + keys)
    cache = [d.floats(2, key_heads, past, size) for size in (3, 5)]
    return Case("Attention", d.pick(23, 24), [*operands, d.pick(None, mask, mask > -0.5), *cache], attributes, 3)


KERNEL_MAKERS = [
    *(matmul, gemm, quantized_matmul, einsum, conv, quantized_conv, conv_transpose, deform_conv, pool, small_pool),
    *(global_pool, roi_pool, suppression, batch_norm, normalization, softmax, old_resize, resize, grid_sample),
    *(recurrent, attention),
]


def microsoft_cases(d):
    """Every form of the com.microsoft ops that changes how shapes are worked out."""

    def case(op, /, inputs, outputs=1, constants=(), **attributes):
        return Case(op, 17, inputs, attributes, outputs, constants, "com.microsoft")

    def group_query(operands, past, total):
        cache = [None if past is None else d.floats(2, 1, past, 16)] * 2
        lengths = [np.full(2, total - 1, "i"), np.array(total, "i")]
        return case("GroupQueryAttention", operands + cache + lengths, 3, (6,), num_heads=2, kv_num_heads=1)

    x, row = d.floats(2, 3, 32), d.floats(32)
    step, packed = [d.floats(2, 1, 32), d.floats(2, 1, 16), d.floats(2, 1, 16)], [d.floats(2, 3, 64), None, None]
    key, cache = d.floats(2, 5, 32), d.floats(2, 2, 4, 16)
    scaling = [d.floats(low=0.1), d.integers("u1")]
    image, column, matrix, other = (
        [d.integers("u1", *shape), *scaling] for shape in ((2, 3, 7, 6), (7, 1), (4, 5), (3, 5))
    )
    return [
        case("QLinearAdd", column + image + scaling),
        case("QLinearMul", image + column + scaling),
        case("QLinearSigmoid", image + scaling),
        case("QLinearLeakyRelu", image + scaling, alpha=0.2),
        case("QLinearSoftmax", image + scaling, axis=1, opset=13),
        case("QLinearConcat", scaling + matrix + other + matrix, axis=-2),
        case("QLinearGlobalAveragePool", image + scaling, channels_last=0),
        case("QLinearAveragePool", image + scaling, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0]),
        case("QGemm", matrix + other, transB=1),
        case("QGemm", matrix + matrix + [None] + scaling, transA=1),
        case("MatMulBnb4", [x, d.integers("u1", 80), d.floats(5)], K=32, N=5, block_size=32, quant_type=1),
        case("Gelu", [x]),
        case("QuickGelu", [x], alpha=1.0),
        case("FastGelu", [x, row]),
        case("BiasGelu", [x, row]),
        case("SkipLayerNormalization", [x, x, row, row, row], 4),
        case("SkipSimplifiedLayerNormalization", [x, x[0], row], 4, epsilon=1e-5),
        case("MatMulNBits", [x, d.integers("u1", 5, 1, 16), d.floats(5)], K=32, N=5, bits=4, block_size=32),
        case("RotaryEmbedding", [x, np.zeros((2, 3), "i8"), d.floats(9, 8), d.floats(9, 8)], interleaved=1),
        group_query(step, 4, 5),
        group_query(step, 10, 7),
        group_query(packed, 0, 3),
        group_query(packed, None, 3),
        case("MultiHeadAttention", [x, key, d.floats(2, 5, 12)], 3, num_heads=2),
        case("MultiHeadAttention", [x, cache, cache], 3, num_heads=2),
        case("MultiHeadAttention", [x, key, key, None, None, None, cache, cache], 3, num_heads=2),
    ]
