pass_LTLIBRARIES += %D%/decompose.la
%C%_decompose_la_SOURCES = %D%/decompose.c %D%/attention.c %D%/builders.c %D%/builders.h %D%/convert.h
%C%_decompose_la_SOURCES += %D%/decompositions.c %D%/einsum.c %D%/normalizations.c
%C%_decompose_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/opset.la
%C%_opset_la_SOURCES = %D%/opset.c %D%/attention.c %D%/builders.c %D%/builders.h %D%/changes.c %D%/changes.h
%C%_opset_la_SOURCES += %D%/convert.h %D%/decompositions.c %D%/einsum.c %D%/layer-changes.c %D%/normalizations.c
%C%_opset_la_SOURCES += %D%/resize.c %D%/type-changes.c
%C%_opset_la_LDFLAGS = $(pass_flags)
