/* Softmax(x; temperature T) = Softmax(x * (1 / T)). T comes from the node's own attribute, which is removed, or from
 * the option, which calibrates a model. A node that gets both has their product. T must be finite and not 0. */
#include <graft/kit/pass.h>

#include <math.h>
#include <string.h>

/* How many reshaping ops may stand between a Softmax and what it is for. */
enum { MAX_DISTANCE = 4 };

static bool is_model_output(const graft_value *value, int distance)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
        const graft_node *user = graft_use_node(use);
        if (distance < MAX_DISTANCE && graft_node_is(user, "Identity") &&
            is_model_output(graft_node_output(user, 0), distance + 1))
            return true;
    }
    return graft_value_is_output(value) && kit_is_main_graph(graft_value_graph(value));
}

/* Attention weights can be an output too. They give themselves away by weighing something. */
static bool is_attention(const graft_value *value, int distance)
{
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
        const graft_node *user = graft_use_node(use);
        if (graft_node_is(user, "MatMul|Gemm|Einsum"))
            return true;
        if (distance < MAX_DISTANCE &&
            graft_node_is(user, "Identity|Cast|Dropout|Reshape|Transpose|Squeeze|Unsqueeze|Mul|Where") &&
            is_attention(graft_node_output(user, 0), distance + 1))
            return true;
    }
    return false;
}

static kit_refusal check_calibrated(graft_match *match)
{
    if (!graft_match_option(match, "temperature"))
        return "no temperature is given";
    if (strcmp(graft_config_text(graft_match_option(match, "scope")), "all") == 0)
        return NULL;
    const graft_value *y = graft_node_output(graft_match_root(match), 0);
    if (!is_model_output(y, 0))
        return "it does not give an output of the model";
    return is_attention(y, 0) ? "it gives attention weights" : NULL;
}

static graft_outcome scale_logits(graft_match *match, graft_patch *patch, graft_draft *softmax, double temperature)
{
    const graft_value *x = graft_match_value(match, "x");
    const graft_value *factor = kit_wide_scalar(patch, 1 / temperature);
    if (!kit_all_normal(factor) || !kit_all_representable(factor, graft_value_dtype(x)))
        return graft_decline(match, "cannot divide by a temperature of %g", temperature);
    graft_draft_set_input(softmax, 0, kit_scale_and_shift(patch, x, factor, NULL));
    return graft_patch_replace_root(patch, graft_draft_output(softmax, 0));
}

static graft_outcome from_attribute(graft_match *match, graft_patch *patch)
{
    const graft_attr *attr = graft_match_attr(match, "t");
    graft_attr_kind kind = graft_attr_kind_of(attr);
    if (graft_attr_reference(attr) || (kind != GRAFT_ATTR_FLOAT && kind != GRAFT_ATTR_INT))
        return graft_decline(match, "the node has no number for a temperature");
    double temperature =
        kind == GRAFT_ATTR_INT ? (double)graft_attr_ints(attr).items[0] : graft_attr_floats(attr).items[0];
    if (!check_calibrated(match))
        temperature *= graft_config_float(graft_match_option(match, "temperature"));

    graft_draft *softmax = graft_patch_copy(patch, graft_match_root(match));
    graft_draft_set_attr(softmax, "temperature", NULL);
    return scale_logits(match, patch, softmax, temperature);
}

static graft_outcome from_option(graft_match *match, graft_patch *patch)
{
    KIT_DECLINE_ON(match, check_calibrated(match));
    double temperature = graft_config_float(graft_match_option(match, "temperature"));
    if (temperature == 1)
        return graft_decline(match, "the temperature is 1");
    return scale_logits(match, patch, graft_patch_copy(patch, graft_match_root(match)), temperature);
}

static bool configure(const graft_config *options, graft_promise *promise, graft_error **error)
{
    const graft_config *temperature = graft_config_get(options, "temperature");
    if (!temperature)
        return true;
    *promise = GRAFT_PROMISE_CHANGES_MODEL;
    return isnormal(graft_config_float(temperature)) ||
           graft_config_fail(temperature, 0, error, "the temperature must be finite and not 0");
}

static const graft_option *const options[] = {
    GRAFT_OPTION(.name = "temperature", .type = GRAFT_OPTION_FLOAT,
                 .summary = "Divide the logits by this, which changes the model"),
    GRAFT_OPTION(.name = "scope", .type = GRAFT_OPTION_STRING, .fallback = "outputs",
                 .choices = GRAFT_NAMES("outputs", "all"),
                 .summary = "Calibrate the Softmax nodes that give an output and are not attention, or all"),
    NULL,
};

GRAFT_PASS_PLUGIN("softmax-temperature", .summary = "Turns a Softmax temperature into a Mul before it",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_ONCE, .options = options,
                  .configure = configure,
                  .rules = GRAFT_RULES(GRAFT_RULE("Softmax<temperature=t>(x)", from_attribute),
                                       GRAFT_RULE("Softmax(x)", from_option)),
                  .run_before = GRAFT_NAMES("lpt-add", "mul-quantize-fuse"))
