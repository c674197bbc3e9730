/* What can be proven about dims, for all sizes from 0 up: by bounds first, then by taking atoms apart. */
#include "core/base/shape/expr.h"

/* The steps that one proof may take, which also bounds its recursion. */
enum { PROOF_STEPS = 32 };

static const struct bounds unbounded = {INT64_MIN, INT64_MAX};

static bool is_infinite(int64_t bound)
{
    return bound == INT64_MIN || bound == INT64_MAX;
}

/* A bound that overflowed towards the inside is finite again, so that "no bound" is only ever on its own side. */
static struct bounds between(int64_t low, int64_t high)
{
    return (struct bounds){MIN(low, INT64_MAX - 1), MAX(high, INT64_MIN + 1)};
}

static int64_t add_ends(int64_t a, int64_t b)
{
    int64_t sum;
    if (is_infinite(a) || is_infinite(b))
        return is_infinite(a) ? a : b;
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static int64_t multiply_ends(int64_t a, int64_t b)
{
    int64_t product;
    if (a == 0 || b == 0)
        return 0;
    if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
    return product;
}

static struct bounds multiply_bounds(struct bounds a, struct bounds b)
{
    struct bounds result = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t product = multiply_ends(corner & 1 ? a.low : a.high, corner & 2 ? b.low : b.high);
        result = (struct bounds){MIN(result.low, product), MAX(result.high, product)};
    }
    return between(result.low, result.high);
}

static struct bounds divide_bounds(struct bounds a, struct bounds b)
{
    if (b.low < 0)
        return unbounded;
    int64_t least = MAX(b.low, 1), most = MAX(b.high, 1);
    if (!is_infinite(a.low))
        a.low = floor_divide(a.low, a.low < 0 ? least : most);
    if (!is_infinite(a.high))
        a.high = floor_divide(a.high, a.high < 0 ? most : least);
    return between(a.low, a.high);
}

/* What holds for all sizes of its symbols. */
static struct bounds dim_bounds(graft_dim dim)
{
    return dim.expr ? dim.expr->bounds : between(dim.size, dim.size);
}

static struct bounds bounds_given(graft_dim dim, const expr *one)
{
    return dim.expr && one ? expr_bounds(dim.expr, one) : dim_bounds(dim);
}

static struct bounds sum_bounds(const struct term *terms, int count, const expr *one)
{
    struct bounds sum = {0, 0};
    for (int i = 0; i < count; i++) {
        struct bounds product = between(terms[i].coefficient, terms[i].coefficient);
        for (int j = 0; j < terms[i].degree; j++)
            product = multiply_bounds(product, bounds_given(dim_from(terms[i].factors[j]), one));
        sum = between(add_ends(sum.low, product.low), add_ends(sum.high, product.high));
    }
    return sum;
}

/* A product of integers is 1 only if each is 1 or -1. */
static bool is_one_with(const expr *e, const expr *one)
{
    if (!one || one->form != GRAFT_DIM_PRODUCT || e == one)
        return e == one;
    struct term product = one->terms[0];
    return expr_is_symbol(e) && term_remove_factor(&product, e);
}

struct bounds expr_bounds(const expr *e, const expr *one)
{
    if (is_one_with(e, one))
        return (struct bounds){1, 1};
    if (expr_is_symbol(e))
        return (struct bounds){0, INT64_MAX};
    if (expr_is_polynomial(e))
        return sum_bounds(e->terms, e->term_count, one);
    struct bounds a = bounds_given(e->operands[0], one), b = bounds_given(e->operands[1], one);
    switch (e->form) {
    case GRAFT_DIM_QUOTIENT:
        return divide_bounds(a, b);
    case GRAFT_DIM_MIN:
        return between(MIN(a.low, b.low), MIN(a.high, b.high));
    case GRAFT_DIM_MAX:
        return between(MAX(a.low, b.low), MAX(a.high, b.high));
    default:
        return between(MIN(a.low, b.low), MAX(a.high, b.high));
    }
}

/* A polynomial as slope * atom + rest. */
struct split {
    struct polynomial slope, rest;
    int *steps;
};

static bool never_negative(const struct polynomial *p, int *steps);

