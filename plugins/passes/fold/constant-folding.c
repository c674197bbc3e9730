/* A node whose inputs are constants, or whose results inference has proven, becomes its results.
 *
 * The node must be pure and must not be part of a quantization scheme. Each fold may add only so many bytes, counting
 * as freed just the inputs that nothing else reads, so a large weight with a second user is never copied. A result
 * that is too large to keep may still lead to a small one, which is then computed through it. A result that runtimes
 * round differently, such as a logarithm or a long sum, stays if it reaches a step or a threshold. So does
 * a node that takes more work than its budget. */
#include <graft/kit/pass.h>

#include <glib.h>
#include <graft/model.h>

static int64_t bytes_of(const graft_value *value)
{
    if (graft_value_known(value))
        return graft_tensor_bytes(graft_value_known(value));
    graft_dim bits = graft_dim_mul(graft_value_count(value), graft_dim_of(graft_dtype_bits(graft_value_dtype(value))));
    if (graft_dim_is_static(bits))
        return bits.size / 8;
    /* With every input known, only the data can hide a size, unless it is too large to count. */
    bool is_static = graft_value_rank(value) >= 0;
    for (int axis = 0; axis < graft_value_rank(value); axis++)
        is_static &= graft_dim_is_static(graft_value_dim(value, axis));
    return is_static ? INT64_MAX / 2 : 0;
}

static bool is_freed(const graft_node *node, int input)
{
    const graft_value *value = graft_node_input(node, input);
    int first = input;
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
        if (graft_use_node(use) != node)
            return false;
        first = MIN(first, graft_use_index(use));
    }
    return graft_value_constant(value) && first == input;
}

static double allowed_growth(graft_match *match)
{
    double model_bytes = (double)graft_model_bytes_read(graft_graph_model(graft_match_graph(match)));
    return MAX((double)graft_config_int(graft_match_option(match, "max-growth")),
               graft_config_float(graft_match_option(match, "max-growth-percent")) / 100 * model_bytes);
}

static double allowed_bytes(graft_match *match)
{
    const graft_node *node = graft_match_root(match);
    double allowed = allowed_growth(match);
    for (int i = 0; i < graft_node_input_count(node); i++)
        allowed += is_freed(node, i) ? (double)bytes_of(graft_node_input(node, i)) : 0;
    return allowed;
}

static bool becomes_float(const graft_value *value, int nodes_left)
{
    if (graft_dtype_is_float(graft_value_dtype(value)))
        return true;
    for (const graft_use *use = graft_value_first_use(value); use && nodes_left; use = graft_use_next(use))
        if (graft_node_is(graft_use_node(use), "Add|Sub|Cast|CastLike") &&
            becomes_float(graft_node_output(graft_use_node(use), 0), nodes_left - 1))
            return true;
    return false;
}

/* Floats, or integers on their way to floats, as when a zero point is subtracted in int32. */
static bool is_being_dequantized(const graft_value *value)
{
    enum { SHIFT_AND_CAST = 2 };
    return becomes_float(value, SHIFT_AND_CAST);
}

/* Runtimes recognise integer weights by the Cast that starts their dequantization. */
static bool dequantizes(const graft_node *node)
{
    const graft_value *result = graft_node_output(node, 0);
    graft_dtype from = graft_value_dtype(graft_node_input(node, 0));
    int bits = graft_dtype_bits(from);
    bool holds_codes = graft_dtype_is_integer(from) ? bits <= 16 : graft_dtype_is_float(from) && bits <= 8;
    return graft_node_is(node, "Cast|CastLike") && holds_codes && graft_dtype_bits(graft_value_dtype(result)) > 8 &&
           is_being_dequantized(result);
}

/* Inference computes small weights right through that Cast, so what follows it is known too. */
static bool follows_dequantizing_cast(const graft_node *node, int *visits_left)
{
    if (dequantizes(node))
        return true;
    if (--*visits_left < 0 || !is_being_dequantized(graft_node_output(node, 0)))
        return false;
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (follows_dequantizing_cast(graft_value_producer(graft_node_input(node, i)), visits_left))
            return true;
    return false;
}

static bool undoes_quantization(const graft_node *node)
{
    enum { MOST_VISITS = 16 };
    return graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) || follows_dequantizing_cast(node, &(int){MOST_VISITS});
}

