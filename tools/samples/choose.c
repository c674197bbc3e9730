/* The inputs of a comparison: the user's files, and seeded random tensors for the rest. */
#include "tools/common/captions.h"
#include "tools/compare/compare.h"
#include "tools/samples/feeds.h"

#include <graft/kit/shapes.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Not 1, at which a wrong broadcast or a wrong axis gives the right result. */
enum { FIRST_AXIS = 2, OTHER_AXES = 32 };
#define MOST_RANDOM_ELEMENTS (INT64_C(1) << 30)

struct chooser {
    const struct compare_settings *settings;
    GHashTable *shapes, *ranges, *dims; /* from a name to the text after its "=" */
    GHashTable *sizes;                  /* from an axis's name to its int64_t */
    GHashTable *given;                  /* the names whose size was not chosen here */
    GHashTable *namesakes;              /* see index_namesakes */
    enum spread spread;
};

static bool has_input(const graft_graph *graph, const char *name)
{
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        if (g_str_equal(graft_value_name(graft_graph_input(graph, i)), name))
            return true;
    return false;
}

static const char *axis_name(const graft_value *input, int axis)
{
    const graft_type *declared = graft_value_declared_type(input);
    graft_dim dim = axis < graft_type_rank(declared) ? graft_type_dims(declared)[axis] : graft_dim_unknown();
    if (graft_dim_form_of(dim) != GRAFT_DIM_INPUT)
        dim = graft_value_dim(input, axis);
    return graft_dim_form_of(dim) == GRAFT_DIM_INPUT ? graft_dim_text(dim) : NULL;
}

/* From the name of an axis to the symbols that bear it, in order. Axes that are proven equal have one symbol. */
static GHashTable *index_namesakes(const graft_graph *graph)
{
    GHashTable *namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        for (int axis = 0; axis < graft_value_rank(graft_graph_input(graph, i)); axis++) {
            const char *name = axis_name(graft_graph_input(graph, i), axis);
            void *symbol = (void *)graft_value_dim(graft_graph_input(graph, i), axis).expr;
            if (name && !g_hash_table_contains(namesakes, name))
                g_hash_table_insert(namesakes, (char *)name, g_ptr_array_new());
            if (name && !g_ptr_array_find(g_hash_table_lookup(namesakes, name), symbol, NULL))
                g_ptr_array_add(g_hash_table_lookup(namesakes, name), symbol);
        }
    return namesakes;
}

static gboolean has_several(void *name, void *symbols, void *unused)
{
    (void)name, (void)unused;
    return ((const GPtrArray *)symbols)->len > 1;
}

bool has_namesakes(const graft_graph *graph)
{
    g_autoptr(GHashTable) namesakes = index_namesakes(graph);
    return g_hash_table_find(namesakes, has_several, NULL);
}

static bool has_axis(const graft_graph *graph, const char *name)
{
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        for (int axis = 0; axis < graft_value_rank(graft_graph_input(graph, i)); axis++)
            if (g_strcmp0(axis_name(graft_graph_input(graph, i), axis), name) == 0)
                return true;
    return false;
}

static bool index_flags(GHashTable *table, char **flags, const char *flag, const graft_graph *graph,
                        bool (*has)(const graft_graph *, const char *), graft_error **error)
{
    for (; flags && *flags; flags++) {
        char *sign = strrchr(*flags, '=');
        g_autofree char *name = g_strndup(*flags, sign ? (size_t)(sign - *flags) : 0);
        if (!sign || !has(graph, name))
            return graft_error_set(error, GRAFT_BAD_USAGE, "%s %s: expected NAME=..., with %s that `graft info` lists",
                                   flag, *flags, has == has_axis ? "an input's axis" : "an input");
        g_hash_table_insert(table, g_steal_pointer(&name), sign + 1);
    }
    return true;
}

static bool parse_size(char *text, int64_t *size)
{
    return g_ascii_string_to_signed(g_strstrip(text), 10, 0, GRAFT_MAX_ELEMENTS, size, NULL);
}

