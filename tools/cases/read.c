/* Reading a file of text cases. */
#include "tools/cases/cases.h"

#include <graft/format.h>

#define DEFAULT_HEADER "<ir_version: 10, opset_import: [\"\" : 21]>"

/* What stands above the first case is used again for each. */
enum { MOST_SHARED_BYTES = 16 << 10 };

struct case_reader {
    struct case_file *file;
    struct text_case *current; /* NULL above the first case */
    struct excerpt line;       /* with its line break */
    size_t shared_bytes;
    graft_error **error;
};

static bool GRAFT_PRINTF(3, 4) fail_at(struct case_reader *reader, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return graft_error_set(reader->error, GRAFT_BAD_USAGE, "%s:%d: %s", reader->file->path, line, message);
}

static const char *keep_trimmed(struct case_file *file, const char *text)
{
    return g_strstrip(g_string_chunk_insert(file->strings, text));
}

static void free_settings(struct case_settings *settings)
{
    g_ptr_array_unref(settings->sets);
    g_ptr_array_unref(settings->keeps);
    g_ptr_array_unref(settings->allowed);
}

static void free_case(void *text_case)
{
    free_settings(&((struct text_case *)text_case)->settings);
    g_free(text_case);
}

static bool read_setting(struct case_reader *reader, const char *key, const char *value)
{
    struct case_settings *settings = reader->current ? &reader->current->settings : &reader->file->settings;
    if (!*value)
        return fail_at(reader, reader->line.line, "'%s' needs a value", key);
    if (g_str_equal(key, "passes") || g_str_equal(key, "pipeline")) {
        settings->passes = g_str_equal(key, "passes") ? value : NULL;
        settings->pipeline = settings->passes ? NULL : value;
        settings->passes_line = reader->line.line;
    } else if (g_str_equal(key, "set")) {
        g_ptr_array_add(settings->sets, (char *)value);
    } else if (g_str_equal(key, "keep")) {
        g_ptr_array_add(settings->keeps, (char *)value);
    } else if (g_str_equal(key, "trust-dim-names")) {
        settings->doubts_dim_names = g_str_equal(value, "false");
        if (!settings->doubts_dim_names && !g_str_equal(value, "true"))
            return fail_at(reader, reader->line.line, "write 'trust-dim-names: true' or 'trust-dim-names: false'");
    } else if (g_str_equal(key, "no-oracle")) {
        settings->no_oracle = value;
    } else if (g_str_equal(key, "changes-model")) {
        settings->changes_model = value;
    } else if (g_str_equal(key, "allow")) {
        if (!strstr(value, ": "))
            return fail_at(reader, reader->line.line, "write 'allow: FAULT: REASON'");
        g_ptr_array_add(settings->allowed, (char *)value);
    } else {
        return fail_at(reader, reader->line.line,
                       "unknown setting '%s'; there are passes, pipeline, set, keep, trust-dim-names, no-oracle, "
                       "changes-model and allow",
                       key);
    }
    return true;
}

static bool finish_case(struct case_reader *reader)
{
    const struct text_case *last = reader->current;
    if (last && !last->outcome)
        return fail_at(reader, last->line, "the case lacks '--- expect', '--- unchanged' or '--- error: TEXT'");
    return true;
}

static bool start_case(struct case_reader *reader, const char *name)
{
    if (!finish_case(reader))
        return false;
    if (!*name)
        return fail_at(reader, reader->line.line, "the case needs a name");
    struct text_case *next = reader->current = g_new(struct text_case, 1);
    *next = (struct text_case){.name = name, .line = reader->line.line, .settings = reader->file->settings};
    next->settings.sets = g_ptr_array_copy(next->settings.sets, NULL, NULL);
    next->settings.keeps = g_ptr_array_copy(next->settings.keeps, NULL, NULL);
    next->settings.allowed = g_ptr_array_copy(next->settings.allowed, NULL, NULL);
    g_ptr_array_add(reader->file->cases, next);
    return true;
}

static bool read_outcome(struct case_reader *reader, const char *text)
{
    struct text_case *current = reader->current;
    if (!current || !current->input.start || current->outcome)
        return fail_at(reader, reader->line.line, "an outcome belongs after a case's input, and only one");
    g_auto(GStrv) parts = g_strsplit(*text ? text : "?", ":", 2);
    const char *word = g_strstrip(parts[0]), *wanted = parts[1] ? keep_trimmed(reader->file, parts[1]) : "";
    current->wanted_text = *wanted ? wanted : NULL;
    if (g_str_equal(word, "expect") && !*wanted)
        current->outcome = CASE_EXPECT;
    else if (g_str_equal(word, "unchanged"))
        current->outcome = CASE_UNCHANGED;
    else if (g_str_equal(word, "error") && *wanted)
        current->outcome = CASE_ERROR;
    else
        return fail_at(reader, reader->line.line, "expected 'expect', 'unchanged[: TEXT]' or 'error: TEXT'");
    current->expected = (struct excerpt){reader->line.end, reader->line.end, reader->line.line + 1};
    return true;
}

