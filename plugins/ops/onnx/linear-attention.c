/* LinearAttention: a recurrence over a [key size, value size] state for each head. */
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <math.h>
#include <string.h>

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, BETA };
enum { GATED = 1, DELTA = 2 };

static void infer_linear_attention(graft_call *call)
{
    graft_dim heads = graft_dim_of(kit_positive_attribute(call, "q_num_heads"));
    graft_dim key_heads = graft_dim_of(kit_positive_attribute(call, "kv_num_heads"));
    graft_dim batch = kit_input_dim(call, QUERY, 0), steps = kit_input_dim(call, QUERY, 1);
    kit_expect_divisible(call, "query heads", heads, key_heads);
    for (int input = QUERY; input <= BETA; input++)
        if (input != PAST_STATE)
            kit_expect_shape(call, input, KIT_DIMS(batch, steps, graft_dim_unknown()));
    graft_dim key_size = kit_expect_equal(
        call, "head sizes", kit_expect_divisible(call, "features", kit_input_dim(call, QUERY, 2), heads),
        kit_expect_divisible(call, "features", kit_input_dim(call, KEY, 2), key_heads));
    graft_dim value_size = kit_expect_divisible(call, "features", kit_input_dim(call, VALUE, 2), key_heads);
    graft_dim state[] = {batch, key_heads, key_size, value_size};
    kit_expect_shape(call, PAST_STATE, 4, state);
    kit_expect_broadcasts_to(call, BETA, KIT_DIMS(batch, steps, key_heads));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, KIT_DIMS(batch, steps, graft_dim_mul(heads, value_size)));
    graft_call_set_shape(call, 1, graft_value_dtype(kit_input(call, kit_input(call, PAST_STATE) ? PAST_STATE : QUERY)),
                         4, state);
}

/* At each step a state is written once, read once more by the delta rule, and read by each head that shares it. */
static graft_dim count_linear_attention(graft_call *call)
{
    int64_t key_heads = kit_positive_attribute(call, "kv_num_heads");
    int64_t visits = 1 + (kit_input(call, BETA) != NULL) + kit_positive_attribute(call, "q_num_heads") / key_heads;
    graft_dim value_size = graft_dim_div(kit_input_dim(call, VALUE, 2), graft_dim_of(key_heads));
    return graft_dim_mul(graft_dim_mul(graft_value_count(kit_input(call, KEY)), value_size), graft_dim_of(visits));
}

/* One head at one step. `decay` has one element, or one for each row of the state. */
typedef struct update {
    int64_t key_size, value_size, decay_count;
    const double *key, *value, *decay, *beta;
    double *written;
} update;

static void add_dense(graft_call *call, product_size size, const double *a, const double *b, double *c)
{
    products product = dense_products(size, double_factors(a), double_factors(b), c, 1);
    add_products(call, &product);
}

static void update_state(graft_call *call, const update *u, double *state)
{
    int64_t width = u->value_size;
    for (int64_t row = 0; u->decay && row < u->key_size; row++) {
        double factor = exp(u->decay[row % u->decay_count]);
        for (int64_t i = 0; i < width; i++)
            state[row * width + i] *= factor;
    }
    if (u->beta) {
        memset(u->written, 0, width * sizeof(double));
        add_dense(call, (product_size){1, width, u->key_size}, u->key, state, u->written);
        for (int64_t i = 0; i < width; i++)
            u->written[i] = *u->beta * (u->value[i] - u->written[i]);
    }
    add_dense(call, (product_size){u->key_size, width, 1}, u->key, u->beta ? u->written : u->value, state);
}

static void compute_linear_attention(graft_call *call)
{
    int rule = kit_chosen_attribute(call, "update_rule", "linear|gated|delta|gated_delta");
    if (!(rule & GATED) != !kit_input(call, DECAY) || !(rule & DELTA) != !kit_input(call, BETA))
        graft_call_fail(call, "the inputs decay and beta are not those that update_rule needs");
    int64_t heads = kit_positive_attribute(call, "kv_num_heads"),
            sharing = kit_positive_attribute(call, "q_num_heads") / heads;
    const int64_t *shape = kit_input_shape(call, KEY).items;
    int64_t batch = shape[0], steps = shape[1], decay_width = rule & GATED ? kit_input_dim(call, DECAY, 2).size : heads;
    update u = {.key_size = shape[2] / heads,
                .value_size = kit_input_shape(call, VALUE).items[2] / heads,
                .decay_count = decay_width / heads};
    if (u.key_size == 0 || (decay_width != heads && decay_width != shape[2]))
        graft_call_fail(call, "the keys are empty, or decay has neither their width nor one element for each head");
    const double *query = real_input(call, QUERY), *key = real_input(call, KEY), *value = real_input(call, VALUE);
    const double *decay = real_input(call, DECAY);
    const double *beta = rule & DELTA ? spread_input(call, BETA, KIT_INTS(batch, steps, heads), -1) : NULL;
    double *states = spread_input(call, PAST_STATE, KIT_INTS(batch, heads, u.key_size, u.value_size), -1);
    u.written = scratch_tensor(call, KIT_INTS(u.value_size));
    double *y = real_output(call, 0), scale = graft_node_float(graft_call_node(call), "scale");
    scale = scale == 0 ? 1 / sqrt((double)u.key_size) : scale;

    for (int64_t i = 0; y && i < batch * steps * heads && !graft_call_failed(call); i++) {
        double *state = states + (i / heads / steps * heads + i % heads) * u.key_size * u.value_size;
        u.key = key + i * u.key_size;
        u.value = value + i * u.value_size;
        u.decay = decay ? decay + i * u.decay_count : NULL;
        u.beta = beta ? beta + i : NULL;
        update_state(call, &u, state);
        double *out = y + i * sharing * u.value_size;
        add_dense(call, (product_size){sharing, u.value_size, u.key_size}, query + i * sharing * u.key_size, state,
                  out);
        for (int64_t j = 0; j < sharing * u.value_size; j++)
            out[j] *= scale;
    }
    store_output(call, 1, states);
}

FAMILY(linear_attention, OP(LinearAttention, 0, infer_linear_attention, compute_linear_attention,
                            .count_multiply_adds = count_linear_attention));
