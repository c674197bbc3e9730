/* Two whole models as the two sides of a region. */
#include "core/host/verify/trial.h"
#include "core/ir/infer/infer.h"

#include <graft/model.h>

/* Callers try thousands of small models, each with a seed of its own. */
enum { LEAST_WORK = 1 << 24, MOST_LONG_ELEMENTS = 1 << 14, MOST_SOUGHT_ELEMENTS = 1 << 12 };

/* For each input of `before`, that of `after` with its name. If `after` needs one with a new name, they are paired by
 * position instead. NULL if that leaves it without one either. */
static GPtrArray *pair_inputs(const graft_graph *before, const graft_graph *after)
{
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < before->inputs->len; i++)
        g_hash_table_insert(positions, (void *)graft_value_name(before->inputs->pdata[i]), GUINT_TO_POINTER(i + 1));
    bool by_name = true;
    for (guint i = 0; i < after->inputs->len; i++) {
        const graft_value *input = after->inputs->pdata[i];
        by_name &= input->stored || g_hash_table_contains(positions, input->name);
    }
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    g_ptr_array_set_size(pairs, (int)before->inputs->len);
    for (guint i = 0; i < after->inputs->len; i++) {
        graft_value *input = after->inputs->pdata[i];
        guint position = by_name ? GPOINTER_TO_UINT(g_hash_table_lookup(positions, input->name)) : i + 1;
        if (position && position <= pairs->len)
            pairs->pdata[position - 1] = input;
        else if (!input->stored)
            return NULL;
    }
    return g_steal_pointer(&pairs);
}

static void need_producers(graft_node *node, GPtrArray *needed, void *data)
{
    GPtrArray *reads = data;
    g_ptr_array_set_size(reads, 0);
    node_reads(node, reads);
    for (guint i = 0; i < reads->len; i++) {
        const graft_value *value = reads->pdata[i];
        if (value->producer && !graft_value_constant(value))
            g_ptr_array_add(needed, value->producer);
    }
}

/* Appends the graph's outputs, and the nodes that they need. */
static void add_side(const graft_graph *graph, GPtrArray *outputs, GPtrArray *nodes)
{
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    for (int i = 0; i < graph->sink->input_count; i++)
        g_ptr_array_add(outputs, graph->sink->inputs[i].value);
    need_producers(graph->sink, starts, reads);
    sort_nodes(graph->model, starts, need_producers, reads, nodes);
}

static void pair_models(struct region *region, const graft_graph *before, const graft_graph *after, GPtrArray *pairs,
                        const graft_tensor *const *inputs)
{
    region_init_empty(region, before->model);
    region->new_model = after->model;
    g_ptr_array_extend(region->inputs, before->inputs, NULL, NULL);
    g_ptr_array_unref(region->new_inputs);
    region->new_inputs = g_ptr_array_ref(pairs);
    region->given = g_ptr_array_new();
    for (guint i = 0; i < pairs->len; i++) {
        const graft_value *input = before->inputs->pdata[i];
        /* A default that `after` has made a constant cannot be overridden there. */
        const graft_tensor *fixed = pairs->pdata[i] ? NULL : input->stored;
        g_ptr_array_add(region->given, (void *)(inputs ? inputs[i] : fixed));
    }
    add_side(before, region->olds, region->nodes);
    add_side(after, region->news, region->nodes);
}

graft_finding *graft_verify_models(const graft_model *before, const graft_model *after, graft_promise promise,
                                   uint64_t seed, const graft_tensor *const *inputs)
{
    if (promise == GRAFT_PROMISE_CHANGES_MODEL)
        return finding_new(GRAFT_NOT_COMPARED, g_strdup("the pass changes the model on purpose"));
    const graft_graph *old = graft_model_graph(before), *replacement = graft_model_graph(after);
    model_infer(old->model);
    model_infer(replacement->model);
    if (old->sink->input_count != replacement->sink->input_count)
        return finding_new(GRAFT_DIFFERS, g_strdup_printf("the number of outputs: it was %d and is now %d",
                                                          old->sink->input_count, replacement->sink->input_count));
    g_autoptr(GPtrArray) pairs = pair_inputs(old, replacement);
    if (!pairs)
        return finding_new(GRAFT_DIFFERS, g_strdup("the inputs: the replacement needs one that the original lacks"));
    struct region region;
    struct work_account work = {0};
    pair_models(&region, old, replacement, pairs, inputs);
    struct trial_settings settings = {.promise = promise,
                                      .seed = seed,
                                      .work = &work,
                                      .least_work = LEAST_WORK,
                                      .most_long_elements = MOST_LONG_ELEMENTS,
                                      .most_sought_elements = MOST_SOUGHT_ELEMENTS,
                                      .notes_extremes = true};
    graft_finding *finding = trial_run(&region, settings);
    region_clear(&region);
    return finding;
}
