/* A comparison: running both models, and making the report. */
#include "tools/common/captions.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/compare/compare.h"
#include "tools/compare/runtimes.h"
#include "tools/compare/sensitivity.h"

/* What a run of one model gave. */
struct results {
    GHashTable *tensors; /* by name */
    GHashTable *coarse;  /* names */
};

struct comparison {
    const struct compare_settings *settings;
    const graft_model *a;
    const graft_runtime *runtime;
    json_t *report;    /* what is known before the second model runs */
    GHashTable *feeds; /* tensors by name */
    GPtrArray *inner;  /* the values of `a` that are compared besides its outputs, in its order */
    struct results of_a;
    enum spread spread;
    struct comparison *next; /* the same with other sizes for the axes of one name */
};

static GHashTable *tensor_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)graft_tensor_release);
}

static void add_by_name(GHashTable *named, const graft_value *value)
{
    if (*graft_value_name(value))
        g_hash_table_insert(named, (char *)graft_value_name(value), (void *)value);
}

static GHashTable *values_by_name(const graft_graph *graph)
{
    GHashTable *named = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        add_by_name(named, graft_graph_input(graph, i));
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        add_by_name(named, value);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++)
            add_by_name(named, graft_node_output(node, i));
    return named;
}

/* What nothing reads need not be defined: a runtime may leave it out. */
static void list_inner(GPtrArray *inner, const graft_graph *a, GHashTable *named)
{
    for (const graft_node *node = graft_graph_first_node(a); node; node = graft_node_next(node)) {
        for (int i = 0; !is_constant_node(node) && i < graft_node_output_count(node); i++) {
            const graft_value *value = graft_node_output(node, i);
            if (graft_value_use_count(value) &&
                graft_value_use_count(g_hash_table_lookup(named, graft_value_name(value))))
                g_ptr_array_add(inner, (void *)value);
        }
    }
}

/* A model of another precision gets the same numbers in its own. */
static graft_tensor *feed_for(const graft_value *input, const graft_tensor *tensor)
{
    graft_dtype dtype = graft_value_dtype(input);
    bool converts = graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR && dtype && dtype != graft_tensor_dtype(tensor);
    graft_tensor *view = converts ? graft_tensor_view(tensor, dtype, graft_tensor_shape(tensor)) : NULL;
    return view ? view : graft_tensor_retain(tensor);
}

static bool feed(const struct comparison *self, const graft_graph *graph, GPtrArray *given, GPtrArray *tensors,
                 const char *label, graft_error **error)
{
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        const graft_tensor *tensor = g_hash_table_lookup(self->feeds, graft_value_name(input));
        if (!tensor && !graft_value_stored(input))
            return graft_error_set(error, GRAFT_RESULTS_DIFFER, "%s needs the input '%s', and %s does not", label,
                                   graft_value_name(input), graft_model_path_read(self->a, 0));
        if (tensor && !graft_value_constant(input)) {
            g_ptr_array_add(given, (void *)input);
            g_ptr_array_add(tensors, feed_for(input, tensor));
        }
    }
    return true;
}

static void want(GPtrArray *wanted, GHashTable *results, const graft_value *value)
{
    if (!value || g_hash_table_contains(results, graft_value_name(value)))
        return;
    const graft_tensor *known = graft_value_is_output(value) ? NULL : graft_value_constant(value);
    g_hash_table_insert(results, (char *)graft_value_name(value), known ? graft_tensor_retain(known) : NULL);
    if (!known)
        g_ptr_array_add(wanted, (void *)value);
}

static void fail_to_run(const struct comparison *self, const graft_model *model, const char *label, const char *cause,
                        graft_error **error)
{
    g_autoptr(GString) hint = g_string_new(NULL);
    const json_t *inputs = json_object_get(self->report, "inputs");
    for (size_t i = 0; model == self->a && i < json_array_size(inputs); i++)
        if (json_is_array(json_object_get(json_array_get(inputs, i), "range")))
            g_string_assign(hint, "; if the random inputs do not suit it, see --dim, --shape, --range and --input");
    if (self->runtime != &reference_runtime)
        g_string_append(hint, "; --runtime reference uses graft's own kernels");
    graft_error_set(error, GRAFT_MODEL_FAILED, "%s does not run on the runtime '%s': %s%s", label, self->runtime->name,
                    cause, hint->str);
}

