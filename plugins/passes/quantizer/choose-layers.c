/* Chooses the layers to quantize, and the format of each. It changes nothing, and leaves notes for the later passes.
 *
 * A layer is a Conv, a MatMul or Gemm with constant weights, or a Gather from an embedding table. It stays float unless
 * an integer kernel will take it, its weights are finite and would be stored smaller, and its result decides nothing
 * discrete. */
#include "decisions.h"
#include "plugins/passes/common/block-list.h"
#include "plugins/passes/common/op-roles.h"
#include "rounding.h"

#include <graft/runtime.h>

/* Two products of 255 and this fit the 16 bits in which x86 processors without VNNI add them. */
enum { HIGHEST_WITHOUT_SATURATION = 64 };
/* A kernel takes only weights of its own, and copies of more bits than this would save nothing worth having. */
enum { MOST_BITS_OF_COPIES = 16 };
/* ONNX Runtime's fast kernels take whole vectors of channels. Its other depthwise one pays only for small windows. */
enum { KERNEL_LANES = 16, SMALL_WINDOW = 9 };
enum { NARROWEST_TABLE = 16, FIRST_WITH_BLOCKS = 21 };

struct chooser {
    graft_match *match;
    struct format wanted;
    GHashTable *roles, *exposed;
    GHashTable *sharing;      /* struct sharing, by weights */
    GHashTable *vocabularies; /* the numbers of rows of the tables */
    const block_list *blocked;
};

/* The readers of one constant. */
struct sharing {
    int tables, products;
    kit_refusal refusal;
};

static struct format wanted_format(graft_match *match)
{
    const char *form = graft_config_text(graft_match_option(match, "form"));
    if (g_str_equal(form, "weights")) {
        int bits = (int)graft_config_int(graft_match_option(match, "bits"));
        return (struct format){FORM_WEIGHTS, bits, graft_config_int(graft_match_option(match, "block-size")),
                               bits == 4 ? HIGHEST_UINT4 : HIGHEST_INT8};
    }
    int highest = may_saturate(match) ? HIGHEST_WITHOUT_SATURATION : HIGHEST_INT8;
    if (g_str_equal(form, "static"))
        return (struct format){FORM_STATIC, 8, 0, highest};
    /* OpenVINO runs MatMulInteger in float, but rounds the data for integer weights by itself. */
    return (struct format){has_kernels_of(match, "openvino") ? FORM_WEIGHTS : FORM_DYNAMIC, 8, 0, highest};
}

static void count_readers(struct sharing *sharing, const struct layer *first)
{
    g_autoptr(GPtrArray) readers = list_weight_readers(first->weights);
    struct layer other;
    for (guint i = 0; i < readers->len && !sharing->refusal; i++)
        if (read_layer(readers->pdata[i], &other) || other.weights != first->weights ||
            other.has_row_per_output != first->has_row_per_output)
            sharing->refusal = STORED_TWICE;
        else if (other.kind == TABLE)
            sharing->tables++;
        else
            sharing->products++;
}

static const struct sharing *sharing_of(const struct chooser *chooser, const struct layer *layer)
{
    struct sharing *sharing = g_hash_table_lookup(chooser->sharing, layer->weights);
    if (sharing)
        return sharing;
    sharing = g_new0(struct sharing, 1);
    g_hash_table_insert(chooser->sharing, (void *)layer->weights, sharing);
    count_readers(sharing, layer);
    struct span span = sharing->refusal ? EMPTY_SPAN : span_of_weights(layer);
    /* Trained weights are far smaller than a mask, beside which they would round to 0. */
    if (!(low_end(span) > -SMALLEST_MASK && high_end(span) < SMALLEST_MASK))
        sharing->refusal = "its weights hold a mask, or a number that is not finite";
    return sharing;
}

static bool is_depthwise(const struct layer *layer)
{
    return layer->kind == CONVOLUTION && layer->groups > 1 && layer->groups == layer->outputs &&
           layer->inputs == layer->window;
}

