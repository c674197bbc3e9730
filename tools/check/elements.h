/* Small tensors as plain numbers, so that one piece of code changes integers and floats alike. */
#ifndef GRAFT_TOOLS_CHECK_ELEMENTS_H
#define GRAFT_TOOLS_CHECK_ELEMENTS_H

#include <glib.h>
#include <graft/tensor.h>

/* Limits on one value of an instance. */
enum { MOST_AXES = 8, MOST_ELEMENTS = 1 << 13 };

/* A tensor type whose extents are numbers. */
struct form {
    graft_dtype dtype;
    int rank;
    int64_t extents[MOST_AXES];
};

/* The functions that return one allocate it, and the caller frees it with g_free. */
struct elements {
    struct form form;
    int64_t count;
    long double items[]; /* which holds every int64 and every double */
};

/* The number of elements, or some number above MOST_ELEMENTS. */
int64_t form_count(const struct form *form);
/* The extent of an axis, from the end if it is negative. 1 if there is no such axis. */
int64_t form_extent(const struct form *form, int64_t axis);
/* Whether the two have the same rank and extents. */
bool form_same_shape(const struct form *a, const struct form *b);
/* Inserts an axis before `axis`, unless the form has the most already. */
void form_insert_axis(struct form *form, int axis, int64_t extent);
/* Removes an axis that the form has. */
void form_remove_axis(struct form *form, int axis);
/* The tensor's type. Its rank must be within the limit. */
struct form form_of_tensor(const graft_tensor *tensor);

/* Zeros of a form within the limits. */
struct elements *elements_new(const struct form *form);
/* Zeros of rank 1, as int64. */
struct elements *elements_list(int64_t count);
/* One number of rank 0, as int64. */
struct elements *elements_scalar(long double number);
/* NULL unless the tensor holds numbers or bools, and is within the limits. Accepts NULL. */
struct elements *elements_read(const graft_tensor *tensor);
/* A new tensor of the elements' form. Numbers are converted as by graft_dtype_convert. */
graft_tensor *elements_tensor(const struct elements *elements);
/* A new tensor of another form, in which each position has the number that it had, or else a neighbour's. */
graft_tensor *elements_resized(const struct elements *elements, const struct form *form);

#endif
