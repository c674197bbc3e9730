/* From a command's arguments to its host and its plan. */
#include "cli/cli.h"
#include "tools/common/text.h"
#include "tools/python/python.h"

static bool check_operands(char **operands, const struct command *command, graft_error **error)
{
    int count = (int)g_strv_length(operands);
    if (count < command->least)
        return graft_error_set(error, GRAFT_BAD_USAGE, "usage: graft %s %s; see `graft %s --help`", command->name,
                               command->operands, command->name);
    if (command->most >= 0 && count > command->most)
        return graft_error_set(error, GRAFT_BAD_USAGE, "unexpected argument '%s'; see `graft %s --help`",
                               operands[command->most], command->name);
    return true;
}

/* GLib takes "-j4", as Make users type it, for two flags. The caller frees the copy. */
static char **spell_out_jobs(char **arguments)
{
    char **copy = g_strdupv(arguments);
    for (char **argument = copy; *argument && !g_str_equal(*argument, "--"); argument++) {
        if (!g_str_has_prefix(*argument, "-j") || !g_ascii_isdigit((*argument)[2]))
            continue;
        g_autofree char *joined = *argument;
        *argument = g_strconcat("--jobs=", joined + 2, NULL);
    }
    return copy;
}

bool setup_parse(struct setup *setup, const struct command *command, char **arguments, graft_error **error)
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
    if (command->flags)
        g_option_context_add_main_entries(context, command->flags, NULL);
    if (command->has_comparison)
        compare_flags_add(context, &setup->compare_flags);
    if (command->has_pipeline)
        pipeline_flags_add(context, &setup->pipeline_flags);
    g_option_context_add_main_entries(context, common, NULL);

    g_auto(GStrv) unread = spell_out_jobs(arguments);
    g_autoptr(GError) fault = NULL;
    if (!g_option_context_parse_strv(context, &unread, &fault))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s; see `graft %s --help`", fault->message, command->name);
    if (help) {
        char *text = g_option_context_get_help(context, true, NULL);
        printf("Usage:\n  graft %s [OPTION...] %s\n\n%s\n\n%sExamples:\n%s", command->name, command->operands,
               command->summary, strstr(text, "Options:"), command->examples);
        g_free(text);
        g_option_context_free(context);
        g_strfreev(unread);
        exit(GRAFT_OK);
    }
    if (!setup->operands)
        setup->operands = g_new0(char *, 1);
    return check_operands(setup->operands, command, error);
}

bool setup_host(struct setup *setup, graft_error **error)
{
    setup->host = python_host_new((const char *const *)setup->plugin_path, setup->pipeline, error);
    for (int i = 0; setup->host && graft_host_warning(setup->host, i); i++)
        print_line(stderr, "graft: warning: %s", graft_host_warning(setup->host, i));
    return setup->host;
}

bool setup_pipeline(struct setup *setup, graft_error **error)
{
    setup->pipeline = pipeline_flags_load(&setup->pipeline_flags, error);
    return setup->pipeline && setup_host(setup, error);
}

bool setup_plan(struct setup *setup, graft_error **error)
{
    setup->plan = setup_pipeline(setup, error) ? graft_plan_new(setup->host, setup->pipeline, error) : NULL;
    return setup->plan != NULL;
}

void setup_clear(struct setup *setup)
{
    graft_plan_free(setup->plan);
    graft_host_free(setup->host);
    graft_pipeline_free(setup->pipeline);
}
