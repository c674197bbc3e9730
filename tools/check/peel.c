#include "tools/check/peel.h"
#include "tools/check/edit.h"
#include "tools/common/handles.h"

static struct node *producer(const struct instance *instance, guint output)
{
    const struct graph *graph = instance->main;
    for (guint i = 0; i < graph->nodes->len; i++) {
        struct node *node = graph->nodes->pdata[i];
        for (int k = 0; k < node->output_count; k++)
            if (node->outputs[k] == graph->outputs->pdata[output])
                return node;
    }
    return NULL;
}

static bool has_body(const struct node *node)
{
    for (int i = 0; i < node->attribute_count; i++)
        if (node->attributes[i].body)
            return true;
    return false;
}

static void give_operands(struct instance *instance, guint output, const struct node *node, bool is_new)
{
    g_ptr_array_remove_index(instance->main->outputs, output);
    for (int i = 0; is_new && i < node->input_count; i++)
        if (node->inputs[i])
            g_ptr_array_add(instance->main->outputs, (void *)node->inputs[i]);
}

/* Returns whether any node came off. An If is peeled in its first branch. */
static bool peel(struct instance *before, struct instance *after)
{
    g_autoptr(GHashTable) peeled = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(before->main->outputs->len, after->main->outputs->len);) {
        const struct node *old = producer(before, i), *own = producer(after, i);
        bool is_same = old && own && old->id == own->id;
        if (is_same && !has_body(old) && !before->functions->len) {
            bool is_new = g_hash_table_add(peeled, (void *)old);
            give_operands(before, i, old, is_new);
            give_operands(after, i, own, is_new);
        } else if (!is_same || !inline_branch(before, old) || !inline_branch(after, own)) {
            i++;
        }
    }
    return g_hash_table_size(peeled) > 0;
}

bool is_only_magnified(const graft_host *host, const graft_model *before, const graft_model *after,
                       graft_promise promise, const graft_finding *finding)
{
    g_autoptr(owned_instance) old = instance_of_model(before);
    g_autoptr(owned_instance) own = instance_of_model(after);
    /* In another opset the same node may mean something else. */
    if (!old || !own || graph_opset(old->main, "") != graph_opset(own->main, "") || !peel(old, own))
        return false;
    g_autoptr(graft_model) old_model = instance_model(host, old, AS_DECLARED);
    g_autoptr(graft_model) own_model = instance_model(host, own, AS_DECLARED);
    if (!old_model || !own_model)
        return false;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (int i = 0; i <= graft_graph_input_count(graft_model_graph(before)); i++)
        g_ptr_array_add(inputs, (void *)graft_finding_input(finding, i));
    graft_finding *again =
        graft_verify_models(old_model, own_model, promise, 0, (const graft_tensor *const *)inputs->pdata);
    bool differs = graft_finding_verdict(again) == GRAFT_DIFFERS;
    graft_finding_free(again);
    return !differs;
}
