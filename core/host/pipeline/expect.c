/* `expect: rewrites`: failing a model on which a pass never fired. */
#include "core/host/pipeline/run.h"

enum { MOST_REASONS = 3 };

/* The pass's rewrites in all stages. */
static int64_t count_rewrites(const graft_run *run, const struct step *step)
{
    int64_t rewrites = 0;
    for (const struct step *each = plan_last_step(run->plan, step->pass->name); each; each = each->earlier)
        rewrites += run->statistics[each->index].rewrites;
    return rewrites;
}

static bool is_expected(const graft_run *run, const struct step *step)
{
    bool is_disabled_outright = step->disabled_by && !step->left_out_for;
    return step->expected_by && !is_disabled_outright && !run->stages[step->stage].is_skipped;
}

bool run_awaits_rewrite(const graft_run *run, const struct step *step)
{
    for (const struct step *each = plan_last_step(run->plan, step->pass->name); each; each = each->earlier)
        if (is_expected(run, each))
            return count_rewrites(run, step) == 0;
    return false;
}

static void append_groups(GString *text, const json_t *groups, const char *remark)
{
    for (size_t i = 0; i < MIN(json_array_size(groups), MOST_REASONS); i++) {
        const json_t *group = json_array_get(groups, i), *nodes = json_object_get(group, "nodes");
        g_string_append_printf(text, "%s at %s", i ? ";" : "", json_string_value(json_array_get(nodes, 0)));
        if (json_array_size(nodes) > 1)
            g_string_append_printf(text, " and %zu more", json_array_size(nodes) - 1);
        g_string_append_printf(text, "%s, %s", remark, json_string_value(json_object_get(group, "reason")));
    }
    if (json_array_size(groups) > MOST_REASONS)
        g_string_append_printf(text, "; and for %zu more reasons, which --explain gives",
                               json_array_size(groups) - MOST_REASONS);
}

static void append_cause(GString *text, const graft_run *run, const struct step *step)
{
    if (step->left_out_for) {
        g_string_append_printf(text, " --exact leaves it out, since %s", step->left_out_for);
        return;
    }
    const struct near_misses *misses = run_near_misses(run, step);
    json_auto_t *holding = near_misses_group(misses, run->model, false);
    json_auto_t *gone = near_misses_group(misses, run->model, true);
    if (json_array_size(holding))
        append_groups(text, holding, "");
    else if (json_array_size(gone))
        append_groups(text, gone, ", which another pass then rewrote");
    else
        g_string_append(text, " when it ran, the model had no op that it starts from");
}

bool run_check_expectations(graft_run *run, graft_error **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    struct arena arena = {0};
    for (guint i = 0; i < run->plan->steps->len && !run_has_stopped(run); i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (!is_expected(run, step) || count_rewrites(run, step) || !g_hash_table_add(named, (void *)step->pass))
            continue;
        json_array_append_new(run->unmet, text_to_json(step->pass->name));
        g_string_append_printf(text, "%spass '%s' never fired, though %s expects rewrites:", text->len ? "; " : "",
                               step->pass->name, config_place(&arena, step->expected_by));
        append_cause(text, run, step);
    }
    arena_clear(&arena);
    return !text->len || graft_error_set(error, GRAFT_MODEL_FAILED, "%s", text->str);
}
