"""Staging a rewrite from a rule, over the match and the patch of the ABI."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from threading import get_ident
from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._arrays import Elements, graft_dtype, numpy_dtype
from ._errors import Decline, RewriteError, StaleHandleError, UsageError
from ._graph import SOFTMAX_OPS, Dim, Graph, Handle, Node, Value, flattens
from ._library import NULL, Pointer, checked, decode, encode, ffi, indexed, lib, strings_of, verbatim

Operand = Value | ArrayLike | Dim | Sequence[int | Dim] | None


class Op(Protocol):
    @overload
    def __call__(self, *inputs: Operand, outputs: int, **attributes: Any) -> tuple[Value, ...]: ...
    @overload
    def __call__(self, *inputs: Operand, **attributes: Any) -> Value: ...


def _is_typed(literal: object) -> bool:
    return isinstance(literal, np.ndarray | np.generic)


def _plain(literal: Any) -> Any:
    """Lists, with numbers in place of extents. NumPy would take a list of constants for one of arrays."""
    if isinstance(literal, Value):
        raise TypeError("a list of values is no operand; spread it, as in op.Concat(*parts, axis=0)")
    if isinstance(literal, list | tuple):
        return [_plain(item) for item in literal]
    return int(literal) if isinstance(literal, Dim) else literal


def _natural_dtype(literal: object, array: NDArray[Any]) -> int:
    if not _is_typed(literal) and array.dtype == np.float64:
        return lib.GRAFT_FLOAT32 if array.size else lib.GRAFT_INT64
    return graft_dtype(array.dtype)


def _refuse_flattening(node: Node) -> None:
    if flattens(node):
        raise Decline(f"before opset 13, {node.op} means the same only on the last axis; the pass `opset` converts it")


class _Edit:
    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter

    def __enter__(self) -> None:
        self._rewriter._start_edit()

    def __exit__(self, _kind: object, exception: BaseException | None, _trace: object) -> bool:
        self._rewriter._end_edit(exception)
        return isinstance(exception, Decline)


class Rewriter:
    """The first argument of a rule. `op.Relu(x)` and `op["com.microsoft.Gelu"](x)` stage nodes.

    The graph stays as it is until the rule returns, or until the end of `with op.edit()`.
    """

    def __init__(self, match: Pointer, patch: Pointer) -> None:
        self._match = match
        self._patch = patch
        self._thread: int | None = get_ident()
        self._has_edits = False
        self._is_editing = False

    def _close(self) -> None:
        self._thread = None

    def _check_running(self) -> None:
        if self._thread != get_ident():
            raise StaleHandleError("a rule's arguments are valid only until it returns, and only on its thread")

    def _pointer_of(self, handle: object, kind: type[Handle]) -> Pointer:
        if not isinstance(handle, kind):
            raise TypeError(f"expected a {kind.__name__}, not {type(handle).__name__}")
        if handle._rewriter is not self:
            raise StaleHandleError(f"this {kind.__name__} was given to another call of a rule")
        return handle._pointer

    def _outlook(self) -> tuple[int, Pointer]:
        reason = ffi.new("const char **")
        return lib.graft_patch_outlook(self._patch, reason), reason[0]

    def _check_patch(self) -> None:
        """Raises what the ABI would keep until the commit, so that the traceback shows the line."""
        outlook, reason = self._outlook()
        if outlook != lib.GRAFT_REWRITTEN:
            raise (RewriteError if outlook == lib.GRAFT_FAILED else Decline)(decode(reason))

    def _check_match(self) -> None:
        if lib.graft_graph_opset(lib.graft_match_graph(self._match), b"") < 13:
            for node in indexed(lib.graft_match_node_at, self._match):
                _refuse_flattening(Node(self, node))

    # Reading

    @property
    def root(self) -> Node:
        """The last node of the match."""
        self._check_running()
        if not (root := lib.graft_match_root(self._match)):
            raise RewriteError("a rule without a pattern has no root")
        return Node(self, root)

    @property
    def graph(self) -> Graph:
        """The graph that the rule changes."""
        self._check_running()
        return Graph(self, lib.graft_match_graph(self._match))

    def has_op(self, op: str) -> bool:
        """Whether the graph's opset has it."""
        self._check_running()
        return lib.graft_patch_has_op(self._patch, encode(op))

    # Constants

    def constant(self, elements: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        """Stages a copy. Without `dtype`, an array keeps its type, and Python's numbers become float32 or int64."""
        self._check_running()
        array = np.asarray(elements if isinstance(elements, Value) else _plain(elements))
        natural = graft_dtype(array.dtype) if isinstance(elements, Value) else _natural_dtype(elements, array)
        return Value(self, self._stage_array(array, natural if dtype is None else graft_dtype(dtype)))

    def _stage_array(self, array: NDArray[Any], dtype: int) -> Pointer:
        # The ABI would truncate a fraction.
        if (lib.graft_dtype_is_integer(dtype) or dtype == lib.GRAFT_BOOL) and array.dtype.kind in "fiuV":
            with np.errstate(invalid="ignore"):
                converted = array.astype(numpy_dtype(dtype), copy=False)
            if converted is not array and (lost := array[converted != array]).size:
                raise Decline(f"{lost[0]} is not a value of {converted.dtype}")
            array = converted
        elements = Elements(array)
        constant = lib.graft_patch_tensor(self._patch, dtype, elements.shape, elements.dtype, elements.pointer)
        self._check_patch()
        # An epsilon is there to be other than zero.
        is_nonzero = array.size == 1 and array.dtype.kind == "f" and array.item() != 0
        if is_nonzero and lib.graft_tensor_float(lib.graft_value_constant(constant), 0) == 0:
            raise Decline(f"{array.item()} is zero as a {numpy_dtype(dtype)}")
        return constant

    # Nodes

    def __getattr__(self, op: str) -> Op:
        if not op[:1].isupper():
            raise AttributeError(f"'Rewriter' object has no attribute {op!r}", name=op, obj=self)
        return self[op]

    def __getitem__(self, op: str) -> Op:
        return partial(self._stage_node, op)

    # With __getitem__ alone, `in` and loops would ask for op[0], op[1] and so on for ever.
    __iter__ = None

    def _known_op(self, op: str) -> bytes:
        self._check_running()
        name = encode(op)
        if lib.graft_patch_has_op(self._patch, name):
            return name
        host = lib.graft_model_host(lib.graft_graph_model(lib.graft_match_graph(self._match)))
        try:
            checked(lib.graft_host_check_op, host, name, NULL, -1, NULL, 0)
        except UsageError as error:
            raise RewriteError(error) from None
        return name

    def _stage_node(self, op: str, /, *inputs: Operand, outputs: int | None = None, **attributes: Any) -> Any:
        name = self._known_op(op)
        if op == "Split" and outputs is None:
            outputs = attributes.get("num_outputs")
        draft = lib.graft_patch_node(self._patch, name, NULL, 0)
        self._fill(draft, op, inputs, attributes)
        count = 1 if outputs is None else outputs
        lib.graft_draft_set_output_count(draft, count)
        self._check_patch()
        given = (*inputs, *attributes.values())
        reads_constants = all(each.is_constant for each in given if isinstance(each, Value))
        if op in SOFTMAX_OPS and self.graph.opset < 13:
            staged = lib.graft_value_producer(lib.graft_draft_output(draft, 0))
            self._check_patch()
            _refuse_flattening(Node(self, staged))
        results = ffi.new("const graft_value *[]", count)
        lib.binding_outputs(self._match, self._patch, draft, name, reads_constants, results, count)
        self._check_patch()
        return Value(self, results[0]) if outputs is None else tuple(Value(self, result) for result in results)

    def copy(self, node: Node | Value, /, *inputs: Operand, **attributes: Any) -> Any:
        """Stages a copy of a node, or of a value's producer, with these inputs, if any, and these attributes changed.

        Gives its output, or a tuple if it has several.
        """
        source = node.node if isinstance(node, Value) else node
        pointer = self._pointer_of(source, Node)
        draft = lib.graft_patch_copy(self._patch, pointer)
        if 0 < len(inputs) < lib.graft_node_input_count(pointer):
            # Keeps the further inputs that are attributes in another opset, such as a Clip's limits.
            lib.graft_draft_set_input_count(draft, len(inputs))
            lib.graft_draft_set_attrs_of(draft, pointer)
        self._fill(draft, decode(lib.graft_node_op(pointer)), inputs, attributes)
        results = [lib.graft_draft_output(draft, index) for index in range(lib.graft_node_output_count(pointer))]
        self._check_patch()
        values = tuple(Value._or_none(self, result) for result in results)
        return values[0] if len(values) == 1 else values

    def _fill(self, draft: Pointer, op: str, inputs: Sequence[Operand], attributes: dict[str, Any]) -> None:
        self._check_patch()
        if inputs:
            lib.graft_draft_set_input_count(draft, len(inputs))
        literals = []
        for index, each in enumerate(inputs):
            if isinstance(each, str):
                raise TypeError(f"an operand is a Value and not its name, {each!r}; for a string, use op.constant")
            is_value = isinstance(each, Value)
            lib.graft_draft_set_input(draft, index, self._pointer_of(each, Value) if is_value else NULL)
            if not is_value and each is not None:
                literals.append((index, each))
        # Each takes the type of those before it, where the signature ties them: values, then arrays, then numbers.
        for index, literal in sorted(literals, key=lambda pair: not _is_typed(pair[1])):
            array = np.asarray(_plain(literal))
            dtype = lib.graft_draft_input_dtype(draft, index, _natural_dtype(literal, array))
            lib.graft_draft_set_input(draft, index, self._stage_array(array, dtype))
        for name, value in attributes.items():
            self._set_attribute(draft, op, encode(name), value)

    def _set_attribute(self, draft: Pointer, op: str, name: bytes, value: Any) -> None:
        if value is None:
            lib.graft_draft_set_attr(draft, name, NULL)
        elif isinstance(value, Value):
            lib.graft_draft_set_operand(draft, name, self._pointer_of(value, Value))
        elif isinstance(value, np.ndarray) and "." in op:
            lib.graft_draft_set_tensor(draft, name, lib.graft_value_constant(self.constant(value)._pointer))
        elif isinstance(value, np.ndarray):
            lib.graft_draft_set_operand(draft, name, self.constant(value)._pointer)
        elif isinstance(value, np.dtype | type):
            lib.graft_draft_set_int(draft, name, graft_dtype(value))
        elif isinstance(value, str):
            lib.graft_draft_set_string(draft, name, encode(value))
        elif isinstance(value, int | np.integer | np.bool_ | Dim):
            lib.graft_draft_set_int(draft, name, int(value))
        elif isinstance(value, float | np.generic):
            lib.graft_draft_set_float(draft, name, float(value))
        elif isinstance(value, list | tuple | range):
            self._set_list(draft, name, _plain(list(value)))
        else:
            raise TypeError(f"the attribute '{name.decode()}' cannot be a {type(value).__name__}")

    def _set_list(self, draft: Pointer, name: bytes, items: list[Any]) -> None:
        if all(isinstance(item, int | np.integer) for item in items):
            numbers = ffi.new("int64_t[]", items)
            lib.graft_draft_set_ints(draft, name, (numbers, len(items)))
        elif all(isinstance(item, str) for item in items):
            strings, _buffers = strings_of(items)
            lib.graft_draft_set_strings(draft, name, strings, len(items))
        else:
            numbers = ffi.new("double[]", items)
            lib.graft_draft_set_floats(draft, name, (numbers, len(items)))

    # Edits

    def _edited(self) -> None:
        self._has_edits = True
        self._check_patch()

    def replace(self, old: Value, new: Value | ArrayLike) -> None:
        """Moves every use of `old` to `new`. An array or a number takes the element type of `old`."""
        pointer = self._pointer_of(old, Value)
        if isinstance(new, Value):
            replacement = self._pointer_of(new, Value)
        elif new is None or isinstance(new, Handle):
            raise TypeError(f"a replacement is a Value, an array or a number, not {type(new).__name__}")
        else:
            replacement = self._stage_array(np.asarray(_plain(new)), lib.graft_value_dtype(pointer))
        if pointer == lib.graft_node_output(lib.graft_match_root(self._match), 0):
            lib.graft_patch_replace_root(self._patch, replacement)
        else:
            lib.graft_patch_replace(self._patch, pointer, replacement)
        self._edited()

    def remove(self, unused: Node | Value) -> None:
        """For a node or a stored constant that nothing has read. What a replacement leaves unused goes by itself."""
        if isinstance(unused, Value):
            lib.graft_patch_remove_stored(self._patch, self._pointer_of(unused, Value))
        else:
            lib.graft_patch_remove_node(self._patch, self._pointer_of(unused, Node))
        self._edited()

    def rename(self, value: Value, name: str) -> None:
        """Like the next two, it is for a whole-graph rule that promises `changes-model`, in an edit of its own."""
        lib.graft_patch_rename(self._patch, self._pointer_of(value, Value), encode(name))
        self._edited()

    def set_inputs(self, values: Sequence[Value]) -> None:
        """All the inputs of the main graph. A new one is cut from its producer; one left out must be unused already."""
        self._set_interface(lib.graft_patch_set_inputs, values)

    def set_outputs(self, values: Sequence[Value]) -> None:
        """All the outputs of the main graph. They may be staged."""
        self._set_interface(lib.graft_patch_set_outputs, values)

    def _set_interface(self, setter: Callable[..., None], values: Sequence[Value]) -> None:
        pointers = [self._pointer_of(value, Value) for value in values]
        self._check_running()
        setter(self._patch, pointers, len(pointers))
        self._edited()

    def edit(self) -> AbstractContextManager[None]:
        """In a whole-graph rule: commits what the block stages. A Decline in it drops that, and the rule goes on."""
        self._check_running()
        return _Edit(self)

    def _start_edit(self) -> None:
        self._check_running()
        if lib.graft_match_root(self._match) or self._is_editing or self._has_edits:
            raise RewriteError("op.edit() is for a rule without a pattern, and cannot start within another edit")
        self._is_editing = True

    def _end_edit(self, exception: BaseException | None) -> None:
        self._check_running()
        has_edits, self._has_edits, self._is_editing = self._has_edits, False, False
        if exception is None and has_edits:
            lib.graft_patch_commit(self._patch)
            self._check_patch()
        elif exception is not None or self._outlook()[0] != lib.GRAFT_REWRITTEN:
            self._decline("" if exception is None else str(exception))

    def _decline(self, reason: str) -> int:
        self._check_running()
        return lib.graft_decline(self._match, *verbatim(reason or "the rule gives no reason"))

    def _finish(self, result: object) -> int:
        """Stages what a rule has returned, and gives the outcome."""
        if result is not None and not lib.graft_match_root(self._match):
            raise TypeError("a rule without a pattern returns nothing; it calls op.replace")
        if isinstance(result, bool):
            raise TypeError("a rule returns the replacement, not a bool; to decline, raise graft.Decline")
        if isinstance(result, tuple) or (isinstance(result, list) and any(isinstance(each, Value) for each in result)):
            self._replace_outputs(result)
        elif result is not None:
            self.replace(Value(self, lib.graft_match_value(self._match, b"")), result)  # type: ignore[arg-type]
        return lib.GRAFT_REWRITTEN if self._has_edits else lib.GRAFT_DECLINED

    def _replace_outputs(self, results: Sequence[Any]) -> None:
        outputs = self.root.outputs
        if len(results) > len(outputs):
            raise RewriteError(
                f"the rule returns {len(results)} replacements for the {len(outputs)} outputs of the root"
            )
        for old, new in zip(outputs, results, strict=False):
            if old is not None and new is not None:
                self.replace(old, new)
