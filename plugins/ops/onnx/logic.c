/* Comparisons, logic and Where. */
#include "plugins/ops/onnx/elementwise.h"

#include <math.h>
#include <string.h>

/* A comparison is the set of outcomes for which it holds. NaN gives none of them. */
enum { BELOW = 1, SAME = 2, ABOVE = 4 };

static int possible_outcomes(graft_dim a, graft_dim b)
{
    return (graft_dim_at_most(b, a) ? 0 : BELOW) | (graft_dim_differ(a, b) ? 0 : SAME) |
           (graft_dim_at_most(a, b) ? 0 : ABOVE);
}

static graft_dim compare_items(graft_call *call, const graft_dim *items, int count)
{
    (void)count;
    int wanted = *(const int *)graft_call_data(call), possible = possible_outcomes(items[0], items[1]);
    if (!(possible & wanted))
        return graft_dim_of(0);
    return possible & ~wanted ? graft_dim_unknown() : graft_dim_of(1);
}

static void infer_comparison(graft_call *call)
{
    infer_with_items(call, GRAFT_BOOL, compare_items);
}

static int outcome(graft_dtype as, const void *a, const void *b, int64_t i)
{
    if (as == GRAFT_STRING) {
        graft_string x = ((const graft_string *)a)[i], y = ((const graft_string *)b)[i];
        return x.size == y.size && (x.size == 0 || memcmp(x.data, y.data, x.size) == 0) ? SAME : 0;
    }
    if (as == GRAFT_FLOAT64) {
        double x = ((const double *)a)[i], y = ((const double *)b)[i];
        return (x < y) * BELOW | (x == y) * SAME | (x > y) * ABOVE;
    }
    integer x = integer_at(a, as, i), y = integer_at(b, as, i);
    if (x == y)
        return SAME;
    return x < y ? BELOW : ABOVE;
}

static void compute_comparison(graft_call *call)
{
    int wanted = *(const int *)graft_call_data(call);
    graft_dtype as = kit_wide_dtype(graft_value_dtype(kit_input(call, 0)));
    const void *a = kit_read_broadcast(call, 0, as), *b = kit_read_broadcast(call, 1, as);
    uint8_t *y = graft_call_output(call, 0, GRAFT_BOOL);
    if (graft_call_failed(call))
        return;
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        y[i] = (outcome(as, a, b, i) & wanted) != 0;
}

/* A logical op is a table of its results, by the number of true operands. */
typedef uint8_t truth_table[3];

static graft_dim logic_items(graft_call *call, const graft_dim *items, int count)
{
    const uint8_t *table = graft_call_data(call);
    int fewest = 0, most = 0;
    for (int i = 0; i < count; i++) {
        fewest += graft_dim_is(items[i], 1);
        most += !graft_dim_is(items[i], 0);
    }
    for (int trues = fewest; trues < most; trues++)
        if (table[trues] != table[most])
            return graft_dim_unknown();
    return graft_dim_of(table[most]);
}

static void infer_logic(graft_call *call)
{
    infer_with_items(call, GRAFT_BOOL, logic_items);
}

static void compute_logic(graft_call *call)
{
    const uint8_t *table = graft_call_data(call);
    const uint8_t *a = kit_read_broadcast(call, 0, GRAFT_BOOL), *b = kit_read_broadcast(call, 1, GRAFT_BOOL);
    uint8_t *y = graft_call_output(call, 0, GRAFT_BOOL);
    if (graft_call_failed(call))
        return;
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        y[i] = table[(a[i] != 0) + (b && b[i] != 0)];
}

static void find_specials(graft_call *call, bool nan, bool negative, bool positive)
{
    const double *x = kit_read_broadcast(call, 0, GRAFT_FLOAT64);
    uint8_t *y = graft_call_output(call, 0, GRAFT_BOOL);
    if (graft_call_failed(call))
        return;
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        y[i] = (nan && isnan(x[i])) || (negative && x[i] == -INFINITY) || (positive && x[i] == INFINITY);
}

static void compute_is_nan(graft_call *call)
{
    find_specials(call, true, false, false);
}

static void compute_is_inf(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    find_specials(call, false, graft_node_int(node, "detect_negative"), graft_node_int(node, "detect_positive"));
}

static graft_dim where_items(graft_call *call, const graft_dim *items, int count)
{
    (void)call, (void)count;
    if (graft_dim_is_static(items[0]))
        return items[items[0].size ? 1 : 2];
    return graft_dim_equal(items[1], items[2]) ? items[1] : graft_dim_unknown();
}

static void infer_where(graft_call *call)
{
    infer_with_items(call, graft_value_dtype(kit_input(call, 1)), where_items);
}

static void compute_where(graft_call *call)
{
    graft_dtype dtype = graft_value_dtype(kit_input(call, 1));
    size_t size = graft_dtype_size(dtype);
    const uint8_t *condition = kit_read_broadcast(call, 0, GRAFT_BOOL);
    const char *a = kit_read_broadcast(call, 1, dtype), *b = kit_read_broadcast(call, 2, dtype);
    char *y = graft_call_output(call, 0, dtype);
    if (graft_call_failed(call))
        return;
    for (int64_t i = 0, count = kit_range_count(call); i < count; i++)
        memcpy(y + i * size, (condition[i] ? a : b) + i * size, size);
}

// clang-format off
FAMILY(logic,
    OP(Equal,          COMPARES | COMMUTES,      infer_comparison, compute_comparison, &(const int){SAME}),
    OP(Greater,        COMPARES,                 infer_comparison, compute_comparison, &(const int){ABOVE}),
    OP(GreaterOrEqual, COMPARES,                 infer_comparison, compute_comparison, &(const int){ABOVE | SAME}),
    OP(Less,           COMPARES,                 infer_comparison, compute_comparison, &(const int){BELOW}),
    OP(LessOrEqual,    COMPARES,                 infer_comparison, compute_comparison, &(const int){BELOW | SAME}),
    OP(And,            COMMUTES,                 infer_logic,      compute_logic,      (const truth_table){0, 0, 1}),
    OP(Not,            ALWAYS_MAPS,              infer_logic,      compute_logic,      (const truth_table){1, 0}),
    OP(Or,             COMMUTES,                 infer_logic,      compute_logic,      (const truth_table){0, 1, 1}),
    OP(Xor,            COMMUTES,                 infer_logic,      compute_logic,      (const truth_table){0, 1, 0}),
    OP(IsInf,          COMPARES,                 kit_infer_like_input, compute_is_inf),
    OP(IsNaN,          COMPARES,                 kit_infer_like_input, compute_is_nan),
    OP(Where,          ALWAYS_MAPS | KEEPS_TIES, infer_where,      compute_where));
