graft_SOURCES += %D%/eval.c %D%/eval.h
