#include "plugins/formats/onnx-common/conventions.h"

#include <string.h>

/* UTF-8 never holds ESCAPE. It starts the two-byte codes for NUL and for itself. */
#define ESCAPE '\xC0'
#define CODE_OF_NUL '\x80'
#define CODE_OF_ESCAPE '\x81'

enum { IR_WITH_FUNCTIONS = 8, IR_WITH_OPTIONALS = 8, IR_WITH_OVERLOADS = 10 };

struct debut {
    int64_t ir_version;
    int64_t constant_opset; /* from which a Constant node can hold it */
};

static struct debut debut_of(graft_dtype dtype)
{
    switch (dtype) {
    case GRAFT_FLOAT16:
    case GRAFT_FLOAT32:
    case GRAFT_FLOAT64:
        return (struct debut){0, 1};
    case GRAFT_BFLOAT16:
        return (struct debut){4, 13};
    case GRAFT_FLOAT8E4M3FN:
    case GRAFT_FLOAT8E4M3FNUZ:
    case GRAFT_FLOAT8E5M2:
    case GRAFT_FLOAT8E5M2FNUZ:
        return (struct debut){9, 19};
    case GRAFT_UINT4:
    case GRAFT_INT4:
        return (struct debut){10, 21};
    case GRAFT_FLOAT4E2M1:
        return (struct debut){11, 23};
    case GRAFT_FLOAT8E8M0:
        return (struct debut){12, 24};
    case GRAFT_UINT2:
    case GRAFT_INT2:
        return (struct debut){13, 25};
    default:
        return (struct debut){0, 9};
    }
}

bool onnx_has_dtype(graft_dtype dtype)
{
    return dtype < GRAFT_UINT1;
}

static bool was_onnx(const graft_model *model)
{
    const char *format = graft_model_format(model)->name;
    return strcmp(format, ONNX_FORMAT) == 0 || strcmp(format, ONNX_TEXT_FORMAT) == 0;
}

const char *onnx_property(const graft_model *model, const char *key)
{
    if (graft_model_is_stripped(model) && strcmp(key, "doc_string") == 0)
        return NULL;
    return was_onnx(model) ? graft_model_property(model, key) : NULL;
}

static int64_t ir_version_of_opset(int64_t opset)
{
    static const int64_t first_opset_of_next_ir[] = {10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
    size_t steps = 0;
    while (steps < G_N_ELEMENTS(first_opset_of_next_ir) && opset >= first_opset_of_next_ir[steps])
        steps++;
    return ONNX_IR_WITH_DEFAULTS + (int64_t)steps;
}

void onnx_set_default_opset(graft_model *model)
{
    enum { OLDEST = 9, WIDELY_RUN = 17 };
    const char *declared = graft_model_property(model, "ir_version");
    int64_t ir_version = declared ? g_ascii_strtoll(declared, NULL, 10) : INT64_MAX, opset = WIDELY_RUN;
    while (opset > OLDEST && ir_version_of_opset(opset) > ir_version)
        opset--;
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, opset);
    graft_build_property(model, GRAFT_DEFAULT_OPSET, text);
}

/* What the file said, raised to what the opset needs if a pass has changed that. */
static int64_t declared_ir_version(const graft_model *model, int64_t otherwise)
{
    const char *text = onnx_property(model, "ir_version");
    int64_t version = text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
    if (graft_model_property(model, GRAFT_OPSET_CHANGED))
        return MAX(version, ir_version_of_opset(graft_graph_opset(graft_model_graph(model), "")));
    return version;
}

static int64_t with_type(int64_t version, const graft_type *type)
{
    for (; type; type = graft_type_element(type)) {
        version = MAX(version, debut_of(graft_type_dtype(type)).ir_version);
        if (graft_type_kind(type) == GRAFT_KIND_OPTIONAL)
            version = MAX(version, IR_WITH_OPTIONALS);
    }
    return version;
}

