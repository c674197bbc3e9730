"""From the arguments of `graft.run` to a host and its plan."""

from __future__ import annotations

import json
import os
import sys
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import UsageError
from ._library import AnyPath, checked, encode, ffi, indexed, lib
from ._session import OWN_PATH, Session

if TYPE_CHECKING:
    from ._passes import Pass

    Passes = str | Pass | Sequence[str | Pass]
    Pipeline = AnyPath | Mapping[str, Any] | Pass | Sequence[str | Pass]


def _is_pass(item: object) -> bool:
    """Without importing NumPy for a program that has made no pass."""
    module = sys.modules.get("graft._passes")
    return module is not None and isinstance(item, module.Pass)


def _each(items: Any) -> Iterable[Any]:
    return [items] if isinstance(items, str | os.PathLike) or _is_pass(items) else items


class Request(NamedTuple):
    """The arguments as text. The pipeline is a name or a path, a document, or a list of passes."""

    source: bytes | None
    document: bytes | None
    passes: tuple[str, ...]
    switches: tuple[tuple[bytes, bool], ...]
    keep: tuple[bytes, ...]
    options: tuple[bytes, ...]
    parameters: tuple[bytes, ...]
    exact: bool
    target: bytes | None
    plugin_path: tuple[str, ...]

    def reads_only_installed_files(self) -> bool:
        names = (self.source or b"") + (self.target or b"")
        has_path = b"/" in names or b"." in names or self.plugin_path or os.environ.get("GRAFT_PLUGIN_PATH")
        return self.document is None and not has_path


class Arguments:
    """Turns arguments into text, and collects the passes that are given as objects."""

    def __init__(self) -> None:
        self.passes: dict[str, Pass] = {}

    def name_of(self, item: Any) -> str:
        if not _is_pass(item):
            return os.fspath(item)
        if self.passes.setdefault(item.name, item) is not item:
            raise UsageError(f"two different passes have the name '{item.name}'")
        return item.name

    def json(self, value: object) -> str:
        def plain(item: Any) -> object:
            return item.tolist() if hasattr(item, "tolist") else self.name_of(item)

        return json.dumps(value, ensure_ascii=False, default=plain)

    def assignments(self, values: Mapping[str, Any] | None) -> tuple[bytes, ...]:
        return tuple(
            encode(f"{key}={os.fspath(value) if isinstance(value, str | os.PathLike) else self.json(value)}")
            for key, value in (values or {}).items()
        )

    def plan(
        self,
        pipeline: Pipeline,
        enable: Passes,
        disable: Passes,
        keep: Sequence[str],
        options: Mapping[str, Any] | None,
        parameters: Mapping[str, Any] | None,
        exact: bool,
        target: AnyPath | None,
        plugin_path: AnyPath | Sequence[AnyPath],
    ) -> tuple[Plan, Session]:
        source = encode(pipeline) if isinstance(pipeline, str | os.PathLike) else None
        document = encode(self.json(pipeline)) if isinstance(pipeline, Mapping) else None
        request = Request(
            source,
            document,
            tuple(map(self.name_of, _each(pipeline))) if source is None and document is None else (),
            tuple(
                (encode(self.name_of(each)), on)
                for some, on in ((enable, True), (disable, False))
                for each in _each(some)
            ),
            tuple(map(encode, _each(keep))),
            self.assignments(options),
            self.assignments(parameters),
            bool(exact),
            None if target is None else encode(target),
            tuple(map(os.fspath, _each(plugin_path))),
        )
        is_shared = not self.passes and request.reads_only_installed_files()
        # A pass in Python reports its exceptions to the session of its plan, which calls therefore cannot share.
        if is_shared and not (shared := _shared_plan(request)).session.has_provided:
            return shared, Session()
        plan = Plan(request, list(self.passes.values()), 4)
        return plan, plan.session


class Plan:
    """A pipeline, a host and their plan, which last as long as this does."""

    def __init__(self, request: Request, passes: Sequence[Pass], stacklevel: int) -> None:
        self.session = session = Session()
        with ExitStack() as made:
            pipeline = _pipeline_of(request, session)
            made.callback(lib.graft_pipeline_free, pipeline)
            own, folders = session.plugin(passes), session.texts(request.plugin_path)
            self.host = checked(lib.graft_host_new_with, own, encode(OWN_PATH), folders, pipeline)
            made.callback(lib.graft_host_free, self.host)
            session.raise_pending()
            for warning in indexed(lib.graft_host_warning, self.host):
                warnings.warn(ffi.string(warning).decode(errors="replace"), stacklevel=stacklevel)
            for rule in (rule for each in passes for rule in each.rules):
                rule.check(session, self.host)
            self.planned = checked(lib.graft_plan_new, self.host, pipeline)
            made.callback(lib.graft_plan_free, self.planned)
            session.raise_pending()
            weakref.finalize(self, made.pop_all().close).atexit = False


def _pipeline_of(request: Request, session: Session) -> Any:
    if request.document is not None:
        pipeline = checked(lib.graft_pipeline_parse, request.document, b"pipeline")
    elif request.source is not None:
        pipeline = checked(lib.graft_pipeline_load, request.source)
    else:
        pipeline = lib.graft_pipeline_of_passes(session.texts(request.passes))
    for name, is_enabled in request.switches:
        lib.graft_pipeline_enable(pipeline, name, is_enabled)
    for name in request.keep:
        lib.graft_pipeline_keep(pipeline, name)
    for assignment in request.options:
        lib.graft_pipeline_set(pipeline, assignment)
    for assignment in request.parameters:
        lib.graft_pipeline_parameter(pipeline, assignment)
    if request.exact:
        lib.graft_pipeline_exact(pipeline)
    if request.target is not None:
        lib.graft_pipeline_target(pipeline, request.target)
    return pipeline


@lru_cache(maxsize=16)
def _shared_plan(request: Request) -> Plan:
    """Planning takes longer than rewriting a small model."""
    return Plan(request, (), 5)
