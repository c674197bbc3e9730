/* Dims as text. */
#include "core/base/shape/expr.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_dim(GString *text, graft_dim dim);

static void write_operand(GString *text, graft_dim dim, bool in_brackets)
{
    g_string_append(text, in_brackets ? "(" : "");
    write_dim(text, dim);
    g_string_append(text, in_brackets ? ")" : "");
}

static void write_term(GString *text, const struct term *term, bool first)
{
    bool negative = term->coefficient < 0;
    if (first)
        g_string_append(text, negative ? "-" : "");
    else
        g_string_append(text, negative ? " - " : " + ");
    bool numbered = llabs(term->coefficient) != 1 || term->degree == 0;
    if (numbered)
        write_dim(text, graft_dim_of(llabs(term->coefficient)));
    bool alone = !numbered && term->degree == 1 && !(first && negative);
    for (int i = 0; i < term->degree; i++) {
        g_string_append(text, numbered || i ? "*" : "");
        write_operand(text, dim_from(term->factors[i]), !alone && term->factors[i]->form == GRAFT_DIM_QUOTIENT);
    }
}

static void write_atom(GString *text, const expr *atom)
{
    static const char *const openings[] = {
        [GRAFT_DIM_MIN] = "min(", [GRAFT_DIM_MAX] = "max(", [GRAFT_DIM_BROADCAST] = "broadcast("};
    bool quotient = atom->form == GRAFT_DIM_QUOTIENT;
    g_string_append(text, quotient ? "" : openings[atom->form]);
    for (int i = 0; i < 2; i++) {
        graft_dim_form form = graft_dim_form_of(atom->operands[i]);
        if (i)
            g_string_append(text, quotient ? "/" : ", ");
        write_operand(text, atom->operands[i], quotient && form >= GRAFT_DIM_SUM && form <= GRAFT_DIM_QUOTIENT);
    }
    g_string_append(text, quotient ? "" : ")");
}

static void write_dim(GString *text, graft_dim dim)
{
    const expr *e = dim.expr;
    if (!e) {
        g_string_append_printf(text, "%" PRId64, dim.size);
    } else if (e->name) {
        g_string_append(text, e->name);
    } else if (expr_is_symbol(e)) {
        g_string_append_printf(text, "?%" PRId64, e->serial);
    } else if (expr_is_polynomial(e)) {
        for (int i = 0; i < e->term_count; i++)
            write_term(text, &e->terms[i], i == 0);
    } else {
        write_atom(text, e);
    }
}

const char *graft_dim_text(graft_dim dim)
{
    expr *e = (expr *)dim.expr;
    if (e && !e->text) {
        g_autoptr(GString) text = g_string_new(NULL);
        write_dim(text, dim);
        e->text = arena_text(&e->shapes->arena, text->str);
    }
    return e ? e->text : NULL;
}
