/* Einsum of one or two operands as Transpose, MatMul and ReduceSum. One label each serves as the product's rows, depth
 * and columns; all others become its batch axes, so no extent need be known. Needs known ranks, and no diagonal. */
#include "convert.h"

#include <glib.h>
#include <string.h>

/* Labels are letters. The axes of an ellipsis are numbered from its end, from 1 on, and these stand for an axis of
 * extent 1 where the product has no rows, depth or columns. */
enum { NO_ROWS = '{', NO_DEPTH = '|', NO_COLUMNS = '}', MOST_LABELS = 128 };

struct term {
    const graft_value *value;
    char labels[MOST_LABELS];
};

static int axis_of(const char *labels, char label)
{
    const char *found = strchr(labels, label);
    return found ? (int)(found - labels) : -1;
}

static bool add_label(char *labels, char label)
{
    if (strchr(labels, label))
        return false;
    labels[strlen(labels)] = label;
    return true;
}

static bool read_labels(const char *text, int rank, char *labels)
{
    int spread = rank;
    for (const char *c = text; *c; c++)
        spread -= g_ascii_isalpha(*c);
    for (; *text; text++) {
        for (; *text == '.' && spread > 0; spread--)
            add_label(labels, (char)spread);
        if (g_ascii_isalpha(*text) && !add_label(labels, *text))
            return false;
    }
    return (int)strlen(labels) == rank;
}

/* Without an arrow: the ellipsis, then the letters that occur once, in order. */
static void imply_labels(const struct term *a, const struct term *b, char *labels)
{
    for (char label = GRAFT_MAX_RANK; label > 0; label--)
        if (strchr(a->labels, label) || strchr(b->labels, label))
            add_label(labels, label);
    for (int label = 'A'; label <= 'z'; label++)
        if (!strchr(a->labels, label) != !strchr(b->labels, label))
            add_label(labels, (char)label);
}

/* Sums over the labels that `order` lacks, and adds an axis of extent 1 for each that the term lacks. */
static const graft_value *arrange(graft_patch *patch, const struct term *term, const char *order)
{
    int64_t summed[MOST_LABELS], dropped[MOST_LABELS], moved[MOST_LABELS], added[MOST_LABELS];
    int summed_count = 0, dropped_count = 0, moved_count = 0, added_count = 0;
    char kept[MOST_LABELS] = "";
    for (int axis = 0; term->labels[axis]; axis++) {
        if (strchr(order, term->labels[axis])) {
            add_label(kept, term->labels[axis]);
            continue;
        }
        dropped[dropped_count++] = axis;
        if (term->labels[axis] < NO_ROWS)
            summed[summed_count++] = axis;
    }
    for (int axis = 0; order[axis]; axis++) {
        if (strchr(kept, order[axis]))
            moved[moved_count++] = axis_of(kept, order[axis]);
        else
            added[added_count++] = axis;
    }
    const graft_value *x = kit_over_axes(patch, "ReduceSum", term->value, (graft_ints){summed, summed_count});
    x = kit_over_axes(patch, "Squeeze", x, (graft_ints){dropped, dropped_count});
    x = permute_axes(patch, x, (graft_ints){moved, moved_count});
    return kit_over_axes(patch, "Unsqueeze", x, (graft_ints){added, added_count});
}

/* The last label of the result that only `own` has. */
static char free_label(const struct term *own, const struct term *other, const char *result, char none)
{
    for (const char *label = result; *label; label++)
        if (strchr(own->labels, *label) && !strchr(other->labels, *label))
            none = *label;
    return none;
}

/* MatMul does not broadcast its depth, as Einsum would. */
static char depth_label(const struct term *a, const struct term *b, const char *result)
{
    char depth = NO_DEPTH;
    for (int axis = 0; a->labels[axis]; axis++) {
        int other = axis_of(b->labels, a->labels[axis]);
        if (other < 0 || strchr(result, a->labels[axis]))
            continue;
        graft_dim left = graft_value_dim(a->value, axis), right = graft_value_dim(b->value, other);
        if (graft_dim_equal(left, right))
            depth = a->labels[axis];
    }
    return depth;
}

static bool sums_shared_label(const struct term *a, const struct term *b, const char *result)
{
    for (const char *label = a->labels; *label; label++)
        if (strchr(b->labels, *label) && !strchr(result, *label))
            return true;
    return false;
}

static struct term multiply(graft_patch *patch, const struct term *a, const struct term *b, const char *result)
{
    char rows = free_label(a, b, result, NO_ROWS), columns = free_label(b, a, result, NO_COLUMNS);
    char depth = depth_label(a, b, result), batch[MOST_LABELS] = "";
    for (const char *label = result; *label; label++)
        if (*label != rows && *label != columns)
            add_label(batch, *label);
    for (const char *label = a->labels; *label; label++)
        if (*label != depth && strchr(b->labels, *label))
            add_label(batch, *label);
    g_autofree char *left_order = g_strdup_printf("%s%c%c", batch, rows, depth);
    g_autofree char *right_order = g_strdup_printf("%s%c%c", batch, depth, columns);
    const graft_value *left = arrange(patch, a, left_order);
    struct term product = {.value = graft_patch_binary(patch, "MatMul", left, arrange(patch, b, right_order))};
    g_snprintf(product.labels, sizeof product.labels, "%s%c%c", batch, rows, columns);
    return product;
}

graft_outcome decompose_einsum(graft_match *match, graft_patch *patch, const graft_node *node)
{
    g_auto(GStrv) sides = g_strsplit(graft_node_string(node, "equation"), ">", 2);
    g_auto(GStrv) texts = g_strsplit(sides[0] ? sides[0] : "", ",", 0);
    int count = graft_node_input_count(node);
    if (count > 2 || (int)g_strv_length(texts) != count)
        return graft_decline(match, "it does not have one or two operands");
    struct term terms[2] = {{.value = graft_node_input(node, 0)}, {.value = graft_node_input(node, 1)}};
    char result[MOST_LABELS] = "";
    for (int i = 0; i < count; i++)
        if (!read_labels(texts[i], graft_value_rank(terms[i].value), terms[i].labels))
            return graft_decline(match, "an operand repeats a label, or its rank is not known");
    if (!sides[1])
        imply_labels(&terms[0], &terms[1], result);
    else if (!read_labels(sides[1], graft_value_rank(graft_node_output(node, 0)), result))
        return graft_decline(match, "the rank of the result is not known");
    if (sums_shared_label(&terms[0], &terms[1], result) && depth_label(&terms[0], &terms[1], result) == NO_DEPTH)
        return graft_decline(match, "the extents that it sums over are not proven equal");
    struct term whole = count == 2 ? multiply(patch, &terms[0], &terms[1], result) : terms[0];
    return graft_patch_replace_root(patch, arrange(patch, &whole, result));
}
