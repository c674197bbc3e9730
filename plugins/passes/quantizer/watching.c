#include "watching.h"
#include "plugins/passes/common/model-copy.h"

int64_t measured_sample(const graft_samples *samples, int64_t place)
{
    return place * samples->count / MIN(samples->count, MOST_MEASURED_SAMPLES);
}

static void add_outputs(struct copier *copier, graft_graph *graph)
{
    const GPtrArray *watched = copier->data;
    for (guint i = 0; i < watched->len; i++)
        graft_build_output(graph, name_in_copy(copier, watched->pdata[i]));
}

graft_model *copy_watching(graft_match *match, const GPtrArray *watched, GHashTable *copies, graft_error **error)
{
    const graft_model *model = graft_graph_model(graft_match_graph(match));
    return copy_model(&(struct copier){model, .finish = add_outputs, .data = watched, .copies = copies}, error);
}

trial *load_copy(graft_match *match, graft_model *copy, uint32_t flags, const graft_runtime **runtime,
                 graft_error **error)
{
    const graft_model *models[] = {graft_graph_model(graft_match_graph(match)), copy, NULL};
    const graft_runtime *chosen =
        copy ? graft_host_runtime(graft_model_host(copy), graft_match_samples(match)->runtime, models, error) : NULL;
    if (!chosen) {
        graft_model_free(copy);
        return NULL;
    }
    if (runtime)
        *runtime = chosen;
    graft_error *cause = NULL;
    trial *loaded = trial_new(chosen, copy, flags, &cause);
    if (!loaded)
        graft_error_set(error, GRAFT_MODEL_FAILED, "the runtime '%s' cannot load the model: %s", chosen->name,
                        graft_error_message(cause));
    graft_error_free(cause);
    return loaded;
}

graft_outcome fail_with(graft_match *match, graft_error *error)
{
    graft_fail(match, "%s", graft_error_message(error));
    graft_error_free(error);
    return GRAFT_FAILED;
}
