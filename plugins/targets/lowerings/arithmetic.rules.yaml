# Arithmetic and comparisons, written with each other.
- pass: lower-sub-to-add
  summary: Writes Sub as an Add of the operand times -1
  lowering: true
  promise: exact
  match: Sub(a, b)
  where: is_float(b) or type(b) in [int8, int16, int32, int64]
  replace: a + b * -1

- pass: lower-neg-to-mul
  summary: Writes Neg as a Mul by -1
  lowering: true
  promise: exact
  match: Neg(x)
  replace: x * -1

- pass: lower-neg-to-sub
  summary: Writes Neg as a Sub from 0
  lowering: true
  promise: exact
  match: Neg(x)
  replace: 0 - x

# The reciprocal of a larger divisor could be subnormal.
- pass: lower-div-to-mul
  summary: Writes a Div by a constant as a Mul
  lowering: true
  match: Div(x, c:const)
  where: is_float(x) and c != 0 and Abs(c) <= if(type(x) == float16, 16384, 1e37)
  replace: x * (1 / c)

- pass: lower-div-to-reciprocal
  summary: Writes Div as Reciprocal and Mul
  lowering: true
  match: Div(a, b)
  where: type(a) in [float, double]
  replace: a * Reciprocal(b)

- pass: lower-reciprocal-to-div
  summary: Writes Reciprocal as a Div of 1
  lowering: true
  promise: exact
  match: Reciprocal(x)
  replace: 1 / x

- pass: lower-reciprocal-to-pow
  summary: Writes Reciprocal as Pow
  lowering: true
  match: Reciprocal(x)
  replace: Pow(x, like(-1, x))

- pass: lower-sqrt-to-pow
  summary: Writes Sqrt as Pow
  lowering: true
  match: Sqrt(x)
  replace: Pow(x, like(0.5, x))

- pass: lower-pow-to-mul
  summary: Writes the powers 2, 3, 4, 0.5, -0.5, -0.75 and -1 with Mul, Sqrt and Reciprocal
  lowering: true
  rules:
    - {match: "Pow(x, 2)", where: is_float(x), replace: x * x}
    - {match: "Pow(x, 3)", where: is_float(x), replace: x * x * x}
    - {match: "Pow(x, 4)", where: is_float(x), replace: [square = x * x, square * square]}
    - {match: "Pow(x, 0.5)", where: is_float(x), replace: Sqrt(x)}
    - {match: "Pow(x, -0.5)", where: is_float(x), replace: Reciprocal(Sqrt(x))}
    - {match: "Pow(x, -0.75)", where: is_float(x), replace: [root = Reciprocal(Sqrt(x)), root * Sqrt(root)]}
    - {match: "Pow(x, -1)", where: is_float(x), replace: Reciprocal(x)}

- pass: lower-abs-to-relu
  summary: Writes Abs as a sum of two Relus
  lowering: true
  promise: exact
  match: Abs(x)
  where: is_float(x)
  replace: Relu(x) + Relu(x * -1)

- pass: lower-ceil-to-floor
  summary: Writes Ceil as the negated Floor of the negated input
  lowering: true
  promise: exact
  match: Ceil(x)
  replace: Floor(x * -1) * -1

- pass: lower-min-max-to-clip
  summary: Writes Min and Max with one number as Clip
  lowering: true
  ignores_ties: true
  rules:
    - match: Max(x, c:const)
      where: type(x) in [float, float16] and size(c) == 1 and fits(c, x)
      replace: Clip<min=number(c)>(x)
    - match: Min(x, c:const)
      where: type(x) in [float, float16] and size(c) == 1 and fits(c, x)
      replace: Clip<max=number(c)>(x)

- pass: lower-min-to-max
  summary: Writes Min as the negated Max of negated operands
  lowering: true
  promise: exact
  match: Min(a, b)
  where: is_float(a)
  replace: Max(a * -1, b * -1) * -1

- pass: lower-min-max-to-where
  summary: Writes Min and Max as Greater and Where
  lowering: true
  ignores_ties: true
  rules:
    - match: Max(a, b)
      where: &common-type type(a) in [float, float16, double, int32, int64]
      replace: Where(Greater(b, a), b, a)
    - match: Min(a, b)
      where: *common-type
      replace: Where(Greater(a, b), b, a)

- pass: lower-less-to-greater
  summary: Writes Less as Greater
  lowering: true
  promise: exact
  match: Less(a, b)
  replace: Greater(b, a)

- pass: lower-greater-to-less
  summary: Writes Greater as Less
  lowering: true
  promise: exact
  match: Greater(a, b)
  replace: Less(b, a)

- pass: lower-dequantize-to-mul
  summary: Writes a DequantizeLinear of 8 bits, with one scale, as Cast, Sub and Mul
  lowering: true
  promise: exact
  match: DequantizeLinear<axis=_>(codes, scale, zero?)
  where: type(codes) in [int8, uint8] and type(scale) == float and rank(scale) == 0 and (not has(zero) or rank(zero) == 0)
  replace:
    - steps = Cast<to=float>(codes)
    - if(has(zero), steps - Cast<to=float>(zero), steps) * scale

- pass: lower-qdq-to-clip
  summary: Writes QuantizeLinear and DequantizeLinear as a Clip to their range, which does not round
  lowering: true
  promise: changes-model
  match: DequantizeLinear<axis=_>(QuantizeLinear<axis=_>(x, scale:const, zero:const):shared, scale2:const, zero2:const)
  where:
    - type(zero) in [int8, uint8] and type(x) == type(scale) and size(scale) == 1 and scale > 0
    - scale == scale2 and zero == zero2
    - lowest = if(type(zero) == int8, -128, 0) - number(zero)
  replace: Clip<min=lowest * number(scale), max=(lowest + 255) * number(scale)>(x)

# -10000 still gives a weight of 0 in a Softmax, and it fits float16 and a quantizer's range.
- pass: lower-mask-value
  summary: Raises a mask's constant, such as the lowest float, to -10000
  lowering: true
  promise: changes-model
  rules:
    - match: Mul(mask, c:const)
      where: is_float(c) and c < -10000
      replace: mask * Max(c, -10000)
    - match: Where(masked, c:const, x)
      where: is_float(c) and c < -10000
      replace: Where(masked, Max(c, -10000), x)
    - match: Where(seen, x, c:const)
      where: is_float(c) and c < -10000
      replace: Where(seen, x, Max(c, -10000))
    - match: Add(x, c:const)
      where: is_float(c) and c <= 0 and number(ReduceMin<keepdims=0>(c)) < -10000
      replace: x + Max(c, -10000)
