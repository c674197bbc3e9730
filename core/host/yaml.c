#include "core/host/yaml.h"

#include <errno.h>
#include <glib.h>
#include <graft/format.h>
#include <stdio.h>
#include <yaml.h>

enum {
    MAX_BYTES = 1 << 20,
    MAX_DEPTH = 64,
    NODE_WEIGHT = 8,
};

/* Inside { } or [ ], YAML would take the braces of `${name}` for its own. The parser sees them as two noncharacters,
 * which Unicode keeps for such use, and so the columns stay. */
static const char hidden_open[] = "$\uFDD0", hidden_close[] = "\uFDD1";

static const char glob_hint[] = "; a glob that starts with * needs quotes";

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct arena *arena;
    const struct config_source *source;
    const char *text;
    size_t size;
    GHashTable *anchors;
    graft_error **error;
};

static graft_config place_of(const struct loader *loader, yaml_mark_t mark)
{
    return (graft_config){.source = loader->source, .line = (int)mark.line + 1, .column = (int)mark.column + 1};
}

static bool ends_line(const struct loader *loader, size_t at)
{
    bool precedes_lf = at + 1 < loader->size && loader->text[at + 1] == '\n';
    return loader->text[at] == '\n' || (loader->text[at] == '\r' && !precedes_lf);
}

static bool fail_on_encoding(const struct loader *loader)
{
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < MIN(loader->parser.problem_offset, loader->size); i++) {
        mark.line += ends_line(loader, i);
        mark.column = ends_line(loader, i) ? 0 : mark.column + 1;
    }
    graft_config place = place_of(loader, mark);
    return graft_config_fail(&place, 0, loader->error, "%s; YAML must be text, saved as UTF-8", loader->parser.problem);
}

static bool line_holds(const struct loader *loader, size_t line, const char *text)
{
    for (size_t i = 0; i < loader->size; i++) {
        line -= ends_line(loader, i);
        if (line == 0 && loader->size - i >= strlen(text) && memcmp(loader->text + i, text, strlen(text)) == 0)
            return true;
    }
    return false;
}

static bool fail_on_syntax(const struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    graft_config place = place_of(loader, parser->problem_mark);
    g_autoptr(GString) message = g_string_new(parser->problem ? parser->problem : "out of memory");
    if (parser->context)
        g_string_append_printf(message, " %s", parser->context);
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        g_string_append_printf(message, " that starts on line %zu", parser->context_mark.line + 1);
    if (line_holds(loader, parser->problem_mark.line, "\t"))
        g_string_append(message, "; YAML is indented with spaces, not tabs");
    if (parser->context && strstr(parser->context, "alias"))
        g_string_append(message, glob_hint);
    if (line_holds(loader, parser->problem_mark.line, "```"))
        g_string_append(message, "; a line of ``` is Markdown, not YAML");
    if (line_holds(loader, parser->problem_mark.line, "\u00A0") ||
        line_holds(loader, parser->problem_mark.line - 1, "\u00A0"))
        g_string_append(message, "; a no-break space (U+00A0) near here is no space to YAML");
    return graft_config_fail(&place, 0, loader->error, "%s", message->str);
}

static bool advance(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;
    return loader->parser.error == YAML_READER_ERROR ? fail_on_encoding(loader) : fail_on_syntax(loader);
}

