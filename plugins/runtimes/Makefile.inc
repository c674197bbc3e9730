include plugins/runtimes/onnxruntime/Makefile.inc
