#include "chosen-input.h"

/* The only input that has no default; or else the only float among those. */
static const graft_value *obvious_input(const graft_graph *graph)
{
    const graft_value *any = NULL, *floating = NULL;
    int count = 0, floats = 0;
    for (int index = 0; index < graft_graph_input_count(graph); index++) {
        const graft_value *input = graft_graph_input(graph, index);
        if (graft_value_stored(input))
            continue;
        any = input;
        count++;
        if (graft_dtype_is_float(graft_value_dtype(input))) {
            floating = input;
            floats++;
        }
    }
    if (count == 1)
        return any;
    return floats == 1 ? floating : NULL;
}

const graft_value *chosen_input(graft_match *match)
{
    const char *name = graft_config_text(graft_match_option(match, "input"));
    if (name) {
        g_autoptr(GHashTable) inputs = index_ports(graft_match_graph(match), graft_graph_input);
        return find_value(match, inputs, "input", name);
    }
    const graft_value *input = obvious_input(graft_match_graph(match));
    if (!input)
        graft_fail(match, "the model has no single float input: name one with the option `input`");
    return input;
}

kit_refusal find_channel_axis(graft_match *match, const graft_value *input, int count, int *axis)
{
    int rank = graft_value_rank(input);
    if (rank < 1)
        return "has no known channel axis";
    graft_dim channels = graft_dim_of(count);
    int first = rank > 1 ? 1 : 0, last = rank - 1;
    const char *layout = graft_config_text(graft_match_option(match, "layout"));
    if (!g_str_equal(layout, "auto")) {
        *axis = g_str_equal(layout, "nchw") ? first : last;
    } else {
        bool is_first = graft_dim_equal(graft_value_dim(input, first), channels);
        if (first != last && is_first == graft_dim_equal(graft_value_dim(input, last), channels))
            return "does not show which axis has the channels: set the option `layout`";
        *axis = is_first ? first : last;
    }
    return graft_dim_differ(graft_value_dim(input, *axis), channels) ? "has another number of channels" : NULL;
}
