# A shell test is one line here. Text cases in tests/passes need none.
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = $(SHELL)
AM_TESTS_ENVIRONMENT = export GRAFT='$(abs_builddir)/.libs/graft' BUILD='$(abs_builddir)';
EXTRA_DIST += tests/cli tests/compat tests/oracle tests/regressions tests/requirements.txt tests/traps

# The longest go first, so that no processor waits for one at the end.
TESTS += tests/cli/check.sh tests/cli/verify.sh tests/cli/check-bundled.sh

include tests/unit/Makefile.inc

TESTS += tests/cli/join.sh tests/cli/openvino.sh

TESTS += tests/cli/text.sh
TESTS += tests/cli/text-files.sh

TESTS += tests/cli/seven-passes.sh
TESTS += tests/cli/cases.sh
TESTS += tests/cli/test-command.sh
TESTS += tests/cli/targets.sh
EXTRA_DIST += tests/lowerings tests/passes
# Plugins for the tests of the loader and the pipeline. Without -rpath libtool would make no shared object.
test_plugin_flags = $(plugin_flags) $(plugin_libs) -rpath /nowhere
check_LTLIBRARIES += tests/plugins/probes.la
check_LTLIBRARIES += tests/plugins/faulty.la
check_LTLIBRARIES += tests/plugins/next-major.la
check_LTLIBRARIES += tests/plugins/next-symbol.la
tests_plugins_probes_la_LDFLAGS = $(test_plugin_flags)
tests_plugins_faulty_la_LDFLAGS = $(test_plugin_flags)
tests_plugins_next_major_la_LDFLAGS = $(test_plugin_flags)
tests_plugins_next_symbol_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
TESTS += tests/cli/batch-faults.sh
TESTS += tests/cli/batch-lists.sh
TESTS += tests/cli/commands.sh
TESTS += tests/cli/pipeline-mistakes.sh
TESTS += tests/cli/pipeline-order.sh
TESTS += tests/cli/pipeline-conditions.sh
TESTS += tests/cli/pipeline-parameters.sh
TESTS += tests/cli/layers.sh
TESTS += tests/cli/plugins.sh

if FUZZERS
check_PROGRAMS += tests/fuzz/fuzz
endif
tests_fuzz_fuzz_SOURCES = tests/fuzz/fuzz.c
tests_fuzz_fuzz_LDFLAGS = -no-install -fsanitize=fuzzer
tests_fuzz_fuzz_LDADD = libprogram.la libgraft.la $(GLIB_LIBS) $(JANSSON_LIBS) -ldl -lm
EXTRA_DIST += tests/fuzz/swish.rule tests/fuzz/attribute.rule tests/fuzz/alternatives.rule tests/fuzz/results.rule tests/fuzz/function.rule
TESTS += tests/cli/new.sh

check_LTLIBRARIES += tests/plugins/bad-patches.la
tests_plugins_bad_patches_la_LDFLAGS = $(test_plugin_flags)
TESTS += tests/cli/bad-patches.sh tests/cli/rules.sh tests/cli/rule-mistakes.sh
EXTRA_DIST += tests/rules

check_LTLIBRARIES += tests/plugins/false-trait.la
tests_plugins_false_trait_la_LDFLAGS = $(test_plugin_flags)
tests_plugins_false_trait_la_LIBADD = plugins/kit/libkit.la
TESTS += tests/cli/open-batch.sh
check_LTLIBRARIES += tests/plugins/refutable.la
tests_plugins_refutable_la_LDFLAGS = $(test_plugin_flags)
tests_plugins_refutable_la_LIBADD = plugins/kit/libkit.la
EXTRA_DIST += tests/check
check_LTLIBRARIES += tests/plugins/whole-graph.la
tests_plugins_whole_graph_la_LDFLAGS = $(test_plugin_flags)
TESTS += tests/cli/verify-whole-graph.sh
TESTS += tests/cli/compare.sh
TESTS += tests/cli/quantize.sh
TESTS += tests/cli/diff-draw.sh
