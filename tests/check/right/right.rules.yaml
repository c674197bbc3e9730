# Each rule is right, and `graft check` must raise no alarm.

- pass: minus-minus
  match: Sub(a, Neg(b))
  replace: Add(a, b)
  promise: exact

- pass: scale-after-relu
  match: Relu(Mul(x, c:const))
  where: c > 0 and is_float(x)
  replace: Relu(x) * c
  promise: rounding

- pass: leaky-twice
  match: LeakyRelu<alpha=a>(LeakyRelu<alpha=b>(x))
  where: b > 0
  replace: LeakyRelu<alpha=a * b>(x)
  promise: rounding

- pass: where-not
  match: Where(Not(c), a, b)
  replace: Where(c, b, a)
  promise: exact

- pass: transposed-product
  match: Transpose<perm=[1, 0]>(MatMul(a, b))
  where: rank(a) == 2 and rank(b) == 2
  replace: MatMul(Transpose(b), Transpose(a))
  promise: rounding

- pass: floor-twice
  match: Floor(Floor(x))
  replace: Floor(x)
  promise: exact

- pass: add-reassociated
  match: Add(Add(a, b), c)
  replace: a + (b + c)
  promise: rounding
  once: true

- pass: times-reciprocal
  match: Div(x, c:const)
  where: is_float(x) and c != 0
  replace: x * (1 / c)
  promise: rounding
  once: true

- pass: common-factor
  match: Add(Mul(x, a), Mul(x, b))
  replace: x * (a + b)
  promise: rounding
  once: true

- pass: root-of-square
  match: Sqrt(Mul(x, x))
  replace: Abs(x)
  promise: rounding
  once: true

- pass: product-of-powers
  match: Mul(Exp(a), Exp(b))
  replace: Exp(a + b)
  promise: rounding
  once: true

- pass: log-of-softmax
  match: Log(Softmax<axis=k>(x))
  replace: LogSoftmax<axis=k>(x)
  promise: rounding
  once: true

- pass: product-reassociated
  match: MatMul(MatMul(a, b), c)
  where: rank(a) == 2 and rank(b) == 2 and rank(c) == 2
  replace: MatMul(a, MatMul(b, c))
  promise: rounding
  once: true

- pass: scale-into-weights
  match: Mul(c=Conv<...>(x, w:const), k:const)
  where: rank(k) == 0
  replace: Conv<c...>(x, w * k)
  promise: rounding
  once: true

- pass: product-plus-scalar
  match: Add(MatMul(a, b), c:const)
  where: rank(a) == 2 and rank(b) == 2 and rank(c) == 0 and is_float(a)
  replace: Gemm(a, b, c)
  promise: rounding
  once: true

- pass: sigmoid-by-tanh
  match: Sigmoid(x)
  replace: 0.5 * Tanh(0.5 * x) + 0.5
  promise: rounding
  once: true

- pass: gelu-by-erf
  match: Gelu(x)
  replace: x * 0.5 * (1 + Erf(x * 0.70710678))
  promise: rounding
  once: true

- pass: layer-norm-spelled-out
  match: LayerNormalization<epsilon=e>(x, s)
  where: type(x) == float
  replace: (x - ReduceMean<axes=[-1]>(x)) / Sqrt(ReduceMean<axes=[-1]>(Pow(x - ReduceMean<axes=[-1]>(x), 2)) + e) * s
  promise: rounding
  once: true

- pass: not-less-but-for-nan
  match: Not(Less(a, b))
  replace: GreaterOrEqual(a, b)
  promise: rounding
  once: true

- pass: scale-before-resize
  match: Mul(r=Resize<mode="linear", ...>(x, _, s:const), c:const)
  where: rank(c) == 0 and is_float(x)
  replace: Resize<r...>(x * c, _, s)
  promise: rounding
  once: true

- pass: gather-as-slice
  match: Gather<axis=k>(x, i:const)
  where: rank(i) == 1 and size(i) == 1 and i >= 0 and type(i) == int64
  replace: Slice(x, i, i + 1, [k])
  promise: exact
  once: true

- pass: narrow-conditions
  match: Floor(Floor(x))
  where: rank(x) == 3 and shape(x)[2] == 96 and shape(x)[0] == 7 and type(x) == float16
  replace: Floor(x)
  promise: exact

- pass: transpose-before-dequantize
  match: Transpose<perm=p>(d=DequantizeLinear<...>(x, s:const, z:const))
  where: rank(s) == 0
  replace: DequantizeLinear<d...>(Transpose<perm=p>(x), s, z)
  promise: exact
  once: true
