graft_SOURCES += %D%/describe.c %D%/info.h %D%/passes.c %D%/pipelines.c %D%/plan.c %D%/print.c
graft_SOURCES += %D%/targets.c
