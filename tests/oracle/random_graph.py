"""A builder of small random graphs, which the motifs fill.

It tracks shapes, with a Python expression over the inputs' axes for a dynamic extent. They only make it likely that a
graph runs: the expected results come from running it.
"""

import functools
import itertools
import math
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.BOOL
INT32, INT64 = onnx.TensorProto.INT32, onnx.TensorProto.INT64
ROUND_NUMBERS = [3, 3, 5, 6, 7, 9, 10, 25, 0.1, 0.2, 0.5, 0.6, 1.5, 1 / 3, -3]
IR_VERSIONS = {9: 4, 10: 5, 11: 6, 12: 7, 13: 7, 14: 7, 15: 8, 17: 8, 18: 8, 19: 9, 20: 9, 21: 10, 23: 11, 24: 12}
# The opset from which each op takes these as inputs.
MOVED = {
    "Squeeze": (13, ["axes"]),
    "Unsqueeze": (13, ["axes"]),
    "Split": (13, ["split"]),
    "ReduceSum": (13, ["axes"]),
    "Slice": (10, ["starts", "ends", "axes", "steps"]),
    "Pad": (11, ["pads", "value"]),
    "Clip": (11, ["min", "max"]),
} | {f"Reduce{kind}": (18, ["axes"]) for kind in ("Mean", "Max", "Min", "Prod", "L1")}


@dataclass(frozen=True)
class Value:
    name: str
    dims: tuple
    dtype: int = FLOAT

    @property
    def rank(self):
        return len(self.dims)

    def static_axes(self):
        return [axis for axis, dim in enumerate(self.dims) if isinstance(dim, int)]


def product(dims):
    dynamic = sorted(dim for dim in dims if isinstance(dim, str))
    number = math.prod(dim for dim in dims if isinstance(dim, int))
    return "*".join(dynamic + [str(number)] * (number != 1)) if dynamic else number


def with_dim(x, axis, dim):
    return (*x.dims[:axis], dim, *x.dims[axis + 1 :])


@functools.lru_cache(4096)
def compiled(dim):
    return compile(dim, "extent", "eval")


def evaluate(dim, sizes):
    return dim if isinstance(dim, int) else max(eval(compiled(dim), None, sizes), 0)


