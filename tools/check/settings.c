/* Values for settings, by their names. Ops that share a name mostly share its meaning, a vendor's too. */
#include "tools/check/site.h"

/* The node, and the shape of its data. */
struct subject {
    const struct site *site;
    struct generator *generator;
    struct form data;
};

static void shuffle(struct generator *generator, struct elements *list)
{
    for (int64_t i = 1; i < list->count; i++) {
        int other = draw_between(generator, 0, i);
        long double item = list->items[i];
        list->items[i] = list->items[other];
        list->items[other] = item;
    }
}

static struct elements *list_between(struct generator *generator, int64_t count, int least, int most)
{
    struct elements *list = elements_list(count);
    bool is_uniform = draw_chance(generator, 40);
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] = is_uniform && i ? list->items[0] : draw_between(generator, least, most);
    return list;
}

static struct elements *extents_of(const struct form *form)
{
    struct elements *list = elements_list(form->rank);
    for (int axis = 0; axis < form->rank; axis++)
        list->items[axis] = form->extents[axis];
    return list;
}

/* Axes */

static struct elements *axis(const struct subject *s)
{
    int rank = s->data.rank;
    return elements_scalar(draw_between(s->generator, -rank, site_is(s->site, "Flatten") ? rank : rank - 1));
}

static struct elements *axes(const struct subject *s)
{
    bool inserts = site_is(s->site, "Unsqueeze"), removes = site_is(s->site, "Squeeze");
    int inserted = inserts ? draw_between(s->generator, 1, 2) : 0, rank = s->data.rank + inserted, count = 0;
    struct elements *list = elements_list(rank);
    for (int i = rank - 1; i >= 0; i--)
        if (!removes || form_extent(&s->data, i) == 1)
            list->items[count++] = i;
    list->count = count;
    bool is_trailing = draw_chance(s->generator, 30), is_negative = draw_chance(s->generator, 35);
    if (!is_trailing)
        shuffle(s->generator, list);
    int64_t wanted =
        draw_chance(s->generator, 50) ? 1 : draw_between(s->generator, draw_chance(s->generator, 85), count);
    if (site_setting(s->site, "starts"))
        wanted = graft_tensor_count(site_setting(s->site, "starts"));
    list->count = list->form.extents[0] = inserts ? inserted : MIN(wanted, count);
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] -= is_negative != draw_chance(s->generator, 10) ? rank : 0;
    return list;
}

static struct elements *permutation(const struct subject *s)
{
    struct elements *list = elements_list(s->data.rank);
    for (int i = 0; i < s->data.rank; i++)
        list->items[i] = i;
    shuffle(s->generator, list);
    return list;
}

/* Slices and pads */

static int64_t count_of_axes(const struct subject *s, int64_t otherwise)
{
    for (const char *const *name = (const char *const[]){"axes", "starts", "ends", NULL}; *name; name++)
        if (site_setting(s->site, *name))
            return MIN(graft_tensor_count(site_setting(s->site, *name)), MOST_AXES);
    return otherwise;
}

static struct elements *bounds(const struct subject *s, bool is_end)
{
    struct generator *generator = s->generator;
    struct elements *list = elements_list(count_of_axes(s, draw_between(generator, 1, s->data.rank)));
    const graft_tensor *listed = site_setting(s->site, "axes");
    for (int64_t i = 0; i < list->count; i++) {
        int64_t extent = form_extent(&s->data, listed ? graft_tensor_int(listed, i) : i);
        long double near = draw_between(generator, -extent - 1, extent + 1);
        long double whole = is_end ? DRAW_ONE_OF(generator, int64_t, extent, INT64_MAX) : 0;
        list->items[i] = DRAW_ONE_OF(generator, long double, near, near, near, near, whole, whole, whole,
                                     draw_threshold(generator, true, near),
                                     DRAW_ONE_OF(generator, int64_t, INT64_MAX, INT64_MIN, INT32_MAX, -99, 99));
    }
    return list;
}

static struct elements *starts(const struct subject *s)
{
    return bounds(s, false);
}

