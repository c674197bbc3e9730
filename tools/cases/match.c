/* Comparing two models by structure. Both are walked from their outputs, pairing what must correspond. */
#include "tools/cases/private.h"

#include <graft/build.h>
#include <inttypes.h>
#include <math.h>

struct pair {
    const void *expected, *actual;
};

struct matcher {
    GHashTable *counterparts; /* graphs, nodes and inputs, in both directions; expected constants in one */
    GPtrArray *paired;        /* the keys of `counterparts` in order, to undo a guess */
    GArray *values;           /* pairs that wait to be compared */
    GArray *graphs;           /* pairs whose unread parts wait */
    char *mismatch;
};

static bool match_graphs(struct matcher *matcher, const graft_graph *expected, const graft_graph *actual);

static bool GRAFT_PRINTF(2, 3) differ(struct matcher *matcher, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *mismatch = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(matcher->mismatch);
    matcher->mismatch = mismatch;
    return false;
}

static const void *counterpart_of(const struct matcher *matcher, const void *part)
{
    return g_hash_table_lookup(matcher->counterparts, part);
}

static void set_counterpart(struct matcher *matcher, const void *part, const void *counterpart)
{
    g_hash_table_insert(matcher->counterparts, (void *)part, (void *)counterpart);
    g_ptr_array_add(matcher->paired, (void *)part);
}

static void pair_up(struct matcher *matcher, const void *expected, const void *actual)
{
    set_counterpart(matcher, expected, actual);
    set_counterpart(matcher, actual, expected);
}

static void postpone(GArray *pairs, const void *expected, const void *actual)
{
    g_array_append_vals(pairs, &(struct pair){expected, actual}, 1);
}

/* Constants and attributes */

static double tolerance_of(graft_dtype dtype)
{
    switch (graft_dtype_bits(dtype)) {
    case 64:
        return 1e-9;
    case 32:
        return 1e-5;
    case 16:
        return graft_dtype_epsilon(dtype);
    default:
        return 0;
    }
}

