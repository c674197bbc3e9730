"""`graft run` for a path, bytes or an onnx.ModelProto."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypedDict, TypeVar, Unpack, overload

from ._errors import UsageError
from ._library import NULL, AnyPath, Pointer, callback_type, checked, encode, ffi, field_type, indexed, lib
from ._plugin_files import is_loading
from ._samples import Feeder, Samples
from ._session import OWN_PATH, Session

if TYPE_CHECKING:
    from ._passes import Pass

    Passes = str | Pass | Sequence[str | Pass]
    Pipeline = AnyPath | Mapping[str, Any] | Pass | Sequence[str | Pass]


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

    with _Job() as job:
        job.read_pipeline(pipeline)
        job.adjust_pipeline(enable, disable, keep, options or {}, parameters or {}, exact, target)
        job.plan(plugin_path)
        feeder = None if samples is None else Feeder(job.session, samples, path, runtime)
        job.load(model, name, trust_dim_names)
        job.apply(output, verify, explain, feeder)
        result: Any = job.save(output) if output else job.write()
        report = json.loads(ffi.string(lib.graft_run_report(job.run)))
    if feeder and not feeder.is_read:
        warnings.warn("no pass has read the samples", stacklevel=2)
    for warning in report["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return Result(result if isinstance(model, bytes | str | os.PathLike) else model.FromString(result), report)


def _is_pass(item: object) -> bool:
    """Without importing NumPy for a program that has made no pass."""
    module = sys.modules.get("graft._passes")
    return module is not None and isinstance(item, module.Pass)


def _each(items: Any) -> Iterable[Any]:
    return [items] if isinstance(items, str | os.PathLike) or _is_pass(items) else items


class _Job(ExitStack):
    """The steps of one run, in order. It frees what they have made."""

    def __init__(self) -> None:
        super().__init__()
        self.session = Session()
        self.passes: dict[str, Pass] = {}

    def name_of(self, item: Any) -> str:
        """Notes a pass that is given as an object."""
        if not _is_pass(item):
            return os.fspath(item)
        if self.passes.setdefault(item.name, item) is not item:
            raise UsageError(f"two different passes have the name '{item.name}'")
        return item.name

    def json(self, value: object) -> str:
        def plain(item: Any) -> object:
            return item.tolist() if hasattr(item, "tolist") else self.name_of(item)

        return json.dumps(value, ensure_ascii=False, default=plain)

    def assignment(self, key: str, value: object) -> bytes:
        return encode(f"{key}={os.fspath(value) if isinstance(value, str | os.PathLike) else self.json(value)}")

    def read_pipeline(self, pipeline: Pipeline) -> None:
        if isinstance(pipeline, Mapping):
            self.pipeline = checked(lib.graft_pipeline_parse, encode(self.json(pipeline)), b"pipeline")
        elif isinstance(pipeline, str | os.PathLike):
            self.pipeline = checked(lib.graft_pipeline_load, encode(pipeline))
        else:
            self.pipeline = lib.graft_pipeline_of_passes(self.session.texts(map(self.name_of, _each(pipeline))))
        self.callback(lib.graft_pipeline_free, self.pipeline)

    def adjust_pipeline(
        self,
        enable: Passes,
        disable: Passes,
        keep: Sequence[str],
        options: Mapping[str, Any],
        parameters: Mapping[str, Any],
        exact: bool,
        target: AnyPath | None,
    ) -> None:
        for passes, enabled in ((enable, True), (disable, False)):
            for each in _each(passes):
                lib.graft_pipeline_enable(self.pipeline, encode(self.name_of(each)), enabled)
        for name in _each(keep):
            lib.graft_pipeline_keep(self.pipeline, encode(name))
        for key, value in options.items():
            lib.graft_pipeline_set(self.pipeline, self.assignment(key, value))
        for key, value in parameters.items():
            lib.graft_pipeline_parameter(self.pipeline, self.assignment(key, value))
        if exact:
            lib.graft_pipeline_exact(self.pipeline)
        if target is not None:
            lib.graft_pipeline_target(self.pipeline, encode(target))

    def plan(self, plugin_path: AnyPath | Sequence[AnyPath]) -> None:
        session = self.session
        own, folders = session.plugin(list(self.passes.values())), session.texts(_each(plugin_path))
        self.host = checked(lib.graft_host_new_with, own, encode(OWN_PATH), folders, self.pipeline)
        self.callback(lib.graft_host_free, self.host)
        session.raise_pending()
        for warning in indexed(lib.graft_host_warning, self.host):
            warnings.warn(ffi.string(warning).decode(errors="replace"), stacklevel=3)
        for rule in (rule for each in self.passes.values() for rule in each.rules):
            rule.check(session, self.host)
        self.planned = checked(lib.graft_plan_new, self.host, self.pipeline)
        self.callback(lib.graft_plan_free, self.planned)
        session.raise_pending()

    def load(self, model: AnyPath | bytes | Message, name: str | None, trust_dim_names: bool) -> None:
        if isinstance(model, str | os.PathLike):
            self.model = checked(lib.graft_model_load, self.host, encode(model), NULL)
        else:
            data = model if isinstance(model, bytes) else model.SerializeToString()
            lent = self.enter_context(ffi.from_buffer(data))  # The model goes on reading them.
            label = "the model" if name is None else f"{name.removesuffix('.onnx')}.onnx"
            self.model = checked(lib.graft_model_load_bytes, self.host, lent, len(data), encode(label), b"onnx")
        self.callback(lib.graft_model_free, self.model)
        if trust_dim_names:
            lib.graft_model_trust_dim_names(self.model)

    def apply(self, output: AnyPath | None, verify: bool, explain: str | Pass | None, feeder: Feeder | None) -> None:
        session = self.session
        self.run = lib.graft_run_new(self.planned, self.model)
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

    def planned_name(self, wanted: str | Pass) -> bytes:
        name = encode(self.name_of(wanted))
        if not any(ffi.string(each.name) == name for each in indexed(lib.graft_plan_pass, self.planned)):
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
