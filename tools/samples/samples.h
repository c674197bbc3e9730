/* Sample inputs for a model: the user's files, and seeded random tensors for the rest. */
#ifndef GRAFT_TOOLS_SAMPLES_SAMPLES_H
#define GRAFT_TOOLS_SAMPLES_SAMPLES_H

#include <glib.h>
#include <graft/host.h>
#include <jansson.h>

/* Each list ends with NULL, or is NULL. Zeroed, the settings ask for random inputs of the default sizes. */
struct sample_settings {
    char *data;    /* as list_samples takes it */
    char **files;  /* as feeds_read takes them */
    char **shapes; /* INPUT=1,3,224,224 */
    char **dims;   /* AXIS=SIZE */
    char **ranges; /* INPUT=LOW,HIGH */
    gint64 seed;
};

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

/* A list with a tensor for each input of the graph, or NULL where its default serves. The caller frees it.
 * `sample` is as for feeds_read. `other_values` has by name the values of another model that will get the same inputs:
 * an extent that is fixed there is used. Each tensor is described in the array `report`. NULL with an error. */
GPtrArray *choose_inputs(const struct sample_settings *settings, const char *sample, const graft_graph *graph,
                         GHashTable *other_values, enum spread spread, json_t *report, graft_error **error);
/* Whether open axes share a name without being proven equal. If not, a spread changes nothing. */
bool has_ambiguous_axis_names(const graft_graph *graph);

#endif