static struct format format_for(const struct chooser *chooser, const struct layer *layer, const struct sharing *sharing)
{
    struct format format = chooser->wanted;
    /* Gather takes no codes of 4 bits, and a tied output layer reads the table's own. */
    if (sharing->tables)
        return (struct format){layer->kind == TABLE ? FORM_WEIGHTS : format.form, 8, 0,
                               sharing->products && format.bits == 8 ? format.highest : HIGHEST_INT8};
    /* Depthwise kernels widen each product by itself. */
    if (is_depthwise(layer))
        format.highest = HIGHEST_INT8;
    bool gives_logits = g_hash_table_contains(chooser->vocabularies, GSIZE_TO_POINTER(layer->outputs)) &&
                        graft_value_is_output(layer->result);
    if (format.bits == 4 && (gives_logits || !fitting_block(layer, format.block)))
        format = (struct format){FORM_WEIGHTS, 8, BLOCK_OF_8_BITS, HIGHEST_INT8};
    format.block = fitting_block(layer, format.block);
    return format;
}

static kit_refusal check_form(const struct chooser *chooser, const struct layer *layer)
{
    enum form form = layer->kind == TABLE ? FORM_WEIGHTS : chooser->wanted.form;
    graft_dtype dtype = layer->dtype;
    if (dtype != GRAFT_FLOAT32 && (dtype != GRAFT_FLOAT16 || form != FORM_WEIGHTS))
        return dtype == GRAFT_FLOAT16 ? "this form needs float32; --enable float32 converts the model"
                                      : "no integer kernel takes its element type";
    if (layer->kind == CONVOLUTION && form != FORM_STATIC)
        return "a convolution has a fast kernel only in the static form, which -p int8 writes";
    if (form == FORM_STATIC && !kit_is_main_graph(graft_node_graph(layer->node)))
        return "values within a body or a function cannot be calibrated";
    if (form == FORM_STATIC && graft_value_rank(layer->data) == 1)
        return "runtimes have no static kernel for a single vector";
    return NULL;
}

static kit_refusal check_gain(const struct chooser *chooser, const struct layer *layer)
{
    if (layer->kind == TABLE && layer->inputs < NARROWEST_TABLE)
        return "its rows are too short to be worth a scale each";
    if (layer->kind != CONVOLUTION) {
        /* A thin product spends its time on its data, whatever its size. */
        int64_t smallest = graft_config_int(graft_match_option(chooser->match, "smallest"));
        int64_t side = layer->kind == PRODUCT ? MIN(layer->inputs, layer->outputs) : layer->inputs;
        return layer->inputs * layer->outputs < smallest || 16 * side * side < smallest ? "it is too small to gain"
                                                                                        : NULL;
    }
    if (layer->groups == 1 || !has_kernels_of(chooser->match, "onnxruntime"))
        return NULL;
    if (is_depthwise(layer))
        return layer->groups % KERNEL_LANES && layer->window > SMALL_WINDOW
                   ? "a depthwise kernel is slower than float unless its channels are a multiple of 16"
                   : NULL;
    return layer->outputs / layer->groups < KERNEL_LANES ? "groups of fewer than 16 channels are faster in float"
                                                         : NULL;
}

static kit_refusal choose(const struct chooser *chooser, const graft_node *node)
{
    struct layer layer;
    kit_refusal reason = read_layer(node, &layer);
    if (!reason)
        reason = is_blocked(chooser->blocked, node) ? "it is blocked" : check_form(chooser, &layer);
    if (!reason)
        reason = check_gain(chooser, &layer);
    if (!reason)
        reason = g_hash_table_lookup(chooser->exposed, node);
    if (reason)
        return reason;
    const struct sharing *sharing = sharing_of(chooser, &layer);
    if (sharing->refusal)
        return sharing->refusal;
    layer.format = format_for(chooser, &layer, sharing);
    if (!sharing->tables && needs_own_codes(chooser->match, &layer) &&
        sharing->products * layer.format.bits > MOST_BITS_OF_COPIES)
        return "too many products share its weights, and the kernel needs a copy for each";
    if (layer.format.block && graft_graph_opset(graft_node_graph(node), "") < FIRST_WITH_BLOCKS)
        return "blocks need opset 21";
    note_format(&layer);
    return NULL;
}

/* The report names all of these, so that it accounts for the model's size. A product of two activations is none. */
static bool has_weights(const struct chooser *chooser, const graft_node *node)
{
    return (is_candidate(node) || role_of(chooser->roles, node) == ROLE_LAYER) && count_weights(node);
}

