libprogram_la_SOURCES += %D%/baseline.c %D%/batch.c %D%/batch.h %D%/depfile.c %D%/filter.c %D%/history.c %D%/inputs.c
libprogram_la_SOURCES += %D%/job.c %D%/list.c %D%/names.c %D%/pool.c %D%/private.h %D%/progress.c %D%/report.c
libprogram_la_SOURCES += %D%/samples.c %D%/stamps.c %D%/summary.c
libprogram_la_LIBADD += $(XXHASH_LIBS)
