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
%C%_fake_quantize_decompose_la_SOURCES = %D%/fake-quantize-decompose.c %D%/code-grid.c %D%/code-grid.h %D%/lpt.h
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

lpt_sources = %D%/lpt.c %D%/lpt.h
lpt_product_sources = %D%/lpt-product.c %D%/lpt-product.h $(lpt_sources)

pass_LTLIBRARIES += %D%/lpt-concat-quantize.la
%C%_lpt_concat_quantize_la_SOURCES = %D%/lpt-concat-quantize.c
%C%_lpt_concat_quantize_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-conv.la
%C%_lpt_conv_la_SOURCES = %D%/lpt-conv.c $(lpt_product_sources)
%C%_lpt_conv_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-linear.la
%C%_lpt_linear_la_SOURCES = %D%/lpt-linear.c $(lpt_sources)
%C%_lpt_linear_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-matmul.la
%C%_lpt_matmul_la_SOURCES = %D%/lpt-matmul.c $(lpt_product_sources)
%C%_lpt_matmul_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-move.la
%C%_lpt_move_la_SOURCES = %D%/lpt-move.c $(lpt_sources)
%C%_lpt_move_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-mul.la
%C%_lpt_mul_la_SOURCES = %D%/lpt-mul.c $(lpt_product_sources)
%C%_lpt_mul_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-normalize.la
%C%_lpt_normalize_la_SOURCES = %D%/lpt-normalize.c $(lpt_sources)
%C%_lpt_normalize_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-requantize.la
%C%_lpt_requantize_la_SOURCES = %D%/lpt-requantize.c $(lpt_sources)
%C%_lpt_requantize_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-scale.la
%C%_lpt_scale_la_SOURCES = %D%/lpt-scale.c $(lpt_sources)
%C%_lpt_scale_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/lpt-sub.la
%C%_lpt_sub_la_SOURCES = %D%/lpt-sub.c $(lpt_sources)
%C%_lpt_sub_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/mul-quantize-fuse.la
%C%_mul_quantize_fuse_la_SOURCES = %D%/mul-quantize-fuse.c
%C%_mul_quantize_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/quantize-mul-fuse.la
%C%_quantize_mul_fuse_la_SOURCES = %D%/quantize-mul-fuse.c
%C%_quantize_mul_fuse_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/weights-for-kernel.la
%C%_weights_for_kernel_la_SOURCES = %D%/weights-for-kernel.c
%C%_weights_for_kernel_la_LDFLAGS = $(pass_flags)
