plugin_LTLIBRARIES += %D%/onnx-text.la
%C%_onnx_text_la_SOURCES = \
	%D%/decimal.c \
	%D%/decimal.h \
	%D%/lexer.c \
	%D%/lexer.h \
	%D%/parse-attr.c \
	%D%/parse-graph.c \
	%D%/parse-tensor.c \
	%D%/parser.h \
	%D%/plugin.c \
	%D%/print-attr.c \
	%D%/print-graph.c \
	%D%/print-value.c \
	%D%/printer.h \
	%D%/syntax.c \
	%D%/syntax.h
%C%_onnx_text_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_onnx_text_la_LIBADD = plugins/formats/onnx-common/libonnx-common.la
