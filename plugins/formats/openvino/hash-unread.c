/* Hashing what the reader passes over, so that two models can be told apart by it. */
#include "ir.h"

#include <graft/pass.h>
#include <string.h>

/* How a layer's bodies are wired, and whatever else it has beside its ports, data, bodies and notes. */
static void add_wiring(GString *text, const struct ir_layer *layer)
{
    for (const struct xml *child = layer->element->child; child; child = child->next) {
        bool is_body = xml_child(child, "layers") != NULL;
        if (!is_body && !g_strv_contains(GRAFT_NAMES("input", "output", "data", "rt_info"), child->name))
            xml_put_element(text, 0, child);
    }
}

/* The bounds of an input's axes, and the bytes of a constant of strings or of an unknown type. */
static void add_source(GString *text, const struct ir_model *ir, const struct ir_layer *layer, const graft_value *value)
{
    const char *shape = xml_attribute(layer->data, "shape");
    if (layer->kind == LAYER_PARAMETER && shape && strstr(shape, ".."))
        g_string_append(text, shape);
    if (layer->kind != LAYER_CONST || graft_value_stored(value) || !layer->size)
        return;
    graft_string weights = graft_file_bytes(ir->weights);
    xml_put_attributes(text, layer->data, GRAFT_NAMES("offset"));
    if (weights.size >= layer->offset + layer->size)
        g_string_append_len(text, weights.data + layer->offset, (gssize)layer->size);
}

uint64_t ir_hash_unread(const graft_model *model, graft_part kind, const void *part)
{
    const struct ir_layer *layer = kind == GRAFT_PART_NODE ? graft_node_origin(part) : NULL;
    const struct ir_port *port = kind == GRAFT_PART_VALUE ? graft_value_origin(part) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (layer)
        add_wiring(text, layer);
    if (port)
        add_source(text, ir_source(model), port->layer, part);
    if (!text->len)
        return 0;
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text->str, text->len);
    digest[16] = 0;
    return g_ascii_strtoull(digest, NULL, 16);
}
