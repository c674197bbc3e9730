/* Symbolic integers: the extents of axes, and the elements of small integer tensors.
 *
 * A dim is a number, an expression over a model's symbols, or unknown. Dims are passed by value. Expressions are
 * interned in a normal form and belong to their model. Symbols stand for sizes, so they may be 0 but not negative.
 * Arithmetic on an unknown, overflow, division by zero and an expression that grows too large all give unknown.
 */
#ifndef GRAFT_DIM_H
#define GRAFT_DIM_H

#include <graft/base.h>

/* With `expr` NULL the dim is the number `size`; otherwise `size` is 0. Both fields together may be hashed. */
typedef struct graft_dim {
    int64_t size;
    const struct graft_expr *expr;
} graft_dim;

/* A number, which may be negative, and the dim of which nothing is known. */
GRAFT_API graft_dim graft_dim_of(int64_t size);
GRAFT_API graft_dim graft_dim_unknown(void);
/* One name gives one symbol per model. */
GRAFT_API graft_dim graft_dim_named(const graft_model *model, const char *name);

/* Whether it is a number, is unknown, or is this very number. */
GRAFT_API bool graft_dim_is_static(graft_dim dim);
GRAFT_API bool graft_dim_is_unknown(graft_dim dim);
GRAFT_API bool graft_dim_is(graft_dim dim, int64_t size);

/* True only where proven: unknown equals nothing, itself included. */
GRAFT_API bool graft_dim_equal(graft_dim a, graft_dim b);
GRAFT_API bool graft_dim_differ(graft_dim a, graft_dim b);
GRAFT_API bool graft_dim_at_most(graft_dim a, graft_dim b);

/* a + b, a - b and a * b. */
GRAFT_API graft_dim graft_dim_add(graft_dim a, graft_dim b);
GRAFT_API graft_dim graft_dim_sub(graft_dim a, graft_dim b);
GRAFT_API graft_dim graft_dim_mul(graft_dim a, graft_dim b);
/* Rounds down, and assumes that b is not 0: (6*n*m) / (2*n) is 3*m. */
GRAFT_API graft_dim graft_dim_div(graft_dim a, graft_dim b);
/* The lesser and the greater, as an expression unless it is proven which that is. */
GRAFT_API graft_dim graft_dim_min(graft_dim a, graft_dim b);
GRAFT_API graft_dim graft_dim_max(graft_dim a, graft_dim b);
/* The extent that two axes broadcast to, given that they do: b if a is 1, else a. */
GRAFT_API graft_dim graft_dim_broadcast(graft_dim a, graft_dim b);

/* An expression seen as a tree. Sums and products have two or more operands, the later forms exactly two. */
typedef enum graft_dim_form {
    GRAFT_DIM_UNKNOWN = 0,
    GRAFT_DIM_NUMBER = 1,
    GRAFT_DIM_INPUT = 2,   /* a symbol for an axis of a model's input */
    GRAFT_DIM_DERIVED = 3, /* a symbol for an axis whose extent inference cannot express */
    GRAFT_DIM_SUM = 4,
    GRAFT_DIM_PRODUCT = 5,
    GRAFT_DIM_QUOTIENT = 6,
    GRAFT_DIM_MIN = 7,
    GRAFT_DIM_MAX = 8,
    GRAFT_DIM_BROADCAST = 9,
} graft_dim_form;

/* The root of the tree. */
GRAFT_API graft_dim_form graft_dim_form_of(graft_dim dim);
/* Its operands, of which a number or a symbol has none. Past the last they are unknown. */
GRAFT_API int graft_dim_operand_count(graft_dim dim);
GRAFT_API graft_dim graft_dim_operand(graft_dim dim, int index);

/* A symbol's own name, an expression such as "past + 2*sequence" with "?12" for a derived symbol, or "?" for unknown.
 * NULL for a number. */
GRAFT_API const char *graft_dim_text(graft_dim dim);

#endif
