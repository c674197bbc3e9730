/* Passes written in YAML: in a pipeline's entry, or in a file NAME.rules.yaml on the plugin path. */
#include "plugins/rules/evaluate.h"

enum { MOST_RULES = 1024 };

#define RULE_KEYS "match", "where", "replace", "as_function"
#define PASS_KEYS "pass", "summary", "promise", "once", "requires", "run_before", "run_after"

/* The runtime hands the list back, and the memory is found from it. */
struct pack {
    GPtrArray *memory;
    const graft_pass *passes[];
};

struct loader {
    const graft_host *host;
    GPtrArray *memory;
    bool is_entry;
    bool is_lazy; /* of the pass that is being read */
    int rule_count;
    graft_error **error;
};

static bool check_scalar(const graft_config *map, const char *key, const char *const *choices, graft_error **error)
{
    const graft_config *value = graft_config_get(map, key);
    const char *text = graft_config_text(value);
    if (!value || (text && (!choices || g_strv_contains(choices, text))))
        return true;
    g_autofree char *all = choices ? g_strjoinv(", ", (char **)choices) : NULL;
    return graft_config_fail(value, 0, error, "'%s' must be %s%s", key, all ? "one of " : "text", all ? all : "");
}

static bool check_flag(const graft_config *map, const char *key, graft_error **error)
{
    const graft_config *value = graft_config_get(map, key);
    g_autofree char *text = g_ascii_strdown(graft_config_text(value) ? graft_config_text(value) : "", -1);
    return !value || graft_config_bool(value) || g_strv_contains(GRAFT_NAMES("false", "no", "off"), text) ||
           graft_config_fail(value, 0, error, "'%s' must be true or false", key);
}

static bool read_names(struct loader *loader, const graft_config *map, const char *key, const char *const **result)
{
    const graft_config *list = graft_config_get(map, key);
    bool is_list = graft_config_kind_of(list) == GRAFT_CONFIG_LIST;
    int count = is_list ? graft_config_count(list) : list != NULL;
    const char **names = own(loader->memory, g_new0(const char *, count + 1));
    for (int i = 0; i < count; i++) {
        const graft_config *item = is_list ? graft_config_item(list, i) : list;
        names[i] = graft_config_text(item);
        if (!names[i])
            return graft_config_fail(item, 0, loader->error, "an item of '%s' must be the name of a pass", key);
    }
    *result = names;
    return true;
}

static graft_outcome apply_parsed_rule(graft_match *match, graft_patch *patch)
{
    return apply_rule(graft_match_data(match), match, patch);
}

/* NULL if `parsed` is. */
static graft_rule *new_rule(GPtrArray *memory, const char *name, const graft_config *pattern, const void *parsed)
{
    graft_rule *rule = own(memory, g_new(graft_rule, 1));
    *rule = (graft_rule){.size = sizeof *rule,
                         .flags = GRAFT_RULE_DEFAULT_ATTRIBUTES,
                         .name = name,
                         .pattern = graft_config_text(pattern),
                         .rewrite = apply_parsed_rule,
                         .data = parsed};
    return parsed ? rule : NULL;
}

/* A rule that is parsed and checked at its first match. */
struct lazy_rule {
    const graft_host *host;
    GPtrArray *memory;
    const graft_config *config;
    const struct rule *parsed;
};

/* NULL with an error. Threads may share the rule, and the rules of a file share their memory. */
static const struct rule *parse_once(struct lazy_rule *rule, graft_error **error)
{
    G_LOCK_DEFINE_STATIC(parsing);
    G_LOCK(parsing);
    if (!rule->parsed)
        rule->parsed = parse_rule(rule->host, rule->memory, rule->config, error);
    const struct rule *parsed = rule->parsed;
    G_UNLOCK(parsing);
    return parsed;
}

static graft_outcome apply_lazy_rule(graft_match *match, graft_patch *patch)
{
    graft_error *error = NULL;
    const struct rule *parsed = parse_once((struct lazy_rule *)graft_match_data(match), &error);
    graft_outcome outcome =
        parsed ? apply_rule(parsed, match, patch) : graft_fail(match, "%s", graft_error_message(error));
    graft_error_free(error);
    return outcome;
}

