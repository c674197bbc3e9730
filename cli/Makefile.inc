bin_PROGRAMS = graft
graft_LDADD = libgraft.la $(GLIB_LIBS) $(JANSSON_LIBS) -lm
# The library lies beside the program in the build tree, and in ../lib under a prefix, moved or not.
graft_LDFLAGS = -Wl,-rpath,'$$ORIGIN:$$ORIGIN/../lib'
graft_SOURCES = cli/main.c
