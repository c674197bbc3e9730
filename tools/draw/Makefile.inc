libprogram_la_SOURCES += %D%/crop.c %D%/draw.c %D%/draw.h %D%/graphviz.c %D%/graphviz.h %D%/layout.c
libprogram_la_SOURCES += %D%/blocks.c %D%/blocks.h %D%/kinds.c %D%/outline.c %D%/overview.c %D%/overview.h
libprogram_la_SOURCES += %D%/steps.c %D%/steps.h
libprogram_la_LIBADD += %D%/libdrawing.la

noinst_LTLIBRARIES += %D%/libdrawing.la
%C%_libdrawing_la_SOURCES = %D%/drawing.c %D%/drawing.h %D%/dot.c

# The same drawing as a format, for `graft run -o FILE.dot` and for programs that embed graft.
plugin_LTLIBRARIES += %D%/dot.la
%C%_dot_la_SOURCES = %D%/plugin.c
%C%_dot_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_dot_la_LIBADD = %D%/libdrawing.la tools/common/libcaptions.la
