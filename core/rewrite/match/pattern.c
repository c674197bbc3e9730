#include "core/rewrite/match/pattern.h"

#include <string.h>

/* Every start compiles a few hundred patterns, and most ops in them have no more operands than this. */
enum { FEW = 3 };

struct parser {
    struct scanner *scanner;
    struct pattern *pattern;
    int terms;
};

static struct term *parse_operand(struct parser *parser);

int pattern_name_index(const struct pattern *pattern, const char *name)
{
    for (int i = 0; i < pattern->name_count; i++)
        if (same_name(pattern->names[i], name))
            return i;
    return NO_NAME;
}

static int bind_name(struct parser *parser, const char *name, bool is_attr)
{
    struct pattern *pattern = parser->pattern;
    int index = pattern_name_index(pattern, name);
    if (same_name(name, "_"))
        return NO_NAME;
    if (index != NO_NAME && pattern->names_attr[index] != is_attr)
        scan_fail(parser->scanner, "'%s' names both a value and an attribute", name);
    if (index != NO_NAME)
        return index;
    if (pattern->name_count == MOST_NAMES) {
        scan_fail(parser->scanner, "a pattern may have at most %d names", MOST_NAMES);
        return NO_NAME;
    }
    pattern->names[pattern->name_count] = name;
    pattern->names_attr[pattern->name_count] = is_attr;
    return pattern->name_count++;
}

static size_t next_offset(struct scanner *scanner)
{
    scan_peek(scanner);
    return (size_t)(scanner->at - scanner->text);
}

static struct term *new_term(struct parser *parser, enum term_kind kind)
{
    if (++parser->terms > MOST_TERMS)
        scan_fail(parser->scanner, "a pattern may have at most %d parts", MOST_TERMS);
    struct term *term = ARENA_NEW(parser->scanner->arena, struct term, 1);
    term->kind = kind;
    term->offset = next_offset(parser->scanner);
    term->binds = NO_NAME;
    term->sources = kind == TERM_CHOICE ? 0 : UINT64_MAX;
    return term;
}

static void add_operand(struct parser *parser, struct term *term, const struct term *operand)
{
    if (term->operand_count == 0 || term->operand_count == FEW) {
        const struct term **room =
            ARENA_NEW(parser->scanner->arena, const struct term *, term->operand_count ? MOST_OPERANDS : FEW);
        term->operands = term->operand_count ? memcpy(room, term->operands, FEW * sizeof *room) : room;
    }
    if (term->operand_count == MOST_OPERANDS)
        scan_fail(parser->scanner, "more than %d operands or alternatives", MOST_OPERANDS);
    else
        term->operands[term->operand_count++] = operand;
}

static void parse_attrs(struct parser *parser, struct term *call)
{
    struct scanner *scanner = parser->scanner;
    struct attr_term attrs[MOST_OPERANDS];
    do {
        call->other_attrs = scan_accept(scanner, "...");
        if (call->other_attrs)
            break;
        struct attr_term attr = {.offset = next_offset(scanner), .binds = NO_NAME};
        attr.name = scan_name(scanner);
        scan_expect(scanner, "=");
        const char *word = scan_at_name(scanner) ? scan_name(scanner) : NULL;
        int64_t dtype = word ? graft_dtype_from_name(word) : 0;
        if (dtype)
            attr.literal = attr_new(scanner->arena, "", GRAFT_ATTR_INT, &dtype, 1);
        else if (word)
            attr.binds = bind_name(parser, word, true);
        else
            attr.literal = attr_scan(scanner);
        if (call->attr_count == MOST_OPERANDS)
            scan_fail(scanner, "more than %d attributes", MOST_OPERANDS);
        else
            attrs[call->attr_count++] = attr;
    } while (scan_accept(scanner, ","));
    call->attrs = arena_copy(scanner->arena, attrs, (size_t)call->attr_count * sizeof *attrs);
    scan_expect(scanner, ">");
}

