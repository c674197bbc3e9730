libprogram_la_SOURCES += %D%/new.c %D%/new.h

include tools/new/template/Makefile.inc
