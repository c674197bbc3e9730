/* What the nodes of a region tell about the inputs that are worth trying, and about the rounding to expect. */
#ifndef GRAFT_CORE_SURVEY_H
#define GRAFT_CORE_SURVEY_H

#include "core/host/verify/noise.h"
#include "core/host/verify/region.h"

enum { MOST_LOCAL_NODES = 64 };

struct survey {
    struct landmarks landmarks;
    /* At n, the largest magnitude of n bits among the integer constants, or 0. */
    int64_t bounds[21];
    GHashTable *indexed; /* for an integer operand that may hold indices, the first operand of its reader; or NULL */
    bool computes;       /* a node does more than move data or give a shape */
    bool reads_whole;    /* one needs all or much of its operands, however little of its result is read */
    bool has_decisions;  /* see node_decides */

    /* The rest is about the old side alone. */
    int64_t node_count;
    GPtrArray *constants;     /* its float tensors, unless it has over MOST_LOCAL_NODES nodes */
    double epsilon, highest;  /* of its coarsest and its narrowest float type; 0 and infinity if it has none */
    bool hides_intermediates; /* an op computes with several elements, in the kernel's own precision */
    bool sums_products;       /* an op is a GRAFT_OP_WEIGHTED_SUM */
    int64_t weights;          /* the elements of the constants that such ops read */
};

/* The seed chooses among the constants, if there are many. */
void survey_init(struct survey *survey, const struct region *region, uint64_t seed);
void survey_clear(struct survey *survey);

/* Whether the old side is one layer or a few, and no network. */
bool is_layer(const struct survey *survey);

/* Whether the type holds rounded numbers. Floats of under 16 bits are quantized codes. */
bool dtype_rounds(graft_dtype dtype);
/* Whether the node decides something discrete from floats, as Floor, a comparison and ArgMax do. */
bool node_decides(const graft_node *node);

#endif
