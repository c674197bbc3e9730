/* Arithmetic on dims, which brings each result to the normal form. */
#include "core/base/shape/expr.h"

#include <stdlib.h>

static graft_dim add_scaled(graft_dim a, graft_dim b, int64_t scale)
{
    struct polynomial sum;
    polynomial_set(&sum, a);
    polynomial_add(&sum, b, scale);
    return dim_intern(&sum);
}

graft_dim graft_dim_add(graft_dim a, graft_dim b)
{
    if (a.expr || b.expr)
        return add_scaled(a, b, 1);
    return __builtin_add_overflow(a.size, b.size, &a.size) ? graft_dim_unknown() : a;
}

graft_dim graft_dim_sub(graft_dim a, graft_dim b)
{
    if (a.expr || b.expr)
        return add_scaled(a, b, -1);
    return __builtin_sub_overflow(a.size, b.size, &a.size) ? graft_dim_unknown() : a;
}

graft_dim graft_dim_mul(graft_dim a, graft_dim b)
{
    if (!a.expr && !b.expr)
        return __builtin_mul_overflow(a.size, b.size, &a.size) ? graft_dim_unknown() : a;
    if (graft_dim_is(a, 1) || graft_dim_is(b, 1))
        return a.expr ? a : b;
    struct polynomial left, right, product;
    polynomial_set(&left, a);
    polynomial_set(&right, b);
    polynomial_clear(&product);
    polynomial_add_product(&product, &left, &right);
    return dim_intern(&product);
}

/* Quotients */

static graft_dim divide_by_number(graft_dim a, int64_t divisor);

/* For a positive divisor. A term that becomes 0 must be the last. */
static void divide_coefficients(struct polynomial *p, int64_t divisor)
{
    for (int i = 0; i < p->count; i++)
        p->terms[i].coefficient /= divisor;
    if (p->count && p->terms[p->count - 1].coefficient == 0)
        p->count--;
}

/* Every coefficient of `rest` lies between 0 and the divisor. */
static graft_dim divide_remainder(struct polynomial *rest, int64_t divisor)
{
    if (rest->count == 0 || rest->terms[0].degree == 0)
        return graft_dim_of(0);
    int64_t shared = polynomial_content(rest, divisor, 1);
    divide_coefficients(rest, shared);
    divisor /= shared;

    /* (x/m + y) / k = (x + m*y) / (m*k) */
    graft_dim dividend = dim_intern(rest);
    for (int i = 0; i < rest->count; i++) {
        const expr *inner = rest->terms[i].degree == 1 ? rest->terms[i].factors[0] : NULL;
        int64_t both;
        if (!inner || rest->terms[i].coefficient != 1 || inner->form != GRAFT_DIM_QUOTIENT || inner->operands[1].expr ||
            __builtin_mul_overflow(divisor, inner->operands[1].size, &both))
            continue;
        graft_dim others = graft_dim_sub(dividend, dim_from(inner));
        return divide_by_number(add_scaled(inner->operands[0], others, inner->operands[1].size), both);
    }
    if (!dividend.expr)
        return graft_dim_of(floor_divide(dividend.size, divisor));
    return dim_intern_atom(GRAFT_DIM_QUOTIENT, dividend, graft_dim_of(divisor));
}

/* (k*q + r) / k = q + r/k, for a positive k. */
static graft_dim divide_by_number(graft_dim a, int64_t divisor)
{
    if (!a.expr)
        return graft_dim_of(floor_divide(a.size, divisor));
    if (graft_dim_is_unknown(a) || divisor == 1)
        return a;
    struct polynomial whole, rest;
    polynomial_clear(&whole);
    polynomial_clear(&rest);
    for (int i = 0; i < a.expr->term_count; i++) {
        struct term term = a.expr->terms[i];
        int64_t coefficient = term.coefficient, left = coefficient % divisor;
        term.coefficient = floor_divide(coefficient, divisor);
        polynomial_add_term(&whole, &term);
        term.coefficient = left < 0 ? left + divisor : left;
        polynomial_add_term(&rest, &term);
    }
    polynomial_add(&whole, divide_remainder(&rest, divisor), 1);
    return dim_intern(&whole);
}

/* Divides both by each atom that is a factor of all their terms. */
static void cancel_atoms(struct polynomial *a, struct polynomial *b)
{
    struct term candidates = b->terms[0];
    for (int i = 0; i < candidates.degree; i++) {
        struct polynomial atom, new_a, new_b;
        polynomial_set(&atom, dim_from(candidates.factors[i]));
        if (polynomial_divide(&new_a, a, &atom) && polynomial_divide(&new_b, b, &atom)) {
            *a = new_a;
            *b = new_b;
        }
    }
}

static graft_dim divide_by_expression(graft_dim a, graft_dim b)
{
    struct polynomial dividend, divisor, quotient;
    polynomial_set(&dividend, a);
    polynomial_set(&divisor, b);
    if (dividend.failed || divisor.failed)
        return graft_dim_unknown();

    struct polynomial primitive = divisor;
    int64_t content = polynomial_content(&divisor, 0, 0);
    divide_coefficients(&primitive, content);
    if (polynomial_divide(&quotient, &dividend, &primitive))
        return divide_by_number(dim_intern(&quotient), content);

    int64_t shared = polynomial_content(&dividend, content, 0);
    divide_coefficients(&dividend, shared);
    divide_coefficients(&divisor, shared);
    cancel_atoms(&dividend, &divisor);
    a = dim_intern(&dividend);
    b = dim_intern(&divisor);
    return b.expr ? dim_intern_atom(GRAFT_DIM_QUOTIENT, a, b) : graft_dim_div(a, b);
}

