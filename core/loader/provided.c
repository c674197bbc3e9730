#include "core/loader/provided.h"
#include "core/loader/descriptor.h"

struct provided_passes {
    const graft_provider *provider;
    const graft_pass *const *passes;
};

static void release_passes(void *data)
{
    const struct provided_passes *made = data;
    if (made->provider->release)
        made->provider->release(made->passes);
}

GArray *provided_new(void)
{
    GArray *provided = g_array_new(false, false, sizeof(struct provided_passes));
    g_array_set_clear_func(provided, release_passes);
    return provided;
}

graft_plugin *provided_add(const graft_host *host, GArray *provided, struct arena *arena,
                           const graft_provider *provider, const graft_config *config, const char *name,
                           graft_error **error)
{
    struct provided_passes made = {provider, provider->provide(host, config, error)};
    if (!made.passes) {
        graft_config_fail(config, 0, error, "the provider refuses this, and gives no reason");
        return NULL;
    }
    g_array_append_val(provided, made);
    graft_error *fault = NULL;
    graft_plugin whole = {.size = sizeof whole, .name = arena_text(arena, name), .passes = made.passes};
    graft_plugin *copy = copy_plugin(arena, &whole, &fault);
    if (!copy)
        graft_config_fail(config, 0, error, "%s", graft_error_message(fault));
    graft_error_free(fault);
    return copy;
}
