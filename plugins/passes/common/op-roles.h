/* Ops, grouped by what they do to the magnitude and the precision of numbers. */
#ifndef PASSES_COMMON_OP_ROLES_H
#define PASSES_COMMON_OP_ROLES_H

#include "names.h"

/* The least magnitude of the numbers with which models mask scores. */
#define SMALLEST_MASK 1e4

enum role {
    ROLE_UNKNOWN,
    ROLE_NESTED,    /* runs a body or a function */
    ROLE_SHAPE,     /* reads no element */
    ROLE_MOVE,      /* copies elements */
    ROLE_CAST,      /* to a float type, or between other types */
    ROLE_PLAIN,     /* gives results of the size of its operands: Relu, MaxPool */
    ROLE_LAYER,     /* products with weights: Conv, MatMul, LSTM */
    ROLE_TABLE,     /* looks rows up in a large constant, which is a layer on one-hot vectors */
    ROLE_ATTENTION, /* a layer that may add a mask */
    ROLE_ADD,
    ROLE_MULTIPLY,
    ROLE_DIVIDE,
    ROLE_POWER, /* with a known exponent, as Sqrt and the product of a value with itself have too */
    ROLE_CLAMP,
    ROLE_SATURATE, /* gives results of about 1 at most */
    ROLE_GROW,     /* gives results without bound: Exp, ReduceProd */
    ROLE_LOGARITHM,
    ROLE_ANGLE,
    ROLE_SOFTMAX,
    ROLE_NORMALIZE,
    ROLE_SUM,
    ROLE_SUM_OF_SQUARES,
    ROLE_MEAN,        /* accumulates, but gives results of the size of the terms or of their norm */
    ROLE_EXTREME,     /* ReduceMax */
    ROLE_RUNNING_SUM, /* gives many sums of the same terms: CumSum, DFT */
    ROLE_STEP,        /* has a tie at every whole number, or tests for equality */
    ROLE_SELECT,      /* compares, or picks by comparing: Greater, TopK, NonMaxSuppression */
    ROLE_SAMPLE,      /* reads its first operand at coordinates */
    ROLE_QUANTIZE,
    ROLE_FLOAT32_ONLY, /* its signature allows float16, but its function body or a runtime's kernel does not */
};

/* From the names of ops to their roles. The caller frees the table. */
GHashTable *index_roles(void);
/* The role of a node, by a table from index_roles. A node that is kept has its role too. */
enum role role_of(GHashTable *index, const graft_node *node);
/* Whether the role is that of a layer of any kind, a table or attention included. */
bool is_layer(enum role role);

/* Whether the results are computed from this input's numbers, as they are not from an index, a shape or a condition. */
bool is_data_operand(const graft_node *node, enum role role, int input);
/* Whether this input gives the extents of a result, or a number of steps. */
bool is_size_operand(const graft_node *node, int input);
/* The exponent of a node with ROLE_POWER. */
double exponent_of(const graft_node *node);

/* The elements of a constant, or of a default that callers may override; otherwise NULL. */
const graft_tensor *tensor_of(const graft_value *value);
/* Whether the type is one that quantized weights are stored in. */
bool is_code_type(graft_dtype dtype);

#endif
