pass_LTLIBRARIES += %D%/constant-folding.la
%C%_constant_folding_la_SOURCES = %D%/constant-folding.c
%C%_constant_folding_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/shape-folding.la
%C%_shape_folding_la_SOURCES = %D%/shape-folding.c
%C%_shape_folding_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/shape-sharing.la
%C%_shape_sharing_la_SOURCES = %D%/shape-sharing.c
%C%_shape_sharing_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/fill-folding.la
%C%_fill_folding_la_SOURCES = %D%/fill-folding.c
%C%_fill_folding_la_LDFLAGS = $(pass_flags)
