# For convolutional networks and transformers: layers run in 8 bits, in ranges that are measured on --data.
name: int8
stages:
  - include: simplify
  - name: raise
    passes:
      - {pass: opset, options: {version: 13, downgrade: false}}
  - name: quantize
    passes:
      - mean-to-pool
      - {pass: choose-layers, options: {form: static}}
      - calibrate
      - equalize-channels
      - choose-ranges
      - round-weights
      - correct-bias
      - error-budget
      - place-quantizers
      - isolate-products
