/* NumPy's .npy files. `label` names the file in messages. */
#ifndef GRAFT_TOOLS_SAMPLES_NPY_H
#define GRAFT_TOOLS_SAMPLES_NPY_H

#include <glib.h>
#include <graft/tensor.h>

/* The array that the bytes hold, which the caller releases. NULL with an error. */
graft_tensor *npy_decode(graft_string bytes, const char *label, graft_error **error);
/* Appends the tensor's file to `bytes`. Fails for a type that NumPy lacks, and for a sequence or an optional. */
bool npy_encode(GString *bytes, const graft_tensor *tensor, const char *label, graft_error **error);

#endif
