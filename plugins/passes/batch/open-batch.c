/* Makes a fixed batch symbolic: new(concat(x1, ..., xn)) = concat(old(x1), ..., old(xn)).
 *
 * Every node that the samples reach must have a rule, and none may work along the batch. No op may be random. Since a
 * model that silently mixes its samples is wrong, what cannot be done fails rather than declines. */
#include "check.h"

/* The rules follow tensors through the main graph alone. */
static const char *const flattening =
    "{repeat: true, passes: [{pass: inline-functions, options: {keep-outlined: false}}, constant-if, short-loop, "
    "sequence-ops, dead-code]}";

static void add_input(struct batching *batching, const graft_value *input, int axis)
{
    if (!batching->input) {
        batching->input = input;
        batching->size = declared_dim(input, axis).size;
    }
    set_placement(batching, input, (struct placement){axis, graft_dim_of(1), true});
}

static graft_outcome choose_named_inputs(struct batching *batching, const graft_config *axes)
{
    g_autoptr(GHashTable) index = index_ports(graft_match_graph(batching->match), graft_graph_input);
    for (int i = 0; i < graft_config_count(axes); i++) {
        const graft_value *input = g_hash_table_lookup(index, text_of_key(axes, i));
        if (!input)
            return fail_unknown_key(batching->match, "input", text_of_key(axes, i), index);
        int axis = (int)graft_config_int(graft_config_item(axes, i));
        int64_t size = declared_dim(input, axis).size;
        if (size < 1 || (batching->input && size != batching->size))
            return graft_fail(batching->match, "the input '%s', which is %s, does not have the fixed batch on axis %d",
                              text_of_key(axes, i), graft_type_text(graft_value_declared_type(input)), axis);
        add_input(batching, input, axis);
    }
    return GRAFT_REWRITTEN;
}

/* The batch is the first axis of the first input that has more than one, if there is such an input. */
static graft_outcome choose_inputs(struct batching *batching)
{
    const graft_graph *graph = graft_match_graph(batching->match);
    const graft_value *input, *lead = NULL;
    for (int i = 0; (input = graft_graph_input(graph, i)); i++)
        if (!graft_value_stored(input) && MIN(graft_value_rank(input), 2) > (lead ? MIN(graft_value_rank(lead), 2) : 0))
            lead = input;
    if (!lead)
        return graft_fail(batching->match, "no input has a known first axis");
    if (declared_dim(lead, 0).size < 1) {
        graft_advise(batching->match,
                     "the first axis of '%s' is open already; if the model still takes just one size, pin it with "
                     "--input-shape",
                     graft_value_name(lead));
        return graft_decline(batching->match, "the batch is open already");
    }
    add_input(batching, lead, 0);
    for (int i = 0; (input = graft_graph_input(graph, i)); i++)
        if (!graft_value_stored(input) && graft_dim_is(declared_dim(input, 0), batching->size))
            add_input(batching, input, 0);
    return GRAFT_REWRITTEN;
}

/* The caller frees it. NULL if there is none. */
static char *list_shared_inputs(const struct batching *batching)
{
    GString *list = g_string_new(NULL);
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(graft_match_graph(batching->match), i)); i++)
        if (!graft_value_stored(input) && graft_value_rank(input) && !placement_of(batching, input))
            add_to_list(list, graft_value_name(input));
    return g_string_free(list, !list->len);
}

static bool validate_name(const struct batching *batching, graft_dim name)
{
    const graft_value *input;
    for (int i = 0; (input = graft_graph_input(graft_match_graph(batching->match), i)); i++)
        for (int axis = 0; axis < graft_value_rank(input); axis++)
            if (graft_dim_equal(declared_dim(input, axis), name)) {
                graft_fail(batching->match, "the input '%s' has an axis '%s' already; the option `name` gives another",
                           graft_value_name(input), graft_dim_text(name));
                return false;
            }
    return true;
}

/* An output has the batch on the model's own batch axis, if that is certain. Otherwise it is on the first axis,
 * unless only another is the batch alone. */
static int axis_for_output(const struct batching *batching, const graft_value *output)
{
    const struct placement *placement = placement_of(batching, output);
    bool is_alone = graft_dim_is(graft_value_dim(output, placement->axis), batching->size);
    bool stays = is_alone && (placement->is_certain || !graft_dim_is(graft_value_dim(output, 0), 1));
    return stays || batching->size > 1 ? placement->axis : 0;
}

/* Puts the samples of each output one after another. */
static bool sort_outputs(struct batching *batching)
{
    const graft_graph *graph = graft_match_graph(batching->match);
    int count = graft_graph_output_count(graph);
    g_autofree const graft_value **outputs = g_new(const graft_value *, count);
    g_autoptr(GHashTable) moved = g_hash_table_new(NULL, NULL); /* an output may be listed twice */
    for (int i = 0; i < count; i++) {
        const graft_value *output = graft_graph_output(graph, i);
        outputs[i] = placement_of(batching, output) ? g_hash_table_lookup(moved, output) : output;
        if (outputs[i])
            continue;
        int axis = axis_for_output(batching, output);
        outputs[i] = stage_moved(batching, output, axis);
        if (!outputs[i]) {
            graft_fail(batching->match, "the batch cannot be opened: the output '%s' would interleave the samples",
                       graft_value_name(output));
            return false;
        }
        if (outputs[i] == output)
            continue;
        g_hash_table_insert(moved, (void *)output, (void *)outputs[i]);
        set_placement(batching, outputs[i], (struct placement){axis, graft_dim_of(1), false});
        graft_patch_rename(batching->patch, output, "");
        graft_patch_rename(batching->patch, outputs[i], graft_value_name(output));
    }
    if (!g_hash_table_size(moved))
        return true;
    graft_patch_set_outputs(batching->patch, outputs, count);
    return graft_patch_insist(batching->patch, "the batch cannot be opened");
}

