# Activations, reductions, and arithmetic on types that IR treats otherwise.
repeat: true
passes:
  - lower-thresholded-relu-to-where
  - pass: arithmetic-to-primitives
    rules:
      - match: Shrink<lambd=limit, bias=bias>(x)
        where: is_float(x)
        replace: Where(Less(x, -limit), x + bias, Where(Greater(x, limit), x - bias, 0))
      - match: Mean(parts...)
        replace: Sum(parts...) / size(parts)

      - match: Pow(x, exponent)
        where: type(x) != type(exponent)
        replace: >-
          if(is_integer(x) and is_float(exponent), Cast<to=type(x)>(Pow(Cast<to=type(exponent)>(x), exponent)),
          Pow(x, Cast<to=type(x)>(exponent)))

      - match: ReduceSumSquare<...>(x, axes?)
        replace: ReduceSum<...>(x * x, axes)
      - match: ReduceLogSum<...>(x, axes?)
        where: is_float(x)
        replace: Log(ReduceSum<...>(x, axes))
      - match: ReduceLogSumExp<...>(x, axes?)
        where: is_float(x)
        replace:
          - highest = ReduceMax<..., keepdims=1>(x, axes)
          - shift = Where(IsInf(highest), 0, highest)
          - Log(ReduceSum<...>(Exp(x - shift), axes)) + ReduceSum<...>(shift, axes)
      - match: ReduceMax<...>(x, axes?)
        where: type(x) == bool
        replace: Cast<to=bool>(ReduceMax<...>(Cast<to=int32>(x), axes))
      - match: ReduceMin<...>(x, axes?)
        where: type(x) == bool
        replace: Cast<to=bool>(ReduceMin<...>(Cast<to=int32>(x), axes))

  # IR's arithmetic saturates in 8 bits, where ONNX's wraps, as its Cast does.
  - pass: bytes-to-int32
    rules:
      - match: Add(a, b)
        where: type(a) in [int8, uint8]
        replace: Cast<to=type(a)>(Cast<to=int32>(a) + Cast<to=int32>(b))
      - match: Sub(a, b)
        where: type(a) in [int8, uint8]
        replace: Cast<to=type(a)>(Cast<to=int32>(a) - Cast<to=int32>(b))
      - match: Mul(a, b)
        where: type(a) in [int8, uint8]
        replace: Cast<to=type(a)>(Cast<to=int32>(a) * Cast<to=int32>(b))
      - match: Div(a, b)
        where: type(a) in [int8, uint8]
        replace: Cast<to=type(a)>(Cast<to=int32>(a) / Cast<to=int32>(b))
