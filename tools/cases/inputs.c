/* The inputs of text cases, for a tool that varies them. */
#include "tools/cases/cases.h"
#include "tools/cases/private.h"

/* The position of the pass among the case's, or -1. A pipeline is taken to have it. */
static int position_of(const struct case_settings *settings, const char *pass)
{
    g_auto(GStrv) names = g_strsplit(settings->passes ? settings->passes : pass, ",", -1);
    for (int i = 0; names[i]; i++)
        if (g_str_equal(g_strstrip(names[i]), pass))
            return i;
    return -1;
}

static char **sets_for(const struct case_settings *settings, const char *pass)
{
    GPtrArray *sets = g_ptr_array_new();
    g_autofree char *prefix = g_strconcat(pass, ".", NULL);
    for (guint i = 0; i < settings->sets->len; i++) {
        const char *set = settings->sets->pdata[i];
        if (g_str_has_prefix(set, prefix))
            g_ptr_array_add(sets, g_strdup(set));
        else if (set[strcspn(set, ".=")] != '.' && settings->passes && position_of(settings, pass) == 0)
            g_ptr_array_add(sets, g_strconcat(prefix, set, NULL));
    }
    g_ptr_array_add(sets, NULL);
    return (char **)g_ptr_array_free(sets, false);
}

static void free_input(void *data)
{
    struct case_input *input = data;
    g_free(input->text);
    g_strfreev(input->sets);
    g_free(input);
}

GPtrArray *read_case_inputs(const char *path, const char *pass, graft_error **error)
{
    struct case_file *file = case_file_load(path, error);
    if (!file)
        return NULL;
    GPtrArray *inputs = g_ptr_array_new_with_free_func(free_input);
    for (guint i = 0; i < file->cases->len; i++) {
        const struct text_case *text_case = file->cases->pdata[i];
        if (position_of(&text_case->settings, pass) < 0)
            continue;
        struct case_input input = {case_input_text(text_case), sets_for(&text_case->settings, pass),
                                   text_case->settings.trusts_dim_names, text_case->outcome == CASE_EXPECT};
        g_ptr_array_add(inputs, g_memdup2(&input, sizeof input));
    }
    case_file_free(file);
    return inputs;
}
