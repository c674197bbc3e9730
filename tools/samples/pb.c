/* Tensor files that a format plugin reads and writes, such as ONNX's .pb. */
#include "tools/samples/tensor-file.h"

#include <graft/host.h>
#include <graft/plugin.h>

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

static bool append_bytes(const void *bytes, size_t size, void *text)
{
    return g_string_append_len(text, bytes, (gssize)size);
}

bool pb_encode(const graft_host *host, GString *bytes, const graft_tensor *tensor, const char *label,
               graft_error **error)
{
    const graft_format *format = find_pb_format(host, label, error);
    return format && format->write_tensor(tensor, append_bytes, bytes, label, error);
}
