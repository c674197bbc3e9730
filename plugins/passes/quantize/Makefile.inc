pass_LTLIBRARIES += %D%/add-quantize-fuse.la
%C%_add_quantize_fuse_la_SOURCES = %D%/add-quantize-fuse.c
%C%_add_quantize_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/binarize-weights.la
%C%_binarize_weights_la_SOURCES = %D%/binarize-weights.c
%C%_binarize_weights_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/constant-folding-dequantize.la
%C%_constant_folding_dequantize_la_SOURCES = %D%/constant-folding-dequantize.c
%C%_constant_folding_dequantize_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/conv-to-binary-conv.la
%C%_conv_to_binary_conv_la_SOURCES = %D%/conv-to-binary-conv.c
%C%_conv_to_binary_conv_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/fake-quantize-decompose.la
%C%_fake_quantize_decompose_la_SOURCES = %D%/fake-quantize-decompose.c %D%/code-grid.c %D%/code-grid.h
%C%_fake_quantize_decompose_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/fake-quantize-fold.la
%C%_fake_quantize_fold_la_SOURCES = %D%/fake-quantize-fold.c %D%/code-grid.c %D%/code-grid.h
%C%_fake_quantize_fold_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/fake-quantize-to-qdq.la
%C%_fake_quantize_to_qdq_la_SOURCES = %D%/fake-quantize-to-qdq.c %D%/code-grid.c %D%/code-grid.h
%C%_fake_quantize_to_qdq_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-add.la
%C%_lpt_add_la_SOURCES = %D%/lpt-add.c
%C%_lpt_add_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/mul-quantize-fuse.la
%C%_mul_quantize_fuse_la_SOURCES = %D%/mul-quantize-fuse.c
%C%_mul_quantize_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/quantize-mul-fuse.la
%C%_quantize_mul_fuse_la_SOURCES = %D%/quantize-mul-fuse.c
%C%_quantize_mul_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/weights-for-kernel.la
%C%_weights_for_kernel_la_SOURCES = %D%/weights-for-kernel.c
%C%_weights_for_kernel_la_LDFLAGS = $(pass_flags)