static const graft_rule *read_rule(struct loader *loader, const graft_config *config, const char *name)
{
    if (++loader->rule_count > MOST_RULES) {
        graft_config_fail(config, 0, loader->error, "a file or entry may hold at most %d rules", MOST_RULES);
        return NULL;
    }
    if (!check_flag(config, "as_function", loader->error))
        return NULL;
    const graft_config *pattern = graft_config_get(config, "match");
    if (!loader->is_lazy || !graft_config_text(pattern))
        return new_rule(loader->memory, name, pattern, parse_rule(loader->host, loader->memory, config, loader->error));
    struct lazy_rule *lazy = own(loader->memory, g_new(struct lazy_rule, 1));
    *lazy = (struct lazy_rule){.host = loader->host, .memory = loader->memory, .config = config};
    graft_rule *rule = new_rule(loader->memory, name, pattern, lazy);
    rule->rewrite = apply_lazy_rule;
    return rule;
}

static const graft_rule *read_listed_rule(struct loader *loader, const graft_config *config, int index)
{
    if (!graft_config_check_keys(config, GRAFT_NAMES("name", RULE_KEYS), loader->error) ||
        !check_scalar(config, "name", NULL, loader->error))
        return NULL;
    const char *name = graft_config_text(graft_config_get(config, "name"));
    return read_rule(loader, config, name ? name : own(loader->memory, g_strdup_printf("#%d", index + 1)));
}

static bool read_rules(struct loader *loader, const graft_config *config, graft_pass *pass)
{
    const graft_config *list = graft_config_get(config, "rules");
    int count = graft_config_count(list);
    const graft_rule **rules = own(loader->memory, g_new0(const graft_rule *, count + 2));
    pass->rules = rules;
    if (!list) {
        rules[0] = read_rule(loader, config, pass->name);
        return rules[0] != NULL;
    }
    if (graft_config_kind_of(list) != GRAFT_CONFIG_LIST || !count)
        return graft_config_fail(list, 0, loader->error, "'rules' must be a list of one or more rules");
    for (int i = 0; i < graft_config_count(config); i++) {
        const graft_config *key = graft_config_key(config, i);
        if (g_strv_contains(GRAFT_NAMES(RULE_KEYS), graft_config_text(key)))
            return graft_config_fail(key, 0, loader->error, "beside 'rules', '%s' belongs in one of the rules",
                                     graft_config_text(key));
    }
    for (int i = 0; i < count; i++) {
        rules[i] = read_listed_rule(loader, graft_config_item(list, i), i);
        if (!rules[i])
            return false;
    }
    return true;
}

static bool read_promise(const graft_config *config, graft_pass *pass, graft_error **error)
{
    const char *promises[GRAFT_PROMISE_CHANGES_MODEL + 2] = {0};
    for (graft_promise promise = 0; promise <= GRAFT_PROMISE_CHANGES_MODEL; promise++) {
        promises[promise] = graft_promise_name(promise);
        if (g_strcmp0(promises[promise], graft_config_text(graft_config_get(config, "promise"))) == 0)
            pass->promise = (uint16_t)promise;
    }
    return check_scalar(config, "promise", promises, error);
}

static const graft_pass *read_pass(struct loader *loader, const graft_config *config)
{
    graft_error **error = loader->error;
    const char *const *keys =
        loader->is_entry
            ? GRAFT_NAMES(PASS_KEYS, RULE_KEYS, "rules", "enabled", "options", "expect")
            : GRAFT_NAMES(PASS_KEYS, RULE_KEYS, "rules", "lowering", "heeds_target", "ignores_ties", "lazy");
    if (loader->is_entry && graft_config_get(config, "lowering")) {
        graft_config_fail(graft_config_get(config, "lowering"), 0, error,
                          "a lowering belongs in a file NAME.rules.yaml on the plugin path");
        return NULL;
    }
    if (!graft_config_check_keys(config, keys, error) || !check_scalar(config, "summary", NULL, error) ||
        !check_flag(config, "once", error) || !check_flag(config, "lowering", error) ||
        !check_flag(config, "heeds_target", error) || !check_flag(config, "ignores_ties", error) ||
        !check_flag(config, "lazy", error))
        return NULL;
    /* The runtime has taken a valid one out. */
    for (int i = 0; i < graft_config_count(config); i++) {
        if (g_str_equal(graft_config_text(graft_config_key(config, i)), "expect")) {
            graft_config_fail(graft_config_item(config, i), 0, error, "'expect' must be 'rewrites'");
            return NULL;
        }
    }
    const char *summary = graft_config_text(graft_config_get(config, "summary"));
    graft_pass *pass = own(loader->memory, g_new(graft_pass, 1));
    *pass = (graft_pass){.size = sizeof *pass,
                         .flags = graft_config_bool(graft_config_get(config, "once")) ? GRAFT_PASS_ONCE : 0,
                         .name = graft_config_text(graft_config_get(config, "pass")),
                         .summary = summary ? summary : "A pass written in YAML"};
    if (graft_config_bool(graft_config_get(config, "lowering")))
        pass->flags |= GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST;
    if (graft_config_bool(graft_config_get(config, "heeds_target")))
        pass->flags |= GRAFT_PASS_HEEDS_TARGET;
    if (graft_config_bool(graft_config_get(config, "ignores_ties")))
        pass->flags |= GRAFT_PASS_IGNORES_TIES;
    loader->is_lazy = graft_config_bool(graft_config_get(config, "lazy"));
    if (!pass->name) {
        graft_config_fail(config, 0, error, "this needs 'pass: NAME'");
        return NULL;
    }
    /* The runtime reads the order of an entry. */
    bool ordered = loader->is_entry || (read_names(loader, config, "run_before", &pass->run_before) &&
                                        read_names(loader, config, "run_after", &pass->run_after));
    bool sound = ordered && read_names(loader, config, "requires", &pass->required) &&
                 read_promise(config, pass, error) && read_rules(loader, config, pass);
    return sound ? pass : NULL;
}

