/* Interned types. */
#include "core/base/shape/expr.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum { UNKNOWN_PARTS = -1 };

struct graft_type {
    struct shapes *shapes;
    graft_kind kind;
    graft_dtype dtype;
    int rank, part_count;
    int nesting;
    const graft_dim *dims;
    const graft_type *element;
    const graft_type *const *parts;
    const char *text; /* made when first asked for */
};

static size_t dims_size(const graft_type *type)
{
    return MAX(type->rank, 0) * sizeof(graft_dim);
}

static size_t parts_size(const graft_type *type)
{
    return MAX(type->part_count, 0) * sizeof(graft_type *);
}

static guint hash_type(gconstpointer key)
{
    const graft_type *type = key;
    uint64_t seed = (uintptr_t)type->element + ((uint64_t)type->dtype << 8) + type->kind;
    if (type->kind == GRAFT_KIND_TENSOR)
        return (guint)XXH3_64bits_withSeed(type->dims, dims_size(type), seed);
    return (guint)XXH3_64bits_withSeed(type->parts, parts_size(type), seed);
}

static gboolean types_equal(gconstpointer left, gconstpointer right)
{
    const graft_type *a = left, *b = right;
    return a->kind == b->kind && a->dtype == b->dtype && a->rank == b->rank && a->part_count == b->part_count &&
           a->element == b->element && (a->rank <= 0 || memcmp(a->dims, b->dims, dims_size(a)) == 0) &&
           (a->part_count <= 0 || memcmp(a->parts, b->parts, parts_size(a)) == 0);
}

GHashTable *type_table_new(void)
{
    return g_hash_table_new(hash_type, types_equal);
}

static const graft_type *intern(struct shapes *shapes, const graft_type *draft)
{
    graft_type *type = g_hash_table_lookup(shapes->types, draft);
    if (type)
        return type;
    type = ARENA_NEW(&shapes->arena, graft_type, 1);
    *type = *draft;
    type->shapes = shapes;
    type->dims = type->rank < 0 ? NULL : arena_copy(&shapes->arena, draft->dims, dims_size(draft));
    type->parts = type->part_count < 0 ? NULL : arena_copy(&shapes->arena, draft->parts, parts_size(draft));
    g_hash_table_add(shapes->types, type);
    return type;
}

const graft_type *type_tensor(struct shapes *shapes, graft_dtype dtype, int rank, const graft_dim *dims)
{
    graft_dim unknown[GRAFT_MAX_RANK];
    if (rank < 0 || rank > GRAFT_MAX_RANK)
        rank = GRAFT_UNKNOWN_RANK;
    for (int axis = 0; !dims && axis < rank; axis++)
        unknown[axis] = graft_dim_unknown();
    return intern(shapes, &(graft_type){.kind = GRAFT_KIND_TENSOR,
                                        .dtype = dtype,
                                        .rank = rank,
                                        .dims = dims ? dims : unknown,
                                        .part_count = UNKNOWN_PARTS});
}

static int nesting_of(const graft_type *type)
{
    return type ? type->nesting : 0;
}

/* Contents that nest too deeply are forgotten. */
static const graft_type *intern_container(struct shapes *shapes, graft_type draft)
{
    draft.rank = GRAFT_UNKNOWN_RANK;
    draft.nesting = nesting_of(draft.element) + 1;
    for (int i = 0; i < draft.part_count; i++)
        draft.nesting = MAX(draft.nesting, nesting_of(draft.parts[i]) + 1);
    if (draft.nesting > GRAFT_MAX_NESTING)
        return type_container(shapes, draft.kind, draft.dtype, NULL);
    return intern(shapes, &draft);
}

const graft_type *type_container(struct shapes *shapes, graft_kind kind, graft_dtype key, const graft_type *element)
{
    if (kind == GRAFT_KIND_UNKNOWN || kind == GRAFT_KIND_TENSOR)
        return NULL;
    return intern_container(shapes, (graft_type){.kind = kind,
                                                 .dtype = kind == GRAFT_KIND_MAP ? key : GRAFT_UNTYPED,
                                                 .element = element,
                                                 .part_count = UNKNOWN_PARTS});
}

const graft_type *type_with_parts(struct shapes *shapes, graft_kind kind, const graft_type *element,
                                  const graft_type *const *parts, int count)
{
    if (count < 0 || (kind != GRAFT_KIND_SEQUENCE && kind != GRAFT_KIND_OPTIONAL))
        return type_container(shapes, kind, GRAFT_UNTYPED, element);
    for (int i = 0; i < count; i++)
        element = i ? type_either(shapes, element, parts[i]) : parts[0];
    return intern_container(shapes,
                            (graft_type){.kind = kind, .element = element, .parts = parts, .part_count = count});
}

