bin_PROGRAMS = graft
graft_LDADD = libgraft.la $(GLIB_LIBS) $(JANSSON_LIBS) -lm
# The library lies beside the program in the build tree, and in libdir under a prefix, moved or not.
graft_LDFLAGS = -Wl,-rpath,'$$ORIGIN:$$ORIGIN/$(call relative,$(bindir),$(libdir))'
graft_SOURCES = cli/main.c cli/cli.h cli/setup.c cli/compare-flags.c cli/pipeline-flags.c
graft_SOURCES += cli/check.c cli/compare.c cli/diff.c cli/draw.c cli/eval.c cli/info.c cli/new.c cli/passes.c cli/pipelines.c
graft_SOURCES += cli/plan.c cli/print.c cli/run.c cli/targets.c cli/test.c
