pass_LTLIBRARIES += %D%/open-batch.la
%C%_open_batch_la_SOURCES = %D%/open-batch.c %D%/axis-maps.c %D%/batching.h %D%/check.c %D%/check.h %D%/indexing.c
%C%_open_batch_la_SOURCES += %D%/layers.c %D%/lists.c %D%/moves.c %D%/reshapes.c %D%/rules.c %D%/walk.c
%C%_open_batch_la_LDFLAGS = $(pass_flags)
%C%_open_batch_la_LIBADD = $(pass_common)
