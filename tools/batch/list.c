/* From files, folders and lists to jobs. */
#include "tools/batch/private.h"
#include "tools/common/files.h"
#include "tools/common/lines.h"
#include "tools/common/text.h"

#include <errno.h>
#include <sys/stat.h>

struct lister {
    const struct batch_settings *settings;
    struct listing *listing;
    struct stat out_dir; /* zeroed while it does not exist */
};

/* The folders above, to notice a link that leads back into one. */
struct ancestor {
    struct stat identity;
    const struct ancestor *parent;
};

static void free_job(void *data)
{
    struct job *job = data;
    g_free(job->input);
    g_free(job->output);
    g_free(job->fault);
    g_free(job);
}

static struct job *add_job(GPtrArray *jobs, const char *input, const char *output)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.input = g_strdup(input), .output = g_strdup(output)};
    g_ptr_array_add(jobs, job);
    return job;
}

/* `fault` may be NULL. */
static void set_fault(struct job *job, enum failure failure, const char *fault)
{
    job->fault = g_strdup(fault);
    job->failure = fault ? failure : FAILURE_NONE;
}

/* An excluded model is still a file that no output may damage. */
static void leave_out(const struct lister *lister, const char *path, bool is_folder)
{
    lister->listing->excluded++;
    if (!is_folder)
        add_job(lister->listing->left_out, path, path);
}

/* One spelling for a name in a folder. A link at that name is not followed. The caller frees it. */
static char *canonical_path(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real = realpath(folder, NULL);
    return real ? g_build_filename(real, name, NULL) : g_canonicalize_filename(path, NULL);
}

/* Whether the results would replace the folder's own models through a link, which may lead anywhere. */
static bool is_mirrored_by_link(const char *mirror, const struct ancestor *folder)
{
    struct stat target;
    return g_file_test(mirror, G_FILE_TEST_IS_SYMLINK) && stat(mirror, &target) == 0 &&
           is_same_inode(&target, &folder->identity);
}

/* A model that a killed run has left in its work folder gets a job, which says so. */
static void add_moved_aside(const struct lister *lister, const char *folder, const char *work_folder,
                            const char *mirror)
{
    g_autofree char *old = g_build_filename(folder, work_folder, ".old", NULL);
    g_autoptr(GDir) listing = g_dir_open(old, 0, NULL);
    if (!listing)
        return;
    for (const char *name = g_dir_read_name(listing); name; name = g_dir_read_name(listing)) {
        g_autofree char *input = g_build_filename(folder, name, NULL);
        g_autofree char *output = g_build_filename(mirror, name, NULL);
        if (is_model_name(lister->settings->host, name) && !g_file_test(input, G_FILE_TEST_EXISTS) &&
            !is_excluded(lister->settings->excluded, input, false))
            add_job(lister->listing->jobs, input, output);
    }
}

static void add_found_file(const struct lister *lister, const char *input, const char *output)
{
    if (is_other_kind(lister->settings->host, input)) {
        print_line(stderr, "graft: %s: left out: it is no model, but another kind of file with that suffix", input);
        lister->listing->other_files++;
    } else {
        add_job(lister->listing->jobs, input, output);
    }
}

static void add_folder(const struct lister *lister, const char *folder, const char *mirror, const struct ancestor *here)
{
    for (const struct ancestor *above = here->parent; above; above = above->parent)
        if (is_same_inode(&above->identity, &here->identity))
            return;
    if (here->parent && is_mirrored_by_link(mirror, here)) {
        g_autofree char *folder_name = canonical_path(folder);
        g_autofree char *mirror_name = canonical_path(mirror);
        if (g_str_equal(folder_name, mirror_name))
            print_line(stderr, "graft: %s: left out: no model is rewritten in place through a link to a folder",
                       folder);
        else
            set_fault(add_job(lister->listing->jobs, folder, mirror), FAILURE_UNWRITABLE,
                      "its place in the output folder is a link back to it");
        return;
    }
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (!listing) {
        const char *cause = g_strerror(errno);
        set_fault(add_job(lister->listing->jobs, folder, mirror), FAILURE_UNREADABLE, cause);
        return;
    }
    g_ptr_array_add(lister->listing->folders, g_strdup(folder));
    for (const char *name = g_dir_read_name(listing); name; name = g_dir_read_name(listing)) {
        if (g_str_has_prefix(name, ".graft-"))
            add_moved_aside(lister, folder, name, mirror);
        if (name[0] == '.')
            continue;
        g_autofree char *input = g_build_filename(folder, name, NULL);
        g_autofree char *output = g_build_filename(mirror, name, NULL);
        struct ancestor child = {.parent = here};
        bool is_folder = stat(input, &child.identity) == 0 && S_ISDIR(child.identity.st_mode);
        if (is_folder ? is_same_inode(&child.identity, &lister->out_dir) : !is_model_name(lister->settings->host, name))
            continue;
        if (is_excluded(lister->settings->excluded, input, is_folder))
            leave_out(lister, input, is_folder);
        else if (is_folder)
            add_folder(lister, input, output, &child);
        else
            add_found_file(lister, input, output);
    }
}

