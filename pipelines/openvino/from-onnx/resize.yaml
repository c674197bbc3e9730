# A Resize that Interpolate cannot compute. Every mode is separable, so it is split into one for each axis, and each of
# those that Interpolate still cannot compute gathers the pixels around its samples and weighs them.
passes:
  - pass: resize-to-gather
    rules:
      # The extents are rounded to the nearest, where scales round them down. So the image is made longer and then cut.
      - name: keep-ratio
        match: >-
          Resize<keep_aspect_ratio_policy=policy, coordinate_transformation_mode=how, exclude_outside=0, axes=listed,
          ...>(x, roi?, scales?, sizes)
        where: policy != "stretch" and how in ["half_pixel", "asymmetric"]
        replace:
          - axes = if(has(listed), listed, range(0, rank(x)))
          - extents = Cast<to=float>(Gather(Shape(x), axes))
          - ratios = Cast<to=float>(sizes) / extents
          - scale = Expand(if(policy == "not_larger", ReduceMin(ratios), ReduceMax(ratios)), [size(axes)])
          - zeros = Expand(0, [size(axes)])
          - longer = Pad<mode="edge">(x, Concat<axis=0>(zeros, Cast<to=int64>(Ceil(1 / scale))), _, axes)
          - resized = Resize<..., keep_aspect_ratio_policy="stretch">(longer, _, scale)
          - Slice(resized, zeros, Cast<to=int64>(Floor(scale * extents + 0.5)), axes)

      - name: split-axes
        match: >-
          Resize<keep_aspect_ratio_policy="stretch", coordinate_transformation_mode=how, axes=listed, ...>
          (x, roi?, scales?, sizes?)
        where:
          - axes = if(has(listed), listed, range(0, rank(x)))
          - size(axes) > 1
        replace:
          - by_size = has(sizes) and size(sizes) != 0
          - crops = how == "tf_crop_and_resize"
          - others = range(1, size(axes))
          - >-
            rest = Resize<..., axes=Gather(axes, others)>(x, if(crops,
            Reshape(Gather<axis=1>(Reshape(roi, [2, -1]), others), [-1]), _), if(by_size, _, Gather(scales, others)),
            if(by_size, Gather(sizes, others), _))
          - >-
            Resize<..., axes=[axes[0]]>(rest, if(crops, Gather(roi, [0, size(axes)]), _),
            if(by_size, _, Gather(scales, [0])), if(by_size, Gather(sizes, [0]), _))

      - name: unchanged-axis
        match: >-
          y=Resize<keep_aspect_ratio_policy="stretch", coordinate_transformation_mode=how, ...>
          (x, roi?, scales?, sizes?)
        where:
          - shape(y) == shape(x) and how != "tf_crop_and_resize"
          - (has(sizes) and size(sizes) != 0) or scales == 1
        replace: x

      - name: one-axis
        match: >-
          Resize<keep_aspect_ratio_policy="stretch", coordinate_transformation_mode=how, axes=listed, mode=mode,
          nearest_mode=rounding, cubic_coeff_a=k, antialias=antialias, exclude_outside=excludes,
          extrapolation_value=fill>(x, roi?, scales?, sizes?)
        where:
          - axes = if(has(listed), listed, range(0, rank(x)))
          - by_size = has(sizes) and size(sizes) != 0
          - size(axes) == 1 and (mode == "nearest" or is_float(x))
          # For a scale that gives no whole extent, the specification and ONNX Runtime place these samples differently.
          - by_size or (how != "tf_crop_and_resize" and (how != "align_corners" or const(scales)))
        replace:
          - a = axes[0] % rank(x)
          - length = Cast<to=float>(Gather(Shape(x), a))
          - given = Cast<to=float>(Reshape(if(by_size, sizes, scales), []))
          - scale = if(by_size, given / length, given)
          - count = if(by_size, given, Floor(given * length))
          - i = Range(0, count, 1)
          - centred = (i + 0.5) / scale - 0.5
          - first = if(how == "tf_crop_and_resize", Cast<to=float>(Gather(roi, 0)), _)
          - span = if(has(first), Cast<to=float>(Gather(roi, 1)) - first, _)
          - >-
            at = if(how == "half_pixel", centred,
            if(how == "half_pixel_symmetric", centred + length / 2 * (1 - count / (scale * length)),
            if(how == "pytorch_half_pixel", Where(Greater(count, 1), centred, 0),
            if(how == "asymmetric", i / scale,
            if(how == "align_corners", i * (length - 1) / Max(count - 1, 1),
            first * (length - 1) + Where(Greater(count, 1), i, 1) * span * (length - 1) /
            Where(Greater(count, 1), count - 1, 2))))))

          # A sample within rounding of the middle of two pixels lies on it.
          - slack = (Abs(at) + 1) * 2e-7
          - >-
            nearest = if(rounding == "floor", Floor(at), if(rounding == "ceil", Ceil(at),
            if(rounding == "round_prefer_floor", Ceil(at - 0.5 - slack), Floor(at + 0.5 + slack))))

          - density = if(antialias == 1, Min(scale, 1), like(1, scale))
          - radius = Ceil(if(mode == "cubic", 2, 1) / density)
          - taps = Unsqueeze(Floor(at), [1]) + Range(1 - radius, radius + 1, 1)
          - inside = Clip(if(mode == "nearest", nearest, taps), 0, length - 1)
          - pixels = Gather<axis=a>(x, Cast<to=int64>(inside))
          - d = Abs(taps - Unsqueeze(at, [1])) * density
          - cubic = Where(Less(d, 1), ((k + 2) * d - (k + 3)) * d * d + 1, k * (d - 1) * Pow(Min(d, 2) - 2, 2))
          - filter = if(mode == "cubic", cubic, Max(1 - d, 0))
          - kept = if(excludes == 1 and mode != "nearest", Where(Equal(inside, taps), filter, 0), filter)
          - column = Where(Equal(range(a, rank(x)), a), -1, 1)
          - weights = Reshape(kept / ReduceSum<axes=[1]>(kept), Concat<axis=0>([0], column))
          - y = if(mode == "nearest", pixels, ReduceSum<axes=[a + 1], keepdims=0>(pixels * Cast<to=type(x)>(weights)))
          - if(has(first), Where(Reshape(Equal(Clip(at, 0, length - 1), at), column), y, fill), y)
