/* Sequences and optionals. The type of a short sequence lists its parts, so that their shapes are not lost. */
#include "plugins/ops/onnx/elementwise.h"
#include "plugins/ops/onnx/pieces.h"

#include <inttypes.h>

#define MAX_LISTED_PARTS 256
#define MAX_PIECES (1 << 20)

static const graft_type *input_type(graft_call *call, int input)
{
    return graft_value_type(kit_input(call, input));
}

/* With `count` -1 the parts are not known. */
static void set_sequence(graft_call *call, const graft_type *element, const graft_type *const *parts, int count)
{
    const graft_model *model = graft_call_model(call);
    graft_call_set_type(call, 0,
                        count < 0 ? graft_type_container(model, GRAFT_KIND_SEQUENCE, GRAFT_UNTYPED, element)
                                  : graft_type_with_parts(model, GRAFT_KIND_SEQUENCE, element, parts, count));
}

static GPtrArray *input_parts(graft_call *call)
{
    GPtrArray *parts = g_ptr_array_new();
    for (int64_t i = 0; i < graft_tensor_count(kit_input_tensor(call, 0)); i++)
        g_ptr_array_add(parts, (void *)graft_tensor_part(kit_input_tensor(call, 0), i));
    return parts;
}

/* The index, at most `last`, that an input names among `count` parts; `last` if it is omitted; -1 if not known. */
static int64_t position(graft_call *call, int input, int64_t count, int64_t last)
{
    const graft_value *given = kit_input(call, input);
    graft_dim item = given ? graft_value_item(given, 0) : graft_dim_of(last);
    if (count < 0 || !graft_dim_is_static(item))
        return -1;
    if (item.size >= -count && item.size <= last)
        return item.size < 0 ? item.size + count : item.size;
    graft_call_fail(call, "position %" PRId64 " is outside a sequence of %" PRId64, item.size, count);
    return -1;
}

/* The same for a kernel, where -1 means that the call has failed. */
static int64_t part_position(graft_call *call, int input, bool past_the_end)
{
    int64_t count = graft_tensor_count(kit_input_tensor(call, 0));
    int64_t index = position(call, input, count, count - !past_the_end);
    if (index < 0)
        graft_call_fail(call, "the position must be a single value");
    return index;
}

static graft_dtype empty_dtype(graft_call *call)
{
    return graft_node_has(graft_call_node(call), "dtype") ? dtype_attribute(call, "dtype") : GRAFT_FLOAT32;
}

static void infer_empty(graft_call *call)
{
    set_sequence(call, graft_type_tensor(graft_call_model(call), empty_dtype(call), GRAFT_UNKNOWN_RANK, NULL), NULL, 0);
}

static void compute_empty(graft_call *call)
{
    output_container(call, 0, GRAFT_KIND_SEQUENCE, empty_dtype(call), &(GPtrArray){0});
}

static void infer_construct(graft_call *call)
{
    int count = graft_node_input_count(graft_call_node(call));
    const graft_type **parts = graft_call_scratch(call, count, sizeof *parts);
    for (int i = 0; parts && i < count; i++)
        parts[i] = input_type(call, i);
    if (parts)
        set_sequence(call, NULL, parts, count);
}

static void output_inputs(graft_call *call, graft_kind kind)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (int i = 0; i < graft_node_input_count(graft_call_node(call)); i++)
        if (kit_input(call, i))
            g_ptr_array_add(parts, (void *)kit_input_tensor(call, i));
    output_container(call, 0, kind, graft_tensor_dtype(kit_input_tensor(call, 0)), parts);
}

static void compute_construct(graft_call *call)
{
    output_inputs(call, GRAFT_KIND_SEQUENCE);
}

