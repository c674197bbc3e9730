#include "core/host/verify/noise.h"

#include "core/base/tensor/tensor.h"

#include <glib.h>
#include <math.h>

#define PICK(table, bits) (table)[(bits) % G_N_ELEMENTS(table)]

enum { BLOCK = 256 };

/* How special values lie among plain ones. A tensor has one of these, or one in each quarter, as large ones do.
 */
enum pattern { SPARSE, HALF, ALL, UNIFORM, PATTERN_COUNT };

struct source {
    struct noise noise;
    int64_t count;
    double highest, smallest_normal, epsilon;
    double widest, large, vast; /* the magnitudes of those kinds of values */
};

static double neighbour(const struct source *source, double number, bool is_above)
{
    double magnitude = is_above ? fabs(number) : nextafter(fabs(number), 0);
    double step = ldexp(source->epsilon, ilogb(MAX(magnitude, source->smallest_normal)));
    return number + copysign(step, is_above ? number : -number);
}

static struct landmark landmark_at(const struct source *source, uint64_t bits)
{
    const struct landmarks *landmarks = &source->noise.landmarks;
    return landmarks->count ? landmarks->items[bits % (unsigned)landmarks->count] : (struct landmark){1, 1};
}

static double tie_at(const struct source *source, uint64_t bits)
{
    static const double halves[] = {0, 0, -0.0, 1, 1, -1, -1, 0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 2, -2, 3};
    double number = PICK(halves, bits >> 16);
    if ((bits & 3) == 0 && source->noise.landmarks.count)
        number = landmark_at(source, bits >> 16).real * (bits & 12 ? 1 : -1);
    return bits & 0x70 || number == 0 ? number : neighbour(source, number, bits & 0x80);
}

/* From a landmark towards the nearest other one, since two of them may bound a narrow range far from 0. */
static double between_landmarks(const struct source *source, uint64_t bits)
{
    const struct landmarks *landmarks = &source->noise.landmarks;
    double from = landmark_at(source, bits >> 8).real, step = INFINITY;
    for (int i = 0; i < landmarks->count; i++) {
        double gap = landmarks->items[i].real - from;
        step = gap != 0 && fabs(gap) < fabs(step) ? gap : step;
    }
    return from + fabs(signed_unit(bits)) * step;
}

static double wide_at(const struct source *source, uint64_t bits)
{
    static const double scales[] = {0.05, 0.05, 0.05, 0.05, 4, 4, 4, 4, 4, 4, 4, 4, 24, 24, 24, 24};
    double unit = signed_unit(bits), landmark = (bits & 0x70) == 0 ? fabs(landmark_at(source, bits >> 8).real) : 0;
    if (landmark > 0 && landmark < 1e4)
        return copysign(0.5 + 1.5 * fabs(unit), unit) * landmark;
    double between = (bits & 0x60) == 0x20 ? between_landmarks(source, bits) : INFINITY;
    if (fabs(between) < 1e4)
        return between;
    return unit * MIN(PICK(scales, bits), source->widest);
}

static inline double float_at(const struct source *source, enum values values, uint64_t bits)
{
    static const double moderate[] = {0,    3,    3,    3,    1.25, 1.25, 1.25, 1.25, 1.25,
                                      1.25, 1.25, 1.25, 1.25, 1.25, 1.25, 1.25, 1.25};
    static const double tiny[] = {1e-2, 1e-4, 1e-4, 1e-6, 1e-12, 1e-20};
    static const double vast[] = {127.5, 255.5, 1000, 1e4, 7e4, 0x1p24, 0x1p31, 1e12};
    static const double not_finite[] = {NAN, NAN, INFINITY, -INFINITY, INFINITY, -INFINITY, NAN, 0};
    double unit = signed_unit(bits), sign = copysign(1, unit);
    unsigned choice = bits & 15;
    switch (values) {
    case MODERATE:
        return unit * moderate[choice + source->noise.avoids_ties];
    case WIDE:
        return wide_at(source, bits);
    case PLAIN:
        return sign * 0.5 + unit * 2;
    case SMALL:
        return unit * 1e-3;
    case SMALLER:
        return unit * MAX(1e-8, source->smallest_normal);
    case TIES:
        return tie_at(source, bits);
    case TINY:
        return (sign + unit) * PICK(tiny, bits >> 4);
    case LARGE:
        return source->large * (choice < 8 ? sign : sign + unit / 2);
    case VAST:
        return sign * (choice < 8 ? source->vast : MIN(PICK(vast, choice), source->vast));
    case EXTREMES:
        if (choice < 10)
            return sign * source->highest * (choice < 7 ? 1 : 0.5);
        return sign * source->smallest_normal * (choice < 14 ? source->epsilon : 1);
    case NOT_FINITE:
        return PICK(not_finite, choice);
    default:
        return 0;
    }
}

/* Around a power of two at which some type ends or starts to round. */
static int64_t boundary_at(graft_dtype dtype, uint64_t bits)
{
    static const int exponents[] = {7, 8, 11, 15, 16, 24, 31, 32, 53};
    bool is_signed = graft_dtype_lowest(dtype) < 0;
    int width = graft_dtype_bits(dtype) - is_signed, exponent = PICK(exponents, bits >> 16);
    uint64_t highest = UINT64_MAX >> (64 - width), offset = (bits >> 8 & 0xFF) % 3;
    bool is_negative = is_signed && bits & 1;
    if (exponent >= width || (bits & 6) == 0)
        return (int64_t)(is_negative ? ~highest + offset / 2 : highest - offset / 2);
    int64_t number = (int64_t)((UINT64_C(1) << exponent) + offset - 1);
    return is_negative ? -number : number;
}

