/* Chooses the range of each statically quantized activation: the one with the least error on its statistics.
 *
 *   error = sum over channels of  rounding + CLIPPING_COST * clipping
 *   rounding = min(step^2 / 12 * share of nonzero elements, mean square)
 *   clipping = sum over peaks beyond the range of (peak - end)^2, over the number of elements
 *
 * The range never includes what all readers of the value ignore, such as all below -3 before a HardSwish. */
#include "placement.h"
#include "statistics.h"

#include <graft/runtime.h>
#include <math.h>

/* Each end is tried at up to six halvings. */
enum { CANDIDATES = 48, CANDIDATES_PER_HALVING = 8 };
/* Here a sigmoid is nearer to its limit than a tenth of a step of 8 bits. */
#define SIGMOID_END 8.0

struct range {
    double ends[2];
};

static const struct range everything = {{-INFINITY, INFINITY}};

static struct range observed_range(const graft_value *value)
{
    int64_t count;
    g_autofree struct channel *channels = read_channels(value, &count);
    struct range range = channels ? (struct range){{0, 0}} : everything;
    for (int64_t i = 0; channels && i < count; i++)
        range = (struct range){{fmin(range.ends[0], channels[i].lowest), fmax(range.ends[1], channels[i].highest)}};
    return range;
}

/* Beyond this range, the gate gives what it gives at the ends. */
static struct range range_of_gate(const graft_node *gate)
{
    if (graft_node_is(gate, "Sigmoid"))
        return (struct range){{-SIGMOID_END, SIGMOID_END}};
    if (!graft_node_is(gate, "HardSigmoid") || !(graft_node_float(gate, "alpha") > 0))
        return everything;
    double alpha = graft_node_float(gate, "alpha"), beta = graft_node_float(gate, "beta");
    return (struct range){{fmin(-beta / alpha, 0), fmax((1 - beta) / alpha, 0)}};
}

static struct range range_that_matters(const graft_value *x, const graft_node *reader, int index, double headroom)
{
    const graft_value *other = graft_node_input(reader, 1 - index);
    struct range range = range_of_gate(reader);
    if (graft_node_is(reader, "Relu"))
        range.ends[0] = 0;
    else if (graft_node_is(reader, "HardSwish"))
        range.ends[0] = -3;
    else if (graft_node_is(reader, "Mul") && graft_node_input(graft_value_producer(other), 0) == x)
        range.ends[0] = range_of_gate(graft_value_producer(other)).ends[0];
    else if (graft_node_is(reader, "Add") && activated_result(reader) != graft_node_output(reader, 0))
        range.ends[0] = -observed_range(other).ends[1] * headroom;
    return range;
}

/* What the value can hold, and one of its readers needs. */
static struct range useful_range(const graft_value *x, double headroom)
{
    struct range useful = {{0, 0}};
    for (const graft_use *use = graft_value_first_use(x); use; use = graft_use_next(use)) {
        struct range range = range_that_matters(x, graft_use_node(use), graft_use_index(use), headroom);
        useful = (struct range){{fmin(useful.ends[0], range.ends[0]), fmax(useful.ends[1], range.ends[1])}};
    }
    const graft_node *producer = graft_value_producer(x);
    const graft_tensor *limit =
        graft_node_is(producer, "Clip") ? graft_value_constant(graft_node_input(producer, 2)) : NULL;
    if (limit)
        useful.ends[1] = fmin(useful.ends[1], fmax(graft_tensor_float(limit, 0), 0));
    if (graft_node_is(producer, "Sigmoid|HardSigmoid|Tanh|Softmax"))
        useful.ends[1] = fmin(useful.ends[1], 1);
    return useful;
}

static double shrunk(double end, int candidate)
{
    return end * exp2(-(double)candidate / CANDIDATES_PER_HALVING);
}

/* Adds the clipping error of one channel's peaks on one side, for each candidate end. All are magnitudes. */
static void add_clipping(double *errors, const double *ends, const double *peaks, double unit, double largest)
{
    for (int bin = 0; bin < PEAK_BINS; bin++) {
        double peak = peaks[bin] != 0 ? fmin(end_of_bin(bin) * unit, largest) : 0;
        for (int i = CANDIDATES - 1; i >= 0 && peak > ends[i]; i--)
            errors[i] += peaks[bin] * (peak - ends[i]) * (peak - ends[i]);
    }
}

static double rounding_error(const struct channel *channels, int64_t count, double width)
{
    double step = width / UINT8_STEPS, error = 0;
    for (int64_t i = 0; i < count; i++)
        error += MIN(step * step / 12 * channels[i].nonzero, channels[i].mean_square);
    return error;
}

