/* Amounts as text: whole, and rounded for people. */
#include "core/base/shape/amount.h"

#include <math.h>

enum { MOST_TERMS_SHOWN = 3 };
/* People are shown what matters from this many times less than typical sizes to as many times more. */
static const double SPREAD = 16, NEGLIGIBLE = 0.01;

/* The places of the terms that are not 0, the greatest at typical sizes first. Returns their number. */
static int list_terms(const struct basis *basis, const struct amount *amount, int *places)
{
    int count = 0;
    double sizes[MOST_MONOMIALS];
    for (int i = 0; i < basis->count; i++) {
        if (amount->coefficients[i] == 0)
            continue;
        sizes[i] = fabs(amount->coefficients[i] * basis->typical[i]);
        int at = count++;
        for (; at > 0 && sizes[places[at - 1]] < sizes[i]; at--)
            places[at] = places[at - 1];
        places[at] = i;
    }
    return count;
}

/* With `unit` NULL all digits, and else three. */
static void write_number(GString *text, double number, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t prefix = 0;
    for (; unit && number >= 999.5 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
        number /= 1000;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(text, g_ascii_formatd(digits, sizeof digits, unit ? "%.3g" : "%.17g", number));
    if (unit && (prefix || *unit))
        g_string_append_printf(text, " %s%s", prefixes[prefix], unit);
}

static void write_factors(GString *text, const struct term *term)
{
    for (int i = 0; i < term->degree; i++)
        g_string_append_printf(text, term->factors[i]->form == GRAFT_DIM_QUOTIENT ? "*(%s)" : "*%s",
                               graft_dim_text(dim_from(term->factors[i])));
}

static struct term common_factors(const struct basis *basis, const int *places, int count)
{
    struct term common = basis->monomials[places[0]];
    for (int i = 1; i < count; i++) {
        struct term other = basis->monomials[places[i]];
        int kept = 0;
        for (int k = 0; k < common.degree; k++)
            if (term_remove_factor(&other, common.factors[k]))
                common.factors[kept++] = common.factors[k];
        common.degree = kept;
    }
    return common;
}

static void write_amount(GString *text, const struct basis *basis, const struct amount *amount, const char *unit)
{
    int places[MOST_MONOMIALS], count = list_terms(basis, amount, places);
    if (!count) {
        write_number(text, 0, unit);
        return;
    }
    struct term common = unit && count > 1 ? common_factors(basis, places, count) : (struct term){0};
    int shown = unit ? MIN(count, MOST_TERMS_SHOWN) : count;
    g_string_append(text, common.degree ? "(" : "");
    for (int i = 0; i < shown; i++) {
        double coefficient = amount->coefficients[places[i]];
        if (i || coefficient < 0)
            g_string_append_printf(text, i ? " %c " : "%c", coefficient < 0 ? '-' : '+');
        write_number(text, fabs(coefficient), unit);
        struct term rest = basis->monomials[places[i]];
        for (int k = 0; k < common.degree; k++)
            term_remove_factor(&rest, common.factors[k]);
        write_factors(text, &rest);
    }
    g_string_append(text, shown < count ? " + ..." : "");
    g_string_append(text, common.degree ? ")" : "");
    write_factors(text, &common);
}

static char *write_maximum(const char *opening, const struct basis *basis, const struct amount *candidates, int count,
                           const char *unit)
{
    GString *text = g_string_append(g_string_new(opening), count > 1 ? "max(" : "");
    for (int i = 0; i < count; i++)
        write_amount(g_string_append(text, i ? ", " : ""), basis, &candidates[i], unit);
    return g_string_free(g_string_append(text, count > 1 ? ")" : ""), false);
}

bool maximum_is_number(const struct basis *basis, const struct maximum *maximum, double *number)
{
    *number = maximum->candidates[0].coefficients[0];
    for (int i = 1; i < basis->count; i++)
        if (maximum->candidates[0].coefficients[i] != 0)
            return false;
    return maximum->count <= 1;
}

bool maximum_is_exact(const struct basis *basis, const struct maximum *maximum)
{
    for (int i = 0; i < maximum->count; i++)
        for (int k = 0; k < basis->count; k++)
            if (fabs(maximum->candidates[i].coefficients[k]) >= 0x1p53)
                return false;
    return !maximum->is_lower_bound && !maximum->has_overflowed;
}

char *maximum_formula(const struct basis *basis, const struct maximum *maximum)
{
    return write_maximum("", basis, maximum->candidates, maximum->count, NULL);
}

/* Whether a min or a max is this operand at small, typical and large sizes. */
static bool is_decided_for(const expr *atom, graft_dim operand)
{
    const int64_t sizes[] = {1, TYPICAL_SIZE, TYPICAL_SIZE * (int64_t)SPREAD};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (value_at_size(operand, sizes[i]) != value_at_size(dim_from(atom), sizes[i]))
            return false;
    return true;
}

/* What an atom is at typical sizes that divide evenly, with a divisor taken into `scale`. Unknown if nothing simpler.
 */
static graft_dim plain_form(const expr *atom, double *scale)
{
    graft_dim a = atom->operands[0], b = atom->operands[1];
    if (expr_is_symbol(atom) || (atom->form == GRAFT_DIM_QUOTIENT && b.expr))
        return graft_dim_unknown();
    if (atom->form != GRAFT_DIM_QUOTIENT && is_decided_for(atom, a) == is_decided_for(atom, b))
        return graft_dim_unknown();
    if (atom->form != GRAFT_DIM_QUOTIENT)
        return is_decided_for(atom, a) ? a : b;
    *scale /= (double)b.size;
    const struct term *last = &a.expr->terms[a.expr->term_count - 1];
    return graft_dim_sub(a, graft_dim_of(last->degree ? 0 : last->coefficient)); /* a constant only rounds */
}

/* Adds the term with its atoms in their plain forms. Returns whether any has one. */
static bool add_plain_term(struct basis *plain, struct amount *sum, const struct term *term, double scale)
{
    graft_dim product = graft_dim_of(1);
    bool is_rough = false;
    for (int i = 0; i < term->degree; i++) {
        graft_dim form = plain_form(term->factors[i], &scale);
        is_rough |= !graft_dim_is_unknown(form);
        product = graft_dim_mul(product, graft_dim_is_unknown(form) ? dim_from(term->factors[i]) : form);
    }
    int place = is_rough ? 0 : basis_place(plain, term);
    if (place < 0 || graft_dim_is_unknown(product))
        sum->is_lower_bound = true;
    else
        sum->coefficients[place] += is_rough ? scale * (double)product.size : scale;
    for (int i = 0; is_rough && product.expr && i < product.expr->term_count; i++)
        add_plain_term(plain, sum, &product.expr->terms[i], scale * (double)product.expr->terms[i].coefficient);
    return is_rough;
}

/* One of the further factors of a multiple may be a batch of 1. Returns whether a term went that small sizes would
 * show. */
static bool drop_negligible_terms(const struct basis *plain, struct amount *amount)
{
    bool is_rough = false;
    for (int i = 0; i < plain->count; i++) {
        for (int k = 0; amount->coefficients[i] != 0 && k < plain->count; k++) {
            if (!plain->divides[i][k])
                continue;
            double ratio = pow(SPREAD, plain->monomials[k].degree - plain->monomials[i].degree - 1);
            if (fabs(amount->coefficients[i]) >= NEGLIGIBLE * ratio * amount->coefficients[k])
                continue;
            is_rough |= fabs(amount->coefficients[i]) >= NEGLIGIBLE * amount->coefficients[k];
            amount->coefficients[i] = 0;
        }
    }
    return is_rough;
}

/* The index of the greatest amount where each axis has `scale` times its typical size. */
static int greatest_at(const struct basis *plain, const struct amount *amounts, int count, double scale)
{
    int best = 0;
    double values[MOST_CANDIDATES] = {0};
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < plain->count; k++)
            values[i] += amounts[i].coefficients[k] * plain->typical[k] * pow(scale, plain->monomials[k].degree);
        best = values[i] > values[best] ? i : best;
    }
    return best;
}

