/* Turning matched nodes into a function of the model: the reverse of inline.c. */
#include "core/ir/graph/clone.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/setting.h"
#include "core/rewrite/commit/commit.h"
#include "core/rewrite/patch/draft.h"

#include <string.h>

enum { MOST_VARIANTS = 256 };

struct outline {
    graft_draft *draft;
    graft_graph *function;
    struct cloning cloning;
};

bool graft_function_is_outlined(const graft_graph *function)
{
    return function && function->outlined;
}

static bool is_matched(const graft_patch *patch, const graft_node *node)
{
    const struct matcher *matcher = &patch->match->matcher;
    for (int i = 0; patch->match->root && i < matcher->matched_count; i++)
        if (matcher->matched[i].node == node)
            return true;
    return false;
}

/* Whatever a node shares with its call is shared by reference, so that calls that differ only there are alike. */
static void refer_to_parameters(const graft_draft *draft, const graft_node *node, graft_node *copy)
{
    struct arena *arena = &node_model(node)->arena;
    const struct op_version *version = node->definition;
    for (int i = 0; version && !node->details->body_count && i < version->attr_count; i++) {
        const struct formal_attr *formal = &version->attrs[i];
        const graft_attr *value = formal->fixed ? NULL : node_setting(node, formal->known_as).value;
        const struct draft_setting *setting = draft->settings;
        while (setting && setting->attr != value)
            setting = setting->next;
        if (!value || !setting)
            continue;
        graft_attr *reference = attr_new(arena, formal->name, formal->kind, NULL, 0);
        reference->reference = arena_text(arena, setting->name);
        const graft_attr **attrs = ARENA_NEW(arena, const graft_attr *, copy->attr_count + 1);
        int count = 0;
        for (int k = 0; k < copy->attr_count; k++)
            if (strcmp(copy->attrs[k]->name, formal->name) != 0)
                attrs[count++] = copy->attrs[k];
        attrs[count++] = reference;
        node_set_attrs(copy, attrs, count);
    }
}

/* What the model declares for a value, or refers to it for, need not hold for every call. */
static void forget_origin(graft_value *copy)
{
    if (!copy)
        return;
    value_declare(copy, NULL);
    value_set_origin(copy, NULL);
    copy->pinned = copy->pinned_by_format = false;
}

static void copy_value(struct outline *outline, const graft_value *value);

static void copy_node(struct outline *outline, const graft_node *node)
{
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    node_reads(node, reads);
    for (guint i = 0; i < reads->len; i++)
        copy_value(outline, reads->pdata[i]);
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i]->reference || (node->details->body_count && node->graph->root->domain))
            patch_refuse(outline->draft->patch, "%s may depend on a function's parameter", graft_node_label(node));
    graft_node *copy = clone_node(&outline->cloning, node, outline->function);
    copy->name = "";
    refer_to_parameters(outline->draft, node, copy);
    for (int i = 0; i < copy->output_count; i++)
        forget_origin(copy->outputs[i]);
    import_domains(outline->function, copy, node);
    graph_insert(outline->function, outline->function->last, copy);
}

/* The depth is bounded by the size of the pattern. */
static void copy_value(struct outline *outline, const graft_value *value)
{
    graft_patch *patch = outline->draft->patch;
    if (g_hash_table_contains(outline->cloning.values, value))
        return;
    if (is_matched(patch, value->producer)) {
        copy_node(outline, value->producer);
    } else if (graft_value_constant(value)) {
        graft_value *copy = value_new(outline->function, value->name);
        value_hold(copy, &copy->stored, graft_value_constant(value));
        graph_add_stored(outline->function, copy);
        g_hash_table_insert(outline->cloning.values, (void *)value, copy);
    } else {
        patch_refuse(patch, "the matched nodes read '%s', which is not an input of %s", value->name,
                     outline->draft->op);
    }
}

static void add_inputs(struct outline *outline)
{
    const graft_draft *draft = outline->draft;
    int count = draft->input_count;
    while (count && !draft->inputs[count - 1])
        count--;
    for (int i = 0; i < count; i++) {
        graft_value *given = draft->inputs[i], *input = value_new(outline->function, "");
        input->is_input = true;
        g_ptr_array_add(outline->function->inputs, input);
        if (given && !g_hash_table_contains(outline->cloning.values, given)) {
            input->name = given->name;
            g_hash_table_insert(outline->cloning.values, given, input);
        }
    }
}

static void add_outputs(struct outline *outline, const graft_value *const *results)
{
    graft_patch *patch = outline->draft->patch;
    graph_set_output_count(outline->function, outline->draft->output_count);
    for (int i = 0; i < outline->draft->output_count && patch_readable(patch, results[i], "a result"); i++) {
        copy_value(outline, results[i]);
        graft_value *output = cloned_value(&outline->cloning, results[i]);
        bool is_own = output->producer;
        for (int k = 0; k < i; k++)
            is_own &= results[k] != results[i];
        if (!is_own)
            patch_refuse(patch, "output %d of %s is not a result of its own of a matched node", i, outline->draft->op);
        outline->function->sink->inputs[i].value = output;
    }
}

