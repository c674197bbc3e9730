# What the edits and the quantizers share. A plugin keeps only the functions that it calls.
noinst_LTLIBRARIES += %D%/libcommon.la
pass_common = %D%/libcommon.la
%C%_libcommon_la_SOURCES = %D%/bisection.c %D%/bisection.h %D%/block-list.c %D%/block-list.h
%C%_libcommon_la_SOURCES += %D%/model-copy.c %D%/model-copy.h %D%/names.c %D%/names.h
%C%_libcommon_la_SOURCES += %D%/op-roles.c %D%/op-roles.h %D%/trial.c %D%/trial.h
