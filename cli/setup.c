/* From a command's arguments to its host and its plan. */
#include "cli/cli.h"

#include <dlfcn.h>

static const char default_pipeline[] = "simplify";

static void add_pipeline_flags(GOptionContext *context, struct setup *setup)
{
    const GOptionEntry flags[] = {
        {"pipeline", 'p', 0, G_OPTION_ARG_FILENAME, &setup->pipeline_name,
         "A shipped pipeline or a YAML file (default: simplify)", "NAME|FILE"},
        {"passes", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->passes, "Run just these passes", "A,B"},
        {"enable", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->enabled, "Add a pass to the pipeline", "PASS"},
        {"disable", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->disabled, "Leave a pass out", "PASS"},
        {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->assignments, "Set an option of a pass", "PASS.OPTION=VALUE"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->keep, "Never fold, fuse or remove this node or value",
         "NAME"},
        {"input-shape", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->input_shapes,
         "Give an input these sizes or axis names", "NAME:1,3,224,224"},
        {"inputs", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->inputs, "Cut the model so that it starts at this tensor",
         "NAME"},
        {"outputs", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->outputs, "Cut the model so that it ends at this tensor",
         "NAME"},
        {0},
    };
    g_option_context_add_main_entries(context, flags, NULL);
}

static bool check_operands(const struct setup *setup, const struct usage *usage, const char *command,
                           graft_error **error)
{
    int count = (int)g_strv_length(setup->operands);
    if (count < usage->least)
        return graft_error_set(error, GRAFT_BAD_USAGE, "usage: graft %s %s; see `graft %s --help`", command,
                               usage->operands, command);
    if (usage->most >= 0 && count > usage->most)
        return graft_error_set(error, GRAFT_BAD_USAGE, "unexpected argument '%s'; see `graft %s --help`",
                               setup->operands[usage->most], command);
    return true;
}

bool setup_parse(struct setup *setup, const struct usage *usage, const GOptionEntry *flags, char **arguments,
                 graft_error **error)
{
    gboolean help = false;
    const GOptionEntry common[] = {
        {"plugin-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->plugin_path, "Search this folder for plugins first",
         "DIR"},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &setup->operands, NULL, NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    /* GLib's own help would pass through the locale, and name the program without the command. */
    g_option_context_set_help_enabled(context, false);
    if (flags)
        g_option_context_add_main_entries(context, flags, NULL);
    if (usage->has_pipeline)
        add_pipeline_flags(context, setup);
    g_option_context_add_main_entries(context, common, NULL);

    g_auto(GStrv) unread = g_strdupv(arguments);
    g_autoptr(GError) fault = NULL;
    if (!g_option_context_parse_strv(context, &unread, &fault))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s; see `graft %s --help`", fault->message, arguments[0]);
    if (help) {
        char *text = g_option_context_get_help(context, true, NULL);
        printf("Usage:\n  graft %s [OPTION...] %s\n\n%s\n\n%sExamples:\n%s", arguments[0], usage->operands,
               usage->summary, strstr(text, "Options:"), usage->examples);
        g_free(text);
        g_option_context_free(context);
        g_strfreev(unread);
        exit(GRAFT_OK);
    }
    if (!setup->operands)
        setup->operands = g_new0(char *, 1);
    return check_operands(setup, usage, arguments[0], error);
}

char *library_folder(void)
{
    Dl_info library;
    if (!dladdr(graft_version(), &library))
        g_error("cannot find libgraft's file");
    g_autofree char *real = realpath(library.dli_fname, NULL);
    return g_path_get_dirname(real ? real : library.dli_fname);
}

bool setup_host(struct setup *setup, graft_error **error)
{
    setup->host = graft_host_new((const char *const *)setup->plugin_path, setup->pipeline, error);
    for (int i = 0; setup->host && graft_host_warning(setup->host, i); i++)
        print_line(stderr, "graft: warning: %s", graft_host_warning(setup->host, i));
    return setup->host;
}

/* A flag that names passes may be repeated, or take several with commas between them. */
static char **split_names(char **flags)
{
    g_autofree char *joined = flags ? g_strjoinv(",", flags) : g_strdup("");
    char **names = g_strsplit(joined, ",", -1);
    for (char **name = names; *name; name++)
        g_strstrip(*name);
    return names;
}

static bool read_pipeline(struct setup *setup, graft_error **error)
{
    if (setup->passes && setup->pipeline_name)
        return graft_error_set(error, GRAFT_BAD_USAGE,
                               "-p and --passes each choose all that runs; to add to a pipeline, use --enable");
    g_auto(GStrv) passes = split_names(setup->passes);
    setup->pipeline = setup->passes
                          ? graft_pipeline_of_passes((const char *const *)passes)
                          : graft_pipeline_load(setup->pipeline_name ? setup->pipeline_name : default_pipeline, error);
    if (!setup->pipeline)
        return false;
    g_auto(GStrv) enabled = split_names(setup->enabled);
    g_auto(GStrv) disabled = split_names(setup->disabled);
    for (char **name = enabled; *name; name++)
        graft_pipeline_enable(setup->pipeline, *name, true);
    for (char **name = disabled; *name; name++)
        graft_pipeline_enable(setup->pipeline, *name, false);
    for (char **assignment = setup->assignments; assignment && *assignment; assignment++)
        graft_pipeline_set(setup->pipeline, *assignment);
    for (char **name = setup->keep; name && *name; name++)
        graft_pipeline_keep(setup->pipeline, *name);
    return prepend_edits(setup, error);
}

bool setup_plan(struct setup *setup, graft_error **error)
{
    if (read_pipeline(setup, error) && setup_host(setup, error))
        setup->plan = graft_plan_new(setup->host, setup->pipeline, error);
    return setup->plan;
}

bool plan_runs(const graft_plan *plan, const char *pass)
{
    json_auto_t *description = json_loads(graft_plan_json(plan), 0, NULL);
    const json_t *stages = json_object_get(description, "stages");
    for (size_t i = 0; i < json_array_size(stages); i++) {
        const json_t *steps = json_object_get(json_array_get(stages, i), "passes");
        for (size_t k = 0; k < json_array_size(steps); k++) {
            const json_t *step = json_array_get(steps, k);
            if (g_str_equal(text_at(step, "pass"), pass) && json_is_true(json_object_get(step, "enabled")))
                return true;
        }
    }
    return false;
}

void setup_clear(struct setup *setup)
{
    graft_plan_free(setup->plan);
    graft_host_free(setup->host);
    graft_pipeline_free(setup->pipeline);
    g_strfreev(setup->outputs);
    g_strfreev(setup->inputs);
    g_strfreev(setup->input_shapes);
    g_strfreev(setup->keep);
    g_strfreev(setup->assignments);
    g_strfreev(setup->disabled);
    g_strfreev(setup->enabled);
    g_strfreev(setup->passes);
    g_free(setup->pipeline_name);
    g_strfreev(setup->plugin_path);
    g_strfreev(setup->operands);
}
