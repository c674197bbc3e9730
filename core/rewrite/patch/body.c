/* Making a body out of staged nodes. */
#include "core/ir/graph/attr.h"
#include "core/ir/graph/clone.h"
#include "core/rewrite/patch/draft.h"

/* The staged nodes that `outputs` need, up to the values that the cloning already maps. The staged constants on the way
 * are copied into the body. The caller frees the set. */
static GHashTable *collect(struct cloning *cloning, graft_graph *body, const graft_value *const *outputs, int count)
{
    GHashTable *needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (int i = 0; i < count; i++)
        g_ptr_array_add(waiting, (void *)outputs[i]);
    while (waiting->len) {
        const graft_value *value = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        if (value->state != STAGED || g_hash_table_contains(cloning->values, value))
            continue;
        if (!value->producer)
            graph_add_stored(body, clone_stored(cloning, value, body));
        else if (g_hash_table_add(needed, value->producer))
            node_reads(value->producer, waiting);
    }
    return needed;
}

static void fill_body(graft_patch *patch, struct cloning *cloning, graft_graph *body, const graft_value *const *outputs,
                      int count)
{
    g_autoptr(GHashTable) needed = collect(cloning, body, outputs, count);
    for (guint i = 0; i < patch->nodes->len; i++)
        if (g_hash_table_contains(needed, patch->nodes->pdata[i]))
            graph_insert(body, body->last, clone_node(cloning, patch->nodes->pdata[i], body));
    graph_set_output_count(body, count);
    for (int i = 0; i < count; i++)
        body->sink->inputs[i].value = cloned_value(cloning, outputs[i]);
}

void graft_draft_set_body(graft_draft *draft, const char *name, const graft_value *const *inputs, int input_count,
                          const graft_value *const *outputs, int output_count)
{
    graft_patch *patch = draft ? draft->patch : NULL;
    for (int i = 0; patch && i < input_count; i++)
        patch_readable(patch, inputs[i], "an input of a body");
    for (int i = 0; patch && i < output_count; i++)
        patch_readable(patch, outputs[i], "an output of a body");
    if (!patch || !patch_is_sound(patch))
        return;
    graft_graph *body = graph_new(patch->graph->model, name);
    body->root = patch->graph->root;
    body->depth = patch->graph->depth + 1;
    struct cloning cloning;
    cloning_init(&cloning, NULL);
    for (int i = 0; i < input_count; i++) {
        graft_value *input = value_new(body, "");
        input->is_input = true;
        value_edit(input)->declared =
            graft_type_tensor(body->model, graft_value_dtype(inputs[i]), graft_value_rank(inputs[i]), NULL);
        g_ptr_array_add(body->inputs, input);
        g_hash_table_insert(cloning.values, (void *)inputs[i], input);
    }
    fill_body(patch, &cloning, body, outputs, output_count);
    if (cloning.too_deep)
        patch_refuse(patch, "graphs would be nested more than %d deep", GRAFT_MAX_NESTING);
    cloning_clear(&cloning);
    graft_draft_set_attr(draft, name, attr_new(&patch->arena, "", GRAFT_ATTR_GRAPH, (const void *)&body, 1));
}
