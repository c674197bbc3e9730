/* A rule as it is parsed (docs/rules.md has the language). It does not change afterwards, so threads may share it. */
#ifndef RULES_SYNTAX_H
#define RULES_SYNTAX_H

#include <glib.h>
#include <graft/plugin.h>

enum { MOST_PARTS = 4096, MOST_DEPTH = 64, MOST_ITEMS = 4096, MOST_TARGETS = 32 };

/* Joins the GRAFT_NAME_ flags. */
enum { NAME_LOCAL = 1 << 16, NAME_READ = 1 << 17, NAME_REPLACED = 1 << 18 };

struct name {
    const char *text;
    uint32_t flags;
    int slot;                  /* of a local */
    const graft_config *place; /* where it is first bound */
    size_t offset;
};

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
    const char *text;  /* or the op */
    const char *label; /* the attribute that this is the value of */
    const struct name *name;
    const struct function *function;

    struct expr *attrs;
    const struct name *attrs_from;
    bool folds;
};

/* An item of `where` or `replace`. Without targets it is a condition. */
struct step {
    struct expr *targets;
    int target_count;
    const struct expr *value;
    struct step *next;
};

struct rule {
    struct step *steps;
    int local_count;
    bool as_function;
};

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

static inline void *own(GPtrArray *memory, void *block)
{
    g_ptr_array_add(memory, block);
    return block;
}

/* parse.c. After a failure nothing more is read, but an expression is still returned. */
bool parser_fail(struct parser *parser, size_t offset, const char *format, ...) GRAFT_PRINTF(3, 4);
size_t next_offset(struct parser *parser);
bool take(struct parser *parser, const char *token);
const char *take_word(struct parser *parser); /* NULL if none comes */
struct expr *new_expr(struct parser *parser, enum form form, size_t offset);
/* `[k]`, if it comes. */
bool parse_output(struct parser *parser, struct expr *expr);
struct expr *parse_expression(struct parser *parser);
bool is_reserved(const char *word);

/* steps.c: from a map with `match`, `where`, `replace` and `as_function`. NULL with an error. */
const struct rule *parse_rule(const graft_host *host, GPtrArray *memory, const graft_config *config,
                              graft_error **error);

#endif
