/* libFuzzer targets for every parser. GRAFT_FUZZ names the target; scripts/fuzz makes the seeds and runs them. */
#include "tools/cases/cases.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/samples/npy.h"
#include "tools/samples/pb.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

static graft_host *host;
static graft_plan *simplify;
static void (*target)(const char *bytes, size_t size);

static const char sample[] = "<ir_version: 10, opset_import: [\"\" : 21]>\n"
                             "sample (float[N,4] x) => (float[N,4] y) <float[4] k = {1, 2, 3, 4}> {\n"
                             "  s = Sigmoid(x)  m = Mul(x, s)  a = Add(m, k)  r = LeakyRelu<alpha=0.5>(a)\n"
                             "  n = LayerNormalization(a, k)  t = Softmax(n)  y = Add(r, t) }";

static bool append(const void *bytes, size_t size, void *buffer)
{
    g_string_append_len(buffer, bytes, (gssize)size);
    return ((GString *)buffer)->len < 64 << 20;
}

static bool apply(const graft_plan *plan, graft_model *model)
{
    graft_run *run = graft_run_new(plan, model);
    bool applied = graft_run_apply(run, NULL);
    graft_run_report(run);
    graft_run_free(run);
    return applied;
}

/* What graft writes, it must read. */
static void write_and_read(const graft_model *model, const char *format)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    graft_error *error = NULL;
    if (graft_model_write(model, format, NULL, append, bytes, NULL))
        graft_model_free(graft_model_load_bytes(host, bytes->str, bytes->len, "the result", format, &error));
    if (error)
        g_error("%s: %s", format, graft_error_message(error));
}

static void fuzz_model(const char *bytes, size_t size, const char *format)
{
    graft_model *model = graft_model_load_bytes(host, bytes, size, "input", format, NULL);
    if (model && apply(simplify, model)) {
        write_and_read(model, "onnx");
        write_and_read(model, "onnx-text");
    }
    graft_model_free(model);
}

static void fuzz_onnx(const char *bytes, size_t size)
{
    fuzz_model(bytes, size, "onnx");
}

static void fuzz_text(const char *bytes, size_t size)
{
    fuzz_model(bytes, size, "onnx-text");
}

