# Ends a run from OpenVINO IR to ONNX. A rule is tried only at a layer that equals no ONNX op as it stands.
# `openvino.TYPE` is a layer without a mapping, whose attributes are text.
name: to-onnx
stages:
  - name: convert
    repeat: true
    passes:
      - {pass: openvino-layers, openvino-layers: true}

      - pass: arithmetic-to-onnx
        rules:
          - match: openvino.NotEqual<auto_broadcast=how, version=_>(a, b)
            where: how != "pdpd"
            replace: Not(Equal(a, b))
          - match: openvino.SquaredDifference<auto_broadcast=how, version=_>(a, b)
            where: how != "pdpd"
            replace: (a - b) * (a - b)
          - match: openvino.BitwiseAnd<...>(a, b)
            where: type(a) == bool
            replace: And(a, b)
          - match: openvino.BitwiseOr<...>(a, b)
            where: type(a) == bool
            replace: Or(a, b)
          - match: openvino.BitwiseXor<...>(a, b)
            where: type(a) == bool
            replace: Xor(a, b)
          - match: openvino.BitwiseNot<...>(x)
            where: type(x) == bool
            replace: Not(x)
          - match: openvino.Floor|openvino.Ceiling<...>(x)
            where: is_integer(x)
            replace: x
          - match: openvino.Clamp<min=low, max=high, version=_>(x)
            where: type(x) in [int32, int64]
            replace:
              - >-
                Clip(x, Cast<to=type(x)>(Ceil(Max(number(low), -2147483648.0))), Cast<to=type(x)>
                (Floor(Min(number(high), 2147483520.0))))
          - match: openvino.ConvertLike<...>(x, other)
            where: type(other) in [float, float16, double, int32, int64, bool]
            replace: Cast<to=type(other)>(x)
          - match: org.openvinotoolkit.Divide(a, b)
            replace: (a - Mod(a, b)) / b
          - match: org.openvinotoolkit.Swish(x, beta?)
            replace: x * Sigmoid(if(has(beta), x * beta, x))

          - match: openvino.ReduceLogicalAnd<keep_dims=keeps, version=_>(x, axes)
            replace:
              - listed = Reshape(Cast<to=int64>(axes), [-1])
              - Equal(ReduceSum<keepdims=(keeps == "true"), noop_with_empty_axes=1>(Cast<to=int32>(Not(x)), listed), 0)
          - match: openvino.ReduceLogicalOr<keep_dims=keeps, version=_>(x, axes)
            replace:
              - listed = Reshape(Cast<to=int64>(axes), [-1])
              - Greater(ReduceSum<keepdims=(keeps == "true"), noop_with_empty_axes=1>(Cast<to=int32>(x), listed), 0)
          - match: openvino.ReduceMean<keep_dims=keeps, version=_>(x, axes)
            where: is_float(x)
            replace: >-
              ReduceMean<keepdims=(keeps == "true"), noop_with_empty_axes=1>(x, Reshape(Cast<to=int64>(axes), [-1]))
          - match: openvino.ReduceSum<keep_dims=keeps, version=_>(x, axes)
            where: type(x) in [float, float16, int32, int64]
            replace: >-
              ReduceSum<keepdims=(keeps == "true"), noop_with_empty_axes=1>(x, Reshape(Cast<to=int64>(axes), [-1]))
          - match: openvino.ReduceMax<keep_dims=keeps, version=_>(x, axes)
            replace: >-
              ReduceMax<keepdims=(keeps == "true"), noop_with_empty_axes=1>(x, Reshape(Cast<to=int64>(axes), [-1]))
          - match: openvino.ReduceMin<keep_dims=keeps, version=_>(x, axes)
            replace: >-
              ReduceMin<keepdims=(keeps == "true"), noop_with_empty_axes=1>(x, Reshape(Cast<to=int64>(axes), [-1]))

          - match: openvino.RandomUniform<global_seed=first, op_seed=second, ...>(extents, low, high)
            where: type(low) == float
            replace:
              - seed = if(first == "0" and second == "0", _, number(first) % 4093 * 4093 + number(second) % 4093)
              - RandomUniformLike<seed=seed>(ConstantOfShape(Cast<to=int64>(extents))) * (high - low) + low

      - pass: layers-to-onnx
        rules:
          - match: org.openvinotoolkit.MatMul<transpose_a=swaps_a, transpose_b=swaps_b>(a, b)
            replace:
              - left = if(swaps_a == 1, Transpose<perm=[range(0, rank(a) - 2)..., rank(a) - 1, rank(a) - 2]>(a), a)
              - right = if(swaps_b == 1, Transpose<perm=[range(0, rank(b) - 2)..., rank(b) - 1, rank(b) - 2]>(b), b)
              - MatMul(left, right)
          - match: org.openvinotoolkit.ScaledDotProductAttention<causal=causal>(q, k, v, mask?, scale?)
            replace:
              - factor = if(has(scale), scale, 1 / Sqrt(Cast<to=type(q)>(Shape<start=-1>(q))))
              - scores = MatMul(q, Transpose<perm=[range(0, rank(k) - 2)..., rank(k) - 1, rank(k) - 2]>(k)) * factor
              - later = Greater(Range(0, Gather(Shape(k), -2), 1), Unsqueeze(Range(0, Gather(Shape(q), -2), 1), [1]))
              - lowest = like(if(type(q) == float16, -65504, -3e38), q)
              - >-
                masked = if(causal == 1, Where(later, lowest, scores), if(not has(mask), scores,
                if(type(mask) == bool, Where(mask, scores, lowest), scores + mask)))
              - MatMul(Softmax(masked), v)

          - match: MVN<eps=eps, normalize_variance=1, eps_mode="INSIDE_SQRT">(x, axes)
            where: size(axes) == 1 and list(axes)[0] % rank(x) == rank(x) - 1
            replace: LayerNormalization<epsilon=eps>(x, Expand(like(1, x), [shape(x)[-1]]))
          - match: MVN<eps=eps, normalize_variance=divides, eps_mode=mode>(x, axes)
            where: size(axes) > 0
            replace:
              - centred = x - ReduceMean(x, axes)
              - variance = ReduceMean(centred * centred, axes)
              - >-
                if(divides == 0, centred, centred / if(mode == "INSIDE_SQRT", Sqrt(variance + eps),
                Sqrt(variance) + eps))
          - match: openvino.MVN<eps=eps, normalize_variance=divides, eps_mode=mode, version="opset6">(x, axes)
            where: mode in ["INSIDE_SQRT", "OUTSIDE_SQRT"]
            replace: >-
              MVN<eps=number(eps), normalize_variance=(divides == "true"), eps_mode=mode>(x, Cast<to=int64>(axes))
          - match: openvino.GroupNormalization<num_groups=groups, epsilon=eps, version=_>(x, scale, bias)
            replace:
              - ones = Expand(like(1, x), [number(groups)])
              - normal = InstanceNormalization<epsilon=number(eps)>(Reshape(x, [0, number(groups), -1]), ones, ones * 0)
              - column = Where(Equal(range(1, rank(x)), 1), -1, 1)
              - Reshape(normal, Shape(x)) * Reshape(scale, column) + Reshape(bias, column)
          - match: openvino.NormalizeL2<eps=eps, eps_mode=mode, version=_>(x, axes)
            where: size(axes) > 0
            replace:
              - squares = ReduceSumSquare(x, Reshape(Cast<to=int64>(axes), [-1]))
              - x / Sqrt(if(mode == "add", squares + number(eps), Max(squares, number(eps))))

          - match: >-
              GroupConvolution<strides=strides, dilations=dilations, pads_begin=before, pads_end=after,
              auto_pad="explicit">(x, w)
            where: before >= 0 and after >= 0
            replace:
              - weights = Reshape(w, Concat<axis=0>([-1], Shape<start=2>(w)))
              - Conv<group=shape(w)[0], strides=strides, dilations=dilations, pads=[before..., after...]>(x, weights)
          - match: >-
              GroupConvolutionBackpropData<strides=strides, dilations=dilations, pads_begin=before, pads_end=after,
              output_padding=extra, auto_pad="explicit">(x, w)
            where: before >= 0 and after >= 0 and (size(extra) == 0 or Greater(strides, extra) == 1)
            replace: >-
              ConvTranspose<group=shape(w)[0], strides=strides, dilations=dilations, pads=[before..., after...],
              output_padding=if(size(extra) == 0, _, extra)>(x, Reshape(w, Concat<axis=0>([-1], Shape<start=2>(w))))

          # The window of row i runs from floor(i * height / rows) to ceil((i + 1) * height / rows), and so for columns.
          - match: openvino.AdaptiveAvgPool<...>(x, wanted)
            where: rank(x) == 4
            replace:
              - height = Gather(Shape(x), 2)
              - rows = Gather(Cast<to=int64>(wanted), 0)
              - tops = Unsqueeze(Range(0, rows, 1), [1]) * height
              - ys = Range(0, height, 1) * rows
              - down = Cast<to=type(x)>(And(Greater(ys + rows, tops), Less(ys, tops + height)))
              - width = Gather(Shape(x), 3)
              - columns = Gather(Cast<to=int64>(wanted), 1)
              - lefts = Range(0, columns, 1) * width
              - xs = Unsqueeze(Range(0, width, 1), [1]) * columns
              - across = Cast<to=type(x)>(And(Greater(xs + columns, lefts), Less(xs, lefts + width)))
              - MatMul(down / ReduceSum<axes=[1]>(down), MatMul(x, across / ReduceSum<axes=[0]>(across)))

          # In opset 4 the layer has both sizes and scales. It adds 1e-6 to a scale before it rounds an extent down.
          - match: >-
              openvino.Interpolate<mode=mode, shape_calculation_mode=by, coordinate_transformation_mode=how,
              nearest_mode=rounding, antialias="false", pads_begin=before, pads_end=after, cube_coeff=k,
              version=version>(x, first, second?, third?)
            where:
              - version in ["opset4", "opset11"] and list(before) == 0 and list(after) == 0 and is_float(x)
              - how != "tf_half_pixel_for_nn" and (mode != "nearest" or rounding != "simple")
            replace:
              - listed = if(version == "opset4", third, second)
              - axes = if(has(listed), list(listed), range(0, rank(x)))
              - given = Cast<to=float>(if(version == "opset4", second, first))
              - extents = Cast<to=float>(Gather(Shape(x), axes))
              - is_whole = const(given) and Floor(given) == given
              - >-
                scales = if(is_whole, given, Where(Greater(Floor(extents * (given + 1e-6)), Floor(extents * given)),
                given + 1e-6, given))
              - filters = mode in ["bilinear_pillow", "bicubic_pillow"]
              - >-
                Resize<mode=if(mode == "nearest", mode, if(mode in ["cubic", "bicubic_pillow"], "cubic", "linear")),
                coordinate_transformation_mode=if(filters, "half_pixel", how), antialias=filters,
                exclude_outside=filters, nearest_mode=if(mode == "nearest", rounding, _), cubic_coeff_a=number(k),
                axes=axes>(x, _, if(by == "scales", scales, _), if(by == "sizes", Cast<to=int64>(first), _))

          - match: >-
              r=org.openvinotoolkit.LSTMSequence<clip=clip, direction=direction, hidden_size=hidden>
              (x, h, c, lengths, w, u, b)[*]
            replace:
              # f, i, c, o to i, o, f, c
              - gates = Reshape(Unsqueeze([1, 3, 0, 2], [1]) * hidden + Range(0, hidden, 1), [-1])
              - >-
                y, last_h, last_c = LSTM<clip=if(clip == 0, _, clip), direction=direction, hidden_size=hidden>
                (Transpose<perm=[1, 0, 2]>(x), Gather<axis=1>(w, gates), Gather<axis=1>(u, gates),
                Pad(Gather<axis=1>(b, gates), [0, 0, 0, 4 * hidden]), Cast<to=int32>(lengths), Transpose<perm=[1, 0, 2]>
                (h), Transpose<perm=[1, 0, 2]>(c))
              - r[0] = Transpose<perm=[2, 1, 0, 3]>(y)
              - r[1] = Transpose<perm=[1, 0, 2]>(last_h)
              - r[2] = Transpose<perm=[1, 0, 2]>(last_c)
          - match: >-
              r=org.openvinotoolkit.GRUSequence<clip=clip, direction=direction, hidden_size=hidden,
              linear_before_reset=linear>(x, h, lengths, w, u, b)[*]
            replace:
              - sums = Pad(Slice(b, [0], [3 * hidden], [1]), [0, 0, 0, if(linear == 0, 3, 2) * hidden])
              - bias = if(linear == 0, sums, Concat<axis=1>(sums, Slice(b, [3 * hidden], [4 * hidden], [1])))
              - >-
                y, last_h = GRU<clip=if(clip == 0, _, clip), direction=direction, hidden_size=hidden,
                linear_before_reset=linear>(Transpose<perm=[1, 0, 2]>(x), w, u, bias, Cast<to=int32>(lengths),
                Transpose<perm=[1, 0, 2]>(h))
              - r[0] = Transpose<perm=[2, 1, 0, 3]>(y)
              - r[1] = Transpose<perm=[1, 0, 2]>(last_h)
          # A rule cannot write a list of strings, so this is only for ONNX's default activation.
          - match: >-
              r=org.openvinotoolkit.RNNSequence<clip=clip, direction=direction, hidden_size=hidden>
              (x, h, lengths, w, u, b)[*]
            replace:
              - >-
                y, last_h = RNN<clip=if(clip == 0, _, clip), direction=direction, hidden_size=hidden>
                (Transpose<perm=[1, 0, 2]>(x), w, u, Pad(b, [0, 0, 0, hidden]), Cast<to=int32>(lengths),
                Transpose<perm=[1, 0, 2]>(h))
              - r[0] = Transpose<perm=[2, 1, 0, 3]>(y)
              - r[1] = Transpose<perm=[1, 0, 2]>(last_h)

      - pass: selection-to-onnx
        rules:
          - match: >-
              r=openvino.TopK<axis=a, mode=mode, sort=order, index_element_type=width, stable=_, version=_>(x, k)[*]
            where: order != "index"
            replace:
              - count = Min(Reshape(Cast<to=int64>(k), [1]), Gather(Shape(x), [number(a)]))
              - values, indices = TopK<axis=number(a), largest=(mode == "max")>(x, count)
              - r[0] = values
              - r[1] = if(width == "i64", indices, Cast<to=int32>(indices))

          # IR also suppresses a box whose overlap equals the threshold, so that is lowered by a unit of rounding.
          - match: >-
              r=openvino.NonMaxSuppression<box_encoding=encoding, sort_result_descending=sorts, output_type=width,
              version=version>(boxes, scores, most, overlap, lowest, sigma?)[*]
            where:
              - version in ["opset5", "opset9"] and type(boxes) == float
              - (not const(overlap) or overlap > 0) and (not has(sigma) or sigma == 0)
            replace:
              - >-
                found = NonMaxSuppression<center_point_box=(encoding == "center")>
                (boxes, scores, Cast<to=int64>(most), overlap * 0.9999999, lowest)
              - count = Shape<end=1>(found)
              - picks = if(sorts == "true", Gather(found, TopK(GatherND(scores, found), count)[1]), found)
              - r[0] = if(width == "i64", picks, Cast<to=int32>(picks))
              - >-
                r[1] = Concat<axis=1>(Cast<to=float>(Slice(picks, [0], [2], [1])),
                Unsqueeze(GatherND(scores, picks), [1]))
              - r[2] = if(width == "i64", count, Cast<to=int32>(count))
          - match: >-
              openvino.ROIAlign<pooled_h=height, pooled_w=width, sampling_ratio=ratio, spatial_scale=scale, mode="avg",
              aligned_mode=how, version=_>(x, regions, batches)
            where: how != "half_pixel"
            replace: >-
              RoiAlign<output_height=number(height), output_width=number(width), sampling_ratio=number(ratio),
              spatial_scale=number(scale), coordinate_transformation_mode=if(how == "half_pixel_for_nn", "half_pixel",
              "output_half_pixel")>(x, regions, Cast<to=int64>(batches))
          - match: openvino.NonZero<output_type=width, version=_>(x)
            where: rank(x) > 0
            replace: if(width == "i64", NonZero(x), Cast<to=int32>(NonZero(x)))
          - match: openvino.OneHot<axis=a, negative_indices_mode=mode, version=_>(indices, depth, on, off)
            replace:
              - count = Cast<to=int64>(depth)
              - index = Unsqueeze(Cast<to=int64>(indices), [number(a)])
              - column = Where(Equal(range(0, rank(indices) + 1), number(a) % (rank(indices) + 1)), -1, 1)
              - wrapped = if(mode == "normalize", Where(Less(index, 0), index + count, index), index)
              - Where(Equal(wrapped, Reshape(Range(0, count, 1), column)), on, off)

          - match: openvino.Gather<batch_dims=batches, version="opset8">(x, indices, axis)
            where:
              - a = number(axis) % rank(x)
              - >-
                number(batches) in [0, a] and (not const(indices) or not type(indices) in [int32,
                int64] or batches != "0")
            replace:
              - picks = Cast<to=int64>(indices)
              - if(batches == "0", Gather<axis=a>(x, picks), GatherND<batch_dims=a>(x, Unsqueeze(picks, [-1])))
          - match: >-
              openvino.ScatterElementsUpdate<reduction=how, use_init_val=keeps, version=_>(x, indices, updates, axis)
            where: not has(how) or how == "none" or (keeps == "true" and how in ["sum", "prod", "min", "max"])
            replace:
              - reduction = if(how == "sum", "add", if(how == "prod", "mul", how))
              - ScatterElements<axis=number(axis), reduction=reduction>(x, Cast<to=int64>(indices), updates)
          - match: openvino.ScatterUpdate<...>(x, indices, updates, axis)
            where: rank(indices) <= 1
            replace:
              - a = number(axis) % rank(x)
              - parts = if(rank(indices) == 0, Unsqueeze(updates, [a]), updates)
              - places = Reshape(Cast<to=int64>(indices), Where(Equal(range(0, rank(x)), a), -1, 1))
              - ScatterElements<axis=a>(x, Expand(places, Shape(parts)), parts)
          - match: openvino.ScatterNDUpdate<reduction=how, version=_>(x, indices, updates)
            where: not has(how) or how == "none"
            replace: ScatterND(x, Cast<to=int64>(indices), updates)

      # These have no mapping if their shapes and axes are computed, or are not int64.
      - pass: layout-to-onnx
        rules:
          - match: org.openvinotoolkit.ShapeOf(x)
            replace: Cast<to=int32>(Shape(x))
          - match: openvino.Reshape<special_zero=copies, version=_>(x, extents)
            replace: Reshape<allowzero=(copies != "true")>(x, Reshape(Cast<to=int64>(extents), [-1]))
          - match: openvino.Broadcast<mode=mode, version=_>(x, extents, unused?)
            where: mode in ["numpy", "bidirectional"]
            replace: Expand(x, Cast<to=int64>(extents))
          - match: openvino.Tile<...>(x, repeats)
            replace:
              - length = if(size(repeats) > rank(x), size(repeats), rank(x))
              - data = if(length > rank(x), Unsqueeze(x, range(0, length - rank(x))), x)
              - Tile(data, Pad(Cast<to=int64>(repeats), [length - size(repeats), 0], 1))
          - match: openvino.Transpose<...>(x, order)
            where: size(order) > 0
            replace: Transpose<perm=list(order)>(x)
          - match: openvino.Unsqueeze<...>(x, axes)
            replace: Unsqueeze(x, Reshape(Cast<to=int64>(axes), [-1]))
          - match: openvino.Squeeze<...>(x, axes)
            where: shape(x)[number(axes)] != 1
            replace: x
          # Unless the layer may skip an axis, OpenVINO takes a dynamic one for 1 too.
          - match: openvino.Squeeze<allow_axis_skip=skips, version=_>(x, axes)
            where: size(axes) > 0 and (skips != "true" or shape(x)[number(axes)] == 1)
            replace: Squeeze(x, Reshape(Cast<to=int64>(axes), [-1]))
          - match: y=openvino.Range<...>(start, limit, step)
            where: type(y) in [float, int32, int64]
            replace: Range(Cast<to=type(y)>(start), Cast<to=type(y)>(limit), Cast<to=type(y)>(step))
          - match: openvino.Pad<pad_mode=mode, version=_>(x, before, after, value?)
            where: mode != "symmetric"
            replace: >-
              Pad<mode=mode>(x, Concat<axis=0>(Cast<to=int64>(before), Cast<to=int64>(after)),
              if(mode == "constant", value, _))
          - match: y=openvino.Eye<...>(rows, columns, k)
            replace:
              - across = Range(0, Reshape(Cast<to=int64>(columns), []), 1)
              - down = Unsqueeze(Range(0, Reshape(Cast<to=int64>(rows), []), 1), [1])
              - Cast<to=type(y)>(Equal(across - down, Cast<to=int64>(k)))

          - match: openvino.Slice<...>(x, starts, ends, steps, axes?)
            replace: >-
              Slice(x, Cast<to=int64>(starts), Cast<to=int64>(ends), if(has(axes), Cast<to=int64>(axes), _),
              Cast<to=int64>(steps))
          - match: >-
              openvino.StridedSlice<begin_mask=open_start, end_mask=open_end, new_axis_mask=adds,
              shrink_axis_mask=drops, ellipsis_mask=ellipsis, version=_>(x, first, stop, step?)
            where: list(ellipsis) == 0 and (not has(step) or step > 0)
            replace:
              - n = size(first)
              - is_new = Equal(Pad([list(adds)..., 0], [0, n - size(list(adds)) - 1]), 1)
              - is_dropped = And(Equal(Pad([list(drops)..., 0], [0, n - size(list(drops)) - 1]), 1), Not(is_new))
              - from_start = Or(is_new, Equal(Pad([list(open_start)..., 0], [0, n - size(list(open_start)) - 1]), 1))
              - to_end = Or(is_new, Equal(Pad([list(open_end)..., 0], [0, n - size(list(open_end)) - 1]), 1))
              - starts = Where(from_start, 0, Cast<to=int64>(first))
              - is_open = Where(is_dropped, Equal(starts, -1), to_end)
              - ends = Where(is_open, 9223372036854775807, Where(is_dropped, starts + 1, Cast<to=int64>(stop)))
              - data = if(is_new == 0, x, Unsqueeze(x, Compress(range(0, n), is_new)))
              - y = Slice(data, starts, ends, range(0, n), if(has(step), Cast<to=int64>(step), _))
              - if(is_dropped == 0, y, Squeeze(y, Compress(range(0, n), is_dropped)))
          - match: openvino.Reverse<mode="index", version=_>(x, axes)
            replace:
              - back = Expand(-1, [size(axes)])
              - Slice(x, back, back * 9223372036854775807, Cast<to=int64>(axes), back)
          - match: openvino.ReverseSequence<batch_axis=batch, seq_axis=time, version=_>(x, lengths)
            where: batch in ["0", "1"] and time in ["0", "1"]
            replace: ReverseSequence<batch_axis=number(batch), time_axis=number(time)>(x, Cast<to=int64>(lengths))
          # One axis at a time.
          - match: openvino.Roll<...>(x, shifts, axes)
            replace:
              - others = range(1, size(axes))
              - each = Expand(Cast<to=int64>(shifts), [size(axes)])
              - rest = if(size(axes) == 1, x, openvino.Roll<...>(x, Gather(each, others), Gather(axes, others)))
              - length = Gather(Shape(x), list(axes)[0])
              - Gather<axis=list(axes)[0]>(rest, Mod(Range(0, length, 1) - Gather(each, 0), length))

  - name: lower-opset  # ONNX Runtime has no kernel for these in opset 22
    when: {ops: [openvino.ROIAlign|openvino.RandomUniform]}
    passes:
      - {pass: opset, options: {version: 21}}
