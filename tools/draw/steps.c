#include "tools/draw/steps.h"

#include "tools/common/captions.h"

#include <graft/op.h>

/* A value that outlives more layers, such as a mask, says nothing of where a block ends. */
enum { MOST_LAYERS_SPANNED = 10 };

static const char *const shape_readers[] = {"Shape", "ShapeOf", "Size", NULL};

struct walk {
    struct steps *steps;
    GHashTable *producers; /* from a value to its step */
    GHashTable *aliases;   /* from an input of an expansion, or a result of a call, to the value that it is */
    GPtrArray *shown;      /* of the graph that is being walked */
    struct step *owner;
    const char *call; /* the module that stands for the call being expanded, or "" */
};

static void free_step(void *data)
{
    struct step *step = data;
    g_ptr_array_unref(step->sources);
    g_ptr_array_unref(step->hidden);
    g_ptr_array_unref(step->bodies);
    g_free(step);
}

static struct step *new_step(const struct walk *walk)
{
    struct step *step = g_new(struct step, 1);
    *step = (struct step){.origin = FROM_DATA,
                          .owner = walk->owner,
                          .sources = g_ptr_array_new(),
                          .hidden = g_ptr_array_new(),
                          .bodies = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                          .module = "",
                          .weights = "",
                          .size = 1};
    return step;
}

/* `shown` is NULL for a hidden step. */
static void add_step(const struct walk *walk, struct step *step, GPtrArray *shown)
{
    step->order = walk->steps->all->len;
    g_ptr_array_add(walk->steps->all, step);
    step->host = shown ? step : NULL;
    if (shown)
        g_ptr_array_add(shown, step);
}

static const graft_value *resolve(const struct walk *walk, const graft_value *value)
{
    const graft_value *original = g_hash_table_lookup(walk->aliases, value);
    return original ? original : value;
}

static enum origin origin_of(const struct walk *walk, const graft_value *value)
{
    value = resolve(walk, value);
    const struct step *producer = g_hash_table_lookup(walk->producers, value);
    if (producer)
        return producer->origin;
    return graft_value_is_input(value) && !weight_of(value) ? FROM_DATA : FROM_CONSTANTS;
}

static void add_source(const struct walk *walk, struct step *step, const graft_value *value)
{
    struct step *source = g_hash_table_lookup(walk->producers, resolve(walk, value));
    if (source)
        g_ptr_array_add(step->sources, source);
}

/* "/layer1/layer1.0/conv1/Conv" and "layer1.0/conv1/aten::conv2d/Convolution" give "layer1.0/conv1". NULL for a name
 * that is no path. */
static char *module_in(const char *name)
{
    g_autofree char *first = g_strndup(name, strcspn(name, ";")); /* TensorFlow joins the names of fused nodes */
    g_auto(GStrv) parts = g_strsplit(first, "/", -1);
    if (g_strv_length(parts) < 2 || strstr(parts[0], "::"))
        return NULL;
    GString *module = g_string_new(NULL);
    for (char **part = parts; part[1] && !strstr(*part, "::"); part++) {
        bool is_repeated = part[2] && g_str_has_prefix(part[1], *part) && part[1][strlen(*part)] == '.';
        if (**part && !is_repeated)
            g_string_append_printf(module, "%s%s", module->len ? "/" : "", *part);
    }
    return g_string_free(module, false);
}

/* A node that a tool has put in without such a name belongs where its latest operand does. */
static const char *find_module(const struct walk *walk, const struct step *step)
{
    g_autofree char *module = module_in(graft_node_name(step->node));
    if (*walk->call || module)
        return *walk->call ? walk->call : g_string_chunk_insert_const(walk->steps->names, module);
    const struct step *latest = NULL;
    for (guint i = 0; i < step->sources->len; i++) {
        const struct step *source = step->sources->pdata[i];
        if (source->host && source->owner == step->owner && (!latest || source->order > latest->order))
            latest = source;
    }
    if (!latest && graft_node_body(step->node, 0) && walk->shown->len) /* its bodies read the operands */
        latest = walk->shown->pdata[walk->shown->len - 1];
    return latest ? latest->module : "";
}

