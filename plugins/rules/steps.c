/* The lines of `where` and `replace`: conditions, definitions of new names, and replacements of matched ones. */
#include "plugins/rules/evaluate.h"

#include <string.h>

struct reader {
    struct parser parser;
    struct rule *rule;
    struct step **end;
    GPtrArray *must_be_read;
    int replacements;
};

static void add_name(const char *text, uint32_t flags, size_t offset, void *data)
{
    struct reader *reader = data;
    struct parser *parser = &reader->parser;
    struct name *name = g_hash_table_lookup(parser->names, text);
    if (name) {
        name->flags |= flags | NAME_READ;
        return;
    }
    name = own(parser->memory, g_new(struct name, 1));
    *name = (struct name){own(parser->memory, g_strdup(text)), flags, .place = parser->place, .offset = offset};
    g_hash_table_insert(parser->names, (void *)name->text, name);
    if (flags & (NAME_LOCAL | GRAFT_NAME_ATTR))
        g_ptr_array_add(reader->must_be_read, name);
}

/* Whether the line starts like `a, b[1] =`. */
static bool has_targets(const char *text)
{
    const char *end = text + strcspn(text, "=<>!(\"'");
    return end[0] == '=' && end[1] != '=';
}

static void parse_targets(struct parser *parser, struct step *step)
{
    struct expr **end = &step->targets;
    do {
        struct expr *target = new_expr(parser, FORM_NAME, next_offset(parser));
        *end = target;
        end = &target->next;
        target->text = take_word(parser);
        if (!target->text || is_reserved(target->text))
            parser_fail(parser, target->offset, "expected a name");
        else if (parse_output(parser, target))
            target->form = FORM_OUTPUT;
        if (++step->target_count > MOST_TARGETS)
            parser_fail(parser, target->offset, "a line may have at most %d names", MOST_TARGETS);
    } while (take(parser, ","));
    if (!take(parser, "="))
        parser_fail(parser, next_offset(parser), "expected ',' or '='");
}

static void define_local(struct reader *reader, struct expr *target)
{
    add_name(target->text, NAME_LOCAL, target->offset, reader);
    struct name *name = g_hash_table_lookup(reader->parser.names, target->text);
    name->slot = reader->rule->local_count++;
    target->name = name;
}

static void bind_target(struct reader *reader, struct expr *target, bool may_replace)
{
    struct parser *parser = &reader->parser;
    struct name *name = g_hash_table_lookup(parser->names, target->text);
    if (g_str_equal(target->text, "_") && !reader->rule->as_function) {
        target->form = FORM_NOTHING;
    } else if (!name && target->form == FORM_NAME && !reader->rule->as_function) {
        define_local(reader, target);
    } else if (name && (!may_replace || (name->flags & NAME_LOCAL))) {
        parser_fail(parser, target->offset, "'%s' is bound already; to compare, write ==", target->text);
    } else if (!name || !(name->flags & GRAFT_NAME_NODE)) {
        parser_fail(parser, target->offset, "'%s' does not name a matched op, as in %s=Op(x), so it cannot be replaced",
                    target->text, target->text);
    } else if (target->form == FORM_NAME && (name->flags & NAME_REPLACED)) {
        parser_fail(parser, target->offset, "%s is replaced twice", *name->text ? name->text : "the root");
    } else {
        name->flags |= target->form == FORM_NAME ? NAME_REPLACED : 0;
        target->name = name;
        reader->replacements++;
    }
}

static bool is_condition(const struct expr *expr)
{
    return (expr->form >= FORM_NOT && expr->form <= FORM_IN) || (expr->function && expr->function->is_condition);
}

static bool may_be_condition(const struct expr *expr)
{
    if (expr->form == FORM_NOT || expr->form == FORM_AND || expr->form == FORM_OR)
        return may_be_condition(expr->operands) && (!expr->operands->next || may_be_condition(expr->operands->next));
    return is_condition(expr) || (expr->name && (expr->name->flags & NAME_LOCAL)) ||
           (expr->function && !expr->function->apply);
}

static void check_step(struct reader *reader, const struct step *step, bool replaces, size_t offset)
{
    struct parser *parser = &reader->parser;
    const struct expr *value = step->value;
    bool is_whole_op = value->form == FORM_OP && !value->integer;
    if (!step->targets && !may_be_condition(value))
        parser_fail(parser, offset, "expected a condition, such as rank(x) == 2");
    else if (step->target_count > 1 && !is_whole_op)
        parser_fail(parser, offset, "several names need an op with that many outputs");
    else if (replaces && (is_condition(value) || value->form == FORM_TEXT || value->form == FORM_NOTHING))
        parser_fail(parser, offset, "a replacement must be a value");
    else if (replaces && reader->rule->as_function && !(is_whole_op && strchr(value->text, '.')))
        parser_fail(parser, offset, "with as_function the replacement is one op with a domain, as in my.Op(x)");
}

