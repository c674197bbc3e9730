graft_SOURCES += %D%/cases.h %D%/match.c %D%/read.c %D%/run.c