static struct pack *new_pack(GPtrArray *memory, int count)
{
    struct pack *pack = own(memory, g_malloc0(sizeof *pack + (size_t)(count + 1) * sizeof(void *)));
    pack->memory = memory;
    return pack;
}

static void release(const graft_pass *const *passes)
{
    g_ptr_array_unref(((const struct pack *)((const char *)passes - offsetof(struct pack, passes)))->memory);
}

static bool is_first_of_its_name(const struct pack *pack, int index, const graft_config *config, graft_error **error)
{
    const char *name = pack->passes[index]->name;
    for (int i = 0; i < index; i++)
        if (g_str_equal(pack->passes[i]->name, name))
            return graft_config_fail(graft_config_get(config, "pass"), 0, error, "the pass '%s' is defined twice",
                                     name);
    return true;
}

/* From one pass, or a list of them. */
static const graft_pass *const *load(const graft_host *host, const graft_config *config, bool is_entry,
                                     graft_error **error)
{
    struct loader loader = {
        .host = host, .memory = g_ptr_array_new_with_free_func(g_free), .is_entry = is_entry, .error = error};
    bool is_list = graft_config_kind_of(config) == GRAFT_CONFIG_LIST;
    int count = is_list ? graft_config_count(config) : 1;
    struct pack *pack = new_pack(loader.memory, count);
    for (int i = 0; i < count; i++) {
        const graft_config *item = is_list ? graft_config_item(config, i) : config;
        pack->passes[i] = read_pass(&loader, item);
        if (!pack->passes[i] || !is_first_of_its_name(pack, i, item, error)) {
            release(pack->passes);
            return NULL;
        }
    }
    return pack->passes;
}

static const graft_pass *const *from_entry(const graft_host *host, const graft_config *entry, graft_error **error)
{
    return load(host, entry, true, error);
}

static const graft_pass *const *from_file(const graft_host *host, const graft_config *file, graft_error **error)
{
    const graft_config *passes = graft_config_get(file, "passes");
    if (passes && !graft_config_check_keys(file, GRAFT_NAMES("passes"), error))
        return NULL;
    return load(host, passes ? passes : file, false, error);
}

/* For a target: a pass whose one rule stages nothing, and declines unless a match of `accepts` meets `where`. */
static const graft_pass *const *from_condition(const graft_host *host, const graft_config *config, graft_error **error)
{
    if (!graft_config_check_keys(config, GRAFT_NAMES("accepts", "where"), error))
        return NULL;
    struct pack *pack = new_pack(g_ptr_array_new_with_free_func(g_free), 1);
    const graft_config *pattern = graft_config_get(config, "accepts");
    const graft_rule **rules = own(pack->memory, g_new0(const graft_rule *, 2));
    rules[0] = new_rule(pack->memory, "condition", pattern,
                        parse_condition(host, pack->memory, pattern, graft_config_get(config, "where"), error));
    graft_pass *pass = own(pack->memory, g_new(graft_pass, 1));
    *pass = (graft_pass){.size = sizeof *pass, .name = "condition", .rules = rules};
    pack->passes[0] = pass;
    if (rules[0])
        return pack->passes;
    release(pack->passes);
    return NULL;
}

#define PROVIDER(...) (&(const graft_provider){.size = sizeof(graft_provider), .release = release, __VA_ARGS__})

GRAFT_PLUGIN(.name = "rules",
             .providers = (const graft_provider *const[]){
                 PROVIDER(.key = "match", .provide = from_entry), PROVIDER(.key = "rules", .provide = from_entry),
                 PROVIDER(.key = "accepts", .provide = from_condition),
                 PROVIDER(.suffix = ".rules.yaml", .provide = from_file), NULL})
