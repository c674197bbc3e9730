/* Takes the mean error of a static layer's rounded weights off its bias:
 *
 *   bias[n] -= sum over k of mean(x[k]) * (rounded(w[k, n]) - w[k, n])
 *
 * Needs calibration, and codes. It notes the shift, which has no effect if the layer stays float after all. */
#include "layer-error.h"

static graft_outcome correct_all(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    g_autoptr(GArray) layers = list_chosen_layers(graft_match_graph(match));
    FOR_EACH_LAYER(layer, layers) {
        g_autofree double *shift = g_new0(double, layer->outputs);
        if (layer->format.form != FORM_STATIC || !estimate_error(layer, shift))
            continue;
        for (int64_t n = 0; n < layer->outputs; n++)
            shift[n] = -shift[n];
        note_numbers(layer->result, NOTE_BIAS_SHIFT, shift, layer->outputs);
    }
    return GRAFT_DECLINED;
}

GRAFT_PASS_PLUGIN("correct-bias", .summary = "Takes the mean error of rounded weights off the bias", QUANTIZER_STEP,
                  .rules = GRAFT_RULES(GRAFT_RULE(NULL, correct_all)), .run_after = GRAFT_NAMES("round-weights"))
