/* Names, numbers, types and tensors. */
#include "decimal.h"
#include "printer.h"

#include <inttypes.h>

enum { SHOWN_WHEN_ELIDED = 4, MOST_QUOTED = 200, ELEMENTS_PER_READ = 4096 };

/* Lines */

void print(struct printer *printer, const char *text)
{
    graft_sink_write(printer->sink, text, strlen(text));
}

/* The syntax has no escape for a control character, so only a listing can hide one. */
static void print_escaped(struct printer *printer, graft_string bytes, bool is_quoted)
{
    for (const char *at = bytes.data, *end = at + bytes.size; at < end;) {
        size_t size = 1;
        bool is_safe = g_ascii_isprint(*at) || !printer->is_listing;
        if (!is_safe) {
            gunichar character = g_utf8_get_char_validated(at, end - at);
            is_safe = g_unichar_validate(character) && g_unichar_isprint(character);
            size = is_safe ? g_utf8_next_char(at) - at : 1;
        }
        if (is_safe && is_quoted && (*at == '"' || *at == '\\' || *at == '\r'))
            print(printer, "\\");
        if (is_safe)
            graft_sink_write(printer->sink, at, size);
        else
            graft_sink_printf(printer->sink, "\\x%02x", (unsigned char)*at);
        at += size;
    }
}

void print_line_break(struct printer *printer)
{
    print_escaped(printer, (graft_string){printer->comment->str, printer->comment->len}, false);
    g_string_truncate(printer->comment, 0);
    print(printer, "\n");
    for (int i = 0; i < printer->depth; i++)
        print(printer, "  ");
}

void print_comment(struct printer *printer, const char *format, ...)
{
    if (!printer->is_listing)
        return;
    g_string_append(printer->comment, printer->comment->len ? ", " : "  # ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(printer->comment, format, arguments);
    va_end(arguments);
}

void print_ellipsis(struct printer *printer, int64_t shown, int64_t count)
{
    if (shown < count)
        print(printer, shown ? ", ..." : "...");
}

void printer_cannot_say(struct printer *printer, const char *format, ...)
{
    if (printer->is_listing)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    graft_writer_fail(printer->writer, "ONNX's text syntax cannot hold %s", what);
    printer->failed = true;
}

/* Names */

bool is_identifier(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!g_ascii_isalnum(*at) && *at != '_')
            return false;
    return *name && !g_ascii_isdigit(*name);
}

void print_bytes(struct printer *printer, graft_string bytes)
{
    /* The syntax has no escape for these, and onnx.parser takes only UTF-8 without NULs. */
    const char *bad;
    if (!g_utf8_validate_len(bytes.data, bytes.size, &bad))
        printer_cannot_say(printer,
                           "the byte 0x%02X after \"%.*s\" in a name or a string, which must be UTF-8 without NULs",
                           (unsigned char)*bad, (int)MIN(bad - bytes.data, MOST_QUOTED), bytes.data);
    print(printer, "\"");
    print_escaped(printer, bytes, true);
    print(printer, "\"");
}

void print_string(struct printer *printer, const char *text)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    onnx_unescape_name(bytes, text);
    print_bytes(printer, (graft_string){bytes->str, bytes->len});
}

void print_name(struct printer *printer, const char *name)
{
    if (is_identifier(name) && !is_type_word(name))
        print(printer, name);
    else
        print_string(printer, name);
}

/* Numbers */

void print_float(struct printer *printer, double number)
{
    char text[NUMBER_ROOM];
    format_real(text, (float)number, false);
    print(printer, text);
    if (!strpbrk(text, ".en"))
        print(printer, ".0");
}

/* Types */

bool is_spellable_type(const graft_type *type)
{
    while (container_name(graft_type_kind(type)))
        type = graft_type_element(type);
    return literal_dtype(graft_type_dtype(type)) != GRAFT_UNTYPED;
}

static void print_dtype(struct printer *printer, graft_dtype dtype)
{
    print(printer, graft_dtype_name(dtype) ? graft_dtype_name(dtype) : "undefined");
}

/* The runtime calls an axis without a name "?1", "?2" and so on. */
static bool is_made_up(const char *name)
{
    return name[0] == '?' && !name[1 + strspn(name + 1, G_CSET_DIGITS)];
}

static void print_dim(struct printer *printer, graft_dim dim)
{
    if (graft_dim_is_static(dim))
        graft_sink_printf(printer->sink, "%" PRId64, dim.size);
    else if (graft_dim_form_of(dim) == GRAFT_DIM_INPUT && !is_made_up(graft_dim_text(dim)))
        print_name(printer, graft_dim_text(dim));
    else
        print(printer, "?");
}

