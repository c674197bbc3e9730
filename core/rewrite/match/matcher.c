/* Backtracking over a list of goals. Each step passes on what remains to be matched, so a later failure, or a rule that
 * declines, can undo any earlier choice. The depth is bounded by the size of the pattern. */
#include "core/rewrite/match/matcher.h"

#include "core/ir/op/setting.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 1 << 20 };
#define CLOSE_ENOUGH 2e-5

struct goal {
    const struct term *term;
    const graft_node *user;
    int index;
    const struct goal *next;
};

static bool solve(struct matcher *matcher, const struct goal *goal);
static bool fit(struct matcher *matcher, const struct term *term, const struct goal *goal);

static bool GRAFT_PRINTF(2, 3) note_miss(struct matcher *matcher, const char *format, ...)
{
    if (matcher->miss && matcher->progress <= matcher->miss_progress)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_free(matcher->miss);
    matcher->miss = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    matcher->miss_progress = matcher->progress;
    return false;
}

/* A macro, so that the arguments cost nothing unless someone asks why. */
#define MISS(matcher, ...) ((matcher)->explains && note_miss((matcher), __VA_ARGS__))

static const graft_value *operand_of(const struct matcher *matcher, const struct goal *goal)
{
    const graft_value *value = graft_node_input(goal->user, goal->index);
    return matcher->looks_ahead && value && value->successor && goal->user->state == LIVE ? value->successor : value;
}

static bool is_matched(const struct matcher *matcher, const graft_node *node)
{
    for (int i = 0; i < matcher->matched_count; i++)
        if (matcher->matched[i].node == node)
            return true;
    return false;
}

static bool is_used_only_within(struct matcher *matcher, const graft_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        for (const graft_use *use = graft_value_first_use(node->outputs[i]); use; use = use->next)
            if (!is_matched(matcher, use->node))
                return MISS(matcher, "the result of %s is also used by %s", graft_node_label(node),
                            graft_use_node(use) ? graft_node_label(use->node) : "the graph's outputs");
    return true;
}

static bool finish(struct matcher *matcher)
{
    for (int i = 1; i < matcher->matched_count && !matcher->looks_ahead; i++)
        if (!matcher->matched[i].shared && !is_used_only_within(matcher, matcher->matched[i].node))
            return false;
    return matcher->found(matcher->data);
}

static bool number_fits(const struct matcher *matcher, const struct term *term, const struct goal *goal)
{
    const graft_value *value = operand_of(matcher, goal);
    const graft_tensor *tensor = graft_value_constant(value);
    if (graft_tensor_count(tensor) != 1)
        return false;
    /* A one-element constant of a higher rank would add axes to the result. */
    bool widens = graft_value_rank(value) > 0 && graft_node_has_trait(goal->user, GRAFT_OP_ELEMENTWISE);
    for (int i = 0; widens && i < goal->user->input_count; i++)
        widens = i == goal->index || graft_value_rank(goal->user->inputs[i].value) < graft_value_rank(value);
    graft_dtype dtype = graft_tensor_dtype(tensor);
    double wanted = term->number, found = graft_tensor_float(tensor, 0), element[2];
    if (graft_dtype_is_float(dtype) && graft_dtype_convert(GRAFT_FLOAT64, &wanted, dtype, element, 1))
        graft_dtype_convert(dtype, element, GRAFT_FLOAT64, &wanted, 1);
    double tolerance = term->approximate ? MAX(CLOSE_ENOUGH, graft_dtype_epsilon(dtype)) * fabs(wanted) : 0;
    return !widens && (found == wanted || fabs(found - wanted) <= tolerance);
}

static bool equals_literal(const graft_attr *attr, const graft_attr *literal)
{
    graft_floats found = graft_attr_floats(attr), wanted = graft_attr_floats(literal);
    bool equal_as_float32 = found.count && found.count == wanted.count;
    for (int64_t i = 0; equal_as_float32 && i < found.count; i++)
        equal_as_float32 = found.items[i] == (float)wanted.items[i];
    return equal_as_float32 || attr_equal(attr, literal);
}