char *maximum_text(const struct basis *basis, const struct maximum *maximum, const char *unit)
{
    struct basis *plain = basis_new();
    g_autofree struct amount *amounts = g_new0(struct amount, maximum->count);
    bool is_rough = maximum->has_overflowed, is_lower_bound = maximum->is_lower_bound;
    for (int i = 0; i < maximum->count; i++) {
        for (int k = 0; k < basis->count; k++)
            if (maximum->candidates[i].coefficients[k] != 0)
                is_rough |=
                    add_plain_term(plain, &amounts[i], &basis->monomials[k], maximum->candidates[i].coefficients[k]);
        is_rough |= drop_negligible_terms(plain, &amounts[i]);
        is_lower_bound |= amounts[i].is_lower_bound;
    }
    int small = greatest_at(plain, amounts, maximum->count, 1 / SPREAD);
    int large = greatest_at(plain, amounts, maximum->count, SPREAD);
    int shown = small == large ? 1 : 2;
    is_rough |= maximum->count > shown;
    g_autofree char *opening = g_strconcat(is_lower_bound ? "at least " : "", is_rough ? "about " : "", NULL);
    char *text = write_maximum(opening, plain, (struct amount[]){amounts[small], amounts[large]}, shown, unit);
    basis_free(plain);
    return text;
}
