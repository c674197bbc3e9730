#include "precision.h"

#include "cast-cache.h"

enum { MOST_REPEATED_ELEMENTS = 1024 };

struct conversion {
    graft_match *match;
    const struct precision *precision;
    struct cast_cache cache;
    int64_t converted, left;
    const graft_value *overridable; /* a weight that keeps its type because it is an input */
};

/* Runtimes want the region of a Resize in float32, whatever its signature allows. A TreeEnsemble's input must have the
 * type of the thresholds in its attributes. */
bool converts_input(const graft_node *node, int input, graft_dtype from, graft_dtype to)
{
    if (graft_node_is(node, "ai.onnx.ml.TreeEnsemble"))
        return false;
    return graft_value_dtype(graft_node_input(node, input)) == from && graft_node_allows(node, input, to) &&
           !(input && graft_node_is(node, "Resize"));
}

static bool needs_conversion(const struct conversion *conversion, const graft_node *node, int input)
{
    return converts_input(node, input, conversion->precision->from, conversion->precision->to);
}

static bool is_plain_tensor(const graft_value *value)
{
    return !value || (graft_type_kind(graft_value_type(value)) == GRAFT_KIND_TENSOR && graft_value_dtype(value));
}

static kit_refusal check_convertible(const struct conversion *conversion, const graft_node *node)
{
    if (graft_node_function(node))
        return "it calls a function, which inline-functions would open";
    if (!graft_node_version(node) || !graft_node_is(node, graft_node_op(node)))
        return "it is kept, or graft does not know what it does";
    if (graft_node_body(node, 0))
        return "values enter and leave a body in their old type";
    if (graft_node_has_trait(node, GRAFT_OP_QUANTIZATION))
        return "it is part of a quantization scheme";
    bool is_plain = true, has_form = false;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        is_plain &= is_plain_tensor(graft_node_input(node, i));
        has_form |= needs_conversion(conversion, node, i);
    }
    for (int i = 0; i < graft_node_output_count(node); i++)
        is_plain &= is_plain_tensor(graft_node_output(node, i));
    if (!is_plain)
        return "not all of its operands are tensors of known types";
    return has_form && !graft_node_is(node, "BitCast") ? NULL : "the op has no form for the new type";
}

/* A node that does no arithmetic gains nothing from a narrower type that it would first have to cast to. */
static bool is_worth_it(const struct conversion *conversion, const graft_node *node)
{
    bool narrows = graft_dtype_bits(conversion->precision->to) < graft_dtype_bits(conversion->precision->from);
    bool any_converted = false, all_constant = true;
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (needs_conversion(conversion, node, i)) {
            any_converted |=
                cast_cache_find(&conversion->cache, graft_node_input(node, i), graft_node_graph(node)) != NULL;
            all_constant &= graft_value_constant(graft_node_input(node, i)) != NULL;
        }
    bool leaves_type = graft_value_dtype(graft_node_output(node, 0)) != conversion->precision->from;
    if (graft_node_is(node, "Cast|Shape|Size") || (graft_node_is(node, "CastLike") && leaves_type))
        return any_converted || (all_constant && !narrows);
    return !narrows || !graft_node_has_trait(node, GRAFT_OP_MOVES_DATA) || any_converted || all_constant;
}

static kit_refusal check_may_convert(const struct conversion *conversion, const graft_node *node)
{
    if (is_blocked(conversion->precision->blocked, node))
        return "it is on the block list";
    kit_refusal reason = check_convertible(conversion, node);
    GHashTable *staying = conversion->precision->staying;
    return reason || !staying ? reason : g_hash_table_lookup(staying, node);
}

/* A large constant that a body reads from outside is converted where it is stored, so that all bodies share the result.
 * Every reader then sees the converted numbers, so none may be one that stays. */
static bool is_shared_weight(const struct conversion *conversion, const graft_value *value, const graft_graph *graph)
{
    if (graft_value_graph(value) == graph || cast_cache_find(&conversion->cache, value, graph) ||
        graft_tensor_count(graft_value_constant(value)) <= MOST_REPEATED_ELEMENTS)
        return false;
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (!graft_use_node(use) || check_may_convert(conversion, graft_use_node(use)))
            return false;
    return true;
}

