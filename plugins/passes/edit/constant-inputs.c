/* Replaces inputs by constants: new(x) = old(x, c).
 *
 * A list gives all elements, in row-major order, and may settle one open axis. A single number fills the input. Each
 * open axis then takes its size from an axis of another input that has its name, or is proven equal to it. */
#include "plugins/passes/common/names.h"

#include <errno.h>
#include <math.h>

/* A larger fill stays an Expand, which the passes that fold may weigh. */
enum { MOST_FILLED_ELEMENTS = 1024 };

struct replacing {
    GHashTable *elements; /* for each input that goes, the list of their texts */
    GHashTable *axes;     /* for each name and symbol, a struct axis of an input that stays */
};

static bool parse_integer(const char *text, graft_dtype dtype, int64_t *number)
{
    if (dtype == GRAFT_BOOL && (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0))
        text = g_ascii_tolower(*text) == 't' ? "1" : "0";
    if (dtype == GRAFT_UINT64)
        return g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, (uint64_t *)number, NULL);
    if (!g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL))
        return false;
    graft_tensor *narrowed = graft_tensor_new(dtype, (graft_ints){0}, GRAFT_INT64, number);
    bool fits = graft_tensor_int(narrowed, 0) == *number;
    graft_tensor_release(narrowed);
    return fits;
}

static bool parse_float(const char *text, graft_dtype dtype, double *number)
{
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, ".inf", "inf", 1); /* YAML's spelling */
    char *end;
    *number = g_ascii_strtod(plain->str, &end);
    bool is_infinity = isinf(*number) && errno != ERANGE;
    graft_tensor *rounded = graft_tensor_new(dtype, (graft_ints){0}, GRAFT_FLOAT64, number);
    bool overflows = !is_infinity && !isnan(*number) && !isfinite(graft_tensor_float(rounded, 0));
    graft_tensor_release(rounded);
    return end != plain->str && !*end && !overflows;
}

/* NULL if the model has failed. */
static const graft_value *stage_elements(graft_match *match, graft_patch *patch, const graft_value *input,
                                         const graft_config *texts, graft_ints shape)
{
    graft_dtype dtype = graft_value_dtype(input);
    bool is_float = graft_dtype_is_float(dtype);
    int count = graft_config_count(texts);
    g_autofree int64_t *ints = g_new(int64_t, count);
    g_autofree double *floats = g_new(double, count);
    for (int i = 0; i < count; i++) {
        const char *text = text_of_item(texts, i);
        if (!(is_float ? parse_float(text, dtype, &floats[i]) : parse_integer(text, dtype, &ints[i]))) {
            graft_fail(match, "the input '%s' has the type %s, which cannot hold '%s'", graft_value_name(input),
                       graft_dtype_name(dtype), text);
            return NULL;
        }
    }
    return is_float ? graft_patch_tensor(patch, dtype, shape, GRAFT_FLOAT64, floats)
                    : graft_patch_tensor(patch, dtype, shape, dtype == GRAFT_UINT64 ? dtype : GRAFT_INT64, ints);
}

/* Whether just one shape of the input has this many elements. */
static bool solve_shape(const graft_value *input, int64_t count, int64_t *shape)
{
    int open = KIT_NO_AXIS;
    for (int axis = 0; axis < graft_value_rank(input); axis++) {
        graft_dim extent = graft_value_dim(input, axis);
        shape[axis] = extent.size;
        if (!graft_dim_is_static(extent))
            open = open == KIT_NO_AXIS ? axis : KIT_SEVERAL_AXES;
        else if (!extent.size || count % extent.size)
            return false;
        else
            count /= extent.size;
    }
    if (open >= 0)
        shape[open] = count;
    return open >= 0 || count == 1;
}

struct axis {
    const graft_value *input;
    int index;
};

static void note_axes(const struct replacing *replacing, const graft_value *input)
{
    for (int axis = 0; axis < graft_value_rank(input); axis++) {
        graft_dim extents[] = {graft_value_dim(input, axis), declared_dim(input, axis)};
        for (int i = 0; i < 2; i++)
            if (graft_dim_form_of(extents[i]) == GRAFT_DIM_INPUT &&
                !g_hash_table_contains(replacing->axes, extents[i].expr))
                g_hash_table_insert(replacing->axes, (void *)extents[i].expr,
                                    g_memdup2(&(struct axis){input, axis}, sizeof(struct axis)));
    }
}

/* The extent as a list of one number. NULL if no input that stays has it. */
static const graft_value *stage_extent(graft_patch *patch, const struct replacing *replacing, const graft_value *input,
                                       int axis)
{
    graft_dim extent = graft_value_dim(input, axis);
    if (graft_dim_is_static(extent))
        return graft_patch_ints(patch, KIT_INTS(extent.size));
    const struct axis *other = g_hash_table_lookup(replacing->axes, extent.expr);
    if (!other)
        other = g_hash_table_lookup(replacing->axes, declared_dim(input, axis).expr);
    if (!other)
        return NULL;
    return kit_slice(patch, graft_patch_unary(patch, "Shape", other->input), 0, other->index, other->index + 1, 1);
}

