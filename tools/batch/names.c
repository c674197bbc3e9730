/* The flags that name an input or an axis. In a batch, each entry applies to the models that have its name. A name that
 * none has is a mistake in the command, and is found before anything is written. */
#include "tools/batch/private.h"
#include "tools/common/text.h"
#include "tools/samples/feeds.h"
#include "tools/samples/input-names.h"

#include <signal.h>

struct entry {
    const char *flag, *text;
    entry_test *applies;
    bool is_found;
};

struct search {
    GArray *entries;
    guint found;
    guint unknown; /* models whose names cannot be told */
};

static void add_entries(GArray *entries, const char *flag, char *const *texts, entry_test *applies)
{
    for (; texts && *texts; texts++) {
        struct entry entry = {flag, *texts, applies, false};
        if (applies != feed_names_input || strchr(*texts, '='))
            g_array_append_val(entries, entry);
    }
}

static GArray *list_entries(const struct batch_settings *settings)
{
    const struct sample_settings *samples = &settings->comparing.samples;
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    add_entries(entries, "--input-shape", settings->input_shapes, shape_names_input);
    add_entries(entries, "--input", samples->files, feed_names_input);
    add_entries(entries, "--shape", samples->shapes, entry_names_input);
    add_entries(entries, "--range", samples->ranges, entry_names_input);
    add_entries(entries, "--dim", samples->dims, entry_names_axis);
    return entries;
}

/* In a job's process */

static graft_model *load_edited(const struct batch_settings *settings, const struct job *job, const char *until)
{
    g_autoptr(graft_model) model = graft_model_load(settings->host, job->input, NULL, NULL);
    return model && repeat_edits(settings, model, until, NULL) ? g_steal_pointer(&model) : NULL;
}

/* The record has `applies`, with a truth value for each entry, unless the names cannot be told. --input-shape goes by
 * the names after a cut, and the flags of a comparison by those after all edits. */
static json_t *test_entries(const struct batch *batch, const struct job *job, struct activity *activity G_GNUC_UNUSED,
                            graft_status *status)
{
    const struct batch_settings *settings = batch->settings;
    *status = GRAFT_OK;
    json_t *record = json_pack("{ss}", "status", "ok");
    json_auto_t *done_in_place = history_find(batch, job, NULL, NULL);
    if (done_in_place)
        return record;
    g_autoptr(graft_model) to_pin = settings->input_shapes ? load_edited(settings, job, "input-shapes") : NULL;
    g_autoptr(graft_model) to_compare = settings->compare ? load_edited(settings, job, NULL) : NULL;
    g_autoptr(GArray) entries = list_entries(settings);
    g_auto(input_names) pinned = input_names_of(to_pin ? graft_model_graph(to_pin) : NULL);
    g_auto(input_names) compared = input_names_of(to_compare ? graft_model_graph(to_compare) : NULL);
    json_auto_t *applies = json_array();
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        bool pins = entry->applies == shape_names_input;
        if (!(pins ? to_pin : to_compare))
            return record;
        json_array_append_new(applies, json_boolean(entry->applies(pins ? &pinned : &compared, entry->text)));
    }
    json_object_set(record, "applies", applies);
    return record;
}

/* In the parent */

static bool note_found(void *data, json_t *record, graft_status status G_GNUC_UNUSED)
{
    struct search *search = data;
    const json_t *applies = json_object_get(record, "applies");
    search->unknown += !applies;
    for (guint i = 0; i < search->entries->len; i++) {
        struct entry *entry = &g_array_index(search->entries, struct entry, i);
        if (!entry->is_found && json_is_true(json_array_get(applies, i))) {
            entry->is_found = true;
            search->found++;
        }
    }
    return search->found < search->entries->len;
}

/* An archive needs no name, so an "=" may be a part of its path. */
static bool is_whole_path(const struct entry *entry, const GPtrArray *jobs)
{
    for (guint i = 0; entry->applies == feed_names_input && i < jobs->len; i++)
        if (feed_file_exists(entry->text, ((const struct job *)jobs->pdata[i])->input))
            return true;
    return false;
}

/* The name may be that of a damaged model, which must not stop the others. */
static bool accept_missing(const struct entry *entry, guint unknown, graft_error **error)
{
    const char *what = entry->applies == entry_names_axis ? "an input's axis" : "an input";
    if (entry->applies != shape_names_input && !strchr(entry->text, '='))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s %s: expected NAME=..., with %s that `graft info` lists",
                               entry->flag, entry->text, what);
    if (!unknown)
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s %s: no model has %s of that name; `graft info` lists them",
                               entry->flag, entry->text, what);
    print_line(stderr,
               "graft: warning: %s %s: no model has %s of that name, unless it is among the %u that cannot be read or "
               "have been rewritten in place",
               entry->flag, entry->text, what, unknown);
    return true;
}

bool check_names(struct batch *batch, graft_error **error)
{
    batch->named_entries = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) entries = list_entries(batch->settings);
    if (!batch->settings->out_dir || !entries->len)
        return true;
    struct search search = {.entries = entries};
    int interruption = pool_run(batch, batch->listing.jobs, test_entries, note_found, &search);
    if (interruption)
        raise(interruption);
    for (guint i = 0; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        if (!entry->is_found && is_whole_path(entry, batch->listing.jobs))
            continue;
        if (!entry->is_found && !accept_missing(entry, search.unknown, error))
            return false;
        g_hash_table_add(batch->named_entries, (void *)entry->text);
    }
    return true;
}

/* One model's share */

static char **own_entries(const struct batch *batch, const input_names *names, char *const *texts, entry_test *applies)
{
    GPtrArray *own = g_ptr_array_new();
    for (; texts && *texts; texts++)
        if (!g_hash_table_contains(batch->named_entries, *texts) || applies(names, *texts))
            g_ptr_array_add(own, *texts);
    g_ptr_array_add(own, NULL);
    return (char **)g_ptr_array_free(own, false);
}

struct compare_settings *own_settings(const struct batch *batch, const graft_graph *graph)
{
    struct compare_settings *settings = g_memdup2(&batch->settings->comparing, sizeof *settings);
    struct sample_settings *samples = &settings->samples;
    g_auto(input_names) names = input_names_of(graph);
    samples->files = own_entries(batch, &names, samples->files, feed_names_input);
    samples->shapes = own_entries(batch, &names, samples->shapes, entry_names_input);
    samples->ranges = own_entries(batch, &names, samples->ranges, entry_names_input);
    samples->dims = own_entries(batch, &names, samples->dims, entry_names_axis);
    return settings;
}

void free_own_settings(struct compare_settings *settings)
{
    g_free((void *)settings->samples.files);
    g_free((void *)settings->samples.shapes);
    g_free((void *)settings->samples.ranges);
    g_free((void *)settings->samples.dims);
    g_free(settings);
}
