/* Sums over a whole model, such as its multiply-adds, which outgrow the limits of a dim.
 *
 * An amount is written in the symbols of a basis. What cannot be written so is left out, and the amount is then a lower
 * bound. Coefficients are exact up to 2^53. */
#ifndef GRAFT_CORE_AMOUNT_H
#define GRAFT_CORE_AMOUNT_H

#include "core/base/shape/expr.h"

enum { MOST_MONOMIALS = 256, MOST_CANDIDATES = 16 };
/* The size of every axis at which terms are put in order. */
enum { TYPICAL_SIZE = 256 };

/* The products of atoms that some amounts are sums of. */
struct basis {
    struct shapes *shapes; /* its own, so that counting leaves no symbol in a model */
    GHashTable *renamed;   /* from an expression to its struct renamed */
    int count;
    struct term monomials[MOST_MONOMIALS];
    double typical[MOST_MONOMIALS];               /* their typical values */
    bool divides[MOST_MONOMIALS][MOST_MONOMIALS]; /* whether the second is a multiple of the first, and no less */
};

/* Zeroed, it is exactly 0. */
struct amount {
    bool is_lower_bound;
    double coefficients[MOST_MONOMIALS];
};

/* The greatest of some amounts, as those that no other is proven to reach. It starts zeroed. */
struct maximum {
    bool is_lower_bound;
    bool has_overflowed; /* the candidates that are least at typical sizes were dropped */
    int count;
    struct amount candidates[MOST_CANDIDATES];
};

/* An empty basis, which the caller frees. */
struct basis *basis_new(void);
void basis_free(struct basis *basis);
/* Says what a model's symbol stands for, in the basis's symbols or in those defined before. A second is ignored. */
void basis_define(struct basis *basis, graft_dim symbol, graft_dim meaning);
/* The index of a term's monomial, which is added if it is new. -1 if the basis is full. */
int basis_place(struct basis *basis, const struct term *term);
/* The value of a dim in a basis's symbols, where each of them has this size. */
double value_at_size(graft_dim dim, int64_t size);

/* Adds `scale` times the dim. */
void amount_add(struct basis *basis, struct amount *sum, graft_dim dim, double scale);
/* Adds the product of an amount and a dim. */
void amount_add_product(struct basis *basis, struct amount *sum, const struct amount *amount, graft_dim dim);
/* Lowers `least` to a bound that holds for both. */
void amount_lower_to(const struct basis *basis, struct amount *least, const struct amount *other);

/* Takes the amount into account, for sizes of at least 1. */
void maximum_include(const struct basis *basis, struct maximum *maximum, const struct amount *amount);

/* amount-text.c. The maximum must include an amount. The caller frees the texts. */

/* Whether it depends on no axis. If so, sets `number`. */
bool maximum_is_number(const struct basis *basis, const struct maximum *maximum, double *number);
/* Whether nothing was left out, and no coefficient rounded. */
bool maximum_is_exact(const struct basis *basis, const struct maximum *maximum);
/* "max(3072*batch*sequence + 16, ...)" */
char *maximum_formula(const struct basis *basis, const struct maximum *maximum);
/* "at least 3.07 kB*batch*sequence", for the unit "B" */
char *maximum_text(const struct basis *basis, const struct maximum *maximum, const char *unit);

#endif
