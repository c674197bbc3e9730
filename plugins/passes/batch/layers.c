/* Ops whose definition names the axis of each operand that holds the batch. */
#include "batching.h"

#include <string.h>

struct layer {
    const char *ops;
    /* For each operand in turn the batch's axis, or "-" if it has none, or "b" if it is broadcast against a first axis.
     */
    const char *inputs, *outputs;
};

#define MICROSOFT "com.microsoft."

static const struct layer layers[] = {
    {"Conv|ConvTranspose|ConvInteger|QLinearConv|AveragePool|LpPool|MaxPool", "0", "0"},
    {"DepthToSpace|SpaceToDepth|Col2Im|STFT", "0", "0"},
    {"DeformConv", "0-0-0", "0"},
    {"GridSample", "00", "0"},
    {"RNN|GRU|LSTM", "1---011", "211"},
    {"Attention", "000b000", "0000"},
    {"RotaryEmbedding", "0--0", "0"},
    {MICROSOFT "QLinearAveragePool|" MICROSOFT "QLinearGlobalAveragePool|" MICROSOFT "QGemm", "0", "0"},
    {MICROSOFT "FusedConv", "0--0", "0"},
    {MICROSOFT "FusedGemm", "0-b", "0"},
    {MICROSOFT "Attention", "0--01b", "01"},
    {MICROSOFT "MultiHeadAttention", "000-0b00", "000"},
    {MICROSOFT "EmbedLayerNormalization", "00-----0b", "000"},
    {MICROSOFT "SkipLayerNormalization|" MICROSOFT "SkipSimplifiedLayerNormalization", "00", "0000"},
};

static const struct layer *layer_of(const graft_node *node)
{
    static const struct layer transposed_gemm = {"Gemm", "1-b", "0"}, rotary_by_sample = {"", "000", "0"};
    if (graft_node_is(node, "Gemm|" MICROSOFT "QGemm|" MICROSOFT "FusedGemm") && graft_node_int(node, "transA"))
        return graft_node_is(node, "Gemm") ? &transposed_gemm : NULL;
    if (graft_node_is(node, "RotaryEmbedding") && !graft_node_input(node, 3))
        return &rotary_by_sample;
    if (graft_node_is(node, "RNN|GRU|LSTM") && graft_node_int(node, "layout"))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(layers); i++)
        if (graft_node_is(node, layers[i].ops))
            return &layers[i];
    return NULL;
}

bool is_batched_layer(const graft_node *node)
{
    return layer_of(node);
}

static char role_at(const char *roles, int index)
{
    return (char)((size_t)index < strlen(roles) ? roles[index] : '-');
}

/* A mask of an attention has four axes when it has them all. The others have two. */
static int full_rank(const graft_node *node)
{
    return graft_node_is(node, "Gemm|" MICROSOFT "FusedGemm|" MICROSOFT "EmbedLayerNormalization") ? 2 : 4;
}

/* Sets `adapted` to the operand with its samples one after another along the axis that the op expects. */
static kit_refusal adapt(struct batching *batching, const graft_node *node, const graft_value *input, char role,
                         graft_dim extent, const graft_value **adapted)
{
    const struct placement *placement = placement_of(batching, input);
    int axis = role == 'b' ? 0 : role - '0';
    *adapted = input;
    bool is_broadcast = role == 'b' && (graft_value_rank(input) < full_rank(node) ||
                                        (graft_dim_is(graft_value_dim(input, 0), 1) && !placement));
    if (is_broadcast)
        return placement ? CANNOT_SEPARATE : NULL;
    if (graft_dim_differ(graft_value_dim(input, axis), extent) || axis >= graft_value_rank(input))
        return CANNOT_SEPARATE;
    if (!placement) {
        *adapted = stage_repeated(batching, input, axis, role == 'b');
        return *adapted ? NULL : DIFFERS_BY_SAMPLE;
    }
    bool may_be_twin = graft_dim_is(graft_value_dim(input, axis), 1) && ABS(placement->axis - axis) == 1;
    if (placement->axis != axis && !may_be_twin && check_unmixed(batching, node, input))
        return MIXES_SAMPLES;
    *adapted = stage_moved(batching, input, axis);
    return *adapted ? NULL : CANNOT_SEPARATE;
}

kit_refusal batch_layer(struct batching *batching, const graft_node *node)
{
    const struct layer *layer = layer_of(node);
    const graft_value *x = graft_node_input(node, 0);
    int axis = layer->inputs[0] - '0';
    graft_draft *draft = graft_patch_copy(batching->patch, node);
    bool has_changed = false;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i), *adapted = input;
        char role = role_at(layer->inputs, i);
        kit_refusal reason = NULL;
        if (role == '-')
            reason = check_batched_inputs(batching, node, ~(1U << MIN(i, 31)));
        else if (input)
            reason = adapt(batching, node, input, role, graft_value_dim(x, axis), &adapted);
        if (reason)
            return reason;
        graft_draft_set_input(draft, i, adapted);
        has_changed |= adapted != input;
    }
    for (int i = 0; i < graft_node_output_count(node); i++) {
        char role = role_at(layer->outputs, i);
        if (role == '-' && graft_value_use_count(graft_node_output(node, i)))
            return "gives indices that count through the whole batch";
        struct placement placement = {role - '0', graft_dim_of(1), graft_dim_is(graft_value_dim(x, axis), 1)};
        if (graft_node_output(node, i))
            set_result(batching, node, i, has_changed ? graft_draft_output(draft, i) : NULL, placement);
    }
    return NULL;
}
