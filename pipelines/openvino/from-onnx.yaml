# Ends a run from ONNX to OpenVINO IR. A rule is tried only at a node that the writer has no layers for.
# What a stage writes may be lowered further by the later ones.
name: from-onnx
stages:
  - name: unfold
    repeat: true
    passes: [inline-functions, constant-folding, constant-if, short-loop, sequence-ops, dead-code]
  - name: raise  # so that the rules meet one spelling of each op
    passes:
      - legacy-mul
      - image-scaler
      - {pass: opset, options: {version: 21, downgrade: false}}
  - include: from-onnx/microsoft.yaml
  - include: from-onnx/quantization.yaml
  - include: from-onnx/recurrent.yaml
  - name: decompose
    repeat: true
    passes: [decompose]
  - include: from-onnx/resize.yaml
  - include: from-onnx/layers.yaml
  - include: from-onnx/indexing.yaml
  - include: from-onnx/arithmetic.yaml
