/* Asking ops for their multiply-adds, and summing those over bodies and functions. */
#include "core/ir/cost/cost.h"
#include "core/ir/op/call.h"
#include "core/ir/op/signature.h"

/* With `body` NULL the op is asked for multiply-adds, and else for that body's runs. */
static graft_dim ask_op(const graft_node *node, const graft_graph *body)
{
    if (graft_node_fault(node))
        return graft_dim_unknown();
    const graft_op *op = node->definition->op;
    struct unknown_attr *unknown = &node_model(node)->unknown_attr, outer = *unknown;
    unknown->node = NULL;
    graft_call call;
    call_init(&call, (graft_node *)node);
    graft_dim count = body ? op->count_runs(&call, body) : op->count_multiply_adds(&call);
    bool is_sound = !call.failure && !unknown->node && count.size >= 0;
    call_clear(&call);
    *unknown = outer;
    return is_sound ? count : graft_dim_unknown();
}

graft_dim graft_node_multiply_adds(const graft_node *node)
{
    if (!node || !node->definition)
        return graft_node_function(node) ? graft_dim_of(0) : graft_dim_unknown();
    const graft_op *op = node->definition->op;
    if (op->count_multiply_adds)
        return ask_op(node, NULL);
    return op->flags & GRAFT_OP_WEIGHTED_SUM ? graft_dim_unknown() : graft_dim_of(0);
}

graft_dim body_runs(const graft_node *node, const graft_graph *body)
{
    return node->definition && node->definition->op->count_runs ? ask_op(node, body) : graft_dim_unknown();
}

static void add_graph(struct basis *basis, struct amount *sum, const graft_graph *graph)
{
    FOR_EACH_NODE(node, graph)
        add_multiply_adds(basis, sum, node);
}

static void add_bodies(struct basis *basis, struct amount *sum, const graft_node *node)
{
    struct amount cheapest = {0};
    int branches = 0;
    for (int i = 0; i < node->details->body_count; i++) {
        graft_dim runs = body_runs(node, node->details->bodies[i]);
        if (graft_dim_is(runs, 0))
            continue;
        struct amount body = {0};
        add_graph(basis, &body, node->details->bodies[i]);
        if (!graft_node_has_trait(node, GRAFT_OP_BRANCHES))
            amount_add_product(basis, sum, &body, runs);
        else if (branches++)
            amount_lower_to(basis, &cheapest, &body);
        else
            cheapest = body;
    }
    amount_add_product(basis, sum, &cheapest, graft_dim_of(1));
}

void add_multiply_adds(struct basis *basis, struct amount *sum, const graft_node *node)
{
    amount_add(basis, sum, graft_node_multiply_adds(node), 1);
    if (node->details->body_count)
        add_bodies(basis, sum, node);
    if (!node->details->function || node->definition)
        return;
    if (graft_node_expansion(node))
        add_graph(basis, sum, node->details->expansion);
    else
        sum->is_lower_bound = true;
}
