# The ops of ONNX Runtime's own domain that its quantizer and its optimiser write, as standard ones.
repeat: true
passes:
  - pass: microsoft-to-standard
    rules:
      - match: com.microsoft.QuantizeLinear<axis=a>(x, s, z?)
        replace: QuantizeLinear<axis=a>(x, s, z)
      - match: com.microsoft.DequantizeLinear<axis=a>(x, s, z?)
        replace: DequantizeLinear<axis=a>(x, s, z)
      - match: com.microsoft.QLinearAdd(a, sa, za?, b, sb, zb?, s, z?)
        replace: QuantizeLinear<output_dtype=type(a)>(DequantizeLinear(a, sa, za) + DequantizeLinear(b, sb, zb), s, z)
      - match: com.microsoft.QLinearMul(a, sa, za?, b, sb, zb?, s, z?)
        replace: QuantizeLinear<output_dtype=type(a)>(DequantizeLinear(a, sa, za) * DequantizeLinear(b, sb, zb), s, z)
      - match: com.microsoft.QLinearSigmoid(x, sx, zx?, s, z?)
        replace: QuantizeLinear<output_dtype=type(x)>(Sigmoid(DequantizeLinear(x, sx, zx)), s, z)
      - match: com.microsoft.QLinearLeakyRelu<...>(x, sx, zx?, s, z?)
        replace: QuantizeLinear<output_dtype=type(x)>(LeakyRelu<...>(DequantizeLinear(x, sx, zx)), s, z)
      - match: com.microsoft.QLinearSoftmax<axis=a, opset=version>(x, sx, zx?, s, z?)
        where: version >= 13 or a in [-1, rank(x) - 1]
        replace: QuantizeLinear<output_dtype=type(x)>(Softmax<axis=a>(DequantizeLinear(x, sx, zx)), s, z)
      - match: com.microsoft.QLinearAveragePool<channels_last=0, ...>(x, sx, zx?, s, z?)
        replace: QuantizeLinear<output_dtype=type(x)>(AveragePool<...>(DequantizeLinear(x, sx, zx)), s, z)
      - match: com.microsoft.QLinearGlobalAveragePool(x, sx, zx?, s, z?)
        replace: QuantizeLinear<output_dtype=type(x)>(GlobalAveragePool(DequantizeLinear(x, sx, zx)), s, z)

      # One part at a time.
      - match: com.microsoft.QLinearConcat<axis=a>(s, z, x, sx, zx, rest...)
        replace:
          - first = QuantizeLinear(DequantizeLinear(x, sx, zx), s, z)
          - if(size(rest) == 0, first, Concat<axis=a>(first, com.microsoft.QLinearConcat<axis=a>(s, z, rest...)))

      - match: com.microsoft.QGemm<alpha=alpha, transA=ta, transB=tb>(a, sa, za?, b, sb, zb, c?, s?, z?)
        replace:
          - weights = DequantizeLinear<axis=1 - tb>(b, sb, zb)
          - bias = if(has(c), DequantizeLinear<axis=-1>(c, sa * sb * alpha), _)
          - y = Gemm<alpha=alpha, transA=ta, transB=tb>(DequantizeLinear(a, sa, za), weights, bias)
          - if(has(s), QuantizeLinear(y, s, z), y)

      # The weights are transposed. The input and the state stay in float, where ONNX Runtime rounds them to 8 bits.
      - match: >-
          r=com.microsoft.DynamicQuantizeLSTM<direction=direction, hidden_size=hidden, input_forget=forgets>
          (x, w, u, b?, lengths?, h?, c?, peepholes?, sw, zw, su, zu)[*]
        where: not has(peepholes) and (not has(forgets) or forgets == 0)
        replace:
          - along = [shape(w)[0], 1, -1]
          - weights = (Cast<to=float>(w) - Cast<to=float>(Reshape(zw, along))) * Reshape(sw, along)
          - recurrence = (Cast<to=float>(u) - Cast<to=float>(Reshape(zu, along))) * Reshape(su, along)
          - >-
            r[0], r[1], r[2] = LSTM<direction=direction, hidden_size=hidden>
            (x, Transpose<perm=[0, 2, 1]>(weights), Transpose<perm=[0, 2, 1]>(recurrence), b, lengths, h, c)

      # A byte holds two codes, the low half first.
      - match: >-
          com.microsoft.MatMulNBits<K=k, N=n, bits=4, block_size=block, accuracy_level=_>
          (x, packed:const, s:const, z:const?, order?, bias?)
        where:
          - not has(order) and k % block == 0
          - not has(z) or type(z) == uint8
        replace:
          - codes = Reshape(Mod(Reshape(packed, [-1, 1]) / [1, 16], 16), [n, k])
          - zeros = if(has(z), Reshape(Mod(Reshape(z, [-1, 1]) / [1, 16], 16), [n, -1]), Expand(8, [n, k // block]))
          - zero_point = Cast<to=uint4>(Slice(zeros, [0], [k // block], [1]))
          - weights = DequantizeLinear<axis=1, block_size=block>(Cast<to=uint4>(codes), Reshape(s, [n, -1]), zero_point)
          - y = MatMul(x, Transpose(weights))
          - if(has(bias), y + bias, y)

      - match: com.microsoft.Gelu(x)
        replace: Gelu(x)
      - match: com.microsoft.BiasGelu(x, bias)
        replace: Gelu(x + bias)
      - match: com.microsoft.FastGelu(x, bias?)
        replace: Gelu<approximate="tanh">(if(has(bias), x + bias, x))
      - match: com.microsoft.QuickGelu<alpha=alpha>(x)
        replace: x * Sigmoid(x * alpha)
      - match: SimplifiedLayerNormalization<axis=a, epsilon=epsilon>(x, scale)
        where: type(x) == type(scale)
        replace:
          - wide = if(type(x) == float16, Cast<to=float>(x), x)
          - Cast<to=type(x)>(wide / Sqrt(ReduceMean<axes=range(a % rank(x), rank(x))>(wide * wide) + epsilon)) * scale
      - match: y=com.microsoft.SkipLayerNormalization<epsilon=epsilon>(x, skip, scale, shift?, bias?)
        replace:
          - sum = if(has(bias), x + skip + bias, x + skip)
          - y[3] = sum
          - y = LayerNormalization<epsilon=epsilon>(sum, scale, shift)
