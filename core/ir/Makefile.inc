libgraft_la_SOURCES += core/ir/cost/cost.h
libgraft_la_SOURCES += core/ir/cost/memory.c
libgraft_la_SOURCES += core/ir/cost/multiply-adds.c
libgraft_la_SOURCES += core/ir/cost/symbols.c

libgraft_la_SOURCES += core/ir/eval/evaluate.c
libgraft_la_SOURCES += core/ir/eval/finite.c core/ir/eval/finite.h core/ir/eval/read.c core/ir/eval/read.h
libgraft_la_SOURCES += core/ir/eval/instance.c core/ir/eval/instance.h
libgraft_la_SOURCES += core/ir/eval/recipe.c core/ir/eval/recipe.h
libgraft_la_SOURCES += core/ir/eval/work.c core/ir/eval/work.h

libgraft_la_SOURCES += core/ir/graph/attr.c core/ir/graph/attr.h
libgraft_la_SOURCES += core/ir/graph/build.c core/ir/graph/build.h
libgraft_la_SOURCES += core/ir/graph/clone.c core/ir/graph/clone.h
libgraft_la_SOURCES += core/ir/graph/create.c
libgraft_la_SOURCES += core/ir/graph/finish.c
libgraft_la_SOURCES += core/ir/graph/graph.h
libgraft_la_SOURCES += core/ir/graph/link.c
libgraft_la_SOURCES += core/ir/graph/model.c core/ir/graph/model.h
libgraft_la_SOURCES += core/ir/graph/names.c
libgraft_la_SOURCES += core/ir/graph/notes.c
libgraft_la_SOURCES += core/ir/graph/query.c
libgraft_la_SOURCES += core/ir/graph/resolve.c
libgraft_la_SOURCES += core/ir/graph/types.c
libgraft_la_SOURCES += core/ir/graph/value.c
libgraft_la_SOURCES += core/ir/graph/walk.c

libgraft_la_SOURCES += core/ir/infer/constraints.c
libgraft_la_SOURCES += core/ir/infer/facts.c
libgraft_la_SOURCES += core/ir/infer/infer.c core/ir/infer/infer.h
libgraft_la_SOURCES += core/ir/infer/rounding.c core/ir/infer/rounding.h

libgraft_la_SOURCES += core/ir/op/axis-map.c
libgraft_la_SOURCES += core/ir/op/call.c core/ir/op/call.h
libgraft_la_SOURCES += core/ir/op/conform.c core/ir/op/conform.h
libgraft_la_SOURCES += core/ir/op/equivalence.c
libgraft_la_SOURCES += core/ir/op/setting.c core/ir/op/setting.h
libgraft_la_SOURCES += core/ir/op/signature.c core/ir/op/signature.h
libgraft_la_SOURCES += core/ir/op/table.c core/ir/op/table.h
