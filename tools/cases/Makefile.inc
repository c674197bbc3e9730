libprogram_la_SOURCES += %D%/cases.h %D%/complete.c %D%/inputs.c %D%/match.c %D%/private.h %D%/read.c %D%/run.c %D%/suite.c
