# IR's recurrent layers have the batch first, one bias in place of two, and no optional operands.
# With dynamic shapes, OpenVINO's fast kernel ignores the lengths of the sequences. A clip, however wide, rules it out.
passes:
  - pass: recurrent-to-sequences
    rules:
      - match: r=LSTM<direction=direction, layout=layout, clip=clip, hidden_size=_>(x, w, u, b?, lengths?, h?, c?)[*]
        replace:
          - ways = shape(u)[0]
          - hidden = shape(u)[2]
          - bound = if(has(clip), clip, if(has(lengths), 1e30, 0.0))
          - swap = if(layout == 1, [0, 1, 2], [1, 0, 2])
          - steps = Transpose<perm=swap>(x)
          - zeros = Expand(like(0, x), Concat<axis=0>(Shape<end=1>(steps), [ways, hidden]))
          - all_steps = Expand(Shape<start=1, end=2>(steps), Shape<end=1>(steps))
          # i, o, f, c to f, i, c, o
          - gates = Reshape(Unsqueeze([2, 0, 3, 1], [1]) * hidden + Range(0, hidden, 1), [-1])
          - biases = if(has(b), Reshape(b, [ways, 2, -1]), Expand(like(0, x), [ways, 2, 4 * hidden]))
          - >-
            y, last_h, last_c = org.openvinotoolkit.LSTMSequence<clip=bound, direction=direction, hidden_size=hidden>(
            steps, if(has(h), Transpose<perm=swap>(h), zeros), if(has(c), Transpose<perm=swap>(c), zeros),
            if(has(lengths), lengths, all_steps), Gather<axis=1>(w, gates), Gather<axis=1>(u, gates),
            Gather<axis=1>(ReduceSum<axes=[1], keepdims=0>(biases), gates))
          - r[0] = Transpose<perm=if(layout == 1, [0, 2, 1, 3], [2, 1, 0, 3])>(y)
          - r[1] = Transpose<perm=swap>(last_h)
          - r[2] = Transpose<perm=swap>(last_c)

      # With linear_before_reset, the two biases of the last gate stay apart.
      - match: >-
          r=GRU<direction=direction, layout=layout, clip=clip, linear_before_reset=linear, hidden_size=_>
          (x, w, u, b?, lengths?, h?)[*]
        replace:
          - ways = shape(u)[0]
          - hidden = shape(u)[2]
          - bound = if(has(clip), clip, if(has(lengths), 1e30, 0.0))
          - swap = if(layout == 1, [0, 1, 2], [1, 0, 2])
          - steps = Transpose<perm=swap>(x)
          - zeros = Expand(like(0, x), Concat<axis=0>(Shape<end=1>(steps), [ways, hidden]))
          - all_steps = Expand(Shape<start=1, end=2>(steps), Shape<end=1>(steps))
          - biases = if(has(b), Reshape(b, [ways, 6, -1]), Expand(like(0, x), [ways, 6, hidden]))
          - summed = if(linear == 0, 3, 2)
          - sums = Slice(biases, [0], [summed], [1]) + Slice(biases, [3], [3 + summed], [1])
          - bias = Reshape(if(linear == 0, sums, Concat<axis=1>(sums, Gather<axis=1>(biases, [2, 5]))), [ways, -1])
          - >-
            y, last_h = org.openvinotoolkit.GRUSequence<clip=bound, direction=direction, hidden_size=hidden,
            linear_before_reset=linear>(steps, if(has(h), Transpose<perm=swap>(h), zeros),
            if(has(lengths), lengths, all_steps), w, u, bias)
          - r[0] = Transpose<perm=if(layout == 1, [0, 2, 1, 3], [2, 1, 0, 3])>(y)
          - r[1] = Transpose<perm=swap>(last_h)

      - match: >-
          r=RNN<direction=direction, layout=layout, clip=clip, activations=named, hidden_size=_>
          (x, w, u, b?, lengths?, h?)[*]
        where:
          - ways = shape(u)[0]
          - named[0] == named[ways - 1] and named[0] in ["Tanh", "Relu"]
        replace:
          - hidden = shape(u)[2]
          - bound = if(has(clip), clip, if(has(lengths), 1e30, 0.0))
          - swap = if(layout == 1, [0, 1, 2], [1, 0, 2])
          - steps = Transpose<perm=swap>(x)
          - zeros = Expand(like(0, x), Concat<axis=0>(Shape<end=1>(steps), [ways, hidden]))
          - all_steps = Expand(Shape<start=1, end=2>(steps), Shape<end=1>(steps))
          - biases = if(has(b), Reshape(b, [ways, 2, -1]), Expand(like(0, x), [ways, 2, hidden]))
          - >-
            y, last_h = org.openvinotoolkit.RNNSequence<clip=bound, direction=direction, hidden_size=hidden,
            activation=named[0]>(steps, if(has(h), Transpose<perm=swap>(h), zeros),
            if(has(lengths), lengths, all_steps), w, u, ReduceSum<axes=[1], keepdims=0>(biases))
          - r[0] = Transpose<perm=if(layout == 1, [0, 2, 1, 3], [2, 1, 0, 3])>(y)
          - r[1] = Transpose<perm=swap>(last_h)
