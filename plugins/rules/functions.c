/* The functions of the rule language. Their arguments have been checked against `takes`, and only a `?` may be unknown.
 */
#include "plugins/rules/evaluate.h"

#include <math.h>

#define FUNCTION(name)                                                                                                 \
    static struct datum name(G_GNUC_UNUSED struct run *run, G_GNUC_UNUSED const struct expr *call,                     \
                             G_GNUC_UNUSED const struct datum *arguments)

struct datum items_of(struct run *run, const graft_value *value)
{
    graft_dim count = graft_value_count(value);
    const graft_tensor *tensor = graft_value_known(value);
    bool is_float = graft_dtype_is_float(graft_value_dtype(value));
    if (!graft_dim_is_static(count) || count.size > MOST_ITEMS || graft_value_dtype(value) == GRAFT_STRING)
        return UNKNOWN;
    struct datum *items, list = new_list(run, count.size, &items);
    for (int i = 0; i < list.count; i++) {
        if (tensor)
            items[i] = is_float ? REAL(graft_tensor_float(tensor, i)) : of_integer(graft_tensor_int(tensor, i));
        else
            items[i] = of_dim(graft_value_item(value, i));
    }
    return list;
}

FUNCTION(type_of)
{
    graft_dtype dtype = graft_value_dtype(arguments[0].value);
    return dtype ? of_integer(dtype) : UNKNOWN;
}

FUNCTION(rank_of)
{
    int rank = graft_value_rank(arguments[0].value);
    return rank >= 0 ? of_integer(rank) : UNKNOWN;
}

FUNCTION(shape_of)
{
    int rank = graft_value_rank(arguments[0].value);
    struct datum *extents, list = new_list(run, rank, &extents);
    for (int axis = 0; axis < list.count; axis++)
        extents[axis] = of_dim(graft_value_dim(arguments[0].value, axis));
    return rank >= 0 ? list : UNKNOWN;
}

FUNCTION(size_of)
{
    if (arguments[0].sort == SORT_VALUE)
        return of_dim(graft_value_count(arguments[0].value));
    return arguments[0].sort == SORT_LIST ? of_integer(arguments[0].count)
                                          : reject(run, call, "a value or a list", arguments[0]);
}

FUNCTION(is_present)
{
    return TRUTH(arguments[0].sort != SORT_NOTHING);
}

FUNCTION(is_proven)
{
    if (arguments[0].sort != SORT_TRUTH && arguments[0].sort != SORT_UNKNOWN)
        return reject(run, call, "a condition", arguments[0]);
    return TRUTH(arguments[0].sort == SORT_TRUTH && arguments[0].truth);
}

FUNCTION(is_constant)
{
    return TRUTH(graft_value_constant(arguments[0].value) != NULL);
}

FUNCTION(is_float)
{
    graft_dtype dtype = graft_value_dtype(arguments[0].value);
    return dtype ? TRUTH(graft_dtype_is_float(dtype)) : UNKNOWN;
}

FUNCTION(is_integer)
{
    graft_dtype dtype = graft_value_dtype(arguments[0].value);
    return dtype ? TRUTH(graft_dtype_is_integer(dtype)) : UNKNOWN;
}

FUNCTION(fits_into)
{
    const graft_value *c = arguments[0].value, *x = arguments[1].value;
    if (graft_value_rank(c) < 0 || (graft_value_rank(c) > 0 && graft_value_rank(x) < 0))
        return UNKNOWN;
    if (graft_value_rank(c) > MAX(graft_value_rank(x), 0))
        return TRUTH(false);
    struct datum fits = TRUTH(true);
    for (int axis = -graft_value_rank(c); axis < 0; axis++) {
        graft_dim own = graft_value_dim(c, axis), other = graft_value_dim(x, axis);
        if (graft_dim_differ(own, graft_dim_of(1)) && graft_dim_differ(own, other))
            return TRUTH(false);
        if (!graft_dim_is(own, 1) && !graft_dim_equal(own, other))
            fits = UNKNOWN;
    }
    return fits;
}

