plugin_LTLIBRARIES += %D%/onnx.la
%C%_onnx_la_SOURCES = \
	%D%/data-file.c \
	%D%/data-file.h \
	%D%/encoder.c \
	%D%/encoder.h \
	%D%/hash-unread.c \
	%D%/origin.h \
	%D%/plugin.c \
	%D%/read-external.c \
	%D%/read-graph.c \
	%D%/read-node.c \
	%D%/read-pins.c \
	%D%/read-tensor.c \
	%D%/read-type.c \
	%D%/read.c \
	%D%/read.h \
	%D%/schema.c \
	%D%/schema.h \
	%D%/tensor-file.c \
	%D%/tensor-file.h \
	%D%/varints.c \
	%D%/varints.h \
	%D%/wire.c \
	%D%/wire.h \
	%D%/write-graph.c \
	%D%/write-info.c \
	%D%/write-node.c \
	%D%/write-placement.c \
	%D%/write-tensor.c \
	%D%/write.c \
	%D%/write.h
%C%_onnx_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_onnx_la_LIBADD = plugins/formats/onnx-common/libonnx-common.la
