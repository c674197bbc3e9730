graft_SOURCES += %D%/compare.h %D%/comparison.c %D%/measure.c %D%/settings.c
