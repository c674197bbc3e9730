#include "core/host/pipeline/near-misses.h"
#include "core/host/pipeline/plan.h"
#include "core/ir/graph/graph.h"

struct miss {
    const graft_rule *rule;
    const graft_node *node;
    const char *reason;
    int progress;
    int64_t run; /* of the pass, in which it was last met */
};

struct near_misses {
    struct arena arena;
    GPtrArray *in_order;
    GHashTable *known;
    int64_t run;
};

static guint hash_miss(const void *data)
{
    const struct miss *miss = data;
    return g_str_hash(miss->reason) + 31 * (guint)graft_node_id(miss->node);
}

static gboolean misses_equal(const void *first, const void *second)
{
    const struct miss *a = first, *b = second;
    return a->rule == b->rule && a->node == b->node && g_str_equal(a->reason, b->reason);
}

struct near_misses *near_misses_new(void)
{
    struct near_misses *misses = g_new(struct near_misses, 1);
    *misses = (struct near_misses){.in_order = g_ptr_array_new(), .known = g_hash_table_new(hash_miss, misses_equal)};
    return misses;
}

void near_misses_free(struct near_misses *misses)
{
    if (!misses)
        return;
    g_hash_table_unref(misses->known);
    g_ptr_array_unref(misses->in_order);
    arena_clear(&misses->arena);
    g_free(misses);
}

void near_misses_outdate(struct near_misses *misses)
{
    misses->run++;
}

void near_misses_add(struct near_misses *misses, const graft_rule *rule, const graft_node *node, int progress,
                     const char *reason)
{
    struct miss met = {rule, node, reason, progress, misses->run};
    struct miss *miss = g_hash_table_lookup(misses->known, &met);
    if (miss) {
        miss->run = misses->run;
        return;
    }
    met.reason = arena_text(&misses->arena, reason);
    miss = arena_copy(&misses->arena, &met, sizeof met);
    g_hash_table_add(misses->known, miss);
    g_ptr_array_add(misses->in_order, miss);
}

static void add_names(GHashTable *names, const graft_node *node)
{
    g_hash_table_add(names, (void *)graft_node_name(node));
    for (int i = 0; i < graft_node_input_count(node); i++)
        g_hash_table_add(names, (void *)graft_value_name(graft_node_input(node, i)));
    for (int i = 0; i < graft_node_output_count(node); i++)
        g_hash_table_add(names, (void *)graft_value_name(graft_node_output(node, i)));
}

/* Appends the reason without the quoted names of nodes and values. An attribute, "'axis' of", may share a value's. A
 * node, "Conv 'c'", may be gone. */
static void append_without_names(GString *key, const char *reason, GHashTable *names)
{
    const char *word = reason;
    for (const char *at = reason; *at; at++) {
        bool opens = *at == '\'' && (at == reason || !g_ascii_isalnum(at[-1]));
        const char *end = opens ? strchr(at + 1, '\'') : NULL;
        g_autofree char *quoted = end ? g_strndup(at + 1, (size_t)(end - at - 1)) : NULL;
        bool is_node = quoted && g_ascii_isupper(*word);
        if (is_node || (quoted && g_hash_table_contains(names, quoted) && !g_str_has_prefix(end, "' of "))) {
            at = end;
            continue;
        }
        if (*at != ' ' && at > reason && at[-1] == ' ')
            word = at;
        g_string_append_c(key, *at);
    }
}

struct group {
    const struct miss *first;
    json_t *nodes;
};

static int by_progress_then_size(const void *first, const void *second)
{
    const struct group *a = *(struct group *const *)first, *b = *(struct group *const *)second;
    if (a->first->progress != b->first->progress)
        return a->first->progress < b->first->progress ? 1 : -1;
    return (json_array_size(a->nodes) < json_array_size(b->nodes)) -
           (json_array_size(a->nodes) > json_array_size(b->nodes));
}

static void add_node(json_t *nodes, const struct miss *miss)
{
    json_auto_t *label = text_to_json(miss->node ? graft_node_label(miss->node) : "the graph");
    /* Several tries at one node can end alike. */
    if (!json_equal(label, json_array_get(nodes, json_array_size(nodes) - 1)))
        json_array_append(nodes, label);
}

json_t *near_misses_group(const struct near_misses *misses, const graft_model *model, bool of_removed)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            add_names(names, node);

    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < misses->in_order->len; i++) {
        const struct miss *miss = misses->in_order->pdata[i];
        bool is_removed = miss->node && (miss->node->state != LIVE || miss->node->graph->state != LIVE);
        if (is_removed != of_removed || (!is_removed && miss->run != misses->run))
            continue;
        g_autoptr(GString) key = g_string_new(NULL);
        g_string_printf(key, "%p ", (const void *)miss->rule);
        append_without_names(key, miss->reason, names);
        struct group *group = g_hash_table_lookup(by_key, key->str);
        if (!group) {
            group = g_new(struct group, 1);
            *group = (struct group){miss, json_array()};
            g_hash_table_insert(by_key, g_strdup(key->str), group);
            g_ptr_array_add(groups, group);
        }
        add_node(group->nodes, miss);
    }
    g_ptr_array_sort(groups, by_progress_then_size);
    json_t *all = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = groups->pdata[i];
        json_array_append_new(all, json_pack("{so so so}", "rule", text_to_json(group->first->rule->name), "reason",
                                             text_to_json(group->first->reason), "nodes", group->nodes));
    }
    return all;
}
