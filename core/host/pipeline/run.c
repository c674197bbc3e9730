/* Running a plan's stages on a model. */
#include "core/host/pipeline/run.h"
#include "core/host/costs.h"
#include "core/host/io/file.h"
#include "core/host/pipeline/convert.h"
#include "core/host/pipeline/hooks.h"
#include "core/host/pipeline/nested.h"
#include "core/host/target/lowering.h"
#include "core/host/target/target.h"
#include "core/ir/graph/model.h"

/* A repeated stage may take as many rounds as the graph is deep. It is given up when it keeps growing the graph or
 * coming back to the same one. */
enum { MAX_IDLE_ROUNDS = 32, SPARE_ROUNDS = 1000, MAX_GROWTH = 16, SPARE_NODES = 100000, BLAMED_ROUNDS = 4 };

static void decide_stages(graft_run *run)
{
    for (guint i = 0; i < run->plan->stages->len; i++) {
        const struct stage *stage = run->plan->stages->pdata[i];
        if (!stage->condition)
            continue;
        enum truth truth = condition_decide(stage->condition, run->model, run->ops_before, &run->stages[i].reason);
        run->stages[i].is_skipped = truth == FAILS;
        run->stages[i].is_undecided = truth == UNDECIDED;
    }
}

graft_run *graft_run_new(const graft_plan *plan, graft_model *model)
{
    graft_run *run = g_new(graft_run, 1);
    *run = (graft_run){
        .plan = plan,
        .model = model,
        .format = graft_model_format(model),
        .limit = -1,
        .statistics = g_new0(struct step_statistics, plan->steps->len),
        .ops_before = count_ops(model),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .stages = g_new0(struct stage_outcome, plan->stages->len),
        .unmet = json_array(),
    };
    decide_stages(run);
    return run;
}

void graft_run_free(graft_run *run)
{
    if (!run)
        return;
    g_free(run->report);
    lowering_free(run->lowering);
    json_decref(run->ops_before);
    json_decref(run->costs_before);
    for (guint i = 0; i < run->plan->steps->len; i++) {
        verification_clear(&run->statistics[i].verification);
        g_free(run->statistics[i].advice);
        json_decref(run->statistics[i].reported);
        near_misses_free(run->statistics[i].misses);
    }
    for (guint i = 0; i < run->plan->stages->len; i++)
        g_free(run->stages[i].reason);
    g_free(run->stages);
    json_decref(run->unmet);
    g_free(run->statistics);
    g_ptr_array_unref(run->warnings);
    g_free(run->explained);
    g_free(run);
}

bool graft_run_target(graft_run *run, const char *path, const char *format, graft_error **error)
{
    run->format = host_find_format(run->plan->host, format, path, error);
    return run->format;
}

void graft_run_observe(graft_run *run, graft_observer *observer, void *data)
{
    run->observer = observer;
    run->observer_data = data;
}

void graft_run_observe_progress(graft_run *run, graft_progress_observer *observer, void *data)
{
    run->progress_observer = observer;
    run->progress_data = data;
}

void graft_run_explain(graft_run *run, const char *pass, graft_explainer *explainer, void *data)
{
    g_free(run->explained);
    run->explained = g_strdup(pass);
    run->explains = true;
    run->explainer = explainer;
    run->explainer_data = data;
}

void graft_run_stop_after(graft_run *run, int64_t rewrites)
{
    run->limit = rewrites;
}

void graft_run_verify(graft_run *run)
{
    for (guint i = 0; !run->verifies && i < run->plan->steps->len; i++)
        verification_init(&run->statistics[i].verification);
    run->verifies = true;
}

void graft_run_samples(graft_run *run, const graft_samples *samples)
{
    run->samples = samples;
}

const graft_model *graft_run_reproducer(const graft_run *run)
{
    return run->current ? run->statistics[run->current->index].verification.reproducer : NULL;
}

int64_t graft_run_rewrites(const graft_run *run)
{
    return run->rewrites;
}

bool run_explains(const graft_run *run, const struct step *step)
{
    return run->explains && (!run->explained || g_str_equal(run->explained, step->pass->name));
}

struct near_misses *run_near_misses(const graft_run *run, const struct step *step)
{
    return run->statistics[plan_last_step(run->plan, step->pass->name)->index].misses;
}

