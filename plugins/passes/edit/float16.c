/* Computes and stores in float16 what the model does in float32. Inputs and outputs keep their types.
 *
 * Ordinary activations are taken to fit. One analysis finds the nodes that must stay in float32: ranges.h follows the
 * magnitudes of values forward, and uses.h follows what they serve for backward. Given samples, measured.h
 * keeps as many more as it takes for the error on them to be within the tolerance. */
#include "measured.h"
#include "uses.h"

#include <graft/runtime.h>
#include <inttypes.h>

static graft_outcome convert_within_tolerance(graft_match *match, graft_patch *patch, struct precision precision)
{
    double tolerance = graft_config_float(graft_match_option(match, "tolerance"));
    struct measurement measurement;
    if (!measure_float16(match, &precision, tolerance, &measurement))
        return GRAFT_FAILED;
    int64_t count = graft_match_samples(match)->count;
    g_autofree char *note =
        g_strdup_printf("the error on %" PRId64 " %s is %.2g, and the tolerance %g (measured on the runtime '%s')",
                        count, count == 1 ? "sample" : "samples", measurement.error, tolerance, measurement.runtime);
    precision.note = note;
    graft_outcome outcome = change_precision(match, patch, &precision);
    if (outcome == GRAFT_DECLINED && measurement.cause)
        return graft_fail(match, "no node can be converted within the tolerance of %g; %s", tolerance,
                          measurement.cause);
    return outcome;
}

static graft_outcome to_float16(graft_match *match, graft_patch *patch)
{
    if (!kit_is_main_graph(graft_match_graph(match)))
        return GRAFT_DECLINED;
    g_autoptr(block_list) blocked = block_list_new(match);
    if (!blocked)
        return GRAFT_FAILED;
    g_autoptr(GHashTable) staying = find_float32_nodes(graft_match_graph(match));
    struct precision precision = {.from = GRAFT_FLOAT32, .to = GRAFT_FLOAT16, .blocked = blocked, .staying = staying};
    if (graft_match_samples(match))
        return convert_within_tolerance(match, patch, precision);
    return change_precision(match, patch, &precision);
}

static bool check_options(const graft_config *options, graft_promise *promise G_GNUC_UNUSED, graft_error **error)
{
    const graft_config *tolerance = graft_config_get(options, "tolerance");
    return graft_config_float(tolerance) >= 0 ||
           graft_config_fail(tolerance, 0, error, "the tolerance cannot be negative");
}

GRAFT_PASS_PLUGIN(
    "float16", .summary = "Computes and stores float32 as float16; inputs and outputs stay",
    .promise = GRAFT_PROMISE_CHANGES_MODEL,
    .flags = GRAFT_PASS_ONCE | GRAFT_PASS_JOINS_LAST | GRAFT_PASS_CONVERTS | GRAFT_PASS_HEEDS_TARGET,
    .options = GRAFT_OPTIONS(
        PRECISION_OPTIONS,
        GRAFT_OPTION(.name = "tolerance", .type = GRAFT_OPTION_FLOAT, .fallback = "0.01",
                     .summary = "With --data: the largest error, as a share of an output's largest magnitude")),
    .configure = check_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, to_float16)))
