libprogram_la_SOURCES += %D%/case-text.c %D%/case-text.h %D%/check.c %D%/check.h %D%/convert.c %D%/edit.c %D%/edit.h
libprogram_la_SOURCES += %D%/elements.c %D%/elements.h %D%/expand.c %D%/expand.h %D%/features.c %D%/features.h
libprogram_la_SOURCES += %D%/instance.c %D%/instance.h %D%/mutate.c %D%/mutate.h %D%/magnified.c %D%/magnified.h %D%/print.c %D%/random.c %D%/random.h
libprogram_la_SOURCES += %D%/report.c %D%/search.c %D%/search.h %D%/seeds.c %D%/settings.c %D%/shapes.c %D%/shrink.c
libprogram_la_SOURCES += %D%/shrink.h %D%/site.c %D%/site.h %D%/surround.c %D%/trial.c %D%/trial.h
