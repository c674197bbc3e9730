#include "engine.h"

#include <dlfcn.h>

const OrtApi *ort;
OrtEnv *ort_environment;
OrtAllocator *ort_allocator;

bool engine_check(OrtStatus *status, graft_error **error)
{
    if (!status)
        return true;
    g_autofree char *message = g_strdelimit(g_strdup(ort->GetErrorMessage(status)), "\n", ' ');
    ort->ReleaseStatus(status);
    return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", g_strstrip(message));
}

static const char *open_engine(graft_error **error)
{
    /* Some builds report their use as soon as they have an environment, before the call below could stop them. */
    g_setenv("ORT_DISABLE_TELEMETRY", "1", true);
    void *library = dlopen(ONNXRUNTIME_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    const OrtApiBase *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
    if (!get_base) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s", dlerror());
        return NULL;
    }
    const char *version = get_base()->GetVersionString();
    ort = get_base()->GetApi(ORT_API_VERSION);
    if (!ort) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "%s is version %s, older than the one that graft was built with",
                        ONNXRUNTIME_LIBRARY, version);
        return NULL;
    }
    bool ready = ORT(CreateEnv, ORT_LOGGING_LEVEL_FATAL, "graft", &ort_environment) &&
                 ORT(DisableTelemetryEvents, ort_environment) && ORT(GetAllocatorWithDefaultOptions, &ort_allocator);
    return ready ? version : NULL;
}

const char *engine_start(graft_error **error)
{
    static GMutex lock;
    static const char *version;
    g_mutex_lock(&lock);
    if (!version)
        version = open_engine(error);
    const char *started = version;
    g_mutex_unlock(&lock);
    return started;
}
