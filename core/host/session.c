/* Choosing a runtime, and running models on one whichever callbacks it has. */
#include "core/host/host.h"
#include "core/ir/graph/model.h"

#include <graft/eval.h>

static const char *start_reference(graft_error **error G_GNUC_UNUSED)
{
    return graft_version();
}

static const graft_runtime reference = {
    .size = sizeof reference, .name = "reference", .start = start_reference, .evaluate = graft_evaluate};

const graft_host *graft_model_host(const graft_model *model)
{
    return model->host;
}

/* In the order of preference. */
static GPtrArray *list_runtimes(const graft_host *host)
{
    GPtrArray *runtimes = g_ptr_array_new();
    const graft_plugin *plugin;
    for (int i = 0; (plugin = graft_host_plugin(host, i, NULL)); i++)
        for (const graft_runtime *const *runtime = plugin->runtimes; runtime && *runtime; runtime++)
            g_ptr_array_add(runtimes, (void *)*runtime);
    g_ptr_array_add(runtimes, (void *)&reference);
    return runtimes;
}

static bool accepts(const graft_runtime *runtime, const graft_model *const *models)
{
    for (; runtime->accepts && models && *models; models++)
        if (!runtime->accepts(*models))
            return false;
    return true;
}

static bool may_be_default(const graft_runtime *runtime, const graft_model *const *models)
{
    if ((runtime->flags & GRAFT_RUNTIME_ON_REQUEST) || !accepts(runtime, models))
        return false;
    if (!(runtime->flags & GRAFT_RUNTIME_OPTIONAL))
        return true;
    graft_error *cause = NULL;
    bool is_wanted = runtime->start(&cause) || (cause && graft_error_status(cause) == GRAFT_BAD_USAGE);
    graft_error_free(cause);
    return is_wanted;
}

const graft_runtime *graft_host_runtime(const graft_host *host, const char *name, const graft_model *const *models,
                                        graft_error **error)
{
    g_autoptr(GPtrArray) runtimes = list_runtimes(host);
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < runtimes->len; i++) {
        const graft_runtime *runtime = runtimes->pdata[i];
        g_string_append_printf(known, "%s%s", i ? ", " : "", runtime->name);
        if (!name && may_be_default(runtime, models))
            return runtime;
        if (g_strcmp0(runtime->name, name) != 0)
            continue;
        if (accepts(runtime, models))
            return runtime;
        graft_error_set(error, GRAFT_BAD_USAGE, "the runtime '%s' does not run this kind of model", name);
        return NULL;
    }
    graft_error_set(error, GRAFT_BAD_USAGE, "unknown runtime '%s': this graft has only %s", name, known->str);
    return NULL;
}

struct graft_session {
    const graft_runtime *runtime;
    const graft_value **given, **wanted;
    int given_count, wanted_count;
    void *loaded; /* NULL for a runtime that has only `evaluate` */
};

/* For a callback that has failed. Its own error, if it has set one, stands. */
static bool fail(graft_error **error)
{
    return graft_error_set(error, GRAFT_MODEL_FAILED, "it gives no reason");
}

graft_session *graft_session_new(const graft_runtime *runtime, const graft_value *const *given, int given_count,
                                 const graft_value *const *wanted, int wanted_count, uint32_t flags,
                                 graft_error **error)
{
    if (given_count < 0 || wanted_count < 1) {
        graft_error_set(error, GRAFT_BAD_USAGE, "a session needs a value to compute");
        return NULL;
    }
    graft_session *session = g_new(graft_session, 1);
    *session = (graft_session){
        .runtime = runtime,
        .given = g_memdup2(given, (size_t)given_count * sizeof *given),
        .wanted = g_memdup2(wanted, (size_t)wanted_count * sizeof *wanted),
        .given_count = given_count,
        .wanted_count = wanted_count,
    };
    bool is_started = runtime->start(error);
    if (is_started && runtime->open)
        session->loaded = runtime->open(session->given, given_count, session->wanted, wanted_count, flags, error);
    if (is_started && (session->loaded || !runtime->open))
        return session;
    graft_session_free(session);
    fail(error);
    return NULL;
}

bool graft_session_run(graft_session *session, const graft_tensor *const *tensors, graft_tensor **results,
                       graft_error **error)
{
    const graft_runtime *runtime = session->runtime;
    bool has_run = session->loaded ? runtime->run(session->loaded, tensors, results, error)
                                   : runtime->evaluate(session->given, tensors, session->given_count, session->wanted,
                                                       results, session->wanted_count, error);
    return has_run || fail(error);
}

void graft_session_free(graft_session *session)
{
    if (!session)
        return;
    if (session->loaded)
        session->runtime->close(session->loaded);
    g_free((void *)session->given);
    g_free((void *)session->wanted);
    g_free(session);
}
