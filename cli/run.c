/* graft run: rewriting one model or many. */
#include "cli/cli.h"
#include "tools/batch/batch.h"
#include "tools/common/plans.h"
#include "tools/samples/feeds.h"

#include <math.h>

#define TEXT G_OPTION_ARG_FILENAME
#define TOGGLE G_OPTION_ARG_NONE

static struct batch_settings settings = {.jobs = 1, .stop_after = INT64_MIN};

static const GOptionEntry flags[] = {
    {"output", 'o', 0, TEXT, &settings.output, "Write the model here; an ONNX model may replace its input", "FILE"},
    {"out-dir", 0, 0, TEXT, &settings.out_dir, "Write each model into this folder", "DIR"},
    {"external-data", 0, 0, TOGGLE, &settings.external_data, "Put the weights in a file of their own", NULL},
    {"inline-data", 0, 0, TOGGLE, &settings.inline_data, "Put the weights in the model's own file", NULL},
    {"sync", 0, 0, TOGGLE, &settings.sync, "Wait until even a new file is on disk", NULL},
    {"distinct-dims", 0, 0, TOGGLE, &settings.distinct_dims, "Pin an axis without the others of its name", NULL},
    {"verify", 0, 0, TOGGLE, &settings.verify, "Check each rewrite on seeded inputs; exit 3 if one is wrong", NULL},
    {"json", 0, 0, TOGGLE, &settings.json, "Print one JSON line for each model", NULL},
    {"report", 0, 0, TEXT, &settings.report, "Write those lines to a file, as models finish", "FILE"},
    {"files-from", 0, 0, TEXT, &settings.files_from, "Read more inputs from a file or -, one a line", "FILE"},
    {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.excluded, "Leave out the files and folders that match",
     "GLOB"},
    {"depfile", 0, 0, TEXT, &settings.depfile, "List for Make or Ninja what each result depends on", "FILE"},
    {"depfile-target", 0, 0, TEXT, &settings.depfile_target, "List it all for this one target, such as a stamp file",
     "FILE"},
    {"relative-to", 0, 0, TEXT, &settings.relative_to, "Mirror the inputs' paths below this folder", "DIR"},
    {"jobs", 'j', 0, G_OPTION_ARG_INT, &settings.jobs, "Work on N models at once (default: 1; 0: one per core)", "N"},
    {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &settings.timeout, "Fail a model that takes longer", "SECONDS"},
    {"memory-limit", 0, 0, TEXT, &settings.memory_limit_text, "Fail a model that needs more, such as 512M or 2G",
     "SIZE"},
    {"resume", 0, 0, TOGGLE, &settings.resume, "Skip models that are done and unchanged", NULL},
    {"shard", 0, 0, TEXT, &settings.shard, "Do only part I of N, counting from 1", "I/N"},
    {"explain", 0, 0, TEXT, &settings.explain, "Say why this pass did not rewrite each near miss", "PASS"},
    {"print-after", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.print_after, "Print the model after this pass",
     "PASS"},
    {"stop-after-rewrite", 0, 0, G_OPTION_ARG_INT64, &settings.stop_after, "Stop and save after N rewrites", "N"},
    {"compare", 0, 0, TOGGLE, &settings.compare, "Compare the result with the input; exit 3 if they differ", NULL},
    {0},
};

static bool check_destination(graft_error **error)
{
    char **models = settings.models;
    guint count = g_strv_length(models);
    if (!count && !settings.files_from)
        return graft_error_set(error, GRAFT_BAD_USAGE, "usage: graft run %s; see `graft run --help`",
                               command_run.operands);
    if (!settings.output && !settings.out_dir && count == 2)
        return graft_error_set(error, GRAFT_BAD_USAGE, "the output needs -o, as in: graft run %s -o %s", models[0],
                               models[1]);
    if (!settings.output == !settings.out_dir || !*(settings.output ? settings.output : settings.out_dir))
        return graft_error_set(error, GRAFT_BAD_USAGE, "name the output with either -o FILE or --out-dir DIR");
    if (settings.output && (count != 1 || settings.files_from || g_file_test(models[0], G_FILE_TEST_IS_DIR)))
        return graft_error_set(error, GRAFT_BAD_USAGE, "-o takes one model; for several, or a folder, use --out-dir");
    if (settings.output && (settings.shard || settings.relative_to))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--shard and --relative-to go with --out-dir, not -o");
    if (settings.output && settings.excluded)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--exclude goes with --out-dir, not -o");
    if (settings.depfile_target && !settings.depfile)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--depfile-target goes with --depfile");
    if (settings.external_data && settings.inline_data)
        return graft_error_set(error, GRAFT_BAD_USAGE, "choose one of --external-data and --inline-data");
    if (settings.distinct_dims && settings.comparing.trusts_dim_names)
        return graft_error_set(error, GRAFT_BAD_USAGE, "choose one of --distinct-dims and --trust-dim-names");
    if (settings.output && settings.resume && !settings.report)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--resume goes by a report; with -o, add --report FILE");
    return true;
}

