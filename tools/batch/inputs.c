/* Telling the host which files a run reads, so that no model's output, and no report, replaces another's input. */
#include "tools/batch/private.h"
#include "tools/samples/feeds.h"

#include <signal.h>

/* The jobs of all shards and those that are left out, which the listing lends. */
static GPtrArray *listed_models(const struct batch *batch)
{
    GPtrArray *models = g_ptr_array_new();
    g_ptr_array_extend(models, batch->listing.jobs, NULL, NULL);
    g_ptr_array_extend(models, batch->listing.left_out, NULL, NULL);
    return models;
}

void declare_inputs(const struct batch *batch)
{
    const struct batch_settings *settings = batch->settings;
    if (settings->files_from)
        graft_host_add_input(settings->host,
                             g_str_equal(settings->files_from, "-") ? "/dev/stdin" : settings->files_from, NULL);
    g_autoptr(GHashTable) declared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) models = listed_models(batch);
    for (guint i = 0; i < models->len; i++) {
        const struct job *job = models->pdata[i];
        graft_host_add_input(settings->host, job->input, job->input);
        g_autoptr(GPtrArray) feeds =
            find_feed_files(settings->comparing.samples.files, settings->comparing.samples.data, job->input);
        for (guint k = 0; k < feeds->len; k++)
            if (g_hash_table_add(declared, g_strdup(feeds->pdata[k])))
                graft_host_add_input(settings->host, feeds->pdata[k], NULL);
    }
}

/* The paths are escaped, since JSON holds only UTF-8. */
static json_t *list_files(const struct batch *batch, const struct job *job, struct activity *activity G_GNUC_UNUSED,
                          graft_status *status)
{
    g_autoptr(graft_model) model = graft_model_load(batch->settings->host, job->input, NULL, NULL);
    json_t *paths = json_array();
    for (int i = 0; model && graft_model_path_read(model, i); i++) {
        g_autofree char *escaped = g_strescape(graft_model_path_read(model, i), NULL);
        json_array_append_new(paths, json_string(escaped));
    }
    *status = GRAFT_OK;
    return json_pack("{ss so}", "status", "ok", "paths", paths);
}

struct declaring {
    graft_host *host;
    guint known; /* models whose files are known */
};

static bool declare_files(void *data, json_t *record, graft_status status G_GNUC_UNUSED)
{
    struct declaring *declaring = data;
    const json_t *paths = json_object_get(record, "paths");
    if (!json_array_size(paths))
        return true;
    declaring->known++;
    g_autofree char *model = g_strcompress(json_string_value(json_array_get(paths, 0)));
    for (size_t i = 1; i < json_array_size(paths); i++) {
        g_autofree char *path = g_strcompress(json_string_value(json_array_get(paths, i)));
        graft_host_add_input(declaring->host, path, model);
    }
    return true;
}

/* Reading a model may crash or hang, so it is done in the pool. */
static void list_files_of(const struct batch *batch, const GPtrArray *jobs, job_finished *take, void *data)
{
    int interruption = pool_run(batch, jobs, list_files, take, data);
    if (interruption)
        raise(interruption);
}

/* Returns whether all could be read. */
static bool declare_files_of(const struct batch *batch, const GPtrArray *jobs)
{
    struct declaring declaring = {.host = batch->settings->host};
    list_files_of(batch, jobs, declare_files, &declaring);
    return declaring.known == jobs->len;
}

/* An option may name a model, which has files of its own. */
static void declare_files_of_plan(const struct batch *batch)
{
    json_auto_t *plan = json_loads(graft_plan_json(batch->settings->plan), 0, NULL);
    const json_t *files = json_object_get(plan, "files");
    g_autofree struct job *each = g_new0(struct job, json_array_size(files));
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(files); i++) {
        each[i].input = each[i].output = (char *)json_string_value(json_array_get(files, i));
        graft_host_add_input(batch->settings->host, each[i].input, NULL);
        g_ptr_array_add(jobs, &each[i]);
    }
    declare_files_of(batch, jobs);
}

bool declare_all_files(const struct batch *batch, const GPtrArray *jobs)
{
    declare_files_of_plan(batch);
    const char *plugin;
    for (int i = 0; graft_host_plugin(batch->settings->host, i, &plugin); i++)
        graft_host_add_input(batch->settings->host, plugin, NULL);
    g_autofree struct job *outputs = g_new0(struct job, jobs->len);
    g_autoptr(GPtrArray) models = g_ptr_array_new();
    for (guint i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        outputs[i] = (struct job){.input = job->output, .output = job->output};
        if (g_file_test(job->input, G_FILE_TEST_EXISTS))
            g_ptr_array_add(models, jobs->pdata[i]);
        if (!job->is_in_place && g_file_test(job->output, G_FILE_TEST_EXISTS))
            g_ptr_array_add(models, &outputs[i]);
    }
    declare_files_of(batch, batch->listing.left_out);
    return declare_files_of(batch, models);
}