static bool is_close(double a, double b, graft_dtype dtype)
{
    if (!isfinite(a) || !isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= tolerance_of(dtype) * fmax(fabs(a), fabs(b));
}

static bool match_tensors(struct matcher *matcher, const char *name, const graft_tensor *expected,
                          const graft_tensor *actual)
{
    graft_dtype dtype = graft_tensor_dtype(expected);
    graft_ints a = graft_tensor_shape(expected), b = graft_tensor_shape(actual);
    if (dtype != graft_tensor_dtype(actual))
        return differ(matcher, "the constant '%s' should be %s", name, graft_dtype_name(dtype));
    if (a.count != b.count || (a.count && memcmp(a.items, b.items, a.count * sizeof *a.items) != 0))
        return differ(matcher, "the constant '%s' has another shape", name);
    if (!graft_dtype_is_float(dtype))
        return graft_tensor_equal(expected, actual) || differ(matcher, "the constant '%s' has other values", name);
    for (int64_t i = 0; i < graft_tensor_count(expected); i++) {
        double wanted = graft_tensor_float(expected, i), found = graft_tensor_float(actual, i);
        if (!is_close(wanted, found, dtype))
            return differ(matcher, "element %" PRId64 " of '%s' is %.9g, not %.9g", i, name, found, wanted);
    }
    return true;
}

static bool match_items(struct matcher *matcher, const graft_attr *expected, const graft_attr *actual, int64_t i)
{
    if (graft_attr_ints(expected).count)
        return graft_attr_ints(expected).items[i] == graft_attr_ints(actual).items[i];
    if (graft_attr_floats(expected).count)
        return is_close(graft_attr_floats(expected).items[i], graft_attr_floats(actual).items[i], GRAFT_FLOAT32);
    if (graft_attr_tensor(expected, i))
        return match_tensors(matcher, graft_attr_name(actual), graft_attr_tensor(expected, i),
                             graft_attr_tensor(actual, i));
    if (graft_attr_graph(expected, i))
        return match_graphs(matcher, graft_attr_graph(expected, i), graft_attr_graph(actual, i));
    if (graft_attr_type(expected, i))
        return g_str_equal(graft_type_text(graft_attr_type(expected, i)), graft_type_text(graft_attr_type(actual, i)));
    graft_string a = graft_attr_string(expected, i), b = graft_attr_string(actual, i);
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool match_attrs(struct matcher *matcher, const graft_attr *expected, const graft_attr *actual)
{
    if (graft_attr_reference(expected) || graft_attr_reference(actual))
        return g_strcmp0(graft_attr_reference(expected), graft_attr_reference(actual)) == 0;
    bool same = graft_attr_kind_of(expected) == graft_attr_kind_of(actual) &&
                graft_attr_count(expected) == graft_attr_count(actual);
    for (int64_t i = 0; same && i < graft_attr_count(expected); i++)
        same = match_items(matcher, expected, actual, i);
    return same;
}

static const graft_attr *spelled_attr(const graft_node *node, const char *name)
{
    for (int i = 0; graft_node_attr_at(node, i); i++)
        if (g_str_equal(graft_attr_name(graft_node_attr_at(node, i)), name))
            return graft_node_attr_at(node, i);
    return NULL;
}

static bool match_named_attr(struct matcher *matcher, const graft_node *expected, const graft_node *actual,
                             const char *name)
{
    const graft_attr *a = spelled_attr(expected, name), *b = spelled_attr(actual, name);
    if (match_attrs(matcher, a ? a : graft_node_attr(expected, name), b ? b : graft_node_attr(actual, name)))
        return true;
    return differ(matcher, "%s: the attribute '%s' %s%s%s", graft_node_label(actual), name,
                  b ? "differs" : "is missing", matcher->mismatch ? ": " : "",
                  matcher->mismatch ? matcher->mismatch : "");
}

/* Nodes and values */

static bool match_all_attrs(struct matcher *matcher, const graft_node *expected, const graft_node *actual)
{
    const graft_attr *attr;
    for (int i = 0; (attr = graft_node_attr_at(expected, i)); i++)
        if (!match_named_attr(matcher, expected, actual, graft_attr_name(attr)))
            return false;
    for (int i = 0; (attr = graft_node_attr_at(actual, i)); i++)
        if (!spelled_attr(expected, graft_attr_name(attr)) &&
            !match_named_attr(matcher, expected, actual, graft_attr_name(attr)))
            return false;
    return true;
}

static bool match_nodes(struct matcher *matcher, const graft_node *expected, const graft_node *actual)
{
    const char *label = graft_node_label(actual);
    if (counterpart_of(matcher, expected) == actual)
        return true;
    if (!g_str_equal(graft_node_op(expected), graft_node_op(actual)) ||
        !g_str_equal(graft_node_overload(expected), graft_node_overload(actual)))
        return differ(matcher, "found %s in place of %s", label, graft_node_label(expected));
    if (graft_node_is_marked(expected) != graft_node_is_marked(actual))
        return differ(matcher, "%s has the keep mark in only one graph", label);
    if (counterpart_of(matcher, expected) || counterpart_of(matcher, actual))
        return differ(matcher, "%s is shared in one graph and repeated in the other", label);
    if (counterpart_of(matcher, graft_node_graph(expected)) != graft_node_graph(actual))
        return differ(matcher, "%s lies in another graph", label);
    pair_up(matcher, expected, actual);

    for (int i = 0; i < MAX(graft_node_output_count(expected), graft_node_output_count(actual)); i++)
        if (!graft_node_output(expected, i) != !graft_node_output(actual, i))
            return differ(matcher, "%s: output %d is in only one of the graphs", label, i);
    for (int i = 0; i < MAX(graft_node_input_count(expected), graft_node_input_count(actual)); i++) {
        const graft_value *a = graft_node_input(expected, i), *b = graft_node_input(actual, i);
        if (!a != !b)
            return differ(matcher, "%s: input %d is %s", label, i, a ? "missing" : "not expected");
        if (a)
            postpone(matcher->values, a, b);
    }
    return match_all_attrs(matcher, expected, actual);
}

static bool same_name(const graft_value *a, const graft_value *b)
{
    return g_str_equal(graft_value_name(a), graft_value_name(b));
}

static bool match_constants(struct matcher *matcher, const graft_value *expected, const graft_value *actual)
{
    const graft_value *earlier = counterpart_of(matcher, expected);
    if (!earlier)
        set_counterpart(matcher, expected, actual);
    else if (earlier != actual && (same_name(expected, earlier) || same_name(expected, actual)))
        return differ(matcher, "'%s' and '%s' should be one constant", graft_value_name(earlier),
                      graft_value_name(actual));
    return match_tensors(matcher, graft_value_name(actual), graft_value_constant(expected),
                         graft_value_constant(actual));
}

static const char *describe(const graft_value *value)
{
    if (graft_value_constant(value))
        return "a constant";
    return graft_value_producer(value) ? graft_node_op(graft_value_producer(value)) : "an input";
}

static bool match_values(struct matcher *matcher, const graft_value *expected, const graft_value *actual)
{
    bool wants_constant = graft_value_constant(expected), is_constant = graft_value_constant(actual);
    if (wants_constant && is_constant)
        return match_constants(matcher, expected, actual);
    const graft_node *a = graft_value_producer(expected), *b = graft_value_producer(actual);
    if (a && b && !wants_constant && !is_constant && graft_value_index(expected) == graft_value_index(actual))
        return match_nodes(matcher, a, b);
    return (!wants_constant && counterpart_of(matcher, expected) == actual) ||
           differ(matcher, "found '%s' (%s) in place of '%s' (%s)", graft_value_name(actual), describe(actual),
                  graft_value_name(expected), describe(expected));
}

static bool match_waiting_values(struct matcher *matcher)
{
    bool same = true;
    for (guint i = 0; same && i < matcher->values->len; i++) {
        struct pair pair = g_array_index(matcher->values, struct pair, i);
        same = match_values(matcher, pair.expected, pair.actual);
    }
    g_array_set_size(matcher->values, 0);
    return same;
}

/* Graphs */

static bool match_graphs(struct matcher *matcher, const graft_graph *expected, const graft_graph *actual)
{
    int inputs = graft_graph_input_count(expected), outputs = graft_graph_output_count(expected);
    if (inputs != graft_graph_input_count(actual) || outputs != graft_graph_output_count(actual))
        return differ(matcher, "'%s' has %d inputs and %d outputs, not %d and %d", graft_graph_name(actual),
                      graft_graph_input_count(actual), graft_graph_output_count(actual), inputs, outputs);
    pair_up(matcher, expected, actual);
    postpone(matcher->graphs, expected, actual);
    for (int i = 0; i < inputs; i++) {
        const graft_value *a = graft_graph_input(expected, i), *b = graft_graph_input(actual, i);
        const graft_tensor *wanted = graft_value_stored(a), *found = graft_value_stored(b);
        pair_up(matcher, a, b);
        if (!wanted != !found)
            return differ(matcher, "the input '%s' has a default in only one of the graphs", graft_value_name(b));
        if (wanted && !match_tensors(matcher, graft_value_name(b), wanted, found))
            return false;
    }
    for (int i = 0; i < outputs; i++)
        postpone(matcher->values, graft_graph_output(expected, i), graft_graph_output(actual, i));
    return true;
}

static bool is_unpaired(const struct matcher *matcher, const graft_node *node)
{
    return !counterpart_of(matcher, node) && !graft_value_constant(graft_node_output(node, 0));
}

static bool guess_counterpart(struct matcher *matcher, const graft_node *expected, const graft_node *actual)
{
    guint paired = matcher->paired->len, graphs = matcher->graphs->len;
    if (match_nodes(matcher, expected, actual) && match_waiting_values(matcher))
        return true;
    while (matcher->paired->len > paired)
        g_hash_table_remove(matcher->counterparts, g_ptr_array_remove_index(matcher->paired, matcher->paired->len - 1));
    g_array_set_size(matcher->values, 0);
    g_array_set_size(matcher->graphs, graphs);
    g_clear_pointer(&matcher->mismatch, g_free);
    return false;
}

static int count_unread_constants(const graft_graph *graph)
{
    int count = 0;
    for (const graft_value *value = NULL; (value = graft_graph_next_stored(graph, value));)
        count += graft_value_constant(value) && !graft_value_use_count(value);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node))
        count += graft_value_constant(graft_node_output(node, 0)) && !graft_value_use_count(graft_node_output(node, 0));
    return count;
}

