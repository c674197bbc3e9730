libprogram_la_SOURCES += %D%/diff.h %D%/header.c %D%/pairing.c %D%/parts.c %D%/print.c %D%/private.h %D%/report.c
