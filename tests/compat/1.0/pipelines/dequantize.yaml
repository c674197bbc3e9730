# Turns quantized weights into float constants.
name: dequantize
passes:
  - constant-folding-dequantize
