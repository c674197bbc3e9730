/* Ops that keep the elements in their order. */
#include "plugins/ops/onnx/moving.h"

static void forward_items(graft_call *call, const struct dims *shape)
{
    int64_t count = item_count(call, shape);
    if (count == 0)
        return;
    kit_walk w;
    kit_walk_start(&w, (graft_ints){&count, 1});
    kit_walk_add_strided(&w, 0, (const int64_t[]){1});
    set_items_along(call, 0, &w, count);
}

static void set_reshaped(graft_call *call, const struct dims *shape)
{
    set_dims(call, 0, shape);
    forward_items(call, shape);
}

static void compute_copy(graft_call *call)
{
    int64_t first, count;
    graft_call_range(call, &first, &count);
    read_elements(call, 0, first, count, graft_call_output(call, 0, output_dtype(call)));
}

static void infer_identity(graft_call *call)
{
    struct dims shape = dims_of_input(call, 0);
    graft_call_set_type(call, 0, graft_value_type(kit_input(call, 0)));
    forward_items(call, &shape);
}

static void compute_identity(graft_call *call)
{
    if (graft_tensor_kind(kit_input_tensor(call, 0)) == GRAFT_KIND_TENSOR)
        compute_copy(call);
    else
        graft_call_set_tensor(call, 0, kit_input_tensor(call, 0));
}

/* The quotient if it is exact, else unknown. */
static graft_dim exact_quotient(graft_dim a, graft_dim b)
{
    graft_dim quotient = graft_dim_div(a, b);
    return graft_dim_equal(graft_dim_mul(quotient, b), a) ? quotient : graft_dim_unknown();
}

/* Whether a computed entry of the new shape is the extent itself, and not a -1 or a 0 that copies the input's.
 *
 * An entry that is 0 only when the input is empty counts as meaning 0. If it copied another axis instead, the
 * elements would not fit, unless a second extent were 0 as well. */
static bool is_plain_extent(graft_dim entry, const struct dims *input, bool zero_is_plain)
{
    graft_dim least = graft_dim_of(zero_is_plain ? 0 : 1), rest = entry;
    if (graft_dim_at_most(least, entry))
        return true;
    for (int axis = 0; axis < input->count; axis++) {
        graft_dim quotient = exact_quotient(rest, input->at[axis]);
        if (!graft_dim_is_unknown(quotient))
            rest = quotient;
    }
    if (graft_dim_at_most(least, rest))
        return true;
    return graft_dim_at_most(graft_dim_of(0), rest) &&
           !graft_dim_is_unknown(exact_quotient(dims_product(input, 0, input->count), entry));
}

/* Whether a 0 at `axis` that copies an extent may go unnoticed, because another entry is 0 as well: [6, n] reshaped to
 * [n, n] is [6, 0] for n = 0. It cannot if the entries together are 0 no more often than the input's extents are. */
static bool may_copy_unnoticed(const struct dims *entries, const struct dims *input, int axis)
{
    if (axis >= input->count)
        return false;
    graft_dim product = graft_dim_of(1);
    for (int i = 0; i < entries->count; i++) {
        bool copies = graft_dim_is(entries->at[i], 0) && i < input->count;
        product = graft_dim_mul(product, copies ? input->at[i] : entries->at[i]);
    }
    return !is_plain_extent(product, input, false);
}

/* Whether a Reshape of this value fails if `entry` is 0, because it has the entry where there is no axis to copy. */
static bool forbids_zero(const graft_node *reshape, graft_dim entry, int rank)
{
    const graft_node *concat = graft_value_producer(graft_node_input(reshape, 1));
    if (strcmp(graft_node_op(reshape), "Reshape") != 0 || strcmp(graft_node_op(concat), "Concat") != 0 ||
        !graft_node_knows(reshape, "allowzero") || graft_node_int(reshape, "allowzero"))
        return false;
    int64_t axis = 0;
    for (int i = 0; i < MIN(graft_node_input_count(concat), GRAFT_MAX_RANK); i++) {
        const graft_value *part = graft_node_input(concat, i);
        if (axis >= rank && graft_dim_equal(graft_value_item(part, 0), entry))
            return true;
        axis += graft_value_count(part).size; /* 0 if it is not known yet, which only claims less */
    }
    return false;
}

