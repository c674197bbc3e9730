name: small-device
summary: An imaginary device with fixed shapes, opset 13 and a short list of ops
opset: 13
static-shapes: true
ops: [Add, Sub, Mul, Div, Pow, Sqrt, Erf, Relu, Softmax, Conv, Gemm, MatMul, ReduceMean, GlobalAveragePool, Cast, Gather,
      Reshape, Flatten, Squeeze, Unsqueeze, Transpose]
