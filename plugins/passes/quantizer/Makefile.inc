# What the quantizers share. A plugin keeps only the functions that it calls.
noinst_LTLIBRARIES += %D%/libquantizer.la
%C%_libquantizer_la_SOURCES = %D%/decisions.c %D%/decisions.h %D%/layer.c %D%/layer.h %D%/notes.c %D%/notes.h
%C%_libquantizer_la_SOURCES += %D%/layer-error.c %D%/layer-error.h
%C%_libquantizer_la_SOURCES += %D%/placement.c %D%/placement.h %D%/refining.c %D%/refining.h
%C%_libquantizer_la_SOURCES += %D%/rounding.c %D%/rounding.h %D%/statistics.c %D%/statistics.h
%C%_libquantizer_la_SOURCES += %D%/vectors.c %D%/vectors.h %D%/watching.c %D%/watching.h
# A loop that compares floats becomes vector code only if they cannot trap.
quantizer_flags = $(kernel_flags) -fno-trapping-math
%C%_libquantizer_la_CFLAGS = $(quantizer_flags)
quantizer_libs = %D%/libquantizer.la $(pass_common)

pass_LTLIBRARIES += %D%/calibrate.la
%C%_calibrate_la_SOURCES = %D%/calibrate.c
%C%_calibrate_la_LDFLAGS = $(pass_flags)
%C%_calibrate_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/choose-layers.la
%C%_choose_layers_la_SOURCES = %D%/choose-layers.c
%C%_choose_layers_la_LDFLAGS = $(pass_flags)
%C%_choose_layers_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/choose-ranges.la
%C%_choose_ranges_la_SOURCES = %D%/choose-ranges.c
%C%_choose_ranges_la_LDFLAGS = $(pass_flags)
%C%_choose_ranges_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/correct-bias.la
%C%_correct_bias_la_SOURCES = %D%/correct-bias.c
%C%_correct_bias_la_LDFLAGS = $(pass_flags)
%C%_correct_bias_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/equalize-channels.la
%C%_equalize_channels_la_SOURCES = %D%/equalize-channels.c
%C%_equalize_channels_la_CFLAGS = $(quantizer_flags)
%C%_equalize_channels_la_LDFLAGS = $(pass_flags)
%C%_equalize_channels_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/error-budget.la
%C%_error_budget_la_SOURCES = %D%/error-budget.c
%C%_error_budget_la_LDFLAGS = $(pass_flags)
%C%_error_budget_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/gptq.la
%C%_gptq_la_SOURCES = %D%/gptq.c
%C%_gptq_la_CFLAGS = $(quantizer_flags)
%C%_gptq_la_LDFLAGS = $(pass_flags)
%C%_gptq_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/isolate-products.la
%C%_isolate_products_la_SOURCES = %D%/isolate-products.c
%C%_isolate_products_la_LDFLAGS = $(pass_flags)
%C%_isolate_products_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/place-quantizers.la
%C%_place_quantizers_la_SOURCES = %D%/place-quantizers.c %D%/forms.c %D%/forms.h %D%/static-form.c
%C%_place_quantizers_la_LDFLAGS = $(pass_flags)
%C%_place_quantizers_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/round-weights.la
%C%_round_weights_la_SOURCES = %D%/round-weights.c
%C%_round_weights_la_LDFLAGS = $(pass_flags)
%C%_round_weights_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/search-scales.la
%C%_search_scales_la_SOURCES = %D%/search-scales.c
%C%_search_scales_la_CFLAGS = $(quantizer_flags)
%C%_search_scales_la_LDFLAGS = $(pass_flags)
%C%_search_scales_la_LIBADD = $(quantizer_libs)

pass_LTLIBRARIES += %D%/widen-layers.la
%C%_widen_layers_la_SOURCES = %D%/widen-layers.c
%C%_widen_layers_la_LDFLAGS = $(pass_flags)
%C%_widen_layers_la_LIBADD = $(quantizer_libs)

dist_pass_DATA += %D%/mean-to-pool.rules.yaml
