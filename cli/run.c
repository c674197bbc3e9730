/* graft run: rewriting one model or many. */
#include "tools/batch/batch.h"

#include <math.h>
#include <signal.h>

static const struct usage usage = {
    .operands = "MODEL... (-o FILE | --out-dir DIR)",
    .summary = "Rewrites models with a pipeline. A file's suffix picks its format. With --out-dir, a MODEL may be a\n"
               "folder, whose tree is mirrored.",
    .examples = "  graft run model.onnx -o small.onnx\n"
                "  graft run model.onnx -o small.onnx --compare --dim batch=1\n"
                "  graft run model.onnx -o out.onnx -p pipeline.yaml --set softmax-temperature.temperature=0.7\n"
                "  graft run model.onnx -o out.onnx --passes lrn-bias --explain lrn-bias\n"
                "  graft run models/ --out-dir small/ -j 4 --timeout 60 --report report.jsonl --resume\n",
    .most = -1,
    .has_pipeline = true,
};

static bool parse_flags(struct run_settings *s, char **arguments, graft_error **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME, toggle = G_OPTION_ARG_NONE;
    const GOptionEntry own[] = {
        {"output", 'o', 0, text, &s->output, "Write the model here; an ONNX model may replace its input", "FILE"},
        {"out-dir", 0, 0, text, &s->out_dir, "Write each model into this folder", "DIR"},
        {"external-data", 0, 0, toggle, &s->external_data, "Put the weights in a file of their own", NULL},
        {"inline-data", 0, 0, toggle, &s->inline_data, "Put the weights in the model's own file", NULL},
        {"sync", 0, 0, toggle, &s->sync, "Wait until even a new file is on disk", NULL},
        {"distinct-dims", 0, 0, toggle, &s->distinct_dims, "Pin an axis without the others of its name", NULL},
        {"verify", 0, 0, toggle, &s->verify, "Check each rewrite on seeded inputs; exit 3 if one is wrong", NULL},
        {"json", 0, 0, toggle, &s->json, "Print one JSON line for each model", NULL},
        {"report", 0, 0, text, &s->report, "Write those lines to a file, as models finish", "FILE"},
        {"files-from", 0, 0, text, &s->files_from, "Read more inputs from a file or -, one a line", "FILE"},
        {"relative-to", 0, 0, text, &s->relative_to, "Mirror the inputs' paths below this folder", "DIR"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &s->jobs, "Work on N models at once (default: 1; 0: one per core)", "N"},
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &s->timeout, "Fail a model that takes longer", "SECONDS"},
        {"memory-limit", 0, 0, text, &s->memory_text, "Fail a model that needs more, such as 512M or 2G", "SIZE"},
        {"resume", 0, 0, toggle, &s->resume, "Skip models that are done and unchanged", NULL},
        {"shard", 0, 0, text, &s->shard, "Do only part I of N, counting from 1", "I/N"},
        {"explain", 0, 0, text, &s->explain, "Say why this pass did not rewrite each near miss", "PASS"},
        {"print-after", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &s->print_after, "Print the model after this pass", "PASS"},
        {"stop-after-rewrite", 0, 0, G_OPTION_ARG_INT64, &s->stop_after, "Stop and save after N rewrites", "N"},
        {"compare", 0, 0, toggle, &s->compare, "Compare the result with the input; exit 3 if they differ", NULL},
        {0},
    };
    g_autofree GOptionEntry *flags = compare_flags(own, &s->comparing);
    return setup_parse(&s->setup, &usage, flags, arguments, error);
}

static void clear_settings(struct run_settings *s)
{
    char *texts[] = {s->output,      s->out_dir, s->files_from,  s->relative_to, s->shard,     s->report,
                     s->memory_text, s->explain, s->fingerprint, s->effect,      s->unfinished};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(s->print_after);
    compare_settings_clear(&s->comparing);
    setup_clear(&s->setup);
}

static bool check_destination(const struct run_settings *s, graft_error **error)
{
    char **models = s->setup.operands;
    guint count = g_strv_length(models);
    if (!count && !s->files_from)
        return graft_error_set(error, GRAFT_BAD_USAGE, "usage: graft run %s; see `graft run --help`", usage.operands);
    if (!s->output && !s->out_dir && count == 2)
        return graft_error_set(error, GRAFT_BAD_USAGE, "the output needs -o, as in: graft run %s -o %s", models[0],
                               models[1]);
    if (!s->output == !s->out_dir || !*(s->output ? s->output : s->out_dir))
        return graft_error_set(error, GRAFT_BAD_USAGE, "name the output with either -o FILE or --out-dir DIR");
    if (s->output && (count != 1 || s->files_from || g_file_test(models[0], G_FILE_TEST_IS_DIR)))
        return graft_error_set(error, GRAFT_BAD_USAGE, "-o takes one model; for several, or a folder, use --out-dir");
    if (s->output && (s->shard || s->relative_to))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--shard and --relative-to go with --out-dir, not -o");
    if (s->external_data && s->inline_data)
        return graft_error_set(error, GRAFT_BAD_USAGE, "choose one of --external-data and --inline-data");
    if (s->distinct_dims && s->comparing.trusts_dim_names)
        return graft_error_set(error, GRAFT_BAD_USAGE, "choose one of --distinct-dims and --trust-dim-names");
    if (s->output && s->resume && !s->report)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--resume goes by a report; with -o, add --report FILE");
    return true;
}

