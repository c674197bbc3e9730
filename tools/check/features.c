#include "tools/check/features.h"
#include "tools/common/json.h"

#include <math.h>

enum { MOST_PAIRED_LEAVES = 6, LARGE = 16, OPSET_PAST_ALL = 64 };
enum { MOST_CHOSEN = 3, FAILURES_WITH_CANDIDATES = 8, FEWEST = 10 /* instances on either side that tell anything */ };

static void GRAFT_PRINTF(3, 4) add_if(GPtrArray *features, bool holds, const char *format, ...)
{
    if (!holds)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(features, (void *)g_intern_string(text));
}

/* Which kinds of number a tensor holds. */
struct contents {
    bool negative, zero, small, large, nan, infinite, unequal;
};

static void add_contents(struct contents *contents, const graft_tensor *tensor)
{
    g_autofree struct elements *elements = elements_read(tensor);
    for (int64_t i = 0; elements && i < elements->count; i++) {
        long double item = elements->items[i];
        contents->negative |= item < 0;
        contents->zero |= item == 0;
        contents->small |= item != 0 && fabsl(item) < 1.0 / LARGE;
        contents->large |= isfinite(item) && fabsl(item) > LARGE;
        contents->nan |= isnan(item) != 0;
        contents->infinite |= isinf(item) != 0;
        contents->unequal |= item != elements->items[0];
    }
}

static void add_number_features(GPtrArray *features, const char *name, const graft_tensor *tensor)
{
    struct contents contents = {0};
    add_contents(&contents, tensor);
    add_if(features, contents.negative, "%s is or holds a number below 0", name);
    add_if(features, contents.zero, "%s is or holds 0", name);
    add_if(features, contents.negative || contents.zero, "%s > 0 does not hold", name);
    add_if(features, contents.nan || contents.infinite, "%s is or holds NaN or infinity", name);
    add_if(features, contents.small, "%s is or holds a number near 0", name);
    add_if(features, contents.large, "%s is or holds a large number", name);
    add_if(features, contents.unequal, "the elements of %s differ", name);
}

static void add_type_features(GPtrArray *features, const char *name, graft_dtype dtype)
{
    bool is_integer = graft_dtype_is_integer(dtype);
    add_if(features, graft_dtype_is_float(dtype), "is_float(%s)", name);
    add_if(features, is_integer, "is_integer(%s)", name);
    add_if(features, is_integer, "%s is %s", name, graft_dtype_lowest(dtype) < 0 ? "signed" : "unsigned");
    add_if(features, graft_dtype_bits(dtype) == 16, "%s has 16 bits", name);
    add_if(features, dtype, "type(%s) == %s", name, graft_dtype_name(dtype));
}

static void add_leaf_features(GPtrArray *features, const struct leaf *leaf)
{
    const char *name = leaf->name;
    int rank = leaf->form.rank;
    add_if(features, true, "has(%s)", name);
    add_type_features(features, name, leaf->form.dtype);
    add_number_features(features, name, leaf->tensor);
    add_if(features, leaf_is_dynamic(leaf), "%s has a dynamic axis", name);
    add_if(features, leaf->hides_rank, "rank(%s) is not known", name);
    add_if(features, leaf_is_dynamic(leaf) || !form_count(&leaf->form), "%s may be empty", name);
    add_if(features, leaf->tensor && !leaf->is_input, "const(%s)", name);
    add_if(features, leaf_is_dynamic(leaf) || form_count(&leaf->form) > 1, "size(%s) > 1", name);
    for (int other = 0; other <= MOST_AXES; other++) {
        add_if(features, other < rank, "rank(%s) > %d", name, other);
        add_if(features, other > rank, "rank(%s) < %d", name, other);
    }
    for (int other = 0; other <= MOST_AXES; other++)
        add_if(features, true, "rank(%s) %s %d", name, other == rank ? "==" : "!=", other);
}

static bool fits(const struct leaf *a, const struct leaf *b)
{
    for (int axis = 1; axis <= MIN(a->form.rank, b->form.rank); axis++) {
        const char *own = a->symbols[a->form.rank - axis], *other = b->symbols[b->form.rank - axis];
        int64_t extent = form_extent(&a->form, -axis);
        bool is_equal = own == other && (own || extent == form_extent(&b->form, -axis));
        if (!is_equal && (own || extent != 1))
            return false;
    }
    return a->form.rank <= b->form.rank;
}

