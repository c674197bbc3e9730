runtime_LTLIBRARIES += %D%/onnxruntime.la
%C%_onnxruntime_la_SOURCES = %D%/api.h %D%/library.c %D%/library.h %D%/plugin.c %D%/values.c $(runtime_sources)
%C%_onnxruntime_la_CPPFLAGS = $(AM_CPPFLAGS) -DCONFIGURED_FOLDER='"$(ONNXRUNTIME_FOLDER)"'
%C%_onnxruntime_la_LDFLAGS = $(runtime_flags)
