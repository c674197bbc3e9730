/* What a node makes of a unit of rounding in its inputs, and whether runtimes agree on its own rounding. */
#include "core/ir/infer/rounding.h"

#include "core/ir/eval/instance.h"

#include <float.h>
#include <math.h>

/* A number with no more significant bits than this is one that a person chose. */
enum { ROUND_BITS = 8 };

/* An op that no plugin defines shows that it decides something by giving integers. */
static bool is_unknown_decision(const graft_node *node)
{
    if (!node || node->definition || node->details->function || node->details->body_count)
        return false;
    const graft_value *result = graft_node_output(node, 0);
    return result && !graft_value_may_be_float(result);
}

enum sensitivity sensitivity_of(const graft_node *node)
{
    if (is_unknown_decision(node))
        return THRESHOLD;
    if (graft_node_has_trait(node, GRAFT_OP_THRESHOLD))
        return graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) ? QUANTIZER : THRESHOLD;
    return graft_node_has_trait(node, GRAFT_OP_STEP) || (node && node->step_inputs) ? STEP : SMOOTH;
}

enum sensitivity input_sensitivity(const graft_node *node, int input)
{
    bool is_spared = node->step_inputs && (input >= MOST_STEP_INPUTS || !(node->step_inputs >> input & 1));
    return is_spared ? SMOOTH : sensitivity_of(node);
}

static bool has_few_bits(double number)
{
    int exponent;
    double digits = ldexp(frexp(number, &exponent), ROUND_BITS);
    return digits == trunc(digits);
}

struct weight_survey {
    double magnitude;
    bool has_negative, has_positive, has_several_magnitudes, has_long_fraction;
};

static bool may_be_hand_made(double weight, void *data)
{
    struct weight_survey *survey = data;
    survey->magnitude = survey->magnitude ? survey->magnitude : fabs(weight);
    survey->has_negative |= weight < 0;
    survey->has_positive |= weight > 0;
    survey->has_several_magnitudes |= weight != 0 && fabs(weight) != survey->magnitude;
    survey->has_long_fraction |= !has_few_bits(weight);
    return !(survey->has_negative && survey->has_positive && survey->has_several_magnitudes &&
             survey->has_long_fraction);
}

/* A sum with trained weights meets a tie only by chance. Filters for averages, edges and counts meet them all the time.
 * Weights that come out of a quantizer are trained ones. */
static bool has_trained_weights(const graft_node *node)
{
    for (int i = 0; i < MIN(node->input_count, 2); i++) {
        const graft_value *operand = node->inputs[i].value;
        const graft_tensor *weights = graft_value_stored(operand) ? operand->stored : graft_value_constant(operand);
        if (weights && !graft_tensor_all(weights, may_be_hand_made, &(struct weight_survey){0}))
            return true;
        if (i == 1 && graft_node_has_trait(graft_value_producer(operand), GRAFT_OP_QUANTIZATION))
            return true;
    }
    return false;
}

bool keeps_ties(const graft_node *node)
{
    if (graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM))
        return !has_trained_weights(node);
    return graft_node_has_trait(node, GRAFT_OP_KEEPS_TIES) || graft_node_has_trait(node, GRAFT_OP_MOVES_DATA);
}

bool leaves_no_ties(const graft_node *node)
{
    return graft_value_may_be_float(graft_node_input(node, 0)) &&
           graft_value_may_be_float(graft_node_output(node, 0)) && sensitivity_of(node) == SMOOTH && !keeps_ties(node);
}

static bool is_round(double number, void *unused)
{
    (void)unused;
    return has_few_bits(number) || (number == trunc(number) && fabs(number) <= 1 << FLT_MANT_DIG);
}

bool node_approximates(const graft_node *node, const graft_tensor *result)
{
    bool is_exact_on_round_numbers =
        graft_node_has_trait(node, GRAFT_OP_APPROXIMATES) || graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM);
    if (!graft_dtype_is_float(graft_tensor_dtype(result)) || (!is_exact_on_round_numbers && !leaves_no_ties(node)) ||
        has_trained_weights(node))
        return false;
    for (int i = 0; is_exact_on_round_numbers && i < node->input_count; i++) {
        const graft_value *input = node->inputs[i].value;
        if (graft_value_may_be_float(input) && !graft_tensor_all(graft_value_known(input), is_round, NULL))
            return true;
    }
    return !is_exact_on_round_numbers || !graft_tensor_all(result, is_round, NULL);
}

static bool is_approximate(const graft_node *node, int input)
{
    return node->inputs[input].value && node->inputs[input].value->is_approximate;
}

void note_approximation(graft_value *output)
{
    const graft_node *node = output->producer;
    output->is_approximate = false;
    if (!output->known || !graft_value_may_be_float(output))
        return;
    for (int i = 0; i < node->input_count; i++)
        if (is_approximate(node, i) && input_sensitivity(node, i) == SMOOTH)
            output->is_approximate = true;
    output->is_approximate = output->is_approximate || node_approximates(node, output->known);
}

/* Each element is moved by more than runtimes differ. Near zero that is an absolute amount, since terms may cancel. */
static graft_tensor *nudged(const graft_tensor *tensor, int direction)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    double share = graft_dtype_bits(dtype) > 16 ? 0x1p-17 : 0x1p-7;
    int64_t count = graft_tensor_count(tensor);
    g_autofree double *numbers = g_new(double, count + 1);
    for (int64_t i = 0; i < count; i++) {
        double number = graft_tensor_float(tensor, i);
        numbers[i] = isfinite(number) ? number + direction * share * MAX(fabs(number), 1) : number;
    }
    return graft_tensor_new(dtype, graft_tensor_shape(tensor), GRAFT_FLOAT64, numbers);
}

static bool survives_nudge(const graft_node *node, int input, int direction, graft_tensor *const *results)
{
    g_autofree graft_tensor **others = g_new0(graft_tensor *, node->output_count);
    graft_tensor *moved = nudged(node->inputs[input].value->known, direction);
    g_autofree char *failure = node_fold_with(node, input, moved, others);
    bool is_same = moved && !failure;
    for (int i = 0; i < node->output_count; i++) {
        is_same = is_same && (!results[i] || graft_tensor_equal(results[i], others[i]));
        g_clear_pointer(&others[i], graft_tensor_release);
    }
    g_clear_pointer(&moved, graft_tensor_release);
    return is_same;
}

static bool decides_on_approximation(const graft_node *node, int input)
{
    return is_approximate(node, input) && input_sensitivity(node, input) != SMOOTH;
}

bool reads_approximation(const graft_node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (decides_on_approximation(node, i))
            return true;
    return false;
}

bool hinges_on_rounding(const graft_node *node, graft_tensor *const *results)
{
    for (int i = 0; i < node->input_count; i++)
        if (decides_on_approximation(node, i) &&
            !(survives_nudge(node, i, -1, results) && survives_nudge(node, i, 1, results)))
            return true;
    return false;
}
