# A pack of rules. Try: graft run MODEL -o OUT --plugin-path . --enable hard-swish --verify
passes:
  - pass: hard-swish
    summary: Turns x * Clip(x + 3, 0, 6) / 6 into HardSwish
    run_before: [dead-code]
    rules:
      - name: divided-last
        match: Div(Mul(x, Clip(Add(x, 3), 0, 6)), 6)
        where: is_float(x)
        replace: HardSwish(x)
      - name: divided-first
        match: Mul(x, Div(Clip(Add(x, 3), 0, 6), 6))
        where: is_float(x)
        replace: HardSwish(x)

  - pass: silu-to-hardswish
    summary: Approximates SiLU, for a target without Sigmoid
    match: Mul(x, Sigmoid(x))
    replace: HardSwish(x)
    promise: changes-model

  - pass: prelu-to-leaky
    summary: Turns a PRelu with one slope into LeakyRelu
    match: PRelu(x, slope:const)
    where:
      - type(x) in [float, float16]
      - size(slope) == 1
      - fits(slope, x)
    replace: LeakyRelu<alpha=number(slope)>(x)

  - pass: divide-to-multiply
    summary: Multiplies by a constant's reciprocal, which is computed here
    match: Div(x, c:const)
    where:
      - type(x) == float
      - Abs(c) > 1e-30 and Abs(c) < 1e30
    replace: x * (1 / c)

  - pass: add-norm
    summary: Makes a residual sum and its normalization one op with two results
    match: y=LayerNormalization<epsilon=e>(sum=Add(a, b):shared, scale:const, bias:const)
    where: shape(a) == shape(b)
    replace: y, sum = com.example.AddNorm<epsilon=e>(a, b, scale, bias)
    as_function: true
    promise: exact