/* The caller frees it. */
static GString *hide_braces(const char *text, size_t size)
{
    static const char in_name[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_- ";
    g_autoptr(GString) terminated = g_string_new_len(text, (gssize)size);
    if (!memchr(terminated->str, '$', size))
        return g_steal_pointer(&terminated);
    GString *hidden = g_string_sized_new(size);
    for (const char *at = terminated->str; at < terminated->str + size;) {
        size_t length = at[0] == '$' && at[1] == '{' ? strspn(at + 2, in_name) : 0;
        if (length && at[2 + length] == '}') {
            g_string_append_printf(hidden, "%s%.*s%s", hidden_open, (int)length, at + 2, hidden_close);
            at += length + strlen("${}");
        } else {
            g_string_append_c(hidden, *at++);
        }
    }
    return hidden;
}

static const char *restore_braces(struct arena *arena, const char *text)
{
    if (!strstr(text, hidden_open))
        return arena_text(arena, text);
    g_auto(GStrv) opened = g_strsplit(text, hidden_open, -1);
    g_autofree char *joined = g_strjoinv("${", opened);
    g_auto(GStrv) closed = g_strsplit(joined, hidden_close, -1);
    g_autofree char *restored = g_strjoinv("}", closed);
    return arena_text(arena, restored);
}

static graft_config *load_scalar(struct loader *loader, const graft_config *place)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    const char *text = (const char *)loader->event.data.scalar.value;
    size_t size = loader->event.data.scalar.length;
    if (strlen(text) != size) {
        graft_config_fail(place, 0, loader->error, "text cannot hold a NUL character");
        return NULL;
    }
    bool is_null = loader->event.data.scalar.plain_implicit && g_strv_contains(nulls, text);
    graft_config *config = config_new_at(loader->arena, place, is_null ? GRAFT_CONFIG_NONE : GRAFT_CONFIG_SCALAR, 0);
    config->text = is_null ? NULL : restore_braces(loader->arena, text);
    config->weight = NODE_WEIGHT + size;
    config->is_quoted = loader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    return config;
}

static bool is_merge_key(const graft_config *key)
{
    return !key->is_quoted && g_str_equal(key->text, "<<");
}

/* The map with its merge key resolved: its own keys hold, and then those of the first merged map that has them. */
static graft_config *merge(struct loader *loader, graft_config *map)
{
    int at = 0;
    while (at < map->count && !is_merge_key(map->keys[at]))
        at++;
    if (at == map->count)
        return map;
    const graft_config *sources = map->items[at];
    int count = sources->kind == GRAFT_CONFIG_LIST ? sources->count : 1, capacity = map->count;
    for (int i = 0; i < count; i++) {
        const graft_config *source = config_list_item(sources, i);
        if (source->kind != GRAFT_CONFIG_MAP) {
            graft_config_fail(map->keys[at], 0, loader->error,
                              "'<<' takes a map, as in '<<: *anchor', or a list of maps");
            return NULL;
        }
        capacity += source->count;
    }
    graft_config *merged = config_new_at(loader->arena, map, GRAFT_CONFIG_MAP, capacity);
    merged->weight = map->weight;
    merged->height = map->height;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = -1; i < count; i++) {
        const graft_config *source = i < 0 ? map : config_list_item(sources, i);
        for (int k = 0; k < source->count; k++)
            if (!is_merge_key(source->keys[k]) && g_hash_table_add(seen, (char *)source->keys[k]->text))
                config_append(merged, source->keys[k], source->items[k]);
    }
    return merged;
}

static const graft_config *load_node(struct loader *loader, int depth);

static graft_config *load_collection(struct loader *loader, const graft_config *place, bool is_map, int depth)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    size_t weight = NODE_WEIGHT;
    int height = 0;
    for (;;) {
        if (!advance(loader))
            return NULL;
        if (loader->event.type == (is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT))
            break;
        const graft_config *child = load_node(loader, depth + 1);
        if (!child)
            return NULL;
        g_ptr_array_add(children, (void *)child);
        height = MAX(height, child->height + 1);
        weight += child->weight;
        if (weight > CONFIG_MAX_WEIGHT) {
            graft_config_fail(place, 0, loader->error, "aliases expand to more than %d MB", CONFIG_MAX_WEIGHT >> 20);
            return NULL;
        }
    }
    int count = (int)children->len / (is_map ? 2 : 1);
    graft_config *config = config_new_at(loader->arena, place, is_map ? GRAFT_CONFIG_MAP : GRAFT_CONFIG_LIST, count);
    config->weight = weight;
    config->height = height;
    for (int i = 0; i < count; i++)
        config_append(config, is_map ? children->pdata[2 * i] : NULL, children->pdata[is_map ? 2 * i + 1 : i]);
    if (!is_map)
        return config;
    return config_check_map(config, loader->error) ? merge(loader, config) : NULL;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return (const char *)event->data.alias.anchor;
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return (const char *)event->data.sequence_start.anchor;
    }
}

