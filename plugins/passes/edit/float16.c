/* Computes and stores in float16 what the model does in float32. Inputs and outputs keep their types.
 *
 * A node stays in float32 if the model itself shows that it meets numbers which float16 cannot hold. Such a risk starts
 * at a constant or an op, and is followed through the ops that hand it on. What depends on the data alone is not seen:
 * that is what the block list is for. */
#include "precision.h"

#include <math.h>

enum {
    TOO_LARGE = 1 << 0, /* such as a mask of -3e38, and the scores that it is added to */
    TOO_SMALL = 1 << 1, /* not zero, but all below the normal numbers */
    GUARDED = 1 << 2,   /* a divisor in the making: a sum of squares, or what only an epsilon keeps from zero */
    COUNTED = 1 << 3,   /* made of integers alone, as sizes and positions are; float16 skips some from 2049 on */
    ASSESSED = 1 << 4,
};

enum { MOST_SETTING_ELEMENTS = 1024 };

static bool note_magnitude(double element, void *data)
{
    double *largest = data;
    if (fabs(element) > *largest && isfinite(element))
        *largest = fabs(element);
    return true;
}

static unsigned risks_of_tensor(const graft_tensor *tensor)
{
    double largest = 0;
    if (graft_tensor_dtype(tensor) == GRAFT_FLOAT32)
        graft_tensor_all(tensor, note_magnitude, &largest);
    if (largest > graft_dtype_highest(GRAFT_FLOAT16))
        return TOO_LARGE;
    return largest > 0 && largest < graft_dtype_smallest_normal(GRAFT_FLOAT16) ? TOO_SMALL : 0;
}

static unsigned risks_of(GHashTable *risks, const graft_value *value)
{
    if (graft_value_dtype(value) != GRAFT_FLOAT32)
        return 0;
    unsigned found = GPOINTER_TO_UINT(g_hash_table_lookup(risks, value));
    if (found & ASSESSED)
        return found & ~(unsigned)ASSESSED;
    found |= risks_of_tensor(graft_value_stored(value) ? graft_value_stored(value) : graft_value_known(value));
    const graft_graph *graph = graft_value_graph(value);
    for (int i = 0; graft_value_is_input(value) && i < graft_node_input_count(graft_graph_owner(graph)); i++)
        if (graft_graph_input(graph, i) == value)
            found |= risks_of(risks, graft_node_input(graft_graph_owner(graph), i)) & TOO_LARGE;
    g_hash_table_insert(risks, (void *)value, GUINT_TO_POINTER(found | ASSESSED));
    return found;
}

/* Kernels apply small attributes such as epsilon in float32, so only large ones count. */
static unsigned risks_of_attrs(const graft_node *node)
{
    unsigned found = 0;
    const graft_attr *attr;
    for (int i = 0; (attr = graft_node_attr_at(node, i)); i++) {
        graft_floats numbers = graft_attr_floats(attr);
        double largest = 0;
        for (int64_t k = 0; k < numbers.count; k++)
            note_magnitude(numbers.items[k], &largest);
        found |= largest > graft_dtype_highest(GRAFT_FLOAT16) ? TOO_LARGE : 0;
        if (graft_node_is(node, "ConstantOfShape"))
            found |= risks_of_tensor(graft_attr_tensor(attr, 0));
    }
    return found;
}

static bool moves(const graft_node *node)
{
    return graft_node_has_trait(node, GRAFT_OP_MOVES_DATA) ||
           graft_node_is(node, "Where|Trilu|Pad|Cast|CastLike|ConstantOfShape");
}

/* A bias that rounds to zero is lost in the sum anyway. A single number there is an epsilon. */
static bool is_bias(const graft_node *node, int input)
{
    if (graft_node_is(node, "Add|Sub"))
        return graft_tensor_count(graft_value_known(graft_node_input(node, input))) > 1;
    return input == 2 && graft_node_is(node, "Conv|ConvTranspose|Gemm|LayerNormalization");
}

