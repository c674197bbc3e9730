graft_SOURCES += %D%/baseline.c %D%/batch.h %D%/history.c %D%/inputs.c %D%/job.c %D%/list.c %D%/pool.c
graft_SOURCES += %D%/progress.c %D%/report.c
graft_LDADD += $(XXHASH_LIBS)
