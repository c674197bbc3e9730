# For an imaginary device that wants int32 inputs, and is otherwise described by its target.
# The shapes belong to the model, so they come from the command line:
#   graft run model.onnx -o device.onnx -p small-device.yaml --input-shape image:1,3,224,224
name: small-device
target: small-device.target.yaml
stages:
  - name: interface
    passes:
      - {pass: io-types, options: {inputs: {int64: int32}}}
  # With fixed shapes, this folds away all that computes one.
  - include: simplify
