#include "op-roles.h"

enum { LEAST_TABLE_ELEMENTS = 1024 };

#define MS "com.microsoft."
#define OV "org.openvinotoolkit."

/* Besides these, the traits of an op and the types of its operands give roles. */
static const char *const ops_by_role[] = {
    [ROLE_SHAPE] = "Shape Size SequenceLength OptionalHasElement " OV "ShapeOf",
    [ROLE_MOVE] = "Where Trilu Pad CenterCropPad ConstantOfShape Constant ScatterElements ScatterND Dropout MaxUnpool "
                  "SequenceConstruct SequenceInsert SequenceErase SequenceAt SplitToSequence ConcatFromSequence "
                  "Optional OptionalGetElement",
    [ROLE_CAST] = "Cast CastLike",
    [ROLE_PLAIN] = "MaxPool AveragePool Resize Upsample Col2Im PRelu Range RotaryEmbedding ImageScaler Affine Scale " MS
                   "RotaryEmbedding " MS "Gelu " MS "BiasGelu " MS "FastGelu " MS "QuickGelu",
    [ROLE_LAYER] = "Conv ConvTranspose DeformConv CausalConvWithState Gemm MatMul Einsum LSTM GRU RNN GroupConvolution "
                   "GroupConvolutionBackpropData " OV "MatMul",
    [ROLE_ATTENTION] = "Attention " MS "MultiHeadAttention " MS "GroupQueryAttention " OV "ScaledDotProductAttention",
    [ROLE_ADD] = "Add Sub Sum Mean",
    [ROLE_MULTIPLY] = "Mul",
    [ROLE_DIVIDE] = "Div",
    [ROLE_POWER] = "Pow Sqrt Reciprocal",
    [ROLE_CLAMP] = "Clip Min Max",
    [ROLE_SATURATE] = "Sigmoid HardSigmoid Tanh Erf Softsign Atan",
    [ROLE_GROW] = "Exp Sinh Cosh ReduceProd CumProd Det",
    [ROLE_LOGARITHM] = "Log ReduceLogSum Asinh Acosh Atanh Asin Acos",
    [ROLE_ANGLE] = "Sin Cos Tan",
    [ROLE_SOFTMAX] = "Softmax LogSoftmax ReduceLogSumExp Softplus SoftmaxCrossEntropyLoss",
    [ROLE_NORMALIZE] = "LayerNormalization RMSNormalization GroupNormalization InstanceNormalization LpNormalization "
                       "BatchNormalization MeanVarianceNormalization LRN " OV "MVN " MS "SkipLayerNormalization " MS
                       "SkipSimplifiedLayerNormalization",
    [ROLE_SUM] = "ReduceSum ReduceL1 GlobalLpPool LpPool NegativeLogLikelihoodLoss",
    [ROLE_SUM_OF_SQUARES] = "ReduceSumSquare ReduceL2",
    [ROLE_MEAN] = "ReduceMean GlobalAveragePool",
    [ROLE_EXTREME] = "ReduceMax ReduceMin GlobalMaxPool",
    [ROLE_RUNNING_SUM] = "CumSum DFT STFT",
    [ROLE_STEP] = "Floor Ceil Round Mod Equal OneHot Unique",
    [ROLE_SELECT] = "Greater GreaterOrEqual Less LessOrEqual Sign IsNaN IsInf ThresholdedRelu Shrink Hardmax ArgMax "
                    "ArgMin TopK NonZero NonMaxSuppression",
    [ROLE_SAMPLE] = "GridSample RoiAlign MaxRoiPool",
    [ROLE_QUANTIZE] = "BinaryConvolution",
    [ROLE_FLOAT32_ONLY] = "AffineGrid Bernoulli Multinomial RandomNormalLike RandomUniformLike EyeLike BitCast",
};

GHashTable *index_roles(void)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint role = 0; role < G_N_ELEMENTS(ops_by_role); role++) {
        g_autofree char **ops = g_strsplit(ops_by_role[role] ? ops_by_role[role] : "", " ", -1);
        for (char **op = ops; *op; op++)
            g_hash_table_insert(index, *op, GUINT_TO_POINTER(role));
    }
    return index;
}

const graft_tensor *tensor_of(const graft_value *value)
{
    return graft_value_stored(value) ? graft_value_stored(value) : graft_value_known(value);
}

bool is_code_type(graft_dtype dtype)
{
    return dtype != GRAFT_BOOL && graft_dtype_bits(dtype) > 0 && graft_dtype_bits(dtype) <= 8;
}

/* Unlike graft_node_is, this holds for a kept node too. */
static bool is_op(const graft_node *node, const char *op)
{
    return g_str_equal(graft_node_op(node), op);
}

static const graft_value *before_layout(const graft_value *value)
{
    while (graft_node_is(graft_value_producer(value), "Transpose|Identity|" KIT_RESHAPE_OPS))
        value = graft_node_input(graft_value_producer(value), 0);
    return value;
}

