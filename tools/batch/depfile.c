/* --depfile: rules that tell Make and Ninja which files a result was made from.
 *
 * The two read a little differently, and the text keeps to what both understand. Make takes a line for an assignment if
 * its first word has an "=", or the first word after the colon, so each list of files starts with libgraft. */
#include "tools/batch/private.h"
#include "tools/common/files.h"
#include "tools/common/plans.h"
#include "tools/python/python.h"

struct depfile {
    const struct batch *batch;
    const GPtrArray *jobs;
    json_t *stamps; /* by output */
};

/* Paths in their order, each once. */
struct paths {
    GPtrArray *list;
    GHashTable *known;
};

static struct paths paths_new(void)
{
    return (struct paths){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(g_str_hash, g_str_equal)};
}

static void paths_clear(struct paths *paths)
{
    g_hash_table_unref(paths->known);
    g_ptr_array_unref(paths->list);
}

static void add_path(struct paths *paths, const char *path)
{
    if (g_hash_table_contains(paths->known, path))
        return;
    char *copy = g_strdup(path);
    g_ptr_array_add(paths->list, copy);
    g_hash_table_add(paths->known, copy);
}

static void add_paths(struct paths *paths, const GPtrArray *more)
{
    for (guint i = 0; i < more->len; i++)
        add_path(paths, more->pdata[i]);
}

/* What the results depend on */

/* Relative to the current folder if it lies below, as a build file that makes it would name it. */
static void add_real_path(struct paths *paths, const char *path)
{
    g_autofree char *here = realpath(".", NULL);
    bool is_below = here && g_str_has_prefix(path, here) && path[strlen(here)] == '/';
    add_path(paths, is_below ? path + strlen(here) + 1 : path);
}

/* Ops, formats and providers act without being named, so they count whether or not a model has needed them. */
static bool may_shape_result(const graft_plugin *plugin, const struct batch_settings *settings)
{
    bool runs_models = (settings->compare || settings->comparing.samples.data) && plugin->runtimes && *plugin->runtimes;
    return *plugin->opsets || *plugin->formats || *plugin->providers || runs_models;
}

static void add_setup(struct paths *paths, const struct batch_settings *settings)
{
    add_path(paths, library_path());
    json_auto_t *plan = json_loads(graft_plan_json(settings->plan), 0, NULL);
    const json_t *files = json_object_get(plan, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        add_real_path(paths, json_string_value(json_array_get(files, i)));
    json_auto_t *steps = plan_enabled_steps(settings->plan, NULL);
    for (size_t i = 0; i < json_array_size(steps); i++)
        add_path(paths, text_at(json_object_get(json_array_get(steps, i), "plugin"), "path"));
    const char *path;
    const graft_plugin *plugin;
    for (int i = 0; (plugin = graft_host_plugin(settings->host, i, &path)); i++)
        if (may_shape_result(plugin, settings))
            add_path(paths, path);
    for (int i = 0; python_imported_file(i); i++)
        add_real_path(paths, python_imported_file(i));
}

/* `key` is "read" or "written". */
static void add_stamped(struct paths *paths, const struct depfile *depfile, const struct job *job, const char *key)
{
    g_autofree char *output = g_utf8_make_valid(job->output, -1);
    const json_t *files = json_object_get(json_object_get(depfile->stamps, output), key);
    for (size_t i = 0; i < json_array_size(files); i++)
        add_path(paths, text_at(json_array_get(files, i), "path"));
}

/* A folder's time moves when a model is added to it. Make reads a name that ends with ")" as a member of an archive. */
static void add_lists_of_models(struct paths *paths, const struct batch *batch)
{
    for (guint i = 0; i < batch->listing.folders->len; i++) {
        g_autofree char *folder = g_build_filename(batch->listing.folders->pdata[i], ".", NULL);
        add_path(paths, folder);
    }
    const char *list = batch->settings->files_from;
    if (list && !g_str_has_prefix(list, "/dev/") && g_file_test(list, G_FILE_TEST_IS_REGULAR))
        add_path(paths, list);
}

/* The text */

static bool check_name(const char *path, bool is_target, graft_error **error)
{
    const char *odd = strpbrk(path, is_target ? "\n\r\t\\;|=%" : "\n\r\t\\;|");
    if (!odd && *path && strchr(")&: ", path[strlen(path) - 1]))
        odd = path + strlen(path) - 1;
    if (odd)
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "--depfile cannot name %s: Make or Ninja would misread its '%c'%s", path, *odd,
                               strchr("=%", *odd) ? "; name another target with --depfile-target" : "");
    if (!g_utf8_validate(path, -1, NULL) || strstr(path, "\uFFFD"))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--depfile cannot name %s, which is not UTF-8", path);
    return *path || graft_error_set(error, GRAFT_BAD_USAGE, "--depfile-target is empty");
}

