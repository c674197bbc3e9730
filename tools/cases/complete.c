/* Filling in what a case leaves out. The format reports mistakes; this only finds where the parts of a graph lie. */
#include "tools/cases/private.h"

#define DEFAULT_HEADER "<ir_version: 10, opset_import: [\"\" : 21]>"

struct outline {
    struct excerpt header; /* empty if absent, like the signature */
    struct excerpt signature;
    bool has_name;
};

/* Steps over a comment, a string or else one character. */
static const char *step(const char *at, const char *end)
{
    if (*at == '#') {
        const char *line_end = memchr(at, '\n', end - at);
        return line_end ? line_end : end;
    }
    if (*at == '"')
        for (at++; at < end && *at != '"'; at++)
            at += *at == '\\';
    return MIN(at + 1, end);
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (g_ascii_isspace(*at) || *at == '#'))
        at = step(at, end);
    return at;
}

static const char *skip_name(const char *at, const char *end)
{
    if (at < end && *at == '"')
        return step(at, end);
    while (at < end && (g_ascii_isalnum(*at) || *at == '_'))
        at++;
    return at;
}

static const char *skip_brackets(const char *at, const char *end, const char brackets[2])
{
    for (int depth = 0; at < end; at = step(at, end)) {
        depth += *at == brackets[0];
        if (*at == brackets[1] && --depth == 0)
            return at + 1;
    }
    return end;
}

static struct outline outline_of(struct excerpt graph)
{
    const char *at = skip_space(graph.start, graph.end), *end = graph.end;
    struct outline outline = {.header = {graph.start, graph.start, graph.line}};
    if (at < end && *at == '<') {
        const char *after_key = skip_space(skip_name(skip_space(at + 1, end), end), end);
        if (after_key < end && *after_key == ':')
            outline.header.end = skip_brackets(at, end, "<>");
    }
    const char *name = skip_space(outline.header.end, end);
    at = skip_space(skip_name(name, end), end);
    outline.has_name = at != name;
    bool has_signature = at < end && *at == '(';
    outline.signature.start = at;
    outline.signature.end = has_signature ? skip_brackets(skip_brackets(at, end, "()"), end, "()") : at;
    return outline;
}

static void append_on_one_line(GString *text, struct excerpt part)
{
    for (const char *at = part.start; at < part.end; at = step(at, part.end)) {
        if (*at == '#' || g_ascii_isspace(*at))
            g_string_append_c(text, ' ');
        else
            g_string_append_len(text, at, step(at, part.end) - at);
    }
}

/* The lines of the texts that a case is given as. Its passes are on line 1 of theirs, so one number tells the part. */
enum { HEADER_LINE = 2, GRAPH_LINE = 3 };

static char *complete(struct excerpt graph, struct excerpt header, struct excerpt signature)
{
    struct outline own = outline_of(graph);
    bool has_header = own.header.start != own.header.end;
    g_autoptr(GString) missing = g_string_new(own.has_name ? "" : " graph ");
    if (!own.has_name && own.signature.start == own.signature.end)
        append_on_one_line(missing, signature);

    GString *text = g_string_new("\n");
    if (!has_header) {
        append_on_one_line(text, header);
        g_string_append(text, missing->str);
    }
    g_string_append_c(text, '\n');
    g_string_append_len(text, graph.start, own.header.end - graph.start);
    g_string_append(text, has_header ? missing->str : "");
    g_string_append_len(text, own.header.end, graph.end - own.header.end);
    return g_string_free(text, false);
}

static struct excerpt whole(const char *text)
{
    return (struct excerpt){text, text + strlen(text), 1};
}

static struct excerpt input_header(const struct text_case *text_case)
{
    struct excerpt own = outline_of(text_case->input).header, shared = text_case->settings.header;
    if (own.start != own.end)
        return own;
    return shared.start ? shared : whole(DEFAULT_HEADER);
}

char *case_input_text(const struct text_case *text_case)
{
    return complete(text_case->input, input_header(text_case), whole(""));
}

char *case_expected_text(const struct text_case *text_case)
{
    return complete(text_case->expected, input_header(text_case), outline_of(text_case->input).signature);
}

char *case_locate(const char *message, const char *path, const struct text_case *text_case, struct excerpt graph)
{
    const char *place = g_str_has_prefix(message, path) ? message + strlen(path) : "";
    if (*place != ':' || !g_ascii_isdigit(place[1]))
        return g_strdup(message);
    char *rest;
    long line = strtol(place + 1, &rest, 10);
    if (line >= GRAPH_LINE)
        line += graph.line - GRAPH_LINE;
    else if (line == HEADER_LINE)
        line = input_header(text_case).line;
    else
        line = MAX(text_case->settings.passes_line, 1);
    return g_strdup_printf("%s:%ld%s", path, line, rest);
}

static bool same_text(struct excerpt a, struct excerpt b)
{
    return a.end - a.start == b.end - b.start && memcmp(a.start, b.start, a.end - a.start) == 0;
}

const char *case_shorten(const char *model, const char *input)
{
    struct outline own = outline_of(whole(model)), given = outline_of(whole(input));
    if (!same_text(own.header, given.header))
        return model;
    return same_text(own.signature, given.signature) ? own.signature.end + 1 : own.signature.start;
}