static struct elements *ends(const struct subject *s)
{
    return bounds(s, true);
}

static struct elements *steps(const struct subject *s)
{
    struct elements *list = elements_list(count_of_axes(s, 1));
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] = DRAW_ONE_OF(s->generator, int, 1, 1, 1, 1, 2, 2, 3, -1, -1, -2);
    return list;
}

static struct elements *pads(const struct subject *s)
{
    if (!site_is(s->site, "Pad"))
        return list_between(s->generator, 2 * (int64_t)(s->data.rank - 2), 0, draw_between(s->generator, 1, 2));
    int64_t count = count_of_axes(s, s->data.rank), first = draw_chance(s->generator, 50) ? MIN(2, count - 1) : 0;
    struct elements *list = elements_list(2 * count);
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] = i % count < first ? 0 : DRAW_ONE_OF(s->generator, int, 0, 0, 0, 0, 1, 1, 1, 2, -1);
    return list;
}

/* Windows */

static struct elements *kernel_shape(const struct subject *s)
{
    struct form weights = {0};
    bool has_weights = site_form(s->site, 1, &weights);
    struct elements *list = elements_list(s->data.rank - 2);
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] = has_weights ? form_extent(&weights, i + 2)
                                     : draw_between(s->generator, 1, MIN(form_extent(&s->data, i + 2), 3));
    return list;
}

static struct elements *spacing(const struct subject *s)
{
    return list_between(s->generator, s->data.rank - 2, 1, 2);
}

static struct elements *output_padding(const struct subject *s)
{
    return list_between(s->generator, s->data.rank - 2, 0, 1);
}

static struct elements *group(const struct subject *s)
{
    int64_t channels = form_extent(&s->data, 1);
    int64_t count = draw_between(s->generator, 1, MIN(channels, 4));
    return elements_scalar(channels % count ? channels : count);
}

/* Shapes */

static void regroup(struct generator *generator, struct form *form)
{
    int at = draw_index(generator, (size_t)form->rank), kind = draw_index(generator, 4);
    if (kind == 0 || !form->rank) {
        form_insert_axis(form, draw_between(generator, 0, form->rank), 1);
    } else if (kind == 1 && form->extents[at] % 2 == 0 && form->rank < MOST_AXES) {
        form->extents[at] /= 2;
        form_insert_axis(form, at + draw_index(generator, 2), 2);
    } else if (at + 1 < form->rank) {
        int64_t extent = form->extents[at];
        form_remove_axis(form, at);
        if (kind == 2)
            form_insert_axis(form, at + 1, extent);
        else
            form->extents[at] *= extent;
    }
}

static struct elements *new_shape(const struct subject *s)
{
    struct form form = s->data;
    for (int count = draw_between(s->generator, 0, 3); count > 0; count--)
        regroup(s->generator, &form);
    struct elements *list = extents_of(&form);
    for (int i = 0; i < MIN(form.rank, s->data.rank); i++)
        if (form.extents[i] == s->data.extents[i] && draw_chance(s->generator, 40))
            list->items[i] = 0;
    if (list->count && draw_chance(s->generator, 45))
        list->items[draw_index(s->generator, (size_t)list->count)] = -1;
    return list;
}

static struct elements *broadcast_shape(const struct subject *s)
{
    struct form form = draw_broadcast(s->generator, &s->data);
    return extents_of(&form);
}

static struct elements *repeats(const struct subject *s)
{
    return list_between(s->generator, s->data.rank, 1, 2);
}

static struct elements *scales(const struct subject *s)
{
    struct elements *list = elements_list(count_of_axes(s, s->data.rank));
    list->form.dtype = GRAFT_FLOAT32;
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] =
            i < 2 && list->count > 2 ? 1 : DRAW_ONE_OF(s->generator, double, 1, 1, 2, 2, 3, 0.5, 1.5, 1.15);
    return list;
}

static struct elements *sizes(const struct subject *s)
{
    struct elements *list = extents_of(&s->data);
    for (int64_t i = MIN(2, list->count - 1); i >= 0 && i < list->count; i++)
        list->items[i] = draw_between(s->generator, 1, 5);
    return list;
}

