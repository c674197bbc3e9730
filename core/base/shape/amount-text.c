/* Amounts as text: whole, and rounded for people. */
#include "core/base/shape/amount.h"

#include <math.h>

enum { MOST_TERMS_SHOWN = 3, MOST_CANDIDATES_SHOWN = 2 };
/* What three digits cannot show, and by how much a further candidate must exceed the others to be worth reading. */
static const double NEGLIGIBLE = 0.005, TOLERANCE = 0.02;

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

static char *write_maximum(const char *opening, const struct basis *basis, const struct maximum *maximum,
                           const char *unit)
{
    GString *text = g_string_append(g_string_new(opening), maximum->count > 1 ? "max(" : "");
    int shown = unit ? MIN(maximum->count, MOST_CANDIDATES_SHOWN) : maximum->count;
    for (int i = 0; i < MAX(shown, 1); i++)
        write_amount(g_string_append(text, i ? ", " : ""), basis, &maximum->candidates[i], unit);
    g_string_append(text, shown < maximum->count ? ", ..." : "");
    return g_string_free(g_string_append(text, maximum->count > 1 ? ")" : ""), false);
}

bool maximum_is_number(const struct basis *basis, const struct maximum *maximum, double *number)
{
    *number = maximum->candidates[0].coefficients[0];
    for (int i = 1; i < basis->count; i++)
        if (maximum->candidates[0].coefficients[i] != 0)
            return false;
    return maximum->count <= 1;
}

char *maximum_formula(const struct basis *basis, const struct maximum *maximum)
{
    return write_maximum("", basis, maximum, NULL);
}

/* Adds a term as it is where sizes divide evenly, and axes that broadcast are equal. Returns whether that matters. */
static bool add_plain_term(struct basis *basis, struct amount *sum, struct term term, double scale)
{
    const expr *atom = NULL;
    for (int i = 0; i < term.degree; i++) {
        const expr *factor = term.factors[i];
        if (factor->form == GRAFT_DIM_BROADCAST || (factor->form == GRAFT_DIM_QUOTIENT && !factor->operands[1].expr))
            atom = factor;
    }
    graft_dim product = graft_dim_of(1);
    if (atom) {
        term_remove_factor(&term, atom);
        product = atom->operands[0];
    }
    if (atom && atom->form == GRAFT_DIM_QUOTIENT) {
        const struct term *last = &product.expr->terms[product.expr->term_count - 1];
        product = graft_dim_sub(product, graft_dim_of(last->degree ? 0 : last->coefficient)); /* which only rounds */
        scale /= (double)atom->operands[1].size;
    }
    for (int i = 0; i < term.degree; i++)
        product = graft_dim_mul(product, dim_from(term.factors[i]));
    if (!atom || !product.expr || graft_dim_is_unknown(product)) {
        amount_add(basis, sum, product, scale);
        return atom;
    }
    for (int i = 0; i < product.expr->term_count; i++)
        add_plain_term(basis, sum, product.expr->terms[i], scale * (double)product.expr->terms[i].coefficient);
    return true;
}

static void drop_negligible_terms(const struct basis *basis, struct amount *amount)
{
    for (int i = 0; i < basis->count; i++)
        for (int k = 0; amount->coefficients[i] != 0 && k < basis->count; k++)
            if (basis->divides[i][k] && fabs(amount->coefficients[i]) < NEGLIGIBLE * amount->coefficients[k])
                amount->coefficients[i] = 0;
}

char *maximum_text(struct basis *basis, const struct maximum *maximum, const char *unit)
{
    g_autofree struct maximum *plain = g_new0(struct maximum, 1);
    bool is_rough = false;
    for (int i = 0; i < maximum->count; i++) {
        struct amount amount = {0};
        for (int k = 0; k < basis->count; k++)
            if (maximum->candidates[i].coefficients[k] != 0)
                is_rough |= add_plain_term(basis, &amount, basis->monomials[k], maximum->candidates[i].coefficients[k]);
        drop_negligible_terms(basis, &amount);
        maximum_include(basis, plain, &amount, TOLERANCE);
    }
    g_autofree char *opening =
        g_strconcat(maximum->is_lower_bound || plain->is_lower_bound ? "at least " : "", is_rough ? "about " : "", NULL);
    return write_maximum(opening, basis, plain, unit);
}
