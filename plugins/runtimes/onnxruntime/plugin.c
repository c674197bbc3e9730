/* Runs models on ONNX Runtime's CPU kernels, on one thread. */
#include "library.h"
#include "plugins/runtimes/common/source.h"

struct loaded {
    OrtSession *session;
    char **inputs, **outputs; /* names */
};

/* Such as OpenVINO's FakeQuantize, or a plugin's own op. */
static bool needs_own_kernel(const graft_node *node)
{
    const char *domain = graft_node_domain(node);
    bool is_known = !*domain || g_str_has_prefix(domain, "ai.onnx") || g_str_has_prefix(domain, "com.microsoft");
    return !is_known && !graft_node_function(node) && graft_node_has_trait(node, GRAFT_OP_HAS_KERNEL);
}

static bool accepts(const graft_model *model)
{
    return is_portable_model(model) && !has_node(model, needs_own_kernel);
}

static bool set_options(OrtSessionOptions *options, uint32_t flags, graft_error **error)
{
    bool is_optimized = flags & GRAFT_SESSION_OPTIMIZED;
    if ((flags & GRAFT_SESSION_UNSATURATED) && !ORT(AddSessionConfigEntry, options, "session.x64quantprecision", "1"))
        return false;
    /* The arena keeps the memory of a run for the next. That is how users run a model, and so how it is timed. */
    return ORT(SetSessionGraphOptimizationLevel, options, is_optimized ? ORT_ENABLE_ALL : ORT_DISABLE_ALL) &&
           (is_optimized || ORT(DisableCpuMemArena, options)) && ORT(SetIntraOpNumThreads, options, 1) &&
           ORT(SetSessionLogSeverityLevel, options, ORT_LOGGING_LEVEL_FATAL);
}

static bool create_session(const model_source *source, uint32_t flags, OrtSession **session, graft_error **error)
{
    g_autoptr(OrtSessionOptions) options = NULL;
    if (!ORT(CreateSessionOptions, &options) || !set_options(options, flags, error))
        return false;
    if (source->path)
        return ORT(CreateSession, ort.environment, source->path, options, session);
    if (source->folder &&
        !ORT(AddSessionConfigEntry, options, "session.model_external_initializers_file_folder_path", source->folder))
        return false;
    return ORT(CreateSessionFromArray, ort.environment, source->bytes->str, source->bytes->len, options, session);
}

static char **names_of(const graft_value *const *values, int count)
{
    char **names = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++)
        names[i] = g_strdup(graft_value_name(values[i]));
    return names;
}

static void *open_model(const graft_value *const *given, int given_count, const graft_value *const *wanted,
                        int wanted_count, uint32_t flags, graft_error **error)
{
    g_auto(model_source) source = {0};
    OrtSession *session = NULL;
    if (!source_as_onnx(&source, wanted, wanted_count, true, error) || !create_session(&source, flags, &session, error))
        return NULL;
    struct loaded loaded = {session, names_of(given, given_count), names_of(wanted, wanted_count)};
    return g_memdup2(&loaded, sizeof loaded);
}

static bool run_model(void *data, const graft_tensor *const *tensors, graft_tensor **results, graft_error **error)
{
    const struct loaded *loaded = data;
    g_autoptr(GPtrArray) inputs = value_list_new();
    for (int i = 0; loaded->inputs[i]; i++) {
        OrtValue *input = value_from_tensor(tensors[i], error);
        if (!input)
            return false;
        g_ptr_array_add(inputs, input);
    }
    g_autoptr(GPtrArray) outputs = value_list_new();
    g_ptr_array_set_size(outputs, (int)g_strv_length(loaded->outputs));
    if (!ORT(Run, loaded->session, NULL, (const char *const *)loaded->inputs, (const OrtValue *const *)inputs->pdata,
             inputs->len, (const char *const *)loaded->outputs, outputs->len, (OrtValue **)outputs->pdata))
        return false;
    for (int i = 0; loaded->outputs[i]; i++) {
        g_autoptr(OrtValue) output = g_steal_pointer(&outputs->pdata[i]);
        results[i] = tensor_from_value(&output, error);
        if (!results[i])
            return drop_results(results, i);
    }
    return true;
}

static void close_model(void *data)
{
    struct loaded *loaded = data;
    ort.ReleaseSession(loaded->session);
    g_strfreev(loaded->inputs);
    g_strfreev(loaded->outputs);
    g_free(loaded);
}

const graft_runtime bundled_runtime = {
    .size = sizeof(graft_runtime),
    .flags = GRAFT_RUNTIME_OPTIMIZES | GRAFT_RUNTIME_OPTIONAL | GRAFT_RUNTIME_CONCURRENT,
    .name = "onnxruntime",
    .accepts = accepts,
    .start = library_start,
    .evaluate = evaluate_once,
    .open = open_model,
    .run = run_model,
    .close = close_model,
};

GRAFT_PLUGIN(.name = "onnxruntime", .runtimes = (const graft_runtime *const[]){&bundled_runtime, NULL})
