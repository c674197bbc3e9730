noinst_LTLIBRARIES += plugins/common/libcaptions.la
plugins_common_libcaptions_la_SOURCES = plugins/common/captions.c plugins/common/captions.h

noinst_LTLIBRARIES += plugins/common/libformula.la
plugins_common_libformula_la_SOURCES = plugins/common/formula.c plugins/common/formula.h
