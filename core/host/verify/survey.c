#include "core/host/verify/survey.h"

#include "core/ir/infer/rounding.h"

#include <math.h>

/* The elements of a larger constant are weights, and not thresholds. */
enum { MOST_LANDMARKS_OF_A_CONSTANT = 8 };

struct surveyor {
    struct survey *survey;
    uint64_t seed, landmarks_met;
    GHashTable *functions; /* that have been visited */
};

bool dtype_rounds(graft_dtype dtype)
{
    return graft_dtype_is_float(dtype) && graft_dtype_bits(dtype) >= 16;
}

bool node_decides(const graft_node *node)
{
    if (node->details->body_count || node->details->function)
        return false;
    bool reads_floats = false, gives_codes = false, has_steps = false;
    for (int i = 0; i < node->input_count; i++) {
        const graft_value *input = node->inputs[i].value;
        if (!input)
            continue;
        reads_floats |= graft_value_may_be_float(input);
        /* An interpolation at fixed positions is plain arithmetic on its data. */
        bool is_fixed = i > 0 && (!input->producer || graft_value_constant(input));
        has_steps |= !is_fixed && input_sensitivity(node, i) != SMOOTH;
    }
    for (int i = 0; i < node->output_count; i++) {
        const graft_value *output = node->outputs[i];
        gives_codes |= graft_value_dtype(output) && !dtype_rounds(graft_value_dtype(output)) && !output->items;
    }
    return reads_floats && (gives_codes || has_steps);
}

/* Reservoir sampling, so that each has the same chance to be kept. */
static void add_landmark(struct surveyor *surveyor, struct landmark landmark)
{
    struct landmarks *landmarks = &surveyor->survey->landmarks;
    if (!isfinite(landmark.real) || landmark.real == 0)
        return;
    for (int i = 0; i < landmarks->count; i++)
        if (landmarks->items[i].real == landmark.real)
            return;
    uint64_t place = surveyor->landmarks_met++;
    if (place >= MOST_LANDMARKS)
        place = scramble(surveyor->seed + place) % (place + 1);
    else
        landmarks->count++;
    if (place < MOST_LANDMARKS)
        landmarks->items[place] = landmark;
}

static void add_real(struct surveyor *surveyor, double real)
{
    struct landmark landmark = {.real = real};
    graft_dtype_convert(GRAFT_FLOAT64, &real, GRAFT_INT64, &landmark.whole, 1);
    add_landmark(surveyor, landmark);
}

static void add_bound(struct survey *survey, int64_t number)
{
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    guint bits = g_bit_storage(magnitude);
    if (bits < G_N_ELEMENTS(survey->bounds))
        survey->bounds[bits] = MAX(survey->bounds[bits], (int64_t)magnitude);
}

static void visit_constant(struct surveyor *surveyor, const graft_tensor *constant, bool is_old)
{
    struct survey *survey = surveyor->survey;
    graft_dtype dtype = graft_tensor_dtype(constant);
    int64_t count = graft_tensor_count(constant);
    if (is_old && graft_dtype_is_float(dtype) && survey->node_count <= MOST_LOCAL_NODES &&
        !g_ptr_array_find(survey->constants, constant, NULL))
        g_ptr_array_add(survey->constants, (void *)constant);
    for (int64_t i = 0; count <= MOST_LANDMARKS_OF_A_CONSTANT && i < count; i++) {
        if (graft_dtype_is_float(dtype)) {
            add_real(surveyor, graft_tensor_float(constant, i));
        } else if (graft_dtype_is_integer(dtype)) {
            add_landmark(surveyor, (struct landmark){graft_tensor_float(constant, i), graft_tensor_int(constant, i)});
            add_bound(survey, graft_tensor_int(constant, i));
        }
    }
}

static void visit_attrs(struct surveyor *surveyor, const graft_node *node)
{
    for (int i = 0; i < node->attr_count; i++) {
        graft_floats floats = graft_attr_floats(node->attrs[i]);
        graft_ints ints = graft_attr_ints(node->attrs[i]);
        for (int64_t k = 0; k < MIN(floats.count, MOST_LANDMARKS_OF_A_CONSTANT); k++)
            add_real(surveyor, floats.items[k]);
        for (int64_t k = 0; k < MIN(ints.count, MOST_LANDMARKS_OF_A_CONSTANT); k++)
            add_bound(surveyor->survey, ints.items[k]);
    }
}

