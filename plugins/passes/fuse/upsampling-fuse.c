/* A chain of Reshape, Transpose, Tile and Expand that repeats each pixel of a float image along both of its axes is a
 * nearest Resize. So are two Gathers that do it with the channels first.
 *
 * Each axis is followed as a product of factors, which are the image's axes and the repeats. A repeat along one axis
 * stays, since runtimes know grouped attention and rotary embeddings by it. Resize is slow with the channels last, so
 * such an image is transposed for it, and only where that can cancel a Transpose, past elementwise ops. */
#include "channels-last.h"

#include <string.h>

enum { RANK = 4, LONGEST_CHAIN = 10, MOST_FACTORS = RANK + LONGEST_CHAIN, REPEAT = -1 };

/* Factors other than 1, the outermost first. */
struct factors {
    int count;
    struct factor {
        graft_dim extent;
        int source; /* an axis of the image, or REPEAT */
        int axis;   /* at present */
    } at[MOST_FACTORS];
};

static bool regroup(struct factors *all, const graft_value *y)
{
    int next = 0;
    for (int axis = 0; axis < graft_value_rank(y); axis++)
        for (graft_dim product = graft_dim_of(1); !graft_dim_equal(product, graft_value_dim(y, axis)); next++) {
            if (next == all->count)
                return false;
            product = graft_dim_mul(product, all->at[next].extent);
            all->at[next].axis = axis;
        }
    return next == all->count;
}

static void reorder(struct factors *all, const kit_permutation *order)
{
    struct factors old = *all;
    all->count = 0;
    for (int axis = 0; axis < order->rank; axis++)
        for (int i = 0; i < old.count; i++)
            if (old.at[i].axis == order->from[axis])
                all->at[all->count++] = (struct factor){old.at[i].extent, old.at[i].source, axis};
}

/* For a Tile or an Expand from `x` to `y`. Each repeat is the outermost factor of its axis. */
static bool add_repeats(struct factors *all, const graft_value *x, const graft_value *y)
{
    if (graft_value_rank(x) != graft_value_rank(y))
        return false;
    for (int axis = 0, place = 0; axis < graft_value_rank(y); axis++) {
        if (graft_dim_equal(graft_value_dim(x, axis), graft_value_dim(y, axis)))
            continue;
        graft_dim extent = graft_dim_div(graft_value_dim(y, axis), graft_value_dim(x, axis));
        if (extent.size < 2 || all->count == MOST_FACTORS)
            return false;
        while (place < all->count && all->at[place].axis < axis)
            place++;
        memmove(&all->at[place + 1], &all->at[place], (size_t)(all->count++ - place) * sizeof *all->at);
        all->at[place] = (struct factor){extent, REPEAT, axis};
    }
    return true;
}

/* The chain is listed from its end. */
static bool follow(const graft_node *const *chain, int length, struct factors *all)
{
    const graft_value *image = graft_node_input(chain[length - 1], 0);
    all->count = 0;
    for (int axis = 0; axis < RANK; axis++)
        if (!graft_dim_is(graft_value_dim(image, axis), 1))
            all->at[all->count++] = (struct factor){graft_value_dim(image, axis), axis, axis};
    for (int i = length - 1; i >= 0; i--) {
        const graft_value *x = graft_node_input(chain[i], 0), *y = graft_node_output(chain[i], 0);
        kit_permutation order;
        if (kit_read_permutation(chain[i], &order))
            reorder(all, &order);
        else if (!(graft_node_is(chain[i], "Tile|Expand") ? add_repeats(all, x, y) : regroup(all, y)))
            return false;
    }
    return true;
}

/* The axes of each layout, counted as with the channels first. */
static const kit_permutation layouts[] = {{RANK, {0, 1, 2, 3}}, {RANK, {0, 2, 3, 1}}};
static const kit_permutation to_channels_first = {RANK, {0, 3, 1, 2}};

/* Whether each axis of the result is that of the image and then its repeats, in these layouts. Sets `scales`. */
static bool read_scales(const struct factors *all, const kit_permutation *from, const kit_permutation *to,
                        double *scales)
{
    for (int axis = 0; axis < RANK; axis++)
        scales[axis] = 1;
    for (int i = 0; i < all->count; i++) {
        const struct factor *factor = &all->at[i];
        int64_t axis = to->from[factor->axis];
        if (factor->source == REPEAT)
            scales[axis] *= (double)factor->extent.size;
        else if (from->from[factor->source] != axis || scales[axis] > 1)
            return false;
    }
    return scales[0] == 1 && scales[1] == 1 && scales[2] > 1 && scales[3] > 1;
}