/* Returns whether anyone wants the reasons of the step, which is about to run. */
static bool prepare_to_explain(graft_run *run, const struct step *step)
{
    struct near_misses **misses = &run->statistics[plan_last_step(run->plan, step->pass->name)->index].misses;
    if (!run_awaits_rewrite(run, step) && !(run_explains(run, step) && !run->explainer)) {
        g_clear_pointer(misses, near_misses_free);
        return run_explains(run, step);
    }
    if (!*misses)
        *misses = near_misses_new();
    near_misses_outdate(*misses);
    return true;
}

static void pass_on_explanation(void *data, const graft_rule *rule, const graft_node *node, int progress,
                                const char *reason)
{
    const graft_run *run = data;
    if (run->lowering && plan_stage_of(run->plan, run->current)->lowers)
        lowering_note_refusal(run->lowering, rule, node, reason);
    struct near_misses *misses = run_near_misses(run, run->current);
    if (misses)
        near_misses_add(misses, rule, node, progress, reason);
    if (run->explainer && run_explains(run, run->current))
        run->explainer(run->explainer_data, run->current->pass, rule, node, reason);
}

static bool ask_lowering(void *run, const graft_rule *rule, const graft_node *node)
{
    return lowering_selects(((graft_run *)run)->lowering, rule, node);
}

/* A lowering may add nodes that the target lacks, and so may a change that is made on purpose. */
static bool is_held_to_target(const graft_plan *plan, const struct step *step)
{
    if (!plan->pipeline->target)
        return step->pass->flags & GRAFT_PASS_HEEDS_TARGET;
    return !(step->pass->flags & GRAFT_PASS_LOWERS) && !step_is_deliberate(step);
}

static bool is_reshapable(const graft_format *format)
{
    return format && (format->flags & GRAFT_FORMAT_RESHAPABLE);
}

static void allow_for_reshaping(graft_run *run, bool allows)
{
    allows &= is_reshapable(run->model->format) && is_reshapable(run->format) &&
              !(run->plan->target && run->plan->target->needs_static_shapes);
    run->model->inferred &= run->model->may_be_reshaped == allows;
    run->model->may_be_reshaped = allows;
}

/* Completes `pass` with what every run of the step has, and applies it. */
static bool apply_step(graft_run *run, const struct step *step, struct pass_run *pass, graft_error **error)
{
    bool verifies = run->verifies && !pass->would_rewrite;
    const struct commit_hook hooks[] = {
        {ask_format, run},
        {ask_target, is_held_to_target(run->plan, step) ? run->plan->target : NULL},
        {check_constants, NULL},
        {verifies ? verify_commit : NULL, &run->statistics[step->index].verification},
        {0},
    };
    pass->pass = step->compiled;
    pass->options = step->options;
    /* A conversion has no choice, so it must not be declined before a discrete reader. */
    pass->promise = run->is_conversion ? GRAFT_PROMISE_EXACT : step->promise;
    pass->format = format_for_passes(run);
    pass->target = run->plan->target;
    pass->data = run;
    pass->hooks = hooks;
    bool fine = pass_apply(run->model, pass, error);
    pass->hooks = NULL;
    return fine;
}

/* A pass that fails its trial will fail in its turn too, where that is reported. */
static bool try_pass(void *data, const char *name, bool *would_rewrite)
{
    graft_run *run = data;
    const struct step *last = plan_last_step(run->plan, name), *step = last;
    while (step && (step->disabled_by || run->stages[step->stage].is_skipped))
        step = step->earlier;
    if (step)
        apply_step(run, step, &(struct pass_run){.rewrite_limit = -1, .would_rewrite = would_rewrite}, NULL);
    return last;
}

static void pass_on_progress(void *data, const char *task, int64_t done, int64_t total)
{
    const graft_run *run = data;
    run->progress_observer(run->progress_data, task, done, total);
}

/* A change of opset must reach every node whose definition it changes. */
static bool is_to_convert(void *data, const graft_rule *rule G_GNUC_UNUSED, const graft_node *node)
{
    return graft_node_is_outdated(node) || needs_conversion(data, node);
}

