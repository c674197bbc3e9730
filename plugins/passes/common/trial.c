#include "trial.h"
#include "model-copy.h"

#include <graft/model.h>

struct trial {
    graft_model *model;
    graft_session *session;
    GPtrArray *wanted; /* its outputs, each once */
    GArray *places;    /* of each output in that list */
};

static GPtrArray *tensor_list_new(int count)
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
    g_ptr_array_set_size(list, count);
    return list;
}

static void list_wanted(trial *self, const graft_graph *graph)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < graft_graph_output_count(graph); i++) {
        void *output = (void *)graft_graph_output(graph, i);
        if (!g_hash_table_contains(places, output)) {
            g_hash_table_insert(places, output, GUINT_TO_POINTER(self->wanted->len));
            g_ptr_array_add(self->wanted, output);
        }
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, output));
        g_array_append_val(self->places, place);
    }
}

trial *trial_new(const graft_runtime *runtime, graft_model *copy, uint32_t flags, graft_error **error)
{
    if (!copy)
        return NULL;
    g_autoptr(trial) self = g_new0(trial, 1);
    self->wanted = g_ptr_array_new();
    self->places = g_array_new(false, false, sizeof(guint));
    self->model = copy;
    const graft_graph *graph = graft_model_graph(self->model);
    list_wanted(self, graph);
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        g_ptr_array_add(given, (void *)graft_graph_input(graph, i));
    self->session =
        graft_session_new(runtime, (const graft_value *const *)given->pdata, (int)given->len,
                          (const graft_value *const *)self->wanted->pdata, (int)self->wanted->len, flags, error);
    return self->session ? g_steal_pointer(&self) : NULL;
}

void trial_free(trial *self)
{
    graft_session_free(self->session);
    graft_model_free(self->model);
    g_ptr_array_unref(self->wanted);
    g_array_unref(self->places);
    g_free(self);
}

GPtrArray *read_sample(const graft_samples *samples, int64_t index, const graft_model *model, graft_error **error)
{
    const graft_graph *graph = graft_model_graph(model);
    g_autoptr(GPtrArray) all = tensor_list_new(graft_graph_input_count(graph));
    if (!samples->read(samples->data, index, graph, (graft_tensor **)all->pdata, error)) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "sample %" G_GINT64_FORMAT " cannot be read", index);
        return NULL;
    }
    GPtrArray *inputs = tensor_list_new(0);
    for (guint i = 0; i < all->len; i++) {
        const graft_value *input = graft_graph_input(graph, (int)i);
        if (is_fed(input))
            g_ptr_array_add(inputs, graft_tensor_retain(all->pdata[i] ? all->pdata[i] : graft_value_stored(input)));
    }
    return inputs;
}

GPtrArray *trial_run(trial *self, const GPtrArray *inputs, graft_error **error)
{
    g_autofree graft_tensor **computed = g_new0(graft_tensor *, self->wanted->len);
    if (!graft_session_run(self->session, (const graft_tensor *const *)inputs->pdata, computed, error))
        return NULL;
    GPtrArray *results = tensor_list_new(0);
    for (guint i = 0; i < self->places->len; i++)
        g_ptr_array_add(results, graft_tensor_retain(computed[g_array_index(self->places, guint, i)]));
    for (guint i = 0; i < self->wanted->len; i++)
        graft_tensor_release(computed[i]);
    return results;
}

bool have_one_shape(const graft_tensor *a, const graft_tensor *b)
{
    graft_ints x = graft_tensor_shape(a), y = graft_tensor_shape(b);
    return graft_tensor_kind(a) == graft_tensor_kind(b) && graft_tensor_count(a) == graft_tensor_count(b) &&
           x.count == y.count && (!x.count || memcmp(x.items, y.items, (size_t)x.count * sizeof *x.items) == 0);
}