static const graft_value *resize(graft_patch *patch, const graft_value *image, const double *scales)
{
    bool needs_roi = graft_graph_opset(graft_value_graph(image), "") < 13;
    const graft_value *roi =
        needs_roi ? graft_patch_tensor(patch, GRAFT_FLOAT32, KIT_INTS(0), GRAFT_FLOAT64, scales) : NULL;
    graft_draft *draft = KIT_DRAFT(patch, "Resize", image, roi,
                                   graft_patch_tensor(patch, GRAFT_FLOAT32, KIT_INTS(RANK), GRAFT_FLOAT64, scales));
    graft_draft_set_string(draft, "coordinate_transformation_mode", "asymmetric");
    graft_draft_set_string(draft, "nearest_mode", "floor");
    return graft_draft_output(draft, 0);
}

/* Stages what the chain does as a Resize, or gives NULL. */
static const graft_value *as_resize(graft_patch *patch, const graft_node *const *chain, int length)
{
    const graft_value *image = graft_node_input(chain[length - 1], 0);
    struct factors all;
    if (graft_value_rank(image) != RANK || !follow(chain, length, &all))
        return NULL;
    double scales[RANK];
    for (int from = 0; from <= follows_transpose(image); from++)
        for (int to = 0; to < 2; to++)
            if (read_scales(&all, &layouts[from], &layouts[to], scales)) {
                image = from ? kit_transpose(patch, image, &to_channels_first) : image;
                return kit_transpose(patch, resize(patch, image, scales), &layouts[to]);
            }
    return NULL;
}

static bool is_link(const graft_node *node)
{
    return graft_node_is(node, KIT_RESHAPE_OPS "|Transpose|Tile|Expand") &&
           graft_value_rank(graft_node_input(node, 0)) >= 0;
}

static graft_outcome fuse(graft_match *match, graft_patch *patch)
{
    const graft_node *chain[LONGEST_CHAIN], *node = graft_match_root(match);
    const graft_value *y = graft_node_output(node, 0);
    if (graft_value_rank(y) != RANK || !graft_dtype_is_float(graft_value_dtype(y)))
        return graft_decline(match, "the result is not a float image of rank 4");
    int length = 0;
    while (length < LONGEST_CHAIN && is_link(node)) {
        chain[length++] = node;
        const graft_value *x = graft_node_input(node, 0);
        node = kit_only_reader(x) ? graft_value_producer(x) : NULL;
    }
    for (; length > 0; length--) {
        const graft_value *resized = as_resize(patch, chain, length);
        if (resized)
            return graft_patch_replace_root(patch, resized);
    }
    return graft_decline(
        match, "it does not repeat each pixel along both axes of an image that has, or just had, its channels first");
}

/* How often a Gather with constant indices repeats each element of its axis; 0 if it does something else. */
static int64_t repeats_of(const graft_node *gather, int64_t axis)
{
    const graft_tensor *indices = graft_value_constant(graft_node_input(gather, 1));
    int64_t extent = graft_value_dim(graft_node_input(gather, 0), (int)axis).size, count = graft_tensor_count(indices);
    if (graft_tensor_shape(indices).count != 1 || extent < 1 || count <= extent || count % extent)
        return 0;
    for (int64_t i = 0; i < count; i++)
        if (graft_tensor_int(indices, i) != i / (count / extent))
            return 0;
    return count / extent;
}

static graft_outcome fuse_gathers(graft_match *match, graft_patch *patch)
{
    const graft_node *gathers[] = {graft_match_node(match, "first"), graft_match_root(match)};
    const graft_value *image = graft_match_value(match, "image");
    if (graft_value_rank(image) != RANK || !graft_dtype_is_float(graft_value_dtype(image)))
        return graft_decline(match, "the data is not a float image of rank 4");
    double scales[RANK] = {1, 1, 0, 0};
    for (int i = 0; i < 2; i++) {
        int64_t axis = graft_node_int(gathers[i], "axis");
        axis += axis < 0 ? RANK : 0;
        if (axis == 2 || axis == 3)
            scales[axis] = (double)repeats_of(gathers[i], axis);
    }
    if (!scales[2] || !scales[3])
        return graft_decline(match, "they do not repeat each pixel along the last two axes");
    return graft_patch_replace_root(patch, resize(patch, image, scales));
}

GRAFT_PASS_PLUGIN("upsampling-fuse",
                  .summary = "Recognises nearest upsampling that is spelled with Tile, Expand or Gather",
                  .promise = GRAFT_PROMISE_EXACT, .flags = GRAFT_PASS_HEEDS_TARGET,
                  .rules = GRAFT_RULES(GRAFT_RULE("Reshape(Transpose?(Tile|Expand(_, _)), _)", fuse),
                                       GRAFT_RULE("Gather(first=Gather(image, _:const), _:const)", fuse_gathers)))
