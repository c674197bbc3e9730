# Fuses attention, rotary embeddings, Gelu and normalizations into ONNX's own ops, which need opset 23.
name: transformer
stages:
  - name: raise
    passes:
      - inline-functions
      - {pass: opset, options: {version: 23, downgrade: false, keep-loadable: true}}
  - include: simplify
  - name: fuse
    repeat: true
    passes: [rotary-fuse, attention-fuse]
  - include: simplify  # shares masks and angles between layers, and cancels Transposes around the new nodes
  - name: absorb  # what those Transposes hid
    repeat: true
    passes: [rotary-fuse, attention-fuse]
  - include: simplify
