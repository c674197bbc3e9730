# Moves dequantization down the graph, so that ops read integer codes, and fuses it into the next quantizer.
name: low-precision
stages:
  - name: split
    passes:
      - lpt-concat-quantize
      - quantize-mul-fuse
      - fake-quantize-fold
      - {pass: fake-quantize-decompose, options: {scope: lpt}}
  - name: move
    repeat: true
    passes:
      - lpt-move
      - lpt-requantize
      - lpt-conv
      - lpt-matmul
      - lpt-mul
      - lpt-linear
      - lpt-scale
      - lpt-normalize
      - lpt-sub
      - lpt-add
  - name: fuse
    repeat: true
    passes:
      - add-quantize-fuse
      - {pass: mul-quantize-fuse, options: {per-axis: true}}
