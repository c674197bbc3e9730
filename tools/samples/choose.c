/* Reading the settings for a graph's inputs, and filling at random those that have no file. */
#include "tools/common/captions.h"
#include "tools/common/json.h"
#include "tools/samples/axes.h"
#include "tools/samples/feeds.h"
#include "tools/samples/input-names.h"

#include <math.h>
#include <string.h>

#define MOST_RANDOM_ELEMENTS (INT64_C(1) << 30)
enum { BLOCK = 2048 };

struct chooser {
    const struct sample_settings *settings;
    GHashTable *shapes, *ranges, *dims; /* from a name to the text after its "=" */
    struct axis_sizes *sizes;
};

static bool index_flags(GHashTable *table, char **flags, const char *flag, const input_names *names,
                        entry_test *applies, graft_error **error)
{
    for (; flags && *flags; flags++) {
        if (!applies(names, *flags))
            return graft_error_set(error, GRAFT_BAD_USAGE, "%s %s: expected NAME=..., with %s that `graft info` lists",
                                   flag, *flags, applies == entry_names_axis ? "an input's axis" : "an input");
        g_hash_table_insert(table, name_of_entry(*flags, '='), strrchr(*flags, '=') + 1);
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

static bool bind_dims(struct chooser *chooser, graft_error **error)
{
    GHashTableIter each;
    void *name, *text;
    for (g_hash_table_iter_init(&each, chooser->dims); g_hash_table_iter_next(&each, &name, &text);) {
        int64_t size;
        if (!parse_size(text, &size))
            return graft_error_set(error, GRAFT_BAD_USAGE, "--dim %s=%s: expected a size", (char *)name, (char *)text);
        axis_sizes_set(chooser->sizes, name, size);
    }
    return true;
}

/* Takes the sizes of named axes from the input's file or --shape, else from where the other model has fixed them. */
static bool bind_input(struct chooser *chooser, const graft_value *input, const graft_tensor *given,
                       const graft_value *other, graft_error **error)
{
    int64_t extents[GRAFT_MAX_RANK];
    const char *name = graft_value_name(input), *text = g_hash_table_lookup(chooser->shapes, name);
    if (given && (text || g_hash_table_contains(chooser->ranges, name)))
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "input '%s' comes from a file, so it takes no --shape or --range", name);
    graft_ints shape =
        text ? (graft_ints){extents, parse_shape(text, input, extents, error)} : graft_tensor_shape(given);
    for (int axis = 0; axis < shape.count; axis++)
        axis_sizes_set(chooser->sizes, axis_name(input, axis), shape.items[axis]);
    for (int axis = 0; graft_value_rank(other) == graft_value_rank(input) && axis < graft_value_rank(other); axis++)
        if (graft_dim_is_static(graft_value_dim(other, axis)))
            axis_sizes_set(chooser->sizes, axis_name(input, axis), graft_value_dim(other, axis).size);
    return shape.count >= 0;
}

static int choose_shape(struct chooser *chooser, const graft_value *input, int64_t *extents, graft_error **error)
{
    const char *name = graft_value_name(input), *text = g_hash_table_lookup(chooser->shapes, name);
    if (text)
        return parse_shape(text, input, extents, error);
    int rank = graft_value_rank(input);
    if (rank < 0)
        graft_error_set(error, GRAFT_BAD_USAGE, "input '%s' has no known rank: add --shape %s=SIZES", name, name);
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = axis_sizes_get(chooser->sizes, input, axis);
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
    range[0] = graft_dtype_is_float(dtype) ? -1 : 0;
    range[1] = 1;
    if (graft_dtype_is_integer(dtype) && graft_dtype_bits(dtype) <= 8) {
        range[0] = graft_dtype_lowest(dtype);
        range[1] = graft_dtype_highest(dtype);
    }
    const char *text = g_hash_table_lookup(chooser->ranges, graft_value_name(input));
    if (!text)
        return true;
    g_auto(GStrv) bounds = g_strsplit_set(text, ",:", -1);
    bool is_read = g_strv_length(bounds) == 2 && parse_bound(bounds[0], dtype, &range[0]) &&
                   parse_bound(bounds[1], dtype, &range[1]);
    if (!is_read || range[0] > range[1])
        return graft_error_set(error, GRAFT_BAD_USAGE, "--range %s=%s: expected LOW,HIGH, two values of the type %s",
                               graft_value_name(input), text, graft_dtype_name(dtype));
    return true;
}

/* Each input has its own stream, so that a flag for one leaves the others as they were. */
static graft_tensor *random_tensor(const struct chooser *chooser, const graft_value *input, graft_ints shape,
                                   const double range[2])
{
    double count = 1;
    for (int axis = 0; axis < shape.count; axis++)
        count *= (double)shape.items[axis];
    graft_dtype dtype = graft_value_dtype(input);
    size_t size = graft_dtype_size(dtype);
    g_autofree char *elements = count <= MOST_RANDOM_ELEMENTS ? g_try_malloc_n((size_t)count + 1, size) : NULL;
    if (!elements)
        return NULL;
    uint64_t seed = (uint64_t)chooser->settings->seed;
    const guint32 seeds[] = {(guint32)seed, (guint32)(seed >> 32), g_str_hash(graft_value_name(input))};
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seeds, G_N_ELEMENTS(seeds));
    bool is_float = graft_dtype_is_float(dtype);
    double numbers[BLOCK];
    for (int64_t first = 0; first < (int64_t)count; first += BLOCK) {
        int64_t length = MIN((int64_t)count - first, BLOCK);
        for (int64_t i = 0; i < length; i++) {
            double number = g_rand_double_range(random, range[0], range[1] + !is_float);
            numbers[i] = CLAMP(is_float ? number : floor(number), range[0], range[1]);
        }
        if (!graft_dtype_convert(GRAFT_FLOAT64, numbers, dtype, elements + first * size, length))
            return NULL;
    }
    return graft_tensor_new(dtype, shape, dtype, elements);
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
    graft_tensor *tensor = random_tensor(chooser, input, shape, range);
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

static bool index_settings(struct chooser *chooser, const graft_graph *graph, graft_error **error)
{
    const struct sample_settings *settings = chooser->settings;
    g_auto(input_names) names = input_names_of(graph);
    return index_flags(chooser->shapes, settings->shapes, "--shape", &names, entry_names_input, error) &&
           index_flags(chooser->ranges, settings->ranges, "--range", &names, entry_names_input, error) &&
           index_flags(chooser->dims, settings->dims, "--dim", &names, entry_names_axis, error);
}

static bool complete_inputs(struct chooser *chooser, const graft_graph *graph, GHashTable *other_values,
                            GPtrArray *feeds, json_t *report, graft_error **error)
{
    if (!index_settings(chooser, graph, error) || !bind_dims(chooser, error))
        return false;
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (!bind_input(chooser, input, feeds->pdata[i], g_hash_table_lookup(other_values, graft_value_name(input)),
                        error))
            return false;
    }
    axis_sizes_complete(chooser->sizes);
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        if (!complete_input(chooser, graft_graph_input(graph, i), &feeds->pdata[i], report, error))
            return false;
    return true;
}

GPtrArray *choose_inputs(const struct sample_settings *settings, const char *sample, const graft_graph *graph,
                         GHashTable *other_values, enum spread spread, json_t *report, graft_error **error)
{
    g_autoptr(GPtrArray) feeds = feeds_read(graph, settings->files, sample, error);
    if (!feeds)
        return NULL;
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) ranges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) dims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct chooser chooser = {settings, shapes, ranges, dims, axis_sizes_new(graph, spread)};
    bool is_complete = complete_inputs(&chooser, graph, other_values, feeds, report, error);
    axis_sizes_free(chooser.sizes);
    return is_complete ? g_steal_pointer(&feeds) : NULL;
}
