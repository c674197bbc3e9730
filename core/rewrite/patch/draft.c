/* Staging nodes, and computing them to constants. */
#include "core/rewrite/patch/draft.h"

#include "core/ir/eval/finite.h"
#include "core/ir/eval/instance.h"
#include "core/ir/eval/recipe.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/conform.h"
#include "core/rewrite/commit/commit.h"

#include <string.h>

enum { MOST_DRAFT_OPERANDS = 1 << 24 };

static struct op_table *op_table_of(const graft_patch *patch)
{
    return patch->graph->model->ops;
}

/* A domain that the model lacks is imported at the version that its newest op needs. */
const struct op_version *version_in_graph(const graft_patch *patch, const struct op_version *versions)
{
    int64_t opset = opset_to_import(patch->graph, versions->domain);
    const struct op_version *version =
        opset || !*versions->domain ? op_version_at(versions, opset) : signature_newest(versions);
    return version && !version->is_unofficial ? version : NULL;
}

static const struct op_version *version_of_draft(const graft_draft *draft)
{
    const struct op_version *own = draft->source ? draft->source->definition : NULL;
    if (own && own->is_unofficial && own == op_version_at(own, graft_graph_opset(draft->patch->graph, own->domain)))
        return own;
    return draft->versions ? version_in_graph(draft->patch, draft->versions) : NULL;
}

bool graft_patch_has_op(const graft_patch *patch, const char *op)
{
    const char *mistake = NULL;
    const struct op_version *versions = op_table_named(op_table_of(patch), op, &mistake);
    return versions && version_in_graph(patch, versions);
}

static graft_draft *draft_new(graft_patch *patch, const char *op, bool defined)
{
    if (!patch_is_sound(patch))
        return NULL;
    const char *mistake = NULL;
    graft_draft *draft = ARENA_NEW(&patch->arena, graft_draft, 1);
    *draft = (graft_draft){.patch = patch, .op = arena_text(&patch->arena, op), .output_count = 1};
    draft->versions = defined ? op_table_named(op_table_of(patch), op, &mistake) : NULL;
    draft->last_setting = &draft->settings;
    return mistake ? patch_mistake(patch, "%s", mistake) : draft;
}

static bool is_open(graft_draft *draft)
{
    if (draft && (draft->node || draft->folded))
        patch_mistake(draft->patch, "the draft of %s is changed after its output was taken", draft->op);
    if (!draft || !patch_is_sound(draft->patch))
        return false;
    return draft->edited = true;
}

void graft_draft_set_input_count(graft_draft *draft, int count)
{
    if (!is_open(draft))
        return;
    if (count < 0 || count > MOST_DRAFT_OPERANDS) {
        patch_mistake(draft->patch, "%s cannot have %d inputs", draft->op, count);
        return;
    }
    graft_value **inputs = ARENA_NEW(&draft->patch->arena, graft_value *, count);
    for (int i = 0; i < MIN(count, draft->input_count); i++)
        inputs[i] = draft->inputs[i];
    draft->inputs = inputs;
    draft->input_count = count;
}

void graft_draft_set_input(graft_draft *draft, int index, const graft_value *value)
{
    if (draft && (index < 0 || index >= draft->input_count))
        graft_draft_set_input_count(draft, index < 0 ? index : MIN(index, MOST_DRAFT_OPERANDS) + 1);
    if (is_open(draft))
        draft->inputs[index] = value ? patch_readable(draft->patch, value, "an input") : NULL;
}

void graft_draft_set_output_count(graft_draft *draft, int count)
{
    if (is_open(draft) && (count < 1 || count > MOST_DRAFT_OPERANDS))
        patch_mistake(draft->patch, "%s cannot have %d outputs", draft->op, count);
    else if (draft)
        draft->output_count = count;
}

graft_draft *graft_patch_node(graft_patch *patch, const char *op, const graft_value *const *inputs, int count)
{
    graft_draft *draft = draft_new(patch, op, true);
    if (draft && !draft->versions && !strchr(op, '.'))
        return patch_mistake(patch, "no plugin defines the op '%s'", op);
    graft_draft_set_input_count(draft, count);
    for (int i = 0; i < count; i++)
        graft_draft_set_input(draft, i, inputs[i]);
    return patch_is_sound(patch) ? draft : NULL;
}

