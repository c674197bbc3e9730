#include "tools/check/elements.h"

#include <math.h>

int64_t form_count(const struct form *form)
{
    int64_t count = 1;
    for (int axis = 0; axis < form->rank; axis++)
        count = MIN(count * MIN(form->extents[axis], MOST_ELEMENTS + 1), MOST_ELEMENTS + 1);
    return count;
}

int64_t form_extent(const struct form *form, int64_t axis)
{
    axis += axis < 0 ? form->rank : 0;
    return axis >= 0 && axis < form->rank ? form->extents[axis] : 1;
}

bool form_same_shape(const struct form *a, const struct form *b)
{
    return a->rank == b->rank && memcmp(a->extents, b->extents, (size_t)a->rank * sizeof *a->extents) == 0;
}

void form_insert_axis(struct form *form, int axis, int64_t extent)
{
    if (form->rank == MOST_AXES)
        return;
    for (int i = form->rank++; i > axis; i--)
        form->extents[i] = form->extents[i - 1];
    form->extents[axis] = extent;
}

void form_remove_axis(struct form *form, int axis)
{
    form->rank--;
    for (int i = axis; i < form->rank; i++)
        form->extents[i] = form->extents[i + 1];
}

struct form form_of_tensor(const graft_tensor *tensor)
{
    graft_ints shape = graft_tensor_shape(tensor);
    struct form form = {.dtype = graft_tensor_dtype(tensor), .rank = (int)shape.count};
    for (int axis = 0; axis < form.rank; axis++)
        form.extents[axis] = shape.items[axis];
    return form;
}

struct elements *elements_new(const struct form *form)
{
    int64_t count = form_count(form);
    struct elements *elements = g_malloc0(sizeof *elements + (size_t)count * sizeof *elements->items);
    elements->form = *form;
    elements->count = count;
    return elements;
}

struct elements *elements_list(int64_t count)
{
    return elements_new(&(struct form){GRAFT_INT64, 1, {MAX(count, 0)}});
}

struct elements *elements_scalar(long double number)
{
    struct elements *elements = elements_new(&(struct form){.dtype = GRAFT_INT64});
    elements->items[0] = number;
    return elements;
}

/* What is read from a tensor, or given to one. */
union number {
    double real;
    int64_t integer;
};

struct elements *elements_read(const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    bool is_float = graft_dtype_is_float(dtype);
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || graft_tensor_count(tensor) > MOST_ELEMENTS ||
        graft_tensor_shape(tensor).count > MOST_AXES)
        return NULL;
    if (!is_float && !graft_dtype_is_integer(dtype) && dtype != GRAFT_BOOL)
        return NULL;
    struct form form = form_of_tensor(tensor);
    struct elements *elements = elements_new(&form);
    g_autofree union number *numbers = g_new0(union number, elements->count + 1);
    graft_tensor_read(tensor, 0, elements->count, is_float ? GRAFT_FLOAT64 : GRAFT_INT64, numbers);
    for (int64_t i = 0; i < elements->count; i++)
        elements->items[i] = is_float ? (long double)numbers[i].real : (long double)numbers[i].integer;
    return elements;
}

graft_tensor *elements_tensor(const struct elements *elements)
{
    const struct form *form = &elements->form;
    bool is_float = graft_dtype_is_float(form->dtype);
    g_autofree union number *numbers = g_new0(union number, elements->count + 1);
    for (int64_t i = 0; i < elements->count; i++) {
        long double item = elements->items[i];
        if (is_float)
            numbers[i].real = (double)item;
        else if (!isnan(item))
            numbers[i].integer = (int64_t)CLAMP(item, (long double)INT64_MIN, (long double)INT64_MAX);
    }
    return graft_tensor_new(form->dtype, (graft_ints){form->extents, form->rank},
                            is_float ? GRAFT_FLOAT64 : GRAFT_INT64, numbers);
}

/* Axes are paired from the last, as in broadcasting. A mere change of shape keeps the order. */
static int64_t source_index(const struct form *from, const struct form *to, int64_t index)
{
    if (form_count(from) == form_count(to))
        return index;
    int64_t source = 0, stride = 1;
    for (int axis = -1; axis >= -to->rank; axis--) {
        source += index % form_extent(to, axis) % form_extent(from, axis) * stride;
        stride *= form_extent(from, axis);
        index /= form_extent(to, axis);
    }
    return source;
}

graft_tensor *elements_resized(const struct elements *elements, const struct form *form)
{
    g_autofree struct elements *resized = elements_new(form);
    for (int64_t i = 0; i < resized->count; i++)
        resized->items[i] = elements->count ? elements->items[source_index(&elements->form, form, i)] : 1;
    return elements_tensor(resized);
}
