/* Loops over floats that compilers turn into vector code. No result depends on the processor. */
#ifndef PASSES_QUANTIZER_VECTORS_H
#define PASSES_QUANTIZER_VECTORS_H

#include <graft/base.h>
#include <math.h>
#include <string.h>

/* A range that holds 0, as the bits of its ends. Integers are ordered whatever they hold, so the loop that widens it
 * needs no branch, and a NaN or an infinity becomes an end. */
struct span {
    uint32_t low;
    int32_t high;
};

#define EMPTY_SPAN ((struct span){0x80000000U, 0})

static inline uint32_t bits_of(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static inline struct span widened(struct span span, float number)
{
    uint32_t bits = bits_of(number);
    return (struct span){bits > span.low ? bits : span.low, (int32_t)bits > span.high ? (int32_t)bits : span.high};
}

static inline struct span span_of(struct span span, const float *numbers, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        span = widened(span, numbers[i]);
    return span;
}

static inline float low_end(struct span span)
{
    return float_of(span.low);
}

static inline float high_end(struct span span)
{
    return float_of((uint32_t)span.high);
}

/* Sums in lanes, since a compiler may not reorder one sum. */
static inline float dot(const float *a, const float *b, int64_t count)
{
    enum { SUMS = 8 };
    float sums[SUMS] = {0}, total = 0;
    int64_t whole = count - count % SUMS;
    for (int64_t i = 0; i < whole; i += SUMS)
        for (int lane = 0; lane < SUMS; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (int64_t i = whole; i < count; i++)
        total += a[i] * b[i];
    return total + (((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7])));
}

/* The nearest whole number within the limits. Adding 1.5 * 2^23 rounds to even, with no call. */
static inline float nearest_within(float number, float lowest, float highest)
{
    const float rounder = 12582912.0F;
    number = number > lowest ? number : lowest;
    return (number < highest ? number : highest) + rounder - rounder;
}

/* Element (i, k) of it is at[i * down + k * across]. */
struct strided {
    const float *at;
    int64_t down, across;
};

/* c[i, j] += factor * sum over k of a[i, k] * b[k, j], for m rows, n columns and k below `depth`. The rows of b and c
 * are `b_stride` and `c_stride` apart. With `is_upper` it may leave out what lies below the diagonal. */
void add_product(float *c, int64_t c_stride, float factor, struct strided a, const float *b, int64_t b_stride,
                 int64_t m, int64_t n, int64_t depth, bool is_upper);
/* Widens a span for each column of a matrix whose rows are `stride` apart. */
void widen_by_columns(struct span *spans, const float *matrix, int64_t rows, int64_t columns, int64_t stride);
/* to[j, i] = from[i, j] */
void transpose(float *to, const float *from, int64_t rows, int64_t columns);

#endif
