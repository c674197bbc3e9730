/* Cast, CastLike and BitCast. Where the specification leaves a result undefined, runtimes differ on it. */
#include "plugins/ops/onnx/elementwise.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static graft_dtype target_dtype(graft_call *call)
{
    return kit_input(call, 1) ? graft_value_dtype(kit_input(call, 1)) : dtype_attribute(call, "to");
}

static graft_dim cast_item(graft_dim item, graft_dtype to)
{
    if (to != GRAFT_BOOL)
        return item_within(item, to);
    if (graft_dim_differ(item, graft_dim_of(0)))
        return graft_dim_of(1);
    return graft_dim_is(item, 0) ? item : graft_dim_unknown();
}

/* CastLike of a known float is known even where its second input is not, so the runtime cannot compute it. */
static graft_dim source_item(const graft_value *x, int64_t index)
{
    if (!graft_dtype_is_float(graft_value_dtype(x)))
        return graft_value_item(x, index);
    double number = graft_tensor_float(graft_value_known(x), index);
    return fabs(number) <= 0x1p53 && number == trunc(number) ? graft_dim_of((int64_t)number) : graft_dim_unknown();
}

static void infer_cast(graft_call *call)
{
    const graft_value *x = kit_input(call, 0);
    graft_dtype to = target_dtype(call);
    kit_set_shape_like(call, 0, to, x);
    if (!graft_dtype_is_float(to))
        graft_call_mark_step(call, 0);

    graft_dim count = graft_value_count(x), items[GRAFT_MAX_ITEMS];
    if (!has_items(to) || !graft_dim_is_static(count) || count.size > GRAFT_MAX_ITEMS)
        return;
    for (int64_t i = 0; i < count.size; i++)
        items[i] = cast_item(source_item(x, i), to);
    graft_call_set_items(call, 0, items, count.size);
}

/* Converts on the way into the output's buffer, with no copy between. */
static void read_into_output(graft_call *call, graft_dtype read_as, graft_dtype written_as)
{
    int64_t first, count;
    graft_call_range(call, &first, &count);
    void *y = graft_call_output(call, 0, written_as);
    if (y && count > 0 && !graft_tensor_read(kit_input_tensor(call, 0), first, count, read_as, y))
        graft_call_fail(call, "the input cannot be read as %s", graft_dtype_name(read_as));
}

static double to_power_of_two(graft_call *call, double x, const char *mode, bool saturate)
{
    if (signbit(x) && !isnan(x))
        graft_call_fail(call, "%g has no defined value as float8e8m0", x);
    if (!(x >= 0x1p-127 && x <= 0x1p127))
        return saturate ? clamp(x, 0x1p-127, 0x1p127) : NAN;
    double below = ldexp(1, ilogb(x));
    bool up = strcmp(mode, "up") == 0 ? x > below : strcmp(mode, "nearest") == 0 && x >= 1.5 * below;
    return up ? 2 * below : below;
}

