/* Expressions, by precedence climbing. Names and ops are checked as they are met. */
#include "plugins/rules/evaluate.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum level { EITHER, BOTH, NEGATION, COMPARISON, SUM, PRODUCT, SIGN };

static const struct binary {
    const char *token;
    enum form form;
    enum level level;
} binaries[] = {
    {"or", FORM_OR, EITHER},
    {"and", FORM_AND, BOTH},
    {"==", FORM_EQUAL, COMPARISON},
    {"!=", FORM_UNEQUAL, COMPARISON},
    {"<=", FORM_AT_MOST, COMPARISON},
    {">=", FORM_AT_LEAST, COMPARISON},
    {"<", FORM_LESS, COMPARISON},
    {">", FORM_GREATER, COMPARISON},
    {"in", FORM_IN, COMPARISON},
    {"+", FORM_ADD, SUM},
    {"-", FORM_SUBTRACT, SUM},
    {"*", FORM_MULTIPLY, PRODUCT},
    {"//", FORM_FLOOR_DIVIDE, PRODUCT},
    {"/", FORM_DIVIDE, PRODUCT},
    {"%", FORM_REMAINDER, PRODUCT},
};

static struct expr *parse_from(struct parser *parser, enum level level);

bool parser_fail(struct parser *parser, size_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!parser->failed)
        graft_config_fail(parser->place, offset, parser->error, "%s", message);
    parser->failed = true;
    return false;
}

size_t next_offset(struct parser *parser)
{
    while (g_ascii_isspace(*parser->at))
        parser->at++;
    return (size_t)(parser->at - parser->text);
}

static char peek(struct parser *parser)
{
    return parser->failed ? '\0' : parser->text[next_offset(parser)];
}

static bool starts_word(const char *at)
{
    gunichar letter = g_utf8_get_char_validated(at, -1);
    return letter == '_' || g_unichar_isalpha(letter) || g_unichar_ismark(letter);
}

static bool continues_word(const char *at)
{
    return g_ascii_isdigit(*at) || starts_word(at) || (*at == '.' && starts_word(at + 1));
}

bool take(struct parser *parser, const char *token)
{
    size_t length = strlen(token);
    if (!peek(parser) || strncmp(parser->at, token, length) != 0 ||
        (starts_word(token) && continues_word(parser->at + length)))
        return false;
    parser->at += length;
    return true;
}

static void expect(struct parser *parser, const char *token, const char *wanted)
{
    if (!take(parser, token))
        parser_fail(parser, next_offset(parser), "expected %s", wanted);
}

const char *take_word(struct parser *parser)
{
    if (!peek(parser) || !starts_word(parser->at))
        return NULL;
    const char *start = parser->at;
    while (continues_word(parser->at))
        parser->at = g_utf8_next_char(parser->at);
    return own(parser->memory, g_strndup(start, (size_t)(parser->at - start)));
}

bool is_reserved(const char *word)
{
    return g_strv_contains(GRAFT_NAMES("and", "or", "not", "in"), word);
}

struct expr *new_expr(struct parser *parser, enum form form, size_t offset)
{
    if (++parser->parts > MOST_PARTS)
        parser_fail(parser, offset, "a rule may have at most %d parts", MOST_PARTS);
    struct expr *expr = own(parser->memory, g_new(struct expr, 1));
    *expr = (struct expr){.form = form, .place = parser->place, .offset = offset};
    return expr;
}

static bool check_depth(struct parser *parser, int depth, size_t offset)
{
    return depth <= MOST_DEPTH || parser_fail(parser, offset, "this is nested more than %d deep", MOST_DEPTH);
}

static void append_child(struct parser *parser, struct expr *parent, struct expr **list, struct expr *child)
{
    while (*list)
        list = &(*list)->next;
    *list = child;
    parent->depth = MAX(parent->depth, child->depth + 1);
    check_depth(parser, parent->depth, parent->offset);
}

static struct expr *add_operand(struct parser *parser, struct expr *parent, struct expr *operand)
{
    append_child(parser, parent, &parent->operands, operand);
    parent->operand_count++;
    return parent;
}

/* Returns whether the number of items is plain to see. */
static bool parse_items(struct parser *parser, struct expr *parent, char end)
{
    bool counted = true;
    for (bool more = peek(parser) != end; more; more = take(parser, ",")) {
        struct expr *item = parse_expression(parser);
        if (take(parser, "...")) {
            item = add_operand(parser, new_expr(parser, FORM_SPREAD, item->offset), item);
            counted = false;
        } else if (parent->form == FORM_OP && item->form == FORM_NAME && (item->name->flags & GRAFT_NAME_LIST)) {
            parser_fail(parser, item->offset, "'%s' is a list; write %s...", item->name->text, item->name->text);
        }
        add_operand(parser, parent, item);
    }
    expect(parser, end == ')' ? ")" : "]", end == ')' ? "',' or ')'" : "',' or ']'");
    return counted;
}

