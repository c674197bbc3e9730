# Fuses attention, rotary embeddings, Gelu and normalizations into ONNX's own ops, and raises the opset as they need.
name: transformer
stages:
  - include: simplify
  - name: raise  # only as far as something is then fused
    passes:
      - pass: opset
        options:
          needed-by: {attention-fuse: 23, rotary-fuse: 23, rms-norm-fuse: 23, gelu-fuse: 20, layer-norm-fuse: 17}
          downgrade: false
          keep-loadable: true
  - include: simplify
  - name: fuse
    repeat: true
    passes: [rotary-fuse, attention-fuse]
  - include: simplify  # shares masks and angles between layers, and cancels Transposes around the new nodes
  - name: absorb  # what those Transposes hid
    repeat: true
    passes: [rotary-fuse, attention-fuse]
  - include: simplify
