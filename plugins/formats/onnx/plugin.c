/* The .onnx format: ONNX's protobuf messages, with external data. */
#include "read.h"
#include "tensor-file.h"
#include "write.h"

#include <graft/plugin.h>

static const graft_format format = {
    .size = sizeof(graft_format),
    .name = ONNX_FORMAT,
    .suffixes = (const char *const[]){".onnx", NULL},
    .read = onnx_read,
    .write = onnx_write,
    .veto_node = onnx_veto_node,
    .veto_constant = onnx_veto_constant,
    .hash_unread = onnx_hash_unread,
    .tensor_suffix = ".pb",
    .read_tensor = onnx_read_tensor_file,
    .write_tensor = onnx_write_tensor_file,
};

GRAFT_PLUGIN(.name = "format-onnx", .formats = (const graft_format *const[]){&format, NULL})
