/* What every other header needs: versions, handles, small value types and errors.
 *
 * These rules hold in all of graft's headers unless one says otherwise.
 *   Ownership  A `const` pointer that a function returns is lent. graft copies what it is given.
 *   Lifetime   Handles into a model stay readable until the model is freed.
 *   Threads    One thread at a time per model. Separate models may be used at once.
 */
#ifndef GRAFT_BASE_H
#define GRAFT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GRAFT_ABI_MAJOR 1
#define GRAFT_ABI_MINOR 1

/* Limits. Input past one of them is refused. */
#define GRAFT_MAX_RANK 32
#define GRAFT_MAX_NESTING 32 /* bodies within bodies, and calls within functions */
#define GRAFT_MAX_ELEMENTS (INT64_C(1) << 48)

#ifdef __cplusplus
#define GRAFT_API extern "C" __attribute__((visibility("default")))
#else
#define GRAFT_API extern __attribute__((visibility("default")))
#endif
#define GRAFT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Before a function: compiles a hot loop once for each kind of processor, and picks one when the code is loaded. Not
 * under a sanitizer or a fuzzer, where the resolver would call out before the library is relocated. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define GRAFT_PER_CPU __attribute__((target_clones("avx2", "default")))
#else
#define GRAFT_PER_CPU
#endif

typedef struct graft_host graft_host;
typedef struct graft_pipeline graft_pipeline;
typedef struct graft_model graft_model;
typedef struct graft_graph graft_graph;
typedef struct graft_node graft_node;
typedef struct graft_value graft_value;
typedef struct graft_attr graft_attr;
typedef struct graft_type graft_type;
typedef struct graft_tensor graft_tensor;
typedef struct graft_config graft_config;
typedef struct graft_error graft_error;

/* Bytes that may hold NULs. Where graft lends one, a NUL follows the last byte. */
typedef struct graft_string {
    const char *data;
    size_t size;
} graft_string;

typedef struct graft_ints {
    const int64_t *items;
    int64_t count;
} graft_ints;

typedef struct graft_floats {
    const double *items;
    int64_t count;
} graft_floats;

/* The numbers are the exit statuses of the graft program. */
typedef enum graft_status {
    GRAFT_OK = 0,
    GRAFT_MODEL_FAILED = 1,
    GRAFT_BAD_USAGE = 2,
    GRAFT_RESULTS_DIFFER = 3,
} graft_status;

/* The library's version, such as "1.0.0". */
GRAFT_API const char *graft_version(void);

/* A function that takes `graft_error **error` sets it when it fails, unless `error` is NULL or already set.
 * The caller frees it. A message may quote a model's names, so escape it before it reaches a terminal.
 * graft_error_set returns false, for use in a return statement. */
GRAFT_API bool graft_error_set(graft_error **error, graft_status status, const char *format, ...) GRAFT_PRINTF(3, 4);
/* GRAFT_OK for NULL. */
GRAFT_API graft_status graft_error_status(const graft_error *error);
/* It lasts until the error is freed, and is "" for NULL. */
GRAFT_API const char *graft_error_message(const graft_error *error);
/* Accepts NULL. */
GRAFT_API void graft_error_free(graft_error *error);

#endif
