/* Einsum, as a chain of matrix products from left to right. */
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Labels are ASCII letters. The axes of an ellipsis take the codes below GRAFT_MAX_RANK, aligned at the end. */
enum { LABELS = 128 };

typedef struct term {
    int rank;
    unsigned char labels[GRAFT_MAX_RANK];
} term;

typedef struct equation {
    int operand_count;
    term *operands, result;
    int uses[LABELS];
    graft_dim extents[LABELS];
} equation;

static void append_label(graft_call *call, term *t, int label)
{
    if (t->rank == GRAFT_MAX_RANK)
        graft_call_fail(call, "the equation needs more than %d axes at once", GRAFT_MAX_RANK);
    else
        t->labels[t->rank++] = (unsigned char)label;
}

static bool has_label(const term *t, int label)
{
    return memchr(t->labels, label, t->rank) != NULL;
}

static term parse_term(graft_call *call, const char *text, int ellipsis_rank)
{
    term t = {0};
    const char *ellipsis = strstr(text, "...");
    for (const char *at = text; *at; at++) {
        if (at == ellipsis) {
            for (int label = GRAFT_MAX_RANK - ellipsis_rank; label < GRAFT_MAX_RANK; label++)
                append_label(call, &t, label);
            at += 2;
        } else if (g_ascii_isalpha(*at)) {
            append_label(call, &t, *at);
        } else if (*at != ' ') {
            graft_call_fail(call, "the term \"%s\" holds more than letters and one ellipsis", text);
        }
    }
    return t;
}

/* False also where the operand's rank is needed and unknown. */
static bool parse_operand(graft_call *call, const char *text, int input, equation *e)
{
    int named = parse_term(call, text, 0).rank, rank = kit_input_rank(call, input);
    bool is_open = strstr(text, "...") != NULL;
    if (!kit_expect_rank(call, input, named, is_open ? GRAFT_MAX_RANK : named) || (is_open && rank < 0))
        return false;
    term *t = &e->operands[input];
    *t = parse_term(call, text, rank - named);
    for (int axis = 0; axis < t->rank; axis++) {
        int label = t->labels[axis], first = (int)((unsigned char *)memchr(t->labels, label, t->rank) - t->labels);
        graft_dim own = kit_expect_equal(call, "sides of a diagonal", kit_input_dim(call, input, axis),
                                         kit_input_dim(call, input, first));
        int seen = e->uses[label]++ > 0;
        kit_broadcast_dims(call, &seen, &e->extents[label], 1, &own);
    }
    return !graft_call_failed(call);
}

static void parse_result(graft_call *call, const char *text, equation *e)
{
    int ellipsis_rank = 0;
    for (int label = 0; label < GRAFT_MAX_RANK; label++)
        ellipsis_rank += e->uses[label] > 0;
    e->result = parse_term(call, text ? text : "...", ellipsis_rank);
    for (int label = 'A'; !text && label <= 'z'; label++)
        if (e->uses[label] == 1)
            append_label(call, &e->result, label);
    for (int axis = 0; axis < e->result.rank; axis++) {
        int label = e->result.labels[axis];
        if (e->uses[label] == 0 || memchr(e->result.labels, label, axis))
            graft_call_fail(call, "the result's label %c is repeated or is in no operand", label);
    }
}

static bool parse_equation(graft_call *call, equation *e)
{
    const graft_node *node = graft_call_node(call);
    *e = (equation){.operand_count = graft_node_input_count(node)};
    e->operands = graft_call_scratch(call, e->operand_count, sizeof(term));
    g_autofree char *text = g_strdup(graft_node_string(node, "equation"));
    char *arrow = strstr(text, "->"), *rest = text;
    if (arrow)
        *arrow = '\0';
    int input = 0;
    for (; rest && input < e->operand_count && kit_input(call, input); input++)
        if (!e->operands || !parse_operand(call, strsep(&rest, ","), input, e))
            return false;
    if (rest || input < e->operand_count)
        graft_call_fail(call, "the equation does not have one term for each of the %d inputs", e->operand_count);
    parse_result(call, arrow ? arrow + 2 : NULL, e);
    return !graft_call_failed(call);
}

static void infer_einsum(graft_call *call)
{
    equation e;
    if (!parse_equation(call, &e))
        return;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < e.result.rank; axis++)
        dims[axis] = e.extents[e.result.labels[axis]];
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, e.result.rank, dims);
}

/* As the kernel goes: a label that only one factor has, and nothing later needs, is summed away before the product. */
static graft_dim count_einsum(graft_call *call)
{
    equation e;
    if (!parse_equation(call, &e))
        return graft_dim_unknown();
    graft_dim total = graft_dim_of(0);
    bool in_left[LABELS] = {0};
    for (int input = 0; input < e.operand_count; input++) {
        const term *right = &e.operands[input];
        for (int axis = 0; axis < right->rank; axis++)
            e.uses[right->labels[axis]]--;
        graft_dim products = graft_dim_of(input > 0);
        for (int label = 0; label < LABELS; label++) {
            bool in_right = has_label(right, label), stays = e.uses[label] > 0 || has_label(&e.result, label);
            bool is_shared = in_left[label] && in_right;
            in_left[label] = stays && (in_left[label] || in_right);
            if (is_shared || in_left[label])
                products = graft_dim_mul(products, e.extents[label]);
        }
        total = graft_dim_add(total, products);
    }
    return total;
}

/* A tensor of eight-byte elements, addressed by label. */
typedef struct factor {
    term term;
    int64_t strides[LABELS];
    const void *data;
} factor;

typedef struct contraction {
    graft_call *call;
    graft_dtype wide;
    equation equation;
} contraction;

