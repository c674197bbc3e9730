/* A Loop that never runs gives its initial values, and one that runs exactly once becomes its body.
 * Without a condition input, runtimes disagree on whether the body's own condition counts, so then only the trip count
 * does. */
#include <graft/kit/pass.h>

enum { FIRST_CARRIED = 2, UNKNOWN = -1 };

/* The value if it is known, but at most 2; `omitted` if there is none. */
static int64_t known_number(const graft_value *value, int64_t omitted)
{
    if (!value)
        return omitted;
    if (graft_tensor_count(graft_value_known(value)) != 1)
        return UNKNOWN;
    int64_t number = graft_tensor_int(graft_value_known(value), 0);
    if (number < 0)
        return 0;
    return number > 2 ? 2 : number;
}

static int carried_count(const graft_node *loop)
{
    return graft_node_input_count(loop) > FIRST_CARRIED ? graft_node_input_count(loop) - FIRST_CARRIED : 0;
}

static graft_outcome no_trip(graft_match *match, graft_patch *patch)
{
    const graft_node *loop = graft_match_root(match);
    const graft_value **results = graft_match_scratch(match, graft_node_output_count(loop), sizeof(void *));
    for (int i = 0; i < graft_node_output_count(loop); i++) {
        /* The shape of an empty stack is each runtime's own guess. */
        if (i >= carried_count(loop) && graft_value_use_count(graft_node_output(loop, i)))
            return graft_decline(match, "it stacks the results of no trip");
        results[i] = graft_node_input(loop, FIRST_CARRIED + i);
    }
    return kit_replace_outputs(patch, loop, results);
}

/* Bodies declare the counter and the condition as scalars or with one axis. */
static const graft_value *formal_like(graft_patch *patch, const graft_value *formal, graft_dtype dtype, int64_t number)
{
    bool has_axis = graft_type_rank(graft_value_declared_type(formal)) == 1;
    return graft_patch_tensor(patch, dtype, (graft_ints){&(int64_t){1}, has_axis}, GRAFT_INT64, &number);
}

static graft_outcome one_trip(graft_match *match, graft_patch *patch, const graft_graph *body)
{
    const graft_node *loop = graft_match_root(match);
    const graft_value **inputs = graft_match_scratch(match, graft_graph_input_count(body), sizeof(void *));
    const graft_value **results = graft_match_scratch(match, graft_graph_output_count(body), sizeof(void *));
    inputs[0] = formal_like(patch, graft_graph_input(body, 0), GRAFT_INT64, 0);
    inputs[1] = formal_like(patch, graft_graph_input(body, 1), GRAFT_BOOL, 1);
    for (int i = FIRST_CARRIED; i < graft_graph_input_count(body); i++)
        inputs[i] = graft_node_input(loop, i);
    graft_patch_inline(patch, loop, body, inputs, results);
    for (int i = 1 + carried_count(loop); i < graft_graph_output_count(body); i++)
        results[i] = kit_over_axes(patch, "Unsqueeze", results[i], KIT_INTS(0));
    return kit_replace_outputs(patch, loop, results + 1);
}

static bool changes_kind(const graft_node *loop)
{
    for (int i = 0; i < carried_count(loop); i++)
        if (graft_type_kind(graft_value_type(graft_node_input(loop, FIRST_CARRIED + i))) !=
            graft_type_kind(graft_value_type(graft_node_output(loop, i))))
            return true;
    return false;
}

static graft_outcome shorten(graft_match *match, graft_patch *patch)
{
    const graft_node *loop = graft_match_root(match);
    const graft_graph *body = graft_attr_graph(graft_node_attr(loop, "body"), 0);
    const graft_value *condition = graft_node_input(loop, 1);
    int64_t trips = known_number(graft_node_input(loop, 0), 2), starts = known_number(condition, 1);
    bool stops = condition && known_number(graft_graph_output(body, 0), UNKNOWN) == 0;
    if (!body || changes_kind(loop))
        return graft_decline(match, "a carried value goes in as one kind and comes out as another");
    if (trips == 0 || starts == 0)
        return no_trip(match, patch);
    if (starts == 1 && (trips == 1 || (trips > 1 && stops)))
        return one_trip(match, patch, body);
    return graft_decline(match, "it is not known to run at most once");
}

GRAFT_PASS_PLUGIN("short-loop", .summary = "Removes Loops of no trip, and inlines those of one",
                  .promise = GRAFT_PROMISE_EXACT, .rules = GRAFT_RULES(GRAFT_RULE("Loop(...)", shorten)))
