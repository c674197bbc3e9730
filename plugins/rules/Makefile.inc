plugin_LTLIBRARIES += plugins/rules/rules.la
plugins_rules_rules_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
plugins_rules_rules_la_SOURCES = plugins/rules/plugin.c
plugins_rules_rules_la_SOURCES += plugins/rules/syntax.h plugins/rules/parse.c plugins/rules/steps.c
plugins_rules_rules_la_SOURCES += plugins/rules/evaluate.h plugins/rules/evaluate.c plugins/rules/build.c
plugins_rules_rules_la_SOURCES += plugins/rules/compare.c plugins/rules/functions.c
