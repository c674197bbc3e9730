#include "library.h"

#include <dlfcn.h>

/* Of the interface, and so of the release 1.21: the first that finds the external data of a model in memory. */
enum { OLDEST_VERSION = 21 };

struct ort ort;

bool library_check(OrtStatus *status, graft_error **error)
{
    if (!status)
        return true;
    engine_fail(ort.GetErrorMessage(status), error);
    ort.ReleaseStatus(status);
    return false;
}

#define TAKE_FROM_TABLE(place, result, name, ...) ort.name = table[place];

static const char *bind_library(void *library, graft_error **error)
{
    void *const *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    if (!get_base) {
        graft_error_set(error, GRAFT_BAD_USAGE, "the library is not ONNX Runtime (%s)", dlerror());
        return NULL;
    }
    void *const *table = get_base();
    ORT_BASE_FUNCTIONS(TAKE_FROM_TABLE)
    const char *version = ort.GetVersionString();
    table = (void *const *)ort.GetApi(OLDEST_VERSION);
    if (!table) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "ONNX Runtime %s is too old: graft needs 1.%d or later", version,
                        OLDEST_VERSION);
        return NULL;
    }
    ORT_FUNCTIONS(TAKE_FROM_TABLE)
    bool ready = ORT(CreateEnv, ORT_LOGGING_LEVEL_FATAL, "graft", &ort.environment) &&
                 ORT(DisableTelemetryEvents, ort.environment) && ORT(GetAllocatorWithDefaultOptions, &ort.allocator);
    return ready ? version : NULL;
}

const char *library_start(graft_error **error)
{
    static const struct engine engine = {
        .title = "ONNX Runtime",
        .variable = "GRAFT_ONNXRUNTIME",
        .folder = CONFIGURED_FOLDER,
        .file = "libonnxruntime.so",
        .soname = "libonnxruntime.so.1",
        .package = "onnxruntime",
        .place = "capi",
        .bind = bind_library,
    };
    /* Some builds report their use as soon as they have an environment, before a call could stop them. */
    if (g_strcmp0(g_getenv("ORT_DISABLE_TELEMETRY"), "1") != 0)
        g_setenv("ORT_DISABLE_TELEMETRY", "1", true);
    return engine_start(&engine, error);
}
