plugin_LTLIBRARIES += %D%/rules.la
%C%_rules_la_SOURCES = %D%/plugin.c %D%/syntax.h %D%/parse.c %D%/steps.c
%C%_rules_la_SOURCES += %D%/evaluate.h %D%/evaluate.c %D%/build.c %D%/compare.c %D%/functions.c
%C%_rules_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_rules_la_LIBADD = plugins/kit/libkit.la
