/* One version of an op, parsed from its line of the signature (see graft/op.h). */
#ifndef GRAFT_CORE_SIGNATURE_H
#define GRAFT_CORE_SIGNATURE_H

#include "core/ir/graph/attr.h"
#include "core/ir/op/table.h"

enum wrapping { PLAIN, IN_SEQUENCE, IN_OPTIONAL, IN_OPTIONAL_SEQUENCE, WRAPPINGS };
enum { MOST_TYPE_VARIABLES = 16 };

struct type_set {
    uint64_t dtypes[WRAPPINGS];
    bool map, any;
    graft_dtype first; /* the first plain one listed */
};

struct formal {
    const char *name;
    const char *variable_name;
    struct type_set types;
    int variable; /* -1 if the operand is tied to no other */
    bool optional, variadic;
    bool was_attribute; /* in another version */
    bool was_list;      /* and that attribute is a list */
    const graft_attr *fallback;
};

struct formal_attr {
    const char *name;     /* as files spell it */
    const char *known_as; /* as passes do */
    graft_attr_kind kind;
    bool required, fixed;
    const graft_attr *fallback;
};

struct op_version {
    const graft_op *op;
    const char *domain, *name;
    int64_t since, until; /* both inclusive */
    bool is_unofficial;   /* nodes may have it, but no new node is given it */
    struct formal *inputs, *outputs;
    struct formal_attr *attrs;
    int input_count, output_count, attr_count;
    struct op_version *older, *newer;
};

/* The oldest version, or NULL with `mistake` set. All but since, until and the operands is copied from `common`. */
struct op_version *signature_parse(struct arena *arena, const struct op_version *common, const char **mistake);

/* The last version of the same op. */
const struct op_version *signature_newest(const struct op_version *version);
int signature_input_index(const struct op_version *version, const char *name); /* -1 if there is none */
/* By either of its names; NULL if this version has no such attribute. */
const struct formal_attr *signature_attr(const struct op_version *version, const char *name);
/* Whether a file may give an attribute of this name. */
bool signature_has_spelling(const struct op_version *version, const char *name);
/* The formal that the operand at `index` stands for; NULL past the last. */
const struct formal *formal_at(const struct formal *formals, int count, int index);

/* Whether the set allows tensors of this type, in this kind of container. */
bool type_set_has(const struct type_set *set, enum wrapping wrapping, graft_dtype dtype);
/* The element type, if the set is one plain tensor type. */
graft_dtype type_set_only(const struct type_set *set);

#endif
