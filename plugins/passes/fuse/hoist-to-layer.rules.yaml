# A constant Mul, Div, Add or Pad changes places with a Squeeze, Unsqueeze, Reshape or Transpose that parts it from the
# layer that can absorb it. TensorFlow computes a 1-D convolution as a 2-D one, and JAX a dense layer on flattened rows.
pass: hoist-to-layer
summary: Moves a scale, a bias or a Pad past a change of shape, to the layer that can absorb it
promise: exact
heeds_target: true
lazy: true
rules:
  - name: bias
    match: Add(s=Squeeze<axes=axes>(y=Conv|ConvTranspose<...>(_, _:const, _:const?)), c:const)
    where: &per-channel
      - rank(y) == 4 and axes in [[2], [3], [-2], [-1]] and fits(c, s)
      - size(c) == 1 or rank(c) > 1 and shape(c)[-2] == size(c)
      - channels = Reshape(c, [-1, 1, 1])
    replace: Squeeze<axes=axes>(y + channels)
  - name: scale
    match: Mul(s=Squeeze<axes=axes>(y=Conv|ConvTranspose<...>(_, _:const, _:const?)), c:const)
    where: *per-channel
    replace: Squeeze<axes=axes>(y * channels)
  - name: padding
    match: Conv<...>(u=Unsqueeze<axes=axes>(Pad<pads=p>(x)), ...)
    where:
      - rank(x) == 3 and axes in [[2], [3], [-2], [-1]]
      - p[0] == 0 and p[1] == 0 and p[3] == 0 and p[4] == 0 and p >= 0
      - pads = if(axes in [[2], [-2]], [0, 0, 0, p[2], 0, 0, 0, p[5]], [0, 0, p[2], 0, 0, 0, p[5], 0])
    replace: u = Pad<pads=pads>(Unsqueeze<axes=axes>(x))
  - name: factor
    match: Mul(r=Reshape<...>(y=Gemm<...>(_, _:const, _:const?), to), c:const)
    where: &scalar rank(c) == 0
    replace: Reshape<r...>(y * c, to)
  - name: divisor
    match: Div(r=Reshape<...>(y=Gemm<...>(_, _:const, _:const?), to), c:const)
    where: *scalar
    replace: Reshape<r...>(y / c, to)
  - name: image
    match: Conv<...>(Add|Sub(t=Transpose<...>(Mul(x, c:const)), _:const), ...)
    where: *scalar
    replace: t = Transpose<t...>(x) * c
