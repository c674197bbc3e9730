#include "uses.h"

#include "ranges.h"

/* Above this, the rounding of a number is no longer small beside 1: it shows in a sine, or once a shift is taken off.
 */
#define MOST_PRECISE_MAGNITUDE 16.0

/* How far back from a value the nodes stay in float32. Each includes those before it. */
enum reach {
    REACH_NONE,
    REACH_EXACT,       /* only if no layer comes before the value: its numbers are exact, and no weights are at stake */
    REACH_TO_LAYER,    /* up to the result of a layer, which is an ordinary activation */
    REACH_FIRST_LAYER, /* and that layer, if it reads exact numbers, as a change of coordinates does */
    REACH_LAST_LAYER,  /* and that layer in any case, since its result may be too small for float16 */
    REACH_ALL,         /* through all layers, since the smallest error in the value becomes a large one */
};

struct need {
    enum reach reach;
    const char *reason;
};

static const struct need for_exactness = {REACH_EXACT, "it computes exact values for a node that stays"};
static const struct need for_range = {REACH_TO_LAYER, "its result meets a constant that float16 cannot hold"};
static const struct need for_mask = {REACH_TO_LAYER, "its result is an exponent, which may hold a mask"};
static const struct need for_dot_product = {REACH_TO_LAYER, "its result goes into a sum of products"};
static const struct need for_root = {REACH_TO_LAYER, "a root is taken of its result"};
static const struct need for_choice = {REACH_TO_LAYER, "its result decides something discrete"};
static const struct need for_coordinates = {REACH_TO_LAYER, "its result serves as coordinates"};
static const struct need for_quantizer = {REACH_TO_LAYER, "it is part of a quantization scheme"};
static const struct need for_unknown = {REACH_TO_LAYER, "graft does not know what its result serves for"};
static const struct need for_state = {REACH_TO_LAYER, "a loop carries its result from step to step"};
static const struct need for_step = {REACH_FIRST_LAYER, "its result decides something discrete"};
static const struct need for_scale = {REACH_FIRST_LAYER, "its result serves as the scale of codes"};
static const struct need for_angle = {REACH_FIRST_LAYER, "its result serves as an angle"};
static const struct need for_division = {REACH_LAST_LAYER, "its result goes into a quotient or a logarithm"};
static const struct need for_phase = {REACH_ALL, "its result goes into an angle of many turns"};
static const struct need for_size = {REACH_ALL, "its result decides the size of a tensor"};

struct analysis {
    GHashTable *ranges;
    GHashTable *needs;   /* by value */
    GHashTable *reasons; /* by node */
    bool changed;
};

static struct range input_range(const struct analysis *analysis, const graft_node *node, int input)
{
    return range_of(analysis->ranges, graft_node_input(node, input));
}

static struct need need_of(const struct analysis *analysis, const graft_value *value)
{
    const struct need *need = g_hash_table_lookup(analysis->needs, value);
    return need ? *need : (struct need){0};
}

static void add_need(struct analysis *analysis, const graft_value *value, struct need need)
{
    if (!value || need.reach <= need_of(analysis, value).reach)
        return;
    if (need.reach == REACH_EXACT && range_of(analysis->ranges, value).origin == FROM_LAYERS)
        return;
    g_hash_table_insert(analysis->needs, (void *)value, g_memdup2(&need, sizeof need));
    analysis->changed = true;
}

static struct need at_most(struct need need, enum reach reach)
{
    return (struct need){MIN(need.reach, reach), need.reason};
}

/* Why a node stays, whatever its result serves for */

/* Tiny weights beside ordinary ones, and a tiny term beside an ordinary one, are lost in the sum anyway. A single
 * number is an epsilon. */
static bool loses_small_numbers(const struct analysis *analysis, const struct flow_step *step, int input)
{
    struct range range = input_range(analysis, step->node, input);
    if (step->role == ROLE_ADD)
        return is_too_small(range) && graft_tensor_count(tensor_of(graft_node_input(step->node, input))) == 1;
    if (is_layer(step->role))
        return is_too_small(range) && input < 2;
    return is_too_small(range) || (range.flags & RANGE_TINY_PARTS && step->role != ROLE_MOVE);
}

