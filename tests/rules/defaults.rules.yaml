# For defaults.case. Each rule writes its op again without the defaults, so the numeric check holds the two to be equal.
passes:
  - pass: respell
    promise: exact
    once: true
    rules:
      - {match: "Conv(x, w)", replace: "Conv(x, w)"}
      - {match: "ConvInteger(x, w)", replace: "ConvInteger(x, w)"}
      - {match: "ConvTranspose(x, w)", replace: "ConvTranspose(x, w)"}
      - {match: "MaxPool<kernel_shape=k, ceil_mode=c>(x)", replace: "MaxPool<kernel_shape=k, ceil_mode=c>(x)"}
      - {match: Transpose(x), replace: Transpose(x)}
      - {match: "Slice(x, s, e)", replace: "Slice(x, s, e)"}
      - {match: "Pad(x, p)", replace: "Pad(x, p)"}
      - {match: "Resize<mode=m>(x, _?, s)", replace: "Resize<mode=m>(x, _, s)"}
      - {match: "ReduceMax<noop_with_empty_axes=n>(x)", replace: "ReduceMax<noop_with_empty_axes=n>(x)"}
      - {match: Shape(x), replace: Shape(x)}
      - {match: Trilu(x), replace: Trilu(x)}
      - {match: "GRU<hidden_size=h>(x, w, r)", replace: "GRU<hidden_size=h>(x, w, r)"}

  - pass: spelled-conv
    match: Relu(Conv<strides=[1, 1], pads=[0, 0, 0, 0], kernel_shape=[3, 3], ...>(x, w))
    replace: Conv(x, w)
    promise: changes-model

  - pass: spelled-transpose
    match: Transpose<perm=[1, 0]>(x)
    replace: Einsum<equation="ij->ji">(x)
    promise: exact