static void append_name(GString *text, const char *path)
{
    for (const char *at = path; *at; at++) {
        if (strchr(" #:", *at))
            g_string_append_c(text, '\\');
        if (*at == '$')
            g_string_append_c(text, '$');
        g_string_append_c(text, *at);
    }
}

static void append_rule(GString *text, const char *target, const GPtrArray *files)
{
    append_name(text, target);
    g_string_append_c(text, ':');
    for (guint i = 0; i < files->len; i++) {
        g_string_append(text, " \\\n  ");
        append_name(text, files->pdata[i]);
    }
    g_string_append(text, "\n\n");
}

/* A file that is the target of an empty rule may be deleted without stopping Make. A "%" would make it a pattern. */
static void append_empty_rule(GString *text, const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        if (strchr(files->pdata[i], '%'))
            continue;
        g_string_append(text, i ? " \\\n  " : "");
        append_name(text, files->pdata[i]);
    }
    g_string_append(text, ":\n");
}

/* Returns the text, and adds every file that it lists to `all`. */
static GString *make_rules(const struct depfile *depfile, struct paths *all)
{
    const struct batch_settings *settings = depfile->batch->settings;
    GString *text = g_string_new(NULL);
    struct paths setup = paths_new();
    add_setup(&setup, settings);
    add_paths(all, setup.list);
    for (guint i = 0; i < depfile->jobs->len; i++) {
        const struct job *job = depfile->jobs->pdata[i];
        struct paths own = paths_new();
        add_paths(&own, setup.list);
        add_path(&own, job->input);
        add_stamped(&own, depfile, job, "read");
        if (!settings->depfile_target)
            append_rule(text, job->output, own.list);
        add_paths(all, own.list);
        paths_clear(&own);
    }
    paths_clear(&setup);
    if (settings->depfile_target) {
        add_lists_of_models(all, depfile->batch);
        append_rule(text, settings->depfile_target, all->list);
    }
    append_empty_rule(text, all->list);
    return text;
}

/* The file */

/* Writes it as far as the files are known. It takes the place of none of them, nor of a result's. */
static bool write_rules(const struct depfile *depfile, bool publishes, graft_error **error)
{
    const struct batch_settings *settings = depfile->batch->settings;
    struct paths files = paths_new();
    g_autoptr(GString) text = make_rules(depfile, &files);
    bool is_fine = true;
    for (guint i = 0; is_fine && i < files.list->len; i++)
        is_fine = check_name(files.list->pdata[i], false, error);
    for (guint i = 0; i < depfile->jobs->len; i++)
        add_stamped(&files, depfile, depfile->jobs->pdata[i], "written");
    g_ptr_array_add(files.list, NULL);

    g_autoptr(graft_error) cause = NULL;
    g_autoptr(graft_output) output =
        is_fine ? graft_output_new(settings->host, settings->depfile, (const char *const *)files.list->pdata, &cause)
                : NULL;
    paths_clear(&files);
    if (output && graft_output_write(output, text->str, text->len, &cause) && publishes)
        graft_output_publish(output, &cause);
    if (cause)
        return graft_error_set(error, publishes ? GRAFT_MODEL_FAILED : GRAFT_BAD_USAGE, "--depfile %s",
                               graft_error_message(cause));
    return is_fine;
}

static bool check_targets(const struct batch_settings *settings, const GPtrArray *jobs, graft_error **error)
{
    for (guint i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        if (job->is_in_place)
            return graft_error_set(error, GRAFT_BAD_USAGE,
                                   "--depfile: %s is rewritten in place, and so would depend on itself", job->input);
        if (!settings->depfile_target && !check_name(job->output, true, error))
            return false;
    }
    return !settings->depfile_target || check_name(settings->depfile_target, true, error);
}

struct depfile *depfile_new(const struct batch *batch, const GPtrArray *jobs, graft_error **error)
{
    if (!check_targets(batch->settings, jobs, error))
        return NULL;
    if (g_file_test(batch->settings->depfile, G_FILE_TEST_EXISTS))
        declare_files_of_others(batch, jobs);
    struct depfile *depfile = g_new(struct depfile, 1);
    *depfile = (struct depfile){batch, jobs, json_object()};
    /* A trial, so that a wrong path shows before the work and not after it. */
    if (write_rules(depfile, false, error))
        return depfile;
    depfile_free(depfile);
    return NULL;
}

void depfile_add(struct depfile *depfile, const json_t *record)
{
    json_t *stamp = json_object_get(record, "stamp");
    if (stamp)
        json_object_set(depfile->stamps, text_at(record, "output"), stamp);
}

bool depfile_write(const struct depfile *depfile, graft_error **error)
{
    return write_rules(depfile, true, error);
}

void depfile_free(struct depfile *depfile)
{
    if (depfile)
        json_decref(depfile->stamps);
    g_free(depfile);
}
