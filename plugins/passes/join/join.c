/* Bringing the other model into the running one. */
#include "join.h"

#include <graft/build.h>
#include <inttypes.h>

enum { OLDEST_CONVERTED_OPSET = 11 };

struct merging {
    struct joining joining;
    graft_patch *patch;
    const graft_graph *own, *other;
    int own_inputs, own_outputs; /* their numbers before the join */
    GHashTable *copies;          /* of the other's inputs and outputs, in the running model */
};

static bool apply(graft_match *match, const graft_graph *graph, const char *label, const char *pipeline)
{
    graft_error *error = NULL;
    bool is_applied = graft_match_apply_pipeline(match, graft_graph_model(graph), pipeline, &error);
    if (!is_applied)
        graft_fail(match, "%s cannot be prepared for the join: %s", label, graft_error_message(error));
    graft_error_free(error);
    return is_applied;
}

/* Every op can be raised to a newer opset, and not every one lowered. */
static bool reconcile_opsets(graft_match *match, const graft_graph *own, const graft_graph *other, const char *path)
{
    int64_t here = graft_graph_opset(own, ""), there = graft_graph_opset(other, "");
    if (!here || !there || here == there)
        return true;
    int64_t version = MAX(MAX(here, there), OLDEST_CONVERTED_OPSET);
    g_autofree char *raise = g_strdup_printf("passes: [{pass: opset, options: {version: %" PRId64 "}}]", version);
    return (there == version || apply(match, other, path, raise)) &&
           (here == version || apply(match, own, "the model", raise));
}

static const graft_value *source_of(const struct merging *merging, const graft_value *input)
{
    return g_hash_table_lookup(merging->joining.sources, input);
}

static const graft_value *copy_of(const struct merging *merging, const graft_value *port)
{
    return g_hash_table_lookup(merging->copies, port);
}

/* Pins and renames the axes of the running model's inputs, and adds those of the other that nothing feeds. */
static bool add_inputs(const struct merging *merging)
{
    bool is_staged = false;
    const graft_value *input;
    for (int i = 0; i < merging->own_inputs; i++) {
        input = graft_graph_input(merging->own, i);
        const graft_type *type = joined_input_type(&merging->joining, input);
        if (type != graft_value_declared_type(input) && !source_of(merging, input)) {
            graft_patch_declare(merging->patch, input, type);
            is_staged = true;
        }
    }
    for (int i = 0; (input = graft_graph_input(merging->other, i)); i++) {
        if (source_of(merging, input) || graft_value_stored(input))
            continue;
        const graft_value *copy = graft_patch_add_input(merging->patch, joined_input_type(&merging->joining, input));
        g_hash_table_insert(merging->copies, (void *)input, (void *)copy);
        is_staged = true;
    }
    return !is_staged || graft_patch_commit(merging->patch);
}

/* For now all outputs of both models are outputs. */
static bool add_nodes(const struct merging *merging, const char *task)
{
    int input_count = graft_graph_input_count(merging->other), output_count = graft_graph_output_count(merging->other);
    g_autofree const graft_value **inputs = g_new(const graft_value *, input_count);
    g_autofree const graft_value **outputs = g_new(const graft_value *, merging->own_outputs + output_count);
    for (int i = 0; i < input_count; i++) {
        const graft_value *input = graft_graph_input(merging->other, i);
        inputs[i] = source_of(merging, input) ? source_of(merging, input) : copy_of(merging, input);
    }
    for (int i = 0; i < merging->own_outputs; i++)
        outputs[i] = graft_graph_output(merging->own, i);
    const graft_value **results = outputs + merging->own_outputs;
    graft_patch_inline(merging->patch, NULL, merging->other, inputs, results);
    for (int i = 0; i < output_count; i++) {
        const graft_value *output = graft_graph_output(merging->other, i);
        if (!graft_value_is_input(output))
            g_hash_table_insert(merging->copies, (void *)output, (void *)results[i]);
        else if (merging->other == merging->joining.second && source_of(merging, output)) {
            results[i] = graft_draft_output(KIT_DRAFT(merging->patch, "Identity", results[i]), 0);
            g_hash_table_insert(merging->copies, (void *)output, (void *)results[i]);
        }
    }
    graft_patch_set_outputs(merging->patch, outputs, merging->own_outputs + output_count);
    return graft_patch_insist(merging->patch, task);
}

static bool feed_own_inputs(const struct merging *merging, const char *task)
{
    bool is_staged = false;
    for (int i = 0; i < merging->own_inputs; i++) {
        const graft_value *input = graft_graph_input(merging->own, i);
        if (source_of(merging, input) && graft_value_use_count(input)) {
            graft_patch_replace(merging->patch, input, copy_of(merging, source_of(merging, input)));
            is_staged = true;
        }
    }
    return !is_staged || graft_patch_insist(merging->patch, task);
}

/* The inputs or the outputs of the joined model. */
struct ports {
    GPtrArray *values;
    GHashTable *consumed; /* the ports of either model that are left out */
    GHashTable *names;    /* the name that each port from the other model had there */
};

static void add_ports(const struct merging *merging, const struct ports *ports, const graft_graph *graph,
                      port_getter *port, int count)
{
    for (int i = 0; i < count; i++) {
        const graft_value *value = port(graph, i);
        const graft_value *joined = graph == merging->own ? value : copy_of(merging, value);
        if (!joined || g_hash_table_contains(ports->consumed, value))
            continue;
        g_ptr_array_add(ports->values, (void *)joined);
        if (graph != merging->own)
            g_hash_table_insert(ports->names, (void *)joined, (void *)graft_value_name(value));
    }
}

