/* The files that are not models. */
#ifndef GRAFT_TOOLS_COMMON_FILES_H
#define GRAFT_TOOLS_COMMON_FILES_H

#include <glib.h>
#include <graft/model.h>
#include <sys/stat.h>

/* The file that libgraft was loaded from. */
const char *library_path(void);
/* The folder that holds libgraft, beside which the rest of graft is installed. The caller frees it. */
char *library_folder(void);
/* Whether the two describe one file. */
bool is_same_inode(const struct stat *a, const struct stat *b);
/* Appends the paths of the model's files, which it lends. Accepts NULL. */
void add_model_paths(GPtrArray *paths, const graft_model *model);
/* Writes and publishes one output. `sources` is as for graft_output_new. */
bool write_file(const graft_host *host, const char *path, const char *const *sources, graft_string bytes,
                graft_error **error);

#endif