static const graft_type *either_container(struct shapes *shapes, const graft_type *a, const graft_type *b,
                                          graft_dtype key)
{
    if (a->part_count > 0 && a->part_count == b->part_count) {
        g_autofree const graft_type **parts = g_new(const graft_type *, a->part_count);
        for (int i = 0; i < a->part_count; i++)
            parts[i] = type_either(shapes, a->parts[i], b->parts[i]);
        return type_with_parts(shapes, a->kind, NULL, parts, a->part_count);
    }
    /* Whatever holds for the elements of one holds for those of an empty other. */
    if ((a->part_count == 0) != (b->part_count == 0))
        return type_container(shapes, a->kind, key, a->part_count ? a->element : b->element);
    const graft_type *element = type_either(shapes, a->element, b->element);
    return a->part_count == 0 ? type_with_parts(shapes, a->kind, element, NULL, 0)
                              : type_container(shapes, a->kind, key, element);
}

const graft_type *type_either(struct shapes *shapes, const graft_type *a, const graft_type *b)
{
    if (a == b)
        return a;
    if (!a || !b || a->kind != b->kind)
        return NULL;
    graft_dtype dtype = a->dtype == b->dtype ? a->dtype : GRAFT_UNTYPED;
    if (a->kind != GRAFT_KIND_TENSOR)
        return either_container(shapes, a, b, dtype);
    int rank = a->rank == b->rank ? a->rank : GRAFT_UNKNOWN_RANK;
    graft_dim dims[GRAFT_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = graft_dim_equal(a->dims[axis], b->dims[axis]) ? a->dims[axis] : graft_dim_unknown();
    return type_tensor(shapes, dtype, rank, rank > 0 ? dims : NULL);
}

graft_kind graft_type_kind(const graft_type *type)
{
    return type ? type->kind : GRAFT_KIND_UNKNOWN;
}

graft_dtype graft_type_dtype(const graft_type *type)
{
    return type ? type->dtype : GRAFT_UNTYPED;
}

int graft_type_rank(const graft_type *type)
{
    return type ? type->rank : GRAFT_UNKNOWN_RANK;
}

const graft_dim *graft_type_dims(const graft_type *type)
{
    return type ? type->dims : NULL;
}

const graft_type *graft_type_element(const graft_type *type)
{
    return type ? type->element : NULL;
}

int graft_type_part_count(const graft_type *type)
{
    return type ? type->part_count : UNKNOWN_PARTS;
}

const graft_type *graft_type_part(const graft_type *type, int index)
{
    return index >= 0 && index < graft_type_part_count(type) ? type->parts[index] : NULL;
}

static void write_dtype(GString *text, graft_dtype dtype)
{
    const char *name = dtype == GRAFT_UNTYPED ? "?" : graft_dtype_name(dtype);
    if (name)
        g_string_append(text, name);
    else
        g_string_append_printf(text, "type%d", dtype);
}

/* As in ONNX's text syntax, a scalar has no brackets and an unknown rank has empty ones. */
static void write_tensor(GString *text, const graft_type *type)
{
    write_dtype(text, type->dtype);
    if (type->rank == 0)
        return;
    g_string_append_c(text, '[');
    for (int axis = 0; axis < type->rank; axis++) {
        g_string_append(text, axis ? "," : "");
        if (type->dims[axis].expr)
            g_string_append(text, graft_dim_text(type->dims[axis]));
        else
            g_string_append_printf(text, "%" PRId64, type->dims[axis].size);
    }
    g_string_append_c(text, ']');
}

static void write_container(GString *text, const graft_type *type)
{
    static const char *const openings[] = {[GRAFT_KIND_SEQUENCE] = "seq(",
                                           [GRAFT_KIND_OPTIONAL] = "optional(",
                                           [GRAFT_KIND_MAP] = "map(",
                                           [GRAFT_KIND_SPARSE] = "sparse_tensor("};
    g_string_append(text, openings[type->kind]);
    if (type->kind == GRAFT_KIND_MAP) {
        write_dtype(text, type->dtype);
        g_string_append_c(text, ',');
    }
    g_string_append_printf(text, "%s)", graft_type_text(type->element));
}

const char *graft_type_text(const graft_type *type)
{
    if (type && !type->text) {
        g_autoptr(GString) text = g_string_new(NULL);
        (type->kind == GRAFT_KIND_TENSOR ? write_tensor : write_container)(text, type);
        ((graft_type *)type)->text = arena_text(&type->shapes->arena, text->str);
    }
    return type ? type->text : "?";
}