static void declare_ports(const struct batching *batching, port_getter *port, graft_dim name)
{
    const graft_graph *graph = graft_match_graph(batching->match);
    const graft_value *value;
    for (int i = 0; (value = port(graph, i)); i++) {
        const struct placement *placement = placement_of(batching, value);
        int rank = graft_value_rank(value);
        bool is_declared = graft_type_rank(graft_value_declared_type(value)) == rank;
        if (!placement) {
            if (port == graft_graph_output && graft_value_declared_type(value)) /* or it would be forgotten */
                graft_patch_declare(batching->patch, value, graft_value_declared_type(value));
            continue;
        }
        graft_dim dims[GRAFT_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            dims[axis] = is_declared ? declared_dim(value, axis) : graft_dim_unknown();
        bool is_alone = graft_dim_is(graft_value_dim(value, placement->axis), batching->size);
        dims[placement->axis] = is_alone ? name : graft_dim_unknown();
        graft_patch_declare(batching->patch, value,
                            graft_type_tensor(graft_graph_model(graph), graft_value_dtype(value), rank, dims));
    }
}

static bool flatten(graft_match *match)
{
    graft_error *error = NULL;
    if (!graft_match_apply_pipeline(match, graft_graph_model(graft_match_graph(match)), flattening, &error))
        graft_fail(match, "%s", graft_error_message(error));
    bool is_flat = !error;
    graft_error_free(error);
    return is_flat;
}

static graft_outcome open_batch(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    if (!kit_is_main_graph(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) placements = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct batching batching = {.match = match, .patch = patch, .placements = placements};
    const graft_config *axes = graft_match_option(match, "inputs");
    graft_outcome outcome = graft_config_count(axes) ? choose_named_inputs(&batching, axes) : choose_inputs(&batching);
    if (outcome != GRAFT_REWRITTEN)
        return outcome;
    graft_dim name = graft_dim_named(graft_graph_model(graph), graft_config_text(graft_match_option(match, "name")));
    if (!validate_name(&batching, name) || !flatten(match))
        return GRAFT_FAILED;

    bool checks = graft_config_bool(graft_match_option(match, "check"));
    g_autoptr(fixed_runs) runs = checks ? fixed_runs_new(&batching) : NULL;
    if (!rewrite_nodes(&batching) || !sort_outputs(&batching))
        return GRAFT_FAILED;
    declare_ports(&batching, graft_graph_input, name);
    declare_ports(&batching, graft_graph_output, name);
    if (!graft_patch_commit(patch))
        return GRAFT_FAILED;
    g_autofree char *untried = NULL, *shared = list_shared_inputs(&batching);
    if (checks && !check_opened_model(&batching, runs, &untried))
        return GRAFT_FAILED;
    g_autoptr(GString) advice = g_string_new(NULL);
    if (shared)
        g_string_printf(advice, "all samples share %s; the option `inputs` can give such an input a batch", shared);
    if (untried)
        g_string_append_printf(advice, "%sthe result was not tried, since the model does not run on drawn inputs: %s",
                               shared ? ". Also, " : "", untried);
    if (advice->len)
        graft_advise(match, "%s", advice->str);
    return GRAFT_REWRITTEN;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *axes = graft_config_get(options, "inputs"), *name = graft_config_get(options, "name");
    for (int i = 0; i < graft_config_count(axes); i++) {
        int64_t axis = graft_config_int(graft_config_item(axes, i));
        if (axis < 0 || axis >= GRAFT_MAX_RANK)
            return graft_config_fail(graft_config_item(axes, i), 0, error, "an axis is a number from 0 to %d",
                                     GRAFT_MAX_RANK - 1);
    }
    char first = *graft_config_text(name);
    return (first && !strchr("0123456789+-?", first)) ||
           graft_config_fail(name, 0, error, "'%s' is no name for an axis", graft_config_text(name));
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "inputs", .type = GRAFT_OPTION_INT | GRAFT_OPTION_MAP,
                 .summary =
                     "The inputs that have the batch, with its axis, if those are not the obvious ones: {x: 0, h: 1}"),
    GRAFT_OPTION(.name = "name", .type = GRAFT_OPTION_STRING, .fallback = "batch", .summary = "The name of the axis"),
    GRAFT_OPTION(.name = "check", .type = GRAFT_OPTION_BOOL, .fallback = "true",
                 .summary = "Whether the model is run, to see that a batch of three equals three runs"),
    NULL,
};

GRAFT_PASS_PLUGIN("open-batch", .summary = "Makes a fixed batch symbolic", .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_NEEDS_PORTABLE_OPS, .options = options,
                  .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, open_batch)))
