/* Reading the forms in which a target has ops, and its patterns. */
#include "core/host/pipeline/pipeline.h"
#include "core/host/target/target.h"
#include "core/host/yaml.h"
#include "core/ir/op/signature.h"
#include "core/loader/provided.h"
#include "core/rewrite/patch/patch.h"

enum { MAX_CONDITIONS = 1024 };

bool opset_range_read(const graft_config *config, struct opset_range *range, graft_error **error)
{
    *range = EVERY_OPSET;
    if (!config)
        return true;
    int count = config_list_count(config);
    const graft_config *last = count ? config_list_item(config, count - 1) : NULL;
    bool is_open = count == 2 && g_strcmp0(last->text, "latest") == 0;
    if (count < 1 || count > 2 || !config_to_int(config_list_item(config, 0), &range->oldest) ||
        !(is_open || config_to_int(last, &range->newest)))
        return config_mismatch(config, "'opset'", "a number, or a range such as [11, 17] or [13, latest]", error);
    return (range->oldest > 0 && range->oldest <= range->newest) ||
           graft_config_fail(config, 0, error, "'opset' must run upward, from 1 or later");
}

static bool check_type_list(const graft_config *names, graft_error **error)
{
    for (int i = 0; i < config_list_count(names); i++) {
        const graft_config *name = config_list_item(names, i);
        if (!name->text || !graft_dtype_from_name(name->text))
            return config_mismatch(name, "an item of 'types'", "an element type, such as float or int8", error);
    }
    return true;
}

static bool has_operand(const struct op_version *version, const char *name)
{
    for (; version; version = version->newer) {
        for (int i = 0; i < version->output_count; i++)
            if (g_str_equal(version->outputs[i].name, name))
                return true;
        if (signature_input_index(version, name) >= 0)
            return true;
    }
    return false;
}

static bool check_types(const struct target *target, const char *op, const graft_config *types, graft_error **error)
{
    if (!types || target->is_lazy)
        return true;
    if (types->kind != GRAFT_CONFIG_MAP)
        return check_type_list(types, error);
    const char *mistake = NULL;
    const struct op_version *versions = op_table_named(loader_ops(target->host->loader), op, &mistake);
    for (int i = 0; i < types->count; i++) {
        if (!has_operand(versions, types->keys[i]->text))
            return graft_config_fail(types->keys[i], 0, error, "%s has no input or output '%s'", op,
                                     types->keys[i]->text);
        if (!check_type_list(types->items[i], error))
            return false;
    }
    return true;
}

static const graft_config *scalar_at(struct arena *arena, const graft_config *place, const char *text)
{
    graft_config *scalar = config_new_at(arena, place, GRAFT_CONFIG_SCALAR, 0);
    scalar->text = text;
    return scalar;
}

/* The provider of the key `accepts` makes a pass whose one rule says whether a match meets `where`. */
static bool compile_where(struct target *target, struct op_form *form, graft_error **error)
{
    struct arena *arena = &target->arena;
    const struct registration *provider = loader_find_provider(target->host->loader, "accepts");
    if (!provider)
        return graft_config_fail(form->where, 0, error, "no plugin reads the conditions of targets");
    graft_config *entry = config_new_at(arena, form->match, GRAFT_CONFIG_MAP, 2);
    config_append(entry, scalar_at(arena, form->match, "accepts"), form->match);
    config_append(entry, scalar_at(arena, form->where, "where"), form->where);
    const graft_plugin *plugin =
        provided_add(target->host, target->provided, arena, provider->descriptor, entry, target->name, error);
    form->where_rule = plugin ? plugin->passes[0]->rules[0] : NULL;
    return plugin;
}

static graft_outcome test_where(graft_match *match, graft_patch *patch)
{
    struct op_form *form = (struct op_form *)match->rule->data;
    if (!form->where)
        return GRAFT_REWRITTEN;
    graft_error *error = NULL;
    g_mutex_lock(&form->target->lock);
    bool is_compiled = form->where_rule || compile_where(form->target, form, &error);
    g_mutex_unlock(&form->target->lock);
    if (!is_compiled) {
        graft_fail(match, "%s", graft_error_message(error));
        graft_error_free(error);
        return GRAFT_FAILED;
    }
    const graft_rule *own = match->rule;
    match->rule = form->where_rule;
    graft_outcome outcome = match->rule->rewrite(match, patch);
    match->rule = own;
    return outcome;
}

