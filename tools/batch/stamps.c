/* Hashes and times by which a later run can tell whether a result still holds. */
#include "tools/batch/private.h"
#include "tools/common/files.h"
#include "tools/python/python.h"
#include "tools/samples/feeds.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* The change time moves with any write, even if the modification time is then put back. */
static char *stamp_by_times(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    return g_strdup_printf("%jd bytes, %jd.%09ld, %jd.%09ld", (intmax_t)file.st_size, (intmax_t)file.st_mtim.tv_sec,
                           file.st_mtim.tv_nsec, (intmax_t)file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

char *stamp_by_content(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    char buffer[1 << 16];
    ssize_t size;
    while ((size = read(file, buffer, sizeof buffer)) > 0)
        XXH3_64bits_update(state, buffer, (size_t)size);
    char *stamp = size == 0 ? g_strdup_printf("xxh3 %016" PRIx64, (uint64_t)XXH3_64bits_digest(state)) : NULL;
    XXH3_freeState(state);
    close(file);
    return stamp;
}

static void add_stamp(json_t *stamps, const char *path, char *(*stamp_of)(const char *))
{
    g_autofree char *stamp = stamp_of(path);
    json_array_append_new(stamps, json_pack("{so ss?}", "path", json_text(path), "state", stamp));
}

void stamp_inputs(json_t *stamps, const graft_model *model, size_t first)
{
    for (int i = (int)first; graft_model_path_read(model, i); i++)
        add_stamp(stamps, graft_model_path_read(model, i), stamp_by_times);
}

void stamp_feeds(json_t *stamps, char *const *arguments, const char *data, const char *path)
{
    g_autoptr(GPtrArray) files = find_feed_files(arguments, data, path);
    /* A folder's time moves when a sample is added to it. */
    g_autofree char *folder = data ? expand_path(data, path) : NULL;
    if (folder && g_file_test(folder, G_FILE_TEST_IS_DIR))
        g_ptr_array_add(files, g_build_filename(folder, ".", NULL));
    for (guint i = 0; i < files->len; i++)
        add_stamp(stamps, files->pdata[i], stamp_by_times);
}

/* After a power cut a new file may have its size and times, and not its bytes. */
json_t *stamp_outputs(const graft_model *model)
{
    json_t *stamps = json_array();
    for (int i = 0; graft_model_path_written(model, i); i++)
        add_stamp(stamps, graft_model_path_written(model, i), stamp_by_content);
    return stamps;
}

static bool stamps_hold(const json_t *stamps, char *(*stamp_of)(const char *))
{
    for (size_t i = 0; i < json_array_size(stamps); i++) {
        const json_t *file = json_array_get(stamps, i);
        g_autofree char *stamp = stamp_of(text_at(file, "path"));
        if (g_strcmp0(stamp, text_at(file, "state")) != 0)
            return false;
    }
    return json_array_size(stamps) > 0;
}

static void add_code(GString *text, const char *path)
{
    g_autofree char *stamp = stamp_by_times(path);
    g_string_append_printf(text, "%s\n", stamp ? stamp : "missing");
}

/* Where a pass is listed, and how its plugin's path is spelled, do not change a result. */
static char *canonical_plan(const graft_plan *plan)
{
    json_auto_t *whole = json_loads(graft_plan_json(plan), 0, NULL);
    json_object_del(whole, "pipeline");
    json_object_del(whole, "files");
    const json_t *stages = json_object_get(whole, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        json_t *passes = json_object_get(json_array_get(stages, i), "passes");
        for (size_t j = 0; j < json_array_size(passes); j++) {
            json_object_del(json_array_get(passes, j), "reasons");
            json_object_del(json_array_get(passes, j), "plugin");
        }
    }
    return json_dumps(whole, JSON_COMPACT);
}

char *hash_effect(const struct batch_settings *settings)
{
    g_autofree char *plan = canonical_plan(settings->plan);
    const char *data = settings->comparing.samples.data;
    g_autofree char *text = g_strdup_printf("%s\n%d %d %d %d %" PRId64 "%s", plan, settings->distinct_dims,
                                            settings->comparing.trusts_dim_names, settings->external_data,
                                            settings->inline_data, (int64_t)settings->stop_after, data ? data : "");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static void add_comparison(GString *text, const struct compare_settings *settings)
{
    const struct sample_settings *samples = &settings->samples;
    json_auto_t *texts =
        json_pack("[ooooo]", json_texts((const char *const *)samples->files),
                  json_texts((const char *const *)samples->shapes), json_texts((const char *const *)samples->dims),
                  json_texts((const char *const *)samples->ranges), json_text(settings->runtime_name));
    g_autofree char *line = json_line(texts);
    g_string_append_printf(text, "%" PRId64 " %a %a %d %d %s", (int64_t)samples->seed, settings->tolerance.atol,
                           settings->tolerance.rtol, settings->inner, settings->measures_time, line);
}

char *hash_setup(const struct batch_settings *settings)
{
    g_autofree char *effect = hash_effect(settings);
    g_autoptr(GString) text = g_string_new(effect);
    g_string_append_printf(text, "\n%d %d ", settings->verify, settings->compare);
    if (settings->compare)
        add_comparison(text, &settings->comparing);
    add_code(text, library_path());
    const char *path;
    for (int i = 0; graft_host_plugin(settings->host, i, &path); i++)
        add_code(text, path);
    for (int i = 0; python_imported_file(i); i++)
        add_code(text, python_imported_file(i));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

/* The history of a model that is rewritten in place answers for it, in its own job. */
bool is_up_to_date(const struct batch *batch, const struct job *job, const json_t *record)
{
    const json_t *stamp = json_object_get(record, "stamp");
    return !job->is_in_place && number_at(record, "version") == RECORD_VERSION &&
           g_str_equal(text_at(record, "input"), job->input) &&
           g_str_equal(text_at(stamp, "setup"), batch->fingerprint) &&
           stamps_hold(json_object_get(stamp, "read"), stamp_by_times) &&
           stamps_hold(json_object_get(stamp, "written"), stamp_by_content);
}
