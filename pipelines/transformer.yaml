# Fuses attention, rotary embeddings, Gelu and normalizations into ONNX's own ops, which need opset 23.
name: transformer
stages:
  - name: raise
    passes:
      - inline-functions
      - {pass: opset, options: {version: 23, lower: false}}
  - include: simplify
  - name: fuse
    repeat: true
    passes: [rotary-fuse, attention-fuse]
  - include: simplify  # each layer has prepared its own mask and angles
