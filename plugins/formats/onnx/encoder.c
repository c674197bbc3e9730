#include "encoder.h"

#include <string.h>

enum { LONGEST_VARINT = 10, SHORTEST_SPLICE = 512 };

struct splice {
    size_t at;
    struct payload payload;
};

struct encoder encoder_new(void)
{
    return (struct encoder){.bytes = g_string_new(NULL), .splices = g_array_new(false, false, sizeof(struct splice))};
}

void encoder_clear(struct encoder *out)
{
    g_string_free(out->bytes, true);
    g_array_unref(out->splices);
}

uint64_t encoder_size(const struct encoder *out)
{
    return out->bytes->len + out->spliced;
}

void encoder_write(const struct encoder *out, graft_sink *sink)
{
    graft_sink_expect(sink, encoder_size(out));
    size_t written = 0;
    for (unsigned i = 0; i < out->splices->len; i++) {
        const struct splice *splice = &g_array_index(out->splices, struct splice, i);
        graft_sink_write(sink, out->bytes->str + written, splice->at - written);
        written = splice->at;
        if (splice->payload.tensor)
            graft_sink_tensor(sink, splice->payload.tensor);
        else
            graft_sink_copy(sink, splice->payload.file, splice->payload.offset, splice->payload.size);
    }
    graft_sink_write(sink, out->bytes->str + written, out->bytes->len - written);
}

static int encode_varint(uint64_t value, char *bytes)
{
    int size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (char)(value | 0x80);
    bytes[size++] = (char)value;
    return size;
}

static void put_varint(struct encoder *out, uint64_t value)
{
    char bytes[LONGEST_VARINT];
    for (int i = 0, size = encode_varint(value, bytes); i < size; i++)
        g_string_append_c(out->bytes, bytes[i]);
}

static void put_tag(struct encoder *out, int number, enum wire_type type)
{
    put_varint(out, (uint64_t)number << 3 | type);
}

void put_int(struct encoder *out, int number, int64_t value)
{
    put_tag(out, number, WIRE_VARINT);
    put_varint(out, (uint64_t)value);
}

void put_float(struct encoder *out, int number, float value)
{
    put_tag(out, number, WIRE_FIXED32);
    g_string_append_len(out->bytes, (const char *)&value, sizeof value);
}

void put_bytes(struct encoder *out, int number, graft_string bytes)
{
    put_tag(out, number, WIRE_BYTES);
    put_varint(out, bytes.size);
    g_string_append_len(out->bytes, bytes.data, (gssize)bytes.size);
}

void put_text(struct encoder *out, int number, const char *text)
{
    put_bytes(out, number, (graft_string){text, strlen(text)});
}

void put_field(struct encoder *out, const struct wire *wire, const struct field *field)
{
    size_t size = (size_t)(field->bytes.data - field->start) + field->bytes.size;
    uint64_t offset = (uint64_t)(field->start - wire->bytes.data);
    if (size < SHORTEST_SPLICE)
        g_string_append_len(out->bytes, field->start, (gssize)size);
    else
        put_payload(out, (struct payload){.file = wire->file, .offset = offset, .size = size});
}

void put_payload(struct encoder *out, struct payload payload)
{
    g_array_append_vals(out->splices, &(struct splice){out->bytes->len, payload}, 1);
    out->spliced += payload.size;
}

/* Most lengths fit the one byte that is left for them. */
struct open_field begin_field(struct encoder *out, int number)
{
    put_tag(out, number, WIRE_BYTES);
    g_string_append_c(out->bytes, '\0');
    return (struct open_field){out->bytes->len - 1, out->splices->len, encoder_size(out)};
}

void end_field(struct encoder *out, struct open_field field)
{
    char length[LONGEST_VARINT];
    int extra = encode_varint(encoder_size(out) - field.size_before, length) - 1;
    out->bytes->str[field.length_at] = length[0];
    if (extra == 0)
        return;
    g_string_insert_len(out->bytes, (gssize)field.length_at + 1, length + 1, extra);
    for (unsigned i = field.splice_count; i < out->splices->len; i++)
        g_array_index(out->splices, struct splice, i).at += (size_t)extra;
}