/* No walk from the outputs reaches these, so each is tried against every candidate. */
static bool match_unread(struct matcher *matcher, const graft_graph *expected, const graft_graph *actual)
{
    for (const graft_node *a = graft_graph_last_node(expected); a; a = graft_node_previous(a)) {
        if (!is_unpaired(matcher, a))
            continue;
        const graft_node *b = graft_graph_last_node(actual);
        while (b && !(is_unpaired(matcher, b) && guess_counterpart(matcher, a, b)))
            b = graft_node_previous(b);
        if (!b)
            return differ(matcher, "%s, which nothing reads, is missing", graft_node_label(a));
    }
    for (const graft_node *b = graft_graph_last_node(actual); b; b = graft_node_previous(b))
        if (is_unpaired(matcher, b))
            return differ(matcher, "%s, which nothing reads, is not expected", graft_node_label(b));
    int wanted = count_unread_constants(expected), found = count_unread_constants(actual);
    return wanted == found ||
           differ(matcher, "'%s' has %d constants that nothing reads, not %d", graft_graph_name(actual), found, wanted);
}

/* Models */

static bool has_imports_of(struct matcher *matcher, const graft_graph *graph, const graft_graph *other)
{
    const char *domain;
    int64_t version;
    for (int i = 0; graft_graph_import(other, i, &domain, &version); i++)
        if (graft_graph_opset(graph, domain) != version)
            return differ(matcher, "the imports of the domain \"%s\" differ", domain);
    return true;
}