static int64_t with_value(int64_t version, const graft_value *value)
{
    return with_type(with_type(version, graft_value_type(value)), graft_value_declared_type(value));
}

static int64_t with_types_of(int64_t version, const graft_graph *graph)
{
    for (int i = 0; i < graft_graph_input_count(graph); i++)
        version = with_value(version, graft_graph_input(graph, i));
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        for (int i = 0; i < graft_node_output_count(node); i++)
            version = with_value(version, graft_node_output(node, i));
    return version;
}

/* A runtime that needs an older opset is likely to refuse a newer IR version too. Functions and other domains have
 * needs of their own, so a model with those keeps its version. */
static bool follows_opset_down(const graft_model *model)
{
    if (g_strcmp0(graft_model_property(model, GRAFT_OPSET_CHANGED), "down") != 0 || graft_model_function_count(model))
        return false;
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));)
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
            if (strchr(graft_node_op(node), '.'))
                return false;
    return true;
}

int64_t onnx_ir_version(const graft_model *model)
{
    bool lowered = follows_opset_down(model);
    if (onnx_property(model, "ir_version") && !lowered)
        return declared_ir_version(model, 0);
    int64_t version = ir_version_of_opset(graft_graph_opset(graft_model_graph(model), ""));
    if (graft_model_function_count(model) > 0)
        version = MAX(version, IR_WITH_FUNCTIONS);
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
            version = MAX(version, debut_of(graft_tensor_dtype(graft_value_stored(value))).ir_version);
        if (lowered)
            version = with_types_of(version, graph);
    }
    return version;
}

graft_dim onnx_dim_sized(int64_t size)
{
    return size < 0 ? graft_dim_unknown() : graft_dim_of(size);
}

graft_dim onnx_dim_named(const graft_model *model, const char *name)
{
    bool placeholder = !*name || strcmp(name, "?") == 0 || strcmp(name, "None") == 0;
    return placeholder ? graft_dim_unknown() : graft_dim_named(model, name);
}

const graft_type *onnx_type_to_declare(const graft_value *value)
{
    enum { FIRST_WITH_ATTENTION = 23, V = 2 };
    const graft_graph *graph = graft_value_graph(value);
    if (!graft_value_producer(value) || graft_value_is_output(value) ||
        !graft_model_is_changed(graft_graph_model(graph)) || graft_graph_opset(graph, "") < FIRST_WITH_ATTENTION)
        return NULL;
    if (graft_value_rank(value) != 3 || !graft_dim_is_static(graft_value_dim(value, -1)))
        return NULL;
    for (const graft_use *use = graft_value_first_use(value); use; use = graft_use_next(use))
        if (graft_node_is(graft_use_node(use), "Attention") && graft_use_index(use) == V)
            return graft_value_type(value);
    return NULL;
}

static bool fits_constant_node(const graft_value *value)
{
    return graft_graph_opset(graft_value_graph(value), "") >= debut_of(graft_value_dtype(value)).constant_opset;
}

bool onnx_is_marked_constant(const graft_value *value)
{
    return graft_value_is_pinned(value) && graft_value_stored(value) && !graft_value_is_input(value) &&
           !was_onnx(graft_graph_model(graft_value_graph(value)));
}

enum onnx_storage onnx_storage_of(const graft_value *stored, int64_t ir_version)
{
    const graft_graph *graph = graft_value_graph(stored);
    bool must_be_input = ir_version < ONNX_IR_WITH_DEFAULTS;
    if (graft_value_is_input(stored))
        return ONNX_AS_INITIALIZER;
    if (graft_function_domain(graph) || onnx_is_marked_constant(stored))
        return ONNX_AS_CONSTANT_NODE;
    if (!graft_value_is_original(stored)) {
        /* A body's inputs bind by position, and many consumers expect a node behind each output. */
        if (must_be_input && graft_graph_owner(graph))
            return ONNX_AS_CONSTANT_NODE;
        if (graft_value_is_output(stored) && fits_constant_node(stored))
            return ONNX_AS_CONSTANT_NODE;
    }
    return must_be_input ? ONNX_AS_INITIALIZER_AND_INPUT : ONNX_AS_INITIALIZER;
}

