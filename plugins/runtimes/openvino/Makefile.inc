runtime_LTLIBRARIES += %D%/openvino-runtime.la
%C%_openvino_runtime_la_SOURCES = %D%/api.h %D%/library.c %D%/library.h %D%/plugin.c %D%/values.c $(runtime_sources)
%C%_openvino_runtime_la_CPPFLAGS = $(AM_CPPFLAGS) -DCONFIGURED_FOLDER='"$(OPENVINO_FOLDER)"'
%C%_openvino_runtime_la_LDFLAGS = $(runtime_flags)
