/* A tensor's fields, for this folder only. */
#ifndef GRAFT_CORE_TENSOR_LAYOUT_H
#define GRAFT_CORE_TENSOR_LAYOUT_H

#include "core/base/tensor/tensor.h"

#include <stdatomic.h>

/* Copied elements, and after them the bytes of strings, follow the shape in the same allocation. */
struct graft_tensor {
    _Atomic int64_t references;
    _Atomic uint64_t hash, sample_hash; /* 0 until it is known */
    graft_kind kind;
    graft_dtype dtype;
    int rank;
    bool adopted;
    int64_t count;
    void *elements; /* or a container's parts; NULL if lazy */
    const struct tensor_source *source;
    void *data; /* the source's; or the store that holds the parts of a sequence: see graft_tensor_append */
    void *companion;
    int64_t shape[];
};

#endif
