/* Puts quantized weights into the form that an integer kernel takes: a DequantizeLinear of a [K, N] matrix, which one
 * product reads as it is.
 *
 *   Transpose(DQ(w))        = DQ(Transpose(w))
 *   Gemm<transB=1>(x, DQ(w)) = Gemm(x, DQ(Transpose(w)))
 *   Reshape(DQ(w [N, G, B])) = DQ(w [N, G * B]), in blocks of B; likewise for [N * G, B] and [G, B, N]
 *   Cast<float>(DQ(w, s))   = DQ(w, Cast<float>(s))
 *
 * Each product also gets a scale of its own, and a MatMulNBits that sets no accuracy_level gets 4. The graph computes
 * the same, but such a kernel rounds its other operand to 8 bits, which moves results by about 0.5%. Needs constant
 * codes, and another operand that is not quantized already. Up to four products that share weights each
 * get a copy. Codes that something else reads can only be transposed. */
#include <graft/kit/pass.h>

enum { INT8_ACCURACY = 4, MOST_STEPS = 3, MOST_COPIES = 4, FIRST_WITH_BLOCKS = 21 };

/* A DequantizeLinear that is still to be staged. */
struct weights {
    const graft_node *dequantize;
    const graft_value *operands[3]; /* codes, scale, and zero point or NULL */
    int64_t axis, block_size;
    bool is_transposed, is_reshaped;
};

/* Whether the operand has an element for each block, and so the codes' axes. */
static bool is_shaped(const struct weights *weights, int operand)
{
    return weights->operands[operand] && (operand == 0 || weights->block_size);
}

static void transpose(graft_patch *patch, struct weights *weights)
{
    for (int i = 0; i < 3; i++)
        if (is_shaped(weights, i))
            weights->operands[i] = graft_patch_unary(patch, "Transpose", weights->operands[i]);
    weights->axis = 1 - weights->axis;
    weights->is_transposed = !weights->is_transposed;
}

/* The axis that is one block, in that a scale holds for all of it and for no more; or -1. */
static int axis_of_group(const struct weights *weights, const graft_value *codes)
{
    int axis = (int)weights->axis;
    if (weights->block_size)
        return graft_dim_is(graft_value_dim(codes, axis), weights->block_size) ? axis : -1;
    return graft_value_rank(codes) == 2 && graft_node_version(weights->dequantize) >= FIRST_WITH_BLOCKS ? 1 - axis : -1;
}

/* A Reshape to a matrix, in whose rows or columns the groups then lie one after the other. */
static kit_refusal join_blocks(graft_patch *patch, struct weights *weights, const graft_value *result)
{
    const graft_value *codes = weights->operands[0];
    int64_t rows = graft_value_dim(result, 0).size, columns = graft_value_dim(result, 1).size;
    if (graft_value_rank(result) != 2 || rows < 1 || columns < 1)
        return "its Reshape gives no matrix";
    weights->is_reshaped = true;
    weights->operands[0] = kit_reshape(patch, codes, KIT_INTS(rows, columns));
    if (!weights->block_size && graft_dim_is(graft_value_count(weights->operands[1]), 1)) {
        weights->axis = 0;
        return NULL;
    }
    int axis = axis_of_group(weights, codes);
    int64_t size = graft_value_dim(codes, axis).size, stride = 1;
    for (int inner = axis + 1; inner < graft_value_rank(codes); inner++)
        stride *= graft_value_dim(codes, inner).size;
    bool is_in_rows = stride == 1 && columns % size == 0;
    if (axis < 0 || !(is_in_rows || stride == columns))
        return "its Reshape does not just join the blocks of each row or column";
    for (int i = 1; i < 3; i++)
        weights->operands[i] =
            kit_reshape(patch, weights->operands[i], is_in_rows ? KIT_INTS(rows, -1) : KIT_INTS(-1, columns));
    weights->axis = is_in_rows;
    weights->block_size = size;
    return NULL;
}

static kit_refusal absorb(graft_patch *patch, struct weights *weights, const graft_node *step)
{
    const graft_value *result = graft_node_output(step, 0);
    kit_permutation order;
    if (graft_node_is(step, "Reshape"))
        return join_blocks(patch, weights, result);
    if (graft_node_is(step, "Cast")) {
        weights->operands[1] = kit_round_like(patch, weights->operands[1], result);
        return graft_value_dtype(result) == GRAFT_FLOAT32 ? NULL : "its Cast would round the scale";
    }
    if (!kit_read_permutation(step, &order) || order.rank != 2 || kit_is_identity(&order))
        return "its Transpose is not that of a matrix";
    transpose(patch, weights);
    return NULL;
}

