/* Values that are named in messages which graft copies without rewriting them. */
#include "read.h"

/* Notes the names in the `fields` of the messages in the `lists` of `parent`. */
static void pin_within(struct reading *reading, const struct message *parent, uint32_t lists, uint32_t fields)
{
    FOR_EACH_FIELD(item, &reading->wire, parent, lists) {
        struct message message = field_message(&item.field);
        FOR_EACH_FIELD(name, &reading->wire, &message, fields)
            g_array_append_val(reading->pins, name.field.bytes);
    }
}

void pin_annotated(struct reading *reading, const struct message *graph)
{
    pin_within(reading, graph, FIELD(GRAPH_ANNOTATION), FIELD(ANNOTATION_TENSOR));
    FOR_EACH_FIELD(each, &reading->wire, graph, FIELD(GRAPH_ANNOTATION)) {
        struct message annotation = field_message(&each.field);
        pin_within(reading, &annotation, FIELD(ANNOTATION_PARAMETER), FIELD(ENTRY_VALUE));
    }
}

void pin_sharded(struct reading *reading, const struct message *node)
{
    FOR_EACH_FIELD(each, &reading->wire, node, FIELD(NODE_PLACEMENT)) {
        struct message placement = field_message(&each.field);
        pin_within(reading, &placement, FIELD(PLACEMENT_SHARDING), FIELD(SHARDING_TENSOR));
    }
}

static bool pin_reads(struct message message, void *reading)
{
    if (message.proto == PROTO_GRAPH) {
        pin_within(reading, &message, FIELD(GRAPH_NODE), FIELD(NODE_INPUT));
        pin_within(reading, &message, FIELD(GRAPH_OUTPUT), FIELD(INFO_NAME));
    }
    return true;
}

void pin_trained(struct reading *reading, const struct message *model)
{
    FOR_EACH_FIELD(each, &reading->wire, model, FIELD(MODEL_TRAINING)) {
        struct message training = field_message(&each.field);
        pin_within(reading, &training, FIELDS(TRAINING_SETUP_BINDING, TRAINING_UPDATE_BINDING),
                   FIELDS(ENTRY_KEY, ENTRY_VALUE));
        wire_walk(&reading->wire, training, pin_reads, reading);
    }
}

void apply_pins(struct reading *reading, graft_graph *graph, unsigned first)
{
    unsigned waiting = first;
    for (unsigned i = first; i < reading->pins->len; i++) {
        graft_string name = g_array_index(reading->pins, graft_string, i);
        graft_value *value = graft_build_find(graph, read_text(reading, name));
        if (value)
            graft_build_pin(value);
        else
            g_array_index(reading->pins, graft_string, waiting++) = name;
    }
    g_array_set_size(reading->pins, waiting);
}
