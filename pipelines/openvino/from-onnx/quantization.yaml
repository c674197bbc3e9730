# Quantization in the forms from which OpenVINO makes its integer kernels: FakeQuantize and Convert for QuantizeLinear,
# and Convert, Subtract and Multiply for DequantizeLinear. `DequantizeLinear(x, 1.0)` is written as that Convert. Unlike
# a Cast it is not folded, so weights stay as small as they are.
repeat: true
passes:
  - pass: integer-ops-to-qdq
    rules:
      - match: QLinearMatMul(a, sa, za, b, sb, zb, s, z)
        where: rank(sa) <= 1 and rank(sb) <= 1
        replace:
          - left = DequantizeLinear<axis=-2>(a, Cast<to=float>(sa), za)
          - right = DequantizeLinear<axis=-1>(b, Cast<to=float>(sb), zb)
          - QuantizeLinear(MatMul(left, right), Cast<to=float>(s), z)
      - match: QLinearConv<...>(x, sx, zx, w, sw, zw, s, z, b?)
        replace:
          - bias = if(has(b), DequantizeLinear<axis=0>(b, sx * sw), _)
          - QuantizeLinear(Conv<...>(DequantizeLinear(x, sx, zx), DequantizeLinear<axis=0>(w, sw, zw), bias), s, z)

      # OpenVINO sums in float, which is exact up to 2^24.
      - match: MatMulInteger(a, b, za?, zb?)
        replace:
          - left = DequantizeLinear(a, 1.0)
          - right = DequantizeLinear(b, 1.0)
          - rows = if(has(za) and rank(za) == 1 and size(za) != 1, Unsqueeze(za, [1]), za)
          - x = if(has(za), left - DequantizeLinear(rows, 1.0), left)
          - Cast<to=int32>(MatMul(x, if(has(zb), right - DequantizeLinear(zb, 1.0), right)))
      - match: ConvInteger<...>(x, w, zx?, zw?)
        replace:
          - weights = DequantizeLinear<axis=0>(w, if(has(zw), Expand(1.0, Shape(zw)), 1.0), zw)
          - Cast<to=int32>(Conv<...>(DequantizeLinear(x, 1.0, zx), weights))

      - match: y=DynamicQuantizeLinear(x)[*]
        replace:
          - low = Min(ReduceMin<keepdims=0>(x), 0)
          - span = Max(ReduceMax<keepdims=0>(x), 0) - low
          - is_zero = Equal(span, 0)
          - scale = Where(is_zero, 1.0, span) / Where(is_zero, 1.0, 255.0)
          - zero_point = Cast<to=uint8>(Round(Clip(-low / scale, 0, 255)))
          - y[1] = scale
          - y[2] = zero_point
          - y = QuantizeLinear(x, scale, zero_point)

  - pass: qdq-to-layers
    rules:
      - match: y=DequantizeLinear<axis=a, block_size=0, ...>(x, s, z?)
        where: type(y) == type(s) and (has(z) or not const(s) or not s == 1)
        replace:
          - along = if(size(s) == 1, [], Where(Equal(range(0, rank(x)), a % rank(x)), -1, 1))
          - codes = DequantizeLinear(x, like(1, s))
          - is_centred = not has(z) or (const(z) and z == 0)
          - if(is_centred, codes, codes - DequantizeLinear(Reshape(z, along), like(1, s))) * Reshape(s, along)

      - match: y=DequantizeLinear<axis=listed, block_size=block, ...>(x, s, z?)
        where:
          - a = listed % rank(x)
          - block > 0 and shape(x)[a] % block == 0 and type(y) == type(s)
        replace:
          - blocks = Reshape(x, Concat<axis=0>(Shape<end=a>(x), [-1, block], Shape<start=a + 1>(x)))
          - codes = DequantizeLinear(blocks, like(1, s))
          - centred = if(has(z), codes - DequantizeLinear(Unsqueeze(z, [a + 1]), like(1, s)), codes)
          - Reshape(centred * Unsqueeze(s, [a + 1]), Shape(x))

      # FakeQuantize rounds after adding the zero point, so an odd one turns ties the other way. It takes a scale of few
      # bits to meet ties exactly.
      - match: y=QuantizeLinear<axis=a, block_size=0, output_dtype=_>(x, s:const, z:const?)
        where:
          - type(x) == float and type(y) in [uint8, int8] and s > 0
          - not has(z) or Mod(z, 2) == 0 or Cast<to=float>(Cast<to=float16>(s)) != s
        replace:
          - along = if(size(s) == 1, [], Where(Equal(range(0, rank(x)), a % rank(x)), -1, 1))
          - scale = Reshape(s, along)
          - zero = if(has(z), Cast<to=float>(Reshape(z, along)), like(0, s))
          - low = if(type(y) == uint8, 0, -128)
          - >-
            Cast<to=type(y)>(FakeQuantize<levels=256>(x, (low - zero) * scale, (low + 255 - zero) * scale, low,
            low + 255))

      # OpenVINO divides by way of the reciprocal, which can cross a tie. Dividing the remainder too corrects that.
      - match: y=QuantizeLinear<axis=a, block_size=0, output_dtype=_>(x, s, z?)
        where: type(y) in [uint8, int8, uint16, int16]
        replace:
          - along = if(size(s) == 1, [], Where(Equal(range(0, rank(x)), a % rank(x)), -1, 1))
          - scale = Cast<to=float>(Reshape(s, along))
          - data = if(type(x) == float, x, Cast<to=float>(x))
          - quotient = Clip(data / scale, -1e6, 1e6)
          - steps = Round(quotient + (quotient * -scale + data) / scale)
          - levels = if(type(y) in [uint8, int8], 256, 65536)
          - low = if(type(y) in [uint8, uint16], 0, -levels // 2)
          - Cast<to=type(y)>(Clip(if(has(z), steps + Cast<to=float>(Reshape(z, along)), steps), low, low + levels - 1))
