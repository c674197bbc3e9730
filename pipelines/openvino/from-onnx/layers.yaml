# Layers of networks, losses, signals and random numbers.
repeat: true
passes:
  - lower-gemm-to-matmul
  - pass: layers-to-primitives
    rules:
      - match: MeanVarianceNormalization<axes=axes>(x)
        replace: MVN<eps=1e-9, eps_mode="OUTSIDE_SQRT">(x, axes)
      - match: LpNormalization<axis=a, p=p>(x)
        replace:
          - norm = if(p == 1, ReduceL1<axes=[a]>(x), ReduceL2<axes=[a]>(x))
          - Where(Equal(norm, 0), 0, x / norm)

      # With the padding in the image, a window counts it but not what hangs over the end. There may be one window more.
      - match: >-
          AveragePool<ceil_mode=1, count_include_pad=1, pads=pads, kernel_shape=kernel, strides=strides,
          dilations=dilations, ...>(x)
        where: has(pads) and not pads == 0
        replace:
          - axes = range(2, rank(x))
          - pooled = AveragePool<..., count_include_pad=0, pads=_>(Pad(x, pads, _, axes))
          - windows = MaxPool<ceil_mode=1, pads=pads, kernel_shape=kernel, strides=strides, dilations=dilations>(x)
          - Slice(pooled, Expand(0, [size(axes)]), Shape<start=2>(windows), axes)
      - match: >-
          LpPool<p=p, ceil_mode=0, kernel_shape=kernel, strides=strides, dilations=dilations, pads=pads,
          auto_pad=padding>(x)
        replace:
          - >-
            mean = AveragePool<count_include_pad=1, kernel_shape=kernel, strides=strides, dilations=dilations,
            pads=pads, auto_pad=padding>(Pow(Abs(x), p))
          - Pow(mean * number(ReduceProd(kernel)), 1 / p)
      - match: GlobalLpPool<p=p>(x)
        replace: Pow(ReduceSum<axes=range(2, rank(x))>(Pow(Abs(x), p)), 1 / p)

      - match: y=Dropout<...>(x, ratio?, training?)[*]
        where: not has(training) or training == 0
        replace:
          - y[1] = Expand(Cast<to=bool>(1), Shape(x))
          - y[0] = x

      - match: AffineGrid<align_corners=aligns>(theta, extents)
        where: size(extents) == 4
        replace:
          - height = Cast<to=type(theta)>(Gather(extents, 2))
          - width = Cast<to=type(theta)>(Gather(extents, 3))
          - rows = (2 * Range(0, height, 1) + 1 - height) / Max(height - aligns, 1)
          - columns = (2 * Range(0, width, 1) + 1 - width) / Max(width - aligns, 1)
          - terms = Unsqueeze(theta, [1, 2])
          - across = Gather<axis=-1>(terms, 0) * Unsqueeze(columns, [1])
          - across + Gather<axis=-1>(terms, 1) * Unsqueeze(rows, [1, 2]) + Gather<axis=-1>(terms, 2)

  - pass: losses-to-primitives
    rules:
      - match: y=SoftmaxCrossEntropyLoss<...>(x, labels, w?)[*]
        replace:
          - logs = LogSoftmax<axis=1>(x)
          - y[1] = logs
          - y[0] = NegativeLogLikelihoodLoss<...>(logs, labels, w)
      - match: NegativeLogLikelihoodLoss<ignore_index=ignored, reduction=reduction>(x, labels, w?)
        replace:
          - skips = if(has(ignored), Equal(labels, ignored), Less(labels, labels))
          - classes = Where(skips, 0, labels)
          - weights = Where(skips, 0, if(has(w), Gather(w, classes), like(1, x)))
          - losses = Where(skips, 0, -Squeeze(GatherElements<axis=1>(x, Unsqueeze(classes, [1])), [1]) * weights)
          - sum = ReduceSum<keepdims=0>(losses)
          - if(reduction == "none", losses, if(reduction == "sum", sum, sum / ReduceSum<keepdims=0>(weights)))

  - pass: signals-to-primitives
    rules:
      - match: STFT<onesided=half>(x, step, window?, length?)
        replace:
          - signal = if(rank(x) == 2, Unsqueeze(x, [2]), x)
          - n = if(has(window), Gather(Shape(window), 0), Cast<to=int64>(Reshape(length, [])))
          - starts = Range(0, Gather(Shape(x), 1) - n + 1, Cast<to=int64>(Reshape(step, [])))
          - frames = Gather<axis=1>(signal, Unsqueeze(starts, [1]) + Range(0, n, 1))
          - DFT<onesided=half, axis=2>(if(has(window), frames * Unsqueeze(window, [1]), frames))
      - match: DFT<onesided=0, axis=a, inverse=inverse>(x, length?)
        where: shape(x)[-1] == 1
        replace: DFT<axis=a, inverse=inverse>(Pad(x, [0, 1], _, [-1]), length)

      - match: y=HannWindow<periodic=periodic, output_datatype=_>(n)
        replace:
          - count = Cast<to=float>(n)
          - Cast<to=type(y)>(0.5 - 0.5 * Cos(Range(0, count, 1) * 6.283185307179586 / (count - 1 + periodic)))
      - match: y=HammingWindow<periodic=periodic, output_datatype=_>(n)
        replace:
          - count = Cast<to=float>(n)
          - Cast<to=type(y)>(25 / 46 - 21 / 46 * Cos(Range(0, count, 1) * 6.283185307179586 / (count - 1 + periodic)))
      - match: y=BlackmanWindow<periodic=periodic, output_datatype=_>(n)
        replace:
          - count = Cast<to=float>(n)
          - angle = Range(0, count, 1) * 6.283185307179586 / (count - 1 + periodic)
          - Cast<to=type(y)>(0.42 - 0.5 * Cos(angle) + 0.08 * Cos(2 * angle))

  - pass: random-to-uniform
    rules:
      - match: RandomUniform<shape=extents, dtype=dtype, low=low, high=high, seed=seed>()
        replace: RandomUniformLike<dtype=dtype, low=low, high=high, seed=seed>(Expand(0.0, extents))
      - match: RandomNormal<shape=extents, dtype=dtype, mean=mean, scale=scale, seed=seed>()
        replace: RandomNormalLike<dtype=dtype, mean=mean, scale=scale, seed=seed>(Expand(0.0, extents))
      # Box and Muller's transform.
      - match: y=RandomNormalLike<mean=mean, scale=scale, seed=seed, dtype=_>(x)
        replace:
          - radius = Sqrt(-2 * Log(Max(RandomUniformLike<dtype=float, seed=seed>(x), 1e-30)))
          - angle = RandomUniformLike<dtype=float, high=6.283185307179586, seed=if(has(seed), -seed - 0.5, _)>(x)
          - Cast<to=type(y)>(radius * Cos(angle) * scale + mean)
