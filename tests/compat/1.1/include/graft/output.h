/* Writing a file, or the files of a model, so that none is lost and none is more open than what it was made from.
 * graft_model_save does all of this in one call. The steps are for a program that checks a result before it counts, or
 * that writes other files than models.
 *
 *   graft_output *output = graft_output_new(host, "out.onnx", NULL, &error);
 *   output && graft_output_write_model(output, model, NULL, NULL, &error) && graft_output_publish(output, &error);
 *   graft_output_free(output);
 *
 * An output replaces the file at its path and files of the model that is there now, and no others. It replaces no file
 * that an input reads, unless it updates that very model in place.
 */
#ifndef GRAFT_OUTPUT_H
#define GRAFT_OUTPUT_H

#include <graft/base.h>

typedef struct graft_output graft_output;

/* A model whose path has this ending is read and written in the format of the suffix before it. */
#define GRAFT_REJECTED_SUFFIX ".rejected"

/* Declares a file that the program reads, so that no output replaces it. `model` is the path of the model that reads
 * it, as graft_model_load is given it, or NULL. The files of the host's pipeline, and those of a model that is
 * written, need no call. Call it before threads share the host. */
GRAFT_API void graft_host_add_input(graft_host *host, const char *path, const char *model);

/* First undoes what a killed process has left half done at `path`. `sources` ends with NULL, or is NULL: the output
 * is no more open than these files, and fails if it is one of them. The host must outlive the output. */
GRAFT_API graft_output *graft_output_new(const graft_host *host, const char *path, const char *const *sources,
                                         graft_error **error);
/* Leaves nothing of what was not published. Accepts NULL. */
GRAFT_API void graft_output_free(graft_output *output);

/* Call one of these, once. The model must outlive the output; `format` and `settings` are as for graft_model_save. */
GRAFT_API bool graft_output_write(graft_output *output, const void *bytes, size_t size, graft_error **error);
GRAFT_API bool graft_output_write_model(graft_output *output, const graft_model *model, const char *format,
                                        const char *const *settings, graft_error **error);

/* A path at which what was written can be read until it is published, or NULL. From now on other outputs to the same
 * path wait for this one. */
GRAFT_API const char *graft_output_stage(graft_output *output, graft_error **error);
/* Stages a model that was written, and loads it from those files. The caller frees it. */
GRAFT_API graft_model *graft_output_load(graft_output *output, graft_error **error);

/* Gives all the files their names. If it fails, the earlier files are as they were. */
GRAFT_API bool graft_output_publish(graft_output *output, graft_error **error);

#endif