/* Two spellings of the default are equal, but only for a rule that has asked for defaults: another may count on reading
 * back what its pattern says. */
static bool fits_literal(const struct matcher *matcher, const struct attr_term *term, const graft_node *node,
                         const graft_attr *value)
{
    if (equals_literal(value, term->literal))
        return true;
    return matcher->default_attrs && setting_is_default(node, term->name, value) &&
           setting_is_default(node, term->name, term->literal);
}

static bool mentions(const struct term *call, const graft_node *node, const char *name)
{
    const struct formal_attr *formal = node->definition ? signature_attr(node->definition, name) : NULL;
    for (int i = 0; i < call->attr_count; i++)
        if (strcmp(call->attrs[i].name, name) == 0 || (formal && strcmp(call->attrs[i].name, formal->known_as) == 0))
            return true;
    return false;
}

static bool may_go_unmentioned(struct matcher *matcher, const struct term *call, const graft_node *node,
                               const char *name)
{
    if (!matcher->default_attrs || call->other_attrs || mentions(call, node, name))
        return true;
    if (!node_is_at_default(node, name))
        return MISS(matcher, "'%s' of %s is not at its default, and the pattern does not mention it", name,
                    graft_node_label(node));
    return true;
}

static bool has_rest(const struct term *call)
{
    return call->operand_count && call->operands[call->operand_count - 1]->kind == TERM_REST;
}

static bool covers_node(struct matcher *matcher, const struct term *call, const graft_node *node)
{
    const struct op_version *version = node->definition;
    for (int i = call->operand_count; !has_rest(call) && i < node->input_count; i++) {
        const struct formal *formal = version ? formal_at(version->inputs, version->input_count, i) : NULL;
        if (!node->inputs[i].value)
            continue;
        if (formal && formal->optional && matcher->default_attrs && node_is_at_default(node, formal->name))
            continue;
        if (!formal || !(formal->was_attribute || mentions(call, node, formal->name)))
            return MISS(matcher, "%s has more inputs than the pattern", graft_node_label(node));
        if (!may_go_unmentioned(matcher, call, node, formal->name))
            return false;
    }
    for (int i = 0; (node->foreign || matcher->default_attrs) && i < node->attr_count; i++) {
        const char *name = node->attrs[i]->name;
        if (node->foreign && !signature_has_spelling(version, name) && !mentions(call, node, name))
            return MISS(matcher, "%s has the attribute '%s', which its op lacks", graft_node_label(node), name);
        if (!may_go_unmentioned(matcher, call, node, name))
            return false;
    }
    return true;
}

static bool solve_operands(struct matcher *matcher, const struct term *call, const graft_node *node,
                           const struct goal *next)
{
    struct goal goals[MOST_OPERANDS];
    int count = call->operand_count;
    if (!count)
        return solve(matcher, next);
    for (int i = 0; i < count; i++)
        goals[i] = (struct goal){call->operands[i], node, i, i + 1 < count ? &goals[i + 1] : next};
    if (solve(matcher, goals))
        return true;
    if (count != 2 || node->input_count != 2 || has_rest(call) || node->inputs[0].value == node->inputs[1].value ||
        !graft_node_has_trait(node, GRAFT_OP_COMMUTATIVE))
        return false;
    goals[0].index = 1;
    goals[1].index = 0;
    return solve(matcher, goals);
}