graft_draft *graft_patch_copy(graft_patch *patch, const graft_node *node)
{
    if (!node || node->state == REMOVED)
        return patch_mistake(patch, "the node to copy is %s", node ? "a stale handle" : "missing");
    graft_draft *draft = draft_new(patch, node->op->text, node->definition != NULL);
    graft_draft_set_input_count(draft, node->input_count);
    if (!patch_is_sound(patch))
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        draft->inputs[i] = node->inputs[i].value;
    draft->source = node;
    draft->output_count = node->output_count;
    draft->edited = false;
    return draft;
}

static void add_setting(graft_draft *draft, const char *name, const graft_attr *attr, graft_value *operand)
{
    struct arena *arena = &draft->patch->arena;
    struct draft_setting *setting = ARENA_NEW(arena, struct draft_setting, 1);
    *setting = (struct draft_setting){arena_text(arena, name), attr, operand, NULL};
    *draft->last_setting = setting;
    draft->last_setting = &setting->next;
}

void graft_draft_set_operand(graft_draft *draft, const char *name, const graft_value *value)
{
    if (is_open(draft))
        add_setting(draft, name, NULL, value ? patch_readable(draft->patch, value, name) : NULL);
}

void graft_draft_set_attr(graft_draft *draft, const char *name, const graft_attr *attr)
{
    if (is_open(draft))
        add_setting(draft, name, attr, NULL);
}

static void set_items(graft_draft *draft, const char *name, graft_attr_kind kind, const void *items, int64_t count)
{
    if (is_open(draft))
        add_setting(draft, name, attr_new(&draft->patch->arena, "", kind, items, count), NULL);
}

void graft_draft_set_int(graft_draft *draft, const char *name, int64_t number)
{
    set_items(draft, name, GRAFT_ATTR_INT, &number, 1);
}

void graft_draft_set_float(graft_draft *draft, const char *name, double number)
{
    set_items(draft, name, GRAFT_ATTR_FLOAT, &number, 1);
}

void graft_draft_set_string(graft_draft *draft, const char *name, const char *text)
{
    set_items(draft, name, GRAFT_ATTR_STRING, &(graft_string){text, strlen(text)}, 1);
}

void graft_draft_set_ints(graft_draft *draft, const char *name, graft_ints items)
{
    set_items(draft, name, GRAFT_ATTR_INTS, items.items, items.count);
}

void graft_draft_set_floats(graft_draft *draft, const char *name, graft_floats items)
{
    set_items(draft, name, GRAFT_ATTR_FLOATS, items.items, items.count);
}

void graft_draft_set_strings(graft_draft *draft, const char *name, const graft_string *items, int64_t count)
{
    set_items(draft, name, GRAFT_ATTR_STRINGS, items, count);
}

void graft_draft_set_tensor(graft_draft *draft, const char *name, const graft_tensor *tensor)
{
    if (draft && graft_patch_constant(draft->patch, tensor)) /* which keeps it alive until the draft is spelled */
        set_items(draft, name, GRAFT_ATTR_TENSOR, &tensor, 1);
}

/* Whether `function` is `caller`, or calls it by any route. */
static bool leads_to(graft_graph *function, const graft_graph *caller)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_add(waiting, function);
    while (caller->domain && waiting->len) {
        graft_graph *graph = g_ptr_array_steal_index_fast(waiting, waiting->len - 1);
        if (graph == caller)
            return true;
        FOR_EACH_NODE(node, graph) {
            if (node->details->function && g_hash_table_add(seen, node->details->function))
                g_ptr_array_add(waiting, node->details->function);
            for (int i = 0; i < node->details->body_count; i++)
                g_ptr_array_add(waiting, node->details->bodies[i]);
        }
    }
    return false;
}

