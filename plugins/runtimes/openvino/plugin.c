/* Runs ONNX and IR models on OpenVINO's CPU kernels, on one thread. OpenVINO always optimises a model as it compiles
 * it, so a session's flags change nothing. */
#include "library.h"
#include "plugins/runtimes/common/source.h"

struct loaded {
    ov_compiled_model_t *model;
    GPtrArray *inputs, *outputs; /* ports; NULL for an input that OpenVINO has dropped */
};

static bool accepts(const graft_model *model)
{
    return has_format(model, "openvino") || is_portable_model(model);
}

static bool read_model(const model_source *source, ov_model_t **model, graft_error **error)
{
    if (source->path)
        return OV(core_read_model, ov.core, source->path, source->weights, model);
    return OV(core_read_model_from_memory_buffer, ov.core, source->bytes->str, source->bytes->len, NULL, model);
}

/* Left to itself, it computes in bfloat16 on processors that have that, and quantizes activations and caches. */
static bool compile(const ov_model_t *model, ov_compiled_model_t **compiled, graft_error **error)
{
    enum { KEYS_AND_VALUES = 12 };
    return OV(core_compile_model, ov.core, model, "CPU", KEYS_AND_VALUES, compiled, "INFERENCE_PRECISION_HINT", "f32",
              "DYNAMIC_QUANTIZATION_GROUP_SIZE", "0", "KV_CACHE_PRECISION", "f32", "INFERENCE_NUM_THREADS", "1",
              "NUM_STREAMS", "1", "ENABLE_CPU_PINNING", "NO");
}

static void close_model(void *data)
{
    struct loaded *loaded = data;
    g_ptr_array_unref(loaded->inputs);
    g_ptr_array_unref(loaded->outputs);
    ov.compiled_model_free(loaded->model);
    g_free(loaded);
}

/* A port of an IR need not have a name. graft then makes one up, and the port is found by its position. */
static size_t position_of(const graft_value *value, const graft_value *(*port_at)(const graft_graph *, int))
{
    int index = 0;
    while (port_at(graft_value_graph(value), index) && port_at(graft_value_graph(value), index) != value)
        index++;
    return (size_t)index;
}

/* From an ONNX model it drops an input that no output needs, and takes one that has a default for a constant. */
static bool add_input(const struct loaded *loaded, const graft_value *input, bool is_ir, graft_error **error)
{
    ov_output_const_port_t *port = NULL;
    bool is_found = library_check(ov.compiled_model_input_by_name(loaded->model, graft_value_name(input), &port), NULL);
    if (!is_found && is_ir &&
        !OV(compiled_model_input_by_index, loaded->model, position_of(input, graft_graph_input), &port))
        return false;
    g_ptr_array_add(loaded->inputs, port);
    return port || !graft_value_stored(input) ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "it lets nothing override the default of the input '%s'",
                           graft_value_name(input));
}

static bool add_output(const struct loaded *loaded, const graft_value *value, graft_error **error)
{
    ov_output_const_port_t *port = NULL;
    bool is_found =
        library_check(ov.compiled_model_output_by_name(loaded->model, graft_value_name(value), &port), NULL);
    if (!is_found && !graft_value_is_output(value))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "it does not give the tensor '%s'", graft_value_name(value));
    if (!is_found && !OV(compiled_model_output_by_index, loaded->model, position_of(value, graft_graph_output), &port))
        return false;
    g_ptr_array_add(loaded->outputs, port);
    return true;
}

static GPtrArray *port_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)ov.output_const_port_free);
}

static void *open_model(const graft_value *const *given, int given_count, const graft_value *const *wanted,
                        int wanted_count, uint32_t flags G_GNUC_UNUSED, graft_error **error)
{
    g_auto(model_source) source = {0};
    bool is_ir = has_format(graft_graph_model(graft_value_graph(wanted[0])), "openvino");
    bool has_source = is_ir ? source_as_ir(&source, wanted, wanted_count, error)
                            : source_as_onnx(&source, wanted, wanted_count, false, error);
    g_autoptr(ov_model_t) model = NULL;
    ov_compiled_model_t *compiled = NULL;
    if (!has_source || !read_model(&source, &model, error) || !compile(model, &compiled, error))
        return NULL;
    struct loaded *loaded = g_new(struct loaded, 1);
    *loaded = (struct loaded){compiled, port_list_new(), port_list_new()};
    bool has_ports = true;
    for (int i = 0; has_ports && i < given_count; i++)
        has_ports = add_input(loaded, given[i], is_ir, error);
    for (int i = 0; has_ports && i < wanted_count; i++)
        has_ports = add_output(loaded, wanted[i], error);
    if (!has_ports)
        g_clear_pointer(&loaded, close_model);
    return loaded;
}

static bool set_input(ov_infer_request_t *request, const ov_output_const_port_t *port, const graft_tensor *tensor,
                      graft_error **error)
{
    g_autoptr(ov_tensor_t) value = value_from_tensor(tensor, error);
    return value && OV(infer_request_set_tensor_by_const_port, request, port, value);
}

/* A request holds the variables of a stateful model, so each run has its own. */
static bool run_model(void *data, const graft_tensor *const *tensors, graft_tensor **results, graft_error **error)
{
    const struct loaded *loaded = data;
    g_autoptr(ov_infer_request_t) request = NULL;
    if (!OV(compiled_model_create_infer_request, loaded->model, &request))
        return false;
    for (guint i = 0; i < loaded->inputs->len; i++)
        if (loaded->inputs->pdata[i] && !set_input(request, loaded->inputs->pdata[i], tensors[i], error))
            return false;
    if (!OV(infer_request_infer, request))
        return false;
    for (guint i = 0; i < loaded->outputs->len; i++) {
        g_autoptr(ov_tensor_t) value = NULL;
        bool is_there = OV(infer_request_get_tensor_by_const_port, request, loaded->outputs->pdata[i], &value);
        results[i] = is_there ? tensor_from_value(value, error) : NULL;
        if (!results[i])
            return drop_results(results, (int)i);
    }
    return true;
}

const graft_runtime bundled_runtime = {
    .size = sizeof(graft_runtime),
    .flags = GRAFT_RUNTIME_ON_REQUEST | GRAFT_RUNTIME_TRUSTS_INPUTS,
    .name = "openvino",
    .accepts = accepts,
    .start = library_start,
    .evaluate = evaluate_once,
    .open = open_model,
    .run = run_model,
    .close = close_model,
};

GRAFT_PLUGIN(.name = "openvino-runtime", .runtimes = (const graft_runtime *const[]){&bundled_runtime, NULL})
