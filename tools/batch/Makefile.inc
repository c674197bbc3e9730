graft_SOURCES += %D%/baseline.c %D%/batch.c %D%/batch.h %D%/history.c %D%/inputs.c %D%/job.c %D%/list.c %D%/pool.c
graft_SOURCES += %D%/private.h %D%/progress.c %D%/report.c %D%/stamps.c %D%/summary.c
graft_LDADD += $(XXHASH_LIBS)