static void parse_operands(struct parser *parser, struct term *call)
{
    struct scanner *scanner = parser->scanner;
    scan_expect(scanner, "(");
    for (bool more = scan_peek(scanner) && *scanner->at != ')'; more; more = scan_accept(scanner, ",")) {
        if (call->operand_count && call->operands[call->operand_count - 1]->kind == TERM_REST)
            scan_fail(scanner, "'...' must come last");
        add_operand(parser, call, parse_operand(parser));
    }
    if (!scan_accept(scanner, ")"))
        scan_fail(scanner, "expected ',' or ')'");
    if (call->skippable && (!call->operand_count || call->operands[0]->kind == TERM_REST))
        scan_fail(scanner, "an op that may be missing needs a first operand to stand in for it");
}

static void parse_output(struct scanner *scanner, struct term *call)
{
    bool is_integer = true;
    int64_t index = ANY_OUTPUT;
    if (!scan_accept(scanner, "*") &&
        (!g_ascii_isdigit(scan_peek(scanner)) || scan_number(scanner, &is_integer, &index) > INT_MAX || !is_integer))
        scan_fail(scanner, "an output index is 0, 1, 2 and so on, or *");
    call->output = (int)index;
    scan_expect(scanner, "]");
}

static void parse_ops(struct scanner *scanner, struct term *call)
{
    call->ops = scan_name(scanner);
    call->sources = op_bit(call->ops);
    if (scan_peek(scanner) != '|')
        return;
    g_autoptr(GString) ops = g_string_new(call->ops);
    while (scan_accept(scanner, "|")) {
        const char *op = scan_name(scanner);
        call->sources |= op_bit(op);
        g_string_append(g_string_append_c(ops, '|'), op);
    }
    call->ops = arena_text(scanner->arena, ops->str);
}

static struct term *parse_call(struct parser *parser)
{
    struct scanner *scanner = parser->scanner;
    struct term *call = new_term(parser, TERM_CALL);
    if (!scan_accept(scanner, "*"))
        parse_ops(scanner, call);
    call->skippable = scan_accept(scanner, "?");
    if (scan_accept(scanner, "<"))
        parse_attrs(parser, call);
    parse_operands(parser, call);
    if (call->skippable && call->operand_count)
        call->sources |= call->operands[0]->sources;
    if (scan_accept(scanner, "["))
        parse_output(scanner, call);
    call->shared = scan_accept(scanner, ":");
    if (call->shared && !scan_accept(scanner, "shared"))
        scan_fail(scanner, "only ':shared' can follow an op");
    return call;
}

static struct term *parse_calls(struct parser *parser)
{
    struct term *first = parse_call(parser);
    if (scan_peek(parser->scanner) != '|')
        return first;
    struct term *choice = new_term(parser, TERM_CHOICE);
    add_operand(parser, choice, first);
    while (scan_accept(parser->scanner, "|"))
        add_operand(parser, choice, parse_call(parser));
    for (int i = 0; i < choice->operand_count; i++)
        choice->sources |= choice->operands[i]->sources;
    return choice;
}

static struct term *parse_number(struct parser *parser)
{
    struct term *term = new_term(parser, TERM_NUMBER);
    bool is_integer;
    int64_t integer;
    term->sources = CONSTANT_BIT;
    term->approximate = scan_accept(parser->scanner, "~");
    term->number = scan_number(parser->scanner, &is_integer, &integer);
    return term;
}

static bool at_call(const struct scanner *scanner)
{
    struct scanner ahead = *scanner;
    if (scan_accept(&ahead, "*"))
        return true;
    scan_skip_name(&ahead);
    scan_accept(&ahead, "?");
    char next = scan_peek(&ahead);
    return next == '(' || next == '<' || next == '|';
}

