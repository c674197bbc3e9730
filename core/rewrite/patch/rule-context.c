/* What a rule can ask of its match. */
#include "core/ir/infer/infer.h"
#include "core/rewrite/edit/edit.h"

#include <math.h>

void match_init(graft_match *match)
{
    match->scratch = g_ptr_array_new_with_free_func(g_free);
    match->touched = g_ptr_array_new();
    patch_init(&match->patch, match);
}

void match_clear(graft_match *match)
{
    patch_clear(&match->patch);
    g_free(match->mistake);
    g_ptr_array_unref(match->scratch);
    g_ptr_array_unref(match->touched);
    g_clear_pointer(&match->reported, g_hash_table_unref);
    g_clear_pointer(&match->discrete_readers, g_hash_table_unref);
    g_clear_pointer(&match->refusals, g_hash_table_unref);
}

void match_select_rule(graft_match *match, const struct compiled_rule *rule)
{
    match->rule = rule->rule;
    match->called = false;
    match->matcher.pattern = rule->pattern;
    match->matcher.default_attrs = rule->rule->flags & GRAFT_RULE_DEFAULT_ATTRIBUTES;
    match->matcher.explains = match_wants_reasons(match);
}

bool match_wants_reasons(const graft_match *match)
{
    return match->run->explain || match_changes_opset(match);
}

void match_explain(graft_match *match, const graft_node *node, int progress, const char *reason)
{
    if (match_changes_opset(match) && graft_node_is_outdated(node))
        g_hash_table_insert(match->refusals, (void *)node, g_strdup(reason));
    if (!match->run->explain)
        return;
    /* Later sweeps meet the same nodes again. */
    if (!match->reported)
        match->reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    char *key = g_strdup_printf("%p %" G_GINT64_FORMAT " %s", (const void *)match->rule, graft_node_id(node), reason);
    if (g_hash_table_add(match->reported, key))
        match->run->explain(match->run->data, match->rule, node, progress, reason);
}

graft_outcome graft_decline(graft_match *match, const char *format, ...)
{
    /* A refusal or an unknown attribute came first, and is the real cause. */
    if (!match->patch.refusal && !match->model->unknown_attr.node) {
        va_list arguments;
        va_start(arguments, format);
        match->patch.refusal = match_wants_reasons(match) ? g_strdup_vprintf(format, arguments) : g_strdup("declined");
        va_end(arguments);
    }
    g_clear_pointer(&match->patch.edits, edits_free);
    if (!match->root)
        graft_patch_commit(&match->patch); /* explains the refusal, and starts afresh */
    return GRAFT_DECLINED;
}

graft_outcome graft_fail(graft_match *match, const char *format, ...)
{
    if (match->mistake)
        return GRAFT_FAILED;
    va_list arguments;
    va_start(arguments, format);
    match->mistake = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    match->deliberate = true;
    return GRAFT_FAILED;
}

graft_outcome graft_blame(graft_match *match, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!match->mistake)
        match->mistake = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return GRAFT_FAILED;
}

void graft_advise(graft_match *match, const char *format, ...)
{
    char **advice = match->run->advice;
    va_list arguments;
    va_start(arguments, format);
    if (advice && !*advice)
        *advice = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void graft_report_text(graft_match *match, const graft_node *node, const char *key, const char *text)
{
    if (match->run->report)
        match->run->report(match->run->data, node, key, text, NAN);
}

void graft_report_number(graft_match *match, const graft_node *node, const char *key, double number)
{
    if (match->run->report)
        match->run->report(match->run->data, node, key, NULL, number);
}

void graft_progress(graft_match *match, const char *task, int64_t done, int64_t total)
{
    if (match->run->progress)
        match->run->progress(match->run->data, task, done, total);
}

bool graft_match_apply_rest(graft_match *match, graft_model *other, graft_error **error)
{
    if (!match->run->apply_rest || other == match->model)
        return graft_error_set(error, GRAFT_BAD_USAGE, "the rest of the stage cannot be applied here");
    return match->run->apply_rest(match->run->data, other, error);
}

static bool may_nest(graft_match *match)
{
    if (match->root || match->patch.nodes->len || patch_has_edits(&match->patch) || !match->run->load_model)
        graft_blame(match, "a model is loaded, and a pipeline applied, in a whole-graph rule with nothing staged");
    return !match->mistake;
}

const graft_model *graft_match_load_model(graft_match *match, const char *path)
{
    graft_error *error = NULL;
    const graft_model *model = may_nest(match) ? match->run->load_model(match->run->data, path, &error) : NULL;
    if (error)
        graft_fail(match, "%s", graft_error_message(error));
    graft_error_free(error);
    return model;
}

bool graft_match_apply_pipeline(graft_match *match, const graft_model *model, const char *text, graft_error **error)
{
    if (model != match->model && !g_ptr_array_find(match->model->loaded, model, NULL))
        graft_blame(match, "a pipeline is applied to the running model, or to one that a pass has loaded for it");
    if (!may_nest(match))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", match->mistake);
    int64_t commits = match->model->commits;
    bool is_applied = match->run->apply_pipeline(match->run->data, (graft_model *)model, text, error);
    if (match->model->commits > commits) {
        match->run->rewrites += match->model->commits - commits;
        match->run->rewrite_limit = -1;
    }
    patch_reset(&match->patch);
    model_infer((graft_model *)model);
    return is_applied;
}

const graft_graph *graft_match_graph(const graft_match *match)
{
    return match->patch.graph;
}

const graft_format *graft_match_format(const graft_match *match)
{
    return match->run->format ? match->run->format : match->model->format;
}

const graft_samples *graft_match_samples(const graft_match *match)
{
    return match->run->samples;
}

const graft_node *graft_match_root(const graft_match *match)
{
    return match->root;
}

const graft_node *graft_match_node_at(const graft_match *match, int index)
{
    return match->root && index >= 0 && index < match->matcher.matched_count ? match->matcher.matched[index].node
                                                                             : NULL;
}

static const struct binding *binding_of(graft_match *match, const char *name)
{
    static const struct binding unbound;
    if (match->root && !*name)
        return &match->matcher.root;
    int index = match->root ? pattern_name_index(match->matcher.pattern, name) : NO_NAME;
    if (index == NO_NAME)
        graft_blame(match, "the pattern has no name '%s'", name);
    return index == NO_NAME ? &unbound : &match->matcher.bindings[index];
}

const graft_value *graft_match_value(graft_match *match, const char *name)
{
    return binding_of(match, name)->value;
}

const graft_node *graft_match_node(graft_match *match, const char *name)
{
    return binding_of(match, name)->node;
}

const graft_tensor *graft_match_tensor(graft_match *match, const char *name)
{
    return graft_value_constant(graft_match_value(match, name));
}

const graft_attr *graft_match_attr(graft_match *match, const char *name)
{
    return binding_of(match, name)->attr;
}

const graft_value *graft_match_item(graft_match *match, const char *name, int index)
{
    const struct binding *binding = binding_of(match, name);
    if (!binding->is_rest)
        return index == 0 ? binding->value : NULL;
    return index >= 0 ? graft_node_input(binding->node, binding->rest_from + index) : NULL;
}

const graft_config *graft_match_option(graft_match *match, const char *name)
{
    return graft_config_get(match->run->options, name);
}

const void *graft_match_data(const graft_match *match)
{
    return match->rule->data;
}

void *graft_match_scratch(graft_match *match, int64_t count, size_t item_size)
{
    void *memory = g_malloc0_n((size_t)MAX(count, 1), item_size);
    g_ptr_array_add(match->scratch, memory);
    return memory;
}
