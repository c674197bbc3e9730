#include "core/host/verify/perturb.h"

#include "core/base/tensor/tensor.h"
#include "core/host/verify/compare.h"
#include "core/ir/eval/finite.h"
#include "core/ir/infer/rounding.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK = 256, UNITS = 4, MANY_WEIGHTS = 4096, MOST_SCANNED = 1 << 24 };
/* A pattern's `~0.7071` accepts a constant that is this far from the one that the replacement stands for. */
#define LITERAL_ERROR 2e-5

struct perturber {
    struct perturbation *settings;
    enum side side;
    uint64_t tensors_made;
    guint decisions_replayed;
};

struct jitter {
    double unit; /* of rounding */
    double relative, absolute, highest;
    double bias; /* relative, and the same for all elements */
    bool is_result;
    bool flushes;   /* subnormal floats to 0 */
    int round_bits; /* numbers with no more significant bits stay as they are; 0 if none do */
};

static bool is_round(double number, int bits)
{
    bool is_moderate = number == 0 || (fabs(number) >= 0x1p-8 && fabs(number) <= 0x1p16);
    return is_moderate && bits_of(number) << (64 - DBL_MANT_DIG + bits) == 0;
}

static inline double jittered(const struct jitter *jitter, double number, double moved)
{
    /* What has overflowed lies anywhere between the largest number and infinity. */
    if (!isfinite(number))
        return isinf(number) && jitter->is_result ? copysign(jitter->highest, number) : number;
    if (jitter->flushes && fabs(number) < FLT_MIN)
        return 0;
    return jitter->round_bits && is_round(number, jitter->round_bits) ? number : moved;
}

/* Moves a whole block in vectors, and then looks at each element only if some may be exceptions. */
GRAFT_PER_CPU static void jitter_block(struct jitter jitter, uint64_t seed, const double *restrict numbers,
                                       double *restrict moved)
{
    int16_t draws[BLOCK];
    for (uint64_t i = 0; i < BLOCK; i += 4) {
        uint64_t bits = scramble(seed + i);
        memcpy(draws + i, &bits, sizeof bits);
    }
    uint64_t exponents = 0, fraction = jitter.round_bits ? (UINT64_C(1) << (DBL_MANT_DIG - jitter.round_bits)) - 1 : 0;
    uint64_t fractions = 0;
    for (int i = 0; i < BLOCK; i++) {
        double unit = (draws[i] + 0.5) * 0x1p-15;
        double magnitude = fabs(fabs(numbers[i]) * (1 + jitter.relative * unit + jitter.bias) + jitter.absolute * unit);
        moved[i] = copysign(MIN(magnitude, jitter.highest), numbers[i]);
        /* The sign is set by a carry from NaN or infinity, and by a borrow from a round number. */
        exponents |= bits_of(fabs(numbers[i])) + bits_of(DBL_MIN);
        fractions |= (bits_of(numbers[i]) & fraction) - 1;
    }
    bool has_exceptions = exponents >> 63 || jitter.flushes || (jitter.round_bits && fractions >> 63);
    for (int i = 0; has_exceptions && i < BLOCK; i++)
        moved[i] = jittered(&jitter, numbers[i], moved[i]);
}

/* The new side gets no coarser a unit than the old one has, so that it cannot excuse a loss of precision. */
static struct jitter jitter_for(const struct perturber *perturber, graft_dtype dtype, bool is_result)
{
    double epsilon = graft_dtype_epsilon(dtype);
    const struct survey *survey = perturber->settings->survey;
    double unit = MAX(MIN(epsilon, survey->epsilon), FLT_EPSILON); /* that of attributes */
    int round_bits = epsilon > FLT_EPSILON ? 4 : 12;
    /* Over many nodes the errors average out, so less margin does, unless a single decision has to change. */
    bool averages = survey->node_count > MOST_LOCAL_NODES && !survey->has_decisions;
    return (struct jitter){.unit = unit,
                           .relative = averages ? unit : UNITS * unit,
                           .absolute = UNITS * epsilon * graft_dtype_smallest_normal(dtype),
                           .highest = graft_dtype_highest(dtype),
                           .is_result = is_result,
                           .round_bits = perturber->settings->mode == KEEP_TIES ? round_bits : 0};
}

/* Equal constants round alike, so along a chain their errors add up where others only drift. This is a share of a
 * unit that depends on the constant and the run alone; 0 if the value is no constant. */
static double bias_of(const struct perturber *perturber, const graft_value *value, const struct jitter *jitter)
{
    const graft_tensor *constant = graft_value_constant(value);
    if (!graft_dtype_is_float(graft_tensor_dtype(constant)) || graft_tensor_count(constant) == 0)
        return 0;
    uint64_t bits = scramble(perturber->settings->seed + bits_of(graft_tensor_float(constant, 0)));
    return jitter->unit / 2 * signed_unit(bits);
}

