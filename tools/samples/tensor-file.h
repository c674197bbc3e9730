/* Tensors in files: NumPy's .npy and ONNX's .pb. */
#ifndef GRAFT_CLI_TENSOR_FILE_H
#define GRAFT_CLI_TENSOR_FILE_H

#include <glib.h>
#include <graft/format.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_tensor, graft_tensor_release)

/* A list that releases its tensors. */
GPtrArray *tensor_list_new(void);

/* In both formats `label` names the file in messages, and the caller releases what is read. */

graft_tensor *npy_decode(graft_string bytes, const char *label, graft_error **error);
bool npy_encode(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error);

/* The bytes do not say whether they hold a tensor, a sequence or an optional: `expected` does. */
graft_tensor *pb_decode(const graft_host *host, graft_string bytes, const graft_type *expected, const char *label,
                        graft_error **error);
bool pb_encode(const graft_host *host, GString *bytes, const graft_tensor *tensor, const char *label,
               graft_error **error);

/* Appends a tensor's elements as graft's buffers hold them. */
bool append_elements(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error);

#endif
