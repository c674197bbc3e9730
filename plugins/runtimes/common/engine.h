/* What the runtimes share in calling an engine: opening its library, and its layout of tensors. */
#ifndef GRAFT_RUNTIMES_ENGINE_H
#define GRAFT_RUNTIMES_ENGINE_H

#include <glib.h>
#include <graft/plugin.h>

struct engine {
    const char *title;    /* for messages */
    const char *variable; /* of the environment, which may name the library */
    const char *folder;   /* that was given to configure, or "" */
    const char *file;     /* the library's name without a version, such as "libonnxruntime.so" */
    const char *soname;   /* optional; the name with a version, if all releases share one */
    const char *package;  /* that pip has it in */
    const char *place;    /* of the library, within that package's folder */
    /* Looks up the library's functions, and returns its version. NULL with an error. */
    const char *(*bind)(void *library, graft_error **error);
};

/* A runtime's `start`: opens and binds the library, once. The error says how to install it, and is
 * GRAFT_BAD_USAGE if the variable names what cannot be loaded. */
const char *engine_start(const struct engine *engine, graft_error **error);
/* Sets the error to an engine's message, on one line. Returns false. */
bool engine_fail(const char *message, graft_error **error);

/* The one runtime of the plugin, which has sessions. */
extern const graft_runtime bundled_runtime;
/* Its `evaluate`: a session of one run. */
bool evaluate_once(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                   const graft_value *const *wanted, graft_tensor **results, int wanted_count, graft_error **error);

/* An element type, and the engine's number for it. A table ends with GRAFT_UNTYPED. */
struct element_type {
    graft_dtype dtype;
    unsigned code;
};

/* The table's row for a type, or for a number. NULL with an error. */
const struct element_type *element_type_by_dtype(const struct element_type *table, graft_dtype dtype,
                                                 graft_error **error);
const struct element_type *element_type_by_code(const struct element_type *table, unsigned code, graft_error **error);

/* Copies the numbers of a tensor into an engine's buffer, packed as in a file. */
bool pack_elements(const graft_tensor *tensor, void *buffer, graft_error **error);
/* A copy of such a buffer, which the caller releases. NULL with an error. */
graft_tensor *unpack_elements(graft_dtype dtype, graft_ints shape, size_t count, const void *buffer,
                              graft_error **error);
/* Releases the first `count` results of a run that has failed. Returns false. */
bool drop_results(graft_tensor **results, int count);

#endif