/* Returns the rank, or -1. */
static int parse_shape(const char *text, const graft_value *input, int64_t *extents, graft_error **error)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ",x", -1);
    int rank = (int)g_strv_length(parts);
    bool fits = rank <= GRAFT_MAX_RANK && (graft_value_rank(input) < 0 || graft_value_rank(input) == rank);
    for (int axis = 0; fits && axis < rank; axis++)
        fits = parse_size(parts[axis], &extents[axis]) && (!graft_dim_is_static(graft_value_dim(input, axis)) ||
                                                           graft_dim_is(graft_value_dim(input, axis), extents[axis]));
    if (!fits)
        graft_error_set(error, GRAFT_BAD_USAGE, "--shape %s=%s: expected sizes such as 1,3,224,224 that fit %s",
                        graft_value_name(input), text, type_to_show(input));
    return fits ? rank : -1;
}

/* The first size that an axis's name is given stands. */
static int64_t settle_size(struct chooser *chooser, const char *name, int64_t size)
{
    if (name && !g_hash_table_contains(chooser->sizes, name))
        g_hash_table_insert(chooser->sizes, (char *)name, g_memdup2(&size, sizeof size));
    return name ? *(const int64_t *)g_hash_table_lookup(chooser->sizes, name) : size;
}

static bool bind_dims(struct chooser *chooser, graft_error **error)
{
    GHashTableIter each;
    void *name, *text;
    for (g_hash_table_iter_init(&each, chooser->dims); g_hash_table_iter_next(&each, &name, &text);) {
        int64_t size;
        if (!parse_size(text, &size))
            return graft_error_set(error, GRAFT_BAD_USAGE, "--dim %s=%s: expected a size", (char *)name, (char *)text);
        settle_size(chooser, name, size);
    }
    return true;
}

/* Takes the sizes of named axes from the input's file or --shape, else from where the other model has fixed them. */
static bool bind_input(struct chooser *chooser, const graft_value *input, const graft_tensor *given,
                       const graft_value *twin, graft_error **error)
{
    int64_t extents[GRAFT_MAX_RANK];
    const char *name = graft_value_name(input), *text = g_hash_table_lookup(chooser->shapes, name);
    if (given && (text || g_hash_table_contains(chooser->ranges, name)))
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "input '%s' comes from a file, so it takes no --shape or --range", name);
    graft_ints shape =
        text ? (graft_ints){extents, parse_shape(text, input, extents, error)} : graft_tensor_shape(given);
    for (int axis = 0; axis < shape.count; axis++)
        settle_size(chooser, axis_name(input, axis), shape.items[axis]);
    for (int axis = 0; graft_value_rank(twin) == graft_value_rank(input) && axis < graft_value_rank(twin); axis++)
        if (graft_dim_is_static(graft_value_dim(twin, axis)))
            settle_size(chooser, axis_name(input, axis), graft_value_dim(twin, axis).size);
    return shape.count >= 0;
}

static int64_t default_size(int axis)
{
    return axis ? OTHER_AXES : FIRST_AXIS;
}

/* Sizes are settled in this order, since a later kind may follow from an earlier one. */
enum axis_kind { AXIS_GIVEN, AXIS_PLAIN, AXIS_FORMULA, AXIS_KINDS };

static enum axis_kind kind_of_axis(const struct chooser *chooser, const char *name)
{
    if (g_hash_table_contains(chooser->given, name))
        return AXIS_GIVEN;
    return strpbrk(name, "+-*/") ? AXIS_FORMULA : AXIS_PLAIN;
}

static graft_dim settled_size(const char *name, void *settled)
{
    const int64_t *size = g_hash_table_lookup(settled, name);
    return size ? graft_dim_of(*size) : graft_dim_unknown();
}

/* Axes that are proven equal get one size whatever their names, and "past + sequence" gets the sum. */
static void settle_related_sizes(struct chooser *chooser, const graft_graph *graph)
{
    g_autoptr(GHashTable) settled = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) first_names = g_hash_table_new(NULL, NULL); /* by symbol */
    for (enum axis_kind kind = AXIS_GIVEN; kind < AXIS_KINDS; kind++)
        for (int i = 0; i < graft_graph_input_count(graph); i++) {
            const graft_value *input = graft_graph_input(graph, i);
            for (int axis = 0; axis < graft_value_rank(input); axis++) {
                const char *name = axis_name(input, axis);
                if (!name || kind_of_axis(chooser, name) != kind)
                    continue;
                void *symbol = (void *)graft_value_dim(input, axis).expr;
                const char *equal = g_hash_table_lookup(first_names, symbol);
                graft_dim sum =
                    kind == AXIS_FORMULA ? kit_formula_size(name, settled_size, settled) : graft_dim_unknown();
                int64_t size = settle_size(chooser, equal, graft_dim_is_static(sum) ? sum.size : default_size(axis));
                size = settle_size(chooser, name, size);
                g_hash_table_insert(settled, (char *)name, g_memdup2(&size, sizeof size));
                if (symbol && !equal)
                    g_hash_table_insert(first_names, symbol, (char *)name);
            }
        }
}

