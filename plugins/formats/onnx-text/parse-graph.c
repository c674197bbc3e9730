/* Models, graphs, functions and nodes. */
#include "parser.h"

#include <inttypes.h>

/* A mention of a value: [TYPE] NAME [= DATA] */
struct entry {
    const char *name;
    const char *place;
    const graft_type *type;
    graft_tensor *tensor;
};

struct import {
    const char *domain;
    int64_t version;
};

static void clear_entry(void *entry)
{
    graft_tensor_release(((struct entry *)entry)->tensor);
}

static GArray *new_entries(void)
{
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_clear_func(entries, clear_entry);
    return entries;
}

static struct entry *entry_at(GArray *entries, guint index)
{
    return &g_array_index(entries, struct entry, index);
}

/* Names. The runtime checks them too, but cannot tell the line. */

static void note_use(struct parser *parser, graft_graph *graph, const char *name, const char *place)
{
    if (*name && !graft_build_find(graph, name))
        g_array_append_vals(parser->unresolved, &(struct entry){.name = name, .place = place}, 1);
}

/* Leaves to the enclosing graph those names, from `first` on, that this one does not define. */
static void resolve_uses(struct parser *parser, graft_graph *graph, guint first)
{
    guint kept = first;
    for (guint i = first; i < parser->unresolved->len; i++)
        if (!graft_build_find(graph, entry_at(parser->unresolved, i)->name))
            *entry_at(parser->unresolved, kept++) = *entry_at(parser->unresolved, i);
    g_array_set_size(parser->unresolved, kept);
    if (kept > 0 && parser->depth == 0) {
        const struct entry *use = entry_at(parser->unresolved, 0);
        lexer_fail(parser->lexer, use->place, "nothing defines '%s'", use->name);
    }
}

static void fail_defined_twice(struct parser *parser, const char *name, const char *place)
{
    lexer_fail(parser->lexer, place, "'%s' is defined twice", name);
}

/* Nodes */

/* Nothing before a comma is an omitted operand, and nothing after the last comma is no operand. */
static void parse_operands(struct parser *parser, graft_graph *graph, bool are_inputs, GPtrArray *names)
{
    struct lexer *lexer = parser->lexer;
    while (lexer_at_name(lexer) || lexer_at(lexer, ',')) {
        const char *place = lexer->token.start, *name = lexer_at_name(lexer) ? lexer_take_name(lexer) : "";
        if (are_inputs)
            note_use(parser, graph, name, place);
        else if (*name && graft_build_find(graph, name))
            fail_defined_twice(parser, name, place);
        g_ptr_array_add(names, (char *)name);
        if (!lexer_accept(lexer, ','))
            break;
    }
}

static void parse_attrs(struct parser *parser, GPtrArray *attrs)
{
    if (!lexer_accept(parser->lexer, '<'))
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    while (lexer_next_item(parser->lexer, '>', attrs->len)) {
        const char *place = parser->lexer->token.start, *name = parse_attr_name(parser);
        if (!g_hash_table_add(seen, (char *)name))
            lexer_fail(parser->lexer, place, "the attribute '%s' is given twice", name);
        g_ptr_array_add(attrs, parse_attr(parser, name));
    }
}

/* Cuts DOMAIN.TYPE:OVERLOAD apart. A double colon, as in "aten::add", belongs to the name. */
static void split_op(char *op, const char **domain, const char **type, const char **overload)
{
    char *colon = strrchr(op, ':');
    *overload = NULL;
    if (colon && colon > op && colon[-1] != ':') {
        *colon = 0;
        *overload = colon + 1;
    }
    char *dot = strrchr(op, '.');
    *domain = dot ? op : "";
    *type = dot ? dot + 1 : op;
    if (dot)
        *dot = 0;
}

