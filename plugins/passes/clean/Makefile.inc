pass_LTLIBRARIES += %D%/common-subexpressions.la
%C%_common_subexpressions_la_SOURCES = %D%/common-subexpressions.c
%C%_common_subexpressions_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/dead-code.la
%C%_dead_code_la_SOURCES = %D%/dead-code.c
%C%_dead_code_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/duplicate-weights.la
%C%_duplicate_weights_la_SOURCES = %D%/duplicate-weights.c
%C%_duplicate_weights_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/group-convolution.la
%C%_group_convolution_la_SOURCES = %D%/group-convolution.c
%C%_group_convolution_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/no-op-arithmetic.la
%C%_no_op_arithmetic_la_SOURCES = %D%/no-op-arithmetic.c %D%/filled.c %D%/filled.h %D%/forward.h
%C%_no_op_arithmetic_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/no-op-layout.la
%C%_no_op_layout_la_SOURCES = %D%/no-op-layout.c %D%/forward.h
%C%_no_op_layout_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/no-op-operands.la
%C%_no_op_operands_la_SOURCES = %D%/no-op-operands.c %D%/filled.c %D%/filled.h
%C%_no_op_operands_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/output-shapes.la
%C%_output_shapes_la_SOURCES = %D%/output-shapes.c
%C%_output_shapes_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/tied-weights.la
%C%_tied_weights_la_SOURCES = %D%/tied-weights.c
%C%_tied_weights_la_LDFLAGS = $(pass_flags)

dist_pass_DATA += %D%/whole-axis-indexing.rules.yaml

pass_LTLIBRARIES += %D%/flush-subnormals.la
%C%_flush_subnormals_la_SOURCES = %D%/flush-subnormals.c
%C%_flush_subnormals_la_LDFLAGS = $(pass_flags)
