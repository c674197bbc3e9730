#include "tools/compare/rounds.h"
#include "tools/common/captions.h"
#include "tools/common/handles.h"
#include "tools/samples/feeds.h"

/* What nothing reads need not be defined: a runtime may leave it out. */
static void list_inner(GPtrArray *inner, const graft_graph *a, const graft_graph *b)
{
    g_autoptr(GHashTable) named = values_by_name(b);
    for (const graft_node *node = graft_graph_first_node(a); node; node = graft_node_next(node)) {
        for (int i = 0; !is_constant_node(node) && i < graft_node_output_count(node); i++) {
            const graft_value *value = graft_node_output(node, i);
            if (graft_value_use_count(value) &&
                graft_value_use_count(g_hash_table_lookup(named, graft_value_name(value))))
                g_ptr_array_add(inner, (void *)value);
        }
    }
}

static void round_clear(void *data)
{
    input_round *round = data;
    json_decref(round->inputs);
    g_hash_table_unref(round->feeds);
    g_clear_pointer(&round->of_a, g_hash_table_unref);
}

void round_release(input_round *round)
{
    g_rc_box_release_full(round, round_clear);
}

/* A round on which the first model has not run yet. NULL with an error. */
static input_round *round_new(const comparison *self, const graft_model *b, const char *sample, enum spread spread,
                              graft_error **error)
{
    const graft_graph *graph = graft_model_graph(self->a.model);
    g_autoptr(GHashTable) named = values_by_name(graft_model_graph(b));
    json_auto_t *inputs = json_array();
    g_autoptr(GPtrArray) feeds = choose_inputs(&self->settings->samples, sample, graph, named, spread, inputs, error);
    if (!feeds)
        return NULL;
    input_round *round = g_rc_box_new(input_round);
    *round = (input_round){sample, json_incref(inputs), tensor_table_new(), NULL};
    for (guint i = 0; i < feeds->len; i++)
        if (feeds->pdata[i])
            g_hash_table_insert(round->feeds, (char *)graft_value_name(graft_graph_input(graph, (int)i)),
                                graft_tensor_retain(feeds->pdata[i]));
    return round;
}

const char *other_runtime_hint(const comparison *self)
{
    return g_str_equal(self->a.runtime->name, REFERENCE_RUNTIME) ? ""
                                                                 : "; --runtime reference uses graft's own kernels";
}

void fail_in_round(const comparison *self, guint index, const graft_error *cause, const char *hint, graft_error **error)
{
    const char *message = graft_error_message(cause);
    if (self->samples)
        graft_error_set(error, graft_error_status(cause), "on %s: %s%s", (const char *)self->samples->pdata[index],
                        message, hint);
    else if (index)
        graft_error_set(error, GRAFT_RESULTS_DIFFER,
                        "where axes of one name differ in size, which --trust-dim-names rules out: %s%s", message,
                        hint);
    else
        graft_error_set(error, graft_error_status(cause), "%s%s", message, hint);
}

static bool has_random_inputs(const input_round *round)
{
    for (size_t i = 0; i < json_array_size(round->inputs); i++)
        if (json_is_array(json_object_get(json_array_get(round->inputs, i), "range")))
            return true;
    return false;
}

static input_round *read_and_run(comparison *self, guint index, const graft_model *b, graft_error **error)
{
    g_autoptr(input_round) round =
        round_new(self, b, self->samples ? self->samples->pdata[index] : NULL, SPREAD_NONE, error);
    if (!round)
        return NULL;
    g_autoptr(graft_error) cause = NULL;
    round->of_a = runner_run(&self->a, round->feeds, &cause);
    if (round->of_a)
        return g_steal_pointer(&round);
    g_autofree char *hint = g_strconcat(
        has_random_inputs(round) ? "; if the random inputs do not suit it, see --dim, --shape, --range and --input"
                                 : "",
        other_runtime_hint(self), NULL);
    fail_in_round(self, index, cause, hint, error);
    return NULL;
}

