name: onnxruntime-vnni
summary: ONNX Runtime on a processor whose 8-bit products do not saturate
all-of: onnxruntime
int8-saturates: false
