lib_LTLIBRARIES = libgraft.la
libgraft_la_CPPFLAGS = $(AM_CPPFLAGS) $(YAML_CFLAGS) $(XXHASH_CFLAGS)
libgraft_la_CFLAGS = $(AM_CFLAGS) $(LTO_FLAGS) -fno-semantic-interposition
libgraft_la_LIBADD = $(GLIB_LIBS) $(YAML_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) -ldl -lm
libgraft_la_LDFLAGS = -version-info 2:0:1 -Wl,--version-script=$(srcdir)/core/libgraft.map -Wl,-z,nodelete \
	-Wl,-Bsymbolic-functions $(NO_UNDEFINED)
EXTRA_libgraft_la_DEPENDENCIES = core/libgraft.map core/layers.checked
EXTRA_DIST += core/libgraft.map

libgraft_la_SOURCES =
include core/base/Makefile.inc
include core/ir/Makefile.inc
include core/rewrite/Makefile.inc
include core/loader/Makefile.inc
include core/host/Makefile.inc

# The version comes from the compiler's command line, which make does not watch.
$(libgraft_la_OBJECTS): $(srcdir)/configure.ac

# Libtool keeps each object in a .libs folder beside its .lo file.
core/layers.checked: $(libgraft_la_OBJECTS) scripts/check-layers
	$(AM_V_GEN)NM='$(firstword $(NM))' $(srcdir)/scripts/check-layers $(srcdir) \
		$(join $(dir $(libgraft_la_OBJECTS)),$(addprefix .libs/,$(notdir $(libgraft_la_OBJECTS:.lo=.o))))
	$(AM_V_at)$(MKDIR_P) core && touch $@
CLEANFILES += core/layers.checked
