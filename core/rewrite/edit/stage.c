/* Staging edits of a model's interface. */
#include "core/rewrite/edit/edit.h"

#include "core/base/nearest.h"
#include "core/ir/op/signature.h"

enum { MOST_LISTED_NAMES = 12 };

void edits_free(struct edits *edits)
{
    g_hash_table_unref(edits->types);
    g_hash_table_unref(edits->names);
    g_ptr_array_unref(edits->renamed);
    for (guint i = 0; i < edits->added->len; i++)
        ((graft_value *)edits->added->pdata[i])->state = REMOVED;
    g_ptr_array_unref(edits->added);
    g_ptr_array_unref(edits->expendable);
    g_clear_pointer(&edits->inputs, g_ptr_array_unref);
    g_clear_pointer(&edits->outputs, g_ptr_array_unref);
    g_strfreev(edits->kept_keys);
    g_free(edits);
}

static struct edits *edits_of(graft_patch *patch, bool changes_model)
{
    const graft_match *match = patch->match;
    if (match->root || patch->graph != match->model->main)
        patch_mistake(patch, "only a whole-graph rule in the main graph can edit the interface");
    if (changes_model && match->run->promise != GRAFT_PROMISE_CHANGES_MODEL)
        patch_mistake(patch, "a pass that edits the interface must promise changes-model");
    if (!patch_is_sound(patch))
        return NULL;
    if (!patch->edits) {
        patch->edits = g_new0(struct edits, 1);
        patch->edits->types = g_hash_table_new(NULL, NULL);
        patch->edits->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        patch->edits->renamed = g_ptr_array_new();
        patch->edits->added = g_ptr_array_new();
        patch->edits->expendable = g_ptr_array_new();
    }
    return patch->edits;
}

void graft_patch_declare(graft_patch *patch, const graft_value *value, const graft_type *type)
{
    struct edits *edits = edits_of(patch, value && value->is_input);
    if (!patch_readable(patch, value, "the value to declare"))
        return;
    if ((!value->is_input && !value->output_uses) || !type)
        patch_mistake(patch, "'%s' is no input or output, or is given no type", value->name);
    else
        g_hash_table_insert(edits->types, (void *)value, (void *)type);
}

void graft_patch_declare_all(graft_patch *patch)
{
    if (edits_of(patch, false))
        patch->edits->declares_all = true;
}

const graft_value *graft_patch_add_input(graft_patch *patch, const graft_type *type)
{
    if (!edits_of(patch, true))
        return NULL;
    if (!graft_type_kind(type))
        return patch_mistake(patch, "a new input needs a type");
    graft_value *input = value_new(patch->graph, "input");
    input->is_input = true;
    value_declare(input, type);
    g_ptr_array_add(patch->edits->added, input);
    return input;
}

static void set_ports(graft_patch *patch, GPtrArray **ports, const graft_value *const *values, int count)
{
    g_clear_pointer(ports, g_ptr_array_unref);
    *ports = g_ptr_array_new();
    for (int i = 0; i < count; i++)
        g_ptr_array_add(*ports, patch_readable(patch, values[i], "an input or output"));
}

void graft_patch_set_inputs(graft_patch *patch, const graft_value *const *values, int count)
{
    if (edits_of(patch, true))
        set_ports(patch, &patch->edits->inputs, values, count);
}

void graft_patch_drop_if_unused(graft_patch *patch, const graft_value *input)
{
    struct edits *edits = edits_of(patch, true);
    if (!patch_readable(patch, input, "the input to drop"))
        return;
    if (input->is_input)
        g_ptr_array_add(edits->expendable, (void *)input);
    else
        patch_mistake(patch, "'%s' is no input", input->name);
}

void graft_patch_set_outputs(graft_patch *patch, const graft_value *const *values, int count)
{
    if (edits_of(patch, true))
        set_ports(patch, &patch->edits->outputs, values, count);
}

void graft_patch_rename(graft_patch *patch, const graft_value *value, const char *name)
{
    struct edits *edits = edits_of(patch, true);
    if (!edits)
        return;
    if (!value || value->state == REMOVED || value->graph->root != patch->graph)
        patch_mistake(patch, "the value to rename is not in the main graph or its bodies");
    else if (!g_hash_table_insert(edits->names, (void *)value, g_strdup(name)))
        patch_mistake(patch, "'%s' is renamed twice", value->name);
    else
        g_ptr_array_add(edits->renamed, (void *)value);
}

void graft_patch_strip(graft_patch *patch, const char *const *kept_keys)
{
    if (!edits_of(patch, false))
        return;
    g_strfreev(patch->edits->kept_keys);
    patch->edits->kept_keys = kept_keys ? g_strdupv((char **)kept_keys) : g_new0(char *, 1);
}

bool graft_patch_insist(graft_patch *patch, const char *task)
{
    patch->task = task;
    bool committed = graft_patch_commit(patch);
    patch->task = NULL;
    return committed;
}

void graft_patch_enter(graft_patch *patch, const graft_graph *graph)
{
    patch_reset(patch);
    if (patch->match->root || !graph || graph->state != LIVE || graph->model != patch->match->model)
        patch_mistake(patch, "only a whole-graph rule can enter a graph, and only one that is in the model");
    else
        patch->graph = (graft_graph *)graph;
}

graft_outcome graft_fail_unknown(graft_match *match, const char *what, const char *name, const char *const *known)
{
    struct nearest nearest = {.typed = name};
    size_t count = 0;
    for (; known[count]; count++)
        nearest_offer(&nearest, known[count]);
    g_autofree char *all = count <= MOST_LISTED_NAMES ? nearest_or_all(name, known) : NULL;
    return graft_fail(match, "there is no %s '%s'%s", what, name, all ? all : nearest_hint(&nearest));
}

bool graft_node_allows(const graft_node *node, int input, graft_dtype dtype)
{
    const struct op_version *version = node && input >= 0 ? node->definition : NULL;
    const struct formal *formal = version ? formal_at(version->inputs, version->input_count, input) : NULL;
    return formal && type_set_has(&formal->types, PLAIN, dtype);
}

bool graft_model_has_new_interface(const graft_model *model)
{
    return model->has_new_interface;
}

bool graft_model_is_stripped(const graft_model *model)
{
    return model->is_stripped;
}

const char *graft_model_given_name(const graft_model *model, int index)
{
    return (guint)index < model->given_names->len ? model->given_names->pdata[index] : NULL;
}