graft_dim graft_dim_div(graft_dim a, graft_dim b)
{
    if (b.expr)
        return divide_by_expression(a, b);
    if (b.size == 0 || b.size == INT64_MIN)
        return graft_dim_unknown();
    return b.size > 0 ? divide_by_number(a, b.size) : divide_by_number(graft_dim_sub(graft_dim_of(0), a), -b.size);
}

/* Minima, maxima and broadcasts: each is a sorted chain over a set of dims, none of which decides for another. */

struct choice {
    graft_dim_form form;
    int count;
    graft_dim members[2 * (MAX_HEIGHT + 1)];
};

/* Extents that broadcast are equal or 1. So `a` is the result unless it can be 1 where `b` is not. */
static bool wins_broadcast(graft_dim a, graft_dim b)
{
    if (graft_dim_is(b, 1) || graft_dim_equal(a, b) || graft_dim_differ(a, graft_dim_of(1)))
        return true;
    if (!a.expr || !b.expr || graft_dim_is_unknown(a) || graft_dim_is_unknown(b))
        return false;
    struct bounds there = expr_bounds(b.expr, a.expr);
    return there.low >= 1 && (there.high == 1 || graft_dim_at_most(b, a));
}

static bool wins(graft_dim_form form, graft_dim a, graft_dim b)
{
    if (form == GRAFT_DIM_BROADCAST)
        return wins_broadcast(a, b);
    return form == GRAFT_DIM_MIN ? graft_dim_at_most(a, b) : graft_dim_at_most(b, a);
}

static void add_member(struct choice *choice, graft_dim dim)
{
    for (int i = 0; i < choice->count; i++)
        if (wins(choice->form, choice->members[i], dim))
            return;
    int kept = 0;
    for (int i = 0; i < choice->count; i++)
        if (!wins(choice->form, dim, choice->members[i]))
            choice->members[kept++] = choice->members[i];
    choice->members[kept] = dim;
    choice->count = kept + 1;
}

static void add_members(struct choice *choice, graft_dim chain)
{
    for (; chain.expr && chain.expr->form == choice->form; chain = chain.expr->operands[0])
        add_member(choice, chain.expr->operands[1]);
    add_member(choice, chain);
}

static int compare_members(const void *a, const void *b)
{
    return dim_compare(*(const graft_dim *)a, *(const graft_dim *)b);
}

static graft_dim choose(graft_dim_form form, graft_dim a, graft_dim b)
{
    if (wins(form, a, b))
        return a;
    if (wins(form, b, a))
        return b;
    if (graft_dim_is_unknown(a) || graft_dim_is_unknown(b))
        return graft_dim_unknown();
    struct choice choice = {.form = form};
    add_members(&choice, a);
    add_members(&choice, b);
    qsort(choice.members, choice.count, sizeof *choice.members, compare_members);
    graft_dim chain = choice.members[0];
    for (int i = 1; i < choice.count; i++)
        chain = dim_intern_atom(form, chain, choice.members[i]);
    return chain;
}

graft_dim graft_dim_min(graft_dim a, graft_dim b)
{
    return choose(GRAFT_DIM_MIN, a, b);
}

graft_dim graft_dim_max(graft_dim a, graft_dim b)
{
    return choose(GRAFT_DIM_MAX, a, b);
}

graft_dim graft_dim_broadcast(graft_dim a, graft_dim b)
{
    /* A number is the better answer even where the other extent cannot be 1 either. */
    if (!a.expr)
        return a.size == 1 ? b : a;
    if (!b.expr)
        return b.size == 1 ? a : b;
    return dim_cost(b) < dim_cost(a) ? choose(GRAFT_DIM_BROADCAST, b, a) : choose(GRAFT_DIM_BROADCAST, a, b);
}

graft_dim dim_substitute(graft_dim dim, graft_dim (*replace)(graft_dim symbol, const void *data), const void *data)
{
    static graft_dim (*const combine[])(graft_dim, graft_dim) = {
        [GRAFT_DIM_SUM] = graft_dim_add, [GRAFT_DIM_PRODUCT] = graft_dim_mul, [GRAFT_DIM_QUOTIENT] = graft_dim_div,
        [GRAFT_DIM_MIN] = graft_dim_min, [GRAFT_DIM_MAX] = graft_dim_max,     [GRAFT_DIM_BROADCAST] = graft_dim_max,
    };
    if (!graft_dim_operand_count(dim))
        return dim.expr && expr_is_symbol(dim.expr) ? replace(dim, data) : dim;
    graft_dim result = dim_substitute(graft_dim_operand(dim, 0), replace, data);
    for (int i = 1; i < graft_dim_operand_count(dim); i++)
        result = combine[dim.expr->form](result, dim_substitute(graft_dim_operand(dim, i), replace, data));
    return result;
}
