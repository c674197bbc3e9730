/* Changing the graph around the nodes. This finds the faults of a callback that no algebra shows. */
#include "tools/check/expand.h"
#include "tools/check/mutate.h"
#include "tools/common/handles.h"

#include <graft/op.h>

/* An instance, with a node of its main graph and an input of that node picked at random. */
struct place {
    struct generator *generator;
    struct instance *instance;
    int index;
    struct node *node;
    int input;
};

static void add_output(struct instance *instance, const char *name)
{
    if (name && !g_ptr_array_find(instance->main->outputs, name, NULL))
        g_ptr_array_add(instance->main->outputs, (void *)name);
}

/* A new node at that index, which reads the value. Its op is one that the instance has, or a common one. */
static struct node *add_reader(const struct place *place, const char *value, int index)
{
    struct generator *generator = place->generator;
    struct instance *instance = place->instance;
    const char *op = ((struct node *)draw_item(generator, instance->main->nodes))->op;
    if (draw_chance(generator, 30))
        op = draw_op(generator, GRAFT_OP_ELEMENTWISE);
    else if (draw_chance(generator, 50))
        op = DRAW_ONE_OF(generator, char *, "Identity", "Relu", "Neg", "Add", "Mul", "Cast", "Transpose", "Reshape",
                         "Shape", "Slice", "Concat");
    if (!op || !value || !op_version(generator, instance, op))
        return NULL;
    g_autoptr(graft_model) model = instance_model(generator->host, instance, WITH_SIZES);
    struct node *node = add_node(generator, instance, op, index);
    node->outputs[0] = instance_fresh_name(instance, 't');
    node->output_count = 1;
    node_set_input(node, 0, value);
    struct site site = site_of(generator, instance, node, model);
    site_draw_attributes(&site, 40);
    site_draw_inputs(&site, 40);
    return node;
}

static void expose_result(const struct place *place)
{
    add_output(place->instance, place->node->outputs[draw_index(place->generator, (size_t)place->node->output_count)]);
}

static void hide_result(const struct place *place)
{
    GPtrArray *outputs = place->instance->main->outputs;
    if (outputs->len > 1)
        g_ptr_array_remove_index(outputs, (guint)draw_index(place->generator, outputs->len));
}

static void share_operand(const struct place *place)
{
    const struct node *reader = add_reader(place, place->node->inputs[place->input], -1);
    add_output(place->instance, reader ? reader->outputs[0] : NULL);
}

static void insert_before(const struct place *place)
{
    const struct node *reader = add_reader(place, place->node->inputs[place->input], place->index);
    if (reader)
        place->node->inputs[place->input] = reader->outputs[0];
}

static void insert_after(const struct place *place)
{
    const char *result = place->node->outputs[0];
    struct node *reader = add_reader(place, result, place->index + 1);
    if (!reader)
        return;
    instance_replace(place->instance, result, reader->outputs[0]);
    reader->inputs[0] = result;
}

static void remove_node(const struct place *place)
{
    bypass_node(place->instance, place->node, place->input);
}

/* The copy has the same operands, or copies of those that are leaves. */
static void repeat_node(const struct place *place)
{
    struct instance *instance = place->instance;
    struct node *copy = node_copy(place->node);
    g_ptr_array_insert(instance->main->nodes, place->index + 1, copy);
    for (int i = 0; i < copy->output_count; i++) {
        copy->outputs[i] = copy->outputs[i] ? instance_fresh_name(instance, 't') : NULL;
        add_output(instance, copy->outputs[i]);
    }
    const struct leaf *leaf = instance_leaf(instance, copy->inputs[place->input]);
    if (!leaf || !leaf->tensor)
        return;
    struct leaf *twin = graph_add_leaf(instance->main, instance_fresh_name(instance, 'c'));
    leaf_set_tensor(twin, graft_tensor_retain(leaf->tensor));
    copy->inputs[place->input] = twin->name;
}

/* Often one value then feeds two operands. */
static void read_another_value(const struct place *place)
{
    const struct graph *graph = place->instance->main;
    const struct node *earlier = graph->nodes->pdata[draw_between(place->generator, 0, place->index)];
    const char *name = earlier->inputs[draw_index(place->generator, (size_t)earlier->input_count)];
    if (earlier != place->node && draw_chance(place->generator, 50))
        name = earlier->outputs[draw_index(place->generator, (size_t)earlier->output_count)];
    if (name && place->node->inputs[place->input])
        place->node->inputs[place->input] = name;
}

