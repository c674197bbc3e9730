# A pass is one line here: NAME.la is built from NAME.c, with the defaults below.
passdir = $(plugindir)/passes
AM_DEFAULT_SOURCE_EXT = .c
AM_LDFLAGS = $(plugin_flags) $(plugin_libs) plugins/passes/libcommon.la
$(pass_LTLIBRARIES): plugins/passes/libcommon.la

noinst_LTLIBRARIES += plugins/passes/libcommon.la
plugins_passes_libcommon_la_LDFLAGS =
plugins_passes_libcommon_la_SOURCES = plugins/passes/common/common.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/activation.c plugins/passes/common/activation.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/broadcast.c plugins/passes/common/broadcast.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/cuts.c plugins/passes/common/cuts.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/dequantization.c plugins/passes/common/dequantization.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/elements.c plugins/passes/common/elements.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/extents.c plugins/passes/common/extents.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/fake-quantize.c plugins/passes/common/fake-quantize.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/hoist.c plugins/passes/common/hoist.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/layer.c plugins/passes/common/layer.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/layout.c plugins/passes/common/layout.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/linear.c plugins/passes/common/linear.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/nodes.c plugins/passes/common/nodes.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/normalization.c plugins/passes/common/normalization.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/pads.c plugins/passes/common/pads.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/reshape.c plugins/passes/common/reshape.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/threshold.c plugins/passes/common/threshold.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/ties.c plugins/passes/common/ties.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/values.c plugins/passes/common/values.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/edit/block-list.c plugins/passes/edit/block-list.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/edit/names.c plugins/passes/edit/names.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/edit/precision.c plugins/passes/edit/precision.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/edit/twins.c plugins/passes/edit/twins.h

pass_LTLIBRARIES =

pass_LTLIBRARIES += plugins/passes/clean/common-subexpressions.la
pass_LTLIBRARIES += plugins/passes/clean/dead-code.la
pass_LTLIBRARIES += plugins/passes/clean/duplicate-weights.la
pass_LTLIBRARIES += plugins/passes/clean/group-convolution.la
pass_LTLIBRARIES += plugins/passes/clean/no-op-arithmetic.la
pass_LTLIBRARIES += plugins/passes/clean/no-op-layout.la
pass_LTLIBRARIES += plugins/passes/clean/no-op-operands.la

pass_LTLIBRARIES += plugins/passes/convert/decompose.la
pass_LTLIBRARIES += plugins/passes/convert/opset.la

pass_LTLIBRARIES += plugins/passes/edit/extract.la
pass_LTLIBRARIES += plugins/passes/edit/float16.la
pass_LTLIBRARIES += plugins/passes/edit/float32.la
pass_LTLIBRARIES += plugins/passes/edit/freeze-initializers.la
pass_LTLIBRARIES += plugins/passes/edit/input-scale.la
pass_LTLIBRARIES += plugins/passes/edit/input-shapes.la
pass_LTLIBRARIES += plugins/passes/edit/io-types.la
pass_LTLIBRARIES += plugins/passes/edit/rename.la
pass_LTLIBRARIES += plugins/passes/edit/require-ops.la
pass_LTLIBRARIES += plugins/passes/edit/strip-metadata.la

pass_LTLIBRARIES += plugins/passes/fold/constant-folding.la
pass_LTLIBRARIES += plugins/passes/fold/shape-folding.la
pass_LTLIBRARIES += plugins/passes/fold/shape-sharing.la

pass_LTLIBRARIES += plugins/passes/fuse/activation-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/batch-norm-scale-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/conv-scale-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/gelu-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/hard-swish-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/layer-norm-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/linear-sequence-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/matmul-add-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/pad-window-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/rms-norm-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/scale-conv-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/softmax-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/transpose-gemm-fuse.la

pass_LTLIBRARIES += plugins/passes/inline/constant-if.la
pass_LTLIBRARIES += plugins/passes/inline/inline-functions.la
pass_LTLIBRARIES += plugins/passes/inline/sequence-ops.la
pass_LTLIBRARIES += plugins/passes/inline/short-loop.la

pass_LTLIBRARIES += plugins/passes/lower/batch-norm.la
pass_LTLIBRARIES += plugins/passes/lower/image-scaler.la
pass_LTLIBRARIES += plugins/passes/lower/instance-norm.la
pass_LTLIBRARIES += plugins/passes/lower/legacy-mul.la
pass_LTLIBRARIES += plugins/passes/lower/lrn-bias.la
pass_LTLIBRARIES += plugins/passes/lower/scale-shift.la
pass_LTLIBRARIES += plugins/passes/lower/softmax-temperature.la

