/* Mappings of ops that pick elements or regions by their values, as detectors do. */
#include "mappings.h"

#include <float.h>

static void set_index_type(struct writing *w, struct port *port, int rank)
{
    set_port_type(w, port, GRAFT_INT64, rank, port->rank == rank ? port->dims : NULL);
}

static struct layer *add_top_k(struct writing *w, struct port *k)
{
    struct port *x = input_port(w, 0);
    struct layer *layer = ADD_MAPPED_LAYER(w, x, k);
    put_text(layer, "mode", graft_node_int(w->node, "largest") ? "max" : "min");
    set_output_count(w, layer, 2);
    set_port_type(w, layer->outputs, x->dtype, x->rank, layer->outputs->rank == x->rank ? layer->outputs->dims : NULL);
    set_index_type(w, &layer->outputs[1], x->rank);
    return layer;
}

/* The stable form gives the first of equal elements, as ONNX does. But it takes a pass over the data for each result.
 */
void write_top_k(struct writing *w)
{
    enum { MOST_PASSES = 32 };
    int64_t k = graft_node_knows(w->node, "K") ? graft_node_int(w->node, "K") : INT64_MAX;
    refuse_unless(w, k > 0, "OpenVINO needs a K above 0");
    refuse_unless(w, k <= MOST_PASSES, "IR's stable form is too slow for its K");
    put_flag(add_top_k(w, scalar_port(w, GRAFT_INT64, (double)MIN(k, MOST_PASSES))), "stable", true);
}

void write_unstable_top_k(struct writing *w)
{
    put_flag(add_top_k(w, input_port(w, 1)), "stable", false);
}

/* The two give the result for a scalar different shapes. */
void write_non_zero(struct writing *w)
{
    refuse_unless(w, graft_value_rank(graft_node_input(w->node, 0)) != 0, "its data is a scalar");
    add_mapped_layer_as_is(w);
}

void write_unique(struct writing *w)
{
    refuse_unless(w, graft_node_int(w->node, "sorted"), "OpenVINO's CPU is right only if it sorts");
    struct port *x = input_port(w, 0);
    refuse_unless(w, !graft_node_has(w->node, "axis") || x->rank == 1, "OpenVINO's CPU misses equal slices");
    struct layer *layer = ADD_MAPPED_LAYER(w, x);
    set_output_count(w, layer, 4);
    for (int i = 1; i < 4; i++)
        set_index_type(w, &layer->outputs[i], 1);
}

static struct port *scalar_or(struct writing *w, int index, graft_dtype dtype, double fallback)
{
    return graft_node_input(w->node, index) ? scalar_input_port(w, index) : scalar_port(w, dtype, fallback);
}

/* OpenVINO's CPU needs to see that a box has four numbers, which its own inference may not prove. */
static struct port *boxes_port(struct writing *w, int index, int rank)
{
    struct port *boxes = input_port(w, index);
    struct list shape = {.count = rank};
    shape.items[rank - 1] = 4;
    struct layer *layer = ADD_INNER(w, boxes->dtype, rank, "Reshape", 1, boxes, list_port(w, ints_of(&shape)));
    put_flag(layer, "special_zero", true);
    return layer->outputs;
}

/* IR suppresses a box whose overlap equals the threshold, and ONNX does not. So the threshold is raised by a unit of
 * rounding. */
static struct port *overlap_port(struct writing *w)
{
    struct port *threshold = scalar_or(w, 3, GRAFT_FLOAT32, 0);
    threshold = add_inner_binary(w, "Multiply", threshold, scalar_port(w, GRAFT_FLOAT32, 1 + FLT_EPSILON));
    return add_inner_binary(w, "Maximum", threshold, scalar_port(w, GRAFT_FLOAT32, FLT_MIN));
}

