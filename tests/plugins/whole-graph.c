/* A pass that stages every node of a graph anew, in one commit, as a layout pass does. Each float result is transposed
 * there and back, and rounded differently. The options put one small fault into the first suitable node from `at` on.
 */
#include <graft/plugin.h>
#include <string.h>

struct restaging {
    graft_patch *patch;
    const graft_value **copies; /* by the id of the value */
    const char *fault;          /* "" once it has been made */
};

static const graft_value *with_number(graft_patch *patch, const char *op, const graft_value *x, double number)
{
    return graft_patch_binary(patch, op, x, graft_patch_scalar_like(patch, x, number));
}

static const graft_value *rounded_anew(graft_patch *patch, const graft_value *x)
{
    const graft_value *turned = with_number(patch, "Mul", graft_patch_unary(patch, "Transpose", x), 0.7);
    return graft_patch_unary(patch, "Transpose", with_number(patch, "Div", turned, 0.7));
}

static bool add_fault(const struct restaging *restaging, const graft_node *node, graft_draft *draft)
{
    const char *fault = restaging->fault;
    const graft_value *last = graft_node_input(node, graft_node_input_count(node) - 1);
    bool has_constant = graft_value_constant(last) && graft_dtype_is_float(graft_value_dtype(last));
    if (strcmp(fault, "epsilon") == 0 && graft_node_is(node, "LayerNormalization|BatchNormalization"))
        graft_draft_set_float(draft, "epsilon", 1e-3);
    else if (strcmp(fault, "axis") == 0 && graft_node_is(node, "Softmax"))
        graft_draft_set_int(draft, "axis", -2);
    else if (strcmp(fault, "bias") == 0 && has_constant && graft_node_is(node, "Add|Conv|LayerNormalization"))
        graft_draft_set_input(draft, graft_node_input_count(node) - 1,
                              with_number(restaging->patch, "Add", last, 1e-3));
    else if (strcmp(fault, "scale") == 0 && has_constant && graft_node_is(node, "MatMul|Conv"))
        graft_draft_set_input(draft, graft_node_input_count(node) - 1,
                              with_number(restaging->patch, "Mul", last, 1.001));
    else
        return false;
    return true;
}

static void restage_node(struct restaging *restaging, const graft_node *node, bool may_be_faulty)
{
    graft_draft *draft = graft_patch_copy(restaging->patch, node);
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (graft_value_producer(input) && restaging->copies[graft_value_id(input)])
            graft_draft_set_input(draft, i, restaging->copies[graft_value_id(input)]);
    }
    if (may_be_faulty && add_fault(restaging, node, draft))
        restaging->fault = "";
    for (int i = 0; i < graft_node_output_count(node); i++) {
        const graft_value *old = graft_node_output(node, i), *copy = old ? graft_draft_output(draft, i) : NULL;
        if (graft_dtype_is_float(graft_value_dtype(copy)) && graft_value_rank(copy) > 1)
            copy = rounded_anew(restaging->patch, copy);
        restaging->copies[graft_value_id(old)] = copy;
        if (graft_value_is_output(old))
            graft_patch_replace(restaging->patch, old, copy);
    }
}

static graft_outcome restage(graft_match *match, graft_patch *patch)
{
    const graft_node *first = graft_graph_first_node(graft_match_graph(match));
    int64_t last_id = 0, place = 0, at = graft_config_int(graft_match_option(match, "at"));
    for (const graft_node *node = first; node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++)
            if (graft_value_id(graft_node_output(node, i)) > last_id)
                last_id = graft_value_id(graft_node_output(node, i));
    struct restaging restaging = {patch, graft_match_scratch(match, last_id + 1, sizeof(void *)),
                                  graft_config_text(graft_match_option(match, "fault"))};
    for (const graft_node *node = first; node; node = graft_node_next(node), place++)
        if (!graft_value_constant(graft_node_output(node, 0)))
            restage_node(&restaging, node, place >= at);
    return *restaging.fault ? graft_fail(match, "no node suits that fault") : GRAFT_REWRITTEN;
}

static const graft_pass pass = {
    .size = sizeof pass,
    .flags = GRAFT_PASS_ONCE | GRAFT_PASS_IGNORES_TIES,
    .name = "restage",
    .rules = GRAFT_RULES(GRAFT_RULE(NULL, restage)),
    .options = GRAFT_OPTIONS(GRAFT_OPTION(.type = GRAFT_OPTION_STRING, .name = "fault", .fallback = "''"),
                             GRAFT_OPTION(.type = GRAFT_OPTION_INT, .name = "at", .fallback = "0")),
};

GRAFT_PLUGIN(.name = "whole-graph", .passes = (const graft_pass *const[]){&pass, NULL})
