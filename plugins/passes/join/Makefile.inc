join_sources = %D%/axes.c %D%/connect.c %D%/join.c %D%/join.h

pass_LTLIBRARIES += %D%/append.la
%C%_append_la_SOURCES = %D%/append.c $(join_sources)
%C%_append_la_LDFLAGS = $(pass_flags)
%C%_append_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/prepend.la
%C%_prepend_la_SOURCES = %D%/prepend.c $(join_sources)
%C%_prepend_la_LDFLAGS = $(pass_flags)
%C%_prepend_la_LIBADD = $(pass_common)
