/* Ops on boxes: pooling regions of interest, and non-maximum suppression. Whatever decides which pixel or box is
 * taken is computed in single precision, as runtimes do it. */
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 1 << 24 }; /* in one channel of one region */

/* Index 0 is the vertical axis. */
typedef struct region {
    float start[2], end[2];
    int64_t image[2], bins[2];
} region;

typedef void region_pool(graft_call *call, const region *r, const double *x, double *y);

static void set_region_shape(graft_call *call, graft_dim regions, int corners, int64_t height, int64_t width)
{
    if (kit_expect_rank(call, 0, 4, 4) && kit_expect_shape(call, 1, KIT_DIMS(regions, graft_dim_of(corners))))
        graft_call_set_shape(call, 0, GRAFT_UNTYPED,
                             KIT_DIMS(regions, kit_input_dim(call, 0, 1), graft_dim_of(height), graft_dim_of(width)));
}

/* A row of input 1 ends in x1, y1, x2, y2. The images to use are the first column of input `batch_input`. */
static void pool_regions(graft_call *call, int batch_input, region_pool *pool)
{
    const double *x = real_input(call, 0), *boxes = real_input(call, 1), *batches = real_input(call, batch_input);
    double *y = real_output(call, 0);
    if (!y)
        return;
    const int64_t *in = kit_input_shape(call, 0).items, *out = graft_call_shape(call, 0).items;
    int64_t row = kit_input_shape(call, 1).items[1];
    float scale = (float)graft_node_float(graft_call_node(call), "spatial_scale");
    for (int64_t i = 0; i < out[0]; i++) {
        const double *box = boxes + (i + 1) * row - 4;
        region r = {.start = {(float)box[1] * scale, (float)box[0] * scale},
                    .end = {(float)box[3] * scale, (float)box[2] * scale},
                    .image = {in[2], in[3]},
                    .bins = {out[2], out[3]}};
        double batch = batches[batch_input == 1 ? i * row : i];
        if (!(batch >= 0 && batch < (double)in[0]) || in[2] == 0 || in[3] == 0)
            graft_call_fail(call, "a region's image is missing or empty");
        if (!(fabsf(r.start[0]) + fabsf(r.start[1]) + fabsf(r.end[0]) + fabsf(r.end[1]) < (float)INT32_MAX))
            graft_call_fail(call, "a region is huge or not finite");
        for (int64_t channel = 0; channel < in[1] && !graft_call_failed(call); channel++)
            pool(call, &r, x + ((int64_t)batch * in[1] + channel) * in[2] * in[3],
                 y + (i * in[1] + channel) * out[2] * out[3]);
    }
}

static void infer_max_roi_pool(graft_call *call)
{
    graft_ints bins = graft_node_ints(graft_call_node(call), "pooled_shape");
    graft_call_mark_step(call, 1); /* the corners are rounded */
    if (bins.count != 2 || bins.items[0] < 1 || bins.items[1] < 1)
        graft_call_fail(call, "pooled_shape must be two positive numbers");
    else
        set_region_shape(call, kit_input_dim(call, 1, 0), 5, bins.items[0], bins.items[1]);
}

static int64_t bin_edge(const region *r, int axis, int64_t bin, float (*to_whole)(float))
{
    float start = roundf(r->start[axis]), size = fmaxf(roundf(r->end[axis]) - start + 1, 1) / (float)r->bins[axis];
    int64_t edge = (int64_t)(start + to_whole((float)bin * size));
    return CLAMP(edge, 0, r->image[axis]);
}

static void max_pool_region(graft_call *call, const region *r, const double *x, double *y)
{
    for (int64_t bin = 0; bin < r->bins[0] * r->bins[1]; bin++) {
        int64_t top = bin_edge(r, 0, bin / r->bins[1], floorf), bottom = bin_edge(r, 0, bin / r->bins[1] + 1, ceilf);
        int64_t left = bin_edge(r, 1, bin % r->bins[1], floorf), right = bin_edge(r, 1, bin % r->bins[1] + 1, ceilf);
        if (!graft_call_charge(call, (double)(bottom - top) * (double)(right - left) * STEP_WORK))
            return;
        y[bin] = top < bottom && left < right ? -INFINITY : 0;
        for (int64_t i = top; i < bottom; i++)
            for (int64_t j = left; j < right; j++)
                y[bin] = fmax(y[bin], x[i * r->image[1] + j]);
    }
}

