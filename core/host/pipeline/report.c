/* What a run did, as JSON. */
#include "core/host/costs.h"
#include "core/host/pipeline/run.h"
#include "core/ir/graph/model.h"

#include <math.h>

enum { REPORT_VERSION = 1, TIME_DIGITS = 9 };

static int by_count_then_name(const void *a, const void *b, void *counts)
{
    size_t first = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, a));
    size_t second = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, b));
    if (first == second)
        return strcmp(a, b);
    return first < second ? 1 : -1;
}

json_t *count_ops(const graft_model *model)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            char *op = (char *)graft_node_op(node);
            g_hash_table_insert(counts, op, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, op)) + 1));
        }
    }
    json_t *ops = json_object();
    g_autoptr(GList) sorted = g_list_sort_with_data(g_hash_table_get_keys(counts), by_count_then_name, counts);
    for (const GList *op = sorted; op; op = op->next) {
        /* Two names that are not UTF-8 may become one key. */
        g_autofree char *key = g_utf8_make_valid(op->data, -1);
        json_int_t count = (json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(counts, op->data));
        json_object_set_new(ops, key, json_integer(count + json_integer_value(json_object_get(ops, key))));
    }
    return ops;
}

static json_t *describe_size(json_t *ops, uint64_t bytes, json_t *costs)
{
    json_int_t nodes = 0;
    for (void *op = json_object_iter(ops); op; op = json_object_iter_next(ops, op))
        nodes += json_integer_value(json_object_iter_value(op));
    json_t *size = json_pack("{sI sI sO}", "nodes", nodes, "bytes", (json_int_t)bytes, "ops", ops);
    if (costs)
        json_object_update(size, costs);
    return size;
}

static json_t *describe_verification(const struct verification *verification)
{
    json_t *unverified = json_object();
    g_autoptr(GList) reasons = g_list_sort_with_data(g_hash_table_get_keys(verification->unverified),
                                                     by_count_then_name, verification->unverified);
    for (const GList *reason = reasons; reason; reason = reason->next) {
        g_autofree char *key = g_utf8_make_valid(reason->data, -1);
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(verification->unverified, reason->data));
        json_object_set_new(unverified, key, json_integer((json_int_t)count));
    }
    return json_pack("{sI sI so}", "verified", (json_int_t)verification->verified, "evaluated",
                     (json_int_t)verification->evaluated, "unverified", unverified);
}

static json_t *member(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static json_t *row_for(struct step_statistics *stats, const graft_node *node)
{
    if (!stats->reported)
        stats->reported = json_object();
    if (!node)
        return member(stats->reported, "details", json_object);
    json_t *rows = member(stats->reported, "nodes", json_array);
    const char *name = *graft_node_name(node) ? graft_node_name(node) : graft_value_name(graft_node_output(node, 0));
    if (node != stats->last_row)
        json_array_append_new(
            rows, json_pack("{so so}", "name", text_to_json(name), "op", text_to_json(graft_node_op(node))));
    stats->last_row = node;
    return json_array_get(rows, json_array_size(rows) - 1);
}

static json_t *number_to_json(double number)
{
    if (!isfinite(number))
        return json_null();
    return fabs(number) < 0x1p53 && number == trunc(number) ? json_integer((json_int_t)number) : json_real(number);
}

void run_add_to_report(void *run, const graft_node *node, const char *key, const char *text, double number)
{
    graft_run *self = run;
    g_autofree char *valid = g_utf8_make_valid(key, -1);
    json_object_set_new(row_for(&self->statistics[self->current->index], node), valid,
                        text ? text_to_json(text) : number_to_json(number));
}

static json_t *describe_step_run(const graft_run *run, const struct step *step)
{
    const struct step_statistics *stats = &run->statistics[step->index];
    const struct stage *stage = plan_stage_of(run->plan, step);
    json_t *entry = json_pack("{so so ss sI sI sf so* so* so*}", "pass", text_to_json(step->pass->name), "stage",
                              text_to_json(stage->name), "promise", graft_promise_name(step->promise), "runs",
                              (json_int_t)stats->runs, "rewrites", (json_int_t)stats->rewrites, "seconds",
                              (double)stats->microseconds / G_USEC_PER_SEC, "advice",
                              stats->advice ? text_to_json(stats->advice) : NULL, "verification",
                              run->verifies ? describe_verification(&stats->verification) : NULL, "skipped",
                              run->stages[step->stage].is_skipped ? json_true() : NULL);
    if (stats->reported)
        json_object_update(entry, stats->reported);
    return entry;
}

static json_t *describe_stages(const graft_run *run)
{
    json_t *stages = json_array();
    for (guint i = 0; i < run->plan->stages->len; i++) {
        const struct stage *stage = run->plan->stages->pdata[i];
        const struct stage_outcome *outcome = &run->stages[i];
        json_array_append_new(stages, json_pack("{so sb so*}", "name", text_to_json(stage->name), "skipped",
                                                outcome->is_skipped, "reason",
                                                outcome->reason ? text_to_json(outcome->reason) : NULL));
    }
    return stages;
}

/* By the name of each pass that was to be explained and has run; NULL if none was to be. */
static json_t *describe_near_misses(const graft_run *run)
{
    if (!run->explains || run->explainer)
        return NULL;
    json_t *by_pass = json_object();
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct near_misses *misses = run->statistics[i].misses;
        const struct step *step = run->plan->steps->pdata[i];
        if (misses && run_explains(run, step))
            json_object_set_new(by_pass, step->pass->name, near_misses_group(misses, run->model, false));
    }
    return by_pass;
}

const char *graft_run_report(graft_run *run)
{
    json_t *passes = json_array();
    json_t *plugins = json_object();
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (step->disabled_by)
            continue;
        json_array_append_new(passes, describe_step_run(run, step));
        json_object_set_new(plugins, step->registration->plugin->name,
                            text_to_json(step->registration->plugin->version));
    }
    json_t *warnings = json_array();
    for (guint i = 0; i < run->warnings->len; i++)
        json_array_append_new(warnings, text_to_json(run->warnings->pdata[i]));
    bool has_changed = run->rewrites + run->conversion_rewrites > 0;
    json_auto_t *ops_after = has_changed ? count_ops(run->model) : json_incref(run->ops_before);
    json_auto_t *costs_after =
        has_changed && run->costs_before ? describe_costs(run->model, NULL) : json_incref(run->costs_before);
    json_auto_t *report = json_pack(
        "{si ss so so so sI sb so so so}", "version", REPORT_VERSION, "graft", graft_version(), "pipeline",
        text_to_json(run->plan->pipeline->name), "before",
        describe_size(run->ops_before, graft_model_bytes_read(run->model), run->costs_before), "after",
        describe_size(ops_after, run->model->bytes_written, costs_after), "rewrites", (json_int_t)run->rewrites,
        "stopped", run_has_stopped(run), "passes", passes, "plugins", plugins, "warnings", warnings);
    json_object_update_new(report, json_pack("{so so* sO* so* so*}", "stages", describe_stages(run), "parameters",
                                             describe_parameters(run->plan), "unmet",
                                             json_array_size(run->unmet) ? run->unmet : NULL, "near_misses",
                                             describe_near_misses(run), "target", run_misfits(run)));
    free(run->report);
    run->report = json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));
    return run->report;
}
