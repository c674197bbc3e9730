"""The way from C back into Python: descriptors, callbacks, and the exceptions that those cannot raise."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import Decline, UsageError
from ._library import NULL, AnyPath, Pointer, checked, encode, ffi, field_type, lib, verbatim

if TYPE_CHECKING:
    from ._options import Option
    from ._passes import Pass, Rule
    from ._rewriter import Rewriter

OWN_PATH = __file__


def describe(exception: BaseException, file: str) -> str:
    """One line, with the innermost place in `file`, or else just that file."""
    place, level = file, exception.__traceback__
    while level:
        if level.tb_frame.f_code.co_filename == file:
            place = f"{file}:{level.tb_lineno}"
        level = level.tb_next
    if isinstance(exception, SyntaxError) and exception.filename == file and exception.lineno:
        return f"{file}:{exception.lineno}: {type(exception).__name__}: {exception.msg}"
    return f"{place}: {type(exception).__name__}: {exception}".removesuffix(": ")


class Session:
    """Keeps alive what C has been lent during one `graft.run`, or one command."""

    def __init__(self) -> None:
        self.kept: list[Pointer] = []
        self.own: Sequence[Pass] = ()
        self.has_provided = False
        self.exception: BaseException | None = None
        self.rewriters: list[Rewriter] = []  # of the rules that are running

    # Exceptions

    def report(self, exception: BaseException) -> None:
        """Takes the exception that has ended a callback."""
        if self.exception is None or not isinstance(exception, Exception):
            self.exception = exception

    def report_unloaded(self, exception: BaseException) -> None:
        """Takes the exception that has ended a plugin's file, of which the host will warn."""
        if isinstance(exception, KeyboardInterrupt):
            self.report(exception)

    def note_import(self, path: str) -> None:
        """Takes the path of a module that a plugin has imported from its own folder."""

    def raise_pending(self) -> None:
        if self.exception is not None:
            raise self.exception

    def checked(self, function: Callable[..., Pointer], *arguments: object) -> None:
        """As `checked`, for a function that may call back. An interrupt is raised as it is, and else is the cause."""
        try:
            checked(function, *arguments)
        except Exception as error:
            if isinstance(self.exception, Exception | None):
                raise error from self.exception
        self.raise_pending()

    def _escaped(self, _kind: object, exception: BaseException, trace: Any) -> None:
        # An interrupt may have come at any point, even where a rule's handles were about to be closed.
        while self.rewriters:
            self.rewriters.pop()._close()
        self.report(exception.with_traceback(trace))

    # Memory

    def new(self, kind: str, contents: object) -> Pointer:
        self.kept.append(ffi.new(kind, contents))
        return self.kept[-1]

    def descriptor(self, kind: str, **fields: object) -> Pointer:
        return self.new(f"{kind} *", {"size": ffi.sizeof(kind), **fields})

    def listing(self, kind: str, items: Iterable[Pointer]) -> Pointer:
        return self.new(f"const {kind} *[]", [*items, NULL])

    def text(self, text: AnyPath | None) -> Pointer:
        return NULL if text is None else self.new("char[]", encode(text))

    def texts(self, texts: Iterable[AnyPath]) -> Pointer:
        return self.listing("char", map(self.text, texts))

    def callback(self, kind: Pointer, function: Callable[..., Any], failure: object = None) -> Pointer:
        """If the function raises an exception, C gets `failure`, or by default zero."""
        self.kept.append(ffi.callback(kind, function, failure, self._escaped))
        return self.kept[-1]

    # Plugins

    def plugin(self, passes: Sequence[Pass]) -> Pointer:
        """The plugin that defines these passes, and provides those of the files on the plugin path."""
        self.own = passes
        provide = self.callback(field_type("graft_provider", "provide"), self._provide)
        provider = self.descriptor(
            "graft_provider", suffix=self.text(".py"), provide=provide, claims=lib.python_is_plugin
        )
        return self.descriptor(
            "graft_plugin",
            abi_minor=lib.GRAFT_ABI_MINOR,
            name=self.text("python"),
            passes=self.listing("graft_pass", map(self._pass, passes)),
            providers=self.listing("graft_provider", [provider]),
        )

    def _provide(self, host: Pointer, file: Pointer, error: Pointer) -> Pointer:
        from ._plugin_files import passes_of

        self.has_provided = True
        path = os.fsdecode(ffi.string(lib.graft_config_text(file)))
        try:
            passes = [each for each in passes_of(path, self.note_import) if each not in self.own]
            for rule in (rule for each in passes for rule in each.rules):
                rule.check(self, host)
            return self.listing("graft_pass", map(self._pass, passes))
        except BaseException as exception:
            has_place = isinstance(exception, UsageError) and str(exception).startswith(path)
            if not has_place:
                self.report_unloaded(exception)
            message = str(exception) if has_place else describe(exception, path)
            lib.graft_error_set(error, lib.GRAFT_BAD_USAGE, *verbatim(message))
            return NULL

    def _pass(self, made: Pass) -> Pointer:
        return self.descriptor(
            "graft_pass",
            flags=made.flags,
            promise=made.promise,
            name=self.text(made.name),
            summary=self.text(made.summary),
            rules=self.listing("graft_rule", map(self._rule, made.rules)),
            options=self.listing("graft_option", map(self._option, made.options.values())),
            **{field: self.texts(names) for field, names in made.order.items()},
        )

    def _option(self, option: Option) -> Pointer:
        return self.descriptor(
            "graft_option",
            type=option.type,
            name=self.text(option.name),
            fallback=self.text(option.fallback),
            summary=self.text(option.summary),
            choices=self.texts(option.choices) if option.choices else NULL,
        )

    def _rule(self, rule: Rule) -> Pointer:
        from ._rewriter import Rewriter

        def rewrite(match: Pointer, patch: Pointer) -> int:
            op = Rewriter(match, patch)
            self.rewriters.append(op)
            try:
                return rule.apply(op)
            except Decline as reason:
                return op._decline(str(reason))
            except BaseException as exception:
                self.report(exception)
                return lib.graft_blame(match, *verbatim(describe(exception, rule.place.rpartition(":")[0])))
            finally:
                op._close()
                self.rewriters.pop()

        return self.descriptor(
            "graft_rule",
            flags=lib.GRAFT_RULE_DEFAULT_ATTRIBUTES,
            name=self.text(rule.name),
            pattern=self.text(rule.pattern),
            rewrite=self.callback(field_type("graft_rule", "rewrite"), rewrite, lib.GRAFT_FAILED),
        )
