#include "tools/samples/pb.h"
#include "tools/common/handles.h"

static const graft_format *find_pb_format(const graft_host *host, const char *label, graft_error **error)
{
    for (int i = 0; graft_host_plugin(host, i, NULL); i++)
        for (const graft_format *const *format = graft_host_plugin(host, i, NULL)->formats; *format; format++)
            if (g_strcmp0((*format)->tensor_suffix, ".pb") == 0)
                return *format;
    graft_error_set(error, GRAFT_BAD_USAGE, "%s: no plugin knows .pb files", label);
    return NULL;
}

graft_tensor *pb_decode(const graft_host *host, graft_string bytes, const graft_type *expected, const char *label,
                        graft_error **error)
{
    const graft_format *format = find_pb_format(host, label, error);
    return format ? format->read_tensor(host, bytes, expected, label, error) : NULL;
}

bool pb_encode(const graft_host *host, GString *bytes, const graft_tensor *tensor, const char *label,
               graft_error **error)
{
    const graft_format *format = find_pb_format(host, label, error);
    return format && format->write_tensor(tensor, append_to_string, bytes, label, error);
}
