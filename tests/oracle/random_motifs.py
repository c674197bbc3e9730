"""Pieces of random graphs: the patterns that passes look for, and their near misses.

Each takes a value and returns another, or None where it does not apply.
"""

import numpy as np
import onnx
from onnx import helper

from random_graph import BOOL, FLOAT, INT64, Value, declare, product, with_dim
from random_ties import read_discretely, rescale

END = 2**63 - 1


def broadcast_operand(b, x, fill=None):
    """A constant for an elementwise op on x, and the shape of the result."""
    style = b.pick("scalar", "scalar", "channel", "channel", "last", "any", "wider")
    kept = {"channel": [1], "last": [x.rank - 1], "any": [axis for axis in range(x.rank) if b.chance(0.5)]}
    dims = [dim if axis in kept.get(style, []) and axis in x.static_axes() else 1 for axis, dim in enumerate(x.dims)]
    result = list(x.dims)
    if style == "wider" and 1 in x.dims:
        dims[x.dims.index(1)] = result[x.dims.index(1)] = 2
    elif style == "wider" and x.rank < 5:
        dims, result = [1, *dims], [1, *result]
    while style != "wider" and dims and dims[0] == 1 and b.chance(0.8):
        dims.pop(0)
    return (b.weights(*dims) if fill is None else b.constant(np.full(dims, fill))), result


def arithmetic(b, x):
    op = b.pick("Mul", "Mul", "Add", "Add", "Sub", "Div")
    c, dims = broadcast_operand(b, x, b.pick(None, None, None, 1.0, 1.0 if op == "Div" else 0.0, -1.0))
    return b.node(op, *((c, x) if op != "Div" and b.chance(0.3) else (x, c)), dims=dims)


def unary(b, x):
    smooth = [] if b.keeps_ties else ["Tanh", "Sigmoid", "Sin", "Erf"]
    return b.node(b.pick("Relu", "Relu", "Neg", "Abs", "Identity", "Dropout", *smooth), x)


def binary(b, x):
    other = b.pick(x, *[value for value in b.values if value.dims == x.dims])
    return b.node(b.pick("Add", "Sub", "Mul", "Max", "Min", "Sum"), x, other)


def clamp(b, x):
    bound = b.pick(-1.0, -0.25, 0.0, 0.25, 0.75, 6.0)
    if b.chance(0.4):
        return b.node(b.pick("Min", "Max"), x, b.constant(bound))
    return b.node("Clip", x, min=b.pick(bound, bound, None), max=b.pick(bound + 0.5, 6.0, None))


def cast(b, x):
    name = x
    for _ in range(b.pick(0, 1, 1, 2)):
        name = b.raw("Cast", name, to=b.pick(onnx.TensorProto.DOUBLE, FLOAT, FLOAT))
    return b.node("Cast", name, to=FLOAT, dims=x.dims)


def choose(b, x):
    bound = b.constant(b.pick(0, 0.5, 1))
    condition = b.raw(b.pick("Less", "Greater"), x, bound)
    for _ in range(b.pick(0, 1, 2)):
        condition = b.raw("Not", condition)
    if b.chance(0.2):
        condition = b.constant(b.chance(0.5), bool)
    # Where rounding may change x, the two choices meet at the bound, so that there is no step.
    other = b.pick(b.weights(), unary(b, x)) if b.keeps_ties else bound
    return b.node("Where", condition, x, other, dims=x.dims)


def transpose(b, x):
    if not x.rank:
        return None
    perm = list(range(x.rank))
    perm = b.pick(b.random.sample(perm, x.rank), perm[::-1], perm[:-2] + perm[-2:][::-1])
    y = b.node("Transpose", x, perm=None if perm[0] == x.rank - 1 and perm == sorted(perm)[::-1] else perm,
               dims=[x.dims[axis] for axis in perm])  # fmt: skip
    if b.chance(0.4):
        z = b.pick(unary, arithmetic, binary, clamp)(b, y)
        if z.dims == y.dims:
            return b.node("Transpose", z, perm=np.argsort(perm).tolist(), dims=x.dims)
    return y


