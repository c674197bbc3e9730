/* New types for inputs, and what they mean for all that the model declares. */
#include "core/ir/infer/infer.h"
#include "core/rewrite/edit/edit.h"

#include <string.h>

GHashTable *named_input_dims(const graft_model *model)
{
    GHashTable *named = g_hash_table_new(NULL, NULL);
    for (guint i = model->main->inputs->len; i-- > 0;) {
        const graft_value *input = model->main->inputs->pdata[i];
        const graft_type *type = graft_value_declared_type(input);
        for (int axis = 0; axis < graft_type_rank(type); axis++)
            if (graft_dim_form_of(graft_type_dims(type)[axis]) == GRAFT_DIM_INPUT)
                g_hash_table_insert(named, (void *)graft_value_dim(input, axis).expr,
                                    (void *)graft_type_dims(type)[axis].expr);
    }
    return named;
}

graft_dim if_declarable(graft_dim dim, bool contained, const void *named)
{
    (void)contained;
    if (graft_dim_is_static(dim))
        return dim;
    graft_dim name = {.expr = g_hash_table_lookup((GHashTable *)named, dim.expr)};
    /* A declaration proves nothing, so axes of one name may broadcast to that name. */
    if (!name.expr && graft_dim_form_of(dim) == GRAFT_DIM_BROADCAST) {
        graft_dim a = if_declarable(graft_dim_operand(dim, 0), false, named);
        return graft_dim_equal(a, if_declarable(graft_dim_operand(dim, 1), false, named)) ? a : graft_dim_unknown();
    }
    return name.expr ? name : graft_dim_unknown();
}

static graft_dim if_trusted(graft_dim dim, bool contained, const void *data)
{
    (void)contained;
    enum trust trust = *(const enum trust *)data;
    return trust == TRUST_ALL || (trust == TRUST_NUMBERS && graft_dim_is_static(dim)) ? dim : graft_dim_unknown();
}

/* What is proven, with its gaps filled from what was declared. */
static const graft_type *merged(const graft_model *model, const graft_type *proven, const graft_type *declared)
{
    graft_kind kind = graft_type_kind(proven);
    if (!kind)
        return declared;
    if (kind != graft_type_kind(declared))
        declared = NULL;
    graft_dtype dtype = graft_type_dtype(proven) ? graft_type_dtype(proven) : graft_type_dtype(declared);
    if (kind != GRAFT_KIND_TENSOR)
        return graft_type_container(model, kind, dtype,
                                    merged(model, graft_type_element(proven), graft_type_element(declared)));
    int rank = graft_type_rank(proven);
    if (rank < 0)
        return graft_type_tensor(model, dtype, graft_type_rank(declared), graft_type_dims(declared));
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        dims[axis] = graft_type_dims(proven)[axis];
        if (graft_dim_is_unknown(dims[axis]) && graft_type_rank(declared) == rank)
            dims[axis] = graft_type_dims(declared)[axis];
    }
    return graft_type_tensor(model, dtype, rank, dims);
}

const graft_type *declaration_for(const graft_value *value, GHashTable *named, enum trust trust)
{
    const graft_model *model = value->graph->model;
    return merged(model, type_map_dims(model, graft_value_type(value), if_declarable, named),
                  type_map_dims(model, value->details->declared, if_trusted, &trust));
}

/* The model's inputs, and the ports of an unknown op's body, are typed by their declarations alone. */
static bool is_typed_by_declaration(const graft_value *value)
{
    return (value->is_input && !value->graph->owner) || value_is_named_port(value);
}

void declarations_update(graft_model *model)
{
    g_autoptr(GHashTable) named = named_input_dims(model);
    g_autoptr(GPtrArray) values = values_under_main(model);
    for (guint i = 0; i < values->len; i++) {
        graft_value *value = values->pdata[i];
        if (!is_typed_by_declaration(value) &&
            (value->details->declared || (value->output_uses && !value->graph->owner)))
            value_declare(value, declaration_for(value, named, TRUST_ALL));
    }
}

/* Whether the element type, the rank or a fixed extent that the value declares is proven wrong. */
static bool is_misdeclared(const graft_value *value)
{
    const graft_model *model = value->graph->model;
    const graft_type *proven = graft_value_type(value);
    if (!types_clash(value->details->declared, proven) || is_typed_by_declaration(value))
        return false;
    const enum trust numbers = TRUST_NUMBERS;
    return types_clash(type_map_dims(model, value->details->declared, if_trusted, &numbers),
                       type_map_dims(model, proven, if_trusted, &numbers));
}

