# Ops on truth values, which the masks of transformers use, written with arithmetic and comparisons.
- pass: lower-logic-to-arithmetic
  summary: Writes And, Or, Xor and Not as arithmetic between Casts
  lowering: true
  promise: exact
  rules:
    - {match: "And(a, b)", replace: Cast<to=bool>(Cast<to=float>(a) * Cast<to=float>(b))}
    - {match: "Or(a, b)", replace: Cast<to=bool>(Cast<to=float>(a) + Cast<to=float>(b))}
    - {match: "Xor(a, b)", replace: Cast<to=bool>(Cast<to=float>(a) - Cast<to=float>(b))}
    - {match: Not(a), replace: Cast<to=bool>(Cast<to=float>(a) + -1)}

- pass: lower-is-nan-to-equal
  summary: Writes IsNaN as a test that a value differs from itself
  lowering: true
  promise: exact
  match: IsNaN(x)
  where: type(x) in [float, double] and opset() >= 11  # Equal takes floats from then on.
  replace: Not(Equal(x, x))
