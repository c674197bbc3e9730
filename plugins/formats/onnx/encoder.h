/* Writing protobuf's wire format. A message's length comes before it, so the output is laid out in memory first.
 * Tensors and long ranges of files are only noted there, and are streamed at the end. */
#ifndef GRAFT_ONNX_ENCODER_H
#define GRAFT_ONNX_ENCODER_H

#include "wire.h"

/* A tensor's packed bytes, or else a range of a file. */
struct payload {
    const graft_tensor *tensor;
    const graft_file *file;
    uint64_t offset, size;
};

/* The bytes so far, and the places among them at which payloads belong. */
struct encoder {
    GString *bytes;
    GArray *splices;
    uint64_t spliced;
};

/* A field whose length is not known yet. */
struct open_field {
    size_t length_at;
    unsigned splice_count;
    uint64_t size_before;
};

/* An empty encoder. Release it with encoder_clear. */
struct encoder encoder_new(void);
/* Frees the encoder's buffers. */
void encoder_clear(struct encoder *out);
/* The number of bytes that encoder_write would write, payloads included. */
uint64_t encoder_size(const struct encoder *out);
/* Writes the bytes to the sink, with each payload in its place. */
void encoder_write(const struct encoder *out, graft_sink *sink);

/* Appends a varint field. */
void put_int(struct encoder *out, int number, int64_t value);
/* Appends a fixed32 field. */
void put_float(struct encoder *out, int number, float value);
/* Appends a length-delimited field. */
void put_bytes(struct encoder *out, int number, graft_string bytes);
/* As put_bytes, for a C string. */
void put_text(struct encoder *out, int number, const char *text);
/* Copies a field of the input. */
void put_field(struct encoder *out, const struct wire *wire, const struct field *field);

/* Starts a message or string, which holds whatever is put before end_field. */
struct open_field begin_field(struct encoder *out, int number);
/* Fills in the length of the field. Fields end in the reverse order of their start. */
void end_field(struct encoder *out, struct open_field field);
/* Notes bytes that belong here. Their tensor or file is borrowed until encoder_write. */
void put_payload(struct encoder *out, struct payload payload);

#endif
