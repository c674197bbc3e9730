#include "tools/common/lines.h"

#include <errno.h>
#include <glib.h>
#include <graft/format.h>
#include <stdio.h>

/* Stops after a NUL, and once it has more than `limit` bytes. */
static GString *read_bytes(FILE *file, size_t limit)
{
    GString *bytes = g_string_new(NULL);
    char block[1 << 16];
    while (bytes->len <= limit) {
        size_t size = fread(block, 1, sizeof block, file);
        g_string_append_len(bytes, block, (gssize)size);
        if (size == 0 || memchr(block, 0, size))
            break;
    }
    return bytes;
}

static const char *first_line_end(const char *text)
{
    const char *end = text + strcspn(text, "\r\n");
    if (*end != '\r')
        return "\n";
    return end[1] == '\n' ? "\r\n" : "\r";
}

static struct line_style style_of(const char *bytes, const char *text)
{
    struct line_style style = {0};
    memcpy(style.bom, bytes, text - bytes);
    g_strlcpy(style.line_end, first_line_end(text), sizeof style.line_end);
    return style;
}

static char **read_stream(FILE *file, const char *name, const struct line_limits *limits, struct line_style *style,
                          graft_error **error)
{
    size_t most_bytes = (size_t)limits->megabytes << 20;
    g_autoptr(GString) bytes = read_bytes(file, most_bytes);
    graft_string text = {bytes->str, bytes->len};
    const char *fault = ferror(file) ? g_strerror(errno) : graft_skip_bom(&text);
    if (fault) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", name, fault);
        return NULL;
    }
    if (bytes->len > most_bytes) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: more than the %d MB that %s may take", name, limits->megabytes,
                        limits->what);
        return NULL;
    }
    /* Raw, since a path need not be UTF-8. The split ends at a NUL, and its last part takes all lines past the limit.
     */
    g_autoptr(GRegex) line_end = g_regex_new("\r\n?|\n", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_regex_split_full(line_end, text.data, -1, 0, 0, limits->lines + 1, NULL);
    int count = (int)g_strv_length(lines);
    if (count > limits->lines && *lines[limits->lines]) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: more than the %d lines that %s may have", name, limits->lines,
                        limits->what);
        return NULL;
    }
    if (strlen(text.data) != text.size) {
        graft_error_set(error, GRAFT_BAD_USAGE,
                        "%s:%d: a NUL byte; %s must be lines of UTF-8 text, not UTF-16 or binary", name, MAX(count, 1),
                        limits->what);
        return NULL;
    }
    if (style)
        *style = style_of(bytes->str, text.data);
    return g_steal_pointer(&lines);
}

char **read_lines(const char *path, const struct line_limits *limits, struct line_style *style, graft_error **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", path, g_strerror(errno));
        return NULL;
    }
    char **lines = read_stream(file, path, limits, style, error);
    fclose(file);
    return lines;
}

char **read_listed_paths(const char *list, graft_error **error)
{
    static const struct line_limits limits = {"a list", .megabytes = 256, .lines = 4000000};
    char **lines = g_str_equal(list, "-") ? read_stream(stdin, "stdin", &limits, NULL, error)
                                          : read_lines(list, &limits, NULL, error);
    if (!lines)
        return NULL;
    char **kept = lines;
    for (char **line = lines; *line; line++) {
        if ((*line)[strspn(*line, " \t")])
            *kept++ = *line;
        else
            g_free(*line);
    }
    *kept = NULL;
    return lines;
}

const char *why_mistyped(const char *path)
{
    static const struct {
        const char *pattern, *cause;
    } typos[] = {
        {"[\\s\\x{A0}]$", "no such file; the path ends with a space or a tab, which counts as part of its name"},
        {"^[\\s\\x{A0}]", "no such file; the path starts with a space or a tab, which counts as part of its name"},
        {"^[\"'“‘].*[\"'”’]$", "no such file; the path is in quotes, which count as part of its name"},
        {"\\p{Cf}", "no such file; the path holds an invisible character, such as a byte order mark"},
        {"\\\\", "no such file; the path holds a backslash, and only / separates folders"},
        {"^~/", "no such file; only a shell expands ~"},
    };
    static GRegex *compiled[G_N_ELEMENTS(typos)];
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_autofree char *text = g_utf8_make_valid(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(typos); i++) {
        if (!compiled[i])
            compiled[i] = g_regex_new(typos[i].pattern, 0, 0, NULL);
        if (g_regex_match(compiled[i], text, 0, NULL))
            return typos[i].cause;
    }
    return NULL;
}
