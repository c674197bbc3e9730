graft_SOURCES += %D%/baseline.c %D%/batch.c %D%/batch.h %D%/depfile.c %D%/filter.c %D%/history.c %D%/inputs.c
graft_SOURCES += %D%/job.c %D%/list.c %D%/names.c %D%/pool.c %D%/private.h %D%/progress.c %D%/report.c
graft_SOURCES += %D%/samples.c %D%/stamps.c %D%/summary.c
graft_LDADD += $(XXHASH_LIBS)
