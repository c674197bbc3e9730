#include "tools/eval/eval.h"
#include "tools/common/files.h"
#include "tools/common/handles.h"
#include "tools/samples/feeds.h"
#include "tools/samples/npy.h"
#include "tools/samples/npz.h"
#include "tools/samples/pb.h"

#include <errno.h>
#include <graft/eval.h>

static GPtrArray *evaluate(const graft_graph *graph, const GPtrArray *feeds, graft_error **error)
{
    int given_count = 0, wanted_count = graft_graph_output_count(graph);
    g_autofree const graft_value **given = g_new(const graft_value *, feeds->len);
    g_autofree const graft_tensor **tensors = g_new(const graft_tensor *, feeds->len);
    g_autofree const graft_value **wanted = g_new(const graft_value *, wanted_count);
    for (guint i = 0; i < feeds->len; i++) {
        const graft_value *input = graft_graph_input(graph, (int)i);
        if (feeds->pdata[i]) {
            given[given_count] = input;
            tensors[given_count++] = feeds->pdata[i];
        } else if (!graft_value_stored(input) && graft_value_use_count(input) > 0) {
            graft_error_set(error, GRAFT_BAD_USAGE, "input '%s' needs a value: add --input %s=FILE",
                            graft_value_name(input), graft_value_name(input));
            return NULL;
        }
    }
    for (int i = 0; i < wanted_count; i++)
        wanted[i] = graft_graph_output(graph, i);

    g_autofree graft_tensor **computed = g_new0(graft_tensor *, wanted_count);
    if (!graft_evaluate(given, tensors, given_count, wanted, computed, wanted_count, error))
        return NULL;
    GPtrArray *results = tensor_list_new();
    for (int i = 0; i < wanted_count; i++)
        g_ptr_array_add(results, computed[i]);
    return results;
}

static void free_bytes(void *bytes)
{
    g_string_free(bytes, true);
}

/* Opens every output before it writes one, so that a name which is refused leaves no file behind. */
static bool write_files(const graft_host *host, const struct eval_settings *settings, const GPtrArray *sources,
                        const GPtrArray *names, const GPtrArray *contents, graft_error **error)
{
    if (g_mkdir_with_parents(settings->folder, 0777) != 0)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: %s", settings->folder, g_strerror(errno));
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify)graft_output_free);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_strconcat(settings->folder, "/", names->pdata[i], ".", settings->format, NULL);
        g_ptr_array_add(outputs, graft_output_new(host, path, (const char *const *)sources->pdata, error));
        if (!outputs->pdata[i])
            return false;
    }
    for (guint i = 0; i < outputs->len; i++) {
        const GString *bytes = contents->pdata[i];
        if (!graft_output_write(outputs->pdata[i], bytes->str, bytes->len, error) ||
            !graft_output_publish(outputs->pdata[i], error))
            return false;
    }
    return true;
}

/* Leaves one name, and the archive as its contents. */
static bool pack_archive(GPtrArray *names, GPtrArray *contents, graft_error **error)
{
    const struct npz_codec *npz = npz_load(error);
    GString *archive = npz ? npz->encode(names, contents, error) : NULL;
    if (!archive)
        return false;
    g_ptr_array_set_size(names, 0);
    g_ptr_array_set_size(contents, 0);
    g_ptr_array_add(names, g_strdup("outputs"));
    g_ptr_array_add(contents, archive);
    return true;
}

/* All results are encoded first, so that one which the format cannot hold leaves no file behind. */
static bool write_results(const graft_host *host, const graft_model *model, const struct eval_settings *settings,
                          const GPtrArray *results, graft_error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) contents = g_ptr_array_new_with_free_func(free_bytes);
    for (guint i = 0; i < results->len; i++) {
        g_ptr_array_add(names, g_strdup_printf("output_%u", i));
        g_ptr_array_add(contents, g_string_new(NULL));
        bool is_encoded = g_str_equal(settings->format, "pb")
                              ? pb_encode(host, contents->pdata[i], results->pdata[i], names->pdata[i], error)
                              : npy_encode(contents->pdata[i], results->pdata[i], names->pdata[i], error);
        if (!is_encoded)
            return false;
    }
    if (g_str_equal(settings->format, "npz") && !pack_archive(names, contents, error))
        return false;
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    add_model_paths(sources, model);
    g_autoptr(GPtrArray) feed_files =
        find_feed_files(settings->inputs, settings->data, graft_model_path_read(model, 0));
    g_ptr_array_extend(sources, feed_files, NULL, NULL);
    g_ptr_array_add(sources, NULL);
    return graft_model_check_files(model, error) && write_files(host, settings, sources, names, contents, error);
}

/* `settings` has at most one sample. `label` stands for the run in messages. */
static bool eval_once(const graft_model *model, const struct eval_settings *settings, const char *label,
                      graft_error **error)
{
    g_autoptr(GPtrArray) feeds = feeds_read(graft_model_graph(model), settings->inputs, settings->data, error);
    if (!feeds)
        return false;
    g_autoptr(graft_error) cause = NULL;
    g_autoptr(GPtrArray) results = evaluate(graft_model_graph(model), feeds, &cause);
    if (results)
        return write_results(graft_model_host(model), model, settings, results, error);
    /* A file that changed under the run is the likelier cause. */
    if (!graft_model_check_files(model, error))
        return false;
    return graft_error_set(error, graft_error_status(cause), "%s: %s", label, graft_error_message(cause));
}

static bool eval_samples(const graft_model *model, const char *path, const struct eval_settings *settings,
                         graft_error **error)
{
    g_autoptr(GPtrArray) samples = list_samples(settings->data, path, error);
    g_autofree char *data = expand_path(settings->data, path);
    bool is_fine = samples;
    for (guint i = 0; is_fine && i < samples->len; i++) {
        const char *sample = samples->pdata[i];
        g_autofree char *stem = g_path_get_basename(sample);
        *strrchr(stem, '.') = '\0';
        g_autofree char *folder = g_build_filename(settings->folder, g_str_equal(sample, data) ? NULL : stem, NULL);
        g_autofree char *label = g_strdup_printf("%s, on %s", path, sample);
        is_fine =
            eval_once(model, &(struct eval_settings){settings->inputs, sample, folder, settings->format}, label, error);
    }
    return is_fine;
}

bool eval_file(const graft_host *host, const char *path, const struct eval_settings *settings, graft_error **error)
{
    g_autoptr(graft_model) model = graft_model_load(host, path, NULL, error);
    if (!model)
        return false;
    return settings->data ? eval_samples(model, path, settings, error) : eval_once(model, settings, path, error);
}
