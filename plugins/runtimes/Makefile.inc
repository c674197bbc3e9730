if HAVE_ONNXRUNTIME
plugin_LTLIBRARIES += plugins/runtimes/onnxruntime.la
endif
# It opens ONNX Runtime when a comparison starts, and so does not link it.
plugins_runtimes_onnxruntime_la_CPPFLAGS = $(AM_CPPFLAGS) -isystem '$(ONNXRUNTIME_HEADERS)'
plugins_runtimes_onnxruntime_la_CPPFLAGS += -DONNXRUNTIME_LIBRARY='"$(ONNXRUNTIME_LIBRARY)"'
plugins_runtimes_onnxruntime_la_LDFLAGS = $(plugin_flags) $(plugin_libs) -ldl
plugins_runtimes_onnxruntime_la_SOURCES = plugins/runtimes/onnxruntime/engine.c plugins/runtimes/onnxruntime/engine.h
plugins_runtimes_onnxruntime_la_SOURCES += plugins/runtimes/onnxruntime/plugin.c
plugins_runtimes_onnxruntime_la_SOURCES += plugins/runtimes/onnxruntime/values.c
