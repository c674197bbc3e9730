/* FakeQuantize(x, input low, input high, output low, output high): what the passes that rewrite it have in common.
 * A function named why_not_... gives the reason to decline, or NULL. */
#ifndef PASSES_FAKE_QUANTIZE_H
#define PASSES_FAKE_QUANTIZE_H

#include <graft/patch.h>

/* Where the low limit of a pair stands among the node's inputs. The high one follows it. */
typedef enum limit_side { INPUT_LIMITS = 1, OUTPUT_LIMITS = 3 } limit_side;

typedef struct limits {
    const graft_value *low, *high; /* constants in double */
} limits;

/* Reads a pair of limits that a pass means to replace with limits of another shape. */
const char *why_not_readable(graft_patch *patch, const graft_node *fq, limit_side side, limits *pair);
/* Rounds the pair to the type of the node's data, and puts it into a copy of the node. */
void set_limits(graft_patch *patch, graft_draft *copy, const graft_node *fq, limit_side side, limits pair);
/* Low and high change places wherever the constant `m` is negative. */
limits swap_where_negative(graft_patch *patch, const graft_value *m, limits pair);
/* The node's arithmetic must be precise enough to take on more work: a float type of at least 32 bits. */
const char *why_not_precise(const graft_value *data);

/* Whether `c`, a constant that is applied to `x`, may go into the limits of a FakeQuantize that replaces `root`.
 * Runtimes want limits that are uniform or vary along axis 0 or 1. */
const char *why_not_absorbable(const graft_node *root, const graft_value *c, const graft_value *x);
/* Whether new input limits, once rounded, are finite, ordered, and as good as the old ones at telling levels apart. */
const char *why_not_usable(graft_patch *patch, const graft_node *fq, limits old, limits moved);

/* A pair of limits as integer codes: value = (code - zero_point) * scale. */
typedef struct code_grid {
    graft_dtype dtype;
    limits codes;                          /* the first and the last */
    const graft_value *scale, *zero_point; /* constants in double */
    bool has_whole_zero_point;             /* and within the range of `dtype` */
} code_grid;

/* The codes have 8 or 16 bits. They are signed if that makes the zero point of the node's output 0. */
const char *why_not_on_grid(graft_patch *patch, const graft_node *fq, limit_side side, code_grid *grid);
/* The node's result as the codes of its output grid; a constant if all its inputs are. */
const graft_value *quantize_to_codes(graft_patch *patch, const graft_node *fq, const code_grid *output);
/* For a node whose inputs are all constant: NaN has no code. */
const char *why_not_finite(graft_patch *patch, const graft_node *fq);

/* A constant in double, rounded to whole numbers; NULL unless it was whole to the precision of float32. */
const graft_value *as_whole_numbers(graft_patch *patch, const graft_value *wide);

#endif