static kit_refusal read_weights(const graft_node *dequantize, struct weights *weights)
{
    if (!graft_node_is(dequantize, "DequantizeLinear") || graft_node_int(dequantize, "output_dtype"))
        return "its weights are not quantized";
    *weights = (struct weights){dequantize, .block_size = graft_node_int(dequantize, "block_size")};
    for (int i = 0; i < 3; i++) {
        weights->operands[i] = graft_node_input(dequantize, i);
        if (weights->operands[i] && !graft_value_constant(weights->operands[i]))
            return "its weights are not constant";
    }
    int64_t axis = graft_node_int(dequantize, "axis");
    weights->axis = axis < 0 ? axis + graft_value_rank(weights->operands[0]) : axis;
    return NULL;
}

/* A few products that share weights each get a copy, since the kernel takes no shared ones. */
static bool may_leave(const graft_value *weights, const graft_node *product)
{
    if (kit_only_reader(weights))
        return true;
    if (weights != graft_node_input(product, 1) || graft_value_use_count(weights) > MOST_COPIES)
        return false;
    for (const graft_use *use = graft_value_first_use(weights); use; use = graft_use_next(use))
        if (!graft_node_is(graft_use_node(use), "MatMul|Gemm") || graft_use_index(use) != 1)
            return false;
    return true;
}

/* Were another product to transpose the codes too, a runtime would merge the two and find them shared again. */
static bool can_share_codes(const struct weights *weights)
{
    const graft_value *codes = graft_node_input(weights->dequantize, 0);
    for (const graft_use *use = graft_value_first_use(codes); use; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        if (reader != weights->dequantize && graft_node_is(reader, "DequantizeLinear|Transpose"))
            return false;
    }
    return weights->is_transposed && !weights->is_reshaped;
}

/* Shared codes, such as those of a tied embedding, stay in the file once. A runtime transposes them as it loads it. */
static const graft_value *stage_operand(graft_patch *patch, const struct weights *weights, int operand)
{
    const graft_value *stored = graft_node_input(weights->dequantize, operand);
    if (graft_value_use_count(graft_node_input(weights->dequantize, 0)) == 1 || !is_shaped(weights, operand) ||
        graft_value_use_count(stored) == 1)
        return graft_patch_constant(patch, graft_value_constant(weights->operands[operand]));
    graft_draft *draft = KIT_DRAFT(patch, "Transpose", stored);
    graft_draft_set_ints(draft, "perm", KIT_INTS(1, 0));
    const graft_value *transposed = graft_draft_output(draft, 0);
    return operand == 1 ? kit_round_like(patch, transposed, weights->operands[1]) : transposed;
}

static const graft_value *stage_weights(graft_patch *patch, const struct weights *weights)
{
    graft_draft *draft = graft_patch_copy(patch, weights->dequantize);
    graft_draft_set_input_count(draft, weights->operands[2] ? 3 : 2);
    for (int i = 0; i < 3 && weights->operands[i]; i++)
        graft_draft_set_input(draft, i, stage_operand(patch, weights, i));
    if (weights->block_size || graft_value_rank(weights->operands[1]) == 1)
        graft_draft_set_int(draft, "axis", weights->axis);
    if (weights->block_size)
        graft_draft_set_int(draft, "block_size", weights->block_size);
    return graft_draft_output(draft, 0);
}

static bool is_quantized_next(const graft_value *y)
{
    const graft_node *reader = kit_only_reader(y);
    return kit_is_read_by(graft_node_is(reader, "Relu|Clip") ? graft_node_output(reader, 0) : y, "QuantizeLinear");
}

/* A runtime makes a Gemm of a product of matrices and the Add after it. */
static const graft_value *bias_of(const graft_node *product)
{
    const graft_value *y = graft_node_output(product, 0);
    const graft_node *sum = kit_only_reader(y);
    if (graft_node_is(product, "MatMul") && graft_value_rank(y) == 2 && graft_node_is(sum, "Add"))
        return graft_node_input(sum, graft_node_input(sum, 0) == y);
    return graft_node_input(product, 2);
}