/* The outputs and the inner values, by name. */
static GHashTable *run_model(const struct comparison *self, const graft_model *model, const char *label,
                             graft_error **error)
{
    const graft_graph *graph = graft_model_graph(model);
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_autoptr(GPtrArray) tensors = tensor_list_new();
    if (!feed(self, graph, given, tensors, label, error))
        return NULL;
    g_autoptr(GHashTable) named = values_by_name(graph);
    g_autoptr(GHashTable) results = tensor_table_new();
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        want(wanted, results, graft_graph_output(graph, i));
    if (!wanted->len) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s has no output to compare", label);
        return NULL;
    }
    for (guint i = 0; i < self->inner->len; i++)
        want(wanted, results, g_hash_table_lookup(named, graft_value_name(self->inner->pdata[i])));

    g_autofree graft_tensor **computed = g_new0(graft_tensor *, wanted->len);
    g_autoptr(graft_error) cause = NULL;
    if (!self->runtime->evaluate((const graft_value *const *)given->pdata, (const graft_tensor *const *)tensors->pdata,
                                 (int)given->len, (const graft_value *const *)wanted->pdata, computed, (int)wanted->len,
                                 &cause)) {
        fail_to_run(self, model, label, cause ? graft_error_message(cause) : "it gives no reason", error);
        return NULL;
    }
    for (guint i = 0; i < wanted->len; i++)
        g_hash_table_insert(results, (char *)graft_value_name(wanted->pdata[i]), computed[i]);
    return g_steal_pointer(&results);
}

static bool prepare(struct comparison *self, const graft_host *host, const graft_model *b, graft_error **error)
{
    const graft_graph *graph = graft_model_graph(self->a);
    g_autoptr(GHashTable) named = values_by_name(graft_model_graph(b));
    json_auto_t *inputs = json_array();
    g_autoptr(GPtrArray) feeds =
        choose_inputs(&self->settings->samples, host, graph, named, self->spread, inputs, error);
    if (!feeds)
        return false;
    for (guint i = 0; i < feeds->len; i++)
        if (feeds->pdata[i])
            g_hash_table_insert(self->feeds, (char *)graft_value_name(graft_graph_input(graph, (int)i)),
                                graft_tensor_retain(feeds->pdata[i]));
    if (self->settings->inner)
        list_inner(self->inner, graph, named);

    g_autoptr(graft_error) cause = NULL;
    const char *version = self->runtime->start(&cause);
    if (!version)
        return graft_error_set(error, GRAFT_MODEL_FAILED,
                               "the runtime '%s' cannot start: %s; --runtime reference uses graft's own kernels",
                               self->runtime->name, cause ? graft_error_message(cause) : "it gives no reason");
    self->report = json_pack("{so so so sI sO}", "a", json_text(graft_model_path_read(self->a, 0)), "runtime",
                             json_text(self->runtime->name), "runtime_version", json_text(version), "seed",
                             (json_int_t)self->settings->samples.seed, "inputs", inputs);
    return true;
}

static bool repeats_inputs(const struct comparison *self, const struct comparison *earlier)
{
    for (; earlier; earlier = earlier->next)
        if (json_equal(json_object_get(self->report, "inputs"), json_object_get(earlier->report, "inputs")))
            return true;
    return false;
}

/* NULL without an error if an earlier round has the same inputs. */
static struct comparison *round_new(struct comparison common, const graft_host *host, const graft_model *b,
                                    const struct comparison *earlier, graft_error **error)
{
    g_autoptr(comparison) self = g_memdup2(&common, sizeof common);
    self->feeds = tensor_table_new();
    self->inner = g_ptr_array_new();
    if (!self->runtime || !prepare(self, host, b, error) || repeats_inputs(self, earlier))
        return NULL;
    self->of_a.tensors = run_model(self, self->a, graft_model_path_read(self->a, 0), error);
    self->of_a.coarse = earlier ? g_hash_table_ref(earlier->of_a.coarse) : find_coarse_values(self->a);
    return self->of_a.tensors ? g_steal_pointer(&self) : NULL;
}