/* NULL if an extent is not known. */
static const graft_value *stage_fill(graft_patch *patch, const struct replacing *replacing, const graft_value *input,
                                     const graft_value *scalar)
{
    int rank = graft_value_rank(input);
    graft_dim count = graft_value_count(input);
    const graft_value *extents[GRAFT_MAX_RANK];
    int64_t sizes[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = graft_value_dim(input, axis).size;
        extents[axis] = stage_extent(patch, replacing, input, axis);
        if (!extents[axis])
            return NULL;
    }
    if (!graft_dim_is_static(count))
        return graft_patch_binary(patch, "Expand", scalar, kit_concat(patch, 0, extents, rank));
    graft_draft *fill = KIT_DRAFT(patch, "Expand", scalar, graft_patch_ints(patch, (graft_ints){sizes, rank}));
    return count.size <= MOST_FILLED_ELEMENTS ? graft_draft_fold(fill, 0) : graft_draft_output(fill, 0);
}

/* NULL if the input has no shape for these elements. */
static const graft_value *stage_constant(graft_match *match, graft_patch *patch, const struct replacing *replacing,
                                         const graft_value *input)
{
    const graft_config *texts = g_hash_table_lookup(replacing->elements, input);
    int count = graft_config_count(texts), rank = graft_value_rank(input);
    if (count == 1) {
        const graft_value *scalar = stage_elements(match, patch, input, texts, (graft_ints){0});
        return rank <= 0 ? scalar : stage_fill(patch, replacing, input, scalar);
    }
    int64_t shape[GRAFT_MAX_RANK] = {count};
    if (rank >= 0 && !solve_shape(input, count, shape))
        return NULL;
    return stage_elements(match, patch, input, texts, (graft_ints){shape, rank < 0 ? 1 : rank});
}

static bool replace_input(graft_match *match, graft_patch *patch, const struct replacing *replacing,
                          const graft_value *input)
{
    g_autofree char *task = g_strdup_printf("the input '%s', which is %s, cannot be a constant",
                                            graft_value_name(input), graft_type_text(graft_value_declared_type(input)));
    graft_dtype dtype = graft_value_dtype(input);
    if (!graft_dtype_is_float(dtype) && !graft_dtype_is_integer(dtype) && dtype != GRAFT_BOOL) {
        graft_fail(match, "%s: it is no tensor of numbers", task);
        return false;
    }
    const graft_value *constant = stage_constant(match, patch, replacing, input);
    const char *reason;
    if (!constant && graft_patch_outlook(patch, &reason) == GRAFT_REWRITTEN) {
        int count = graft_config_count(g_hash_table_lookup(replacing->elements, input));
        graft_fail(match, "%s: %d number%s its shape; --input-shape pins its axes", task, count,
                   count == 1 ? " and the other inputs do not settle" : "s do not fit or settle");
        return false;
    }
    if (constant && !graft_value_use_count(input)) {
        graft_decline(match, "nothing reads '%s'", graft_value_name(input));
        return true;
    }
    graft_patch_replace(patch, input, constant);
    return graft_patch_insist(patch, task);
}

static graft_outcome replace_inputs(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    const graft_config *values = graft_match_option(match, "values");
    g_autoptr(GHashTable) index = index_ports(graph, graft_graph_input);
    g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) axes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct replacing replacing = {replaced, axes};
    for (int i = 0; i < graft_config_count(values); i++) {
        void *input = g_hash_table_lookup(index, text_of_key(values, i));
        if (!input)
            return fail_unknown_key(match, "input", text_of_key(values, i), index);
        g_hash_table_insert(replaced, input, (void *)graft_config_item(values, i));
    }
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(graph, i)); i++) {
        if (g_hash_table_contains(replaced, input))
            continue;
        g_ptr_array_add(inputs, (void *)input);
        note_axes(&replacing, input);
    }
    for (int i = 0; (input = graft_graph_input(graph, i)); i++)
        if (g_hash_table_contains(replaced, input) && !replace_input(match, patch, &replacing, input))
            return GRAFT_FAILED;
    graft_patch_set_inputs(patch, (const graft_value *const *)inputs->pdata, (int)inputs->len);
    return GRAFT_REWRITTEN;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *values = graft_config_get(options, "values");
    for (int i = 0; i < graft_config_count(values); i++)
        if (!graft_config_count(graft_config_item(values, i)))
            return graft_config_fail(graft_config_item(values, i), 0, error, "give at least one number");
    return graft_config_count(values) ||
           graft_config_fail(options, 0, error, "constant-inputs needs the option 'values'");
}

GRAFT_PASS_PLUGIN(
    "constant-inputs", .summary = "Replaces inputs by constants", .promise = GRAFT_PROMISE_CHANGES_MODEL,
    .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_EDITS_INTERFACE, .configure = configure,
    .rules = GRAFT_RULES(GRAFT_RULE(NULL, replace_inputs)),
    .options = GRAFT_OPTIONS(
        GRAFT_OPTION(.name = "values", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST | GRAFT_OPTION_MAP,
                     .summary = "For each input a number that fills it, or all its elements: {scales: [0.6, 1, 0.8]}")))
