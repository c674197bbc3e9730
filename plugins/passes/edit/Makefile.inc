pass_LTLIBRARIES += %D%/channels-last.la
%C%_channels_last_la_SOURCES = %D%/channels-last.c %D%/chosen-input.c %D%/chosen-input.h
%C%_channels_last_la_LDFLAGS = $(pass_flags)
%C%_channels_last_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/constant-inputs.la
%C%_constant_inputs_la_SOURCES = %D%/constant-inputs.c
%C%_constant_inputs_la_LDFLAGS = $(pass_flags)
%C%_constant_inputs_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/extract.la
%C%_extract_la_SOURCES = %D%/extract.c
%C%_extract_la_LDFLAGS = $(pass_flags)
%C%_extract_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/float16.la
%C%_float16_la_SOURCES = %D%/float16.c %D%/cast-cache.c %D%/cast-cache.h
%C%_float16_la_SOURCES += %D%/dataflow.c %D%/dataflow.h
%C%_float16_la_SOURCES += %D%/precision.c %D%/precision.h %D%/ranges.c %D%/ranges.h %D%/uses.c %D%/uses.h
%C%_float16_la_SOURCES += %D%/measured.c %D%/measured.h %D%/rounded-copy.c %D%/rounded-copy.h
%C%_float16_la_SOURCES += %D%/largest-error.c %D%/largest-error.h
%C%_float16_la_LDFLAGS = $(pass_flags)
%C%_float16_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/float32.la
%C%_float32_la_SOURCES = %D%/float32.c %D%/cast-cache.c %D%/cast-cache.h
%C%_float32_la_SOURCES += %D%/precision.c %D%/precision.h
%C%_float32_la_LDFLAGS = $(pass_flags)
%C%_float32_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/freeze-initializers.la
%C%_freeze_initializers_la_SOURCES = %D%/freeze-initializers.c
%C%_freeze_initializers_la_LDFLAGS = $(pass_flags)
%C%_freeze_initializers_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/input-scale.la
%C%_input_scale_la_SOURCES = %D%/input-scale.c %D%/chosen-input.c %D%/chosen-input.h
%C%_input_scale_la_LDFLAGS = $(pass_flags)
%C%_input_scale_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/input-shapes.la
%C%_input_shapes_la_SOURCES = %D%/input-shapes.c
%C%_input_shapes_la_LDFLAGS = $(pass_flags)
%C%_input_shapes_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/io-types.la
%C%_io_types_la_SOURCES = %D%/io-types.c
%C%_io_types_la_LDFLAGS = $(pass_flags)
%C%_io_types_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/rename.la
%C%_rename_la_SOURCES = %D%/rename.c
%C%_rename_la_LDFLAGS = $(pass_flags)
%C%_rename_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/reorder.la
%C%_reorder_la_SOURCES = %D%/reorder.c
%C%_reorder_la_LDFLAGS = $(pass_flags)
%C%_reorder_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/require-ops.la
%C%_require_ops_la_SOURCES = %D%/require-ops.c
%C%_require_ops_la_LDFLAGS = $(pass_flags)
%C%_require_ops_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/reverse-channels.la
%C%_reverse_channels_la_SOURCES = %D%/reverse-channels.c %D%/chosen-input.c %D%/chosen-input.h
%C%_reverse_channels_la_LDFLAGS = $(pass_flags)
%C%_reverse_channels_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/strip-metadata.la
%C%_strip_metadata_la_SOURCES = %D%/strip-metadata.c
%C%_strip_metadata_la_LDFLAGS = $(pass_flags)
%C%_strip_metadata_la_LIBADD = $(pass_common)

pass_LTLIBRARIES += %D%/write-shapes.la
%C%_write_shapes_la_SOURCES = %D%/write-shapes.c
%C%_write_shapes_la_LDFLAGS = $(pass_flags)
