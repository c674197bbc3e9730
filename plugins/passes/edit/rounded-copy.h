/* A copy of a model that shows what float16 would do to it, without computing in float16.
 *
 * Runtimes for CPUs compute most float16 ops in float32 and drop the Casts between them, which hides both rounding and
 * overflow. So the copy stays in float32, and casts to float16 and back all that the chosen nodes read and give. */
#ifndef PASSES_EDIT_ROUNDED_COPY_H
#define PASSES_EDIT_ROUNDED_COPY_H

#include "names.h"

/* Whether the copy has this input of the main graph: it is used, and no constant. A default is left out. */
bool is_fed(const graft_value *input);

/* The copy's inputs are those that are fed, in order. Its outputs are the model's, followed by the largest magnitude of
 * each `watched` value of the main graph. `rounded` is a set of nodes. Either may be NULL. The caller frees the copy,
 * before the model. NULL with an error. */
graft_model *copy_with_rounding(const graft_model *model, GHashTable *rounded, const GPtrArray *watched,
                                graft_error **error);

#endif
