# Replaces FakeQuantize with standard ONNX ops, which ONNX Runtime can run.
name: qdq
passes:
  - fake-quantize-to-qdq
