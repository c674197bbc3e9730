/* A program that embeds libgraft. It rewrites a model from one buffer into another, and touches no model file.
 *   ./embed FORMAT [PIPELINE] < in > out          such as: ./embed onnx simplify < model.onnx > small.onnx */
#include <graft/pipeline.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct buffer {
    char *bytes;
    size_t size, capacity;
};

static bool append(const void *bytes, size_t size, void *data)
{
    struct buffer *buffer = data;
    if (buffer->size + size >= buffer->capacity) {
        size_t capacity = 2 * (buffer->size + size) + 1;
        char *larger = realloc(buffer->bytes, capacity);
        if (!larger)
            return false;
        *buffer = (struct buffer){larger, buffer->size, capacity};
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

/* A server would make its host and plan once, and call this from any number of threads. */
static bool rewrite(const graft_host *host, const graft_plan *plan, const char *format, const struct buffer *in,
                    struct buffer *out, graft_error **error)
{
    graft_model *model = graft_model_load_bytes(host, in->bytes, in->size, "standard input", format, error);
    if (!model)
        return false;
    graft_run *run = graft_run_new(plan, model);
    bool done = graft_run_apply(run, error) && graft_model_write(model, format, NULL, append, out, error);
    if (done)
        fprintf(stderr, "%" PRId64 " rewrites\n", graft_run_rewrites(run));
    graft_run_free(run);
    graft_model_free(model);
    return done;
}

static bool read_input(struct buffer *in, graft_error **error)
{
    char piece[BUFSIZ];
    while (!feof(stdin))
        if (!append(piece, fread(piece, 1, sizeof piece, stdin), in) || ferror(stdin))
            return graft_error_set(error, GRAFT_MODEL_FAILED, "cannot read standard input");
    return true;
}

int main(int count, char **arguments)
{
    if (count < 2 || count > 3) {
        fputs("usage: embed FORMAT [PIPELINE] < in > out\n", stderr);
        return GRAFT_BAD_USAGE;
    }
    graft_error *error = NULL;
    graft_pipeline *pipeline = graft_pipeline_load(count == 3 ? arguments[2] : "simplify", &error);
    graft_host *host = pipeline ? graft_host_new(NULL, pipeline, &error) : NULL;
    graft_plan *plan = host ? graft_plan_new(host, pipeline, &error) : NULL;

    struct buffer in = {0}, out = {0};
    if (plan && read_input(&in, &error) && rewrite(host, plan, arguments[1], &in, &out, &error) &&
        (fwrite(out.bytes, 1, out.size, stdout) != out.size || fflush(stdout) != 0))
        graft_error_set(&error, GRAFT_MODEL_FAILED, "cannot write to standard output");

    graft_status status = graft_error_status(error);
    if (error)
        fprintf(stderr, "embed: %s\n", graft_error_message(error));
    graft_error_free(error);
    free(out.bytes);
    free(in.bytes);
    graft_plan_free(plan);
    graft_host_free(host);
    graft_pipeline_free(pipeline);
    return (int)status;
}
