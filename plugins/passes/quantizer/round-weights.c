/* Gives each chosen layer the codes that are nearest to its weights, on scales that span each block:
 *
 *   8 bits: scale = max |w| / highest code
 *   4 bits: scale = (max w - min w) / 15, zero point = round(-min w / scale), with 0 within the range
 *
 * The codes are lazy, and are computed as the model is written. A static layer's bias has the scale of its data times
 * that of its weights, so the latter is raised where the bias would overflow. */
#include "layer-error.h"
#include "placement.h"
#include "rounding.h"

/* Half of int32, which leaves the other half to the sum. */
#define MOST_BIAS_STEPS 0x1p30F
#define LEAST_BIAS_SCALE 1e-30F

static void make_room_for_bias(const struct layer *layer, float *least_scales)
{
    struct data_grid grid;
    if (layer->format.form != FORM_STATIC || !read_data_grid(layer->data, &grid))
        return;
    g_autofree float *bias =
        read_elements(graft_value_constant(layer->bias ? layer->bias : added_bias(layer)), GRAFT_FLOAT32);
    for (int64_t n = 0; n < layer->outputs; n++) {
        float bias_scale = fmaxf(bias ? fabsf(bias[n]) / MOST_BIAS_STEPS : 0, LEAST_BIAS_SCALE);
        least_scales[n] = fmaxf(least_scales[n], bias_scale / grid.scale);
    }
}

/* For layers with the same weights, which share their codes too. */
static bool round_together(const GPtrArray *layers)
{
    const struct layer *first = layers->pdata[0];
    g_autofree float *least_scales = g_new0(float, first->outputs);
    for (guint i = 0; i < layers->len; i++)
        make_room_for_bias(layers->pdata[i], least_scales);
    if (!round_channels(first, least_scales))
        return false;
    for (guint i = 1; i < layers->len; i++)
        share_codes(layers->pdata[i], first);
    return true;
}

static graft_outcome round_all(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    g_autoptr(GArray) layers = list_chosen_layers(graft_match_graph(match));
    g_autoptr(grid_cache) cache = grid_cache_new();
    g_autoptr(GHashTable) readers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH_LAYER(layer, layers) {
        if (!g_hash_table_contains(readers, layer->weights))
            g_hash_table_insert(readers, (void *)layer->weights, g_ptr_array_new());
        if (!layer->format.block)
            g_ptr_array_add(g_hash_table_lookup(readers, layer->weights), layer);
    }
    FOR_EACH_LAYER(layer, layers) {
        const GPtrArray *together = g_hash_table_lookup(readers, layer->weights);
        if (layer->format.block)
            round_blocks(layer, cache);
        else if (together->pdata[0] == layer && !round_together(together))
            return graft_fail(match, "the weights of %s cannot be read", graft_node_label(layer->node));
        estimate_error(layer, NULL);
    }
    return GRAFT_DECLINED;
}

GRAFT_PASS_PLUGIN("round-weights", .summary = "Gives the chosen layers the codes that are nearest to their weights",
                  QUANTIZER_STEP, .rules = GRAFT_RULES(GRAFT_RULE(NULL, round_all)),
                  .run_after = GRAFT_NAMES("choose-layers", "calibrate", "equalize-channels", "choose-ranges"))
