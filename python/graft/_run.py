"""`graft run` for a path, bytes or an onnx.ModelProto."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypedDict, TypeVar, Unpack, overload

from ._errors import UsageError
from ._library import NULL, AnyPath, Pointer, callback_type, checked, encode, ffi, field_type, indexed, lib
from ._plans import Arguments, Plan
from ._plugin_files import is_loading
from ._samples import Feeder, Samples
from ._session import Session

if TYPE_CHECKING:
    from ._passes import Pass
    from ._plans import Passes, Pipeline


class Message(Protocol):
    """What graft needs of onnx.ModelProto, so that it does not depend on onnx."""

    def SerializeToString(self) -> bytes: ...
    @classmethod
    def FromString(cls, serialized: bytes, /) -> Self: ...


Kind = TypeVar("Kind")
Held = TypeVar("Held", bound=bytes | Message)


class Result(NamedTuple, Generic[Kind]):
    model: Kind
    report: dict[str, Any]


class Flags(TypedDict, total=False):
    """The keywords that `run` takes for any kind of model."""

    enable: Passes
    disable: Passes
    keep: Sequence[str]
    plugin_path: AnyPath | Sequence[AnyPath]
    verify: bool
    explain: str | Pass | None
    trust_dim_names: bool
    parameters: Mapping[str, Any] | None
    exact: bool
    target: AnyPath | None
    samples: Samples | None
    runtime: str | None


@overload
def run(
    model: AnyPath,
    pipeline: Pipeline = ...,
    options: Mapping[str, Any] | None = ...,
    *,
    output: AnyPath | None = ...,
    **flags: Unpack[Flags],
) -> Result[Path]: ...
@overload
def run(
    model: Held,
    pipeline: Pipeline = ...,
    options: Mapping[str, Any] | None = ...,
    *,
    name: str | None = ...,
    **flags: Unpack[Flags],
) -> Result[Held]: ...
def run(
    model: AnyPath | bytes | Message,
    pipeline: Pipeline = "simplify",
    options: Mapping[str, Any] | None = None,
    *,
    output: AnyPath | None = None,
    enable: Passes = (),
    disable: Passes = (),
    keep: Sequence[str] = (),
    plugin_path: AnyPath | Sequence[AnyPath] = (),
    verify: bool = False,
    explain: str | Pass | None = None,
    trust_dim_names: bool = False,
    parameters: Mapping[str, Any] | None = None,
    exact: bool = False,
    target: AnyPath | None = None,
    samples: Samples | None = None,
    runtime: str | None = None,
    name: str | None = None,
) -> Result[Any]:
    """Returns the rewritten model, of the same kind as `model`, and the report.

    A path's result is written to `output`, by default NAME.graft.SUFFIX beside it. `pipeline` is the name of a shipped
    one, a file, a file's contents as a dict, or a list of passes. `options` maps "PASS.OPTION" to values, and
    `parameters` the pipeline's parameters. `samples` is a list of dicts from inputs' names to arrays, or a path as for
    --data. `name` is what a stage's `when` takes for the file's name of a model in memory. The rest are as the flags of
    `graft run`.
    """
    if is_loading.get():
        raise UsageError('graft.run is called while a plugin is loaded; put it under `if __name__ == "__main__":`')
    path = model if isinstance(model, str | os.PathLike) else None
    if path is not None:
        if name is not None:
            raise TypeError("`name` is for a model that is not given as a path")
        output = Path(output or Path(path).with_suffix(f".graft{Path(path).suffix}"))
    elif output is not None:
        raise TypeError("`output` is for a model that is given as a path")
    elif not isinstance(model, bytes) and not hasattr(model, "SerializeToString"):
        raise TypeError(f"the model is a path, bytes or an onnx.ModelProto, not {type(model).__name__}")

    arguments = Arguments()
    plan, session = arguments.plan(pipeline, enable, disable, keep, options, parameters, exact, target, plugin_path)
    with _Job(plan, session) as job:
        feeder = None if samples is None else Feeder(job.session, samples, path, runtime)
        job.load(model, name, trust_dim_names)
        job.apply(output, verify, None if explain is None else arguments.name_of(explain), feeder)
        result: Any = job.save(output) if output else job.write()
        report = json.loads(ffi.string(lib.graft_run_report(job.run)))
    if feeder and not feeder.is_read:
        warnings.warn("no pass has read the samples", stacklevel=2)
    for warning in report["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return Result(result if isinstance(model, bytes | str | os.PathLike) else model.FromString(result), report)


class _Job(ExitStack):
    """The steps of one run, in order. It frees what they have made."""

    def __init__(self, plan: Plan, session: Session) -> None:
        super().__init__()
        self.plan, self.session = plan, session

    def load(self, model: AnyPath | bytes | Message, name: str | None, trust_dim_names: bool) -> None:
        if isinstance(model, str | os.PathLike):
            self.model = checked(lib.graft_model_load, self.plan.host, encode(model), NULL)
        else:
            data = model if isinstance(model, bytes) else model.SerializeToString()
            lent = self.enter_context(ffi.from_buffer(data))  # The model goes on reading them.
            label = "the model" if name is None else f"{name.removesuffix('.onnx')}.onnx"
            self.model = checked(lib.graft_model_load_bytes, self.plan.host, lent, len(data), encode(label), b"onnx")
        self.callback(lib.graft_model_free, self.model)
        if trust_dim_names:
            lib.graft_model_trust_dim_names(self.model)

    def apply(self, output: AnyPath | None, verify: bool, explain: str | None, feeder: Feeder | None) -> None:
        session = self.session
        self.run = lib.graft_run_new(self.plan.planned, self.model)
        self.callback(lib.graft_run_free, self.run)
        if verify:
            lib.graft_run_verify(self.run)
        if explain is not None:
            lib.graft_run_explain(self.run, self.planned_name(explain), NULL, NULL)
        if feeder:
            lib.graft_run_samples(self.run, feeder.descriptor)
        if output:
            checked(lib.graft_run_target, self.run, encode(output), NULL)
        goes_on = session.callback(field_type("binding_watch", "goes_on"), lambda: session.exception is None)
        lib.binding_start_watch(session.new("binding_watch *", {"run": self.run, "goes_on": goes_on}))
        session.checked(lib.graft_run_apply, self.run)

    def planned_name(self, wanted: str) -> bytes:
        name = encode(wanted)
        if not any(ffi.string(each.name) == name for each in indexed(lib.graft_plan_pass, self.plan.planned)):
            raise UsageError(f"`explain`: the pipeline has no pass '{name.decode()}'")
        return name

    def save(self, output: AnyPath) -> AnyPath:
        checked(lib.graft_model_save, self.model, encode(output), NULL, NULL)
        return output

    def write(self) -> bytes:
        def write(data: Pointer, size: int, _: Pointer) -> bool:
            return buffer.write(ffi.buffer(data, size)) == size

        with BytesIO() as buffer:
            callback = self.session.callback(callback_type(lib.graft_model_write), write)
            self.session.checked(lib.graft_model_write, self.model, b"onnx", NULL, callback, NULL)
            return buffer.getvalue()
