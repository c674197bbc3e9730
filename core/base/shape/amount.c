#include "core/base/shape/amount.h"

#include <math.h>
#include <string.h>

/* An expression in the symbols of the basis, and where each of its terms lies in it. */
struct renamed {
    graft_dim dim;
    bool is_placed;
    int places[MAX_TERMS];
};

struct basis *basis_new(void)
{
    struct basis *basis = g_new(struct basis, 1); /* most of its tables are never used */
    basis->shapes = shapes_new();
    basis->renamed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    basis->count = 1; /* the constant term */
    basis->monomials[0] = (struct term){0};
    basis->typical[0] = 1;
    basis->divides[0][0] = false;
    return basis;
}

void basis_free(struct basis *basis)
{
    g_hash_table_unref(basis->renamed);
    shapes_free(basis->shapes);
    g_free(basis);
}

static struct renamed *note_renaming(struct basis *basis, graft_dim from, graft_dim to)
{
    struct renamed *renamed = g_new(struct renamed, 1);
    *renamed = (struct renamed){.dim = to};
    g_hash_table_insert(basis->renamed, (void *)from.expr, renamed);
    return renamed;
}

static graft_dim by_definition(graft_dim symbol, const void *data)
{
    const struct basis *basis = data;
    const struct renamed *renamed = g_hash_table_lookup(basis->renamed, symbol.expr);
    if (renamed)
        return renamed->dim;
    return symbol.expr->shapes == basis->shapes ? symbol : graft_dim_unknown();
}

void basis_define(struct basis *basis, graft_dim symbol, graft_dim meaning)
{
    if (!g_hash_table_contains(basis->renamed, symbol.expr))
        note_renaming(basis, symbol, dim_substitute(meaning, by_definition, basis));
}

static graft_dim by_size(graft_dim symbol G_GNUC_UNUSED, const void *size)
{
    return graft_dim_of(*(const int64_t *)size);
}

double value_at_size(graft_dim dim, int64_t size)
{
    return (double)dim_substitute(dim, by_size, &size).size;
}

static graft_dim by_successor(graft_dim symbol, const void *data G_GNUC_UNUSED)
{
    return graft_dim_add(symbol, graft_dim_of(1));
}

/* Whether `term` is `factor` times something that is at least 1 wherever all axes are. max(n - 1, 0) is not. */
static bool is_factor_of(const struct term *factor, struct term term)
{
    for (int i = 0; i < factor->degree; i++)
        if (!term_remove_factor(&term, factor->factors[i]))
            return false;
    for (int i = 0; i < term.degree; i++)
        if (!graft_dim_at_most(graft_dim_of(1), dim_substitute(dim_from(term.factors[i]), by_successor, NULL)))
            return false;
    return true;
}

int basis_place(struct basis *basis, const struct term *term)
{
    for (int i = 0; i < basis->count; i++)
        if (term_compare(&basis->monomials[i], term) == 0)
            return i;
    if (basis->count == MOST_MONOMIALS)
        return -1;
    int place = basis->count++;
    basis->monomials[place] = *term;
    basis->typical[place] = 1;
    basis->divides[place][place] = false;
    for (int i = 0; i < term->degree; i++)
        basis->typical[place] *= value_at_size(dim_from(term->factors[i]), TYPICAL_SIZE);
    for (int i = 0; i < place; i++) {
        basis->divides[i][place] = is_factor_of(&basis->monomials[i], *term);
        basis->divides[place][i] = is_factor_of(term, basis->monomials[i]);
    }
    return place;
}

static const struct renamed *look_up(struct basis *basis, graft_dim dim)
{
    struct renamed *renamed = g_hash_table_lookup(basis->renamed, dim.expr);
    if (!renamed)
        renamed = note_renaming(basis, dim, dim_substitute(dim, by_definition, basis));
    for (int i = 0; !renamed->is_placed && renamed->dim.expr && i < renamed->dim.expr->term_count; i++) {
        renamed->places[i] = basis_place(basis, &renamed->dim.expr->terms[i]);
        if (renamed->places[i] < 0)
            renamed->dim = graft_dim_unknown();
    }
    renamed->is_placed = true;
    return renamed;
}