enum { MOST_PASSING_NODES = 32, MOST_PASSING_BYTES = 4 << 20 };

/* Values that follow from constants alone, each after those that it needs, and their results once computed. */
struct passage {
    int count;
    const graft_value *values[MOST_PASSING_NODES], *results[MOST_PASSING_NODES];
};

static int place_in(const struct passage *passage, const graft_value *value)
{
    for (int place = 0; place < passage->count; place++)
        if (passage->values[place] == value)
            return place;
    return -1;
}

static bool extend(struct passage *passage, const graft_node *node)
{
    const graft_value *value = graft_node_output(node, 0);
    if (passage->count == MOST_PASSING_NODES || graft_node_output_count(node) != 1 || graft_node_is_kept(node) ||
        !graft_node_is_pure(node) || undoes_quantization(node) || !graft_dim_is_static(graft_value_count(value)) ||
        bytes_of(value) > MOST_PASSING_BYTES || place_in(passage, value) >= 0)
        return false;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (input && !graft_value_constant(input) && place_in(passage, input) < 0)
            return false;
    }
    passage->values[passage->count++] = value;
    return true;
}

/* Fills the passage from `start` up to the first value that is small enough, and gives that. */
static const graft_value *find_small_end(struct passage *passage, const graft_node *start, double allowed)
{
    *passage = (struct passage){0};
    extend(passage, start);
    for (int place = 0; place < passage->count; place++) {
        const graft_value *value = passage->values[place];
        for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use)) {
            const graft_node *reader = graft_use_node(use);
            const graft_value *next = graft_node_output(reader, 0);
            if (graft_node_graph(reader) == graft_value_graph(value) && graft_value_use_count(next) &&
                extend(passage, reader) && (double)bytes_of(next) <= allowed)
                return next;
        }
    }
    return NULL;
}

static const graft_value *compute(graft_patch *patch, struct passage *passage, const graft_value *value)
{
    int place = place_in(passage, value);
    if (place < 0)
        return value;
    if (!passage->results[place]) {
        const graft_node *node = graft_value_producer(value);
        graft_draft *copy = graft_patch_copy(patch, node);
        for (int i = 0; i < graft_node_input_count(node); i++)
            if (place_in(passage, graft_node_input(node, i)) >= 0)
                graft_draft_set_input(copy, i, compute(patch, passage, graft_node_input(node, i)));
        passage->results[place] = graft_draft_fold(copy, 0);
    }
    return passage->results[place];
}

/* Runtimes check constant operands when they load a model, and more strictly than when they run it. */
static const graft_node *faulty_reader(const graft_node *node)
{
    for (int i = 0; i < graft_node_output_count(node); i++)
        for (const graft_use *use = graft_value_first_use(graft_node_output(node, i)); use; use = graft_use_next(use))
            if (graft_node_fault(graft_use_node(use)) && graft_node_has_trait(graft_use_node(use), GRAFT_OP_MOVES_DATA))
                return graft_use_node(use);
    return NULL;
}

static graft_outcome replace_results(graft_match *match, graft_patch *patch, graft_draft *draft)
{
    const graft_node *node = graft_match_root(match);
    if (undoes_quantization(node))
        return graft_decline(match, "folding it would undo quantization");
    if (!graft_node_is_pure(node))
        return graft_decline(match, "it is random, or graft does not know what it does");
    const graft_node *reader = faulty_reader(node);
    if (reader)
        return graft_decline(match, "runtimes might no longer load %s: %s", graft_node_label(reader),
                             graft_node_fault(reader));
    double allowed = allowed_bytes(match), expected = 0, added = 0;
    for (int i = 0; i < graft_node_output_count(node); i++)
        expected +=
            graft_value_use_count(graft_node_output(node, i)) ? (double)bytes_of(graft_node_output(node, i)) : 0;
    struct passage passage;
    const graft_value *end = expected > allowed ? find_small_end(&passage, node, allowed_growth(match)) : NULL;
    if (end)
        return graft_patch_replace(patch, end, compute(patch, &passage, end));
    for (int i = 0; i < graft_node_output_count(node) && expected <= allowed; i++) {
        const graft_value *output = graft_node_output(node, i);
        if (!graft_value_use_count(output))
            continue;
        const graft_value *constant = graft_value_known(output) ? graft_patch_constant(patch, graft_value_known(output))
                                                                : graft_draft_fold(draft, i);
        added += (double)graft_tensor_bytes(graft_value_constant(constant));
        graft_patch_replace(patch, output, constant);
    }
    if (MAX(expected, added) > allowed)
        return graft_decline(match, "the result would take %.0f bytes, and %.0f are allowed", MAX(expected, added),
                             allowed);
    return GRAFT_REWRITTEN;
}

