#include "cast-cache.h"

struct pair {
    const graft_value *value, *converted;
};

struct cast_cache cast_cache_begin(graft_match *match, graft_patch *patch, graft_dtype to, const block_list *blocked)
{
    return (struct cast_cache){
        match, patch, to, blocked, g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(struct pair)), 0};
}

static struct pair pair_at(const struct cast_cache *cache, guint index)
{
    return g_array_index(cache->pairs, struct pair, index);
}

static bool has_gone(const graft_value *value)
{
    const graft_node *producer = graft_value_producer(value);
    return producer ? graft_node_is_removed(producer) : !graft_value_use_count(value) && !graft_value_is_input(value);
}

void cast_cache_end(struct cast_cache *cache, const graft_graph *main_graph)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    graft_patch_enter(cache->patch, main_graph);
    for (guint i = 0; i < cache->pairs->len; i++) {
        struct pair pair = pair_at(cache, i);
        if (has_gone(pair.value) && !has_gone(pair.converted) && !graft_value_is_output(pair.converted) &&
            g_hash_table_add(taken, (void *)pair.value))
            graft_patch_rename(cache->patch, pair.converted, graft_value_name(pair.value));
    }
    if (g_hash_table_size(taken))
        graft_patch_commit(cache->patch);
    g_hash_table_unref(cache->by_value);
    g_array_unref(cache->pairs);
}

static bool can_read(const graft_graph *graph, const graft_value *value)
{
    while (graph != graft_value_graph(value) && graft_graph_owner(graph))
        graph = graft_node_graph(graft_graph_owner(graph));
    return graph == graft_value_graph(value);
}

const graft_value *cast_cache_find(const struct cast_cache *cache, const graft_value *value, const graft_graph *graph)
{
    const graft_node *cast = graft_value_producer(value);
    if (graft_node_is(cast, "Cast") && graft_value_dtype(graft_node_input(cast, 0)) == cache->to)
        return graft_node_input(cast, 0);
    const graft_value *converted = g_hash_table_lookup(cache->by_value, value);
    return converted && can_read(graph, converted) && !graft_node_is_removed(graft_value_producer(converted))
               ? converted
               : NULL;
}

void cast_cache_add(struct cast_cache *cache, const graft_value *value, const graft_value *converted)
{
    g_hash_table_insert(cache->by_value, (void *)value, (void *)converted);
}

static const graft_value *pair_up(struct cast_cache *cache, const graft_value *value, const graft_value *converted)
{
    if (value && converted) {
        cast_cache_add(cache, value, converted);
        g_array_append_vals(cache->pairs, &(struct pair){value, converted}, 1);
    }
    return converted;
}

/* The elements are converted as they are written, and are never all in memory. */
static graft_tensor *view_as(const graft_tensor *tensor, graft_dtype dtype)
{
    return graft_tensor_view(tensor, dtype, graft_tensor_shape(tensor));
}

static const graft_value *stage_constant(const struct cast_cache *cache, const graft_value *value)
{
    graft_tensor *view = view_as(graft_value_constant(value), cache->to);
    const graft_value *converted = graft_patch_constant(cache->patch, view);
    graft_tensor_release(view);
    return converted;
}

/* A node that is told its result's type can make the converted value directly. NULL for any other. */
static graft_draft *redirect(const struct cast_cache *cache, const graft_node *producer)
{
    const graft_tensor *filler =
        graft_node_is(producer, "ConstantOfShape") ? graft_attr_tensor(graft_node_attr(producer, "value"), 0) : NULL;
    if ((!filler && !graft_node_is(producer, "Cast")) || is_blocked(cache->blocked, producer))
        return NULL;
    graft_draft *copy = graft_patch_copy(cache->patch, producer);
    if (!filler) {
        graft_draft_set_int(copy, "to", cache->to);
        return copy;
    }
    graft_tensor *view = view_as(filler, cache->to);
    graft_draft_set_tensor(copy, "value", view);
    graft_tensor_release(view);
    return copy;
}

const graft_value *cast_cache_stage(struct cast_cache *cache, const graft_value *value, const graft_graph *graph)
{
    const graft_value *converted = cast_cache_find(cache, value, graph);
    if (converted)
        return converted;
    if (graft_value_constant(value))
        return pair_up(cache, value, stage_constant(cache, value));
    graft_draft *direct = graft_value_graph(value) == graph ? redirect(cache, graft_value_producer(value)) : NULL;
    return pair_up(cache, value, direct ? graft_draft_output(direct, 0) : kit_cast(cache->patch, value, cache->to));
}

void cast_cache_replace(struct cast_cache *cache, const graft_value *old, const graft_value *result)
{
    if (result && graft_value_dtype(result) != graft_value_dtype(old)) {
        const graft_value *back = kit_cast_node(cache->patch, result, graft_value_dtype(old));
        pair_up(cache, back, result);
        result = back;
    }
    graft_patch_replace(cache->patch, old, result);
}

bool cast_cache_commit(struct cast_cache *cache)
{
    bool committed = graft_patch_commit(cache->patch);
    for (guint i = cache->committed; !committed && i < cache->pairs->len; i++)
        g_hash_table_remove(cache->by_value, pair_at(cache, i).value);
    if (!committed)
        g_array_set_size(cache->pairs, cache->committed);
    cache->committed = cache->pairs->len;
    return committed;
}

void cast_cache_convert_in_place(struct cast_cache *cache, const graft_value *value)
{
    graft_patch_enter(cache->patch, graft_value_graph(value));
    cast_cache_replace(cache, value, stage_constant(cache, value));
    cast_cache_commit(cache);
}
