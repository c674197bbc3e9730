/* graft check: tries to refute passes, without a model. */
#include "tools/check/check.h"
#include "cli/cli.h"
#include "tools/common/json.h"
#include "tools/python/python.h"

static struct check_settings settings = {.instances = 1000, .seed = 1};
static gboolean json;

static const GOptionEntry flags[] = {
    {"instances", 'n', 0, G_OPTION_ARG_INT, &settings.instances,
     "Vary a pass until it has held this often (default: 1000)", "N"},
    {"seed", 0, 0, G_OPTION_ARG_INT, &settings.seed, "Draw other instances (default: 1)", "N"},
    {"jobs", 'j', 0, G_OPTION_ARG_INT, &settings.jobs, "Check this many passes at once (default: one for each core)",
     "N"},
    {"save", 0, 0, G_OPTION_ARG_FILENAME, &settings.save_folder, "Write each finding as a file of cases", "DIR"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with an entry for each pass", NULL},
    {"samples", 0, 0, G_OPTION_ARG_INT, &settings.samples, "Put this many instances that held into the JSON", "N"},
    {0},
};

static bool lies_in(const char *path, char **folders)
{
    for (; *folders; folders++) {
        g_autofree char *prefix = g_build_filename(*folders, "/", NULL);
        if (g_str_has_prefix(path, prefix))
            return true;
    }
    return false;
}

/* A check that passes must not have left out a plugin that does not load. */
static bool has_loaded_all(const graft_host *host, char **folders, graft_error **error)
{
    for (int i = 0; graft_host_warning(host, i); i++)
        if (lies_in(graft_host_warning(host, i), folders) && strstr(graft_host_warning(host, i), "not loaded"))
            return graft_error_set(error, GRAFT_BAD_USAGE, "%s", graft_host_warning(host, i));
    return true;
}

/* Someone who names only a folder of plugins means its passes, which the default pipeline would leave out. */
static bool choose_own_passes(struct setup *setup, graft_error **error)
{
    struct pipeline_flags *chosen = &setup->pipeline_flags;
    if (!setup->plugin_path || chosen->name || chosen->passes || chosen->enabled)
        return true;
    graft_host *host = python_host_new((const char *const *)setup->plugin_path, NULL, error);
    GPtrArray *names = g_ptr_array_new();
    const graft_plugin *plugin;
    const char *path;
    for (int i = 0; host && (plugin = graft_host_plugin(host, i, &path)); i++)
        for (const graft_pass *const *pass = plugin->passes; lies_in(path, setup->plugin_path) && pass && *pass; pass++)
            g_ptr_array_add(names, g_strdup((*pass)->name));
    g_ptr_array_add(names, NULL);
    chosen->passes = (char **)g_ptr_array_free(names, false);
    bool is_whole = host && has_loaded_all(host, setup->plugin_path, error);
    graft_host_free(host);
    return is_whole;
}

static void run(struct setup *setup, graft_error **error)
{
    if (settings.instances < 1 || settings.jobs < 0 || settings.samples < 0) {
        graft_error_set(error, GRAFT_BAD_USAGE, "--instances must be 1 or more, and --jobs and --samples not negative");
        return;
    }
    if (!choose_own_passes(setup, error) || !setup_plan(setup, error))
        return;
    settings.jobs = settings.jobs ? settings.jobs : (int)g_get_num_processors();
    settings.case_paths = setup->operands;
    settings.pipeline = setup->pipeline_flags.name;
    settings.parameters = setup->pipeline_flags.parameters;
    settings.prints = !json;
    json_auto_t *report = check_plan(setup->host, setup->plan, &settings, error);
    if (!report)
        return;
    if (json)
        print_json(report);
    else
        print_check_summary(report);
    if (number_at(report, "unchecked"))
        setup->status = GRAFT_MODEL_FAILED;
    if (number_at(report, "refuted"))
        setup->status = GRAFT_RESULTS_DIFFER;
}

const struct command command_check = {
    .name = "check",
    .brief = "Try to refute passes, without a model",
    .operands = "[CASE...]",
    .summary =
        "Tries each pass that `graft plan` would show on thousands of small graphs, drawn from its patterns and\n"
        "varied from its text cases. A graph on which a pass is wrong is shrunk and printed as a text case.\n"
        "With --plugin-path and no pipeline or pass named, it checks the passes in that folder.",
    .examples = "  graft check --plugin-path .\n"
                "  graft check -p pipeline.yaml --seed 2 --save found/\n"
                "  graft check --plugin-path . --passes my-pass more.case\n",
    .most = -1,
    .has_pipeline = true,
    .flags = flags,
    .run = run,
};