void amount_add(struct basis *basis, struct amount *sum, graft_dim dim, double scale)
{
    const struct renamed *renamed = dim.expr ? look_up(basis, dim) : NULL;
    if (renamed)
        dim = renamed->dim;
    sum->is_lower_bound |= graft_dim_is_unknown(dim);
    sum->coefficients[0] += scale * (double)dim.size;
    for (int i = 0; dim.expr && i < dim.expr->term_count; i++)
        sum->coefficients[renamed->places[i]] += scale * (double)dim.expr->terms[i].coefficient;
}

void amount_add_product(struct basis *basis, struct amount *sum, const struct amount *amount, graft_dim dim)
{
    graft_dim factor = dim_substitute(dim, by_definition, basis);
    struct amount product = {0};
    for (int i = 0, count = basis->count; i < count; i++) {
        if (amount->coefficients[i] == 0)
            continue;
        graft_dim term = factor;
        for (int k = 0; k < basis->monomials[i].degree; k++)
            term = graft_dim_mul(term, dim_from(basis->monomials[i].factors[k]));
        amount_add(basis, &product, term, amount->coefficients[i]);
    }
    /* Without a negative term, the rest would be too much. */
    for (int i = 0; !product.is_lower_bound && i < basis->count; i++)
        sum->coefficients[i] += product.coefficients[i];
    sum->is_lower_bound |= product.is_lower_bound || amount->is_lower_bound;
}

void amount_lower_to(const struct basis *basis, struct amount *least, const struct amount *other)
{
    least->is_lower_bound |= other->is_lower_bound;
    for (int i = 0; i < basis->count; i++) {
        least->is_lower_bound |= least->coefficients[i] != other->coefficients[i];
        least->coefficients[i] = fmin(least->coefficients[i], other->coefficients[i]);
    }
}

static double amount_typical(const struct basis *basis, const struct amount *amount)
{
    double value = 0;
    for (int i = 0; i < basis->count; i++)
        value += amount->coefficients[i] * basis->typical[i];
    return value;
}

/* Whether a is at least b wherever no axis is empty. A term in which it falls short may borrow from its multiples. */
static bool covers(const struct basis *basis, const struct amount *a, const struct amount *b)
{
    double surplus[MOST_MONOMIALS];
    for (int i = 0; i < basis->count; i++)
        surplus[i] = a->coefficients[i] - b->coefficients[i];
    for (int i = basis->count - 1; i >= 0; i--) {
        for (int k = 0; surplus[i] < 0 && k < basis->count; k++) {
            double loan = basis->divides[i][k] ? CLAMP(surplus[k], 0, -surplus[i]) : 0;
            surplus[i] += loan;
            surplus[k] -= loan;
        }
        if (surplus[i] < 0)
            return false;
    }
    return true;
}

static void remove_candidate(struct maximum *maximum, int index)
{
    maximum->count--;
    memmove(&maximum->candidates[index], &maximum->candidates[index + 1],
            (size_t)(maximum->count - index) * sizeof(struct amount));
}

/* The candidates are kept in falling order at typical sizes, so the first mostly settles it, and the last can go. */
void maximum_include(const struct basis *basis, struct maximum *maximum, const struct amount *amount)
{
    maximum->is_lower_bound |= amount->is_lower_bound;
    for (int i = 0; i < maximum->count; i++)
        if (covers(basis, &maximum->candidates[i], amount))
            return;
    for (int i = maximum->count - 1; i >= 0; i--)
        if (covers(basis, amount, &maximum->candidates[i]))
            remove_candidate(maximum, i);
    double typical = amount_typical(basis, amount);
    int place = maximum->count;
    for (; place > 0 && amount_typical(basis, &maximum->candidates[place - 1]) < typical; place--)
        if (place < MOST_CANDIDATES)
            maximum->candidates[place] = maximum->candidates[place - 1];
    if (place < MOST_CANDIDATES)
        maximum->candidates[place] = *amount;
    maximum->has_overflowed |= maximum->count == MOST_CANDIDATES;
    maximum->count = MIN(maximum->count + 1, MOST_CANDIDATES);
}
