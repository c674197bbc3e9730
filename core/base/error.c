#include <glib.h>
#include <graft/base.h>

struct graft_error {
    graft_status status;
    char *message;
};

const char *graft_version(void)
{
    return PACKAGE_VERSION;
}

bool graft_error_set(graft_error **error, graft_status status, const char *format, ...)
{
    if (!error || *error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    *error = g_new(graft_error, 1);
    **error = (graft_error){status, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    return false;
}

graft_status graft_error_status(const graft_error *error)
{
    return error ? error->status : GRAFT_OK;
}

const char *graft_error_message(const graft_error *error)
{
    return error ? error->message : "";
}

void graft_error_free(graft_error *error)
{
    if (error)
        g_free(error->message);
    g_free(error);
}