void print_type(struct printer *printer, const graft_type *type)
{
    graft_kind kind = graft_type_kind(type);
    if (container_name(kind)) {
        graft_sink_printf(printer->sink, "%s(", container_name(kind));
        if (kind == GRAFT_KIND_MAP) {
            print_dtype(printer, graft_type_dtype(type));
            print(printer, ", ");
        }
        print_type(printer, graft_type_element(type));
        print(printer, ")");
        return;
    }
    int rank = graft_type_rank(type);
    print_dtype(printer, graft_type_dtype(type));
    for (int axis = 0; axis < rank; axis++) {
        print(printer, axis ? "," : "[");
        print_dim(printer, graft_type_dims(type)[axis]);
    }
    if (rank != 0)
        print(printer, rank < 0 ? "[]" : "]");
}

/* Tensors */

void print_tensor_type(struct printer *printer, const graft_tensor *tensor)
{
    graft_ints shape = graft_tensor_shape(tensor);
    print_dtype(printer, graft_tensor_dtype(tensor));
    for (int64_t axis = 0; axis < shape.count; axis++)
        graft_sink_printf(printer->sink, "%c%" PRId64, axis ? ',' : '[', shape.items[axis]);
    print(printer, shape.count ? "]" : "");
}

static char *format_literal(char *text, graft_dtype literal, const void *source)
{
    if (literal == GRAFT_FLOAT32)
        return format_real(text, *(const float *)source, false);
    if (literal == GRAFT_FLOAT64)
        return format_real(text, *(const double *)source, true);
    if (literal == GRAFT_UINT64)
        return format_unsigned(text, *(const uint64_t *)source);
    int64_t number = 0;
    graft_dtype_convert(literal, source, GRAFT_INT64, &number, 1);
    return format_signed(text, number);
}

static void print_literal(struct printer *printer, const char *separator, graft_dtype literal, const void *source)
{
    char text[sizeof ", " + NUMBER_ROOM], *end = stpcpy(text, separator);
    if (literal != GRAFT_STRING)
        end = format_literal(end, literal, source);
    graft_sink_write(printer->sink, text, (size_t)(end - text));
    if (literal == GRAFT_STRING)
        print_bytes(printer, *(const graft_string *)source);
}

static void pack_in_place(uint8_t *elements, int64_t count, int per_byte)
{
    int bits = 8 / per_byte;
    for (int64_t i = 0; i < count; i++) {
        int slot = i % per_byte, element = elements[i] & ((1 << bits) - 1);
        elements[i / per_byte] = (slot ? elements[i / per_byte] : 0) | element << (slot * bits);
    }
}

static void print_literals(struct printer *printer, const graft_tensor *tensor, int64_t shown)
{
    graft_dtype dtype = graft_tensor_dtype(tensor), literal = literal_dtype(dtype);
    size_t size = graft_dtype_size(literal);
    g_autofree uint8_t *buffer = g_malloc_n(MIN(shown, ELEMENTS_PER_READ), graft_dtype_size(dtype));
    for (int64_t first = 0; first < shown && !printer->failed; first += ELEMENTS_PER_READ) {
        int64_t count = MIN(shown - first, ELEMENTS_PER_READ);
        if (!graft_tensor_read(tensor, first, count, dtype, buffer)) {
            printer->failed = !graft_writer_fail(printer->writer, "a constant can no longer be read");
            return;
        }
        if (elements_per_byte(dtype) > 1)
            pack_in_place(buffer, count, elements_per_byte(dtype));
        for (int64_t i = 0, literals = literal_count(dtype, count); i < literals; i++)
            print_literal(printer, first + i ? ", " : "", literal, buffer + i * size);
    }
}

/* Bit patterns and packed bytes tell a reader little. */
static void comment_on_values(struct printer *printer, const graft_tensor *tensor, int64_t shown)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (literal_dtype(dtype) == dtype || !(graft_dtype_is_float(dtype) || graft_dtype_is_integer(dtype)))
        return;
    for (int64_t i = 0; i < MIN(shown, GRAFT_MAX_ITEMS); i++)
        print_comment(printer, "%g", graft_tensor_float(tensor, i));
}

void print_tensor_data(struct printer *printer, const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    int64_t shown = count > printer->elide ? MIN(printer->elide, SHOWN_WHEN_ELIDED) : count;
    if (printer->is_listing)
        comment_on_values(printer, tensor, shown);
    if (!literal_dtype(dtype)) {
        printer_cannot_say(printer, "a constant of element type %d", dtype);
        shown = 0;
    }
    print(printer, "{");
    print_literals(printer, tensor, shown);
    print_ellipsis(printer, shown, count);
    print(printer, "}");
}
