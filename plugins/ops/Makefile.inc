# Kernels are plain loops that weights stream through; -O2 alone leaves most of them scalar.
kernel_flags = $(AM_CFLAGS) -ftree-vectorize

noinst_LTLIBRARIES += plugins/ops/libcommon.la
plugins_ops_libcommon_la_CFLAGS = $(kernel_flags)
plugins_ops_libcommon_la_LDFLAGS =
plugins_ops_libcommon_la_SOURCES = plugins/ops/common/op.c plugins/ops/common/op.h
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/operands.c
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/walk.c plugins/ops/common/walk.h

plugin_LTLIBRARIES += plugins/ops/onnx-ops.la
plugins_ops_onnx_ops_la_CFLAGS = $(kernel_flags)
plugins_ops_onnx_ops_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
plugins_ops_onnx_ops_la_LIBADD = plugins/ops/libcommon.la
plugins_ops_onnx_ops_la_SOURCES = plugins/ops/onnx/plugin.c plugins/ops/onnx/onnx.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/families.inc plugins/ops/onnx/signatures.inc

plugin_LTLIBRARIES += plugins/ops/openvino-ops.la
plugins_ops_openvino_ops_la_CFLAGS = $(kernel_flags)
plugins_ops_openvino_ops_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
plugins_ops_openvino_ops_la_LIBADD = plugins/ops/libcommon.la
plugins_ops_openvino_ops_la_SOURCES = plugins/ops/openvino/plugin.c plugins/ops/openvino/openvino.h
plugins_ops_openvino_ops_la_SOURCES += plugins/ops/openvino/convolution.c
plugins_ops_openvino_ops_la_SOURCES += plugins/ops/openvino/control.c
plugins_ops_openvino_ops_la_SOURCES += plugins/ops/openvino/math.c
plugins_ops_openvino_ops_la_SOURCES += plugins/ops/openvino/normalize.c
plugins_ops_openvino_ops_la_SOURCES += plugins/ops/openvino/quantize.c

plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/elementwise.c plugins/ops/onnx/elementwise.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/arithmetic.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/cast.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/logic.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/quantize.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/unary.c

plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/bodies.c plugins/ops/onnx/bodies.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/pieces.c plugins/ops/onnx/pieces.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/control.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/random.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/reduce.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/sequence.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/signal.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/text.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/ml.c

plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/moving.c plugins/ops/onnx/moving.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/gather.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/generate.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/pad.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/reshape.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/select.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/slice.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/transpose.c
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/expect.c plugins/ops/common/expect.h
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/reals.c plugins/ops/common/reals.h
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/product.c plugins/ops/common/product.h
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/window.c plugins/ops/common/window.h
plugins_ops_libcommon_la_SOURCES += plugins/ops/common/convolve.c plugins/ops/common/convolve.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/window_attributes.c plugins/ops/onnx/window_attributes.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/microsoft.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/microsoft_quantized.c plugins/ops/onnx/pooling.h
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/rotary.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/linear_attention.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/attention.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/recurrent.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/detection.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/grid.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/resize.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/softmax.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/normalization.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/pooling.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/convolution.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/einsum.c
plugins_ops_onnx_ops_la_SOURCES += plugins/ops/onnx/matrix.c

plugin_LTLIBRARIES += plugins/ops/legacy-ops.la
plugins_ops_legacy_ops_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
plugins_ops_legacy_ops_la_LIBADD = plugins/ops/libcommon.la
plugins_ops_legacy_ops_la_SOURCES = plugins/ops/legacy/legacy.c
