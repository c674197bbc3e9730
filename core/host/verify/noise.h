/* The elements of made-up tensors. Each follows from a seed and its index, so a large tensor is never stored. */
#ifndef GRAFT_CORE_NOISE_H
#define GRAFT_CORE_NOISE_H

#include <graft/tensor.h>
#include <string.h>

/* From TIES on, special values are mixed with plain ones. */
enum values {
    MODERATE,
    WIDE,  /* from hundredths to dozens, and on both sides of the landmarks */
    PLAIN, /* from 0.5 to 2.5, of either sign */
    SMALL,
    SMALLER,
    ZEROS,
    TIES, /* halves, the landmarks, and their neighbours */
    TINY,
    LARGE,    /* whose exponential overflows */
    VAST,     /* up to those whose square overflows */
    EXTREMES, /* the type's largest and smallest */
    NOT_FINITE,
    /* Several of those, each in a stretch of the tensor. */
    MIXED_LARGE,
    MIXED_SMALL,
    MIXED_ALL,
};

/* Each is narrower than the one before, for an original that refuses that. The last two make floats positive too. */
enum range { ANY_NUMBERS, NONZERO_INTEGERS, SMALL_INTEGERS, POSITIVE_NUMBERS, ZEROS_AND_ONES };

enum { MOST_LANDMARKS = 16 };

/* A region's own constants: bounds and thresholds that are worth meeting and crossing. */
struct landmarks {
    struct landmark {
        double real;
        int64_t whole;
    } items[MOST_LANDMARKS];
    int count;
};

struct noise {
    graft_dtype dtype; /* float, integer or bool */
    uint64_t seed;
    enum values values;
    enum range range;
    int64_t extent;   /* if not 0, integers are indices into an axis that long */
    bool avoids_ties; /* no zeros among moderate values */
    struct landmarks landmarks;
};

/* NULL if the shape is past the limits. */
graft_tensor *noise_tensor(const struct noise *noise, graft_ints shape);
bool is_lazy_noise(const graft_tensor *tensor);

static inline uint64_t bits_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* A hash with which consecutive numbers give independent bits. */
static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    x = (x ^ x >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return x ^ x >> 32;
}

/* A number in (-1, 1), from the highest 24 bits. */
static inline double signed_unit(uint64_t bits)
{
    return ((double)(int32_t)(bits >> 40) + 0.5) / (1 << 23) - 1;
}

#endif