struct comparison *comparison_new(const struct compare_settings *settings, const graft_host *host, const graft_model *a,
                                  const graft_model *b, graft_error **error)
{
    struct comparison common = {
        .settings = settings, .a = a, .runtime = choose_runtime(host, settings->runtime_name, a, b, error)};
    struct comparison *first = round_new(common, host, b, NULL, error), *last = first;
    if (!first || settings->trusts_dim_names || !has_ambiguous_axis_names(graft_model_graph(a)))
        return first;
    /* Sizes on which the first model does not run say nothing. */
    for (common.spread = SPREAD_NONE + 1; common.spread < SPREAD_COUNT; common.spread++) {
        last->next = round_new(common, host, b, first, NULL);
        last = last->next ? last->next : last;
    }
    return first;
}

void comparison_free(struct comparison *self)
{
    g_clear_pointer(&self->of_a.tensors, g_hash_table_unref);
    g_clear_pointer(&self->of_a.coarse, g_hash_table_unref);
    g_ptr_array_unref(self->inner);
    g_hash_table_unref(self->feeds);
    json_decref(self->report);
    g_clear_pointer(&self->next, comparison_free);
    g_free(self);
}

static int count_coarse(const struct results *a, const struct results *b, const char *name)
{
    return g_hash_table_contains(a->coarse, name) + g_hash_table_contains(b->coarse, name);
}

/* Returns whether the two agree. `a` or `b` is NULL if that model lacks the value. */
static bool add_entry(json_t *entries, const struct comparison *self, const graft_value *value, const struct results *a,
                      const struct results *b)
{
    const char *name = graft_value_name(value);
    const graft_tensor *first = a ? g_hash_table_lookup(a->tensors, name) : NULL;
    const graft_tensor *second = b ? g_hash_table_lookup(b->tensors, name) : NULL;
    int coarse_models = a && b ? count_coarse(a, b, name) : 0;
    const graft_node *node = graft_value_producer(value);
    json_t *entry =
        json_pack("{so so}", "name", json_text(name), "node", json_text(node ? graft_node_label(node) : NULL));
    json_object_update_new(entry, measure_difference(self->settings->tolerance, first, second, coarse_models));
    json_array_append_new(entries, entry);
    return is_true_at(entry, "agrees");
}

static GHashTable *output_names(const graft_graph *graph)
{
    GHashTable *named = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        add_by_name(named, graft_graph_output(graph, i));
    return named;
}

/* Returns how many differ. */
static int add_outputs(json_t *entries, const struct comparison *self, const graft_graph *b, const struct results *of_b)
{
    const graft_graph *a = graft_model_graph(self->a);
    g_autoptr(GHashTable) in_a = output_names(a);
    g_autoptr(GHashTable) in_b = output_names(b);
    int differing = 0;
    for (int i = 0; i < graft_graph_output_count(a); i++) {
        const char *name = graft_value_name(graft_graph_output(a, i));
        differing += !add_entry(entries, self, graft_graph_output(a, i), &self->of_a,
                                g_hash_table_contains(in_b, name) ? of_b : NULL);
    }
    for (int i = 0; i < graft_graph_output_count(b); i++) {
        const char *name = graft_value_name(graft_graph_output(b, i));
        if (!g_hash_table_contains(in_a, name))
            differing += !add_entry(entries, self, graft_graph_output(b, i), NULL, of_b);
    }
    return differing;
}

/* Returns the name of the first that differs, or NULL. */
static const char *add_inner(json_t *entries, const struct comparison *self, const struct results *of_b)
{
    const char *first = NULL;
    for (guint i = 0; i < self->inner->len; i++) {
        const char *name = graft_value_name(self->inner->pdata[i]);
        if (!g_hash_table_lookup(of_b->tensors, name))
            continue;
        if (!add_entry(entries, self, self->inner->pdata[i], &self->of_a, of_b) && !first)
            first = name;
    }
    return first;
}

/* The results of the first model on inputs that are one unit of rounding away. NULL with an error. */
static GHashTable *run_perturbed(const struct comparison *self, graft_error **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)self->settings->samples.seed);
    g_autoptr(GHashTable) feeds = tensor_table_new();
    const graft_graph *graph = graft_model_graph(self->a);
    bool is_changed = false;
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const char *name = graft_value_name(graft_graph_input(graph, i));
        const graft_tensor *given = g_hash_table_lookup(self->feeds, name);
        graft_tensor *perturbed = perturb_tensor(given, random);
        is_changed |= perturbed != NULL;
        g_hash_table_insert(feeds, (char *)name, perturbed ? perturbed : graft_tensor_retain(given));
    }
    if (!is_changed) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "the inputs hold only whole numbers, which are not rounded");
        return NULL;
    }
    struct comparison round = *self;
    round.feeds = feeds;
    return run_model(&round, self->a, graft_model_path_read(self->a, 0), error);
}