static void parse_node(struct parser *parser, graft_graph *graph)
{
    struct lexer *lexer = parser->lexer;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new(), outputs = g_ptr_array_new(), attrs = g_ptr_array_new();
    const char *name = "", *domain, *type, *overload;
    if (lexer_accept(lexer, '[')) {
        name = lexer_at_name(lexer) ? lexer_take_name(lexer) : "";
        lexer_expect(lexer, ']');
    } else if (!lexer_at_name(lexer) && !lexer_at(lexer, ',') && !lexer_at(lexer, '=')) {
        lexer_expected(lexer, "a node or '}'");
    }
    parse_operands(parser, graph, false, outputs);
    lexer_expect(lexer, '=');
    g_autofree char *op = g_strdup(lexer_take_bare(lexer, BARE_NAME_DELIMITERS, "an op"));
    parse_attrs(parser, attrs);
    lexer_expect(lexer, '(');
    parse_operands(parser, graph, true, inputs);
    if (!lexer_accept(lexer, ')'))
        lexer_expected(lexer, "a value's name or ')'");
    if (attrs->len == 0)
        parse_attrs(parser, attrs);
    if (lexer->failed)
        return;

    split_op(op, &domain, &type, &overload);
    graft_node *node = graft_build_node(graph, domain, type, name, (const char *const *)inputs->pdata, inputs->len,
                                        (const char *const *)outputs->pdata, outputs->len);
    if (lexer_accept_keep(lexer))
        graft_build_keep(node);
    if (overload)
        graft_build_overload(node, overload);
    for (guint i = 0; i < attrs->len; i++)
        graft_build_add_attr(node, attrs->pdata[i]);
}

/* Graphs */

static struct entry parse_entry(struct parser *parser, bool may_have_data)
{
    struct lexer *lexer = parser->lexer;
    struct written_type written = {NULL, lexer->token.start};
    int after = lexer_token_after(lexer, lexer->token).kind;
    /* A word alone is a name, even if it is "float". */
    if (lexer_at(lexer, TOKEN_WORD) && after != ',' && after != ')' && after != '>' && after != '=')
        written = parse_type(parser);
    struct entry entry = {.place = lexer->token.start, .type = written.type};
    entry.name = lexer_take_name(lexer);
    if (lexer_at(lexer, '=') && !may_have_data)
        lexer_fail(lexer, entry.place, "'%s' cannot have a value here; use a Constant node", entry.name);
    if (lexer_accept(lexer, '='))
        entry.tensor = parse_tensor_data(parser, written);
    return entry;
}

static GArray *parse_entries(struct parser *parser, const char brackets[2], bool may_have_data)
{
    GArray *entries = new_entries();
    lexer_expect(parser->lexer, brackets[0]);
    while (lexer_next_item(parser->lexer, brackets[1], entries->len)) {
        struct entry entry = parse_entry(parser, may_have_data);
        g_array_append_val(entries, entry);
    }
    return entries;
}

static void note_stored(struct parser *parser, GArray *entries, GHashTable *stored)
{
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entry_at(entries, i);
        if (entry->tensor && !g_hash_table_add(stored, (char *)entry->name))
            fail_defined_twice(parser, entry->name, entry->place);
    }
}

static void build_stored(graft_graph *graph, GArray *entries)
{
    for (guint i = 0; i < entries->len; i++)
        if (entry_at(entries, i)->tensor)
            graft_build_stored(graph, entry_at(entries, i)->name, entry_at(entries, i)->tensor);
}

static void build_sources(struct parser *parser, graft_graph *graph, GArray *inputs, GArray *locals)
{
    g_autoptr(GHashTable) stored = g_hash_table_new(g_str_hash, g_str_equal);
    note_stored(parser, inputs, stored);
    note_stored(parser, locals, stored);
    bool lists_constants = parser->ir_version < ONNX_IR_WITH_DEFAULTS;
    for (guint i = 0; i < inputs->len; i++) {
        const struct entry *input = entry_at(inputs, i);
        if (graft_build_find(graph, input->name))
            fail_defined_twice(parser, input->name, input->place);
        else if (!lists_constants || !g_hash_table_contains(stored, input->name))
            graft_build_input(graph, input->name);
    }
    build_stored(graph, inputs);
    build_stored(graph, locals);
}

