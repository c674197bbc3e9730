/* Equalities between the axes of a model's inputs, from what its nodes require in order to run.
 *
 * Two symbols x and y are equal if a node requires x + c = y + c. They are also equal if their ratio can be nothing but
 * 1, which is how a Reshape to [batch, y, -1, size] of [batch, x, features] ties them: its -1 is heads * x / y, and the
 * nodes that follow accept only certain numbers of heads. */
#include "core/ir/infer/infer.h"
#include "core/ir/op/call.h"

/* factor * symbol, for a symbol of an input. */
struct multiple {
    double factor;
    graft_dim symbol;
};

/* The dim without its constant factor, which goes into `factor`. */
static graft_dim without_factor(graft_dim dim, double *factor)
{
    bool has_factor = graft_dim_form_of(dim) == GRAFT_DIM_PRODUCT && graft_dim_operand_count(dim) == 2 &&
                      graft_dim_is_static(graft_dim_operand(dim, 0));
    *factor = has_factor ? (double)graft_dim_operand(dim, 0).size : 1;
    return has_factor ? graft_dim_operand(dim, 1) : dim;
}

static bool read_multiple(graft_dim dim, struct multiple *found)
{
    found->symbol = without_factor(dim, &found->factor);
    return graft_dim_form_of(found->symbol) == GRAFT_DIM_INPUT;
}

/* Whether the dim is k*x - k*y. */
static bool read_difference(graft_dim dim, struct multiple *x, struct multiple *y)
{
    return graft_dim_form_of(dim) == GRAFT_DIM_SUM && graft_dim_operand_count(dim) == 2 &&
           read_multiple(graft_dim_operand(dim, 0), x) && read_multiple(graft_dim_operand(dim, 1), y) &&
           x->factor == -y->factor;
}

/* Whether the dim is c * (k*x / (m*y)). The factor c is taken into x. */
static bool read_ratio(graft_dim dim, graft_dim *quotient, struct multiple *x, struct multiple *y)
{
    double factor;
    *quotient = without_factor(dim, &factor);
    if (graft_dim_form_of(*quotient) != GRAFT_DIM_QUOTIENT || !read_multiple(graft_dim_operand(*quotient, 0), x) ||
        !read_multiple(graft_dim_operand(*quotient, 1), y))
        return false;
    x->factor *= factor;
    return true;
}

/* Brings a constraint to a form that the solver uses: a difference that is 0, a quotient that is exact, or a ratio
 * with the number that it must match. False if it has none. */
static bool normalize(struct dim_constraint *constraint)
{
    graft_dim a = constraint->a, b = constraint->b, quotient;
    struct multiple x, y;
    if (constraint->relation == GRAFT_DIMS_DIVIDE) {
        constraint->a = graft_dim_div(a, b);
        return read_ratio(constraint->a, &quotient, &x, &y);
    }
    if (a.expr && b.expr) {
        constraint->a = constraint->relation == GRAFT_DIMS_EQUAL ? graft_dim_sub(a, b) : graft_dim_unknown();
        constraint->b = graft_dim_of(0);
        return read_difference(constraint->a, &x, &y);
    }
    constraint->a = a.expr ? a : b;
    constraint->b = a.expr ? b : a;
    return constraint->b.size > 1 && read_ratio(constraint->a, &quotient, &x, &y);
}

void graft_call_require(graft_call *call, graft_dim_relation relation, graft_dim a, graft_dim b)
{
    graft_model *model = node_model(call->node);
    struct dim_constraint constraint = {call->node, relation, a, b};
    if (a.expr == b.expr || call->node->graph != model->main || !normalize(&constraint))
        return;
    model->may_infer_more = true;
    if (model->constraints)
        g_array_append_val(model->constraints, constraint);
}

/* A runtime need not run the others. */
static GHashTable *nodes_that_outputs_need(const graft_graph *graph)
{
    GHashTable *needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    node_reads(graph->sink, reads);
    while (reads->len) {
        const graft_value *value = g_ptr_array_steal_index_fast(reads, reads->len - 1);
        if (value->producer && g_hash_table_add(needed, value->producer))
            node_reads(value->producer, reads);
    }
    return needed;
}

struct solver {
    GHashTable *parents; /* union-find over symbols */
    GHashTable *exact;   /* the quotients that leave no remainder */
    GHashTable *least;   /* by x - y: the least k / m among the exact quotients k*x / (m*y) */
};

static graft_dim representative(graft_dim dim, bool contained, const void *parents)
{
    (void)contained;
    graft_dim root = dim;
    for (const struct graft_expr *parent; (parent = g_hash_table_lookup((GHashTable *)parents, root.expr));)
        root.expr = parent;
    if (root.expr != dim.expr)
        g_hash_table_insert((GHashTable *)parents, (void *)dim.expr, (void *)root.expr);
    return root;
}

static void unite(const struct solver *solver, graft_dim x, graft_dim y)
{
    x = representative(x, false, solver->parents);
    y = representative(y, false, solver->parents);
    if (x.expr != y.expr)
        g_hash_table_insert(solver->parents, (void *)y.expr, (void *)x.expr);
}

static void *pair_of(struct multiple x, struct multiple y)
{
    return (void *)graft_dim_sub(x.symbol, y.symbol).expr;
}

static void note_exact(const struct solver *solver, const struct dim_constraint *constraint)
{
    graft_dim quotient;
    struct multiple x, y;
    if (constraint->relation != GRAFT_DIMS_DIVIDE || !read_ratio(constraint->a, &quotient, &x, &y))
        return;
    g_hash_table_add(solver->exact, (void *)quotient.expr);
    double factor = x.factor / y.factor;
    const double *least = g_hash_table_lookup(solver->least, pair_of(x, y));
    if (!least || factor < *least)
        g_hash_table_insert(solver->least, pair_of(x, y), g_memdup2(&factor, sizeof factor));
}

static void solve(const struct solver *solver, const struct dim_constraint *constraint)
{
    graft_dim quotient;
    struct multiple x, y;
    if (read_difference(constraint->a, &x, &y)) {
        unite(solver, x.symbol, y.symbol);
        return;
    }
    double number = (double)constraint->b.size;
    if (constraint->relation == GRAFT_DIMS_DIVIDE || !read_ratio(constraint->a, &quotient, &x, &y) ||
        !g_hash_table_contains(solver->exact, quotient.expr) || x.factor != y.factor * number)
        return;
    /* An extent that broadcasts may also be 1, unless a smaller exact quotient would then be a fraction. */
    const double *least = g_hash_table_lookup(solver->least, pair_of(x, y));
    if (constraint->relation == GRAFT_DIMS_EQUAL || *least < number)
        unite(solver, x.symbol, y.symbol);
}

bool unite_input_dims(graft_model *model, const GArray *constraints)
{
    if (!constraints->len)
        return false;
    g_autoptr(GHashTable) needed = nodes_that_outputs_need(model->main);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) exact = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) least = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int round = 0; round < 2; round++)
        for (guint i = 0; i < constraints->len; i++) {
            const struct dim_constraint *each = &g_array_index(constraints, struct dim_constraint, i);
            if (g_hash_table_contains(needed, each->node) && !each->node->details->fault && !each->node->foreign)
                (round == 0 ? note_exact : solve)(&(struct solver){parents, exact, least}, each);
        }
    for (guint i = 0; i < model->main->inputs->len; i++) {
        graft_value *input = model->main->inputs->pdata[i];
        input->type = type_map_dims(model, input->type, representative, parents);
    }
    return g_hash_table_size(parents) > 0;
}
