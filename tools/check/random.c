#include "tools/check/random.h"

#include <math.h>

enum { MOST_THRESHOLDS = 48, LARGEST_EXTENT = 4096 };

void generator_seed(struct generator *generator, guint32 seed)
{
    generator->random = g_rand_new_with_seed(seed);
    generator->thresholds = g_array_new(false, false, sizeof(double));
}

void generator_clear(struct generator *generator)
{
    g_rand_free(generator->random);
    g_array_unref(generator->thresholds);
}

static void add_threshold(GArray *thresholds, double number)
{
    for (guint i = 0; i < thresholds->len; i++)
        if (g_array_index(thresholds, double, i) == number)
            return;
    if (thresholds->len < MOST_THRESHOLDS && isfinite(number))
        g_array_append_val(thresholds, number);
}

void generator_learn(struct generator *generator, const char *text)
{
    for (char *at = (char *)text; *at;) {
        if (g_ascii_isdigit(at[*at == '-'])) {
            double number = g_ascii_strtod(at, &at);
            add_threshold(generator->thresholds, *at == '/' ? number / g_ascii_strtod(at + 1, NULL) : number);
        } else if (g_ascii_isalpha(*at)) {
            at += strspn(at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
        } else {
            at++;
        }
    }
}

/* Choices */

int draw_between(struct generator *generator, int64_t least, int64_t most)
{
    return most <= least ? (int)least : g_rand_int_range(generator->random, (int)least, (int)most + 1);
}

int draw_index(struct generator *generator, size_t count)
{
    return draw_between(generator, 0, (int64_t)count - 1);
}

bool draw_chance(struct generator *generator, int percent)
{
    return draw_index(generator, 100) < percent;
}

void *draw_item(struct generator *generator, const GPtrArray *list)
{
    return list->len ? list->pdata[draw_index(generator, list->len)] : NULL;
}

/* Types */

bool is_allowed(const json_t *allowed, graft_dtype dtype)
{
    for (size_t i = 0; i < json_array_size(allowed); i++)
        if (json_integer_value(json_array_get(allowed, i)) == dtype)
            return true;
    return !allowed;
}

graft_dtype draw_dtype(struct generator *generator, const json_t *allowed)
{
    static const struct {
        graft_dtype dtype;
        int weight;
    } weights[] = {
        {GRAFT_FLOAT32, 160}, {GRAFT_FLOAT16, 40}, {GRAFT_FLOAT64, 24},     {GRAFT_BFLOAT16, 10},  {GRAFT_INT64, 32},
        {GRAFT_INT32, 32},    {GRAFT_INT16, 6},    {GRAFT_INT8, 20},        {GRAFT_UINT8, 20},     {GRAFT_UINT16, 6},
        {GRAFT_UINT32, 6},    {GRAFT_UINT64, 6},   {GRAFT_BOOL, 12},        {GRAFT_INT4, 2},       {GRAFT_UINT4, 2},
        {GRAFT_INT2, 1},      {GRAFT_UINT2, 1},    {GRAFT_FLOAT8E4M3FN, 2}, {GRAFT_FLOAT8E5M2, 1},
    };
    graft_dtype drawn = GRAFT_UNTYPED;
    int total = 0;
    bool is_uniform = draw_chance(generator, 20);
    for (size_t i = 0; i < G_N_ELEMENTS(weights); i++) {
        if (!is_allowed(allowed, weights[i].dtype))
            continue;
        int weight = is_uniform ? 1 : weights[i].weight;
        total += weight;
        if (draw_index(generator, (size_t)total) < weight)
            drawn = weights[i].dtype;
    }
    return drawn;
}

/* Numbers */

long double draw_threshold(struct generator *generator, bool is_integer, long double otherwise)
{
    if (!generator->thresholds->len)
        return otherwise;
    double number = g_array_index(generator->thresholds, double, draw_index(generator, generator->thresholds->len));
    if (is_integer)
        return roundl(number) + DRAW_ONE_OF(generator, int, 0, 0, 0, 1, 1, -1);
    return number * DRAW_ONE_OF(generator, double, 1, 1, 1, 1 + FLT_EPSILON, 1 - FLT_EPSILON, 0.5, 0.1, 2, -1);
}

static long double draw_sign(struct generator *generator)
{
    return draw_chance(generator, 35) ? -1 : 1;
}

static long double draw_integer(struct generator *generator, graft_dtype dtype)
{
    int bits = graft_dtype_bits(dtype), kind = draw_index(generator, 100);
    if (dtype == GRAFT_BOOL)
        return draw_index(generator, 2);
    if (kind < 8)
        return draw_threshold(generator, true, 0);
    if (kind < 14)
        return draw_sign(generator) * ldexpl(1, MIN(DRAW_ONE_OF(generator, int, 7, 8, 15, 24, 31, 63), bits - 1)) -
               draw_index(generator, 2);
    return kind < 30 ? draw_between(generator, -128, 255) : draw_sign(generator) * draw_between(generator, 0, 4);
}

/* Under `rounding`, a right rule may multiply two constants without a guard against underflow. Only float16 has so
 * narrow a range that real models reach its ends. */
bool allows_extremes(const struct generator *generator, graft_dtype dtype)
{
    return generator->promise != GRAFT_PROMISE_ROUNDING || dtype == GRAFT_FLOAT16;
}

/* The square roots are numbers of which a product of two leaves the range. */
long double draw_extreme(struct generator *generator, graft_dtype dtype)
{
    double highest = graft_dtype_highest(dtype), smallest = graft_dtype_smallest_normal(dtype);
    if (!allows_extremes(generator, dtype))
        return DRAW_ONE_OF(generator, double, 1e-8, 1e-6, 1e5, 1e7);
    if (generator->promise == GRAFT_PROMISE_EXACT && draw_chance(generator, 40))
        return DRAW_ONE_OF(generator, double, INFINITY, INFINITY, NAN);
    return DRAW_ONE_OF(generator, double, highest, highest / 3, 3 * sqrt(highest), sqrt(smallest) / 30, 3 * smallest,
                       smallest / 300);
}

static long double draw_float(struct generator *generator, graft_dtype dtype)
{
    int kind = draw_index(generator, 100);
    long double sign = draw_sign(generator);
    if (kind < 10)
        return draw_threshold(generator, false, 1);
    if (kind < (generator->promise == GRAFT_PROMISE_EXACT ? 15 : 12))
        return sign * draw_extreme(generator, dtype);
    if (kind < 22)
        return sign * DRAW_ONE_OF(generator, double, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 0.3, 10, 100, 1000);
    if (kind < 65)
        return sign * DRAW_ONE_OF(generator, double, 0, 0, 1, 1, 1, 2, 2, 0.5, 0.5, 0.25, 1.5, 2.5, 3, 4, 6);
    return sign * (float)g_rand_double_range(generator->random, 0.05, 3);
}

long double draw_number(struct generator *generator, graft_dtype dtype)
{
    return graft_dtype_is_float(dtype) ? draw_float(generator, dtype) : draw_integer(generator, dtype);
}

/* A condition on a constant is one on all its elements, which independent draws would seldom meet. */
graft_tensor *draw_constant(struct generator *generator, const struct form *form)
{
    if (form_count(form) > MOST_ELEMENTS)
        return NULL;
    g_autofree struct elements *elements = elements_new(form);
    enum style { ANY, POSITIVE, NEGATIVE, EQUAL };
    enum style style =
        DRAW_ONE_OF(generator, enum style, ANY, ANY, ANY, POSITIVE, POSITIVE, POSITIVE, EQUAL, EQUAL, NEGATIVE);
    for (int64_t i = 0; i < elements->count; i++) {
        long double number = style == EQUAL && i ? elements->items[0] : draw_number(generator, form->dtype);
        if (style == POSITIVE || style == NEGATIVE)
            number = copysignl(number == 0 ? 1 : number, style == POSITIVE ? 1 : -1);
        elements->items[i] = number;
    }
    return elements_tensor(elements);
}

/* Shapes */

int64_t draw_extent(struct generator *generator)
{
    long double threshold = draw_threshold(generator, true, 0);
    if (draw_chance(generator, 4) && threshold > 4 && threshold <= LARGEST_EXTENT)
        return (int64_t)threshold;
    return draw_chance(generator, 3) ? 0 : DRAW_ONE_OF(generator, int, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 6);
}

/* Different extents show swapped axes, and equal ones let a swap pass the check of types. */
struct form draw_shape(struct generator *generator)
{
    struct form form = {.rank = DRAW_ONE_OF(generator, int, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5)};
    int style = draw_index(generator, 4), first = draw_index(generator, 4);
    for (int axis = 0; axis < form.rank; axis++) {
        if (style == 0)
            form.extents[axis] = 2 + first % 2;
        else if (style == 1)
            form.extents[axis] = 1 + (first + axis) % 4;
        else
            form.extents[axis] = draw_extent(generator);
    }
    return form;
}

struct form draw_broadcast(struct generator *generator, const struct form *other)
{
    enum style { SAME, SCALAR, ONES, ONE_AXIS, SOME_AXES, WIDER };
    enum style style = DRAW_ONE_OF(generator, enum style, SAME, SAME, SAME, SCALAR, SCALAR, ONES, ONE_AXIS, ONE_AXIS,
                                   SOME_AXES, WIDER);
    struct form form = *other;
    if (style == SAME || style == SCALAR)
        return style == SAME ? form : (struct form){.dtype = form.dtype};
    int kept = draw_index(generator, (size_t)form.rank);
    for (int axis = 0; axis < form.rank; axis++) {
        bool is_one = style == ONES || (style == ONE_AXIS ? axis != kept : draw_chance(generator, 40));
        if (is_one)
            form.extents[axis] = 1;
        else if (style == WIDER && form.extents[axis] == 1)
            form.extents[axis] = draw_extent(generator);
    }
    if ((style == WIDER || style == ONES) && draw_chance(generator, 40)) {
        form_insert_axis(&form, 0, style == ONES ? 1 : draw_extent(generator));
        return form;
    }
    for (int dropped = draw_between(generator, 0, kept); dropped > 0; dropped--)
        form_remove_axis(&form, 0);
    return form;
}