static struct datum parse_number(const char *text)
{
    int64_t integer;
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
        return of_integer(integer);
    char *end;
    double real = g_ascii_strtod(text, &end);
    return end != text && !*end ? REAL(real) : UNKNOWN;
}

/* The layers of an OpenVINO IR that equal no op have their numbers as text, with commas between. */
static struct datum parse_list(struct run *run, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", MOST_ITEMS + 1);
    struct datum *items, list = new_list(run, g_strv_length(parts), &items);
    for (int i = 0; i < list.count; i++)
        items[i] = parse_number(g_strstrip(parts[i]));
    return list;
}

FUNCTION(list_of)
{
    if (arguments[0].sort == SORT_TEXT)
        return parse_list(run, arguments[0].text);
    return arguments[0].sort == SORT_VALUE ? items_of(run, arguments[0].value)
                                           : reject(run, call, "a value", arguments[0]);
}

FUNCTION(number_of)
{
    struct datum list = list_of(run, call, arguments);
    return list.count == 1 ? list.items[0] : UNKNOWN;
}

FUNCTION(constant_like)
{
    return of_value(as_value(run, call, arguments[0], graft_value_dtype(arguments[1].value)));
}

FUNCTION(range_of)
{
    int64_t first = arguments[0].integer.size;
    graft_dim count = graft_dim_sub(arguments[1].integer, arguments[0].integer);
    struct datum *items, list = new_list(run, count.size, &items);
    for (int i = 0; i < list.count; i++)
        items[i] = of_integer(first + i);
    return graft_dim_is_static(count) ? list : UNKNOWN;
}

FUNCTION(slice_of)
{
    struct datum list = arguments[0];
    if (list.sort != SORT_LIST)
        return reject(run, call, "a list", list);
    int64_t first = CLAMP(arguments[1].integer.size, 0, list.count);
    int64_t end = CLAMP(arguments[2].integer.size, first, list.count);
    return (struct datum){.sort = SORT_LIST, .items = list.items + first, .count = (int)(end - first)};
}

FUNCTION(product_of)
{
    if (arguments[0].sort != SORT_LIST)
        return reject(run, call, "a list", arguments[0]);
    graft_dim product = graft_dim_of(1);
    for (int i = 0; i < arguments[0].count; i++) {
        struct datum item = arguments[0].items[i];
        if (item.sort != SORT_INTEGER)
            return item.sort == SORT_UNKNOWN ? item : reject(run, call, "a list of integers", item);
        product = graft_dim_mul(product, item.integer);
    }
    return of_dim(product);
}

FUNCTION(power_of)
{
    double result = pow(as_real(arguments[0]), as_real(arguments[1]));
    return isfinite(result) ? REAL(result) : UNKNOWN;
}

FUNCTION(square_root)
{
    return power_of(run, call, (struct datum[]){arguments[0], REAL(0.5)});
}

FUNCTION(opset_here)
{
    return of_integer(graft_graph_opset(graft_match_graph(run->match), ""));
}

const struct function functions[] = {
    {"const", "*", true, is_constant},    {"fits", "vv", true, fits_into},   {"has", "*", true, is_present},
    {"if", "***", false, NULL},           {"is_float", "v", true, is_float}, {"is_integer", "v", true, is_integer},
    {"like", "*v", false, constant_like}, {"list", "*", false, list_of},     {"number", "*", false, number_of},
    {"opset", "", false, opset_here},     {"pow", "nn", false, power_of},    {"product", "*", false, product_of},
    {"proven", "?", true, is_proven},     {"range", "ii", false, range_of},  {"rank", "v", false, rank_of},
    {"shape", "v", false, shape_of},      {"size", "*", false, size_of},     {"slice", "*ii", false, slice_of},
    {"sqrt", "n", false, square_root},    {"type", "v", false, type_of},     {0},
};
