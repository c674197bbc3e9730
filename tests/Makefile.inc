# A shell test or a unit test is one line here. Text cases in tests/passes need none.
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = $(SHELL)
AM_TESTS_ENVIRONMENT = export GRAFT='$(abs_builddir)/.libs/graft' BUILD='$(abs_builddir)';
EXTRA_DIST += tests/cli tests/oracle tests/requirements.txt tests/traps