/* A constant becomes an input, with itself as the default or not, and an input becomes a constant. */
static void change_role(const struct place *place)
{
    struct leaf *leaf = draw_item(place->generator, place->instance->main->leaves);
    graft_tensor *constant = leaf && !leaf->tensor ? draw_constant(place->generator, &leaf->form) : NULL;
    if (constant) {
        leaf_set_tensor(leaf, constant);
        leaf->is_input = leaf->hides_rank = false;
    } else if (leaf) {
        leaf->is_input = true;
        if (!is_integer_list(leaf) && draw_chance(place->generator, 60))
            g_clear_pointer(&leaf->tensor, graft_tensor_release);
    }
}

/* An input of floats comes from bytes, as pixels and codes do. Unlike drawn floats, those often lie on a tie. */
static void convert_from_bytes(const struct place *place)
{
    struct instance *instance = place->instance;
    struct leaf *leaf = draw_item(place->generator, instance->main->leaves);
    if (!leaf || leaf->tensor || !graft_dtype_is_float(leaf->form.dtype))
        return;
    const char *converted = instance_fresh_name(instance, 't');
    instance_replace(instance, leaf->name, converted);
    struct node *cast = add_node(place->generator, instance, "Cast", 0);
    cast->outputs[cast->output_count++] = converted;
    node_set_input(cast, 0, leaf->name);
    graft_tensor *to = graft_tensor_new(GRAFT_INT64, (graft_ints){0}, GRAFT_INT32, &leaf->form.dtype);
    node_set_attribute(cast, (struct attribute){.name = "to", .kind = GRAFT_ATTR_INT, .items = to});
    leaf->form.dtype = DRAW_ONE_OF(place->generator, graft_dtype, GRAFT_UINT8, GRAFT_INT8);
}

/* The node and those after it become both branches of an If. */
static void move_into_branches(const struct place *place)
{
    struct instance *instance = place->instance;
    struct graph *graph = instance->main;
    if (!op_version(place->generator, instance, "If") || graph->outputs->len > MOST_OPERANDS)
        return;
    struct leaf *condition = graph_add_leaf(graph, instance_fresh_name(instance, 'x'));
    condition->form.dtype = GRAFT_BOOL;
    condition->is_input = true;
    struct graph *branch = graph_new("branch");
    struct node *choice = add_node(place->generator, instance, "If", place->index);
    node_set_input(choice, 0, condition->name);
    node_set_attribute(choice, (struct attribute){.name = "then_branch", .kind = GRAFT_ATTR_GRAPH, .body = branch});
    while (graph->nodes->len > (guint)place->index + 1)
        g_ptr_array_add(branch->nodes, g_ptr_array_steal_index(graph->nodes, (guint)place->index + 1));
    for (guint i = 0; i < branch->nodes->len; i++) {
        const struct node *node = branch->nodes->pdata[i];
        for (int k = 0; k < node->output_count; k++) {
            guint at;
            if (!g_ptr_array_find(graph->outputs, node->outputs[k], &at))
                continue;
            g_ptr_array_add(branch->outputs, (void *)node->outputs[k]);
            const char *result = instance_fresh_name(instance, 'y');
            choice->outputs[choice->output_count++] = result;
            graph->outputs->pdata[at] = (void *)result;
        }
    }
    node_set_attribute(choice,
                       (struct attribute){.name = "else_branch", .kind = GRAFT_ATTR_GRAPH, .body = graph_copy(branch)});
}

void surround(struct generator *generator, struct instance *instance)
{
    static void (*const changes[])(const struct place *) = {
        expose_result, expose_result, hide_result,        share_operand,      share_operand,      insert_before,
        insert_before, insert_after,  remove_node,        repeat_node,        read_another_value, read_another_value,
        change_role,   change_role,   move_into_branches, convert_from_bytes,
    };
    GPtrArray *nodes = instance->main->nodes;
    if (!nodes->len)
        return;
    struct place place = {generator, instance, draw_index(generator, nodes->len), NULL, 0};
    place.node = nodes->pdata[place.index];
    place.input = draw_index(generator, (size_t)place.node->input_count);
    changes[draw_index(generator, G_N_ELEMENTS(changes))](&place);
}
