#include "core/host/verify/feed.h"

#include "core/base/tensor/tensor.h"

/* A network divides its extents again and again, and its last windows must still meet several elements. */
enum { SHRUNK_EXTENT = 8, SHRUNK_EXTENT_OF_A_NETWORK = 64, KEPT_REMAINDER = 4, LEAST_EXTENT = 2 };
enum { MOST_HELD_ELEMENTS = 1 << 21 };

static int64_t choose_size(const struct sizing *sizing, guint symbol)
{
    /* The first few symbols, which most regions have, get different sizes and keep the tensors small. */
    static const int sizes[] = {2, 3, 4, 5, 7, 6};
    enum { FEW = 3 };
    if (sizing->odd_symbol < 0 || sizing->odd_symbol == (int)symbol + 1)
        return sizing->odd_size;
    if (sizing->common)
        return sizing->common * (sizing->doubled_symbol == (int)symbol + 1 ? 2 : 1);
    guint place = symbol % G_N_ELEMENTS(sizes), first = place / FEW * FEW;
    return sizes[first + (place + sizing->seed % FEW) % FEW];
}

static graft_dim size_of_symbol(const struct feed *feed, graft_dim symbol, bool may_choose)
{
    void *size;
    if (g_hash_table_lookup_extended(feed->sizes, symbol.expr, NULL, &size))
        return graft_dim_of((int64_t)GPOINTER_TO_SIZE(size));
    if (!may_choose)
        return graft_dim_unknown();
    int64_t chosen = choose_size(&feed->style.sizing, g_hash_table_size(feed->sizes));
    g_hash_table_insert(feed->sizes, (void *)symbol.expr, GSIZE_TO_POINTER(chosen));
    return graft_dim_of(chosen);
}

static graft_dim combine(graft_dim_form form, graft_dim a, graft_dim b)
{
    switch (form) {
    case GRAFT_DIM_SUM:
        return graft_dim_add(a, b);
    case GRAFT_DIM_PRODUCT:
        return graft_dim_mul(a, b);
    case GRAFT_DIM_QUOTIENT:
        return graft_dim_div(a, b);
    case GRAFT_DIM_MIN:
        return graft_dim_min(a, b);
    case GRAFT_DIM_MAX:
        return graft_dim_max(a, b);
    default: /* sizes that do not broadcast are sizes at which the model does not run */
        if (graft_dim_is(a, 1))
            return b;
        return graft_dim_is(b, 1) || graft_dim_equal(a, b) ? a : graft_dim_unknown();
    }
}

static graft_dim size_of(const struct feed *feed, graft_dim dim, bool may_choose)
{
    graft_dim_form form = graft_dim_form_of(dim);
    if (form == GRAFT_DIM_INPUT || form == GRAFT_DIM_DERIVED)
        return size_of_symbol(feed, dim, may_choose);
    graft_dim size = dim;
    for (int i = 0; i < graft_dim_operand_count(dim); i++) {
        graft_dim operand = size_of(feed, graft_dim_operand(dim, i), may_choose);
        size = i ? combine(form, size, operand) : operand;
    }
    return size;
}

/* Equal extents stay equal, and odd ones odd. */
static int64_t shrunk_extent(struct feed *feed, int64_t extent, int axis, int rank)
{
    enum shrinking shrinking = feed->style.sizing.shrinking;
    if (shrinking == SHRINK_TRAILING_AXES_FURTHER && axis >= 2 && extent >= LEAST_EXTENT + KEPT_REMAINDER) {
        feed->shrunk = true;
        return LEAST_EXTENT + (extent - LEAST_EXTENT) % KEPT_REMAINDER;
    }
    bool shrinks = shrinking == SHRINK_TRAILING_AXES ? axis >= 2 : shrinking == SHRINK_LEADING_AXES && axis < rank - 1;
    if (!shrinks || extent <= feed->shrunk_extent + KEPT_REMAINDER)
        return extent;
    feed->shrunk = true;
    return feed->shrunk_extent + extent % KEPT_REMAINDER;
}

static graft_tensor *tensor_of_items(struct feed *feed, const graft_value *value, graft_ints shape)
{
    int64_t items[GRAFT_MAX_ITEMS];
    for (int64_t i = 0; i < shape_count(shape); i++) {
        graft_dim item = size_of(feed, graft_value_item(value, i), true);
        if (item.expr)
            return NULL;
        items[i] = item.size;
    }
    return graft_tensor_new(graft_value_dtype(value), shape, GRAFT_INT64, items);
}

/* Which axis of `data` is indexed is not known here. So this is the extent of any one, or at the next try the least. */
static int64_t indexed_extent(const struct feed *feed, const graft_value *data)
{
    int rank = graft_value_rank(data);
    int64_t least = 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = size_of(feed, graft_value_dim(data, axis), false).size;
        if (feed->style.range == NONZERO_INTEGERS && (uint64_t)axis == feed->style.seed % (unsigned)rank)
            return MAX(extent, 1);
        least = axis ? MIN(least, extent) : extent;
    }
    return rank > 0 ? MAX(least, 1) : 0;
}

