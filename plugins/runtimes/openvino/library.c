/* OpenVINO's library has no telemetry to turn off: that is a part of its Python tools, which graft does not start. */
#include "library.h"

#include <dlfcn.h>

/* Earlier releases number the element types differently. */
static const char oldest_version[] = "2025.1";

struct ov ov;

/* Its messages pass through several layers, each of which adds a line with its place in OpenVINO's source. */
bool library_check(ov_status_e status, graft_error **error)
{
    if (!status)
        return true;
    /* This status leaves the message of an earlier failure. */
    const char *message = status == INVALID_C_PARAM ? NULL : ov.get_last_err_msg();
    g_auto(GStrv) lines = g_strsplit(message ? message : "", "\n", -1);
    ov.free(message);
    g_autoptr(GString) cause = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        bool is_place = g_str_has_prefix(*line, "Exception from ") || g_str_has_prefix(*line, "Check '");
        if (*g_strstrip(*line) && !(is_place && g_str_has_suffix(*line, ":")))
            g_string_append_printf(cause, "%s ", *line);
    }
    if (!cause->len)
        g_string_printf(cause, "it fails with the status %d", status);
    return engine_fail(cause->str, error);
}

static void *find_function(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function && !*missing)
        *missing = name;
    return function;
}

#define FIND_FUNCTION(result, name, ...) ov.name = find_function(library, "ov_" #name, &missing);

static const char *bind_library(void *library, graft_error **error)
{
    const char *missing = NULL;
    OV_FUNCTIONS(FIND_FUNCTION)
    if (missing) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "the library lacks %s, so it is not OpenVINO's libopenvino_c",
                        missing);
        return NULL;
    }
    static ov_version_t version;
    if (!OV(get_openvino_version, &version))
        return NULL;
    if (strverscmp(version.buildNumber, oldest_version) < 0) {
        graft_error_set(error, GRAFT_MODEL_FAILED, "OpenVINO %s is too old: graft needs %s or later",
                        version.buildNumber, oldest_version);
        return NULL;
    }
    /* What follows the release is the number of the build, and its commit. */
    return OV(core_create, &ov.core) ? g_strndup(version.buildNumber, strcspn(version.buildNumber, "-")) : NULL;
}

const char *library_start(graft_error **error)
{
    static const struct engine engine = {
        .title = "OpenVINO",
        .variable = "GRAFT_OPENVINO",
        .folder = CONFIGURED_FOLDER,
        .file = "libopenvino_c.so",
        .package = "openvino",
        .place = "libs",
        .bind = bind_library,
    };
    return engine_start(&engine, error);
}