/* The part of the path that is repeated under --out-dir; NULL if it does not lie under --relative-to. */
static char *mirrored_part(const struct batch_settings *settings, const char *path, bool is_folder)
{
    if (!settings->relative_to)
        return is_folder ? g_strdup("") : g_path_get_basename(path);
    g_autofree char *root = g_canonicalize_filename(settings->relative_to, NULL);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);
    bool is_below = strncmp(whole, root, length) == 0 && (whole[length] == '/' || (is_folder && !whole[length]));
    return is_below ? g_strdup(whole + length) : NULL;
}

static bool add_input(struct lister *lister, const char *path, graft_error **error)
{
    struct ancestor top = {0};
    bool is_folder = stat(path, &top.identity) == 0 && S_ISDIR(top.identity.st_mode);
    char *const *globs = lister->settings->excluded;
    if (is_folder ? is_excluded(globs, path, true) : is_excluded_with_folders(globs, path)) {
        leave_out(lister, path, is_folder);
        return true;
    }
    g_autofree char *part = mirrored_part(lister->settings, path, is_folder);
    const char *fault = why_mistyped(path);
    if (!part && fault)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s", path, fault);
    if (!part)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s does not lie under --relative-to %s", path,
                               lister->settings->relative_to);
    g_autofree char *output = g_build_filename(lister->settings->out_dir, part, NULL);
    if (!is_folder) {
        set_fault(add_job(lister->listing->jobs, path, output), FAILURE_UNREADABLE, fault);
        return true;
    }
    lister->listing->folder_mode &= top.identity.st_mode;
    add_folder(lister, path, output, &top);
    return true;
}

static bool add_listed(struct lister *lister, graft_error **error)
{
    g_auto(GStrv) paths = read_listed_paths(lister->settings->files_from, error);
    for (char **path = paths; path && *path; path++)
        if (!add_input(lister, *path, error))
            return false;
    return paths != NULL;
}

/* Notes whether the job's own output replaces its input, and fails if another's does. */
static bool check_input_kept(GHashTable *writers, struct job *job, graft_error **error)
{
    g_autofree char *link = canonical_path(job->input);
    g_autofree char *target = realpath(job->input, NULL);
    const struct job *replacing[] = {g_hash_table_lookup(writers, link),
                                     target ? g_hash_table_lookup(writers, target) : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(replacing); i++) {
        if (replacing[i] && replacing[i] != job)
            return graft_error_set(error, GRAFT_BAD_USAGE, "the result of %s would overwrite the input %s",
                                   replacing[i]->input, job->input);
        job->is_in_place |= replacing[i] == job && !job->fault;
    }
    return true;
}

/* A path on the command line or in a list may lead through a link too. */
static void confine(struct job *job, const char *out_dir)
{
    g_autofree char *real = realpath(out_dir, NULL);
    g_autofree char *root = real ? g_build_filename(real, "/", NULL) : NULL;
    g_autofree char *output = canonical_path(job->output);
    if (root && g_str_has_prefix(output, root))
        return;
    set_fault(job, FAILURE_UNWRITABLE,
              "it lies outside --out-dir, and no model is rewritten in place through a link to a folder");
    job->is_in_place = false;
}

/* What is excluded may well be the results of an earlier run. */
static void forget_outputs(GPtrArray *left_out, GHashTable *writers)
{
    for (guint i = left_out->len; i-- > 0;) {
        g_autofree char *path = canonical_path(((const struct job *)left_out->pdata[i])->input);
        if (g_hash_table_contains(writers, path))
            g_ptr_array_remove_index_fast(left_out, i);
    }
}

