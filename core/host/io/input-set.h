/* The names under which files are read. A rename replaces a name and not a file, so what matters for an input is its
 * own name in its folder, and that of each symbolic link on the way to it. A hard link is another name. */
#ifndef GRAFT_CORE_INPUT_SET_H
#define GRAFT_CORE_INPUT_SET_H

#include <stdbool.h>
#include <sys/types.h>

struct input_name {
    char *name;
    ino_t inode; /* that the name stood for */
    char *model; /* the path of the model that reads it, or NULL */
    struct input_name *next;
};

/* An empty set. */
struct input_set *input_set_new(void);
/* Accepts NULL. */
void input_set_free(struct input_set *set);

/* Adds the names that `path` leads through. A path that does not exist adds none. `model` may be NULL. */
void input_set_add(struct input_set *set, const char *path, const char *model);
/* An input that would change if `path` were replaced, or NULL. Those of the model `except`, if given, do not count. */
struct input_name *input_set_find(const struct input_set *set, const char *path, const char *except);

#endif
