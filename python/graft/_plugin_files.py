"""Running a plugin's file, to learn its passes."""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from pathlib import Path
from threading import RLock
from types import FrameType
from typing import TYPE_CHECKING

from ._errors import UsageError

if TYPE_CHECKING:
    from ._passes import Pass

# The list in a plugin's globals that takes its passes.
COLLECTED = "__graft_passes__"

is_loading = ContextVar("is_loading", default=False)
_import_lock = RLock()  # for sys.path and sys.modules


def collect(made: Pass, frame: FrameType | None) -> None:
    """A pass belongs to the module whose body is running, so a plugin does not take those of one that it imports."""
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame and COLLECTED in frame.f_globals:
        frame.f_globals[COLLECTED].append(made)


def passes_of(path: str, note_import: Callable[[str], None]) -> list[Pass]:
    from ._passes import Pass

    # A script that has its own folder on the plugin path must not start again.
    script = vars(sys.modules["__main__"])
    if Path(script.get("__file__", "")).resolve() == Path(path).resolve():
        return list({each: None for each in script.values() if isinstance(each, Pass)})

    passes: list[Pass] = []
    _run(path, {COLLECTED: passes}, note_import)
    by_name: dict[str, Pass] = {}
    for each in passes:
        if (first := by_name.setdefault(each.name, each)) is not each:
            raise UsageError(
                f"{each.rules[0].place}: the pass '{each.name}' is defined twice; "
                f"to add a rule to it, write @{first.rules[0].name}.rule(PATTERN)"
            )
    return passes


def _run(path: str, variables: dict[str, object], note_import: Callable[[str], None]) -> None:
    """The file may import what lies beside it. That is forgotten afterwards: another folder may use the same names."""
    folder = Path(path).resolve().parent
    with _import_lock:
        before = set(sys.modules)
        is_added = str(folder) not in sys.path
        # Last, so that a stray numpy.py hides nothing.
        sys.path += [str(folder)] if is_added else []
        context = copy_context()
        context.run(is_loading.set, True)
        try:
            context.run(runpy.run_path, path, variables, f"graft_plugin_{Path(path).stem}")
        finally:
            for name in set(sys.modules) - before:
                file = getattr(sys.modules[name], "__file__", None) or ""
                if file.startswith(tuple(f"{folder / name.partition('.')[0]}{end}" for end in (".", os.sep))):
                    note_import(file)
                    if is_added:
                        del sys.modules[name]
            if is_added and str(folder) in sys.path:
                sys.path.remove(str(folder))
