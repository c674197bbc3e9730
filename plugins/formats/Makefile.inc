
noinst_LTLIBRARIES += plugins/formats/libonnxconventions.la
plugins_formats_libonnxconventions_la_LDFLAGS =
plugins_formats_libonnxconventions_la_SOURCES = plugins/formats/onnx/conventions.c plugins/formats/onnx/conventions.h

plugin_LTLIBRARIES += plugins/formats/openvino.la
plugins_formats_openvino_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
plugins_formats_openvino_la_SOURCES = plugins/formats/openvino/plugin.c plugins/formats/openvino/ir.h
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/xml.c plugins/formats/openvino/xml.h
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/spelling.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/parse.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/read.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/reading.c plugins/formats/openvino/reading.h
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/twins.c plugins/formats/openvino/twins.h
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/twins_math.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/twins_shape.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/twins_window.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/write.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/writing.c plugins/formats/openvino/writing.h
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/weights.c
plugins_formats_openvino_la_SOURCES += plugins/formats/openvino/print.c
