libprogram_la_SOURCES += %D%/describe.c %D%/info.h %D%/passes.c %D%/pipelines.c %D%/plan.c %D%/print.c
libprogram_la_SOURCES += %D%/targets.c
