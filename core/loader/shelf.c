#include "core/loader/shelf.h"
#include "core/loader/descriptor.h"
#include "core/loader/library.h"

#include <string.h>

struct shelf {
    GMutex lock; /* for loading */
    struct arena arena;
    GPtrArray *items;
    GHashTable *by_name;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct shelved *const *)a)->name, (*(struct shelved *const *)b)->name);
}

struct shelf *shelf_new(const char *folder)
{
    struct shelf *shelf = g_new0(struct shelf, 1);
    g_mutex_init(&shelf->lock);
    shelf->items = g_ptr_array_new();
    shelf->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GDir) files = folder ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *file; files && (file = g_dir_read_name(files));) {
        if (file[0] == '.' || !g_str_has_suffix(file, ".so"))
            continue;
        struct shelved *item = ARENA_NEW(&shelf->arena, struct shelved, 1);
        item->name = arena_copy(&shelf->arena, file, strlen(file) - strlen(".so"));
        item->offer.path = arena_printf(&shelf->arena, "%s/%s", folder, file);
        g_ptr_array_add(shelf->items, item);
        g_hash_table_insert(shelf->by_name, (char *)item->name, item);
    }
    g_ptr_array_sort(shelf->items, compare_names);
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    g_hash_table_unref(shelf->by_name);
    g_ptr_array_unref(shelf->items);
    arena_clear(&shelf->arena);
    g_mutex_clear(&shelf->lock);
    g_free(shelf);
}

struct shelved *shelf_item(const struct shelf *shelf, int index)
{
    return (guint)index < shelf->items->len ? shelf->items->pdata[index] : NULL;
}

struct shelved *shelf_find(const struct shelf *shelf, const char *name)
{
    return g_hash_table_lookup(shelf->by_name, name);
}

static bool defines_only(const graft_plugin *plugin, const char *name)
{
    return plugin->passes[0] && g_str_equal(plugin->passes[0]->name, name) && !plugin->passes[1] &&
           !plugin->opsets[0] && !plugin->formats[0] && !plugin->providers[0] && !plugin->runtimes[0];
}

static void load(struct shelf *shelf, struct shelved *item)
{
    graft_error *error = NULL;
    const graft_plugin *given = library_open(item->offer.path, &error);
    const graft_plugin *plugin = given ? copy_plugin(&shelf->arena, given, &error) : NULL;
    if (plugin && defines_only(plugin, item->name)) {
        item->offer.plugin = plugin;
        item->offer.descriptor = plugin->passes[0];
        return;
    }
    graft_error_set(&error, GRAFT_BAD_USAGE, "in this folder it must define the pass '%s' and nothing else",
                    item->name);
    item->failure = arena_printf(&shelf->arena, "%s: not loaded: %s", item->offer.path, graft_error_message(error));
    graft_error_free(error);
}

const struct offer *shelf_load(struct shelf *shelf, struct shelved *item)
{
    if (!item)
        return NULL;
    g_mutex_lock(&shelf->lock);
    if (!item->offer.plugin && !item->failure)
        load(shelf, item);
    g_mutex_unlock(&shelf->lock);
    return item->failure ? NULL : &item->offer;
}
