/* Changes nothing, and fails unless the main graph and its bodies hold only the listed ops. Constants are data, and
 * always pass. The call of a local function is an op like any other: to list it says that the target implements it. */
#include "plugins/passes/common/names.h"

enum { MOST_NAMED_NODES = 5 };

struct unlisted {
    int64_t count;
    GString *names;
};

static void free_unlisted(void *data)
{
    g_string_free(((struct unlisted *)data)->names, true);
    g_free(data);
}

static void note_unlisted(GTree *by_op, const graft_node *node)
{
    struct unlisted *unlisted = g_tree_lookup(by_op, graft_node_op(node));
    if (!unlisted) {
        unlisted = g_new(struct unlisted, 1);
        *unlisted = (struct unlisted){.names = g_string_new(NULL)};
        g_tree_insert(by_op, (void *)graft_node_op(node), unlisted);
    }
    const char *name = *graft_node_name(node) ? graft_node_name(node) : graft_value_name(graft_node_output(node, 0));
    if (unlisted->count < MOST_NAMED_NODES)
        g_string_append_printf(unlisted->names, "%s'%s'", unlisted->count ? ", " : "", name);
    unlisted->count++;
}

static gboolean describe(void *op, void *data, void *text)
{
    const struct unlisted *unlisted = data;
    g_string_append_printf(text, "%s%s: %s", ((GString *)text)->len ? "; " : "", (const char *)op,
                           unlisted->names->str);
    if (unlisted->count > MOST_NAMED_NODES)
        g_string_append_printf(text, " and %" G_GINT64_FORMAT " more", unlisted->count - MOST_NAMED_NODES);
    return false;
}

static int by_text(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

static graft_outcome require(graft_match *match, graft_patch *patch)
{
    (void)patch;
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) allowed = set_of_items(graft_match_option(match, "ops"));

    g_autoptr(GTree) by_op = g_tree_new_full(by_text, NULL, NULL, free_unlisted);
    for (; graph && !graft_function_domain(graph); graph = graft_model_next_graph(graft_graph_model(graph), graph))
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!g_hash_table_contains(allowed, graft_node_op(node)) && !graft_node_has_trait(node, GRAFT_OP_CONSTANT))
                note_unlisted(by_op, node);
    if (!g_tree_nnodes(by_op))
        return graft_decline(match, "only the listed ops remain");
    g_autoptr(GString) text = g_string_new(NULL);
    g_tree_foreach(by_op, describe, text);
    return graft_fail(match, "ops remain that are not listed: %s", text->str);
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    return graft_config_count(graft_config_get(options, "ops")) ||
           graft_config_fail(options, 0, error, "require-ops needs the option 'ops'");
}

GRAFT_PASS_PLUGIN(
    "require-ops", .summary = "Fails, listing the nodes, unless only the given ops remain",
    .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_LAST, .configure = configure,
    .rules = GRAFT_RULES(GRAFT_RULE(NULL, require)),
    .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "ops", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                                          .summary = "The ops that the target has, as `graft info` names them")))
