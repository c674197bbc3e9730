/* Types and tensors. */
#include "parser.h"

#include <inttypes.h>

/* Types */

bool parser_at_type(struct parser *parser)
{
    return lexer_at(parser->lexer, TOKEN_WORD) && is_type_word(lexer_spelling(parser->lexer));
}

static graft_dtype parse_dtype(struct lexer *lexer)
{
    const char *word = lexer_spelling(lexer);
    if (!is_type_word(word) || container_from_name(word)) {
        lexer_expected(lexer, "a type");
        return GRAFT_UNTYPED;
    }
    graft_dtype dtype = graft_dtype_from_name(word);
    lexer_advance(lexer);
    return dtype;
}

static graft_dim parse_dim(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    if (lexer_accept(lexer, '?'))
        return graft_dim_unknown();
    if (lexer_at_name(lexer))
        return onnx_dim_named(parser->model, lexer_take_name(lexer));
    if (!lexer_at(lexer, TOKEN_INTEGER))
        lexer_expected(lexer, "a dimension");
    return onnx_dim_sized(lexer_take_integer(lexer, INT64_MIN, INT64_MAX));
}

/* Tells `["location": ...]` after a scalar's type from a shape with a quoted dimension. */
static bool at_external_data(const struct lexer *lexer)
{
    struct token key = lexer_token_after(lexer, lexer->token);
    return key.kind == TOKEN_STRING && lexer_token_after(lexer, key).kind == ':';
}

static const graft_type *parse_tensor_type(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    graft_dtype dtype = parse_dtype(lexer);
    if (!lexer_at(lexer, '[') || at_external_data(lexer))
        return graft_type_tensor(parser->model, dtype, 0, NULL);
    lexer_advance(lexer);
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = 0;
    while (lexer_next_item(lexer, ']', rank)) {
        if (rank == GRAFT_MAX_RANK)
            lexer_fail(lexer, lexer->token.start, "a shape has more than %d dimensions", GRAFT_MAX_RANK);
        else
            dims[rank++] = parse_dim(parser);
    }
    return graft_type_tensor(parser->model, dtype, rank ? rank : GRAFT_UNKNOWN_RANK, rank ? dims : NULL);
}

static const graft_type *parse_nested_type(struct parser *parser, int depth)
{
    struct lexer *lexer = parser->lexer;
    if (depth > GRAFT_MAX_NESTING)
        lexer_fail(lexer, lexer->token.start, "types are nested more than %d deep", GRAFT_MAX_NESTING);
    graft_kind kind = container_from_name(lexer_spelling(lexer));
    if (!kind)
        return parse_tensor_type(parser);

    lexer_advance(lexer);
    lexer_expect(lexer, '(');
    graft_dtype key = GRAFT_UNTYPED;
    if (kind == GRAFT_KIND_MAP) {
        key = parse_dtype(lexer);
        lexer_expect(lexer, ',');
    }
    const graft_type *element = lexer_at(lexer, ')') ? NULL : parse_nested_type(parser, depth + 1);
    lexer_expect(lexer, ')');
    return graft_type_container(parser->model, kind, key, element);
}

struct written_type parse_type(struct parser *parser)
{
    const char *place = parser->lexer->token.start;
    return (struct written_type){parse_nested_type(parser, 0), place};
}

/* Tensors */

enum { MANY_LITERALS = 1 << 16 }; /* after which their text is dropped from memory */

struct tensor_form {
    struct written_type written;
    graft_dtype dtype;
    int rank;
    int64_t extents[GRAFT_MAX_RANK];
    int64_t count;
};

static graft_ints shape_of(const struct tensor_form *form)
{
    return (graft_ints){form->extents, form->rank};
}

static void fail_tensor(struct lexer *lexer, const struct tensor_form *form, const char *problem)
{
    lexer_fail(lexer, form->written.place, "this %s constant %s", graft_type_text(form->written.type), problem);
}

static bool find_form(struct lexer *lexer, struct written_type written, struct tensor_form *form)
{
    const graft_type *type = written.type;
    *form = (struct tensor_form){written, graft_type_dtype(type), graft_type_rank(type), .count = 1};
    if (graft_type_kind(type) != GRAFT_KIND_TENSOR || form->dtype == GRAFT_UNTYPED || form->rank < 0)
        lexer_fail(lexer, written.place, "a constant needs a tensor type with a shape");
    bool too_large = false, empty = false;
    for (int axis = 0; axis < form->rank && !lexer->failed; axis++) {
        graft_dim dim = graft_type_dims(type)[axis];
        if (!graft_dim_is_static(dim))
            fail_tensor(lexer, form, "needs a number for each dimension");
        form->extents[axis] = dim.size;
        too_large |= __builtin_mul_overflow(form->count, dim.size, &form->count) || form->count > GRAFT_MAX_ELEMENTS;
        empty |= dim.size == 0;
    }
    if (too_large && !empty)
        fail_tensor(lexer, form, "has too many elements");
    return !lexer->failed;
}

