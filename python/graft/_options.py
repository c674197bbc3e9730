"""A rule's keyword-only parameters are the options of its pass."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from ._library import Pointer, decode, encode, indexed, lib

SCALARS: dict[Any, int] = {
    bool: lib.GRAFT_OPTION_BOOL,
    int: lib.GRAFT_OPTION_INT,
    float: lib.GRAFT_OPTION_FLOAT,
    str: lib.GRAFT_OPTION_STRING,
}


class Option(NamedTuple):
    name: str
    type: int  # a graft_option_type
    fallback: str | None  # as YAML
    summary: str
    choices: tuple[str, ...]


def option_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Option:
    if parameter.default is parameter.empty:
        raise TypeError(f"the option '{parameter.name}' needs a default; None means that it is not set")
    hint, summary = _hint_of(function, parameter), ""
    if get_origin(hint) is Annotated:
        hint, summary = get_args(hint)[0], str(get_args(hint)[1])
    if get_origin(hint) in (types.UnionType, typing.Union) and len(set(get_args(hint)) - {types.NoneType}) == 1:
        (hint,) = set(get_args(hint)) - {types.NoneType}
    flags = 0
    if get_origin(hint) in (dict, Mapping):
        flags, hint = lib.GRAFT_OPTION_MAP, get_args(hint)[-1]
    if get_origin(hint) in (list, Sequence):
        flags, hint = flags | lib.GRAFT_OPTION_LIST, get_args(hint)[0]
    choices = get_args(hint) if get_origin(hint) is Literal else ()
    if choices and all(isinstance(choice, str) for choice in choices):
        hint = str
    if hint not in SCALARS:
        raise TypeError(
            f"annotate the option '{parameter.name}' as bool, int, float, str or a Literal of strings, "
            "or as a list or dict of one of those"
        )
    fallback = None if parameter.default is None else _yaml(parameter.default)
    return Option(parameter.name.replace("_", "-"), flags | SCALARS[hint], fallback, summary, choices)


def _hint_of(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    if parameter.annotation is parameter.empty:
        return type(parameter.default)
    # The other annotations may name what only a type checker imports.
    alone = types.SimpleNamespace(__annotations__={"option": parameter.annotation})
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    return typing.get_type_hints(alone, scope, include_extras=True)["option"]


def _yaml(default: object) -> str:
    if isinstance(default, float):
        return repr(float(default)).replace("inf", ".inf")
    return json.dumps(default, ensure_ascii=False)


class OptionReader:
    """Gives a rule its own copy of each option. A long list is decoded once, and not for every match."""

    def __init__(self) -> None:
        self.latest: dict[str, tuple[int, Any]] = {}

    def read(self, match: Pointer, option: Option) -> Any:
        config = lib.graft_match_option(match, encode(option.name))
        if not lib.graft_config_count(config):
            return option_value(config, option.type)
        key = lib.binding_hash_config(config)
        latest = self.latest.get(option.name)
        if not latest or latest[0] != key:
            latest = self.latest[option.name] = key, option_value(config, option.type)
        if option.type & lib.GRAFT_OPTION_MAP and option.type & lib.GRAFT_OPTION_LIST:
            return {name: items.copy() for name, items in latest[1].items()}
        return latest[1].copy()


def option_value(config: Pointer, kind: int) -> Any:
    """The runtime has checked the type."""
    if lib.graft_config_kind_of(config) == lib.GRAFT_CONFIG_NONE:
        return None
    if kind & lib.GRAFT_OPTION_MAP:
        keys = [decode(lib.graft_config_text(key)) for key in indexed(lib.graft_config_key, config)]
        items = indexed(lib.graft_config_item, config)
        return {key: option_value(item, kind & ~lib.GRAFT_OPTION_MAP) for key, item in zip(keys, items, strict=True)}
    if kind & lib.GRAFT_OPTION_LIST:
        is_list = lib.graft_config_kind_of(config) == lib.GRAFT_CONFIG_LIST
        items = indexed(lib.graft_config_item, config) if is_list else iter([config])
        return [option_value(item, kind & ~lib.GRAFT_OPTION_LIST) for item in items]
    if kind == lib.GRAFT_OPTION_BOOL:
        return lib.graft_config_bool(config)
    if kind == lib.GRAFT_OPTION_INT:
        return lib.graft_config_int(config)
    if kind == lib.GRAFT_OPTION_FLOAT:
        return lib.graft_config_float(config)
    return decode(lib.graft_config_text(config))
