# Each rule is wrong on purpose, and `graft check` must refute it.

# Wrong for NaN or infinity.

- pass: not-less
  match: Not(Less(a, b))
  replace: GreaterOrEqual(a, b)
  promise: exact
  once: true

- pass: sub-self
  match: Sub(x, x)
  replace: Expand(like(0, x), Shape(x))
  promise: exact
  once: true

- pass: drop-nan-guard
  match: Where(IsNaN(x), 0, x)
  replace: x
  promise: exact
  once: true

# Wrong for large values, ties or zeros.

- pass: naive-softmax
  match: Softmax(x)
  replace: Exp(x) / ReduceSum<axes=[-1]>(Exp(x))
  promise: rounding
  once: true

- pass: tanh-by-exp
  match: Tanh(x)
  replace: (Exp(2 * x) - 1) / (Exp(2 * x) + 1)
  promise: rounding
  once: true

- pass: drop-cast-pair
  match: Cast<to=int32>(Cast<to=float>(x))
  replace: x
  promise: exact
  once: true

- pass: drop-norm-epsilon
  match: Div(x, Sqrt(Add(ReduceMean<axes=[-1]>(Mul(x, x)), e:const)))
  where: e < 1e-5
  replace: x / Sqrt(ReduceMean<axes=[-1]>(x * x))
  promise: rounding
  once: true

- pass: softplus-naive
  match: Softplus(x)
  replace: Log(Exp(x) + 1)
  promise: rounding
  once: true

- pass: round-by-floor
  match: Round(x)
  replace: Floor(x + 0.5)
  promise: exact
  once: true

- pass: through-float
  match: Cast<to=int32>(Cast<to=float>(x))
  where: type(x) == int32
  replace: x
  promise: exact
  once: true

- pass: abs-by-sqrt
  match: Abs(x)
  where: type(x) == float
  replace: Sqrt(x * x)
  promise: rounding
  once: true

- pass: log-softmax
  match: LogSoftmax(x)
  where: opset() >= 13
  replace: Log(Softmax(x))
  promise: rounding
  once: true

- pass: argmax-neg
  match: ArgMax<axis=0, select_last_index=_>(Neg(x))
  where: type(x) == float
  replace: ArgMin<axis=0>(x)
  promise: rounding
  once: true

# Wrong for an empty tensor or some sizes.

- pass: reshape-minus-one
  match: Flatten(x)
  replace: Reshape(x, [0, -1])
  promise: exact
  once: true

- pass: sum-as-mean
  match: ReduceSum<axes=[0]>(x)
  replace: ReduceMax<axes=[0]>(x) * 0 + ReduceSum<axes=[0]>(x)
  promise: rounding
  once: true

- pass: slice-to-512
  match: Slice<starts=[0], ends=e, axes=[0]>(x)
  where: e >= 512
  replace: x
  promise: exact
  once: true

- pass: wide-channel
  match: Relu(x)
  where: rank(x) == 2 and shape(x)[1] == 768
  replace: Abs(x)
  promise: exact
  once: true

# Wrong for some element types.

- pass: div-distributes
  match: Div(Add(a, b), c:const)
  replace: a / c + b / c
  promise: rounding
  once: true

- pass: abs-of-square
  match: Abs(Mul(x, x))
  replace: x * x
  promise: exact
  once: true

- pass: neg-max
  match: Neg(Max(Neg(a), Neg(b)))
  replace: Min(a, b)
  promise: exact
  once: true

- pass: mod-by-div
  match: Mod<fmod=_>(a, c:const)
  replace: a - a / c * c
  promise: exact
  once: true

# Wrong for some axes or ranks.

- pass: gather-negative-index
  match: Gather(Concat<axis=0>(a, b), i:const)
  where: i < shape(a)[0] and has(b)
  replace: Gather(a, i)
  promise: exact
  once: true

- pass: transpose-of-product
  match: Transpose(MatMul(a, b))
  replace: MatMul(Transpose(b), Transpose(a))
  promise: rounding
  once: true

# Wrong for some broadcasts.

- pass: sum-distributes
  match: ReduceSum<axes=[0]>(Add(a, b))
  replace: ReduceSum<axes=[0]>(a) + ReduceSum<axes=[0]>(b)
  promise: rounding
  once: true

- pass: conv-scale-axis
  match: Mul(Conv(x, w:const), k:const)
  where: size(k) == shape(w)[0]
  replace: Conv(x, w * Reshape(k, [-1, 1, 1, 1]))
  promise: rounding
  once: true

- pass: broadcast
  match: Sub(Add(a, b), b)
  replace: Identity(a)
  once: true

# Wrong for some attributes, constants or opsets.

- pass: scale-through-maxpool
  match: p=MaxPool<...>(Mul(x, k:const))
  where: size(k) == 1
  replace: MaxPool<p...>(x) * k
  promise: exact
  once: true

- pass: softmax-opset-11
  match: Softmax<axis=1>(Transpose<perm=[0, 2, 1]>(x))
  replace: Transpose<perm=[0, 2, 1]>(Softmax<axis=2>(x))
  promise: rounding
  once: true

- pass: layer-norm-epsilon
  match: LayerNormalization<...>(x, s)
  replace: (x - ReduceMean<axes=[-1]>(x)) / Sqrt(ReduceMean<axes=[-1]>(Pow(x - ReduceMean<axes=[-1]>(x), 2)) + 1e-5) * s
  promise: rounding
  once: true

- pass: pad-maxpool
  match: p=MaxPool<kernel_shape=[2, 2]>(Pad<pads=[0, 0, 1, 1, 0, 0, 1, 1]>(x))
  replace: MaxPool<kernel_shape=[2, 2], pads=[1, 1, 1, 1]>(x)
  promise: exact
  once: true

- pass: shift-into-conv
  match: c=Conv<...>(Add(x, k:const), w:const)
  where: size(k) == 1 and rank(k) == 0 and rank(w) == 4
  replace: Conv<c...>(x, w, ReduceSum<axes=[1, 2, 3], keepdims=0>(w * k))
  promise: rounding
  once: true

- pass: gemm-beta
  match: Add(g=Gemm<...>(a, b, c:const), d:const)
  where: is_float(a) and fits(d, c)
  replace: Gemm<g...>(a, b, c + d)
  promise: rounding
  once: true

- pass: reshape-reshape
  match: Reshape(Reshape(x, _), s:const)
  replace: Reshape(x, s)
  promise: exact
  once: true

- pass: gelu-tanh
  match: Gelu(x)
  replace: 'Gelu<approximate="tanh">(x)'
  promise: rounding
  once: true

- pass: ceil-pool
  match: p=MaxPool<kernel_shape=[2], strides=[2], ceil_mode=_>(x)
  replace: MaxPool<kernel_shape=[2], strides=[2]>(x)
  promise: exact
  once: true

# Wrong for a small channel beside a large one.

- pass: flush-small-scale
  match: Mul(x, k:const)
  replace: Mul(x, Where(Less(Abs(k), like(0.01, k)), like(0, k), k))
  promise: rounding
  once: true

# Wrong for equal operands.

- pass: equal-inputs
  match: Not(Greater(a, b))
  replace: Less(a, b)
  once: true

# Wrong for some attributes.

- pass: negative-slope
  match: LeakyRelu<alpha=a>(LeakyRelu<alpha=b>(x))
  replace: LeakyRelu<alpha=a * b>(x)
  once: true

# Wrong for some constants.

- pass: sign-of-constant
  match: Relu(Mul(x, c:const))
  replace: Relu(x) * c
  once: true
