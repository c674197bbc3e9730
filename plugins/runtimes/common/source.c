#include "plugins/runtimes/common/source.h"

#include <errno.h>
#include <graft/model.h>
#include <stdio.h>

/* Protobuf holds 2 GB, so a model with more weights than this goes through files. */
#define MOST_BYTES_IN_MEMORY (INT64_C(3) << 29)

void source_clear(model_source *source)
{
    g_autoptr(GDir) listing = source->temporary ? g_dir_open(source->temporary, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(source->temporary, name, NULL);
        (void)remove(path);
    }
    if (source->temporary)
        (void)remove(source->temporary);
    if (source->bytes)
        g_string_free(source->bytes, true);
    g_free(source->path);
    g_free(source->weights);
    g_free(source->folder);
    g_free(source->temporary);
}

bool has_node(const graft_model *model, bool (*test)(const graft_node *node))
{
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (test(node))
                return true;
    return false;
}

static bool is_unportable(const graft_node *node)
{
    return !graft_model_format(graft_graph_model(graft_node_graph(node)))->is_portable(node);
}

bool is_portable_model(const graft_model *model)
{
    return !graft_model_format(model)->is_portable || !has_node(model, is_unportable);
}

bool has_format(const graft_model *model, const char *name)
{
    return g_str_equal(graft_model_format(model)->name, name);
}

/* An engine seeds such a node by its place in the graph, which a rewrite changes, or by the clock. */
static bool lacks_seed(const graft_node *node)
{
    bool may_draw =
        graft_node_has_trait(node, GRAFT_OP_RANDOM) || (graft_node_is(node, "Dropout") && !graft_node_is_pure(node));
    return may_draw && !graft_node_has(node, "seed");
}

static const char *own_file(const graft_model *model, const char *format)
{
    return has_format(model, format) && !graft_model_is_changed(model) ? graft_model_path_read(model, 0) : NULL;
}

/* The writers' setting `further-outputs`, since engines give only outputs. The caller frees it. */
static char *list_further_outputs(const graft_value *const *wanted, int count)
{
    GString *names = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        if (graft_value_is_output(wanted[i]))
            continue;
        g_autofree char *escaped = g_strescape(graft_value_name(wanted[i]), NULL);
        g_string_append_printf(names, "%s%s", names->len ? "\n" : "", escaped);
    }
    return g_string_free(names, false);
}

static bool save_temporary(model_source *source, const graft_model *model, const char *name,
                           const char *const *settings, graft_error **error)
{
    g_autoptr(GError) cause = NULL;
    source->temporary = g_dir_make_tmp("graft-XXXXXX", &cause);
    if (!source->temporary)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", cause->message);
    source->path = g_build_filename(source->temporary, name, NULL);
    return graft_model_save(model, source->path, NULL, settings, error);
}

static int64_t stored_bytes(const graft_model *model)
{
    int64_t bytes = 0;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
            bytes += graft_tensor_bytes(graft_value_stored(value));
    return bytes;
}

static bool append_bytes(const void *bytes, size_t size, void *text)
{
    return g_string_append_len(text, bytes, (gssize)size);
}

static bool append_to_file(const void *bytes, size_t size, void *file)
{
    return fwrite(bytes, 1, size, file) == size;
}

static bool write_outputs(const graft_model *model, const char *names, bool (*write)(const void *, size_t, void *),
                          void *data, graft_error **error)
{
    return !*names || graft_model_write(model, "onnx", GRAFT_NAMES("further-outputs", names), write, data, error);
}

static bool save_large_onnx(model_source *source, const graft_model *model, const char *names, graft_error **error)
{
    if (!save_temporary(source, model, "model.onnx", GRAFT_NAMES("seed", "true", "external-data", "always"), error))
        return false;
    FILE *file = fopen(source->path, "abe");
    bool is_written = file && write_outputs(model, names, append_to_file, file, error);
    is_written &= file && fclose(file) == 0;
    return is_written || graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", source->path, g_strerror(errno));
}

static bool read_own_onnx(model_source *source, const char *path, graft_error **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &cause);
    if (!file)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", cause->message);
    source->folder = g_path_get_dirname(path);
    return append_bytes(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), source->bytes);
}

bool source_as_onnx(model_source *source, const graft_value *const *wanted, int count, bool takes_folder,
                    graft_error **error)
{
    const graft_model *model = graft_graph_model(graft_value_graph(wanted[0]));
    const char *path = has_node(model, lacks_seed) ? NULL : own_file(model, "onnx");
    g_autofree char *names = list_further_outputs(wanted, count);
    if (path && !*names) {
        source->path = g_strdup(path);
        return true;
    }
    bool has_external_data = graft_model_path_read(model, 1);
    bool extends_file = path && (takes_folder || !has_external_data);
    if (!extends_file && stored_bytes(model) > MOST_BYTES_IN_MEMORY)
        return save_large_onnx(source, model, names, error);
    source->bytes = g_string_new(NULL);
    bool has_model = extends_file ? read_own_onnx(source, path, error)
                                  : graft_model_write(model, "onnx", GRAFT_NAMES("seed", "true"), append_bytes,
                                                      source->bytes, error);
    return has_model && write_outputs(model, names, append_bytes, source->bytes, error);
}

bool source_as_ir(model_source *source, const graft_value *const *wanted, int count, graft_error **error)
{
    const graft_model *model = graft_graph_model(graft_value_graph(wanted[0]));
    const char *path = own_file(model, "openvino");
    g_autofree char *names = list_further_outputs(wanted, count);
    if (!path || *names)
        return save_temporary(source, model, "model.xml", GRAFT_NAMES("further-outputs", names), error);
    source->path = g_strdup(path);
    source->weights = g_strdup(graft_model_path_read(model, 1));
    return true;
}
