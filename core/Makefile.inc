lib_LTLIBRARIES = libgraft.la
libgraft_la_CPPFLAGS = $(AM_CPPFLAGS) $(YAML_CFLAGS) $(XXHASH_CFLAGS)
libgraft_la_LIBADD = $(GLIB_LIBS) $(YAML_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) -ldl -lm
libgraft_la_LDFLAGS = -version-info 1:0:0 -Wl,--version-script=$(srcdir)/core/libgraft.map -Wl,-z,nodelete \
	-Wl,-Bsymbolic-functions $(NO_UNDEFINED)
EXTRA_libgraft_la_DEPENDENCIES = core/libgraft.map
EXTRA_DIST += core/libgraft.map

libgraft_la_SOURCES =
libgraft_la_SOURCES += core/support/arena.c core/support/arena.h core/support/error.c
libgraft_la_SOURCES += core/plugin/shelf.c core/plugin/shelf.h
libgraft_la_SOURCES += core/support/scanner.c core/support/scanner.h core/support/text.c

libgraft_la_SOURCES += core/tensor/tensor.h
libgraft_la_SOURCES += core/tensor/view.c
libgraft_la_SOURCES += core/tensor/convert.c
libgraft_la_SOURCES += core/tensor/dtype.c
libgraft_la_SOURCES += core/tensor/layout.h
libgraft_la_SOURCES += core/tensor/minifloat.c core/tensor/minifloat.h
libgraft_la_SOURCES += core/tensor/scan.c
libgraft_la_SOURCES += core/tensor/tensor.c

libgraft_la_SOURCES += core/shape/shape.h
libgraft_la_SOURCES += core/shape/dim.c
libgraft_la_SOURCES += core/shape/expr.c core/shape/expr.h
libgraft_la_SOURCES += core/shape/polynomial.c
libgraft_la_SOURCES += core/shape/proof.c
libgraft_la_SOURCES += core/shape/text.c
libgraft_la_SOURCES += core/shape/type.c

libgraft_la_SOURCES += core/io/io.h
libgraft_la_SOURCES += core/io/file.c core/io/file.h core/io/file_tensor.c core/io/load.c
libgraft_la_SOURCES += core/io/pending.c core/io/pending.h core/io/save.c core/io/sink.c core/io/writer.h

libgraft_la_SOURCES += core/graph/attr.c
libgraft_la_SOURCES += core/graph/attr.h
libgraft_la_SOURCES += core/graph/build.c
libgraft_la_SOURCES += core/graph/build.h
libgraft_la_SOURCES += core/graph/clone.c
libgraft_la_SOURCES += core/graph/clone.h
libgraft_la_SOURCES += core/graph/create.c
libgraft_la_SOURCES += core/graph/finish.c
libgraft_la_SOURCES += core/graph/graph.h
libgraft_la_SOURCES += core/graph/link.c
libgraft_la_SOURCES += core/graph/model.c
libgraft_la_SOURCES += core/graph/model.h
libgraft_la_SOURCES += core/graph/names.c
libgraft_la_SOURCES += core/graph/query.c
libgraft_la_SOURCES += core/graph/resolve.c
libgraft_la_SOURCES += core/graph/value.c
libgraft_la_SOURCES += core/graph/walk.c

libgraft_la_SOURCES += core/op/alike.c
libgraft_la_SOURCES += core/op/call.c
libgraft_la_SOURCES += core/op/call.h
libgraft_la_SOURCES += core/op/conform.c
libgraft_la_SOURCES += core/op/conform.h
libgraft_la_SOURCES += core/op/setting.c
libgraft_la_SOURCES += core/op/setting.h
libgraft_la_SOURCES += core/op/signature.c
libgraft_la_SOURCES += core/op/signature.h
libgraft_la_SOURCES += core/op/table.c
libgraft_la_SOURCES += core/op/table.h
libgraft_la_SOURCES += core/infer/constraints.c
libgraft_la_SOURCES += core/infer/facts.c
libgraft_la_SOURCES += core/infer/infer.c
libgraft_la_SOURCES += core/infer/infer.h
libgraft_la_SOURCES += core/infer/rounding.c
libgraft_la_SOURCES += core/infer/rounding.h
libgraft_la_SOURCES += core/eval/evaluate.c
libgraft_la_SOURCES += core/eval/instance.c
libgraft_la_SOURCES += core/eval/instance.h
libgraft_la_SOURCES += core/eval/recipe.c
libgraft_la_SOURCES += core/eval/recipe.h

