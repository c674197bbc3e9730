#include "core/host/io/input-set.h"

#include <glib.h>
#include <stdint.h>
#include <sys/stat.h>

/* The kernel follows no more. */
enum { MOST_LINKS = 40 };

struct input_set {
    GHashTable *lists; /* of struct input_name, by key_of */
};

static void free_list(void *list)
{
    for (struct input_name *input = list, *next; input; input = next) {
        next = input->next;
        g_free(input->name);
        g_free(input->model);
        g_free(input);
    }
}

struct input_set *input_set_new(void)
{
    struct input_set *set = g_new(struct input_set, 1);
    set->lists = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_list);
    return set;
}

void input_set_free(struct input_set *set)
{
    if (set)
        g_hash_table_unref(set->lists);
    g_free(set);
}

/* The same for every spelling of the folder, and for every case of the name, which some file systems ignore. */
static char *key_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *lowered = g_ascii_strdown(name, -1);
    struct stat status = {0};
    stat(folder, &status);
    return g_strdup_printf("%jx:%jx/%s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, lowered);
}

static void add_name(struct input_set *set, const char *path, ino_t inode, const char *model)
{
    struct input_name *input = g_new(struct input_name, 1);
    *input = (struct input_name){.name = g_path_get_basename(path), .inode = inode, .model = g_strdup(model)};
    g_autofree char *key = key_of(path);
    struct input_name *first = g_hash_table_lookup(set->lists, key);
    if (first) {
        input->next = first->next;
        first->next = input;
    } else {
        g_hash_table_insert(set->lists, g_steal_pointer(&key), input);
    }
}

/* NULL if `path` is no symbolic link. */
static char *follow_link(const char *path)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target || g_path_is_absolute(target))
        return g_steal_pointer(&target);
    g_autofree char *folder = g_path_get_dirname(path);
    return g_build_filename(folder, target, NULL);
}

void input_set_add(struct input_set *set, const char *path, const char *model)
{
    g_autofree char *step = g_strdup(path);
    struct stat status;
    for (int links = 0; step && links <= MOST_LINKS && lstat(step, &status) == 0; links++) {
        add_name(set, step, status.st_ino, model);
        g_autofree char *link = step;
        step = S_ISLNK(status.st_mode) ? follow_link(link) : NULL;
    }
}

struct input_name *input_set_find(const struct input_set *set, const char *path, const char *except)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return NULL;
    g_autofree char *key = key_of(path);
    g_autofree char *name = g_path_get_basename(path);
    for (struct input_name *input = g_hash_table_lookup(set->lists, key); input; input = input->next) {
        bool is_excepted = except && g_strcmp0(input->model, except) == 0;
        if (!is_excepted && (input->inode == status.st_ino || g_str_equal(input->name, name)))
            return input;
    }
    return NULL;
}