static void compute_max_roi_pool(graft_call *call)
{
    pool_regions(call, 1, max_pool_region);
}

static void infer_roi_align(graft_call *call)
{
    graft_dim regions = kit_expect_equal(call, "region counts", kit_input_dim(call, 1, 0), kit_input_dim(call, 2, 0));
    kit_expect_rank(call, 2, 1, 1);
    if (graft_node_int(graft_call_node(call), "sampling_ratio") == 0)
        graft_call_mark_step(call, 1); /* the size of a region decides the number of samples */
    set_region_shape(call, regions, 4, kit_positive_attribute(call, "output_height"),
                     kit_positive_attribute(call, "output_width"));
}

/* The sum of the four terms of bilinear interpolation or, in mode "max", the largest of them. */
static double aligned_sample(const region *r, const double *x, const float *point, bool takes_largest)
{
    int64_t pixels[2][2];
    double weights[2][2];
    for (int axis = 0; axis < 2; axis++) {
        if (point[axis] < -1 || point[axis] > (float)r->image[axis])
            return 0;
        double at = fmin(fmax(point[axis], 0), (double)r->image[axis] - 1);
        pixels[axis][0] = (int64_t)at;
        pixels[axis][1] = MIN(pixels[axis][0] + 1, r->image[axis] - 1);
        weights[axis][1] = at - floor(at);
        weights[axis][0] = 1 - weights[axis][1];
    }
    double result = takes_largest ? -INFINITY : 0;
    for (int i = 0; i < 4; i++) {
        double term = weights[0][i / 2] * weights[1][i % 2] * x[pixels[0][i / 2] * r->image[1] + pixels[1][i % 2]];
        result = takes_largest ? fmax(result, term) : result + term;
    }
    return result;
}

static void align_region(graft_call *call, const region *r, const double *x, double *y)
{
    bool takes_largest = kit_chosen_attribute(call, "mode", "avg|max") == 1;
    bool is_shifted = kit_chosen_attribute(call, "coordinate_transformation_mode", "output_half_pixel|half_pixel") == 1;
    if (takes_largest)
        graft_call_dispute(call, "runtimes differ on what the mode \"max\" takes the largest of");
    int64_t ratio = graft_node_int(graft_call_node(call), "sampling_ratio"), samples[2];
    float start[2], size[2], shift = is_shifted ? 0.5F : 0;
    for (int axis = 0; axis < 2; axis++) {
        start[axis] = r->start[axis] - shift;
        float length = r->end[axis] - shift - start[axis];
        size[axis] = (is_shifted ? length : fmaxf(length, 1)) / (float)r->bins[axis];
        samples[axis] = ratio > 0 ? ratio : (int64_t)fmaxf(ceilf(size[axis]), 0);
    }
    if (element_count(KIT_INTS(samples[0], samples[1], r->bins[0], r->bins[1])) > MOST_SAMPLES) {
        graft_call_fail(call, "a region takes more than %d samples", MOST_SAMPLES);
        return;
    }
    int64_t count = samples[0] * samples[1];
    if (!graft_call_charge(call, (double)(count * r->bins[0] * r->bins[1] + 1) * 2 * CALL_WORK))
        return;
    for (int64_t bin = 0; bin < r->bins[0] * r->bins[1]; bin++)
        for (int64_t i = 0; i < count; i++) {
            int64_t cell[] = {bin / r->bins[1], bin % r->bins[1]}, step[] = {i / samples[1], i % samples[1]};
            float point[2];
            for (int axis = 0; axis < 2; axis++)
                point[axis] = start[axis] + (float)cell[axis] * size[axis] +
                              ((float)step[axis] + 0.5F) * size[axis] / (float)samples[axis];
            double value = aligned_sample(r, x, point, takes_largest);
            if (takes_largest)
                y[bin] = i == 0 ? value : fmax(y[bin], value);
            else
                y[bin] += value / (double)count;
        }
}

static void compute_roi_align(graft_call *call)
{
    pool_regions(call, 2, align_region);
}

