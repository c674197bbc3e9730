/* The files that a model reads from. */
#ifndef GRAFT_CORE_FILE_H
#define GRAFT_CORE_FILE_H

#include <glib.h>
#include <graft/format.h>
#include <sys/stat.h>

struct graft_file {
    struct model_files *owner;
    char *path; /* NULL for bytes that the caller lent */
    struct stat identity;
    uint64_t size;
    int descriptor;    /* -1 while closed */
    bool takes_turns;  /* with others, to be open */
    const char *bytes; /* NULL until mapped */
    struct mapping *mapping;
    GQueue pins; /* that map a part of it */
};

struct model_files {
    GHashTable *by_path;
    graft_file *taking_turn;
    uint64_t size;
    uint64_t copied_bytes; /* into tensors in memory */
    mode_t mode;           /* the permissions that all of them have */
    struct input_set *main_names, *data_names;
};

/* An empty set of files. */
struct model_files *model_files_new(void);
/* Closes the files. No tensor may refer to them any more. */
void model_files_free(struct model_files *files);
/* Ends a step that has read from the model's files, and takes its `failure`, which is NULL if it has succeeded. A file
 * that has changed is the cause of whatever went wrong, and spoils a success too. Returns whether all is well. */
bool model_end_step(const graft_model *model, graft_error *failure, graft_error **error);
/* Says that the file at `path` changed while it was read, and returns false. */
bool fail_input_changed(const char *path, graft_error **error);

/* The regular file at `path`, opened once. On failure `cause` says why, without naming the file. */
graft_file *file_open(struct model_files *files, const char *path, const char **cause);
/* A file over bytes that the caller lends. */
graft_file *file_from_bytes(struct model_files *files, const void *bytes, size_t size);

/* These set errno when they fail. A descriptor is good until that of another of the model's files is asked for. */
bool file_map(const graft_file *file);
int file_descriptor(const graft_file *file);
bool file_read(const graft_file *file, uint64_t offset, size_t size, void *buffer);

/* Whether several threads may read it at once, for as long as `model` lasts. */
bool file_is_concurrent(const graft_file *file, const graft_model *model);
/* Whether the file's path still leads to it. */
bool file_is_at_path(const graft_file *file);
/* Whether the range lies within the file, which may be NULL. */
bool file_holds(const graft_file *file, uint64_t offset, uint64_t size);

/* Where a tensor that graft_file_tensor made lies. */
struct file_range {
    const graft_file *file;
    uint64_t offset, size;
    graft_dtype dtype;
};
/* NULL for any other tensor. */
const struct file_range *tensor_file_range(const graft_tensor *tensor);

/* pin.c: gives the pins that outlast the file copies, since nothing will notice any more if it is written to. */
void file_detach_pins(graft_file *file);

/* Packs `count` elements of a type narrower than a byte in place, and returns the number of bytes. */
size_t pack_elements(graft_dtype dtype, uint8_t *elements, size_t count);

#endif
