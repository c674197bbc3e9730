#include "tools/samples/feeds.h"
#include "tools/common/handles.h"
#include "tools/samples/input-names.h"
#include "tools/samples/npy.h"
#include "tools/samples/npz.h"
#include "tools/samples/pb.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define HOW_TO_SAVE "save each sample with numpy.savez(FILE, INPUT=array, ...)"

static bool fits(const graft_tensor *tensor, const graft_type *type)
{
    if (graft_type_kind(type) == GRAFT_KIND_UNKNOWN)
        return true;
    if (graft_tensor_kind(tensor) != graft_type_kind(type))
        return false;
    bool fitting = true;
    if (graft_type_kind(type) != GRAFT_KIND_TENSOR) {
        for (int64_t i = 0; i < graft_tensor_count(tensor); i++)
            fitting &= fits(graft_tensor_part(tensor, i), graft_type_element(type));
        return fitting;
    }
    graft_ints shape = graft_tensor_shape(tensor);
    int rank = graft_type_rank(type);
    fitting = (!graft_type_dtype(type) || graft_type_dtype(type) == graft_tensor_dtype(tensor)) &&
              (rank < 0 || rank == shape.count);
    for (int axis = 0; fitting && axis < rank; axis++) {
        graft_dim extent = graft_type_dims(type)[axis];
        fitting = !graft_dim_is_static(extent) || extent.size == shape.items[axis];
    }
    return fitting;
}

static const char *describe(const graft_model *model, const graft_tensor *tensor)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR)
        return "parts of another type";
    graft_ints shape = graft_tensor_shape(tensor);
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < shape.count; axis++)
        dims[axis] = graft_dim_of(shape.items[axis]);
    return graft_type_text(graft_type_tensor(model, graft_tensor_dtype(tensor), (int)shape.count, dims));
}

/* A float type may round a number that lies within its range. Any other must hold it exactly. */
static bool is_damaged(double before, double after, graft_dtype to)
{
    if (isnan(before))
        return !isnan(after);
    if (!graft_dtype_is_float(to) || isinf(before))
        return after != before;
    /* Some types saturate, so the result alone does not show an overflow. */
    double slack = 1 + graft_dtype_epsilon(to) / 4;
    return !isfinite(after) || before > graft_dtype_highest(to) * slack || before < graft_dtype_lowest(to) * slack;
}

/* The index of the first element that the conversion has damaged, or -1. */
static int64_t first_damaged(const graft_tensor *before, const graft_tensor *after)
{
    enum { BLOCK = 1024 };
    double x[BLOCK], y[BLOCK];
    for (int64_t first = 0, count = graft_tensor_count(before); first < count; first += BLOCK) {
        int64_t length = MIN(count - first, BLOCK);
        if (!graft_tensor_read(before, first, length, GRAFT_FLOAT64, x) ||
            !graft_tensor_read(after, first, length, GRAFT_FLOAT64, y))
            return first;
        for (int64_t i = 0; i < length; i++)
            if (is_damaged(x[i], y[i], graft_tensor_dtype(after)))
                return first + i;
    }
    return -1;
}

/* NumPy makes float64 and int64 unless it is told otherwise, so its arrays take the type of the input. The caller
 * releases the result. */
static graft_tensor *cast_for(const graft_value *input, const graft_tensor *array, const char *path,
                              graft_error **error)
{
    graft_dtype from = graft_tensor_dtype(array), to = graft_value_dtype(input);
    bool is_tensor = graft_type_kind(graft_value_type(input)) == GRAFT_KIND_TENSOR;
    bool converts = is_tensor && from != to;
    g_autoptr(graft_tensor) cast = converts ? graft_tensor_view(array, to, graft_tensor_shape(array)) : NULL;
    if (!cast)
        return graft_tensor_retain(array);
    int64_t index = first_damaged(array, cast);
    if (index < 0)
        return g_steal_pointer(&cast);
    graft_error_set(error, GRAFT_MODEL_FAILED,
                    "%s: input '%s' is %s, which cannot hold element %" PRId64 " of the %s array, %.17g", path,
                    graft_value_name(input), graft_dtype_name(to), index, graft_dtype_name(from),
                    graft_tensor_float(array, index));
    return NULL;
}

static bool assign(GPtrArray *feeds, const graft_graph *graph, int index, const graft_tensor *given, bool is_numpy,
                   const char *path, graft_error **error)
{
    const graft_value *input = graft_graph_input(graph, index);
    if (feeds->pdata[index])
        return graft_error_set(error, GRAFT_BAD_USAGE, "input '%s' is given twice", graft_value_name(input));
    g_autoptr(graft_tensor) tensor = is_numpy ? cast_for(input, given, path, error) : graft_tensor_retain(given);
    if (!tensor)
        return false;
    if (!fits(tensor, graft_value_type(input)))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: input '%s' is %s, but is given %s", path,
                               graft_value_name(input), graft_type_text(graft_value_type(input)),
                               describe(graft_graph_model(graph), given));
    feeds->pdata[index] = g_steal_pointer(&tensor);
    return true;
}

