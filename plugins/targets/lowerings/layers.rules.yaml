# Matrix products, convolutions and pools, in the forms that accelerators take.
- pass: lower-gemm-to-matmul
  summary: Writes Gemm as MatMul and arithmetic
  lowering: true
  ignores_ties: true
  match: Gemm<alpha=alpha, beta=beta, transA=flips_a, transB=flips_b>(a, b, c?)
  where: is_float(a)
  replace:
    - plain = MatMul(if(flips_a != 0, Transpose(a), a), if(flips_b != 0, Transpose(b), b))
    - scaled = if(alpha == 1, plain, plain * alpha)
    - if(has(c) and beta != 0, scaled + if(beta == 1, c, c * beta), scaled)

- pass: lower-matmul-to-gemm
  summary: Writes a MatMul with a matrix as Gemm
  lowering: true
  ignores_ties: true
  match: y=MatMul(a, b)
  where: is_float(a) and rank(b) == 2 and (rank(a) == 2 or size(a) > 0 and size(y) > 0)
  replace: if(rank(a) == 2, Gemm(a, b), Reshape(Gemm(Reshape(a, [-1, shape(b)[0]]), b), shape(y)))

# Each row becomes an image of one pixel.
- pass: lower-matmul-to-conv
  summary: Writes a MatMul with constant weights as a 1x1 Conv
  lowering: true
  ignores_ties: true
  match: y=MatMul(a, w:const)
  where: type(a) in [float, float16] and rank(w) == 2 and size(w) > 0 and (rank(a) == 2 or size(y) > 0)
  replace:
    - filters = Reshape(Transpose(w), [shape(w)[1], shape(w)[0], 1, 1])
    - rows = Conv<kernel_shape=[1, 1]>(Reshape(a, [-1, shape(w)[0], 1, 1]), filters)
    - if(rank(a) == 2, Flatten(rows), Reshape(rows, shape(y)))

- pass: lower-conv-bias-to-add
  summary: Moves the bias of a Conv or a ConvTranspose into an Add
  lowering: true
  ignores_ties: true
  rules:
    - match: Conv<...>(x, w, b)
      replace: Conv<...>(x, w) + Unsqueeze<axes=range(1, rank(x) - 1)>(b)
    - match: ConvTranspose<...>(x, w, b)
      replace: ConvTranspose<...>(x, w) + Unsqueeze<axes=range(1, rank(x) - 1)>(b)

- pass: lower-conv-pads-to-pad
  summary: Moves the padding of a 2-D Conv into a Pad
  lowering: true
  ignores_ties: true
  match: Conv<auto_pad="NOTSET", pads=p, ...>(x, w, b?)
  where: rank(x) == 4 and has(p) and p >= 0 and not (p == 0)
  replace: Conv<..., pads=_>(Pad<pads=[0, 0, p[0], p[1], 0, 0, p[2], p[3]]>(x), w, b)

