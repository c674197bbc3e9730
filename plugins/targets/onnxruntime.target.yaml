name: onnxruntime
summary: ONNX Runtime on the CPU
version: "1.32.0"
opset: [7, 28]
functions: true
int8-kernels: onnxruntime
ops: onnxruntime.ops.yaml
allow: [weights-for-kernel, fake-quantize-to-qdq]

lacks:
  - match: RNN|GRU|LSTM<layout=1, ...>(...)
    why: it has no layout with the batch first
  - match: ScatterElements<reduction=reduction, ...>(x, ...)
    where: type(x) in [float16, bfloat16] and reduction != "none"
    why: it has no reduction of 16-bit floats
  - match: ScatterND<reduction=reduction>(x, ...)
    where: type(x) in [float16, bfloat16] and reduction != "none"
    why: it has no reduction of 16-bit floats

slow:
  - match: Softplus(_)
    why: it takes four times as long as Exp, Add and Log
  - match: PRelu(x, _)
    where: not proven(size(x) <= 2048)
    why: on all but small tensors, it takes up to four times as long as Relu, Neg, Mul and Add
  - match: Swish<...>(_)
    why: it fuses x * Sigmoid(x) into one kernel, and has none for Swish
  - match: Softmax|LogSoftmax<axis=axis>(x)
    where: axis != -1 and axis != rank(x) - 1
    why: on any axis but the last, it transposes the data there and back
  - match: ReduceSum|ReduceMean|ReduceMax|ReduceMin<axes=axes, ...>(_)
    where: size(axes) > 1 and axes[0] > 0 and axes[-1] - axes[0] >= size(axes)
    why: it has no fast kernel for inner axes that are not neighbours
  - match: >-
      Conv|MatMul|Gemm<...>(Cast<...>(x):shared | Sub(Cast<...>(x):shared, _):shared,
      Cast<...>(w):shared | Sub(Cast<...>(w):shared, _):shared, ...)
    where: type(x) in [int8, uint8] and type(w) in [int8, uint8]
    why: it finds its integer kernel by the scales before a layer, and runs one that reads bare codes in float

keeps:
  - match: >-
      Mul(Mul(_, Add(Erf|Tanh(_), 1)), 0.5) | Mul(Mul(_, 0.5), Add(Erf|Tanh(_), 1)) |
      Mul(_, Mul(Add(Erf|Tanh(_), 1), 0.5) | Div(Add(Erf|Tanh(_), 1), 2))
    why: runtimes know a Gelu by its 0.5 and its 1
  - match: Sub(1, Cast?<...>(Unsqueeze<axes=[2]>(Unsqueeze<axes=[1]>(mask))))
    where: rank(mask) == 2
    why: runtimes know an attention mask by these steps
  - match: >-
      Mul(Div(x, Sqrt(Add(ReduceMean<...>(Pow(x, 2)), _))) |
          Mul(x, Div(1, Sqrt(Add(ReduceMean<...>(Pow(x, 2)), _)))), _:const)
    why: it fuses a normalization only with its scale, even one of ones
  - match: Div(d=Sub(x, ReduceMean<axes=axes, ...>(x)):shared, Sqrt(Add(ReduceMean<...>(Pow(d, 2) | Mul(d, d)), _)))
    where: axes[0] == -size(axes) or axes[0] == rank(x) - size(axes)
    why: it fuses a LayerNormalization of the last axes