static bool is_optional_operand(const graft_use *use)
{
    const struct op_version *version = use->node->definition;
    const struct formal *formal =
        version ? formal_at(version->inputs, version->input_count, graft_use_index(use)) : NULL;
    return formal && formal->optional;
}

/* A call may omit an input of its function, if the function reads it as optional operands alone. */
static bool may_be_omitted(const graft_value *value)
{
    if (!value || !value->is_input || !value->graph->domain || !value->first_use)
        return false;
    FOR_EACH_USE(use, value)
        if (!is_optional_operand(use))
            return false;
    return true;
}

static graft_node *stage(graft_draft *draft)
{
    graft_patch *patch = draft->patch;
    const struct op_version *version = version_of_draft(draft);
    if (draft->versions && !version)
        return patch_refuse(patch, "opset %" G_GINT64_FORMAT " has no %s",
                            opset_to_import(patch->graph, draft->versions->domain), draft->op);
    graft_node *node = draft_spell(draft, version);
    if (!node)
        return NULL;
    g_ptr_array_add(patch->nodes, node);
    for (int i = 0; version && patch->graph->root->domain && i < node->input_count; i++)
        if (!is_optional_operand(&node->inputs[i]) && may_be_omitted(node->inputs[i].value))
            return patch_refuse(patch, "%s needs '%s', which a call may omit", draft->op, node->inputs[i].value->name);
    if (draft->source) {
        node->origin = draft->source->origin;
        g_hash_table_insert(patch->sources, node, (void *)draft->source);
    }
    bool version_lacks = node_infer(node, INFER_AFRESH, NULL);
    bool is_new_call = node->details->function && !draft->source;
    if (is_new_call && node->details->fault)
        return patch_refuse(patch, "%s cannot be called so: %s", draft->op, node->details->fault);
    if (is_new_call && leads_to(node->details->function, patch->graph->root))
        return patch_refuse(patch, "the function '%s' would call itself", patch->graph->root->name);
    if (is_new_call || !version)
        return node;
    /* A branch that is never taken may be invalid. Its nodes must still follow a change of opset. */
    if (node->details->fault && graft_node_is_outdated(draft->source) &&
        g_strcmp0(node->details->fault, draft->source->details->fault) == 0)
        return node;
    if (node->details->fault && (version_lacks || (draft->source && draft->source->details->fault)))
        return patch_refuse(patch, "%s", node->details->fault);
    if (node->details->fault)
        return patch_mistake(patch, "the new %s is invalid: %s", draft->op, node->details->fault);
    g_autofree char *problem = node_conform_outputs(node);
    return problem ? patch_refuse(patch, "%s", problem) : node;
}

static bool has_output(graft_draft *draft, int index)
{
    if (draft && (index < 0 || index >= draft->output_count))
        patch_mistake(draft->patch, "the draft of %s has no output %d", draft->op, index);
    return draft && patch_is_sound(draft->patch);
}

const graft_value *graft_draft_output(graft_draft *draft, int index)
{
    if (has_output(draft, index) && !draft->node)
        draft->node = stage(draft);
    return has_output(draft, index) ? draft->node->outputs[index] : NULL;
}

static bool reads_only_constants(graft_patch *patch, const graft_node *node)
{
    g_autoptr(GPtrArray) reads = g_ptr_array_new();
    node_reads(node, reads);
    for (guint i = 0; i < reads->len; i++)
        if (!graft_value_constant(reads->pdata[i]))
            return patch_refuse(patch, "'%s' is not a constant", graft_value_name(reads->pdata[i]));
    return true;
}

/* A fold of a node as it stands gives what the model would; only new arithmetic can overflow where it did not. */
static void note_overflow(graft_value *constant, const graft_node *node, bool is_new)
{
    bool inputs_unchecked = false;
    for (int i = 0; i < node->input_count; i++) {
        const graft_value *input = node->inputs[i].value;
        constant->overflowed |= input && input->overflowed;
        inputs_unchecked |= input && input->unchecked;
    }
    is_new &= !graft_node_has_trait(node, GRAFT_OP_MOVES_DATA);
    if (recipe_instance(constant->stored)) {
        constant->unchecked = is_new || inputs_unchecked;
    } else if ((is_new || inputs_unchecked) && !tensor_is_finite(constant->stored)) {
        bool inputs_were_finite = true;
        for (int i = 0; i < node->input_count; i++) {
            const graft_tensor *input = graft_value_constant(node->inputs[i].value);
            inputs_were_finite = inputs_were_finite && (tensor_is_finite(input) || recipe_overflows(input));
        }
        constant->overflowed |= inputs_were_finite;
    }
}

