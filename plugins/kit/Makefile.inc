noinst_LTLIBRARIES += %D%/libkit.la
%C%_libkit_la_SOURCES = %D%/private.h
%C%_libkit_la_SOURCES += %D%/align.c
%C%_libkit_la_SOURCES += %D%/axes.c
%C%_libkit_la_SOURCES += %D%/constants.c
%C%_libkit_la_SOURCES += %D%/dequantization.c
%C%_libkit_la_SOURCES += %D%/expect.c
%C%_libkit_la_SOURCES += %D%/fake-quantize.c
%C%_libkit_la_SOURCES += %D%/formula.c
%C%_libkit_la_SOURCES += %D%/graph.c
%C%_libkit_la_SOURCES += %D%/infer.c
%C%_libkit_la_SOURCES += %D%/kernel.c
%C%_libkit_la_SOURCES += %D%/layout.c
%C%_libkit_la_SOURCES += %D%/linear.c
%C%_libkit_la_SOURCES += %D%/refusal.c
%C%_libkit_la_SOURCES += %D%/shapes.c
%C%_libkit_la_SOURCES += %D%/ties.c
%C%_libkit_la_SOURCES += %D%/values.c
%C%_libkit_la_SOURCES += %D%/walk.c
%C%_libkit_la_CFLAGS = $(kernel_flags)

# Libtool installs no static library here, so this is a copy of its archive, whose objects are position-independent.
kitlibdir = $(libdir)
kitlib_DATA = .libs/libgraft-kit.a
.libs/libgraft-kit.a: %D%/libkit.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp %D%/.libs/libkit.a $@

kitincludedir = $(pkgincludedir)/kit
kitinclude_HEADERS = \
	include/graft/kit/base.h \
	include/graft/kit/constants.h \
	include/graft/kit/dequantization.h \
	include/graft/kit/fake-quantize.h \
	include/graft/kit/graph.h \
	include/graft/kit/infer.h \
	include/graft/kit/kernel.h \
	include/graft/kit/layout.h \
	include/graft/kit/linear.h \
	include/graft/kit/op.h \
	include/graft/kit/pass.h \
	include/graft/kit/refusal.h \
	include/graft/kit/shapes.h \
	include/graft/kit/ties.h \
	include/graft/kit/values.h \
	include/graft/kit/walk.h
