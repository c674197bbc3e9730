# A pass is one line here: NAME.la is built from NAME.c, with the defaults below.
passdir = $(plugindir)
AM_DEFAULT_SOURCE_EXT = .c
AM_LDFLAGS = $(plugin_flags) $(plugin_libs) plugins/passes/libcommon.la
$(pass_LTLIBRARIES): plugins/passes/libcommon.la

noinst_LTLIBRARIES += plugins/passes/libcommon.la
plugins_passes_libcommon_la_LDFLAGS =
plugins_passes_libcommon_la_SOURCES = plugins/passes/common/common.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/broadcast.c plugins/passes/common/broadcast.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/dequantization.c plugins/passes/common/dequantization.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/elements.c plugins/passes/common/elements.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/fake_quantize.c plugins/passes/common/fake_quantize.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/linear.c plugins/passes/common/linear.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/values.c plugins/passes/common/values.h

pass_LTLIBRARIES =

pass_LTLIBRARIES += plugins/passes/quantize/binarize-weights.la
pass_LTLIBRARIES += plugins/passes/quantize/conv-to-binary-conv.la
pass_LTLIBRARIES += plugins/passes/clean/group-convolution.la
pass_LTLIBRARIES += plugins/passes/edit/input-scale.la
pass_LTLIBRARIES += plugins/passes/lower/batch-norm.la
pass_LTLIBRARIES += plugins/passes/lower/image-scaler.la
pass_LTLIBRARIES += plugins/passes/lower/instance-norm.la
pass_LTLIBRARIES += plugins/passes/lower/legacy-mul.la
pass_LTLIBRARIES += plugins/passes/lower/lrn-bias.la
pass_LTLIBRARIES += plugins/passes/lower/scale-shift.la
pass_LTLIBRARIES += plugins/passes/lower/softmax-temperature.la
pass_LTLIBRARIES += plugins/passes/quantize/add-quantize-fuse.la
pass_LTLIBRARIES += plugins/passes/quantize/constant-folding-dequantize.la
pass_LTLIBRARIES += plugins/passes/quantize/fake-quantize-decompose.la
pass_LTLIBRARIES += plugins/passes/quantize/fake-quantize-fold.la
pass_LTLIBRARIES += plugins/passes/quantize/fake-quantize-to-qdq.la
pass_LTLIBRARIES += plugins/passes/quantize/lpt-add.la
pass_LTLIBRARIES += plugins/passes/quantize/mul-quantize-fuse.la
pass_LTLIBRARIES += plugins/passes/quantize/quantize-mul-fuse.la

plugins_passes_libcommon_la_SOURCES += plugins/passes/common/reshape.c plugins/passes/common/reshape.h
pass_LTLIBRARIES += plugins/passes/fold/constant-folding.la
pass_LTLIBRARIES += plugins/passes/fold/shape-folding.la
pass_LTLIBRARIES += plugins/passes/fold/shape-sharing.la
pass_LTLIBRARIES += plugins/passes/clean/dead-code.la
pass_LTLIBRARIES += plugins/passes/clean/duplicate-weights.la
pass_LTLIBRARIES += plugins/passes/clean/common-subexpressions.la
pass_LTLIBRARIES += plugins/passes/clean/no-op-layout.la
pass_LTLIBRARIES += plugins/passes/clean/no-op-arithmetic.la
pass_LTLIBRARIES += plugins/passes/clean/no-op-operands.la

plugins_passes_libcommon_la_SOURCES += plugins/passes/common/nodes.c plugins/passes/common/nodes.h
pass_LTLIBRARIES += plugins/passes/inline/constant-if.la
pass_LTLIBRARIES += plugins/passes/inline/short-loop.la
pass_LTLIBRARIES += plugins/passes/inline/inline-functions.la
pass_LTLIBRARIES += plugins/passes/inline/sequence-ops.la

plugins_passes_libcommon_la_SOURCES += plugins/passes/common/cuts.c plugins/passes/common/cuts.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/hoist.c plugins/passes/common/hoist.h
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/layout.c plugins/passes/common/layout.h
pass_LTLIBRARIES += plugins/passes/merge/reshape-chains.la
pass_LTLIBRARIES += plugins/passes/merge/transpose-chains.la
pass_LTLIBRARIES += plugins/passes/merge/layout-chains.la
pass_LTLIBRARIES += plugins/passes/merge/transpose-cancel.la
pass_LTLIBRARIES += plugins/passes/merge/reshape-cancel.la
pass_LTLIBRARIES += plugins/passes/merge/transpose-as-reshape.la
pass_LTLIBRARIES += plugins/passes/merge/slice-chains.la
pass_LTLIBRARIES += plugins/passes/merge/rejoin-parts.la
pass_LTLIBRARIES += plugins/passes/merge/pick-part.la
pass_LTLIBRARIES += plugins/passes/merge/concat-chains.la
pass_LTLIBRARIES += plugins/passes/merge/slices-to-split.la
pass_LTLIBRARIES += plugins/passes/merge/unstack-to-split.la
pass_LTLIBRARIES += plugins/passes/merge/cast-chains.la
pass_LTLIBRARIES += plugins/passes/merge/reduce-chains.la
pass_LTLIBRARIES += plugins/passes/merge/pad-chains.la
pass_LTLIBRARIES += plugins/passes/merge/clip-chains.la
pass_LTLIBRARIES += plugins/passes/merge/condition-chains.la
plugins_passes_libcommon_la_SOURCES += plugins/passes/common/layer.c plugins/passes/common/layer.h
pass_LTLIBRARIES += plugins/passes/fuse/batch-norm-scale-fuse.la
pass_LTLIBRARIES += plugins/passes/fuse/conv-scale-fuse.la
plugins_passes_libcommon_la_SOURCES += plugins/passes/edit/names.c plugins/passes/edit/names.h
pass_LTLIBRARIES += plugins/passes/edit/extract.la
pass_LTLIBRARIES += plugins/passes/edit/freeze-initializers.la
pass_LTLIBRARIES += plugins/passes/edit/input-shapes.la
pass_LTLIBRARIES += plugins/passes/edit/io-types.la
pass_LTLIBRARIES += plugins/passes/edit/rename.la
pass_LTLIBRARIES += plugins/passes/edit/require-ops.la
pass_LTLIBRARIES += plugins/passes/edit/strip-metadata.la
