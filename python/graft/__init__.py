"""Rewrite neural-network graphs: `graft.run(model)` is `graft run` for a path, bytes or an onnx.ModelProto."""

from __future__ import annotations

import _thread
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import c_char_p
from io import BytesIO
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar, overload

from . import _abi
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
    parameters: Mapping[str, Any] | None = ...,
    exact: bool = ...,
    target: AnyPath | None = ...,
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
    parameters: Mapping[str, Any] | None = ...,
    exact: bool = ...,
    target: AnyPath | None = ...,
    name: str | None = ...,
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
    parameters: Mapping[str, Any] | None = None,
    exact: bool = False,
    target: AnyPath | None = None,
    name: str | None = None,
) -> Result[Any]:
    """Returns the rewritten model, of the same kind as `model`, and the report.

    A path's result is written to `output`, by default NAME.graft.SUFFIX beside it. `pipeline` is the name of a shipped
    one, a file, or a file's contents as a dict. `options` maps "PASS.OPTION" to values, and `parameters` the pipeline's
    parameters. `name` is what a stage's `when` takes for the file's name of a model in memory. The rest are as the
    flags of `graft run`.
    """
    if isinstance(model, str | os.PathLike):
        if name is not None:
            raise TypeError("`name` is for a model that is not given as a path")
        output = Path(output or Path(model).with_suffix(f".graft{Path(model).suffix}"))
    elif output is not None:
        raise TypeError("`output` is for a model that is given as a path")
    elif not isinstance(model, bytes) and not hasattr(model, "SerializeToString"):
        raise TypeError(f"the model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")

    with ExitStack() as owned:
        host, plan = _plan(
            owned, pipeline, options or {}, parameters or {}, exact, target, enable, disable, keep, plugin_path
        )
        if isinstance(model, str | os.PathLike):
            loaded = checked(lib.graft_model_load, host, _text(model), None)
        else:
            data = model if isinstance(model, bytes) else model.SerializeToString()
            owned.enter_context(memoryview(data))  # The model goes on reading them.
            label = "the model" if name is None else f"{name.removesuffix('.onnx')}.onnx"
            loaded = checked(lib.graft_model_load_bytes, host, data, len(data), _text(label), b"onnx")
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
            result, report = output, json.loads(lib.graft_run_report(handle))
        else:
            result, report = _write(owned.pop_all(), loaded, handle)
            if not isinstance(model, bytes | str | os.PathLike):
                result = model.FromString(result)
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


def _assignment(key: str, value: object) -> bytes:
    return _text(f"{key}={os.fspath(value) if isinstance(value, str | os.PathLike) else _json(value)}")


def _plan(
    owned: ExitStack,
    pipeline: AnyPath | Mapping[str, Any],
    options: Mapping[str, Any],
    parameters: Mapping[str, Any],
    exact: bool,
    target: AnyPath | None,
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
        lib.graft_pipeline_set(handle, _assignment(key, value))
    for key, value in parameters.items():
        lib.graft_pipeline_parameter(handle, _assignment(key, value))
    if exact:
        lib.graft_pipeline_exact(handle)
    if target is not None:
        lib.graft_pipeline_target(handle, _text(target))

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


def _write(owned: ExitStack, model: int, handle: int) -> tuple[bytes, Any]:
    """Returns the model's bytes and the report, and closes `owned`.

    Python raises KeyboardInterrupt in the main thread, and ctypes would swallow it inside the writer's callback. So
    another thread writes, and owns the model, since it may outlast an interrupted call. The classes of `threading` have
    callbacks of their own that would swallow it.
    """
    outcomes: SimpleQueue[tuple[bytes, Any] | Exception] = SimpleQueue()

    def write() -> None:
        try:
            with owned:
                buffer = BytesIO()
                checked(lib.graft_model_write, model, b"onnx", None, _abi.writer(buffer), None)
                written = buffer.getvalue(), json.loads(lib.graft_run_report(handle))
            outcomes.put(written)
        except Exception as error:
            outcomes.put(error)

    _thread.start_new_thread(write, ())
    outcome = outcomes.get()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