/* The number in a product. Equal layers may have other symbols for the rest. */
static int64_t fixed_factor(graft_dim dim)
{
    for (int i = 0; graft_dim_form_of(dim) == GRAFT_DIM_PRODUCT && i < graft_dim_operand_count(dim); i++)
        if (graft_dim_is_static(graft_dim_operand(dim, i)))
            return graft_dim_operand(dim, i).size;
    return dim.size;
}

static void describe_layer(const struct walk *walk, struct step *step)
{
    const graft_value *weights = NULL;
    for (int i = 0; i < graft_node_input_count(step->node); i++) {
        const graft_value *input = graft_node_input(step->node, i);
        if (origin_of(walk, input) == FROM_CONSTANTS && graft_value_count(input).size > graft_value_count(weights).size)
            weights = input;
    }
    graft_dim side = weights ? graft_value_dim(weights, 0) : graft_value_dim(graft_node_output(step->node, 0), -1);
    uint64_t hash = ((uint64_t)graft_value_count(weights).size * 31 + (uint64_t)side.size + 1) * 0x9E3779B97F4A7C15U;
    graft_dim work = graft_node_multiply_adds(step->node);
    hash += (uint64_t)fixed_factor(work) * 0xC2B2AE3D27D4EB4FU;
    step->layers = 1;
    step->hash = (guint)((hash ^ hash >> 29) * 0x9E3779B97F4A7C15U >> 32);
    for (int depth = 0; depth < 4 && !weight_of(weights); depth++) /* through a Transpose or a dequantization */
        weights = graft_node_input(graft_value_producer(weights), 0);
    step->weights = graft_value_name(weights);
}

static void walk_graph(const struct walk *walk, const graft_graph *graph, const graft_graph *written);

static void walk_body(const struct walk *walk, struct step *step, int index)
{
    const graft_graph *body = graft_node_body(step->node, index);
    struct walk inner = {walk->steps, walk->producers, walk->aliases, g_ptr_array_new(), step, ""};
    g_ptr_array_add(step->bodies, inner.shown);
    walk_graph(&inner, body, graft_node_body(step->written, index));
    for (guint i = 0; i < inner.shown->len; i++) {
        struct step *part = inner.shown->pdata[i];
        step->size += part->size;
        step->layers += part->layers;
        step->hash += part->hash;
        for (int k = 0; i == 0 && graft_graph_input_count(body) && k < graft_node_input_count(step->node); k++)
            add_source(walk, part, graft_node_input(step->node, k));
    }
    for (int i = 0; i < graft_graph_output_count(body); i++)
        add_source(walk, step, graft_graph_output(body, i));
}

static void alias(const struct walk *walk, const graft_value *value, const graft_value *original)
{
    if (value)
        g_hash_table_insert(walk->aliases, (void *)value, (void *)resolve(walk, original));
}

/* Each call is a module of its own, so its name ends in a number, after a \1 that hides it from people. */
static void walk_call(const struct walk *walk, const graft_node *call)
{
    const graft_graph *expansion = graft_node_expansion(call);
    g_autofree char *module = *walk->call ? g_strdup(walk->call) : module_in(graft_node_name(call));
    g_autofree char *name = g_strdup_printf("%s%s%s\1%" G_GINT64_FORMAT, module ? module : "",
                                            module && *module ? "/" : "", graft_node_type(call), graft_node_id(call));
    struct walk inner = *walk;
    inner.call = g_string_chunk_insert(walk->steps->names, name);
    for (int i = 0; i < graft_graph_input_count(expansion); i++)
        alias(walk, graft_graph_input(expansion, i), graft_node_input(call, i));
    walk_graph(&inner, expansion, graft_node_function(call));
    for (int i = 0; i < graft_node_output_count(call); i++)
        alias(walk, graft_node_output(call, i), graft_graph_output(expansion, i));
}

