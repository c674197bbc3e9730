/* Interning expressions, and taking them apart. */
#include "core/base/shape/expr.h"

#include <string.h>

enum { COMPOUND_COST = 1 << 10, DERIVED_COST = 1 << 20 };

static const expr unknown = {.form = GRAFT_DIM_UNKNOWN, .text = "?", .bounds = {INT64_MIN, INT64_MAX}};

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_exprs(const expr *a, const expr *b)
{
    int order = compare_numbers(a->form, b->form);
    if (order)
        return order;
    if (expr_is_symbol(a)) {
        order = g_strcmp0(a->name, b->name);
        return order ? order : compare_numbers(a->serial, b->serial);
    }
    if (!expr_is_polynomial(a)) {
        order = dim_compare(a->operands[0], b->operands[0]);
        return order ? order : dim_compare(a->operands[1], b->operands[1]);
    }
    order = compare_numbers(a->term_count, b->term_count);
    for (int i = 0; !order && i < a->term_count; i++) {
        order = term_compare(&a->terms[i], &b->terms[i]);
        if (!order)
            order = compare_numbers(a->terms[i].coefficient, b->terms[i].coefficient);
    }
    return order;
}

/* Numbers come last. */
int dim_compare(graft_dim a, graft_dim b)
{
    if (a.expr == b.expr)
        return compare_numbers(a.size, b.size);
    if (!a.expr || !b.expr)
        return a.expr ? -1 : 1;
    return compare_exprs(a.expr, b.expr);
}

static guint hash_expr(gconstpointer key)
{
    const expr *e = key;
    uint64_t hash = e->form;
    for (int i = 0; i < 2; i++)
        hash = hash * 1000003 + (uint64_t)e->operands[i].size + (uintptr_t)e->operands[i].expr;
    for (int i = 0; expr_is_polynomial(e) && i < e->term_count; i++) {
        hash = hash * 1000003 + (uint64_t)e->terms[i].coefficient;
        for (int j = 0; j < e->terms[i].degree; j++)
            hash = hash * 1000003 + (uintptr_t)e->terms[i].factors[j];
    }
    return (guint)(hash ^ hash >> 32);
}

static gboolean exprs_equal(gconstpointer a, gconstpointer b)
{
    return compare_exprs(a, b) == 0;
}

struct shapes *shapes_new(void)
{
    struct shapes *shapes = g_new0(struct shapes, 1);
    shapes->exprs = g_hash_table_new(hash_expr, exprs_equal);
    shapes->named = g_hash_table_new(g_str_hash, g_str_equal);
    shapes->types = type_table_new();
    return shapes;
}

void shapes_free(struct shapes *shapes)
{
    if (!shapes)
        return;
    g_hash_table_destroy(shapes->exprs);
    g_hash_table_destroy(shapes->named);
    g_hash_table_destroy(shapes->types);
    arena_clear(&shapes->arena);
    g_free(shapes);
}

static expr *store(const expr *draft)
{
    struct arena *arena = &draft->shapes->arena;
    expr *e = ARENA_NEW(arena, expr, 1);
    *e = *draft;
    struct term itself = {.coefficient = 1, .degree = 1, .factors = {e}};
    if (!expr_is_polynomial(e)) {
        e->terms = &itself;
        e->term_count = 1;
    }
    e->terms = arena_copy(arena, e->terms, e->term_count * sizeof *e->terms);
    e->bounds = expr_bounds(e, NULL);
    return e;
}

static graft_dim intern(const expr *draft)
{
    if (!draft->shapes || draft->weight > MAX_WEIGHT || draft->height > MAX_HEIGHT)
        return graft_dim_unknown();
    expr *e = g_hash_table_lookup(draft->shapes->exprs, draft);
    if (!e) {
        e = store(draft);
        g_hash_table_add(draft->shapes->exprs, e);
    }
    return e->bounds.low == e->bounds.high ? graft_dim_of(e->bounds.low) : dim_from(e);
}

static void include_part(expr *whole, const expr *part)
{
    whole->shapes = part->shapes;
    whole->weight += part->weight;
    whole->depth = MAX(whole->depth, part->depth);
    whole->height = MAX(whole->height, part->height);
    whole->newest_derived = MAX(whole->newest_derived, part->newest_derived);
}

static graft_dim intern_terms(const struct term *terms, int count)
{
    if (count == 0 || terms[0].degree == 0)
        return graft_dim_of(count ? terms[0].coefficient : 0);
    if (count == 1 && terms[0].degree == 1 && terms[0].coefficient == 1)
        return dim_from(terms[0].factors[0]);
    expr draft = {
        .form = count > 1 ? GRAFT_DIM_SUM : GRAFT_DIM_PRODUCT, .terms = terms, .term_count = count, .weight = count};
    for (int i = 0; i < count; i++)
        for (int j = 0; j < terms[i].degree; j++)
            include_part(&draft, terms[i].factors[j]);
    return intern(&draft);
}