static bool solve_attrs(struct matcher *matcher, const struct term *call, int index, const graft_node *node,
                        const struct goal *next)
{
    if (index == call->attr_count)
        return solve_operands(matcher, call, node, next);
    const struct attr_term *term = &call->attrs[index];
    struct setting setting = node_setting(node, term->name);
    struct binding unnamed = {0}, *binding = term->binds == NO_NAME ? &unnamed : &matcher->bindings[term->binds];
    if (setting.unknown)
        return MISS(matcher, "'%s' of %s is not known", term->name, graft_node_label(node));
    if (term->literal ? !fits_literal(matcher, term, node, setting.value)
                      : binding->bound && !attr_equal(binding->attr, setting.value))
        return MISS(matcher, "'%s' of %s has another value", term->name, graft_node_label(node));
    struct binding before = *binding;
    *binding = (struct binding){.bound = true, .attr = setting.value};
    bool solved = solve_attrs(matcher, call, index + 1, node, next);
    *binding = before;
    return solved;
}

static bool fit_node(struct matcher *matcher, const struct term *call, const graft_node *node, const struct goal *next)
{
    const char *refusal = node_refusal(node);
    if (refusal)
        return MISS(matcher, "%s is left alone: %s", graft_node_label(node), refusal);
    matcher->matched[matcher->matched_count++] = (struct matched){node, call->shared};
    matcher->progress++;
    bool solved = covers_node(matcher, call, node) && solve_attrs(matcher, call, 0, node, next);
    matcher->progress--;
    matcher->matched_count--;
    return solved;
}

static bool has_op(const struct term *call, const graft_node *node)
{
    return node && call_has_op(call, node->op);
}

static inline uint64_t sources_of(const graft_value *value)
{
    const graft_node *producer = value ? value->producer : NULL;
    if (!producer)
        return CONSTANT_BIT;
    return producer->op->bit | (graft_node_has_trait(producer, GRAFT_OP_CONSTANT) ? CONSTANT_BIT : 0);
}

/* False if the operands cannot fit, in any order. */
static bool may_fit_node(const struct term *term, const graft_node *node)
{
    if (!(term->sources & node->op->bit))
        return false;
    if (term->kind == TERM_CHOICE) {
        for (int i = 0; i < term->operand_count; i++)
            if (may_fit_node(term->operands[i], node))
                return true;
        return false;
    }
    uint64_t present = node->input_count ? 0 : CONSTANT_BIT; /* `...` also fits where there is no input */
    for (int i = 0; i < MIN(term->operand_count, node->input_count); i++)
        present |= sources_of(node->inputs[i].value);
    for (int i = 0; i < term->operand_count; i++)
        if (!term->operands[i]->optional && !(term->operands[i]->sources & present))
            return false;
    return true;
}

bool matcher_may_match(const struct pattern *pattern, const graft_node *root)
{
    return may_fit_node(pattern->root, root);
}

static bool fit_producer(struct matcher *matcher, const struct term *call, const struct goal *goal)
{
    const graft_value *value = operand_of(matcher, goal);
    const graft_node *node = value->producer;
    if (!has_op(call, node) && call->skippable)
        return false; /* its operand is tried next, and has the better reason */
    if (!has_op(call, node))
        return MISS(matcher, "input %d of %s comes from %s, not from %s", goal->index, graft_node_label(goal->user),
                    graft_node_label(node), call->ops ? call->ops : "a node");
    if (node->graph != goal->user->graph)
        return MISS(matcher, "%s lies in an outer graph", graft_node_label(node));
    if (call->output != ANY_OUTPUT && (int)value->index != call->output)
        return MISS(matcher, "%s reads output %u of %s, not output %d", graft_node_label(goal->user), value->index,
                    graft_node_label(node), call->output);
    return (matcher->explains || matcher->looks_ahead || may_fit_node(call, node)) &&
           fit_node(matcher, call, node, goal->next);
}

