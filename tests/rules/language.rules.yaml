# For language.case.
passes:
  - pass: swish
    match: Mul(x, Sigmoid(x))
    replace: HardSwish(x)
    promise: changes-model

  - pass: defaults-only
    match: Gemm(a, b)
    replace: MatMul(a, b)

  - pass: sum-of-all
    match: ReduceSum(Neg(x))
    replace: Neg(ReduceSum(x))

  - pass: carry-root
    match: ReduceSum<...>(Neg(x))
    replace: Neg(ReduceSum<...>(x))

  - pass: carry-named
    match: Relu(p=MaxPool<...>(x))
    replace: MaxPool<p...>(Relu(x))

  - pass: carry-to-another-op
    match: Softmax<...>(x)
    where: opset() >= 13
    replace: Exp(LogSoftmax<...>(x))

  - pass: carry-too-much
    match: Gemm<...>(a, b)
    replace: MatMul<...>(a, b)

  - pass: override
    match: Neg(g=Gemm<alpha=alpha, ...>(a, b))
    replace: Gemm<g..., alpha=-alpha>(a, b)

  - pass: compute-attribute
    match: LeakyRelu<alpha=a>(LeakyRelu<alpha=b>(x))
    where: b > 0
    replace: LeakyRelu<alpha=a * b>(x)

  - pass: attribute-from-constant
    match: PRelu(x, slope:const)
    where: size(slope) == 1 and fits(slope, x)
    replace: LeakyRelu<alpha=number(slope)>(x)

  - pass: set-axes
    match: GlobalAveragePool(x)
    replace: ReduceMean<axes=range(2, rank(x))>(x)

  - pass: by-type
    match: Reciprocal(x)
    where: type(x) in [float16, double]
    replace: 1 / x

  - pass: by-shape
    match: Transpose<perm=[1, 0]>(x)
    where: shape(x)[0] == 1 or shape(x)[-1] == 1
    replace: Reshape(x, [shape(x)[1], shape(x)[0]])

  - pass: by-equal-shapes
    match: Expand(x, Shape(z))
    where: shape(x) == shape(z)
    replace: x
    promise: exact

  - pass: not-unknown
    match: Abs(x)
    where: not shape(x)[0] == 1
    replace: Max(x, -x)

  - pass: by-values
    match: Relu(Mul(x, c:const))
    where: [c > 0, is_float(x)]
    replace: Relu(x) * c

  - pass: by-two-constants
    match: Min(Max(x, lo:const), hi:const)
    where:
      - rank(lo) == 0 and rank(hi) == 0
      - lo <= hi
    replace: Clip(x, lo, hi)

  - pass: new-constant
    match: Div(x, Sqrt(c:const))
    where:
      - scale = Reciprocal(Sqrt(c))
    replace: x * scale

  - pass: halve
    match: Div(x, 2)
    replace: x * 0.5

  - pass: choose
    match: Gemm(a, b, c?)
    replace:
      - product = MatMul(a, b)
      - if(has(c), product + c, product)

  - pass: functions
    match: Add(x, c:const)
    where: is_integer(c) and const(c) and not const(x)
    replace: >
      my.Show<items=list(c), second=c[1], rest=7 % 4, whole=7 // 2, root=sqrt(pow(2, 4)), mode="é",
              small=1e-3>(x, like([1, 2], x))

  - pass: swap-concat
    match: Neg(Concat<axis=axis>(Neg(a), Neg(b)))
    replace: Concat<axis=axis>(a, b)

  - pass: own-op
    match: LeakyRelu<alpha=a>(Add(x, z))
    replace: com.acme.AddLeaky<slope=a, mode="fast", sizes=[1, 2]>(x, z)

  - pass: two-results
    match: y=LayerNormalization<epsilon=e>(sum=Add(a, b):shared, scale:const, bias:const)
    replace: y, sum = com.acme.AddNorm<epsilon=e>(a, b, scale, bias)

  - pass: two-lines
    match: y=Neg(d=Sub(a, b):shared)
    replace:
      - y = Sub(b, a)
      - d = Add(a, Neg(b))

  - pass: outputs
    match: t=TopK<largest=0>(Neg(x), k)
    replace:
      - values, t[1] = TopK(x, k)
      - t = -values

  - pass: required-outputs
    match: ReduceMax<axes=[-1]>(x)
    replace: TopK(x, [1])

  - pass: halves
    match: Slice(x, 0, 2)
    replace:
      - first, _ = Split(x)
      - first

  - pass: two-results-function
    match: y=LayerNormalization<epsilon=e>(sum=Add(a, b):shared, scale:const, bias:const)
    replace: y, sum = com.acme.AddNorm<epsilon=e>(a, b, scale, bias)
    as_function: true
    promise: exact

  - pass: scaled-function
    match: Relu(Mul(x, c:const))
    replace: com.acme.ScaledRelu(x)
    as_function: yes
    once: no

  - pass: function-lacks-input
    match: Relu(Mul(x, z))
    replace: com.acme.MulRelu(x)
    as_function: true

  - pass: call
    match: Sigmoid(x)
    replace: my.F(x)

  - pass: listed
    rules:
      - {name: negations, match: Neg(Neg(x)), replace: x}
      - {match: Abs(Neg(x)), replace: Abs(x)}

  - pass: doubled
    match: Sin(x)
    replace: Sin(2 * x)
    promise: changes-model
    once: true

  - pass: accents
    summary: Négation répétée
    match: Abs(Abs(entrée))
    replace:
      - résultat = Abs(entrée)
      - résultat

  - pass: wrong-sort
    match: Relu(x)
    where: rank(x) + "one" == 2
    replace: x

  - pass: negate-after-align
    match: RoiAlign(Neg(x), boxes, images)
    replace: -RoiAlign(x, boxes, images)

  - pass: log-of-softmax
    match: Log(Softmax<axis=k>(x))
    replace: LogSoftmax<axis=k>(x)
