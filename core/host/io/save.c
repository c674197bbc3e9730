/* Writing a model with its format. */
#include "core/host/host.h"
#include "core/host/io/file.h"
#include "core/host/io/writer.h"
#include "core/ir/graph/model.h"

#include <graft/model.h>
#include <string.h>

const graft_model *graft_writer_model(const graft_writer *writer)
{
    return writer->model;
}

const char *graft_writer_path(const graft_writer *writer)
{
    return writer->output ? writer->output->transaction.path : NULL;
}

const char *graft_writer_setting(const graft_writer *writer, const char *key)
{
    for (const char *const *pair = writer->settings; pair && pair[0] && pair[1]; pair += 2)
        if (strcmp(pair[0], key) == 0)
            return pair[1];
    return NULL;
}

bool graft_writer_fail(graft_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!writer->output)
        return graft_error_set(&writer->error, GRAFT_MODEL_FAILED, "%s", cause);
    return graft_error_set(&writer->error, GRAFT_MODEL_FAILED, "%s: %s", graft_writer_path(writer), cause);
}

graft_sink *graft_writer_sink(graft_writer *writer)
{
    return writer->sinks->pdata[0];
}

static char *path_beside(graft_writer *writer, const char *name)
{
    if (!writer->output) {
        graft_writer_fail(writer, "the model needs a second file, so it can only be saved to a path");
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(graft_writer_path(writer));
    g_autofree char *own_name = g_path_get_basename(graft_writer_path(writer));
    if (!*name || strchr(name, '/') || strcmp(name, own_name) == 0) {
        graft_writer_fail(writer, "'%s' does not name another file in the output's folder", name);
        return NULL;
    }
    return g_build_filename(folder, name, NULL);
}

graft_sink *graft_writer_sidecar(graft_writer *writer, const char *name)
{
    graft_sink *sink = sink_new(writer);
    g_autofree char *path = path_beside(writer, name);
    if (!writer->error)
        sink->file = output_create(writer->output, path, &writer->error);
    return sink;
}

void graft_writer_retire(graft_writer *writer, const char *name)
{
    char *path = path_beside(writer, name);
    if (path)
        g_ptr_array_add(writer->output->transaction.retired, path);
}

static void list_op(GString *ops, const graft_node *node)
{
    g_string_append_printf(ops, "%s%s", ops->len ? ", " : "", graft_node_op(node));
    if (graft_node_version(node) && graft_node_fault(node))
        g_string_append_printf(ops, " (%s)", graft_node_fault(node));
}

/* Names each op, once, that means something only in the format that read the model. */
static void check_portable(graft_writer *writer, const graft_format *target)
{
    const graft_model *model = writer->model;
    if (!writer->output || !target->read || target == model->format || !model->format || !model->format->is_portable)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) ops = g_string_new("");
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!model->format->is_portable(node) && g_hash_table_add(seen, (char *)graft_node_op(node)))
                list_op(ops, node);
    if (ops->len)
        graft_writer_fail(writer, "graft has no conversion to the format '%s' for %s", target->name, ops->str);
}

/* NULL, with an error, if there is no such format or it has no writer. */
static const graft_format *find_writing_format(const graft_host *host, const char *name, const char *path,
                                               graft_error **error)
{
    const graft_format *format = host_find_format(host, name, path, error);
    if (!format || format->write)
        return format;
    graft_error_set(error, GRAFT_BAD_USAGE, "the format '%s' cannot be written, only read", format->name);
    return NULL;
}

static bool write_model(graft_writer *writer, const graft_format *format, graft_error **error)
{
    g_autoptr(GPtrArray) sinks = g_ptr_array_new_with_free_func(sink_free);
    writer->sinks = sinks;
    graft_sink *main_sink = sink_new(writer);
    check_portable(writer, format);
    if (!writer->error && writer->output)
        main_sink->file = output_create(writer->output, graft_writer_path(writer), &writer->error);
    if (!writer->error && !format->write(writer))
        graft_writer_fail(writer, "the format '%s' could not write the model", format->name);
    uint64_t size = 0;
    for (unsigned i = 0; i < sinks->len; i++) {
        sink_flush(sinks->pdata[i]);
        size += graft_sink_size(sinks->pdata[i]);
    }
    if (!model_end_step(writer->model, writer->error, error))
        return false;
    ((graft_model *)writer->model)->bytes_written = size;
    return true;
}

bool graft_output_write_model(graft_output *output, const graft_model *model, const char *format,
                              const char *const *settings, graft_error **error)
{
    graft_writer writer = {.model = model, .settings = settings, .output = output};
    const char *sync = graft_writer_setting(&writer, "sync");
    output->transaction.syncs = sync && strcmp(sync, "false") != 0;
    output->model = model;
    if (model->files)
        output->mode &= model->files->mode;
    for (guint i = 0; i < model->loaded->len; i++)
        output->mode &= ((const graft_model *)model->loaded->pdata[i])->files->mode;
    output->format = find_writing_format(model->host, format, output->transaction.path, error);
    output->is_written = output->format && write_model(&writer, output->format, error);
    return output->is_written;
}

bool graft_model_save(const graft_model *model, const char *path, const char *format, const char *const *settings,
                      graft_error **error)
{
    graft_output *output = graft_output_new(model->host, path, NULL, error);
    bool saved = output && graft_output_write_model(output, model, format, settings, error) &&
                 graft_output_publish(output, error);
    graft_output_free(output);
    return saved;
}

bool graft_model_write(const graft_model *model, const char *format, const char *const *settings,
                       bool (*write)(const void *bytes, size_t size, void *data), void *data, graft_error **error)
{
    const char *name = format || !model->format ? format : model->format->name;
    const graft_format *found = find_writing_format(model->host, name, NULL, error);
    graft_writer writer = {.model = model, .settings = settings, .write = write, .data = data};
    return found && write_model(&writer, found, error);
}

const char *graft_model_path_written(const graft_model *model, int index)
{
    return (guint)index < model->paths_written->len ? model->paths_written->pdata[index] : NULL;
}
