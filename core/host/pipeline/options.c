#include "core/host/pipeline/options.h"
#include "core/base/nearest.h"
#include "core/host/pipeline/pipeline.h"
#include "core/host/yaml.h"

#include <glib.h>

struct check {
    struct arena *arena;
    const graft_pass *pass;
    const graft_option *option;
    graft_error **error;
};

static const graft_config *refuse(const struct check *check, const graft_config *value, const char *wanted)
{
    g_autofree char *what = g_strdup_printf("the option '%s' of %s", check->option->name, check->pass->name);
    config_mismatch(value, what, wanted, check->error);
    return NULL;
}

static const graft_config *check_choice(const struct check *check, const graft_config *value)
{
    const graft_option *option = check->option;
    if (!option->choices || g_strv_contains(option->choices, value->text))
        return value;
    g_autofree char *hint = nearest_or_all(value->text, option->choices);
    graft_config_fail(value, 0, check->error, "the option '%s' of %s cannot be '%s'%s", option->name, check->pass->name,
                      value->text, hint);
    return NULL;
}

/* A path from a flag or a parameter starts at the current folder. */
static const graft_config *locate_path(const struct check *check, const graft_config *value)
{
    if (!value->source->text || value->written)
        return value;
    graft_config *located = config_new_at(check->arena, value, GRAFT_CONFIG_SCALAR, 0);
    located->text = pipeline_path_beside(check->arena, value, value->text);
    return located;
}

static const graft_config *check_scalar(const struct check *check, const graft_config *value, graft_option_type type)
{
    bool flag;
    int64_t integer;
    double number;
    switch (type) {
    case GRAFT_OPTION_BOOL:
        return config_to_bool(value, &flag) ? value : refuse(check, value, "true or false");
    case GRAFT_OPTION_INT:
        return config_to_int(value, &integer) ? value : refuse(check, value, "a whole number");
    case GRAFT_OPTION_FLOAT:
        return config_to_float(value, &number) ? value : refuse(check, value, "a number such as 0.5 or 1e-3");
    case GRAFT_OPTION_PATH:
        return value->text && *value->text ? locate_path(check, value) : refuse(check, value, "a path");
    default:
        return value->text ? check_choice(check, value) : refuse(check, value, "text");
    }
}

/* Returns the value as the pass will see it, with a lone item made into a list. */
static const graft_config *check_value(const struct check *check, const graft_config *value, graft_option_type type)
{
    if (!(type & (GRAFT_OPTION_MAP | GRAFT_OPTION_LIST)))
        return check_scalar(check, value, type);
    bool is_map = type & GRAFT_OPTION_MAP;
    if (is_map != (value->kind == GRAFT_CONFIG_MAP))
        return refuse(check, value, is_map ? "a map such as {name: value}" : "a list");
    int count = is_map ? value->count : config_list_count(value);
    graft_config *checked = config_new_at(check->arena, value, is_map ? GRAFT_CONFIG_MAP : GRAFT_CONFIG_LIST, count);
    for (int i = 0; i < count; i++) {
        const graft_config *item = is_map ? check_value(check, value->items[i], type & ~GRAFT_OPTION_MAP)
                                          : check_scalar(check, config_list_item(value, i), type & ~GRAFT_OPTION_LIST);
        if (!item)
            return NULL;
        config_append(checked, graft_config_key(value, i), item);
    }
    return checked;
}

static const graft_config *default_of(const struct check *check, const graft_config *place)
{
    const graft_option *option = check->option;
    if (!option->fallback)
        return config_new_at(check->arena, place, GRAFT_CONFIG_NONE, 0);
    g_autofree char *label = g_strdup_printf("the default of %s.%s", check->pass->name, option->name);
    const graft_config *value = config_parse_value(check->arena, label, option->fallback, check->error);
    return value && value->kind != GRAFT_CONFIG_NONE ? check_value(check, value, option->type) : value;
}

graft_config *options_new(struct arena *arena, const graft_pass *pass, const graft_config *place, graft_error **error)
{
    int count = 0;
    while (pass->options[count])
        count++;
    graft_config *options = config_new_at(arena, place, GRAFT_CONFIG_MAP, count);
    for (int i = 0; i < count; i++) {
        const graft_config *value = default_of(&(struct check){arena, pass, pass->options[i], error}, place);
        if (!value)
            return NULL;
        graft_config *key = config_new_at(arena, place, GRAFT_CONFIG_SCALAR, 0);
        key->text = pass->options[i]->name;
        config_append(options, key, value);
    }
    return options;
}

static int find_option(const graft_pass *pass, const graft_config *name, graft_error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int i = 0; pass->options[i]; i++) {
        if (g_str_equal(pass->options[i]->name, name->text))
            return i;
        g_ptr_array_add(names, (void *)pass->options[i]->name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = nearest_or_all(name->text, (const char *const *)names->pdata);
    graft_config_fail(name, 0, error, "unknown option '%s' of %s%s", name->text, pass->name, hint);
    return -1;
}

bool options_merge(struct arena *arena, const graft_pass *pass, graft_config *options, const graft_config *given,
                   graft_error **error)
{
    for (int i = 0; i < graft_config_count(given); i++) {
        int index = find_option(pass, given->keys[i], error);
        if (index < 0)
            return false;
        struct check check = {arena, pass, pass->options[index], error};
        options->items[index] = check_value(&check, given->items[i], check.option->type);
        if (!options->items[index])
            return false;
    }
    return true;
}

/* Only brackets and maps are YAML, so that a tensor's name needs no quotes. */
const graft_config *options_parse_text(struct arena *arena, graft_option_type type, const graft_config *place,
                                       const char *text, graft_error **error)
{
    const char *label = place->source->label;
    if (type & GRAFT_OPTION_MAP) {
        g_autofree char *braced = text[0] == '{' ? g_strdup(text) : g_strdup_printf("{%s}", text);
        return config_parse_value(arena, label, braced, error);
    }
    if (!(type & GRAFT_OPTION_LIST))
        return config_literal(arena, label, text);
    if (text[0] == '[')
        return config_parse_value(arena, label, text, error);
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    graft_config *list = config_new_at(arena, place, GRAFT_CONFIG_LIST, (int)g_strv_length(parts));
    for (char **part = parts; *part; part++) {
        graft_config *item = config_new_at(arena, place, GRAFT_CONFIG_SCALAR, 0);
        item->text = arena_text(arena, g_strstrip(*part));
        config_append(list, NULL, item);
    }
    return list;
}

bool options_assign(struct arena *arena, const graft_pass *pass, graft_config *options, const graft_config *name,
                    const char *text, graft_error **error)
{
    int index = find_option(pass, name, error);
    if (index < 0)
        return false;
    struct check check = {arena, pass, pass->options[index], error};
    const graft_config *value = options_parse_text(arena, check.option->type, name, text, error);
    options->items[index] = value ? check_value(&check, value, check.option->type) : NULL;
    return options->items[index];
}
