libprogram_la_SOURCES += %D%/compare.h %D%/comparison.c %D%/measure.c %D%/measure.h %D%/precision.c %D%/print.c %D%/rounds.c
libprogram_la_SOURCES += %D%/rounds.h %D%/runner.c %D%/runner.h %D%/sensitivity.c %D%/sensitivity.h %D%/timing.c %D%/timing.h