static void walk_node(const struct walk *walk, const graft_node *node, const graft_node *written)
{
    struct step *step = new_step(walk);
    step->node = node;
    step->written = written;
    step->origin = graft_node_body(node, 0) || graft_node_has_trait(node, GRAFT_OP_RANDOM) ? FROM_DATA : FROM_CONSTANTS;
    for (int i = 0; i < graft_node_input_count(node); i++) {
        step->origin = MAX(step->origin, origin_of(walk, graft_node_input(node, i)));
        add_source(walk, step, graft_node_input(node, i));
    }
    if (g_strv_contains(shape_readers, graft_node_type(node))) {
        step->origin = FROM_SHAPES;
    } else if (step->origin != FROM_CONSTANTS && !graft_node_body(node, 0) &&
               !graft_dim_is(graft_node_multiply_adds(node), 0)) {
        step->origin = FROM_DATA;
        describe_layer(walk, step);
    }
    bool is_shown = step->origin == FROM_DATA;
    for (int i = 0; i < graft_node_output_count(node); i++) {
        is_shown |= !walk->owner && graft_value_is_output(graft_node_output(node, i));
        if (graft_node_output(node, i))
            g_hash_table_insert(walk->producers, (void *)graft_node_output(node, i), step);
    }
    if (is_shown)
        step->module = find_module(walk, step);
    for (int i = 0; graft_node_body(node, i); i++)
        walk_body(walk, step, i);
    add_step(walk, step, is_shown ? walk->shown : NULL);
}

static void walk_graph(const struct walk *walk, const graft_graph *graph, const graft_graph *written)
{
    const graft_node *original = graft_graph_first_node(written);
    for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
        if (graft_node_expansion(node))
            walk_call(walk, node);
        else if (!is_constant_node(node))
            walk_node(walk, node, original);
        original = graft_node_next(original);
    }
}

/* A host lies in the same graph, so that the two run equally often. */
static void find_hosts(const GPtrArray *all)
{
    for (guint i = all->len; i-- > 0;) {
        struct step *step = all->pdata[i];
        if (step->host && step->host != step)
            g_ptr_array_add(step->host->hidden, step);
        for (guint k = 0; k < step->sources->len; k++) {
            struct step *source = step->sources->pdata[k], *host = step->host;
            while (host && host->owner != source->owner)
                host = host->owner;
            if (host && source->host != source)
                source->host = host;
        }
    }
}

static void find_widths(const GPtrArray *all)
{
    g_autofree guint *last_reader = g_new0(guint, all->len + 1), *layers_before = g_new0(guint, all->len + 1);
    for (guint i = 0; i < all->len; i++) {
        const struct step *step = all->pdata[i];
        layers_before[i + 1] = layers_before[i] + (step->layers && !step->bodies->len);
        for (guint k = 0; step->node && step->host == step && k < step->sources->len; k++)
            last_reader[((const struct step *)step->sources->pdata[k])->order] = i;
    }
    g_autofree int *ending = g_new0(int, all->len + 1);
    int width = 0;
    for (guint i = 0; i < all->len; i++) {
        struct step *step = all->pdata[i];
        step->width = MAX(width, 1);
        bool counts = step->node && step->host == step && last_reader[i] &&
                      layers_before[last_reader[i]] - layers_before[i] <= MOST_LAYERS_SPANNED;
        ending[last_reader[i]] += counts;
        width += counts - ending[i];
    }
}

struct steps *steps_new(const graft_model *model)
{
    struct steps *steps = g_new(struct steps, 1);
    *steps = (struct steps){g_ptr_array_new_with_free_func(free_step), g_ptr_array_new(), g_ptr_array_new(),
                            g_ptr_array_new(), g_string_chunk_new(4096)};
    g_autoptr(GHashTable) producers = g_hash_table_new(NULL, NULL), aliases = g_hash_table_new(NULL, NULL);
    const struct walk walk = {steps, producers, aliases, steps->shown, NULL, ""};
    const graft_graph *graph = graft_model_graph(model);
    for (int i = 0; i < graft_graph_input_count(graph); i++) {
        if (weight_of(graft_graph_input(graph, i)))
            continue;
        struct step *step = new_step(&walk);
        step->end = graft_graph_input(graph, i);
        g_hash_table_insert(producers, (void *)step->end, step);
        add_step(&walk, step, steps->inputs);
    }
    walk_graph(&walk, graph, graph);
    for (int i = 0; i < graft_graph_output_count(graph); i++) {
        struct step *step = new_step(&walk);
        step->end = graft_graph_output(graph, i);
        add_source(&walk, step, step->end);
        add_step(&walk, step, steps->outputs);
    }
    find_hosts(steps->all);
    find_widths(steps->all);
    return steps;
}

void steps_free(struct steps *steps)
{
    g_ptr_array_unref(steps->all);
    g_ptr_array_unref(steps->inputs);
    g_ptr_array_unref(steps->shown);
    g_ptr_array_unref(steps->outputs);
    g_string_chunk_free(steps->names);
    g_free(steps);
}
