/* The normal form of dims, for this folder only.
 *
 * An expression is a polynomial over atoms. An atom is a symbol, or a quotient, minimum, maximum or broadcast of two
 * dims. Terms and factors are sorted by structure, so the form depends neither on addresses nor on history.
 */
#ifndef GRAFT_CORE_EXPR_H
#define GRAFT_CORE_EXPR_H

#include "core/base/arena.h"
#include "core/base/shape/shape.h"

#include <glib.h>

/* Past these an expression is unknown. Its weight is its size as a tree, which bounds every walk over it. */
enum { MAX_DEGREE = 8, MAX_TERMS = 32, MAX_HEIGHT = 16, MAX_WEIGHT = 256 };

typedef struct graft_expr expr;

struct shapes {
    struct arena arena;
    GHashTable *exprs, *named, *types;
    int64_t symbol_count;
    bool has_derived;
};

struct term {
    int64_t coefficient;
    int degree;
    const expr *factors[MAX_DEGREE]; /* a power repeats its atom */
};

/* The ends of int64 stand for "no bound". */
struct bounds {
    int64_t low, high;
};

struct graft_expr {
    struct shapes *shapes;
    graft_dim_form form;
    int term_count;
    const struct term *terms; /* an atom has one: itself */
    graft_dim operands[2];    /* of an atom that is no symbol */
    int64_t serial;           /* of a symbol */
    const char *name;         /* of a symbol, if it has one */
    const char *text;         /* made when first asked for */
    struct bounds bounds;
    int depth, height, weight;
    int64_t newest_derived; /* the highest serial among its derived symbols, or 0 */
};

/* A polynomial while it is worked on. The highest degree comes first, and no coefficient is 0. */
struct polynomial {
    int count;
    bool failed; /* sticky: unknown, overflow or too large */
    struct term terms[MAX_TERMS];
};

static inline bool expr_is_symbol(const expr *e)
{
    return e->form == GRAFT_DIM_INPUT || e->form == GRAFT_DIM_DERIVED;
}

static inline bool expr_is_polynomial(const expr *e)
{
    return e->form == GRAFT_DIM_SUM || e->form == GRAFT_DIM_PRODUCT;
}

static inline graft_dim dim_from(const expr *e)
{
    return (graft_dim){0, e};
}

/* For a positive divisor. */
static inline int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* expr.c */

/* A total order by structure, as strcmp gives one. */
int dim_compare(graft_dim a, graft_dim b);
/* The dim that a polynomial stands for; unknown if that has failed. */
graft_dim dim_intern(const struct polynomial *polynomial);
/* Takes the operands as they are; at least one is an expression. */
graft_dim dim_intern_atom(graft_dim_form form, graft_dim a, graft_dim b);

/* polynomial.c */

int term_compare(const struct term *a, const struct term *b); /* ignores the coefficients */
/* Divides the term by the atom. False, and no change, if that is no factor. */
bool term_remove_factor(struct term *term, const expr *atom);
/* These set `p` to 0, set it to a dim, and add to it a term, `scale` times a dim, or a product. */
void polynomial_clear(struct polynomial *p);
void polynomial_set(struct polynomial *p, graft_dim dim);
void polynomial_add_term(struct polynomial *p, const struct term *term);
void polynomial_add(struct polynomial *p, graft_dim dim, int64_t scale);
void polynomial_add_product(struct polynomial *p, const struct polynomial *a, const struct polynomial *b);
/* The greatest common divisor of `start` and the coefficients of the terms of at least that degree. */
int64_t polynomial_content(const struct polynomial *p, int64_t start, int least_degree);
/* False unless the division leaves nothing over. */
bool polynomial_divide(struct polynomial *quotient, const struct polynomial *a, const struct polynomial *b);

/* proof.c */

/* From the operands or terms. With `one` not NULL, the bounds that hold where that expression is 1. */
struct bounds expr_bounds(const expr *e, const expr *one);

/* type.c */

/* An empty set of types, for `struct shapes`. */
GHashTable *type_table_new(void);

#endif
