#include <graft/kit/values.h>
#include <graft/plugin.h>
#include <string.h>

static graft_draft *draft_cast(graft_patch *patch, const graft_value *value, graft_dtype dtype)
{
    graft_draft *cast = KIT_DRAFT(patch, "Cast", value);
    graft_draft_set_int(cast, "to", dtype);
    return cast;
}

const graft_value *kit_output_or_fold(graft_draft *draft, const graft_value *operand)
{
    return graft_value_constant(operand) ? graft_draft_fold(draft, 0) : graft_draft_output(draft, 0);
}

/* The older Softmax and its kin take all axes from `axis` on as one. The older RoiAlign shifts no pixels. */
static bool has_changed_meaning(const graft_graph *graph, const char *op)
{
    int64_t opset = graft_graph_opset(graph, "");
    if (strcmp(op, "Softmax") == 0 || strcmp(op, "LogSoftmax") == 0 || strcmp(op, "Hardmax") == 0)
        return opset < 13;
    return strcmp(op, "RoiAlign") == 0 && opset < 16;
}

static bool may_fold(const graft_graph *graph, const char *op)
{
    uint32_t traits = graft_host_op_traits(graft_model_host(graft_graph_model(graph)), op);
    return (traits & GRAFT_OP_HAS_KERNEL) && !(traits & (GRAFT_OP_RANDOM | GRAFT_OP_QUANTIZATION));
}

/* From opset 18 on, a Split into equal parts must say how many. */
static graft_draft *complete_split(graft_patch *patch, graft_draft *draft, int count)
{
    const graft_node *split = graft_value_producer(graft_draft_output(draft, 0));
    if (graft_node_version(split) < 18 || graft_node_has(split, "split") || graft_node_has(split, "num_outputs"))
        return draft;
    graft_draft *counted = graft_patch_copy(patch, split);
    graft_draft_set_int(counted, "num_outputs", count);
    return counted;
}

void kit_outputs_or_folds(graft_match *match, graft_patch *patch, graft_draft *draft, const char *op,
                          bool reads_constants, const graft_value **outputs, int count)
{
    const graft_graph *graph = graft_match_graph(match);
    bool folds = reads_constants && may_fold(graph, op);
    /* A new draft is folded by the newest definition, and a copy of a node by that of the model's opset. */
    if (folds && has_changed_meaning(graph, op))
        draft = graft_patch_copy(patch, graft_value_producer(graft_draft_output(draft, 0)));
    if (!folds && strcmp(op, "Split") == 0)
        draft = complete_split(patch, draft, count);
    for (int i = 0; i < count; i++)
        outputs[i] = folds ? graft_draft_fold(draft, i) : graft_draft_output(draft, i);
}

const graft_value *kit_cast(graft_patch *patch, const graft_value *value, graft_dtype dtype)
{
    if (!value || graft_value_dtype(value) == dtype)
        return value;
    return kit_output_or_fold(draft_cast(patch, value, dtype), value);
}

const graft_value *kit_widen(graft_patch *patch, const graft_value *value)
{
    return kit_cast(patch, value, GRAFT_FLOAT64);
}

const graft_value *kit_round_like(graft_patch *patch, const graft_value *value, const graft_value *like)
{
    return kit_cast(patch, value, graft_value_dtype(like));
}

const graft_value *kit_wide_scalar(graft_patch *patch, double number)
{
    return graft_patch_tensor(patch, GRAFT_FLOAT64, (graft_ints){0}, GRAFT_FLOAT64, &number);
}

const graft_value *kit_wide_vector(graft_patch *patch, graft_floats numbers)
{
    return graft_patch_tensor(patch, GRAFT_FLOAT64, (graft_ints){&numbers.count, 1}, GRAFT_FLOAT64, numbers.items);
}

const graft_value *kit_with_number(graft_patch *patch, const char *op, const graft_value *value, double number)
{
    return graft_patch_binary(patch, op, value, graft_patch_scalar_like(patch, value, number));
}

const graft_value *kit_where(graft_patch *patch, const graft_value *condition, const graft_value *a,
                             const graft_value *b)
{
    graft_draft *where = KIT_DRAFT(patch, "Where", condition, a, b);
    return graft_value_constant(a) && graft_value_constant(b) ? kit_output_or_fold(where, condition)
                                                              : graft_draft_output(where, 0);
}

const graft_value *kit_cast_node(graft_patch *patch, const graft_value *value, graft_dtype dtype)
{
    return graft_draft_output(draft_cast(patch, value, dtype), 0);
}

const graft_value *kit_at_least_float(graft_patch *patch, const graft_value *value)
{
    return graft_dtype_bits(graft_value_dtype(value)) == 16 ? kit_cast(patch, value, GRAFT_FLOAT32) : value;
}

const graft_value *kit_cast_node_for(graft_patch *patch, const graft_node *cast_like)
{
    graft_dtype dtype = graft_value_dtype(graft_node_output(cast_like, 0));
    graft_draft *cast = draft_cast(patch, graft_node_input(cast_like, 0), dtype);
    for (int i = 0; graft_node_attr_at(cast_like, i); i++) {
        const graft_attr *attr = graft_node_attr_at(cast_like, i);
        graft_draft_set_attr(cast, graft_attr_name(attr), attr);
    }
    return graft_draft_output(cast, 0);
}

static bool is_cast_of_constant(const graft_value *value)
{
    const graft_node *cast = graft_value_producer(value);
    return graft_node_is(cast, "Cast") && graft_value_constant(graft_node_input(cast, 0));
}

bool kit_has_constant_inputs(const graft_node *node)
{
    for (int index = 0; index < graft_node_input_count(node); index++) {
        const graft_value *input = graft_node_input(node, index);
        if (input && !graft_value_constant(input) && !is_cast_of_constant(input))
            return false;
    }
    return true;
}

const graft_value *kit_fold_cast(graft_patch *patch, const graft_value *value)
{
    if (graft_value_constant(value))
        return value;
    if (!is_cast_of_constant(value))
        return NULL;
    return graft_draft_fold(graft_patch_copy(patch, graft_value_producer(value)), 0);
}

const graft_value *kit_fold_node(graft_patch *patch, const graft_node *node)
{
    graft_draft *copy = graft_patch_copy(patch, node);
    for (int index = 0; index < graft_node_input_count(node); index++)
        graft_draft_set_input(copy, index, kit_fold_cast(patch, graft_node_input(node, index)));
    return graft_draft_fold(copy, 0);
}
