#include "wire.h"
#include "varints.h"

#include <string.h>
#include <sys/mman.h>

/* Room for GRAFT_MAX_NESTING bodies, at three messages each. */
enum { MOST_DEPTH = 128 };
/* Reading the header of a tensor maps up to FAULT_AROUND of its data, so the mapping is dropped now and then. */
enum { PAGE = 4 << 10, FAULT_AROUND = 2 << 20, MOST_RESIDENT = 16 << 20 };
/* Mapping the pages of a smaller file anew for each walk would be a twentieth of its run. */
enum { LARGEST_KEPT = 48 << 20 };

static const char *const cut_short = "the data ends inside a field";
static const char *const overlong = "a number is longer than 10 bytes";

static inline const char *read_varint(const char **next, const char *end, uint64_t *value)
{
    if (G_LIKELY(*next < end && !(**next & 0x80))) {
        *value = (uint8_t) * (*next)++;
        return NULL;
    }
    *value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        if (*next == end)
            return cut_short;
        uint8_t byte = (uint8_t) * (*next)++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return NULL;
    }
    return overlong;
}

static const char *read_any_field(const char **next, const char *end, int depth, struct field *field);

static const char *skip_group(const char **next, const char *end, int depth, int number)
{
    if (depth >= MOST_DEPTH)
        return "messages are nested too deeply";
    for (struct field inner;;) {
        const char *fault = read_any_field(next, end, depth + 1, &inner);
        if (fault)
            return fault;
        if (inner.type == WIRE_GROUP_END)
            return inner.number == number ? NULL : "a group ends with the wrong tag";
    }
}

static const char *read_any_field(const char **next, const char *end, int depth, struct field *field)
{
    uint64_t tag;
    *field = (struct field){.start = *next};
    const char *fault = read_varint(next, end, &tag);
    if (fault)
        return fault;
    if (tag >> 3 == 0 || tag > UINT32_MAX || (tag & 7) > WIRE_FIXED32)
        return "a field has no valid tag";
    field->number = (int)(tag >> 3);
    field->type = tag & 7;

    uint64_t size = 0;
    if (field->type == WIRE_FIXED32)
        size = 4;
    else if (field->type == WIRE_FIXED64)
        size = 8;
    else if (field->type == WIRE_BYTES)
        fault = read_varint(next, end, &size);
    const char *payload = *next;
    if (field->type == WIRE_VARINT)
        fault = read_varint(next, end, &field->value);
    if (field->type == WIRE_GROUP)
        fault = skip_group(next, end, depth, field->number);
    if (fault || size > (uint64_t)(end - *next))
        return fault ? fault : cut_short;
    if (field->type != WIRE_BYTES)
        memcpy(&field->value, payload, size);
    *next += size;
    field->bytes = (graft_string){payload, (size_t)(*next - payload)};
    return NULL;
}

/* Returns the fault, if any. The field's number is as the file has it. Most fields are names and messages, with a tag
 * of one byte. */
__attribute__((always_inline)) static inline const char *read_field(const char **next, const char *end, int depth,
                                                                    struct field *field)
{
    const char *start = *next, *payload = start + 1;
    uint64_t size;
    if (start == end || (*start & 0x87) != WIRE_BYTES || *start == WIRE_BYTES || read_varint(&payload, end, &size) ||
        size > (uint64_t)(end - payload))
        return read_any_field(next, end, depth, field);
    *field = (struct field){.number = *start >> 3, .type = WIRE_BYTES, .bytes = {payload, size}, .start = start};
    *next = payload + size;
    __builtin_prefetch(*next);
    return NULL;
}

bool wire_take_field(graft_string *rest, struct field *field)
{
    const char *end = rest->data + rest->size;
    const char *fault = read_field(&rest->data, end, 0, field);
    rest->size = (size_t)(end - rest->data);
    return !fault;
}

static inline void apply_schema(enum proto proto, struct field *field)
{
    static const enum wire_type wire_types[] = {[AS_VARINT] = WIRE_VARINT,
                                                [AS_FIXED32] = WIRE_FIXED32,
                                                [AS_FIXED64] = WIRE_FIXED64,
                                                [AS_BYTES] = WIRE_BYTES,
                                                [AS_MESSAGE] = WIRE_BYTES};
    const struct field_rule *rule = &field_rules[proto][field->number < FIELD_LIMIT ? field->number : 0];
    bool fits = field->type == wire_types[rule->encoding] || (rule->repeated && field->type == WIRE_BYTES);
    if (rule->encoding == AS_UNKNOWN || !fits || (rule->enum_last && (uint32_t)field->value > rule->enum_last))
        field->number = 0;
    else
        field->proto = rule->proto;
}

static void forget_passed(struct wire *wire)
{
    wire->passed = 0;
    if (wire->file)
        graft_file_forget(wire->file, 0, wire->bytes.size);
    else
        madvise((void *)wire->bytes.data, wire->bytes.size, MADV_DONTNEED);
}

