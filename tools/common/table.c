#include "tools/common/table.h"
#include "tools/common/text.h"

#include <inttypes.h>

/* One very long name must not push every row off the screen. */
enum { WIDEST_PADDING = 60, LONGEST_EXCERPT = 100 };

struct table {
    const char *alignment;
    guint columns;
    GPtrArray *cells; /* row by row, escaped */
    GPtrArray *texts;
};

struct table *table_new(const char *alignment)
{
    struct table *table = g_new(struct table, 1);
    *table = (struct table){alignment, (guint)strlen(alignment), g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void table_add(struct table *table, ...)
{
    va_list cells;
    va_start(cells, table);
    const char *cell = "";
    for (guint i = 0; i < table->columns; i++) {
        cell = cell ? va_arg(cells, const char *) : NULL;
        g_ptr_array_add(table->cells, escape_text(cell ? cell : ""));
    }
    va_end(cells);
}

const char *table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(table->texts, text);
    return text;
}

const char *table_number(struct table *table, int64_t number)
{
    return table_cell(table, "%" PRId64, number);
}

const char *table_excerpt(struct table *table, const char *text)
{
    if (g_utf8_strlen(text, -1) <= LONGEST_EXCERPT)
        return table_cell(table, "%s", text);
    return table_cell(table, "%.*s...", (int)(g_utf8_offset_to_pointer(text, LONGEST_EXCERPT) - text), text);
}

const char *table_change(struct table *table, const char *before, const char *after)
{
    if (g_str_equal(before, after))
        return table_cell(table, "%s", before);
    return table_cell(table, "%s -> %s", before, after);
}

const char *table_size(struct table *table, int64_t bytes)
{
    g_autofree char *text = size_text(bytes);
    return table_cell(table, "%s", text);
}

void table_print(struct table *table, const char *indent)
{
    g_autofree long *widths = g_new0(long, table->columns);
    for (guint i = 0; i < table->cells->len; i++) {
        long width = g_utf8_strlen(table->cells->pdata[i], -1);
        widths[i % table->columns] = MAX(widths[i % table->columns], MIN(width, WIDEST_PADDING));
    }
    for (guint first = 0; first < table->cells->len; first += table->columns) {
        g_autoptr(GString) line = g_string_new(indent);
        for (guint i = 0; i < table->columns; i++) {
            const char *cell = table->cells->pdata[first + i];
            int padding = (int)MAX(widths[i] - g_utf8_strlen(cell, -1), 0);
            int before = table->alignment[i] == 'r' ? padding : 0;
            g_string_append_printf(line, "%*s%s%*s  ", before, "", cell, padding - before, "");
        }
        puts(g_strchomp(line->str));
    }
    g_ptr_array_unref(table->texts);
    g_ptr_array_unref(table->cells);
    g_free(table);
}
