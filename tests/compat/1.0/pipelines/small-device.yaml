# For an imaginary device that wants fixed shapes, int32 inputs, opset 13 and a short list of ops.
# The shapes belong to the model, so they come from the command line:
#   graft run model.onnx -o device.onnx -p small-device.yaml --input-shape image:1,3,224,224
name: small-device
stages:
  - name: interface
    passes:
      - {pass: io-types, options: {inputs: {int64: int32}}}
  # With fixed shapes, this folds away all that computes one.
  - include: simplify
  # After simplify, whose fusions would put the ops together again.
  - name: convert
    passes:
      - {pass: opset, options: {version: 13}}
      - decompose
  - name: tidy
    repeat: true
    passes: [constant-folding, no-op-layout, duplicate-weights, common-subexpressions]
  - name: check
    passes:
      - pass: require-ops
        options:
          ops: [Add, Sub, Mul, Div, Pow, Sqrt, Erf, Relu, Softmax, Conv, Gemm, MatMul, ReduceMean, GlobalAveragePool,
                Cast, Gather, Reshape, Flatten, Squeeze, Unsqueeze, Transpose]
