# A pass is one line here: NAME.la is built from NAME.c, with the defaults below.
passdir = $(plugindir)
AM_DEFAULT_SOURCE_EXT = .c
AM_LDFLAGS = $(plugin_flags) $(plugin_libs) plugins/passes/libcommon.la
$(pass_LTLIBRARIES): plugins/passes/libcommon.la

noinst_LTLIBRARIES += plugins/passes/libcommon.la
plugins_passes_libcommon_la_LDFLAGS =
plugins_passes_libcommon_la_SOURCES = plugins/passes/common/common.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/broadcast.c plugins/passes/common/broadcast.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/elements.c plugins/passes/common/elements.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/linear.c plugins/passes/common/linear.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/values.c plugins/passes/common/values.h

pass_LTLIBRARIES =

pass_LTLIBRARIES += plugins/passes/quantize/binarize-weights.la
pass_LTLIBRARIES += plugins/passes/quantize/conv-to-binary-conv.la