bool run_step(graft_run *run, const struct step *step, int64_t round, graft_error **error)
{
    bool is_chosen = run->lowering && plan_stage_of(run->plan, step)->lowers && !step_lowers_model(step);
    bool is_explained = prepare_to_explain(run, step) || is_chosen;
    struct pass_run pass = {
        .rewrite_limit = run->limit < 0 ? -1 : run->limit - run->rewrites,
        .explain = is_explained ? pass_on_explanation : NULL,
        .selects = is_chosen ? ask_lowering : NULL,
        .try_pass = try_pass,
        .apply_rest = run_apply_rest,
        .load_model = run_load_model,
        .apply_pipeline = run_apply_pipeline,
        .report = run_add_to_report,
        .progress = run->progress_observer ? pass_on_progress : NULL,
        .advice = &run->statistics[step->index].advice,
        .tested_rules = run->tested_rules,
        .samples = run->samples,
    };
    if (run->is_conversion)
        pass.selects = is_to_convert;
    for (const struct step *each = plan_last_step(run->plan, step->pass->name); each; each = each->earlier)
        g_clear_pointer(&run->statistics[each->index].advice, g_free);
    run->current = step;
    allow_for_reshaping(run, step->promise != GRAFT_PROMISE_CHANGES_MODEL);
    if (run->observer)
        run->observer(run->observer_data, GRAFT_PASS_STARTS, step->pass, 0);
    int64_t start = g_get_monotonic_time();
    bool fine = apply_step(run, step, &pass, error);

    struct step_statistics *stats = &run->statistics[step->index];
    stats->microseconds += g_get_monotonic_time() - start;
    stats->runs++;
    stats->rewrites += pass.rewrites;
    run->rewrites += pass.rewrites;
    stats->seen = run->rewrites;
    if (pass.rewrites)
        stats->last_round = round;
    if (fine && run->observer)
        run->observer(run->observer_data, GRAFT_PASS_ENDED, step->pass, pass.rewrites);
    return fine;
}

bool run_has_stopped(const graft_run *run)
{
    return run->limit >= 0 && run->rewrites >= run->limit;
}

static bool is_due(const graft_run *run, const struct step *step)
{
    const struct step_statistics *stats = &run->statistics[step->index];
    if (step->disabled_by || run_has_stopped(run))
        return false;
    if (run->tidies &&
        !(run->tidies == TIDIES_EXACTLY ? step->promise == GRAFT_PROMISE_EXACT : step_keeps_results(step)))
        return false;
    return !stats->runs || (stats->seen != run->rewrites && !(step->pass->flags & GRAFT_PASS_ONCE));
}

static bool run_round(graft_run *run, int stage, int64_t round, graft_error **error)
{
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (step->stage == stage && is_due(run, step) && !run_step(run, step, round, error))
            return false;
    }
    return true;
}

/* A hash of the ops in their order. */
static guint hash_ops(const graft_model *model)
{
    guint hash = 0;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            hash = (hash ^ g_str_hash(graft_node_op(node))) * 16777619U + 1;
    return hash;
}

static bool fail_unsettled(const graft_run *run, int stage, int64_t rounds, graft_error **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (step->stage == stage && run->statistics[i].last_round > MAX(rounds - BLAMED_ROUNDS, 1))
            g_string_append_printf(names, "%s%s (plugin %s)", names->len ? ", " : "", step->pass->name,
                                   step->registration->plugin->name);
    }
    return graft_error_set(error, GRAFT_MODEL_FAILED,
                           "stage '%s' does not settle: after %" G_GINT64_FORMAT
                           " rounds these passes still undo or feed each other: %s",
                           ((const struct stage *)run->plan->stages->pdata[stage])->name, rounds, names->str);
}

/* Symbols for unknown extents outlive the nodes that made them, and constraints count only when the whole model is
 * inferred. Either can hide an equality that a second run would see. */
static void infer_afresh(graft_run *run)
{
    if (!run->model->may_infer_more || run->inferred_at == run->rewrites)
        return;
    model_infer_again(run->model);
    run->inferred_at = run->rewrites;
    for (guint i = 0; i < run->plan->steps->len; i++)
        run->statistics[i].seen = -1;
}

bool run_repeat_stage(graft_run *run, int stage, graft_error **error)
{
    g_autoptr(GHashTable) hashes = g_hash_table_new(NULL, NULL);
    const graft_model *model = run->model;
    int64_t first_nodes = model->live_nodes;
    int idle_rounds = 0;
    for (int64_t round = 2;; round++) {
        int64_t rewrites = run->rewrites;
        int64_t nodes = model->live_nodes;
        infer_afresh(run);
        if (!run_round(run, stage, round, error))
            return false;
        if (run->rewrites == rewrites)
            return true;
        if (model->live_nodes >= nodes)
            idle_rounds += model->live_nodes > nodes || !g_hash_table_add(hashes, GUINT_TO_POINTER(hash_ops(model)));
        if (idle_rounds > MAX_IDLE_ROUNDS || round > first_nodes + SPARE_ROUNDS ||
            model->live_nodes > MAX_GROWTH * first_nodes + SPARE_NODES)
            return fail_unsettled(run, stage, round, error);
    }
}

