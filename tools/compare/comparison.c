/* The second model's side of a comparison, and the report. */
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/compare/rounds.h"
#include "tools/compare/sensitivity.h"
#include "tools/compare/timing.h"

/* The second model, against the first. */
struct check {
    comparison *first;
    runner b;
    GHashTable *coarse; /* of the second */
};

static int count_coarse(const struct check *check, const char *name)
{
    return g_hash_table_contains(check->first->coarse, name) + g_hash_table_contains(check->coarse, name);
}

/* Returns whether the two agree. `of_a` or `of_b` is NULL if that model lacks the value. */
static bool add_entry(json_t *entries, const struct check *check, const graft_value *value, GHashTable *of_a,
                      GHashTable *of_b)
{
    const char *name = graft_value_name(value);
    const graft_tensor *first = of_a ? g_hash_table_lookup(of_a, name) : NULL;
    const graft_tensor *second = of_b ? g_hash_table_lookup(of_b, name) : NULL;
    int coarse_models = of_a && of_b ? count_coarse(check, name) : 0;
    const graft_node *node = graft_value_producer(value);
    json_t *entry =
        json_pack("{so so}", "name", json_text(name), "node", json_text(node ? graft_node_label(node) : NULL));
    json_object_update_new(entry, measure_difference(check->first->settings->tolerance, first, second, coarse_models));
    json_array_append_new(entries, entry);
    return is_true_at(entry, "agrees");
}

static GHashTable *output_names(const graft_graph *graph)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        g_hash_table_add(names, (char *)graft_value_name(graft_graph_output(graph, i)));
    return names;
}

/* Returns how many differ. */
static int add_outputs(json_t *entries, const struct check *check, GHashTable *of_a, GHashTable *of_b)
{
    const graft_graph *a = graft_model_graph(check->first->a.model), *b = graft_model_graph(check->b.model);
    g_autoptr(GHashTable) in_a = output_names(a);
    g_autoptr(GHashTable) in_b = output_names(b);
    int differing = 0;
    for (int i = 0; i < graft_graph_output_count(a); i++) {
        const char *name = graft_value_name(graft_graph_output(a, i));
        differing +=
            !add_entry(entries, check, graft_graph_output(a, i), of_a, g_hash_table_contains(in_b, name) ? of_b : NULL);
    }
    for (int i = 0; i < graft_graph_output_count(b); i++) {
        const char *name = graft_value_name(graft_graph_output(b, i));
        if (!g_hash_table_contains(in_a, name))
            differing += !add_entry(entries, check, graft_graph_output(b, i), NULL, of_b);
    }
    return differing;
}

/* Returns the name of the first that differs, or NULL. */
static const char *add_inner(json_t *entries, const struct check *check, GHashTable *of_a, GHashTable *of_b)
{
    const GPtrArray *inner = check->first->inner;
    const char *first = NULL;
    for (guint i = 0; i < inner->len; i++) {
        const char *name = graft_value_name(inner->pdata[i]);
        if (!g_hash_table_lookup(of_b, name))
            continue;
        if (!add_entry(entries, check, inner->pdata[i], of_a, of_b) && !first)
            first = name;
    }
    return first;
}

/* The results of the first model on inputs that are one unit of rounding away. NULL with an error. */
static GHashTable *run_perturbed(comparison *self, const input_round *round, graft_error **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)self->settings->samples.seed);
    g_autoptr(GHashTable) feeds = tensor_table_new();
    const graft_graph *graph = graft_model_graph(self->a.model);
    bool is_changed = false;
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const char *name = graft_value_name(graft_graph_input(graph, i));
        const graft_tensor *given = g_hash_table_lookup(round->feeds, name);
        graft_tensor *perturbed = perturb_tensor(given, random);
        is_changed |= perturbed != NULL;
        g_hash_table_insert(feeds, (char *)name, perturbed ? perturbed : graft_tensor_retain(given));
    }
    if (!is_changed) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "the inputs hold only whole numbers, which are not rounded");
        return NULL;
    }
    return runner_run(&self->a, feeds, error);
}

/* Adds to the entries that differ how far `moved`, which is another run of the first model or NULL, is from that
 * model's results. Returns whether that is about as far. */