/* A multiple of the usual size, which suits the same strides; or 1. */
static int64_t spread_size(const struct chooser *chooser, const graft_value *input, int axis, int64_t usual)
{
    enum { MULTIPLES = 3 };
    const char *name = axis_name(input, axis);
    GPtrArray *symbols = name ? g_hash_table_lookup(chooser->namesakes, name) : NULL;
    guint place = 0, place_in_input = 0;
    if (!symbols || symbols->len < 2 || g_hash_table_contains(chooser->given, name))
        return usual;
    g_ptr_array_find(symbols, graft_value_dim(input, axis).expr, &place);
    for (int before = 0; before < axis; before++)
        place_in_input += g_strcmp0(axis_name(input, before), name) == 0;
    int64_t rising = usual * (1 + place % MULTIPLES), falling = usual * (1 + (symbols->len - 1 - place) % MULTIPLES);
    switch (chooser->spread) {
    case SPREAD_WITHIN_INPUTS:
        return usual * (1 + place_in_input % MULTIPLES);
    case SPREAD_RISING:
        return rising;
    case SPREAD_FALLING:
        return falling;
    case SPREAD_RISING_IN_ONE_BATCH:
        return axis ? rising : usual;
    case SPREAD_FALLING_IN_ONE_BATCH:
        return axis ? falling : usual;
    case SPREAD_FIRST_IS_ONE:
        return place ? usual : 1;
    case SPREAD_OTHERS_ARE_ONE:
        return place ? 1 : usual;
    default:
        return usual;
    }
}

static int choose_shape(struct chooser *chooser, const graft_value *input, int64_t *extents, graft_error **error)
{
    const char *name = graft_value_name(input), *text = g_hash_table_lookup(chooser->shapes, name);
    if (text)
        return parse_shape(text, input, extents, error);
    int rank = graft_value_rank(input);
    if (rank < 0)
        graft_error_set(error, GRAFT_BAD_USAGE, "input '%s' has no known rank: add --shape %s=SIZES", name, name);
    for (int axis = 0; axis < rank; axis++) {
        graft_dim dim = graft_value_dim(input, axis);
        int64_t usual = settle_size(chooser, axis_name(input, axis), default_size(axis));
        extents[axis] = graft_dim_is_static(dim) ? dim.size : spread_size(chooser, input, axis, usual);
    }
    return rank;
}

static bool parse_bound(char *text, graft_dtype dtype, double *bound)
{
    char *end;
    *bound = g_ascii_strtod(g_strstrip(text), &end);
    return *text && !*end && *bound >= graft_dtype_lowest(dtype) && *bound <= graft_dtype_highest(dtype) &&
           (graft_dtype_is_float(dtype) || *bound == floor(*bound));
}

/* Wide integers are mostly indices and masks, for which 0 and 1 are always valid. */
static bool choose_range(const struct chooser *chooser, const graft_value *input, double range[2], graft_error **error)
{
    graft_dtype dtype = graft_value_dtype(input);
    bool is_narrow = graft_dtype_is_integer(dtype) && graft_dtype_bits(dtype) <= 8;
    range[0] = is_narrow ? graft_dtype_lowest(dtype) : graft_dtype_is_float(dtype) ? -1 : 0;
    range[1] = is_narrow ? graft_dtype_highest(dtype) : 1;
    const char *text = g_hash_table_lookup(chooser->ranges, graft_value_name(input));
    g_auto(GStrv) bounds = text ? g_strsplit_set(text, ",:", -1) : NULL;
    return !text ||
           (g_strv_length(bounds) == 2 && parse_bound(bounds[0], dtype, &range[0]) &&
            parse_bound(bounds[1], dtype, &range[1]) && range[0] <= range[1]) ||
           graft_error_set(error, GRAFT_BAD_USAGE, "--range %s=%s: expected LOW,HIGH, two values of the type %s",
                           graft_value_name(input), text, graft_dtype_name(dtype));
}

