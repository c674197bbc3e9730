/* Finding the data of external tensors, also of those in messages that graft only copies. */
#include "read.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct search {
    struct reading *reading;
    GArray *found;
};

struct place {
    const char *location, *offset, *length;
};

static struct place read_place(struct reading *reading, const struct index *tensor)
{
    struct place place = {0};
    FOR_EACH_FIELD(each, &reading->wire, &tensor->message, FIELD(TENSOR_EXTERNAL)) {
        graft_string key = wire_bytes(&reading->wire, field_message(&each.field), ENTRY_KEY);
        const char *value = read_text(reading, wire_bytes(&reading->wire, field_message(&each.field), ENTRY_VALUE));
        if (bytes_are(key, "location"))
            place.location = value;
        else if (bytes_are(key, "offset"))
            place.offset = value;
        else if (bytes_are(key, "length"))
            place.length = value;
    }
    return place;
}

/* Leaves `number` as it is when there is no text. */
static bool read_size(struct reading *reading, const struct index *tensor, const char *key, const char *text,
                      uint64_t *number)
{
    guint64 parsed = *number;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &parsed, NULL))
        return fail_tensor(reading, tensor, "has the external %s '%s', which is not a size", key, text);
    *number = parsed;
    return true;
}

static bool locate(struct reading *reading, const struct index *tensor, struct payload *payload)
{
    struct tensor_header header;
    struct place place = read_place(reading, tensor);
    if (!place.location || !*place.location)
        return fail_tensor(reading, tensor, "is external, but names no file");
    if (!read_tensor_header(reading, tensor, &header) ||
        !read_size(reading, tensor, "offset", place.offset, &payload->offset))
        return false;
    payload->file = graft_reader_open(reading->reader, place.location);
    if (!payload->file)
        return false;
    uint64_t file_size = graft_file_size(payload->file);
    payload->size = header.readable ? header.size : file_size - MIN(file_size, payload->offset);
    if (!read_size(reading, tensor, "length", place.length, &payload->size))
        return false;
    if (header.readable && header.dtype != GRAFT_STRING && payload->size != header.size)
        return fail_tensor(reading, tensor,
                           "has %" PRIu64 " bytes of external data, but its type and dimensions need %" PRIu64,
                           payload->size, header.size);
    if (payload->offset + payload->size > file_size)
        return fail_tensor(reading, tensor, "ends at byte %" PRIu64 " of '%s', which is too short: it has %" PRIu64,
                           payload->offset + payload->size, place.location, file_size);
    return true;
}

static bool note_external(struct message message, void *data)
{
    struct search *search = data;
    if (message.proto != PROTO_TENSOR)
        return true;
    struct index tensor;
    wire_index(&search->reading->wire, message, &tensor);
    if ((int32_t)index_int(&tensor, TENSOR_LOCATION) != LOCATION_EXTERNAL)
        return true;
    struct external external = {.message = message.bytes.data};
    bool located = locate(search->reading, &tensor, &external.payload);
    g_array_append_val(search->found, external);
    return located;
}

static int compare_positions(const void *first, const void *second)
{
    const char *a = ((const struct external *)first)->message;
    const char *b = ((const struct external *)second)->message;
    return (a > b) - (a < b);
}

bool read_externals(struct reading *reading)
{
    if (!reading->wire.has_locations)
        return true;
    g_autoptr(GArray) found = g_array_sized_new(false, false, sizeof(struct external), 1);
    if (!wire_walk(&reading->wire, wire_root(&reading->wire), note_external, &(struct search){reading, found}))
        return false;
    g_array_sort(found, compare_positions);
    reading->origin->externals = BUILD_NEW(reading, struct external, found->len);
    reading->origin->external_count = found->len;
    memcpy(reading->origin->externals, found->data, found->len * sizeof(struct external));
    return true;
}

const struct payload *find_external(const struct model_origin *origin, const struct message *tensor)
{
    if (origin->external_count == 0 || !tensor->proto)
        return NULL;
    struct external key = {.message = tensor->bytes.data};
    const struct external *found =
        bsearch(&key, origin->externals, origin->external_count, sizeof key, compare_positions);
    return found ? &found->payload : NULL;
}