static bool fit_unnamed(struct matcher *matcher, const struct term *term, const struct goal *goal)
{
    const graft_value *value = operand_of(matcher, goal);
    if (term->kind == TERM_CALL)
        return fit_producer(matcher, term, goal);
    if (term->kind == TERM_CHOICE) {
        for (int i = 0; i < term->operand_count; i++)
            if (fit(matcher, term->operands[i], goal))
                return true;
        return false;
    }
    if (term->kind == TERM_NUMBER && !number_fits(matcher, term, goal))
        return MISS(matcher, "input %d of %s is not the number %g", goal->index, graft_node_label(goal->user),
                    term->number);
    if (term->constant && !graft_value_constant(value))
        return MISS(matcher, "input %d of %s is not a constant", goal->index, graft_node_label(goal->user));
    matcher->progress++;
    bool solved = solve(matcher, goal->next);
    matcher->progress--;
    return solved;
}

/* Binds the term's name to `value` while the goal is tried. NULL stands for an omitted input or a missing op. */
static bool fit_named(struct matcher *matcher, const struct term *term, const graft_value *value,
                      const struct goal *goal)
{
    struct binding unnamed = {0}, *binding = term->binds == NO_NAME ? &unnamed : &matcher->bindings[term->binds];
    if (binding->bound && binding->value != value)
        return MISS(matcher, "'%s' would be both '%s' and '%s'", matcher->pattern->names[term->binds],
                    graft_value_name(binding->value), graft_value_name(value));
    struct binding before = *binding;
    *binding = (struct binding){.bound = true, .value = value, .node = graft_value_producer(value)};
    bool solved;
    if (value)
        solved = fit_unnamed(matcher, term, goal);
    else if (operand_of(matcher, goal))
        solved = fit(matcher, term->operands[0], goal);
    else
        solved = solve(matcher, goal->next);
    *binding = before;
    return solved;
}

static bool fit_rest(struct matcher *matcher, const struct term *term, const struct goal *goal)
{
    for (int i = goal->index; term->constant && i < goal->user->input_count; i++)
        if (goal->user->inputs[i].value && !graft_value_constant(goal->user->inputs[i].value))
            return MISS(matcher, "input %d of %s is not a constant", i, graft_node_label(goal->user));
    struct binding unnamed, *binding = term->binds == NO_NAME ? &unnamed : &matcher->bindings[term->binds];
    *binding = (struct binding){.bound = true, .node = goal->user, .rest_from = goal->index, .is_rest = true};
    bool solved = solve(matcher, goal->next);
    *binding = (struct binding){0};
    return solved;
}

static bool fit(struct matcher *matcher, const struct term *term, const struct goal *goal)
{
    const graft_value *value = operand_of(matcher, goal);
    if (term->kind == TERM_REST)
        return fit_rest(matcher, term, goal);
    if (!value && !term->optional)
        return MISS(matcher, "%s has no input %d", graft_node_label(goal->user), goal->index);
    return fit_named(matcher, term, value, goal) || (value && term->skippable && fit_named(matcher, term, NULL, goal));
}

static bool solve(struct matcher *matcher, const struct goal *goal)
{
    if (matcher->steps_left-- <= 0)
        return MISS(matcher, "there are too many ways to try");
    return goal ? fit(matcher, goal->term, goal) : finish(matcher);
}

static bool fit_root(struct matcher *matcher, const struct term *term, const graft_node *root)
{
    if (term->kind == TERM_CALL) {
        matcher->root =
            (struct binding){.bound = true, .value = graft_node_output(root, MAX(term->output, 0)), .node = root};
        if (matcher->pattern->root->binds != NO_NAME)
            matcher->bindings[matcher->pattern->root->binds] = matcher->root;
        return has_op(term, root) && fit_node(matcher, term, root, NULL);
    }
    for (int i = 0; i < term->operand_count; i++)
        if (fit_root(matcher, term->operands[i], root))
            return true;
    return false;
}

bool matcher_run(struct matcher *matcher, const graft_node *root)
{
    const struct term *term = matcher->pattern->root;
    memset(matcher->bindings, 0, (size_t)matcher->pattern->name_count * sizeof *matcher->bindings);
    matcher->matched_count = matcher->progress = 0;
    matcher->steps_left = MOST_STEPS;
    return fit_root(matcher, term, root);
}
