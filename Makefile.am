ACLOCAL_AMFLAGS = -I build-aux

# Results must not depend on whether the compiler fuses a multiply and an add.
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR) -fvisibility=hidden -ffp-contract=off -fno-math-errno \
	-fno-plt -ffunction-sections $(SANITIZE_FLAGS)
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir) $(GLIB_CFLAGS) $(JANSSON_CFLAGS)

# Kernels are plain loops that weights stream through; -O2 alone leaves most of them scalar.
kernel_flags = $(AM_CFLAGS) -ftree-vectorize

# The library finds plugins and shipped pipelines in this folder beside itself, in the build tree too.
plugin_folder = graft-1
plugindir = $(libdir)/$(plugin_folder)
pipelinedir = $(plugindir)/pipelines

# Naming the shared object, and not libgraft.la, spares every module a relink at install time.
link_graft = -Wl,.libs/libgraft.so
# Each plugin is mapped at every start. That is quickest with two segments, neither split, and no start-up code.
plugin_flags = -module -avoid-version -shared -Wl,--as-needed -Wl,--gc-sections -Wl,-z,noseparate-code -Wl,-z,now \
	-Wc,-nostartfiles $(NO_UNDEFINED)
plugin_libs = $(link_graft) $(GLIB_LIBS) -lm

plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS =
dist_pipeline_DATA =
TESTS =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md bench docs examples pyproject.toml python scripts
EXTRA_DIST += .clang-format .clang-tidy .shellcheckrc
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format debian/graft.docs
EXTRA_DIST += debian/graft.install debian/libgraft1.install debian/libgraft-dev.install

# Whole folders are distributed, so what was built or cached in them must go.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +
	$(MAKE) -C $(distdir)/examples clean

# The way from one folder to another.
relative = $(shell realpath -sm --relative-to='$(1)' '$(2)')

man1_MANS = graft.1
EXTRA_DIST += cli/graft.1.in cli/manual.sh
CLEANFILES += graft.1

graft.1: graft$(EXEEXT) cli/graft.1.in cli/manual.sh
	$(AM_V_GEN)$(SHELL) $(srcdir)/cli/manual.sh .libs/graft $(srcdir)/cli/graft.1.in >$@.tmp && mv $@.tmp $@

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = cli/completion/graft
dist_pkgdata_DATA = pipelines/pipeline.schema.json

include include/Makefile.inc
include core/Makefile.inc
include cli/Makefile.inc
include tools/Makefile.inc
include plugins/kit/Makefile.inc
include plugins/formats/Makefile.inc
include plugins/ops/Makefile.inc
include plugins/passes/Makefile.inc
include plugins/runtimes/Makefile.inc
include plugins/rules/Makefile.inc
include plugins/targets/Makefile.inc
include packaging/Makefile.inc
include pipelines/Makefile.inc
include tests/Makefile.inc

all_plugins = $(plugin_LTLIBRARIES) $(pass_LTLIBRARIES) $(runtime_LTLIBRARIES)
graft_users = $(all_plugins) $(module_LTLIBRARIES) $(check_LTLIBRARIES)
$(graft_users): | libgraft.la

built = $(foreach la,$(2),$(1)/$(dir $(la)).libs/$(notdir $(la:.la=.so)))

# Lays the plugins and pipelines out as an installation would, so that .libs/graft runs as it is.
all-local: $(all_plugins) $(uninstalled_pkgconfig)
	@rm -rf .libs/$(plugin_folder) && $(MKDIR_P) .libs/$(plugin_folder)/passes .libs/$(plugin_folder)/runtimes
	@$(LN_S) $(call built,../..,$(plugin_LTLIBRARIES)) .libs/$(plugin_folder)/
	@$(LN_S) $(call built,../../..,$(pass_LTLIBRARIES)) $(pass_cases) .libs/$(plugin_folder)/passes/
	@$(LN_S) $(addprefix $(abs_srcdir)/,$(dist_pass_DATA)) .libs/$(plugin_folder)/passes/
	@$(LN_S) $(call built,../../..,$(runtime_LTLIBRARIES)) .libs/$(plugin_folder)/runtimes/
	@$(LN_S) "$(abs_srcdir)/pipelines" .libs/$(plugin_folder)/pipelines
	@$(LN_S) $(addprefix $(abs_srcdir)/,$(dist_plugin_DATA) plugins/targets/lowerings) .libs/$(plugin_folder)/
	@$(LN_S) ../../tools/samples/.libs .libs/$(plugin_folder)/modules
	@$(LN_S) "$(abs_srcdir)/tools/new/template" .libs/$(plugin_folder)/template