static const char *add_tensor(struct feed *feed, const graft_value *value, struct noise *noise)
{
    int64_t extents[GRAFT_MAX_RANK];
    graft_ints shape = {extents, graft_value_rank(value)};
    noise->dtype = graft_value_dtype(value);
    bool is_integer = graft_dtype_is_integer(noise->dtype);
    if (shape.count < 0 || !noise->dtype)
        return "the type or rank of an input is not known";
    if (!graft_dtype_size(noise->dtype) ||
        (!is_integer && !graft_dtype_is_float(noise->dtype) && noise->dtype != GRAFT_BOOL))
        return "an input does not hold numbers";
    for (int axis = 0; axis < shape.count; axis++) {
        graft_dim size = size_of(feed, graft_value_dim(value, axis), true);
        if (size.expr || size.size < 0)
            return "no sizes were found that suit the dynamic axes";
        /* A dynamic axis has another size in each round, so no round can stand in for another. */
        bool stays = value->items || (feed->style.sizing.shrinking == SHRINK_TRAILING_AXES_FURTHER &&
                                      !graft_dim_is_static(graft_value_dim(value, axis)));
        extents[axis] = stays ? size.size : shrunk_extent(feed, size.size, axis, (int)shape.count);
    }
    graft_tensor *tensor = graft_tensor_retain(graft_value_known(value));
    if (!tensor && value->items)
        tensor = tensor_of_items(feed, value, shape);
    feed->has_integers |= is_integer && !tensor;
    if (!tensor) {
        tensor = noise_tensor(noise, shape);
        feed->elements = MIN(feed->elements + graft_tensor_count(tensor), GRAFT_MAX_ELEMENTS);
    }
    if (!tensor)
        return "an input is too large";
    g_ptr_array_add(feed->tensors, tensor);
    return NULL;
}

static bool gets_special_values(const struct feed_style *style, guint input, guint count)
{
    uint64_t bits = scramble(style->seed);
    if (style->values <= PLAIN || style->spread < TO_SOME || input == bits % count)
        return true;
    return style->spread == TO_SOME && scramble(bits + input) & 1;
}

const char *feed_init(struct feed *feed, const struct region *region, const struct survey *survey,
                      struct feed_style style)
{
    *feed = (struct feed){.style = style, .sizes = g_hash_table_new(NULL, NULL), .tensors = tensor_array_new(0)};
    feed->shrunk_extent = survey->node_count > MOST_LOCAL_NODES ? SHRUNK_EXTENT_OF_A_NETWORK : SHRUNK_EXTENT;
    struct noise noise = {.range = style.range, .avoids_ties = style.avoids_ties, .landmarks = survey->landmarks};
    const char *refusal = NULL;
    for (guint i = 0; i < region->inputs->len && !refusal; i++) {
        const graft_value *input = region->inputs->pdata[i];
        noise.seed = scramble(style.seed + 1 + (style.spread == TO_ALL_ALIKE ? 0 : i));
        noise.values = gets_special_values(&style, i, region->inputs->len) ? style.values : PLAIN;
        bool may_index = survey->indexed && style.range != ANY_NUMBERS;
        noise.extent = may_index ? indexed_extent(feed, g_hash_table_lookup(survey->indexed, input)) : 0;
        if (region->given && region->given->pdata[i])
            g_ptr_array_add(feed->tensors, graft_tensor_retain(region->given->pdata[i]));
        else
            refusal = add_tensor(feed, input, &noise);
    }
    return refusal;
}

void feed_hold(struct feed *feed)
{
    for (guint i = 0; feed->elements <= MOST_HELD_ELEMENTS && i < feed->tensors->len; i++) {
        graft_tensor *lazy = feed->tensors->pdata[i], *held = is_lazy_noise(lazy) ? tensor_in_memory(lazy, NULL) : NULL;
        if (held) {
            feed->tensors->pdata[i] = held;
            graft_tensor_release(lazy);
        }
    }
}

void feed_clear(struct feed *feed)
{
    g_hash_table_unref(feed->sizes);
    g_ptr_array_unref(feed->tensors);
}

bool feed_agrees(const struct feed *feed, const graft_value *value, const graft_tensor *tensor)
{
    graft_ints shape = graft_tensor_shape(tensor);
    for (int axis = 0; !feed->shrunk && axis < MIN(shape.count, graft_value_rank(value)); axis++)
        if (graft_dim_differ(size_of(feed, graft_value_dim(value, axis), false), graft_dim_of(shape.items[axis])))
            return false;
    return true;
}