static struct expr *parse_number(struct parser *parser)
{
    struct expr *number = new_expr(parser, FORM_INTEGER, next_offset(parser));
    char *real_end, *integer_end;
    number->real = g_ascii_strtod(parser->at, &real_end);
    errno = 0;
    number->integer = g_ascii_strtoll(parser->at, &integer_end, 10);
    number->form = real_end == integer_end ? FORM_INTEGER : FORM_REAL;
    if (number->form == FORM_INTEGER ? errno == ERANGE : !isfinite(number->real))
        parser_fail(parser, number->offset, "this number is too large");
    parser->at = real_end;
    return number;
}

static struct expr *parse_text(struct parser *parser)
{
    struct expr *text = new_expr(parser, FORM_TEXT, next_offset(parser));
    const char *start = parser->at + 1, *end = strchr(start, *parser->at);
    if (!end) {
        parser_fail(parser, text->offset, "this string has no closing quote");
        return text;
    }
    text->text = own(parser->memory, g_strndup(start, (size_t)(end - start)));
    parser->at = end + 1;
    return text;
}

bool parse_output(struct parser *parser, struct expr *expr)
{
    if (!take(parser, "["))
        return false;
    const struct expr *index = g_ascii_isdigit(peek(parser)) ? parse_number(parser) : NULL;
    if (!index || index->form != FORM_INTEGER || index->integer >= MOST_ITEMS)
        return parser_fail(parser, index ? index->offset : next_offset(parser), "an output index is 0, 1, 2 and so on");
    expr->integer = index->integer;
    expect(parser, "]", "']'");
    return true;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct name *find_name(struct parser *parser, const char *word, size_t offset)
{
    struct name *name = g_hash_table_lookup(parser->names, word);
    if (name) {
        name->flags |= NAME_READ;
        return name;
    }
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(parser->names), compare_texts);
    g_autoptr(GString) known = g_string_new(NULL);
    for (const GList *item = names->next; item; item = item->next) /* the first is the root's, "" */
        g_string_append_printf(known, "%s%s", known->len ? ", " : "; the names are ", (const char *)item->data);
    parser_fail(parser, offset, "'%s' is not bound by the pattern or an earlier line%s", word, known->str);
    return NULL;
}

static void check_op(struct parser *parser, const char *op, const char *attribute, int inputs, size_t offset)
{
    if (!parser->failed)
        parser->failed =
            !graft_host_check_op(parser->host, op, attribute, inputs, parser->place, offset, parser->error);
}

static void carry_attrs(struct parser *parser, struct expr *op, const char *word, size_t offset)
{
    const struct name *node = find_name(parser, word, offset);
    if (op->attrs_from)
        parser_fail(parser, offset, "attributes can be carried over from one node only");
    else if (node && !(node->flags & GRAFT_NAME_ANY_ATTRS))
        parser_fail(parser, offset, "to carry attributes over, match %s as an op with <...>, as in %s%sOp<...>(x)",
                    *word ? word : "the root", word, *word ? "=" : "");
    op->attrs_from = node;
}

static void parse_attr(struct parser *parser, struct expr *op)
{
    size_t offset = next_offset(parser);
    const char *word = take_word(parser);
    if (take(parser, "...")) {
        carry_attrs(parser, op, word ? word : "", offset);
        return;
    }
    if (!word) {
        parser_fail(parser, offset, "expected an attribute's name, or '...'");
        return;
    }
    check_op(parser, op->text, word, -1, offset);
    for (const struct expr *earlier = op->attrs; earlier; earlier = earlier->next)
        if (g_str_equal(earlier->label, word))
            parser_fail(parser, offset, "'%s' is set twice", word);
    expect(parser, "=", "'='");
    struct expr *value = parse_from(parser, SUM);
    value->label = word;
    append_child(parser, op, &op->attrs, value);
}

static struct expr *parse_op(struct parser *parser, const char *word, size_t offset)
{
    struct expr *op = new_expr(parser, FORM_OP, offset);
    op->text = word;
    check_op(parser, word, NULL, -1, offset);
    if (take(parser, "<")) {
        do
            parse_attr(parser, op);
        while (take(parser, ","));
        expect(parser, ">", "',' or '>'");
    }
    expect(parser, "(", "'('");
    if (parse_items(parser, op, ')'))
        check_op(parser, word, NULL, op->operand_count, offset);
    parse_output(parser, op);
    return op;
}

