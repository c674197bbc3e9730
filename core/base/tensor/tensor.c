/* Making, freeing and reading tensors. */
#include "core/base/tensor/layout.h"

#include <glib.h>
#include <math.h>
#include <string.h>

int64_t shape_count(graft_ints shape)
{
    if (shape.count < 0 || shape.count > GRAFT_MAX_RANK)
        return -1;
    /* The limit also holds for the other axes of an empty tensor, so that no stride overflows. */
    int64_t count = 1;
    bool empty = false;
    for (int64_t axis = 0; axis < shape.count; axis++) {
        int64_t extent = shape.items[axis];
        if (extent < 0 || __builtin_mul_overflow(count, MAX(extent, 1), &count) || count > GRAFT_MAX_ELEMENTS)
            return -1;
        empty |= extent == 0;
    }
    return empty ? 0 : count;
}

static graft_tensor *allocate(graft_dtype dtype, graft_ints shape, int64_t count, size_t room)
{
    graft_tensor *tensor = count < 0 ? NULL : g_try_malloc(sizeof *tensor + shape.count * sizeof(int64_t) + room);
    if (!tensor)
        return NULL;
    *tensor = (graft_tensor){
        .references = 1, .kind = GRAFT_KIND_TENSOR, .dtype = dtype, .rank = (int)shape.count, .count = count};
    for (int axis = 0; axis < tensor->rank; axis++)
        tensor->shape[axis] = shape.items[axis];
    tensor->elements = tensor->shape + tensor->rank;
    return tensor;
}

static graft_tensor *new_strings(graft_ints shape, int64_t count, const graft_string *strings)
{
    size_t room = (size_t)count * sizeof *strings;
    for (int64_t i = 0; i < count; i++)
        room += strings[i].size + 1;
    graft_tensor *tensor = allocate(GRAFT_STRING, shape, count, room);
    if (!tensor)
        return NULL;
    graft_string *copies = tensor->elements;
    char *bytes = (char *)(copies + count);
    for (int64_t i = 0; i < count; i++) {
        size_t size = strings[i].size;
        if (size)
            memcpy(bytes, strings[i].data, size);
        bytes[size] = '\0';
        copies[i] = (graft_string){bytes, size};
        bytes += size + 1;
    }
    return tensor;
}

graft_tensor *graft_tensor_new(graft_dtype dtype, graft_ints shape, graft_dtype given, const void *elements)
{
    int64_t count = shape_count(shape);
    if (count < 0 || !dtype_converts(given, dtype) || (count && !elements))
        return NULL;
    if (dtype == GRAFT_STRING)
        return new_strings(shape, count, elements);
    graft_tensor *tensor = allocate(dtype, shape, count, (size_t)count * graft_dtype_size(dtype));
    if (tensor)
        graft_dtype_convert(given, elements, dtype, tensor->elements, count);
    return tensor;
}

graft_tensor *graft_tensor_new_container(graft_kind kind, graft_dtype dtype, const graft_tensor *const *parts,
                                         int64_t count)
{
    int64_t most = kind == GRAFT_KIND_SEQUENCE ? GRAFT_MAX_ELEMENTS : 1;
    if ((kind != GRAFT_KIND_SEQUENCE && kind != GRAFT_KIND_OPTIONAL) || count > most)
        return NULL;
    graft_tensor *container = allocate(dtype, (graft_ints){0}, count, (size_t)count * sizeof(graft_tensor *));
    if (!container)
        return NULL;
    container->kind = kind;
    graft_tensor **held = container->elements;
    for (int64_t i = 0; i < count; i++)
        held[i] = graft_tensor_retain(parts[i]);
    return container;
}

/* A store is a sequence with room to grow, as much as its one extent says. Those that share it each see a prefix. */
static graft_tensor *new_store(const graft_tensor *sequence)
{
    int64_t room = 2 * sequence->count + 1;
    graft_tensor *store =
        allocate(sequence->dtype, (graft_ints){&room, 1}, sequence->count, (size_t)room * sizeof(graft_tensor *));
    if (!store)
        return NULL;
    store->kind = GRAFT_KIND_SEQUENCE;
    for (int64_t i = 0; i < sequence->count; i++)
        ((graft_tensor **)store->elements)[i] = graft_tensor_retain(graft_tensor_part(sequence, i));
    return store;
}

