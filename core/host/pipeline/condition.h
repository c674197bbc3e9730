/* A stage's `when`: a condition on the model as it was read, and on parameters. */
#ifndef GRAFT_CORE_CONDITION_H
#define GRAFT_CORE_CONDITION_H

#include "core/host/pipeline/parameters.h"

#include <jansson.h>

/* It holds if its own test and `outer` do. NULL always holds. */
struct condition {
    const struct test *test;
    const graft_config *settings;  /* with parameters substituted */
    const struct condition *outer; /* of the `include` that brought the stage */
};

enum truth { FAILS, UNDECIDED, HOLDS };

/* Checks the `when` of a stage of that file. The parameters' arena owns the result. NULL with an error. */
const struct condition *condition_new(const graft_host *host, struct parameters *parameters,
                                      const struct document *document, const graft_config *when,
                                      const struct condition *outer, graft_error **error);
/* Sets in the object `values` the text of each parameter that the condition's own test reads. */
void condition_list_parameters(const struct condition *condition, json_t *values);
/* Whether `b` is `a` or one of its outer conditions, and so holds wherever `a` does. */
bool condition_implies(const struct condition *a, const struct condition *b);
/* Whether one of the two implies the other. If not, no model need meet both. */
bool conditions_nest(const struct condition *a, const struct condition *b);
/* `ops` counts the model's nodes by op. Without a model only parameters are decided, and without a file's name no test
 * of the name is. Sets `reason` to the facts that settle the answer, or leave it open; the caller frees it. */
enum truth condition_decide(const struct condition *condition, const graft_model *model, const json_t *ops,
                            char **reason);

#endif
