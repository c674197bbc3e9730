/* Staging the contents of a body or a function in the graph around it. */
#include "core/ir/graph/clone.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/signature.h"
#include "core/rewrite/patch/patch.h"

/* A function has its own imports. Its nodes may move only where they go on meaning the same. */
static bool means_the_same(graft_patch *patch, const graft_graph *graph)
{
    FOR_EACH_NODE(node, graph) {
        int64_t here = graft_graph_opset(patch->graph, node->domain), there = graft_graph_opset(graph, node->domain);
        const struct op_version *version = node->definition;
        if (here && here != there && !node->function && !(version && version->since <= here && here <= version->until))
            return patch_refuse(
                patch, "%s means something else in opset %" G_GINT64_FORMAT " than in the function's %" G_GINT64_FORMAT,
                node->op->text, here, there);
        for (int i = 0; i < node->body_count; i++)
            if (!means_the_same(patch, node->bodies[i]))
                return false;
    }
    return true;
}

static int faults_in_bodies(const graft_node *owner)
{
    int count = 0;
    for (int i = 0; i < owner->body_count; i++)
        FOR_EACH_NODE(node, owner->bodies[i])
            count += (node->definition && node->fault) + faults_in_bodies(node);
    return count;
}

static void stage_contents(graft_patch *patch, struct cloning *cloning, const graft_graph *graph)
{
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));) {
        if (!value->stored)
            patch_refuse(patch, "'%s' is stored in a form that graft cannot move", value->name);
        else if (!value->is_input)
            g_ptr_array_add(patch->constants, clone_stored(cloning, value, patch->graph));
    }
    FOR_EACH_NODE(node, graph) {
        graft_node *copy = clone_node(cloning, node, patch->graph);
        g_ptr_array_add(patch->nodes, copy);
        g_hash_table_insert(patch->sources, copy, node);
        if (cloning->too_deep)
            patch_refuse(patch, "graphs would be nested more than %d deep", GRAFT_MAX_NESTING);
        if (!patch_is_sound(patch))
            return;
        for (int i = 0; i < copy->output_count; i++)
            if (copy->outputs[i])
                copy->outputs[i]->declared = NULL; /* the extents may have been named for the body alone */
        node_infer(copy, INFER_AFRESH, NULL);
        if (copy->definition && copy->fault && !node->fault)
            patch_refuse(patch, "%s would be invalid here: %s", graft_node_label(node), copy->fault);
        /* A loop hides its shapes from runtimes. Once they see them, a branch that is never taken may fail to load. */
        if (graph->owner && faults_in_bodies(copy) > faults_in_bodies(node))
            patch_refuse(patch, "a body of %s would be invalid here", graft_node_label(node));
    }
}

void graft_patch_inline(graft_patch *patch, const graft_node *node, const graft_graph *graph,
                        const graft_value *const *inputs, const graft_value **outputs)
{
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        outputs[i] = NULL;
    if (!patch_is_sound(patch))
        return;
    if (!node || !graph || node->state != LIVE || node->graph != patch->graph ||
        (graph->owner != node && graph != node->function)) {
        patch_mistake(patch, "only a body or the function of a node in this graph can be inlined");
        return;
    }
    bool is_call = graph == node->function;
    if (node->fault || node->misversioned)
        patch_refuse(patch, "%s", node->fault ? node->fault : node_refusal(node));
    if (!patch_is_sound(patch) || (is_call && !means_the_same(patch, graph)))
        return;
    struct cloning cloning;
    cloning_init(&cloning, is_call ? node : NULL);
    for (guint i = 0; i < graph->inputs->len; i++)
        g_hash_table_insert(cloning.values, graph->inputs->pdata[i],
                            inputs[i] || !is_call ? patch_readable(patch, inputs[i], "an input") : NULL);
    if (patch_is_sound(patch))
        stage_contents(patch, &cloning, graph);
    for (int i = 0; patch_is_sound(patch) && i < graph->sink->input_count; i++)
        outputs[i] = cloned_value(&cloning, graph->sink->inputs[i].value);
    cloning_clear(&cloning);
}
