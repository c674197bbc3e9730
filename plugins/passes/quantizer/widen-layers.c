/* Gives 8 bits to the layers of 4 whose result has the largest relative error for each weight, up to a share of all
 * weights. Needs calibration, and codes from round-weights. */
#include "layer-error.h"
#include "rounding.h"

static double harm_per_weight(const struct layer *layer)
{
    struct layer_error error;
    if (!read_error(layer, &error) || error.signal == 0)
        return 0;
    return error.noise / error.signal / (double)(layer->inputs * layer->outputs);
}

static int by_falling_harm(const void *a, const void *b)
{
    double first = harm_per_weight(a), second = harm_per_weight(b);
    return (first < second) - (first > second);
}

static graft_outcome widen_worst(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    g_autoptr(GArray) layers = list_chosen_layers(graft_match_graph(match));
    double room = 0, share = graft_config_float(graft_match_option(match, "share"));
    FOR_EACH_LAYER(layer, layers)
        room += layer->format.bits == 4 ? share * (double)(layer->inputs * layer->outputs) : 0;
    g_array_sort(layers, by_falling_harm);
    FOR_EACH_LAYER(layer, layers) {
        double size = (double)(layer->inputs * layer->outputs);
        if (layer->format.bits != 4 || size > room || harm_per_weight(layer) == 0)
            continue;
        room -= size;
        note_reason(layer->result, "8 bits gain the most here");
        widen_layer(layer);
    }
    return GRAFT_DECLINED;
}

static bool check_options(const graft_config *options, graft_promise *promise G_GNUC_UNUSED, graft_error **error)
{
    const graft_config *share = graft_config_get(options, "share");
    return (graft_config_float(share) >= 0 && graft_config_float(share) <= 1) ||
           graft_config_fail(share, 0, error, "the share must be from 0 to 1");
}

GRAFT_PASS_PLUGIN("widen-layers", .summary = "Gives 8 bits to the layers that 4 bits harm the most", QUANTIZER_STEP,
                  .options = GRAFT_OPTIONS(GRAFT_OPTION(.name = "share", .type = GRAFT_OPTION_FLOAT, .fallback = "0.08",
                                                        .summary = "The share of the weights that may get 8 bits")),
                  .configure = check_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, widen_worst)),
                  .run_after = GRAFT_NAMES("round-weights"), .run_before = GRAFT_NAMES("search-scales", "gptq"))
