/* Checking and applying edits of a model's interface. */
#include "core/rewrite/commit/commit.h"
#include "core/ir/infer/infer.h"
#include "core/rewrite/edit/edit.h"

static bool has_type(const graft_value *value)
{
    const graft_type *type = graft_value_type(value);
    return graft_type_dtype(type) || graft_type_element(type) || graft_type_dtype(value->details->declared);
}

static void check_cut(graft_patch *patch, const graft_value *value)
{
    if (value->state != LIVE)
        patch_mistake(patch, "a staged value cannot be an input");
    else if (graft_node_is_kept(value->producer))
        patch_refuse(patch, "'%s' cannot be an input: %s has the keep mark", value->name,
                     graft_node_label(value->producer));
    else if (value->pinned)
        patch_refuse(patch, "'%s' cannot be an input: it is kept, or the model refers to it by name", value->name);
    else if (!has_type(value))
        patch_refuse(patch, "'%s' cannot be an input: its element type is not known", value->name);
}

static void check_inputs(graft_patch *patch, const GPtrArray *inputs)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < inputs->len; i++) {
        graft_value *value = inputs->pdata[i];
        if (!g_hash_table_add(listed, value))
            patch_refuse(patch, "'%s' is named twice as an input", value->name);
        if (!value->is_input)
            check_cut(patch, value);
    }
    g_autoptr(GHashTable) outputs = g_hash_table_new(NULL, NULL);
    for (guint i = 0; patch->edits->outputs && i < patch->edits->outputs->len; i++)
        g_hash_table_add(outputs, patch->edits->outputs->pdata[i]);
    for (guint i = 0; i < patch->graph->inputs->len; i++) {
        const graft_value *input = patch->graph->inputs->pdata[i];
        bool is_read = input->use_count || input->pinned || g_hash_table_contains(outputs, input);
        if (!g_hash_table_contains(listed, input) && !input->is_stored && (is_read || patch->nodes->len))
            patch_refuse(patch, "the input '%s' is still used", input->name);
    }
}

static void check_outputs(graft_patch *patch, const GPtrArray *outputs)
{
    if (!outputs->len)
        patch_refuse(patch, "a model needs an output");
    for (guint i = 0; i < outputs->len; i++) {
        const graft_value *value = outputs->pdata[i];
        if (!value->output_uses && !has_type(value))
            patch_refuse(patch, "'%s' cannot be an output: its element type is not known", value->name);
    }
}

void edits_check(struct commit *commit)
{
    graft_patch *patch = commit->patch;
    const struct edits *edits = patch->edits;
    if (patch->replacements->len || patch->dropped_nodes->len || patch->dropped_values->len ||
        patch->dropped_functions->len)
        patch_mistake(patch, "replacements and removals need a commit apart from edits of the interface");
    if (edits->inputs)
        check_inputs(patch, edits->inputs);
    if (edits->outputs) {
        check_outputs(patch, edits->outputs);
        commit_check_additions(commit, edits->outputs);
    }
    if (edits->renamed->len)
        edits_check_names(patch);
}

static void set_outputs(graft_graph *graph, const GPtrArray *outputs, GPtrArray *released)
{
    for (int i = 0; i < graph->sink->input_count; i++) {
        g_ptr_array_add(released, graph->sink->inputs[i].value);
        use_set(&graph->sink->inputs[i], NULL);
    }
    graph_set_output_count(graph, (int)outputs->len);
    for (guint i = 0; i < outputs->len; i++)
        use_set(&graph->sink->inputs[i], outputs->pdata[i]);
}

/* Returns the input that takes the value's place. The value itself may live on as one of several results. */
static graft_value *cut(graft_value *value, GHashTable *named)
{
    graft_value *input = value_new(value->graph, value->name);
    input->state = LIVE;
    input->is_input = true;
    value_declare(input, declaration_for(value, named, TRUST_NOTHING)); /* here a stale hint would become a fact */
    value_take_aliases(input, value);
    value_edit(input)->origin = g_steal_pointer(&value_edit(value)->origin);
    value->name = name_new(value->graph->model, value->name);
    value->original = false;
    while (value->first_use)
        use_set(value->first_use, input);
    return input;
}

