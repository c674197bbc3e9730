/* A copy of a model that shows what float16 would do to it, without computing in float16.
 *
 * Runtimes for CPUs compute most float16 ops in float32 and drop the Casts between them, which hides both rounding and
 * overflow. So the copy stays in float32, and casts to float16 and back all that the chosen nodes read and give. */
#ifndef PASSES_EDIT_ROUNDED_COPY_H
#define PASSES_EDIT_ROUNDED_COPY_H

#include "plugins/passes/common/names.h"

/* As copy_model. The model's outputs are followed by the largest magnitude of each `watched` value of the main graph.
 * `rounded` is a set of nodes. Either may be NULL. */
graft_model *copy_with_rounding(const graft_model *model, GHashTable *rounded, const GPtrArray *watched,
                                graft_error **error);

#endif