static inline void note_passed(struct wire *wire, const struct field *field)
{
    if (field->bytes.size < PAGE || wire->bytes.size <= LARGEST_KEPT)
        return;
    wire->passed += MIN(field->bytes.size, FAULT_AROUND);
    if (wire->passed >= MOST_RESIDENT)
        forget_passed(wire);
}

struct message wire_root(const struct wire *wire)
{
    return (struct message){.bytes = wire->bytes, .proto = PROTO_MODEL};
}

void wire_clear(struct wire *wire)
{
    g_clear_pointer(&wire->parts, g_ptr_array_unref);
}

static size_t fixed_size(enum encoding encoding)
{
    if (encoding == AS_FIXED32)
        return 4;
    return encoding == AS_FIXED64 ? 8 : 0;
}

static const char *check_packed(const struct wire *wire, enum encoding encoding, graft_string bytes)
{
    if (fixed_size(encoding))
        return bytes.size % fixed_size(encoding) ? "a list ends inside a number" : NULL;
    if (encoding != AS_VARINT || !bytes.size)
        return NULL;
    if (has_overlong_varint(wire, bytes))
        return overlong;
    return bytes.data[bytes.size - 1] & 0x80 ? cut_short : NULL;
}

static inline void index_add(struct index *index, const struct field *field)
{
    if (index->message.absent & FIELD(field->number)) {
        index->first[field->number] = field->start;
        index->counts[field->number] = 0;
    }
    index->counts[field->number]++;
    index->last[field->number] = *field;
    index->message.absent &= ~FIELD(field->number);
}

void field_prefetch(const struct field *field)
{
    enum { LINE = 64 };
    for (size_t at = LINE; field->bytes.size < PAGE && at < field->bytes.size; at += LINE)
        __builtin_prefetch(field->bytes.data + field->bytes.size + at);
}

struct check {
    struct wire *wire;
    struct index *graph;
    const char *fault, *position;
    const char *path[2]; /* the innermost fields around the fault */
};

static bool check_message(struct check *check, struct message message, int depth)
{
    const char *next = message.bytes.data;
    const char *end = next + message.bytes.size;
    if (depth > MOST_DEPTH)
        check->fault = "messages are nested too deeply";
    while (next < end && !check->fault) {
        struct field field;
        check->position = next;
        check->fault = read_field(&next, end, depth, &field);
        if (!check->fault && field.type == WIRE_GROUP_END)
            check->fault = "a group ends that never began";
        apply_schema(message.proto, &field);
        const struct field_rule *rule = &field_rules[message.proto][field.number];
        if (!check->fault && check->graph && depth == 1 && message.proto == PROTO_GRAPH) {
            index_add(check->graph, &field);
            field_prefetch(&field);
        }
        if (!check->fault && field.proto)
            check_message(check, field_message(&field), depth + 1);
        else if (!check->fault && field.type == WIRE_BYTES)
            check->fault = check_packed(check->wire, rule->encoding, field.bytes);
        if (check->fault && !check->path[1])
            check->path[check->path[0] != NULL] = rule->name;
        check->wire->has_locations |= message.proto == PROTO_TENSOR && field.number == TENSOR_LOCATION;
        note_passed(check->wire, &field);
    }
    return !check->fault;
}

static char *describe_fault(const struct check *check)
{
    graft_string bytes = check->wire->bytes;
    GString *text = g_string_new(check->fault);
    g_string_append_printf(text, " (at byte %td of %zu", check->position - bytes.data, bytes.size);
    if (check->path[1])
        g_string_append_printf(text, ", in %s.%s", check->path[1], check->path[0]);
    else if (check->path[0])
        g_string_append_printf(text, ", in %s", check->path[0]);
    return g_string_free(g_string_append_c(text, ')'), false);
}

char *wire_check(struct wire *wire, struct index *graph)
{
    struct check check = {.wire = wire, .graph = graph};
    struct message root = wire_root(wire);
    if (graph)
        graph->message.absent = UINT32_MAX;
    if (!check_message(&check, root, 0))
        return describe_fault(&check);
    if (graph) {
        uint32_t absent = graph->message.absent;
        graph->message = wire_child(wire, &root, MODEL_GRAPH, NULL);
        graph->message.absent = absent;
    }
    return NULL;
}

struct cursor wire_cursor(struct wire *wire, const struct message *message, uint32_t wanted)
{
    struct cursor cursor = {.wire = wire, .proto = message->proto, .wanted = wanted};
    if (message->bytes.data && wanted & ~message->absent) {
        cursor.next = message->bytes.data;
        cursor.end = cursor.next + message->bytes.size;
        cursor.more = message->more;
    }
    return cursor;
}