static void choose_in(const struct chooser *chooser, const graft_graph *graph)
{
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        for (int i = 0; graft_node_body(node, i) && graft_node_version(node) && !graft_node_is_kept(node); i++)
            choose_in(chooser, graft_node_body(node, i));
        if (!has_weights(chooser, node))
            continue;
        if (graft_node_is(node, "Gather"))
            g_hash_table_add(chooser->vocabularies,
                             GSIZE_TO_POINTER(graft_value_dim(graft_node_input(node, 0), 0).size));
        kit_refusal reason = choose(chooser, node);
        if (reason) {
            leave_float(graft_node_output(node, 0), reason);
            graft_decline(chooser->match, "%s: %s", graft_node_label(node), reason);
        }
    }
}

/* A body shares weights and decisions with the graphs around it, so it is done with them. */
static graft_outcome choose_all(graft_match *match, graft_patch *patch G_GNUC_UNUSED)
{
    const graft_graph *graph = graft_match_graph(match);
    if (graft_graph_owner(graph))
        return GRAFT_DECLINED;
    g_autoptr(GHashTable) roles = index_roles();
    g_autoptr(GHashTable) exposed = find_exposed_layers(graph);
    g_autoptr(GHashTable) sharing = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) vocabularies = g_hash_table_new(NULL, NULL);
    struct chooser chooser = {match, wanted_format(match), roles, exposed, sharing, vocabularies, NULL};
    if (chooser.wanted.form == FORM_STATIC && !graft_match_samples(match))
        return graft_fail(match, "static quantization needs samples of the inputs: give --data, or use the pipeline "
                                 "int8-dynamic, weights-int8 or weights-int4, which need none");
    const char *kernels = graft_config_text(graft_match_target_setting(match, "int8-kernels"));
    if (kernels && !g_strv_contains(GRAFT_NAMES("onnxruntime", "openvino"), kernels))
        return graft_fail(match, "the target's int8-kernels is '%s', and must be onnxruntime or openvino", kernels);
    g_autoptr(block_list) blocked = block_list_new(match);
    if (!blocked)
        return GRAFT_FAILED;
    chooser.blocked = blocked;
    choose_in(&chooser, graph);
    return GRAFT_DECLINED;
}

static bool check_options(const graft_config *options, graft_promise *promise G_GNUC_UNUSED, graft_error **error)
{
    enum { LARGEST_BLOCK = 256 };
    const graft_config *bits = graft_config_get(options, "bits"), *block = graft_config_get(options, "block-size");
    int64_t size = graft_config_int(block);
    if (graft_config_int(bits) != 4 && graft_config_int(bits) != 8)
        return graft_config_fail(bits, 0, error, "weights have 4 or 8 bits");
    if (graft_config_int(bits) == 4 && !g_str_equal(graft_config_text(graft_config_get(options, "form")), "weights"))
        return graft_config_fail(bits, 0, error, "only the form 'weights' has 4 bits");
    if (size < SMALLEST_BLOCK || size > LARGEST_BLOCK || (size & (size - 1)))
        return graft_config_fail(block, 0, error, "the block size must be a power of two from 16 to 256");
    return true;
}

GRAFT_PASS_PLUGIN(
    "choose-layers", .summary = "Chooses the layers to quantize, and the format of each", QUANTIZER_STEP,
    .options = GRAFT_OPTIONS(
        GRAFT_OPTION(.name = "form", .type = GRAFT_OPTION_STRING, .fallback = "dynamic",
                     .choices = GRAFT_NAMES("dynamic", "static", "weights"),
                     .summary = "Whether the data is quantized in ranges from run time, from samples, or not at all"),
        GRAFT_OPTION(.name = "bits", .type = GRAFT_OPTION_INT, .fallback = "8",
                     .summary = "Of a weight: 8, or in the form `weights` 4"),
        GRAFT_OPTION(.name = "block-size", .type = GRAFT_OPTION_INT, .fallback = "32",
                     .summary = "In the form `weights`: the most weights that share a scale"),
        GRAFT_OPTION(.name = "smallest", .type = GRAFT_OPTION_INT, .fallback = "1024",
                     .summary = "A product or a table with fewer weights stays float, as does a thin product"),
        GRAFT_OPTION(.name = "block-ops", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                     .summary = "Ops that stay float"),
        GRAFT_OPTION(.name = "block-nodes", .type = GRAFT_OPTION_STRING | GRAFT_OPTION_LIST,
                     .summary = "Nodes that stay float, by name or by a result's name; * stands for any text")),
    .configure = check_options, .rules = GRAFT_RULES(GRAFT_RULE(NULL, choose_all)))
