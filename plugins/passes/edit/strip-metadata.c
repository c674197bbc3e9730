/* Drops descriptions and metadata, such as an exporter's stack traces, from the model and all that is in it. */
#include "plugins/passes/common/names.h"

static graft_outcome strip(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    const graft_config *keep = graft_match_option(match, "keep");
    const char **keys = (const char **)graft_match_scratch(match, graft_config_count(keep) + 1, sizeof *keys);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    const char *key, *value;
    for (int i = 0; graft_model_metadata(graft_graph_model(graph), i, &key, &value); i++)
        g_hash_table_add(present, (void *)key);
    for (int i = 0; i < graft_config_count(keep); i++) {
        keys[i] = text_of_item(keep, i);
        if (!g_hash_table_contains(present, keys[i]))
            return fail_unknown_key(match, "metadata entry", keys[i], present);
    }
    graft_patch_strip(patch, keys);
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("strip-metadata", .summary = "Drops descriptions and metadata", .promise = GRAFT_PROMISE_EXACT,
                  .flags = GRAFT_PASS_ONCE, .rules = GRAFT_RULES(GRAFT_RULE(NULL, strip)),
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "keep", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                                                        .summary = "Keys of the model's own entries that stay")))
