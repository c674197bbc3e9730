/* Staging constants and edits. Nodes are staged in draft.c and inline.c. */
#include "core/rewrite/patch/patch.h"

#include "core/rewrite/edit/edit.h"

#include <math.h>

bool patch_is_sound(const graft_patch *patch)
{
    return !patch->refusal && !patch->match->mistake && !patch->match->model->unknown_attr.node;
}

graft_outcome graft_patch_outlook(const graft_patch *patch, const char **reason)
{
    if (patch->match->mistake) {
        *reason = patch->match->mistake;
        return GRAFT_FAILED;
    }
    *reason = patch->refusal ? patch->refusal : "it depends on something that is not known";
    return patch_is_sound(patch) ? GRAFT_REWRITTEN : GRAFT_DECLINED;
}

bool patch_has_edits(const graft_patch *patch)
{
    return patch->replacements->len || patch->dropped_nodes->len || patch->dropped_values->len || patch->edits ||
           patch->dropped_functions->len;
}

/* Once a patch is unsound its calls return NULL, and what goes wrong after that is only a consequence. */
static void GRAFT_PRINTF(3, 0) note_problem(graft_patch *patch, char **problem, const char *format, va_list arguments)
{
    if (patch_is_sound(patch))
        *problem = g_strdup_vprintf(format, arguments);
}

void *patch_refuse(graft_patch *patch, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_problem(patch, &patch->refusal, format, arguments);
    va_end(arguments);
    return NULL;
}

void *patch_mistake(graft_patch *patch, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note_problem(patch, &patch->match->mistake, format, arguments);
    va_end(arguments);
    return NULL;
}

void patch_init(graft_patch *patch, graft_match *match)
{
    *patch = (graft_patch){
        .match = match,
        .nodes = g_ptr_array_new(),
        .constants = g_ptr_array_new(),
        .replacements = g_array_new(false, false, sizeof(struct replacement)),
        .dropped_nodes = g_ptr_array_new(),
        .dropped_values = g_ptr_array_new(),
        .dropped_functions = g_ptr_array_new(),
        .sources = g_hash_table_new(NULL, NULL),
    };
}

static void discard_value(graft_value *value)
{
    if (!value || value->state != STAGED)
        return;
    value->state = REMOVED;
    g_clear_pointer(&value->stored, graft_tensor_release);
    g_clear_pointer(&value->known, graft_tensor_release);
}

void patch_reset(graft_patch *patch)
{
    patch->match->model->unknown_attr.node = NULL;
    g_clear_pointer(&patch->refusal, g_free);
    g_clear_pointer(&patch->edits, edits_free);
    for (guint i = 0; i < patch->nodes->len; i++) {
        graft_node *node = patch->nodes->pdata[i];
        for (int k = 0; k < node->output_count; k++)
            discard_value(node->outputs[k]);
        if (node->state == STAGED)
            node->state = REMOVED;
    }
    for (guint i = 0; i < patch->constants->len; i++)
        discard_value(patch->constants->pdata[i]);
    for (guint i = 0; i < patch->replacements->len; i++) {
        const struct replacement *replacement = &g_array_index(patch->replacements, struct replacement, i);
        replacement->old->successor = NULL;
        replacement->value->inherits = false;
    }
    patch->nodes->len = patch->constants->len = patch->replacements->len = 0;
    patch->dropped_nodes->len = patch->dropped_values->len = patch->dropped_functions->len = 0;
    if (g_hash_table_size(patch->sources))
        g_hash_table_remove_all(patch->sources);
    patch->replaces_root = false;
    patch->outlined = NULL;
    patch->work_limit = FOLD_WORK_LIMIT;
    patch->first_value_id = patch->match->model->last_value_id + 1;
    arena_clear(&patch->arena);
}

void patch_clear(graft_patch *patch)
{
    patch_reset(patch);
    g_ptr_array_unref(patch->nodes);
    g_ptr_array_unref(patch->constants);
    g_array_unref(patch->replacements);
    g_ptr_array_unref(patch->dropped_nodes);
    g_ptr_array_unref(patch->dropped_values);
    g_ptr_array_unref(patch->dropped_functions);
    g_hash_table_unref(patch->sources);
}

void graft_patch_limit_work(graft_patch *patch, double work)
{
    patch->work_limit = MAX(work, 0);
}

graft_value *patch_readable(graft_patch *patch, const graft_value *value, const char *role)
{
    if (!patch_is_sound(patch))
        return NULL;
    if (!value)
        return patch_mistake(patch, "%s is missing", role);
    if (value->state == REMOVED)
        return patch_mistake(patch, "%s is a stale handle: '%s' has been removed or was never committed", role,
                             value->name);
    if (value->state == STAGED && value->is_input)
        return patch_mistake(patch, "%s is a new input that has not been committed", role);
    if (!graph_encloses(value->graph, patch->graph) || (value->state == STAGED && value->graph != patch->graph))
        return patch_mistake(patch, "%s is '%s', which is not visible in this graph", role, value->name);
    return (graft_value *)value;
}

graft_value *patch_add_constant(graft_patch *patch, const graft_tensor *tensor, const char *name)
{
    graft_value *value = value_new(patch->graph, name);
    value_hold(value, &value->stored, tensor);
    g_ptr_array_add(patch->constants, value);
    return value;
}