static bool is_rounded(const graft_tensor *tensor)
{
    return graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR && dtype_rounds(graft_tensor_dtype(tensor)) &&
           graft_tensor_count(tensor) > 0;
}

/* NULL if it is too large, or cannot be read. It is not lazy, since a chain of such tensors would have no bound. */
static graft_tensor *perturbed(struct perturber *perturber, const graft_tensor *tensor, const struct jitter *jitter)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    size_t size = graft_dtype_size(dtype);
    g_autofree char *elements = (uint64_t)count <= KERNEL_BYTE_LIMIT / size ? g_try_malloc_n(count, size) : NULL;
    const char *exact = tensor_memory(tensor) ? tensor_memory(tensor) : elements;
    if (!elements || (exact == elements && !graft_tensor_read(tensor, 0, count, dtype, elements)))
        return NULL;
    uint64_t seed = scramble(perturber->settings->seed + ++perturber->tensors_made);
    double numbers[BLOCK] = {0}, moved[BLOCK];
    for (int64_t first = 0; first < count; first += BLOCK) {
        int64_t length = MIN(count - first, BLOCK);
        graft_dtype_convert(dtype, exact + first * size, GRAFT_FLOAT64, numbers, length);
        jitter_block(*jitter, seed + (uint64_t)first, numbers, moved);
        graft_dtype_convert(GRAFT_FLOAT64, moved, dtype, elements + first * size, length);
    }
    return tensor_new_adopting(dtype, graft_tensor_shape(tensor), g_steal_pointer(&elements));
}

/* Of the two factors of a product, it is enough to perturb the smaller. */
static bool is_larger_factor(const graft_node *node, const graft_tensor *const *inputs, int input)
{
    if (input > 1 || node->input_count < 2 || !graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM))
        return false;
    return graft_tensor_count(inputs[input]) > MAX(graft_tensor_count(inputs[1 - input]), MANY_WEIGHTS);
}

/* OpenVINO reads a layer's subnormal weights as 0, and so does ONNX Runtime on request. No result can rest on them. */
static bool has_subnormal_weights(const graft_node *node, const graft_tensor *tensor, int input)
{
    return graft_tensor_dtype(tensor) == GRAFT_FLOAT32 && graft_value_constant(node->inputs[input].value) &&
           !graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE) && tensor_magnitudes(tensor).smallest < FLT_MIN;
}

static graft_tensor *perturbed_operand(struct perturber *perturber, const graft_node *node,
                                       const graft_tensor *const *inputs, int input)
{
    const graft_tensor *tensor = inputs[input];
    bool is_decisive = input_sensitivity(node, input) > QUANTIZER;
    if (!is_rounded(tensor) || is_decisive)
        return graft_tensor_retain(tensor);
    struct jitter jitter = jitter_for(perturber, graft_tensor_dtype(tensor), false);
    jitter.flushes = perturber->side == OLD_SIDE && has_subnormal_weights(node, tensor, input);
    if (!jitter.flushes && is_larger_factor(node, inputs, input))
        return graft_tensor_retain(tensor);
    jitter.bias = bias_of(perturber, node->inputs[input].value, &jitter);
    /* A power of a negative number needs a whole exponent. */
    if (input > 0 && graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE | GRAFT_OP_APPROXIMATES))
        jitter.round_bits = 8;
    bool may_be_literal = perturber->settings->survey->node_count <= MOST_LOCAL_NODES &&
                          graft_tensor_count(tensor) == 1 && graft_value_constant(node->inputs[input].value) &&
                          !is_round(graft_tensor_float(tensor, 0), 8);
    if (may_be_literal)
        jitter.relative = MAX(jitter.relative, LITERAL_ERROR / 2);
    return perturbed(perturber, tensor, &jitter);
}

static char *exhaust(struct evaluation *evaluation)
{
    evaluation->is_exhausted = true;
    return g_strdup("it is too large to perturb");
}

static char *perturb_results(struct perturber *perturber, const graft_node *node, struct evaluation *evaluation,
                             graft_tensor **outputs)
{
    bool is_complete = true;
    for (int i = 0; i < node->output_count; i++) {
        graft_tensor *exact = outputs[i];
        if (!is_rounded(exact))
            continue;
        struct jitter jitter = jitter_for(perturber, graft_tensor_dtype(exact), true);
        if (!graft_node_has_trait(node, GRAFT_OP_KEEPS_TIES) && !graft_node_has_trait(node, GRAFT_OP_WEIGHTED_SUM))
            jitter.round_bits = 0; /* its round results are rounded too */
        /* Adding one constant again and again also rounds the sums alike. Only the original is excused for that. */
        for (int k = 0; perturber->side == OLD_SIDE && k < node->input_count; k++)
            jitter.bias += bias_of(perturber, node->inputs[k].value, &jitter) / 2;
        outputs[i] = perturbed(perturber, exact, &jitter);
        is_complete &= outputs[i] != NULL;
        graft_tensor_release(exact);
    }
    for (int i = 0; !is_complete && i < node->output_count; i++)
        g_clear_pointer(&outputs[i], graft_tensor_release);
    return is_complete ? NULL : exhaust(evaluation);
}

