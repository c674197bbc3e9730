/* Functions of one operand: plain mathematics, activations and Clip. */
#include "plugins/ops/onnx/elementwise.h"

#include <glib.h>
#include <graft/parallel.h>
#include <math.h>
#include <string.h>

typedef struct unary {
    double (*real)(double x);
    /* Or a loop, which may have up to two attributes, and which the compiler can vectorise. */
    void (*loop)(const double *restrict in, double *restrict out, int64_t count, double first, double second);
    const char *first, *second;
    integer (*whole)(integer x); /* without it, integers go through double */
    item_rule *items;
} unary;

#define REAL(name, formula)                                                                                            \
    static double name(double x)                                                                                       \
    {                                                                                                                  \
        return (formula);                                                                                              \
    }
#define LOOP(name, formula)                                                                                            \
    static void name(const double *restrict in, double *restrict out, int64_t count, double a, double b)               \
    {                                                                                                                  \
        (void)a, (void)b;                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                                          \
            double x = in[i];                                                                                          \
            out[i] = (formula);                                                                                        \
        }                                                                                                              \
    }
#define WHOLE(name, formula)                                                                                           \
    static integer name(integer x)                                                                                     \
    {                                                                                                                  \
        return (formula);                                                                                              \
    }

static double shrunk(double x, double lambda, double bias)
{
    if (x < -lambda)
        return x + bias;
    return x > lambda ? x - bias : 0;
}

// clang-format off
REAL(negate, -x)
REAL(reciprocal, 1 / x)
REAL(sign, isnan(x) ? x : (x > 0) - (x < 0))
REAL(sigmoid, 1 / (1 + exp(-x)))
REAL(softplus, x > 0 ? x + log1p(exp(-x)) : log1p(exp(x)))
REAL(softsign, x / (1 + fabs(x)))
REAL(mish, x * tanh(softplus(x)))
REAL(gelu_erf, x / 2 * erfc(-x * M_SQRT1_2))
REAL(gelu_tanh, x / 2 * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x))))

LOOP(celu, x > 0 ? x : a * expm1(x / a))
LOOP(elu, x < 0 ? a * expm1(x) : x)
LOOP(hard_sigmoid, clamp(a * x + b, 0, 1))
LOOP(hard_swish, x * clamp(x / 6 + 0.5, 0, 1))
LOOP(leaky_relu, x < 0 ? a * x : x)
LOOP(relu, x < 0 ? 0 : x)
LOOP(selu, b * (x > 0 ? x : a * expm1(x)))
LOOP(shrink, shrunk(x, a, b))
LOOP(swish, x * sigmoid(a * x))
LOOP(thresholded_relu, x > a ? x : 0)

WHOLE(abs_whole, x < 0 ? -x : x)
WHOLE(negate_whole, -x)
WHOLE(not_whole, ~x)
WHOLE(relu_whole, x < 0 ? 0 : x)
// clang-format on

static graft_dim negate_item(graft_call *call, const graft_dim *items, int count)
{
    (void)call, (void)count;
    return graft_dim_sub(graft_dim_of(0), items[0]);
}

static graft_dim abs_item(graft_call *call, const graft_dim *items, int count)
{
    return is_natural(items[0]) ? items[0] : graft_dim_max(items[0], negate_item(call, items, count));
}

static graft_dim relu_item(graft_call *call, const graft_dim *items, int count)
{
    (void)call, (void)count;
    return graft_dim_max(items[0], graft_dim_of(0));
}

static void infer_unary(graft_call *call)
{
    const unary *op = graft_call_data(call);
    infer_with_items(call, graft_value_dtype(kit_input(call, 0)), op->items);
}

enum { ELEMENTS_OF_A_JOB = 1 << 17 };

typedef struct application {
    const unary *op;
    const double *x;
    double *y;
    int64_t count;
    double first, second;
} application;

static void apply_to_reals(void *data, int64_t job)
{
    const application *a = data;
    int64_t start = job * ELEMENTS_OF_A_JOB, end = MIN(start + ELEMENTS_OF_A_JOB, a->count);
    if (a->op->loop)
        a->op->loop(a->x + start, a->y + start, end - start, a->first, a->second);
    else
        for (int64_t i = start; i < end; i++)
            a->y[i] = a->op->real(a->x[i]);
}