static kit_refusal check_operand(const struct analysis *analysis, const struct flow_step *step, int input)
{
    struct range range = input_range(analysis, step->node, input);
    if (!is_data_operand(step->node, step->role, input) ||
        !graft_value_may_be_float(graft_node_input(step->node, input)))
        return NULL;
    if (range.flags & RANGE_QUANTIZED)
        return "it is part of a quantization scheme";
    if (range.flags & RANGE_COUNTED)
        return "it computes with integers, which float16 holds only up to 2048";
    if (is_too_large(range))
        return "it meets numbers that may be too large for float16";
    if (loses_small_numbers(analysis, step, input))
        return "it meets numbers that are too small for float16";
    if (step->role == ROLE_ADD && range.origin == FROM_CONSTANTS && range.typical > MOST_PRECISE_MAGNITUDE)
        return "it adds a large offset";
    if (range.flags & RANGE_STATISTIC && !is_layer(step->role) && step->role != ROLE_MOVE)
        return "it computes with the result of a reduction";
    return NULL;
}

static kit_refusal check_ranges(const struct analysis *analysis, const struct flow_step *step)
{
    for (int i = 0; i < graft_node_input_count(step->node); i++) {
        kit_refusal reason = check_operand(analysis, step, i);
        if (reason)
            return reason;
    }
    struct range attrs = range_of_attrs(step->node);
    if (is_too_large(attrs) || attrs.flags & RANGE_TINY_PARTS)
        return "it has an attribute that float16 cannot hold";
    const graft_value *output = graft_node_output(step->node, 0);
    struct range result = range_of(analysis->ranges, graft_value_may_be_float(output) ? output : NULL);
    if (result.flags & RANGE_COUNTED)
        return "it computes with integers, which float16 holds only up to 2048";
    if (is_too_large(result))
        return "its result may be too large for float16";
    return is_too_small(result) ? "its result is too small for float16" : NULL;
}

/* The mask of an attention op, if it is of floats that come at run time; otherwise NULL. */
static const graft_value *variable_mask(const graft_node *node)
{
    static const char *const names[] = {"attn_mask", "attention_bias", "mask"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const graft_value *mask = graft_node_operand(node, names[i]);
        if (graft_value_may_be_float(mask) && !graft_value_known(mask))
            return mask;
    }
    return NULL;
}

/* Such as a corner of a box. */
static bool is_part_of_input(const struct analysis *analysis, const graft_node *node, int input)
{
    const graft_node *producer = graft_value_producer(graft_node_input(node, input));
    return input_range(analysis, node, input).origin == FROM_INPUTS &&
           (!producer || graft_node_has_trait(producer, GRAFT_OP_MOVES_DATA));
}

static kit_refusal check_op(const struct analysis *analysis, const struct flow_step *step)
{
    const graft_node *node = step->node;
    switch (step->role) {
    case ROLE_SUM:
    case ROLE_SUM_OF_SQUARES:
    case ROLE_MEAN:
    case ROLE_RUNNING_SUM:
    case ROLE_NORMALIZE:
        return "it accumulates or normalizes";
    case ROLE_POWER:
    case ROLE_GROW:
    case ROLE_SOFTMAX:
    case ROLE_LOGARITHM:
        return "it takes a power or a logarithm";
    case ROLE_DIVIDE:
        return tensor_of(graft_node_input(node, 1)) ? NULL : "it divides by a computed value";
    case ROLE_ADD:
        if (graft_node_is(node, "Sub") && is_part_of_input(analysis, node, 0) && is_part_of_input(analysis, node, 1))
            return "it takes the difference of inputs, which may be close";
        return NULL;
    case ROLE_ANGLE:
        return "it reads an angle";
    case ROLE_STEP:
    case ROLE_SELECT:
        return "it decides something discrete";
    case ROLE_SAMPLE:
        return "it reads coordinates";
    case ROLE_ATTENTION:
        return variable_mask(node) ? "it adds a mask" : NULL;
    case ROLE_QUANTIZE:
        return "it is part of a quantization scheme";
    case ROLE_FLOAT32_ONLY:
        return "runtimes lack the op for float16";
    case ROLE_UNKNOWN:
        return "graft does not know what it does to numbers";
    default:
        return NULL;
    }
}