static void cast_to_float8(graft_call *call, graft_dtype to)
{
    const graft_node *node = graft_call_node(call);
    bool saturate = graft_node_int(node, "saturate");
    const char *mode = graft_node_string(node, "round_mode");
    double highest = saturate ? graft_dtype_highest(to) : INFINITY;
    const double *x = kit_read_broadcast(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    if (graft_call_failed(call))
        return;
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        y[i] = to == GRAFT_FLOAT8E8M0 ? to_power_of_two(call, x[i], mode, saturate) : clamp(x[i], -highest, highest);
}

/* Types narrower than a byte wrap, as the conformance cases have it, but runtimes round to them differently. */
static void cast_float_to_integer(graft_call *call, graft_dtype to)
{
    bool wraps = graft_dtype_bits(to) < 8;
    graft_dtype as = wraps ? GRAFT_INT32 : to;
    double lowest = graft_dtype_lowest(as), beyond = ldexp(1, graft_dtype_bits(as) - (lowest < 0));
    const double *x = kit_read_broadcast(call, 0, GRAFT_FLOAT64);
    char *y = graft_call_output(call, 0, as);
    int64_t count = kit_range_count(call);
    if (graft_call_failed(call))
        return;
    graft_dtype_convert(GRAFT_FLOAT64, x, as, y, count);
    for (int64_t i = 0; i < count && !graft_call_failed(call); i++) {
        if (trunc(x[i]) >= lowest && x[i] < beyond && (!wraps || trunc(x[i]) == x[i]))
            continue;
        bool is_repeat = graft_call_dispute(call, "%g has no defined value as %s", x[i], graft_dtype_name(to));
        double extreme = is_repeat ? graft_dtype_highest(to) : graft_dtype_lowest(to);
        graft_dtype_convert(GRAFT_FLOAT64, &extreme, as, y + i * graft_dtype_size(as), 1);
    }
}

static void parse_strings(graft_call *call, graft_dtype to)
{
    graft_dtype as = kit_wide_dtype(to);
    const graft_string *x = kit_read_broadcast(call, 0, GRAFT_STRING);
    void *y = graft_call_output(call, 0, as);
    for (int64_t i = 0, count = kit_range_count(call); !graft_call_failed(call) && i < count; i++) {
        char *end;
        errno = 0;
        if (as == GRAFT_FLOAT64)
            ((double *)y)[i] = g_ascii_strtod(x[i].data, &end);
        else if (as == GRAFT_UINT64)
            ((uint64_t *)y)[i] = g_ascii_strtoull(x[i].data, &end, 10);
        else
            ((int64_t *)y)[i] = g_ascii_strtoll(x[i].data, &end, 10);
        if (errno != 0 || x[i].size == 0 || end != x[i].data + x[i].size)
            graft_call_fail(call, "\"%.40s\" is no %s", x[i].data, graft_dtype_name(to));
    }
}

static void print_integers(graft_call *call, graft_dtype as)
{
    enum { ROOM = sizeof "-9223372036854775808" };
    int64_t count = kit_range_count(call);
    const int64_t *x = kit_read_broadcast(call, 0, as);
    char *text = graft_call_scratch(call, count, ROOM);
    graft_string *y = graft_call_output(call, 0, GRAFT_STRING);
    for (int64_t i = 0; !graft_call_failed(call) && i < count; i++, text += ROOM)
        y[i] = (graft_string){text, g_snprintf(text, ROOM, as == GRAFT_UINT64 ? "%" PRIu64 : "%" PRId64, x[i])};
}

static void compute_cast(graft_call *call)
{
    graft_dtype from = graft_value_dtype(kit_input(call, 0)), to = target_dtype(call);
    if (from == GRAFT_STRING && (graft_dtype_is_integer(to) || (graft_dtype_is_float(to) && !is_float8(to))))
        parse_strings(call, to);
    else if (to == GRAFT_STRING && graft_dtype_is_integer(from))
        print_integers(call, kit_wide_dtype(from));
    else if (from != to && is_float8(to))
        cast_to_float8(call, to);
    else if (graft_dtype_is_float(from) && graft_dtype_is_integer(to))
        cast_float_to_integer(call, to);
    else
        read_into_output(call, to, to);
}

static void infer_bit_cast(graft_call *call)
{
    graft_dtype from = graft_value_dtype(kit_input(call, 0)), to = target_dtype(call);
    if (!to && graft_node_knows(graft_call_node(call), "to"))
        graft_call_fail(call, "'to' is no element type");
    if (from && to && graft_dtype_bits(from) != graft_dtype_bits(to))
        graft_call_fail(call, "%s and %s differ in width", graft_dtype_name(from), graft_dtype_name(to));
    kit_set_shape_like(call, 0, to, kit_input(call, 0));
    if (from != to)
        graft_call_mark_step(call, 0);
}

static void compute_bit_cast(graft_call *call)
{
    read_into_output(call, graft_value_dtype(kit_input(call, 0)), target_dtype(call));
}

#define CONVERTS (MAPS_FLOATS | KEEPS_TIES | GRAFT_OP_CONCURRENT | GRAFT_OP_BOUNDED)

// clang-format off
FAMILY(cast,
    OP(BitCast,  ALWAYS_MAPS,                                                     infer_bit_cast, compute_bit_cast),
    OP(Cast,     CONVERTS,                                                        infer_cast,     compute_cast),
    OP(CastLike, GRAFT_OP_BY_RANGE | GRAFT_OP_NEVER_FAILS_ON_FLOATS | KEEPS_TIES, infer_cast,     compute_cast,
       .map_axes = map_first_input));