#define OUTLINED_MARK "graft.outlined"

static bool has_outlined_mark(const char *doc)
{
    return g_str_equal(doc, OUTLINED_MARK) || g_str_has_suffix(doc, "\n" OUTLINED_MARK);
}

char *onnx_function_doc(const graft_graph *function, const char *doc)
{
    if (!doc || graft_model_is_stripped(graft_graph_model(function)))
        doc = "";
    if (!graft_function_is_outlined(function) || has_outlined_mark(doc))
        return g_strdup(doc);
    return g_strconcat(doc, *doc ? "\n" : "", OUTLINED_MARK, NULL);
}

void onnx_read_function_doc(graft_graph *function, const char *doc)
{
    if (has_outlined_mark(doc))
        graft_build_outlined(function);
}

static const char *veto_dtype(graft_dtype dtype, int64_t ir_version)
{
    if (!onnx_has_dtype(dtype))
        return "ONNX has no such element type";
    return debut_of(dtype).ir_version > ir_version ? "the element type is newer than the model's IR version" : NULL;
}

static bool reads_dtype(const graft_node *node, graft_dtype dtype)
{
    for (int i = 0; i < graft_node_input_count(node); i++)
        if (graft_value_dtype(graft_node_input(node, i)) == dtype)
            return true;
    return false;
}

const char *onnx_veto_node(const graft_node *node)
{
    const graft_model *model = graft_graph_model(graft_node_graph(node));
    int64_t ir_version = declared_ir_version(model, INT64_MAX);
    if (graft_node_function(node) && !graft_model_function_count(model) && ir_version < IR_WITH_FUNCTIONS)
        return "functions are newer than the model's IR version";
    const char *overload = graft_node_overload(node);
    if (overload && *overload && ir_version < IR_WITH_OVERLOADS)
        return "overloads are newer than the model's IR version";
    for (int i = 0; i < graft_node_output_count(node); i++) {
        graft_dtype dtype = graft_value_dtype(graft_node_output(node, i));
        const char *reason = veto_dtype(dtype, ir_version);
        if (reason && !reads_dtype(node, dtype))
            return reason;
    }
    return NULL;
}

const char *onnx_veto_constant(const graft_value *value)
{
    int64_t ir_version = declared_ir_version(graft_graph_model(graft_value_graph(value)), INT64_MAX);
    const char *reason = veto_dtype(graft_value_dtype(value), ir_version);
    if (!reason && onnx_storage_of(value, ir_version) == ONNX_AS_CONSTANT_NODE && !fits_constant_node(value))
        return "the constant needs a Constant node here, and this opset has none for its element type";
    return reason;
}

void onnx_escape_name(GString *out, graft_string bytes)
{
    if (bytes.size && !memchr(bytes.data, '\0', bytes.size) && !memchr(bytes.data, ESCAPE, bytes.size)) {
        g_string_append_len(out, bytes.data, (gssize)bytes.size);
        return;
    }
    for (size_t i = 0; i < bytes.size; i++) {
        char c = bytes.data[i];
        if (c == '\0' || c == ESCAPE) {
            g_string_append_c(out, ESCAPE);
            c = c ? CODE_OF_ESCAPE : CODE_OF_NUL;
        }
        g_string_append_c(out, c);
    }
}

void onnx_unescape_name(GString *out, const char *name)
{
    for (const char *escape; (escape = strchr(name, ESCAPE));) {
        g_string_append_len(out, name, escape - name);
        g_string_append_c(out, escape[1] == CODE_OF_NUL ? '\0' : ESCAPE);
        name = escape + (escape[1] == CODE_OF_NUL || escape[1] == CODE_OF_ESCAPE ? 2 : 1);
    }
    g_string_append(out, name);
}
