#include "tools/common/text.h"
#include "tools/common/handles.h"

#include <unistd.h>

/* Format characters include those that reverse the direction of writing. */
static bool is_harmless(gunichar character)
{
    GUnicodeType type = g_unichar_validate(character) ? g_unichar_type(character) : G_UNICODE_CONTROL;
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

static char *escape(const char *text, size_t size, bool keep_newlines)
{
    GString *safe = g_string_sized_new(size);
    for (const char *end = text + size; text < end;) {
        if (is_harmless(g_utf8_get_char_validated(text, end - text)) || (keep_newlines && *text == '\n')) {
            g_string_append_len(safe, text, g_utf8_next_char(text) - text);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(safe, false);
}

char *escape_text(const char *text)
{
    return escape(text, strlen(text), false);
}

char *size_text(int64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (bytes < 1000)
        return g_strdup_printf("%d B", (int)bytes);
    double size = (double)bytes / 1000;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < G_N_ELEMENTS(units); unit++)
        size /= 1000;
    return g_strdup_printf("%.1f %s", size, units[unit]);
}

void print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = escape_text(line);
    fprintf(stream, "%s\n", safe);
}

void print_error(const graft_error *error)
{
    /* Only a mistake in the pipeline takes several lines, and it quotes no model. */
    const char *message = graft_error_message(error);
    g_autofree char *safe = escape(message, strlen(message), graft_error_status(error) == GRAFT_BAD_USAGE);
    fprintf(stderr, "graft: %s\n", safe);
}

static bool write_to_stream(const void *bytes, size_t size, void *stream)
{
    return fwrite(bytes, 1, size, stream) == size;
}

char *model_text(const graft_model *model, graft_error **error)
{
    GString *text = g_string_new(NULL);
    return g_string_free(text, !graft_model_write(model, TEXT_FORMAT, NULL, append_to_string, text, error));
}

bool print_model(FILE *stream, const graft_model *model, bool whole, graft_error **error)
{
    const char *const *settings = whole ? NULL : GRAFT_NAMES("elide", "16");
    if (!isatty(fileno(stream)))
        return graft_model_write(model, TEXT_FORMAT, settings, write_to_stream, stream, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!graft_model_write(model, "onnx-text", settings, append_to_string, text, error))
        return false;
    g_autofree char *safe = escape(text->str, text->len, true);
    fputs(safe, stream);
    return true;
}
