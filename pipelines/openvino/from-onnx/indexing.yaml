# Ops that find, pick or move elements.
repeat: true
passes:
  - pass: indexing-to-primitives
    rules:
      - match: ArgMax<axis=a, keepdims=keeps, select_last_index=last>(x)
        replace:
          - found = TopK<axis=a>(if(last == 1, Slice(x, [-1], [-9223372036854775807], [a], [-1]), x), [1])[1]
          - index = if(last == 1, Gather(Shape(x), a) - 1 - found, found)
          - if(keeps == 1, index, Squeeze(index, [a]))
      - match: ArgMin<axis=a, keepdims=keeps, select_last_index=last>(x)
        replace:
          - found = TopK<axis=a, largest=0>(if(last == 1, Slice(x, [-1], [-9223372036854775807], [a], [-1]), x), [1])[1]
          - index = if(last == 1, Gather(Shape(x), a) - 1 - found, found)
          - if(keeps == 1, index, Squeeze(index, [a]))

      # IR's fast TopK gives equal elements in any order. So it finds only the values, and sorting distinct keys then
      # picks the first elements that have them, and orders each run of equal ones. Keys stay exact in float.
      - match: r=TopK<axis=listed, largest=largest, sorted=_>(x, k)[*]
        where: not const(k) or k > 0
        replace:
          - a = listed % rank(x)
          - count = Reshape(k, [])
          - best, _ = org.openvinotoolkit.TopK<axis=a, largest=largest>(x, count)
          - last = Slice(best, [-1], [9223372036854775807], [a])
          - length = Gather(Shape(x), a)
          - places = Reshape(Range(0, length, 1), Where(Equal(range(a, rank(x)), a), -1, 1))
          - wins = if(largest == 1, Greater(x, last), Less(x, last))
          - keys = Where(wins, places, Where(Equal(x, last), places + length, 2 * length))
          - chosen = org.openvinotoolkit.TopK<axis=a, largest=0>(keys, count)[1]
          - values, order = org.openvinotoolkit.TopK<axis=a, largest=largest>(GatherElements<axis=a>(x, chosen), count)
          - previous = Concat<axis=a>(Slice(values, [0], [1], [a]), Slice(values, [0], [-1], [a]))
          - runs = CumSum(Where(Equal(values, previous), 0, 1), a)
          - step = Max(count - 1, 0) / Max(16777216 / Max(count, 1), 1) + 1
          - within = org.openvinotoolkit.TopK<axis=a, largest=0>(runs * (count / step + 1) + order / step, count)[1]
          - r[0] = best
          - r[1] = GatherElements<axis=a>(chosen, GatherElements<axis=a>(order, within))

      - match: Hardmax<axis=a>(x)
        replace: OneHot<axis=a>(ArgMax<axis=a, keepdims=0>(x), Gather(Shape(x), a), like([0, 1], x))
      - match: y=OneHot<axis=a>(indices, depth, values)
        replace:
          - count = Cast<to=int64>(Reshape(depth, []))
          - positions = Reshape(Range(0, count, 1), Where(Equal(range(0, rank(y)), a % rank(y)), -1, 1))
          - index = Unsqueeze(Cast<to=int64>(indices), [a])
          - Where(Equal(Where(Less(index, 0), index + count, index), positions), Gather(values, 1), Gather(values, 0))
      - match: y=EyeLike<k=k, dtype=_>(x)
        replace:
          - diagonal = Range(0, Gather(Shape(x), 1), 1) - Unsqueeze(Range(0, Gather(Shape(x), 0), 1), [1])
          - Cast<to=type(y)>(Equal(diagonal, k))
      - match: Compress<axis=a>(x, condition)
        replace: Gather<axis=if(has(a), a, 0)>(if(has(a), x, Reshape(x, [-1])), Squeeze(NonZero(condition), [0]))

      - match: r=Unique<sorted=0, axis=a>(x)[*]
        where: not has(a) or rank(x) == 1
        replace:
          - values, firsts, places, counts = Unique<axis=a>(x)
          - ranked, order = TopK<largest=0>(firsts, Shape(firsts))
          - r[0] = Gather(values, order)
          - r[1] = ranked
          - r[2] = Gather(TopK<largest=0>(order, Shape(order))[1], places)
          - r[3] = Gather(counts, order)

      # ONNX Runtime and the specification read the indices differently for an output_shape that adds to the result.
      - match: MaxUnpool<kernel_shape=kernel, strides=strides, pads=pads, ...>(x, indices, wanted?)
        where: not has(wanted) or shape(MaxUnpool<...>(x, indices)) == list(wanted)
        replace:
          - steps = if(has(strides), strides, 1)
          - cropped = if(has(pads), ReduceSum<axes=[0], keepdims=0>(Reshape(pads, [2, -1])), 0)
          - extents = Concat<axis=0>(Shape<end=2>(x), (Shape<start=2>(x) - 1) * steps + kernel - cropped)
          - >-
            Reshape(ScatterElements(Expand(like(0, x), ReduceProd(extents)), Reshape(indices, [-1]), Reshape(x, [-1])),
            extents)

      - match: Size(x)
        replace: ReduceProd<keepdims=0>(Shape(x))
      - match: Flatten<axis=a>(x)
        replace: Reshape<allowzero=1>(x, Concat<axis=0>(ReduceProd(Shape<end=a>(x)), ReduceProd(Shape<start=a>(x))))

      - match: CenterCropPad<axes=listed>(x, wanted)
        replace:
          - axes = if(has(listed), listed, range(0, rank(x)))
          - growth = Cast<to=int64>(wanted) - Gather(Shape(x), axes)
          - Pad(x, Concat<axis=0>(growth / 2, growth - growth / 2), _, axes)
      - match: Pad<mode=mode>(x, pads, value?, listed)
        replace:
          - axes = Mod(Cast<to=int64>(listed), rank(x))
          - >-
            Pad<mode=mode>(x, ScatterElements(Expand(0, [2 * rank(x)]), Concat<axis=0>(axes, axes + rank(x)), pads),
            value)
      # One axis at a time, starting with the one that has the longest pad.
      - match: Pad<mode="wrap">(x, pads:const, value?)
        where: pads >= 0
        replace:
          - a = number(ArgMax(pads)) % rank(x)
          - length = Gather(Shape(x), a)
          - wrapped = Gather<axis=a>(x, Mod(Range(-pads[a], length + pads[a + rank(x)], 1), length))
          - rest = ScatterElements(pads, [a, a + rank(x)], [0, 0])
          - if(rest == 0, wrapped, Pad<mode="wrap">(wrapped, rest))
