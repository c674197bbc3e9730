/* Declared types. The only fault is a rank past the limit, which the caller reports, knowing whose type it is. */
#include "read.h"

static graft_dtype read_dtype(const struct index *index, int number)
{
    graft_dtype dtype = (graft_dtype)index_int(index, number);
    return onnx_has_dtype(dtype) ? dtype : GRAFT_UNTYPED;
}

static graft_dim read_dim(struct reading *reading, struct message message)
{
    graft_dim dim = graft_dim_unknown();
    FOR_EACH_FIELD(each, &reading->wire, &message, FIELDS(DIM_SIZE, DIM_NAME)) {
        reading->saw_negative_size |= each.field.number == DIM_SIZE && (int64_t)each.field.value < 0;
        dim = each.field.number == DIM_SIZE ? onnx_dim_sized((int64_t)each.field.value)
                                            : onnx_dim_named(reading->model, read_text(reading, each.field.bytes));
    }
    return dim;
}

static bool read_tensor_type(struct reading *reading, const struct index *index, const graft_type **type)
{
    struct message shape = index_child(&reading->wire, index, TENSOR_TYPE_SHAPE);
    graft_dim dims[GRAFT_MAX_RANK];
    int rank = shape.proto ? 0 : GRAFT_UNKNOWN_RANK;
    FOR_EACH_FIELD(each, &reading->wire, &shape, FIELD(SHAPE_DIM)) {
        if (rank == GRAFT_MAX_RANK)
            return false;
        dims[rank++] = read_dim(reading, field_message(&each.field));
    }
    *type = graft_type_tensor(reading->model, read_dtype(index, TENSOR_TYPE_DTYPE), rank, rank > 0 ? dims : NULL);
    return true;
}

bool read_type(struct reading *reading, struct message message, const graft_type **type)
{
    /* Of the alternatives the last wins, and it drops all that came before another. */
    struct field chosen = {0};
    FOR_EACH_FIELD(each, &reading->wire, &message, ~FIELD(0))
        if (each.field.number != chosen.number)
            chosen = each.field;
    *type = NULL;
    if (chosen.number == 0 || chosen.number == TYPE_OPAQUE)
        return true;
    struct index index;
    wire_index(&reading->wire, wire_child(&reading->wire, &message, chosen.number, chosen.start), &index);
    if (chosen.number == TYPE_TENSOR)
        return read_tensor_type(reading, &index, type);

    bool is_map = chosen.number == TYPE_MAP;
    const graft_type *element = NULL;
    int number = is_map ? MAP_ELEMENT : CONTAINER_ELEMENT;
    bool is_read = chosen.number == TYPE_SPARSE
                       ? read_tensor_type(reading, &index, &element)
                       : read_type(reading, index_child(&reading->wire, &index, number), &element);
    if (!is_read)
        return false;
    static const graft_kind kinds[] = {[TYPE_SEQUENCE] = GRAFT_KIND_SEQUENCE,
                                       [TYPE_MAP] = GRAFT_KIND_MAP,
                                       [TYPE_SPARSE] = GRAFT_KIND_SPARSE,
                                       [TYPE_OPTIONAL] = GRAFT_KIND_OPTIONAL};
    *type = graft_type_container(reading->model, kinds[chosen.number],
                                 is_map ? read_dtype(&index, MAP_KEY) : GRAFT_UNTYPED, element);
    return true;
}