static void declare_types(graft_graph *graph, GArray *entries, bool are_locals)
{
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = entry_at(entries, i);
        graft_value *value = graft_build_find(graph, entry->name);
        if (value && entry->type && !(are_locals && entry->tensor) && !graft_value_declared_type(value))
            graft_build_declare(value, entry->type);
    }
}

/* (INPUTS) => (OUTPUTS) [<LOCALS>] {NODES} */
static void parse_graph(struct parser *parser, graft_graph *graph, bool may_store)
{
    struct lexer *lexer = parser->lexer;
    guint first_use = parser->unresolved->len;
    g_autoptr(GArray) inputs = parse_entries(parser, "()", may_store);
    if (!lexer_accept(lexer, '=') || !lexer_accept(lexer, '>'))
        lexer_expected(lexer, "'=>'");
    g_autoptr(GArray) outputs = parse_entries(parser, "()", false);
    g_autoptr(GArray) locals = lexer_at(lexer, '<') ? parse_entries(parser, "<>", may_store) : new_entries();
    build_sources(parser, graph, inputs, locals);

    lexer_expect(lexer, '{');
    while (!lexer->failed && !lexer_accept(lexer, '}'))
        parse_node(parser, graph);

    for (guint i = 0; i < outputs->len; i++) {
        note_use(parser, graph, entry_at(outputs, i)->name, entry_at(outputs, i)->place);
        graft_build_output(graph, entry_at(outputs, i)->name);
    }
    resolve_uses(parser, graph, first_use);
    declare_types(graph, inputs, false);
    declare_types(graph, outputs, false);
    declare_types(graph, locals, true);
}

graft_graph *parse_body(struct parser *parser)
{
    if (parser->depth == GRAFT_MAX_NESTING) {
        lexer_fail(parser->lexer, parser->lexer->token.start, "bodies are nested more than %d deep", GRAFT_MAX_NESTING);
        return NULL;
    }
    graft_graph *body = graft_build_body(parser->model, lexer_take_name(parser->lexer));
    parser->depth++;
    parse_graph(parser, body, true);
    parser->depth--;
    return body;
}

/* Headers */

static void parse_imports(struct lexer *lexer, GArray *imports)
{
    lexer_expect(lexer, '[');
    for (int i = 0; lexer_next_item(lexer, ']', i); i++) {
        struct import import = {.domain = lexer_take_string(lexer)};
        lexer_expect(lexer, ':');
        import.version = lexer_take_integer(lexer, INT64_MIN, INT64_MAX);
        g_array_append_val(imports, import);
    }
}

static void build_imports(graft_graph *graph, GArray *imports)
{
    for (guint i = 0; i < imports->len; i++) {
        const struct import *import = &g_array_index(imports, struct import, i);
        graft_build_import(graph, import->domain, import->version);
    }
}

static bool accept_key(struct lexer *lexer, const char *key)
{
    if (!g_str_equal(lexer_spelling(lexer), key))
        return false;
    lexer_advance(lexer);
    lexer_expect(lexer, ':');
    return true;
}

static void parse_metadata(struct parser *parser)
{
    lexer_expect(parser->lexer, '[');
    for (int i = 0; lexer_next_item(parser->lexer, ']', i); i++) {
        const char *key = lexer_take_string(parser->lexer);
        lexer_expect(parser->lexer, ':');
        graft_build_metadata(parser->model, key, lexer_take_string(parser->lexer));
    }
}

