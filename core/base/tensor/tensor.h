/* Tensors, as the rest of the runtime sees them. */
#ifndef GRAFT_CORE_TENSOR_H
#define GRAFT_CORE_TENSOR_H

#include <graft/tensor.h>

/* Where the elements of a lazy tensor come from: a file, or a recipe. */
struct tensor_source {
    /* As graft_tensor_read, for a valid, non-empty range and types that convert. */
    bool (*read)(void *data, int64_t first, int64_t count, graft_dtype as, void *buffer);
    /* Optional: true if two tensors with this source are certain to be equal without reading them. */
    bool (*same)(const void *a, const void *b);
    void (*destroy)(void *data);
    /* Optional: as tensor_grain, which is 0 without it. */
    int64_t (*grain)(const void *data, const graft_model *model);
};

/* Whether graft_dtype_convert takes this pair. */
bool dtype_converts(graft_dtype from, graft_dtype to);

/* The number of elements, or -1 if the shape is negative or past the limits. */
int64_t shape_count(graft_ints shape);

/* Takes `data` over, also when it returns NULL for a bad shape. */
graft_tensor *tensor_new_lazy(graft_dtype dtype, graft_ints shape, const struct tensor_source *source, void *data);
/* The data of a tensor made with that source, or NULL. */
void *tensor_source_data(const graft_tensor *tensor, const struct tensor_source *source);

/* Takes over `elements`, which came from g_malloc and are already of `dtype`. Not for strings. */
graft_tensor *tensor_new_adopting(graft_dtype dtype, graft_ints shape, void *elements);
/* The elements, aligned and unpacked, if they are in memory; else NULL. */
const void *tensor_memory(const graft_tensor *tensor);

/* 0 unless several threads may read the tensor at once, for as long as `model` lasts. Else the number of elements that
 * are computed together, so that threads should divide it only at multiples of that. */
int64_t tensor_grain(const graft_tensor *tensor, const graft_model *model);

/* One g_malloc block that another module may hang on a tensor; it is freed with the tensor. */
void **tensor_companion(const graft_tensor *tensor);

#endif
