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

struct encoder {
    GString *bytes;
    GArray *splices;
    uint64_t spliced;
};

struct open_field {
    size_t length_at;
    unsigned splice_count;
    uint64_t size_before;
};

struct encoder encoder_new(void);
void encoder_clear(struct encoder *out);
uint64_t encoder_size(const struct encoder *out);
void encoder_write(const struct encoder *out, graft_sink *sink);

/* Whole fields. */
void put_int(struct encoder *out, int number, int64_t value);
void put_float(struct encoder *out, int number, float value);
void put_bytes(struct encoder *out, int number, graft_string bytes);
void put_text(struct encoder *out, int number, const char *text);
/* Copies a field of the input. */
void put_field(struct encoder *out, const struct wire *wire, const struct field *field);

/* A message or string, of whatever is put between the two calls. */
struct open_field begin_field(struct encoder *out, int number);
void end_field(struct encoder *out, struct open_field field);
void put_payload(struct encoder *out, struct payload payload);

#endif