static const char *name_of_largest_input(const graft_node *node)
{
    const graft_value *largest = NULL;
    for (int i = 0; i < node->input_count; i++)
        if (!largest || graft_tensor_count(graft_value_constant(node->inputs[i].value)) >
                            graft_tensor_count(graft_value_constant(largest)))
            largest = node->inputs[i].value;
    return graft_value_name(largest);
}

static graft_value **compute_constants(const graft_draft *draft, const graft_node *node)
{
    graft_patch *patch = draft->patch;
    graft_tensor **tensors = ARENA_NEW(&patch->arena, graft_tensor *, node->output_count);
    graft_value **constants = ARENA_NEW(&patch->arena, graft_value *, node->output_count);
    g_autofree char *failure = node_fold(node, tensors);
    if (failure)
        return patch_refuse(patch, "%s cannot be computed: %s", draft->op, failure);
    for (int i = 0; i < node->output_count; i++) {
        if (graft_tensor_kind(tensors[i]) == GRAFT_KIND_TENSOR) {
            constants[i] = patch_add_constant(patch, tensors[i], name_of_largest_input(node));
            note_overflow(constants[i], node, node != draft->source);
            if (draft->source)
                patch_check_fold(patch, graft_node_output(draft->source, i), node, tensors[i]);
            g_hash_table_insert(patch->sources, constants[i], (void *)node);
        } else if (tensors[i]) {
            patch_refuse(patch, "the result of %s is not a tensor", draft->op);
        }
        g_clear_pointer(&tensors[i], graft_tensor_release);
    }
    return constants;
}

/* No node remains of a fold, so new arithmetic is not bound to the model's opset. */
static graft_value **fold(graft_draft *draft)
{
    graft_patch *patch = draft->patch;
    const graft_node *node = draft->source;
    if (!draft->versions)
        return patch_refuse(patch, "%s has no kernel", draft->op);
    if (!node || draft->edited)
        node = draft_spell(draft, node ? node->definition : signature_newest(draft->versions));
    if (!node || !reads_only_constants(patch, node))
        return NULL;
    struct work_meter meter;
    work_start_fold(&meter, node, draft->source ? draft->source : node, patch->work_limit);
    graft_value **constants = compute_constants(draft, node);
    if (work_stop(&meter))
        return constants;
    g_clear_pointer(&patch->refusal, g_free); /* any other reason may stem from a recipe that could not be read */
    return patch_refuse(patch, "%s cannot be computed: " TOO_MUCH_WORK, draft->op);
}

const graft_value *graft_draft_fold(graft_draft *draft, int index)
{
    if (has_output(draft, index) && !draft->folded)
        draft->folded = fold(draft);
    return has_output(draft, index) ? draft->folded[index] : NULL;
}

static const graft_value *apply(graft_patch *patch, const char *op, const graft_value *const *inputs, int count)
{
    bool constant = true;
    for (int i = 0; i < count; i++)
        constant &= graft_value_constant(patch_readable(patch, inputs[i], "an input")) != NULL;
    graft_draft *draft = graft_patch_node(patch, op, inputs, count);
    return constant ? graft_draft_fold(draft, 0) : graft_draft_output(draft, 0);
}

const graft_value *graft_patch_unary(graft_patch *patch, const char *op, const graft_value *x)
{
    return apply(patch, op, &x, 1);
}

const graft_value *graft_patch_binary(graft_patch *patch, const char *op, const graft_value *a, const graft_value *b)
{
    return apply(patch, op, (const graft_value *const[]){a, b}, 2);
}
