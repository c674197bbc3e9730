/* Passes that a pipeline defines for itself, through a provider. */
#include "core/base/nearest.h"
#include "core/host/pipeline/plan.h"
#include "core/loader/provided.h"

static const struct registration *provider_of(const graft_plan *plan, const graft_config *entry)
{
    const struct registration *registration = NULL;
    for (int i = 0; !registration && graft_config_key(entry, i); i++)
        registration = loader_find_provider(plan->host->loader, entry->keys[i]->text);
    return registration;
}

bool entry_expects_rewrites(const graft_config *entry)
{
    return g_strcmp0(graft_config_text(graft_config_get(entry, "expect")), "rewrites") == 0;
}

/* A provider refuses keys that it does not know, and need not know this one. */
static const graft_config *without_expectation(struct arena *arena, const graft_config *entry)
{
    if (!entry_expects_rewrites(entry))
        return entry;
    graft_config *rest = config_new_at(arena, entry, GRAFT_CONFIG_MAP, entry->count);
    for (int i = 0; i < entry->count; i++)
        if (!g_str_equal(entry->keys[i]->text, "expect"))
            config_append(rest, entry->keys[i], entry->items[i]);
    return rest;
}

/* The providers' keys are listed so that they can be suggested. */
static bool check_plain_entry(const graft_plan *plan, const graft_config *entry, graft_error **error)
{
    if (entry->kind != GRAFT_CONFIG_MAP)
        return true;
    if (config_find_key(entry, "when"))
        return graft_config_fail(config_find_key(entry, "when"), 0, error, "'when' belongs to a stage, not to a pass");
    if (config_find_key(entry, "expect") && !entry_expects_rewrites(entry))
        return config_mismatch(config_find_value(entry, "expect"), "'expect'", "'rewrites'", error);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (const char *const *key = entry_keys; *key; key++)
        g_ptr_array_add(keys, (void *)*key);
    const graft_plugin *plugin;
    for (int i = 0; (plugin = loader_eager_plugin(plan->host->loader, i)); i++)
        for (const graft_provider *const *provider = plugin->providers; *provider; provider++)
            if ((*provider)->key)
                g_ptr_array_add(keys, (void *)(*provider)->key);
    g_ptr_array_add(keys, NULL);
    return graft_config_check_keys(entry, (const char *const *)keys->pdata, error);
}

static bool define(graft_plan *plan, const struct registration *provider, const graft_config *entry,
                   graft_error **error)
{
    const graft_config *name = entry_name(entry);
    const struct inline_pass *earlier = g_hash_table_lookup(plan->defined, name->text);
    if (earlier) {
        /* A file that is included twice, or an alias, gives one definition again. */
        const char *place = config_place(&plan->arena, earlier->entry);
        if (!g_str_equal(place, config_place(&plan->arena, entry)))
            return graft_config_fail(name, 0, error, "the pass '%s' is already defined at %s", name->text, place);
        return config_equal(earlier->entry, entry) ||
               graft_config_fail(name, 0, error, "the pass '%s' is included twice, with different parameters",
                                 name->text);
    }
    const struct registration *taken = loader_find_pass(plan->host->loader, name->text);
    if (taken)
        return graft_config_fail(name, 0, error, "the pass '%s' is already defined by %s", name->text, taken->path);

    graft_plugin *plugin = provided_add(plan->host, plan->provided, &plan->arena, provider->descriptor,
                                        without_expectation(&plan->arena, entry), provider->plugin->name, error);
    if (!plugin)
        return false;
    const graft_pass *pass = plugin->passes[0];
    if (!pass || plugin->passes[1] || !g_str_equal(pass->name, name->text))
        return graft_config_fail(name, 0, error, "%s did not make this entry into the one pass '%s'", provider->path,
                                 name->text);
    struct inline_pass definition = {{pass, provider->plugin, provider->path}, entry};
    g_hash_table_insert(plan->defined, (char *)name->text, arena_copy(&plan->arena, &definition, sizeof definition));
    return true;
}

bool plan_define_passes(graft_plan *plan, graft_error **error)
{
    const GArray *entries = plan->pipeline->entries;
    for (guint i = 0; i < entries->len; i++) {
        struct entry written = g_array_index(entries, struct entry, i);
        const graft_config *entry = substitute_entry(&plan->parameters, written.document, written.config, error);
        if (!entry)
            return false;
        const struct registration *provider = provider_of(plan, entry);
        if (!(provider ? define(plan, provider, entry, error) : check_plain_entry(plan, entry, error)))
            return false;
    }
    return true;
}

const struct registration *plan_find_pass(const graft_plan *plan, const graft_config *name, graft_error **error)
{
    const struct inline_pass *own = g_hash_table_lookup(plan->defined, name->text);
    const struct registration *registration =
        own ? &own->registration : loader_find_pass(plan->host->loader, name->text);
    if (!registration)
        registration = loader_find_lowering(plan->host->loader, name->text);
    if (registration)
        return registration;
    struct nearest nearest = {.typed = name->text};
    const GArray *entries = plan->pipeline->entries;
    for (guint i = 0; i < entries->len; i++) {
        const char *listed = entry_name(g_array_index(entries, struct entry, i).config)->text;
        if (g_hash_table_contains(plan->defined, listed))
            nearest_offer(&nearest, listed);
    }
    loader_fail_unknown_pass(plan->host->loader, &nearest, name, error);
    return NULL;
}
