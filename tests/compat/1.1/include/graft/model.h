/* Loading and saving models, for programs that embed graft. The host must outlive its models. */
#ifndef GRAFT_MODEL_H
#define GRAFT_MODEL_H

#include <graft/graph.h>

/* `format` is a format's name, or NULL to go by the path's suffix. The model goes on reading from its files, which may
 * be replaced, also by saving the model over them. If one is written to, running and saving the model fail. So that a
 * truncated one does not end the process, the first call installs a handler that passes on every other SIGBUS. */
GRAFT_API graft_model *graft_model_load(const graft_host *host, const char *path, const char *format,
                                        graft_error **error);
/* The bytes are lent, and must outlive the model. `label` stands for the file's name in messages and, if it ends in
 * the format's suffix, in a stage's condition. */
GRAFT_API graft_model *graft_model_load_bytes(const graft_host *host, const void *bytes, size_t size, const char *label,
                                              const char *format, graft_error **error);
/* Accepts NULL. */
GRAFT_API void graft_model_free(graft_model *model);
/* Fails if one of the model's files has been written to since it was loaded. Call it before you trust what you read. */
GRAFT_API bool graft_model_check_files(const graft_model *model, graft_error **error);

/* Exporters give unrelated axes one name, so inference takes equal sizes from dataflow alone. A name counts only when
 * the user gives an axis a size: the others of its name follow. These two change that, and the last call stands. */

/* Axes of the inputs that have one name have one size. */
GRAFT_API void graft_model_trust_dim_names(graft_model *model);
/* A size that is given for one axis does not pass to the others of its name. */
GRAFT_API void graft_model_distinguish_dims(graft_model *model);
/* Whether the last of those calls was graft_model_distinguish_dims. */
GRAFT_API bool graft_model_has_distinct_dims(const graft_model *model);

/* `settings` holds keys and values in turn and ends with NULL, or is NULL. The format reads them, but for "sync", which
 * asks that even a new file is on disk before it takes its name. A file that replaces another always is.
 * output.h says which files a save may replace. */
GRAFT_API bool graft_model_save(const graft_model *model, const char *path, const char *format,
                                const char *const *settings, graft_error **error);
/* Hands the bytes to `write` piece by piece; it returns false to give up. */
GRAFT_API bool graft_model_write(const graft_model *model, const char *format, const char *const *settings,
                                 bool (*write)(const void *bytes, size_t size, void *data), void *data,
                                 graft_error **error);

/* The size of the files that the model was read from. */
GRAFT_API uint64_t graft_model_bytes_read(const graft_model *model);
/* The paths of those files and of any that passes have loaded, and of those that it was last saved to. The model's own
 * comes first. NULL past the last. */
GRAFT_API const char *graft_model_path_read(const graft_model *model, int index);
GRAFT_API const char *graft_model_path_written(const graft_model *model, int index);

#endif
