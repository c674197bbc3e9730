"""graft loads each .py file on its plugin path that uses `graft.rule`. One file may hold many passes."""

import graft


@graft.rule(
    "Add(a, Neg(b))",
    name="my-pass",
    promise="exact",  # or rounding, requantizes, changes-model
    run_after=["constant-folding"],
    run_before=["common-subexpressions"],
)
def subtract(op: graft.Rewriter, a: graft.Value, b: graft.Value) -> graft.Value:
    """Turns the Add of a Neg into a Sub"""
    if b.is_constant:
        raise graft.Decline("the Neg of a constant is better folded")
    return op.Sub(a, b)
