/* The types of values. They are immutable, interned, and belong to their model. NULL is the type of which nothing is
 * known, and every function here accepts it. */
#ifndef GRAFT_TYPE_H
#define GRAFT_TYPE_H

#include <graft/dim.h>
#include <graft/tensor.h>

#define GRAFT_UNKNOWN_RANK (-1)

/* With `dims` NULL every extent is unknown. A rank past GRAFT_MAX_RANK becomes unknown. */
GRAFT_API const graft_type *graft_type_tensor(const graft_model *model, graft_dtype dtype, int rank,
                                              const graft_dim *dims);

/* A sequence, optional, map (`key` is its key type) or sparse tensor of `element`. */
GRAFT_API const graft_type *graft_type_container(const graft_model *model, graft_kind kind, graft_dtype key,
                                                 const graft_type *element);

/* A sequence or optional that is known to hold exactly these parts. Its element type is what they have in common with
 * each other; `element` serves when there are none. */
GRAFT_API const graft_type *graft_type_with_parts(const graft_model *model, graft_kind kind, const graft_type *element,
                                                  const graft_type *const *parts, int count);

/* What holds for a value that is of either type. */
GRAFT_API const graft_type *graft_type_either(const graft_model *model, const graft_type *a, const graft_type *b);

/* GRAFT_KIND_UNKNOWN for NULL. */
GRAFT_API graft_kind graft_type_kind(const graft_type *type);
GRAFT_API graft_dtype graft_type_dtype(const graft_type *type); /* of a tensor, or of a map's key */
/* Of a tensor; else, or if it is not known, GRAFT_UNKNOWN_RANK. */
GRAFT_API int graft_type_rank(const graft_type *type);
/* One for each axis; NULL if the rank is unknown. */
GRAFT_API const graft_dim *graft_type_dims(const graft_type *type);
/* What a container holds. */
GRAFT_API const graft_type *graft_type_element(const graft_type *type);
GRAFT_API int graft_type_part_count(const graft_type *type); /* -1 if unknown */
/* The type of one of the parts, if those are known; else NULL. */
GRAFT_API const graft_type *graft_type_part(const graft_type *type, int index);

/* For people: "float[batch,3,?]", "seq(int64[])". */
GRAFT_API const char *graft_type_text(const graft_type *type);

#endif
