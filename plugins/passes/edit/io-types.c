/* Gives inputs and outputs other element types, with a Cast at the border: new(x) = Cast(old(Cast(x))).
 * Names, order and shapes stay. A key of the options is a port's name, or else an element type that stands for all
 * ports of that type. */
#include "plugins/passes/common/names.h"

static graft_dtype parse_dtype(const char *name)
{
    if (g_str_equal(name, "float32"))
        return GRAFT_FLOAT32;
    return g_str_equal(name, "float64") ? GRAFT_FLOAT64 : graft_dtype_from_name(name);
}

static bool is_number(graft_dtype dtype)
{
    return graft_dtype_is_float(dtype) || graft_dtype_is_integer(dtype) || dtype == GRAFT_BOOL;
}

static bool widens(graft_dtype wide, graft_dtype narrow)
{
    return is_number(narrow) && graft_dtype_is_float(wide) == graft_dtype_is_float(narrow) &&
           kit_dtype_holds(wide, narrow);
}

/* One of the options. The tables give the place of a key in it, counting from 1. */
typedef struct {
    const graft_config *option;
    GHashTable *by_name, *by_dtype;
} new_types;

static new_types read_types(graft_match *match, const char *option)
{
    new_types types = {graft_match_option(match, option), g_hash_table_new(g_str_hash, g_str_equal),
                       g_hash_table_new(NULL, NULL)};
    for (int place = graft_config_count(types.option); place > 0; place--) {
        const char *key = text_of_key(types.option, place - 1);
        g_hash_table_insert(types.by_name, (void *)key, GINT_TO_POINTER(place));
        g_hash_table_insert(types.by_dtype, GINT_TO_POINTER(parse_dtype(key)), GINT_TO_POINTER(place));
    }
    return types;
}