static struct term *parse_value(struct parser *parser, const char *name)
{
    struct scanner *scanner = parser->scanner;
    struct term *term = new_term(parser, scan_accept(scanner, "...") ? TERM_REST : TERM_VALUE);
    if (term->kind == TERM_REST && pattern_name_index(parser->pattern, name) != NO_NAME)
        scan_fail(scanner, "'%s...' needs a name of its own", name);
    term->binds = bind_name(parser, name, false);
    term->constant = scan_accept(scanner, ":");
    if (term->constant && !scan_accept(scanner, "const"))
        scan_fail(scanner, "only ':const' can follow a name");
    if (term->constant && term->kind == TERM_VALUE)
        term->sources = CONSTANT_BIT;
    return term;
}

static struct term *parse_operand(struct parser *parser)
{
    struct scanner *scanner = parser->scanner;
    struct term *term = NULL;
    int binds = NO_NAME;
    if (scan_peek(scanner) == '.' && !scan_at_number(scanner)) {
        term = parse_value(parser, "_");
        if (term->kind != TERM_REST)
            scan_fail(scanner, "expected '...'");
    } else if (scan_at_name(scanner) && !at_call(scanner)) {
        const char *name = scan_name(scanner);
        if (scan_accept(scanner, "="))
            binds = bind_name(parser, name, false);
        else
            term = parse_value(parser, name);
    }
    if (!term) {
        bool number = scan_at_number(scanner) || scan_peek(scanner) == '~';
        if (!number && !at_call(scanner))
            scan_fail(scanner, binds == NO_NAME ? "expected a name, a number or an op" : "expected an op or a number");
        term = number || scanner->failure ? parse_number(parser) : parse_calls(parser);
        term->binds = binds;
    }
    term->optional = scan_accept(scanner, "?");
    return term;
}

static bool can_be_root(const struct term *term)
{
    bool can = term->kind == TERM_CHOICE || (term->kind == TERM_CALL && !term->skippable);
    for (int i = 0; term->kind == TERM_CHOICE && i < term->operand_count; i++)
        can &= can_be_root(term->operands[i]);
    return can && !term->optional;
}

const struct pattern *pattern_parse(struct scanner *scanner)
{
    struct parser parser = {scanner, ARENA_NEW(scanner->arena, struct pattern, 1), 0};
    parser.pattern->root = parse_operand(&parser);
    if (scan_peek(scanner))
        scan_fail(scanner, "expected the end of the pattern");
    if (!scanner->failure && !can_be_root(parser.pattern->root)) {
        scanner->at = scanner->text;
        scan_fail(scanner, "a pattern starts with an op that must be there, as in Relu(x)");
    }
    return scanner->failure ? NULL : parser.pattern;
}

static bool starts_at(const struct term *term, const struct op_name *op)
{
    bool starts = term->kind == TERM_CALL && call_has_op(term, op);
    for (int i = 0; term->kind == TERM_CHOICE && i < term->operand_count; i++)
        starts |= starts_at(term->operands[i], op);
    return starts;
}

bool pattern_starts_at(const struct pattern *pattern, const struct op_name *op)
{
    return starts_at(pattern->root, op);
}

static bool model_has_op(const graft_model *model, const struct term *call)
{
    const struct op_name *op = model->last_op_name;
    while (op && !(op->live_nodes && call_has_op(call, op)))
        op = op->previous;
    return op;
}

static bool may_fit(const struct term *term, const graft_model *model)
{
    if (term->optional || term->skippable || (term->kind != TERM_CALL && term->kind != TERM_CHOICE))
        return true;
    bool needs_all = term->kind == TERM_CALL;
    if (needs_all && !model_has_op(model, term))
        return false;
    for (int i = 0; i < term->operand_count; i++)
        if (may_fit(term->operands[i], model) != needs_all)
            return !needs_all;
    return needs_all;
}

bool pattern_may_match(const struct pattern *pattern, const graft_model *model)
{
    return may_fit(pattern->root, model);
}

static int height_of(const struct term *term)
{
    int height = 0;
    for (int i = 0; i < term->operand_count; i++) {
        int below = height_of(term->operands[i]);
        height = MAX(height, below);
    }
    return height + (term->kind == TERM_CALL);
}

int pattern_height(const struct pattern *pattern)
{
    return height_of(pattern->root);
}
