/* Staging the contents of a body or a function in the graph around it, or those of another model. */
#include "core/ir/graph/attr.h"
#include "core/ir/graph/clone.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/signature.h"
#include "core/rewrite/patch/patch.h"

/* A function and a model have their own imports. Their nodes may move only where they go on meaning the same. */
static bool means_the_same(graft_patch *patch, const graft_graph *graph)
{
    FOR_EACH_NODE(node, graph) {
        int64_t here = graft_graph_opset(patch->graph, node->details->domain),
                there = graft_graph_opset(graph, node->details->domain);
        const struct op_version *version = node->definition;
        if (here && here != there && !node->details->function &&
            !(version && version->since <= here && here <= version->until))
            return patch_refuse(
                patch, "%s means something else in opset %" G_GINT64_FORMAT " than in the %s's %" G_GINT64_FORMAT,
                node->op->text, here, graph->root->domain ? "function" : "other model", there);
        for (int i = 0; i < node->details->body_count; i++)
            if (!means_the_same(patch, node->details->bodies[i]))
                return false;
    }
    return true;
}

static bool is_readable(const graft_attr *attr)
{
    switch (attr_item_kind(attr->kind)) {
    case GRAFT_ATTR_TENSOR:
        for (int64_t i = 0; i < attr->count; i++)
            if (!graft_attr_tensor(attr, i))
                return false;
        return true;
    case GRAFT_ATTR_FLOAT:
    case GRAFT_ATTR_INT:
    case GRAFT_ATTR_STRING:
    case GRAFT_ATTR_GRAPH:
    case GRAFT_ATTR_TYPE:
        return true;
    default:
        return false;
    }
}

/* Origins stay behind, so the graphs alone must say what the model computes. */
static void check_self_contained(graft_patch *patch, const graft_model *other)
{
    const char *hidden = graft_model_property(other, GRAFT_UNPORTABLE);
    if (hidden)
        patch_refuse(patch, "%s cannot be moved", hidden);
    for (const graft_graph *graph = other->main; graph && graph->root == other->main;
         graph = graft_model_next_graph(other, graph)) {
        for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
            if (!value->stored)
                patch_refuse(patch, "'%s' is stored in a form that graft cannot move", value->name);
        FOR_EACH_NODE(node, graph) {
            if (node->details->function)
                patch_refuse(patch, "%s calls a function that cannot be inlined", graft_node_label(node));
            if (other->format->is_portable && !other->format->is_portable(node))
                patch_refuse(patch, "%s has a meaning only in its own file", graft_node_label(node));
            for (int i = 0; i < node->attr_count; i++)
                if (!is_readable(node->attrs[i]))
                    patch_refuse(patch, "graft cannot move the attribute '%s' of %s", node->attrs[i]->name,
                                 graft_node_label(node));
        }
    }
}

static int faults_in_bodies(const graft_node *owner)
{
    int count = 0;
    for (int i = 0; i < owner->details->body_count; i++)
        FOR_EACH_NODE(node, owner->details->bodies[i])
            count += (node->definition && node->details->fault) + faults_in_bodies(node);
    return count;
}

static void stage_contents(graft_patch *patch, struct cloning *cloning, const graft_graph *graph)
{
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));) {
        if (!value->stored)
            patch_refuse(patch, "'%s' is stored in a form that graft cannot move", value->name);
        else if (!g_hash_table_contains(cloning->values, value))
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
        for (int i = 0; !cloning->crosses_models && i < copy->output_count; i++)
            if (copy->outputs[i])
                value_declare(copy->outputs[i], NULL); /* the extents may have been named for the body alone */
        node_infer(copy, INFER_AFRESH, NULL);
        if (copy->definition && copy->details->fault && !node->details->fault)
            patch_refuse(patch, "%s would be invalid here: %s", graft_node_label(node), copy->details->fault);
        /* A loop hides its shapes from runtimes. Once they see them, a branch that is never taken may fail to load. */
        if (graph->owner && faults_in_bodies(copy) > faults_in_bodies(node))
            patch_refuse(patch, "a body of %s would be invalid here", graft_node_label(node));
    }
}

static void note_value_name(graft_value *value, void *names)
{
    g_hash_table_add(names, (void *)value->name);
    for (const char *const *alias = value->details->aliases; alias && *alias; alias++)
        g_hash_table_add(names, (void *)*alias);
}

/* What comes from another model keeps its name, if this one has no such name. */
static void keep_free_names(graft_patch *patch, const struct cloning *cloning, const graft_model *other)
{
    graft_model *model = patch->graph->model;
    names_prepare(model);
    model->last_name_number = MAX(model->last_name_number, other->last_name_number);
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    for (const graft_graph *graph = model->main; graph; graph = graft_model_next_graph(model, graph)) {
        graph_for_each_value(graph, note_value_name, values);
        FOR_EACH_NODE(node, graph)
            g_hash_table_add(nodes, (void *)node->name);
    }
    GHashTableIter pairs;
    g_hash_table_iter_init(&pairs, cloning->values);
    for (graft_value *copy; g_hash_table_iter_next(&pairs, NULL, (void **)&copy);)
        if (copy->state == STAGED && *copy->name)
            copy->keeps_name = !g_hash_table_contains(values, copy->name);
    for (guint i = 0; i < patch->nodes->len; i++) {
        graft_node *node = patch->nodes->pdata[i];
        node->keeps_name = !g_hash_table_contains(nodes, node->name);
    }
}

/* Leaves the patch unsound unless the graph's nodes may move into the patch's graph. */
static void check_movable(graft_patch *patch, const graft_node *node, const graft_graph *graph)
{
    bool is_loaded = graph && graph == graph->model->main && !node && !patch->nodes->len &&
                     g_ptr_array_find(patch->graph->model->loaded, graph->model, NULL);
    if (is_loaded)
        check_self_contained(patch, graph->model);
    else if (!node || !graph || node->state != LIVE || node->graph != patch->graph ||
             (graph->owner != node && graph != node->details->function))
        patch_mistake(patch, "only a body or the function of a node in this graph can be inlined, or a loaded model");
    else if (node->details->fault || node->misversioned)
        patch_refuse(patch, "%s", node->details->fault ? node->details->fault : node_refusal(node));
    if (patch_is_sound(patch) && !graph->owner)
        means_the_same(patch, graph);
}

void graft_patch_inline(graft_patch *patch, const graft_node *node, const graft_graph *graph,
                        const graft_value *const *inputs, const graft_value **outputs)
{
    for (int i = 0; i < graft_graph_output_count(graph); i++)
        outputs[i] = NULL;
    check_movable(patch, node, graph);
    if (!patch_is_sound(patch))
        return;
    bool is_call = node && graph == node->details->function;
    struct cloning cloning;
    cloning_init(&cloning, is_call ? node : NULL);
    cloning.crosses_models = !node;
    if (cloning.crosses_models)
        names_prepare(graph->model);
    for (guint i = 0; i < graph->inputs->len; i++) {
        graft_value *input = graph->inputs->pdata[i];
        if (inputs[i] || node || !input->stored)
            g_hash_table_insert(cloning.values, input,
                                inputs[i] || !is_call ? patch_readable(patch, inputs[i], "an input") : NULL);
    }
    if (patch_is_sound(patch))
        stage_contents(patch, &cloning, graph);
    if (patch_is_sound(patch) && !node)
        keep_free_names(patch, &cloning, graph->model);
    for (int i = 0; patch_is_sound(patch) && i < graph->sink->input_count; i++)
        outputs[i] = cloned_value(&cloning, graph->sink->inputs[i].value);
    cloning_clear(&cloning);
}