static bool fail_unknown_array(const graft_graph *graph, const char *path, const char *name, graft_error **error)
{
    enum { MOST_LISTED = 8 };
    g_autoptr(GString) inputs = g_string_new(NULL);
    for (int i = 0, listed = 0; i < graft_graph_input_count(graph) && listed <= MOST_LISTED; i++) {
        const graft_value *input = graft_graph_input(graph, i);
        if (graft_value_stored(input))
            continue;
        g_string_append(inputs, listed ? ", " : "; it takes ");
        g_string_append(inputs, listed++ < MOST_LISTED ? graft_value_name(input) : "...");
    }
    return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: the model has no input '%s'%s", path, name, inputs->str);
}

/* With `only` -1 the arrays feed every input that they name. Else they feed that one, by name or as the sole array. */
static bool assign_arrays(GPtrArray *feeds, const graft_graph *graph, int only, GHashTable *arrays, const char *path,
                          graft_error **error)
{
    if (only >= 0 && g_hash_table_size(arrays) == 1) {
        g_autoptr(GList) sole = g_hash_table_get_values(arrays);
        return assign(feeds, graph, only, sole->data, true, path, error);
    }
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        const char *name = graft_value_name(graft_graph_input(graph, i));
        const graft_tensor *tensor = only < 0 || i == only ? g_hash_table_lookup(arrays, name) : NULL;
        if (!tensor && i == only)
            return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it has no array '%s'", path, name);
        if (tensor && !assign(feeds, graph, i, tensor, true, path, error))
            return false;
        g_hash_table_remove(arrays, name);
    }
    g_autoptr(GList) unused = only < 0 ? g_hash_table_get_keys(arrays) : NULL;
    return !unused || fail_unknown_array(graph, path, unused->data, error);
}

static bool read_archive(GPtrArray *feeds, const graft_graph *graph, int only, const char *path, graft_error **error)
{
    const struct npz_codec *npz = npz_load(error);
    g_autoptr(GHashTable) arrays = npz ? npz->read(path, error) : NULL;
    return arrays && assign_arrays(feeds, graph, only, arrays, path, error);
}

static bool read_file(GPtrArray *feeds, const graft_host *host, const graft_graph *graph, int index, const char *path,
                      graft_error **error)
{
    bool is_npy = graft_has_suffix(path, ".npy");
    if (!is_npy && !graft_has_suffix(path, ".pb"))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: a tensor file ends in .npy, .npz or .pb", path);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: there is no such regular file", path);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &cause);
    if (!file)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", cause->message);

    graft_string bytes = {g_mapped_file_get_contents(file), g_mapped_file_get_length(file)};
    const graft_type *expected = graft_value_type(graft_graph_input(graph, index));
    g_autoptr(graft_tensor) tensor =
        is_npy ? npy_decode(bytes, path, error) : pb_decode(host, bytes, expected, path, error);
    return tensor && assign(feeds, graph, index, tensor, is_npy, path, error);
}

/* A file whose own name has such braces is taken as it is. */
char *expand_path(const char *path, const char *model_path)
{
    if (!model_path || !strchr(path, '{') || g_file_test(path, G_FILE_TEST_EXISTS))
        return g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(model_path);
    g_autofree char *stem = g_path_get_basename(model_path);
    char *suffix = strrchr(stem, '.');
    if (suffix)
        *suffix = '\0';
    GString *expanded = g_string_new(NULL);
    while (*path) {
        if (g_str_has_prefix(path, "{dir}")) {
            g_string_append(expanded, folder);
            path += strlen("{dir}");
        } else if (g_str_has_prefix(path, "{stem}")) {
            g_string_append(expanded, stem);
            path += strlen("{stem}");
        } else {
            g_string_append_c(expanded, *path++);
        }
    }
    return g_string_free(expanded, false);
}

static bool read_argument(GPtrArray *feeds, const graft_host *host, const graft_graph *graph, const input_names *names,
                          const char *argument, graft_error **error)
{
    const char *written;
    int index = named_input(names, argument, &written);
    g_autofree char *path = expand_path(written, graft_model_path_read(graft_graph_model(graph), 0));
    if (graft_has_suffix(path, ".npz"))
        return read_archive(feeds, graph, index, path, error);
    if (index >= 0)
        return read_file(feeds, host, graph, index, path, error);
    return graft_error_set(error, GRAFT_BAD_USAGE,
                           "--input %s: expected NAME=FILE, where NAME is an input that `graft info` lists", argument);
}