def reshape(b, x):
    if not x.rank:
        return b.node("Reshape", x, b.ints([1]), dims=[1])
    axis = b.random.randrange(x.rank)
    groups = [[index] for index in range(x.rank)]
    if axis and b.chance(0.6):
        groups[axis - 1 : axis + 1] = [[axis - 1, axis]]
    elif b.chance(0.2):
        b.random.shuffle(groups)
    dims, parts = [], []
    allowzero = 1 if b.opset >= 14 and b.chance(0.3) else None
    for group in groups:
        dim = product([x.dims[index] for index in group])
        if dim in (4, 6, 8, 12) and x.rank < 5 and b.chance(0.4):
            dims += [2, dim // 2]
            parts += [[2], [dim // 2]]
            continue
        if group == [len(dims)] and not allowzero and b.chance(0.3):
            parts.append([0])
        elif [-1] not in parts and b.chance(0.3):
            parts.append([-1])
        elif isinstance(dim, int) and b.chance(0.8):
            parts.append([dim])
        else:
            extents = [b.extent(x, index) for index in group]
            parts.append(b.raw("Mul", *extents) if len(extents) > 1 else extents[0])
        dims.append(dim)
    if all(isinstance(part, list) for part in parts):
        return b.node("Reshape", x, b.ints([part[0] for part in parts]), allowzero=allowzero, dims=dims)
    target = b.raw("Concat", *[b.ints(part) if isinstance(part, list) else part for part in parts], axis=0)
    return b.node("Reshape", x, target, allowzero=allowzero, dims=dims)


def squeeze(b, x):
    if 1 in x.dims and b.chance(0.6):
        axis = b.pick(*[axis for axis, dim in enumerate(x.dims) if dim == 1])
        return b.node("Squeeze", x, axes=[b.spell_axis(axis, x.rank)], dims=x.dims[:axis] + x.dims[axis + 1 :])
    axis = b.random.randint(0, x.rank)
    if x.rank > 4 or (x.rank and b.chance(0.25)):
        return b.node("Flatten", x, axis=axis, dims=[product(x.dims[:axis]), product(x.dims[axis:])])
    return b.node("Unsqueeze", x, axes=[b.spell_axis(axis, x.rank + 1)], dims=(*x.dims[:axis], 1, *x.dims[axis:]))


def expand(b, x):
    if not x.rank:
        return None
    dims = [b.pick(1, 1, 1, 2, 2, 2, 0) if dim == 1 else dim for dim in x.dims]
    parts = [b.ints([dims[axis]]) if dim == 1 else b.extent(x, axis) for axis, dim in enumerate(x.dims)]
    shape = b.raw("Concat", *parts, axis=0)
    if b.chance(0.3):
        fill = onnx.numpy_helper.from_array(np.float32([b.pick(0, 1)]))
        return b.node(b.pick("Add", "Mul"), x, b.raw("ConstantOfShape", shape, value=fill), dims=dims)
    if b.chance(0.2):
        repeats = [new if old == 1 else 1 for old, new in zip(x.dims, dims, strict=True)]
        return b.node("Tile", x, b.ints(repeats), dims=dims)
    if b.opset >= 11 and b.chance(0.3):  # how PyTorch spells "-1 keeps the extent"
        shape = b.raw("Where", b.raw("Equal", shape, b.ints([-1] * x.rank)), b.ints([1] * x.rank), shape)
    return b.node("Expand", x, shape, dims=dims)


def cut(b, x):
    if not x.rank:
        return None
    axis = b.random.randrange(x.rank)
    dim, spelled = x.dims[axis], [b.spell_axis(axis, x.rank)]
    if isinstance(dim, str) and b.opset >= 10 and b.chance(0.4):
        return b.node("Slice", x, b.ints([0]), b.extent(x, axis), b.ints(spelled))
    step = b.pick(1, 1, 1, 2, -1) if b.opset >= 10 else 1
    start, end = (b.pick(0, 0, 1, -2, -9), b.pick(END, END, -1, 2, 3)) if step > 0 else (-1, b.pick(-END, 0))
    size = len(range(dim)[start:end:step]) if isinstance(dim, int) else f"len(range({dim})[{start}:{end}:{step}])"
    if size == 0 and b.chance(0.8):
        return None
    steps = [step] if b.opset >= 10 and (step != 1 or b.chance(0.5)) else None
    return b.node("Slice", x, starts=[start], ends=[end], axes=spelled, steps=steps, dims=with_dim(x, axis, size))


def take_apart(b, x):
    axes = [axis for axis in x.static_axes() if x.dims[axis] > 1]
    if not axes:
        return None
    axis, way = b.pick(*axes), b.pick("Gather", "Slice", "Split", "Sequence")
    count, spelled, one = x.dims[axis], b.spell_axis(axis, x.rank), with_dim(x, axis, 1)
    if count > 6 and (b.opset < 11 or count > 200):
        return None
    if count > 6:  # From 128 parts on, the sizes of a Split are large enough for a data file.
        return b.node("SequenceAt", b.raw("SplitToSequence", x, axis=spelled), b.ints(b.pick(0, 5, -1)), dims=one)
    if way == "Gather":
        scalar = b.chance(0.5)
        dims = x.dims[:axis] + x.dims[axis + 1 :] if scalar else one
        parts = [b.node("Gather", x, b.ints(i if scalar else [i]), axis=spelled, dims=dims) for i in range(count)]
    elif way == "Slice":
        parts = [b.node("Slice", x, starts=[i], ends=[i + 1], axes=[spelled], dims=one) for i in range(count)]
    elif way == "Split" or b.opset < 11:
        parts = [b.value(name, one) for name in b.raw("Split", x, outputs=count, axis=spelled, split=[1] * count)]
    else:
        sequence = b.raw("SplitToSequence", x, axis=spelled)
        parts = [b.node("SequenceAt", sequence, b.ints(b.spell_axis(i, count)), dims=one) for i in range(count)]
    if b.chance(0.3):
        parts = b.random.sample(parts, b.random.randint(2, count))
    if parts[0].rank == x.rank and b.chance(0.6):
        return b.node("Concat", *parts, axis=spelled, dims=with_dim(x, axis, len(parts)))
    return b.node("Sum", *parts)


def reshape_to(b, x, dims):
    """A Reshape to extents that are numbers, or else axes of values in scope."""
    parts = []
    for dim in dims:
        owner = next((value for value in b.values if dim in value.dims), None)
        parts.append(b.ints([dim]) if isinstance(dim, int) else b.extent(owner, owner.dims.index(dim)))
    target = b.raw("Concat", *parts, axis=0) if parts else b.ints([])
    return b.node("Reshape", x, target, allowzero=b.pick(None, 1) if b.opset >= 14 else None, dims=dims)


def there_and_back(b, x):
    if x.rank - len(x.static_axes()) > 1:
        return None
    y = b.pick(reshape, squeeze)(b, x)
    for _ in range(b.pick(1, 2, 3)):
        z = b.pick(unary, arithmetic, binary, clamp, transpose, multiply)(b, y)
        y = z if z and product(z.dims) == product(y.dims) else y
    return reshape_to(b, y, x.dims)


def unstack(b, x):
    axes = [axis for axis in x.static_axes() if x.dims[axis] in (4, 6, 8, 12)]
    if not axes or x.rank > 4 or x.rank - len(x.static_axes()) > 1:
        return None
    axis = b.pick(*axes)
    y = reshape_to(b, x, (*x.dims[:axis], 2, x.dims[axis] // 2, *x.dims[axis + 1 :]))
    return take_apart(b, transpose(b, y) if b.chance(0.7) else y)


def join(b, x):
    if not x.rank or product([dim for dim in x.dims if isinstance(dim, int)]) > 200:
        return None
    axis = b.random.randrange(x.rank)
    others = [v for v in b.values if v.rank == x.rank and with_dim(v, axis, 0) == with_dim(x, axis, 0)]
    parts = [x, *(b.pick(x, *others) for _ in range(b.pick(0, 1, 1, 2)))]
    b.random.shuffle(parts)
    sizes = [part.dims[axis] for part in parts]
    size = sum(sizes) if all(isinstance(size, int) for size in sizes) else f"({'+'.join(map(str, sizes))})"
    if b.opset >= 11 and b.chance(0.15):
        return b.node("ConcatFromSequence", b.raw("SequenceConstruct", *parts), axis=axis, dims=with_dim(x, axis, size))
    return b.node("Concat", *parts, axis=b.spell_axis(axis, x.rank), dims=with_dim(x, axis, size))


def reduce(b, x):
    if not x.rank:
        return None
    axes, keep = b.random.sample(range(x.rank), b.pick(1, 1, min(2, x.rank))), b.pick(0, 1)
    dims = [1 if axis in axes else dim for axis, dim in enumerate(x.dims) if keep or axis not in axes]
    op = b.pick("ReduceSum", "ReduceSum", "ReduceMean", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1")
    y = b.node(op, x, axes=[b.spell_axis(axis, x.rank) for axis in axes], keepdims=keep, dims=dims)
    if not keep and len(axes) == 1 and b.chance(0.5):
        back = b.pick(axes[0], axes[0], 0)
        return b.node("Unsqueeze", y, axes=[back], dims=(*y.dims[:back], 1, *y.dims[back:]))
    return y


def grown(dim, change):
    return dim + change if isinstance(dim, int) else f"({dim}+{change})" if change else dim


def pad(b, x):
    if x.rank < 3:
        return None
    mode = b.pick("constant", "constant", "constant", "reflect", "edge")
    pads = [b.pick(0, 1, 1) if axis % x.rank > 1 or b.chance(0.03) else 0 for axis in range(2 * x.rank)]
    if mode == "constant" and x.dims[-1] in range(3, 99) and b.chance(0.15):
        pads[-1] = -1
    dims = [grown(dim, pads[axis] + pads[axis + x.rank]) for axis, dim in enumerate(x.dims)]
    y = b.node("Pad", x, pads=pads, mode=mode, value=b.pick(None, None, 0.0, 1.5), dims=dims)
    return b.pick(convolve, convolve, pool, unary)(b, y)


def window(b, x, transposed=False):
    """Attributes of a sliding window, and the spatial extents that it gives."""
    spatial = x.dims[2:]
    kernel = [b.pick(1, 2, 3) if isinstance(dim, int) and dim > 2 else 1 for dim in spatial]
    strides = [b.pick(1, 1, 2) for _ in spatial]
    pads = [b.pick(0, 1) if size > 1 else 0 for size in kernel * 2] if b.chance(0.5) else [0] * len(kernel) * 2
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads if any(pads) else None}
    if not transposed and b.chance(0.15):
        attributes |= {"pads": None, "auto_pad": "SAME_UPPER"}
        pads = [size - 1 for size in kernel] + [0] * len(kernel)
    dims = []
    for dim, size, stride, before, after in zip(spatial, kernel, strides, pads, pads[len(kernel) :], strict=False):
        if isinstance(dim, str):
            dims.append(dim if stride == 1 else f"(2*{dim}-1)" if transposed else f"(({dim}+1)//2)")
        elif transposed:
            dims.append((dim - 1) * stride + size - before - after)
        else:
            dims.append((dim + before + after - size) // stride + 1)
    return attributes, dims


def convolve(b, x):
    if x.rank not in (3, 4) or x.dims[1] not in range(1, 13):
        return None
    channels, transposed = x.dims[1], b.chance(0.25)
    group = b.pick(1, 1, channels, 2 - channels % 2)
    filters = b.pick(channels, group * 2)
    attributes, spatial = window(b, x, transposed)
    shape = (channels, filters // group) if transposed else (filters, channels // group)
    bias = b.pick("", b.weights(filters), b.constant(np.zeros(filters)))
    op, w = "ConvTranspose" if transposed else "Conv", b.layer_weights(*shape, *attributes["kernel_shape"])
    y = b.node(op, x, w, bias, group=group, dims=[x.dims[0], filters, *spatial], **attributes)
    return b.pick(normalize_batch, arithmetic, unary)(b, y)


def pool(b, x):
    if x.rank not in (3, 4):
        return None
    if b.chance(0.15):
        return b.node(b.pick("GlobalAveragePool", "GlobalMaxPool"), x, dims=[*x.dims[:2], *[1] * (x.rank - 2)])
    attributes, spatial = window(b, x)
    if b.chance(0.6):
        counts = b.pick(None, 1)
        return b.node("AveragePool", x, count_include_pad=counts, dims=[*x.dims[:2], *spatial], **attributes)
    return b.node("MaxPool", x, dims=[*x.dims[:2], *spatial], **attributes)


def normalize_batch(b, x):
    if b.keeps_ties or x.rank < 2 or 1 not in x.static_axes():
        return None
    parameters = [b.layer_weights(x.dims[1], positive=index == 3) for index in range(4)]
    return b.node("BatchNormalization", x, *parameters, epsilon=b.pick(None, 0.5))


def multiply(b, x):
    if x.rank - 1 not in x.static_axes() or x.dims[-1] > 130:
        return None
    inner, columns = x.dims[-1], b.pick(min(x.dims[-1], 40), 1, 3)
    flipped = b.chance(0.4)
    w = b.layer_weights(columns, inner) if flipped else b.layer_weights(inner, columns)
    if x.rank == 2 and b.chance(0.5):
        bias = b.pick(b.weights(columns), b.weights(), b.weights(1, columns), "" if b.opset >= 11 else b.weights())
        factors = {"alpha": b.pick(None, 1.5), "beta": b.pick(None, 0.25), "transB": int(flipped)}
        y = b.node("Gemm", x, w, bias, dims=[x.dims[0], columns], **factors)
    elif x.rank >= 2 and b.usual_count(x.dims[-2]) < 40 and b.chance(0.25):
        swapped = b.raw("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        y = b.node("MatMul", x, swapped, dims=[*x.dims[:-1], x.dims[-2]])
    elif flipped and b.keeps_ties:  # ONNX Runtime sums in another order once the weight is a constant.
        return None
    else:
        y = b.node("MatMul", x, b.raw("Transpose", w) if flipped else w, dims=[*x.dims[:-1], columns])
    return b.pick(arithmetic, arithmetic, normalize_batch, transpose)(b, y)


def normalize_layer(b, x):
    if x.rank - 1 not in x.static_axes():
        return None
    axes = b.pick([x.rank - 1], [x.rank - 1], [0], list(range(x.rank))[-2:])
    reduced = [1 if axis in axes else dim for axis, dim in enumerate(x.dims)]
    centred = b.node("Sub", x, b.node("ReduceMean", x, axes=axes, dims=reduced)) if b.chance(0.6) else x
    square = b.node("Pow", centred, b.constant(b.pick(2, 2, 4))) if b.chance(0.6) else b.node("Mul", centred, centred)
    variance = b.node("ReduceMean", square, axes=b.pick(axes, axes, axes, [0]), dims=None)
    b.values.pop()
    root = b.raw("Sqrt", b.raw("Add", variance, b.constant(b.pick(0.01, 0.1))))
    y = b.node("Div", centred, root) if b.chance(0.6) else b.node("Mul", centred, b.raw("Reciprocal", root))
    if b.chance(0.3):
        return arithmetic(b, y)
    y = b.node("Mul", y, b.weights(x.dims[-1]))
    return b.node("Add", y, b.weights(x.dims[-1])) if b.chance(0.6) else y


def activate(b, x):
    def near(number):
        return b.constant(number if b.chance(0.9) else number * 1.1)

    smooth = [] if b.keeps_ties else ["gelu", "tanh-gelu", "swish", "mish", "log-softmax", "softmax"]
    kind = b.pick("hard-swish", "leaky", "softsign", *smooth)
    if kind == "softsign":
        return b.node("Div", x, b.raw("Add", b.raw("Abs", x), near(1)))
    if kind == "gelu":
        gate = b.node("Add", b.node("Erf", b.node("Div", x, near(2**0.5))), near(1))
        return b.node("Mul", b.node("Mul", x, gate), near(0.5))
    if kind == "tanh-gelu":
        inner = b.node("Add", x, b.node("Mul", b.node("Pow", x, b.constant(3)), near(0.044715)))
        gate = b.node("Add", b.node("Tanh", b.node("Mul", inner, near((2 / np.pi) ** 0.5))), near(1))
        return b.node("Mul", b.node("Mul", x, near(0.5)), gate)
    if kind == "hard-swish" and b.chance(0.5):
        return b.node("Mul", x, b.node("HardSigmoid", x, alpha=b.pick(1 / 6, 1 / 6, None)))
    if kind == "hard-swish":
        gate = b.node("Clip", b.node("Add", x, near(3)), min=0.0, max=b.pick(6.0, 6.0, 5.0))
        return b.node("Div", b.node("Mul", x, gate) if b.chance(0.7) else gate, near(6))
    if kind == "leaky":
        return b.node("Max", x, b.node("Mul", x, b.constant(b.pick(0.1, 0.1, 1.5, -0.5))))
    if kind in ("swish", "mish") or not x.rank:
        return b.node("Mul", x, b.node("Sigmoid", x) if kind == "swish" else b.node("Tanh", b.node("Softplus", x)))
    axis, x = b.random.randrange(x.rank), b.node("Tanh", x)
    if kind == "log-softmax":
        return b.node("Log", b.node("Softmax", x, axis=axis))
    power = b.node("Exp", x)
    return b.node("Div", power, b.raw("ReduceSum", power, axes=[axis]))


def same_shape_steps(b, x):
    for _ in range(b.pick(1, 2, 3)):
        discrete = [rescale, rescale, rescale, read_discretely, read_discretely] if b.keeps_ties else []
        y = b.pick(unary, arithmetic, binary, clamp, transpose, activate, branch, call, *discrete)(b, x)
        x = y if y and y.dims == x.dims else x
    return b.node("Identity" if b.keeps_ties else b.pick("Tanh", "Identity"), x)


def branch(b, x, condition=None):
    if b.depth > 1:
        return None
    if not condition:
        condition = b.constant(b.chance(0.5), bool) if b.in_function or b.chance(0.5) else b.add_input([], BOOL)
    bodies = {}
    for name in ("then_branch", "else_branch"):
        y, nodes, initializers = b.scope(lambda: same_shape_steps(b, x))
        bodies[name] = helper.make_graph(nodes, name, [], [declare(y)], initializers)
    return b.node("If", condition, dims=x.dims, **bodies)


def loop(b, x, trips=None):
    if b.depth or b.opset < 11:
        return None
    counter, going = Value(next(b.names), (), INT64), Value(next(b.names), (), BOOL)
    carried = Value(next(b.names), x.dims)

    def fill():
        return Value(b.raw("Identity", going), (), BOOL), b.node("Add", same_shape_steps(b, carried), x)

    (goes_on, y), nodes, initializers = b.scope(fill)
    formals = [declare(counter), declare(going), declare(carried)]
    body = helper.make_graph(nodes, "body", formals, [declare(goes_on), declare(y)], initializers)
    trips = trips or b.ints(b.pick(0, 1, 1, 3))
    return b.node("Loop", trips, b.constant(b.chance(0.9), bool), x, body=body, dims=x.dims)


def call(b, x):
    if b.opset < 15 or b.in_function:
        return None
    formal = Value(next(b.names), x.dims)

    def fill():
        y = b.node("LeakyRelu", same_shape_steps(b, formal))
        b.nodes[-1].attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
        return y

    y, nodes, _ = b.scope(fill, in_function=True)
    name, imports = next(b.names), [helper.make_opsetid("", b.opset)]
    b.domains["local"] = 1
    b.functions.append(helper.make_function("local", name, [formal.name], [y.name], nodes, imports, ["slope"]))
    for _ in range(b.pick(1, 2)):
        x = b.node(name, x, domain="local", slope=b.pick(0.5, -2.0))
    return x
