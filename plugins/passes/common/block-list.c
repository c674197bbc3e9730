#include "block-list.h"

struct block_list {
    GHashTable *ops;
    GHashTable *entries; /* of `block-nodes` */
    GArray *patterns;    /* those among them that have a star */
};

struct pattern {
    const char *entry;
    GPatternSpec *compiled;
};

#define PATTERN(list, index) (&g_array_index((list)->patterns, struct pattern, index))

/* The node's own name for 0, and then those of its outputs. NULL after the last. */
static const char *name_at(const graft_node *node, int index)
{
    if (index > graft_node_output_count(node))
        return NULL;
    return index ? graft_value_name(graft_node_output(node, index - 1)) : graft_node_name(node);
}

static bool matches(const struct pattern *pattern, const graft_node *node)
{
    const char *name;
    for (int i = 0; (name = name_at(node, i)); i++)
        if (*name && g_pattern_spec_match_string(pattern->compiled, name))
            return true;
    return false;
}

bool is_blocked(const block_list *list, const graft_node *node)
{
    const char *name;
    for (int i = 0; g_hash_table_size(list->entries) && (name = name_at(node, i)); i++)
        if (*name && g_hash_table_contains(list->entries, name))
            return true;
    for (guint i = 0; i < list->patterns->len; i++)
        if (matches(PATTERN(list, i), node))
            return true;
    return g_hash_table_contains(list->ops, graft_node_op(node));
}

static GPtrArray *list_nodes(const graft_model *model)
{
    GPtrArray *nodes = g_ptr_array_new();
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            g_ptr_array_add(nodes, (void *)node);
    return nodes;
}

/* A new set of the entries that stand for one of the nodes. */
static GHashTable *find_entries(const block_list *list, const GPtrArray *nodes)
{
    GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);
    const char *name;
    for (guint i = 0; i < nodes->len; i++)
        for (int k = 0; (name = name_at(nodes->pdata[i], k)); k++)
            if (*name && g_hash_table_contains(list->entries, name))
                g_hash_table_add(found, (void *)name);
    for (guint i = 0; i < list->patterns->len; i++) {
        guint k = 0;
        while (k < nodes->len && !matches(PATTERN(list, i), nodes->pdata[k]))
            k++;
        if (k < nodes->len)
            g_hash_table_add(found, (void *)PATTERN(list, i)->entry);
    }
    return found;
}

static void fail_unknown_node(graft_match *match, const char *entry, const GPtrArray *nodes)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < nodes->len; i++) {
        const char *name = graft_node_name(nodes->pdata[i]);
        g_hash_table_add(known, (void *)(*name ? name : graft_value_name(graft_node_output(nodes->pdata[i], 0))));
    }
    fail_unknown_key(match, "node", entry, known);
}

static bool validate(graft_match *match, const block_list *list, const graft_config *entries)
{
    g_autoptr(GPtrArray) nodes = list_nodes(graft_graph_model(graft_match_graph(match)));
    g_autoptr(GHashTable) found = find_entries(list, nodes);
    for (int i = 0; i < graft_config_count(entries); i++)
        if (!g_hash_table_contains(found, text_of_item(entries, i))) {
            fail_unknown_node(match, text_of_item(entries, i), nodes);
            return false;
        }
    return true;
}

block_list *block_list_new(graft_match *match)
{
    const graft_config *entries = graft_match_option(match, "block-nodes");
    g_autoptr(block_list) list = g_new(block_list, 1);
    *list = (block_list){set_of_items(graft_match_option(match, "block-ops")), set_of_items(entries),
                         g_array_new(false, false, sizeof(struct pattern))};
    for (int i = 0; i < graft_config_count(entries); i++) {
        const char *entry = text_of_item(entries, i);
        if (strchr(entry, '*'))
            g_array_append_vals(list->patterns, &(struct pattern){entry, g_pattern_spec_new(entry)}, 1);
    }
    if (graft_config_count(entries) && kit_is_main_graph(graft_match_graph(match)) && !validate(match, list, entries))
        return NULL;
    return g_steal_pointer(&list);
}

void block_list_free(block_list *list)
{
    for (guint i = 0; i < list->patterns->len; i++)
        g_pattern_spec_free(PATTERN(list, i)->compiled);
    g_array_unref(list->patterns);
    g_hash_table_unref(list->entries);
    g_hash_table_unref(list->ops);
    g_free(list);
}
