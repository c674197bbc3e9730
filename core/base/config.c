/* Reading trees of settings, and pointing at places in them. */
#include "core/base/config.h"
#include "core/base/nearest.h"

#include <glib.h>
#include <math.h>

graft_config_kind graft_config_kind_of(const graft_config *config)
{
    return config ? config->kind : GRAFT_CONFIG_NONE;
}

const char *graft_config_text(const graft_config *config)
{
    return config ? config->text : NULL;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (text && *words && g_ascii_strcasecmp(text, *words) != 0)
        words++;
    return text && *words;
}

bool config_to_bool(const graft_config *config, bool *value)
{
    const char *text = graft_config_text(config);
    *value = is_one_of(text, (const char *[]){"true", "yes", "on", NULL});
    return *value || is_one_of(text, (const char *[]){"false", "no", "off", NULL});
}

bool config_to_int(const graft_config *config, int64_t *value)
{
    const char *text = graft_config_text(config);
    *value = 0;
    return text && g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, value, NULL);
}

bool config_to_float(const graft_config *config, double *value)
{
    const char *text = graft_config_text(config);
    *value = 0;
    if (!text)
        return false;
    if (is_one_of(text, (const char *[]){".inf", "+.inf", "-.inf", NULL})) {
        *value = text[0] == '-' ? -INFINITY : INFINITY;
        return true;
    }
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(number))
        return false;
    *value = number;
    return true;
}

bool graft_config_bool(const graft_config *config)
{
    bool value;
    config_to_bool(config, &value);
    return value;
}

int64_t graft_config_int(const graft_config *config)
{
    int64_t value;
    config_to_int(config, &value);
    return value;
}

double graft_config_float(const graft_config *config)
{
    double value;
    config_to_float(config, &value);
    return value;
}

int graft_config_count(const graft_config *config)
{
    return config ? config->count : 0;
}

const graft_config *graft_config_item(const graft_config *config, int index)
{
    return index >= 0 && index < graft_config_count(config) ? config->items[index] : NULL;
}

const graft_config *graft_config_key(const graft_config *map, int index)
{
    return graft_config_item(map, index) && map->keys ? map->keys[index] : NULL;
}

static int index_of(const graft_config *map, const char *key)
{
    for (int i = 0; graft_config_key(map, i); i++)
        if (g_strcmp0(map->keys[i]->text, key) == 0)
            return i;
    return -1;
}

const graft_config *config_find_key(const graft_config *map, const char *key)
{
    return graft_config_key(map, index_of(map, key));
}

const graft_config *config_find_value(const graft_config *map, const char *key)
{
    return graft_config_item(map, index_of(map, key));
}

const graft_config *graft_config_get(const graft_config *map, const char *key)
{
    const graft_config *value = config_find_value(map, key);
    return graft_config_kind_of(value) == GRAFT_CONFIG_NONE ? NULL : value;
}

int config_list_count(const graft_config *config)
{
    graft_config_kind kind = graft_config_kind_of(config);
    return kind == GRAFT_CONFIG_LIST ? config->count : kind != GRAFT_CONFIG_NONE;
}

const graft_config *config_list_item(const graft_config *config, int index)
{
    return config->kind == GRAFT_CONFIG_LIST ? config->items[index] : config;
}

graft_config *config_new_at(struct arena *arena, const graft_config *place, graft_config_kind kind, int capacity)
{
    graft_config *config = ARENA_NEW(arena, graft_config, 1);
    *config = (graft_config){.kind = kind, .source = place->source, .line = place->line, .column = place->column};
    if (kind == GRAFT_CONFIG_LIST || kind == GRAFT_CONFIG_MAP)
        config->items = ARENA_NEW(arena, const graft_config *, capacity + 1);
    if (kind == GRAFT_CONFIG_MAP)
        config->keys = ARENA_NEW(arena, const graft_config *, capacity + 1);
    return config;
}

void config_append(graft_config *config, const graft_config *key, const graft_config *item)
{
    if (config->keys)
        config->keys[config->count] = key;
    config->items[config->count++] = item;
}

const graft_config *config_literal(struct arena *arena, const char *label, const char *text)
{
    struct config_source *source = ARENA_NEW(arena, struct config_source, 1);
    source->label = arena_text(arena, label);
    graft_config *config = config_new_at(arena, &(graft_config){.source = source}, GRAFT_CONFIG_SCALAR, 0);
    config->text = arena_text(arena, text);
    return config;
}

