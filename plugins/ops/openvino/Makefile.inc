plugin_LTLIBRARIES += %D%/openvino-ops.la
%C%_openvino_ops_la_SOURCES = %D%/control.c %D%/convolution.c %D%/math.c %D%/normalize.c %D%/openvino.h %D%/plugin.c
%C%_openvino_ops_la_SOURCES += %D%/quantize.c %D%/recurrent.c
%C%_openvino_ops_la_CFLAGS = $(kernel_flags)
%C%_openvino_ops_la_LDFLAGS = $(plugin_flags) $(plugin_libs)
%C%_openvino_ops_la_LIBADD = plugins/ops/common/libcommon.la plugins/kit/libkit.la