static void add_pair_features(GPtrArray *features, const struct leaf *a, const struct leaf *b)
{
    bool is_first = strcmp(a->name, b->name) < 0;
    add_if(features, a != b && !fits(a, b), "not fits(%s, %s)", a->name, b->name);
    add_if(features, is_first && a->form.rank != b->form.rank, "rank(%s) != rank(%s)", a->name, b->name);
    add_if(features, is_first && !(fits(a, b) && fits(b, a)), "shape(%s) != shape(%s)", a->name, b->name);
}

static void add_node_features(GPtrArray *features, const struct instance *instance, const struct node *node)
{
    add_if(features, true, "there is a node of %s", node->op);
    add_if(features, true, "%s has %d inputs", node->op, node->input_count);
    for (int i = 0; i < node->attribute_count; i++) {
        const struct attribute *attribute = &node->attributes[i];
        g_autofree char *name =
            attribute->label ? g_strdup(attribute->label) : g_strdup_printf("'%s' of %s", attribute->name, node->op);
        graft_string text;
        if (attribute->kind == GRAFT_ATTR_STRING && graft_tensor_read(attribute->items, 0, 1, GRAFT_STRING, &text))
            add_if(features, true, "%s == \"%s\"", name, text.data);
        add_if(features, true, "%s is given", name);
        add_number_features(features, name, attribute->items);
        add_if(features, attribute->kind == GRAFT_ATTR_INT && attribute->items, "%s == %" G_GINT64_FORMAT, name,
               graft_tensor_int(attribute->items, 0));
    }
    for (int i = 0; i < node->input_count; i++)
        add_if(features, g_ptr_array_find(instance->main->outputs, node->inputs[i], NULL),
               "an operand of %s is also an output", node->op);
}

/* A name that was made up, such as x1, means something else in each instance. */
static bool has_own_name(const graft_pass *pass, const struct leaf *leaf)
{
    for (const graft_rule *const *rule = pass->rules; rule && *rule; rule++)
        if ((*rule)->pattern && strstr((*rule)->pattern, leaf->name))
            return true;
    return !is_fresh_name(leaf->name);
}

/* The most telling come first. */
static GPtrArray *instance_features(const graft_pass *pass, const struct instance *instance)
{
    GPtrArray *features = g_ptr_array_new();
    const GPtrArray *leaves = instance->main->leaves;
    g_autoptr(GPtrArray) nodes = instance_nodes(instance, false);
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    for (guint i = 0; i < leaves->len; i++)
        if (has_own_name(pass, leaves->pdata[i]))
            g_ptr_array_add(named, leaves->pdata[i]);
    for (guint i = 0; i < named->len; i++)
        add_leaf_features(features, named->pdata[i]);
    for (guint i = 0; i < MIN(named->len, MOST_PAIRED_LEAVES); i++)
        for (guint k = 0; k < MIN(named->len, MOST_PAIRED_LEAVES); k++)
            add_pair_features(features, named->pdata[i], named->pdata[k]);
    for (guint i = 0; i < nodes->len; i++)
        add_node_features(features, instance, nodes->pdata[i]);
    /* Cases name their values each in its own way. */
    for (guint i = 0; i < leaves->len; i++) {
        const struct leaf *leaf = leaves->pdata[i];
        add_if(features, true, "some operand is of type %s", graft_dtype_name(leaf->form.dtype));
        add_if(features, leaf_is_dynamic(leaf), "some axis is dynamic");
        add_if(features, leaf_is_dynamic(leaf) || !form_count(&leaf->form), "some operand may be empty");
        add_number_features(features, "some constant", graft_dtype_is_float(leaf->form.dtype) ? leaf->tensor : NULL);
    }
    int opset = (int)graph_opset(instance->main, "");
    for (int other = 1; other < OPSET_PAST_ALL; other++)
        add_if(features, true, "opset() %s %d", opset < other ? "<" : ">=", other);
    return features;
}

/* Shrinking has left in the inputs only the numbers that matter. */
static const char *const input_features[] = {
    "an input is empty",
    "an input holds NaN",
    "an input holds NaN or infinity",
    "an input holds a large number",
    "an input holds 0 or a number near it",
    "an input holds a number below 0",
};

