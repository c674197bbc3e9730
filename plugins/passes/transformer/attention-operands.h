/* Rules that move work around an Attention into it. Each matches `Attention(...)`. */
#ifndef TRANSFORMER_ATTENTION_OPERANDS_H
#define TRANSFORMER_ATTENTION_OPERANDS_H

#include "heads.h"

/* Keys and values whose heads are each repeated: Attention groups the heads itself. */
graft_outcome absorb_repeated_heads(graft_match *match, graft_patch *patch);
/* Concat(past, new) for both: they become past_key and past_value, and the results present_key and present_value. */
graft_outcome absorb_cache(graft_match *match, graft_patch *patch);
/* Transposes of heads and tokens on Q, K, V and the result: the form of rank 3 needs none. */
graft_outcome absorb_transposes(graft_match *match, graft_patch *patch);

#endif
