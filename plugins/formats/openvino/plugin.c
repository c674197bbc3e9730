/* OpenVINO IR, versions 10 and 11: NAME.xml, with its weights in NAME.bin. */
#include "export.h"
#include "mappings.h"

#include <graft/plugin.h>

const struct ir_model *ir_source(const graft_model *model)
{
    return graft_model_format(model)->read == ir_read ? graft_model_origin(model) : NULL;
}

static const char *veto_node(const graft_node *node)
{
    struct output out;
    output_init(&out, graft_graph_model(graft_node_graph(node)), true);
    struct writing w = {.out = &out, .net = output_add_net(&out, NULL), .node = node};
    translate_node(&w);
    for (guint i = 0; out.source && i < out.layers->len; i++)
        refuse_unless(&w, ((const struct layer *)out.layers->pdata[i])->opset <= out.source->newest_opset,
                      "it needs a newer opset than the file has");
    output_clear(&out);
    return w.refusal;
}

static const char *veto_constant(const graft_value *value)
{
    const graft_tensor *tensor = graft_value_constant(value);
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (dtype == GRAFT_STRING || !element_type_of(dtype))
        return "IR lacks the element type";
    if (needs_compression(ir_source(graft_graph_model(graft_value_graph(value))), tensor) &&
        !is_exactly_float16(tensor))
        return "the weights are compressed to float16, which cannot hold the new ones";
    return NULL;
}

/* Of OpenVINO's own ops, only FakeQuantize is also at home in an ONNX file. */
bool ir_is_portable(const graft_node *node)
{
    return !graft_node_fault(node) && (!*graft_node_domain(node) || strcmp(graft_node_op(node), "FakeQuantize") == 0);
}

static const graft_format format = {
    .size = sizeof(graft_format),
    .flags = GRAFT_FORMAT_RESHAPABLE | GRAFT_FORMAT_SEPARATE_BIAS,
    .name = "openvino",
    .suffixes = GRAFT_NAMES(".xml"),
    .read = ir_read,
    .write = ir_write,
    .veto_node = veto_node,
    .veto_constant = veto_constant,
    .is_portable = ir_is_portable,
    .hash_unread = ir_hash_unread,
    .infer = ir_infer,
    .is_other_kind = ir_is_other_kind,
    .export_pipeline = "openvino/to-onnx.yaml",
    .import_pipeline = "openvino/from-onnx.yaml",
};

GRAFT_PLUGIN(.name = "openvino", .formats = (const graft_format *const[]){&format, NULL},
             .providers = (const graft_provider *const[]){&export_provider, NULL})