static bool match_roots(struct matcher *matcher, const graft_graph *expected, const graft_graph *actual)
{
    return has_imports_of(matcher, expected, actual) && has_imports_of(matcher, actual, expected) &&
           match_graphs(matcher, expected, actual);
}

static bool match_ports(struct matcher *matcher, const graft_graph *expected, const graft_graph *actual,
                        const graft_value *(*port)(const graft_graph *, int), int count)
{
    for (int i = 0; i < count; i++) {
        const graft_value *a = port(expected, i), *b = port(actual, i);
        const graft_type *type = graft_value_declared_type(a);
        const char *wanted = graft_type_text(type), *found = graft_type_text(graft_value_declared_type(b));
        if (!same_name(a, b) || (type && !g_str_equal(wanted, found)))
            return differ(matcher, "the interface has '%s %s' in place of '%s %s'", found, graft_value_name(b), wanted,
                          graft_value_name(a));
    }
    return true;
}

static bool match_function(struct matcher *matcher, const graft_graph *expected, const graft_model *model)
{
    const char *name = graft_graph_name(expected);
    for (int i = 0; i < graft_model_function_count(model); i++) {
        const graft_graph *actual = graft_model_function(model, i);
        if (!g_str_equal(name, graft_graph_name(actual)) ||
            !g_str_equal(graft_function_domain(expected), graft_function_domain(actual)) ||
            !g_str_equal(graft_function_overload(expected), graft_function_overload(actual)))
            continue;
        for (int j = 0; graft_function_parameter(expected, j) || graft_function_parameter(actual, j); j++) {
            const graft_attr *a = graft_function_parameter(expected, j), *b = graft_function_parameter(actual, j);
            if (!g_str_equal(graft_attr_name(a), graft_attr_name(b)) || !match_attrs(matcher, a, b))
                return differ(matcher, "the function '%s' has other parameters", name);
        }
        return match_roots(matcher, expected, actual);
    }
    return differ(matcher, "the function '%s' is missing", name);
}

static bool match_models(struct matcher *matcher, const graft_model *expected, const graft_model *actual)
{
    const graft_graph *a = graft_model_graph(expected), *b = graft_model_graph(actual);
    int functions = graft_model_function_count(expected);
    bool same = match_roots(matcher, a, b) &&
                match_ports(matcher, a, b, graft_graph_input, graft_graph_input_count(a)) &&
                match_ports(matcher, a, b, graft_graph_output, graft_graph_output_count(a));
    for (int i = 0; same && i < functions; i++)
        same = match_function(matcher, graft_model_function(expected, i), actual);
    same = same && match_waiting_values(matcher);
    for (guint i = 0; same && i < matcher->graphs->len; i++) {
        struct pair pair = g_array_index(matcher->graphs, struct pair, i);
        same = match_unread(matcher, pair.expected, pair.actual);
    }
    if (same && functions != graft_model_function_count(actual))
        return differ(matcher, "there are %d functions, not %d", graft_model_function_count(actual), functions);
    return same;
}

char *find_mismatch(const graft_model *expected, const graft_model *actual)
{
    g_autoptr(GHashTable) counterparts = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) paired = g_ptr_array_new();
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(struct pair));
    g_autoptr(GArray) graphs = g_array_new(false, false, sizeof(struct pair));
    struct matcher matcher = {counterparts, paired, values, graphs, NULL};
    match_models(&matcher, expected, actual);
    return matcher.mismatch;
}