/* Beside a -1, an entry that turns out 0 copies an extent with no error: the -1 just becomes 0. That is harmless if the
 * copy is 0 too, or if the model then fails. Exporters fold a batch, transpose and unfold it again, which does. */
static bool copies_harmlessly(const graft_node *node, graft_dim entry, const struct dims *input, int axis)
{
    if (input->count >= 0 &&
        (axis >= input->count || graft_dim_at_most(graft_dim_of(1), exact_quotient(entry, input->at[axis])) ||
         !graft_dim_is_unknown(exact_quotient(input->at[axis], entry))))
        return true;
    const graft_node *next = graft_use_node(graft_value_first_use(graft_node_output(node, 0)));
    if (graft_node_graph(next) != graft_node_graph(node) || strcmp(graft_node_op(next), "Transpose") != 0)
        return false;
    const graft_use *use = graft_value_first_use(graft_node_output(next, 0));
    return graft_node_graph(graft_use_node(use)) == graft_node_graph(node) && graft_use_index(use) == 0 &&
           forbids_zero(graft_use_node(use), entry, (int)graft_value_count(graft_node_input(node, 1)).size);
}

static graft_dim extent_from_entry(graft_call *call, const struct dims *entries, const struct dims *input, int axis,
                                   bool has_rest)
{
    graft_dim entry = entries->at[axis];
    bool zero_is_plain = graft_node_int(graft_call_node(call), "allowzero") != 0;
    if (graft_dim_is(entry, 0) && !zero_is_plain) {
        bool exists = input->count >= 0 && ENSURE(call, axis < input->count, "there is no axis %d to copy", axis);
        return exists ? input->at[axis] : graft_dim_unknown();
    }
    if (graft_dim_is_static(entry) || (axis < input->count && graft_dim_equal(entry, input->at[axis])))
        return entry;
    if (graft_dim_at_most(graft_dim_of(zero_is_plain ? 0 : 1), entry))
        return entry;
    if (has_rest && !copies_harmlessly(graft_call_node(call), entry, input, axis))
        return graft_dim_unknown();
    if (!has_rest && may_copy_unnoticed(entries, input, axis))
        return graft_dim_unknown();
    return is_plain_extent(entry, input, zero_is_plain) ? entry : graft_dim_unknown();
}

/* The one extent that is left open follows from the number of elements. */
static void solve_extent(graft_call *call, struct dims *shape, int axis, graft_dim count, bool asked)
{
    shape->at[axis] = graft_dim_of(1);
    graft_dim others = dims_product(shape, 0, shape->count);
    bool solvable = asked ? ENSURE(call, !graft_dim_is(others, 0), "-1 stands beside an extent of 0")
                          : graft_dim_at_most(graft_dim_of(1), others);
    if (solvable)
        graft_call_require(call, GRAFT_DIMS_DIVIDE, count, others);
    shape->at[axis] = solvable ? graft_dim_div(count, others) : graft_dim_unknown();
}

/* With allowzero, ONNX Runtime works out a -1 beside a 0 from those entries and extents that are not 0. That is the
 * usual quotient unless the 0 stands for different factors on the two sides, as from [n, 3, 4] to [3*n, -1]. */
static bool regroups_a_zero(const struct dims *entries, const struct dims *input)
{
    for (int i = 0; i < entries->count; i++) {
        graft_dim entry = entries->at[i];
        bool is_kept = graft_dim_is_static(entry) || graft_dim_at_most(graft_dim_of(1), entry), is_regrouped = false;
        for (int axis = 0; !is_kept && axis < input->count; axis++) {
            graft_dim extent = input->at[axis];
            is_kept = graft_dim_equal(entry, extent);
            is_regrouped |= !graft_dim_is_static(extent) && (!graft_dim_is_unknown(exact_quotient(entry, extent)) ||
                                                             !graft_dim_is_unknown(exact_quotient(extent, entry)));
        }
        if (is_regrouped && !is_kept)
            return true;
    }
    return false;
}

