# Ops that look elements up, written with Gather.

# The indexed axes become one. An index may count from the end, so it is first brought into range.
- pass: lower-gather-nd-to-gather
  summary: Writes a GatherND of a fixed shape, with up to four indices, as Gather
  lowering: true
  promise: exact
  match: GatherND(data, indices)
  where:
    - depth = shape(indices)[-1]
    - depth in [1, 2, 3, 4] and size(data) > 0
    - extents = slice(shape(data), 0, depth)
    - strides = [product(slice(extents, 1, 4)), product(slice(extents, 2, 4)), product(slice(extents, 3, 4)), 1]
  replace:
    - rows = Reshape(data, [-1, slice(shape(data), depth, rank(data))...])
    - offsets = Mod(indices, extents) * slice(strides, 0, depth)
    - Gather(rows, ReduceSum<axes=[-1], keepdims=0>(offsets))

# The image gets a border of zeros, one pixel before it and two after, and becomes a table with a row for each pixel.
# A sample is clamped to the first pixel of that border, or with the mode `border` to the image, so its four neighbours
# are always in the table. Places count from the middle pixel, so that a small coordinate keeps its digits, and a
# constant grid gives its weights in double.
- pass: lower-grid-sample-to-gather
  summary: Writes a bilinear GridSample of a fixed image as four Gathers and arithmetic
  lowering: true
  match: GridSample<mode=mode, padding_mode=padding, align_corners=aligns>(x, grid)
  where:
    - mode in ["linear", "bilinear"] and padding in ["zeros", "border"] and aligns in [0, 1]
    - type(x) == float and type(grid) == float and rank(x) == 4 and size(x) > 0
    - height = shape(x)[2]
    - width = shape(x)[3]
    - beyond = if(padding == "zeros", 1, 0)
  replace:
    - bordered = Pad<pads=[0, 0, 1, 1, 0, 0, 2, 2]>(x)
    - table = Reshape(Transpose<perm=[0, 2, 3, 1]>(bordered), [-1, shape(x)[1]])
    - middle = [(width - 1) // 2, (height - 1) // 2]
    - scaled = if(const(grid), Cast<to=double>(grid), grid) * [(width - aligns) / 2, (height - aligns) / 2]
    - raised = Max(scaled + [(width - 1) % 2 / 2, (height - 1) % 2 / 2], [-beyond - middle[0], -beyond - middle[1]])
    - place = Min(raised, [width // 2 + beyond, height // 2 + beyond])
    - corner = Floor(place)
    - shares = Concat<axis=3>(corner + 1 - place, place - corner)
    - left, top, right, bottom = Split<axis=3, split=[1, 1, 1, 1]>(if(const(grid), Cast<to=float>(shares), shares))
    - images = Reshape(range(0, shape(x)[0]), [-1, 1, 1]) * ((height + 3) * (width + 3))
    - origins = images + ((middle[1] + 1) * (width + 3) + middle[0] + 1)
    - index = ReduceSum<axes=[3], keepdims=0>(Cast<to=int64>(corner) * [1, width + 3]) + origins
    - upper = Gather(table, index) * left + Gather(table, index + 1) * right
    - lower = Gather(table, index + (width + 3)) * left + Gather(table, index + (width + 4)) * right
    - Transpose<perm=[0, 3, 1, 2]>(upper * top + lower * bottom)
