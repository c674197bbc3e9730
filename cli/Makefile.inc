bin_PROGRAMS = graft
graft_SOURCES = cli/main.c
graft_LDADD = libprogram.la libgraft.la $(GLIB_LIBS) $(JANSSON_LIBS) -lm
# The library lies beside the program in the build tree, and in libdir under a prefix, moved or not.
graft_LDFLAGS = -Wl,-rpath,'$$ORIGIN:$$ORIGIN/$(call relative,$(bindir),$(libdir))'

# The commands and the tools, which tools/python/ links into a module as well.
noinst_LTLIBRARIES += libprogram.la
libprogram_la_LIBADD =
libprogram_la_SOURCES = cli/program.c cli/program.h cli/cli.h cli/setup.c cli/compare-flags.c cli/pipeline-flags.c
libprogram_la_SOURCES += cli/check.c cli/compare.c cli/diff.c cli/draw.c cli/eval.c cli/info.c cli/new.c cli/passes.c
libprogram_la_SOURCES += cli/pipelines.c cli/plan.c cli/print.c cli/run.c cli/targets.c cli/test.c
