/* Finding each node's counterpart in the other model. Every step is one sweep with a hash table, from the surest key to
 * the weakest: all that leads to the node, its names, then its neighbours. Paired nodes always have the same op. */
#include "tools/common/captions.h"
#include "tools/diff/diff.h"

struct pairing {
    GHashTable *counterparts;
    GHashTable *hashes; /* from a node or a value to a hash of all that computes it */
};

/* NULL for a node that this key says nothing of. */
typedef char *key_maker(const struct pairing *pairing, const graft_node *node);

static void join(struct pairing *pairing, const void *a, const void *b)
{
    g_hash_table_insert(pairing->counterparts, (void *)a, (void *)b);
    g_hash_table_insert(pairing->counterparts, (void *)b, (void *)a);
}

static bool is_unpaired(const struct pairing *pairing, const graft_node *node)
{
    return node && !is_constant_node(node) && !g_hash_table_contains(pairing->counterparts, node);
}

static size_t mix(size_t hash, size_t word)
{
    uint64_t product = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return (size_t)(product ^ product >> 29) + 1;
}

static size_t hash_of(const struct pairing *pairing, const graft_value *value)
{
    if (graft_value_constant(value))
        return (size_t)graft_tensor_sample_hash(graft_value_constant(value));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(pairing->hashes, value));
}

static void hash_nodes(struct pairing *pairing, const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        size_t hash = g_str_hash(graft_node_op(node));
        for (int i = 0; graft_node_attr_at(node, i); i++) {
            g_autofree char *caption = caption_of_attr(graft_node_attr_at(node, i));
            hash += mix(g_str_hash(graft_attr_name(graft_node_attr_at(node, i))), g_str_hash(caption));
        }
        for (int i = 0; i < graft_node_input_count(node); i++)
            hash = mix(hash, hash_of(pairing, graft_node_input(node, i)));
        g_hash_table_insert(pairing->hashes, (void *)node, GSIZE_TO_POINTER(hash));
        for (int i = 0; i < graft_node_output_count(node); i++)
            if (graft_node_output(node, i))
                g_hash_table_insert(pairing->hashes, (void *)graft_node_output(node, i),
                                    GSIZE_TO_POINTER(mix(hash, (size_t)i)));
    }
}

static char *by_hash(const struct pairing *pairing, const graft_node *node)
{
    return g_strdup_printf("%p", g_hash_table_lookup(pairing->hashes, node));
}

static char *by_hash_and_name(const struct pairing *pairing, const graft_node *node)
{
    return g_strdup_printf("%p %s", g_hash_table_lookup(pairing->hashes, node), name_to_show(node));
}

static char *by_output_name(const struct pairing *pairing, const graft_node *node)
{
    (void)pairing;
    const char *name = graft_value_name(graft_node_output(node, 0));
    return *name ? g_strdup(name) : NULL;
}

static char *by_name(const struct pairing *pairing, const graft_node *node)
{
    (void)pairing;
    return *graft_node_name(node) ? g_strdup(graft_node_name(node)) : NULL;
}

/* Where the computed operands come from, in terms of the first model. */
static char *sources(const struct pairing *pairing, const graft_node *node, bool is_second)
{
    GString *key = g_string_new(NULL);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *value = graft_node_input(node, i);
        const void *source = graft_value_producer(value) ? (const void *)graft_value_producer(value) : value;
        if (value && !graft_value_constant(value))
            g_string_append_printf(key, "%p ", is_second ? g_hash_table_lookup(pairing->counterparts, source) : source);
    }
    return g_string_free(key, false);
}

static char *sources_in_a(const struct pairing *pairing, const graft_node *node)
{
    return sources(pairing, node, false);
}

static char *sources_in_b(const struct pairing *pairing, const graft_node *node)
{
    return sources(pairing, node, true);
}

static char *key_of(const struct pairing *pairing, const graft_node *node, key_maker *make)
{
    g_autofree char *key = is_unpaired(pairing, node) ? make(pairing, node) : NULL;
    return key ? g_strdup_printf("%zu %s%s", strlen(graft_node_op(node)), graft_node_op(node), key) : NULL;
}

/* Nodes of one key pair off in their order. */
static void pair_by(struct pairing *pairing, const graft_graph *a, const graft_graph *b, key_maker *key_in_a,
                    key_maker *key_in_b)
{
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (const graft_node *node = graft_graph_first_node(a); node; node = graft_node_next(node)) {
        g_autofree char *key = key_of(pairing, node, key_in_a);
        if (key && !g_hash_table_contains(waiting, key))
            g_hash_table_insert(waiting, g_strdup(key), g_queue_new());
        if (key)
            g_queue_push_tail(g_hash_table_lookup(waiting, key), (void *)node);
    }
    for (const graft_node *node = graft_graph_first_node(b); node; node = graft_node_next(node)) {
        g_autofree char *key = key_of(pairing, node, key_in_b);
        GQueue *queue = key ? g_hash_table_lookup(waiting, key) : NULL;
        if (queue && !g_queue_is_empty(queue))
            join(pairing, g_queue_pop_head(queue), node);
    }
}