static bool parse_memory_limit(graft_error **error)
{
    static const char units[] = "KMGT";
    char *end;
    double number = g_ascii_strtod(settings.memory_limit_text, &end);
    while (*end == ' ')
        end++;
    const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    double bytes = unit ? ldexp(number, 10 * (int)(unit - units + 1)) : number;
    bool ends_well = unit ? g_strv_contains(GRAFT_NAMES("", "B", "b", "iB"), end + 1) : !*end;
    if (!ends_well || !(bytes >= 0x1p20 && bytes <= 0x1p62))
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "--memory-limit takes a size of at least 1M, such as 512M or 2G, not '%s'",
                               settings.memory_limit_text);
    settings.memory_limit = (uint64_t)bytes;
    return true;
}

static bool check_numbers(graft_error **error)
{
    if (settings.jobs < 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "-j cannot be negative");
    if (!(settings.timeout >= 0 && settings.timeout <= 1e9))
        return graft_error_set(error, GRAFT_BAD_USAGE, "--timeout takes seconds, from 0 (no limit) to 1e9");
    if (settings.stop_after < 0 && settings.stop_after != INT64_MIN)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--stop-after-rewrite cannot be negative");
    if (settings.jobs == 0)
        settings.jobs = (int)g_get_num_processors();
    return !settings.memory_limit_text || parse_memory_limit(error);
}

static bool check_watched(const char *flag, const char *name, graft_error **error)
{
    if (!batch_plan(&settings, error))
        return false;
    if (plan_runs(settings.plan, name))
        return true;
    if (!graft_host_pass(settings.host, name, error))
        return false;
    return graft_error_set(error, GRAFT_BAD_USAGE, "%s: %s does not run in this pipeline; add --enable %s", flag, name,
                           name);
}

static bool check_debugging(graft_error **error)
{
    for (char **name = settings.print_after; name && *name; name++)
        if (!check_watched("--print-after", *name, error))
            return false;
    return !settings.explain || check_watched("--explain", settings.explain, error);
}

static bool check_comparing(struct compare_flags *comparing, graft_error **error)
{
    const char *given = compare_flags_first_given(comparing);
    if (given && !settings.compare)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--%s goes with --compare", given);
    if (!compare_flags_finish(comparing, settings.host, error))
        return false;
    settings.comparing = comparing->settings;
    /* Samples that all models share are looked for once. */
    const char *data = comparing->settings.samples.data;
    if (!data || strchr(data, '{'))
        return true;
    g_autoptr(GPtrArray) samples = list_samples(data, NULL, error);
    return samples;
}

static void run(struct setup *setup, graft_error **error)
{
    settings.models = setup->operands;
    settings.input_shapes = setup->pipeline_flags.input_shapes;
    setup->pipeline_flags.is_for_batch = settings.out_dir != NULL;
    settings.comparing.trusts_dim_names = setup->compare_flags.settings.trusts_dim_names;
    if (!check_destination(error) || !check_numbers(error) || !setup_pipeline(setup, error))
        return;
    settings.host = setup->host;
    settings.pipeline = setup->pipeline;
    if (check_debugging(error) && check_comparing(&setup->compare_flags, error))
        setup->status = batch_run(&settings, error);
    setup->plan = settings.plan;
}

const struct command command_run = {
    .name = "run",
    .brief = "Rewrite models with a pipeline",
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
    .flags = flags,
    .has_comparison = true,
    .run = run,
};