static bool check_not_a_model(const graft_host *host, const char *flag, const char *path, graft_error **error)
{
    if (path && is_model_name(host, path))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s %s is named like a model, and might overwrite one", flag,
                               path);
    return true;
}

static bool check_own_files(const struct batch_settings *settings, graft_error **error)
{
    if (!check_not_a_model(settings->host, "--report", settings->report, error) ||
        !check_not_a_model(settings->host, "--depfile", settings->depfile, error))
        return false;
    g_autofree char *report = settings->report ? canonical_path(settings->report) : NULL;
    g_autofree char *depfile = settings->depfile ? canonical_path(settings->depfile) : NULL;
    if (report && g_strcmp0(report, depfile) == 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--report and --depfile both name %s", settings->report);
    return true;
}

static bool check_clashes(const struct batch_settings *settings, const struct listing *listing, graft_error **error)
{
    const GPtrArray *jobs = listing->jobs;
    g_autoptr(GHashTable) writers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];
        g_autofree char *output = canonical_path(job->output);
        const struct job *other = g_hash_table_lookup(writers, output);
        if (other)
            return graft_error_set(error, GRAFT_BAD_USAGE,
                                   "%s and %s would both be written to %s; --relative-to DIR keeps their folders",
                                   other->input, job->input, job->output);
        g_hash_table_insert(writers, g_steal_pointer(&output), job);
    }
    for (guint i = 0; i < jobs->len; i++) {
        struct job *job = jobs->pdata[i];
        if (!check_input_kept(writers, job, error))
            return false;
        if (job->is_in_place && settings->out_dir)
            confine(job, settings->out_dir);
    }
    forget_outputs(listing->left_out, writers);
    return true;
}

static int by_output(const void *a, const void *b)
{
    return strcmp((*(struct job *const *)a)->output, (*(struct job *const *)b)->output);
}

/* Deals the sorted jobs out in turn. */
GPtrArray *take_shard(const GPtrArray *jobs, const char *shard, graft_error **error)
{
    g_auto(GStrv) parts = g_strsplit(shard ? shard : "1/1", "/", -1);
    guint64 index, count;
    if (g_strv_length(parts) != 2 || !g_ascii_string_to_unsigned(parts[1], 10, 1, INT32_MAX, &count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL)) {
        graft_error_set(error, GRAFT_BAD_USAGE, "--shard takes I/N with I from 1 to N, such as 1/4, not '%s'", shard);
        return NULL;
    }
    GPtrArray *own = g_ptr_array_new();
    for (guint64 i = index - 1; i < jobs->len; i += count)
        g_ptr_array_add(own, jobs->pdata[i]);
    return own;
}

static bool add_all(struct lister *lister, graft_error **error)
{
    const struct batch_settings *settings = lister->settings;
    if (settings->output) {
        add_job(lister->listing->jobs, settings->models[0], settings->output);
        return true;
    }
    if (stat(settings->out_dir, &lister->out_dir) == 0 && !S_ISDIR(lister->out_dir.st_mode))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--out-dir %s is not a folder", settings->out_dir);
    struct stat root;
    if (settings->relative_to && stat(settings->relative_to, &root) == 0)
        lister->listing->folder_mode &= root.st_mode;
    for (char **path = settings->models; *path; path++)
        if (!add_input(lister, *path, error))
            return false;
    if (settings->files_from && !add_listed(lister, error))
        return false;
    if (!lister->listing->jobs->len)
        return graft_error_set(error, GRAFT_BAD_USAGE, "found no model among the inputs%s",
                               lister->listing->excluded ? " that --exclude leaves" : "");
    return true;
}

bool list_jobs(const struct batch_settings *settings, struct listing *listing, graft_error **error)
{
    *listing = (struct listing){
        .jobs = g_ptr_array_new_with_free_func(free_job),
        .left_out = g_ptr_array_new_with_free_func(free_job),
        .folders = g_ptr_array_new_with_free_func(g_free),
        .folder_mode = 0777,
    };
    struct lister lister = {.settings = settings, .listing = listing};
    if (!add_all(&lister, error))
        return false;
    g_ptr_array_sort(listing->jobs, by_output);
    return check_clashes(settings, listing, error) && check_own_files(settings, error);
}

void listing_clear(struct listing *listing)
{
    g_ptr_array_unref(listing->jobs);
    g_ptr_array_unref(listing->left_out);
    g_ptr_array_unref(listing->folders);
}
