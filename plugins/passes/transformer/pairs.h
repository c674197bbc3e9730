/* Proofs about the last axis of a value, which holds the features that a rotation pairs up. */
#ifndef TRANSFORMER_PAIRS_H
#define TRANSFORMER_PAIRS_H

#include "heads.h"

/* source[..., first + i * step] for i below count. The count is 0 if it is no number. */
typedef struct feature_range {
    const graft_value *source;
    int64_t first, step, count;
} feature_range;

/* Where the features of a value come from. Looks through Slice, Split, and a Gather from pairs. */
feature_range features_of(const graft_value *value);
/* Whether the two are proven to be the same features of one source. */
bool same_features(feature_range a, feature_range b);
/* Stages the range as a Slice, or gives its source if it is all of that. */
const graft_value *take_features(graft_patch *patch, feature_range range);

/* Whether both features of each pair are proven equal: the two halves, or with `is_interleaved` the neighbours. */
bool has_equal_pairs(const graft_value *value, bool is_interleaved);

#endif