static bool reads_codes(const graft_node *node)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (is_code_type(graft_value_dtype(graft_node_input(node, i))))
            return true;
    return false;
}

static enum role role_by_traits(const graft_node *node)
{
    if (graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
        return ROLE_QUANTIZE;
    if (graft_node_has_trait(node, GRAFT_OP_MOVES_DATA))
        return ROLE_MOVE;
    if (graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE))
        return ROLE_PLAIN;
    return reads_codes(node) ? ROLE_QUANTIZE : ROLE_UNKNOWN;
}

static enum role role_of_move(const graft_node *node)
{
    const graft_value *first = graft_node_input(node, 0);
    if (is_op(node, "Gather") && graft_value_may_be_float(first) &&
        graft_tensor_count(tensor_of(first)) >= LEAST_TABLE_ELEMENTS)
        return ROLE_TABLE;
    bool scatters = is_op(node, "ScatterND") || is_op(node, "ScatterElements");
    if (!scatters || !graft_node_has(node, "reduction"))
        return ROLE_MOVE;
    const char *reduction = graft_node_knows(node, "reduction") ? graft_node_string(node, "reduction") : "mul";
    if (g_str_equal(reduction, "mul"))
        return ROLE_GROW;
    if (g_str_equal(reduction, "add"))
        return ROLE_RUNNING_SUM;
    return g_str_equal(reduction, "none") ? ROLE_MOVE : ROLE_FLOAT32_ONLY;
}

static enum role role_of_cast(const graft_node *node)
{
    const graft_value *result = graft_node_output(node, 0);
    if (!graft_value_may_be_float(graft_node_input(node, 0)))
        return ROLE_CAST;
    if (!graft_value_may_be_float(result))
        return ROLE_STEP;
    bool is_coarser = graft_value_dtype(result) == GRAFT_BFLOAT16 || is_code_type(graft_value_dtype(result));
    return is_coarser ? ROLE_QUANTIZE : ROLE_CAST;
}

static enum role role_of_layer(const graft_node *node)
{
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    if (!b)
        return ROLE_SUM;
    return before_layout(a) == before_layout(b) ? ROLE_SUM_OF_SQUARES : ROLE_LAYER;
}

enum role role_of(GHashTable *index, const graft_node *node)
{
    if (graft_node_function(node) || (graft_node_version(node) && graft_node_body(node, 0)))
        return ROLE_NESTED;
    if (!graft_node_version(node))
        return ROLE_UNKNOWN;
    enum role role = GPOINTER_TO_UINT(g_hash_table_lookup(index, graft_node_op(node)));
    role = role ? role : role_by_traits(node);
    const graft_value *a = graft_node_input(node, 0), *b = graft_node_input(node, 1);
    switch (role) {
    case ROLE_MOVE:
        return role_of_move(node);
    case ROLE_LAYER:
        return role_of_layer(node);
    case ROLE_CAST:
        return role_of_cast(node);
    case ROLE_MULTIPLY:
        return a == b ? ROLE_POWER : ROLE_MULTIPLY;
    case ROLE_POWER:
        return b && graft_tensor_count(graft_value_known(b)) != 1 ? ROLE_GROW : ROLE_POWER;
    default:
        return is_op(node, "MaxPool") && graft_value_use_count(graft_node_output(node, 1)) ? ROLE_SELECT : role;
    }
}

double exponent_of(const graft_node *node)
{
    if (is_op(node, "Pow"))
        return graft_tensor_float(graft_value_known(graft_node_input(node, 1)), 0);
    if (is_op(node, "Mul"))
        return 2;
    return is_op(node, "Sqrt") ? 0.5 : -1;
}

bool is_size_operand(const graft_node *node, int input)
{
    if (graft_node_is(node, "Range|ConstantOfShape"))
        return true;
    if (graft_node_is(node, "Loop"))
        return input == 0;
    if (graft_node_is(node, "Resize|Upsample|Slice"))
        return input > 0;
    return input == 1 && graft_node_is(node, "Reshape|Expand|Tile|Pad|Split|SplitToSequence|TopK|OneHot|CenterCropPad");
}

bool is_layer(enum role role)
{
    return role == ROLE_LAYER || role == ROLE_TABLE || role == ROLE_ATTENTION;
}

bool is_data_operand(const graft_node *node, enum role role, int input)
{
    const graft_value *value = graft_node_input(node, input);
    if (!value || role == ROLE_SHAPE)
        return false;
    if (is_op(node, "Range"))
        return true;
    if (is_size_operand(node, input))
        return false;
    if (is_op(node, "Where"))
        return input > 0;
    if (input == 0)
        return true;
    if (role == ROLE_CAST || role == ROLE_POWER || role == ROLE_SAMPLE || role == ROLE_TABLE)
        return false;
    return graft_value_may_be_float(value) || graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE) || is_op(node, "Concat");
}