const graft_value *graft_patch_constant(graft_patch *patch, const graft_tensor *tensor)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR)
        return patch_mistake(patch, "a constant needs a tensor");
    return patch_is_sound(patch) ? patch_add_constant(patch, tensor, "") : NULL;
}

/* Whether converting has made a finite number infinite, or an integer another one. */
static bool is_out_of_range(const graft_tensor *tensor, graft_dtype given, const void *elements)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (dtype == given || dtype == GRAFT_BOOL)
        return false;
    enum { BLOCK = 1024 };
    double before[BLOCK], after[BLOCK], lowest = graft_dtype_lowest(dtype), highest = graft_dtype_highest(dtype);
    bool is_float = graft_dtype_is_float(dtype);
    for (int64_t first = 0, count = graft_tensor_count(tensor); first < count; first += BLOCK) {
        int64_t length = MIN(count - first, BLOCK);
        graft_dtype_convert(given, (const char *)elements + (size_t)first * graft_dtype_size(given), GRAFT_FLOAT64,
                            before, length);
        graft_tensor_read(tensor, first, length, GRAFT_FLOAT64, after);
        for (int64_t i = 0; i < length; i++)
            if (is_float ? isfinite(before[i]) && !isfinite(after[i]) : !(before[i] >= lowest && before[i] <= highest))
                return true;
    }
    return false;
}

const graft_value *graft_patch_tensor(graft_patch *patch, graft_dtype dtype, graft_ints shape, graft_dtype given,
                                      const void *elements)
{
    if (!patch_is_sound(patch))
        return NULL;
    if (!dtype)
        return patch_refuse(patch, "the element type that a new constant needs is not known");
    graft_tensor *tensor = graft_tensor_new(dtype, shape, given, elements);
    if (!tensor)
        return patch_refuse(patch, "a new constant cannot have that shape and element type");
    graft_value *value = patch_add_constant(patch, tensor, "");
    value->overflowed = is_out_of_range(tensor, given, elements);
    graft_tensor_release(tensor);
    return value;
}

const graft_value *graft_patch_ints(graft_patch *patch, graft_ints items)
{
    return graft_patch_tensor(patch, GRAFT_INT64, (graft_ints){&items.count, 1}, GRAFT_INT64, items.items);
}

const graft_value *graft_patch_scalar_like(graft_patch *patch, const graft_value *like, double number)
{
    graft_dtype dtype = graft_value_dtype(like);
    if (graft_dtype_is_integer(dtype) && number != floor(number))
        return patch_refuse(patch, "%g is not a value of %s", number, graft_dtype_name(dtype));
    return graft_patch_tensor(patch, dtype, (graft_ints){0}, GRAFT_FLOAT64, &number);
}

static bool is_editable(graft_patch *patch, enum state state, const graft_graph *graph, const char *name)
{
    if (state != LIVE && !(state == STAGED && patch->match->is_dry))
        patch_mistake(patch, "'%s' is a stale handle: it is not in the graph", name);
    else if (graph != patch->graph)
        patch_mistake(patch, "'%s' belongs to another graph", name);
    return patch_is_sound(patch);
}

graft_outcome graft_patch_replace(graft_patch *patch, const graft_value *old, const graft_value *replacement)
{
    graft_value *value = patch_readable(patch, replacement, "the replacement");
    if (!old)
        patch_mistake(patch, "the value to replace is missing");
    else if (old->successor)
        patch_mistake(patch, "'%s' is replaced twice", old->name);
    else if (value && value != old && is_editable(patch, old->state, old->graph, old->name)) {
        ((graft_value *)old)->successor = value;
        g_array_append_vals(patch->replacements, &(struct replacement){(graft_value *)old, value, NULL}, 1);
    }
    return GRAFT_REWRITTEN;
}

graft_outcome graft_patch_replace_root(graft_patch *patch, const graft_value *replacement)
{
    const graft_node *root = patch->match->root;
    if (root && !graft_node_output(root, 0))
        patch_refuse(patch, "its first output is omitted");
    patch->replaces_root = true;
    return graft_patch_replace(patch, graft_node_output(root, 0), replacement);
}

graft_outcome graft_patch_remove_node(graft_patch *patch, const graft_node *node)
{
    if (!node)
        patch_mistake(patch, "the node to remove is missing");
    else if (is_editable(patch, node->state, node->graph, node->name))
        g_ptr_array_add(patch->dropped_nodes, (void *)node);
    return GRAFT_REWRITTEN;
}

graft_outcome graft_patch_remove_stored(graft_patch *patch, const graft_value *value)
{
    if (!value || !value->is_stored)
        patch_mistake(patch, "'%s' is not a stored value", graft_value_name(value));
    else if (is_editable(patch, value->state, value->graph, value->name))
        g_ptr_array_add(patch->dropped_values, (void *)value);
    return GRAFT_REWRITTEN;
}

graft_outcome graft_patch_remove_function(graft_patch *patch, const graft_graph *function)
{
    if (!function || !function->domain || function->state != LIVE)
        patch_mistake(patch, "'%s' is not a function of the model", graft_graph_name(function));
    else if (function == patch->graph->root)
        patch_mistake(patch, "the function '%s' cannot be removed from within", function->name);
    else
        g_ptr_array_add(patch->dropped_functions, (void *)function);
    return GRAFT_REWRITTEN;
}
