# Ops that move or repeat elements, written with simpler ones.
- pass: lower-depth-to-space
  summary: Writes DepthToSpace and SpaceToDepth of a fixed image as Reshape and Transpose
  lowering: true
  promise: exact
  rules:
    - match: y=DepthToSpace<blocksize=block, mode=mode>(x)
      where: &fixed-image slice(shape(x), 1, 4) > 0
      replace:
        - channels = shape(y)[1]
        - depth = if(mode == "CRD", [channels, block, block], [block, block, channels])
        - order = if(mode == "CRD", [0, 1, 4, 2, 5, 3], [0, 3, 4, 1, 5, 2])
        - blocks = Reshape(x, [0, depth..., shape(x)[2], shape(x)[3]])
        - Reshape(Transpose<perm=order>(blocks), [0, slice(shape(y), 1, 4)...])
    - match: y=SpaceToDepth<blocksize=block>(x)
      where: *fixed-image
      replace:
        - blocks = Reshape(x, [0, shape(x)[1], shape(y)[2], block, shape(y)[3], block])
        - Reshape(Transpose<perm=[0, 3, 5, 1, 2, 4]>(blocks), [0, slice(shape(y), 1, 4)...])

- pass: lower-expand-to-mul
  summary: Writes an Expand to a fixed shape as a Mul by ones
  lowering: true
  promise: exact
  match: y=Expand(x, _)
  where: is_float(x) or is_integer(x)
  replace: x * Expand(like(1, x), shape(y))

# These pairs of modes repeat each pixel, if the scale is whole.
- pass: lower-resize-to-conv-transpose
  summary: Writes a nearest Resize by whole factors as a depthwise ConvTranspose
  lowering: true
  match: y=Resize<mode="nearest", coordinate_transformation_mode=grid, nearest_mode=rounds, scales=scales, sizes=_>(x)
  where:
    - type(x) == float and rank(x) == 4 and slice(shape(x), 1, 4) > 0 and slice(shape(x), 0, 2) == slice(shape(y), 0, 2)
    - >-
      grid == "asymmetric" and rounds == "floor" or
      grid in ["half_pixel", "pytorch_half_pixel"] and rounds in ["round_prefer_floor", "round_prefer_ceil"]
    - factors = [shape(y)[2] // shape(x)[2], shape(y)[3] // shape(x)[3]]
    - shape(y)[2] == factors[0] * shape(x)[2] and shape(y)[3] == factors[1] * shape(x)[3] and factors > 0
    - not has(scales) or size(scales) == 0 or scales == [1, 1, factors...]
    - ones = Expand(like(1, x), [shape(x)[1], 1, factors...])
  replace: ConvTranspose<kernel_shape=factors, strides=factors, group=shape(x)[1]>(x, ones)
