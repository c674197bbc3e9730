/* Which nodes a commit will remove, found by counting uses while the graph is still untouched. */
#include "core/rewrite/commit/commit.h"

/* Returns how many uses the value then has. */
static int64_t add_uses(GHashTable *changes, const graft_value *value, int64_t change)
{
    int64_t total = (gssize)GPOINTER_TO_SIZE(g_hash_table_lookup(changes, value)) + change;
    g_hash_table_insert(changes, (void *)value, GSIZE_TO_POINTER(total));
    return value->use_count + total;
}

static void add_reads(const struct commit *commit, GHashTable *changes, const graft_node *node, int change,
                      GPtrArray *candidates)
{
    commit->reads->len = 0;
    node_reads(node, commit->reads);
    for (guint i = 0; i < commit->reads->len; i++) {
        const graft_value *value = commit->reads->pdata[i];
        value = node->state == LIVE && value->successor ? value->successor : value;
        if (add_uses(changes, value, change) == 0 && candidates && value->producer)
            g_ptr_array_add(candidates, value->producer);
    }
}

GPtrArray *commit_dying_nodes(const struct commit *commit)
{
    graft_patch *patch = commit->patch;
    g_autoptr(GHashTable) changes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) dead = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) candidates = g_ptr_array_copy(patch->dropped_nodes, NULL, NULL);
    for (guint i = 0; i < commit->placed->len; i++)
        if (((graft_node *)commit->placed->pdata[i])->state == STAGED)
            add_reads(commit, changes, commit->placed->pdata[i], 1, NULL);
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = replacement_at(patch, i);
        const graft_value *old = replacement->old;
        int64_t inner_uses = old->use_count - old->output_uses,
                output_uses = replacement->output ? old->output_uses : 0;
        add_uses(changes, old, -inner_uses - output_uses);
        add_uses(changes, replacement->value, inner_uses);
        if (replacement->output)
            add_uses(changes, replacement->output, output_uses);
        if (old->producer)
            g_ptr_array_add(candidates, old->producer);
    }
    GPtrArray *nodes = g_ptr_array_new();
    while (candidates->len) {
        graft_node *node = g_ptr_array_steal_index_fast(candidates, candidates->len - 1);
        bool used = false;
        for (int i = 0; i < node->output_count; i++)
            used |= node->outputs[i] && add_uses(changes, node->outputs[i], 0) > 0;
        if (used || !g_hash_table_add(dead, node))
            continue;
        g_ptr_array_add(nodes, node);
        add_reads(commit, changes, node, -1, candidates);
    }
    return nodes;
}
