/* Text that is safe on a terminal, and JSON. */
#include "cli/cli.h"

#include <unistd.h>

enum { JSON_DIGITS = 15 };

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

void print_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = escape_text(line);
    fprintf(stream, "%s\n", safe);
}

int finish_with(graft_error *error)
{
    graft_status status = graft_error_status(error);
    if (error) {
        /* Only a mistake in the pipeline takes several lines, and it quotes no model. */
        const char *message = graft_error_message(error);
        g_autofree char *safe = escape(message, strlen(message), status == GRAFT_BAD_USAGE);
        fprintf(stderr, "graft: %s\n", safe);
    }
    graft_error_free(error);
    return (int)status;
}

static bool write_to_stream(const void *bytes, size_t size, void *stream)
{
    return fwrite(bytes, 1, size, stream) == size;
}

static bool write_to_string(const void *bytes, size_t size, void *text)
{
    return g_string_append_len(text, bytes, (gssize)size);
}

bool print_model(FILE *stream, const graft_model *model, bool whole, graft_error **error)
{
    const char *const *settings = whole ? NULL : GRAFT_NAMES("elide", "16");
    if (!isatty(fileno(stream)))
        return graft_model_write(model, "onnx-text", settings, write_to_stream, stream, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!graft_model_write(model, "onnx-text", settings, write_to_string, text, error))
        return false;
    g_autofree char *safe = escape(text->str, text->len, true);
    fputs(safe, stream);
    return true;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

/* Plain ASCII, so that it is safe on a terminal too. */
char *json_line(const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(JSON_DIGITS));
    return g_strconcat(text, "\n", NULL);
}

void print_json(json_t *json)
{
    g_autofree char *line = json_line(json);
    fputs(line, stdout);
    json_decref(json);
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}