static void pair_producers(struct pairing *pairing, const graft_value *a, const graft_value *b)
{
    const graft_node *x = graft_value_producer(a), *y = graft_value_producer(b);
    if (is_unpaired(pairing, x) && is_unpaired(pairing, y) && g_str_equal(graft_node_op(x), graft_node_op(y)) &&
        g_hash_table_lookup(pairing->counterparts, graft_node_graph(x)) == graft_node_graph(y))
        join(pairing, x, y);
}

static void pair_by_readers(struct pairing *pairing, const graft_graph *a, const graft_graph *b)
{
    for (int i = 0; i < graft_graph_output_count(a); i++)
        pair_producers(pairing, graft_graph_output(a, i), graft_graph_output(b, i));
    for (const graft_node *node = graft_graph_last_node(a); node; node = graft_node_previous(node))
        for (int i = 0; i < graft_node_input_count(node); i++)
            pair_producers(pairing, graft_node_input(node, i),
                           graft_node_input(g_hash_table_lookup(pairing->counterparts, node), i));
}

/* A model's inputs are fed by name, and those of a body or a function by position. */
static void pair_inputs(struct pairing *pairing, const graft_graph *a, const graft_graph *b)
{
    bool is_main = a == graft_model_graph(graft_graph_model(a));
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < graft_graph_input_count(b); i++)
        g_hash_table_insert(named, (char *)graft_value_name(graft_graph_input(b, i)), (void *)graft_graph_input(b, i));
    for (int i = 0; i < graft_graph_input_count(a); i++) {
        const graft_value *input = graft_graph_input(a, i);
        const graft_value *counterpart =
            is_main ? g_hash_table_lookup(named, graft_value_name(input)) : graft_graph_input(b, i);
        if (!counterpart)
            continue;
        join(pairing, input, counterpart);
        g_hash_table_insert(pairing->hashes, (void *)input, (void *)input);
        g_hash_table_insert(pairing->hashes, (void *)counterpart, (void *)input);
    }
}

static void pair_graphs(struct pairing *pairing, const graft_graph *a, const graft_graph *b);

static void pair_bodies(struct pairing *pairing, const graft_node *a, const graft_node *b)
{
    for (int i = 0; graft_node_attr_at(a, i); i++) {
        const graft_attr *attr = graft_node_attr_at(a, i);
        const graft_attr *counterpart = graft_attr_graph(attr, 0) ? graft_node_attr(b, graft_attr_name(attr)) : NULL;
        for (int64_t k = 0; graft_attr_graph(attr, k) && graft_attr_graph(counterpart, k); k++)
            pair_graphs(pairing, graft_attr_graph(attr, k), graft_attr_graph(counterpart, k));
    }
}

static void pair_graphs(struct pairing *pairing, const graft_graph *a, const graft_graph *b)
{
    join(pairing, a, b);
    pair_inputs(pairing, a, b);
    hash_nodes(pairing, a);
    hash_nodes(pairing, b);
    key_maker *const keys[] = {by_hash_and_name, by_hash, by_name, by_output_name};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        pair_by(pairing, a, b, keys[i], keys[i]);
    pair_by(pairing, a, b, sources_in_a, sources_in_b);
    pair_by_readers(pairing, a, b);
    for (const graft_node *node = graft_graph_first_node(a); node; node = graft_node_next(node))
        if (g_hash_table_contains(pairing->counterparts, node))
            pair_bodies(pairing, node, g_hash_table_lookup(pairing->counterparts, node));
}

GHashTable *pair_models(const graft_model *a, const graft_model *b)
{
    g_autoptr(GHashTable) hashes = g_hash_table_new(NULL, NULL);
    struct pairing pairing = {g_hash_table_new(NULL, NULL), hashes};
    pair_graphs(&pairing, graft_model_graph(a), graft_model_graph(b));
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < graft_model_function_count(b); i++)
        g_hash_table_insert(functions, caption_of_graph(graft_model_function(b, i)),
                            (void *)graft_model_function(b, i));
    for (int i = 0; i < graft_model_function_count(a); i++) {
        g_autofree char *name = caption_of_graph(graft_model_function(a, i));
        if (g_hash_table_contains(functions, name))
            pair_graphs(&pairing, graft_model_function(a, i), g_hash_table_lookup(functions, name));
    }
    return pairing.counterparts;
}
