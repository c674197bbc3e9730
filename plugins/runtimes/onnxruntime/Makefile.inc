if HAVE_ONNXRUNTIME
plugin_LTLIBRARIES += %D%/onnxruntime.la
endif
%C%_onnxruntime_la_SOURCES = %D%/engine.c %D%/engine.h %D%/plugin.c %D%/values.c
# It opens ONNX Runtime when a comparison starts, and so does not link it.
%C%_onnxruntime_la_CPPFLAGS = $(AM_CPPFLAGS) -isystem '$(ONNXRUNTIME_HEADERS)'
%C%_onnxruntime_la_CPPFLAGS += -DONNXRUNTIME_LIBRARY='"$(ONNXRUNTIME_LIBRARY)"'
%C%_onnxruntime_la_LDFLAGS = $(plugin_flags) $(plugin_libs) -ldl