static bool choose_range(graft_match *match, const graft_value *x, struct range *chosen)
{
    int64_t count;
    g_autofree struct channel *channels = read_channels(x, &count);
    g_autofree double *peaks = read_elements(graft_value_note(x, NOTE_PEAKS), GRAFT_FLOAT64);
    if (!channels || graft_tensor_count(graft_value_note(x, NOTE_PEAKS)) != count * 2 * PEAK_BINS)
        return false;
    /* Other inputs go further than the samples do, and the more so the fewer those are. */
    double headroom =
        1 + graft_config_float(graft_match_option(match, "headroom")) / sqrt((double)graft_match_samples(match)->count);
    double cost = graft_config_float(graft_match_option(match, "clipping-cost"));
    struct range observed = observed_range(x), useful = useful_range(x, headroom);
    double ends[2][CANDIDATES], clipping[2][CANDIDATES] = {{0}};
    for (int side = 0; side < 2; side++) {
        double widest = fmin(fabs(observed.ends[side]) * headroom, fabs(useful.ends[side]));
        for (int i = 0; i < CANDIDATES; i++)
            ends[side][i] = shrunk(widest, i);
        for (int64_t i = 0; i < count; i++)
            add_clipping(clipping[side], ends[side], peaks + (2 * i + side) * PEAK_BINS, channels[i].unit * headroom,
                         fmin(fabs(side ? channels[i].highest : channels[i].lowest) * headroom, widest));
    }
    int best[2] = {0, 0};
    for (int side = 1; side >= 0; side--) {
        double least = INFINITY;
        for (int i = 0; i < CANDIDATES; i++) {
            double width = ends[side][i] + ends[!side][best[!side]];
            double error = rounding_error(channels, count, width) + cost * clipping[side][i];
            best[side] = error < least ? i : best[side];
            least = fmin(least, error);
        }
    }
    *chosen = (struct range){{-ends[0][best[0]], ends[1][best[1]]}};
    return true;
}

static graft_outcome choose_all(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    g_auto(placement) placed = place_codes(graft_match_graph(match));
    for (guint i = 0; i < placed.quantized->len; i++) {
        const graft_value *x = placed.quantized->pdata[i];
        const graft_node *producer = graft_value_producer(x);
        struct range range;
        bool is_known = g_hash_table_contains(placed.coded, x) && moves_codes(producer)
                            ? read_numbers(graft_node_input(producer, 0), NOTE_RANGE, range.ends, 2)
                            : choose_range(match, x, &range);
        /* Of a value that was always 0, nothing says how large it gets. */
        if (is_known && range.ends[0] < range.ends[1])
            note_numbers(x, NOTE_RANGE, range.ends, 2);
        else
            graft_decline(match, "'%s' is 0 on all samples, or has not been calibrated", graft_value_name(x));
    }
    g_autoptr(GArray) layers = list_chosen_layers(graft_match_graph(match));
    struct data_grid grid;
    FOR_EACH_LAYER(layer, layers) {
        bool has_ranges = read_data_grid(layer->data, &grid) &&
                          (layer->kind != CONVOLUTION || read_data_grid(activated_result(layer->node), &grid));
        if (layer->format.form == FORM_STATIC && !has_ranges)
            leave_float(layer->result, "the samples give its data or its result no range");
    }
    return GRAFT_DECLINED;
}

static bool check_options(const graft_config *options, graft_promise *promise G_GNUC_UNUSED, graft_error **error)
{
    for (const char *const *name = GRAFT_NAMES("headroom", "clipping-cost"); *name; name++) {
        const graft_config *option = graft_config_get(options, *name);
        if (!(graft_config_float(option) >= 0) || isinf(graft_config_float(option)))
            return graft_config_fail(option, 0, error, "%s must be finite, and cannot be negative", *name);
    }
    return true;
}

GRAFT_PASS_PLUGIN(
    "choose-ranges", .summary = "Chooses the range of each activation's codes, by its error on the statistics",
    QUANTIZER_STEP,
    .options = GRAFT_OPTIONS(
        GRAFT_OPTION(.name = "clipping-cost", .type = GRAFT_OPTION_FLOAT, .fallback = "2",
                     .summary = "How much more an error of clipping counts than one of rounding"),
        GRAFT_OPTION(.name = "headroom", .type = GRAFT_OPTION_FLOAT, .fallback = "1",
                     .summary = "Other inputs are taken to go further by this share, over the root of the number of "
                                "samples")),
    .configure = check_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, choose_all)),
    .run_after = GRAFT_NAMES("calibrate", "equalize-channels"))