/* Parts and indices */

static int64_t extent_at_axis(const struct subject *s, int64_t otherwise)
{
    return form_extent(&s->data, site_int(s->site, "axis", otherwise));
}

static struct elements *split(const struct subject *s)
{
    struct elements *list = elements_list(MAX(s->site->node->output_count, 1));
    int64_t left = extent_at_axis(s, 0);
    for (int64_t i = 0; i < list->count; i++) {
        int64_t later = list->count - i - 1;
        list->items[i] = later ? draw_between(s->generator, left > later, left - later) : left;
        left -= (int64_t)list->items[i];
    }
    return list;
}

static struct elements *output_count(const struct subject *s)
{
    return elements_scalar(s->site->node->output_count);
}

static struct elements *top_count(const struct subject *s)
{
    return list_between(s->generator, 1, 1, (int)extent_at_axis(s, -1));
}

static struct elements *indices(const struct subject *s)
{
    struct form form = {.dtype = GRAFT_INT64};
    for (int rank = DRAW_ONE_OF(s->generator, int, 0, 0, 1, 1, 1, 2); form.rank < rank;)
        form_insert_axis(&form, 0, draw_between(s->generator, 1, 3));
    if (site_is(s->site, "GatherND|ScatterND"))
        form_insert_axis(&form, form.rank, 1);
    if (site_is(s->site, "GatherElements|ScatterElements"))
        form = s->data;
    form.dtype = GRAFT_INT64;
    if (form_count(&form) > MOST_ELEMENTS)
        return NULL;
    struct elements *list = elements_new(&form);
    int64_t extent = extent_at_axis(s, 0), least = draw_chance(s->generator, 50) ? -extent : 0;
    bool counts_up = draw_chance(s->generator, 15);
    for (int64_t i = 0; i < list->count; i++)
        list->items[i] = counts_up ? i : draw_between(s->generator, least, extent - 1);
    return list;
}

/* Single values */

static struct elements *element_type(const struct subject *s)
{
    return elements_scalar(draw_chance(s->generator, 20) ? s->site->base.dtype : draw_dtype(s->generator, NULL));
}

static struct elements *epsilon(const struct subject *s)
{
    struct elements *number = elements_scalar(DRAW_ONE_OF(s->generator, double, 1e-5, 1e-6, 1e-12, 1e-3, 0.1, 1));
    number->form.dtype = GRAFT_FLOAT32;
    return number;
}