static void infer_insert(graft_call *call)
{
    const graft_type *sequence = input_type(call, 0), *added = input_type(call, 1), *parts[MAX_LISTED_PARTS];
    const graft_type *element = graft_type_element(sequence);
    graft_dtype held = graft_type_dtype(element), given = graft_type_dtype(added);
    if (held && given && held != given)
        graft_call_fail(call, "a %s cannot join a sequence of %s", graft_dtype_name(given), graft_dtype_name(held));
    int count = graft_type_part_count(sequence);
    int64_t index = position(call, 2, count, count);
    element = count == 0 ? added : graft_type_either(graft_call_model(call), element, added);
    if (count < 0 || count >= MAX_LISTED_PARTS) {
        set_sequence(call, element, NULL, -1);
        return;
    }
    for (int i = 0; i <= count; i++) {
        if (index < 0)
            parts[i] = element;
        else
            parts[i] = i == index ? added : graft_type_part(sequence, i - (i > index));
    }
    set_sequence(call, element, parts, count + 1);
}

/* A loop that builds a list appends on each trip, and must not copy the list each time. */
static void append_part(graft_call *call)
{
    const graft_tensor *sequence = kit_input_tensor(call, 0);
    /* A second append to the same list does copy it. */
    if (!graft_call_charge(call, (double)graft_tensor_count(sequence) * CALL_WORK))
        return;
    graft_tensor *longer = graft_tensor_append(sequence, kit_input_tensor(call, 1));
    if (!longer)
        graft_call_fail(call, "out of memory");
    graft_call_set_tensor(call, 0, longer);
    graft_tensor_release(longer);
}

static void compute_insert(graft_call *call)
{
    int64_t index = part_position(call, 2, true);
    if (index == graft_tensor_count(kit_input_tensor(call, 0))) {
        append_part(call);
        return;
    }
    g_autoptr(GPtrArray) parts = input_parts(call);
    g_ptr_array_insert(parts, (int)index, (void *)kit_input_tensor(call, 1));
    output_container(call, 0, GRAFT_KIND_SEQUENCE, graft_tensor_dtype(kit_input_tensor(call, 1)), parts);
}

static void infer_erase(graft_call *call)
{
    const graft_type *sequence = input_type(call, 0), *element = graft_type_element(sequence);
    const graft_type *parts[MAX_LISTED_PARTS];
    int count = graft_type_part_count(sequence);
    int64_t index = position(call, 1, count, count - 1);
    int left = count > 0 && count <= MAX_LISTED_PARTS ? count - 1 : -1;
    for (int i = 0; i < left; i++)
        parts[i] = index < 0 ? element : graft_type_part(sequence, i + (i >= index));
    set_sequence(call, element, parts, left);
}

static void compute_erase(graft_call *call)
{
    g_autoptr(GPtrArray) parts = input_parts(call);
    int64_t index = part_position(call, 1, false);
    if (index >= 0)
        g_ptr_array_remove_index(parts, index);
    output_container(call, 0, GRAFT_KIND_SEQUENCE, graft_tensor_dtype(kit_input_tensor(call, 0)), parts);
}

static void infer_at(graft_call *call)
{
    const graft_type *sequence = input_type(call, 0);
    int count = graft_type_part_count(sequence);
    int64_t index = position(call, 1, count, count - 1);
    graft_call_set_type(call, 0, index < 0 ? graft_type_element(sequence) : graft_type_part(sequence, (int)index));
}

static void compute_at(graft_call *call)
{
    int64_t index = part_position(call, 1, false);
    if (index >= 0)
        graft_call_set_tensor(call, 0, graft_tensor_part(kit_input_tensor(call, 0), index));
}

/* SequenceLength and OptionalHasElement both count parts. A plain value stands for an optional that holds it. */
static int64_t count_parts(graft_call *call, graft_kind container, graft_kind kind, int64_t parts)
{
    if (!kit_input(call, 0))
        return 0;
    if (kind == container)
        return parts;
    return kind == GRAFT_KIND_UNKNOWN ? -1 : 1;
}

static void infer_count(graft_call *call)
{
    const graft_type *type = input_type(call, 0);
    int64_t count = count_parts(call, *(const graft_kind *)graft_call_data(call), graft_type_kind(type),
                                graft_type_part_count(type));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, 0, NULL);
    if (count >= 0)
        graft_call_set_items(call, 0, (graft_dim[]){graft_dim_of(count)}, 1);
}

static void compute_count(graft_call *call)
{
    const graft_tensor *x = kit_input_tensor(call, 0);
    int64_t *y = graft_call_output(call, 0, GRAFT_INT64);
    if (y)
        *y = count_parts(call, *(const graft_kind *)graft_call_data(call), graft_tensor_kind(x), graft_tensor_count(x));
}

