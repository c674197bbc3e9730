#include "tools/compare/runner.h"
#include "tools/common/handles.h"

#include <string.h>

GHashTable *tensor_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)graft_tensor_release);
}

static void add_by_name(GHashTable *named, const graft_value *value)
{
    if (*graft_value_name(value))
        g_hash_table_insert(named, (char *)graft_value_name(value), (void *)value);
}

GHashTable *values_by_name(const graft_graph *graph)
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

/* A model of another precision gets the same numbers in its own. */
static graft_tensor *feed_for(const graft_value *input, const graft_tensor *tensor)
{
    graft_dtype dtype = graft_value_dtype(input);
    bool converts = graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR && dtype && dtype != graft_tensor_dtype(tensor);
    graft_tensor *view = converts ? graft_tensor_view(tensor, dtype, graft_tensor_shape(tensor)) : NULL;
    return view ? view : graft_tensor_retain(tensor);
}

static bool feed(const runner *self, GHashTable *feeds, GPtrArray *given, GPtrArray *tensors, graft_error **error)
{
    const graft_graph *graph = graft_model_graph(self->model);
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        const graft_tensor *tensor = g_hash_table_lookup(feeds, graft_value_name(input));
        if (!tensor && !graft_value_stored(input))
            return graft_error_set(error, GRAFT_RESULTS_DIFFER, "%s needs the input '%s', and the first model does not",
                                   self->label, graft_value_name(input));
        if (tensor && !graft_value_constant(input)) {
            g_ptr_array_add(given, (void *)input);
            g_ptr_array_add(tensors, feed_for(input, tensor));
        }
    }
    return true;
}

/* A constant goes straight into the results. */
static void want(GPtrArray *wanted, GHashTable *results, const graft_value *value)
{
    if (!value || g_hash_table_contains(results, graft_value_name(value)))
        return;
    const graft_tensor *known = graft_value_is_output(value) ? NULL : graft_value_constant(value);
    g_hash_table_insert(results, (char *)graft_value_name(value), known ? graft_tensor_retain(known) : NULL);
    if (!known)
        g_ptr_array_add(wanted, (void *)value);
}

static GPtrArray *list_wanted(const runner *self, GHashTable *results)
{
    const graft_graph *graph = graft_model_graph(self->model);
    GPtrArray *wanted = g_ptr_array_new();
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        want(wanted, results, graft_graph_output(graph, i));
    g_autoptr(GHashTable) named = self->inner && self->inner->len ? values_by_name(graph) : NULL;
    for (guint i = 0; named && i < self->inner->len; i++)
        want(wanted, results, g_hash_table_lookup(named, graft_value_name(self->inner->pdata[i])));
    return wanted;
}

/* One sample may override a default that another does not, and then the model is loaded again. */
static bool load(runner *self, GPtrArray *given, const GPtrArray *wanted, graft_error **error)
{
    if (self->session && self->given->len == given->len &&
        (!given->len || memcmp(self->given->pdata, given->pdata, given->len * sizeof *given->pdata) == 0))
        return true;
    runner_close(self);
    self->given = g_ptr_array_ref(given);
    self->session = graft_session_new(self->runtime, (const graft_value *const *)given->pdata, (int)given->len,
                                      (const graft_value *const *)wanted->pdata, (int)wanted->len, self->flags, error);
    return self->session;
}

static bool run_timed(runner *self, const GPtrArray *tensors, graft_tensor **computed, graft_error **error)
{
    gint64 start = g_get_monotonic_time();
    bool has_run = graft_session_run(self->session, (const graft_tensor *const *)tensors->pdata, computed, error);
    self->microseconds = g_get_monotonic_time() - start;
    return has_run;
}

GHashTable *runner_run(runner *self, GHashTable *feeds, graft_error **error)
{
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    g_autoptr(GPtrArray) tensors = tensor_list_new();
    if (!feed(self, feeds, given, tensors, error))
        return NULL;
    if (!graft_graph_output_count(graft_model_graph(self->model))) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s has no output to compare", self->label);
        return NULL;
    }
    g_autoptr(GHashTable) results = tensor_table_new();
    g_autoptr(GPtrArray) wanted = list_wanted(self, results);
    g_autofree graft_tensor **computed = g_new0(graft_tensor *, wanted->len);
    g_autoptr(graft_error) cause = NULL;
    if (!load(self, given, wanted, &cause) || !run_timed(self, tensors, computed, &cause)) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s does not run on the runtime '%s': %s", self->label,
                        self->runtime->name, graft_error_message(cause));
        return NULL;
    }
    for (guint i = 0; i < wanted->len; i++)
        g_hash_table_insert(results, (char *)graft_value_name(wanted->pdata[i]), computed[i]);
    return g_steal_pointer(&results);
}

void runner_close(runner *self)
{
    g_clear_pointer(&self->session, graft_session_free);
    g_clear_pointer(&self->given, g_ptr_array_unref);
}
