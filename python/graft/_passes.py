"""Declaring passes, and calling their rules."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

from ._errors import UsageError
from ._graph import Value, attribute_value
from ._library import NULL, Pointer, callback_type, decode, encode, lib
from ._options import Option, OptionReader, option_of
from ._plugin_files import collect
from ._rewriter import Rewriter
from ._session import Session

Function = Callable[..., Any]
Promise = Literal["exact", "rounding", "requantizes", "changes-model"]
PROMISES = {decode(lib.graft_promise_name(number)): number for number in range(lib.GRAFT_PROMISE_CHANGES_MODEL + 1)}


def _check_called(pattern: object) -> None:
    if not isinstance(pattern, str | None):
        raise TypeError("write @graft.rule(PATTERN), or @graft.rule() for a rule that sees the whole graph")


class Rule:
    def __init__(self, pattern: str | None, function: Function) -> None:
        if isinstance(function, Pass):
            raise TypeError(
                f"to add a rule to a pass, decorate a function with @{function.rules[0].name}.rule(PATTERN)"
            )
        self.pattern = pattern
        self.function = function
        self.name: str = getattr(function, "__name__", "unnamed")
        code = getattr(inspect.unwrap(function), "__code__", None)
        self.place = f"{code.co_filename}:{code.co_firstlineno}" if code else self.name
        parameters = inspect.signature(function).parameters.values()
        positional = [
            each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        ]
        self.options = {each.name: option_of(function, each) for each in parameters if each.kind is each.KEYWORD_ONLY}
        if not positional or len(positional) + len(self.options) < len(parameters):
            raise TypeError("a rule takes `op`, then names of its pattern, then `*` and options")
        if pattern is None and len(positional) != 2:
            raise TypeError("a rule without a pattern takes `op` and `graph`, then `*` and options")
        self.reader = OptionReader()
        self.names = positional[1:]
        self.kinds: dict[str, int] = {}  # the GRAFT_NAME_ flags of the pattern's names

    def check(self, session: Session, host: Pointer) -> None:
        """Raises UsageError unless the host's plugins define the pattern's ops, and it binds every parameter."""
        if self.pattern is None:
            return
        kinds: dict[str, int] = {}

        def named(name: Pointer, flags: int, _offset: int, _data: Pointer) -> None:
            kinds[decode(name)] = flags

        callback = session.callback(callback_type(lib.graft_host_check_pattern_text), named)
        session.checked(
            lib.graft_host_check_pattern_text, host, encode(self.pattern), encode(self.place), callback, NULL
        )
        for name in self.names:
            if name not in kinds:
                known = ", ".join(filter(None, kinds)) or "none"
                raise UsageError(f"{self.place}: the pattern has no name '{name}', only {known}; options follow a `*`")
        self.kinds = kinds

    def apply(self, op: Rewriter) -> int:
        op._check_match()
        arguments = [op.graph] if self.pattern is None else [self._bound(op, name) for name in self.names]
        options = {name: self.reader.read(op._match, option) for name, option in self.options.items()}
        return op._finish(self.function(op, *arguments, **options))

    def _bound(self, op: Rewriter, name: str) -> Any:
        match, key = op._match, name.encode()
        if self.kinds[name] & lib.GRAFT_NAME_ATTR:
            attr = lib.graft_match_attr(match, key)
            return attribute_value(op, attr) if attr else None
        if self.kinds[name] & lib.GRAFT_NAME_LIST:
            # An omitted input is NULL too, so the count is the node's.
            count = lib.graft_node_input_count(lib.graft_match_node(match, key))
            items = [Value._or_none(op, lib.graft_match_item(match, key, index)) for index in range(count)]
            while items and items[-1] is None:
                items.pop()
            return items
        return Value._or_none(op, lib.graft_match_value(match, key))


class Pass:
    """What `graft.rule` makes of a function. `graft.run` takes it wherever it takes the name of a pass."""

    def __init__(self, name: str, summary: str, promise: int, flags: int, order: dict[str, list[str]]) -> None:
        self.name = name
        self.summary = summary
        self.promise = promise
        self.flags = flags
        self.order = order  # the lists of names in graft_pass, by field
        self.rules: list[Rule] = []
        self.options: dict[str, Option] = {}

    def rule(self, pattern: str | None = None) -> Callable[[Function], Pass]:
        """A decorator that adds a rule. At each node, the rules are tried in the order in which they were added."""
        _check_called(pattern)
        return lambda function: self._add(Rule(pattern, function))

    def _add(self, rule: Rule) -> Pass:
        for option in rule.options.values():
            if self.options.setdefault(option.name, option) != option:
                raise TypeError(f"two rules of '{self.name}' declare the option '{option.name}' differently")
        self.rules.append(rule)
        return self

    def __repr__(self) -> str:
        return f"<Pass {self.name!r}>"


def rule(
    pattern: str | None = None,
    *,
    name: str | None = None,
    summary: str | None = None,
    promise: Promise = "rounding",
    run_before: Sequence[str] = (),
    run_after: Sequence[str] = (),
    requires: Sequence[str] = (),
    once: bool = False,
    lowering: bool = False,
    heeds_target: bool = False,
    ignores_ties: bool = False,
    edits_interface: bool = False,
) -> Callable[[Function], Pass]:
    """A decorator that makes a pass of a function. The keywords are the keys of a rule in YAML.

    The function takes a `Rewriter`, then any of the pattern's names, and returns the replacement or raises `Decline`.
    Without a pattern it takes the `Rewriter` and each `Graph` in turn. Its keyword-only parameters are options.
    `name` and `summary` come from the function's name and docstring, unless they are given.
    """
    _check_called(pattern)
    if promise not in PROMISES:
        raise ValueError(f"the promise is one of {', '.join(PROMISES)}, not {promise!r}")
    flags = {
        lib.GRAFT_PASS_ONCE: once,
        lib.GRAFT_PASS_LOWERS | lib.GRAFT_PASS_JOINS_LAST: lowering,
        lib.GRAFT_PASS_HEEDS_TARGET: heeds_target,
        lib.GRAFT_PASS_IGNORES_TIES: ignores_ties,
        lib.GRAFT_PASS_EDITS_INTERFACE: edits_interface,
    }
    lists = {"run_before": run_before, "run_after": run_after, "required": requires}
    order = {field: [names] if isinstance(names, str) else list(names) for field, names in lists.items()}

    def declare(function: Function) -> Pass:
        first = Rule(pattern, function)
        made = Pass(
            name or first.name.replace("_", "-"),
            summary or (inspect.getdoc(function) or "A pass written in Python").splitlines()[0].removesuffix("."),
            PROMISES[promise],
            sum(flag for flag, is_set in flags.items() if is_set),
            order,
        )
        collect(made, sys._getframe())
        return made._add(first)

    return declare
