
noinst_LTLIBRARIES += plugins/formats/libonnxconventions.la
plugins_formats_libonnxconventions_la_LDFLAGS =
plugins_formats_libonnxconventions_la_SOURCES = plugins/formats/onnx/conventions.c plugins/formats/onnx/conventions.h
