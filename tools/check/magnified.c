#include "tools/check/magnified.h"
#include "tools/check/edit.h"
#include "tools/common/handles.h"

#include <graft/eval.h>

struct pair {
    const graft_host *host;
    struct instance *before, *after;
    GPtrArray *inputs; /* that showed the difference */
};

/* The node of the main graph that has this id, or NULL. */
static struct node *node_with_id(const struct instance *instance, int64_t id)
{
    for (guint i = 0; i < instance->main->nodes->len; i++)
        if (((struct node *)instance->main->nodes->pdata[i])->id == id)
            return instance->main->nodes->pdata[i];
    return NULL;
}

/* What the original computes for that name. NULL unless a constant of an instance can hold it. */
static graft_tensor *evaluate(const struct pair *pair, const char *name)
{
    g_autoptr(owned_instance) copy = instance_copy(pair->before);
    g_ptr_array_insert(copy->main->outputs, 0, (void *)name);
    g_autoptr(graft_model) model = name ? instance_model(pair->host, copy, AS_DECLARED) : NULL;
    if (!model)
        return NULL;
    const graft_graph *graph = graft_model_graph(model);
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    for (guint i = 0; i < pair->inputs->len; i++)
        g_ptr_array_add(given, (void *)graft_graph_input(graph, (int)i));
    const graft_value *wanted = graft_graph_output(graph, 0);
    g_autoptr(graft_tensor) result = NULL;
    graft_evaluate((const graft_value *const *)given->pdata, (const graft_tensor *const *)pair->inputs->pdata,
                   (int)given->len, &wanted, &result, 1, NULL);
    g_autofree struct elements *elements = elements_read(result);
    return elements ? elements_tensor(elements) : NULL;
}

/* Returns whether the node was an If, and has given way to the branch that ran. Its condition is compared too. */
static bool enter_branch(const struct pair *pair, const struct node *old, const struct node *own)
{
    g_autoptr(graft_tensor) condition = node_attribute(old, "then_branch") ? evaluate(pair, old->inputs[0]) : NULL;
    const char *branch = graft_tensor_int(condition, 0) ? "then_branch" : "else_branch";
    if (!condition)
        return false;
    g_ptr_array_add(pair->before->main->outputs, (void *)old->inputs[0]);
    g_ptr_array_add(pair->after->main->outputs, (void *)own->inputs[0]);
    return inline_branch(pair->before, old, branch) && inline_branch(pair->after, own, branch);
}

static void pin_result(struct instance *instance, const struct node *node, int output, const graft_tensor *tensor)
{
    struct leaf *leaf = graph_add_leaf(instance->main, instance_fresh_name(instance, 'p'));
    leaf_set_tensor(leaf, graft_tensor_retain(tensor));
    instance_replace(instance, node->outputs[output], leaf->name);
}

/* Both sides go on from the original's results, and are compared on what the node reads. */
static bool cut(const struct pair *pair, const struct node *old, const struct node *own)
{
    bool is_cut = false;
    for (int i = 0; i < old->attribute_count; i++)
        if (old->attributes[i].body)
            return false;
    for (int i = 0; i < old->output_count; i++) {
        g_autoptr(graft_tensor) result = evaluate(pair, old->outputs[i]);
        if (!result)
            continue;
        pin_result(pair->before, old, i, result);
        pin_result(pair->after, own, i, result);
        is_cut = true;
    }
    for (int i = 0; is_cut && i < old->input_count; i++) {
        if (!old->inputs[i])
            continue;
        g_ptr_array_add(pair->before->main->outputs, (void *)old->inputs[i]);
        g_ptr_array_add(pair->after->main->outputs, (void *)own->inputs[i]);
    }
    return is_cut;
}

/* Returns whether there was any. */
static bool cut_common_nodes(const struct pair *pair)
{
    bool is_cut = false;
    for (guint i = 0; i < pair->before->main->nodes->len;) {
        const struct node *old = pair->before->main->nodes->pdata[i], *own = node_with_id(pair->after, old->id);
        if (own && enter_branch(pair, old, own)) {
            is_cut = true;
            continue;
        }
        /* A call means something else if its function was rewritten. Any other node that is left means the same, also
         * in another opset, since the runtime fails a model with an outdated one. */
        bool may_be_call = pair->before->functions->len && old->domain && *old->domain;
        is_cut |= own && !may_be_call && cut(pair, old, own);
        i++;
    }
    return is_cut;
}

bool is_only_magnified(const graft_host *host, const graft_model *before, const graft_model *after,
                       graft_promise promise, const graft_finding *finding)
{
    g_autoptr(owned_instance) old = instance_of_model(before);
    g_autoptr(owned_instance) own = instance_of_model(after);
    if (!old || !own)
        return false;
    g_autoptr(GPtrArray) inputs = g_ptr_array_sized_new(1);
    for (int i = 0; graft_finding_input(finding, i); i++)
        g_ptr_array_add(inputs, (void *)graft_finding_input(finding, i));
    if ((int)inputs->len != graft_graph_input_count(graft_model_graph(before)) ||
        !cut_common_nodes(&(struct pair){host, old, own, inputs}))
        return false;
    g_autoptr(graft_model) old_model = instance_model(host, old, AS_DECLARED);
    g_autoptr(graft_model) own_model = instance_model(host, own, AS_DECLARED);
    if (!old_model || !own_model)
        return false;
    graft_finding *again =
        graft_verify_models(old_model, own_model, promise, 0, (const graft_tensor *const *)inputs->pdata);
    bool differs = graft_finding_verdict(again) == GRAFT_DIFFERS;
    graft_finding_free(again);
    return !differs;
}
