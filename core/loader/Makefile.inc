libgraft_la_SOURCES += core/loader/descriptor.c core/loader/descriptor.h
libgraft_la_SOURCES += core/loader/library.c core/loader/library.h
libgraft_la_SOURCES += core/loader/loader.c core/loader/loader.h
libgraft_la_SOURCES += core/loader/provided.c core/loader/provided.h
libgraft_la_SOURCES += core/loader/search.c core/loader/search.h
