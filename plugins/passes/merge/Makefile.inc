pass_LTLIBRARIES += %D%/cast-chains.la
%C%_cast_chains_la_SOURCES = %D%/cast-chains.c
%C%_cast_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/clip-chains.la
%C%_clip_chains_la_SOURCES = %D%/clip-chains.c
%C%_clip_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/concat-chains.la
%C%_concat_chains_la_SOURCES = %D%/concat-chains.c %D%/pieces.c %D%/pieces.h
%C%_concat_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/condition-chains.la
%C%_condition_chains_la_SOURCES = %D%/condition-chains.c
%C%_condition_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/layout-chains.la
%C%_layout_chains_la_SOURCES = %D%/layout-chains.c %D%/rearrange.c %D%/rearrange.h
%C%_layout_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/pad-chains.la
%C%_pad_chains_la_SOURCES = %D%/pad-chains.c
%C%_pad_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/pick-part.la
%C%_pick_part_la_SOURCES = %D%/pick-part.c %D%/pieces.c %D%/pieces.h
%C%_pick_part_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/reduce-chains.la
%C%_reduce_chains_la_SOURCES = %D%/reduce-chains.c
%C%_reduce_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/rejoin-parts.la
%C%_rejoin_parts_la_SOURCES = %D%/rejoin-parts.c %D%/pieces.c %D%/pieces.h
%C%_rejoin_parts_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/reshape-cancel.la
%C%_reshape_cancel_la_SOURCES = %D%/reshape-cancel.c %D%/hoist.c %D%/hoist.h %D%/rearrange.c %D%/rearrange.h
%C%_reshape_cancel_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/reshape-chains.la
%C%_reshape_chains_la_SOURCES = %D%/reshape-chains.c %D%/rearrange.c %D%/rearrange.h
%C%_reshape_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/slice-chains.la
%C%_slice_chains_la_SOURCES = %D%/slice-chains.c %D%/pieces.c %D%/pieces.h
%C%_slice_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/slices-to-split.la
%C%_slices_to_split_la_SOURCES = %D%/slices-to-split.c %D%/pieces.c %D%/pieces.h %D%/rearrange.c %D%/rearrange.h
%C%_slices_to_split_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/transpose-as-reshape.la
%C%_transpose_as_reshape_la_SOURCES = %D%/transpose-as-reshape.c %D%/rearrange.c %D%/rearrange.h
%C%_transpose_as_reshape_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/transpose-chains.la
%C%_transpose_chains_la_SOURCES = %D%/transpose-chains.c %D%/rearrange.c %D%/rearrange.h
%C%_transpose_chains_la_LDFLAGS = $(pass_flags)

pass_LTLIBRARIES += %D%/unstack-to-split.la
%C%_unstack_to_split_la_SOURCES = %D%/unstack-to-split.c %D%/pieces.c %D%/pieces.h %D%/rearrange.c %D%/rearrange.h
%C%_unstack_to_split_la_LDFLAGS = $(pass_flags)