void declare_files_of_others(const struct batch *batch, const GPtrArray *jobs)
{
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < jobs->len; i++)
        g_hash_table_add(own, jobs->pdata[i]);
    g_autoptr(GPtrArray) others = listed_models(batch);
    for (guint i = others->len; i-- > 0;)
        if (g_hash_table_contains(own, others->pdata[i]))
            g_ptr_array_remove_index_fast(others, i);
    declare_files_of(batch, others);
}

static char *real_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return realpath(folder, NULL);
}

/* The real folders that hold an existing output, and those above them. */
static GHashTable *folders_above_outputs(const GPtrArray *jobs)
{
    GHashTable *folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        char *folder = g_file_test(job->output, G_FILE_TEST_EXISTS) ? real_folder_of(job->output) : NULL;
        while (folder && g_hash_table_add(folders, folder))
            folder = g_path_get_dirname(folder);
    }
    return folders;
}

static bool lies_in(GHashTable *folders, const char *path)
{
    g_autofree char *folder = path ? real_folder_of(path) : NULL;
    return folder && g_hash_table_contains(folders, folder);
}

/* A model's data lies below its folder, or below that of the file which it is a link to. */
void declare_files_at_risk(const struct batch *batch, const GPtrArray *jobs)
{
    g_autoptr(GPtrArray) all_jobs = listed_models(batch);
    if (all_jobs->len < 2)
        return;
    g_autoptr(GHashTable) folders = folders_above_outputs(jobs);
    g_autoptr(GPtrArray) at_risk = g_ptr_array_new();
    for (guint i = 0; g_hash_table_size(folders) > 0 && i < all_jobs->len; i++) {
        const struct job *job = all_jobs->pdata[i];
        g_autofree char *target = realpath(job->input, NULL);
        if (lies_in(folders, job->input) || lies_in(folders, target))
            g_ptr_array_add(at_risk, all_jobs->pdata[i]);
    }
    declare_files_of(batch, at_risk);
}

/* Whether this is MODEL.data or MODEL.NUMBER.data. */
static bool is_data_of(const char *path, const char *model_name)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *rest = g_str_has_prefix(name, model_name) ? name + strlen(model_name) : "";
    return *rest == '.' && g_str_equal(rest + strspn(rest, ".0123456789"), "data");
}

static bool note_if_self_contained(void *folders, json_t *record, graft_status status G_GNUC_UNUSED)
{
    const json_t *paths = json_object_get(record, "paths");
    if (!json_array_size(paths))
        return true;
    g_autofree char *model = g_strcompress(json_string_value(json_array_get(paths, 0)));
    g_autofree char *folder = g_path_get_dirname(model);
    g_autofree char *name = g_path_get_basename(model);
    for (size_t i = 1; i < json_array_size(paths); i++) {
        g_autofree char *path = g_strcompress(json_string_value(json_array_get(paths, i)));
        if (!is_data_of(path, name))
            return true;
    }
    g_string_append_printf(g_hash_table_lookup(folders, folder), "%s/", name);
    return true;
}

static bool seems_to_have_data(const char *model)
{
    g_autofree char *first = g_strconcat(model, ".data", NULL);
    g_autofree char *second = g_strconcat(model, ".1.data", NULL);
    return g_file_test(first, G_FILE_TEST_EXISTS) || g_file_test(second, G_FILE_TEST_EXISTS);
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

GHashTable *list_self_contained(const struct batch *batch, const GPtrArray *jobs)
{
    enum { MANY = 64 }; /* readings by a writer, which cost about as much as one in a process of its own */
    GHashTable *folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_string);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; jobs->len >= MANY && i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        g_autofree char *folder = g_path_get_dirname(job->output);
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, folder));
        if (count == MANY || !seems_to_have_data(job->output))
            continue;
        g_hash_table_insert(counts, g_strdup(folder), GINT_TO_POINTER(count + 1));
        if (count + 1 == MANY)
            g_hash_table_insert(folders, g_strdup(folder), g_string_new(NULL));
    }
    if (!g_hash_table_size(folders))
        return folders;
    g_autofree struct job *outputs = g_new0(struct job, batch->listing.jobs->len);
    g_autoptr(GPtrArray) existing = g_ptr_array_new();
    for (guint i = 0; i < batch->listing.jobs->len; i++) {
        const struct job *job = batch->listing.jobs->pdata[i];
        g_autofree char *folder = g_path_get_dirname(job->output);
        outputs[i] = (struct job){.input = job->output, .output = job->output};
        if (g_hash_table_contains(folders, folder) && g_file_test(job->output, G_FILE_TEST_EXISTS))
            g_ptr_array_add(existing, &outputs[i]);
    }
    list_files_of(batch, existing, note_if_self_contained, folders);
    return folders;
}
