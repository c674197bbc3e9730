/* The first model's side of a comparison: the sets of inputs, which are called rounds, and its results on them. */
#ifndef GRAFT_TOOLS_COMPARE_ROUNDS_H
#define GRAFT_TOOLS_COMPARE_ROUNDS_H

#include "tools/compare/compare.h"
#include "tools/compare/runner.h"

struct comparison {
    const struct compare_settings *settings;
    runner a;
    const char *runtime_version;
    GPtrArray *inner;   /* the values of the first model that are compared besides its outputs, in its order */
    GHashTable *coarse; /* of the first model: see find_coarse_values */
    GPtrArray *samples; /* the paths of --data, one for each round; or NULL */
    GPtrArray *held;    /* the first rounds. Samples after the first are read and run when they are needed */
    bool a_has_failed;  /* on one of those */
};

typedef struct {
    const char *sample; /* or NULL */
    json_t *inputs;     /* as the report has them */
    GHashTable *feeds;  /* tensors by name */
    GHashTable *of_a;   /* likewise */
} input_round;

/* With samples there is a round for each. Else those after the first give other sizes to the axes of one name. */
guint round_count(const comparison *self);
/* The caller releases the round. `b` is as for comparison_new. NULL with an error. */
input_round *round_at(comparison *self, guint index, const graft_model *b, graft_error **error);
void round_release(input_round *round);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(input_round, round_release)

/* Sets the error to `cause`, a failure to run or a difference in that round, with what the user can do about it. */
void fail_in_round(const comparison *self, guint index, const graft_error *cause, const char *hint,
                   graft_error **error);
/* What to add to the message when a model does not run. */
const char *other_runtime_hint(const comparison *self);

#endif