static graft_graph *build_function(graft_draft *draft, const char *domain, const graft_value *const *results)
{
    graft_model *model = draft->patch->graph->model;
    graft_graph *function = graph_new(model, "");
    function->domain = arena_text(&model->arena, domain);
    function->overload = "";
    function->parameters = g_ptr_array_new();
    for (const struct draft_setting *setting = draft->settings; setting; setting = setting->next) {
        bool is_last = true;
        for (const struct draft_setting *later = setting->next; later; later = later->next)
            is_last &= strcmp(later->name, setting->name) != 0;
        if (is_last)
            g_ptr_array_add(function->parameters, attr_new(&model->arena, arena_text(&model->arena, setting->name),
                                                           GRAFT_ATTR_NONE, NULL, 0));
    }
    if (graft_graph_opset(draft->patch->graph, "")) /* a format may store constants as nodes */
        graph_add_import(function, "", graft_graph_opset(draft->patch->graph, ""));
    struct outline outline = {.draft = draft, .function = function};
    cloning_init(&outline.cloning, NULL);
    add_inputs(&outline);
    add_outputs(&outline, results);
    cloning_clear(&outline.cloning);
    return function;
}

static bool can_serve(const graft_graph *existing, const graft_graph *wanted)
{
    bool same = existing->parameters->len == wanted->parameters->len;
    for (guint i = 0; same && i < wanted->parameters->len; i++)
        same =
            graft_attr_kind_of(existing->parameters->pdata[i]) == GRAFT_ATTR_NONE && /* it has no default */
            g_str_equal(graft_attr_name(existing->parameters->pdata[i]), graft_attr_name(wanted->parameters->pdata[i]));
    return same && functions_alike(existing, wanted);
}

/* Finds the model's function that is like this one, or else a name for this one. */
static graft_graph *settle_on_function(graft_draft *draft, graft_graph *function)
{
    graft_patch *patch = draft->patch;
    graft_model *model = function->model;
    for (int variant = 1; variant <= MOST_VARIANTS; variant++) {
        const char *op = variant == 1 ? draft->op : arena_printf(&patch->arena, "%s_%d", draft->op, variant);
        const char *name = strrchr(op, '.') + 1;
        g_autofree char *key = function_key(function->domain, name, "");
        graft_graph *existing = g_hash_table_lookup(model->functions_by_key, key);
        if (existing && !can_serve(existing, function))
            continue;
        if (!existing && model_op_name(model, op)->live_nodes)
            return patch_refuse(patch, "the model has %s already, and not as a function", op);
        draft->op = op;
        function->name = arena_text(&model->arena, name);
        return existing ? existing : function;
    }
    return patch_refuse(patch, "%s has %d different bodies already", draft->op, MOST_VARIANTS);
}

void graft_draft_outline(graft_draft *draft, const graft_value *const *results)
{
    if (!draft || !patch_is_sound(draft->patch))
        return;
    graft_patch *patch = draft->patch;
    const char *dot = strrchr(draft->op, '.');
    if (!dot || draft->source || draft->node || draft->folded || patch->outlined) {
        patch_mistake(patch, "%s cannot be outlined: that takes a new draft with a domain, once for each patch",
                      draft->op);
        return;
    }
    g_autofree char *domain = g_strndup(draft->op, (size_t)(dot - draft->op));
    const graft_graph *around = patch->graph->root;
    if (around->outlined || g_strcmp0(around->domain, domain) == 0) {
        patch_refuse(patch, "the nodes are the body of '%s' already", around->name);
        return;
    }
    graft_graph *function = build_function(draft, domain, results);
    if (!patch_is_sound(patch))
        return;
    draft->function = settle_on_function(draft, function);
    patch->outlined = draft->function;
    draft->versions = NULL;
    graft_draft_output(draft, 0);
}

void commit_function(graft_graph *function)
{
    graft_model *model = function->model;
    function->outlined = true;
    if (function->state == LIVE)
        return;
    for (guint i = 0; i < function->inputs->len; i++) {
        graft_value *input = function->inputs->pdata[i];
        input->name = *input->name ? input->name : name_new(model, "input");
    }
    if (!graft_graph_opset(model->main, function->domain))
        graph_add_import(model->main, function->domain, 1);
    function->function_index = model->functions->len;
    g_ptr_array_add(model->functions, function);
    g_hash_table_insert(model->functions_by_key, function_key(function->domain, function->name, ""), function);
    graph_link(function);
    FOR_EACH_NODE(node, function)
        node_infer(node, INFER_AFRESH, NULL);
}
