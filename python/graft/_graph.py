"""Reading a graph from a rule. What is not known raises Decline, so a rule acts only on what is proven."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import array_of, numpy_dtype
from ._errors import Decline, StaleHandleError
from ._library import NULL, Pointer, decode, decode_string, encode, indexed, lib, linked, unpack

if TYPE_CHECKING:
    from ._rewriter import Rewriter

SOFTMAX_OPS = ("Softmax", "LogSoftmax", "Hardmax")


class Handle:
    """A part of the model. It is valid in one call of a rule, on that thread."""

    __slots__ = ("_address", "_rewriter")

    def __init__(self, rewriter: Rewriter, address: Pointer) -> None:
        self._rewriter = rewriter
        self._address = address

    @classmethod
    def _or_none(cls, rewriter: Rewriter, address: Pointer) -> Self | None:
        return cls(rewriter, address) if address else None

    @property
    def _pointer(self) -> Pointer:
        if self.is_removed:
            raise StaleHandleError(f"this {type(self).__name__} has been removed, or was staged in an earlier edit")
        return self._address

    @property
    def is_removed(self) -> bool:
        self._rewriter._check_running()
        return self._is_removed()

    def _is_removed(self) -> bool:
        return False

    def _describe(self) -> str:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Handle) and self._address == other._address

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        try:
            return f"<{type(self).__name__} {self._describe()}>"
        except StaleHandleError:
            return f"<stale {type(self).__name__}>"


def _binary(op: str, swapped: bool = False) -> Callable[[Value, Value | ArrayLike], Value]:
    def apply(self: Value, other: Value | ArrayLike) -> Value:
        return self._rewriter[op](other, self) if swapped else self._rewriter[op](self, other)

    return apply


class Value(Handle):
    """An input, a constant, or the result of a node. Arithmetic on it stages ops."""

    __slots__ = ("_array",)
    # Has NumPy leave `array * value` to __rmul__.
    __array_priority__ = 100

    def _is_removed(self) -> bool:
        return lib.graft_value_is_removed(self._address)

    def _describe(self) -> str:
        return f"{self.name!r}: {self.type}"

    @property
    def name(self) -> str:
        return decode(lib.graft_value_name(self._pointer))

    @property
    def node(self) -> Node | None:
        """Its producer. None for an input or a stored constant."""
        return Node._or_none(self._rewriter, lib.graft_value_producer(self._pointer))

    @property
    def users(self) -> list[Node]:
        """The nodes that read it, each once, those in bodies too."""
        uses = linked(lib.graft_value_first_use(self._pointer), lib.graft_use_next)
        nodes = {lib.graft_node_id(node): node for node in map(lib.graft_use_node, uses) if node}
        return [Node(self._rewriter, nodes[number]) for number in sorted(nodes)]

    @property
    def use_count(self) -> int:
        """How often it is read, as an operand or as a graph's output."""
        return lib.graft_value_use_count(self._pointer)

    @property
    def is_input(self) -> bool:
        return lib.graft_value_is_input(self._pointer)

    @property
    def is_output(self) -> bool:
        return lib.graft_value_is_output(self._pointer)

    @property
    def is_constant(self) -> bool:
        """False for an input's default, which callers may override."""
        return bool(lib.graft_value_constant(self._pointer))

    @property
    def type(self) -> str:
        """For people, as far as it is known: "float[batch,3,?]"."""
        return decode(lib.graft_type_text(lib.graft_value_type(self._pointer)))

    @property
    def has_dtype(self) -> bool:
        return lib.graft_value_dtype(self._pointer) != lib.GRAFT_UNTYPED

    @property
    def has_shape(self) -> bool:
        """Whether the rank is known."""
        return lib.graft_value_rank(self._pointer) != lib.GRAFT_UNKNOWN_RANK

    @property
    def dtype(self) -> np.dtype[Any]:
        if not self.has_dtype:
            raise Decline(f"the element type of '{self.name}' is not known")
        return numpy_dtype(lib.graft_value_dtype(self._pointer))

    @property
    def rank(self) -> int:
        if not self.has_shape:
            raise Decline(f"the rank of '{self.name}' is not known")
        return lib.graft_value_rank(self._pointer)

    @property
    def shape(self) -> tuple[int | Dim, ...]:
        return tuple(_extent(self._rewriter, lib.graft_value_dim(self._pointer, axis)) for axis in range(self.rank))

    @property
    def array(self) -> NDArray[Any]:
        """The elements of a constant, or of a small value that inference has proven. They are read-only."""
        tensor = lib.graft_value_known(self._pointer)
        if not tensor:
            raise Decline(f"'{self.name}' is not a constant")
        if not hasattr(self, "_array"):
            self._array = array_of(tensor)
        return self._array.view()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.array
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __eq__(self, other: object) -> bool:
        # Otherwise `c != 0` would hold for every constant.
        if isinstance(other, int | float | list | tuple | np.generic | np.ndarray):
            raise TypeError("a Value is compared only with values; for a constant's elements, compare its .array")
        return super().__eq__(other)

    __hash__ = Handle.__hash__

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth; test `is not None` for an optional one, or a constant's .array")

    def __neg__(self) -> Value:
        return self._rewriter["Neg"](self)

    __add__, __radd__ = _binary("Add"), _binary("Add", swapped=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", swapped=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", swapped=True)
    __pow__, __rpow__ = _binary("Pow"), _binary("Pow", swapped=True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", swapped=True)


def _extent(rewriter: Rewriter, dim: Pointer) -> int | Dim:
    return Dim(rewriter, dim) if dim.expr else dim.size


def _arithmetic(function: Callable[..., Pointer], swapped: bool = False) -> Callable[[Dim, int | Dim], int | Dim]:
    def apply(self: Dim, other: int | Dim) -> int | Dim:
        if not isinstance(other, int | np.integer | Dim):
            self._need_number()
        pair = self._pointer, self._dim_of(other)
        return _extent(self._rewriter, function(*(pair[::-1] if swapped else pair)))

    return apply


class Dim(Handle):
    """An extent that is not a number. A comparison that is proven neither true nor false raises Decline."""

    __slots__ = ()

    def _describe(self) -> str:
        return str(self)

    def __str__(self) -> str:
        return decode(lib.graft_dim_text(self._pointer))

    def _dim_of(self, other: Any) -> Pointer:
        return self._rewriter._pointer_of(other, Dim) if isinstance(other, Dim) else (operator.index(other), NULL)

    def _decide(self, holds: bool, fails: bool, relation: str, other: object) -> bool:
        if not holds and not fails:
            raise Decline(f"it is not known whether {self} {relation} {other}")
        return holds

    def __eq__(self, other: object) -> bool:
        if other is None or isinstance(other, str):
            return False
        pair = self._pointer, self._dim_of(other)
        return self._decide(lib.graft_dim_equal(*pair), lib.graft_dim_differ(*pair), "==", other)

    def _is_ordered(self, low: int | Dim, high: int | Dim, relation: str, other: int | Dim) -> bool:
        holds = lib.graft_dim_at_most(self._dim_of(low), self._dim_of(high))
        return self._decide(holds, lib.graft_dim_at_most(self._dim_of(high + 1), self._dim_of(low)), relation, other)

    def __le__(self, other: int | Dim) -> bool:
        return self._is_ordered(self, other, "<=", other)

    def __lt__(self, other: int | Dim) -> bool:
        return self._is_ordered(self + 1, other, "<", other)

    def __ge__(self, other: int | Dim) -> bool:
        return self._is_ordered(other, self, ">=", other)

    def __gt__(self, other: int | Dim) -> bool:
        return self._is_ordered(other + 1, self, ">", other)

    def __bool__(self) -> bool:
        return self != 0

    def _need_number(self, *_: object) -> Any:
        raise Decline(f"the extent {self} is not a number")

    # A set would answer `in` from the hash alone.
    __index__ = __hash__ = _need_number
    __add__ = __radd__ = _arithmetic(lib.graft_dim_add)
    __mul__ = __rmul__ = _arithmetic(lib.graft_dim_mul)
    __sub__, __rsub__ = _arithmetic(lib.graft_dim_sub), _arithmetic(lib.graft_dim_sub, swapped=True)
    __floordiv__, __rfloordiv__ = _arithmetic(lib.graft_dim_div), _arithmetic(lib.graft_dim_div, swapped=True)
    __truediv__ = __rtruediv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __neg__ = _need_number


def attribute_value(rewriter: Rewriter, attr: Pointer) -> Any:
    """A number, a string, an array or a Graph; or a list of those."""
    kind = lib.graft_attr_kind_of(attr)
    indices = range(lib.graft_attr_count(attr))
    if kind in (lib.GRAFT_ATTR_INT, lib.GRAFT_ATTR_INTS):
        items = unpack(lib.graft_attr_ints(attr))
    elif kind in (lib.GRAFT_ATTR_FLOAT, lib.GRAFT_ATTR_FLOATS):
        items = unpack(lib.graft_attr_floats(attr))
    elif kind in (lib.GRAFT_ATTR_STRING, lib.GRAFT_ATTR_STRINGS):
        items = [decode_string(lib.graft_attr_string(attr, i)) for i in indices]
    elif kind in (lib.GRAFT_ATTR_TENSOR, lib.GRAFT_ATTR_TENSORS):
        items = [array_of(lib.graft_attr_tensor(attr, i)) for i in indices]
    elif kind in (lib.GRAFT_ATTR_GRAPH, lib.GRAFT_ATTR_GRAPHS):
        items = [Graph(rewriter, lib.graft_attr_graph(attr, i)) for i in indices]
    else:
        raise Decline(f"the attribute '{decode(lib.graft_attr_name(attr))}' is of a kind that cannot be read")
    return items[0] if kind <= lib.GRAFT_ATTR_GRAPH else items


class Attributes(Mapping[str, Any]):
    """Iterates over those that the file spells. A look-up goes by the newest opset's name, and applies defaults."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __getitem__(self, name: str) -> Any:
        node = self._node._pointer
        if not lib.graft_node_knows(node, encode(name)):
            raise Decline(f"'{name}' of {self._node._describe()} is not known")
        attr = lib.graft_node_attr(node, encode(name)) or self._spelled().get(name)
        if not attr:
            raise KeyError(name)
        return attribute_value(self._node._rewriter, attr)

    def _spelled(self) -> dict[str, Pointer]:
        return {
            decode(lib.graft_attr_name(attr)): attr for attr in indexed(lib.graft_node_attr_at, self._node._pointer)
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self._spelled())

    def __len__(self) -> int:
        return len(self._spelled())

    def __repr__(self) -> str:
        return f"<Attributes of {self._node!r}>"


class Node(Handle):
    __slots__ = ()

    def _is_removed(self) -> bool:
        return lib.graft_node_is_removed(self._address)

    def _describe(self) -> str:
        return decode(lib.graft_node_label(self._pointer))

    def _values(self, count: Callable[[Pointer], int], at: Callable[[Pointer, int], Pointer]) -> list[Value | Any]:
        node = self._pointer
        return [Value._or_none(self._rewriter, at(node, index)) for index in range(count(node))]

    @property
    def op(self) -> str:
        """As in patterns: "Conv", or "com.microsoft.Gelu" outside the default domain."""
        return decode(lib.graft_node_op(self._pointer))

    @property
    def name(self) -> str:
        return decode(lib.graft_node_name(self._pointer))

    @property
    def inputs(self) -> list[Value | Any]:
        """As the file spells them. An omitted one is None, which the type does not make every caller test for."""
        return self._values(lib.graft_node_input_count, lib.graft_node_input)

    @property
    def outputs(self) -> list[Value | Any]:
        return self._values(lib.graft_node_output_count, lib.graft_node_output)

    @property
    def attrs(self) -> Mapping[str, Any]:
        return Attributes(Node(self._rewriter, self._pointer))

    @property
    def graph(self) -> Graph:
        return Graph(self._rewriter, lib.graft_node_graph(self._pointer))


class Nodes(list[Node]):
    """The nodes at one moment. Iterating skips those that an edit has removed since."""

    def __iter__(self) -> Iterator[Node]:
        return (node for node in super().__iter__() if not node.is_removed)

    def __reversed__(self) -> Iterator[Node]:
        return (node for node in super().__reversed__() if not node.is_removed)


class Graph(Handle):
    """The main graph, a node's body, or a function."""

    __slots__ = ()

    def _is_removed(self) -> bool:
        return lib.graft_node_is_removed(lib.graft_graph_owner(self._address))

    def _describe(self) -> str:
        return repr(self.name)

    def _nodes(self) -> Iterator[Pointer]:
        return linked(lib.graft_graph_first_node(self._pointer), lib.graft_node_next)

    @property
    def name(self) -> str:
        return decode(lib.graft_graph_name(self._pointer))

    @property
    def is_main(self) -> bool:
        return self._pointer == lib.graft_model_graph(lib.graft_graph_model(self._pointer))

    @property
    def opset(self) -> int:
        """The version of the default domain."""
        return lib.graft_graph_opset(self._pointer, b"")

    @property
    def inputs(self) -> list[Value]:
        return [Value(self._rewriter, value) for value in indexed(lib.graft_graph_input, self._pointer)]

    @property
    def outputs(self) -> list[Value]:
        return [Value(self._rewriter, value) for value in indexed(lib.graft_graph_output, self._pointer)]

    @property
    def constants(self) -> list[Value]:
        """The initializers that callers cannot override."""
        following = partial(lib.graft_graph_next_stored, self._pointer)
        stored = linked(following(NULL), following)
        return [Value(self._rewriter, value) for value in stored if lib.graft_value_constant(value)]

    @property
    def nodes(self) -> list[Node]:
        """In topological order."""
        return Nodes(Node(self._rewriter, node) for node in self._nodes())

    def find(self, ops: str | Iterable[str]) -> list[Node]:
        """The nodes of "Conv|Gemm" that a rule with a pattern could be given: none that is kept or faulty."""
        names = [name.strip() for name in (ops.split("|") if isinstance(ops, str) else ops)]
        wanted = b"|".join(map(self._rewriter._known_op, names))
        found = (Node(self._rewriter, node) for node in self._nodes() if lib.graft_node_is(node, wanted))
        return Nodes(node for node in found if not flattens(node))


def flattens(node: Node) -> bool:
    """Before opset 13, Softmax and its kin take all axes from `axis` on as one. Rules see only the newer meaning."""
    pointer = node._pointer
    if node.op not in SOFTMAX_OPS or lib.graft_node_version(pointer) >= 13:
        return False
    rank = lib.graft_value_rank(lib.graft_node_input(pointer, 0))
    last = (-1, rank - 1) if rank > 0 else (-1,)
    return not lib.graft_node_knows(pointer, b"axis") or lib.graft_node_int(pointer, b"axis") not in last
