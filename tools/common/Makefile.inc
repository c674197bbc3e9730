graft_SOURCES += %D%/files.c %D%/lines.c %D%/lines.h %D%/table.c %D%/text.c
graft_LDADD += %D%/libcaptions.la -ldl

# The plugin of tools/draw needs these too.
noinst_LTLIBRARIES += %D%/libcaptions.la
%C%_libcaptions_la_SOURCES = %D%/captions.c %D%/captions.h
