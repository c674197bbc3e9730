/* RotaryEmbedding: turns pairs of a head's features by angles that depend on the token's position. */
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <inttypes.h>

enum { X, COSINES, SINES, POSITIONS };

/* X is [batch, heads, tokens, size] or [batch, tokens, heads * size]. */
static graft_dim head_size(graft_call *call)
{
    graft_dim last = kit_input_dim(call, X, -1);
    if (kit_input_rank(call, X) != 3)
        return last;
    return kit_expect_divisible(call, "features", last, graft_dim_of(kit_positive_attribute(call, "num_heads")));
}

static graft_dim pair_count(graft_call *call)
{
    int64_t turned = graft_node_int(graft_call_node(call), "rotary_embedding_dim");
    graft_dim size = head_size(call);
    if (turned < 0 || (graft_dim_is_static(size) && turned > size.size))
        graft_call_fail(call, "rotary_embedding_dim is negative or larger than a head");
    return kit_expect_divisible(call, "turned features", turned ? graft_dim_of(turned) : size, graft_dim_of(2));
}

static void infer_rotary(graft_call *call)
{
    if (!kit_expect_rank(call, X, 3, 4))
        return;
    graft_dim batch = kit_input_dim(call, X, 0), tokens = kit_input_dim(call, X, -2), pairs = pair_count(call);
    kit_expect_broadcasts_to(call, POSITIONS, KIT_DIMS(batch, tokens));
    for (int input = COSINES; input <= SINES; input++) {
        if (kit_input(call, POSITIONS))
            kit_expect_shape(call, input, KIT_DIMS(kit_input_dim(call, COSINES, 0), pairs));
        else
            kit_expect_broadcasts_to(call, input, KIT_DIMS(batch, tokens, pairs));
    }
    kit_infer_like_input(call);
}

static void compute_rotary(graft_call *call)
{
    graft_ints shape = kit_input_shape(call, X);
    int64_t batch = shape.items[0], tokens = shape.items[shape.count - 2], count = element_count(shape);
    int64_t size = head_size(call).size, pairs = pair_count(call).size;
    bool is_interleaved = graft_node_int(graft_call_node(call), "interleaved") != 0;
    const double *positions =
        kit_input(call, POSITIONS) ? spread_input(call, POSITIONS, KIT_INTS(batch, tokens), -1) : NULL;
    graft_ints table = positions ? kit_input_shape(call, COSINES) : KIT_INTS(batch, tokens, pairs);
    const double *cosines = spread_input(call, COSINES, table, -1), *sines = spread_input(call, SINES, table, -1);
    double *y = spread_input(call, X, shape, -1);
    for (int64_t head = 0; y && head * size < count; head++) {
        int64_t heads = count / size / batch / tokens;
        int64_t row = shape.count == 3 ? head / heads : head / tokens / heads * tokens + head % tokens;
        if (positions && !(positions[row] >= 0 && positions[row] < (double)table.items[0])) {
            graft_call_fail(call, "a position is outside the %" PRId64 " rows of the caches", table.items[0]);
            return;
        }
        int64_t angles = (positions ? (int64_t)positions[row] : row) * pairs;
        for (int64_t i = 0; i < pairs; i++) {
            double *first = y + head * size + (is_interleaved ? 2 * i : i);
            double *second = first + (is_interleaved ? 1 : pairs), a = *first, b = *second;
            *first = cosines[angles + i] * a - sines[angles + i] * b;
            *second = sines[angles + i] * a + cosines[angles + i] * b;
        }
    }
    store_output(call, 0, y);
}

FAMILY(rotary, OP(RotaryEmbedding, 0, infer_rotary, compute_rotary));