void declarations_correct(graft_model *model, GPtrArray *warnings)
{
    g_autoptr(GHashTable) named = named_input_dims(model);
    g_autoptr(GPtrArray) values = values_under_main(model);
    for (guint i = 0; i < values->len; i++) {
        graft_value *value = values->pdata[i];
        if (!value->details->declared || !is_misdeclared(value))
            continue;
        const graft_type *corrected = declaration_for(value, named, TRUST_ALL);
        if (value->output_uses && value->graph == model->main)
            g_ptr_array_add(
                warnings,
                g_strdup_printf("the output '%s' was declared as %s, but is %s; the declaration is corrected",
                                value->name, graft_type_text(value->details->declared), graft_type_text(corrected)));
        value_declare(value, corrected);
        model->has_new_interface = true;
    }
}

static enum trust trust_after(const graft_type *was, const graft_type *is)
{
    if (graft_type_kind(was) != graft_type_kind(is) || graft_type_element(was) != graft_type_element(is))
        return TRUST_NOTHING;
    if (graft_type_rank(was) != graft_type_rank(is))
        return graft_type_rank(was) < 0 ? TRUST_NUMBERS : TRUST_NOTHING;
    enum trust trust = TRUST_ALL;
    for (int axis = 0; axis < graft_type_rank(was); axis++) {
        graft_dim old = graft_type_dims(was)[axis];
        if (memcmp(&old, &graft_type_dims(is)[axis], sizeof old) != 0)
            trust = MIN(trust, graft_dim_is_static(old) ? TRUST_NOTHING : TRUST_NUMBERS);
    }
    return trust;
}

static void note_faults(const graft_graph *graph, GHashTable *faulty)
{
    FOR_EACH_NODE(node, graph) {
        if (node->details->fault)
            g_hash_table_add(faulty, node);
        for (int i = 0; i < node->details->body_count; i++)
            note_faults(node->details->bodies[i], faulty);
        if (node->details->expansion)
            note_faults(node->details->expansion, faulty);
    }
}

/* A branch may well be invalid for shapes with which it is not taken, so only a fault in all of them counts. */
static const graft_node *first_new_fault(const graft_graph *graph, GHashTable *faulty)
{
    FOR_EACH_NODE(node, graph) {
        if (node->details->fault && !g_hash_table_contains(faulty, node))
            return node;
        const graft_node *inner = node->details->expansion ? first_new_fault(node->details->expansion, faulty) : NULL;
        for (int i = 0; i < node->details->body_count && (i == 0 || inner); i++)
            inner = first_new_fault(node->details->bodies[i], faulty);
        if (inner)
            return inner;
    }
    return NULL;
}

static enum trust check_declarations(graft_patch *patch)
{
    enum trust trust = TRUST_ALL;
    for (guint i = 0; i < patch->graph->inputs->len; i++) {
        const graft_value *input = patch->graph->inputs->pdata[i];
        const graft_type *type = g_hash_table_lookup(patch->edits->types, input);
        const graft_type *stored = input->stored ? type_of_tensor(patch->graph->model, input->stored) : NULL;
        if (types_clash(type, stored))
            patch_refuse(patch, "'%s' cannot be %s, since its default is %s", input->name, graft_type_text(type),
                         graft_type_text(stored));
        if (type)
            trust = MIN(trust, trust_after(input->details->declared, type));
    }
    return trust;
}

void edits_declare(graft_patch *patch)
{
    graft_model *model = patch->graph->model;
    enum trust trust = check_declarations(patch);
    if (!patch_is_sound(patch))
        return;
    g_autoptr(GHashTable) faulty = g_hash_table_new(NULL, NULL);
    note_faults(model->main, faulty);
    g_autoptr(GPtrArray) values = values_under_main(model);
    g_autofree const graft_type **before = g_new(const graft_type *, values->len);
    for (guint i = 0; i < values->len; i++) {
        graft_value *value = values->pdata[i];
        const graft_type *given = g_hash_table_lookup(patch->edits->types, value);
        before[i] = value->details->declared;
        value->has_final_extents |= given && graft_type_dtype(given) == graft_type_dtype(value->details->declared);
        if (given)
            value_declare(value, given);
        else if (!is_typed_by_declaration(value)) /* inference takes hints from these */
            value_declare(value, type_map_dims(model, value->details->declared, if_trusted, &trust));
    }
    model_infer_now(model);
    const graft_node *node = first_new_fault(model->main, faulty);
    model->unknown_attr.node = NULL;
    if (!node)
        return;
    patch_refuse(patch, "the graph cannot take these inputs: %s: %s", graft_node_label(node), node->details->fault);
    for (guint i = 0; i < values->len; i++)
        value_declare(values->pdata[i], before[i]);
    model_infer_now(model);
}

void edits_declare_proven(graft_patch *patch)
{
    GHashTableIter types;
    g_hash_table_iter_init(&types, patch->edits->types);
    for (void *output, *type; patch_is_sound(patch) && g_hash_table_iter_next(&types, &output, &type);) {
        value_declare(output, type);
        g_hash_table_iter_remove(&types);
    }
}