# The padding on an axis is what the windows cover beyond the image. SAME_UPPER puts an odd pixel at the end.
- pass: lower-auto-pad
  summary: Spells out the SAME padding of a 2-D Conv or pool on a fixed image
  lowering: true
  promise: exact
  rules:
    - match: y=Conv<auto_pad=mode, strides=given_strides, dilations=given, ...>(x, w, b?)
      where:
        - mode in ["SAME_UPPER", "SAME_LOWER"] and rank(x) == 4 and slice(shape(x), 2, 4) > 0
        - strides = if(has(given_strides), given_strides, [1, 1])
        - dilations = if(has(given), given, [1, 1])
        - high = (shape(y)[2] - 1) * strides[0] + (shape(w)[2] - 1) * dilations[0] + 1 - shape(x)[2]
        - wide = (shape(y)[3] - 1) * strides[1] + (shape(w)[3] - 1) * dilations[1] + 1 - shape(x)[3]
        - &covers high >= 0 and wide >= 0
        - &odd odd = if(mode == "SAME_LOWER", 1, 0)
        - &pads pads = [(high + odd) // 2, (wide + odd) // 2, (high + 1 - odd) // 2, (wide + 1 - odd) // 2]
      replace: Conv<..., auto_pad=_, pads=pads>(x, w, b)
    - match: y=MaxPool<auto_pad=mode, strides=given, kernel_shape=kernel>(x)
      where: &same-pool
        - mode in ["SAME_UPPER", "SAME_LOWER"] and rank(x) == 4 and slice(shape(x), 2, 4) > 0
        - strides = if(has(given), given, [1, 1])
        - high = (shape(y)[2] - 1) * strides[0] + kernel[0] - shape(x)[2]
        - wide = (shape(y)[3] - 1) * strides[1] + kernel[1] - shape(x)[3]
        - *covers
        - *odd
        - *pads
      replace: MaxPool<strides=strides, kernel_shape=kernel, pads=pads>(x)
    - match: y=AveragePool<auto_pad=mode, strides=given, kernel_shape=kernel, count_include_pad=counts>(x)
      where: *same-pool
      replace: AveragePool<strides=strides, kernel_shape=kernel, pads=pads, count_include_pad=counts>(x)

- pass: lower-1d-to-2d
  summary: Writes a convolution or a pool over one axis as one over an image of height 1
  lowering: true
  ignores_ties: true
  rules:
    - match: Conv<kernel_shape=_, strides=s, dilations=d, pads=p, ...>(x, w, b?)
      where: &one-axis
        - rank(x) == 3
        - strides = if(has(s), [1, s[0]], _)
        - dilations = if(has(d), [1, d[0]], _)
        - pads = if(has(p), [0, p[0], 0, p[1]], _)
        - image = Unsqueeze<axes=[2]>(x)
      replace: >-
        Squeeze<axes=[2]>(Conv<..., kernel_shape=_, strides=strides, dilations=dilations, pads=pads>(
        image, Unsqueeze<axes=[2]>(w), b))
    - match: ConvTranspose<kernel_shape=_, strides=s, dilations=d, pads=p, output_padding=more, group=group>(x, w, b?)
      where: *one-axis
      replace: >-
        Squeeze<axes=[2]>(ConvTranspose<strides=strides, dilations=dilations, pads=pads, group=group,
        output_padding=if(has(more), [0, more[0]], _)>(image, Unsqueeze<axes=[2]>(w), b))
    - match: MaxPool<kernel_shape=kernel, strides=s, dilations=d, pads=p, ...>(x)
      where: *one-axis
      replace: Squeeze<axes=[2]>(MaxPool<..., kernel_shape=[1, kernel[0]], strides=strides, dilations=dilations, pads=pads>(image))
    - match: AveragePool<kernel_shape=kernel, strides=s, dilations=d, pads=p, ...>(x)
      where: *one-axis
      replace: Squeeze<axes=[2]>(AveragePool<..., kernel_shape=[1, kernel[0]], strides=strides, dilations=dilations, pads=pads>(image))

- pass: lower-average-pool-to-conv
  summary: Writes a 2-D AveragePool whose windows all count alike as a depthwise Conv
  lowering: true
  match: AveragePool<kernel_shape=kernel, strides=strides, pads=pads, count_include_pad=counts>(x)
  where:
    - type(x) == float and rank(x) == 4 and shape(x)[1] > 0
    - shape(x)[2] >= kernel[0] and shape(x)[3] >= kernel[1]
    - counts == 1 or not has(pads) or pads == 0
    - filters = Expand(like(1 / product(kernel), x), [shape(x)[1], 1, kernel...])
  replace: Conv<kernel_shape=kernel, strides=strides, pads=pads, group=shape(x)[1]>(x, filters)

# The channels become the height of an image, so that a pool takes the mean of the squares in each window.
- pass: lower-lrn-to-pool
  summary: Writes LRN of a fixed shape with AveragePool and Pow
  lowering: true
  match: LRN<size=window, alpha=alpha, beta=beta, bias=bias>(x)
  where: type(x) == float and size(x) > 0 and bias >= 1e-6 and alpha >= 0 and beta >= 0 and beta <= 4
  replace:
    - squares = Reshape(x * x, [shape(x)[0], 1, shape(x)[1], -1])
    - means = AveragePool<kernel_shape=[window, 1], pads=[(window - 1) // 2, 0, window // 2, 0], count_include_pad=1>(squares)
    - x * Pow(Reshape(means, shape(x)) * alpha + bias, like(-beta, x))
