/* Choosing, for each node that a target lacks, the lowering that leads to what it has in the fewest steps. */
#ifndef GRAFT_CORE_LOWERING_H
#define GRAFT_CORE_LOWERING_H

#include "core/host/pipeline/plan.h"

/* The choices for one model. They hold while only the chosen lowerings change it. */
struct lowering;

/* Chooses among the steps of the plan's lowering stage. `format` is the output's, or NULL. */
struct lowering *lowering_new(const graft_plan *plan, const graft_format *format);
/* Accepts NULL. */
void lowering_free(struct lowering *lowering);

/* Whether the rule is to be tried at the node now. If the node stays after that, another rule is chosen. */
bool lowering_selects(struct lowering *lowering, const graft_rule *rule, const graft_node *node);
/* How often that has answered true. */
int64_t lowering_attempts(const struct lowering *lowering);
/* Records why a chosen rule has left the node, which only its commit can know. */
void lowering_note_refusal(struct lowering *lowering, const graft_rule *rule, const graft_node *node,
                           const char *reason);

/* The name of the pass that is chosen for a node that the target lacks, or NULL. */
const char *lowering_choice(struct lowering *lowering, const graft_node *node);
/* Why a lowering that is disabled does not run, for the caller to free. */
char *lowering_describe_withheld(const struct step *step);
/* For a node with none: a new array that says, for each lowering of its op, what stands in the way. */
json_t *lowering_obstacles(struct lowering *lowering, const graft_node *node);

/* misfits.c */

/* A new object with `name`, `fits`, the `problems` of the model as a whole, and groups of the `nodes` that do not fit.
 */
json_t *describe_misfits(const graft_plan *plan, struct lowering *lowering, graft_model *model);
/* Fails with the same in words, unless the model fits. */
bool check_fit(const json_t *misfits, graft_error **error);

#endif