/* The XML, a NUL, and the weights. The files go into the current folder. */
static void fuzz_ir(const char *bytes, size_t size)
{
    size_t xml = strnlen(bytes, size), weights = size - MIN(xml + 1, size);
    g_file_set_contents_full("in.xml", bytes, (gssize)xml, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    g_file_set_contents_full("in.bin", bytes + size - weights, (gssize)weights, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                             NULL);
    graft_model *model = graft_model_load(host, "in.xml", NULL, NULL);
    if (model && apply(simplify, model))
        graft_model_save(model, "out.xml", NULL, NULL, NULL);
    graft_model_free(model);
    const char *files[] = {"in.xml", "in.bin", "out.xml", "out.bin"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        remove(files[i]);
}

/* The host is made once, so a plugin_path in the input loads nothing. Rules may run at most 200 rewrites. */
static void fuzz_pipeline(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(bytes, size);
    graft_pipeline *pipeline = graft_pipeline_parse(text, "input.yaml", NULL);
    graft_plan *plan = pipeline ? graft_plan_new(host, pipeline, NULL) : NULL;
    if (plan) {
        graft_plan_json(plan);
        graft_model *model = graft_model_load_bytes(host, sample, strlen(sample), "sample", "onnx-text", NULL);
        graft_run *run = graft_run_new(plan, model);
        graft_run_stop_after(run, 200);
        if (graft_run_apply(run, NULL))
            write_and_read(model, "onnx");
        graft_run_free(run);
        graft_model_free(model);
        graft_plan_free(plan);
    }
    g_clear_pointer(&pipeline, graft_pipeline_free);
}

/* The file goes into the current folder. */
static void fuzz_target(const char *bytes, size_t size)
{
    static const char pipeline[] = "{extends: simplify, target: input.target.yaml}";
    g_file_set_contents_full("input.target.yaml", bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    fuzz_pipeline(pipeline, strlen(pipeline));
    remove("input.target.yaml");
}

/* Three lines: the pattern, the replacement and the condition. A fourth asks for a function. */
static void fuzz_rule(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(bytes, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 4);
    guint count = g_strv_length(lines);
    json_auto_t *rule = json_pack("{s[{ss ss ss ss* sb}]}", "passes", "pass", "rule", "match", count ? lines[0] : "",
                                  "replace", count > 1 ? lines[1] : "x", "where",
                                  count > 2 && *lines[2] ? lines[2] : NULL, "as_function", count > 3 && *lines[3]);
    g_autofree char *pipeline = rule ? json_dumps(rule, 0) : NULL;
    if (pipeline)
        fuzz_pipeline(pipeline, strlen(pipeline));
}

static void fuzz_tensor(const char *bytes, size_t size)
{
    g_autoptr(graft_tensor) npy = npy_decode((graft_string){bytes, size}, "input", NULL);
    g_autoptr(graft_tensor) pb = pb_decode(host, (graft_string){bytes, size}, NULL, "input", NULL);
    g_autoptr(GString) again = g_string_new(NULL);
    if (npy)
        npy_encode(again, npy, "output", NULL);
    if (pb)
        pb_encode(host, again, pb, "output", NULL);
}

static json_t *run_cases(char *path, bool update)
{
    g_autoptr(graft_error) error = NULL;
    struct suite_settings settings = {.update = update, .prints_failures = true};
    return run_case_files(host, (char *[]){path, NULL}, &settings, &error);
}

/* The file goes into the current folder. What --update counts as passed must pass from then on. */
static void fuzz_case(const char *bytes, size_t size)
{
    char path[] = "dead-code.case";
    g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    GPtrArray *inputs = read_case_inputs(path, "dead-code", NULL);
    g_clear_pointer(&inputs, g_ptr_array_unref);
    json_auto_t *updating = run_cases(path, true);
    g_autofree char *updated = NULL;
    size_t updated_size = 0;
    g_file_get_contents(path, &updated, &updated_size, NULL);
    if (updated_size != size || memcmp(updated, bytes, size) != 0) {
        json_auto_t *again = run_cases(path, false);
        if (!again || number_at(again, "failed") != number_at(updating, "failed"))
            g_error("--update has written cases that fail:\n%s", updated);
    }
    remove(path);
}

/* No fuzzer: turns a model in text into seeds for the other formats, in the folders onnx/ and ir/. */
static void make_seeds(const char *bytes, size_t size)
{
    static int count;
    g_autofree char *onnx_path = g_strdup_printf("onnx/%d", ++count), *ir_path = g_strdup_printf("ir/%d", count);
    g_autofree char *xml = NULL, *weights = NULL;
    graft_model *model = graft_model_load_bytes(host, bytes, size, "seed", "onnx-text", NULL);
    size_t weights_size = 0;
    if (model && graft_model_save(model, onnx_path, "onnx", NULL, NULL) &&
        graft_model_save(model, "seed.xml", NULL, NULL, NULL) && g_file_get_contents("seed.xml", &xml, NULL, NULL)) {
        g_file_get_contents("seed.bin", &weights, &weights_size, NULL);
        g_autoptr(GString) both = g_string_append_c(g_string_new(xml), '\0');
        g_string_append_len(both, weights, (gssize)weights_size);
        g_file_set_contents(ir_path, both->str, (gssize)both->len, NULL);
    }
    remove("seed.xml");
    remove("seed.bin");
    graft_model_free(model);
}

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(int *count, char ***arguments) // NOLINT(readability-non-const-parameter)
{
    (void)count, (void)arguments;
    static const struct {
        const char *name;
        void (*run)(const char *, size_t);
    } targets[] = {{"onnx", fuzz_onnx},         {"text", fuzz_text}, {"ir", fuzz_ir},
                   {"pipeline", fuzz_pipeline}, {"rule", fuzz_rule}, {"target", fuzz_target},
                   {"tensor", fuzz_tensor},     {"case", fuzz_case}, {"seeds", make_seeds}};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(g_getenv("GRAFT_FUZZ"), targets[i].name) == 0)
            target = targets[i].run;
    graft_error *error = NULL;
    graft_pipeline *pipeline = graft_pipeline_load("simplify", &error);
    host = pipeline ? graft_host_new(NULL, pipeline, &error) : NULL;
    simplify = host ? graft_plan_new(host, pipeline, &error) : NULL;
    if (!simplify || !target)
        g_error("%s", error ? graft_error_message(error) : "GRAFT_FUZZ names no target");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target((const char *)bytes, size);
    return 0;
}