static const expr *tallest_atom(const struct polynomial *p)
{
    const expr *tallest = NULL;
    for (int i = 0; i < p->count; i++)
        for (int j = 0; j < p->terms[i].degree; j++)
            if (p->terms[i].factors[j]->height > (tallest ? tallest->height : 0))
                tallest = p->terms[i].factors[j];
    return tallest;
}

/* Proves slope * (value + offset) + scale * rest > -scale: the claim for an atom of (value + offset) / scale. */
static bool holds_at(const struct split *split, graft_dim value, int64_t offset, int64_t scale)
{
    struct polynomial claim, factor;
    polynomial_set(&claim, graft_dim_of(scale - 1));
    polynomial_set(&factor, graft_dim_of(scale));
    polynomial_add_product(&claim, &factor, &split->rest);
    polynomial_set(&factor, value);
    polynomial_add(&factor, graft_dim_of(offset), 1);
    polynomial_add_product(&claim, &factor, &split->slope);
    return never_negative(&claim, split->steps);
}

static bool holds_for_atom(const struct split *split, const expr *atom)
{
    struct bounds slope = sum_bounds(split->slope.terms, split->slope.count, NULL);
    bool rises = slope.low >= 0, falls = slope.high <= 0;
    graft_dim a = atom->operands[0], b = atom->operands[1];
    if (atom->form == GRAFT_DIM_QUOTIENT && !b.expr)
        return (rises || falls) && holds_at(split, a, rises ? 1 - b.size : 0, b.size);
    if (atom->form == GRAFT_DIM_QUOTIENT)
        return falls && dim_bounds(a).low >= 0 && dim_bounds(b).low >= 0 && holds_at(split, a, 0, 1);
    if ((atom->form == GRAFT_DIM_MIN && falls) || (atom->form == GRAFT_DIM_MAX && rises))
        return holds_at(split, a, 0, 1) || holds_at(split, b, 0, 1);
    return holds_at(split, a, 0, 1) && holds_at(split, b, 0, 1);
}

static bool never_negative(const struct polynomial *p, int *steps)
{
    if (p->failed)
        return false;
    struct bounds bounds = sum_bounds(p->terms, p->count, NULL);
    const expr *atom = tallest_atom(p);
    if (bounds.low >= 0 || bounds.high < 0 || !atom || --*steps < 0)
        return bounds.low >= 0;

    g_autofree struct split *split = g_new(struct split, 1);
    split->steps = steps;
    polynomial_clear(&split->slope);
    polynomial_clear(&split->rest);
    for (int i = 0; i < p->count; i++) {
        struct term term = p->terms[i];
        polynomial_add_term(term_remove_factor(&term, atom) ? &split->slope : &split->rest, &term);
    }
    return holds_for_atom(split, atom);
}

/* Proves a + gap <= b. */
static bool is_below(graft_dim a, graft_dim b, int64_t gap)
{
    struct polynomial difference;
    polynomial_set(&difference, b);
    polynomial_add(&difference, a, -1);
    polynomial_add(&difference, graft_dim_of(gap), -1);
    int steps = PROOF_STEPS;
    return never_negative(&difference, &steps);
}

bool graft_dim_equal(graft_dim a, graft_dim b)
{
    return a.expr == b.expr && a.size == b.size && !graft_dim_is_unknown(a);
}

bool graft_dim_at_most(graft_dim a, graft_dim b)
{
    if (!a.expr && !b.expr)
        return a.size <= b.size;
    if (graft_dim_is_unknown(a) || graft_dim_is_unknown(b))
        return false;
    return a.expr == b.expr || graft_dim_is(a, INT64_MIN) || graft_dim_is(b, INT64_MAX) || is_below(a, b, 0);
}

bool graft_dim_differ(graft_dim a, graft_dim b)
{
    if (a.expr == b.expr)
        return a.size != b.size;
    struct polynomial difference;
    polynomial_set(&difference, a);
    polynomial_add(&difference, b, -1);
    if (difference.failed)
        return false;
    /* 2*n - 2*m + 1 is never 0, as its constant is no multiple of what the other terms share. */
    if (polynomial_content(&difference, 0, 0) != polynomial_content(&difference, 0, 1))
        return true;
    return is_below(a, b, 1) || is_below(b, a, 1);
}