static int64_t between(graft_dtype dtype, int64_t low, int64_t high, uint64_t bits)
{
    low = (int64_t)MAX((double)low, graft_dtype_lowest(dtype));
    high = (int64_t)MIN((double)high, graft_dtype_highest(dtype));
    return low + (int64_t)((bits >> 8) % (uint64_t)(high - low + 1));
}

static int64_t any_integer_at(const struct source *source, enum values values, uint64_t bits)
{
    graft_dtype dtype = source->noise.dtype;
    if (values >= LARGE)
        return boundary_at(dtype, bits);
    if (values == TIES && (bits & 3) == 0)
        return (int64_t)((uint64_t)landmark_at(source, bits >> 16).whole + (bits >> 2 & 0xFF) % 3 - 1);
    if (values == ZEROS)
        return 0;
    return values <= WIDE ? between(dtype, -128, 255, bits) : between(dtype, -3, 3, bits);
}

static int64_t integer_at(const struct source *source, enum values values, uint64_t bits)
{
    const struct noise *noise = &source->noise;
    if (noise->dtype == GRAFT_BOOL)
        return values != ZEROS && bits >> 8 & 1;
    if (noise->range == ZEROS_AND_ONES)
        return between(noise->dtype, 0, 1, bits);
    if (noise->range == POSITIVE_NUMBERS)
        return between(noise->dtype, 1, 9, bits);
    if (noise->extent)
        return between(noise->dtype, -noise->extent, noise->extent - 1, bits);
    int64_t number =
        noise->range == SMALL_INTEGERS ? between(noise->dtype, -2, 1, bits) : any_integer_at(source, values, bits);
    return number == 0 && noise->range != ANY_NUMBERS ? 1 : number;
}

static enum values values_of_stretch(const struct source *source, int64_t index)
{
    static const enum values mixtures[][8] = {
        {WIDE, WIDE, WIDE, WIDE, TIES, TIES, LARGE, LARGE},
        {SMALL, SMALL, SMALLER, SMALLER, ZEROS, ZEROS, TINY, TINY},
        {WIDE, WIDE, TIES, TINY, LARGE, VAST, EXTREMES, NOT_FINITE},
    };
    int64_t stretch = index * (int64_t)G_N_ELEMENTS(mixtures[0]) / source->count;
    return mixtures[source->noise.values - MIXED_LARGE][stretch];
}

/* The kind of the element at `index`, and the random bits to make it from. */
static enum values choose(const struct source *source, int64_t index, uint64_t *bits)
{
    const struct noise *noise = &source->noise;
    *bits = scramble(noise->seed + (uint64_t)index);
    if (noise->values < TIES)
        return noise->values;
    if (noise->values >= MIXED_LARGE)
        return values_of_stretch(source, index);
    bool has_parts = source->count > BLOCK || (source->count >= 4 * PATTERN_COUNT && noise->seed >> 62);
    uint64_t part = has_parts ? (uint64_t)(index * PATTERN_COUNT / source->count) : 0;
    enum pattern pattern = (noise->seed + part) % PATTERN_COUNT;
    unsigned dice = *bits >> 32 & 7;
    if (pattern == UNIFORM)
        *bits = scramble(~noise->seed);
    if (pattern >= ALL || dice < (pattern == HALF ? 4 : 1) || (uint64_t)index == (noise->seed >> 8) % source->count)
        return noise->values;
    /* A zero would let the original be finite where any other order of its products overflows. */
    return noise->values == VAST || *bits >> 35 & 1 ? PLAIN : TIES;
}

/* At most a block, in the tensor's own type. */
static void fill(const struct source *source, int64_t first, int64_t count, void *elements)
{
    const struct noise *noise = &source->noise;
    bool is_float = graft_dtype_is_float(noise->dtype);
    union {
        double reals[BLOCK];
        int64_t wholes[BLOCK];
    } numbers;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits;
        enum values values = choose(source, first + i, &bits);
        if (!is_float)
            numbers.wholes[i] = integer_at(source, values, bits);
        else if (noise->range >= POSITIVE_NUMBERS)
            numbers.reals[i] = fabs(float_at(source, values, bits));
        else
            numbers.reals[i] = float_at(source, values, bits);
    }
    graft_dtype_convert(is_float ? GRAFT_FLOAT64 : GRAFT_INT64, &numbers, noise->dtype, elements, count);
}

static bool read_noise(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    const struct source *source = data;
    double own[BLOCK];
    for (int64_t done = 0; done < count; done += BLOCK) {
        int64_t length = MIN(count - done, BLOCK);
        fill(source, first + done, length, own);
        graft_dtype_convert(source->noise.dtype, own, as, (char *)buffer + (size_t)done * graft_dtype_size(as), length);
    }
    return true;
}

graft_tensor *noise_tensor(const struct noise *noise, graft_ints shape)
{
    static const struct tensor_source noise_source = {.read = read_noise, .destroy = g_free};
    struct source source = {.noise = *noise,
                            .count = shape_count(shape),
                            .highest = graft_dtype_highest(noise->dtype),
                            .smallest_normal = graft_dtype_smallest_normal(noise->dtype),
                            .epsilon = graft_dtype_epsilon(noise->dtype)};
    source.widest = graft_dtype_bits(noise->dtype) < 32 ? 4 : 24;
    source.large = noise->values >= LARGE ? ceil(log(source.highest) * 1.12) : 0;
    source.vast = noise->values >= VAST ? pow(source.highest, 0.55) : 0;
    if (source.count > BLOCK)
        return tensor_new_lazy(noise->dtype, shape, &noise_source, g_memdup2(&source, sizeof source));
    double own[BLOCK];
    fill(&source, 0, MAX(source.count, 0), own);
    return graft_tensor_new(noise->dtype, shape, noise->dtype, own);
}