static const graft_config *load_node(struct loader *loader, int depth)
{
    yaml_event_type_t type = loader->event.type;
    graft_config place = place_of(loader, loader->event.start_mark);
    char *anchor = anchor_of(&loader->event) ? arena_text(loader->arena, anchor_of(&loader->event)) : NULL;
    graft_config *config = type == YAML_ALIAS_EVENT ? g_hash_table_lookup(loader->anchors, anchor) : NULL;
    if (depth + (config ? config->height : 0) > MAX_DEPTH) {
        graft_config_fail(&place, 0, loader->error, "nested more than %d levels deep", MAX_DEPTH);
        return NULL;
    }
    if (type == YAML_ALIAS_EVENT) {
        if (!config)
            graft_config_fail(&place, 0, loader->error, "no anchor '&%s' ends before this alias%s", anchor, glob_hint);
        return config;
    }
    config = type == YAML_SCALAR_EVENT ? load_scalar(loader, &place)
                                       : load_collection(loader, &place, type == YAML_MAPPING_START_EVENT, depth);
    if (config && anchor)
        g_hash_table_insert(loader->anchors, anchor, config);
    return config;
}

/* Documents that hold nothing, as a closing "---" makes one, do not count. */
static const graft_config *load_stream(struct loader *loader)
{
    graft_config place = place_of(loader, (yaml_mark_t){0});
    const graft_config *root = config_new_at(loader->arena, &place, GRAFT_CONFIG_NONE, 0);
    while (advance(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const graft_config *next = advance(loader) ? load_node(loader, 0) : NULL;
        if (!next)
            return NULL;
        if (next->kind == GRAFT_CONFIG_NONE)
            continue;
        if (root->kind != GRAFT_CONFIG_NONE) {
            graft_config_fail(next, 0, loader->error, "a second YAML document starts here; a file holds only one");
            return NULL;
        }
        root = next;
    }
    return NULL;
}

static const graft_config *load(struct arena *arena, const char *label, const char *text, size_t size, bool has_places,
                                graft_error **error)
{
    if (size > MAX_BYTES) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: more than the %d MB that YAML may take", label, MAX_BYTES >> 20);
        return NULL;
    }
    bool is_utf16 = size >= 2 && (memcmp(text, "\xFF\xFE", 2) == 0 || memcmp(text, "\xFE\xFF", 2) == 0);
    gsize converted_size = 0;
    g_autofree char *converted =
        is_utf16 ? g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &converted_size, NULL) : NULL;
    if (converted) { /* else libyaml says where it is damaged */
        text = converted;
        size = converted_size;
    }
    struct config_source *source = ARENA_NEW(arena, struct config_source, 1);
    source->label = arena_text(arena, label);
    if (has_places) {
        graft_string copy = {arena_copy(arena, text, size), size};
        graft_skip_bom(&copy);
        source->text = copy.data;
    }
    g_autoptr(GHashTable) anchors = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) hidden = hide_braces(text, size);
    struct loader loader = {
        .arena = arena, .source = source, .text = hidden->str, .size = hidden->len, .anchors = anchors, .error = error};
    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)hidden->str, hidden->len);
    const graft_config *root = load_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    return root;
}

const graft_config *config_parse(struct arena *arena, const char *label, const char *text, size_t size,
                                 graft_error **error)
{
    return load(arena, label, text, size, true, error);
}

const graft_config *config_parse_value(struct arena *arena, const char *label, const char *text, graft_error **error)
{
    return load(arena, label, text, strlen(text), false, error);
}

/* Reads no further than the limit, since the path may be a pipe or a model given by mistake. */
const graft_config *config_read(struct arena *arena, const char *path, graft_error **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FILE *file = fopen(path, "rbe");
    char block[BUFSIZ];
    for (size_t size; file && text->len <= MAX_BYTES && (size = fread(block, 1, sizeof block, file));)
        g_string_append_len(text, block, (gssize)size);
    int fault = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (fault) {
        graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", path, g_strerror(fault));
        return NULL;
    }
    return config_parse(arena, path, text->str, text->len, error);
}