/* A lazy tensor may have billions of elements, of which a sample must do. */
static bool are_finite(const graft_tensor *const *tensors, int count)
{
    for (int i = 0; i < count; i++) {
        bool is_huge = graft_tensor_count(tensors[i]) > MOST_SCANNED;
        if (!(is_huge ? tensor_magnitudes(tensors[i]).is_finite : tensor_is_finite(tensors[i])))
            return false;
    }
    return true;
}

static void note_overflow(struct perturber *perturber, const graft_node *node, const graft_tensor *const *inputs,
                          graft_tensor **outputs)
{
    perturber->settings->has_overflowed |=
        !are_finite((const graft_tensor *const *)outputs, node->output_count) && are_finite(inputs, node->input_count);
}

static char *run_arithmetic(struct perturber *perturber, const graft_node *node, const graft_tensor *const *inputs,
                            struct evaluation *evaluation, graft_tensor **outputs)
{
    g_autoptr(GPtrArray) operands = tensor_array_new((guint)node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        operands->pdata[i] = perturbed_operand(perturber, node, inputs, i);
        if (inputs[i] && !operands->pdata[i])
            return exhaust(evaluation);
    }
    char *failure = node_run(node, (const graft_tensor *const *)operands->pdata, evaluation, outputs);
    /* A norm that is spelled out divides by what has overflowed, and so gives a finite result that means nothing. */
    if (!failure && (perturber->side == NEW_SIDE || perturber->settings->survey->hides_intermediates))
        note_overflow(perturber, node, inputs, outputs);
    return failure ? failure : perturb_results(perturber, node, evaluation, outputs);
}

/* A quantizer that gives floats computes each level from its limits, and so rounds at their magnitude. */
static graft_tensor *replayed(struct perturber *perturber, const graft_node *node, const graft_tensor *const *inputs,
                              const graft_tensor *result)
{
    if (!graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) || !is_rounded(result))
        return graft_tensor_retain(result);
    struct jitter jitter = jitter_for(perturber, graft_tensor_dtype(result), true);
    for (int i = 1; i < node->input_count; i++)
        if (graft_value_constant(node->inputs[i].value))
            jitter.absolute = MAX(jitter.absolute, jitter.relative * tensor_magnitudes(inputs[i]).largest);
    graft_tensor *levels = perturbed(perturber, result, &jitter);
    return levels ? levels : graft_tensor_retain(result);
}

static char *run_decision(struct perturber *perturber, const graft_node *node, const graft_tensor *const *inputs,
                          struct evaluation *evaluation, graft_tensor **outputs)
{
    GPtrArray *decisions = perturber->settings->decisions;
    if (perturber->settings->mode == REPLAY_DECISIONS) {
        if (perturber->decisions_replayed + (guint)node->output_count > decisions->len)
            return g_strdup("it was not recorded");
        for (int i = 0; i < node->output_count; i++)
            outputs[i] = replayed(perturber, node, inputs, decisions->pdata[perturber->decisions_replayed++]);
        return NULL;
    }
    if (perturber->settings->mode == KEEP_TIES && graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
        return run_arithmetic(perturber, node, inputs, evaluation, outputs);
    char *failure = node_run(node, inputs, evaluation, outputs);
    for (int i = 0; perturber->settings->mode == RECORD_DECISIONS && i < node->output_count; i++)
        g_ptr_array_add(decisions, graft_tensor_retain(outputs[i]));
    return failure;
}

static char *run_node(const graft_node *node, const graft_tensor *const *inputs, struct evaluation *evaluation,
                      graft_tensor **outputs)
{
    struct perturber *perturber = evaluation->data;
    if (perturber->settings->survey->has_decisions && node_decides(node))
        return run_decision(perturber, node, inputs, evaluation, outputs);
    if (node->details->body_count || graft_node_has_trait(node, GRAFT_OP_MOVES_DATA) ||
        !graft_value_may_be_float(graft_node_output(node, 0)))
        return node_run(node, inputs, evaluation, outputs);
    if (perturber->settings->mode != RECORD_DECISIONS)
        return run_arithmetic(perturber, node, inputs, evaluation, outputs);
    char *failure = node_run(node, inputs, evaluation, outputs);
    note_overflow(perturber, node, inputs, outputs);
    return failure;
}

GPtrArray *run_perturbed(const struct region *region, enum side side, const GPtrArray *inputs,
                         struct perturbation *perturbation)
{
    struct perturber perturber = {.settings = perturbation, .side = side};
    struct evaluation evaluation = {.allows_disputes = true, .run = run_node, .data = &perturber};
    GPtrArray *results = NULL;
    g_free(region_run(region, side, inputs, &evaluation, &results));
    g_free(evaluation.dispute);
    perturbation->is_exhausted |= evaluation.is_exhausted;
    return results;
}
