#include "twins.h"

#include "block-list.h"

struct pair {
    const graft_value *value, *twin;
};

struct twins twins_begin(graft_match *match, graft_patch *patch, graft_dtype to)
{
    return (struct twins){
        match, patch, to, g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(struct pair)), 0};
}

static struct pair pair_at(const struct twins *twins, guint index)
{
    return g_array_index(twins->pairs, struct pair, index);
}

static bool has_gone(const graft_value *value)
{
    const graft_node *producer = graft_value_producer(value);
    return producer ? graft_node_is_removed(producer) : !graft_value_use_count(value) && !graft_value_is_input(value);
}

void twins_end(struct twins *twins, const graft_graph *main_graph)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    graft_patch_enter(twins->patch, main_graph);
    for (guint i = 0; i < twins->pairs->len; i++) {
        struct pair pair = pair_at(twins, i);
        if (has_gone(pair.value) && !has_gone(pair.twin) && !graft_value_is_output(pair.twin) &&
            g_hash_table_add(taken, (void *)pair.value))
            graft_patch_rename(twins->patch, pair.twin, graft_value_name(pair.value));
    }
    if (g_hash_table_size(taken))
        graft_patch_commit(twins->patch);
    g_hash_table_unref(twins->by_value);
    g_array_unref(twins->pairs);
}

static bool can_read(const graft_graph *graph, const graft_value *value)
{
    while (graph != graft_value_graph(value) && graft_graph_owner(graph))
        graph = graft_node_graph(graft_graph_owner(graph));
    return graph == graft_value_graph(value);
}

const graft_value *twins_find(const struct twins *twins, const graft_value *value, const graft_graph *graph)
{
    const graft_node *cast = graft_value_producer(value);
    if (graft_node_is(cast, "Cast") && graft_value_dtype(graft_node_input(cast, 0)) == twins->to)
        return graft_node_input(cast, 0);
    const graft_value *twin = g_hash_table_lookup(twins->by_value, value);
    return twin && can_read(graph, twin) && !graft_node_is_removed(graft_value_producer(twin)) ? twin : NULL;
}

void twins_add(struct twins *twins, const graft_value *value, const graft_value *twin)
{
    g_hash_table_insert(twins->by_value, (void *)value, (void *)twin);
}

static const graft_value *pair_up(struct twins *twins, const graft_value *value, const graft_value *twin)
{
    if (value && twin) {
        twins_add(twins, value, twin);
        g_array_append_vals(twins->pairs, &(struct pair){value, twin}, 1);
    }
    return twin;
}

/* The elements are converted as they are written, and are never all in memory. */
static graft_tensor *view_as(const graft_tensor *tensor, graft_dtype dtype)
{
    return graft_tensor_view(tensor, dtype, graft_tensor_shape(tensor));
}

static const graft_value *stage_constant(const struct twins *twins, const graft_value *value)
{
    graft_tensor *view = view_as(graft_value_constant(value), twins->to);
    const graft_value *twin = graft_patch_constant(twins->patch, view);
    graft_tensor_release(view);
    return twin;
}

/* A node that is told its result's type can make the twin directly. NULL for any other. */
static graft_draft *redirect(const struct twins *twins, const graft_node *producer)
{
    const graft_tensor *filler =
        graft_node_is(producer, "ConstantOfShape") ? graft_attr_tensor(graft_node_attr(producer, "value"), 0) : NULL;
    if ((!filler && !graft_node_is(producer, "Cast")) || is_blocked(twins->match, producer))
        return NULL;
    graft_draft *copy = graft_patch_copy(twins->patch, producer);
    if (!filler) {
        graft_draft_set_int(copy, "to", twins->to);
        return copy;
    }
    graft_tensor *view = view_as(filler, twins->to);
    graft_draft_set_tensor(copy, "value", view);
    graft_tensor_release(view);
    return copy;
}

const graft_value *twins_stage(struct twins *twins, const graft_value *value, const graft_graph *graph)
{
    const graft_value *twin = twins_find(twins, value, graph);
    if (twin)
        return twin;
    if (graft_value_constant(value))
        return pair_up(twins, value, stage_constant(twins, value));
    graft_draft *direct = graft_value_graph(value) == graph ? redirect(twins, graft_value_producer(value)) : NULL;
    return pair_up(twins, value, direct ? graft_draft_output(direct, 0) : cast_to(twins->patch, value, twins->to));
}

void twins_replace(struct twins *twins, const graft_value *old, const graft_value *result)
{
    if (result && graft_value_dtype(result) != graft_value_dtype(old)) {
        graft_draft *cast = DRAFT(twins->patch, "Cast", result);
        graft_draft_set_int(cast, "to", graft_value_dtype(old));
        const graft_value *back = graft_draft_output(cast, 0);
        pair_up(twins, back, result);
        result = back;
    }
    graft_patch_replace(twins->patch, old, result);
}

bool twins_commit(struct twins *twins)
{
    bool committed = graft_patch_commit(twins->patch);
    for (guint i = twins->committed; !committed && i < twins->pairs->len; i++)
        g_hash_table_remove(twins->by_value, pair_at(twins, i).value);
    if (!committed)
        g_array_set_size(twins->pairs, twins->committed);
    twins->committed = twins->pairs->len;
    return committed;
}

void twins_convert_in_place(struct twins *twins, const graft_value *value)
{
    graft_patch_enter(twins->patch, graft_value_graph(value));
    twins_replace(twins, value, stage_constant(twins, value));
    twins_commit(twins);
}