GPtrArray *failure_features(const graft_pass *pass, const struct instance *instance, const graft_finding *finding)
{
    GPtrArray *features = instance_features(pass, instance);
    struct contents in = {0};
    bool is_empty = false;
    for (int i = 0; finding && graft_finding_input(finding, i); i++) {
        add_contents(&in, graft_finding_input(finding, i));
        is_empty |= !graft_tensor_count(graft_finding_input(finding, i));
    }
    const bool holds[] = {is_empty, in.nan, in.nan || in.infinite, in.large, in.zero || in.small, in.negative};
    for (size_t i = 0; i < G_N_ELEMENTS(holds); i++)
        if (holds[i])
            g_ptr_array_add(features, (void *)input_features[i]);
    return features;
}

/* Choosing */

static guint count_with(const GPtrArray *lists, const char *feature)
{
    guint count = 0;
    for (guint i = 0; i < lists->len; i++)
        count += g_ptr_array_find(lists->pdata[i], feature, NULL);
    return count;
}

static void keep_lists(GPtrArray *lists, const char *feature, bool with_it)
{
    for (guint i = lists->len; i-- > 0;)
        if (g_ptr_array_find(lists->pdata[i], feature, NULL) != with_it)
            g_ptr_array_remove_index(lists, i);
}

static bool is_of_inputs(const char *feature)
{
    for (size_t i = 0; i < G_N_ELEMENTS(input_features); i++)
        if (feature == input_features[i])
            return true;
    return false;
}

/* By how much the feature is more common among the failures than among the others; 0 if that could be chance. One that
 * all failures have counts for more. */
static double weigh(const char *feature, const GPtrArray *failures, const GPtrArray *held)
{
    guint count = count_with(failures, feature);
    if (count * 2 < failures->len || is_of_inputs(feature))
        return 0;
    double usual = (count_with(held, feature) + 1.0) / (held->len + 2), gap = (double)count / failures->len - usual;
    /* Instances are drawn in families, so a narrow gap means less than their number suggests. */
    if (gap < (count == failures->len ? 0.25 : 0.5) || gap < 4 * sqrt(usual * (1 - usual) / failures->len))
        return 0;
    return count == failures->len ? 1.3 * gap : gap;
}

/* NULL if none tells the two apart. Of nearly equal ones the first is taken. */
static const char *most_telling(const GPtrArray *failures, const GPtrArray *held)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const char *best = NULL;
    double best_weight = 0;
    for (guint i = 0; i < MIN(failures->len, FAILURES_WITH_CANDIDATES); i++) {
        const GPtrArray *features = failures->pdata[i];
        for (guint k = 0; k < features->len; k++) {
            double weight = g_hash_table_add(seen, features->pdata[k]) ? weigh(features->pdata[k], failures, held) : 0;
            if (weight > best_weight * 1.1) {
                best = features->pdata[k];
                best_weight = weight;
            }
        }
    }
    return best;
}

static void append_feature(json_t *chosen, const char *feature, const GPtrArray *failures)
{
    json_array_append_new(
        chosen, json_pack("{so si}", "feature", json_text(feature), "failures", count_with(failures, feature)));
}

/* A feature of all failures is narrowed down by the next. After one of only some, the next accounts for the rest, since
 * the rule has several faults. */
json_t *describe_common_features(const graft_pass *pass, const GPtrArray *failures, const GPtrArray *held)
{
    json_t *chosen = json_array();
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < held->len; i++)
        g_ptr_array_add(others, instance_features(pass, held->pdata[i]));
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_ptr_array_extend(left, (GPtrArray *)failures, NULL, NULL);
    while (json_array_size(chosen) < MOST_CHOSEN && others->len >= FEWEST && left->len >= FEWEST) {
        const char *feature = most_telling(left, others);
        if (!feature)
            break;
        append_feature(chosen, feature, failures);
        if (count_with(failures, feature) == failures->len)
            keep_lists(others, feature, true);
        else
            keep_lists(left, feature, false);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(input_features); i++) {
        if (count_with(failures, input_features[i]) * 4 >= failures->len * 3) {
            append_feature(chosen, input_features[i], failures);
            break;
        }
    }
    return chosen;
}
