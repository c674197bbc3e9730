/* Pins or renames the axes of inputs. On the inputs that the result accepts, it computes what the original did.
 *
 * What is given for an axis holds for the others of its name, and for those named by a formula such as "past + 1".
 * A size that the model has fixed may be baked into its constants, and changes only with `resize`. */
#include "plugins/passes/common/names.h"

#include <graft/format.h>
#include <graft/model.h>

static const char *const open_sizes[] = {"?", "-1", "None", NULL};

static bool parse_size(const char *text, int64_t *size)
{
    return g_ascii_string_to_signed(text, 10, 0, GRAFT_MAX_ELEMENTS, size, NULL);
}

static graft_dim parse_dim(const graft_model *model, const char *text)
{
    int64_t size;
    if (parse_size(text, &size))
        return graft_dim_of(size);
    return g_strv_contains(open_sizes, text) ? graft_dim_unknown() : graft_dim_named(model, text);
}

static int declared_rank(const graft_value *value)
{
    return graft_type_rank(graft_value_declared_type(value));
}

struct shaping {
    graft_match *match;
    const graft_graph *graph;
    const graft_model *model;
    GHashTable *given; /* from an input to its list of sizes */
    GHashTable *named; /* from the name of an axis to the text given for it */
    bool resized;      /* a fixed size changes */
};

static bool skips_missing(const struct shaping *shaping)
{
    return graft_config_bool(graft_match_option(shaping->match, "skip-missing"));
}

static bool assign(struct shaping *shaping, const char *name, const char *text)
{
    if (!name || g_strv_contains(open_sizes, text))
        return true;
    const char *earlier = g_hash_table_lookup(shaping->named, name);
    if (earlier && !graft_dim_equal(parse_dim(shaping->model, earlier), parse_dim(shaping->model, text))) {
        graft_fail(shaping->match,
                   "the axis '%s' cannot be both %s and %s; --distinct-dims lets axes of one name differ", name,
                   earlier, text);
        return false;
    }
    g_hash_table_insert(shaping->named, (void *)name, (void *)text);
    return true;
}

static bool assign_by_name(struct shaping *shaping, GHashTable *known, const char *name, const char *text)
{
    if (g_hash_table_contains(known, name))
        return assign(shaping, name, text);
    if (skips_missing(shaping))
        return true;
    fail_unknown_key(shaping->match, "input axis", name, known);
    return false;
}

static bool changes_fixed_size(const graft_value *input, const graft_config *sizes)
{
    for (int axis = 0; axis < declared_rank(input); axis++) {
        graft_dim was = declared_dim(input, axis);
        int64_t size;
        if (graft_dim_is_static(was) && !(parse_size(text_of_item(sizes, axis), &size) && size == was.size))
            return true;
    }
    return false;
}

static kit_refusal check_sizes_fit(const graft_value *input, const graft_config *sizes, bool resizes)
{
    if (graft_type_kind(graft_value_type(input)) != GRAFT_KIND_TENSOR)
        return "is no tensor";
    if (declared_rank(input) >= 0 && declared_rank(input) != graft_config_count(sizes))
        return "has another number of axes";
    if (!resizes && changes_fixed_size(input, sizes))
        return "has a fixed size that other nodes may rely on; --set input-shapes.resize=true changes it anyway";
    return NULL;
}

static bool assign_by_place(struct shaping *shaping, GHashTable *inputs, const char *name, const graft_config *sizes)
{
    graft_match *match = shaping->match;
    if (skips_missing(shaping) && !g_hash_table_contains(inputs, name))
        return true;
    const graft_value *input = find_value(match, inputs, "input", name);
    kit_refusal reason = check_sizes_fit(input, sizes, graft_config_bool(graft_match_option(match, "resize")));
    if (reason) {
        graft_fail(match, "the input '%s', which is %s, %s", name, graft_type_text(graft_value_declared_type(input)),
                   reason);
        return false;
    }
    g_hash_table_insert(shaping->given, (void *)input, (void *)sizes);
    shaping->resized |= changes_fixed_size(input, sizes);
    for (int axis = 0; axis < declared_rank(input) && !graft_model_has_distinct_dims(shaping->model); axis++)
        if (!assign(shaping, declared_name(input, axis), text_of_item(sizes, axis)))
            return false;
    return true;
}

static graft_dim given_size(const char *name, void *named)
{
    const char *text = g_hash_table_lookup(named, name);
    int64_t size;
    return text && parse_size(text, &size) ? graft_dim_of(size) : graft_dim_unknown();
}

/* What becomes of a declared axis through its name. */
static graft_dim dim_by_name(const struct shaping *shaping, const graft_value *value, int axis)
{
    const char *name = declared_name(value, axis);
    if (!name)
        return declared_dim(value, axis);
    const char *text = g_hash_table_lookup(shaping->named, name);
    graft_dim dim = text ? parse_dim(shaping->model, text) : graft_dim_unknown();
    /* A name that is a bare number, or "-1", says nothing about other axes. */
    if (!text && name[strspn(name, "0123456789+-*/() ")])
        dim = kit_formula_size(name, given_size, shaping->named);
    return graft_dim_is_unknown(dim) ? declared_dim(value, axis) : dim;
}