static void clear_types(new_types *types)
{
    g_hash_table_unref(types->by_name);
    g_hash_table_unref(types->by_dtype);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(new_types, clear_types)

/* GRAFT_UNTYPED if the port stays as it is. */
static graft_dtype wanted_dtype(const new_types *types, const graft_value *port)
{
    int place = 0;
    const char *name = graft_value_name(port);
    for (int i = 0; name; name = graft_value_alias(port, i++))
        place = MAX(place, GPOINTER_TO_INT(g_hash_table_lookup(types->by_name, name)));
    bool is_plain = graft_type_kind(graft_value_type(port)) == GRAFT_KIND_TENSOR && graft_value_dtype(port) &&
                    !(graft_value_is_input(port) && graft_value_stored(port));
    if (!place && is_plain)
        place = GPOINTER_TO_INT(g_hash_table_lookup(types->by_dtype, GINT_TO_POINTER(graft_value_dtype(port))));
    graft_dtype wanted = place ? parse_dtype(text_of_item(types->option, place - 1)) : GRAFT_UNTYPED;
    return wanted == graft_value_dtype(port) ? GRAFT_UNTYPED : wanted;
}

static kit_refusal check_retypable(const graft_value *port, graft_dtype wanted, bool is_input)
{
    graft_dtype from = is_input ? wanted : graft_value_dtype(port), to = is_input ? graft_value_dtype(port) : wanted;
    if (graft_type_kind(graft_value_type(port)) != GRAFT_KIND_TENSOR || !is_number(graft_value_dtype(port)))
        return "it is no tensor of numbers";
    if (graft_value_is_input(port) && graft_value_is_output(port))
        return "it is both an input and an output";
    if (is_input && graft_value_stored(port))
        return "it has a default";
    if (graft_dtype_is_float(from) && !graft_dtype_is_float(to))
        return "fractions would be lost";
    return wanted == GRAFT_BOOL && !is_input ? "all but its zeros would be lost" : NULL;
}

static bool validate_ports(graft_match *match, const new_types *types, bool is_input)
{
    port_getter *port_at = is_input ? graft_graph_input : graft_graph_output;
    const char *what = is_input ? "input" : "output";
    g_autoptr(GHashTable) index = index_ports(graft_match_graph(match), port_at);
    for (int i = 0; i < graft_config_count(types->option); i++) {
        const char *key = text_of_key(types->option, i);
        if (!parse_dtype(key) && !find_value(match, index, what, key))
            return false;
    }
    for (int i = 0; port_at(graft_match_graph(match), i); i++) {
        const graft_value *port = port_at(graft_match_graph(match), i);
        graft_dtype wanted = wanted_dtype(types, port);
        kit_refusal reason = wanted ? check_retypable(port, wanted, is_input) : NULL;
        if (reason) {
            graft_fail(match, "the %s '%s' cannot be %s: %s", what, graft_value_name(port), graft_dtype_name(wanted),
                       reason);
            return false;
        }
    }
    return true;
}

/* A reader to which the type makes no difference needs no Cast. */
static void bypass(graft_patch *patch, const graft_value *cast, const graft_value *input)
{
    graft_dtype dtype = graft_value_dtype(input);
    g_autoptr(GPtrArray) readers = g_ptr_array_new();
    for (const graft_use *use = graft_value_first_use(cast); use; use = graft_use_next(use)) {
        const graft_node *reader = graft_use_node(use);
        int place = graft_use_index(use);
        if (graft_node_is(reader, place ? "Gather|GatherElements" : "Cast|Shape|Size") &&
            kit_is_main_graph(graft_node_graph(reader)) && graft_node_allows(reader, place, dtype))
            g_ptr_array_add(readers, (void *)reader);
    }
    for (guint i = 0; i < readers->len; i++) {
        const graft_node *reader = readers->pdata[i];
        const graft_value *result = graft_node_output(reader, 0);
        graft_draft *copy = graft_patch_copy(patch, reader);
        graft_draft_set_input(copy, graft_node_input_count(reader) - 1, input);
        bool is_idle = graft_node_is(reader, "Cast") && graft_value_dtype(result) == dtype;
        graft_patch_replace(patch, result, is_idle ? input : graft_draft_output(copy, 0));
        graft_patch_commit(patch);
    }
}

/* Each input first gets a Cast to the type that it has, which shields the graph while the type changes. */
static bool retype_inputs(graft_match *match, graft_patch *patch, const new_types *types)
{
    const graft_graph *graph = graft_match_graph(match);
    int count = graft_graph_input_count(graph);
    const graft_value **casts = (const graft_value **)graft_match_scratch(match, count, sizeof *casts);
    for (int i = 0; i < count; i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (!wanted_dtype(types, input) || !graft_value_use_count(input))
            continue;
        g_autofree char *task = g_strdup_printf("the input '%s' cannot change its type", graft_value_name(input));
        casts[i] = kit_cast_node(patch, input, graft_value_dtype(input));
        graft_patch_replace(patch, input, casts[i]);
        if (!graft_patch_insist(patch, task))
            return false;
    }
    bool changed = false;
    for (int i = 0; i < count; i++) {
        const graft_value *input = graft_graph_input(graph, i);
        const graft_type *was = graft_value_declared_type(input);
        graft_dtype wanted = wanted_dtype(types, input);
        if (wanted)
            graft_patch_declare(
                patch, input,
                graft_type_tensor(graft_graph_model(graph), wanted, graft_type_rank(was), graft_type_dims(was)));
        changed |= wanted != GRAFT_UNTYPED;
    }
    if (!changed || !graft_patch_commit(patch))
        return false;
    for (int i = 0; i < count; i++)
        if (casts[i] && widens(graft_value_dtype(casts[i]), graft_value_dtype(graft_graph_input(graph, i))))
            bypass(patch, casts[i], graft_graph_input(graph, i));
    return true;
}

/* An output that has only just been widened from the wanted type is taken before that. */
static const graft_value *converted_output(graft_patch *patch, const graft_value *output, graft_dtype wanted)
{
    const graft_node *cast = graft_value_producer(output);
    const graft_value *source = graft_node_is(cast, "Cast") ? graft_node_input(cast, 0) : NULL;
    const graft_node *producer = graft_value_producer(source);
    if (producer && !graft_node_is_kept(producer) && graft_value_use_count(source) == 1 &&
        graft_value_dtype(source) == wanted && widens(graft_value_dtype(output), wanted))
        return source;
    return kit_cast_node(patch, output, wanted);
}

static bool retype_outputs(graft_match *match, graft_patch *patch, const new_types *types)
{
    const graft_graph *graph = graft_match_graph(match);
    int count = graft_graph_output_count(graph);
    const graft_value **outputs = (const graft_value **)graft_match_scratch(match, count, sizeof *outputs);
    g_autoptr(GHashTable) retyped = g_hash_table_new(NULL, NULL); /* an output may be listed twice */
    for (int i = 0; i < count; i++) {
        const graft_value *output = graft_graph_output(graph, i);
        graft_dtype wanted = wanted_dtype(types, output);
        outputs[i] = wanted ? g_hash_table_lookup(retyped, output) : output;
        if (outputs[i])
            continue;
        outputs[i] = converted_output(patch, output, wanted);
        g_hash_table_insert(retyped, (void *)output, (void *)outputs[i]);
        graft_patch_rename(patch, output, "");
        graft_patch_rename(patch, outputs[i], graft_value_name(output));
    }
    if (!g_hash_table_size(retyped))
        return false;
    graft_patch_set_outputs(patch, outputs, count);
    return graft_patch_insist(patch, "the outputs cannot change their types");
}

static graft_outcome retype(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    g_auto(new_types) inputs = read_types(match, "inputs");
    g_auto(new_types) outputs = read_types(match, "outputs");
    if (!validate_ports(match, &inputs, true) || !validate_ports(match, &outputs, false))
        return GRAFT_FAILED;
    bool changed = retype_inputs(match, patch, &inputs);
    changed |= retype_outputs(match, patch, &outputs);
    return changed ? GRAFT_REWRITTEN : graft_decline(match, "no input or output needs another type");
}

static bool validate_types(const graft_config *types, graft_error **error)
{
    for (int i = 0; i < graft_config_count(types); i++)
        if (!is_number(parse_dtype(text_of_item(types, i))))
            return graft_config_fail(graft_config_item(types, i), 0, error,
                                     "'%s' is no number type such as int32, float16 or bool", text_of_item(types, i));
    return true;
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    const graft_config *inputs = graft_config_get(options, "inputs"), *outputs = graft_config_get(options, "outputs");
    if (!graft_config_count(inputs) && !graft_config_count(outputs))
        return graft_config_fail(options, 0, error, "io-types needs the option 'inputs' or 'outputs'");
    return validate_types(inputs, error) && validate_types(outputs, error);
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "inputs", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_MAP,
                 .summary = "New types, by old type or by name: {int64: int32, image: uint8}"),
    GRAFT_OPTION(.name = "outputs", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_MAP,
                 .summary = "The same for outputs: {float32: float16}"),
    NULL,
};

GRAFT_PASS_PLUGIN("io-types", .summary = "Gives inputs and outputs other element types",
                  .promise = GRAFT_PROMISE_CHANGES_MODEL,
                  .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_FIRST | GRAFT_PASS_EDITS_INTERFACE, .options = options,
                  .configure = configure, .rules = GRAFT_RULES(GRAFT_RULE(NULL, retype)))