pass_LTLIBRARIES += plugins/passes/merge/cast-chains.la
pass_LTLIBRARIES += plugins/passes/merge/clip-chains.la
pass_LTLIBRARIES += plugins/passes/merge/concat-chains.la
pass_LTLIBRARIES += plugins/passes/merge/condition-chains.la
pass_LTLIBRARIES += plugins/passes/merge/layout-chains.la
pass_LTLIBRARIES += plugins/passes/merge/pad-chains.la
pass_LTLIBRARIES += plugins/passes/merge/pick-part.la
pass_LTLIBRARIES += plugins/passes/merge/reduce-chains.la
pass_LTLIBRARIES += plugins/passes/merge/rejoin-parts.la
pass_LTLIBRARIES += plugins/passes/merge/reshape-cancel.la
pass_LTLIBRARIES += plugins/passes/merge/reshape-chains.la
pass_LTLIBRARIES += plugins/passes/merge/slice-chains.la
pass_LTLIBRARIES += plugins/passes/merge/slices-to-split.la
pass_LTLIBRARIES += plugins/passes/merge/transpose-as-reshape.la
pass_LTLIBRARIES += plugins/passes/merge/transpose-cancel.la
pass_LTLIBRARIES += plugins/passes/merge/transpose-chains.la
pass_LTLIBRARIES += plugins/passes/merge/unstack-to-split.la

pass_LTLIBRARIES += plugins/passes/quantize/add-quantize-fuse.la
pass_LTLIBRARIES += plugins/passes/quantize/binarize-weights.la
pass_LTLIBRARIES += plugins/passes/quantize/constant-folding-dequantize.la
pass_LTLIBRARIES += plugins/passes/quantize/conv-to-binary-conv.la
pass_LTLIBRARIES += plugins/passes/quantize/fake-quantize-decompose.la
pass_LTLIBRARIES += plugins/passes/quantize/fake-quantize-fold.la
pass_LTLIBRARIES += plugins/passes/quantize/fake-quantize-to-qdq.la
pass_LTLIBRARIES += plugins/passes/quantize/lpt-add.la
pass_LTLIBRARIES += plugins/passes/quantize/mul-quantize-fuse.la
pass_LTLIBRARIES += plugins/passes/quantize/quantize-mul-fuse.la

pass_LTLIBRARIES += plugins/passes/transformer/attention-fuse.la
pass_LTLIBRARIES += plugins/passes/transformer/rotary-fuse.la

# Passes of several files.
decompositions = plugins/passes/convert/convert.h
decompositions += plugins/passes/convert/attention.c
decompositions += plugins/passes/convert/decompositions.c
decompositions += plugins/passes/convert/einsum.c
decompositions += plugins/passes/convert/normalizations.c

plugins_passes_convert_decompose_la_SOURCES = plugins/passes/convert/decompose.c $(decompositions)

plugins_passes_convert_opset_la_SOURCES = plugins/passes/convert/opset.c $(decompositions)
plugins_passes_convert_opset_la_SOURCES += plugins/passes/convert/changes.c plugins/passes/convert/changes.h
plugins_passes_convert_opset_la_SOURCES += plugins/passes/convert/layer-changes.c plugins/passes/convert/type-changes.c
plugins_passes_convert_opset_la_SOURCES += plugins/passes/convert/resize.c

plugins_passes_edit_float16_la_SOURCES = plugins/passes/edit/float16.c
plugins_passes_edit_float16_la_SOURCES += plugins/passes/edit/dataflow.c plugins/passes/edit/dataflow.h
plugins_passes_edit_float16_la_SOURCES += plugins/passes/edit/op-roles.c plugins/passes/edit/op-roles.h
plugins_passes_edit_float16_la_SOURCES += plugins/passes/edit/ranges.c plugins/passes/edit/ranges.h
plugins_passes_edit_float16_la_SOURCES += plugins/passes/edit/uses.c plugins/passes/edit/uses.h
plugins_passes_edit_input_shapes_la_SOURCES = plugins/passes/edit/input-shapes.c
plugins_passes_edit_input_shapes_la_LIBADD = plugins/common/libformula.la

plugins_passes_transformer_attention_fuse_la_SOURCES = plugins/passes/transformer/attention-fuse.c
plugins_passes_transformer_attention_fuse_la_SOURCES += plugins/passes/transformer/attention-broadcast.c plugins/passes/transformer/attention-broadcast.h
plugins_passes_transformer_attention_fuse_la_SOURCES += plugins/passes/transformer/attention-operands.c plugins/passes/transformer/attention-operands.h
plugins_passes_transformer_attention_fuse_la_SOURCES += plugins/passes/transformer/heads.c plugins/passes/transformer/heads.h
plugins_passes_transformer_attention_fuse_la_SOURCES += plugins/passes/transformer/masked-rows.c plugins/passes/transformer/masked-rows.h
plugins_passes_transformer_attention_fuse_la_SOURCES += plugins/passes/transformer/scores.c plugins/passes/transformer/scores.h

plugins_passes_transformer_rotary_fuse_la_SOURCES = plugins/passes/transformer/rotary-fuse.c
plugins_passes_transformer_rotary_fuse_la_SOURCES += plugins/passes/transformer/heads.c plugins/passes/transformer/heads.h
plugins_passes_transformer_rotary_fuse_la_SOURCES += plugins/passes/transformer/pairs.c plugins/passes/transformer/pairs.h
