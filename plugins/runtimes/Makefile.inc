# These are loaded only when a runtime is asked for. Each opens its engine when it starts, and so does not link it.
runtimedir = $(plugindir)/runtimes
runtime_LTLIBRARIES =
runtime_sources = %D%/common/engine.c %D%/common/engine.h %D%/common/source.c %D%/common/source.h
runtime_flags = $(plugin_flags) $(plugin_libs) -ldl

include %D%/onnxruntime/Makefile.inc
include %D%/openvino/Makefile.inc

# Release 1.0 installed this one a folder higher, where it would hide today's.
install-data-hook:
	rm -f '$(DESTDIR)$(plugindir)/onnxruntime.so' '$(DESTDIR)$(plugindir)/onnxruntime.la'
