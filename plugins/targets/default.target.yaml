name: default
summary: Both runtimes; the bundled passes heed it when no target is named
all-of: [onnxruntime, openvino]
