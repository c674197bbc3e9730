/* Immutable, lazy tensors. The bytes may lie in a file, in memory, or not be computed yet; reading is the same.
 *
 * Tensors are counted references: release what a function returns without `const`. A tensor lent by a model lives
 * until the running pass ends. One that came from a model must be released before that model is freed.
 */
#ifndef GRAFT_TENSOR_H
#define GRAFT_TENSOR_H

#include <graft/dtype.h>

typedef enum graft_kind {
    GRAFT_KIND_UNKNOWN = 0,
    GRAFT_KIND_TENSOR = 1,
    GRAFT_KIND_SEQUENCE = 2,
    GRAFT_KIND_OPTIONAL = 3,
    GRAFT_KIND_MAP = 4,
    GRAFT_KIND_SPARSE = 5,
} graft_kind;

/* Copies `elements`, which are of type `given`, converting them to `dtype`.
 * NULL if the shape is negative or past the limits, the types do not convert, or memory is short. */
GRAFT_API graft_tensor *graft_tensor_new(graft_dtype dtype, graft_ints shape, graft_dtype given, const void *elements);

/* The elements of `tensor` in another type and shape, converted as they are read.
 * NULL if the number of elements differs or the types do not convert. */
GRAFT_API graft_tensor *graft_tensor_view(const graft_tensor *tensor, graft_dtype dtype, graft_ints shape);

/* Puts `count` elements from `first` on into `buffer`, in the tensor's own type. The range is valid and not empty.
 * It must give the same elements each time, and fail only if a tensor that it reads does. */
typedef bool graft_tensor_filler(void *data, int64_t first, int64_t count, void *buffer);
/* A tensor of numbers that holds none: `fill` computes each range when it is read. `destroy`, unless NULL, frees `data`
 * with the tensor, or at once if the result is NULL, as it is for a bad shape or type. */
GRAFT_API graft_tensor *graft_tensor_new_lazy(graft_dtype dtype, graft_ints shape, graft_tensor_filler *fill,
                                              void *data, void (*destroy)(void *data));

/* A sequence, or an optional with no or one part. These occur only while a graph is evaluated. */
GRAFT_API graft_tensor *graft_tensor_new_container(graft_kind kind, graft_dtype dtype, const graft_tensor *const *parts,
                                                   int64_t count);
/* A new sequence with one more part at its end. Appending again and again to the latest takes linear time in all. NULL
 * if `sequence` is no sequence, `part` is no plain tensor, or memory runs out. */
GRAFT_API graft_tensor *graft_tensor_append(const graft_tensor *sequence, const graft_tensor *part);

/* Adds a reference, which the caller releases. Both accept NULL, and any thread may call them. */
GRAFT_API graft_tensor *graft_tensor_retain(const graft_tensor *tensor);
GRAFT_API void graft_tensor_release(graft_tensor *tensor);

/* All of these accept NULL, and then give 0, an empty shape or NULL. */
GRAFT_API graft_kind graft_tensor_kind(const graft_tensor *tensor);
GRAFT_API graft_dtype graft_tensor_dtype(const graft_tensor *tensor);
GRAFT_API graft_ints graft_tensor_shape(const graft_tensor *tensor);
GRAFT_API int64_t graft_tensor_count(const graft_tensor *tensor); /* elements, or a container's parts */
GRAFT_API int64_t graft_tensor_bytes(const graft_tensor *tensor); /* packed, as in a file */
GRAFT_API const graft_tensor *graft_tensor_part(const graft_tensor *container, int64_t index);

/* Fills `buffer` with `count` elements from `first` on, in row-major order, converted to `as`.
 * False if the range is outside the tensor, the types do not convert, or the file can no longer be read. */
GRAFT_API bool graft_tensor_read(const graft_tensor *tensor, int64_t first, int64_t count, graft_dtype as,
                                 void *buffer);

/* Keeps a tensor's elements at one address, even after the tensor and its model are gone. */
typedef struct graft_pin graft_pin;

/* Sets `elements` to all of them, in the tensor's own type. They must not be changed, and may be unaligned. Those in
 * memory or in a file are not copied, if they are whole bytes. NULL for strings, or if they cannot be read or held. */
GRAFT_API graft_pin *graft_tensor_pin(const graft_tensor *tensor, const void **elements);
/* Accepts NULL, and any thread may call it. */
GRAFT_API void graft_pin_free(graft_pin *pin);

/* One element; NaN or 0 if it cannot be read. */
GRAFT_API double graft_tensor_float(const graft_tensor *tensor, int64_t index);
GRAFT_API int64_t graft_tensor_int(const graft_tensor *tensor, int64_t index);

/* Whether `test` holds for every element. Stops at the first that fails. False if the tensor cannot be read. */
GRAFT_API bool graft_tensor_all(const graft_tensor *tensor, bool (*test)(double element, void *data), void *data);

/* Same type, shape and bits. Equal tensors have equal hashes; the sample hash reads only a few hundred bytes. */
GRAFT_API bool graft_tensor_equal(const graft_tensor *a, const graft_tensor *b);
GRAFT_API uint64_t graft_tensor_sample_hash(const graft_tensor *tensor);
GRAFT_API uint64_t graft_tensor_hash(const graft_tensor *tensor);

#endif
