/* A plugin of release 1.0, with one descriptor of each kind. It is built with that release's headers and never edited.
 * Its format is a file that says "kept", and stands for y = kept.Twice(x). */
#include <graft/eval.h>
#include <graft/plugin.h>

#include <string.h>

static void infer_twice(graft_call *call)
{
    graft_call_set_type(call, 0, graft_value_type(graft_node_input(graft_call_node(call), 0)));
}

static void compute_twice(graft_call *call)
{
    const double *x = graft_call_input(call, 0, GRAFT_FLOAT64);
    double *y = graft_call_output(call, 0, GRAFT_FLOAT64);
    int64_t first, count;
    graft_call_range(call, &first, &count);
    for (int64_t i = 0; x && y && i < count; i++)
        y[i] = 2 * x[i];
}

static const graft_op twice = {sizeof(graft_op), GRAFT_OP_ELEMENTWISE,    "Twice", "1 (x: T) -> (y: T) T = float",
                               infer_twice,      .compute = compute_twice};
static const graft_opset opset = {sizeof(graft_opset), 1, "kept", (const graft_op *const[]){&twice, NULL}};

static graft_outcome multiply(graft_match *match, graft_patch *patch)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_value *factor =
        graft_patch_scalar_like(patch, x, graft_config_float(graft_match_option(match, "factor")));
    return graft_patch_replace_root(patch, graft_patch_binary(patch, "Mul", x, factor));
}

static const graft_pass pass = {
    .size = sizeof(graft_pass),
    .promise = GRAFT_PROMISE_EXACT,
    .name = "kept",
    .summary = "Twice becomes Mul",
    .rules = GRAFT_RULES(GRAFT_RULE("kept.Twice(x)", multiply)),
    .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "factor", .type = GRAFT_OPTION_FLOAT, .fallback = "2")),
    .run_before = GRAFT_NAMES("dead-code"),
};

static bool read_kept(graft_reader *reader)
{
    graft_string bytes = graft_file_bytes(graft_reader_file(reader));
    if (bytes.size < 4 || memcmp(bytes.data, "kept", 4) != 0)
        return graft_reader_fail(reader, "it does not say kept");
    graft_model *model = graft_reader_model(reader);
    graft_graph *graph = graft_build_main(model, "kept");
    graft_build_import(graph, "", 21);
    graft_build_import(graph, "kept", 1);
    graft_dim length = graft_dim_of(3);
    graft_build_declare(graft_build_input(graph, "x"), graft_type_tensor(model, GRAFT_FLOAT32, 1, &length));
    graft_build_node(graph, "kept", "Twice", "", GRAFT_NAMES("x"), 1, GRAFT_NAMES("y"), 1);
    graft_build_output(graph, "y");
    return true;
}

static bool write_ops(graft_writer *writer)
{
    const graft_graph *graph = graft_model_graph(graft_writer_model(writer));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        graft_sink_printf(graft_writer_sink(writer), "%s\n", graft_node_op(node));
    return true;
}

static const graft_format format = {.size = sizeof(graft_format),
                                    .name = "kept",
                                    .suffixes = GRAFT_NAMES(".kept"),
                                    .read = read_kept,
                                    .write = write_ops};

static const graft_pass provided = {
    .size = sizeof(graft_pass), .name = "provided", .rules = GRAFT_RULES(GRAFT_RULE("kept.Thrice(x)", multiply))};

static const graft_pass *const *provide(const graft_host *host, const graft_config *config, graft_error **error)
{
    static const graft_pass *const passes[] = {&provided, NULL};
    return graft_host_check_pattern(host, graft_config_get(config, "kept"), NULL, NULL, error) ? passes : NULL;
}

static const graft_provider provider = {.size = sizeof(graft_provider), .key = "kept", .provide = provide};

static const char *start(graft_error **error)
{
    (void)error;
    return "one point nought";
}

static const graft_runtime runtime = {
    .size = sizeof(graft_runtime), .name = "kept", .start = start, .evaluate = graft_evaluate};

GRAFT_PLUGIN(.name = "kept", .passes = (const graft_pass *const[]){&pass, NULL},
             .opsets = (const graft_opset *const[]){&opset, NULL},
             .formats = (const graft_format *const[]){&format, NULL},
             .providers = (const graft_provider *const[]){&provider, NULL},
             .runtimes = (const graft_runtime *const[]){&runtime, NULL})
