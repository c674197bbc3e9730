#include "core/ir/graph/attr.h"

#include "core/base/tensor/tensor.h"

#include <glib.h>
#include <graft/build.h>
#include <math.h>
#include <string.h>

enum { MOST_TENSOR_ITEMS = 1 << 20 };

graft_attr_kind attr_item_kind(graft_attr_kind kind)
{
    if (kind >= GRAFT_ATTR_FLOATS && kind <= GRAFT_ATTR_GRAPHS)
        return kind - GRAFT_ATTR_FLOATS + GRAFT_ATTR_FLOAT;
    return kind == GRAFT_ATTR_TYPES ? GRAFT_ATTR_TYPE : kind;
}

static size_t item_size(graft_attr_kind kind)
{
    switch (attr_item_kind(kind)) {
    case GRAFT_ATTR_FLOAT:
    case GRAFT_ATTR_INT:
        return sizeof(int64_t);
    case GRAFT_ATTR_STRING:
        return sizeof(graft_string);
    case GRAFT_ATTR_TENSOR:
    case GRAFT_ATTR_GRAPH:
    case GRAFT_ATTR_TYPE:
        return sizeof(void *);
    default:
        return 0;
    }
}

static bool holds(const graft_attr *attr, graft_attr_kind item_kind)
{
    return attr && attr_item_kind(attr->kind) == item_kind;
}

bool attr_holds_graphs(const graft_attr *attr)
{
    return holds(attr, GRAFT_ATTR_GRAPH);
}

graft_attr *attr_new(struct arena *arena, const char *name, graft_attr_kind kind, const void *items, int64_t count)
{
    graft_attr *attr = ARENA_NEW(arena, graft_attr, 1);
    *attr = (graft_attr){.name = name, .kind = kind, .count = items && item_size(kind) ? count : 0};
    void *copy = arena_alloc(arena, item_size(kind) * (size_t)attr->count);
    if (attr->count)
        memcpy(copy, items, item_size(kind) * (size_t)attr->count);
    graft_string *strings = copy;
    for (int64_t i = 0; holds(attr, GRAFT_ATTR_STRING) && i < attr->count; i++)
        strings[i].data = arena_copy(arena, strings[i].data, strings[i].size);
    attr->items = copy;
    return attr;
}

graft_attr *attr_renamed(struct arena *arena, const graft_attr *attr, const char *name)
{
    graft_attr *copy = attr_new(arena, name, attr->kind, attr->items, attr->count);
    copy->reference = attr->reference;
    return copy;
}

static double number_at(const graft_attr *attr, int64_t index)
{
    return holds(attr, GRAFT_ATTR_INT) ? (double)((const int64_t *)attr->items)[index]
                                       : ((const double *)attr->items)[index];
}

static bool holds_numbers(const graft_attr *attr)
{
    return holds(attr, GRAFT_ATTR_INT) || holds(attr, GRAFT_ATTR_FLOAT);
}

graft_attr *attr_coerced(struct arena *arena, const graft_attr *attr, const char *name, graft_attr_kind kind)
{
    graft_attr_kind item_kind = attr_item_kind(kind);
    bool to_floats = item_kind == GRAFT_ATTR_FLOAT && holds_numbers(attr);
    bool empty_list = kind != item_kind && attr->count == 0 && holds_numbers(attr);
    if (!holds(attr, item_kind) && !to_floats && !empty_list)
        return NULL;
    if (kind == item_kind && attr->count != 1 && !attr->reference)
        return NULL;
    graft_attr *copy = attr_renamed(arena, attr, name);
    copy->kind = kind;
    for (int64_t i = 0; to_floats && i < attr->count; i++) {
        double rounded = (float)number_at(attr, i);
        if (isfinite(number_at(attr, i)) && !isfinite(rounded))
            return NULL;
        ((double *)copy->items)[i] = rounded;
    }
    return copy;
}

struct tensor_attrs {
    graft_attr single, list;
    int64_t items[]; /* or as many doubles */
};

const graft_attr *attr_of_tensor(const graft_tensor *tensor, bool as_list)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    bool is_float = graft_dtype_is_float(dtype), is_scalar = graft_tensor_shape(tensor).count == 0;
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || count > MOST_TENSOR_ITEMS)
        return NULL;
    if (!is_float && !graft_dtype_is_integer(dtype) && dtype != GRAFT_BOOL)
        return NULL;
    void **companion = tensor_companion(tensor);
    struct tensor_attrs *attrs = *companion;
    if (!attrs) {
        attrs = g_malloc(sizeof *attrs + sizeof(int64_t) * (size_t)count);
        if (count && !graft_tensor_read(tensor, 0, count, is_float ? GRAFT_FLOAT64 : GRAFT_INT64, attrs->items)) {
            g_free(attrs);
            return NULL;
        }
        attrs->single = attrs->list = (graft_attr){
            .name = "", .items = attrs->items, .count = count, .kind = is_float ? GRAFT_ATTR_FLOATS : GRAFT_ATTR_INTS};
        attrs->single.kind = attr_item_kind(attrs->list.kind);
        *companion = attrs;
    }
    return is_scalar && !as_list ? &attrs->single : &attrs->list;
}