def declare(value):
    return helper.make_tensor_value_info(value.name, value.dtype, [None] * value.rank)


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([*IR_VERSIONS, 13, 17, 18, 20, 23])
        self.names = (f"v{index}" for index in itertools.count())
        self.nodes, self.initializers, self.inputs, self.functions = [], [], [], []
        self.values = []  # float tensors in scope
        self.constants = {}
        self.domains = {}  # versions, beside the standard domain's
        self.depth = 0
        self.in_function = False
        self.fed = []  # the inputs, with the builder's own symbols for their axes
        self.axes = {}  # for each symbol, the extents that it is likely to be fed; none if any will do
        self.naming = self.pick("own", "same", "same", "by position", "by position", "none")
        self.results = []  # further outputs
        # While this holds, motifs use round numbers and only ops that keep ties exact, and may read values discretely.
        self.keeps_ties = False

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def spell_axis(self, axis, rank):
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def add_axis(self, *likely):
        self.axes[symbol := f"n{len(self.axes)}"] = likely
        return symbol

    def usual_count(self, *dims):
        return math.prod(evaluate(dim, dict.fromkeys(self.axes, 4)) for dim in dims)

    def add_input(self, dims, dtype=FLOAT):
        """Each dynamic extent must be a symbol from `add_axis`. The declared names say nothing of which are equal."""
        declared = [
            {"own": dim, "same": "size", "by position": f"axis{axis}", "none": None}[self.naming]
            if isinstance(dim, str)
            else dim
            for axis, dim in enumerate(dims)
        ]
        self.fed.append(value := Value(next(self.names), tuple(dims), dtype))
        self.inputs.append(helper.make_tensor_value_info(value.name, dtype, declared))
        if dtype == FLOAT:
            self.values.append(value)
        return value

    def add_result(self, name, dims, dtype):
        if not self.depth:
            self.results.append(Value(name, tuple(dims), dtype))

    def constant(self, data, dtype=np.float32):
        data = np.asarray(data, dtype)
        key = (data.dtype.str, data.shape, data.tobytes())
        if key in self.constants and self.chance(0.5):
            return self.constants[key]
        tensor = numpy_helper.from_array(data, name := next(self.names))
        if self.in_function or self.chance(0.25):
            self.nodes.append(helper.make_node("Constant", [], [name], value=tensor))
        else:
            self.initializers.append(tensor)
            if dtype == np.float32 and data.size > 1 and not self.depth and self.chance(0.03):
                self.inputs.append(helper.make_tensor_value_info(name, FLOAT, data.shape))
                self.fed.append(Value(name, data.shape))
        self.constants[key] = name
        return name

    def ints(self, data):
        return self.constant(data, np.int64)

    def weights(self, *dims):
        """For an elementwise op."""
        if self.keeps_ties:
            return self.constant(np.reshape(self.random.choices(ROUND_NUMBERS, k=math.prod(dims)), dims))
        return self.layer_weights(*dims)

    def layer_weights(self, *dims, positive=False):
        """Away from zero and often the same as earlier ones of this shape, or else a kernel as one writes by hand."""
        if self.keeps_ties:
            entries = self.pick([1], [1], [0, 1], [-1, 0, 1], [1, 2, 4], [-2, -1, 0, 1, 2], [0.25], [0.5, 1])
            return self.constant(np.reshape(self.random.choices(entries, k=math.prod(dims)), dims))
        numbers = np.random.default_rng(sum(dims)) if self.chance(0.3) else self.numbers
        return self.constant(numbers.uniform(0.3, 1.3, dims) * (1 if positive else numbers.choice([-1, 1], dims)))

    def raw(self, op, *inputs, outputs=1, **attributes):
        """Adds a node as this opset spells it, and returns the names of its results."""
        attributes = {name: value for name, value in attributes.items() if value is not None}
        inputs = [getattr(value, "name", value) for value in inputs]
        since, moved = MOVED.get(op, (0, [])) if len(inputs) == 1 else (0, [])
        for name in moved if self.opset >= since else []:
            data = attributes.pop(name, None)
            inputs.append("" if data is None else self.constant(data) if isinstance(data, float) else self.ints(data))
        while inputs and not inputs[-1]:
            inputs.pop()
        names = [next(self.names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names if outputs > 1 else names[0]

    def value(self, name, dims):
        self.values.append(value := Value(name, tuple(max(dim, 0) if isinstance(dim, int) else dim for dim in dims)))
        return value

    def node(self, op, x, *others, dims=None, **attributes):
        """A float result, of the shape of `x` unless `dims` says otherwise."""
        return self.value(self.raw(op, x, *others, **attributes), x.dims if dims is None else dims)

    def extent(self, x, axis):
        """One extent as an int64 list of one, computed in one of the ways that exporters have."""
        dim = x.dims[axis]
        if isinstance(dim, int) and self.chance(0.6):
            return self.ints([dim])
        x, axis = self.pick(*[(v, v.dims.index(dim)) for v in self.values if dim in v.dims], (x, axis))
        if self.chance(0.1):
            return self.raw("Cast", self.raw("Cast", self.extent(x, axis), to=INT32), to=INT64)
        if self.opset >= 15 and self.chance(0.3):
            return self.raw("Shape", x, start=axis, end=axis + 1)
        if self.chance(0.3):
            return self.raw("Slice", self.raw("Shape", x), starts=[axis], ends=[axis + 1])
        return self.raw("Unsqueeze", self.raw("Gather", self.raw("Shape", x), self.ints(axis)), axes=[0])

    def scope(self, fill, in_function=False):
        """Runs `fill` in a graph of its own, and returns its result with that graph's nodes and initializers."""
        outer = self.nodes, self.initializers, self.values, self.constants, self.in_function
        self.nodes, self.initializers = [], []
        self.values, self.constants = ([], {}) if in_function else (list(self.values), dict(self.constants))
        self.in_function |= in_function
        self.depth += 1
        inner = fill(), self.nodes, self.initializers
        self.depth -= 1
        self.nodes, self.initializers, self.values, self.constants, self.in_function = outer
        return inner

    def imports(self):
        return [helper.make_opsetid(*entry) for entry in {"": self.opset, **self.domains}.items()]

    def finish(self, outputs):
        declared = [*map(declare, outputs + self.results)]
        graph = helper.make_graph(self.nodes, "random", self.inputs, declared, self.initializers)
        return helper.make_model(
            graph, ir_version=IR_VERSIONS[self.opset], opset_imports=self.imports(), functions=self.functions
        )