static bool convert_node(struct conversion *conversion, const graft_node *node)
{
    struct cast_cache *cache = &conversion->cache;
    graft_patch *patch = cache->patch;
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (needs_conversion(conversion, node, i) &&
            is_shared_weight(conversion, graft_node_input(node, i), graft_node_graph(node)))
            cast_cache_convert_in_place(cache, graft_node_input(node, i));
    graft_patch_enter(patch, graft_node_graph(node));
    graft_draft *copy = graft_patch_copy(patch, node);
    const graft_value *converted = NULL;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        const graft_value *input = graft_node_input(node, i);
        if (!needs_conversion(conversion, node, i))
            continue;
        converted = cast_cache_stage(cache, input, graft_node_graph(node));
        graft_draft_set_input(copy, i, converted);
        if (graft_value_is_input(input) && graft_value_stored(input))
            conversion->overridable = input;
    }
    for (int i = 0; i < graft_node_output_count(node); i++) {
        const graft_value *old = graft_node_output(node, i);
        bool is_idle = graft_node_is(node, "Cast") && graft_value_dtype(old) == cache->to;
        if (graft_value_use_count(old))
            cast_cache_replace(cache, old, is_idle ? converted : graft_draft_output(copy, i));
    }
    return cast_cache_commit(cache);
}

static bool reads(const graft_node *node, graft_dtype dtype)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (graft_value_dtype(graft_node_input(node, i)) == dtype)
            return true;
    return false;
}

static void visit(struct conversion *conversion, const graft_node *node)
{
    const struct precision *precision = conversion->precision;
    if (!reads(node, precision->from))
        return;
    kit_refusal reason = check_may_convert(conversion, node);
    if (reason) {
        graft_decline(conversion->match, "%s: %s", graft_node_label(node), reason);
        conversion->left++;
    } else if (is_worth_it(conversion, node)) {
        if (convert_node(conversion, node))
            conversion->converted++;
        else
            conversion->left++;
    } else if (graft_node_is(node, "Cast") && graft_value_dtype(graft_node_output(node, 0)) == precision->to) {
        cast_cache_add(&conversion->cache, graft_node_input(node, 0), graft_node_output(node, 0));
    }
}

static bool are_bodies_open(const struct conversion *conversion, const graft_node *node)
{
    return graft_node_version(node) && !graft_node_is_kept(node) && !is_blocked(conversion->precision->blocked, node);
}

static void add_convertible(const struct conversion *conversion, const graft_graph *graph, GPtrArray *nodes)
{
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        for (int i = 0; graft_node_body(node, i) && are_bodies_open(conversion, node); i++)
            add_convertible(conversion, graft_node_body(node, i), nodes);
        if (!check_may_convert(conversion, node))
            g_ptr_array_add(nodes, (void *)node);
    }
}

GPtrArray *list_convertible(graft_match *match, const struct precision *precision)
{
    GPtrArray *nodes = g_ptr_array_new();
    add_convertible(&(struct conversion){.match = match, .precision = precision}, graft_match_graph(match), nodes);
    return nodes;
}

/* A body is converted when its node is reached, so the converted values that it finds outside come before that node. */
static void convert_graph(struct conversion *conversion, const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_first_node(graph), *next; node; node = next) {
        next = graft_node_next(node);
        for (int i = 0; graft_node_body(node, i) && are_bodies_open(conversion, node); i++)
            convert_graph(conversion, graft_node_body(node, i));
        visit(conversion, node);
    }
}

graft_outcome change_precision(graft_match *match, graft_patch *patch, const struct precision *precision)
{
    const graft_graph *graph = graft_match_graph(match);
    struct conversion conversion = {match, precision, cast_cache_begin(match, patch, precision->to, precision->blocked),
                                    0,     0,         NULL};
    convert_graph(&conversion, graph);
    cast_cache_end(&conversion.cache, graph);

    const char *from = precision->from == GRAFT_FLOAT32 ? "float32" : graft_dtype_name(precision->from);
    const char *note = precision->note ? precision->note : "", *joint = *note ? "; " : "";
    if (conversion.left && !conversion.converted)
        graft_advise(match, "nothing is converted, and the model stays %s; --explain shows why", from);
    if (conversion.overridable)
        graft_advise(match,
                     "%s%s'%s' stays %s, since callers may override it; --enable freeze-initializers converts it", note,
                     joint, graft_value_name(conversion.overridable), from);
    if (conversion.left)
        graft_advise(match, "%s%s%" G_GINT64_FORMAT " %s %s; --explain shows why", note, joint, conversion.left,
                     conversion.left == 1 ? "node stays" : "nodes stay", from);
    if (!conversion.converted)
        graft_advise(match, "nothing is converted, since no node computes in %s", from);
    if (*note)
        graft_advise(match, "%s", note);
    return conversion.converted ? GRAFT_REWRITTEN : graft_decline(match, "no node in %s can be converted", from);
}