static bool read_condition(struct target *target, struct op_form *form, const graft_config *match,
                           const graft_config *where, graft_error **error)
{
    if (target->condition_count++ == MAX_CONDITIONS)
        return graft_config_fail(match, 0, error, "a target may hold at most %d patterns", MAX_CONDITIONS);
    struct scanner scanner = {.text = match->text, .at = match->text, .arena = &target->arena};
    const struct pattern *pattern = match->text ? pattern_parse(&scanner) : NULL;
    if ((!pattern || !target->is_lazy) && !graft_host_check_pattern(target->host, match, NULL, NULL, error))
        return false;
    graft_rule rule = {sizeof rule, GRAFT_RULE_DEFAULT_ATTRIBUTES, "condition", match->text, test_where, form};
    struct compiled_rule condition = {arena_copy(&target->arena, &rule, sizeof rule), pattern};
    form->condition = arena_copy(&target->arena, &condition, sizeof condition);
    form->match = match;
    form->where = where;
    return !where || target->is_lazy || compile_where(target, form, error);
}

static struct op_form *new_form(struct target *target)
{
    struct op_form *form = ARENA_NEW(&target->arena, struct op_form, 1);
    form->target = target;
    form->opsets = EVERY_OPSET;
    return form;
}

/* Fills in the form from a map of `opset`, `types`, `match` and `where`. */
static bool read_limits(struct target *target, const char *op, const graft_config *map, struct op_form *form,
                        graft_error **error)
{
    if (!graft_config_check_keys(map, GRAFT_NAMES("opset", "types", "match", "where"), error) ||
        !opset_range_read(graft_config_get(map, "opset"), &form->opsets, error))
        return false;
    form->types = graft_config_get(map, "types");
    if (!check_types(target, op, form->types, error))
        return false;
    struct arena *arena = &target->arena;
    const graft_config *pattern = graft_config_get(map, "match"), *where = graft_config_get(map, "where");
    if (!pattern && !where)
        return true;
    if (!pattern)
        pattern = scalar_at(arena, map, arena_printf(arena, "y=%s<...>(x, ...)", g_str_has_suffix(op, "*") ? "*" : op));
    return read_condition(target, form, pattern, where, error) &&
           (pattern_starts_at(form->condition->pattern, &OP_NAME(op)) ||
            graft_config_fail(pattern, 0, error, "this pattern does not start at %s", op));
}

/* An op that no plugin defines needs a domain, as in a pattern, and so the default one may be spelled out. */
static const char *without_default_domain(const char *op)
{
    const char *dot = strrchr(op, '.');
    g_autofree char *domain = dot ? g_strndup(op, (size_t)(dot - op)) : NULL;
    return domain && !*domain_key(domain) ? dot + 1 : op;
}

/* `limits` is nothing, a list of types, a map, or a list of maps. */
static bool read_op(struct target *target, GHashTable *ops, const graft_config *name, const graft_config *limits,
                    graft_error **error)
{
    if (!name->text)
        return config_mismatch(name, "an item of 'ops'", "the name of an op, or one name with its limits", error);
    if (!target->is_lazy && !graft_host_check_op(target->host, name->text, NULL, -1, name, 0, error))
        return false;
    const char *op = without_default_domain(name->text);
    int count = limits && limits->kind != GRAFT_CONFIG_NONE ? config_list_count(limits) : -1;
    if (count == 0)
        return graft_config_fail(limits, 0, error, "this list is empty; leave %s out, or write {}", name->text);
    bool has_maps = count > 0 && config_list_item(limits, 0)->kind == GRAFT_CONFIG_MAP;
    /* Backward, so that the chain has them as they are written. */
    for (int i = has_maps ? count : 1; i-- > 0;) {
        struct op_form *form = new_form(target);
        form->types = count > 0 ? limits : NULL;
        if (has_maps ? !read_limits(target, op, config_list_item(limits, i), form, error)
                     : !check_types(target, op, form->types, error))
            return false;
        form->next = g_hash_table_lookup(ops, op);
        g_hash_table_insert(ops, (void *)op, form);
    }
    return true;
}

