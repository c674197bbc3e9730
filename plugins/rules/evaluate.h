/* Running a rule on one match. */
#ifndef RULES_EVALUATE_H
#define RULES_EVALUATE_H

#include "plugins/rules/syntax.h"

/* What an expression can evaluate to. */
enum sort {
    SORT_NOTHING, /* an absent input or attribute */
    SORT_UNKNOWN, /* what the model does not prove, be it a number, a list or a truth */
    SORT_TRUTH,
    SORT_INTEGER,
    SORT_REAL,
    SORT_TEXT,
    SORT_LIST,
    SORT_VALUE,
    SORT_OTHER, /* an attribute that can only be passed on */
};

/* The result of an expression. Its sort says which fields hold. Its memory lasts as long as the match. */
struct datum {
    enum sort sort;
    bool truth;
    graft_dim integer;
    double real;
    const char *text;
    const struct datum *items;
    int count;
    const graft_value *value;
    const graft_attr *attr; /* that this is, or is an item of, unchanged */
};

/* One rule at work on one match. */
struct run {
    graft_match *match;
    graft_patch *patch;
    struct datum *locals;
    bool stopped; /* the rule has declined or failed */
};

/* A function of the language, such as rank. */
struct function {
    const char *name;
    const char *takes; /* for each argument: v(alue), n(umber), i(nteger), * for any, or ? for any even if unknown */
    bool is_condition;
    /* NULL for `if`, which evaluates only the argument that it chooses. */
    struct datum (*apply)(struct run *run, const struct expr *call, const struct datum *arguments);
};

/* Results of one sort. */
#define NOTHING ((struct datum){.sort = SORT_NOTHING})
#define UNKNOWN ((struct datum){.sort = SORT_UNKNOWN})
#define TRUTH(truth_) ((struct datum){.sort = SORT_TRUTH, .truth = (truth_)})
#define REAL(real_) ((struct datum){.sort = SORT_REAL, .real = (real_)})

/* An integer, which may be symbolic, or unknown. */
static inline struct datum of_dim(graft_dim dim)
{
    return graft_dim_is_unknown(dim) ? UNKNOWN : (struct datum){.sort = SORT_INTEGER, .integer = dim};
}

/* A fixed integer. */
static inline struct datum of_integer(int64_t integer)
{
    return of_dim(graft_dim_of(integer));
}

/* A value, or nothing for NULL. */
static inline struct datum of_value(const graft_value *value)
{
    return value ? (struct datum){.sort = SORT_VALUE, .value = value} : NOTHING;
}

/* Whether it is an integer or a real number. */
static inline bool is_number(struct datum datum)
{
    return datum.sort == SORT_INTEGER || datum.sort == SORT_REAL;
}

/* False for an integer that depends on a dynamic axis. */
static inline bool is_fixed_number(struct datum datum)
{
    return is_number(datum) && !datum.integer.expr;
}

/* A fixed number as a double. */
static inline double as_real(struct datum number)
{
    return number.sort == SORT_REAL ? number.real : (double)number.integer.size;
}

/* evaluate.c */

/* Runs the rule's lines on one match, as a callback does. */
graft_outcome apply_rule(const struct rule *rule, graft_match *match, graft_patch *patch);
/* The result of an expression, with its ops staged. Nothing once the rule has stopped. */
struct datum evaluate(struct run *run, const struct expr *expr);
/* The operands as a list, with `parts...` spread. */
struct datum evaluate_operands(struct run *run, const struct expr *expr);
/* A list whose items the caller fills; an empty one, with the rule declined, past MOST_ITEMS. */
struct datum new_list(struct run *run, int64_t count, struct datum **items);
/* Declines if `found` is absent or not known, which depends on the model; otherwise the rule is wrong, and fails. */
struct datum reject(struct run *run, const struct expr *where, const char *wanted, struct datum found);

/* compare.c */

/* The comparison that `where` is, or its `in`, of two results: a truth, or unknown. */
struct datum compare(struct run *run, const struct expr *where, struct datum a, struct datum b);

/* build.c */

/* A number or a list of them becomes a constant of `dtype`. NULL for nothing. */
const graft_value *as_value(struct run *run, const struct expr *where, struct datum datum, graft_dtype dtype);
/* Fills `outputs`. With `outlined`, the values that they stand for, the op becomes a function. */
void build_op(struct run *run, const struct expr *op, const graft_value *const *outlined, struct datum *outputs,
              int count);
/* Stages an op without attributes, for the operators. It is folded if all inputs are constant. */
struct datum build_plain(struct run *run, const struct expr *where, const char *op, const struct datum *inputs,
                         int count);

/* functions.c */

/* All functions of the language. The last has no name. */
extern const struct function functions[];
/* The elements of a small value, where they are known. */
struct datum items_of(struct run *run, const graft_value *value);

#endif
