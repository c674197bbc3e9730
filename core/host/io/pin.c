/* Keeping a tensor's elements at one address, for callers that hand them to array libraries. */
#include "core/base/tensor/tensor.h"
#include "core/host/io/file.h"
#include "core/host/io/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

/* Below this, a copy costs less than a mapping. */
enum { LEAST_MAPPED_BYTES = 64 << 10 };

/* One of the three holds the elements. */
struct graft_pin {
    graft_tensor *tensor;
    struct mapping *mapping;
    void *copy;

    GQueue *siblings; /* the pins of the file, while this one maps it */
    GList link;
};

static GMutex lock; /* for those lists */

/* The mapping is the pin's own, so its pages leave memory with the pin. It is writable, since some libraries ignore
 * that an array is read-only; no write reaches the file. */
static const void *map_range(graft_pin *pin, const struct file_range *range)
{
    if (!range || range->size < LEAST_MAPPED_BYTES || graft_dtype_bits(range->dtype) < 8)
        return NULL;
    int descriptor = file_descriptor(range->file);
    uint64_t lead = range->offset % (uint64_t)sysconf(_SC_PAGESIZE);
    if (descriptor >= 0)
        pin->mapping = mapping_new(descriptor, range->offset - lead, lead + range->size, PROT_READ | PROT_WRITE);
    if (!pin->mapping)
        return NULL;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    pin->siblings = &((graft_file *)range->file)->pins;
    pin->link.data = pin;
    g_queue_push_tail_link(pin->siblings, &pin->link);
    return mapping_bytes(pin->mapping) + lead;
}

void file_detach_pins(graft_file *file)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    for (GList *link; (link = g_queue_pop_head_link(&file->pins));) {
        graft_pin *pin = link->data;
        pin->siblings = NULL;
        mapping_detach(pin->mapping);
    }
}

static const void *hold(graft_pin *pin, const graft_tensor *tensor)
{
    if (tensor_memory(tensor)) {
        pin->tensor = graft_tensor_retain(tensor);
        return tensor_memory(tensor);
    }
    const void *mapped = map_range(pin, tensor_file_range(tensor));
    if (mapped)
        return mapped;
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    pin->copy = g_try_malloc_n((size_t)MAX(count, 1), graft_dtype_size(dtype));
    return pin->copy && graft_tensor_read(tensor, 0, count, dtype, pin->copy) ? pin->copy : NULL;
}

graft_pin *graft_tensor_pin(const graft_tensor *tensor, const void **elements)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (dtype == GRAFT_STRING || !graft_dtype_size(dtype))
        return NULL;
    graft_pin *pin = g_new0(graft_pin, 1);
    *elements = hold(pin, tensor);
    if (!*elements)
        g_clear_pointer(&pin, graft_pin_free);
    return pin;
}

void graft_pin_free(graft_pin *pin)
{
    if (!pin)
        return;
    g_mutex_lock(&lock);
    if (pin->siblings)
        g_queue_unlink(pin->siblings, &pin->link);
    g_mutex_unlock(&lock);
    graft_tensor_release(pin->tensor);
    mapping_free(pin->mapping);
    g_free(pin->copy);
    g_free(pin);
}
