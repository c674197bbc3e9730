#include "tools/common/json.h"

#include <glib.h>
#include <stdio.h>

enum { JSON_DIGITS = 15 };

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_texts(const char *const *texts)
{
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, json_text(*texts));
    return list;
}

/* Plain ASCII, so that it is safe on a terminal too. */
char *json_line(const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(JSON_DIGITS));
    return g_strconcat(text, "\n", NULL);
}

void print_json(const json_t *json)
{
    g_autofree char *line = json_line(json);
    fputs(line, stdout);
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

bool is_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
