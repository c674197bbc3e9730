/* What a run did, as JSON. */
#include "core/host/costs.h"
#include "core/host/pipeline/run.h"
#include "core/ir/graph/graph.h"

#include <inttypes.h>
#include <math.h>

enum { REPORT_VERSION = 1, REAL_DIGITS = 9 };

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
    for (const struct op_name *op = model->last_op_name; op; op = op->previous)
        if (op->live_nodes)
            g_hash_table_insert(counts, (char *)op->text, GSIZE_TO_POINTER(op->live_nodes));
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

static int append_bytes(const char *bytes, size_t size, void *text)
{
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

/* Appends `lead` and the value, which this takes. An object goes without its braces. */
static void append_json(GString *text, const char *lead, json_t *value)
{
    json_dump_callback(value, append_bytes, g_string_append(text, lead),
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_EMBED | JSON_REAL_PRECISION(REAL_DIGITS));
    json_decref(value);
}

/* As text, since an object for each step would take a tenth of a small model's run. */
static void append_step(GString *text, const graft_run *run, const struct step *step)
{
    const struct step_statistics *stats = &run->statistics[step->index];
    append_json(text, "{\"pass\":", text_to_json(step->pass->name));
    append_json(text, ",\"stage\":", text_to_json(plan_stage_of(run->plan, step)->name));
    g_string_append_printf(
        text, ",\"promise\":\"%s\",\"runs\":%" PRId64 ",\"rewrites\":%" PRId64 ",\"seconds\":%" PRId64 ".%06" PRId64,
        graft_promise_name(step->promise), stats->runs, stats->rewrites, stats->microseconds / G_USEC_PER_SEC,
        stats->microseconds % G_USEC_PER_SEC);
    if (stats->advice)
        append_json(text, ",\"advice\":", text_to_json(stats->advice));
    if (run->verifies)
        append_json(text, ",", json_pack("{so}", "verification", describe_verification(&stats->verification)));
    if (run->stages[step->stage].is_skipped)
        g_string_append(text, ",\"skipped\":true");
    if (stats->reported)
        append_json(text, ",", json_incref(stats->reported));
    g_string_append_c(text, '}');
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
    bool has_changed = run->rewrites + run->conversion_rewrites > 0;
    json_auto_t *ops_after = has_changed ? count_ops(run->model) : json_incref(run->ops_before);
    json_auto_t *costs_after =
        has_changed && run->costs_before ? describe_costs(run->model, NULL) : json_incref(run->costs_before);
    GString *text = g_string_new(NULL);
    append_json(text, "{",
                json_pack("{si ss so so so sI sb}", "version", REPORT_VERSION, "graft", graft_version(), "pipeline",
                          text_to_json(run->plan->pipeline->name), "before",
                          describe_size(run->ops_before, graft_model_bytes_read(run->model), run->costs_before),
                          "after", describe_size(ops_after, run->model->bytes_written, costs_after), "rewrites",
                          (json_int_t)run->rewrites, "stopped", run_has_stopped(run)));
    g_string_append(text, ",\"passes\":[");
    json_t *plugins = json_object();
    for (guint i = 0; i < run->plan->steps->len; i++) {
        const struct step *step = run->plan->steps->pdata[i];
        if (step->disabled_by)
            continue;
        append_step(g_string_append(text, text->str[text->len - 1] == '[' ? "" : ","), run, step);
        json_object_set_new(plugins, step->registration->plugin->name,
                            text_to_json(step->registration->plugin->version));
    }
    json_t *warnings = json_array();
    for (guint i = 0; i < run->warnings->len; i++)
        json_array_append_new(warnings, text_to_json(run->warnings->pdata[i]));
    append_json(text, "],",
                json_pack("{so so so so* sO* so* so*}", "plugins", plugins, "warnings", warnings, "stages",
                          describe_stages(run), "parameters", describe_parameters(run->plan), "unmet",
                          json_array_size(run->unmet) ? run->unmet : NULL, "near_misses", describe_near_misses(run),
                          "target", run_misfits(run)));
    g_free(run->report);
    return run->report = g_string_free(g_string_append_c(text, '}'), false);
}
