/* Running two models on the same inputs, for `graft compare` and `graft run --compare`. */
#ifndef GRAFT_CLI_COMPARE_H
#define GRAFT_CLI_COMPARE_H

#include "cli/cli.h"
#include "tools/samples/tensor-file.h"

/* Start with {0}. */
struct compare_settings {
    char **inputs, **shapes, **dims, **ranges;
    char *runtime_name, *atol_text, *rtol_text;
    gint64 seed;
    gboolean inner;
    gboolean trusts_dim_names; /* of `graft run` too, with or without --compare */

    double atol, rtol; /* NaN where the default holds */
};

/* compare-settings.c */

/* A command's own flags, followed by those of a comparison. The caller frees the list. */
GOptionEntry *compare_flags(const GOptionEntry *own, struct compare_settings *settings);
/* Reads the numbers, and checks the runtime's name. */
bool compare_settings_finish(struct compare_settings *settings, const graft_host *host, graft_error **error);
/* The flags that were given, and nothing else. */
json_t *compare_settings_json(const struct compare_settings *settings);
void compare_settings_clear(struct compare_settings *settings);

extern const graft_runtime reference_runtime;
/* The one of that name, or with NULL the first on the plugin path that accepts both models, else the reference. */
const graft_runtime *choose_runtime(const graft_host *host, const char *name, const graft_model *a,
                                    const graft_model *b, graft_error **error);

/* compare-run.c */

/* Runs model `a`. Of `b` it notes only the inputs and the names, so `b` need not be in its file yet. */
struct comparison *comparison_new(const struct compare_settings *settings, const graft_host *host, const graft_model *a,
                                  const graft_model *b, graft_error **error);
/* Runs `b` and returns the report, or NULL. A difference gives both a report and an error. `label` names `b`. */
json_t *comparison_check(const struct comparison *self, const graft_model *b, const char *label, graft_error **error);
void comparison_free(struct comparison *self);
typedef struct comparison comparison;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison, comparison_free)

/* compare-inputs.c */

/* How the open axes that share a name get their sizes. */
enum spread {
    SPREAD_NONE,
    SPREAD_WITHIN_INPUTS, /* they differ within each input, and agree between inputs */
    SPREAD_RISING,
    SPREAD_FALLING,
    SPREAD_RISING_IN_ONE_BATCH, /* first axes agree */
    SPREAD_FALLING_IN_ONE_BATCH,
    SPREAD_FIRST_IS_ONE, /* these two broadcast */
    SPREAD_OTHERS_ARE_ONE,
    SPREAD_COUNT,
};

/* A tensor for each input of `a`, from a file or at random, or NULL where its default serves.
 * `named` has the values of the other model by name. Each tensor is described in `report`. */
GPtrArray *choose_inputs(const struct compare_settings *settings, const graft_host *host, const graft_graph *a,
                         GHashTable *named, enum spread spread, json_t *report, graft_error **error);
/* Whether open axes share a name without being proven equal. If not, a spread changes nothing. */
bool has_namesakes(const graft_graph *graph);

/* compare-measure.c */

/* The names of the main graph's values that are computed in a float narrower than 32 bits, or from such a value.
 * The caller frees the set. */
GHashTable *find_coarse_values(const graft_model *model);
/* How far `b` is from `a`. Either may be NULL, for an output that a model lacks. `coarse_models` says how many of the
 * two models compute the value coarsely. */
json_t *measure_difference(const struct compare_settings *settings, const graft_tensor *a, const graft_tensor *b,
                           int coarse_models);

/* compare.c */
void print_comparison(const json_t *report);

#endif
