libgraft_la_SOURCES += core/rewrite/driver.c
libgraft_la_SOURCES += core/rewrite/dry-run.c core/rewrite/dry-run.h
libgraft_la_SOURCES += core/rewrite/rewrite.h

libgraft_la_SOURCES += core/rewrite/commit/apply.c
libgraft_la_SOURCES += core/rewrite/commit/check.c
libgraft_la_SOURCES += core/rewrite/commit/commit.c core/rewrite/commit/commit.h
libgraft_la_SOURCES += core/rewrite/commit/liveness.c
libgraft_la_SOURCES += core/rewrite/commit/names.c
libgraft_la_SOURCES += core/rewrite/commit/ports.c
libgraft_la_SOURCES += core/rewrite/commit/ties.c

libgraft_la_SOURCES += core/rewrite/edit/commit.c
libgraft_la_SOURCES += core/rewrite/edit/declare-all.c
libgraft_la_SOURCES += core/rewrite/edit/edit.h
libgraft_la_SOURCES += core/rewrite/edit/names.c
libgraft_la_SOURCES += core/rewrite/edit/stage.c
libgraft_la_SOURCES += core/rewrite/edit/types.c

libgraft_la_SOURCES += core/rewrite/match/matcher.c core/rewrite/match/matcher.h
libgraft_la_SOURCES += core/rewrite/match/pattern.c core/rewrite/match/pattern.h

libgraft_la_SOURCES += core/rewrite/patch/adapt.c
libgraft_la_SOURCES += core/rewrite/patch/body.c
libgraft_la_SOURCES += core/rewrite/patch/draft.c core/rewrite/patch/draft.h
libgraft_la_SOURCES += core/rewrite/patch/inline.c
libgraft_la_SOURCES += core/rewrite/patch/opset.c
libgraft_la_SOURCES += core/rewrite/patch/outline.c
libgraft_la_SOURCES += core/rewrite/patch/patch.c core/rewrite/patch/patch.h
libgraft_la_SOURCES += core/rewrite/patch/rule-context.c
libgraft_la_SOURCES += core/rewrite/patch/spell.c
