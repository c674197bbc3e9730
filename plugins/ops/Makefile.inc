include %D%/common/Makefile.inc
include %D%/legacy/Makefile.inc
include %D%/onnx/Makefile.inc
include %D%/openvino/Makefile.inc