/* The part that a line of a model would now belong to, or NULL. */
static struct excerpt *open_excerpt(struct case_reader *reader)
{
    struct text_case *current = reader->current;
    if (!current)
        return &reader->file->settings.header;
    return !current->outcome ? &current->input : current->outcome == CASE_EXPECT ? &current->expected : NULL;
}

static bool read_line(struct case_reader *reader)
{
    g_autofree char *line = g_strstrip(g_strndup(reader->line.start, reader->line.end - reader->line.start));
    if (!*line || *line == '#')
        return true;
    if (g_str_has_prefix(line, "==="))
        return start_case(reader, keep_trimmed(reader->file, line + strspn(line, "=")));
    if (g_str_has_prefix(line, "---"))
        return read_outcome(reader, line + strspn(line, "-"));

    if (!reader->current)
        reader->shared_bytes += strlen(line);
    if (reader->shared_bytes > MOST_SHARED_BYTES)
        return fail_at(reader, reader->line.line, "the settings and header above the first case take more than %d KB",
                       MOST_SHARED_BYTES >> 10);
    struct excerpt *excerpt = open_excerpt(reader);
    if (!excerpt)
        return fail_at(reader, reader->line.line, "expected '=== NAME'; this outcome takes no graph");
    bool in_header = !reader->current && excerpt->start && !memchr(excerpt->start, '>', excerpt->end - excerpt->start);
    char *colon = line + strspn(line, G_CSET_a_2_z "-");
    if (*colon == ':' && (reader->current ? !excerpt->start : !in_header)) {
        *colon = 0;
        char *comment = strstr(colon + 1, "  #");
        if (comment)
            *comment = 0;
        return read_setting(reader, line, keep_trimmed(reader->file, colon + 1));
    }
    if (!reader->current && !in_header && (excerpt->start || *line != '<'))
        return fail_at(reader, reader->line.line, "expected a setting, one model header or '=== NAME'");
    if (excerpt->start == excerpt->end)
        *excerpt = reader->line;
    excerpt->end = reader->line.end;
    return true;
}

static bool read_cases(struct case_file *file, graft_error **error)
{
    static const struct line_limits limits = {"a file of cases", .megabytes = 64, .lines = 250000};
    g_auto(GStrv) lines = read_lines(file->path, &limits, &file->style, error);
    if (!lines)
        return false;
    file->text = g_strjoinv("\n", lines);

    struct case_reader reader = {.file = file, .line.end = file->text, .error = error};
    for (int i = 0; lines[i]; i++) {
        const char *start = reader.line.end;
        reader.line = (struct excerpt){start, start + strlen(lines[i]) + (lines[i + 1] != NULL), i + 1};
        if (!read_line(&reader))
            return false;
    }
    if (!reader.current)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: no case; each starts with '=== NAME'", file->path);
    return finish_case(&reader);
}

struct case_file *case_file_load(const char *path, graft_error **error)
{
    struct case_file *file = g_new(struct case_file, 1);
    *file = (struct case_file){
        .path = path,
        .strings = g_string_chunk_new(1024),
        .settings = {.sets = g_ptr_array_new(), .keeps = g_ptr_array_new(), .allowed = g_ptr_array_new()},
        .cases = g_ptr_array_new_with_free_func(free_case),
    };
    g_autofree char *name = g_path_get_basename(path);
    if (graft_has_suffix(name, ".case"))
        *strrchr(name, '.') = 0;
    file->stem = file->settings.passes = keep_trimmed(file, name);
    if (read_cases(file, error))
        return file;
    case_file_free(file);
    return NULL;
}

void case_file_free(struct case_file *file)
{
    g_ptr_array_unref(file->cases);
    free_settings(&file->settings);
    g_string_chunk_free(file->strings);
    g_free(file->text);
    g_free(file);
}

/* Filling in what a case leaves out. The format reports mistakes; this only finds where the parts of a graph lie. */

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
    return own.start != own.end ? own : shared.start ? shared : whole(DEFAULT_HEADER);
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