static void infer_suppression(graft_call *call)
{
    kit_expect_shape(call, 0, KIT_DIMS(kit_input_dim(call, 1, 0), kit_input_dim(call, 1, 2), graft_dim_of(4)));
    kit_expect_rank(call, 1, 3, 3);
    for (int input = 2; input <= 4; input++)
        kit_expect_broadcasts_to(call, input, KIT_DIMS(graft_dim_of(1)));
    graft_call_set_shape(call, 0, GRAFT_INT64, KIT_DIMS(graft_dim_unknown(), graft_dim_of(3)));
}

typedef struct candidate {
    int64_t index;
    float score, low[2], high[2];
} candidate;

static candidate candidate_of(int64_t index, double score, const double *box, bool is_centred)
{
    candidate c = {.index = index, .score = (float)score};
    for (int axis = 0; axis < 2; axis++) {
        float first = (float)box[axis], second = (float)box[axis + 2];
        c.low[axis] = is_centred ? first - second / 2 : fminf(first, second);
        c.high[axis] = is_centred ? first + second / 2 : fmaxf(first, second);
    }
    return c;
}

static int best_first(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool overlaps(const candidate *a, const candidate *b, float threshold)
{
    float shared = 1, a_area = 1, b_area = 1;
    for (int axis = 0; axis < 2; axis++) {
        shared *= fmaxf(fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]), 0);
        a_area *= a->high[axis] - a->low[axis];
        b_area *= b->high[axis] - b->low[axis];
    }
    return shared > 0 && shared / (a_area + b_area - shared) > threshold;
}

/* Moves the survivors to the front, best first, and gives their number. */
static int64_t suppress(graft_call *call, candidate *list, int64_t count, int64_t limit, float threshold)
{
    if (!charge_for_sorting(call, count, 1))
        return 0;
    qsort(list, count, sizeof *list, best_first);
    int64_t kept = 0;
    for (int64_t i = 0; i < count && kept < limit && graft_call_charge(call, (double)kept * CALL_WORK); i++) {
        int64_t rival = 0;
        while (rival < kept && !overlaps(&list[rival], &list[i], threshold))
            rival++;
        if (rival == kept)
            list[kept++] = list[i];
    }
    return kept;
}

static void compute_suppression(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    graft_ints shape = kit_input_shape(call, 1);
    int64_t classes = shape.items[1], count = shape.items[2], total = element_count(shape), found = 0;
    int64_t limit = kit_input(call, 2) ? graft_tensor_int(kit_input_tensor(call, 2), 0) : 0;
    const double *boxes = real_input(call, 0), *scores = real_input(call, 1);
    const double *threshold = real_input(call, 3), *least_score = real_input(call, 4);
    bool is_centred = graft_node_int(node, "center_point_box") != 0;
    candidate *list = graft_call_scratch(call, MIN(count, total), sizeof *list);
    int64_t(*rows)[3] = graft_call_scratch(call, total, sizeof *rows);
    for (int64_t line = 0; rows && line * count < total; line++) {
        int64_t listed = 0, batch = line / classes;
        for (int64_t i = 0; i < count; i++) {
            double score = scores[line * count + i];
            if (least_score ? score > *least_score : !isnan(score))
                list[listed++] = candidate_of(i, score, boxes + (batch * count + i) * 4, is_centred);
        }
        int64_t kept = suppress(call, list, listed, limit, threshold ? (float)*threshold : 0);
        for (int64_t i = 0; i < kept; i++)
            memcpy(rows[found++], (int64_t[]){batch, line % classes, list[i].index}, sizeof *rows);
    }
    graft_call_set_shape(call, 0, GRAFT_INT64, KIT_DIMS(graft_dim_of(found), graft_dim_of(3)));
    int64_t *y = zeroed_output(call, 0, GRAFT_INT64);
    if (y)
        memcpy(y, rows, found * sizeof *rows);
}

// clang-format off
FAMILY(detection,
    OP(MaxRoiPool,        0, infer_max_roi_pool, compute_max_roi_pool),
    OP(RoiAlign,          0, infer_roi_align,    compute_roi_align),
    OP(NonMaxSuppression, 0, infer_suppression,  compute_suppression));
// clang-format on
