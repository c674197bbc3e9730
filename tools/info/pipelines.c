/* The pipelines that are installed with graft. */
#include "tools/common/files.h"
#include "tools/common/table.h"
#include "tools/info/info.h"

static const char suffix[] = ".yaml";

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_names(const char *folder, GError **fault)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, fault);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (!listing)
        return names;
    for (const char *file = g_dir_read_name(listing); file; file = g_dir_read_name(listing))
        if (g_str_has_suffix(file, suffix))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(suffix)));
    g_ptr_array_sort(names, by_text);
    return names;
}

/* A pipeline's summary is the comment on its first line. */
static void add_pipeline(struct table *table, const char *folder, const char *name, GError **fault)
{
    g_autofree char *path = g_strconcat(folder, "/", name, suffix, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, fault))
        return;
    text[strcspn(text, "\n")] = '\0';
    table_add(table, name, text[0] == '#' ? g_strstrip(text + 1) : "", NULL);
}

bool print_pipelines(graft_error **error)
{
    g_autofree char *libdir = library_folder();
    g_autofree char *folder = g_strdup_printf("%s/graft-%d/pipelines", libdir, GRAFT_ABI_MAJOR);
    g_autoptr(GError) fault = NULL;
    g_autoptr(GPtrArray) names = list_names(folder, &fault);
    struct table *table = table_new("ll");
    for (guint i = 0; i < names->len && !fault; i++)
        add_pipeline(table, folder, names->pdata[i], &fault);
    table_print(table, "");
    return !fault || graft_error_set(error, GRAFT_MODEL_FAILED, "%s", fault->message);
}
