#include "core/base/tensor/minifloat.h"

#include <glib.h>
#include <math.h>

enum { NONE = -1, E8M0_BIAS = 127, E8M0_NAN = 255 };

/* Codes are given without their sign bit. Where `nan` is the sign bit alone, there is no negative zero. */
struct layout {
    int sign, mantissa_bits, bias, largest, infinity, nan;
};

static const struct layout layouts[] = {
    [GRAFT_FLOAT8E4M3FN] = {0x80, 3, 7, 0x7e, NONE, 0x7f}, [GRAFT_FLOAT8E4M3FNUZ] = {0x80, 3, 8, 0x7f, NONE, 0x80},
    [GRAFT_FLOAT8E5M2] = {0x80, 2, 15, 0x7b, 0x7c, 0x7e},  [GRAFT_FLOAT8E5M2FNUZ] = {0x80, 2, 16, 0x7f, NONE, 0x80},
    [GRAFT_FLOAT4E2M1] = {0x08, 1, 1, 0x07, NONE, NONE},
};

static const float nf4_levels[16] = {
    -1.0F,
    -0.6961928009986877F,
    -0.5250730514526367F,
    -0.39491748809814453F,
    -0.28444138169288635F,
    -0.18477343022823334F,
    -0.09105003625154495F,
    0.0F,
    0.07958029955625534F,
    0.16093020141124725F,
    0.24611230194568634F,
    0.33791524171829224F,
    0.44070982933044434F,
    0.5626170039176941F,
    0.7229568362236023F,
    1.0F,
};

float minifloat_decode(graft_dtype dtype, uint8_t code)
{
    if (dtype == GRAFT_NF4)
        return nf4_levels[code & 15];
    if (dtype == GRAFT_FLOAT8E8M0)
        return code == E8M0_NAN ? NAN : ldexpf(1, code - E8M0_BIAS);

    const struct layout *layout = &layouts[dtype];
    int magnitude = code & (layout->sign - 1);
    int one = 1 << layout->mantissa_bits;
    int exponent = magnitude / one;
    float value = ldexpf((float)(magnitude % one + (exponent ? one : 0)),
                         MAX(exponent, 1) - layout->bias - layout->mantissa_bits);
    if (magnitude > layout->largest || code == layout->nan)
        value = magnitude == layout->infinity ? INFINITY : NAN;
    return code & layout->sign ? -value : value;
}

static uint8_t encode_nf4(float value)
{
    double target = isnan(value) ? 0 : value;
    uint8_t code = 0;
    while (code < 15 && 2 * target > (double)nf4_levels[code] + nf4_levels[code + 1])
        code++;
    return code;
}

static uint8_t encode_e8m0(float value)
{
    if (!isfinite(value) || value < 0)
        return E8M0_NAN;
    if (value == 0)
        return 0;
    int exponent;
    float fraction = frexpf(value, &exponent);
    return (uint8_t)MAX(exponent - (fraction < 0.75F) + E8M0_BIAS, 0);
}

/* May lie past the largest code. */
static int nearest_code(const struct layout *layout, float magnitude)
{
    if (isinf(magnitude))
        return layout->largest + 1;
    int lowest_exponent = 1 - layout->bias;
    int exponent = magnitude == 0 ? lowest_exponent : MAX(ilogbf(magnitude), lowest_exponent);
    int steps = (int)rintf(ldexpf(magnitude, layout->mantissa_bits - exponent));
    return ((exponent - lowest_exponent) << layout->mantissa_bits) + steps;
}

uint8_t minifloat_encode(graft_dtype dtype, float value)
{
    if (dtype == GRAFT_NF4)
        return encode_nf4(value);
    if (dtype == GRAFT_FLOAT8E8M0)
        return encode_e8m0(value);

    const struct layout *layout = &layouts[dtype];
    int sign = signbit(value) ? layout->sign : 0;
    if (isnan(value))
        return (uint8_t)(layout->nan == NONE ? layout->sign : sign | layout->nan);
    int code = nearest_code(layout, fabsf(value));
    if (code > layout->largest)
        code = layout->infinity != NONE ? layout->infinity : MAX(layout->nan, layout->largest);
    return (uint8_t)(code == 0 && layout->nan == layout->sign ? 0 : sign | code);
}
