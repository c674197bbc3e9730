/* Softmax and its relatives, and the losses built on it. */
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <inttypes.h>
#include <math.h>

typedef enum softness { SOFT, LOG_SOFT, HARD } softness;
static const softness soft = SOFT, log_soft = LOG_SOFT, hard = HARD;

static void hardmax_line(double *line, int64_t count, int64_t step)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        best = line[i * step] > line[best * step] ? i : best;
    for (int64_t i = 0; i < count; i++)
        line[i * step] = i == best;
}

/* Input 0, with the axes from `first` up to `end` taken as one. */
static const double *softened_input(graft_call *call, softness kind, int64_t first, int64_t end)
{
    graft_ints shape = kit_input_shape(call, 0);
    double *y = spread_input(call, 0, shape, -1);
    if (!y || element_count(shape) == 0)
        return y;
    if (kind == SOFT && graft_node_has(graft_call_node(call), "temperature")) {
        double temperature = graft_node_float(graft_call_node(call), "temperature");
        for (int64_t i = 0; i < element_count(shape); i++)
            y[i] = rounded_to(graft_value_dtype(kit_input(call, 0)), y[i] / temperature);
    }
    int64_t length = kit_shape_product(shape, first, end), step = kit_shape_product(shape, end, shape.count);
    for (int64_t i = 0, lines = element_count(shape) / length; i < lines; i++) {
        double *line = y + i / step * length * step + i % step;
        if (kind == HARD)
            hardmax_line(line, length, step);
        else
            softmax_line(line, length, step, kind == LOG_SOFT);
    }
    return y;
}

static void infer_softmax(graft_call *call)
{
    int rank = kit_input_rank(call, 0);
    if (rank < 0 || kit_normalize_axis(call, graft_node_int(graft_call_node(call), "axis"), rank) >= 0)
        kit_infer_like_input(call);
}

static bool is_below_infinity(double element, void *unused)
{
    (void)unused;
    return element < INFINITY;
}

/* Before version 13, all axes from `axis` on count as one. */
static void compute_softmax(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    int rank = kit_input_rank(call, 0), axis = kit_normalize_axis(call, graft_node_int(node, "axis"), rank);
    softness kind = *(const softness *)graft_call_data(call);
    if (kind != SOFT && !graft_tensor_all(kit_input_tensor(call, 0), is_below_infinity, NULL))
        graft_call_dispute(call, "runtimes differ on NaN and on infinity");
    store_output(call, 0, softened_input(call, kind, axis, graft_node_version(node) < 13 ? rank : axis + 1));
}

enum { REDUCE_NONE, REDUCE_SUM, REDUCE_MEAN };

static int read_reduction(graft_call *call)
{
    return kit_chosen_attribute(call, "reduction", "none|sum|mean");
}

static void infer_loss(graft_call *call)
{
    if (!kit_expect_rank(call, 0, 2, GRAFT_MAX_RANK) || !kit_expect_shape(call, 2, KIT_DIMS(kit_input_dim(call, 0, 1))))
        return;
    int rank = kit_input_rank(call, 0) < 0 ? kit_input_rank(call, 1) : kit_input_rank(call, 0) - 1;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = kit_expect_equal(call, "extents of scores and labels", kit_input_dim(call, 0, axis + (axis > 0)),
                                      kit_input_dim(call, 1, axis));
    if (rank >= 0)
        kit_expect_rank(call, 1, rank, rank);
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, read_reduction(call) == REDUCE_NONE ? rank : 0, dims);
    kit_set_shape_like(call, 1, GRAFT_UNTYPED, kit_input(call, 0));
}

static void store_loss(graft_call *call, const double *log_likelihoods)
{
    const graft_node *node = graft_call_node(call);
    graft_ints shape = kit_input_shape(call, 0);
    int64_t classes = shape.items[1], inner = kit_shape_product(shape, 2, shape.count);
    int64_t ignored = graft_node_int(node, "ignore_index");
    bool ignores = graft_node_has(node, "ignore_index");
    int reduction = read_reduction(call);
    const int64_t *labels = graft_call_input(call, 1, GRAFT_INT64);
    const double *weights = real_input(call, 2);
    double *y = real_output(call, 0), total_weight = 0;
    for (int64_t i = 0, count = element_count(kit_input_shape(call, 1)); y && i < count; i++) {
        if (ignores && labels[i] == ignored)
            continue;
        if (labels[i] < 0 || labels[i] >= classes) {
            graft_call_fail(call, "label %" PRId64 " is out of range for %" PRId64 " classes", labels[i], classes);
            return;
        }
        double weight = weights ? weights[labels[i]] : 1;
        y[reduction == REDUCE_NONE ? i : 0] -=
            weight * log_likelihoods[(i / inner * classes + labels[i]) * inner + i % inner];
        total_weight += weight;
    }
    if (y && reduction == REDUCE_MEAN)
        *y /= total_weight;
}

static void compute_likelihood_loss(graft_call *call)
{
    store_loss(call, real_input(call, 0));
}

static void compute_cross_entropy_loss(graft_call *call)
{
    const double *log_likelihoods = softened_input(call, LOG_SOFT, 1, 2);
    store_loss(call, log_likelihoods);
    store_output(call, 1, log_likelihoods);
}

// clang-format off
FAMILY(softmax,
    OP(Softmax,                   0, infer_softmax, compute_softmax, &soft,
       .unofficial_attributes = (const char *const[]){"temperature", NULL}, .map_axes = map_softmax),
    OP(LogSoftmax,                0, infer_softmax, compute_softmax, &log_soft, .map_axes = map_softmax),
    OP(Hardmax,                   0, infer_softmax, compute_softmax, &hard, .map_axes = map_softmax),
    OP(NegativeLogLikelihoodLoss, 0, infer_loss,    compute_likelihood_loss),
    OP(SoftmaxCrossEntropyLoss,   0, infer_loss,    compute_cross_entropy_loss));
// clang-format on