graft_attr *attr_scan(struct scanner *scanner)
{
    g_autoptr(GArray) strings = g_array_new(false, false, sizeof(graft_string));
    g_autoptr(GArray) ints = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) floats = g_array_new(false, false, sizeof(double));
    bool is_list = scan_accept(scanner, "[");
    for (bool more = !is_list || scan_peek(scanner) != ']'; more; more = is_list && scan_accept(scanner, ",")) {
        if (scan_peek(scanner) == '"') {
            const char *text = scan_quoted(scanner);
            g_array_append_vals(strings, &(graft_string){text, strlen(text)}, 1);
            continue;
        }
        bool is_integer;
        int64_t integer;
        double number = scan_number(scanner, &is_integer, &integer);
        g_array_append_val(floats, number);
        if (is_integer)
            g_array_append_val(ints, integer);
    }
    if (is_list)
        scan_expect(scanner, "]");
    if (strings->len && floats->len)
        scan_fail(scanner, "a list holds either numbers or strings");
    const GArray *items = floats;
    graft_attr_kind kind = GRAFT_ATTR_FLOATS;
    if (strings->len) {
        items = strings;
        kind = GRAFT_ATTR_STRINGS;
    } else if (ints->len == floats->len) {
        items = ints;
        kind = GRAFT_ATTR_INTS;
    }
    return attr_new(scanner->arena, "", is_list ? kind : attr_item_kind(kind), items->data, items->len);
}

static bool items_equal(const graft_attr *a, const graft_attr *b, int64_t index)
{
    if (attr_item_kind(a->kind) != attr_item_kind(b->kind))
        return holds_numbers(a) && holds_numbers(b) && number_at(a, index) == number_at(b, index);
    if (holds(a, GRAFT_ATTR_TENSOR))
        return graft_attr_tensor(a, index) && graft_attr_tensor(b, index) &&
               graft_tensor_equal(graft_attr_tensor(a, index), graft_attr_tensor(b, index));
    if (holds(a, GRAFT_ATTR_STRING)) {
        graft_string x = graft_attr_string(a, index), y = graft_attr_string(b, index);
        return x.size == y.size && memcmp(x.data, y.data, x.size) == 0;
    }
    size_t size = item_size(a->kind), offset = size * (size_t)index;
    return memcmp((const char *)a->items + offset, (const char *)b->items + offset, size) == 0;
}

bool attr_equal(const graft_attr *a, const graft_attr *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (a->reference || b->reference)
        return g_strcmp0(a->reference, b->reference) == 0;
    if (a->count != b->count || !item_size(a->kind) || !item_size(b->kind))
        return false;
    for (int64_t i = 0; i < a->count; i++)
        if (!items_equal(a, b, i))
            return false;
    return true;
}

const char *graft_attr_name(const graft_attr *attr)
{
    return attr ? attr->name : "";
}

graft_attr_kind graft_attr_kind_of(const graft_attr *attr)
{
    return attr ? attr->kind : GRAFT_ATTR_NONE;
}

const char *graft_attr_reference(const graft_attr *attr)
{
    return attr ? attr->reference : NULL;
}

const void *graft_attr_origin(const graft_attr *attr)
{
    return attr ? attr->origin : NULL;
}

int64_t graft_attr_count(const graft_attr *attr)
{
    return attr ? attr->count : 0;
}

graft_ints graft_attr_ints(const graft_attr *attr)
{
    return holds(attr, GRAFT_ATTR_INT) ? (graft_ints){attr->items, attr->count} : (graft_ints){0};
}

graft_floats graft_attr_floats(const graft_attr *attr)
{
    return holds(attr, GRAFT_ATTR_FLOAT) ? (graft_floats){attr->items, attr->count} : (graft_floats){0};
}

static bool has_item(const graft_attr *attr, graft_attr_kind item_kind, int64_t index)
{
    return holds(attr, item_kind) && index >= 0 && index < attr->count;
}

graft_string graft_attr_string(const graft_attr *attr, int64_t index)
{
    return has_item(attr, GRAFT_ATTR_STRING, index) ? ((const graft_string *)attr->items)[index]
                                                    : (graft_string){"", 0};
}

static const void *pointer_at(const graft_attr *attr, graft_attr_kind item_kind, int64_t index)
{
    return has_item(attr, item_kind, index) ? ((const void *const *)attr->items)[index] : NULL;
}

const graft_tensor *graft_attr_tensor(const graft_attr *attr, int64_t index)
{
    return pointer_at(attr, GRAFT_ATTR_TENSOR, index);
}

const graft_graph *graft_attr_graph(const graft_attr *attr, int64_t index)
{
    return pointer_at(attr, GRAFT_ATTR_GRAPH, index);
}

const graft_type *graft_attr_type(const graft_attr *attr, int64_t index)
{
    return pointer_at(attr, GRAFT_ATTR_TYPE, index);
}