static bool add_own_movement(const json_t *report, const struct check *check, GHashTable *of_a, GHashTable *moved)
{
    json_auto_t *differing = differing_entries(report);
    bool is_as_large = true;
    for (size_t i = 0; i < json_array_size(differing); i++) {
        json_t *entry = json_array_get(differing, i);
        const char *name = text_at(entry, "name");
        const graft_tensor *tensor = moved ? g_hash_table_lookup(moved, name) : NULL;
        if (tensor)
            json_object_set_new(entry, "sensitivity",
                                measure_difference(check->first->settings->tolerance, g_hash_table_lookup(of_a, name),
                                                   tensor, count_coarse(check, name)));
        is_as_large &= is_within_sensitivity(entry);
    }
    return is_as_large;
}

/* Adds to the report of a difference how far the first model moves by itself. Returns whether that is about as far. */
static bool add_sensitivity(json_t *report, const struct check *check, const input_round *round)
{
    g_autoptr(graft_error) cause = NULL;
    g_autoptr(GHashTable) perturbed = run_perturbed(check->first, round, &cause);
    bool is_as_large = add_own_movement(report, check, round->of_a, perturbed);
    json_object_set_new(report, "sensitivity",
                        json_pack("{sb so}", "as_large", is_as_large, "not_measured",
                                  json_text(cause ? graft_error_message(cause) : NULL)));
    return is_as_large;
}

static json_t *start_report(const struct check *check, const input_round *round, bool agrees)
{
    const comparison *first = check->first;
    json_t *report = json_pack("{sb so so so so sI sO}", "agrees", agrees, "b", json_text(check->b.label), "a",
                               json_text(first->a.label), "runtime", json_text(first->a.runtime->name),
                               "runtime_version", json_text(first->runtime_version), "seed",
                               (json_int_t)first->settings->samples.seed, "inputs", round->inputs);
    if (first->samples)
        json_object_update_new(report, json_pack("{sI so}", "samples", (json_int_t)first->samples->len, "sample",
                                                 json_text(round->sample)));
    return report;
}

/* A difference gives both a report and an error. */
static json_t *check_round(struct check *check, const input_round *round, graft_error **error)
{
    g_autoptr(GHashTable) of_b = runner_run(&check->b, round->feeds, error);
    if (!of_b)
        return NULL;
    json_auto_t *outputs = json_array();
    json_auto_t *inner = json_array();
    int differing = add_outputs(outputs, check, round->of_a, of_b);
    const char *first_difference = add_inner(inner, check, round->of_a, of_b);
    json_t *report = start_report(check, round, !differing && !first_difference);
    json_object_set(report, "outputs", outputs);
    if (check->first->settings->inner)
        json_object_update_new(report,
                               json_pack("{sO so}", "inner", inner, "first_difference", json_text(first_difference)));

    if (!differing && !first_difference)
        return report;
    g_autofree char *place =
        first_difference ? g_strdup_printf("; they first part at '%s'", first_difference) : g_strdup("");
    runner_close(&check->b);
    g_hash_table_remove_all(of_b); /* room for the next run's results */
    bool is_sensitive = add_sensitivity(report, check, round);
    graft_error_set(error, GRAFT_RESULTS_DIFFER, "%s differs from %s in %d of %zu outputs%s%s", check->b.label,
                    check->first->a.label, differing, json_array_size(outputs), place,
                    is_sensitive ? "; one unit of rounding in the inputs moves the original about as far" : "");
    return report;
}

/* Of a report in which the models agree. */
static double largest_error(const json_t *report)
{
    const json_t *outputs = json_object_get(report, "outputs");
    double largest = 0;
    for (size_t i = 0; i < json_array_size(outputs); i++)
        largest = MAX(largest, json_number_value(json_object_get(json_array_get(outputs, i), "absolute_error")));
    return largest;
}

/* The report of the first round in which the models differ. Else that of the first round or, of samples, the one with
 * the largest error. */
static json_t *check_rounds(struct check *check, graft_error **error)
{
    json_auto_t *shown = NULL;
    for (guint i = 0; i < round_count(check->first); i++) {
        g_autoptr(input_round) round = round_at(check->first, i, check->b.model, error);
        if (!round)
            return NULL;
        g_autoptr(graft_error) cause = NULL;
        json_auto_t *report = check_round(check, round, &cause);
        if (cause) {
            bool has_run = graft_error_status(cause) == GRAFT_RESULTS_DIFFER;
            fail_in_round(check->first, i, cause, has_run ? "" : other_runtime_hint(check->first), error);
            return g_steal_pointer(&report);
        }
        if (!shown || (round->sample && largest_error(report) > largest_error(shown))) {
            json_decref(shown);
            shown = g_steal_pointer(&report);
        }
    }
    return g_steal_pointer(&shown);
}

