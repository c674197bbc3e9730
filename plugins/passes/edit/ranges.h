/* The forward half of float16's analysis: how large the elements of each value are expected to be.
 *
 * These are estimates, not bounds. An input and the result of a layer are taken to be ordinary activations: about 1,
 * with outliers up to 256. What the model itself does to them, by constants, sums, powers and quotients, is followed.
 */
#ifndef PASSES_EDIT_RANGES_H
#define PASSES_EDIT_RANGES_H

#include "dataflow.h"

/* What a value is computed from. Each includes those before it. Up to FROM_INPUTS the numbers are exact. */
enum origin { FROM_CONSTANTS, FROM_INTEGERS, FROM_INPUTS, FROM_LAYERS };

enum {
    RANGE_COUNTED = 1 << 0,    /* exact, and made of wide integers; float16 skips integers from 2049 on */
    RANGE_STATISTIC = 1 << 1,  /* made of reductions and constants alone */
    RANGE_OFFSET = 1 << 2,     /* kept from zero by a constant of ordinary size, as in 1 + |x| */
    RANGE_INVERSE = 1 << 3,    /* the reciprocal of a statistic: of any size, but a product with it is ordinary */
    RANGE_TINY_PARTS = 1 << 4, /* copies of constants, some of which float16 loses */
    RANGE_ONE_SIGN = 1 << 5,   /* copies of constants that cannot cancel in a sum */
    RANGE_QUANTIZED = 1 << 6,  /* codes, or on the way from codes to the op that computes with them */
    RANGE_BEST = 1 << 7,       /* copies of the indices of the best candidates, from TopK or NonMaxSuppression */
};

/* The estimate for one value. `flags` holds the RANGE_ flags above. */
struct range {
    double typical; /* the root mean square; infinite if only the data limits it */
    double peak;    /* the magnitude of outliers */
    enum origin origin;
    unsigned flags;
};

/* A table for range_of, which the caller frees. It is valid while the model does not change. */
GHashTable *estimate_ranges(const GArray *flow);
/* The estimate for a value, or all zero for NULL. */
struct range range_of(GHashTable *ranges, const graft_value *value);
/* Of the numbers that a node has as attributes, as one constant. */
struct range range_of_attrs(const graft_node *node);

/* It overflows float16, or an ordinary activation that is added to it loses its digits. */
bool is_too_large(struct range range);
/* It lies below the normal numbers of float16, and is not zero. */
bool is_too_small(struct range range);
/* Whether the range is that of a count, a norm or the like, whose quotients are ordinary. */
bool is_safe_divisor(struct range range);

#endif
