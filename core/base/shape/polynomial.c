/* Arithmetic on polynomials. No coefficient is INT64_MIN, so each can be negated. */
#include "core/base/shape/expr.h"

#include <stdlib.h>
#include <string.h>

/* Graded lexicographic order, which multiplication preserves. Division relies on that. */
int term_compare(const struct term *a, const struct term *b)
{
    if (a->degree != b->degree)
        return b->degree - a->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return dim_compare(dim_from(a->factors[i]), dim_from(b->factors[i]));
    return 0;
}

bool term_remove_factor(struct term *term, const expr *atom)
{
    int at = 0;
    while (at < term->degree && term->factors[at] != atom)
        at++;
    if (at == term->degree)
        return false;
    for (term->degree--; at < term->degree; at++)
        term->factors[at] = term->factors[at + 1];
    return true;
}

static bool term_multiply(struct term *product, const struct term *a, const struct term *b)
{
    product->degree = a->degree + b->degree;
    if (product->degree > MAX_DEGREE || __builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient))
        return false;
    for (int i = 0, j = 0; i + j < product->degree;) {
        bool from_a =
            j == b->degree || (i < a->degree && dim_compare(dim_from(a->factors[i]), dim_from(b->factors[j])) <= 0);
        int at = i + j;
        product->factors[at] = from_a ? a->factors[i++] : b->factors[j++];
    }
    return true;
}

static bool term_divide(struct term *term, const struct term *divisor)
{
    if (term->coefficient % divisor->coefficient)
        return false;
    term->coefficient /= divisor->coefficient;
    for (int i = 0; i < divisor->degree; i++)
        if (!term_remove_factor(term, divisor->factors[i]))
            return false;
    return true;
}

void polynomial_clear(struct polynomial *p)
{
    p->count = 0;
    p->failed = false;
}

void polynomial_set(struct polynomial *p, graft_dim dim)
{
    polynomial_clear(p);
    polynomial_add(p, dim, 1);
}

void polynomial_add_term(struct polynomial *p, const struct term *term)
{
    if (p->failed || term->coefficient == 0)
        return;
    int at = p->count;
    while (at > 0 && term_compare(&p->terms[at - 1], term) >= 0)
        at--;
    struct term *place = p->terms + at;
    if (at < p->count && term_compare(place, term) == 0) {
        p->failed = __builtin_add_overflow(place->coefficient, term->coefficient, &place->coefficient) ||
                    place->coefficient == INT64_MIN;
        if (place->coefficient == 0)
            memmove(place, place + 1, (--p->count - at) * sizeof *place);
    } else if (p->count == MAX_TERMS || term->coefficient == INT64_MIN) {
        p->failed = true;
    } else {
        memmove(place + 1, place, (p->count++ - at) * sizeof *place);
        *place = *term;
    }
}

static void add_scaled_term(struct polynomial *p, struct term term, int64_t scale)
{
    p->failed |= __builtin_mul_overflow(term.coefficient, scale, &term.coefficient);
    polynomial_add_term(p, &term);
}

void polynomial_add(struct polynomial *p, graft_dim dim, int64_t scale)
{
    p->failed |= graft_dim_is_unknown(dim);
    if (!dim.expr)
        add_scaled_term(p, (struct term){.coefficient = dim.size}, scale);
    for (int i = 0; dim.expr && i < dim.expr->term_count; i++)
        add_scaled_term(p, dim.expr->terms[i], scale);
}

static void add_multiple(struct polynomial *p, const struct term *factor, const struct polynomial *other)
{
    for (int i = 0; i < other->count && !p->failed; i++) {
        struct term product = {0};
        p->failed = !term_multiply(&product, factor, &other->terms[i]);
        polynomial_add_term(p, &product);
    }
}

void polynomial_add_product(struct polynomial *p, const struct polynomial *a, const struct polynomial *b)
{
    p->failed |= a->failed || b->failed;
    for (int i = 0; i < a->count; i++)
        add_multiple(p, &a->terms[i], b);
}

int64_t polynomial_content(const struct polynomial *p, int64_t start, int least_degree)
{
    int64_t divisor = start;
    for (int i = 0; i < p->count && p->terms[i].degree >= least_degree; i++) {
        for (int64_t other = llabs(p->terms[i].coefficient); other;) {
            int64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

bool polynomial_divide(struct polynomial *quotient, const struct polynomial *a, const struct polynomial *b)
{
    struct polynomial rest = *a;
    polynomial_clear(quotient);
    while (rest.count && !rest.failed && !quotient->failed) {
        struct term leading = rest.terms[0];
        if (!term_divide(&leading, &b->terms[0]))
            return false;
        polynomial_add_term(quotient, &leading);
        leading.coefficient = -leading.coefficient;
        add_multiple(&rest, &leading, b);
    }
    return !rest.failed && !quotient->failed;
}