libgraft_la_SOURCES += core/match/matcher.c core/match/matcher.h core/match/pattern.c core/match/pattern.h
libgraft_la_SOURCES += core/rewrite/check.c
libgraft_la_SOURCES += core/rewrite/commit.c
libgraft_la_SOURCES += core/rewrite/commit.h
libgraft_la_SOURCES += core/rewrite/draft.c
libgraft_la_SOURCES += core/rewrite/draft.h
libgraft_la_SOURCES += core/rewrite/driver.c
libgraft_la_SOURCES += core/rewrite/heirs.c
libgraft_la_SOURCES += core/rewrite/inline.c
libgraft_la_SOURCES += core/rewrite/match.c
libgraft_la_SOURCES += core/rewrite/opset.c
libgraft_la_SOURCES += core/rewrite/patch.c
libgraft_la_SOURCES += core/rewrite/patch.h
libgraft_la_SOURCES += core/rewrite/ports.c
libgraft_la_SOURCES += core/rewrite/rewrite.h
libgraft_la_SOURCES += core/rewrite/spell.c
libgraft_la_SOURCES += core/rewrite/ties.c

libgraft_la_SOURCES += core/plugin/host.h
libgraft_la_SOURCES += core/plugin/descriptor.c core/plugin/descriptor.h
libgraft_la_SOURCES += core/plugin/library.c core/plugin/library.h
libgraft_la_SOURCES += core/plugin/provided.c core/plugin/provided.h
libgraft_la_SOURCES += core/support/nearest.c core/support/nearest.h
libgraft_la_SOURCES += core/pipeline/config.c core/pipeline/config.h core/pipeline/yaml.c
libgraft_la_SOURCES += core/pipeline/options.c core/pipeline/options.h
libgraft_la_SOURCES += core/plugin/host.c
libgraft_la_SOURCES += core/pipeline/pipeline.c core/pipeline/pipeline.h
libgraft_la_SOURCES += core/pipeline/plan.c core/pipeline/plan.h
libgraft_la_SOURCES += core/pipeline/define.c core/pipeline/order.c
libgraft_la_SOURCES += core/pipeline/describe.c
libgraft_la_SOURCES += core/pipeline/run.c core/pipeline/run.h
libgraft_la_SOURCES += core/pipeline/report.c

libgraft_la_SOURCES += core/verify/compare.c
libgraft_la_SOURCES += core/verify/compare.h
libgraft_la_SOURCES += core/verify/feed.c
libgraft_la_SOURCES += core/verify/feed.h
libgraft_la_SOURCES += core/verify/region.c
libgraft_la_SOURCES += core/verify/region.h
libgraft_la_SOURCES += core/verify/reproducer.c
libgraft_la_SOURCES += core/verify/verify.c
libgraft_la_SOURCES += core/verify/verify.h
libgraft_la_SOURCES += core/io/courier.c core/io/courier.h

libgraft_la_SOURCES += core/match/check.c
libgraft_la_SOURCES += core/rewrite/adapt.c
libgraft_la_SOURCES += core/rewrite/outline.c
libgraft_la_SOURCES += core/rewrite/edit.c
libgraft_la_SOURCES += core/rewrite/edit.h
libgraft_la_SOURCES += core/rewrite/edit-commit.c
libgraft_la_SOURCES += core/rewrite/edit-names.c
libgraft_la_SOURCES += core/rewrite/edit-types.c
