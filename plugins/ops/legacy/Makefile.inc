plugin_LTLIBRARIES += %D%/legacy-ops.la
%C%_legacy_ops_la_SOURCES = %D%/legacy.c
%C%_legacy_ops_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_legacy_ops_la_LIBADD = plugins/ops/common/libcommon.la plugins/kit/libkit.la
