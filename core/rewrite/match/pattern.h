/* A compiled pattern (the syntax is in graft/match.h). It does not depend on any model. */
#ifndef GRAFT_CORE_PATTERN_H
#define GRAFT_CORE_PATTERN_H

#include "core/ir/graph/attr.h"
#include "core/ir/graph/graph.h"

enum { MOST_TERMS = 256, MOST_OPERANDS = 32, MOST_NAMES = 64, NO_NAME = -1, ANY_OUTPUT = -1 };

/* Beside the bits of ops: the value may be a constant. */
#define CONSTANT_BIT (UINT64_C(1) << 63)

enum term_kind {
    TERM_VALUE,  /* x, _, w:const */
    TERM_NUMBER, /* 2, ~0.7071 */
    TERM_REST,   /* parts..., ... */
    TERM_CALL,
    TERM_CHOICE, /* its operands are calls */
};

struct attr_term {
    const char *name;
    const graft_attr *literal;
    int binds;
    size_t offset;
};

struct term {
    enum term_kind kind;
    int binds; /* an index into the pattern's names */
    bool optional, constant, approximate;
    double number;
    size_t offset;    /* into the text */
    uint64_t sources; /* an operand that fits has one of these bits: its producer's op_bit, or CONSTANT_BIT */

    const char *ops; /* "A|B", or NULL for any */
    bool skippable, shared, other_attrs;
    int output;
    struct attr_term *attrs;
    int attr_count;
    const struct term **operands;
    int operand_count;
};

struct pattern {
    const struct term *root;
    const char *names[MOST_NAMES];
    bool names_attr[MOST_NAMES];
    int name_count;
};

/* Whether a TERM_CALL names this op, or takes any. */
static inline bool call_has_op(const struct term *call, const struct op_name *op)
{
    return (call->sources & op->bit) && (!call->ops || op_is_listed(call->ops, op->text));
}

/* NULL, with the failure in the scanner, for a mistake. The scanner's arena owns the result. */
const struct pattern *pattern_parse(struct scanner *scanner);
/* The index of a name that the pattern binds, or NO_NAME. */
int pattern_name_index(const struct pattern *pattern, const char *name);
/* Whether a node of this op could be the root of a match. */
bool pattern_starts_at(const struct pattern *pattern, const struct op_name *op);
/* False if every match would need an op that the model lacks. */
bool pattern_may_match(const struct pattern *pattern, const graft_model *model);
/* How many nodes the longest path of a match has. */
int pattern_height(const struct pattern *pattern);

#endif
