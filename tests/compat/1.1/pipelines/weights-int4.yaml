# For decoders: weights are stored in 4 bits, and embeddings in 8. With --data the result is more accurate.
name: weights-int4
stages:
  - include: simplify
  - name: raise
    passes:
      - {pass: opset, options: {version: 21, downgrade: false}}
  - name: quantize
    passes:
      - {pass: choose-layers, options: {form: weights, bits: 4, block-size: 32}}
      - calibrate
      - round-weights
      - widen-layers
      - search-scales
      - gptq
      - error-budget
      - place-quantizers
      - isolate-products
