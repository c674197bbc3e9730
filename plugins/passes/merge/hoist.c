#include "hoist.h"

/* A region is small, so that each attempt takes constant time. */
enum { MOST_VALUES = 32, MOST_OPERANDS = 4, USERS_SEEN = 8 };

struct member {
    const graft_value *value, *moved;
    hoist_effect effect;
    int64_t reads; /* from within the region */
    bool is_passed;
};

struct region {
    const layout_change *change;
    struct member members[MOST_VALUES];
    int count;
    struct member *passed[MOST_VALUES]; /* each after all its readers */
    int passed_count;
};

bool is_plain_elementwise(const graft_node *node)
{
    return graft_node_has_trait(node, GRAFT_OP_ELEMENTWISE) && !graft_node_has_trait(node, GRAFT_OP_QUANTIZATION) &&
           graft_node_is_pure(node) && !graft_node_is_kept(node) && graft_node_output_count(node) == 1 &&
           !graft_node_has(node, "axis") && !graft_node_has(node, "broadcast") &&
           !(graft_node_is(node, "PRelu") && graft_node_version(node) < 7);
}

/* A backend takes a node together with the quantization nodes around it. */
static bool borders_quantization(const graft_value *value)
{
    const graft_use *use = graft_value_first_use(value);
    for (int i = 0; use && i < USERS_SEEN; i++, use = graft_use_next(use))
        if (graft_node_has_trait(graft_use_node(use), GRAFT_OP_QUANTIZATION))
            return true;
    return graft_node_has_trait(graft_value_producer(value), GRAFT_OP_QUANTIZATION);
}

/* How many of the node's first inputs take the new layout; 0 if the node cannot be passed. */
static int moving_operands(const layout_change *change, const graft_node *node)
{
    if (is_plain_elementwise(node))
        return graft_node_input_count(node) <= MOST_OPERANDS ? graft_node_input_count(node) : 0;
    int rank = graft_value_rank(graft_node_output(node, 0));
    if (!graft_node_is(node, "MatMul") || rank < 2 || graft_value_rank(graft_node_input(node, 0)) != rank)
        return 0;
    int second_rank = graft_value_rank(graft_node_input(node, 1));
    if (change->keeps_rows && second_rank == 2)
        return borders_quantization(graft_node_input(node, 1)) ? 0 : 1;
    return second_rank == rank && change->keeps_matrices ? 2 : 0;
}

static struct member *member_for(struct region *region, const graft_value *value)
{
    for (int i = 0; i < region->count; i++)
        if (region->members[i].value == value)
            return &region->members[i];
    region->members[region->count] = (struct member){value, .effect = region->change->effect(region->change, value)};
    return &region->members[region->count++];
}

static bool is_private(const struct member *member)
{
    return member->reads == graft_value_use_count(member->value);
}

static bool pass_one_more(struct region *region)
{
    for (int i = 0; i < region->count && region->count + MOST_OPERANDS <= MOST_VALUES; i++) {
        struct member *member = &region->members[i];
        const graft_node *node = graft_value_producer(member->value);
        if (member->is_passed || member->effect != HOIST_APPLIES || !is_private(member) ||
            graft_value_graph(member->value) != graft_value_graph(region->members[0].value))
            continue;
        int operands = moving_operands(region->change, node);
        if (!operands)
            continue;
        for (int k = 0; k < operands; k++)
            if (graft_node_input(node, k))
                member_for(region, graft_node_input(node, k))->reads++;
        member->is_passed = true;
        region->passed[region->passed_count++] = member;
        return true;
    }
    return false;
}

static kit_refusal check_movable(const struct member *edge)
{
    if (edge->effect == HOIST_BLOCKED)
        return "an operand broadcasts in a way that the other layout cannot say";
    if (borders_quantization(edge->value))
        return "it would part a node from its quantization";
    if (edge->effect != HOIST_UNAFFECTED && !is_private(edge) &&
        graft_tensor_bytes(graft_value_constant(edge->value)) > KIT_MOST_COPIED_BYTES)
        return "a shared constant would be stored twice";
    return NULL;
}

static kit_refusal check_worthwhile(const struct region *region, int least_saving)
{
    int saving = 0;
    for (int i = 0; i < region->count; i++) {
        const struct member *edge = &region->members[i];
        kit_refusal reason = edge->is_passed ? NULL : check_movable(edge);
        if (reason)
            return reason;
        if (edge->is_passed || edge->effect == HOIST_UNAFFECTED || graft_value_constant(edge->value))
            continue;
        saving += (edge->effect != HOIST_APPLIES && is_private(edge)) - (edge->effect != HOIST_CANCELS);
    }
    return saving < least_saving ? "no node would be saved" : NULL;
}

static const graft_value *rebuild(graft_patch *patch, struct region *region)
{
    const layout_change *change = region->change;
    for (int i = 0; i < region->count; i++) {
        struct member *edge = &region->members[i];
        if (edge->is_passed)
            continue;
        edge->moved = edge->effect == HOIST_UNAFFECTED ? edge->value : change->apply(change, patch, edge->value);
        if (!edge->moved)
            return NULL;
    }
    for (int i = region->passed_count - 1; i >= 0; i--) {
        const graft_node *node = graft_value_producer(region->passed[i]->value);
        graft_draft *copy = graft_patch_copy(patch, node);
        for (int k = 0; k < moving_operands(change, node); k++)
            if (graft_node_input(node, k))
                graft_draft_set_input(copy, k, member_for(region, graft_node_input(node, k))->moved);
        region->passed[i]->moved = graft_draft_output(copy, 0);
    }
    return region->members[0].moved;
}

kit_refusal hoist(graft_patch *patch, const layout_change *change, const graft_value *top, int least_saving,
                  const graft_value **moved)
{
    struct region region = {.change = change};
    member_for(&region, top)->reads = graft_value_use_count(top);
    kit_refusal reason = "it cannot pass the node before it";
    while (reason && pass_one_more(&region))
        reason = borders_quantization(top) ? "it would part a node from its quantization"
                                           : check_worthwhile(&region, least_saving);
    if (reason)
        return reason;
    *moved = rebuild(patch, &region);
    return *moved ? NULL : NO_CONSTANT_SHAPE;
}
