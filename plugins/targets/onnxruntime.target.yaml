name: onnxruntime
summary: ONNX Runtime on the CPU
version: "1.32.0"
opset: [7, 28]
functions: true
ops: onnxruntime.ops.yaml

lacks:
  - match: RNN|GRU|LSTM<layout=1, ...>(...)
    why: it has no layout with the batch first
  - match: ScatterElements<reduction=reduction, ...>(x, ...)
    where: type(x) in [float16, bfloat16] and reduction != "none"
    why: it has no reduction of 16-bit floats
  - match: ScatterND<reduction=reduction>(x, ...)
    where: type(x) in [float16, bfloat16] and reduction != "none"
    why: it has no reduction of 16-bit floats

keeps:
  - match: >-
      Mul(Mul(_, Add(Erf|Tanh(_), 1)), 0.5) | Mul(Mul(_, 0.5), Add(Erf|Tanh(_), 1)) |
      Mul(_, Mul(Add(Erf|Tanh(_), 1), 0.5) | Div(Add(Erf|Tanh(_), 1), 2))
    why: runtimes know a Gelu by its 0.5 and its 1
  - match: Sub(1, Cast?<...>(Unsqueeze<axes=[2]>(Unsqueeze<axes=[1]>(mask))))
    where: rank(mask) == 2
    why: runtimes know an attention mask by these steps
