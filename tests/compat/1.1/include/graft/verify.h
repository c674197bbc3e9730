/* Whether a model still computes what another did, by the test that `--verify` gives each rewrite. */
#ifndef GRAFT_VERIFY_H
#define GRAFT_VERIFY_H

#include <graft/pass.h>

typedef struct graft_finding graft_finding;

typedef enum graft_verdict {
    GRAFT_AGREES = 0,
    GRAFT_DIFFERS = 1,
    /* They differ only where the promise does not reach, such as `rounding` on NaN. */
    GRAFT_DIFFERS_ON_EXTREMES = 2,
    GRAFT_NOT_COMPARED = 3,
} graft_verdict;

/* Runs both main graphs on the reference kernels, and holds `after` to the promise. Outputs are paired by position, and
 * inputs by name, or by position if `after` needs a new name. An input that `after` lacks keeps its default.
 * `inputs` has a tensor for each input of `before`. If it is NULL, many sets are drawn from the seed.
 * Free the finding before the models. */
GRAFT_API graft_finding *graft_verify_models(const graft_model *before, const graft_model *after, graft_promise promise,
                                             uint64_t seed, const graft_tensor *const *inputs);
/* Accepts NULL. */
GRAFT_API void graft_finding_free(graft_finding *finding);

/* The outcome, and how the results differ or why they were not compared. The message is "" if they agree. */
GRAFT_API graft_verdict graft_finding_verdict(const graft_finding *finding);
GRAFT_API const char *graft_finding_message(const graft_finding *finding);
/* Of a difference: the inputs that show it, and each model's outputs. NULL past the last, or if that model failed. */
GRAFT_API const graft_tensor *graft_finding_input(const graft_finding *finding, int index);
GRAFT_API const graft_tensor *graft_finding_before(const graft_finding *finding, int index);
GRAFT_API const graft_tensor *graft_finding_after(const graft_finding *finding, int index);

#endif
