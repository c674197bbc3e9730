#include "notes.h"

struct adopted {
    char *elements;
    size_t element_size;
};

static bool fill_adopted(void *data, int64_t first, int64_t count, void *buffer)
{
    const struct adopted *adopted = data;
    return memcpy(buffer, adopted->elements + (size_t)first * adopted->element_size,
                  (size_t)count * adopted->element_size);
}

static void free_adopted(void *data)
{
    g_free(((struct adopted *)data)->elements);
    g_free(data);
}

graft_tensor *tensor_adopting(graft_dtype dtype, graft_ints shape, void *elements)
{
    const struct adopted adopted = {elements, graft_dtype_size(dtype)};
    return graft_tensor_new_lazy(dtype, shape, fill_adopted, g_memdup2(&adopted, sizeof adopted), free_adopted);
}

void *read_elements(const graft_tensor *tensor, graft_dtype as)
{
    static GMutex lock;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    g_autofree void *elements = g_malloc_n((size_t)graft_tensor_count(tensor), graft_dtype_size(as));
    return graft_tensor_read(tensor, 0, graft_tensor_count(tensor), as, elements) ? g_steal_pointer(&elements) : NULL;
}

void give_note(const graft_value *value, const char *key, graft_tensor *note)
{
    graft_value_set_note(value, key, note);
    graft_tensor_release(note);
}

void note_numbers(const graft_value *value, const char *key, const double *numbers, int64_t count)
{
    give_note(value, key, graft_tensor_new(GRAFT_FLOAT64, KIT_INTS(count), GRAFT_FLOAT64, numbers));
}

bool read_numbers(const graft_value *value, const char *key, double *numbers, int64_t count)
{
    const graft_tensor *note = graft_value_note(value, key);
    return graft_tensor_count(note) == count && graft_tensor_read(note, 0, count, GRAFT_FLOAT64, numbers);
}

void note_reason(const graft_value *result, const char *reason)
{
    const graft_string text = {reason, strlen(reason)};
    give_note(result, NOTE_REASON, graft_tensor_new(GRAFT_STRING, (graft_ints){0}, GRAFT_STRING, &text));
}

const char *noted_reason(const graft_value *result)
{
    graft_string text;
    return graft_tensor_read(graft_value_note(result, NOTE_REASON), 0, 1, GRAFT_STRING, &text) ? text.data : NULL;
}
