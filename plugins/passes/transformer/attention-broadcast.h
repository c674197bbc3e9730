/* MatMul and Add broadcast batches, heads, queries and keys. Attention does not, so its operands are expanded instead.
 */
#ifndef TRANSFORMER_ATTENTION_BROADCAST_H
#define TRANSFORMER_ATTENTION_BROADCAST_H

#include "heads.h"

/* Stages an Expand of Q, K or V along each dynamic axis that may be 1 where another operand's is not. The mask may be
 * NULL. Refuses if that cannot be done, or if an operand is known to be broadcast. */
kit_refusal expand_operands(graft_patch *patch, const graft_value **q, const graft_value **k, const graft_value **v,
                            const graft_value *mask);

/* If the value is such an Expand, of rank 4, its shape operand; otherwise NULL. */
const graft_value *expansion_shape(const graft_value *value);

#endif
