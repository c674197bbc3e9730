/* --exact: leaving out the passes that may change rounding. */
#include "core/host/pipeline/plan.h"

bool step_is_deliberate(const struct step *step)
{
    return step->promise == GRAFT_PROMISE_CHANGES_MODEL && !(step->pass->flags & GRAFT_PASS_CONVERTS);
}

static void keep_with_requirements(const graft_plan *plan, const char *pass, GHashTable *kept)
{
    const struct step *step = plan_last_step(plan, pass);
    if (!step || !g_hash_table_add(kept, (void *)step->pass))
        return;
    for (const char *const *name = step->pass->required; *name; name++)
        keep_with_requirements(plan, *name, kept);
}

/* Why the step cannot run, or NULL. */
static const char *find_cause(graft_plan *plan, const struct step *step)
{
    if (step_is_deliberate(step))
        return NULL;
    if (step->promise == GRAFT_PROMISE_CHANGES_MODEL)
        return "it changes rounding";
    if (step->promise != GRAFT_PROMISE_EXACT)
        return arena_printf(&plan->arena, "it promises '%s'", graft_promise_name(step->promise));
    for (const char *const *name = step->pass->required; *name; name++)
        if (!plan_runs_ahead(plan, *name, step))
            return arena_printf(&plan->arena, "it requires %s", *name);
    return NULL;
}

void plan_keep_exact(graft_plan *plan)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < plan->steps->len; i++) {
        const struct step *step = plan->steps->pdata[i];
        if (step->disabled_by)
            continue;
        if (step->is_asked_for)
            keep_with_requirements(plan, step->pass->name, kept);
        for (const char *const *name = step->pass->required; *name && step_is_deliberate(step); name++)
            keep_with_requirements(plan, *name, kept);
    }
    /* What a step requires comes before it. */
    for (guint i = 0; i < plan->steps->len; i++) {
        struct step *step = plan->steps->pdata[i];
        if (step->disabled_by || g_hash_table_contains(kept, step->pass))
            continue;
        step->left_out_for = find_cause(plan, step);
        if (step->left_out_for)
            step->disabled_by = plan->pipeline->exact;
    }
}
