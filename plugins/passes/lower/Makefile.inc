pass_LTLIBRARIES += %D%/batch-norm.la
%C%_batch_norm_la_SOURCES = %D%/batch-norm.c
%C%_batch_norm_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/image-scaler.la
%C%_image_scaler_la_SOURCES = %D%/image-scaler.c
%C%_image_scaler_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/instance-norm.la
%C%_instance_norm_la_SOURCES = %D%/instance-norm.c
%C%_instance_norm_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/legacy-mul.la
%C%_legacy_mul_la_SOURCES = %D%/legacy-mul.c
%C%_legacy_mul_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lrn-bias.la
%C%_lrn_bias_la_SOURCES = %D%/lrn-bias.c
%C%_lrn_bias_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/scale-shift.la
%C%_scale_shift_la_SOURCES = %D%/scale-shift.c
%C%_scale_shift_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/softmax-temperature.la
%C%_softmax_temperature_la_SOURCES = %D%/softmax-temperature.c
%C%_softmax_temperature_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-broadcast.la
%C%_lower_broadcast_la_SOURCES = %D%/lower-broadcast.c %D%/elementwise.h
%C%_lower_broadcast_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-to-rank-4.la
%C%_lower_to_rank_4_la_SOURCES = %D%/lower-to-rank-4.c %D%/elementwise.h
%C%_lower_to_rank_4_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-to-reshape.la
%C%_lower_to_reshape_la_SOURCES = %D%/lower-to-reshape.c
%C%_lower_to_reshape_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-to-slices.la
%C%_lower_to_slices_la_SOURCES = %D%/lower-to-slices.c
%C%_lower_to_slices_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-variadic.la
%C%_lower_variadic_la_SOURCES = %D%/lower-variadic.c
%C%_lower_variadic_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-to-constant.la
%C%_lower_to_constant_la_SOURCES = %D%/lower-to-constant.c
%C%_lower_to_constant_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lower-call.la
%C%_lower_call_la_SOURCES = %D%/lower-call.c
%C%_lower_call_la_LDFLAGS = $(pass_flags)
