libgraft_la_SOURCES += core/base/arena.c core/base/arena.h
libgraft_la_SOURCES += core/base/config.c core/base/config.h
libgraft_la_SOURCES += core/base/error.c
libgraft_la_SOURCES += core/base/nearest.c core/base/nearest.h
libgraft_la_SOURCES += core/base/pages.c core/base/pages.h
libgraft_la_SOURCES += core/base/parallel.c
libgraft_la_SOURCES += core/base/scanner.c core/base/scanner.h
libgraft_la_SOURCES += core/base/text.c

libgraft_la_SOURCES += core/base/shape/amount.c core/base/shape/amount.h
libgraft_la_SOURCES += core/base/shape/amount-text.c
libgraft_la_SOURCES += core/base/shape/dim.c
libgraft_la_SOURCES += core/base/shape/expr.c core/base/shape/expr.h
libgraft_la_SOURCES += core/base/shape/polynomial.c
libgraft_la_SOURCES += core/base/shape/proof.c
libgraft_la_SOURCES += core/base/shape/shape.h
libgraft_la_SOURCES += core/base/shape/text.c
libgraft_la_SOURCES += core/base/shape/type.c

libgraft_la_SOURCES += core/base/tensor/convert.c
libgraft_la_SOURCES += core/base/tensor/dtype.c
libgraft_la_SOURCES += core/base/tensor/layout.h
libgraft_la_SOURCES += core/base/tensor/minifloat.c core/base/tensor/minifloat.h
libgraft_la_SOURCES += core/base/tensor/scan.c
libgraft_la_SOURCES += core/base/tensor/tensor.c core/base/tensor/tensor.h
libgraft_la_SOURCES += core/base/tensor/view.c
