pass_LTLIBRARIES += %D%/constant-if.la
%C%_constant_if_la_SOURCES = %D%/constant-if.c
%C%_constant_if_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/inline-functions.la
%C%_inline_functions_la_SOURCES = %D%/inline-functions.c
%C%_inline_functions_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/sequence-ops.la
%C%_sequence_ops_la_SOURCES = %D%/sequence-ops.c
%C%_sequence_ops_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/short-loop.la
%C%_short_loop_la_SOURCES = %D%/short-loop.c
%C%_short_loop_la_LDFLAGS = $(pass_flags)
