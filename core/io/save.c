/* Saving a model, so that its path holds the old model or the new one, whole, whenever the process ends. */
#include "core/graph/model.h"
#include "core/io/writer.h"
#include "core/plugin/host.h"

#include <errno.h>
#include <graft/model.h>
#include <string.h>
#include <unistd.h>

const graft_model *graft_writer_model(const graft_writer *writer)
{
    return writer->model;
}

const char *graft_writer_path(const graft_writer *writer)
{
    return writer->path;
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
    return graft_error_set(&writer->error, GRAFT_MODEL_FAILED, "%s%s%s", writer->path ? writer->path : "",
                           writer->path ? ": " : "", cause);
}

static graft_sink *sink_at(const graft_writer *writer, unsigned index)
{
    return g_ptr_array_index(writer->sinks, index);
}

graft_sink *graft_writer_sink(graft_writer *writer)
{
    return sink_at(writer, 0);
}

static void open_sink(graft_sink *sink, const char *path, const struct pending_file *companion)
{
    const char *cause = pending_open(&sink->file, path, companion);
    if (cause)
        sink_fail(sink, cause);
    if (sink->file.temporary)
        signals_hold(&sink->writer->signals);
}

static char *path_beside(graft_writer *writer, const char *name)
{
    if (!writer->path) {
        graft_writer_fail(writer, "the model needs a second file, so it can only be saved to a path");
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(writer->path);
    g_autofree char *own_name = g_path_get_basename(writer->path);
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
    if (path)
        open_sink(sink, path, &sink_at(writer, 0)->file);
    return sink;
}

void graft_writer_retire(graft_writer *writer, const char *name)
{
    char *path = path_beside(writer, name);
    if (path)
        g_ptr_array_add(writer->retired, path);
}

static bool needs_sync(const graft_writer *writer)
{
    const char *asked = graft_writer_setting(writer, "sync");
    bool needed = asked && strcmp(asked, "false") != 0;
    for (unsigned i = 0; i < writer->sinks->len; i++)
        needed |= sink_at(writer, i)->file.replaces;
    return needed;
}

static bool check(graft_sink *sink, bool succeeded)
{
    return succeeded || sink_fail(sink, g_strerror(errno));
}

/* The sidecars, then the main file. If that fails, the sidecars that are new go again. */
static bool publish(graft_writer *writer, bool sync)
{
    graft_sink *main_sink = sink_at(writer, 0);
    unsigned next = 1;
    while (next < writer->sinks->len && check(sink_at(writer, next), pending_publish(&sink_at(writer, next)->file)))
        next++;
    if (!writer->error && sync && next > 1)
        check(main_sink, sync_folder_of(writer->path));
    if (!writer->error && check(main_sink, pending_publish(&main_sink->file)))
        return true;
    while (--next > 0)
        if (!sink_at(writer, next)->file.replaces)
            unlink(sink_at(writer, next)->file.path);
    return false;
}

static void commit(graft_writer *writer)
{
    bool sync = needs_sync(writer);
    for (unsigned i = 0; sync && i < writer->sinks->len; i++)
        if (!check(sink_at(writer, i), fsync(sink_at(writer, i)->file.descriptor) == 0))
            return;
    signals_hold(&writer->signals);
    /* Old data goes only once no power cut can bring back the model that needs it. */
    if (!publish(writer, sync) || (sync && !sync_folder_of(writer->path)))
        return;
    for (unsigned i = 0; i < writer->retired->len; i++)
        unlink(g_ptr_array_index(writer->retired, i));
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
    if (!writer->path || !target->read || target == model->format || !model->format || !model->format->is_portable)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) ops = g_string_new("");
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (!model->format->is_portable(node) && g_hash_table_add(seen, (char *)graft_node_op(node)))
                list_op(ops, node);
    if (ops->len)
        graft_writer_fail(writer, "the format '%s' has no twin for %s", target->name, ops->str);
}

static void note_paths(const graft_writer *writer)
{
    g_ptr_array_set_size(writer->model->paths_written, 0);
    for (unsigned i = 0; writer->path && i < writer->sinks->len; i++)
        g_ptr_array_add(writer->model->paths_written, g_strdup(sink_at(writer, i)->file.path));
}

static bool write_model(graft_writer *writer, const char *format_name, graft_error **error)
{
    const graft_format *format = host_find_format(writer->model->host, format_name, writer->path, error);
    if (!format)
        return false;
    if (!format->write)
        return graft_error_set(error, GRAFT_BAD_USAGE, "the format '%s' cannot be written, only read", format->name);

    writer->sinks = g_ptr_array_new_with_free_func(sink_free);
    writer->retired = g_ptr_array_new_with_free_func(g_free);
    graft_sink *main_sink = sink_new(writer);
    check_portable(writer, format);
    if (!writer->error && writer->path)
        open_sink(main_sink, writer->path, NULL);
    if (!writer->error && !format->write(writer))
        graft_writer_fail(writer, "the format '%s' could not write the model", format->name);
    uint64_t size = 0;
    for (unsigned i = 0; i < writer->sinks->len; i++) {
        sink_finish(sink_at(writer, i));
        size += sink_at(writer, i)->size;
    }
    if (!writer->error && writer->path)
        commit(writer);
    if (!writer->error)
        note_paths(writer);
    g_ptr_array_unref(writer->sinks);
    g_ptr_array_unref(writer->retired);
    signals_release(&writer->signals);

    if (!writer->error) {
        ((graft_model *)writer->model)->bytes_written = size;
        return true;
    }
    graft_error_set(error, graft_error_status(writer->error), "%s", graft_error_message(writer->error));
    graft_error_free(writer->error);
    return false;
}

bool graft_model_save(const graft_model *model, const char *path, const char *format, const char *const *settings,
                      graft_error **error)
{
    return write_model(&(graft_writer){.model = model, .path = path, .settings = settings}, format, error);
}

bool graft_model_write(const graft_model *model, const char *format, const char *const *settings,
                       bool (*write)(const void *bytes, size_t size, void *data), void *data, graft_error **error)
{
    graft_writer writer = {.model = model, .settings = settings, .write = write, .data = data};
    return write_model(&writer, format || !model->format ? format : model->format->name, error);
}

const char *graft_model_path_written(const graft_model *model, int index)
{
    return (guint)index < model->paths_written->len ? model->paths_written->pdata[index] : NULL;
}
