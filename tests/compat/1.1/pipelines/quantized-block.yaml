# The passes are listed by name. They run in the order that they declare: see `graft plan -p quantized-block.yaml`.
name: quantized-block
passes:
  - constant-folding-dequantize
  - image-scaler
  - instance-norm
  - lpt-add
  - lrn-bias
  - mul-quantize-fuse
  - softmax-temperature
