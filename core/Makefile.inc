lib_LTLIBRARIES = libgraft.la
libgraft_la_CPPFLAGS = $(AM_CPPFLAGS) $(YAML_CFLAGS) $(XXHASH_CFLAGS)
libgraft_la_LIBADD = $(GLIB_LIBS) $(YAML_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) -ldl -lm
libgraft_la_LDFLAGS = -version-info 1:0:0 -Wl,--version-script=$(srcdir)/core/libgraft.map -Wl,-z,nodelete \
	-Wl,-Bsymbolic-functions $(NO_UNDEFINED)
EXTRA_libgraft_la_DEPENDENCIES = core/libgraft.map
EXTRA_DIST += core/libgraft.map

libgraft_la_SOURCES =
include core/base/Makefile.inc
include core/ir/Makefile.inc
include core/rewrite/Makefile.inc
include core/loader/Makefile.inc
include core/host/Makefile.inc
