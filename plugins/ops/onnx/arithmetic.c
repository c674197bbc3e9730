/* Arithmetic and bitwise ops on two or more operands. Integers wrap, as they do in every runtime. */
#include "plugins/ops/onnx/elementwise.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* y = a op b over whole buffers; y may be a. */
typedef void real_loop(double *y, const double *a, const double *b, int64_t count);
typedef void single_loop(float *y, const float *a, const float *b, int64_t count);

typedef struct arithmetic {
    real_loop *reals;
    single_loop *singles; /* where float gives the same bits as double, rounded */
    integer (*integers)(graft_call *call, integer a, integer b);
    graft_dim (*items)(graft_dim a, graft_dim b);
} arithmetic;

/* At -O2 the compiler vectorises only loops of a fixed length, and `y` may be `as`. */
enum { LANES = 8 };
#define FOR_EACH_LANE(lane) _Pragma("GCC unroll 8") for (int lane = 0; lane < LANES; lane++)
#define LOOP(name, type, formula)                                                                                      \
    static inline type name##_of(type a, type b)                                                                       \
    {                                                                                                                  \
        return (formula);                                                                                              \
    }                                                                                                                  \
    GRAFT_PER_CPU static void name(type y[], const type as[], const type bs[], int64_t count)                          \
    {                                                                                                                  \
        int64_t i = 0;                                                                                                 \
        for (type lanes[LANES]; i + LANES <= count; i += LANES) {                                                      \
            FOR_EACH_LANE(lane)                                                                                        \
                lanes[lane] = name##_of(as[i + lane], bs[i + lane]);                                                   \
            FOR_EACH_LANE(lane)                                                                                        \
                y[i + lane] = lanes[lane];                                                                             \
        }                                                                                                              \
        for (; i < count; i++)                                                                                         \
            y[i] = name##_of(as[i], bs[i]);                                                                            \
    }
#define REALS(name, formula) LOOP(name##_reals, double, formula) LOOP(name##_singles, float, formula)
#define INTEGERS(name, formula)                                                                                        \
    static integer name##_integers(graft_call *call, integer a, integer b)                                             \
    {                                                                                                                  \
        (void)call;                                                                                                    \
        return (formula);                                                                                              \
    }

// clang-format off
REALS(add, a + b)
REALS(sub, a - b)
REALS(mul, a * b)
REALS(div, a / b)
REALS(min, a < b || isnan(a) ? a : b)
REALS(max, a > b || isnan(a) ? a : b)
REALS(prelu, a < 0 ? a * b : a)
LOOP(mod_reals, double, fmod(a, b))
LOOP(pow_reals, double, pow(a, b))

INTEGERS(add, a + b)
INTEGERS(sub, a - b)
INTEGERS(mul, (uint64_t)a * (uint64_t)b)
INTEGERS(min, a < b ? a : b)
INTEGERS(max, a > b ? a : b)
INTEGERS(prelu, a < 0 ? a * b : a)
INTEGERS(and, a & b)
INTEGERS(or, a | b)
INTEGERS(xor, a ^ b)
// clang-format on

static integer div_integers(graft_call *call, integer a, integer b)
{
    if (b != 0)
        return a / b;
    graft_call_fail(call, "integer division by zero");
    return 0;
}

static integer mod_integers(graft_call *call, integer a, integer b)
{
    integer rest = a - div_integers(call, a, b) * b;
    bool flips = rest != 0 && (rest < 0) != (b < 0) && !graft_node_int(graft_call_node(call), "fmod");
    return flips ? rest + b : rest;
}

static integer shift_integers(graft_call *call, integer a, integer b)
{
    if (b >= graft_dtype_bits(graft_value_dtype(kit_input(call, 0)))) {
        graft_call_fail(call, "a shift by the type's whole width or more is not defined");
        return 0;
    }
    bool left = strcmp(graft_node_string(graft_call_node(call), "direction"), "LEFT") == 0;
    return left ? (uint64_t)a << b : (uint64_t)a >> b;
}

/* Div truncates where dims round down: they agree on natural numbers, and where nothing remains. */
static graft_dim div_items(graft_dim a, graft_dim b)
{
    graft_dim quotient = graft_dim_div(a, b);
    bool agree = (is_natural(a) && is_natural(b)) || graft_dim_equal(graft_dim_mul(quotient, b), a);
    return agree ? quotient : graft_dim_unknown();
}

static graft_dim mod_items(graft_dim a, graft_dim b)
{
    return is_natural(a) && is_natural(b) ? graft_dim_sub(a, graft_dim_mul(graft_dim_div(a, b), b))
                                          : graft_dim_unknown();
}

/* Runtimes raise integers in floating point, so they agree only on results that a double holds exactly. */
#define LARGEST_EXACT_POWER (0x1p53 - 1)

