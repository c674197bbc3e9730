#include "scores.h"

#include <float.h>
#include <math.h>

/* A float this low absorbs any score that is added to it. */
static const double ABSORBING = -1e30;
/* Beside any score, a fill this low gets a weight of 0. */
static const double HIDING = -1e9;

/* x, if the value is x times or over one positive number. */
static const graft_value *scaled_operand(const graft_value *value, double *factor)
{
    const graft_node *node = graft_value_producer(value);
    bool divides = graft_node_is(node, "Div");
    for (int side = 1; graft_node_is(node, "Mul|Div") && side >= (divides ? 1 : 0); side--) {
        const graft_value *x = graft_node_input(node, 1 - side), *c = graft_node_input(node, side);
        const graft_tensor *known = graft_value_known(c);
        double number = graft_tensor_count(known) == 1 ? graft_tensor_float(known, 0) : NAN;
        if (number > 0 && isfinite(number) && kit_fits(c, x)) {
            *factor = divides ? 1 / number : number;
            return x;
        }
    }
    return NULL;
}

const graft_value *without_scale(const graft_value *value, double *scale)
{
    double factor = 1;
    for (int i = 0; i < MOST_SCORE_STEPS; i++) {
        const graft_value *x = scaled_operand(value, &factor);
        if (!x)
            break;
        *scale *= factor;
        value = x;
    }
    return value;
}

static bool trace_within(const graft_value *value, int steps, score_path *path)
{
    const graft_node *node = graft_value_producer(value);
    if (steps < 0 || !kit_only_reader(value))
        return false;
    if (graft_node_is(node, "MatMul")) {
        *path = (score_path){.product = node, .values = {value}};
        return true;
    }
    double factor;
    const graft_value *candidates[2] = {scaled_operand(value, &factor)};
    if (graft_node_is(node, "Tanh|Reshape"))
        candidates[0] = graft_node_input(node, 0);
    for (int i = 0; i < 2 && graft_node_is(node, "Add|Where"); i++)
        candidates[i] = graft_node_input(node, graft_node_input_count(node) - 2 + i);
    for (int i = 0; i < 2; i++) {
        if (trace_within(candidates[i], steps - 1, path)) {
            path->values[++path->steps] = value;
            return true;
        }
    }
    return false;
}

bool trace_scores(const graft_value *scores, score_path *path)
{
    return trace_within(scores, MOST_SCORE_STEPS, path);
}

static bool is_reshaped(const score_path *path)
{
    for (int step = 1; step <= path->steps; step++)
        if (graft_node_is(graft_value_producer(path->values[step]), "Reshape"))
            return true;
    return false;
}

/* Where(c, scores, fill) = scores + Where(c, 0, fill), if the fill absorbs the scores. */
static kit_refusal fill_mask(graft_patch *patch, const graft_node *where, const graft_value *scores, bool is_last,
                             score_terms *terms)
{
    int kept = graft_node_input(where, 1) == scores ? 1 : 2;
    const graft_value *fill = graft_node_input(where, 3 - kept);
    if (!kit_all_within(fill, -INFINITY, ABSORBING)) {
        /* On its own, one such fill gives the same weights as any other. */
        if (!is_last || terms->mask || !kit_all_same(fill) || !kit_all_within(fill, -INFINITY, HIDING))
            return "scores are replaced by something other than a very low constant";
        fill = graft_patch_scalar_like(patch, scores, ABSORBING);
    }
    const graft_value *inputs[3] = {graft_node_input(where, 0), fill, fill};
    inputs[kept] = terms->mask ? terms->mask : graft_patch_scalar_like(patch, scores, 0);
    terms->mask = graft_draft_output(graft_patch_node(patch, "Where", inputs, 3), 0);
    return NULL;
}

static kit_refusal reshape_mask(graft_patch *patch, const graft_node *reshape, const graft_value *const *near,
                                score_terms *terms)
{
    const graft_value *scores = graft_node_input(reshape, 0), *result = graft_node_output(reshape, 0);
    if (!same_dim(scores, result, -1) || !same_dim(scores, result, -2))
        return "a Reshape of the scores mixes queries and keys";
    if (!terms->mask)
        return NULL;
    const graft_value *whole =
        spread_to(patch, terms->mask, graft_value_rank(scores), graft_type_dims(graft_value_type(scores)), near);
    if (!whole)
        return "the scores are reshaped from an unknown shape";
    graft_draft *copy = graft_patch_copy(patch, reshape);
    graft_draft_set_input(copy, 0, whole);
    terms->mask = graft_draft_output(copy, 0);
    return NULL;
}

static kit_refusal take_step(graft_patch *patch, const score_path *path, int step, const graft_value *const *near,
                             score_terms *terms)
{
    const graft_value *scores = path->values[step - 1], *result = path->values[step];
    const graft_node *node = graft_value_producer(result);
    if (graft_node_is(node, "Reshape"))
        return reshape_mask(patch, node, near, terms);
    /* Without a Reshape, the operands can be expanded to the mask. */
    if (is_reshaped(path) ? !same_rows(scores, result) : graft_value_rank(scores) != graft_value_rank(result))
        return "the mask may be larger than the scores";
    if (graft_node_is(node, "Where"))
        return fill_mask(patch, node, scores, step == path->steps, terms);
    if (graft_node_is(node, "Add")) {
        const graft_value *bias = graft_node_input(node, graft_node_input(node, 0) == scores ? 1 : 0);
        terms->mask = terms->mask ? graft_draft_output(KIT_DRAFT(patch, "Add", terms->mask, bias), 0) : bias;
        return NULL;
    }
    if (graft_node_is(node, "Tanh")) {
        if (terms->mask || terms->softcap > 0)
            return "a Tanh follows a mask or another Tanh";
        terms->softcap = 1;
        return NULL;
    }
    double factor = 1;
    scaled_operand(result, &factor);
    terms->scale *= factor;
    terms->softcap *= factor;
    if (terms->mask && factor < FLT_EPSILON)
        return "the mask is scaled to almost nothing";
    if (terms->mask)
        terms->mask = kit_with_number(patch, "Mul", terms->mask, factor);
    return NULL;
}

kit_refusal gather_terms(graft_patch *patch, const score_path *path, const graft_value *const *near, score_terms *terms)
{
    kit_refusal reason = NULL;
    for (int step = 1; step <= path->steps && !reason; step++)
        reason = take_step(patch, path, step, near, terms);
    if (!reason && is_reshaped(path) && !same_rows(path->values[0], path->values[path->steps]))
        return "the scores do not return to the shape of their product";
    return reason;
}
