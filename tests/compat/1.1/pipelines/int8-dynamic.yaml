# For encoders: products run in 8 bits, in ranges that are found at run time. It needs no samples.
name: int8-dynamic
stages:
  - include: simplify
  - name: raise
    passes:
      - {pass: opset, options: {version: 11, downgrade: false}}
  - name: quantize
    passes:
      - {pass: choose-layers, options: {form: dynamic}}
      - calibrate
      - round-weights
      - error-budget
      - place-quantizers