/* NULL if the input stays as it is. */
static const graft_type *new_input_type(const struct shaping *shaping, const graft_value *input)
{
    const graft_config *sizes = g_hash_table_lookup(shaping->given, input);
    int rank = sizes ? graft_config_count(sizes) : declared_rank(input);
    graft_dim dims[GRAFT_MAX_RANK];
    bool changed = rank != declared_rank(input);
    for (int axis = 0; axis < rank; axis++) {
        graft_dim was = declared_dim(input, axis);
        dims[axis] = sizes ? parse_dim(shaping->model, text_of_item(sizes, axis)) : graft_dim_unknown();
        if (graft_dim_is_unknown(dims[axis]) && !(sizes && graft_dim_is_static(was)))
            dims[axis] = dim_by_name(shaping, input, axis);
        changed |= dims[axis].expr != was.expr || dims[axis].size != was.size;
    }
    /* Where the runtime could change a fixed size, giving it again makes it final. */
    changed |= sizes && (graft_model_format(shaping->model)->flags & GRAFT_FORMAT_RESHAPABLE);
    return changed ? graft_type_tensor(shaping->model, graft_value_dtype(input), rank, dims) : NULL;
}

/* The nodes that inference cannot see through, and all that follow from them. */
static GHashTable *nodes_past_inference(const graft_graph *graph)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        bool is_past = graft_node_fault(node) || graft_node_function(node) || graft_node_body(node, 0);
        for (int i = 0; i < graft_node_input_count(node); i++)
            is_past |= g_hash_table_contains(found, graft_value_producer(graft_node_input(node, i)));
        if (is_past)
            g_hash_table_add(found, (void *)node);
    }
    return found;
}

/* An axis that inference understands and still cannot size depends on the data, whatever its name says. */
static void declare_outputs(const struct shaping *shaping, graft_patch *patch)
{
    g_autoptr(GHashTable) past_inference = nodes_past_inference(shaping->graph);
    for (int i = 0; i < graft_graph_output_count(shaping->graph); i++) {
        const graft_value *output = graft_graph_output(shaping->graph, i);
        if (declared_rank(output) < 0 || graft_value_is_input(output))
            continue;
        bool takes_sizes = g_hash_table_contains(past_inference, graft_value_producer(output));
        graft_dim dims[GRAFT_MAX_RANK];
        for (int axis = 0; axis < declared_rank(output); axis++) {
            graft_dim dim = dim_by_name(shaping, output, axis);
            dims[axis] = takes_sizes || !graft_dim_is_static(dim) ? dim : declared_dim(output, axis);
        }
        graft_dtype dtype = graft_type_dtype(graft_value_declared_type(output));
        graft_patch_declare(patch, output, graft_type_tensor(shaping->model, dtype, declared_rank(output), dims));
    }
}

static graft_outcome set_shapes(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    struct shaping shaping = {match, graph, graft_graph_model(graph), given, named, false};
    const graft_config *shapes = graft_match_option(match, "shapes"), *dims = graft_match_option(match, "dims");
    g_autoptr(GHashTable) inputs = index_ports(graph, graft_graph_input);
    g_autoptr(GHashTable) axes = g_hash_table_new(g_str_hash, g_str_equal);
    add_axis_names(axes, graph);
    for (int i = 0; i < graft_config_count(dims); i++)
        if (!assign_by_name(&shaping, axes, text_of_key(dims, i), text_of_item(dims, i)))
            return GRAFT_FAILED;
    for (int i = 0; i < graft_config_count(shapes); i++)
        if (!assign_by_place(&shaping, inputs, text_of_key(shapes, i), graft_config_item(shapes, i)))
            return GRAFT_FAILED;

    if (!g_hash_table_size(given) && !g_hash_table_size(named) && skips_missing(&shaping))
        return graft_decline(match, "no size or name is given for this model's inputs");

    bool changed = false;
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const graft_type *type = new_input_type(&shaping, graft_graph_input(graph, i));
        if (type)
            graft_patch_declare(patch, graft_graph_input(graph, i), type);
        changed |= type != NULL;
    }
    if (!changed)
        return graft_decline(match, "the inputs have these shapes already");
    if (!shaping.resized)
        declare_outputs(&shaping, patch);
    return GRAFT_REWRITTEN;
}

/* What starts like a number must be a size, or a slip such as 224x224 would become a name. */
static bool validate_dims(const graft_config *dims, graft_error **error)
{
    for (int i = 0; i < graft_config_count(dims); i++) {
        const char *text = text_of_item(dims, i);
        int64_t size;
        bool is_name = *text && !strchr("0123456789+-.[", *text);
        if (!is_name && !parse_size(text, &size) && !g_strv_contains(open_sizes, text))
            return graft_config_fail(graft_config_item(dims, i), 0, error, "'%s' is not a size, a name or -1", text);
    }
    return true;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *shapes = graft_config_get(options, "shapes"), *dims = graft_config_get(options, "dims");
    for (int i = 0; i < graft_config_count(shapes); i++) {
        const graft_config *sizes = graft_config_item(shapes, i);
        if (graft_config_count(sizes) > GRAFT_MAX_RANK)
            return graft_config_fail(sizes, 0, error, "a shape has at most %d axes", GRAFT_MAX_RANK);
        if (!validate_dims(sizes, error))
            return false;
    }
    if (!graft_config_count(shapes) && !graft_config_count(dims))
        return graft_config_fail(options, 0, error, "input-shapes needs the option 'shapes' or 'dims'");
    return validate_dims(dims, error);
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "shapes", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST | GRAFT_OPTION_MAP,
                 .summary = "For each input a size, a name or -1 for every axis: {x: [batch, 3, 224, 224]}"),
    GRAFT_OPTION(.name = "dims", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_MAP,
                 .summary = "A size or a new name for the axes of a name, in all inputs: {batch: 1}"),
    GRAFT_OPTION(.name = "resize", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                 .summary = "Lets a fixed size change, as long as inference finds no clash"),
    GRAFT_OPTION(.name = "skip-missing", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                 .summary = "Passes over the names that a model lacks, so that one setting serves many models"),
    NULL,
};

GRAFT_PASS_PLUGIN("input-shapes", .summary = "Pins or renames the axes of inputs",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL, .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST,
                  .options = options, .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, set_shapes)))