static graft_ints term_shape(const contraction *c, const term *t, int64_t *extents)
{
    for (int axis = 0; axis < t->rank; axis++)
        extents[axis] = c->equation.extents[t->labels[axis]].size;
    return (graft_ints){extents, t->rank};
}

static int64_t term_count(const contraction *c, const term *t)
{
    int64_t extents[GRAFT_MAX_RANK];
    return element_count(term_shape(c, t, extents));
}

/* The strides of a repeated label add up, which walks the diagonal. */
static factor factor_of(term t, graft_ints shape, const void *data)
{
    factor f = {.term = t, .data = data};
    int64_t strides[GRAFT_MAX_RANK];
    kit_dense_strides(shape, strides);
    for (int axis = 0; axis < t.rank; axis++)
        f.strides[t.labels[axis]] += shape.items[axis] == 1 ? 0 : strides[axis];
    return f;
}

static term joined(graft_call *call, term first, const term *second)
{
    for (int axis = 0; axis < second->rank; axis++)
        if (!has_label(&first, second->labels[axis]))
            append_label(call, &first, second->labels[axis]);
    return first;
}

/* Adds a factor to the dense tensor `out`, summing over the labels that `order` lacks. */
static void *add_rearranged(const contraction *c, const factor *f, term order, void *out)
{
    term all = joined(c->call, order, &f->term);
    if (graft_call_failed(c->call))
        return NULL;
    int64_t extents[GRAFT_MAX_RANK], strides[GRAFT_MAX_RANK];
    graft_ints shape = term_shape(c, &all, extents);
    for (int axis = 0; axis < all.rank; axis++)
        strides[axis] = f->strides[all.labels[axis]];
    kit_walk w;
    kit_walk_start(&w, shape);
    kit_walk_add_strided(&w, 0, strides);
    int64_t kept = kit_shape_product(shape, 0, order.rank), summed = kit_shape_product(shape, order.rank, all.rank);
    for (int64_t i = 0; i < kept; i++)
        for (int64_t k = 0; k < summed; k++, kit_walk_next(&w)) {
            if (c->wide == GRAFT_FLOAT64)
                ((double *)out)[i] += ((const double *)f->data)[w.at[0]];
            else
                ((uint64_t *)out)[i] += ((const uint64_t *)f->data)[w.at[0]];
        }
    return out;
}

static const double *rearranged(const contraction *c, const factor *f, term order)
{
    return add_rearranged(c, f, order, scratch_tensor(c->call, KIT_INTS(term_count(c, &order))));
}

/* Takes an input's labels off the count of uses, which leaves those that are still to come. */
static factor take_operand(contraction *c, int input)
{
    term t = c->equation.operands[input];
    for (int axis = 0; axis < t.rank; axis++)
        c->equation.uses[t.labels[axis]]--;
    return factor_of(t, kit_input_shape(c->call, input), graft_call_input(c->call, input, c->wide));
}

static factor contract(const contraction *c, const factor *left, const factor *right)
{
    graft_call *call = c->call;
    term batch = {0}, rows = {0}, columns = {0}, depth = {0};
    for (int label = 0; label < LABELS; label++) {
        bool in_left = has_label(&left->term, label), in_right = has_label(&right->term, label);
        bool stays = c->equation.uses[label] > 0 || has_label(&c->equation.result, label);
        if (in_left && in_right)
            append_label(call, stays ? &batch : &depth, label);
        else if (stays && (in_left || in_right))
            append_label(call, in_left ? &rows : &columns, label);
    }
    const double *a = rearranged(c, left, joined(call, joined(call, batch, &rows), &depth));
    const double *b = rearranged(c, right, joined(call, joined(call, batch, &depth), &columns));
    term result = joined(call, joined(call, batch, &rows), &columns);
    int64_t extents[GRAFT_MAX_RANK];
    graft_ints shape = term_shape(c, &result, extents);
    double *y = scratch_tensor(call, shape);
    if (!y)
        return *left;
    product_size size = {term_count(c, &rows), term_count(c, &columns), term_count(c, &depth)};
    products all = dense_products(size, double_factors(a), double_factors(b), y, term_count(c, &batch));
    add_wide_products(call, c->wide, &all);
    return factor_of(result, shape, y);
}

static bool add_magnitude(double element, void *sum)
{
    *(double *)sum += fabs(element);
    return true;
}

/* No partial sum passes the product of the operands' summed magnitudes. */
static void dispute_large_totals(graft_call *call, int operand_count)
{
    double bound = 1;
    for (int input = 0; input < operand_count; input++) {
        double sum = 0;
        graft_tensor_all(kit_input_tensor(call, input), add_magnitude, &sum);
        bound *= fmax(sum, 1);
    }
    if (bound > agreed_total_limit(graft_value_dtype(kit_input(call, 0))))
        graft_call_dispute(call, "runtimes differ on an integer total that may reach %g", bound);
}

static void compute_einsum(graft_call *call)
{
    contraction c = {.call = call, .wide = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)))};
    void *y = zeroed_output(call, 0, c.wide);
    if (!y || !parse_equation(call, &c.equation))
        return;
    for (int input = 0; input < c.equation.operand_count; input++)
        if (element_count(kit_input_shape(call, input)) == 0)
            return;
    if (c.wide != GRAFT_FLOAT64)
        dispute_large_totals(call, c.equation.operand_count);
    factor product = take_operand(&c, 0);
    for (int input = 1; input < c.equation.operand_count && !graft_call_failed(call); input++) {
        factor next = take_operand(&c, input);
        product = contract(&c, &product, &next);
    }
    add_rearranged(&c, &product, c.equation.result, y);
}

FAMILY(einsum, OP(Einsum, GRAFT_OP_WEIGHTED_SUM, infer_einsum, compute_einsum, .count_multiply_adds = count_einsum));
