#include "core/host/verify/noise.h"

#include "core/base/tensor/tensor.h"

#include <glib.h>
#include <graft/parallel.h>
#include <math.h>

#define PICK(table, bits) (table)[(bits) % G_N_ELEMENTS(table)]

enum { BLOCK = 256, ELEMENTS_OF_A_JOB = 1 << 15 };

/* How special values lie among plain ones. A tensor has one of these, or one in each quarter, as large ones do.
 */
enum pattern { SPARSE, HALF, ALL, UNIFORM, PATTERN_COUNT };

struct source {
    struct noise noise;
    int64_t count;
    double lowest, highest, smallest_normal, epsilon;
    double widest, large, vast;  /* the magnitudes of those kinds of values */
    double gaps[MOST_LANDMARKS]; /* from each landmark to the nearest other one; infinite if there is none */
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

static double nearest_gap(const struct landmarks *landmarks, int from)
{
    double nearest = INFINITY;
    for (int i = 0; i < landmarks->count; i++) {
        double gap = landmarks->items[i].real - landmarks->items[from].real;
        nearest = gap != 0 && fabs(gap) < fabs(nearest) ? gap : nearest;
    }
    return nearest;
}

/* The choice is a table, since no processor could predict a branch on random bits. */
static inline double wide_at(const struct source *source, uint64_t bits)
{
    static const double scales[] = {0.05, 0.05, 0.05, 0.05, 4, 4, 4, 4, 4, 4, 4, 4, 24, 24, 24, 24};
    const struct landmarks *landmarks = &source->noise.landmarks;
    uint64_t which = landmarks->count ? (bits >> 8) % (unsigned)landmarks->count : 0;
    double unit = signed_unit(bits), landmark = landmarks->count ? landmarks->items[which].real : 1;
    /* Two landmarks may bound a narrow range far from 0. */
    double between = landmark + fabs(unit) * source->gaps[which];
    double choices[] = {unit * MIN(PICK(scales, bits), source->widest),
                        copysign(0.5 + 1.5 * fabs(unit), unit) * fabs(landmark), between};
    bool is_around = ((bits & 0x70) == 0) & (fabs(landmark) < 1e4);
    bool is_between = ((bits & 0x60) == 0x20) & (fabs(between) < 1e4);
    return choices[is_around + 2 * is_between];
}

static inline __attribute__((always_inline)) double float_at(const struct source *source, enum values values,
                                                             uint64_t bits)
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

static int64_t between(const struct source *source, int64_t low, int64_t high, uint64_t bits)
{
    low = (int64_t)MAX((double)low, source->lowest);
    high = (int64_t)MIN((double)high, source->highest);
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
    return values <= WIDE ? between(source, -128, 255, bits) : between(source, -3, 3, bits);
}

static int64_t integer_at(const struct source *source, enum values values, uint64_t bits)
{
    const struct noise *noise = &source->noise;
    if (noise->dtype == GRAFT_BOOL)
        return values != ZEROS && bits >> 8 & 1;
    if (noise->range == ZEROS_AND_ONES)
        return between(source, 0, 1, bits);
    if (noise->range == POSITIVE_NUMBERS)
        return between(source, 1, 9, bits);
    if (noise->extent)
        return between(source, -noise->extent, noise->extent - 1, bits);
    int64_t number =
        noise->range == SMALL_INTEGERS ? between(source, -2, 1, bits) : any_integer_at(source, values, bits);
    return number == 0 && noise->range != ANY_NUMBERS ? 1 : number;
}

/* The kind of the elements from `index` on, and where it ends. */
static enum values values_of_stretch(const struct source *source, int64_t index, int64_t *end)
{
    enum { STRETCHES = 8 };
    static const enum values mixtures[][STRETCHES] = {
        {WIDE, WIDE, WIDE, WIDE, TIES, TIES, LARGE, LARGE},
        {SMALL, SMALL, SMALLER, SMALLER, ZEROS, ZEROS, TINY, TINY},
        {WIDE, WIDE, TIES, TINY, LARGE, VAST, EXTREMES, NOT_FINITE},
    };
    *end = source->count;
    if (source->noise.values < MIXED_LARGE)
        return source->noise.values;
    int64_t stretch = index * STRETCHES / source->count;
    *end = ((stretch + 1) * source->count + STRETCHES - 1) / STRETCHES;
    return mixtures[source->noise.values - MIXED_LARGE][stretch];
}

/* Whether the element at `index` is a special or a plain one. This may change the random bits to make it from. */
static enum values choose(const struct source *source, int64_t index, uint64_t *bits)
{
    const struct noise *noise = &source->noise;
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

static uint64_t bits_at(const struct source *source, int64_t index)
{
    return scramble(source->noise.seed + (uint64_t)index);
}

/* At most a block, in the tensor's own type. */
static void fill(const struct source *source, int64_t first, int64_t count, void *elements)
{
    const struct noise *noise = &source->noise;
    bool is_float = graft_dtype_is_float(noise->dtype),
         is_mingled = noise->values >= TIES && noise->values < MIXED_LARGE;
    union {
        double reals[BLOCK];
        int64_t wholes[BLOCK];
    } numbers;
    for (int64_t i = 0, end; i < count;) {
        enum values values = values_of_stretch(source, first + i, &end);
        end = MIN(end - first, count);
        /* The two kinds that most large tensors hold have loops of their own. */
        for (; is_float && values == MODERATE && i < end; i++)
            numbers.reals[i] = float_at(source, MODERATE, bits_at(source, first + i));
        for (; is_float && values == WIDE && i < end; i++)
            numbers.reals[i] = float_at(source, WIDE, bits_at(source, first + i));
        for (; i < end; i++) {
            uint64_t bits = bits_at(source, first + i);
            enum values own = is_mingled ? choose(source, first + i, &bits) : values;
            if (is_float)
                numbers.reals[i] = float_at(source, own, bits);
            else
                numbers.wholes[i] = integer_at(source, own, bits);
        }
    }
    for (int64_t i = 0; is_float && noise->range >= POSITIVE_NUMBERS && i < count; i++)
        numbers.reals[i] = fabs(numbers.reals[i]);
    graft_dtype_convert(is_float ? GRAFT_FLOAT64 : GRAFT_INT64, &numbers, noise->dtype, elements, count);
}

struct reading {
    const struct source *source;
    int64_t first, count;
    graft_dtype as;
    char *buffer;
};

static void read_part(void *data, int64_t job)
{
    const struct reading *reading = data;
    int64_t end = MIN((job + 1) * ELEMENTS_OF_A_JOB, reading->count);
    double own[BLOCK];
    for (int64_t done = job * ELEMENTS_OF_A_JOB; done < end; done += BLOCK) {
        int64_t length = MIN(end - done, BLOCK);
        fill(reading->source, reading->first + done, length, own);
        graft_dtype_convert(reading->source->noise.dtype, own, reading->as,
                            reading->buffer + (size_t)done * graft_dtype_size(reading->as), length);
    }
}

static bool read_noise(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    graft_parallel_for((count + ELEMENTS_OF_A_JOB - 1) / ELEMENTS_OF_A_JOB, read_part,
                       &(struct reading){data, first, count, as, buffer});
    return true;
}

static const struct tensor_source noise_source = {.read = read_noise, .destroy = g_free};

bool is_lazy_noise(const graft_tensor *tensor)
{
    return tensor_source_data(tensor, &noise_source) != NULL;
}

graft_tensor *noise_tensor(const struct noise *noise, graft_ints shape)
{
    struct source source = {.noise = *noise,
                            .count = shape_count(shape),
                            .lowest = graft_dtype_lowest(noise->dtype),
                            .highest = graft_dtype_highest(noise->dtype),
                            .smallest_normal = graft_dtype_smallest_normal(noise->dtype),
                            .epsilon = graft_dtype_epsilon(noise->dtype)};
    source.widest = graft_dtype_bits(noise->dtype) < 32 ? 4 : 24;
    source.large = noise->values >= LARGE ? ceil(log(source.highest) * 1.12) : 0;
    source.vast = noise->values >= VAST ? pow(source.highest, 0.55) : 0;
    for (int i = 0; i < MAX(noise->landmarks.count, 1); i++)
        source.gaps[i] = nearest_gap(&noise->landmarks, i);
    if (source.count > BLOCK)
        return tensor_new_lazy(noise->dtype, shape, &noise_source, g_memdup2(&source, sizeof source));
    double own[BLOCK];
    fill(&source, 0, MAX(source.count, 0), own);
    return graft_tensor_new(noise->dtype, shape, noise->dtype, own);
}