/* What a node needs of its operands */

static struct need need_of_divisor(struct range divisor)
{
    if (divisor.flags & RANGE_STATISTIC)
        return for_exactness;
    return is_safe_divisor(divisor) ? at_most(for_division, REACH_TO_LAYER) : for_division;
}

static struct need need_of_base(struct range base, double exponent)
{
    if (exponent < 0)
        return need_of_divisor(base);
    return exponent < 1 && !(base.flags & RANGE_STATISTIC) ? for_root : for_exactness;
}

/* In a dot product, as in a sum of squares, the outliers of both factors may meet. */
static struct need need_of_terms(const struct analysis *analysis, const graft_value *terms)
{
    const graft_node *product = graft_value_producer(terms);
    if (!graft_node_is(product, "Mul") || graft_node_input(product, 0) == graft_node_input(product, 1))
        return for_exactness;
    struct range worst = {.peak = input_range(analysis, product, 0).peak * input_range(analysis, product, 1).peak};
    return is_too_large(worst) ? for_dot_product : for_exactness;
}

static struct need need_of_operand(const struct analysis *analysis, const struct flow_step *step, int input)
{
    const graft_node *node = step->node;
    struct range range = input_range(analysis, node, input);
    if (is_size_operand(node, input))
        return for_size;
    if (!graft_value_may_be_float(graft_node_input(node, input)))
        return (struct need){0};
    switch (step->role) {
    case ROLE_DIVIDE:
        /* The dividend has the divisor's need: two numbers that float16 loses have an ordinary quotient. */
        return tensor_of(graft_node_input(node, 1)) ? (struct need){0}
                                                    : need_of_divisor(input_range(analysis, node, 1));
    case ROLE_SUM:
    case ROLE_MEAN:
        return need_of_terms(analysis, graft_node_input(node, input));
    case ROLE_LOGARITHM:
        return need_of_divisor(range);
    case ROLE_POWER:
        return need_of_base(range, exponent_of(node));
    case ROLE_GROW:
    case ROLE_SOFTMAX:
        return for_mask;
    case ROLE_ATTENTION:
        return graft_node_input(node, input) == variable_mask(node) ? for_mask : (struct need){0};
    case ROLE_ANGLE:
        return range.typical > MOST_PRECISE_MAGNITUDE ? for_phase : for_angle;
    case ROLE_STEP:
        return for_step;
    case ROLE_SELECT:
        return for_choice;
    case ROLE_SAMPLE:
        return input > 0 ? for_coordinates : (struct need){0};
    case ROLE_QUANTIZE:
        return input > 0 ? for_scale : for_quantizer;
    case ROLE_MULTIPLY:
        return input_range(analysis, node, 1 - input).flags & RANGE_QUANTIZED ? for_scale : (struct need){0};
    case ROLE_UNKNOWN:
        return for_unknown;
    default:
        return (struct need){0};
    }
}

/* An extreme factor or shift shows that the other operands are extreme too. */
static bool has_unfit_constant(const struct analysis *analysis, const struct flow_step *step)
{
    for (int i = 0; i < graft_node_input_count(step->node); i++)
        if (input_range(analysis, step->node, i).origin == FROM_CONSTANTS && check_operand(analysis, step, i))
            return true;
    return false;
}

/* What later nodes need of a node */

/* The outcome of a comparison is as exact as the comparison's own need makes it. So a network that ends in a threshold
 * keeps its layers in float16, although the number of results depends on them. */
static struct need need_of_results(const struct analysis *analysis, const struct flow_step *step)
{
    struct need most = {0};
    for (int i = 0; i < graft_node_output_count(step->node); i++) {
        const graft_value *output = graft_node_output(step->node, i);
        bool is_outcome =
            graft_value_dtype(output) == GRAFT_BOOL || (step->role == ROLE_SELECT && !graft_value_may_be_float(output));
        if (!is_outcome && need_of(analysis, output).reach > most.reach)
            most = need_of(analysis, output);
    }
    return most;
}

