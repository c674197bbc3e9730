graft_SOURCES += %D%/choose.c %D%/feeds.c %D%/feeds.h %D%/npy.c %D%/npz-load.c %D%/npz.h %D%/pb.c %D%/tensor-file.c
graft_SOURCES += %D%/tensor-file.h
graft_LDADD += plugins/kit/libkit.la

moduledir = $(plugindir)/modules
module_LTLIBRARIES = %D%/npz.la
%C%_npz_la_SOURCES = %D%/npz.c %D%/npy.c %D%/tensor-file.c
%C%_npz_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZIP_CFLAGS)
%C%_npz_la_LDFLAGS = $(plugin_flags) $(plugin_libs) $(ZIP_LIBS)