const char *unused_name(graft_match *match, GHashTable *taken, const char *name)
{
    size_t size = strlen(name) + 16;
    char *numbered = graft_match_scratch(match, (int64_t)size, 1);
    int number = 2;
    do
        g_snprintf(numbered, size, "%s_%d", name, number++);
    while (g_hash_table_contains(taken, numbered));
    g_hash_table_insert(taken, numbered, NULL);
    return numbered;
}

/* A port from the other model has its name back, unless a port of the running one has that. Inner values give way. */
static void name_ports(const struct merging *merging, const GPtrArray *ports, GHashTable *names)
{
    graft_match *match = merging->joining.match;
    g_autoptr(GHashTable) taken = index_values(merging->own);
    g_autoptr(GHashTable) staying = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ports->len; i++)
        g_hash_table_add(staying, ports->pdata[i]);
    for (guint i = 0; i < ports->len; i++) {
        const graft_value *port = ports->pdata[i];
        const char *name = g_hash_table_lookup(names, port);
        const graft_value *holder = name ? g_hash_table_lookup(taken, name) : NULL;
        if (!g_hash_table_remove(names, port))
            continue;
        if (holder && holder != port) {
            bool gives_way = !g_hash_table_contains(staying, holder) && !graft_value_is_pinned(holder) &&
                             !graft_node_is_kept(graft_value_producer(holder)) &&
                             g_str_equal(graft_value_name(holder), name);
            if (gives_way)
                graft_patch_rename(merging->patch, holder, unused_name(match, taken, name));
            else
                name = unused_name(match, taken, name);
        }
        g_hash_table_insert(taken, (void *)name, (void *)port);
        graft_patch_rename(merging->patch, port, name);
    }
}

static void set_interface(const struct merging *merging)
{
    const struct joining *joining = &merging->joining;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) ports = g_ptr_array_new();
    struct ports inputs = {ports, joining->sources, names};
    bool appends = merging->own == joining->first;
    int other_inputs = graft_graph_input_count(merging->other);
    add_ports(merging, &inputs, joining->first, graft_graph_input, appends ? merging->own_inputs : other_inputs);
    add_ports(merging, &inputs, joining->second, graft_graph_input, appends ? other_inputs : merging->own_inputs);
    guint input_count = ports->len;

    g_autoptr(GHashTable) consumed = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) sources = g_hash_table_get_values(joining->sources);
    if (!graft_config_bool(graft_match_option(joining->match, "keep-outputs")))
        for (const GList *source = sources; source; source = source->next)
            g_hash_table_add(consumed, source->data);
    struct ports outputs = {ports, consumed, names};
    add_ports(merging, &outputs, merging->own, graft_graph_output, merging->own_outputs);
    add_ports(merging, &outputs, merging->other, graft_graph_output, graft_graph_output_count(merging->other));

    const graft_value *const *values = (const graft_value *const *)ports->pdata;
    graft_patch_set_inputs(merging->patch, values, (int)input_count);
    graft_patch_set_outputs(merging->patch, values + input_count, (int)(ports->len - input_count));
    name_ports(merging, ports, names);
}

graft_outcome join_model(graft_match *match, graft_patch *patch, bool appends)
{
    const graft_graph *own = graft_match_graph(match);
    if (!kit_is_main_graph(own))
        return GRAFT_DECLINED;
    const char *path = graft_config_text(graft_match_option(match, "model"));
    const graft_model *loaded = graft_match_load_model(match, path);
    const graft_graph *other = loaded ? graft_model_graph(loaded) : NULL;
    if (!other ||
        !apply(match, other, path, "passes: [{pass: inline-functions, options: {keep-outlined: false}}, dead-code]") ||
        !reconcile_opsets(match, own, other, path))
        return GRAFT_FAILED;

    g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) renamed_axes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    struct merging merging = {
        .joining = {match, path, appends ? own : other, appends ? other : own, sources, pins, renamed_axes},
        .patch = patch,
        .own = own,
        .other = other,
        .own_inputs = graft_graph_input_count(own),
        .own_outputs = graft_graph_output_count(own),
        .copies = copies,
    };
    g_autofree char *task = g_strdup_printf("%s cannot be joined", path);
    if (!connect_models(&merging.joining))
        return GRAFT_FAILED;
    rename_axes(&merging.joining);
    advise_of_pins(&merging.joining);
    if (!add_inputs(&merging) || !add_nodes(&merging, task) || !feed_own_inputs(&merging, task))
        return GRAFT_FAILED;
    set_interface(&merging);
    return GRAFT_REWRITTEN;
}

bool configure_join(const graft_config *options, graft_promise *promise, graft_error **error)
{
    (void)promise;
    return graft_config_text(graft_config_get(options, "model")) ||
           graft_config_fail(options, 0, error, "the option 'model' must name the file to join");
}

const graft_option *const join_options[] = {
    GRAFT_OPTION(.name = "model", .type = GRAFT_OPTION_PATH, .summary = "The other model, in any format"),
    GRAFT_OPTION(.name = "map", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST | GRAFT_OPTION_MAP,
                 .summary = "For an output of the first model, the inputs of the second that it feeds: {logits: x}"),
    GRAFT_OPTION(.name = "keep-outputs", .type = GRAFT_OPTION_BOOL, .fallback = "false",
                 .summary = "Whether the outputs that feed the second model stay outputs"),
    NULL,
};
