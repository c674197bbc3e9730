/* A TensorProto, SequenceProto or OptionalProto as a file of its own. */
#ifndef GRAFT_ONNX_TENSOR_FILE_H
#define GRAFT_ONNX_TENSOR_FILE_H

#include <graft/format.h>

/* The format's `read_tensor`. The bytes do not say which of the three messages they are, so `expected` decides. */
graft_tensor *onnx_read_tensor_file(const graft_host *host, graft_string bytes, const graft_type *expected,
                                    const char *label, graft_error **error);
/* The format's `write_tensor`. Numbers are written as raw data, and nothing has a name. */
bool onnx_write_tensor_file(const graft_tensor *tensor, bool (*write)(const void *bytes, size_t size, void *data),
                            void *data, const char *label, graft_error **error);

#endif
