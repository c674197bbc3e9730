/* Conversion between element types, in at most three steps by way of float, double or int64.
 *
 * Only the last step rounds to nearest. An earlier one that loses bits rounds to odd, which keeps the result that of
 * a single rounding.
 */
#include "core/base/tensor/minifloat.h"
#include "core/base/tensor/tensor.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { LANES = 16, BLOCK = 1024 };

typedef void step(const char *restrict source, char *restrict target, int64_t count);

/* `result` is an expression in `x`. At -O2 the compiler vectorises only loops of a fixed length. */
#define STEP(...) STEP_WITH(, __VA_ARGS__)
/* For the steps that whole weights take. */
#define HOT_STEP(...) STEP_WITH(GRAFT_PER_CPU, __VA_ARGS__)
#define STEP_WITH(attribute, name, from_type, to_type, result)                                                         \
    static inline void name##_at(const char *restrict source, char *restrict target, int64_t i)                        \
    {                                                                                                                  \
        from_type x;                                                                                                   \
        memcpy(&x, source + i * sizeof x, sizeof x);                                                                   \
        to_type y = (to_type)(result);                                                                                 \
        memcpy(target + i * sizeof y, &y, sizeof y);                                                                   \
    }                                                                                                                  \
    attribute static void name(const char *restrict source, char *restrict target, int64_t count)                      \
    {                                                                                                                  \
        int64_t i = 0;                                                                                                 \
        for (; i + LANES <= count; i += LANES)                                                                         \
            for (int lane = 0; lane < LANES; lane++)                                                                   \
                name##_at(source, target, i + lane);                                                                   \
        for (; i < count; i++)                                                                                         \
            name##_at(source, target, i);                                                                              \
    }

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A choice without a branch, which would keep the loop from being vectorised. */
static inline uint32_t choose(bool condition, uint32_t yes, uint32_t no)
{
    uint32_t mask = -(uint32_t)condition;
    return (yes & mask) | (no & ~mask);
}

static inline float half_to_float(uint16_t half)
{
    int32_t magnitude = half & 0x7fff;
    uint32_t normal = ((uint32_t)magnitude << 13) + choose(magnitude >= 0x7c00, 224U << 23, 112U << 23);
    uint32_t subnormal = bits_of((float)magnitude * 0x1p-24F);
    return float_of(choose(magnitude < 0x400, subnormal, normal) | (uint32_t)(half & 0x8000) << 16);
}

static inline uint32_t float_to_half(float value)
{
    uint32_t bits = bits_of(value) & 0x7fffffff;
    int32_t magnitude = (int32_t)bits;
    uint32_t normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
    /* Floats near 0.5 are as far apart as subnormal halves, so the addition does the rounding. */
    uint32_t subnormal = bits_of(float_of(bits) + 0.5F) - bits_of(0.5F);
    uint32_t finite = choose(magnitude < 113 << 23, subnormal, normal);
    uint32_t beyond = choose(magnitude > 0x7f800000, 0x7e00, 0x7c00);
    return choose(magnitude < 143 << 23, finite, beyond) | (bits_of(value) >> 16 & 0x8000);
}

