#include "masked-rows.h"

#include <float.h>
#include <math.h>

enum { MAY_BE_INFINITE = 1, MAY_BE_HUGE = 2, MAY_BE_ANYTHING = 3 };
enum { MOST_VISITS = 64 };

typedef struct mask_survey {
    double huge; /* from this magnitude on, a number may be meant to hide a key */
    int visits, findings;
} mask_survey;

static bool note_element(double element, void *data)
{
    mask_survey *survey = data;
    if (!(fabs(element) < survey->huge))
        survey->findings |= isfinite(element) ? MAY_BE_HUGE : MAY_BE_INFINITE;
    return true;
}

/* Looks at the floats that flow into a mask. Overflow on the way is not foreseen. */
static void survey_sources(const graft_value *value, mask_survey *survey)
{
    const graft_node *node = graft_value_producer(value);
    graft_dtype dtype = graft_value_dtype(value);
    if (!value || dtype == GRAFT_BOOL || graft_dtype_is_integer(dtype) || graft_node_is(node, "MatMul|Sigmoid|Tanh"))
        return;
    if (graft_value_constant(value) && graft_tensor_all(graft_value_constant(value), note_element, survey))
        return;
    if (++survey->visits > MOST_VISITS ||
        !graft_node_is(node, "Add|Sub|Mul|Neg|Min|Max|Where|Cast|Trilu|Concat|Slice|Gather|Expand|Tile|Transpose|"
                             "Reshape|Squeeze|Unsqueeze|Identity"))
        survey->findings = MAY_BE_ANYTHING;
    for (int i = 0; i < graft_node_input_count(node) && survey->findings != MAY_BE_ANYTHING; i++)
        survey_sources(graft_node_input(node, i), survey);
}

typedef struct row_scan {
    double huge;
    int64_t width, seen;
    bool is_open;
} row_scan;

static bool row_stays_open(double element, void *data)
{
    row_scan *scan = data;
    scan->is_open = (scan->seen % scan->width != 0 && scan->is_open) || element > -scan->huge;
    return ++scan->seen % scan->width != 0 || scan->is_open;
}

static bool every_row_is_open(const graft_value *mask, double huge)
{
    row_scan scan = {.huge = huge, .width = graft_value_rank(mask) > 0 ? graft_value_dim(mask, -1).size : 1};
    return graft_value_constant(mask) && graft_tensor_all(graft_value_constant(mask), row_stays_open, &scan);
}

/* The next float absorbs the scores as the lowest does, and means nothing special to any runtime. */
static const graft_value *raise_lowest(graft_patch *patch, const graft_value *mask)
{
    const graft_value *next = graft_patch_scalar_like(patch, mask, nextafterf(-FLT_MAX, 0));
    return kit_where(patch, kit_with_number(patch, "Equal", mask, -FLT_MAX), next, mask);
}

static bool chooses_between_constants(const graft_node *node)
{
    return graft_node_is(node, "Where") && graft_value_constant(graft_node_input(node, 1)) &&
           graft_value_constant(graft_node_input(node, 2));
}

static const graft_value *without_lowest(graft_patch *patch, const graft_value *mask)
{
    const graft_node *where = graft_value_producer(mask);
    if (!chooses_between_constants(where))
        return raise_lowest(patch, mask);
    return graft_draft_output(KIT_DRAFT(patch, "Where", graft_node_input(where, 0),
                                        raise_lowest(patch, graft_node_input(where, 1)),
                                        raise_lowest(patch, graft_node_input(where, 2))),
                              0);
}

/* top - top is NaN in a row of -inf, and 0 in any other. */
static const graft_value *with_nan_rows(graft_patch *patch, const graft_value *mask)
{
    graft_draft *reduce = KIT_DRAFT(patch, "ReduceMax", mask);
    if (graft_value_rank(mask) != 0)
        graft_draft_set_ints(reduce, "axes", KIT_INTS(-1));
    const graft_value *top = graft_draft_output(reduce, 0);
    return graft_patch_binary(patch, "Add", mask, graft_patch_binary(patch, "Sub", top, top));
}

const graft_value *keep_masked_rows(graft_patch *patch, const graft_value *mask, bool is_guarded)
{
    bool is_half = graft_value_dtype(mask) == GRAFT_FLOAT16;
    mask_survey survey = {.huge = is_half ? 1e3 : 1e31};
    if (every_row_is_open(mask, survey.huge))
        return mask;
    survey_sources(mask, &survey);
    /* In float16 a huge number absorbs the scores in part, and how much depends on where a runtime rounds. */
    if (survey.findings & MAY_BE_HUGE && is_half)
        return NULL;
    if (survey.findings & MAY_BE_HUGE)
        mask = without_lowest(patch, mask);
    if (survey.findings & MAY_BE_INFINITE && !is_guarded)
        return with_nan_rows(patch, mask);
    return prefer_boolean(patch, mask);
}

const graft_value *prefer_boolean(graft_patch *patch, const graft_value *mask)
{
    const graft_node *where = graft_value_producer(mask);
    if (!chooses_between_constants(where))
        return mask;
    const graft_value *condition = graft_node_input(where, 0);
    const graft_value *yes = graft_node_input(where, 1), *no = graft_node_input(where, 2);
    if (kit_all_equal_to(yes, 0) && kit_all_equal_to(no, -INFINITY))
        return condition;
    if (kit_all_equal_to(yes, -INFINITY) && kit_all_equal_to(no, 0))
        return graft_patch_unary(patch, "Not", condition);
    return mask;
}