static bool squares_for_sum(const graft_node *node)
{
    bool squares = graft_node_is(node, "Pow")
                       ? all_equal_to(graft_node_input(node, 1), 2)
                       : graft_node_is(node, "Mul") && graft_node_input(node, 0) == graft_node_input(node, 1);
    return squares && is_read_by(graft_node_output(node, 0), "ReduceMean|ReduceSum");
}

/* All its float inputs are counted or are small constants; or it makes floats of integers. */
static bool only_counts(GHashTable *risks, const graft_node *node)
{
    graft_dtype first = graft_value_dtype(graft_node_input(node, 0));
    if (graft_node_is(node, "Cast|CastLike") && graft_dtype_is_integer(first))
        return graft_dtype_bits(first) > 8;
    bool counts = graft_node_is(node, "Range");
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        const graft_tensor *known = graft_value_known(input);
        if (risks_of(risks, input) & COUNTED)
            counts = true;
        else if (graft_value_dtype(input) == GRAFT_FLOAT32 &&
                 (!known || graft_tensor_count(known) > MOST_SETTING_ELEMENTS))
            return false;
    }
    return counts && !graft_node_is(node, "Conv|ConvTranspose|Gemm");
}

static bool refines_divisor(const graft_node *node)
{
    return moves(node) || graft_node_is(node, "Add|Max|Clip|Sqrt|Pow|Reciprocal|ReduceMean|ReduceSum");
}

static unsigned risks_handed_on(const graft_node *node, unsigned met)
{
    unsigned handed = moves(node) ? met & (TOO_LARGE | TOO_SMALL) : 0;
    if (graft_node_is(node, "Add|Sub|Sum|Mul|Neg|Abs|Min|Max"))
        handed |= met & TOO_LARGE;
    if (squares_for_sum(node) || (met & GUARDED && refines_divisor(node)) ||
        (met & TOO_SMALL && graft_node_is(node, "Add|Max|Clip")))
        handed |= GUARDED;
    return handed;
}

/* A body's last outputs are its node's. */
static void hand_on(GHashTable *risks, const graft_node *node, unsigned handed)
{
    for (int i = 0, count = graft_node_output_count(node); i < count; i++) {
        unsigned found = handed;
        const graft_graph *body;
        for (int k = 0; (body = graft_node_body(node, k)); k++)
            found |= risks_of(risks, graft_graph_output(body, graft_graph_output_count(body) - count + i)) & TOO_LARGE;
        if (found)
            g_hash_table_insert(risks, (void *)graft_node_output(node, i), GUINT_TO_POINTER(found));
    }
}

static const char *why_not_float16(const graft_node *node, void *data)
{
    GHashTable *risks = data;
    unsigned met = risks_of_attrs(node);
    bool is_quantized = false;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        met |= risks_of(risks, input) & ~(is_bias(node, i) ? (unsigned)TOO_SMALL : 0);
        is_quantized |= graft_node_has_trait(graft_value_producer(input), GRAFT_OP_QUANTIZATION);
    }
    unsigned handed = risks_handed_on(node, met) | (only_counts(risks, node) ? COUNTED : 0);
    hand_on(risks, node, handed);
    if (met & TOO_LARGE)
        return "it meets numbers above the range of float16";
    if (met & TOO_SMALL)
        return "it meets numbers below the range of float16";
    if (handed & GUARDED || (met & GUARDED && graft_node_is(node, "Div|Mul|Log")))
        return "a sum of squares or an epsilon could leave the range of float16";
    if (handed & COUNTED || (met & COUNTED && graft_node_is(node, "Div")))
        return "it computes with integers, which float16 holds only up to 2048";
    return is_quantized ? "it is part of a quantization scheme" : NULL;
}

static graft_outcome to_float16(graft_match *match, graft_patch *patch)
{
    g_autoptr(GHashTable) risks = g_hash_table_new(NULL, NULL);
    return change_precision(match, patch, &(struct precision){GRAFT_FLOAT32, GRAFT_FLOAT16, why_not_float16, risks});
}

GRAFT_PASS_PLUGIN("float16", .summary = "Computes and stores float32 as float16; inputs and outputs stay",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL, .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_LAST,
                  .options = precision_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, to_float16)))
