graft_SOURCES += %D%/compare.h %D%/comparison.c %D%/measure.c %D%/measure.h %D%/precision.c %D%/print.c
graft_SOURCES += %D%/runtimes.c %D%/runtimes.h %D%/sensitivity.c %D%/sensitivity.h
