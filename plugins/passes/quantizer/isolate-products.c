/* Respells what follows a product with quantized weights, where that would cost it its integer kernel in ONNX Runtime:
 *
 *   Relu(p)            = Max(p, 0)
 *   Clip(p, low, high) = -Clip(-p, -high, -low)
 *   QuantizeLinear(p)  = QuantizeLinear(Max(p, -256 * scale))
 *
 * The runtime takes such a node for a part of the product, and then fuses nothing unless all of the product's result
 * goes into quantizers. The product may have its bias in an Add. Needs a target with that runtime's kernels. */
#include "layer.h"

#include <math.h>

#define PRODUCT_OF_CODES "MatMul|Gemm<...>(_, DequantizeLinear<...>(...):shared, ...)"
#define PRODUCT_OR_SUM PRODUCT_OF_CODES ":shared | Add(" PRODUCT_OF_CODES ", _):shared"

static bool is_only_quantized(const graft_value *value)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (!graft_node_is(graft_use_node(use), "QuantizeLinear"))
            return false;
    return true;
}

static kit_refusal check_product(graft_match *match, const graft_value *p)
{
    if (!has_kernels_of(match, "onnxruntime"))
        return "the target finds its kernels otherwise";
    return graft_dtype_is_float(graft_value_dtype(p)) ? NULL : "the product is of integers";
}

/* NaN if it is not known. */
static double limit_of(const graft_node *clip, const char *name, double fallback)
{
    if (!graft_node_knows(clip, name))
        return NAN;
    return graft_node_has(clip, name) ? graft_node_float(clip, name) : fallback;
}

static graft_outcome respell_activation(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    const graft_value *p = graft_node_input(node, 0);
    KIT_DECLINE_ON(match, check_product(match, p));
    bool is_quantized = is_only_quantized(graft_node_output(node, 0));
    int64_t uses = graft_value_use_count(p), readers = uses - graft_value_is_output(p);
    if (is_quantized ? uses == 1 : readers > 1)
        return graft_decline(match, "the product has its kernel");
    if (graft_node_is(node, "Relu"))
        return graft_patch_replace_root(patch, kit_with_number(patch, "Max", p, 0));
    double largest = graft_dtype_highest(graft_value_dtype(p));
    double low = limit_of(node, "min", -largest), high = limit_of(node, "max", largest);
    if (!(low <= high))
        return graft_decline(match, "its limits are not constants in order");
    graft_draft *clip = KIT_DRAFT(patch, "Clip", graft_patch_unary(patch, "Neg", p));
    graft_draft_set_operand(clip, "min", graft_patch_scalar_like(patch, p, -high));
    graft_draft_set_operand(clip, "max", graft_patch_scalar_like(patch, p, -low));
    return graft_patch_replace_root(patch, graft_patch_unary(patch, "Neg", graft_draft_output(clip, 0)));
}

static graft_outcome respell_quantizer(graft_match *match, graft_patch *patch)
{
    const graft_node *quantizer = graft_match_root(match);
    const graft_value *p = graft_node_input(quantizer, 0), *scale = graft_match_value(match, "scale");
    KIT_DECLINE_ON(match, check_product(match, p));
    if (is_only_quantized(p))
        return graft_decline(match, "the product has its kernel");
    if (graft_value_dtype(p) != GRAFT_FLOAT32 || graft_value_dtype(scale) != GRAFT_FLOAT32 ||
        graft_value_dtype(graft_node_output(quantizer, 0)) != GRAFT_UINT8 || graft_value_rank(scale) != 0 ||
        !kit_all_positive(scale))
        return graft_decline(match, "it has not one positive scale for unsigned bytes");
    /* Whatever the zero point is, this gives the lowest code. */
    const graft_value *floor = kit_with_number(patch, "Mul", scale, -(UINT8_STEPS + 1));
    graft_draft *copy = graft_patch_copy(patch, quantizer);
    graft_draft_set_input(copy, 0, graft_patch_binary(patch, "Max", p, floor));
    return graft_patch_replace_root(patch, graft_draft_output(copy, 0));
}

GRAFT_PASS_PLUGIN("isolate-products",
                  .summary = "Respells what would cost a quantized product its kernel in ONNX Runtime",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Relu|Clip(" PRODUCT_OR_SUM ", ...)", respell_activation),
                                       GRAFT_RULE("QuantizeLinear<...>(" PRODUCT_OR_SUM ", scale, ...)",
                                                  respell_quantizer)),
                  .run_after = GRAFT_NAMES("place-quantizers"))