static void set_inputs(graft_graph *graph, GPtrArray *inputs, GPtrArray *released)
{
    g_autoptr(GHashTable) named = named_input_dims(graph->model);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < inputs->len; i++) {
        graft_value *value = inputs->pdata[i];
        g_hash_table_add(listed, value);
        if (!value->is_input) {
            inputs->pdata[i] = cut(value, named);
            g_ptr_array_add(released, value);
        }
    }
    for (guint i = 0; i < graph->inputs->len; i++) {
        graft_value *input = graph->inputs->pdata[i];
        if (g_hash_table_contains(listed, input))
            continue;
        input->is_input = false;
        input->type = input->stored ? NULL : input->details->declared; /* a constant's is taken from its tensor */
        g_ptr_array_add(released, input);
    }
    g_ptr_array_set_size(graph->inputs, 0);
    g_ptr_array_extend(graph->inputs, inputs, NULL, NULL);
}

static void add_inputs(graft_graph *graph, GPtrArray *added)
{
    for (guint i = 0; i < added->len; i++) {
        graft_value *input = added->pdata[i];
        input->state = LIVE;
        g_ptr_array_add(graph->inputs, input);
    }
    g_ptr_array_set_size(added, 0);
}

static void strip(graft_model *model, char **kept_keys)
{
    GPtrArray *entries = model->metadata;
    guint kept = 0;
    for (guint i = 0; i < entries->len; i += 2)
        if (g_strv_contains((const char *const *)kept_keys, entries->pdata[i])) {
            entries->pdata[kept++] = entries->pdata[i];
            entries->pdata[kept++] = entries->pdata[i + 1];
        }
    g_ptr_array_set_size(entries, (int)kept);
    model->is_stripped = true;
}

static void apply(struct commit *commit)
{
    graft_patch *patch = commit->patch;
    const struct edits *edits = patch->edits;
    graft_model *model = patch->graph->model;
    g_autoptr(GPtrArray) released = g_ptr_array_new();
    if (model->commits++ == 0)
        names_prepare(model);
    bool has_new_ports = edits->inputs || edits->outputs || edits->added->len;
    for (guint i = 0; i < edits->added->len; i++)
        ((graft_value *)edits->added->pdata[i])->name = name_new(model, "input");
    if (edits->outputs) {
        commit_apply_additions(commit);
        set_outputs(patch->graph, edits->outputs, released);
    }
    if (edits->renamed->len)
        edits_give_names(patch);
    if (edits->inputs)
        set_inputs(patch->graph, edits->inputs, released);
    add_inputs(patch->graph, edits->added);
    remove_if_unused(patch, released);
    for (guint i = 0; i < edits->expendable->len; i++)
        ((graft_value *)edits->expendable->pdata[i])->is_expendable = true;
    if (edits->kept_keys)
        strip(model, edits->kept_keys);
    model->declares_all |= edits->declares_all;
    if (has_new_ports)
        model_infer_now(model);
    if (has_new_ports || g_hash_table_size(edits->types)) {
        declarations_update(model);
        model->has_new_interface = true;
    }
}

bool edits_apply(struct commit *commit)
{
    graft_patch *patch = commit->patch;
    if (patch->match->run->promise != GRAFT_PROMISE_CHANGES_MODEL)
        edits_declare_proven(patch);
    else if (g_hash_table_size(patch->edits->types))
        edits_declare(patch);
    if (!patch_is_sound(patch))
        return false;
    apply(commit);
    return true;
}

static void warn_of_missing_rank(const graft_value *port, const char *role, GPtrArray *warnings)
{
    if (graft_type_kind(port->details->declared) == GRAFT_KIND_TENSOR && graft_type_rank(port->details->declared) < 0)
        g_ptr_array_add(warnings,
                        g_strdup_printf("the %s '%s' is declared without a shape, since its rank is not known; "
                                        "runtimes accept that, but a strict checker does not",
                                        role, port->name));
}

void rewriting_finish(graft_model *model, GPtrArray *warnings)
{
    if (!model->commits)
        return;
    GPtrArray *inputs = model->main->inputs;
    guint kept = 0;
    for (guint i = 0; i < inputs->len; i++) {
        graft_value *input = inputs->pdata[i];
        if (!input->is_expendable || input->use_count || input->pinned) {
            inputs->pdata[kept++] = input;
            continue;
        }
        input->is_input = false;
        value_remove(input);
        model->has_new_interface = true;
    }
    g_ptr_array_set_size(inputs, (int)kept);
    declarations_correct(model, warnings);
    if (model->declares_all)
        declarations_complete(model);
    for (guint i = 0; model->has_new_interface && i < inputs->len; i++)
        warn_of_missing_rank(inputs->pdata[i], "input", warnings);
    for (int i = 0; model->has_new_interface && i < graft_graph_output_count(model->main); i++)
        warn_of_missing_rank(graft_graph_output(model->main, i), "output", warnings);
}