static graft_dim pow_items(graft_dim base, graft_dim exponent)
{
    graft_dim power = graft_dim_unknown();
    if (graft_dim_is(exponent, 1))
        power = base;
    else if (graft_dim_is(exponent, 2))
        power = graft_dim_mul(base, base);
    return fabs((double)power.size) <= LARGEST_EXACT_POWER ? power : graft_dim_unknown();
}

static graft_dim fold_items(graft_call *call, const graft_dim *items, int count)
{
    const arithmetic *op = graft_call_data(call);
    graft_dim result = items[0];
    for (int i = 1; i < count; i++)
        result = op->items(result, items[i]);
    return result;
}

static void infer_arithmetic(graft_call *call)
{
    const arithmetic *op = graft_call_data(call);
    for (int i = 0; i < graft_node_input_count(graft_call_node(call)); i++)
        if (!kit_input(call, i))
            graft_call_fail(call, "input %d is omitted", i);
    infer_with_items(call, graft_value_dtype(kit_input(call, 0)), op->items ? fold_items : NULL);
}

static void infer_mod(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    if (graft_dtype_is_float(graft_value_dtype(kit_input(call, 0))) && graft_node_knows(node, "fmod") &&
        !graft_node_int(node, "fmod"))
        graft_call_fail(call, "floats need fmod = 1");
    infer_arithmetic(call);
}

static void infer_shift(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    if (graft_node_knows(node, "direction")) {
        const char *direction = graft_node_string(node, "direction");
        if (strcmp(direction, "LEFT") != 0 && strcmp(direction, "RIGHT") != 0)
            graft_call_fail(call, "direction \"%s\" is neither LEFT nor RIGHT", direction);
    }
    kit_infer_broadcast(call);
}

static void combine(graft_call *call, graft_dtype as, void *y, const void *a, const void *b, int64_t count)
{
    const arithmetic *op = graft_call_data(call);
    if (as == GRAFT_FLOAT32)
        op->singles(y, a, b, count);
    else if (as == GRAFT_FLOAT64)
        op->reals(y, a, b, count);
    else
        for (int64_t i = 0; i < count; i++)
            ((uint64_t *)y)[i] = (uint64_t)op->integers(call, integer_at(a, as, i), integer_at(b, as, i));
}

/* If the operand varies along neighbouring axes only, each of its elements serves so many results in a row. Else 0. */
static int64_t run_length(graft_ints operand, graft_ints result)
{
    int64_t last = operand.count, first = 0, skipped = result.count - operand.count;
    while (last > 0 && operand.items[last - 1] == 1)
        last--;
    while (first < last && operand.items[first] == 1)
        first++;
    bool is_dense =
        kit_shape_product(operand, first, last) == kit_shape_product(result, skipped + first, skipped + last);
    return is_dense ? kit_shape_product(result, skipped + last, result.count) : 0;
}

/* y = y op b, for a `b` such as one scale for each channel. Broadcasting it first would double the work on a weight.
 * Returns whether the input is of that kind. */
static bool combine_in_runs(graft_call *call, graft_ints shape, int input, double *y)
{
    enum { SHORTEST = 16, LONGEST = 256 };
    int64_t first, count, length = graft_tensor_count(kit_input_tensor(call, input));
    graft_call_range(call, &first, &count);
    int64_t run = run_length(kit_input_shape(call, input), shape);
    if (length >= count || (run == 1 ? length : run) < SHORTEST)
        return false;
    const double *b = graft_call_input(call, input, GRAFT_FLOAT64);
    const arithmetic *op = graft_call_data(call);
    double repeated[LONGEST];
    for (int64_t done = 0, part; b && done < count; done += part) {
        int64_t at = (first + done) / run % length;
        part = MIN(count - done, run == 1 ? length - at : run - (first + done) % run);
        if (run == 1) {
            op->reals(y + done, y + done, b + at, part);
            continue;
        }
        for (int64_t i = 0; i < MIN(part, LONGEST); i += LANES)
            FOR_EACH_LANE(lane)
                repeated[i + lane] = b[at];
        for (int64_t i = done; i < done + part; i += LONGEST)
            op->reals(y + i, y + i, repeated, MIN(done + part - i, LONGEST));
    }
    return true;
}

