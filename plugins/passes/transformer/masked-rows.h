/* Queries that may see no key.
 *
 * Softmax gives such a row NaN if its mask is -inf, and equal weights if it is the lowest finite number. Attention
 * gives 0 for -inf, and in ONNX Runtime for the lowest number too. So the mask is adapted wherever such a row may
 * occur.
 */
#ifndef TRANSFORMER_MASKED_ROWS_H
#define TRANSFORMER_MASKED_ROWS_H

#include "heads.h"

/* The mask with which Attention gives what Softmax gave with this additive one. `is_guarded` says that NaN weights
 * were replaced by 0. NULL if there is none, which happens only in float16. */
const graft_value *keep_masked_rows(graft_patch *patch, const graft_value *mask, bool is_guarded);

/* The boolean mask, if this one chooses between 0 and -inf; otherwise the mask itself. */
const graft_value *prefer_boolean(graft_patch *patch, const graft_value *mask);

#endif