static void note_type(struct survey *survey, const graft_value *value)
{
    graft_dtype dtype = graft_value_dtype(value);
    if (!dtype_rounds(dtype))
        return;
    survey->epsilon = MAX(survey->epsilon, graft_dtype_epsilon(dtype));
    survey->highest = MIN(survey->highest, graft_dtype_highest(dtype));
}

static void note_old_node(struct survey *survey, const graft_node *node)
{
    survey->node_count++;
    survey->sums_products |= graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM);
    for (int i = 0; graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM) && i < node->input_count; i++)
        survey->weights += graft_tensor_count(graft_value_constant(node->inputs[i].value));
    for (int i = 0; i < node->output_count; i++)
        note_type(survey, node->outputs[i]);
    survey->hides_intermediates |= dtype_rounds(graft_value_dtype(graft_node_output(node, 0))) &&
                                   !node->details->function && !node->details->body_count &&
                                   !graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE) &&
                                   !graft_node_has_trait(node, GRAFT_OP_MOVES_DATA);
}

static void note_indices(struct survey *survey, const graft_node *node, graft_value *operand)
{
    graft_dtype dtype = graft_value_dtype(operand);
    if ((dtype != GRAFT_INT32 && dtype != GRAFT_INT64) || operand->items ||
        graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE))
        return;
    if (!survey->indexed)
        survey->indexed = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(survey->indexed, operand, node->inputs[0].value);
}

static void visit_node(struct surveyor *surveyor, const graft_node *node, bool is_old)
{
    struct survey *survey = surveyor->survey;
    if (is_old)
        note_old_node(survey, node);
    survey->computes |=
        !graft_node_has_trait(node, GRAFT_OP_MOVES_DATA) && !is_shape_operand(graft_node_output(node, 0));
    bool streams = graft_node_has_trait(node, GRAFT_OP_BY_RANGE) && !graft_node_has_trait(node, GRAFT_OP_BY_SLAB);
    survey->reads_whole |= !streams && !is_shape_operand(graft_node_output(node, 0));
    survey->has_decisions |= node_decides(node);
    visit_attrs(surveyor, node);
    for (int i = 0; i < node->input_count; i++) {
        const graft_tensor *constant = graft_value_constant(node->inputs[i].value);
        if (constant)
            visit_constant(surveyor, constant, is_old);
        else if (i > 0)
            note_indices(survey, node, node->inputs[i].value);
    }
    for (int i = 0; i < node->details->body_count; i++)
        FOR_EACH_NODE(inner, node->details->bodies[i])
            visit_node(surveyor, inner, is_old);
    if (node->details->function && node->details->expansion &&
        g_hash_table_add(surveyor->functions, node->details->function))
        FOR_EACH_NODE(inner, node->details->expansion)
            visit_node(surveyor, inner, is_old);
}

void survey_init(struct survey *survey, const struct region *region, uint64_t seed)
{
    *survey = (struct survey){.constants = g_ptr_array_new(), .highest = INFINITY};
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    struct surveyor surveyor = {.survey = survey, .seed = seed, .functions = functions};
    for (guint i = 0; i < region->inputs->len; i++)
        note_type(survey, region->inputs->pdata[i]);
    for (guint i = 0; i < region->nodes->len; i++) {
        const graft_node *node = region->nodes->pdata[i];
        visit_node(&surveyor, node, region_had_node(region, node));
    }
    if (survey->node_count > MOST_LOCAL_NODES)
        g_ptr_array_set_size(survey->constants, 0);
}

bool is_layer(const struct survey *survey)
{
    return survey->sums_products && survey->node_count <= MOST_LOCAL_NODES;
}

void survey_clear(struct survey *survey)
{
    g_clear_pointer(&survey->indexed, g_hash_table_unref);
    g_ptr_array_unref(survey->constants);
}
