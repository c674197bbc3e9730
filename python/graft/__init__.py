"""Rewrite neural-network graphs. `run` applies a pipeline, `simplify` replaces onnxsim, and `rule` makes a pass."""

# Each name is imported when it is first used, since the `graft` command starts here and mostly needs none.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._errors import Decline, Error, ModelError, RewriteError, StaleHandleError, UsageError, VerificationError
    from ._graph import Dim, Graph, Node, Value
    from ._library import __version__ as __version__
    from ._passes import Pass, rule
    from ._rewriter import Rewriter
    from ._run import Result, run
    from ._simplify import simplify
else:
    _MODULES = {
        "_errors": "Decline Error ModelError RewriteError StaleHandleError UsageError VerificationError",
        "_graph": "Dim Graph Node Value",
        "_library": "__version__",
        "_passes": "Pass rule",
        "_rewriter": "Rewriter",
        "_run": "Result run",
        "_simplify": "simplify",
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                globals()[name] = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "Decline",
    "Dim",
    "Error",
    "Graph",
    "ModelError",
    "Node",
    "Pass",
    "Result",
    "RewriteError",
    "Rewriter",
    "StaleHandleError",
    "UsageError",
    "Value",
    "VerificationError",
    "rule",
    "run",
    "simplify",
]