/* How many pieces SplitToSequence makes of an axis; -1 if not known. */
static int64_t piece_count(graft_call *call, graft_dim extent)
{
    const graft_value *split = kit_input(call, 1);
    graft_dim count = extent;
    if (split && graft_value_rank(split) == 0) {
        graft_dim length = graft_value_item(split, 0);
        if (graft_dim_at_most(length, graft_dim_of(0)))
            graft_call_fail(call, "split must be positive");
        count = graft_dim_div(graft_dim_add(extent, graft_dim_sub(length, graft_dim_of(1))), length);
    } else if (split) {
        count = graft_value_rank(split) == 1 ? graft_value_dim(split, 0) : graft_dim_unknown();
    }
    return graft_dim_is_static(count) && !graft_call_failed(call) ? count.size : -1;
}

static graft_dim piece_length(graft_call *call, graft_dim extent, int64_t index)
{
    const graft_value *split = kit_input(call, 1);
    if (!split)
        return graft_dim_of(1);
    const graft_tensor *known = graft_value_known(split);
    if (graft_value_rank(split) == 1)
        return known ? graft_dim_of(graft_tensor_int(known, index)) : graft_value_item(split, index);
    graft_dim length = graft_value_item(split, 0);
    return graft_dim_min(length, graft_dim_sub(extent, graft_dim_mul(length, graft_dim_of(index))));
}

static bool keeps_axis(graft_call *call)
{
    return kit_input(call, 1) || graft_node_int(graft_call_node(call), "keepdims");
}

/* The specification ignores keepdims beside a `split`, and ONNX Runtime does not if that is a scalar. */
static bool runtimes_disagree_on_rank(graft_call *call)
{
    const graft_value *split = kit_input(call, 1);
    return split && graft_value_rank(split) != 1 && !graft_node_int(graft_call_node(call), "keepdims");
}

static void infer_split(graft_call *call)
{
    const graft_type *whole = input_type(call, 0), *parts[MAX_LISTED_PARTS];
    int64_t axis = graft_node_int(graft_call_node(call), "axis");
    const graft_type *layer = type_without_axis(call, whole, axis);
    if (runtimes_disagree_on_rank(call))
        layer = graft_type_tensor(graft_call_model(call), graft_type_dtype(whole), GRAFT_UNKNOWN_RANK, NULL);
    graft_dim extent = graft_value_dim(kit_input(call, 0), (int)axis);
    int64_t count = piece_count(call, extent);
    int listed = count <= MAX_LISTED_PARTS ? (int)count : -1;
    graft_dim total = listed < 0 ? graft_dim_unknown() : graft_dim_of(0);
    for (int i = 0; i < listed; i++) {
        graft_dim length = piece_length(call, extent, i);
        total = graft_dim_add(total, length);
        if (graft_dim_at_most(length, graft_dim_of(-1)))
            graft_call_fail(call, "a length in split is negative");
        parts[i] = keeps_axis(call) ? type_with_axis(call, layer, axis, length) : layer;
    }
    if (graft_dim_differ(total, extent))
        graft_call_fail(call, "the lengths in split do not add up to the extent of the axis");
    graft_dim any_length = kit_input(call, 1) ? graft_dim_unknown() : graft_dim_of(1);
    set_sequence(call, keeps_axis(call) ? type_with_axis(call, layer, axis, any_length) : layer, parts, listed);
}

