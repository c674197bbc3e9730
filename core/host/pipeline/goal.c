/* A named target is a goal: the run ends with a stage of lowerings, and fails unless the result fits. */
#include "core/host/pipeline/run.h"
#include "core/host/target/lowering.h"
#include "core/host/target/target.h"

/* Lowerings end sooner, unless their dry runs are unlike their real ones. */
enum { MOST_ROUNDS = 64 };

static bool heeds_target(const graft_plan *plan)
{
    for (guint i = 0; i < plan->steps->len; i++)
        if (((struct step *)plan->steps->pdata[i])->pass->flags & GRAFT_PASS_HEEDS_TARGET)
            return true;
    return false;
}

static bool check_allowed(const graft_plan *plan, graft_error **error)
{
    g_autoptr(GList) names = g_hash_table_get_values(plan->target->allowed);
    for (const GList *item = names; item; item = item->next) {
        const graft_config *name = item->data;
        const struct registration *registration = plan_find_pass(plan, name, error);
        if (!registration)
            return false;
        if (!(((const graft_pass *)registration->descriptor)->flags & GRAFT_PASS_LOWERS))
            return graft_config_fail(name, 0, error, "%s is no lowering", name->text);
    }
    return true;
}

static bool add_lowering(graft_plan *plan, const graft_pass *pass, int stage, graft_error **error)
{
    graft_config *name = config_new_at(&plan->arena, plan->pipeline->target, GRAFT_CONFIG_SCALAR, 0);
    name->text = pass->name;
    struct step *step = plan_add_step(plan, name, stage, stage, error);
    if (!step)
        return false;
    step->constraints = NULL;
    step->origin = arena_printf(&plan->arena, "a lowering, for what %s lacks", plan->target->name);
    step->is_asked_for = g_hash_table_contains(plan->target->allowed, pass->name);
    return true;
}

bool plan_add_target(graft_plan *plan, graft_error **error)
{
    const graft_config *name = plan->pipeline->target;
    if (!name && !heeds_target(plan))
        return true;
    plan->target =
        target_load(plan->host, name ? name : config_literal(&plan->arena, "--target", DEFAULT_TARGET), !name, error);
    if (!plan->target || !name)
        return plan->target;
    if (!check_allowed(plan, error))
        return false;
    int stage = (int)plan->stages->len;
    plan_insert_stage(plan, stage, "target", NULL)->lowers = true;
    const graft_plugin *plugin;
    for (int i = 0; (plugin = loader_plugin(plan->host->loader, i, NULL)); i++)
        for (const graft_pass *const *pass = plugin->passes; *pass; pass++)
            if (((*pass)->flags & GRAFT_PASS_LOWERS) && !g_hash_table_contains(plan->defined, (*pass)->name) &&
                !add_lowering(plan, *pass, stage, error))
                return false;
    return true;
}

void plan_withhold_lowerings(graft_plan *plan)
{
    for (guint i = 0; i < plan->steps->len; i++) {
        struct step *step = plan->steps->pdata[i];
        if (!plan_stage_of(plan, step)->lowers)
            continue;
        step->disabled_by = plan_disabling_flag(plan, step->pass->name);
        if (!step->disabled_by && !step_keeps_results(step) && !step->is_asked_for) {
            step->disabled_by = step->place;
            step->awaits_allowance = true;
        }
    }
}

bool step_keeps_results(const struct step *step)
{
    return step->promise == GRAFT_PROMISE_EXACT || step->promise == GRAFT_PROMISE_ROUNDING;
}

bool step_lowers_model(const struct step *step)
{
    for (const graft_rule *const *rule = step->pass->rules; *rule; rule++)
        if (!(*rule)->pattern)
            return true;
    return false;
}

static bool run_lowerings(graft_run *run, int stage, bool of_whole_model, graft_error **error)
{
    for (guint i = 0; i < run->plan->steps->len && !run_has_stopped(run); i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (step->stage == stage && !step->disabled_by && step_lowers_model(step) == of_whole_model &&
            !run_step(run, step, 1, error))
            return false;
    }
    return true;
}

static bool lower_nodes(graft_run *run, int stage, graft_error **error)
{
    lowering_free(run->lowering);
    run->lowering = lowering_new(run->plan, run->format);
    int64_t attempts = -1;
    for (int round = 0; round < MOST_ROUNDS && attempts != lowering_attempts(run->lowering); round++) {
        attempts = lowering_attempts(run->lowering);
        if (!run_lowerings(run, stage, false, error))
            return false;
    }
    return true;
}

/* The last repeated stage runs again. If a later one has had its say, only the exact passes do, which undo little. */
static bool tidy(graft_run *run, int lowering_stage, graft_error **error)
{
    int stage = lowering_stage;
    while (stage >= 0 && (run->stages[stage].is_skipped || !((struct stage *)run->plan->stages->pdata[stage])->repeats))
        stage--;
    run->tidies = stage == lowering_stage - 1 ? TIDIES_WITH_ROUNDING : TIDIES_EXACTLY;
    bool fine = stage < 0 || run_repeat_stage(run, stage, error);
    run->tidies = DOES_NOT_TIDY;
    return fine;
}

/* Nodes are lowered before the whole model is, since an op may have a lowering and no form in the target's opset. They
 * are lowered last too, since tidying may replace one that the target lacks by another. */
bool run_lower(graft_run *run, int stage, graft_error **error)
{
    int64_t rewrites = run->rewrites;
    if (!lower_nodes(run, stage, error) || !run_lowerings(run, stage, true, error))
        return false;
    return rewrites == run->rewrites ||
           (lower_nodes(run, stage, error) && tidy(run, stage, error) && lower_nodes(run, stage, error));
}

json_t *run_misfits(graft_run *run)
{
    if (!run->plan->pipeline->target)
        return NULL;
    if (!run->lowering)
        run->lowering = lowering_new(run->plan, run->format);
    return describe_misfits(run->plan, run->lowering, run->model);
}

bool run_check_goal(graft_run *run, graft_error **error)
{
    json_auto_t *misfits = run_has_stopped(run) ? NULL : run_misfits(run);
    return !misfits || check_fit(misfits, error);
}
