libprogram_la_SOURCES += %D%/axes.c %D%/axes.h %D%/choose.c %D%/feeds.c %D%/feeds.h %D%/input-names.c %D%/input-names.h %D%/npy.c %D%/npy.h %D%/npz-load.c
libprogram_la_SOURCES += %D%/npz.h %D%/pb.c %D%/pb.h %D%/samples.h
libprogram_la_LIBADD += plugins/kit/libkit.la

moduledir = $(plugindir)/modules
module_LTLIBRARIES = %D%/npz.la
%C%_npz_la_SOURCES = %D%/npz.c %D%/npy.c
%C%_npz_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZIP_CFLAGS)
%C%_npz_la_LDFLAGS = $(plugin_flags) $(plugin_libs) $(ZIP_LIBS)
