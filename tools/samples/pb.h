/* ONNX's .pb files, through the format plugin that knows them. `label` names the file in messages. */
#ifndef GRAFT_TOOLS_SAMPLES_PB_H
#define GRAFT_TOOLS_SAMPLES_PB_H

#include <glib.h>
#include <graft/host.h>

/* What the bytes hold, which the caller releases. They do not say whether that is a tensor, a sequence or an optional,
 * so `expected` does, and NULL stands for a tensor. NULL with an error. */
graft_tensor *pb_decode(const graft_host *host, graft_string bytes, const graft_type *expected, const char *label,
                        graft_error **error);
/* Appends the tensor's file to `bytes`. Fails for a type that ONNX lacks. */
bool pb_encode(const graft_host *host, GString *bytes, const graft_tensor *tensor, const char *label,
               graft_error **error);

#endif
