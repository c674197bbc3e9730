# A test of a layer links the library's own objects, of that layer and the earlier ones.
base_objects = $(filter core/base/%,$(libgraft_la_OBJECTS))
rewrite_objects = $(filter core/base/% core/ir/% core/rewrite/%,$(libgraft_la_OBJECTS))
unit_cppflags = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
unit_libs = $(CMOCKA_LIBS) $(GLIB_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) -lm

unit_tests = tests/unit/dims tests/unit/tensors tests/unit/matcher tests/unit/commit tests/unit/order
unit_tests += tests/unit/embedding tests/unit/verify
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

tests_unit_dims_SOURCES = tests/unit/dims.c
tests_unit_dims_CPPFLAGS = $(unit_cppflags)
tests_unit_dims_LDFLAGS = -fno-lto
tests_unit_dims_LDADD = $(base_objects) $(unit_libs)
tests_unit_dims_DEPENDENCIES = $(base_objects)

tests_unit_tensors_SOURCES = tests/unit/tensors.c
tests_unit_tensors_CPPFLAGS = $(unit_cppflags)
tests_unit_tensors_LDFLAGS = -fno-lto
tests_unit_tensors_LDADD = $(base_objects) $(unit_libs)
tests_unit_tensors_DEPENDENCIES = $(base_objects)

tests_unit_matcher_SOURCES = tests/unit/matcher.c tests/unit/graphs.c tests/unit/graphs.h
tests_unit_matcher_CPPFLAGS = $(unit_cppflags)
tests_unit_matcher_LDFLAGS = -fno-lto
tests_unit_matcher_LDADD = $(rewrite_objects) $(unit_libs)
tests_unit_matcher_DEPENDENCIES = $(rewrite_objects)

tests_unit_commit_SOURCES = tests/unit/commit.c tests/unit/graphs.c tests/unit/graphs.h
tests_unit_commit_CPPFLAGS = $(unit_cppflags)
tests_unit_commit_LDFLAGS = -fno-lto
tests_unit_commit_LDADD = $(rewrite_objects) $(unit_libs)
tests_unit_commit_DEPENDENCIES = $(rewrite_objects)

tests_unit_order_SOURCES = tests/unit/order.c
tests_unit_order_CPPFLAGS = $(unit_cppflags)
tests_unit_order_LDFLAGS = -no-install
tests_unit_order_LDADD = libgraft.la $(unit_libs)

tests_unit_embedding_SOURCES = tests/unit/embedding.c
tests_unit_embedding_CPPFLAGS = $(unit_cppflags)
tests_unit_embedding_LDFLAGS = -no-install
tests_unit_embedding_LDADD = libgraft.la $(unit_libs)

tests_unit_verify_SOURCES = tests/unit/verify.c
tests_unit_verify_CPPFLAGS = $(unit_cppflags)
tests_unit_verify_LDFLAGS = -no-install
tests_unit_verify_LDADD = libgraft.la $(unit_libs)