static bool read_ops(struct target *target, GHashTable *ops, const graft_config *config, graft_error **error)
{
    for (int i = 0; i < config->count; i++) {
        const graft_config *item = config->items[i];
        bool is_read;
        if (config->kind == GRAFT_CONFIG_MAP)
            is_read = read_op(target, ops, config->keys[i], item, error);
        else
            is_read = item->kind == GRAFT_CONFIG_MAP ? read_ops(target, ops, item, error)
                                                     : read_op(target, ops, item, NULL, error);
        if (!is_read)
            return false;
    }
    return true;
}

bool forms_read_ops(struct target *target, struct target_file *file, const graft_config *ops, graft_error **error)
{
    file->ops = g_hash_table_new(g_str_hash, g_str_equal);
    if (ops->kind != GRAFT_CONFIG_SCALAR)
        return read_ops(target, file->ops, ops, error);
    const char *path = pipeline_path_beside(&target->arena, ops, ops->text);
    g_autofree char *text = NULL, *real = realpath(path, NULL);
    if (!real || !g_file_test(real, G_FILE_TEST_IS_REGULAR))
        return graft_config_fail(ops, 0, error, "there is no file %s; a list of ops is written [A, B]", path);
    g_ptr_array_add(target->paths, arena_text(&target->arena, real));
    if (target->is_lazy && g_file_get_contents(path, &text, NULL, NULL)) {
        file->op_lines = arena_text(&target->arena, text);
        return true;
    }
    const graft_config *list = config_read(&target->arena, path, error);
    file->op_lines = list ? list->source->text : NULL;
    if (list && !list->count)
        return graft_config_fail(list, 0, error, "this file must hold a list or a map of ops");
    return list && read_ops(target, file->ops, list, error);
}

/* Parses the line that starts with this name, if there is one. */
static void read_line(struct target *target, const struct target_file *file, const char *name)
{
    g_autofree char *start = g_strdup_printf("\n%s:", name);
    const char *line = strstr(file->op_lines, start);
    const graft_config *entry =
        line ? config_parse(&target->arena, file->path, line, 1 + strcspn(line + 1, "\n"), NULL) : NULL;
    if (entry)
        read_ops(target, file->ops, entry, NULL);
}

const struct op_form *forms_of_op(const struct target *target, const struct target_file *file, const char *op)
{
    if (!target->is_lazy || !file->op_lines)
        return g_hash_table_lookup(file->ops, op);
    struct target *cache = (struct target *)target;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->lock);
    void *forms = NULL;
    if (g_hash_table_lookup_extended(file->ops, op, NULL, &forms))
        return forms;
    g_hash_table_insert(file->ops, arena_text(&cache->arena, op), NULL);
    read_line(cache, file, op);
    return g_hash_table_lookup(file->ops, op);
}

bool forms_read_patterns(struct target *target, const graft_config *list, const struct op_form **chain,
                         graft_error **error)
{
    for (int i = config_list_count(list); i-- > 0;) {
        const graft_config *item = config_list_item(list, i);
        bool is_map = item->kind == GRAFT_CONFIG_MAP;
        if (is_map && !graft_config_check_keys(item, GRAFT_NAMES("match", "where", "why"), error))
            return false;
        const graft_config *pattern = is_map ? graft_config_get(item, "match") : item;
        if (!pattern)
            return graft_config_fail(item, 0, error, "this needs 'match'");
        struct op_form *form = new_form(target);
        if (!read_condition(target, form, pattern, graft_config_get(item, "where"), error))
            return false;
        form->why = graft_config_text(graft_config_get(item, "why"));
        form->next = *chain;
        *chain = form;
    }
    return true;
}
