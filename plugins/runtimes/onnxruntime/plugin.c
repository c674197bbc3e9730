/* Runs models on ONNX Runtime's CPU kernels, as they stand: with its optimiser off, and on one thread. */
#include "engine.h"

#include <graft/model.h>
#include <graft/op.h>

static bool accepts(const graft_model *model)
{
    bool (*is_portable)(const graft_node *) = graft_model_format(model)->is_portable;
    if (!is_portable)
        return true;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!is_portable(node))
                return false;
    return true;
}

/* ONNX Runtime seeds such a node by its place in the graph, which a rewrite changes. */
static bool lacks_seeds(const graft_model *model)
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            bool may_draw = graft_node_has_trait(node, GRAFT_OP_RANDOM) ||
                            (graft_node_is(node, "Dropout") && !graft_node_is_pure(node));
            if (may_draw && !graft_node_has(node, "seed"))
                return true;
        }
    return false;
}

/* The file that holds this very model, if there is one that can serve. Running that keeps graft's own writer out of the
 * check. */
static const char *own_file(const graft_model *model)
{
    bool is_as_read = g_str_equal(graft_model_format(model)->name, "onnx") && !graft_model_is_changed(model);
    return is_as_read && !lacks_seeds(model) ? graft_model_path_read(model, 0) : NULL;
}

static bool append_bytes(const void *bytes, size_t size, void *text)
{
    return g_string_append_len(text, bytes, (gssize)size);
}

static bool append_model(GString *bytes, const graft_model *model, graft_error **error)
{
    if (!own_file(model))
        return graft_model_write(model, "onnx", GRAFT_NAMES("seed", "true"), append_bytes, bytes, error);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(own_file(model), false, &cause);
    return file ? append_bytes(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), bytes)
                : graft_error_set(error, GRAFT_MODEL_FAILED, "%s", cause->message);
}

/* Only outputs can be fetched. Appends the bytes that make outputs of the other values when they follow the model's. */
static bool append_outputs(GString *bytes, const graft_model *model, const graft_value *const *wanted, int count,
                           graft_error **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        if (graft_value_is_output(wanted[i]))
            continue;
        g_autofree char *escaped = g_strescape(graft_value_name(wanted[i]), NULL);
        g_string_append_printf(names, "%s%s", names->len ? "\n" : "", escaped);
    }
    if (!names->len)
        return true;
    return graft_model_write(model, "onnx", GRAFT_NAMES("further-outputs", names->str), append_bytes, bytes, error);
}

static bool open_session(const graft_value *const *wanted, int count, OrtSession **session, graft_error **error)
{
    const graft_model *model = graft_graph_model(graft_value_graph(wanted[0]));
    const char *path = own_file(model);
    g_autoptr(OrtSessionOptions) options = NULL;
    if (!ORT(CreateSessionOptions, &options) || !ORT(SetSessionGraphOptimizationLevel, options, ORT_DISABLE_ALL) ||
        !ORT(SetIntraOpNumThreads, options, 1) || !ORT(DisableCpuMemArena, options) ||
        !ORT(SetSessionLogSeverityLevel, options, ORT_LOGGING_LEVEL_FATAL))
        return false;
    g_autoptr(GString) outputs = g_string_new(NULL);
    if (!append_outputs(outputs, model, wanted, count, error))
        return false;
    if (path && !outputs->len)
        return ORT(CreateSession, ort_environment, path, options, session);

    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    if (folder && !ORT(AddSessionConfigEntry, options, "session.model_external_initializers_file_folder_path", folder))
        return false;
    g_autoptr(GString) bytes = g_string_new(NULL);
    return append_model(bytes, model, error) && append_bytes(outputs->str, outputs->len, bytes) &&
           ORT(CreateSessionFromArray, ort_environment, bytes->str, bytes->len, options, session);
}

static const char **names_of(const graft_value *const *values, int count)
{
    const char **names = g_new(const char *, count + 1);
    for (int i = 0; i < count; i++)
        names[i] = graft_value_name(values[i]);
    return names;
}

static bool take_results(GPtrArray *outputs, graft_tensor **results, graft_error **error)
{
    for (guint i = 0; i < outputs->len; i++) {
        g_autoptr(OrtValue) output = g_steal_pointer(&outputs->pdata[i]);
        results[i] = tensor_from_value(output, error);
        if (results[i])
            continue;
        while (i-- > 0)
            g_clear_pointer(&results[i], graft_tensor_release);
        return false;
    }
    return true;
}

static bool evaluate(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                     const graft_value *const *wanted, graft_tensor **results, int wanted_count, graft_error **error)
{
    g_autoptr(OrtSession) session = NULL;
    if (!open_session(wanted, wanted_count, &session, error))
        return false;
    g_autoptr(GPtrArray) inputs = value_list_new();
    for (int i = 0; i < given_count; i++) {
        OrtValue *input = value_from_tensor(tensors[i], error);
        if (!input)
            return false;
        g_ptr_array_add(inputs, input);
    }
    g_autoptr(GPtrArray) outputs = value_list_new();
    g_ptr_array_set_size(outputs, wanted_count);
    g_autofree const char **input_names = names_of(given, given_count);
    g_autofree const char **output_names = names_of(wanted, wanted_count);
    return ORT(Run, session, NULL, input_names, (const OrtValue *const *)inputs->pdata, inputs->len, output_names,
               outputs->len, (OrtValue **)outputs->pdata) &&
           take_results(outputs, results, error);
}

static const graft_runtime runtime = {
    .size = sizeof(graft_runtime),
    .name = "onnxruntime",
    .accepts = accepts,
    .start = engine_start,
    .evaluate = evaluate,
};

GRAFT_PLUGIN(.name = "onnxruntime", .runtimes = (const graft_runtime *const[]){&runtime, NULL})
