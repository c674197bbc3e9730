/* A model in a form that an engine reads: a file, or bytes. */
#ifndef GRAFT_RUNTIMES_SOURCE_H
#define GRAFT_RUNTIMES_SOURCE_H

#include <glib.h>
#include <graft/plugin.h>

/* It has a path or bytes. Start with zeros. */
typedef struct {
    char *path;
    char *weights;   /* the second file of OpenVINO IR, if it has one */
    GString *bytes;  /* of an ONNX model */
    char *folder;    /* that holds the external data of those bytes, if they have any */
    char *temporary; /* a folder that source_clear deletes */
} model_source;

/* Deletes what was written for the engine. */
void source_clear(model_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_source, source_clear)

/* Whether a node of any of the model's graphs passes the test. */
bool has_node(const graft_model *model, bool (*test)(const graft_node *node));
/* Whether all of the model's nodes mean the same in an ONNX file. */
bool is_portable_model(const graft_model *model);
/* Whether the format of that name read the model. */
bool has_format(const graft_model *model, const char *name);

/* The model of the wanted values as ONNX, or as the IR that it was read from, with those values among its outputs.
 * Where its own file will do, that is used, which keeps graft's writer out of the check. `takes_folder` says whether
 * the engine can be told where the external data of a model in memory is. */
bool source_as_onnx(model_source *source, const graft_value *const *wanted, int count, bool takes_folder,
                    graft_error **error);
bool source_as_ir(model_source *source, const graft_value *const *wanted, int count, graft_error **error);

#endif