/* With the optimiser on, the second model is held to the first's results with it off. What the optimiser does to the
 * first model too is no fault of the second. Returns the report's `optimized`, or NULL if there is nothing to tell. */
static json_t *check_optimized_round(struct check *check, runner *a, const input_round *round, graft_error **error)
{
    g_autoptr(graft_error) failure = NULL;
    g_autoptr(GHashTable) of_b = runner_run(&check->b, round->feeds, &failure);
    json_auto_t *outputs = json_array();
    int differing = of_b ? add_outputs(outputs, check, round->of_a, of_b) : 0;
    if (of_b && !differing)
        return NULL;
    json_t *finding = json_pack("{sO so so sO}", "inputs", round->inputs, "sample", json_text(round->sample), "error",
                                json_text(failure ? graft_error_message(failure) : NULL), "outputs", outputs);
    g_autoptr(GHashTable) of_a = runner_run(a, round->feeds, NULL);
    bool is_shared = !of_a && !of_b;
    if (of_a && of_b) {
        json_auto_t *both_optimized = json_array();
        is_shared = add_own_movement(finding, check, round->of_a, of_a);
        is_shared |= !add_outputs(both_optimized, check, of_a, of_b);
    }
    json_object_update_new(finding, json_pack("{sb sb}", "agrees", is_shared, "affects_first", is_shared));
    if (!is_shared && failure)
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s runs only with the runtime's optimiser off; with it on, %s",
                        check->b.label, graft_error_message(failure));
    else if (!is_shared)
        graft_error_set(error, GRAFT_RESULTS_DIFFER,
                        "%s agrees with %s only with the optimiser of %s off; with it on, %d of %zu outputs differ",
                        check->b.label, a->label, a->runtime->name, differing, json_array_size(outputs));
    return finding;
}

static bool check_optimized(json_t *report, struct check *check, runner *a, graft_error **error)
{
    json_object_set_new(report, "optimized", json_pack("{sb sb}", "agrees", true, "affects_first", false));
    for (guint i = 0; i < round_count(check->first); i++) {
        g_autoptr(input_round) round = round_at(check->first, i, check->b.model, error);
        if (!round)
            return false;
        g_autoptr(graft_error) cause = NULL;
        json_t *finding = check_optimized_round(check, a, round, &cause);
        if (finding)
            json_object_set_new(report, "optimized", finding);
        if (cause) {
            fail_in_round(check->first, i, cause, "", error);
            return false;
        }
    }
    return true;
}

/* A runner for just the outputs of the same model, as its users would load it. */
static runner optimized(const runner *plain)
{
    return (runner){
        .runtime = plain->runtime, .model = plain->model, .label = plain->label, .flags = GRAFT_SESSION_OPTIMIZED};
}

json_t *comparison_check(comparison *self, const graft_model *b, const char *label, graft_error **error)
{
    g_autoptr(GHashTable) coarse = find_coarse_values(b);
    struct check check = {self, {.runtime = self->a.runtime, .model = b, .label = label, .inner = self->inner}, coarse};
    json_t *report = check_rounds(&check, error);
    runner_close(&check.b);
    if (!report)
        return NULL;

    g_auto(runner) a = optimized(&self->a);
    check.b = optimized(&check.b);
    bool has_optimizer = self->a.runtime->flags & GRAFT_RUNTIME_OPTIMIZES;
    if (is_true_at(report, "agrees") && has_optimizer && !check_optimized(report, &check, &a, error))
        json_object_set_new(report, "agrees", json_false());
    runner_close(&self->a);
    const input_round *first = self->held->pdata[0];
    if (self->settings->measures_time)
        json_object_set_new(report, "time", time_models(&a, &check.b, first->feeds));
    runner_close(&check.b);
    return report;
}

json_t *compare_files(const graft_host *host, const struct compare_settings *settings, const char *path_a,
                      const char *path_b, graft_error **error)
{
    g_autoptr(graft_model) a = graft_model_load(host, path_a, NULL, error);
    g_autoptr(graft_model) b = a ? graft_model_load(host, path_b, NULL, error) : NULL;
    if (!b)
        return NULL;
    g_autoptr(graft_error) fault = NULL;
    g_autoptr(comparison) baseline = comparison_new(settings, a, b, &fault);
    json_auto_t *report = baseline ? comparison_check(baseline, b, path_b, &fault) : NULL;
    if (!graft_model_check_files(a, error) || !graft_model_check_files(b, error))
        return NULL;
    *error = g_steal_pointer(&fault);
    return json_incref(report);
}