static void apply(graft_call *call, const unary *op)
{
    const graft_node *node = graft_call_node(call);
    graft_dtype as = op->whole ? kit_wide_dtype(graft_value_dtype(kit_input(call, 0))) : GRAFT_FLOAT64;
    double first = op->first ? graft_node_float(node, op->first) : 0;
    double second = op->second ? graft_node_float(node, op->second) : 0;
    const void *x = kit_read_broadcast(call, 0, as);
    void *y = graft_call_output(call, 0, as);
    if (graft_call_failed(call))
        return;
    int64_t count = kit_range_count(call);
    if (as == GRAFT_FLOAT64)
        graft_parallel_for((count + ELEMENTS_OF_A_JOB - 1) / ELEMENTS_OF_A_JOB, apply_to_reals,
                           &(application){op, x, y, count, first, second});
    else
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)y)[i] = (uint64_t)op->whole(integer_at(x, as, i));
}

static void compute_unary(graft_call *call)
{
    apply(call, graft_call_data(call));
}

static void compute_sign(graft_call *call)
{
    const double *x = kit_read_broadcast(call, 0, GRAFT_FLOAT64);
    for (int64_t i = 0, count = kit_range_count(call); x && i < count; i++)
        if (isnan(x[i]))
            graft_call_dispute(call, "runtimes differ on the sign of NaN");
    compute_unary(call);
}

static void compute_shrink(graft_call *call)
{
    if (graft_dtype_is_integer(graft_value_dtype(kit_input(call, 0))))
        graft_call_dispute(call, "runtimes round integers differently on their way through floats");
    compute_unary(call);
}

static void infer_gelu(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const char *form = graft_node_knows(node, "approximate") ? graft_node_string(node, "approximate") : "none";
    if (strcmp(form, "none") != 0 && strcmp(form, "tanh") != 0)
        graft_call_fail(call, "approximate = \"%s\" is neither none nor tanh", form);
    kit_infer_like_input(call);
}

static void compute_gelu(graft_call *call)
{
    bool by_tanh = strcmp(graft_node_string(graft_call_node(call), "approximate"), "tanh") == 0;
    apply(call, &(unary){.real = by_tanh ? gelu_tanh : gelu_erf});
}

static graft_dim clip_item(graft_call *call, const graft_dim *items, int count)
{
    (void)count;
    graft_dim raised = kit_input(call, 1) ? graft_dim_max(items[0], items[1]) : items[0];
    return kit_input(call, 2) ? graft_dim_min(raised, items[2]) : raised;
}

static void infer_clip(graft_call *call)
{
    bool scalars = true;
    for (int i = 1; i <= 2; i++) {
        const graft_value *bound = kit_input(call, i);
        if (bound && graft_dim_differ(graft_value_count(bound), graft_dim_of(1)))
            graft_call_fail(call, "a bound must be a single value");
        scalars &= !bound || graft_value_rank(bound) == 0;
    }
    if (scalars)
        infer_with_items(call, graft_value_dtype(kit_input(call, 0)), clip_item);
    else
        kit_infer_like_input(call);
}

static double clip_bound(graft_call *call, int input, const char *name, double otherwise)
{
    if (kit_input(call, input))
        return graft_tensor_float(kit_input_tensor(call, input), 0);
    return graft_node_attr(graft_call_node(call), name) ? graft_node_float(graft_call_node(call), name) : otherwise;
}

static void clip_integers(graft_call *call, graft_dtype as, const void *x, uint64_t *y)
{
    const void *low = graft_call_input(call, 1, as), *high = graft_call_input(call, 2, as);
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++) {
        integer element = integer_at(x, as, i);
        if (low && element < integer_at(low, as, 0))
            element = integer_at(low, as, 0);
        if (high && element > integer_at(high, as, 0))
            element = integer_at(high, as, 0);
        y[i] = (uint64_t)element;
    }
}

