noinst_LTLIBRARIES += plugins/common/libcaptions.la
plugins_common_libcaptions_la_SOURCES = plugins/common/captions.c plugins/common/captions.h