static struct expr *parse_function(struct parser *parser, const char *word, size_t offset)
{
    struct expr *call = new_expr(parser, FORM_FUNCTION, offset);
    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct function *function = functions; function->name; function++) {
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", function->name);
        if (g_str_equal(function->name, word))
            call->function = function;
    }
    if (!call->function) {
        parser_fail(parser, offset, "unknown function '%s'; ops start with a capital, and the functions are %s", word,
                    known->str);
        return call;
    }
    int arity = (int)strlen(call->function->takes);
    if (!parse_items(parser, call, ')') || call->operand_count != arity)
        parser_fail(parser, offset, "%s takes %d argument%s", word, arity, arity == 1 ? "" : "s");
    return call;
}

static struct expr *parse_word(struct parser *parser, const char *word, size_t offset)
{
    bool is_bound = g_hash_table_contains(parser->names, word);
    bool may_be_op = g_ascii_isupper(*word) || strchr(word, '.');
    if (may_be_op && (peek(parser) == '(' || (peek(parser) == '<' && !is_bound)))
        return parse_op(parser, word, offset);
    if (take(parser, "("))
        return parse_function(parser, word, offset);
    struct expr *expr = new_expr(parser, FORM_NOTHING, offset);
    if (!is_bound && graft_dtype_from_name(word)) {
        expr->form = FORM_INTEGER;
        expr->integer = graft_dtype_from_name(word);
    } else if (!g_str_equal(word, "_")) {
        expr->name = find_name(parser, word, offset);
        if (expr->name)
            expr->form = (expr->name->flags & GRAFT_NAME_NODE) && parse_output(parser, expr) ? FORM_OUTPUT : FORM_NAME;
    }
    return expr;
}

static struct expr *parse_primary(struct parser *parser)
{
    size_t offset = next_offset(parser);
    char first = peek(parser);
    if (g_ascii_isdigit(first) || (first == '.' && g_ascii_isdigit(parser->at[1])))
        return parse_number(parser);
    if (first == '"' || first == '\'')
        return parse_text(parser);
    const char *word = take_word(parser);
    if (word && !is_reserved(word))
        return parse_word(parser, word, offset);
    if (!word && take(parser, "(")) {
        struct expr *inner = parse_expression(parser);
        expect(parser, ")", "')'");
        return inner;
    }
    struct expr *list = new_expr(parser, FORM_LIST, offset);
    if (!word && take(parser, "["))
        parse_items(parser, list, ']');
    else
        parser_fail(parser, offset, "expected a name, a number or an op");
    return list;
}

static struct expr *parse_unary(struct parser *parser, enum level level)
{
    size_t offset = next_offset(parser);
    if (level <= NEGATION && take(parser, "not"))
        return add_operand(parser, new_expr(parser, FORM_NOT, offset), parse_from(parser, NEGATION));
    if (take(parser, "-"))
        return add_operand(parser, new_expr(parser, FORM_NEGATE, offset), parse_from(parser, SIGN));
    struct expr *expr = parse_primary(parser);
    while (take(parser, "[")) {
        expr = add_operand(parser, new_expr(parser, FORM_INDEX, offset), expr);
        add_operand(parser, expr, parse_expression(parser));
        expect(parser, "]", "']'");
    }
    return expr;
}

static const struct binary *take_binary(struct parser *parser, enum level level)
{
    for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++)
        if (binaries[i].level >= level && take(parser, binaries[i].token))
            return &binaries[i];
    return NULL;
}

static void note_source(struct parser *parser, struct expr *expr, size_t start, size_t end)
{
    if (!parser->failed)
        expr->source = own(parser->memory, g_strstrip(g_strndup(parser->text + start, end - start)));
}

static struct expr *parse_from(struct parser *parser, enum level level)
{
    size_t start = next_offset(parser);
    check_depth(parser, ++parser->depth, start);
    struct expr *left = parse_unary(parser, level);
    for (bool compared = false;;) {
        size_t offset = next_offset(parser);
        const struct binary *binary = take_binary(parser, level);
        if (!binary)
            break;
        if (compared && binary->level == COMPARISON)
            parser_fail(parser, offset, "comparisons do not chain; join them with 'and'");
        compared = binary->level == COMPARISON;
        left = add_operand(parser, new_expr(parser, binary->form, offset), left);
        size_t right_start = next_offset(parser);
        struct expr *right = parse_from(parser, binary->level + 1);
        add_operand(parser, left, right);
        if (binary->form == FORM_AND) {
            note_source(parser, left->operands, start, offset);
            note_source(parser, right, right_start, next_offset(parser));
        }
    }
    parser->depth--;
    return left;
}

struct expr *parse_expression(struct parser *parser)
{
    return parse_from(parser, EITHER);
}