static void compute_clip(graft_call *call)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0)), as = kit_wide_dtype(dtype);
    const void *x = kit_read_broadcast(call, 0, as);
    void *y = graft_call_output(call, 0, as);
    if (graft_call_failed(call))
        return;
    if (as != GRAFT_FLOAT64) {
        clip_integers(call, as, x, y);
        return;
    }
    double low = clip_bound(call, 1, "min", graft_dtype_lowest(dtype));
    double high = clip_bound(call, 2, "max", graft_dtype_highest(dtype));
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        ((double *)y)[i] = clamp(((const double *)x)[i], low, high);
}

#define UNARY_WITH(flags, type, ...)                                                                                   \
    KIT_OP(#type, SIGNATURE_##type, ALWAYS_MAPS | (flags), infer_unary, compute_unary, &(const unary){__VA_ARGS__})
#define UNARY(...) UNARY_WITH(0, __VA_ARGS__)
#define EXACT(...) UNARY_WITH(KEEPS_TIES, __VA_ARGS__)
#define NEARLY_EXACT(...) UNARY_WITH(APPROXIMATES, __VA_ARGS__)
#define STEPS(...) UNARY_WITH(GRAFT_OP_STEP, __VA_ARGS__)

// clang-format off
FAMILY(unary,
    EXACT(Abs, .real = fabs, .whole = abs_whole, .items = abs_item),
    UNARY(Acos, .real = acos),
    UNARY(Acosh, .real = acosh),
    UNARY(Asin, .real = asin),
    UNARY(Asinh, .real = asinh),
    UNARY(Atan, .real = atan),
    UNARY(Atanh, .real = atanh),
    UNARY(BitwiseNot, .whole = not_whole),
    STEPS(Ceil, .real = ceil),
    NEARLY_EXACT(Celu, .loop = celu, "alpha"),
    OP(Clip, ALWAYS_MAPS | KEEPS_TIES, infer_clip, compute_clip),
    UNARY(Cos, .real = cos),
    UNARY(Cosh, .real = cosh),
    NEARLY_EXACT(Elu, .loop = elu, "alpha"),
    UNARY(Erf, .real = erf),
    UNARY(Exp, .real = exp),
    STEPS(Floor, .real = floor),
    OP(Gelu, ALWAYS_MAPS | APPROXIMATES, infer_gelu, compute_gelu),
    NEARLY_EXACT(HardSigmoid, .loop = hard_sigmoid, "alpha", "beta"),
    NEARLY_EXACT(HardSwish, .loop = hard_swish),
    EXACT(LeakyRelu, .loop = leaky_relu, "alpha"),
    NEARLY_EXACT(Log, .real = log),
    NEARLY_EXACT(Mish, .real = mish),
    EXACT(Neg, .real = negate, .whole = negate_whole, .items = negate_item),
    EXACT(Reciprocal, .real = reciprocal),
    EXACT(Relu, .loop = relu, .whole = relu_whole, .items = relu_item),
    STEPS(Round, .real = nearbyint),
    NEARLY_EXACT(Selu, .loop = selu, "alpha", "gamma"),
    OP(Shrink, MAPS_FLOATS | GRAFT_OP_THRESHOLD, infer_unary, compute_shrink,
       &(const unary){.loop = shrink, "lambd", "bias"}),
    UNARY(Sigmoid, .real = sigmoid),
    OP(Sign, MAPS | GRAFT_OP_THRESHOLD, infer_unary, compute_sign, &(const unary){.real = sign}),
    UNARY(Sin, .real = sin),
    UNARY(Sinh, .real = sinh),
    NEARLY_EXACT(Softplus, .real = softplus),
    EXACT(Softsign, .real = softsign),
    EXACT(Sqrt, .real = sqrt),
    NEARLY_EXACT(Swish, .loop = swish, "alpha"),
    UNARY(Tan, .real = tan),
    UNARY(Tanh, .real = tanh),
    UNARY_WITH(GRAFT_OP_THRESHOLD, ThresholdedRelu, .loop = thresholded_relu, "alpha"));
