#include <graft/kit/ties.h>
#include <graft/kit/values.h>

#include <limits.h>
#include <math.h>

/* The codes of both 8-bit types, and so the values of pixels too. */
enum { FIRST_CODE = -128, LAST_CODE = 255 };

kit_quantizer kit_read_quantizer(graft_patch *patch, const graft_node *node)
{
    if (!graft_node_is(node, "QuantizeLinear|FakeQuantize"))
        return (kit_quantizer){0};
    const graft_value *first = kit_fold_cast(patch, graft_node_input(node, 1));
    if (graft_node_is(node, "QuantizeLinear"))
        return (kit_quantizer){NULL, first, 1};
    const graft_value *high = kit_fold_cast(patch, graft_node_input(node, 2));
    return (kit_quantizer){first, first && high ? graft_patch_binary(patch, "Sub", high, first) : NULL,
                           (double)graft_node_int(node, "levels") - 1};
}

kit_quantizer kit_quantizer_between(graft_patch *patch, const graft_node *fq, kit_limits pair)
{
    const graft_value *low = kit_round_like(patch, pair.low, graft_node_input(fq, 0));
    const graft_value *high = kit_round_like(patch, pair.high, graft_node_input(fq, 0));
    return (kit_quantizer){low, graft_patch_binary(patch, "Sub", high, low), kit_read_quantizer(patch, fq).steps};
}

static int64_t count_of(const graft_value *constant)
{
    return graft_tensor_count(graft_value_constant(constant));
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static float at_channel(const graft_value *constant, int64_t channel, float otherwise)
{
    int64_t count = count_of(constant);
    return count ? (float)graft_tensor_float(graft_value_constant(constant), channel % count) : otherwise;
}

/* One channel of a quantizer, in the precision that runtimes compute in. */
struct channel_quantizer {
    float origin, width, steps;
};

static struct channel_quantizer quantizer_at(kit_quantizer all, int64_t channel)
{
    return (struct channel_quantizer){at_channel(all.origin, channel, 0), at_channel(all.width, channel, 1),
                                      (float)all.steps};
}

static float position(struct channel_quantizer q, float x)
{
    return (x - q.origin) / q.width * q.steps;
}

static float apply_step(char op, float x, float c)
{
    switch (op) {
    case 'M':
        return x * c;
    case 'D':
        return x / c;
    case 'A':
        return x + c;
    default:
        return x - c;
    }
}

/* The numbers that a value holds: origin + code * width / steps. Its `width` is NULL for whole numbers. */
static kit_quantizer levels_of(graft_patch *patch, const graft_value *value)
{
    const graft_node *fq = graft_value_producer(value);
    kit_limits out;
    if (!graft_node_is(fq, "FakeQuantize") || kit_read_limits(patch, fq, KIT_OUTPUT_LIMITS, &out))
        return (kit_quantizer){.steps = 1};
    return kit_quantizer_between(patch, fq, out);
}

static bool holds_whole_numbers(const graft_value *value)
{
    const graft_node *producer = graft_value_producer(value);
    if (graft_node_is(producer, "Cast"))
        value = graft_node_input(producer, 0);
    return graft_dtype_is_integer(graft_value_dtype(value)) || graft_node_is(producer, "Floor|Ceil|Round");
}

kit_refusal kit_check_same_ties(graft_patch *patch, const graft_value *x, const graft_node *step, kit_quantizer before,
                                kit_quantizer after)
{
    /* One code in hundreds may flip by chance. Other floats may be pixels, which matters if many of those would. */
    enum { MOST_FLIPS_OF_CODES = 1, MOST_FLIPS_OF_FLOATS = 15 };
    kit_dequantization chain = kit_read_dequantization(patch, x);
    if (kit_takes_bias(chain.data))
        return NULL; /* a layer's result is spread evenly */
    kit_quantizer levels = levels_of(patch, chain.data);
    int most_flips = levels.width || holds_whole_numbers(chain.data) ? MOST_FLIPS_OF_CODES : MOST_FLIPS_OF_FLOATS;
    int first = levels.width ? 0 : FIRST_CODE, last = levels.width ? (int)fmin(levels.steps, LAST_CODE) : LAST_CODE;
    const graft_value *constant = graft_node_input(step, graft_node_input(step, 0) == x);
    const char op = *(step ? graft_node_op(step) : "Mul");
    int64_t channels = larger(count_of(before.width), count_of(after.width));
    channels = larger(channels, larger(count_of(chain.scale), count_of(levels.width)));
    for (int64_t channel = 0; channel < channels; channel++) {
        struct channel_quantizer old = quantizer_at(before, channel), moved = quantizer_at(after, channel);
        struct channel_quantizer source = quantizer_at(levels, channel);
        float scale = at_channel(chain.scale, channel, 1), shift = at_channel(chain.shift, channel, 0);
        float c = at_channel(constant, channel, 1);
        int flips = 0;
        for (int code = first; code <= last; code++) {
            float number = ((float)code / source.steps * source.width + source.origin - shift) * scale;
            float was = position(old, apply_step(op, number, c)), is = position(moved, number);
            bool saturates = old.steps > 1 ? was < 0 || was > old.steps : fabsf(was) > LAST_CODE;
            flips += !saturates && fabsf(nearbyintf(was) - was - (nearbyintf(is) - is)) > 0.5F;
        }
        if (flips > most_flips)
            return "values halfway between two codes would be rounded the other way";
    }
    return NULL;
}

/* One channel of a term of a sum: first + code * scale. */
struct channel_term {
    float first, scale;
};

static struct channel_term term_at(const kit_dequantization *chain, int64_t channel)
{
    if (graft_value_constant(chain->data))
        return (struct channel_term){at_channel(chain->data, channel, 0), 0};
    float scale = at_channel(chain->scale, channel, 1);
    return (struct channel_term){-at_channel(chain->shift, channel, 0) * scale, scale};
}

/* Whether the term is a small multiple of a power of two, so that no order of the operations rounds it. */
static bool is_exact(struct channel_term term)
{
    int exponent;
    bool has_exact_scale = term.scale == 0 || fabsf(frexpf(term.scale, &exponent)) == 0.5F;
    float digits = ldexpf(frexpf(term.first, &exponent), CHAR_BIT);
    return has_exact_scale && digits == truncf(digits);
}

kit_refusal kit_check_sum_avoids_ties(const kit_dequantization terms[2], kit_quantizer reader)
{
    enum { SIDE = 32, MOST_TIES = SIDE * SIDE / 64 };
    int64_t channels = larger(larger(count_of(terms[0].scale), count_of(terms[1].scale)), count_of(reader.width));
    for (int64_t channel = 0; reader.width && channel < channels; channel++) {
        struct channel_term a = term_at(&terms[0], channel), b = term_at(&terms[1], channel);
        struct channel_quantizer q = quantizer_at(reader, channel);
        int ties = 0;
        for (int i = 0; i < SIDE && !(is_exact(a) && is_exact(b)); i++)
            for (int k = 0; k < SIDE; k++) {
                float at = position(q, a.first + (float)i * a.scale + b.first + (float)k * b.scale);
                ties += fabsf(nearbyintf(at) - at) > 0.4999F;
            }
        if (ties > MOST_TIES)
            return "many sums lie halfway between two codes";
    }
    return NULL;
}