/* The order across stages with conditions depends on which of them run. */
static bool check_conditions(const graft_run *run, graft_error **error)
{
    bool has_conditions = false;
    for (guint i = 0; i < run->plan->stages->len; i++) {
        const struct stage *stage = run->plan->stages->pdata[i];
        if (run->stages[i].is_undecided)
            return graft_error_set(error, GRAFT_BAD_USAGE, "cannot tell whether stage '%s' runs: %s", stage->name,
                                   run->stages[i].reason);
        has_conditions |= stage->condition != NULL;
    }
    graft_error *conflict = NULL;
    if (!has_conditions || plan_check_order_of(run->plan, run->stages, &conflict))
        return true;
    graft_error_set(error, GRAFT_MODEL_FAILED, "%s", graft_error_message(conflict));
    graft_error_free(conflict);
    return false;
}

/* Without a conversion, the result may not run on its target. */
static void warn_of_omitted_conversions(graft_run *run)
{
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        bool would_run = !run->stages[step->stage].is_skipped && !plan_stage_of(run->plan, step)->lowers;
        if (step->left_out_for && (step->pass->flags & GRAFT_PASS_CONVERTS) && would_run)
            g_ptr_array_add(run->warnings, g_strdup_printf("--exact leaves out %s, since %s; --enable %s runs it",
                                                           step->pass->name, step->left_out_for, step->pass->name));
    }
}

static bool mark_kept(graft_run *run, graft_error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const struct kept *kept = (const struct kept *)run->plan->keep->data;
    bool applies = true;
    for (guint i = 0; i < run->plan->keep->len; i++) {
        g_autofree char *reason = NULL;
        if (i == 0 || kept[i].condition != kept[i - 1].condition)
            applies = condition_decide(kept[i].condition, run->model, run->ops_before, &reason) != FAILS;
        if (applies)
            g_ptr_array_add(names, (void *)kept[i].name);
    }
    const char *missing = model_keep(run->model, names);
    return !missing ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "cannot keep '%s': no node or value has that name", missing);
}

bool run_stages(graft_run *run, graft_error **error)
{
    const graft_plan *plan = run->plan;
    bool fine = true;
    for (int i = 0; fine && i < (int)plan->stages->len; i++) {
        const struct stage *stage = plan->stages->pdata[i];
        if (stage->lowers)
            fine = run_export(run, error) && run_lower(run, i, error);
        else if (!run->stages[i].is_skipped)
            fine = run_round(run, i, 1, error) && (!stage->repeats || run_repeat_stage(run, i, error));
    }
    allow_for_reshaping(run, false);
    return fine;
}

static bool apply(graft_run *run, graft_error **error)
{
    if (!check_conditions(run, error) || !mark_kept(run, error))
        return false;
    if (run->plan->steps->len) /* a mere copy would infer the model just for this */
        run->costs_before = describe_costs(run->model, NULL);
    warn_of_omitted_conversions(run);
    run_decide_portability(run);
    if (run->is_portable && !run_export(run, error))
        return false;
    if (!run_stages(run, error) || !run_check_expectations(run, error))
        return false;
    rewriting_finish(run->model, run->warnings);
    return run_check_goal(run, error) && run_convert(run, error);
}

bool graft_run_apply(graft_run *run, graft_error **error)
{
    graft_error *failure = NULL;
    bool applied = apply(run, &failure);
    model_drop_notes(run->model);
    return model_end_step(run->model, failure, error) && applied;
}

bool graft_run_alone(graft_run *run, int index, int64_t *rewrites, graft_error **error)
{
    const struct step *step = graft_plan_pass(run->plan, index) ? run->plan->steps->pdata[index] : NULL;
    if (!step || step->disabled_by)
        return graft_error_set(error, GRAFT_BAD_USAGE, "the plan runs no pass at place %d", index);
    run->tested_rules = rewrites;
    if (!run_step(run, step, 1, error))
        return false;
    allow_for_reshaping(run, false);
    rewriting_finish(run->model, run->warnings);
    return true;
}