static void infer_reshape(graft_call *call)
{
    if (!check_flag(call, "allowzero"))
        return;
    struct dims input = dims_of_input(call, 0), entries = dims_of_list(call, "shape"), shape = entries;
    graft_dim count = dims_product(&input, 0, input.count);
    /* Entries that multiply to the count leave no room for a -1, and a 0 among them means an empty input. */
    bool fits = !graft_dim_is(count, 0) && graft_dim_equal(dims_product(&shape, 0, shape.count), count);
    int asked = -1, open = -1;
    for (int axis = 0; axis < shape.count; axis++) {
        if (graft_dim_is(shape.at[axis], -1)) {
            if (!ENSURE(call, asked < 0, "the shape has -1 twice"))
                return;
            asked = axis;
        }
    }
    for (int axis = 0; axis < shape.count; axis++) {
        if (!fits)
            shape.at[axis] = extent_from_entry(call, &entries, &input, axis, asked >= 0);
        if (graft_dim_is_unknown(shape.at[axis]))
            open = axis;
    }
    if (asked >= 0 || open >= 0)
        solve_extent(call, &shape, asked >= 0 ? asked : open, count, asked >= 0);
    if (asked >= 0 && graft_node_int(graft_call_node(call), "allowzero") && regroups_a_zero(&entries, &input))
        shape.at[asked] = graft_dim_unknown();
    graft_dim new_count = dims_product(&shape, 0, shape.count);
    if (ENSURE(call, !graft_dim_is_static(count) || !graft_dim_is_static(new_count) || count.size == new_count.size,
               "%" PRId64 " elements do not fit the new shape", count.size))
        set_reshaped(call, &shape);
}

static void infer_flatten(graft_call *call)
{
    struct dims input = dims_of_input(call, 0), shape = unknown_dims(2);
    int64_t asked = graft_node_int(graft_call_node(call), "axis");
    int axis = input.count < 0 || asked == input.count ? input.count : axis_of(call, input.count);
    if (axis >= 0) {
        shape.at[0] = dims_product(&input, 0, axis);
        shape.at[1] = dims_product(&input, axis, input.count);
    }
    set_reshaped(call, &shape);
}

/* False unless it is known of every axis whether its extent is 1. */
static bool mark_ones(const struct dims *input, bool *marks)
{
    for (int axis = 0; axis < input->count; axis++) {
        marks[axis] = graft_dim_is(input->at[axis], 1);
        if (!marks[axis] && !graft_dim_differ(input->at[axis], graft_dim_of(1)))
            return false;
    }
    return true;
}

static void infer_squeeze(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    struct dims input = dims_of_input(call, 0), shape = {0};
    int named = dims_of_list(call, "axes").count;
    bool marks[GRAFT_MAX_RANK] = {0};
    if (input.count < 0 || named < 0)
        return;
    if (named && !graft_node_knows(node, "axes")) {
        shape = unknown_dims(input.count - named);
        set_dims(call, 0, &shape);
        return;
    }
    if (named ? !kit_mark_axes(call, graft_node_ints(node, "axes"), input.count, marks) : !mark_ones(&input, marks))
        return;
    for (int axis = 0; axis < input.count; axis++) {
        if (!marks[axis])
            shape.at[shape.count++] = input.at[axis];
        else if (!merge_extent(call, &input.at[axis], graft_dim_of(1)))
            return;
    }
    if (ENSURE(call, named || !graft_node_has(node, "axes") || shape.count == input.count,
               "runtimes disagree on what an empty list of axes removes"))
        set_reshaped(call, &shape);
}

static void infer_unsqueeze(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    struct dims input = dims_of_input(call, 0);
    int named = dims_of_list(call, "axes").count;
    if (input.count < 0 || named < 0)
        return;
    struct dims shape = unknown_dims(input.count + named);
    bool marks[G_N_ELEMENTS(shape.at)];
    if (graft_node_knows(node, "axes") && kit_mark_axes(call, graft_node_ints(node, "axes"), shape.count, marks))
        for (int axis = 0, kept = 0; axis < shape.count; axis++)
            shape.at[axis] = marks[axis] ? graft_dim_of(1) : input.at[kept++];
    set_reshaped(call, &shape);
}

// clang-format off
FAMILY(reshape,
    OP(Identity,  GRAFT_OP_FORWARDS | COPIES, infer_identity,  compute_identity,
       .map_axes = map_first_input),
    OP(Reshape,   COPIES,                     infer_reshape,   compute_copy),
    OP(Flatten,   COPIES,                     infer_flatten,   compute_copy),
    OP(Squeeze,   COPIES,                     infer_squeeze,   compute_copy),
    OP(Unsqueeze, COPIES,                     infer_unsqueeze, compute_copy));
