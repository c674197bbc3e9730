/* What the plugins say of their passes. */
#include "tools/common/json.h"
#include "tools/common/table.h"
#include "tools/common/text.h"
#include "tools/info/info.h"

struct listing {
    const graft_pass *pass;
    const graft_plugin *plugin;
    const char *path;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct listing *)a)->pass->name, ((const struct listing *)b)->pass->name);
}

/* All passes, or the one given. */
static GArray *list_passes(const graft_host *host, const graft_pass *only)
{
    GArray *listings = g_array_new(false, false, sizeof(struct listing));
    for (int i = 0; graft_host_plugin(host, i, NULL); i++) {
        struct listing listing;
        listing.plugin = graft_host_plugin(host, i, &listing.path);
        for (const graft_pass *const *pass = listing.plugin->passes; *pass; pass++) {
            listing.pass = *pass;
            if (!only || only == *pass)
                g_array_append_val(listings, listing);
        }
    }
    g_array_sort(listings, by_name);
    return listings;
}

static char *type_name(const graft_option *option)
{
    static const char *const scalars[] = {[GRAFT_OPTION_BOOL] = "bool",
                                          [GRAFT_OPTION_INT] = "int",
                                          [GRAFT_OPTION_FLOAT] = "float",
                                          [GRAFT_OPTION_STRING] = "string",
                                          [GRAFT_OPTION_PATH] = "path"};
    return g_strconcat(option->type & GRAFT_OPTION_MAP ? "map of " : "",
                       option->type & GRAFT_OPTION_LIST ? "list of " : "",
                       scalars[option->type & ~(GRAFT_OPTION_MAP | GRAFT_OPTION_LIST)], NULL);
}

static json_t *option_to_json(const graft_option *option)
{
    g_autofree char *type = type_name(option);
    return json_pack("{so ss so so so}", "name", json_text(option->name), "type", type, "default",
                     json_text(option->fallback), "choices", json_texts(option->choices), "summary",
                     json_text(option->summary));
}

static json_t *listing_to_json(const struct listing *listing)
{
    const graft_pass *pass = listing->pass;
    json_t *options = json_array();
    for (const graft_option *const *option = pass->options; *option; option++)
        json_array_append_new(options, option_to_json(*option));
    json_t *rules = json_array();
    for (const graft_rule *const *rule = pass->rules; *rule; rule++)
        json_array_append_new(
            rules, json_pack("{so so}", "name", json_text((*rule)->name), "pattern", json_text((*rule)->pattern)));
    return json_pack("{so so ss sb sb so so so so so s{so so so}}", "name", json_text(pass->name), "summary",
                     json_text(pass->summary), "promise", graft_promise_name(pass->promise), "once",
                     pass->flags & GRAFT_PASS_ONCE, "lowering", pass->flags & GRAFT_PASS_LOWERS, "options", options,
                     "run_before", json_texts(pass->run_before), "run_after", json_texts(pass->run_after), "requires",
                     json_texts(pass->required), "rules", rules, "plugin", "name", json_text(listing->plugin->name),
                     "version", json_text(listing->plugin->version), "path", json_text(listing->path));
}

static const char *joined(struct table *table, const char *separator, const char *const *names)
{
    g_autofree char *text = g_strjoinv(separator, (char **)names);
    return table_cell(table, "%s", text);
}

static void print_options(const graft_pass *pass)
{
    struct table *table = table_new("llll");
    for (const graft_option *const *next = pass->options; *next; next++) {
        const graft_option *option = *next;
        g_autofree char *type = type_name(option);
        table_add(table, option->name,
                  option->choices ? table_cell(table, "%s (%s)", type, joined(table, "|", option->choices)) : type,
                  option->fallback ? table_cell(table, "default %s", option->fallback) : "not set", option->summary,
                  NULL);
    }
    if (*pass->options)
        puts("\nOptions:");
    table_print(table, "  ");
}

static void print_details(const struct listing *listing)
{
    const graft_pass *pass = listing->pass;
    print_line(stdout, "%s: %s", pass->name, pass->summary ? pass->summary : "");
    struct table *table = table_new("ll");
    table_add(table, "promise", graft_promise_name(pass->promise), NULL);
    if (pass->flags & GRAFT_PASS_ONCE)
        table_add(table, "runs", "once, and never on its own results", NULL);
    if (pass->flags & (GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_JOINS_LAST))
        table_add(table, "if enabled", pass->flags & GRAFT_PASS_JOINS_FIRST ? "runs first" : "runs last", NULL);
    if (*pass->run_before)
        table_add(table, "runs before", joined(table, ", ", pass->run_before), NULL);
    if (*pass->run_after)
        table_add(table, "runs after", joined(table, ", ", pass->run_after), NULL);
    if (*pass->required)
        table_add(table, "requires", joined(table, ", ", pass->required), NULL);
    for (const graft_rule *const *rule = pass->rules; *rule; rule++)
        table_add(table, "matches", (*rule)->pattern ? (*rule)->pattern : "the whole graph", NULL);
    table_add(table, "plugin", listing->path, NULL);
    if (listing->plugin->version)
        table_add(table, "version", listing->plugin->version, NULL);
    table_print(table, "  ");
    print_options(pass);
}

static void print_all(const GArray *listings, bool json)
{
    const struct listing *items = (const void *)listings->data;
    if (json) {
        json_t *list = json_array();
        for (guint i = 0; i < listings->len; i++)
            json_array_append_new(list, listing_to_json(&items[i]));
        json_auto_t *all = json_pack("{so}", "passes", list);
        print_json(all);
        return;
    }
    struct table *table = table_new("lll");
    for (guint i = 0; i < listings->len; i++)
        table_add(table, items[i].pass->name, graft_promise_name(items[i].pass->promise), items[i].pass->summary, NULL);
    table_print(table, "");
}

static void print_one(const struct listing *listing, bool json)
{
    json_auto_t *description = json ? listing_to_json(listing) : NULL;
    if (description)
        print_json(description);
    else
        print_details(listing);
}

bool print_passes(const graft_host *host, const char *name, bool json, graft_error **error)
{
    const graft_pass *only = name ? graft_host_pass(host, name, error) : NULL;
    if (name && !only)
        return false;
    g_autoptr(GArray) listings = list_passes(host, only);
    if (only)
        print_one(&g_array_index(listings, struct listing, 0), json);
    else
        print_all(listings, json);
    return true;
}
