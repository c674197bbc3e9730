/* Renames tensors of the main graph and its bodies. All names change at once, so two may be swapped. */
#include "plugins/passes/common/names.h"

static graft_outcome rename_tensors(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) index = index_values(graph);
    const graft_config *names = graft_match_option(match, "names");
    for (int i = 0; i < graft_config_count(names); i++) {
        const char *old = text_of_key(names, i);
        const graft_value *value = find_value(match, index, "tensor", old);
        if (!value)
            return GRAFT_FAILED;
        if (!g_str_equal(graft_value_name(value), old))
            return graft_fail(match, "'%s' is an alias; rename the tensor by its first name, '%s'", old,
                              graft_value_name(value));
        graft_patch_rename(patch, value, text_of_item(names, i));
    }
    return GRAFT_REWRITTEN;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *names = graft_config_get(options, "names");
    for (int i = 0; i < graft_config_count(names); i++)
        if (!*text_of_item(names, i))
            return graft_config_fail(graft_config_item(names, i), 0, error, "a new name cannot be empty");
    return graft_config_count(names) || graft_config_fail(options, 0, error, "rename needs the option 'names'");
}

GRAFT_PASS_PLUGIN("rename", .summary = "Renames inputs, outputs and other tensors",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_EDITS_INTERFACE,
                  .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, rename_tensors)),
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "names", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_MAP,
                                                        .summary = "From old names to new ones: {input.1: image}")))
