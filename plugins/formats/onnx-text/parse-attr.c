/* Attributes: NAME [: KIND] = VALUE | [VALUE, ...] | @PARAMETER */
#include "parser.h"

/* The items of one attribute, laid out as graft_build_attr takes them. */
struct items {
    graft_attr_kind kind; /* of each; GRAFT_ATTR_NONE until an annotation or the first item tells */
    GString *bytes;
    int64_t count;
    GPtrArray *tensors;
};

static void add_item(struct items *items, graft_attr_kind kind, const void *item, size_t size)
{
    items->kind = kind;
    items->count++;
    g_string_append_len(items->bytes, item, (gssize)size);
}

static bool at_body(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    return lexer_at_name(lexer) && lexer_token_after(lexer, lexer->token).kind == '(' &&
           !container_from_name(lexer_spelling(lexer));
}

/* A type that no data follows reads as GRAFT_ATTR_TYPE only once it has been parsed. */
static graft_attr_kind kind_of_next(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    if (at_body(parser))
        return GRAFT_ATTR_GRAPH;
    if (parser_at_type(parser))
        return GRAFT_ATTR_TENSOR;
    if (lexer_at(lexer, TOKEN_STRING))
        return GRAFT_ATTR_STRING;
    if (lexer_at(lexer, TOKEN_INTEGER))
        return GRAFT_ATTR_INT;
    if (lexer_at(lexer, TOKEN_REAL) || is_float_word(lexer_spelling(lexer)))
        return GRAFT_ATTR_FLOAT;
    lexer_expected(lexer, "an attribute's value");
    return GRAFT_ATTR_NONE;
}

static void parse_tensor_or_type(struct parser *parser, struct items *items)
{
    struct lexer *lexer = parser->lexer;
    struct written_type written = parse_type(parser);
    bool ends_here = lexer_at(lexer, ',') || lexer_at(lexer, '>') || lexer_at(lexer, ']');
    if (items->kind == GRAFT_ATTR_TYPE || (items->kind == GRAFT_ATTR_NONE && ends_here)) {
        add_item(items, GRAFT_ATTR_TYPE, &written.type, sizeof written.type);
        return;
    }
    if (lexer_at_name(lexer))
        lexer_advance(lexer);
    lexer_accept(lexer, '=');
    graft_tensor *tensor = parse_tensor_data(parser, written);
    if (tensor)
        g_ptr_array_add(items->tensors, tensor);
    add_item(items, GRAFT_ATTR_TENSOR, &tensor, sizeof tensor);
}

static void parse_item(struct parser *parser, struct items *items)
{
    struct lexer *lexer = parser->lexer;
    graft_attr_kind kind = items->kind ? items->kind : kind_of_next(parser);
    if (kind == GRAFT_ATTR_INT) {
        int64_t number = lexer_take_integer(lexer, INT64_MIN, INT64_MAX);
        add_item(items, kind, &number, sizeof number);
    } else if (kind == GRAFT_ATTR_FLOAT) {
        double number = lexer_take_real(lexer, GRAFT_FLOAT32);
        add_item(items, kind, &number, sizeof number);
    } else if (kind == GRAFT_ATTR_STRING) {
        graft_string text = lexer_take_bytes(lexer);
        add_item(items, kind, &text, sizeof text);
    } else if (kind == GRAFT_ATTR_GRAPH) {
        graft_graph *body = parse_body(parser);
        add_item(items, kind, &body, sizeof body);
    } else if (kind == GRAFT_ATTR_TENSOR || kind == GRAFT_ATTR_TYPE) {
        parse_tensor_or_type(parser, items);
    } else {
        lexer_fail(lexer, lexer->token.start, "the text syntax cannot hold a sparse tensor's values");
    }
}

static graft_attr_kind parse_annotation(struct lexer *lexer)
{
    if (!lexer_accept(lexer, ':'))
        return GRAFT_ATTR_NONE;
    graft_attr_kind kind = attr_kind_from_name(lexer_spelling(lexer));
    if (!kind && !g_str_equal(lexer_spelling(lexer), "undefined"))
        lexer_expected(lexer, "an attribute's type, such as 'ints'");
    lexer_advance(lexer);
    return kind;
}

const char *parse_attr_name(struct parser *parser)
{
    return lexer_take_bare(parser->lexer, BARE_NAME_DELIMITERS ":", "an attribute's name");
}

graft_attr *parse_attr(struct parser *parser, const char *name)
{
    struct lexer *lexer = parser->lexer;
    graft_attr_kind annotated = parse_annotation(lexer);
    lexer_expect(lexer, '=');
    if (lexer_accept(lexer, '@'))
        return graft_build_attr(parser->model, name, annotated, NULL, 0, parse_attr_name(parser));

    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GPtrArray) tensors = g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
    struct items items = {attr_item_kind(annotated), bytes, 0, tensors};
    const char *place = lexer->token.start;
    bool is_list = lexer_accept(lexer, '[');
    if (!is_list)
        parse_item(parser, &items);
    while (is_list && lexer_next_item(lexer, ']', items.count))
        parse_item(parser, &items);

    graft_attr_kind kind = is_list ? attr_list_kind(items.kind) : items.kind;
    if (!kind)
        lexer_fail(lexer, place, "an empty list needs a type, as in '%s: ints = []'", name);
    if (annotated && annotated != kind)
        lexer_fail(lexer, place, "'%s' is declared as %s, but is %s", name, attr_kind_name(annotated),
                   is_list ? "a list" : "not a list");
    return lexer->failed ? NULL : graft_build_attr(parser->model, name, kind, bytes->str, items.count, NULL);
}
