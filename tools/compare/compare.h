/* Running two models on the same inputs, for `graft compare` and `graft run --compare`. */
#ifndef GRAFT_TOOLS_COMPARE_COMPARE_H
#define GRAFT_TOOLS_COMPARE_COMPARE_H

#include "tools/compare/measure.h"
#include "tools/samples/samples.h"

#define REFERENCE_RUNTIME "reference"

struct compare_settings {
    struct sample_settings samples;
    struct tolerance tolerance;
    char *runtime_name;        /* NULL for the default */
    gboolean inner;            /* compare all tensors that both models name, and not only the outputs */
    gboolean trusts_dim_names; /* never give different sizes to axes of one name */
    gboolean measures_time;
};

/* Compares two models' files, and returns a new report as docs/comparing.md describes it. A difference gives both a
 * report and an error. A failure gives an error, and may give NULL. */
json_t *compare_files(const graft_host *host, const struct compare_settings *settings, const char *path_a,
                      const char *path_b, graft_error **error);
/* Prints a report on stdout, for people. */
void print_comparison(const json_t *report);

/* The same comparison in two steps, for a second model that is not in its file yet. */
typedef struct comparison comparison;

/* Runs model `a`. Of `b` it notes only the inputs and the names. `settings` and `a` must outlive the result, which the
 * caller frees. NULL with an error. */
comparison *comparison_new(const struct compare_settings *settings, const graft_model *a, const graft_model *b,
                           graft_error **error);
/* Runs `b`, which `label` names, and returns as compare_files does. */
json_t *comparison_check(comparison *self, const graft_model *b, const char *label, graft_error **error);
/* Whether the error of that call was the first model's, or that of a sample's file. */
bool comparison_first_has_failed(const comparison *self);
/* Frees the comparison with the results that it holds. */
void comparison_free(comparison *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison, comparison_free)

#endif
