/* Reading a file of text cases. */
#include "tools/cases/private.h"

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
    g_ptr_array_unref(settings->parameters);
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
    } else if (g_str_equal(key, "target")) {
        settings->target = value;
    } else if (g_str_equal(key, "set")) {
        g_ptr_array_add(settings->sets, (char *)value);
    } else if (g_str_equal(key, "param")) {
        g_ptr_array_add(settings->parameters, (char *)value);
    } else if (g_str_equal(key, "keep")) {
        g_ptr_array_add(settings->keeps, (char *)value);
    } else if (g_str_equal(key, "trust-dim-names")) {
        settings->trusts_dim_names = g_str_equal(value, "true");
        if (!settings->trusts_dim_names && !g_str_equal(value, "false"))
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
                       "unknown setting '%s'; there are passes, pipeline, target, set, param, keep, trust-dim-names, "
                       "no-oracle, changes-model and allow",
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
    struct text_case *next = g_new(struct text_case, 1);
    reader->current = next;
    *next = (struct text_case){.name = name, .line = reader->line.line, .settings = reader->file->settings};
    next->settings.sets = g_ptr_array_copy(next->settings.sets, NULL, NULL);
    next->settings.parameters = g_ptr_array_copy(next->settings.parameters, NULL, NULL);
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
    if (!current->outcome)
        return &current->input;
    return current->outcome == CASE_EXPECT ? &current->expected : NULL;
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
        .settings = {.sets = g_ptr_array_new(),
                     .parameters = g_ptr_array_new(),
                     .keeps = g_ptr_array_new(),
                     .allowed = g_ptr_array_new(),
                     .trusts_dim_names = true},
        .cases = g_ptr_array_new_with_free_func(free_case),
    };
    g_autofree char *name = g_path_get_basename(path);
    if (graft_has_suffix(name, ".case"))
        *strrchr(name, '.') = 0;
    file->stem = keep_trimmed(file, name);
    file->settings.passes = file->stem;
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
