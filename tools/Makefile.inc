# The logic of the program.
include tools/batch/Makefile.inc
include tools/cases/Makefile.inc
include tools/check/Makefile.inc
include tools/compare/Makefile.inc
include tools/diff/Makefile.inc
include tools/draw/Makefile.inc
include tools/eval/Makefile.inc
include tools/info/Makefile.inc
include tools/new/Makefile.inc
include tools/samples/Makefile.inc
include tools/python/Makefile.inc
include tools/common/Makefile.inc

# Whenever the program or a plugin has changed, the includes are checked again.
noinst_DATA = tools/includes.checked
tools/includes.checked: graft$(EXEEXT) $(all_plugins) scripts/check-includes
	$(AM_V_GEN)$(srcdir)/scripts/check-includes $(srcdir)
	$(AM_V_at)$(MKDIR_P) tools && touch $@
CLEANFILES += tools/includes.checked
