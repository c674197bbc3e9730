libgraft_la_SOURCES += core/host/check-pattern.c
libgraft_la_SOURCES += core/host/host.c core/host/host.h
libgraft_la_SOURCES += core/host/yaml.c core/host/yaml.h

libgraft_la_SOURCES += core/host/io/file.c core/host/io/file.h
libgraft_la_SOURCES += core/host/io/file-tensor.c
libgraft_la_SOURCES += core/host/io/input-set.c core/host/io/input-set.h
libgraft_la_SOURCES += core/host/io/load.c core/host/io/load.h
libgraft_la_SOURCES += core/host/io/mapping.c core/host/io/mapping.h
libgraft_la_SOURCES += core/host/io/output.c core/host/io/output.h
libgraft_la_SOURCES += core/host/io/recovery.c core/host/io/recovery.h
libgraft_la_SOURCES += core/host/io/save.c
libgraft_la_SOURCES += core/host/io/signals.c core/host/io/signals.h
libgraft_la_SOURCES += core/host/io/sink.c
libgraft_la_SOURCES += core/host/io/transaction.c core/host/io/transaction.h
libgraft_la_SOURCES += core/host/io/write-queue.c core/host/io/write-queue.h
libgraft_la_SOURCES += core/host/io/writer.h

libgraft_la_SOURCES += core/host/pipeline/define.c
libgraft_la_SOURCES += core/host/pipeline/describe.c
libgraft_la_SOURCES += core/host/pipeline/hooks.c core/host/pipeline/hooks.h
libgraft_la_SOURCES += core/host/pipeline/options.c core/host/pipeline/options.h
libgraft_la_SOURCES += core/host/pipeline/order.c
libgraft_la_SOURCES += core/host/pipeline/pipeline.c core/host/pipeline/pipeline.h
libgraft_la_SOURCES += core/host/pipeline/plan.c core/host/pipeline/plan.h
libgraft_la_SOURCES += core/host/pipeline/report.c
libgraft_la_SOURCES += core/host/pipeline/run.c core/host/pipeline/run.h

libgraft_la_SOURCES += core/host/verify/compare.c core/host/verify/compare.h
libgraft_la_SOURCES += core/host/verify/feed.c core/host/verify/feed.h
libgraft_la_SOURCES += core/host/verify/finding.c core/host/verify/finding.h
libgraft_la_SOURCES += core/host/verify/models.c
libgraft_la_SOURCES += core/host/verify/region.c core/host/verify/region.h
libgraft_la_SOURCES += core/host/verify/reproducer.c
libgraft_la_SOURCES += core/host/verify/trial.c core/host/verify/trial.h
libgraft_la_SOURCES += core/host/verify/verify.c core/host/verify/verify.h
