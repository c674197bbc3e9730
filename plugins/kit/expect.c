/* The checks of graft/kit/infer.h. */
#include <graft/kit/infer.h>

#include <inttypes.h>
#include <string.h>

static const char *type_text(const graft_call *call, int input)
{
    return graft_type_text(graft_value_type(kit_input(call, input)));
}

static bool clash(graft_dim a, graft_dim b)
{
    return graft_dim_is_static(a) && graft_dim_is_static(b) && a.size != b.size;
}

bool kit_expect_rank(graft_call *call, int input, int least, int most)
{
    int rank = kit_input_rank(call, input);
    if (rank >= 0 && (rank < least || rank > most)) {
        const char *bound = rank < least ? "at least " : "at most ";
        if (least == most)
            bound = "";
        graft_call_fail(call, "input %d is %s, but its rank must be %s%d", input, type_text(call, input), bound,
                        rank < least ? least : most);
    }
    return !graft_call_failed(call);
}

static bool expect_last_dims(graft_call *call, int input, int rank, const graft_dim *dims, bool may_be_one)
{
    int own_rank = kit_input_rank(call, input);
    for (int axis = 0; axis < own_rank; axis++) {
        graft_dim own = kit_input_dim(call, input, axis), wanted = dims[rank - own_rank + axis];
        if (clash(own, wanted) && !(may_be_one && own.size == 1))
            graft_call_fail(call, "input %d is %s, but its axis %d must be %" PRId64 "%s", input,
                            type_text(call, input), axis, wanted.size, may_be_one ? " or 1" : "");
    }
    return !graft_call_failed(call);
}

bool kit_expect_shape(graft_call *call, int input, int rank, const graft_dim *dims)
{
    return kit_expect_rank(call, input, rank, rank) && expect_last_dims(call, input, rank, dims, false);
}

bool kit_expect_broadcasts_to(graft_call *call, int input, int rank, const graft_dim *dims)
{
    return kit_expect_rank(call, input, 0, rank) && expect_last_dims(call, input, rank, dims, true);
}

graft_dim kit_expect_equal(graft_call *call, const char *what, graft_dim a, graft_dim b)
{
    if (clash(a, b))
        graft_call_fail(call, "the %s %" PRId64 " and %" PRId64 " differ", what, a.size, b.size);
    return graft_dim_is_unknown(a) || (graft_dim_is_static(b) && !graft_dim_is_static(a)) ? b : a;
}

graft_dim kit_expect_divisible(graft_call *call, const char *what, graft_dim whole, graft_dim parts)
{
    if (graft_dim_is_static(whole) && graft_dim_is_static(parts) && (parts.size <= 0 || whole.size % parts.size != 0))
        graft_call_fail(call, "%" PRId64 " %s do not split into %" PRId64 " equal parts", whole.size, what, parts.size);
    return graft_dim_div(whole, parts);
}

int64_t kit_positive_attribute(graft_call *call, const char *name)
{
    int64_t value = graft_node_int(graft_call_node(call), name);
    if (value >= 1 && value <= INT32_MAX)
        return value;
    graft_call_fail(call, "%s is %" PRId64 ", outside 1 to %d", name, value, INT32_MAX);
    return 1;
}

int kit_chosen_attribute(graft_call *call, const char *name, const char *choices)
{
    const char *value = graft_node_string(graft_call_node(call), name), *choice = choices;
    for (int place = 0; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (strlen(value) == length && strncmp(choice, value, length) == 0)
            return place;
        choice += length + (choice[length] == '|');
    }
    graft_call_fail(call, "%s is \"%s\", not one of %s", name, value, choices);
    return 0;
}

int kit_normalize_axis(graft_call *call, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    graft_call_fail(call, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return -1;
}

bool kit_mark_axes(graft_call *call, graft_ints axes, int rank, bool *marks)
{
    for (int axis = 0; axis < rank; axis++)
        marks[axis] = false;
    for (int64_t i = 0; i < axes.count; i++) {
        int axis = kit_normalize_axis(call, axes.items[i], rank);
        if (axis < 0)
            return false;
        if (marks[axis]) {
            graft_call_fail(call, "axis %d is named twice", axis);
            return false;
        }
        marks[axis] = true;
    }
    return true;
}
