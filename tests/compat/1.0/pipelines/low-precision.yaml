# Keeps tensors as integer codes for longer, and fuses scales and shifts into the quantizers next to them.
name: low-precision
stages:
  - name: move
    passes:
      - quantize-mul-fuse
      - fake-quantize-fold
      - {pass: fake-quantize-decompose, options: {scope: add}}  # only lpt-add makes use of the codes
      - lpt-add
  - name: fuse
    repeat: true
    passes: [add-quantize-fuse, mul-quantize-fuse]
