/* Reading protobuf's wire format in place. wire_check goes over a file once; all else relies on that. */
#ifndef GRAFT_ONNX_WIRE_H
#define GRAFT_ONNX_WIRE_H

#include "schema.h"

#include <glib.h>
#include <graft/format.h>

enum wire_type { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_GROUP, WIRE_GROUP_END, WIRE_FIXED32 };

/* Sets of fields. All unknown fields go by the number 0. */
#define FIELD(number) (UINT32_C(1) << (number))
#define FIELDS(first, last) (FIELD((last) + 1) - FIELD(first))

/* The bytes of one file, and the state of reading them. */
struct wire {
    graft_string bytes;
    const graft_file *file; /* NULL if the bytes are a mapping of our own */
    size_t passed;          /* about how much of the mapping is resident */
    GPtrArray *parts;
    bool has_locations; /* wire_check saw a data_location */
};

/* A message that is not repeated may come in several parts, which read as if joined. Zeroed, it is an absent one. */
struct message {
    graft_string bytes;
    const struct message *more;
    enum proto proto;
    uint32_t absent; /* fields that it is known to lack */
};

/* One field of a message, pointing into the file. */
struct field {
    int number; /* 0 if the schema does not know it, or not in this form */
    enum wire_type type;
    enum proto proto;
    uint64_t value;     /* of a number */
    graft_string bytes; /* what follows the tag and the length */
    const char *start;  /* of the tag */
};

/* A position among the fields of a message. `field` is the current one. */
struct cursor {
    struct wire *wire;
    const char *next, *end;
    const struct message *more;
    enum proto proto;
    uint32_t wanted;
    struct field field;
};

/* A message's fields by number. Read it with the functions below. */
struct index {
    struct message message;
    size_t counts[FIELD_LIMIT];
    const char *first[FIELD_LIMIT];
    struct field last[FIELD_LIMIT];
};

/* The whole file, as a ModelProto. */
struct message wire_root(const struct wire *wire);
/* Frees what wire_child has allocated. The bytes stay. */
void wire_clear(struct wire *wire);
/* NULL, or a text to free that says where and how the bytes fail to be a ModelProto. It indexes the main graph on the
 * way, unless `graph` is NULL: one more walk over that would map a page of every weight again. */
char *wire_check(struct wire *wire, struct index *graph);
/* Takes the first field off bytes that no check has seen, with its number as they have it. False if it is damaged. */
bool wire_take_field(graft_string *rest, struct field *field);

/* A cursor before the first of the `wanted` fields. */
struct cursor wire_cursor(struct wire *wire, const struct message *message, uint32_t wanted);
/* Moves to the next wanted field; false at the end. */
bool wire_next(struct cursor *cursor);
/* Visits the `wanted` fields in the file's order, as `name.field`. */
#define FOR_EACH_FIELD(name, wire, message, wanted)                                                                    \
    for (struct cursor name = wire_cursor((wire), (message), (wanted)); wire_next(&(name));)

/* Starts to load what follows a small field, which in a list is a message much like it. Notes make nodes long, and
 * each of their fields would wait for memory in turn. */
void field_prefetch(const struct field *field);
/* The message that a field holds. */
struct message field_message(const struct field *field);
/* The parts of a field that is not repeated, leaving out those that start before `from`. Lasts as long as `wire`. */
struct message wire_child(struct wire *wire, const struct message *parent, int number, const char *from);

/* Fills `index` in one pass over the message. */
void wire_index(struct wire *wire, struct message message, struct index *index);
/* How often the field occurs. */
size_t index_count(const struct index *index, int number);
/* The field's last value; 0 if it is absent. */
int64_t index_int(const struct index *index, int number);
/* The field's last bytes; empty if it is absent. */
graft_string index_bytes(const struct index *index, int number);
/* The message in a field that is not repeated, with all its parts; an absent one if there is none. */
struct message index_child(struct wire *wire, const struct index *index, int number);
/* The stretch of the message that holds all of these fields, which spares a loop the others. */
struct message index_span(const struct index *index, uint32_t fields);
/* As index_bytes, without an index, for when only one field is wanted. */
graft_string wire_bytes(struct wire *wire, struct message message, int number);

/* The numbers of a repeated field, packed or not, as their bits. */
struct numbers {
    struct cursor cursor;
    const char *next, *end;
    enum encoding encoding;
};
/* A position before the first number of the field. */
struct numbers wire_numbers(struct wire *wire, const struct message *message, int number);
/* Takes the next number; false at the end. */
bool numbers_next(struct numbers *numbers, uint64_t *bits);
/* How many numbers a new iterator would give. */
size_t numbers_count(struct numbers numbers);

/* Visits `message`, and each within it that can hold tensors, until `visit` returns false. */
bool wire_walk(struct wire *wire, struct message message, bool (*visit)(struct message, void *data), void *data);

/* Whether the bytes equal the C string. */
bool bytes_are(graft_string bytes, const char *text);

#endif
