pass_LTLIBRARIES += %D%/decompose.la
%C%_decompose_la_SOURCES = %D%/decompose.c %D%/attention.c %D%/builders.c %D%/builders.h %D%/convert.h
%C%_decompose_la_SOURCES += %D%/decompositions.c %D%/einsum.c %D%/normalizations.c
%C%_decompose_la_LDFLAGS = $(pass_flags)

opset_change = %D%/opset-change.c %D%/opset-change.h %D%/attention.c %D%/builders.c %D%/builders.h %D%/changes.c
opset_change += %D%/changes.h %D%/convert.h %D%/decompositions.c %D%/einsum.c %D%/layer-changes.c
opset_change += %D%/normalizations.c %D%/resize.c %D%/type-changes.c

pass_LTLIBRARIES += %D%/opset.la
%C%_opset_la_SOURCES = %D%/opset.c $(opset_change)
%C%_opset_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/target-opset.la
%C%_target_opset_la_SOURCES = %D%/target-opset.c $(opset_change)
%C%_target_opset_la_LDFLAGS = $(pass_flags)