bool wire_next(struct cursor *cursor)
{
    for (;;) {
        for (; cursor->next == cursor->end; cursor->more = cursor->more->more) {
            if (!cursor->more)
                return false;
            cursor->next = cursor->more->bytes.data;
            cursor->end = cursor->next + cursor->more->bytes.size;
        }
        if (read_field(&cursor->next, cursor->end, 0, &cursor->field))
            return false;
        apply_schema(cursor->proto, &cursor->field);
        note_passed(cursor->wire, &cursor->field);
        if (cursor->wanted & FIELD(cursor->field.number))
            return true;
    }
}

struct message field_message(const struct field *field)
{
    return (struct message){.bytes = field->bytes, .proto = field->proto};
}

struct message wire_child(struct wire *wire, const struct message *parent, int number, const char *from)
{
    struct message first = {0};
    struct message *last = NULL;
    FOR_EACH_FIELD(each, wire, parent, FIELD(number)) {
        if (from && each.field.start < from)
            continue;
        struct message *part = last ? g_new(struct message, 1) : &first;
        *part = field_message(&each.field);
        if (last) {
            wire->parts = wire->parts ? wire->parts : g_ptr_array_new_with_free_func(g_free);
            g_ptr_array_add(wire->parts, part);
            last->more = part;
        }
        last = part;
    }
    return first;
}

void wire_index(struct wire *wire, struct message message, struct index *index)
{
    index->message = message;
    index->message.absent = UINT32_MAX;
    FOR_EACH_FIELD(each, wire, &message, UINT32_MAX)
        index_add(index, &each.field);
}

size_t index_count(const struct index *index, int number)
{
    return index->message.absent & FIELD(number) ? 0 : index->counts[number];
}

int64_t index_int(const struct index *index, int number)
{
    return index_count(index, number) ? (int64_t)index->last[number].value : 0;
}

graft_string index_bytes(const struct index *index, int number)
{
    return index_count(index, number) ? index->last[number].bytes : (graft_string){"", 0};
}

struct message index_child(struct wire *wire, const struct index *index, int number)
{
    if (index_count(index, number) == 1)
        return field_message(&index->last[number]);
    return wire_child(wire, &index->message, number, NULL);
}

struct message index_span(const struct index *index, uint32_t fields)
{
    struct message span = index->message;
    if (span.more || !(fields & ~span.absent))
        return span;
    const char *start = span.bytes.data + span.bytes.size, *end = span.bytes.data;
    for (uint32_t rest = fields & ~span.absent; rest; rest &= rest - 1) {
        int number = __builtin_ctz(rest);
        start = MIN(start, index->first[number]);
        end = MAX(end, index->last[number].bytes.data + index->last[number].bytes.size);
    }
    span.bytes = (graft_string){start, (size_t)(end - start)};
    return span;
}

graft_string wire_bytes(struct wire *wire, struct message message, int number)
{
    graft_string bytes = {"", 0};
    FOR_EACH_FIELD(each, wire, &message, FIELD(number))
        bytes = each.field.bytes;
    return bytes;
}

struct numbers wire_numbers(struct wire *wire, const struct message *message, int number)
{
    return (struct numbers){.cursor = wire_cursor(wire, message, FIELD(number)),
                            .encoding = field_rules[message->proto][number].encoding};
}

/* A lone number has the same bytes as a packed run of one. */
bool numbers_next(struct numbers *numbers, uint64_t *bits)
{
    while (numbers->next == numbers->end) {
        if (!wire_next(&numbers->cursor))
            return false;
        numbers->next = numbers->cursor.field.bytes.data;
        numbers->end = numbers->next + numbers->cursor.field.bytes.size;
    }
    if (numbers->encoding == AS_VARINT)
        return !read_varint(&numbers->next, numbers->end, bits);
    *bits = 0;
    memcpy(bits, numbers->next, fixed_size(numbers->encoding));
    numbers->next += fixed_size(numbers->encoding);
    return true;
}

size_t numbers_count(struct numbers numbers)
{
    size_t count = 0;
    while (wire_next(&numbers.cursor)) {
        graft_string run = numbers.cursor.field.bytes;
        if (fixed_size(numbers.encoding))
            count += run.size / fixed_size(numbers.encoding);
        else
            for (size_t i = 0; i < run.size; i++)
                count += (uint8_t)run.data[i] < 0x80;
    }
    return count;
}

bool wire_walk(struct wire *wire, struct message message, bool (*visit)(struct message, void *data), void *data)
{
    if (!visit(message, data))
        return false;
    uint32_t joined = 0;
    FOR_EACH_FIELD(each, wire, &message, UINT32_MAX) {
        int number = each.field.number;
        if (!proto_holds_tensors(each.field.proto) || joined & FIELD(number))
            continue;
        bool repeated = field_rules[message.proto][number].repeated;
        joined |= repeated ? 0 : FIELD(number);
        if (!wire_walk(wire, repeated ? field_message(&each.field) : wire_child(wire, &message, number, NULL), visit,
                       data))
            return false;
    }
    return true;
}

bool bytes_are(graft_string bytes, const char *text)
{
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}