static bool reaches_layer(const struct analysis *analysis, const graft_node *layer, enum reach reach)
{
    if (reach >= REACH_LAST_LAYER || range_of(analysis->ranges, graft_node_output(layer, 0)).origin != FROM_LAYERS)
        return true;
    /* The Add of a mask or of an offset may have become part of a Gemm. */
    enum origin addend = graft_node_is(layer, "Gemm") ? input_range(analysis, layer, 2).origin : FROM_CONSTANTS;
    if (addend == FROM_INTEGERS || addend == FROM_INPUTS)
        return true;
    for (int i = 0; i < graft_node_input_count(layer); i++)
        if (input_range(analysis, layer, i).origin == FROM_LAYERS)
            return false;
    return reach == REACH_FIRST_LAYER;
}

/* What is left of a need on the way from a node's result to its operands. */
static struct need passed_on(const struct analysis *analysis, const struct flow_step *step, struct need need)
{
    /* Which boxes a detector picks is a matter of thresholds already, so their sizes cannot be promised either. */
    bool picks = graft_node_is(step->node, "Gather|GatherElements|GatherND") &&
                 input_range(analysis, step->node, 1).flags & RANGE_BEST;
    if (need.reach == REACH_ALL)
        return picks && need.reason == for_size.reason ? at_most(need, REACH_TO_LAYER) : need;
    if (is_layer(step->role))
        return at_most(need, REACH_TO_LAYER);
    /* These make small results from operands that are not small. */
    bool rescales = graft_node_is(step->node, "Sigmoid|HardSigmoid") || step->role == ROLE_GROW ||
                    step->role == ROLE_SOFTMAX || step->role == ROLE_NORMALIZE;
    return rescales ? at_most(need, REACH_TO_LAYER) : need;
}

static void visit_node(struct analysis *analysis, const struct flow_step *step)
{
    const graft_node *node = step->node;
    struct need need = need_of_results(analysis, step);
    if (need.reach && is_layer(step->role) && !reaches_layer(analysis, node, need.reach))
        need = (struct need){0};
    kit_refusal reason = check_op(analysis, step);
    reason = reason ? reason : check_ranges(analysis, step);
    reason = reason ? reason : need.reason;
    if (reason)
        g_hash_table_insert(analysis->reasons, (void *)node, (void *)reason);

    struct need passed = passed_on(analysis, step, need);
    bool is_extreme = step->role != ROLE_NORMALIZE && has_unfit_constant(analysis, step);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        add_need(analysis, input, need_of_operand(analysis, step, i));
        if (!reason || !is_data_operand(node, step->role, i))
            continue;
        add_need(analysis, input, passed);
        add_need(analysis, input, is_extreme && !is_layer(step->role) ? for_range : for_exactness);
    }
}

/* A link from a body's result to the same body's input closes a loop. */
static void visit_link(struct analysis *analysis, const struct flow_step *link)
{
    add_need(analysis, link->from, need_of(analysis, link->to));
    if (graft_value_is_input(link->to) && graft_value_graph(link->to) == graft_value_graph(link->from))
        add_need(analysis, link->from, for_state);
}

GHashTable *find_float32_nodes(const graft_graph *main_graph)
{
    g_autoptr(GArray) flow = list_flow(main_graph);
    g_autoptr(GHashTable) ranges = estimate_ranges(flow);
    g_autoptr(GHashTable) needs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct analysis analysis = {ranges, needs, g_hash_table_new(NULL, NULL), true};
    while (analysis.changed) {
        analysis.changed = false;
        for (guint i = flow->len; i-- > 0;) {
            const struct flow_step *step = &g_array_index(flow, struct flow_step, i);
            if (!step->node)
                visit_link(&analysis, step);
            else if (step->role == ROLE_NESTED && is_size_operand(step->node, 0))
                add_need(&analysis, graft_node_input(step->node, 0), for_size);
            else if (step->role != ROLE_NESTED && step->role != ROLE_SHAPE)
                visit_node(&analysis, step);
        }
    }
    return analysis.reasons;
}
