libprogram_la_SOURCES += %D%/files.c %D%/files.h %D%/handles.h %D%/json.c %D%/json.h %D%/lines.c %D%/lines.h %D%/plans.c
libprogram_la_SOURCES += %D%/costs.c %D%/costs.h %D%/plans.h %D%/table.c %D%/table.h %D%/text.c %D%/text.h
libprogram_la_LIBADD += %D%/libcaptions.la -ldl

# The plugin of tools/draw needs these too.
noinst_LTLIBRARIES += %D%/libcaptions.la
%C%_libcaptions_la_SOURCES = %D%/captions.c %D%/captions.h