static bool parse_memory_limit(struct run_settings *s, graft_error **error)
{
    static const char units[] = "KMGT";
    char *end;
    double number = g_ascii_strtod(s->memory_text, &end);
    while (*end == ' ')
        end++;
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    double bytes = unit ? ldexp(number, 10 * (int)(unit - units + 1)) : number;
    bool ends_well = unit ? g_strv_contains(GRAFT_NAMES("", "B", "b", "iB"), end + 1) : !*end;
    if (!ends_well || !(bytes >= 0x1p20 && bytes <= 0x1p62))
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "--memory-limit takes a size of at least 1M, such as 512M or 2G, not '%s'",
                               s->memory_text);
    s->memory_limit = (uint64_t)bytes;
    return true;
}

static bool check_numbers(struct run_settings *s, graft_error **error)
{
    if (s->jobs < 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "-j cannot be negative");
    if (!(s->timeout >= 0 && s->timeout <= 1e9))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--timeout takes seconds, from 0 (no limit) to 1e9");
    if (s->stop_after < 0 && s->stop_after != INT64_MIN)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--stop-after-rewrite cannot be negative");
    if (s->jobs == 0)
        s->jobs = (int)g_get_num_processors();
    return !s->memory_text || parse_memory_limit(s, error);
}

static bool check_watched(const struct setup *setup, const char *flag, const char *name, graft_error **error)
{
    if (plan_runs(setup->plan, name))
        return true;
    return graft_host_pass(setup->host, name, error) &&
           graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s does not run in this pipeline; add --enable %s", flag, name,
                           name);
}

static bool check_debugging(const struct run_settings *s, graft_error **error)
{
    for (char **name = s->print_after; name && *name; name++)
        if (!check_watched(&s->setup, "--print-after", *name, error))
            return false;
    return !s->explain || check_watched(&s->setup, "--explain", s->explain, error);
}

static bool check_comparing(struct run_settings *s, graft_error **error)
{
    json_auto_t *given = compare_settings_json(&s->comparing);
    if (!s->compare && json_object_size(given))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--%s goes with --compare",
                               json_object_iter_key(json_object_iter(given)));
    return compare_settings_finish(&s->comparing, s->setup.host, error);
}

struct batch {
    const struct run_settings *settings;
    struct journal *journal;
    struct progress progress;
    graft_status status;
    graft_error **error;
};

static void show(struct batch *batch, json_t *record)
{
    if (batch->settings->json) {
        progress_erase(&batch->progress);
        print_json(json_incref(record));
        fflush(stdout);
    }
    if (batch->settings->out_dir) {
        progress_add(&batch->progress, record);
        return;
    }
    const json_t *compared = json_object_get(record, "comparison");
    if (!batch->settings->json && json_object_get(record, "after"))
        print_run_summary(record);
    if (!batch->settings->json && compared) {
        putchar('\n');
        print_comparison(compared);
    }
    if (*text_at(record, "error"))
        print_line(stderr, "graft: %s", text_at(record, "error"));
}

static bool finish_job(void *data, json_t *record, graft_status status)
{
    struct batch *batch = data;
    /* In a batch, one model of an unknown format is no mistake in the command. */
    if (status == GRAFT_BAD_USAGE && batch->settings->out_dir)
        status = GRAFT_MODEL_FAILED;
    if (status != GRAFT_OK && batch->status != GRAFT_MODEL_FAILED)
        batch->status = status;
    bool recorded = journal_add(batch->journal, record, batch->error);
    show(batch, record);
    return recorded;
}

static graft_status run_all(struct run_settings *settings, graft_error **error)
{
    g_autoptr(GPtrArray) all_jobs = list_jobs(settings, error);
    g_autoptr(GPtrArray) jobs = all_jobs ? take_shard(all_jobs, settings->shard, error) : NULL;
    if (!jobs)
        return GRAFT_BAD_USAGE;
    declare_inputs(settings, all_jobs);
    if (settings->resume || (settings->report && settings->out_dir))
        settings->fingerprint = journal_fingerprint(settings);
    struct batch batch = {.settings = settings, .progress = progress_start(settings, jobs->len), .error = error};
    json_auto_t *done = json_array();
    batch.journal = journal_open(settings, all_jobs, jobs, done, error);
    if (!batch.journal)
        return GRAFT_BAD_USAGE;
    for (size_t i = 0; i < json_array_size(done); i++)
        show(&batch, json_array_get(done, i));
    json_array_clear(done);

    declare_endangered_files(settings, all_jobs, jobs);
    int interruption = 0;
    if (history_begin(settings, jobs, error))
        interruption = pool_run(settings, jobs, job_run, finish_job, &batch);
    if (batch.status == GRAFT_OK && !interruption && !*error)
        history_finish(settings);
    journal_close(batch.journal);
    progress_erase(&batch.progress);
    if (settings->out_dir && !settings->json)
        print_batch_summary(&batch.progress);
    if (interruption) {
        fflush(stdout);
        raise(interruption);
    }
    return interruption ? GRAFT_MODEL_FAILED : batch.status;
}

int command_run(char **arguments)
{
    struct run_settings settings = {.jobs = 1, .stop_after = INT64_MIN};
    graft_error *error = NULL;
    graft_status status = GRAFT_OK;
    if (parse_flags(&settings, arguments, &error) && check_destination(&settings, &error) &&
        check_numbers(&settings, &error) && setup_plan(&settings.setup, &error) && check_debugging(&settings, &error) &&
        check_comparing(&settings, &error))
        status = run_all(&settings, &error);
    clear_settings(&settings);
    return error ? finish_with(error) : (int)status;
}
