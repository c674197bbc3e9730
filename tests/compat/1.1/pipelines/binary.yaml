# Binarized networks, for OpenVINO IR: convolutions of two-level data and weights get one bit for each weight.
name: binary
stages:
  - name: binarize
    passes: [binarize-weights, conv-to-binary-conv]
