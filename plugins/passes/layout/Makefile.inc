pass_LTLIBRARIES += %D%/transpose-cancel.la
%C%_transpose_cancel_la_SOURCES = %D%/transpose-cancel.c %D%/cost.c %D%/min-cut.c %D%/min-cut.h %D%/rebuild.c
%C%_transpose_cancel_la_SOURCES += %D%/pointwise.c %D%/region.c %D%/region.h %D%/views.c %D%/views.h
%C%_transpose_cancel_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/slice-early.la
%C%_slice_early_la_SOURCES = %D%/slice-early.c
%C%_slice_early_la_LDFLAGS = $(pass_flags)