/* One empty input may be a cache, but a sample that has nothing else would make any two models agree. */
static bool check_sample(const GPtrArray *feeds, const graft_graph *graph, const char *path, graft_error **error)
{
    bool has_elements = false;
    for (guint i = 0; i < feeds->len; i++) {
        const graft_value *input = graft_graph_input(graph, (int)i);
        if (!feeds->pdata[i] && !graft_value_stored(input) && graft_value_use_count(input))
            return graft_error_set(error, GRAFT_MODEL_FAILED, "%s: it has no array for the input '%s'", path,
                                   graft_value_name(input));
        has_elements |= graft_tensor_count(feeds->pdata[i]) > 0;
    }
    return has_elements || graft_error_set(error, GRAFT_MODEL_FAILED, "%s: its arrays hold no elements", path);
}

GPtrArray *feeds_read(const graft_graph *graph, char *const *arguments, const char *sample, graft_error **error)
{
    const graft_host *host = graft_model_host(graft_graph_model(graph));
    g_autoptr(GPtrArray) feeds = tensor_list_new();
    g_ptr_array_set_size(feeds, graft_graph_input_count(graph));
    g_auto(input_names) names = input_names_of(arguments ? graph : NULL);
    for (; arguments && *arguments; arguments++)
        if (!read_argument(feeds, host, graph, &names, *arguments, error))
            return NULL;
    if (sample && (!read_archive(feeds, graph, -1, sample, error) || !check_sample(feeds, graph, sample, error)))
        return NULL;
    return g_steal_pointer(&feeds);
}

GPtrArray *feeds_of_arrays(const graft_graph *graph, GHashTable *arrays, const char *label, graft_error **error)
{
    g_autoptr(GPtrArray) feeds = tensor_list_new();
    g_ptr_array_set_size(feeds, graft_graph_input_count(graph));
    bool is_whole = assign_arrays(feeds, graph, -1, arrays, label, error) && check_sample(feeds, graph, label, error);
    return is_whole ? g_steal_pointer(&feeds) : NULL;
}

bool feeds_hand_over(GPtrArray *feeds, graft_tensor **tensors)
{
    if (!feeds)
        return false;
    for (guint i = 0; i < feeds->len; i++)
        tensors[i] = g_steal_pointer(&feeds->pdata[i]);
    g_ptr_array_unref(feeds);
    return true;
}

static int by_path(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Hidden files are left out, such as the "._" ones of macOS. */
static bool add_folder(GPtrArray *paths, const char *folder, graft_error **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, &cause);
    if (!listing)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "--data: %s", cause->message);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (*name != '.' && graft_has_suffix(name, ".npz"))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_path);
    return paths->len ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "--data %s: the folder has no .npz file; " HOW_TO_SAVE, folder);
}

GPtrArray *list_samples(const char *data, const char *model_path, graft_error **error)
{
    g_autofree char *path = expand_path(data, model_path);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        add_folder(paths, path, error);
    else if (!g_file_test(path, G_FILE_TEST_EXISTS))
        graft_error_set(error, GRAFT_MODEL_FAILED, "--data %s: there is no such file or folder", path);
    else if (!graft_has_suffix(path, ".npz"))
        graft_error_set(error, GRAFT_BAD_USAGE, "--data %s: expected an .npz file or a folder of them; " HOW_TO_SAVE,
                        path);
    else
        g_ptr_array_add(paths, g_steal_pointer(&path));
    return paths->len ? g_steal_pointer(&paths) : NULL;
}

bool feed_file_exists(const char *path, const char *model_path)
{
    g_autofree char *expanded = expand_path(path, model_path);
    return g_file_test(expanded, G_FILE_TEST_EXISTS);
}

static void add_if_there(GPtrArray *files, const char *written, const char *model_path)
{
    if (feed_file_exists(written, model_path))
        g_ptr_array_add(files, expand_path(written, model_path));
}

GPtrArray *find_feed_files(char *const *arguments, const char *data, const char *model_path)
{
    GPtrArray *files = data ? list_samples(data, model_path, NULL) : NULL;
    if (!files)
        files = g_ptr_array_new_with_free_func(g_free);
    for (; arguments && *arguments; arguments++) {
        add_if_there(files, *arguments, model_path);
        for (const char *sign = strchr(*arguments, '='); sign; sign = strchr(sign + 1, '='))
            add_if_there(files, sign + 1, model_path);
    }
    return files;
}