/* A Constant node becomes a stored value, where the format has those and they are no inputs. */
static graft_outcome store_constant(graft_match *match, graft_patch *patch)
{
    const graft_graph *graph = graft_match_graph(match);
    const graft_value *value = graft_node_output(graft_match_root(match), 0);
    const char *ir_version = graft_model_property(graft_graph_model(graph), "ir_version");
    if (kit_is_within_function(graph) || graft_value_is_output(value) || !graft_value_constant(value) ||
        (ir_version && g_ascii_strtoll(ir_version, NULL, 10) < 4))
        return graft_decline(match, "here a constant has to be a node");
    return graft_patch_replace_root(patch, graft_patch_constant(patch, graft_value_constant(value)));
}

/* Defaults that callers may override are all that keeps the node from being folded, or from joining a convolution. */
static void advise_on_defaults(graft_match *match, const graft_node *node)
{
    const graft_value *blocker = NULL;
    bool follows_weights = graft_node_is(node, "BatchNormalization") &&
                           graft_node_is(graft_value_producer(graft_node_input(node, 0)), "Conv|ConvTranspose|Gemm");
    for (int i = follows_weights; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (graft_value_is_input(input) && graft_value_stored(input))
            blocker = blocker ? blocker : input;
        else if (input && !graft_value_constant(input))
            return;
    }
    if (blocker && graft_node_is_pure(node) && !graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
        graft_advise(match,
                     "%s is not folded, since callers may override the initializer '%s'; "
                     "--enable freeze-initializers makes it a constant",
                     graft_node_label(node), graft_value_name(blocker));
}

static graft_outcome fold(graft_match *match, graft_patch *patch)
{
    const graft_node *node = graft_match_root(match);
    if (graft_node_has_trait(node, GRAFT_OP_CONSTANT))
        return store_constant(match, patch);
    bool inputs_constant = true, outputs_known = true;
    for (int i = 0; inputs_constant && i < graft_node_input_count(node); i++)
        inputs_constant = !graft_node_input(node, i) || graft_value_constant(graft_node_input(node, i));
    for (int i = 0; outputs_known && i < graft_node_output_count(node); i++)
        outputs_known = !graft_node_output(node, i) || graft_value_known(graft_node_output(node, i));
    if (!inputs_constant && !outputs_known) {
        advise_on_defaults(match, node);
        return graft_decline(match, "not all of its inputs are constants");
    }
    graft_patch_limit_work(patch, graft_config_float(graft_match_option(match, "max-work")) * 1e9);
    return replace_results(match, patch, graft_patch_copy(patch, node));
}

GRAFT_PASS_PLUGIN("constant-folding", .summary = "Computes what does not depend on the inputs",
                  .promise = GRAFT_PROMISE_ROUNDING, .flags = GRAFT_PASS_IGNORES_TIES,
                  .rules = GRAFT_RULES(GRAFT_RULE("*(...)", fold)),
                  .options = GRAFT_OPTIONS(
                      GRAFT_OPTION(.name = "max-growth", .type = GRAFT_OPTION_INT, .fallback = "1024",
                                   .summary = "Bytes that one fold may add to the model"),
                      GRAFT_OPTION(.name = "max-growth-percent", .type = GRAFT_OPTION_FLOAT, .fallback = "0.2",
                                   .summary = "The same as a share of the input file's size; the larger limit holds"),
                      GRAFT_OPTION(.name = "max-work", .type = GRAFT_OPTION_FLOAT, .fallback = "2",
                                   .summary = "Billions of units of work for one fold, beyond what the size of its "
                                              "constants allows; a billion takes up to about a second")))