static void compute_split(graft_call *call)
{
    const graft_tensor *whole = kit_input_tensor(call, 0);
    int axis =
        kit_normalize_axis(call, graft_node_int(graft_call_node(call), "axis"), (int)kit_input_shape(call, 0).count);
    graft_dim extent = graft_value_dim(kit_input(call, 0), axis);
    int64_t count = piece_count(call, extent), start = 0;
    if (count < 0 || count > MAX_PIECES)
        graft_call_fail(call, "split must be one value or a list, and give at most %d pieces", MAX_PIECES);
    if (runtimes_disagree_on_rank(call))
        graft_call_fail(call, "runtimes disagree on keepdims 0 beside a scalar split");

    g_autoptr(GPtrArray) parts = tensor_list_new();
    for (int64_t i = 0; i < count && !graft_call_failed(call); i++) {
        int64_t length = piece_length(call, extent, i).size;
        if (length < 0 || length > extent.size - start)
            break;
        g_ptr_array_add(parts, keeps_axis(call) ? cut_piece(call, whole, axis, start, length)
                                                : cut_layer(call, whole, axis, start));
        start += length;
    }
    if (parts->len != count || start != extent.size)
        graft_call_fail(call, "the lengths in split do not add up to %" PRId64, extent.size);
    output_container(call, 0, GRAFT_KIND_SEQUENCE, graft_tensor_dtype(whole), parts);
}

static void infer_concat(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const graft_type *sequence = input_type(call, 0), *layer = graft_type_element(sequence);
    int64_t axis = graft_node_int(node, "axis");
    int count = graft_type_part_count(sequence), rank = graft_type_rank(layer);
    graft_dim extent = count < 0 ? graft_dim_unknown() : graft_dim_of(count);
    if (!graft_node_int(node, "new_axis") && rank >= 0) {
        axis = kit_normalize_axis(call, axis, rank);
        layer = type_without_axis(call, layer, axis);
        extent = count < 0 ? extent : graft_dim_of(0);
        for (int i = 0; axis >= 0 && i < count; i++)
            extent = graft_dim_add(extent, graft_type_dims(graft_type_part(sequence, i))[axis]);
    }
    graft_call_set_type(call, 0, type_with_axis(call, layer, axis, extent));
}

static void compute_concat(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    g_autoptr(GPtrArray) parts = input_parts(call);
    if (parts->len == 0)
        graft_call_fail(call, "the sequence is empty");
    else
        output_joined(call, 0, parts, graft_node_int(node, "axis"), graft_node_int(node, "new_axis"));
}

static void infer_optional(graft_call *call)
{
    bool full = kit_input(call, 0) != NULL;
    const graft_type *element =
        full ? input_type(call, 0) : graft_attr_type(graft_node_attr(graft_call_node(call), "type"), 0);
    graft_call_set_type(call, 0,
                        graft_type_with_parts(graft_call_model(call), GRAFT_KIND_OPTIONAL, element, &element, full));
}

static void compute_optional(graft_call *call)
{
    output_inputs(call, GRAFT_KIND_OPTIONAL);
}

static void infer_get(graft_call *call)
{
    const graft_type *type = input_type(call, 0);
    graft_call_set_type(call, 0, graft_type_kind(type) == GRAFT_KIND_OPTIONAL ? graft_type_element(type) : type);
}

static void compute_get(graft_call *call)
{
    const graft_tensor *x = kit_input_tensor(call, 0);
    if (graft_tensor_kind(x) == GRAFT_KIND_OPTIONAL)
        x = graft_tensor_part(x, 0);
    if (x)
        graft_call_set_tensor(call, 0, x);
    else
        graft_call_fail(call, "the optional is empty");
}

// clang-format off
FAMILY(sequence,
    OP(ConcatFromSequence, KEEPS_TIES, infer_concat,    compute_concat),
    OP(Optional,           KEEPS_TIES, infer_optional,  compute_optional),
    OP(OptionalGetElement, KEEPS_TIES, infer_get,       compute_get),
    OP(OptionalHasElement, 0,          infer_count,     compute_count, &(const graft_kind){GRAFT_KIND_OPTIONAL}),
    OP(SequenceAt,         KEEPS_TIES, infer_at,        compute_at),
    OP(SequenceConstruct,  KEEPS_TIES, infer_construct, compute_construct),
    OP(SequenceEmpty,      0,          infer_empty,     compute_empty),
    OP(SequenceErase,      KEEPS_TIES, infer_erase,     compute_erase),
    OP(SequenceInsert,     KEEPS_TIES, infer_insert,    compute_insert),
    OP(SequenceLength,     0,          infer_count,     compute_count, &(const graft_kind){GRAFT_KIND_SEQUENCE}),
    OP(SplitToSequence,    KEEPS_TIES, infer_split,     compute_split));
