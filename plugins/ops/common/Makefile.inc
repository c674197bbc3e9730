noinst_LTLIBRARIES += %D%/libcommon.la
%C%_libcommon_la_SOURCES = %D%/convolve.c %D%/convolve.h %D%/op.c %D%/op.h %D%/product.c %D%/product.h %D%/reals.c
%C%_libcommon_la_SOURCES += %D%/reals.h %D%/defaults.c %D%/defaults.h %D%/window.c %D%/window.h
%C%_libcommon_la_SOURCES += %D%/multiply-adds.c %D%/multiply-adds.h %D%/tile.c %D%/tile.h
%C%_libcommon_la_CFLAGS = $(kernel_flags)