/* Each input has its own stream, so that a flag for one leaves the others as they were. */
static graft_tensor *draw(const struct chooser *chooser, const graft_value *input, graft_ints shape,
                          const double range[2])
{
    double count = 1;
    for (int axis = 0; axis < shape.count; axis++)
        count *= (double)shape.items[axis];
    g_autofree double *numbers = count <= MOST_RANDOM_ELEMENTS ? g_try_new(double, (size_t)count + 1) : NULL;
    if (!numbers)
        return NULL;
    uint64_t seed = (uint64_t)chooser->settings->seed;
    const guint32 seeds[] = {(guint32)seed, (guint32)(seed >> 32), g_str_hash(graft_value_name(input))};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
    bool is_float = graft_dtype_is_float(graft_value_dtype(input));
    for (size_t i = 0; i < (size_t)count; i++) {
        double number = g_rand_double_range(random, range[0], range[1] + !is_float);
        numbers[i] = CLAMP(is_float ? number : floor(number), range[0], range[1]);
    }
    return graft_tensor_new(graft_value_dtype(input), shape, GRAFT_FLOAT64, numbers);
}

static graft_tensor *random_input(struct chooser *chooser, const graft_value *input, double range[2],
                                  graft_error **error)
{
    const char *name = graft_value_name(input);
    graft_dtype dtype = graft_value_dtype(input);
    if (graft_type_kind(graft_value_type(input)) != GRAFT_KIND_TENSOR ||
        !(graft_dtype_is_float(dtype) || graft_dtype_is_integer(dtype) || dtype == GRAFT_BOOL)) {
        graft_error_set(error, GRAFT_BAD_USAGE, "input '%s' is %s, which cannot be random: add --input %s=FILE", name,
                        type_to_show(input), name);
        return NULL;
    }
    int64_t extents[GRAFT_MAX_RANK];
    graft_ints shape = {extents, choose_shape(chooser, input, extents, error)};
    if (shape.count < 0 || !choose_range(chooser, input, range, error))
        return NULL;
    graft_tensor *tensor = draw(chooser, input, shape, range);
    if (!tensor)
        graft_error_set(error, GRAFT_MODEL_FAILED, "input '%s' is too large to fill at random", name);
    return tensor;
}

static bool complete_input(struct chooser *chooser, const graft_value *input, void **tensor, json_t *report,
                           graft_error **error)
{
    const char *name = graft_value_name(input);
    bool is_random = !*tensor;
    if (is_random && graft_value_stored(input) && !g_hash_table_contains(chooser->shapes, name) &&
        !g_hash_table_contains(chooser->ranges, name))
        return true;
    double range[2] = {0};
    if (is_random)
        *tensor = random_input(chooser, input, range, error);
    if (!*tensor)
        return false;
    g_autofree char *form = caption_of_form(*tensor);
    json_array_append_new(report, json_pack("{so ss so?}", "name", json_text(name), "type", form, "range",
                                            is_random ? json_pack("[ff]", range[0], range[1]) : NULL));
    return true;
}

GPtrArray *choose_inputs(const struct compare_settings *settings, const graft_host *host, const graft_graph *a,
                         GHashTable *named, enum spread spread, json_t *report, graft_error **error)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) ranges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) dims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) sizes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) namesakes = index_namesakes(a);
    struct chooser chooser = {settings, shapes, ranges, dims, sizes, given, namesakes, spread};
    g_autoptr(GPtrArray) feeds = feeds_read(host, a, settings->inputs, error);
    bool ok = feeds && index_flags(shapes, settings->shapes, "--shape", a, has_input, error) &&
              index_flags(ranges, settings->ranges, "--range", a, has_input, error) &&
              index_flags(dims, settings->dims, "--dim", a, has_axis, error) && bind_dims(&chooser, error);
    for (int i = 0; ok && i < graft_graph_input_count(a); i++) {
        const graft_value *input = graft_graph_input(a, i);
        ok = bind_input(&chooser, input, feeds->pdata[i], g_hash_table_lookup(named, graft_value_name(input)), error);
    }
    GHashTableIter each;
    void *name;
    for (g_hash_table_iter_init(&each, sizes); g_hash_table_iter_next(&each, &name, NULL);)
        g_hash_table_add(given, name);
    settle_related_sizes(&chooser, a);
    for (int i = 0; ok && i < graft_graph_input_count(a); i++)
        ok = complete_input(&chooser, graft_graph_input(a, i), &feeds->pdata[i], report, error);
    return ok ? g_steal_pointer(&feeds) : NULL;
}
