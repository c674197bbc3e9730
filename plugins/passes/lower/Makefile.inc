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
