# Each pass is a plugin of its own. It links the kit, and compiles in what it shares with its family.
passdir = $(plugindir)/passes
pass_LTLIBRARIES =
# The passes that are rules in YAML.
dist_pass_DATA =
pass_flags = $(plugin_flags) $(plugin_libs) plugins/kit/libkit.la
# `graft check` varies the text cases that lie beside a pass.
pass_cases = $(wildcard $(abs_srcdir)/tests/passes/*.case)
pass_DATA = $(pass_cases)
$(pass_LTLIBRARIES): plugins/kit/libkit.la

include %D%/batch/Makefile.inc
include %D%/clean/Makefile.inc
include %D%/common/Makefile.inc
include %D%/convert/Makefile.inc
include %D%/edit/Makefile.inc
include %D%/fold/Makefile.inc
include %D%/fuse/Makefile.inc
include %D%/inline/Makefile.inc
include %D%/join/Makefile.inc
include %D%/layout/Makefile.inc
include %D%/lower/Makefile.inc
include %D%/merge/Makefile.inc
include %D%/quantize/Makefile.inc
include %D%/quantizer/Makefile.inc
include %D%/transformer/Makefile.inc
