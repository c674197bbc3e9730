include %D%/onnx-common/Makefile.inc
include %D%/onnx/Makefile.inc
include %D%/onnx-text/Makefile.inc
include %D%/openvino/Makefile.inc