static bool has_kernel(const graft_node *product, const graft_value *codes)
{
    graft_dtype dtype = graft_value_dtype(codes);
    const graft_value *y = graft_node_output(product, 0), *bias = bias_of(product);
    if (!graft_dtype_is_integer(dtype) || graft_dtype_bits(dtype) > 8 || is_quantized_next(y))
        return false;
    if (bias && (graft_value_rank(bias) != 1 || !graft_dim_equal(graft_value_dim(bias, 0), graft_value_dim(y, 1))))
        return false;
    if (!graft_node_is(product, "Gemm"))
        return true;
    return !graft_node_int(product, "transA") && graft_node_float(product, "alpha") == 1 &&
           (!bias || graft_node_float(product, "beta") == 1);
}

static kit_refusal reform(graft_patch *patch, const graft_node *product)
{
    if (graft_node_has_trait(graft_value_producer(graft_node_input(product, 0)), GRAFT_OP_QUANTIZATION))
        return "its data is quantized too";
    const graft_node *steps[MOST_STEPS], *node = graft_value_producer(graft_node_input(product, 1));
    int count = 0;
    for (; count < MOST_STEPS && graft_node_is(node, "Transpose|Reshape|Cast") &&
           may_leave(graft_node_output(node, 0), product);
         node = graft_value_producer(graft_node_input(node, 0)))
        steps[count++] = node;
    struct weights weights;
    kit_refusal reason = read_weights(node, &weights);
    if (!reason && !may_leave(graft_node_output(node, 0), product))
        return "its weights would be stored twice";
    bool is_shared = !kit_only_reader(graft_node_input(product, 1));
    bool flips = graft_node_is(product, "Gemm") && graft_node_int(product, "transB");
    if (!reason && !count && !flips && !is_shared && graft_value_use_count(weights.operands[1]) == 1 &&
        graft_node_input_count(node) == (weights.operands[2] ? 3 : 2))
        return "its weights have that form";
    while (!reason && count)
        reason = absorb(patch, &weights, steps[--count]);
    if (reason || graft_value_rank(weights.operands[0]) != 2)
        return reason ? reason : "its weights are no matrix";
    graft_draft *copy = graft_patch_copy(patch, product);
    if (flips) {
        transpose(patch, &weights);
        graft_draft_set_attr(copy, "transB", NULL);
    }
    if (graft_value_use_count(graft_node_input(node, 0)) > 1 && !can_share_codes(&weights))
        return "its weights would be stored twice";
    /* Blocks gain even without the kernel, but a scale for each column then takes four times as long. */
    if ((is_shared || !weights.block_size) && !has_kernel(product, weights.operands[0]))
        return "no integer kernel takes such a product";
    /* Blocks along N are no form of any kernel, and OpenVINO refuses them. */
    if (weights.block_size && weights.axis != 0)
        return "its blocks do not run along the axis that is summed";
    graft_draft_set_input(copy, 1, stage_weights(patch, &weights));
    graft_patch_replace(patch, graft_node_output(product, 0), graft_draft_output(copy, 0));
    return NULL;
}

static kit_refusal allow_integers(graft_patch *patch, const graft_node *product)
{
    if (graft_node_has(product, "accuracy_level") && graft_node_int(product, "accuracy_level"))
        return "it has chosen its accuracy";
    graft_draft *copy = graft_patch_copy(patch, product);
    graft_draft_set_int(copy, "accuracy_level", INT8_ACCURACY);
    graft_patch_replace(patch, graft_node_output(product, 0), graft_draft_output(copy, 0));
    return NULL;
}

static graft_outcome reform_all(graft_match *match, graft_patch *patch)
{
    for (const graft_node *node = graft_graph_first_node(graft_match_graph(match)); node;
         node = graft_node_next(node)) {
        if (!graft_node_is(node, "MatMul|Gemm|com.microsoft.MatMulNBits"))
            continue;
        kit_refusal reason = graft_node_is(node, "MatMul|Gemm") ? reform(patch, node) : allow_integers(patch, node);
        if (reason)
            graft_decline(match, "%s: %s", graft_node_label(node), reason);
        else
            graft_patch_commit(patch);
    }
    return GRAFT_REWRITTEN;
}

GRAFT_PASS_PLUGIN("weights-for-kernel", .summary = "Puts quantized weights into the form that an integer kernel takes",
                  .promise = GRAFT_PROMISE_REQUANTIZES, .flags = GRAFT_PASS_LOWERS | GRAFT_PASS_JOINS_LAST,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, reform_all)))