/* Adds to the report of a difference how far the first model moves by itself. Returns whether that is about as far. */
static bool add_sensitivity(json_t *report, const struct comparison *self, const struct results *of_b)
{
    g_autoptr(graft_error) cause = NULL;
    g_autoptr(GHashTable) perturbed = run_perturbed(self, &cause);
    json_auto_t *differing = differing_entries(report);
    bool is_as_large = true;
    for (size_t i = 0; i < json_array_size(differing); i++) {
        json_t *entry = json_array_get(differing, i);
        const char *name = text_at(entry, "name");
        const graft_tensor *moved = perturbed ? g_hash_table_lookup(perturbed, name) : NULL;
        if (moved)
            json_object_set_new(entry, "sensitivity",
                                measure_difference(self->settings->tolerance,
                                                   g_hash_table_lookup(self->of_a.tensors, name), moved,
                                                   count_coarse(&self->of_a, of_b, name)));
        is_as_large &= is_within_sensitivity(entry);
    }
    json_object_set_new(report, "sensitivity",
                        json_pack("{sb so}", "as_large", is_as_large, "not_measured",
                                  json_text(cause ? graft_error_message(cause) : NULL)));
    return is_as_large;
}

static json_t *check_round(const struct comparison *self, const graft_model *b, GHashTable *coarse, const char *label,
                           graft_error **error)
{
    g_autoptr(GHashTable) results = run_model(self, b, label, error);
    if (!results)
        return NULL;
    struct results of_b = {results, coarse};
    json_auto_t *outputs = json_array();
    json_auto_t *inner = json_array();
    int differing = add_outputs(outputs, self, graft_model_graph(b), &of_b);
    const char *first_difference = add_inner(inner, self, &of_b);
    json_t *report = json_pack("{sb so}", "agrees", !differing && !first_difference, "b", json_text(label));
    json_object_update(report, self->report);
    json_object_set(report, "outputs", outputs);
    if (self->settings->inner)
        json_object_update_new(report,
                               json_pack("{sO so}", "inner", inner, "first_difference", json_text(first_difference)));

    if (!differing && !first_difference)
        return report;
    g_autofree char *place =
        first_difference ? g_strdup_printf("; they first part at '%s'", first_difference) : g_strdup("");
    bool is_sensitive = add_sensitivity(report, self, &of_b);
    graft_error_set(error, GRAFT_RESULTS_DIFFER, "%s differs from %s in %d of %zu outputs%s%s", label,
                    graft_model_path_read(self->a, 0), differing, json_array_size(outputs), place,
                    is_sensitive ? "; one unit of rounding in the inputs moves the original about as far" : "");
    return report;
}

json_t *comparison_check(const struct comparison *self, const graft_model *b, const char *label, graft_error **error)
{
    g_autoptr(GHashTable) coarse = find_coarse_values(b);
    json_t *report = check_round(self, b, coarse, label, error);
    if (!is_true_at(report, "agrees"))
        return report;
    for (const struct comparison *round = self->next; round; round = round->next) {
        g_autoptr(graft_error) cause = NULL;
        json_auto_t *further = check_round(round, b, coarse, label, &cause);
        if (!cause)
            continue;
        graft_error_set(error, GRAFT_RESULTS_DIFFER,
                        "where axes of one name differ in size, which --trust-dim-names rules out: %s",
                        graft_error_message(cause));
        json_decref(report);
        return g_steal_pointer(&further);
    }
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
    g_autoptr(comparison) baseline = comparison_new(settings, host, a, b, &fault);
    json_auto_t *report = baseline ? comparison_check(baseline, b, path_b, &fault) : NULL;
    if (!graft_model_check_files(a, error) || !graft_model_check_files(b, error))
        return NULL;
    *error = g_steal_pointer(&fault);
    return json_incref(report);
}