/* Combines all inputs, from the left, into the output, which it returns. */
static void *fold_inputs(graft_call *call, graft_dtype as)
{
    int64_t first, count;
    graft_call_range(call, &first, &count);
    void *y = graft_call_output(call, 0, as);
    graft_ints shape = graft_call_shape(call, 0);
    const graft_tensor *x = kit_input_tensor(call, 0);
    bool is_whole = y && graft_tensor_count(x) == kit_shape_product(shape, 0, shape.count);
    const void *so_far = is_whole && graft_tensor_read(x, first, count, as, y) ? y : kit_read_broadcast(call, 0, as);
    for (int i = 1; i < graft_node_input_count(graft_call_node(call)); i++) {
        if (as == GRAFT_FLOAT64 && y && so_far == y && combine_in_runs(call, shape, i, y))
            continue;
        const void *next = kit_read_broadcast(call, i, as);
        if (graft_call_failed(call))
            break;
        combine(call, as, y, so_far, next, count);
        so_far = y;
    }
    if (graft_call_failed(call))
        return NULL;
    return so_far == y ? y : memcpy(y, so_far, count * graft_dtype_size(as));
}

static void compute_arithmetic(graft_call *call)
{
    const arithmetic *op = graft_call_data(call);
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0));
    fold_inputs(call, dtype == GRAFT_FLOAT32 && op->singles ? dtype : kit_wide_dtype(dtype));
}

static void compute_mean(graft_call *call)
{
    double *y = fold_inputs(call, GRAFT_FLOAT64);
    int inputs = graft_node_input_count(graft_call_node(call));
    for (int64_t i = 0, count = kit_range_count(call); y && i < count; i++)
        y[i] /= inputs;
}

static void compute_pow(graft_call *call)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, 0));
    const double *y = fold_inputs(call, GRAFT_FLOAT64);
    if (!y || graft_dtype_is_float(dtype))
        return;
    double limit = fmin(graft_dtype_highest(dtype), LARGEST_EXACT_POWER);
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        if (!(fabs(y[i]) <= limit))
            graft_call_fail(call, "the power %g is no exact %s", y[i], graft_dtype_name(dtype));
}

static const arithmetic addition = {add_reals, add_singles, add_integers, graft_dim_add};
static const arithmetic subtraction = {sub_reals, sub_singles, sub_integers, graft_dim_sub};
static const arithmetic product = {mul_reals, mul_singles, mul_integers, graft_dim_mul};
static const arithmetic quotient = {div_reals, div_singles, div_integers, div_items};
static const arithmetic minimum = {min_reals, min_singles, min_integers, graft_dim_min};
static const arithmetic maximum = {max_reals, max_singles, max_integers, graft_dim_max};
static const arithmetic modulo = {.reals = mod_reals, .integers = mod_integers, .items = mod_items};
static const arithmetic power = {.reals = pow_reals, .items = pow_items};
static const arithmetic prelu = {.reals = prelu_reals, .singles = prelu_singles, .integers = prelu_integers};
static const arithmetic bits_and = {.integers = and_integers};
static const arithmetic bits_or = {.integers = or_integers};
static const arithmetic bits_xor = {.integers = xor_integers};
static const arithmetic shift = {.integers = shift_integers};

#define BASIC (KEEPS_TIES | GRAFT_OP_CONCURRENT)
#define RING (BASIC | GRAFT_OP_BOUNDED)

// clang-format off
FAMILY(arithmetic,
    OP(Add,        COMMUTES | RING,             infer_arithmetic, compute_arithmetic, &addition),
    OP(BitShift,   MAPS,                        infer_shift,      compute_arithmetic, &shift),
    OP(BitwiseAnd, COMMUTES,                    infer_arithmetic, compute_arithmetic, &bits_and),
    OP(BitwiseOr,  COMMUTES,                    infer_arithmetic, compute_arithmetic, &bits_or),
    OP(BitwiseXor, COMMUTES,                    infer_arithmetic, compute_arithmetic, &bits_xor),
    OP(Div,        MAPS_FLOATS | BASIC,         infer_arithmetic, compute_arithmetic, &quotient),
    OP(Max,        COMMUTES | KEEPS_TIES,       infer_arithmetic, compute_arithmetic, &maximum),
    OP(Mean,       COMMUTES | APPROXIMATES,     infer_arithmetic, compute_mean,       &addition),
    OP(Min,        COMMUTES | KEEPS_TIES,       infer_arithmetic, compute_arithmetic, &minimum),
    OP(Mod,        MAPS_FLOATS | GRAFT_OP_STEP, infer_mod,        compute_arithmetic, &modulo),
    OP(Mul,        COMMUTES | RING,             infer_arithmetic, compute_arithmetic, &product),
    OP(Pow,        MAPS_FLOATS | APPROXIMATES,  infer_arithmetic, compute_pow,        &power),
    OP(PRelu,      ALWAYS_MAPS | KEEPS_TIES,    infer_arithmetic, compute_arithmetic, &prelu),
    OP(Sub,        ALWAYS_MAPS | RING,          infer_arithmetic, compute_arithmetic, &subtraction),
    OP(Sum,        COMMUTES | APPROXIMATES,     infer_arithmetic, compute_arithmetic, &addition));
