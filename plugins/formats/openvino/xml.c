#include "xml.h"

/* Each level of bodies takes three levels of elements. The rest is for trees of rt_info. */
enum { MAX_DEPTH = 3 * GRAFT_MAX_NESTING + 128, CHUNK_BYTES = 1 << 20 };

struct parser {
    graft_model *model;
    struct xml *root;
    struct {
        struct xml *element, *last_child;
        size_t text_start;
    } open[MAX_DEPTH];
    int depth;
    GString *text; /* of all open elements, the innermost last */
};

const char *copy_text(graft_model *model, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(graft_build_alloc(model, size), text, size);
}

static const char **copy_attributes(graft_model *model, const char **names, const char **values)
{
    static const char *none[] = {NULL};
    size_t count = g_strv_length((char **)names);
    if (count == 0)
        return none;
    const char **pairs = (const char **)graft_build_alloc(model, (2 * count + 1) * sizeof *pairs);
    for (size_t i = 0; i < count; i++) {
        pairs[2 * i] = copy_text(model, names[i]);
        pairs[2 * i + 1] = copy_text(model, values[i]);
    }
    return pairs;
}

static void start_element(GMarkupParseContext *context, const char *name, const char **names, const char **values,
                          void *data, GError **error)
{
    struct parser *parser = data;
    if (parser->depth == MAX_DEPTH) {
        g_set_error(error, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "elements nest more than %d deep", MAX_DEPTH);
        return;
    }
    if (parser->depth == 0 && parser->root) {
        g_set_error(error, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "<%s> follows the root element", name);
        return;
    }
    struct xml *element = graft_build_alloc(parser->model, sizeof *element);
    element->name = copy_text(parser->model, name);
    element->attributes = copy_attributes(parser->model, names, values);
    g_markup_parse_context_get_position(context, &element->line, &element->column);
    if (element->column == 1 && element->line > 1) /* GMarkup has stepped onto the line end that follows the tag. */
        element->line--;

    if (parser->depth == 0) {
        parser->root = element;
    } else {
        struct xml **last = &parser->open[parser->depth - 1].last_child;
        if (*last)
            (*last)->next = element;
        else
            parser->open[parser->depth - 1].element->child = element;
        *last = element;
    }
    parser->open[parser->depth].element = element;
    parser->open[parser->depth].last_child = NULL;
    parser->open[parser->depth++].text_start = parser->text->len;
}

static void end_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED, void *data,
                        GError **error G_GNUC_UNUSED)
{
    struct parser *parser = data;
    size_t start = parser->open[--parser->depth].text_start;
    struct xml *element = parser->open[parser->depth].element;
    char *text = parser->text->str + start;
    if (text[strspn(text, " \t\r\n")])
        element->text = copy_text(parser->model, element->child ? g_strstrip(text) : text);
    g_string_truncate(parser->text, start);
}

static void add_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize size, void *data,
                     GError **error G_GNUC_UNUSED)
{
    struct parser *parser = data;
    g_string_append_len(parser->text, text, (gssize)size);
}

static bool feed(GMarkupParseContext *context, const graft_file *file, graft_string bytes, GError **error)
{
    for (size_t at = 0; at < bytes.size; at += CHUNK_BYTES) {
        size_t size = MIN((size_t)CHUNK_BYTES, bytes.size - at);
        if (!g_markup_parse_context_parse(context, bytes.data + at, (gssize)size, error))
            return false;
        graft_file_forget(file, at, size);
    }
    return g_markup_parse_context_end_parse(context, error);
}

const struct xml *xml_parse(graft_reader *reader)
{
    static const GMarkupParser callbacks = {start_element, end_element, add_text, NULL, NULL};
    graft_string bytes = graft_file_bytes(graft_reader_file(reader));
    const char *fault = graft_skip_bom(&bytes);
    if (fault) {
        graft_reader_fail(reader, "%s", fault);
        return NULL;
    }
    struct parser parser = {.model = graft_reader_model(reader), .text = g_string_new("")};
    GMarkupParseContext *context = g_markup_parse_context_new(&callbacks, G_MARKUP_TREAT_CDATA_AS_TEXT, &parser, NULL);
    g_autoptr(GError) error = NULL;
    if (!feed(context, graft_reader_file(reader), bytes, &error))
        graft_reader_fail(reader, "not valid XML: %s", error->message);
    else if (!parser.root)
        graft_reader_fail(reader, "not valid XML: there is no element");
    g_markup_parse_context_free(context);
    g_string_free(parser.text, true);
    return error ? NULL : parser.root;
}