static inline uint32_t float_to_bfloat(float value)
{
    uint32_t bits = bits_of(value);
    return choose((int32_t)(bits & 0x7fffffff) > 0x7f800000, bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static inline float odd_float(double value)
{
    float nearest = (float)value;
    /* Scaled so that no error vanishes as a float; comparing floats is what vectorises. */
    float excess = (float)((fabs((double)nearest) - fabs(value)) * 0x1p100);
    uint32_t above = excess > 0, below = excess < 0;
    return float_of((bits_of(nearest) - above) | above | below);
}

static inline double odd_double(uint64_t value)
{
    if (value >> 53 && value & 0x7ff)
        value = (value & ~UINT64_C(0x7ff)) | 0x800;
    return (double)value;
}

static inline double clamp(double value, double lowest, double highest)
{
    double number = isnan(value) ? 0 : value;
    double raised = number > lowest ? number : lowest;
    return raised < highest ? raised : highest;
}

static inline int sign_extend(int value, int bits)
{
    int sign = 1 << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* `value` reads the stored `x`; `mask` keeps the bits that are stored. */
#define INTEGER(name, type, real_type, value, mask, lowest, highest)                                                   \
    STEP(name##_to_real, type, real_type, value)                                                                       \
    STEP(name##_to_whole, type, int64_t, value)                                                                        \
    STEP(name##_from_whole, int64_t, type, (mask)&x)                                                                   \
    STEP(name##_from_real, double, type, (mask) & (int64_t)clamp(x, lowest, highest))

INTEGER(u1, uint8_t, float, x & 1, 1, 0, 1)
INTEGER(u2, uint8_t, float, x & 3, 3, 0, 3)
INTEGER(i2, uint8_t, float, sign_extend(x, 2), 3, -2, 1)
INTEGER(u4, uint8_t, float, x & 15, 15, 0, 15)
INTEGER(i4, uint8_t, float, sign_extend(x, 4), 15, -8, 7)
INTEGER(u8, uint8_t, float, x, -1, 0, UINT8_MAX)
INTEGER(i8, int8_t, float, x, -1, INT8_MIN, INT8_MAX)
INTEGER(u16, uint16_t, float, x, -1, 0, UINT16_MAX)
INTEGER(i16, int16_t, float, x, -1, INT16_MIN, INT16_MAX)
INTEGER(u32, uint32_t, double, x, -1, 0, UINT32_MAX)
INTEGER(i32, int32_t, double, x, -1, INT32_MIN, INT32_MAX)

STEP(truth_to_real, uint8_t, float, (int32_t)(x != 0))
STEP(truth_to_whole, uint8_t, int64_t, x != 0)
STEP(truth_from_whole, int64_t, uint8_t, x != 0)
STEP(truth_from_real, double, uint8_t, x != 0)

STEP(i64_to_real, int64_t, double, x)
STEP(i64_to_odd, int64_t, double, x < 0 ? -odd_double(-(uint64_t)x) : odd_double((uint64_t)x))
STEP(i64_from_real, double, int64_t, x >= 0x1p63 ? INT64_MAX : (int64_t)clamp(x, -0x1p63, 0x1p63))
STEP(u64_to_real, uint64_t, double, x)
STEP(u64_to_odd, uint64_t, double, odd_double(x))
STEP(u64_from_real, double, uint64_t, x >= 0x1p64 ? UINT64_MAX : (uint64_t)clamp(x, 0, 0x1p64))

HOT_STEP(f32_to_f64, float, double, x)
HOT_STEP(f64_to_f32, double, float, x)
STEP(f64_to_odd, double, float, odd_float(x))
HOT_STEP(f16_to_real, uint16_t, float, half_to_float(x))
HOT_STEP(f16_from_real, float, uint16_t, float_to_half(x))
STEP(bf16_to_real, uint16_t, float, float_of((uint32_t)x << 16))
STEP(bf16_from_real, float, uint16_t, float_to_bfloat(x))

#define MINIFLOAT(name, dtype)                                                                                         \
    STEP(name##_to_real, uint8_t, float, minifloat_decode(dtype, x))                                                   \
    STEP(name##_from_real, float, uint8_t, minifloat_encode(dtype, x))

MINIFLOAT(e4m3fn, GRAFT_FLOAT8E4M3FN)
MINIFLOAT(e4m3fnuz, GRAFT_FLOAT8E4M3FNUZ)
MINIFLOAT(e5m2, GRAFT_FLOAT8E5M2)
MINIFLOAT(e5m2fnuz, GRAFT_FLOAT8E5M2FNUZ)
MINIFLOAT(e2m1, GRAFT_FLOAT4E2M1)
MINIFLOAT(e8m0, GRAFT_FLOAT8E8M0)
MINIFLOAT(nf4, GRAFT_NF4)

/* A step that would change nothing is NULL. */
struct codec {
    bool wide;       /* a float cannot hold every value */
    step *to_real;   /* to double if wide, else to float */
    step *from_real; /* from float for the narrower floats, else from double */
    step *to_whole, *from_whole;
    step *to_odd; /* for to_real where that rounds, and another step follows */
};

#define REAL_STEPS(name) .to_real = name##_to_real, .from_real = name##_from_real
#define ALL_STEPS(name) REAL_STEPS(name), .to_whole = name##_to_whole, .from_whole = name##_from_whole

static const struct codec *codec_of(graft_dtype dtype)
{
    static const struct codec u1 = {ALL_STEPS(u1)}, nf4 = {REAL_STEPS(nf4)};
    static const struct codec codecs[] = {
        [GRAFT_BOOL] = {ALL_STEPS(truth)},
        [GRAFT_UINT2] = {ALL_STEPS(u2)},
        [GRAFT_INT2] = {ALL_STEPS(i2)},
        [GRAFT_UINT4] = {ALL_STEPS(u4)},
        [GRAFT_INT4] = {ALL_STEPS(i4)},
        [GRAFT_UINT8] = {ALL_STEPS(u8)},
        [GRAFT_INT8] = {ALL_STEPS(i8)},
        [GRAFT_UINT16] = {ALL_STEPS(u16)},
        [GRAFT_INT16] = {ALL_STEPS(i16)},
        [GRAFT_UINT32] = {ALL_STEPS(u32), .wide = true},
        [GRAFT_INT32] = {ALL_STEPS(i32), .wide = true},
        [GRAFT_UINT64] = {REAL_STEPS(u64), .wide = true, .to_odd = u64_to_odd},
        [GRAFT_INT64] = {REAL_STEPS(i64), .wide = true, .to_odd = i64_to_odd},
        [GRAFT_FLOAT64] = {.wide = true},
        [GRAFT_FLOAT32] = {.wide = false},
        [GRAFT_FLOAT16] = {REAL_STEPS(f16)},
        [GRAFT_BFLOAT16] = {REAL_STEPS(bf16)},
        [GRAFT_FLOAT8E4M3FN] = {REAL_STEPS(e4m3fn)},
        [GRAFT_FLOAT8E4M3FNUZ] = {REAL_STEPS(e4m3fnuz)},
        [GRAFT_FLOAT8E5M2] = {REAL_STEPS(e5m2)},
        [GRAFT_FLOAT8E5M2FNUZ] = {REAL_STEPS(e5m2fnuz)},
        [GRAFT_FLOAT4E2M1] = {REAL_STEPS(e2m1)},
        [GRAFT_FLOAT8E8M0] = {REAL_STEPS(e8m0)},
    };
    if (dtype >= GRAFT_UINT1)
        return dtype == GRAFT_UINT1 ? &u1 : &nf4;
    return &codecs[dtype];
}

struct route {
    step *steps[3];
    int count;
};

static void add_step(struct route *route, step *next)
{
    if (next)
        route->steps[route->count++] = next;
}

static struct route plan_route(graft_dtype from, graft_dtype to)
{
    const struct codec *source = codec_of(from), *target = codec_of(to);
    struct route route = {0};
    if (!graft_dtype_is_float(from) && !graft_dtype_is_float(to)) {
        add_step(&route, source->to_whole);
        add_step(&route, target->from_whole);
        return route;
    }
    add_step(&route, source->to_odd && to != GRAFT_FLOAT64 ? source->to_odd : source->to_real);
    bool wants_double = to == GRAFT_FLOAT64 || !graft_dtype_is_float(to);
    if (wants_double && !source->wide)
        add_step(&route, f32_to_f64);
    if (!wants_double && source->wide)
        add_step(&route, to == GRAFT_FLOAT32 ? f64_to_f32 : f64_to_odd);
    add_step(&route, target->from_real);
    return route;
}

static bool is_number(graft_dtype dtype)
{
    return dtype == GRAFT_BOOL || graft_dtype_is_float(dtype) || graft_dtype_is_integer(dtype);
}

bool dtype_converts(graft_dtype from, graft_dtype to)
{
    return graft_dtype_size(from) && graft_dtype_size(to) && (from == to || (is_number(from) && is_number(to)));
}

bool graft_dtype_convert(graft_dtype from, const void *source, graft_dtype to, void *target, int64_t count)
{
    if (count < 0 || !dtype_converts(from, to))
        return false;
    size_t from_size = graft_dtype_size(from), to_size = graft_dtype_size(to);
    struct route route = from == to ? (struct route){0} : plan_route(from, to);
    if (route.count == 0) {
        if (count)
            memmove(target, source, (size_t)count * to_size);
        return true;
    }
    _Alignas(16) char between[2][BLOCK * sizeof(double)];
    for (int64_t done = 0; done < count; done += BLOCK) {
        const char *input = (const char *)source + done * from_size;
        for (int i = 0; i < route.count; i++) {
            char *output = i + 1 == route.count ? (char *)target + done * to_size : between[i];
            route.steps[i](input, output, MIN(BLOCK, count - done));
            input = output;
        }
    }
    return true;
}
