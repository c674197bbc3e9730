pass_LTLIBRARIES += %D%/activation-fuse.la
%C%_activation_fuse_la_SOURCES = %D%/activation-fuse.c %D%/activation.c %D%/activation.h
%C%_activation_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/batch-norm-scale-fuse.la
%C%_batch_norm_scale_fuse_la_SOURCES = %D%/batch-norm-scale-fuse.c %D%/layer.c %D%/layer.h %D%/steps.c %D%/steps.h
%C%_batch_norm_scale_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/conv-scale-fuse.la
%C%_conv_scale_fuse_la_SOURCES = %D%/conv-scale-fuse.c %D%/layer.c %D%/layer.h %D%/steps.c %D%/steps.h
%C%_conv_scale_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/gelu-fuse.la
%C%_gelu_fuse_la_SOURCES = %D%/gelu-fuse.c %D%/activation.c %D%/activation.h
%C%_gelu_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/hard-swish-fuse.la
%C%_hard_swish_fuse_la_SOURCES = %D%/hard-swish-fuse.c %D%/activation.c %D%/activation.h
%C%_hard_swish_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/instance-norm-fuse.la
%C%_instance_norm_fuse_la_SOURCES = %D%/instance-norm-fuse.c %D%/activation.c %D%/activation.h %D%/normalization.c
%C%_instance_norm_fuse_la_SOURCES += %D%/normalization.h %D%/moments.c %D%/moments.h
%C%_instance_norm_fuse_la_SOURCES += %D%/channels-last.c %D%/channels-last.h
%C%_instance_norm_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/layer-norm-fuse.la
%C%_layer_norm_fuse_la_SOURCES = %D%/layer-norm-fuse.c %D%/activation.c %D%/activation.h %D%/normalization.c
%C%_layer_norm_fuse_la_SOURCES += %D%/normalization.h %D%/moments.c %D%/moments.h
%C%_layer_norm_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/linear-sequence-fuse.la
%C%_linear_sequence_fuse_la_SOURCES = %D%/linear-sequence-fuse.c %D%/steps.c %D%/steps.h
%C%_linear_sequence_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/matmul-add-fuse.la
%C%_matmul_add_fuse_la_SOURCES = %D%/matmul-add-fuse.c %D%/layer.c %D%/layer.h %D%/steps.c %D%/steps.h
%C%_matmul_add_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/pad-window-fuse.la
%C%_pad_window_fuse_la_SOURCES = %D%/pad-window-fuse.c
%C%_pad_window_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/rms-norm-fuse.la
%C%_rms_norm_fuse_la_SOURCES = %D%/rms-norm-fuse.c %D%/activation.c %D%/activation.h %D%/normalization.c
%C%_rms_norm_fuse_la_SOURCES += %D%/normalization.h %D%/moments.c %D%/moments.h
%C%_rms_norm_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/scale-conv-fuse.la
%C%_scale_conv_fuse_la_SOURCES = %D%/scale-conv-fuse.c %D%/layer.c %D%/layer.h %D%/steps.c %D%/steps.h
%C%_scale_conv_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/softmax-fuse.la
%C%_softmax_fuse_la_SOURCES = %D%/softmax-fuse.c
%C%_softmax_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/transpose-gemm-fuse.la
%C%_transpose_gemm_fuse_la_SOURCES = %D%/transpose-gemm-fuse.c %D%/steps.c %D%/steps.h
%C%_transpose_gemm_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/upsampling-fuse.la
%C%_upsampling_fuse_la_SOURCES = %D%/upsampling-fuse.c %D%/channels-last.c %D%/channels-last.h
%C%_upsampling_fuse_la_LDFLAGS = $(pass_flags)

dist_pass_DATA += %D%/focus-fuse.rules.yaml
dist_pass_DATA += %D%/hoist-to-layer.rules.yaml %D%/prelu-fuse.rules.yaml %D%/where-fuse.rules.yaml
