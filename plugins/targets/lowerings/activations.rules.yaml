# Activations, written with other activations and arithmetic. The pass `decompose` has Gelu, HardSwish, Mish and Swish.
- pass: lower-hard-sigmoid-to-clip
  summary: Writes HardSigmoid as Mul, Add and Clip
  lowering: true
  match: HardSigmoid<alpha=alpha, beta=beta>(x)
  replace: Clip<min=0.0, max=1.0>(x * alpha + beta)

- pass: lower-relu-to-clip
  summary: Writes Relu as a Clip from 0
  lowering: true
  ignores_ties: true
  match: Relu(x)
  where: type(x) != double  # Before opset 11, Clip stops at the largest float.
  replace: Clip<min=0>(x)

- pass: lower-relu-to-max
  summary: Writes Relu as a Max with 0
  lowering: true
  promise: exact
  match: Relu(x)
  where: opset() >= 8  # Max broadcasts from then on.
  replace: Max(x, 0)

- pass: lower-clip-to-min-max
  summary: Writes Clip as Max and Min
  lowering: true
  ignores_ties: true
  match: Clip<min=low, max=high>(x)
  where:
    - opset() >= 8 and (has(low) or has(high))
    - (not has(low) or low > 0 or low <= 0) and (not has(high) or high > 0 or high <= 0)  # Neither is NaN.
  replace:
    - raised = if(has(low), Max(x, Reshape(like(low, x), [])), x)
    - if(has(high), Min(raised, Reshape(like(high, x), [])), raised)

- pass: lower-computed-clip-to-min-max
  summary: Writes a Clip with a computed bound as Max and Min
  lowering: true
  ignores_ties: true
  match: Clip(x, low?, high?)
  where:
    - has(low) and not const(low) or has(high) and not const(high)
    - (not has(low) or rank(low) == 0) and (not has(high) or rank(high) == 0)
  replace:
    - raised = if(has(low), Max(x, low), x)
    - if(has(high), Min(raised, high), raised)

# Relu(x) - Relu(x - high) would cancel for a large x. This form rounds a small x to a unit of `high`.
- pass: lower-clip-to-relu
  summary: Writes a Clip from 0 to at most 8, such as Relu6, as Relu and arithmetic
  lowering: true
  match: Clip<min=0, max=high>(x)
  where:
    - type(x) == float and has(high) and high > 0 and high <= 8
    - top = number(like(high, x))
  replace: Relu(Relu(x) * -1 + top) * -1 + top

- pass: lower-leaky-relu-to-prelu
  summary: Writes LeakyRelu as PRelu
  lowering: true
  ignores_ties: true
  match: LeakyRelu<alpha=alpha>(x)
  replace: PRelu(x, alpha)

- pass: lower-prelu-to-relu
  summary: Writes PRelu with constant slopes as two Relus and arithmetic
  lowering: true
  ignores_ties: true
  match: PRelu(x, slope:const)
  where: is_float(x) and Abs(slope) <= 65504  # 0 times infinity would be NaN.
  replace: Relu(x) + Relu(x * -1) * (slope * -1)

# Exp(x) - 1 loses the digits of a small x, which a large factor would magnify.
- pass: lower-elu-to-exp
  summary: Writes Elu and Selu with Relu and Exp
  lowering: true
  rules:
    - match: Elu<alpha=alpha>(x)
      where: type(x) in [float, double] and alpha >= -16 and alpha <= 16
      replace: Relu(x) + (Exp(Relu(x * -1) * -1) + -1) * alpha
    - match: Selu<alpha=alpha, gamma=gamma>(x)
      where: type(x) in [float, double] and gamma >= -16 and gamma <= 16
      replace: Elu<alpha=alpha>(x) * gamma

- pass: lower-thresholded-relu-to-where
  summary: Writes ThresholdedRelu as Greater and Where
  lowering: true
  promise: exact
  match: ThresholdedRelu<alpha=alpha>(x)
  where: type(x) in [float, double]
  replace: Where(Greater(x, alpha), x, 0)

- pass: lower-sigmoid-to-tanh
  summary: Writes Sigmoid as Tanh and arithmetic
  lowering: true
  match: Sigmoid(x)
  replace: Tanh(x * 0.5) * 0.5 + 0.5

- pass: lower-sigmoid-to-exp
  summary: Writes Sigmoid as Exp and arithmetic
  lowering: true
  match: Sigmoid(x)
  replace: 1 / (Exp(x * -1) + 1)

- pass: lower-tanh-to-sigmoid
  summary: Writes Tanh as Sigmoid and arithmetic
  lowering: true
  match: Tanh(x)
  replace: Sigmoid(x * 2) * 2 + -1

# The polynomial is a minimax fit of atanh(erf(x)). The relative error of the result is below 1e-7, a unit of rounding in
# float. Its leading coefficient is positive, so a large x saturates.
- pass: lower-erf-to-tanh
  summary: Writes Erf of floats as Tanh of a polynomial, to within rounding
  lowering: true
  match: Erf(x)
  where: type(x) == float
  replace:
    - u = x * x
    - high = ((u * 1.41893689e-7 + -5.6690283e-6) * u + 8.76398759e-5) * u + -6.19789612e-4
    - Tanh(x * (((high * u + -1.91826852e-4) * u + 0.102769055) * u + 1.12837927))

- pass: lower-softplus-to-exp
  summary: Writes Softplus with Exp and Log, in the form that cannot overflow
  lowering: true
  match: Softplus(x)
  replace: Relu(x) + Log(Exp(Abs(x) * -1) + 1)

- pass: lower-softsign-to-div
  summary: Writes Softsign as Abs and arithmetic
  lowering: true
  match: Softsign(x)
  replace: x / (Abs(x) + 1)

# Before opset 13 these ops take all axes from `axis` on as one.
- pass: lower-softmax-to-exp
  summary: Writes Softmax and LogSoftmax as reductions, Exp and arithmetic
  lowering: true
  rules:
    - match: Softmax<axis=axis>(x)
      where: axes = if(opset() < 13, range(axis % rank(x), rank(x)), [axis])
      replace:
        - powers = Exp(x - ReduceMax<axes=axes>(x))
        - powers / ReduceSum<axes=axes>(powers)
    - match: LogSoftmax<axis=axis>(x)
      where: axes = if(opset() < 13, range(axis % rank(x), rank(x)), [axis])
      replace:
        - shifted = x - ReduceMax<axes=axes>(x)
        - shifted - Log(ReduceSum<axes=axes>(Exp(shifted)))

- pass: lower-softmax-to-last-axis
  summary: Moves the axis of a Softmax to the end, between two Transposes
  lowering: true
  promise: exact
  match: Softmax<axis=axis>(x)
  where:
    - at = axis % rank(x)
    - last = rank(x) - 1
    - opset() >= 13 and at != last
  replace:
    - swap = [range(0, at)..., last, range(at + 1, last)..., at]
    - Transpose<perm=swap>(Softmax<axis=last>(Transpose<perm=swap>(x)))