bool config_check_map(const graft_config *map, graft_error **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < map->count; i++) {
        const graft_config *key = map->keys[i];
        if (!key->text)
            return config_mismatch(key, "a key", "a name", error);
        if (!g_hash_table_add(seen, (char *)key->text))
            return graft_config_fail(key, 0, error, "the key '%s' appears twice", key->text);
    }
    return true;
}

bool config_equal(const graft_config *a, const graft_config *b)
{
    bool equal = a->kind == b->kind && a->count == b->count && g_strcmp0(a->text, b->text) == 0;
    for (int i = 0; equal && i < a->count; i++)
        equal = config_equal(a->items[i], b->items[i]) && (!a->keys || config_equal(a->keys[i], b->keys[i]));
    return equal;
}

struct cursor {
    const char *at;
    int line, column;
};

static void step(struct cursor *cursor)
{
    char passed = *cursor->at++;
    if (passed == '\n' || (passed == '\r' && *cursor->at != '\n')) {
        cursor->line++;
        cursor->column = 1;
    } else if ((*cursor->at & 0xC0) != 0x80) {
        cursor->column++;
    }
}

/* Quoting and folding add characters and change spaces, so the others are found in the source one after another. */
static struct cursor locate(const graft_config *config, size_t offset)
{
    struct cursor start = {NULL, config->line, config->column};
    struct cursor cursor = {config->source->text, 1, 1};
    if (!config->text || !cursor.at)
        return start;
    while (*cursor.at && (cursor.line < start.line || cursor.column < start.column))
        step(&cursor);
    if (*cursor.at == '|' || *cursor.at == '>') {
        while (*cursor.at && cursor.line == start.line)
            step(&cursor);
    } else if (offset == 0) {
        return start;
    }
    for (size_t i = 0; config->text[i]; i++) {
        if (g_ascii_isspace(config->text[i]))
            continue;
        while (*cursor.at && *cursor.at != config->text[i])
            step(&cursor);
        if (!*cursor.at)
            return start;
        if (i >= offset)
            break;
        step(&cursor);
    }
    return cursor;
}

const char *config_place(struct arena *arena, const graft_config *config)
{
    if (!config->source->text)
        return config->source->label;
    return arena_printf(arena, "%s:%d:%d", config->source->label, config->line, config->column);
}

bool graft_config_fail(const graft_config *config, size_t offset, graft_error **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!config)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s", message);
    if (config->written)
        return graft_config_fail(config->written, config->written_offsets[MIN(offset, strlen(config->text))], error,
                                 "%s (with the parameters, this reads: %.200s)", message, config->text);
    if (!config->source->text)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", config->source->label, message);
    struct cursor at = locate(config, offset);
    return graft_error_set(error, GRAFT_BAD_USAGE, "%s:%d:%d: %s", config->source->label, at.line, at.column, message);
}

bool config_mismatch(const graft_config *config, const char *what, const char *wanted, graft_error **error)
{
    static const char *const kinds[] = {
        [GRAFT_CONFIG_NONE] = "empty", [GRAFT_CONFIG_LIST] = "a list", [GRAFT_CONFIG_MAP] = "a map"};
    if (graft_config_text(config))
        return graft_config_fail(config, 0, error, "%s must be %s, not '%.80s'", what, wanted, config->text);
    return graft_config_fail(config, 0, error, "%s must be %s, not %s", what, wanted,
                             kinds[graft_config_kind_of(config)]);
}

bool graft_config_check_keys(const graft_config *map, const char *const *keys, graft_error **error)
{
    if (graft_config_kind_of(map) != GRAFT_CONFIG_MAP) {
        g_autofree char *all = g_strjoinv(", ", (char **)keys);
        g_autofree char *wanted = g_strdup_printf("a map (with keys among %s)", all);
        return config_mismatch(map, "this", wanted, error);
    }
    for (int i = 0; i < map->count; i++) {
        const graft_config *key = map->keys[i];
        if (g_strv_contains(keys, key->text))
            continue;
        g_autofree char *hint = nearest_or_all(key->text, keys);
        return graft_config_fail(key, 0, error, "unknown key '%s'%s", key->text, hint);
    }
    return true;
}
