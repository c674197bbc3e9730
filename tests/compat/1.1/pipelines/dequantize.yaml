# Turns quantized weights into float constants, and computes what follows from them.
name: dequantize
stages:
  - name: dequantize
    repeat: true
    passes: [constant-folding-dequantize, constant-folding]
