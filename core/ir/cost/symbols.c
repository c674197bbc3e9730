/* What the symbols of a model stand for in its costs.
 *
 * Inference must allow for empty inputs, for which a Reshape or a Concat has other rules, so it gives up on some
 * extents that do not depend on data. Costs may assume that no open axis is empty. So a node at which inference gave up
 * is inferred once more, with x + 1 in place of each axis x. */
#include "core/ir/cost/cost.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/call.h"

struct resolver {
    struct basis *basis;
    GHashTable *shifted; /* from each derived symbol that was tried to the graft_dim that it is with x + 1 for x */
};

static graft_dim shift_symbol(graft_dim symbol, const void *shifted)
{
    if (graft_dim_form_of(symbol) == GRAFT_DIM_INPUT)
        return graft_dim_add(symbol, graft_dim_of(1));
    const graft_dim *found = g_hash_table_lookup((GHashTable *)shifted, symbol.expr);
    return found ? *found : symbol;
}

static graft_dim shift_back(graft_dim symbol, const void *data G_GNUC_UNUSED)
{
    return graft_dim_sub(symbol, graft_dim_of(1));
}

static graft_dim shift(graft_dim dim, bool contained G_GNUC_UNUSED, const void *shifted)
{
    return dim_substitute(dim, shift_symbol, shifted);
}

/* A copy of the value with shifted extents and elements, in the call's memory. */
static graft_value *shift_value(const struct resolver *resolver, graft_call *call, const graft_value *value)
{
    int64_t count = value->items ? graft_value_count(value).size : 0;
    graft_value *copy = graft_call_scratch(call, 1, sizeof *copy);
    graft_dim *items = graft_call_scratch(call, count, sizeof *items);
    if (graft_call_failed(call))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        items[i] = shift(value->items[i], false, resolver->shifted);
    *copy = *value;
    copy->type = type_map_dims(value->graph->model, graft_value_type(value), shift, resolver->shifted);
    copy->items = value->items ? items : NULL;
    return copy;
}

static bool is_untried(const struct resolver *resolver, graft_dim dim)
{
    return graft_dim_form_of(dim) == GRAFT_DIM_DERIVED && !g_hash_table_contains(resolver->shifted, dim.expr);
}

static void learn(struct resolver *resolver, const graft_value *output, const graft_type *found)
{
    for (int axis = 0; axis < graft_value_rank(output); axis++) {
        graft_dim symbol = graft_value_dim(output, axis);
        if (!is_untried(resolver, symbol))
            continue;
        graft_dim *dim = g_new(graft_dim, 1);
        *dim = graft_type_rank(found) == graft_value_rank(output) ? graft_type_dims(found)[axis] : graft_dim_unknown();
        basis_define(resolver->basis, symbol, dim_substitute(*dim, shift_back, NULL));
        if (graft_dim_is_unknown(*dim))
            *dim = symbol;
        g_hash_table_insert(resolver->shifted, (void *)symbol.expr, dim);
    }
}

static void infer_shifted(struct resolver *resolver, const graft_node *node)
{
    graft_node copy = *node;
    g_autofree graft_use *inputs = g_new0(graft_use, node->input_count + 1);
    copy.inputs = inputs;
    copy.owns_details = false;
    graft_call call;
    call_init(&call, &copy);
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            inputs[i].value = shift_value(resolver, &call, node->inputs[i].value);
    if (node->definition && !node->details->fault && !node->details->body_count && !call.failure)
        call_infer(&call);
    for (int i = 0; i < node->output_count; i++)
        learn(resolver, node->outputs[i], call.results[i].type);
    call_clear(&call);
}

static void resolve_graph(struct resolver *resolver, const graft_graph *graph)
{
    FOR_EACH_NODE(node, graph) {
        for (int i = 0; i < node->details->body_count; i++)
            resolve_graph(resolver, node->details->bodies[i]);
        if (graft_node_expansion(node))
            resolve_graph(resolver, node->details->expansion);
        for (int i = 0; i < node->output_count; i++)
            for (int axis = 0; axis < graft_value_rank(node->outputs[i]); axis++)
                if (is_untried(resolver, graft_value_dim(node->outputs[i], axis)))
                    infer_shifted(resolver, node);
    }
}

/* Exporters have names such as "past + 1", and "-1" for an axis without one. The caller frees the result. */
static char *name_in_formulas(const char *given, const graft_value *input, int axis)
{
    if (!given || !given[strspn(given, "0123456789+-. ")])
        return g_strdup_printf("%s[%d]", input->name, axis);
    return g_strdup_printf(strpbrk(given, " +-*/,()[]") ? "(%s)" : "%s", given);
}

struct basis *basis_of_model(graft_model *model)
{
    model_infer(model);
    struct basis *basis = basis_new();
    for (guint i = 0; i < model->main->inputs->len; i++) {
        const graft_value *input = model->main->inputs->pdata[i];
        for (int axis = 0; axis < graft_value_rank(input); axis++) {
            graft_dim dim = graft_value_dim(input, axis);
            if (graft_dim_form_of(dim) != GRAFT_DIM_INPUT)
                continue;
            g_autofree char *name = name_in_formulas(dim.expr->name, input, axis);
            basis_define(basis, dim, dim_named(basis->shapes, name));
        }
    }
    g_autoptr(GHashTable) shifted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    bool may_infer_more = model->may_infer_more;
    if (model->shapes->has_derived)
        resolve_graph(&(struct resolver){basis, shifted}, model->main);
    model->may_infer_more = may_infer_more;
    return basis;
}
