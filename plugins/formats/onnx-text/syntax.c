#include "syntax.h"

const struct header_field header_fields[] = {
    {"ir_version", true}, {"producer_name", false}, {"producer_version", false},
    {"domain", false},    {"model_version", true},  {"doc_string", false},
    {NULL, false},
};

/* Indexed by kind. graft has no names of its own for the two sparse kinds. */
static const char *const attr_kind_names[] = {
    NULL,      "float",   "int",    "string",        "tensor",         "graph",      "floats",      "ints",
    "strings", "tensors", "graphs", "sparse_tensor", "sparse_tensors", "type_proto", "type_protos",
};

static const struct {
    graft_attr_kind item, list;
} attr_lists[] = {
    {GRAFT_ATTR_FLOAT, GRAFT_ATTR_FLOATS},   {GRAFT_ATTR_INT, GRAFT_ATTR_INTS},
    {GRAFT_ATTR_STRING, GRAFT_ATTR_STRINGS}, {GRAFT_ATTR_TENSOR, GRAFT_ATTR_TENSORS},
    {GRAFT_ATTR_GRAPH, GRAFT_ATTR_GRAPHS},   {GRAFT_ATTR_TYPE, GRAFT_ATTR_TYPES},
};

static const char *const container_names[] = {
    [GRAFT_KIND_SEQUENCE] = "seq",
    [GRAFT_KIND_OPTIONAL] = "optional",
    [GRAFT_KIND_MAP] = "map",
    [GRAFT_KIND_SPARSE] = "sparse_tensor",
};

static int index_of(const char *const *names, int count, const char *name)
{
    for (int i = 1; i < count; i++)
        if (g_strcmp0(names[i], name) == 0)
            return i;
    return 0;
}

const char *attr_kind_name(graft_attr_kind kind)
{
    return (size_t)kind < G_N_ELEMENTS(attr_kind_names) ? attr_kind_names[kind] : NULL;
}

graft_attr_kind attr_kind_from_name(const char *name)
{
    return index_of(attr_kind_names, G_N_ELEMENTS(attr_kind_names), name);
}

graft_attr_kind attr_item_kind(graft_attr_kind kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(attr_lists); i++)
        if (attr_lists[i].list == kind)
            return attr_lists[i].item;
    return kind;
}

graft_attr_kind attr_list_kind(graft_attr_kind kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(attr_lists); i++)
        if (attr_lists[i].item == kind)
            return attr_lists[i].list;
    return kind;
}

const char *container_name(graft_kind kind)
{
    return (size_t)kind < G_N_ELEMENTS(container_names) ? container_names[kind] : NULL;
}

graft_kind container_from_name(const char *name)
{
    return index_of(container_names, G_N_ELEMENTS(container_names), name);
}

bool is_type_word(const char *word)
{
    /* onnx.printer writes "undefined" for an element type that is not set. */
    return literal_dtype(graft_dtype_from_name(word)) || container_from_name(word) || g_str_equal(word, "undefined");
}

bool is_float_word(const char *word)
{
    return g_ascii_strcasecmp(word, "inf") == 0 || g_ascii_strcasecmp(word, "infinity") == 0 ||
           g_ascii_strcasecmp(word, "nan") == 0;
}

graft_dtype literal_dtype(graft_dtype dtype)
{
    if (dtype <= GRAFT_UNTYPED || !onnx_has_dtype(dtype) || !graft_dtype_name(dtype))
        return GRAFT_UNTYPED;
    if (dtype == GRAFT_COMPLEX64 || dtype == GRAFT_COMPLEX128)
        return dtype == GRAFT_COMPLEX64 ? GRAFT_FLOAT32 : GRAFT_FLOAT64;
    int bits = graft_dtype_bits(dtype);
    if (elements_per_byte(dtype) > 1 || (graft_dtype_is_float(dtype) && bits < 32))
        return bits == 16 ? GRAFT_UINT16 : GRAFT_UINT8;
    return dtype;
}

int64_t literal_count(graft_dtype dtype, int64_t elements)
{
    if (dtype == GRAFT_COMPLEX64 || dtype == GRAFT_COMPLEX128)
        return 2 * elements;
    int per_byte = elements_per_byte(dtype);
    return (elements + per_byte - 1) / per_byte;
}

int elements_per_byte(graft_dtype dtype)
{
    int bits = graft_dtype_bits(dtype);
    return bits > 0 && bits < 8 ? 8 / bits : 1;
}