void write_suppression(struct writing *w)
{
    struct port *boxes = boxes_port(w, 0, 3), *scores = input_port(w, 1), *most = scalar_or(w, 2, GRAFT_INT64, 0);
    struct port *overlap = overlap_port(w), *lowest = scalar_or(w, 4, GRAFT_FLOAT32, -FLT_MAX);
    struct layer *layer = ADD_MAPPED_LAYER(w, boxes, scores, most, overlap, lowest);
    put_text(layer, "box_encoding", graft_node_int(w->node, "center_point_box") ? "center" : "corner");
    set_output_count(w, layer, 3);
    set_port_type(w, &layer->outputs[1], GRAFT_FLOAT32, 2, NULL);
    set_port_type(w, &layer->outputs[2], GRAFT_INT64, 1, &(int64_t){1});
}

/* A region without an area can have no samples. Their mean is then 0 in ONNX, and NaN in IR. */
void write_roi_align(struct writing *w)
{
    struct port *x = input_port(w, 0), *regions = boxes_port(w, 1, 2);
    struct port *means = ADD_MAPPED_LAYER(w, x, regions, input_port(w, 2))->outputs;
    if (graft_node_int(w->node, "sampling_ratio") > 0 ||
        strcmp(graft_node_string(w->node, "coordinate_transformation_mode"), "half_pixel") != 0)
        return;
    struct port *is_void = ADD_INNER(w, GRAFT_BOOL, means->rank, "IsNaN", 10, means)->outputs;
    put_text(ADD_LAYER(w, "Select", 1, is_void, scalar_port(w, means->dtype, 0), means), "auto_broadcast", "numpy");
}

void write_grid_sample(struct writing *w)
{
    const graft_value *x = graft_node_input(w->node, 0);
    refuse_unless(w, graft_value_rank(x) == 4, "IR samples only images");
    refuse_unless(w, graft_dtype_is_float(graft_value_dtype(x)), "IR rounds integers otherwise");
    add_mapped_layer_as_is(w);
}

/* IR needs data that is no larger than the indices on the other axes. OpenVINO would drop a Slice in this place. */
void write_gather_elements(struct writing *w)
{
    const graft_value *x = graft_node_input(w->node, 0), *indices = graft_node_input(w->node, 1);
    int rank = MAX(graft_value_rank(x), graft_value_rank(indices));
    int64_t axis = graft_node_int(w->node, "axis");
    refuse_unless(w, rank > 0, "the rank of its data is not known");
    struct list zeros = {.count = MAX(rank, 0)}, stays = zeros;
    bool all_stay = true;
    for (int i = 0; i < rank; i++) {
        stays.items[i] =
            i == axis || i == axis + rank || graft_dim_equal(graft_value_dim(x, i), graft_value_dim(indices, i));
        all_stay &= stays.items[i];
    }
    struct port *data = port_of(w, x), *picks = port_of(w, indices);
    if (!all_stay) {
        struct port *starts = list_port(w, ints_of(&zeros));
        struct layer *cut = ADD_INNER(w, data->dtype, rank, "StridedSlice", 1, data, starts, shape_port(w, picks));
        put_ints(cut, "begin_mask", ints_of(&zeros));
        put_ints(cut, "end_mask", ints_of(&stays));
        put_ints(cut, "new_axis_mask", ints_of(&zeros));
        put_ints(cut, "shrink_axis_mask", ints_of(&zeros));
        put_ints(cut, "ellipsis_mask", ints_of(&zeros));
        data = cut->outputs;
    }
    ADD_MAPPED_LAYER(w, data, picks);
}

void write_scatter_elements(struct writing *w)
{
    struct port *x = input_port(w, 0), *indices = input_port(w, 1), *updates = input_port(w, 2);
    ADD_MAPPED_LAYER(w, x, indices, updates, integer_port(w, "axis"));
}

void read_scatter(struct reading *r)
{
    require(r, listed_dtype(r, 1) != GRAFT_INT32);
}

/* The layer of opset 4, which older files can have too, only replaces. */
void write_scatter(struct writing *w)
{
    const char *reduction = graft_node_string(w->node, "reduction");
    if (strcmp(reduction, "none") != 0) {
        add_mapped_layer_as_is(w);
        return;
    }
    struct port *x = input_port(w, 0), *indices = input_port(w, 1), *updates = input_port(w, 2);
    ADD_LAYER(w, "ScatterNDUpdate", 4, x, indices, updates);
}
