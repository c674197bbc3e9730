bin_PROGRAMS = graft
graft_LDADD = libgraft.la $(GLIB_LIBS) $(JANSSON_LIBS) -lm
graft_LDADD += $(XXHASH_LIBS)
# The library lies beside the program in the build tree, and in libdir under a prefix, moved or not.
graft_LDFLAGS = -Wl,-rpath,'$$ORIGIN:$$ORIGIN/$(call relative,$(bindir),$(libdir))'
graft_SOURCES = cli/main.c
graft_SOURCES += cli/cli.h cli/lines.c cli/lines.h cli/files.c cli/text.c cli/setup.c cli/table.c
graft_SOURCES += cli/info.c
graft_SOURCES += cli/passes.c
graft_SOURCES += cli/pipelines.c
graft_SOURCES += cli/plan.c
graft_SOURCES += cli/print.c
graft_SOURCES += cli/run.c cli/run.h
graft_SOURCES += cli/run-baseline.c cli/run-job.c cli/run-journal.c cli/run-list.c cli/run-pool.c cli/run-progress.c
graft_SOURCES += cli/run-history.c cli/run-inputs.c
graft_SOURCES += cli/test.c cli/test.h cli/test-case.c cli/test-file.c cli/test-match.c

graft_SOURCES += cli/edits.c cli/eval.c cli/feeds.c cli/feeds.h
graft_SOURCES += cli/info-gaps.c
graft_SOURCES += cli/tensor_file.c cli/tensor_file.h cli/npy.c cli/npz-load.c cli/npz.h cli/pb.c

moduledir = $(plugindir)/modules
module_LTLIBRARIES = cli/npz.la
cli_npz_la_SOURCES = cli/npz.c cli/npy.c cli/tensor_file.c
cli_npz_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZIP_CFLAGS)
cli_npz_la_LDFLAGS = $(plugin_flags) $(plugin_libs) $(ZIP_LIBS)

graft_SOURCES += cli/new.c
graft_LDADD += -ldl
templatedir = $(plugindir)/template
dist_template_DATA = cli/template/Makefile cli/template/README.md cli/template/model.onnxtxt
dist_template_DATA += cli/template/my-pass.c cli/template/my-pass.case
graft_LDADD += plugins/formats/libpicture.la plugins/common/libcaptions.la plugins/kit/libkit.la
graft_SOURCES += cli/diff.c cli/diff.h cli/diff-header.c cli/diff-pair.c cli/diff-report.c cli/draw.c
graft_SOURCES += cli/graphviz.c cli/graphviz.h
graft_SOURCES += cli/compare.c cli/compare.h cli/compare-inputs.c cli/compare-measure.c cli/compare-run.c
graft_SOURCES += cli/compare-settings.c
