/* Tensors, inline or in the data file. */
#include "write.h"

#include <inttypes.h>
#include <string.h>

/* Smaller tensors stay inline, as with onnx. */
enum { SMALLEST_EXTERNAL = 1024 };
/* Tensors that are worth mapping start on a page, and the others on a cache line. */
enum { WORTH_MAPPING = 64 << 10, PAGE = 4096, CACHE_LINE = 64 };

#define HEADER_FIELDS FIELDS(TENSOR_DIMS, TENSOR_SEGMENT)
#define NOTE_FIELDS (FIELD(TENSOR_METADATA) | FIELD(0))

static void write_name(struct writing *writing, const struct tensor_entry *entry)
{
    if (entry->name)
        put_optional_name(writing, TENSOR_NAME, entry->name, &entry->origin);
    else
        copy_fields(writing, &entry->origin, FIELD(TENSOR_NAME));
}

static void write_header(struct writing *writing, const struct tensor_entry *entry)
{
    if (entry->is_original) {
        copy_fields(writing, &entry->origin, HEADER_FIELDS);
        return;
    }
    graft_ints shape = graft_tensor_shape(entry->tensor);
    graft_dtype dtype = graft_tensor_dtype(entry->tensor);
    if (!onnx_has_dtype(dtype))
        fail_writing(writing, "ONNX has no element type %s, which '%s' has", graft_dtype_name(dtype),
                     entry->name ? entry->name : "an attribute");
    for (int64_t axis = 0; axis < shape.count; axis++)
        put_int(&writing->out, TENSOR_DIMS, shape.items[axis]);
    put_int(&writing->out, TENSOR_DTYPE, dtype);
}

static void write_strings(struct writing *writing, const graft_tensor *tensor)
{
    for (int64_t i = 0; i < graft_tensor_count(tensor) && !writing->failed; i++) {
        graft_string text;
        if (graft_tensor_read(tensor, i, 1, GRAFT_STRING, &text))
            put_bytes(&writing->out, TENSOR_STRINGS, text);
        else
            fail_writing(writing, "a constant of strings cannot be read");
    }
}

static void write_key(struct encoder *out, const char *key, const char *value)
{
    struct open_field entry = begin_field(out, TENSOR_EXTERNAL);
    put_text(out, ENTRY_KEY, key);
    put_text(out, ENTRY_VALUE, value);
    end_field(out, entry);
}

static void write_size_key(struct encoder *out, const char *key, uint64_t size)
{
    char text[24];
    g_snprintf(text, sizeof text, "%" PRIu64, size);
    write_key(out, key, text);
}

static bool describes_old_file(graft_string key)
{
    return bytes_are(key, "location") || bytes_are(key, "offset") || bytes_are(key, "length") ||
           bytes_are(key, "checksum") || bytes_are(key, "basepath");
}

static void write_external(struct writing *writing, const struct tensor_entry *entry, struct payload payload)
{
    static const char zeros[PAGE];
    uint64_t alignment = payload.size >= WORTH_MAPPING ? PAGE : CACHE_LINE;
    uint64_t padding = (alignment - encoder_size(&writing->data) % alignment) % alignment;
    g_string_append_len(writing->data.bytes, zeros, (gssize)padding);
    write_key(&writing->out, "location", writing->data_name);
    write_size_key(&writing->out, "offset", encoder_size(&writing->data));
    write_size_key(&writing->out, "length", payload.size);
    put_payload(&writing->data, payload);
    FOR_EACH_FIELD(each, &writing->wire, &entry->origin, entry->is_original ? FIELD(TENSOR_EXTERNAL) : 0)
        if (!describes_old_file(wire_bytes(&writing->wire, field_message(&each.field), ENTRY_KEY)))
            put_field(&writing->out, &writing->wire, &each.field);
    put_int(&writing->out, TENSOR_LOCATION, LOCATION_EXTERNAL);
}

static void copy_original(struct writing *writing, const struct tensor_entry *entry)
{
    /* Reading even the header would map pages of the data. */
    graft_string bytes = entry->origin.bytes;
    if (entry->name && !entry->is_renamed && !entry->origin.more && !graft_model_is_stripped(writing->model)) {
        uint64_t offset = (uint64_t)(bytes.data - writing->wire.bytes.data);
        put_payload(&writing->out, (struct payload){.file = writing->wire.file, .offset = offset, .size = bytes.size});
        return;
    }
    copy_fields(writing, &entry->origin, FIELDS(TENSOR_DIMS, TENSOR_INT64S));
    write_name(writing, entry);
    copy_fields(writing, &entry->origin, ~FIELDS(TENSOR_DIMS, TENSOR_NAME));
}

static void write_fields(struct writing *writing, const struct tensor_entry *entry)
{
    const struct payload *external = entry->is_original ? find_external(writing->origin, &entry->origin) : NULL;
    bool holds_strings = graft_tensor_dtype(entry->tensor) == GRAFT_STRING;
    struct payload payload = {.tensor = entry->tensor};
    if (external)
        payload = *external;
    else if (!holds_strings)
        payload.size = (uint64_t)graft_tensor_bytes(entry->tensor);
    bool chosen = writing->placement == PLACE_ALL ||
                  (writing->placement == PLACE_EXTERNAL_AND_NEW && (external || !entry->is_original));
    bool goes_out =
        chosen && !entry->stays_inline && payload.size >= SMALLEST_EXTERNAL && !may_hold_shape(entry->tensor);

    if (entry->is_original && !external && !goes_out) {
        copy_original(writing, entry);
        return;
    }
    write_header(writing, entry);
    if (holds_strings)
        write_strings(writing, entry->tensor);
    write_name(writing, entry);
    if (!holds_strings && !goes_out) {
        struct open_field raw = begin_field(&writing->out, TENSOR_RAW);
        put_payload(&writing->out, payload);
        end_field(&writing->out, raw);
    }
    copy_fields(writing, &entry->origin, FIELD(TENSOR_DOC));
    if (goes_out)
        write_external(writing, entry, payload);
    else if (external)
        put_int(&writing->out, TENSOR_LOCATION, LOCATION_INLINE); /* as onnx leaves a tensor that it has loaded */
    copy_fields(writing, &entry->origin, NOTE_FIELDS);
}

void write_tensor(struct writing *writing, int number, const struct tensor_entry *entry)
{
    struct open_field field = begin_field(&writing->out, number);
    write_fields(writing, entry);
    end_field(&writing->out, field);
}
