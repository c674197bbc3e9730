/* Whether a target has a node: its op, in this opset, for these element types, under its condition. */
#include "core/host/target/target.h"
#include "core/ir/op/signature.h"
#include "core/rewrite/dry-run.h"

/* A macro, so that the arguments cost nothing unless someone asks why. */
#define LACKS(reason, ...) ((reason) && set_reason((reason), g_strdup_printf(__VA_ARGS__)))

static bool set_reason(char **reason, char *text)
{
    g_free(*reason);
    *reason = text;
    return false;
}

static bool is_listed(const graft_config *types, graft_dtype dtype)
{
    for (int i = 0; i < config_list_count(types); i++)
        if (g_strcmp0(config_list_item(types, i)->text, graft_dtype_name(dtype)) == 0)
            return true;
    return false;
}

/* An operand that can have only one type, or only that of an index, says nothing about what the op computes in. */
static bool is_data(const struct formal *formal)
{
    uint64_t of_indices = 1ULL << GRAFT_INT32 | 1ULL << GRAFT_INT64;
    return !type_set_only(&formal->types) && formal->types.dtypes[PLAIN] != of_indices;
}

/* The operand's element type if `types` rules it out, and else GRAFT_UNTYPED. One that is not known passes. */
static graft_dtype unlisted_type(const graft_config *types, const struct formal *formal, const graft_value *value)
{
    if (types->kind == GRAFT_CONFIG_MAP)
        types = formal ? graft_config_get(types, formal->name) : NULL;
    else if (formal && !is_data(formal))
        types = NULL;
    if (!types || graft_type_kind(graft_value_type(value)) != GRAFT_KIND_TENSOR)
        return GRAFT_UNTYPED;
    return is_listed(types, graft_value_dtype(value)) ? GRAFT_UNTYPED : graft_value_dtype(value);
}

static graft_dtype find_unlisted_type(const graft_config *types, const graft_node *node)
{
    const struct op_version *version = node->definition;
    if (!version)
        return unlisted_type(types, NULL, graft_node_input(node, 0));
    graft_dtype found = GRAFT_UNTYPED;
    for (int i = 0; !found && i < node->input_count; i++)
        found = unlisted_type(types, formal_at(version->inputs, version->input_count, i), node->inputs[i].value);
    for (int i = 0; !found && i < node->output_count; i++)
        found = unlisted_type(types, formal_at(version->outputs, version->output_count, i), node->outputs[i]);
    return found;
}

static bool fits_form(const struct target_file *file, const struct op_form *form, const graft_node *node, char **reason)
{
    const char *op = node->op->text;
    graft_dtype unlisted = form->types ? find_unlisted_type(form->types, node) : GRAFT_UNTYPED;
    if (unlisted)
        return LACKS(reason, "%s has no %s for %s", file->name, op, graft_dtype_name(unlisted));
    g_autofree char *miss = NULL;
    if (!form->condition || dry_run_at(&(struct dry_run){form->condition, .reason = reason ? &miss : NULL}, node))
        return true;
    /* The reason is to hold for many nodes. */
    g_auto(GStrv) pieces = g_strsplit(miss ? miss : "", reason ? graft_node_label(node) : " ", -1);
    g_autofree char *general = g_strjoinv("the node", pieces);
    return LACKS(reason, "%s has no such %s: %s", file->name, op, general);
}

static const struct op_form *forms_of(const struct target *target, const struct target_file *file,
                                      const graft_node *node)
{
    const struct op_form *forms = forms_of_op(target, file, node->op->text);
    if (forms)
        return forms;
    if (!*domain_key(node->details->domain))
        return forms_of_op(target, file, "*");
    g_autofree char *whole_domain = g_strconcat(node->details->domain, ".*", NULL);
    return forms_of_op(target, file, whole_domain);
}

static bool is_among_ops(const struct target *target, const struct target_file *file, const graft_node *node,
                         int64_t opset, char **reason)
{
    const struct op_form *forms = forms_of(target, file, node);
    bool is_in_opset = false;
    for (const struct op_form *form = forms; form; form = form->next) {
        if (opset < form->opsets.oldest || opset > form->opsets.newest)
            continue;
        is_in_opset = true;
        if (fits_form(file, form, node, reason))
            return true;
    }
    if (!forms)
        return LACKS(reason, "%s has no %s", file->name, node->op->text);
    return !is_in_opset && LACKS(reason, "%s has no %s in opset %" G_GINT64_FORMAT, file->name, node->op->text, opset);
}

/* What to say of the first form in the chain that matches at the node; NULL if none does. */
static const char *explain_first_match(const struct op_form *form, const graft_node *node)
{
    for (; form; form = form->next)
        if (dry_run_at(&(struct dry_run){form->condition, .reason = NULL}, node))
            return form->why ? form->why : form->condition->rule->pattern;
    return NULL;
}

bool target_file_has(const struct target *target, const struct target_file *file, const graft_node *node, int64_t opset,
                     char **reason)
{
    if (graft_node_has_trait(node, GRAFT_OP_CONSTANT) || (node->details->function && target->runs_functions))
        return true;
    if (file->ops && !is_among_ops(target, file, node, opset, reason))
        return false;
    const char *why = explain_first_match(file->exceptions, node);
    return !why || LACKS(reason, "%s has no such %s: %s", file->name, node->op->text, why);
}

bool target_file_is_slow(const struct target_file *file, const graft_node *node, char **reason)
{
    const char *why = explain_first_match(file->slow, node);
    if (why && reason)
        set_reason(reason, g_strdup_printf("%s would run this %s slowly: %s", file->name, node->op->text, why));
    return why;
}

bool target_has(const struct target *target, const graft_node *node, char **reason)
{
    int64_t opset = graft_graph_opset(node->graph, node->details->domain);
    for (guint i = 0; i < target->files->len; i++)
        if (!target_file_has(target, target->files->pdata[i], node, opset, reason))
            return false;
    return true;
}

/* Each file counts for itself, so that what one runtime never had does not hide what another would lose. */
static bool stays_in_opset(const struct target *target, const graft_node *node, int64_t opset, char **reason)
{
    int64_t present = graft_graph_opset(node->graph, node->details->domain);
    for (guint i = 0; i < target->files->len; i++) {
        const struct target_file *file = target->files->pdata[i];
        if (target_file_has(target, file, node, present, NULL) && !target_file_has(target, file, node, opset, reason))
            return false;
    }
    return true;
}

bool target_runs_graph(const struct target *target, const graft_graph *graph)
{
    return !graph->root->domain || (target->runs_functions && graph->root->call_count);
}

const char *graft_match_target_lacks(graft_match *match, const graft_node *node, int64_t opset)
{
    const struct target *target = match->run->target;
    g_autofree char *reason = NULL;
    if (!target || !node)
        return NULL;
    if (opset ? stays_in_opset(target, node, opset, &reason) : target_has(target, node, &reason))
        return NULL;
    g_ptr_array_add(match->scratch, reason);
    return g_steal_pointer(&reason);
}

const graft_config *target_setting(const struct target *target, const char *key)
{
    const graft_config *value = NULL;
    for (guint i = 0; !value && i < target->files->len; i++)
        value = graft_config_get(((struct target_file *)target->files->pdata[i])->root, key);
    return value;
}

const graft_config *graft_match_target_setting(const graft_match *match, const char *key)
{
    return match->run->target ? target_setting(match->run->target, key) : NULL;
}

int64_t graft_match_target_opset(const graft_match *match, int64_t opset)
{
    const struct target *target = match->run->target;
    return target ? CLAMP(opset, target->opsets.oldest, target->opsets.newest) : opset;
}
