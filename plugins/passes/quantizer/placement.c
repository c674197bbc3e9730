#include "placement.h"

#include <math.h>

bool moves_codes(const graft_node *node)
{
    if (graft_node_is(node, "Resize"))
        return g_str_equal(graft_node_string(node, "mode"), "nearest") &&
               !g_str_equal(graft_node_string(node, "coordinate_transformation_mode"), "tf_crop_and_resize");
    if (graft_node_is(node, "MaxPool"))
        return graft_node_output_count(node) == 1;
    return graft_node_is(node, "Transpose|Slice|Split|DepthToSpace|" KIT_RESHAPE_OPS);
}

int data_input_count(const graft_node *node)
{
    return graft_node_is(node, "Add|Mul|Concat") ? graft_node_input_count(node) : 1;
}

/* ONNX Runtime's kernel takes no dilations, and divides a window that passes the padding by the wrong count. */
static bool is_unusual_pool(const graft_node *node)
{
    return graft_node_is(node, "AveragePool") &&
           (!kit_ints_all_equal_to(graft_node_ints(node, "dilations"), 1) ||
            (graft_node_int(node, "ceil_mode") && graft_node_int(node, "count_include_pad")));
}

static bool has_integer_kernel(const graft_node *node)
{
    if (is_unusual_pool(node))
        return false;
    if (!moves_codes(node) && !graft_node_is(node, "Add|Mul|Concat|Sigmoid|LeakyRelu|AveragePool|GlobalAveragePool"))
        return false;
    for (int i = 0; i < data_input_count(node); i++)
        if (graft_value_constant(graft_node_input(node, i)) ||
            graft_value_dtype(graft_node_input(node, i)) != GRAFT_FLOAT32)
            return false;
    return true;
}

const graft_value *activated_result(const graft_node *node)
{
    const graft_value *result = graft_node_output(node, 0);
    const graft_node *reader = moves_codes(node) ? NULL : kit_only_reader(result);
    bool clips_at_zero = graft_node_is(reader, "Clip") && graft_node_input(reader, 0) == result &&
                         kit_all_equal_to(graft_node_input(reader, 1), 0) &&
                         (!graft_node_input(reader, 2) || graft_value_constant(graft_node_input(reader, 2)));
    return graft_node_is(reader, "Relu") || clips_at_zero ? graft_node_output(reader, 0) : result;
}

static const graft_value *result_at(const graft_node *node, int index)
{
    return index ? graft_node_output(node, index) : activated_result(node);
}

static bool is_static_layer(const graft_node *node)
{
    struct layer layer;
    return read_chosen_layer(node, &layer) && layer.format.form == FORM_STATIC;
}

/* Whether codes would serve a later layer, and reach no output of the graph. */
static bool may_pass_codes_on(const placement *self, const graft_node *node)
{
    bool is_wanted = false;
    for (int i = 0; i < graft_node_output_count(node); i++) {
        if (graft_value_is_output(result_at(node, i)))
            return false;
        is_wanted |= g_hash_table_contains(self->wanted, result_at(node, i));
    }
    return is_wanted && has_integer_kernel(node);
}

static bool reads_codes(const placement *self, const graft_node *node)
{
    for (int i = 0; i < data_input_count(node); i++)
        if (g_hash_table_contains(self->coded, graft_node_input(node, i)))
            return true;
    return false;
}

placement place_codes(const graft_graph *graph)
{
    placement self = {g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                      g_ptr_array_new()};
    for (const graft_node *node = graft_graph_last_node(graph); node; node = graft_node_previous(node))
        if (is_static_layer(node) || may_pass_codes_on(&self, node))
            for (int i = 0; i < data_input_count(node); i++)
                g_hash_table_add(self.wanted, (void *)graft_node_input(node, i));

    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        if (!is_static_layer(node) && !(reads_codes(&self, node) && may_pass_codes_on(&self, node)))
            continue;
        g_hash_table_add(self.integer, (void *)node);
        for (int i = 0; i < data_input_count(node); i++)
            if (g_hash_table_add(listed, (void *)graft_node_input(node, i)))
                g_ptr_array_add(self.quantized, (void *)graft_node_input(node, i));
        /* The kernels of products can give floats. */
        for (int i = 0; i < graft_node_output_count(node) && !graft_node_is(node, "MatMul|Gemm"); i++) {
            g_hash_table_add(self.coded, (void *)result_at(node, i));
            g_hash_table_add(listed, (void *)result_at(node, i));
            g_ptr_array_add(self.quantized, (void *)result_at(node, i));
        }
    }
    return self;
}

void placement_clear(placement *self)
{
    g_hash_table_unref(self->integer);
    g_hash_table_unref(self->coded);
    g_hash_table_unref(self->wanted);
    g_ptr_array_unref(self->quantized);
}

bool read_data_grid(const graft_value *value, struct data_grid *grid)
{
    double ends[2];
    if (!read_numbers(value, NOTE_RANGE, ends, 2) || !(ends[0] <= 0 && ends[1] >= 0))
        return false;
    grid->scale = (float)((ends[1] - ends[0]) / UINT8_STEPS);
    if (!isnormal(grid->scale))
        return false;
    grid->zero_point = (uint8_t)fmin(rint(-ends[0] / grid->scale), UINT8_STEPS);
    return true;
}