static const struct {
    const char *name;
    const char *ops; /* NULL for all */
    /* One of these two. */
    struct elements *(*draw)(const struct subject *s);
    const char *choices; /* integers or strings, with spaces between them */
} settings[] = {
    {"axis", NULL, axis, NULL},
    {"axes", NULL, axes, NULL},
    {"perm", NULL, permutation, NULL},
    {"starts", NULL, starts, NULL},
    {"ends", NULL, ends, NULL},
    {"steps", NULL, steps, NULL},
    {"pads", NULL, pads, NULL},
    {"kernel_shape", NULL, kernel_shape, NULL},
    {"strides", NULL, spacing, NULL},
    {"dilations", NULL, spacing, NULL},
    {"output_padding", NULL, output_padding, NULL},
    {"group", NULL, group, NULL},
    {"num_groups", NULL, group, NULL},
    {"shape", "Reshape", new_shape, NULL},
    {"shape", NULL, broadcast_shape, NULL},
    {"input", "ConstantOfShape", broadcast_shape, NULL},
    {"repeats", NULL, repeats, NULL},
    {"scales", "Resize|Upsample", scales, NULL},
    {"sizes", NULL, sizes, NULL},
    {"split", NULL, split, NULL},
    {"num_outputs", NULL, output_count, NULL},
    {"K", "TopK", top_count, NULL},
    {"indices", NULL, indices, NULL},
    {"to", NULL, element_type, NULL},
    {"dtype", NULL, element_type, NULL},
    {"output_dtype", NULL, element_type, NULL},
    {"precision", NULL, NULL, "1 10 16"},
    {"epsilon", NULL, epsilon, NULL},
    {"levels", NULL, NULL, "2 3 4 15 16 255 256 256 65536"},
    {"size", "LRN", NULL, "1 2 3 5"},
    {"stash_type", NULL, NULL, "1 1 1 11"},
    {"start", "Shape", NULL, "-2 -1 0 1 2"},
    {"end", "Shape", NULL, "-1 1 2 3 9"},
    {"k", "Trilu|EyeLike", NULL, "-2 -1 0 1 2"},
    {"position", NULL, NULL, "-2 -1 0 1"},
    {"auto_pad", NULL, NULL, "NOTSET NOTSET VALID SAME_UPPER SAME_LOWER"},
    {"approximate", NULL, NULL, "none tanh"},
    {"reduction", NULL, NULL, "none none add mul max min sum mean"},
    {"mode", "Pad", NULL, "constant constant reflect edge wrap"},
    {"mode", "DepthToSpace", NULL, "DCR CRD"},
    {"mode", NULL, NULL, "nearest linear cubic"},
    {"nearest_mode", NULL, NULL, "round_prefer_floor round_prefer_ceil floor ceil"},
    {"coordinate_transformation_mode", NULL, NULL,
     "half_pixel pytorch_half_pixel align_corners asymmetric half_pixel_symmetric tf_half_pixel_for_nn "
     "tf_crop_and_resize"},
    {"direction", "BitShift", NULL, "LEFT RIGHT"},
    {"direction", NULL, NULL, "forward reverse bidirectional"},
    {"equation", NULL, NULL, "ij,jk->ik ij,kj->ik bij,bjk->bik ij->ji ij->i ii->i i,i-> ...ij,...jk->...ik ij,ij->ij"},
};

/* Takes the elements over. Accepts NULL. */
static graft_tensor *to_tensor(struct elements *elements)
{
    graft_tensor *tensor = elements ? elements_tensor(elements) : NULL;
    g_free(elements);
    return tensor;
}

static graft_tensor *draw_choice(struct generator *generator, const char *choices)
{
    g_auto(GStrv) words = g_strsplit(choices, " ", -1);
    const char *word = words[draw_index(generator, g_strv_length(words))];
    gint64 number;
    if (g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, &number, NULL))
        return to_tensor(elements_scalar(number));
    return graft_tensor_new(GRAFT_STRING, (graft_ints){0}, GRAFT_STRING, &(graft_string){word, strlen(word)});
}

graft_tensor *draw_known_setting(const struct site *site, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (!g_str_equal(settings[i].name, name) || (settings[i].ops && !site_is(site, settings[i].ops)))
            continue;
        if (settings[i].choices)
            return draw_choice(site->generator, settings[i].choices);
        return to_tensor(settings[i].draw(&(struct subject){site, site->generator, site_anchor(site)}));
    }
    return NULL;
}

graft_tensor *draw_unknown_setting(const struct site *site, graft_attr_kind kind)
{
    struct generator *generator = site->generator;
    struct form data = site_anchor(site);
    int64_t length =
        DRAW_ONE_OF(generator, int64_t, 1, data.rank, MAX(data.rank - 2, 0), MIN(form_extent(&data, 1), 64));
    switch (kind) {
    case GRAFT_ATTR_INT:
        return to_tensor(elements_scalar(draw_chance(generator, 80) ? draw_index(generator, 2)
                                                                    : DRAW_ONE_OF(generator, long double, 2, 2, 3, -1,
                                                                                  draw_threshold(generator, true, 2))));
    case GRAFT_ATTR_INTS:
        return to_tensor(list_between(generator, length, 0, 3));
    case GRAFT_ATTR_FLOAT:
        return draw_constant(generator, &(struct form){.dtype = GRAFT_FLOAT32});
    case GRAFT_ATTR_FLOATS:
        return draw_constant(generator, &(struct form){GRAFT_FLOAT32, 1, {length}});
    case GRAFT_ATTR_TENSOR:
        return draw_constant(generator, &(struct form){site->base.dtype, 1, {1}});
    default:
        return NULL;
    }
}
