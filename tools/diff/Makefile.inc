graft_SOURCES += %D%/diff.h %D%/header.c %D%/pairing.c %D%/report.c
