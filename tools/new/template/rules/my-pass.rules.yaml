# graft loads each file on its plugin path that ends in .rules.yaml. One file may hold many passes.
passes:
  - pass: my-pass
    summary: Turns the Add of a Neg into a Sub
    match: Add(a, Neg(b))
    where: is_float(a)
    replace: Sub(a, b)
    promise: exact # or rounding, requantizes, changes-model
    run_after: [constant-folding]
    run_before: [common-subexpressions]
