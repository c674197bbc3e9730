/* A rule as it is parsed (docs/rules.md has the language). It does not change afterwards, so threads may share it. */
#ifndef RULES_SYNTAX_H
#define RULES_SYNTAX_H

#include <glib.h>
#include <graft/plugin.h>

/* Limits on one rule, which bound its time and its stack. */
enum { MOST_PARTS = 4096, MOST_DEPTH = 64, MOST_ITEMS = 4096, MOST_TARGETS = 32 };

/* Joins the GRAFT_NAME_ flags. */
enum { NAME_LOCAL = 1 << 16, NAME_READ = 1 << 17, NAME_REPLACED = 1 << 18 };

/* A name that the pattern or a line binds. */
struct name {
    const char *text;
    uint32_t flags;
    int slot;                  /* of a local */
    const graft_config *place; /* where it is first bound */
    size_t offset;
};

/* The kinds of expression. */
enum form {
    FORM_NOTHING, /* _ */
    FORM_INTEGER,
    FORM_REAL,
    FORM_TEXT,
    FORM_NAME,
    FORM_OUTPUT, /* node[1] */
    FORM_LIST,
    FORM_SPREAD, /* parts... */
    FORM_INDEX,
    FORM_OP,
    FORM_FUNCTION,
    FORM_NOT,
    FORM_OR, /* the binary ones, from here on */
    FORM_AND,
    FORM_EQUAL,
    FORM_UNEQUAL,
    FORM_AT_MOST,
    FORM_AT_LEAST,
    FORM_LESS,
    FORM_GREATER,
    FORM_IN,
    FORM_ADD,
    FORM_SUBTRACT,
    FORM_MULTIPLY,
    FORM_FLOOR_DIVIDE,
    FORM_DIVIDE,
    FORM_REMAINDER,
    FORM_NEGATE,
};

/* A node of the syntax tree. Its form says which fields hold. */
struct expr {
    enum form form;
    const graft_config *place;
    size_t offset;
    int depth;
    struct expr *next;     /* among operands, attributes or targets */
    struct expr *operands; /* the first */
    int operand_count;

    int64_t integer; /* or the output that is meant */
    double real;
    const char *text;   /* or the op */
    const char *label;  /* the attribute that this is the value of */
    const char *source; /* of an operand of `and`, as it is written */
    const struct name *name;
    const struct function *function;

    struct expr *attrs;
    const struct name *attrs_from;
};

/* An item of `where` or `replace`. Without targets it is a condition. */
struct step {
    struct expr *targets;
    int target_count;
    const struct expr *value;
    struct step *next;
};

/* The lines of `where`, and then those of `replace`. */
struct rule {
    struct step *steps;
    int local_count;
    bool as_function;
};

/* The state of reading one rule, a line at a time. */
struct parser {
    const graft_host *host;
    GPtrArray *memory; /* owns all that is parsed */
    GHashTable *names;
    const graft_config *place;
    const char *text, *at;
    int parts, depth;
    bool failed;
    graft_error **error;
};

/* Hands a block from g_malloc to `memory`, which frees it, and gives it back. */
static inline void *own(GPtrArray *memory, void *block)
{
    g_ptr_array_add(memory, block);
    return block;
}

/* parse.c. After a failure nothing more is read, but an expression is still returned. */

/* Sets the error at this offset of the line, unless there is one already. Returns false. */
bool parser_fail(struct parser *parser, size_t offset, const char *format, ...) GRAFT_PRINTF(3, 4);
/* Skips spaces, and gives the offset of what comes next. */
size_t next_offset(struct parser *parser);
/* Consumes the token if it comes next. */
bool take(struct parser *parser, const char *token);
/* Consumes a name and gives a copy, which the parser owns. NULL if none comes. */
const char *take_word(struct parser *parser);
/* An empty expression, which the parser owns. */
struct expr *new_expr(struct parser *parser, enum form form, size_t offset);
/* Consumes `[k]` into the integer of `expr`. False if none comes. */
bool parse_output(struct parser *parser, struct expr *expr);
/* Consumes one whole expression. */
struct expr *parse_expression(struct parser *parser);
/* Whether the word is an operator, and so no name. */
bool is_reserved(const char *word);

/* steps.c: from a map with `match`, `where`, `replace` and `as_function`. NULL with an error. */
const struct rule *parse_rule(const graft_host *host, GPtrArray *memory, const graft_config *config,
                              graft_error **error);
/* The same from a pattern and the lines of `where`, which may be NULL. The rule replaces nothing. */
const struct rule *parse_condition(const graft_host *host, GPtrArray *memory, const graft_config *match,
                                   const graft_config *where, graft_error **error);

#endif