static bool read_step(struct reader *reader, const graft_config *line, bool may_replace, graft_error **error)
{
    struct parser *parser = &reader->parser;
    parser->place = line;
    parser->text = graft_config_text(line);
    parser->at = parser->text;
    if (!parser->text)
        return graft_config_fail(line, 0, error, "expected an expression; quote one that starts with '[' or has ': '");
    struct step *step = own(parser->memory, g_new0(struct step, 1));
    *reader->end = step;
    reader->end = &step->next;
    if (has_targets(parser->text)) {
        parse_targets(parser, step);
    } else if (may_replace) {
        step->targets = new_expr(parser, FORM_NAME, 0);
        step->targets->text = "";
        step->target_count = 1;
    }
    size_t offset = next_offset(parser);
    step->value = parse_expression(parser);
    if (parser->text[next_offset(parser)] == '=')
        parser_fail(parser, next_offset(parser), "to compare, write ==");
    else if (*parser->at)
        parser_fail(parser, next_offset(parser), "expected an operator or the end; several lines make a YAML list");
    int earlier = reader->replacements;
    for (struct expr *target = step->targets; target && !parser->failed; target = target->next)
        bind_target(reader, target, may_replace);
    if (!parser->failed)
        check_step(reader, step, reader->replacements > earlier, offset);
    return !parser->failed;
}

static bool read_steps(struct reader *reader, const graft_config *lines, bool may_replace, graft_error **error)
{
    if (graft_config_kind_of(lines) != GRAFT_CONFIG_LIST)
        return !lines || read_step(reader, lines, may_replace, error);
    for (int i = 0; i < graft_config_count(lines); i++)
        if (!read_step(reader, graft_config_item(lines, i), may_replace, error))
            return false;
    return true;
}

static bool check_whole(const struct reader *reader, const graft_config *replace, graft_error **error)
{
    for (guint i = 0; i < reader->must_be_read->len; i++) {
        const struct name *name = reader->must_be_read->pdata[i];
        if ((name->flags & GRAFT_NAME_ATTR) && !(name->flags & NAME_READ))
            return graft_config_fail(name->place, name->offset, error,
                                     "nothing reads '%s'; write \"%s\" for that string, or _ for any value", name->text,
                                     name->text);
        if (!(name->flags & NAME_READ))
            return graft_config_fail(name->place, name->offset, error,
                                     "'%s' is not a name of the pattern, and nothing reads it", name->text);
    }
    if (reader->rule->as_function && graft_config_count(replace) > 1)
        return graft_config_fail(replace, 0, error, "with as_function, 'replace' is one line");
    return !replace || reader->replacements || graft_config_fail(replace, 0, error, "this replaces nothing");
}

/* `replace` is NULL for a condition. */
static const struct rule *parse(const graft_host *host, GPtrArray *memory, const graft_config *match,
                                const graft_config *where, const graft_config *replace, bool as_function,
                                graft_error **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) must_be_read = g_ptr_array_new();
    struct rule *rule = own(memory, g_new0(struct rule, 1));
    struct reader reader = {{.host = host, .memory = memory, .names = names, .place = match, .error = error},
                            rule,
                            &rule->steps,
                            must_be_read,
                            0};
    if (!graft_host_check_pattern(host, match, add_name, &reader, error) || !read_steps(&reader, where, false, error))
        return NULL;
    rule->as_function = as_function;
    return read_steps(&reader, replace, true, error) && check_whole(&reader, replace, error) ? rule : NULL;
}

const struct rule *parse_rule(const graft_host *host, GPtrArray *memory, const graft_config *config,
                              graft_error **error)
{
    const graft_config *match = graft_config_get(config, "match"), *replace = graft_config_get(config, "replace");
    if (!match || !replace) {
        graft_config_fail(config, 0, error, "a rule needs '%s'", match ? "replace" : "match");
        return NULL;
    }
    return parse(host, memory, match, graft_config_get(config, "where"), replace,
                 graft_config_bool(graft_config_get(config, "as_function")), error);
}

const struct rule *parse_condition(const graft_host *host, GPtrArray *memory, const graft_config *match,
                                   const graft_config *where, graft_error **error)
{
    return parse(host, memory, match, where, NULL, false, error);
}
