#include "layer-reading.h"

bool require(struct reading *r, bool condition)
{
    r->missed |= !condition;
    return condition;
}

bool require_inputs(struct reading *r, int least, int most)
{
    return require(r, r->layer->input_count >= least && r->layer->input_count <= most);
}

const char *data_text(struct reading *r, const char *name)
{
    const struct xml *data = r->layer->data;
    for (size_t i = 0; data && i < 64 && data->attributes[2 * i]; i++) {
        if (strcmp(data->attributes[2 * i], name) == 0) {
            r->data_used |= UINT64_C(1) << i;
            return data->attributes[2 * i + 1];
        }
    }
    return NULL;
}

bool data_is(struct reading *r, const char *name, const char *text)
{
    const char *given = data_text(r, name);
    return given && g_ascii_strcasecmp(given, text) == 0;
}

bool data_flag(struct reading *r, const char *name, bool fallback)
{
    const char *text = data_text(r, name);
    bool flag = fallback;
    require(r, !text || parse_bool(text, &flag));
    return flag;
}

int64_t data_int(struct reading *r, const char *name)
{
    int64_t number = 0;
    require(r, parse_int(data_text(r, name), &number));
    return number;
}

double data_float(struct reading *r, const char *name)
{
    double number = 0;
    require(r, parse_float(data_text(r, name), &number));
    return number;
}

struct list data_list(struct reading *r, const char *name)
{
    const char *text = data_text(r, name);
    struct list list = {0};
    list.count = parse_ints(text ? text : "", list.items, MAX_LIST);
    if (!require(r, list.count >= 0))
        list.count = 0;
    return list;
}

static const struct ir_port *source_of(const struct reading *r, int port)
{
    return port < r->layer->input_count ? r->layer->inputs[port].source : NULL;
}

graft_dtype listed_dtype(const struct reading *r, int port)
{
    return source_of(r, port) ? source_of(r, port)->dtype : GRAFT_UNTYPED;
}

graft_dtype input_dtype(struct reading *r, int port)
{
    if (source_of(r, port))
        r->assumed[port].dtype = true;
    return listed_dtype(r, port);
}

int input_rank(struct reading *r, int port)
{
    const struct ir_port *source = source_of(r, port);
    if (!source || source->rank < 0)
        return GRAFT_UNKNOWN_RANK;
    r->assumed[port].rank = true;
    return source->rank;
}

int64_t input_extent(struct reading *r, int port, int64_t axis)
{
    int rank = input_rank(r, port);
    if (axis < -rank || axis >= rank)
        return -1;
    axis += axis < 0 ? rank : 0;
    int64_t extent = source_of(r, port)->dims[axis];
    if (extent >= 0)
        r->assumed[port].axes |= UINT32_C(1) << axis;
    return extent;
}

static const graft_tensor *hold(struct reading *r, graft_tensor *tensor)
{
    if (tensor)
        g_ptr_array_add(r->tensors, tensor);
    return tensor;
}

const graft_tensor *constant_of(struct reading *r, const struct ir_port *output)
{
    const struct ir_layer *layer = output->layer;
    graft_ints shape = {output->dims, output->rank};
    if (layer->kind == LAYER_DECOMPRESSION)
        return hold(r, graft_tensor_view(constant_of(r, layer->inputs[0].source), output->dtype, shape));
    if (layer->kind != LAYER_CONST || output->dtype == GRAFT_STRING || graft_dtype_size(output->dtype) == 0)
        return NULL;
    /* A file may give a constant more bytes than its shape needs. */
    uint64_t bits = (uint64_t)graft_dtype_bits(output->dtype);
    for (int i = 0; i < output->rank; i++)
        bits *= (uint64_t)output->dims[i];
    return hold(r, graft_file_tensor(r->ir->weights, layer->offset, (bits + 7) / 8, output->dtype, shape));
}

const graft_tensor *input_constant(struct reading *r, int port)
{
    const struct ir_port *source = source_of(r, port);
    return source && !source->layer->is_kept ? constant_of(r, source) : NULL;
}

struct list input_list(struct reading *r, int port)
{
    const graft_tensor *tensor = input_constant(r, port);
    graft_dtype dtype = graft_tensor_dtype(tensor);
    struct list list = {0};
    if (require(r, graft_dtype_is_integer(dtype) && graft_tensor_shape(tensor).count <= 1 &&
                       graft_tensor_count(tensor) <= MAX_LIST &&
                       graft_tensor_read(tensor, 0, graft_tensor_count(tensor), GRAFT_INT64, list.items)))
        list.count = (int)graft_tensor_count(tensor);
    for (int i = 0; i < list.count; i++)
        require(r, dtype != GRAFT_UINT64 || list.items[i] >= 0);
    return list;
}

int64_t input_int(struct reading *r, int port)
{
    struct list list = input_list(r, port);
    require(r, list.count == 1);
    return list.items[0];
}

double input_float(struct reading *r, int port)
{
    const graft_tensor *tensor = input_constant(r, port);
    return require(r, graft_tensor_count(tensor) == 1) ? graft_tensor_float(tensor, 0) : 0;
}

static void add_operand(struct reading *r, int port, const graft_tensor *made)
{
    if (require(r, r->operand_count < MAX_OPERANDS && port < r->layer->input_count))
        r->operands[r->operand_count++] = (struct operand){port, made};
}

void take(struct reading *r, int port)
{
    add_operand(r, port, NULL);
}

void take_nothing(struct reading *r)
{
    add_operand(r, -1, NULL);
}

void take_made(struct reading *r, graft_tensor *tensor)
{
    require(r, tensor != NULL);
    add_operand(r, -1, hold(r, tensor));
}

void take_list(struct reading *r, const struct list *list)
{
    int64_t count = list->count;
    take_made(r, graft_tensor_new(GRAFT_INT64, (graft_ints){&count, 1}, GRAFT_INT64, list->items));
}

void take_as_list(struct reading *r, int port)
{
    if (input_dtype(r, port) == GRAFT_INT64 && input_rank(r, port) == 1) {
        take(r, port);
        return;
    }
    struct list list = input_list(r, port);
    take_list(r, &list);
}

void take_reshaped(struct reading *r, int port, const struct list *shape)
{
    take_made(r, graft_tensor_view(input_constant(r, port), input_dtype(r, port), ints_of(shape)));
}

static void give(struct reading *r, const char *name, graft_attr_kind kind, const void *items, int64_t count)
{
    if (require(r, !r->missed && r->attribute_count < MAX_ATTRIBUTES))
        r->attributes[r->attribute_count++] = graft_build_attr(r->model, name, kind, items, count, NULL);
}

void give_int(struct reading *r, const char *name, int64_t number)
{
    give(r, name, GRAFT_ATTR_INT, &number, 1);
}

void give_float(struct reading *r, const char *name, double number)
{
    give(r, name, GRAFT_ATTR_FLOAT, &number, 1);
}

void give_string(struct reading *r, const char *name, const char *text)
{
    give(r, name, GRAFT_ATTR_STRING, &(graft_string){text, strlen(text)}, 1);
}

void give_list(struct reading *r, const char *name, const struct list *list)
{
    give(r, name, GRAFT_ATTR_INTS, list->items, list->count);
}