static void parse_literal(struct lexer *lexer, graft_dtype dtype, graft_dtype literal, void *target)
{
    if (literal == GRAFT_STRING) {
        *(graft_string *)target = lexer_take_bytes(lexer);
    } else if (literal == GRAFT_FLOAT32) {
        *(float *)target = (float)lexer_take_real(lexer, literal);
    } else if (literal == GRAFT_FLOAT64) {
        *(double *)target = lexer_take_real(lexer, literal);
    } else if (literal == GRAFT_UINT64) {
        *(uint64_t *)target = lexer_take_unsigned(lexer);
    } else if (literal == GRAFT_INT64) {
        *(int64_t *)target = lexer_take_integer(lexer, INT64_MIN, INT64_MAX);
    } else if (lexer_at(lexer, TOKEN_REAL) && graft_dtype_is_float(dtype)) {
        lexer_fail(lexer, lexer->token.start, "%s values are written as integer bit patterns", graft_dtype_name(dtype));
    } else {
        /* A packed byte may be written signed. */
        int64_t lowest = elements_per_byte(dtype) > 1 ? INT8_MIN : (int64_t)graft_dtype_lowest(literal);
        int64_t number = lexer_take_integer(lexer, lowest, dtype == GRAFT_BOOL ? 1 : graft_dtype_highest(literal));
        graft_dtype_convert(GRAFT_INT64, &number, literal, target, 1);
    }
}

static graft_tensor *tensor_from_literals(const struct tensor_form *form, const void *literals)
{
    int per_byte = elements_per_byte(form->dtype), bits = 8 / per_byte;
    if (per_byte == 1)
        return graft_tensor_new(form->dtype, shape_of(form), form->dtype, literals);
    const uint8_t *packed = literals;
    g_autofree uint8_t *elements = g_malloc(form->count + 1);
    for (int64_t i = 0; i < form->count; i++)
        elements[i] = (packed[i / per_byte] >> (i % per_byte * bits)) & ((1 << bits) - 1);
    return graft_tensor_new(form->dtype, shape_of(form), form->dtype, elements);
}

static graft_tensor *parse_literals(struct lexer *lexer, const struct tensor_form *form)
{
    graft_dtype literal = literal_dtype(form->dtype);
    g_autoptr(GString) literals = g_string_new(NULL);
    int64_t count = 0, wanted = literal_count(form->dtype, form->count);
    for (; lexer_next_item(lexer, '}', count); count++) {
        size_t offset = literals->len;
        g_string_set_size(literals, offset + graft_dtype_size(literal));
        parse_literal(lexer, form->dtype, literal, literals->str + offset);
    }
    if (count != wanted) {
        const char *unit = elements_per_byte(form->dtype) > 1 ? "packed bytes" : "values";
        g_autofree char *problem = g_strdup_printf("needs %" PRId64 " %s, but has %" PRId64, wanted, unit, count);
        fail_tensor(lexer, form, problem);
    }
    if (count >= MANY_LITERALS)
        graft_file_forget(graft_reader_file(lexer->reader), 0, graft_file_size(graft_reader_file(lexer->reader)));
    return lexer->failed ? NULL : tensor_from_literals(form, literals->str);
}

static graft_tensor *parse_external(struct lexer *lexer, const struct tensor_form *form)
{
    const char *location = NULL;
    guint64 offset = 0, length = (form->count * graft_dtype_bits(form->dtype) + 7) / 8;
    for (int i = 0; lexer_next_item(lexer, ']', i); i++) {
        const char *key = lexer_take_string(lexer);
        lexer_expect(lexer, ':');
        const char *place = lexer->token.start, *text = lexer_take_string(lexer);
        guint64 *number = NULL;
        if (g_str_equal(key, "offset"))
            number = &offset;
        else if (g_str_equal(key, "length"))
            number = &length;
        if (number && !g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, number, NULL))
            lexer_fail(lexer, place, "the %s '%s' is not a number of bytes", key, text);
        if (g_str_equal(key, "location"))
            location = text;
    }
    if (!location || form->dtype == GRAFT_STRING)
        fail_tensor(lexer, form, location ? "cannot be external" : "is external, but has no location");
    const graft_file *file = lexer->failed ? NULL : graft_reader_open(lexer->reader, location);
    graft_tensor *tensor = file ? graft_file_tensor(file, offset, length, form->dtype, shape_of(form)) : NULL;
    if (!tensor)
        fail_tensor(lexer, form, "does not fit its range of the external file");
    return tensor;
}

graft_tensor *parse_tensor_data(struct parser *parser, struct written_type written)
{
    struct lexer *lexer = parser->lexer;
    struct tensor_form form;
    if (!find_form(lexer, written, &form))
        return NULL;

    graft_tensor *tensor = NULL;
    if (lexer_accept(lexer, '{')) {
        tensor = parse_literals(lexer, &form);
    } else if (lexer_accept(lexer, '[')) {
        tensor = parse_external(lexer, &form);
    } else if (form.count == 0) {
        /* For an empty tensor onnx.printer writes nothing, "..." or a closing brace alone. */
        lexer_accept(lexer, form.dtype == GRAFT_STRING ? '}' : TOKEN_ELLIPSIS);
        tensor = tensor_from_literals(&form, "");
    } else if (lexer_at(lexer, ',') || lexer_at(lexer, '>')) {
        fail_tensor(lexer, &form, "has no values; onnx.printer leaves out those of some types");
    } else {
        lexer_expected(lexer, "'{'");
    }
    if (!tensor)
        fail_tensor(lexer, &form, "is too large");
    return tensor;
}
