"""Rewrite neural-network graphs: `graft.run(model)` is `graft run` for a path, bytes or an onnx.ModelProto."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import byref, c_char, c_char_p, c_size_t
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar, overload

from ._abi import Error, ModelError, UsageError, VerificationError, checked, lib

__all__ = ["Error", "ModelError", "Result", "UsageError", "VerificationError", "run"]
__version__: str = lib.graft_version().decode()


class Message(Protocol):
    """What graft needs of onnx.ModelProto, so that it does not depend on onnx."""

    def SerializeToString(self) -> bytes: ...
    @classmethod
    def FromString(cls, serialized: bytes, /) -> Self: ...


AnyPath = str | os.PathLike[str]
Kind = TypeVar("Kind")
Held = TypeVar("Held", bound=bytes | Message)


class Result(NamedTuple, Generic[Kind]):
    model: Kind
    report: dict[str, Any]


@overload
def run(
    model: AnyPath,
    pipeline: AnyPath | Mapping[str, Any] = ...,
    options: Mapping[str, Any] | None = ...,
    *,
    output: AnyPath | None = ...,
    enable: Sequence[str] = ...,
    disable: Sequence[str] = ...,
    keep: Sequence[str] = ...,
    plugin_path: Sequence[AnyPath] = ...,
    verify: bool = ...,
    trust_dim_names: bool = ...,
) -> Result[Path]: ...
@overload
def run(
    model: Held,
    pipeline: AnyPath | Mapping[str, Any] = ...,
    options: Mapping[str, Any] | None = ...,
    *,
    enable: Sequence[str] = ...,
    disable: Sequence[str] = ...,
    keep: Sequence[str] = ...,
    plugin_path: Sequence[AnyPath] = ...,
    verify: bool = ...,
    trust_dim_names: bool = ...,
) -> Result[Held]: ...
def run(
    model: AnyPath | bytes | Message,
    pipeline: AnyPath | Mapping[str, Any] = "simplify",
    options: Mapping[str, Any] | None = None,
    *,
    output: AnyPath | None = None,
    enable: Sequence[str] = (),
    disable: Sequence[str] = (),
    keep: Sequence[str] = (),
    plugin_path: Sequence[AnyPath] = (),
    verify: bool = False,
    trust_dim_names: bool = False,
) -> Result[Any]:
    """Returns the rewritten model, of the same kind as `model`, and the report.

    A path's result is written to `output`, by default NAME.graft.SUFFIX beside it. `pipeline` is the name of a shipped
    one, a file, or a file's contents as a dict. `options` maps "PASS.OPTION" to values. The rest are as the flags of
    `graft run`.
    """
    if isinstance(model, str | os.PathLike):
        output = Path(output or Path(model).with_suffix(f".graft{Path(model).suffix}"))
    elif output is not None:
        raise TypeError("`output` is for a model that is given as a path")
    elif not isinstance(model, bytes) and not hasattr(model, "SerializeToString"):
        raise TypeError(f"the model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")

    with ExitStack() as owned:
        host, plan = _plan(owned, pipeline, options or {}, enable, disable, keep, plugin_path)
        if isinstance(model, str | os.PathLike):
            loaded = checked(lib.graft_model_load, host, _text(model), None)
        else:
            data = model if isinstance(model, bytes) else model.SerializeToString()
            loaded = checked(lib.graft_model_load_bytes, host, data, len(data), b"the model", b"onnx")
        owned.callback(lib.graft_model_free, loaded)
        if trust_dim_names:
            lib.graft_model_trust_dim_names(loaded)
        handle = lib.graft_run_new(plan, loaded)
        owned.callback(lib.graft_run_free, handle)
        if verify:
            lib.graft_run_verify(handle)
        if output:
            checked(lib.graft_run_target, handle, _text(output), None)
        checked(lib.graft_run_apply, handle)

        result: AnyPath | bytes | Message
        if output:
            checked(lib.graft_model_save, loaded, _text(output), None, None)
            result = output
        else:
            result = _write(loaded)
            if not isinstance(model, bytes | str | os.PathLike):
                result = model.FromString(result)
        report = json.loads(lib.graft_run_report(handle))
        for warning in report["warnings"]:
            warnings.warn(warning, stacklevel=2)
        return Result(result, report)


def _text(text: AnyPath) -> bytes:
    if b"\0" in (encoded := os.fsencode(text)):
        raise ValueError(f"{text!r} holds a NUL")
    return encoded


def _each(items: Sequence[AnyPath] | AnyPath) -> list[bytes]:
    return [_text(item) for item in ([items] if isinstance(items, str | os.PathLike) else items)]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=os.fspath)


def _plan(
    owned: ExitStack,
    pipeline: AnyPath | Mapping[str, Any],
    options: Mapping[str, Any],
    enable: Sequence[str],
    disable: Sequence[str],
    keep: Sequence[str],
    plugin_path: Sequence[AnyPath],
) -> tuple[int, int]:
    if isinstance(pipeline, Mapping):
        handle = checked(lib.graft_pipeline_parse, _text(_json(pipeline)), b"pipeline")
    else:
        handle = checked(lib.graft_pipeline_load, _text(pipeline))
    owned.callback(lib.graft_pipeline_free, handle)
    for names, enabled in ((enable, True), (disable, False)):
        for name in _each(names):
            lib.graft_pipeline_enable(handle, name, enabled)
    for name in _each(keep):
        lib.graft_pipeline_keep(handle, name)
    for key, value in options.items():
        lib.graft_pipeline_set(handle, _text(f"{key}={value if isinstance(value, str) else _json(value)}"))

    folders = _each(plugin_path)
    host = checked(lib.graft_host_new, (c_char_p * (len(folders) + 1))(*folders), handle)
    owned.callback(lib.graft_host_free, host)
    index = 0
    while warning := lib.graft_host_warning(host, index):
        warnings.warn(warning.decode(errors="replace"), stacklevel=3)
        index += 1
    plan = checked(lib.graft_plan_new, host, handle)
    owned.callback(lib.graft_plan_free, plan)
    return host, plan


def _write(model: int) -> bytes:
    # No callback collects the bytes, since ctypes would swallow a KeyboardInterrupt in it.
    size = c_size_t()
    address = checked(lib.graft_model_serialize, model, b"onnx", None, byref(size))
    return (c_char * size.value).from_address(address).raw
