plugin_LTLIBRARIES += %D%/openvino.la
%C%_openvino_la_SOURCES = \
	%D%/differences.c \
	%D%/export-bodies.c \
	%D%/export.c \
	%D%/export.h \
	%D%/exporter.h \
	%D%/hash-unread.c \
	%D%/infer.c \
	%D%/ir.h \
	%D%/layer-reading.c \
	%D%/layer-reading.h \
	%D%/layer-writing.c \
	%D%/layer-writing.h \
	%D%/mappings-math.c \
	%D%/mappings-select.c \
	%D%/mappings-shape.c \
	%D%/mappings-window.c \
	%D%/mappings.c \
	%D%/mappings.h \
	%D%/parse.c \
	%D%/plugin.c \
	%D%/print.c \
	%D%/read.c \
	%D%/spelling.c \
	%D%/weights.c \
	%D%/write-bodies.c \
	%D%/write-names.c \
	%D%/write.c \
	%D%/xml.c \
	%D%/xml.h
%C%_openvino_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_openvino_la_LIBADD = plugins/kit/libkit.la