/* Only the first to ask gets the place after a prefix, on whatever thread. */
static bool claim_place(graft_tensor *store, int64_t place)
{
    return store && place < store->shape[0] &&
           __atomic_compare_exchange_n(&store->count, &place, place + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

graft_tensor *graft_tensor_append(const graft_tensor *sequence, const graft_tensor *part)
{
    if (graft_tensor_kind(sequence) != GRAFT_KIND_SEQUENCE || graft_tensor_kind(part) != GRAFT_KIND_TENSOR)
        return NULL;
    graft_tensor *longer = allocate(part->dtype, (graft_ints){0}, sequence->count + 1, 0);
    if (!longer)
        return NULL;
    bool shares = claim_place(sequence->data, sequence->count);
    graft_tensor *store = shares ? graft_tensor_retain(sequence->data) : new_store(sequence);
    if (!store) {
        g_free(longer);
        return NULL;
    }
    if (!shares)
        store->count++;
    ((graft_tensor **)store->elements)[sequence->count] = graft_tensor_retain(part);
    longer->kind = GRAFT_KIND_SEQUENCE;
    longer->elements = store->elements;
    longer->data = store;
    return longer;
}

graft_tensor *tensor_new_lazy(graft_dtype dtype, graft_ints shape, const struct tensor_source *source, void *data)
{
    graft_tensor *tensor = allocate(dtype, shape, shape_count(shape), 0);
    if (!tensor) {
        if (source->destroy)
            source->destroy(data);
        return NULL;
    }
    tensor->elements = NULL;
    tensor->source = source;
    tensor->data = data;
    return tensor;
}

graft_tensor *tensor_new_adopting(graft_dtype dtype, graft_ints shape, void *elements)
{
    graft_tensor *tensor = allocate(dtype, shape, shape_count(shape), 0);
    if (!tensor) {
        g_free(elements);
    } else if (elements) {
        tensor->elements = elements;
        tensor->adopted = true;
    }
    return tensor;
}

graft_tensor *graft_tensor_retain(const graft_tensor *tensor)
{
    graft_tensor *shared = (graft_tensor *)tensor;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void graft_tensor_release(graft_tensor *tensor)
{
    if (!tensor || atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) > 1)
        return;
    if (tensor->kind != GRAFT_KIND_TENSOR && tensor->data)
        graft_tensor_release(tensor->data);
    else if (tensor->kind != GRAFT_KIND_TENSOR)
        for (int64_t i = 0; i < tensor->count; i++)
            graft_tensor_release(((graft_tensor **)tensor->elements)[i]);
    if (tensor->source && tensor->source->destroy)
        tensor->source->destroy(tensor->data);
    if (tensor->adopted)
        g_free(tensor->elements);
    g_free(tensor->companion);
    g_free(tensor);
}

void *tensor_source_data(const graft_tensor *tensor, const struct tensor_source *source)
{
    return tensor && tensor->source == source ? tensor->data : NULL;
}

const void *tensor_memory(const graft_tensor *tensor)
{
    return graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR ? tensor->elements : NULL;
}

int64_t tensor_grain(const graft_tensor *tensor, const graft_model *model)
{
    if (!tensor || !tensor->source)
        return 1;
    return tensor->source->grain ? tensor->source->grain(tensor->data, model) : 0;
}

void **tensor_companion(const graft_tensor *tensor)
{
    return &((graft_tensor *)tensor)->companion;
}

graft_kind graft_tensor_kind(const graft_tensor *tensor)
{
    return tensor ? tensor->kind : GRAFT_KIND_UNKNOWN;
}

graft_dtype graft_tensor_dtype(const graft_tensor *tensor)
{
    return tensor ? tensor->dtype : GRAFT_UNTYPED;
}

graft_ints graft_tensor_shape(const graft_tensor *tensor)
{
    return tensor ? (graft_ints){tensor->shape, tensor->rank} : (graft_ints){0};
}

int64_t graft_tensor_count(const graft_tensor *tensor)
{
    return tensor ? tensor->count : 0;
}

const graft_tensor *graft_tensor_part(const graft_tensor *container, int64_t index)
{
    if (!container || container->kind == GRAFT_KIND_TENSOR || index < 0 || index >= container->count)
        return NULL;
    return ((graft_tensor **)container->elements)[index];
}

bool graft_tensor_read(const graft_tensor *tensor, int64_t first, int64_t count, graft_dtype as, void *buffer)
{
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || first < 0 || count < 0 || first > tensor->count - count ||
        !dtype_converts(tensor->dtype, as))
        return false;
    if (count == 0)
        return true;
    if (tensor->source)
        return tensor->source->read(tensor->data, first, count, as, buffer);
    const char *start = (const char *)tensor->elements + first * graft_dtype_size(tensor->dtype);
    return graft_dtype_convert(tensor->dtype, start, as, buffer, count);
}

double graft_tensor_float(const graft_tensor *tensor, int64_t index)
{
    double element = 0;
    return graft_tensor_read(tensor, index, 1, GRAFT_FLOAT64, &element) ? element : NAN;
}

int64_t graft_tensor_int(const graft_tensor *tensor, int64_t index)
{
    int64_t element = 0;
    return graft_tensor_read(tensor, index, 1, GRAFT_INT64, &element) ? element : 0;
}