static void parse_property(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    const struct header_field *field = header_fields;
    while (field->key && !accept_key(lexer, field->key))
        field++;
    if (!field->key) {
        lexer_expected(lexer, "a field of the model's header, such as 'ir_version' or 'opset_import'");
    } else if (field->is_integer) {
        g_autofree char *number = g_strdup_printf("%" PRId64, lexer_take_integer(lexer, INT64_MIN, INT64_MAX));
        graft_build_property(parser->model, field->key, number);
    } else {
        graft_build_property(parser->model, field->key, lexer_take_string(lexer));
    }
}

static void parse_main(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    g_autoptr(GArray) imports = g_array_new(false, false, sizeof(struct import));
    bool has_header = lexer_accept(lexer, '<');
    for (int i = 0; has_header && lexer_next_item(lexer, '>', i); i++) {
        if (accept_key(lexer, "opset_import"))
            parse_imports(lexer, imports);
        else if (accept_key(lexer, "metadata_props"))
            parse_metadata(parser);
        else
            parse_property(parser);
    }
    if (!lexer_at_name(lexer))
        lexer_expected(lexer, "the graph's name");
    graft_graph *graph = graft_build_main(parser->model, lexer_take_name(lexer));
    build_imports(graph, imports);
    onnx_set_default_opset(parser->model);
    const char *ir_version = graft_model_property(parser->model, "ir_version");
    parser->ir_version = ir_version ? strtoll(ir_version, NULL, 10) : ONNX_IR_WITH_DEFAULTS;
    parse_graph(parser, graph, true);
}

static void parse_parameters(struct parser *parser, graft_graph *function)
{
    struct lexer *lexer = parser->lexer;
    for (int i = 0; lexer_next_item(lexer, '>', i); i++) {
        const char *name = parse_attr_name(parser);
        bool has_default = lexer_at(lexer, ':') || lexer_at(lexer, '=');
        graft_attr *parameter = has_default ? parse_attr(parser, name)
                                            : graft_build_attr(parser->model, name, GRAFT_ATTR_NONE, NULL, 0, NULL);
        if (!lexer->failed)
            graft_build_parameter(function, parameter);
    }
}

static void parse_function(struct parser *parser)
{
    struct lexer *lexer = parser->lexer;
    g_autoptr(GArray) imports = g_array_new(false, false, sizeof(struct import));
    const char *domain = "", *overload = "", *doc = NULL;
    bool has_header = lexer_accept(lexer, '<');
    for (int i = 0; has_header && lexer_next_item(lexer, '>', i); i++) {
        if (accept_key(lexer, "opset_import"))
            parse_imports(lexer, imports);
        else if (accept_key(lexer, "domain"))
            domain = lexer_take_string(lexer);
        else if (accept_key(lexer, "overload"))
            overload = lexer_take_string(lexer);
        else if (accept_key(lexer, "doc_string"))
            doc = lexer_take_string(lexer);
        else
            lexer_expected(lexer, "'domain', 'overload', 'opset_import' or 'doc_string'");
    }
    if (!lexer_at_name(lexer))
        lexer_expected(lexer, "a function or the end of the text");
    graft_graph *function = graft_build_function(parser->model, domain, lexer_take_name(lexer), overload);
    build_imports(function, imports);
    if (doc) {
        graft_build_graph_origin(function, memcpy(graft_build_alloc(parser->model, strlen(doc) + 1), doc, strlen(doc)));
        onnx_read_function_doc(function, doc);
    }
    if (lexer_accept(lexer, '<'))
        parse_parameters(parser, function);
    parse_graph(parser, function, false);
}

bool text_read(graft_reader *reader)
{
    struct lexer lexer;
    lexer_init(&lexer, reader);
    g_autoptr(GArray) unresolved = g_array_new(false, false, sizeof(struct entry));
    struct parser parser = {.lexer = &lexer, .model = graft_reader_model(reader), .unresolved = unresolved};
    parse_main(&parser);
    while (!lexer_at(&lexer, TOKEN_END))
        parse_function(&parser);
    lexer_clear(&lexer);
    return !lexer.failed;
}
