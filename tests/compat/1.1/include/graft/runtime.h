/* Runtimes: engines that run whole models, for comparing two or for measuring one on samples. A plugin defines one with
 * the descriptor, and programs and passes use any through sessions. Plugins are loaded at every start, so a runtime
 * opens a large library only in `start`. */
#ifndef GRAFT_RUNTIME_H
#define GRAFT_RUNTIME_H

#include <graft/match.h>

enum {
    /* It runs a model as it stands, and with GRAFT_SESSION_OPTIMIZED after rewrites of its own. */
    GRAFT_RUNTIME_OPTIMIZES = 1 << 0,
    /* Its engine need not be installed. It is the default only where it starts, or where `start` fails with
     * GRAFT_BAD_USAGE, so that a mistake in the user's settings is reported. */
    GRAFT_RUNTIME_OPTIONAL = 1 << 1,
    /* It is never the default. */
    GRAFT_RUNTIME_ON_REQUEST = 1 << 2,
    /* Several threads may run one session at once, on tensors that no model has lent. */
    GRAFT_RUNTIME_CONCURRENT = 1 << 3,
    /* On inputs whose shapes do not suit each other it may crash, or give wrong results from then on, and not fail. */
    GRAFT_RUNTIME_TRUSTS_INPUTS = 1 << 4,
};

enum {
    /* Load the model as the engine's users do: with its optimiser on. */
    GRAFT_SESSION_OPTIMIZED = 1 << 0,
    /* With that: if the engine can, it keeps sums of 8-bit products from saturating, at a cost in speed. */
    GRAFT_SESSION_UNSATURATED = 1 << 1,
};

typedef struct graft_runtime {
    uint32_t size; /* sizeof(graft_runtime) */
    uint32_t flags;
    const char *name;
    /* Optional. Whether the model is of a kind that it runs. It must not need `start`. */
    bool (*accepts)(const graft_model *model);
    /* Is called before a model runs, maybe more than once. Returns the engine's version, or NULL with an error. */
    const char *(*start)(graft_error **error);
    /* As graft_evaluate. The given values are inputs of the main graph, and the wanted ones, at least one, are any
     * values of that graph, each once. Random ops that have no seed should draw the same numbers in every model. */
    bool (*evaluate)(const graft_value *const *given, const graft_tensor *const *tensors, int given_count,
                     const graft_value *const *wanted, graft_tensor **results, int wanted_count, graft_error **error);

    /* Optional, and all three or none: `evaluate` in steps. `open` loads the model, with GRAFT_SESSION_ flags, and
     * returns what the other two are given, or NULL with an error. Its lists last until `close`. A run leaves no state
     * for the next. */
    void *(*open)(const graft_value *const *given, int given_count, const graft_value *const *wanted, int wanted_count,
                  uint32_t flags, graft_error **error);
    bool (*run)(void *loaded, const graft_tensor *const *tensors, graft_tensor **results, graft_error **error);
    void (*close)(void *loaded);
} graft_runtime;

/* Running models */

/* The host that loaded or built the model. */
GRAFT_API const graft_host *graft_model_host(const graft_model *model);
/* The runtime of that name, if it accepts `models`, a list that ends with NULL or is NULL. Without a name it is the
 * default: the first on the plugin path that accepts them, and else "reference", which is graft_evaluate.
 * NULL with an error. */
GRAFT_API const graft_runtime *graft_host_runtime(const graft_host *host, const char *name,
                                                  const graft_model *const *models, graft_error **error);

/* A model that is loaded once and run many times. */
typedef struct graft_session graft_session;

/* Starts the runtime and loads the model of these values, which are as for `evaluate`. The model must outlive the
 * session, and must not change while it is still run. NULL with an error. */
GRAFT_API graft_session *graft_session_new(const graft_runtime *runtime, const graft_value *const *given,
                                           int given_count, const graft_value *const *wanted, int wanted_count,
                                           uint32_t flags, graft_error **error);
/* From a tensor for each given value, fills `results` with one for each wanted value. The caller releases them. */
GRAFT_API bool graft_session_run(graft_session *session, const graft_tensor *const *tensors, graft_tensor **results,
                                 graft_error **error);
/* Accepts NULL. */
GRAFT_API void graft_session_free(graft_session *session);

/* Samples */

/* The inputs that a user has given for passes to measure the model on. They are read one at a time. */
typedef struct graft_samples {
    uint32_t size; /* sizeof(graft_samples) */
    uint32_t flags;
    int64_t count; /* at least 1 */
    /* For messages, such as the path of the sample's file. */
    const char *(*name)(void *data, int64_t index);
    /* Fills `tensors` with one for each input of the main graph, of its type, or NULL where the input has a default or
     * is unused. The caller releases them. The error names the sample. */
    bool (*read)(void *data, int64_t index, const graft_graph *graph, graft_tensor **tensors, graft_error **error);
    void *data;
    const char *runtime; /* the name of the one that the user has chosen to run them on, or NULL */
} graft_samples;

/* The samples of the run, or NULL if it has none: see graft_run_samples. */
GRAFT_API const graft_samples *graft_match_samples(const graft_match *match);

#endif