guint round_count(const comparison *self)
{
    return self->samples ? self->samples->len : self->held->len;
}

input_round *round_at(comparison *self, guint index, const graft_model *b, graft_error **error)
{
    if (index < self->held->len)
        return g_rc_box_acquire(self->held->pdata[index]);
    input_round *round = read_and_run(self, index, b, error);
    self->a_has_failed |= !round;
    return round;
}

static bool repeats_inputs(const comparison *self, const input_round *round)
{
    for (guint i = 0; i < self->held->len; i++)
        if (json_equal(round->inputs, ((const input_round *)self->held->pdata[i])->inputs))
            return true;
    return false;
}

/* Whether the runtime may be given the round, which need not suit the model. */
static bool is_safe(const comparison *self, const input_round *round)
{
    if (!(self->a.runtime->flags & GRAFT_RUNTIME_TRUSTS_INPUTS))
        return true;
    runner checker = {.model = self->a.model, .label = self->a.label};
    checker.runtime = graft_host_runtime(graft_model_host(checker.model), REFERENCE_RUNTIME, NULL, NULL);
    g_autoptr(GHashTable) results = runner_run(&checker, round->feeds, NULL);
    runner_close(&checker);
    return results;
}

/* Sizes on which the first model does not run say nothing. */
static void add_spread_rounds(comparison *self, const graft_model *b)
{
    for (enum spread spread = SPREAD_NONE + 1; spread < SPREAD_COUNT; spread++) {
        g_autoptr(input_round) round = round_new(self, b, NULL, spread, NULL);
        if (!round || repeats_inputs(self, round) || !is_safe(self, round))
            continue;
        round->of_a = runner_run(&self->a, round->feeds, NULL);
        if (round->of_a)
            g_ptr_array_add(self->held, g_steal_pointer(&round));
    }
}

static bool start_runtime(comparison *self, const graft_model *b, graft_error **error)
{
    const graft_model *models[] = {self->a.model, b, NULL};
    self->a.runtime = graft_host_runtime(graft_model_host(b), self->settings->runtime_name, models, error);
    if (!self->a.runtime)
        return false;
    g_autoptr(graft_error) cause = NULL;
    self->runtime_version = self->a.runtime->start(&cause);
    return self->runtime_version ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "the runtime '%s' cannot start: %s%s", self->a.runtime->name,
                           cause ? graft_error_message(cause) : "it gives no reason", other_runtime_hint(self));
}

comparison *comparison_new(const struct compare_settings *settings, const graft_model *a, const graft_model *b,
                           graft_error **error)
{
    g_autoptr(comparison) self = g_new0(comparison, 1);
    self->settings = settings;
    self->inner = g_ptr_array_new();
    self->a = (runner){.model = a, .label = graft_model_path_read(a, 0), .inner = self->inner};
    self->coarse = find_coarse_values(a);
    self->held = g_ptr_array_new_with_free_func((GDestroyNotify)round_release);
    if (settings->inner)
        list_inner(self->inner, graft_model_graph(a), graft_model_graph(b));
    if (settings->samples.data) {
        self->samples = list_samples(settings->samples.data, self->a.label, error);
        if (!self->samples)
            return NULL;
    }
    input_round *first = start_runtime(self, b, error) ? read_and_run(self, 0, b, error) : NULL;
    if (!first)
        return NULL;
    g_ptr_array_add(self->held, first);
    if (!self->samples && !settings->trusts_dim_names && has_ambiguous_axis_names(graft_model_graph(a)))
        add_spread_rounds(self, b);
    if (round_count(self) == self->held->len)
        runner_close(&self->a);
    return g_steal_pointer(&self);
}

bool comparison_first_has_failed(const comparison *self)
{
    return self->a_has_failed;
}

void comparison_free(comparison *self)
{
    runner_close(&self->a);
    g_ptr_array_unref(self->held);
    g_clear_pointer(&self->samples, g_ptr_array_unref);
    g_hash_table_unref(self->coarse);
    g_ptr_array_unref(self->inner);
    g_free(self);
}
