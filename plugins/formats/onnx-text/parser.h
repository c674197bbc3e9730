/* Recursive descent over the text syntax. After a failure these functions give NULL or an incomplete result. */
#ifndef ONNX_TEXT_PARSER_H
#define ONNX_TEXT_PARSER_H

#include "lexer.h"
#include "syntax.h"

struct parser {
    struct lexer *lexer;
    graft_model *model;
    GArray *unresolved; /* names that were read before any definition */
    int64_t ir_version;
    int depth; /* of bodies */
};

/* A type, and for a tensor that follows it the place to blame. */
struct written_type {
    const graft_type *type;
    const char *place;
};

/* Whether the next token starts a type. */
bool parser_at_type(struct parser *parser);
/* Takes a type, such as `float[N,3]` or `seq(int64)`. */
struct written_type parse_type(struct parser *parser);
/* The values in braces, or the external location in brackets. The caller releases the result. */
graft_tensor *parse_tensor_data(struct parser *parser, struct written_type written);

/* Takes an attribute's name, which lasts as long as the lexer. */
const char *parse_attr_name(struct parser *parser);
/* What follows an attribute's name. */
graft_attr *parse_attr(struct parser *parser, const char *name);

/* Takes a named graph, and builds it as a body. NULL if bodies are nested too deeply. */
graft_graph *parse_body(struct parser *parser);

#endif