graft_dim dim_intern(const struct polynomial *polynomial)
{
    return polynomial->failed ? graft_dim_unknown() : intern_terms(polynomial->terms, polynomial->count);
}

graft_dim dim_intern_atom(graft_dim_form form, graft_dim a, graft_dim b)
{
    if (graft_dim_is_unknown(a) || graft_dim_is_unknown(b))
        return graft_dim_unknown();
    expr draft = {.form = form, .operands = {a, b}, .weight = 2};
    for (int i = 0; i < 2; i++)
        if (draft.operands[i].expr)
            include_part(&draft, draft.operands[i].expr);
    draft.height++;
    return intern(&draft);
}

static const expr *new_symbol(struct shapes *shapes, graft_dim_form form, const char *name, int depth)
{
    int64_t serial = ++shapes->symbol_count;
    return store(&(expr){.shapes = shapes,
                         .form = form,
                         .serial = serial,
                         .name = arena_text(&shapes->arena, name),
                         .depth = depth,
                         .weight = 1,
                         .newest_derived = form == GRAFT_DIM_DERIVED ? serial : 0});
}

graft_dim dim_new_input(struct shapes *shapes, const char *label)
{
    return dim_from(new_symbol(shapes, GRAFT_DIM_INPUT, label, 0));
}

graft_dim dim_new_derived(struct shapes *shapes, int depth)
{
    shapes->has_derived = true;
    return dim_from(new_symbol(shapes, GRAFT_DIM_DERIVED, NULL, depth));
}

graft_dim dim_named(struct shapes *shapes, const char *name)
{
    if (!name)
        return graft_dim_unknown();
    const expr *symbol = g_hash_table_lookup(shapes->named, name);
    if (!symbol) {
        symbol = new_symbol(shapes, GRAFT_DIM_INPUT, name, 0);
        g_hash_table_insert(shapes->named, (gpointer)symbol->name, (gpointer)symbol);
    }
    return dim_from(symbol);
}

graft_dim graft_dim_of(int64_t size)
{
    return (graft_dim){size, NULL};
}

graft_dim graft_dim_unknown(void)
{
    return dim_from(&unknown);
}

bool graft_dim_is_static(graft_dim dim)
{
    return !dim.expr;
}

bool graft_dim_is_unknown(graft_dim dim)
{
    return dim.expr == &unknown;
}

bool graft_dim_is(graft_dim dim, int64_t size)
{
    return !dim.expr && dim.size == size;
}

int dim_depth(graft_dim dim)
{
    return dim.expr ? dim.expr->depth : 0;
}

int dim_cost(graft_dim dim)
{
    if (!dim.expr || graft_dim_is_unknown(dim))
        return dim.expr ? INT_MAX : 0;
    return dim.expr->weight + (dim.expr->height ? COMPOUND_COST : 0) + (dim.expr->newest_derived ? DERIVED_COST : 0);
}

bool dim_is_preferred(graft_dim a, graft_dim b)
{
    if (dim_cost(a) != dim_cost(b))
        return dim_cost(a) < dim_cost(b);
    return a.expr && b.expr && a.expr->newest_derived < b.expr->newest_derived;
}

graft_dim_form graft_dim_form_of(graft_dim dim)
{
    return dim.expr ? dim.expr->form : GRAFT_DIM_NUMBER;
}

int graft_dim_operand_count(graft_dim dim)
{
    graft_dim_form form = graft_dim_form_of(dim);
    if (form == GRAFT_DIM_SUM)
        return dim.expr->term_count;
    if (form == GRAFT_DIM_PRODUCT)
        return dim.expr->terms[0].degree + (dim.expr->terms[0].coefficient != 1);
    return form >= GRAFT_DIM_QUOTIENT ? 2 : 0;
}

graft_dim graft_dim_operand(graft_dim dim, int index)
{
    if (index < 0 || index >= graft_dim_operand_count(dim))
        return graft_dim_unknown();
    const expr *e = dim.expr;
    if (e->form == GRAFT_DIM_SUM)
        return intern_terms(&e->terms[index], 1);
    if (e->form != GRAFT_DIM_PRODUCT)
        return e->operands[index];
    int factor = index - (e->terms[0].coefficient != 1);
    return factor < 0 ? graft_dim_of(e->terms[0].coefficient) : dim_from(e->terms[0].factors[factor]);
}