static void stop_at_root(GMarkupParseContext *context G_GNUC_UNUSED, const char *name, const char **names G_GNUC_UNUSED,
                         const char **values G_GNUC_UNUSED, void *root, GError **error)
{
    *(char **)root = g_strdup(name);
    g_set_error_literal(error, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "the root is found");
}

char *xml_root_name(graft_string start)
{
    static const GMarkupParser callbacks = {.start_element = stop_at_root};
    g_autofree char *converted = NULL;
    if (graft_skip_bom(&start)) {
        gsize read;
        converted = g_convert(start.data, (gssize)start.size, "UTF-8", "UTF-16", &read, &start.size, NULL);
        start.data = converted;
    }
    char *root = NULL;
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&callbacks, 0, (void *)&root, NULL);
    if (start.data)
        g_markup_parse_context_parse(context, start.data, (gssize)start.size, NULL);
    return root;
}

const char *xml_attribute(const struct xml *element, const char *name)
{
    for (const char **pair = element ? element->attributes : NULL; pair && *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static const struct xml *first_named(const struct xml *element, const char *name)
{
    while (element && strcmp(element->name, name) != 0)
        element = element->next;
    return element;
}

const struct xml *xml_child(const struct xml *element, const char *name)
{
    return element ? first_named(element->child, name) : NULL;
}

const struct xml *xml_next(const struct xml *element)
{
    return element ? first_named(element->next, element->name) : NULL;
}

int xml_count(const struct xml *element, const char *child_name)
{
    int count = 0;
    FOR_EACH_CHILD(child, element, child_name)
        count++;
    return count;
}

const char *xml_cannot_hold(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return "a NUL or bytes that are not UTF-8";
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c < ' ' && c != '\t' && c != '\n' && c != '\r')
            return "a control character";
        if (c == 0xFFFE || c == 0xFFFF)
            return "U+FFFE or U+FFFF";
    }
    return NULL;
}

/* g_markup_escape_text leaves tabs and line ends as they are, and in an attribute they would come back as spaces. */
static void put_escaped(GString *out, const char *text)
{
    for (const char *c = text; *c; c++) {
        if (*c == '&')
            g_string_append(out, "&amp;");
        else if (*c == '<')
            g_string_append(out, "&lt;");
        else if (*c == '>')
            g_string_append(out, "&gt;");
        else if (*c == '"')
            g_string_append(out, "&quot;");
        else if ((unsigned char)*c < ' ')
            g_string_append_printf(out, "&#%d;", *c);
        else
            g_string_append_c(out, *c);
    }
}

void xml_indent(GString *out, int depth)
{
    for (int i = 0; i < depth; i++)
        g_string_append_c(out, '\t');
}

void xml_put_attribute(GString *out, const char *name, const char *value)
{
    g_string_append_c(out, ' ');
    g_string_append(out, name);
    g_string_append(out, "=\"");
    put_escaped(out, value);
    g_string_append_c(out, '"');
}

void xml_put_attributes(GString *out, const struct xml *element, const char *const *except)
{
    for (const char **pair = element ? element->attributes : NULL; pair && *pair; pair += 2)
        if (!except || !g_strv_contains(except, pair[0]))
            xml_put_attribute(out, pair[0], pair[1]);
}

void xml_put_line(GString *out, int depth, const char *markup)
{
    xml_indent(out, depth);
    g_string_append(out, markup);
    g_string_append_c(out, '\n');
}

void xml_put_element(GString *out, int depth, const struct xml *element)
{
    xml_indent(out, depth);
    g_string_append_c(out, '<');
    g_string_append(out, element->name);
    xml_put_attributes(out, element, NULL);
    if (!element->child && !element->text) {
        g_string_append(out, " />\n");
        return;
    }
    g_string_append_c(out, '>');
    if (element->text)
        put_escaped(out, element->text);
    if (element->child) {
        g_string_append_c(out, '\n');
        for (const struct xml *child = element->child; child; child = child->next)
            xml_put_element(out, depth + 1, child);
        xml_indent(out, depth);
    }
    g_string_append(out, "</");
    g_string_append(out, element->name);
    g_string_append(out, ">\n");
}
