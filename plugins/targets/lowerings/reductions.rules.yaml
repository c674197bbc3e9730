# Reductions and global pools, written with each other and with matrix products.

# tf2onnx sets this attribute on every ReduceSum, and the rules below take only its default.
- pass: lower-noop-with-empty-axes
  summary: Drops noop_with_empty_axes from a ReduceSum that has axes
  lowering: true
  promise: exact
  match: ReduceSum<axes=axes, keepdims=keeps, noop_with_empty_axes=1>(x)
  where: has(axes) and size(axes) > 0
  replace: ReduceSum<axes=axes, keepdims=keeps>(x)

- pass: lower-mean-to-global-pool
  summary: Writes a ReduceMean over the axes of an image as GlobalAveragePool
  lowering: true
  ignores_ties: true
  match: ReduceMean<axes=axes, keepdims=keeps>(x)
  where:
    - type(x) in [float, float16] and rank(x) > 2 and shape(x)[1] > 0 and keeps in [0, 1] and size(axes) == rank(x) - 2
    - list(Mod(axes, rank(x))) in [range(2, rank(x)), [3, 2]]
  replace:
    - pooled = GlobalAveragePool(x)
    - if(keeps == 1, pooled, Reshape(pooled, [0, 0]))

# Adjacent axes are viewed as the height of an image: [before, 1, reduced, after].
- pass: lower-reduction-to-pool
  summary: Writes ReduceMean and ReduceMax over adjacent axes of a fixed shape as pools
  lowering: true
  ignores_ties: true
  rules:
    - match: y=ReduceMean<axes=given, keepdims=_>(x)
      where: &adjacent-axes
        - type(x) in [float, float16] and size(x) > 0 and rank(x) > 0
        - axes = Mod(if(has(given), given, range(0, rank(x))), rank(x))
        - size(axes) > 0
        - first = number(ReduceMin<keepdims=0>(axes))
        - end = number(ReduceMax<keepdims=0>(axes)) + 1
        - count = product(slice(shape(x), first, end))
        - count * size(y) == size(x)
        - image = Reshape(x, [product(slice(shape(x), 0, first)), 1, count, -1])
      replace: Reshape(AveragePool<kernel_shape=[count, 1]>(image), shape(y))
    - match: y=ReduceMax<axes=given, keepdims=_>(x)
      where: *adjacent-axes
      replace: Reshape(MaxPool<kernel_shape=[count, 1]>(image), shape(y))

- pass: lower-mean-to-sum
  summary: Writes ReduceMean as ReduceSum and Mul
  lowering: true
  match: y=ReduceMean<...>(x)
  where: type(x) in [float, double] and size(x) > 0
  replace: ReduceSum<...>(x) * (size(y) / size(x))

- pass: lower-sum-to-mean
  summary: Writes ReduceSum as ReduceMean and Mul
  lowering: true
  match: y=ReduceSum<...>(x)
  where: type(x) in [float, double] and size(x) > 0
  replace: ReduceMean<...>(x) * (size(x) // size(y))

- pass: lower-sum-to-matmul
  summary: Writes a ReduceSum over the last axis as a MatMul with ones
  lowering: true
  ignores_ties: true
  match: ReduceSum<axes=axes, keepdims=keeps>(x)
  where: is_float(x) and size(axes) == 1 and axes[0] in [-1, rank(x) - 1] and keeps in [0, 1] and shape(x)[-1] > 0
  replace:
    - sums = MatMul(x, Expand(like(1, x), [shape(x)[-1], 1]))
    - if(keeps == 1, sums, Squeeze<axes=[rank(x) - 1]>(sums))

- pass: lower-reduction-to-sum
  summary: Writes ReduceL1, ReduceL2, ReduceSumSquare and ReduceLogSum with ReduceSum
  lowering: true
  rules:
    - {match: ReduceL1<...>(x), where: is_float(x), replace: ReduceSum<...>(Abs(x))}
    - {match: ReduceL2<...>(x), where: "type(x) in [float, double]", replace: Sqrt(ReduceSum<...>(x * x))}
    - {match: ReduceSumSquare<...>(x), where: is_float(x), replace: ReduceSum<...>(x * x)}
    - {match: ReduceLogSum<...>(x), where: "type(x) in [float, double]", replace: Log(ReduceSum<...>(x))}

- pass: lower-reduce-min-to-max
  summary: Writes ReduceMin as the negated ReduceMax of the negated input
  lowering: true
  promise: exact
  match: ReduceMin<...>(x)
  where: is_float(x)
  replace: ReduceMax<...>(x * -1) * -1

- pass: lower-global-pool-to-pool
  summary: Writes a global pool of a fixed image as a pool with one window
  lowering: true
  ignores_ties: true
  rules:
    - match: GlobalAveragePool(x)
      where: &whole-image
        - extents = slice(shape(x), 2, rank(x))
        - rank(x) > 2 and extents > 0
      replace: AveragePool<kernel_shape=extents>(x)
    - match: GlobalMaxPool(x)
      where: *whole-image
      replace: MaxPool<kernel_shape=extents>(x)

- pass: lower-global-pool-to-reduction
  summary: Writes a global pool as a reduction
  lowering: true
  ignores_ties: true
  rules:
    - {match: GlobalAveragePool(x), where: rank(x) > 2, replace: "ReduceMean<axes=range(2, rank(x))>(x)"}
    - {match: GlobalMaxPool(x), where: rank(x) > 2, replace: "ReduceMax<axes=range(2, rank(x))>(x)"}
