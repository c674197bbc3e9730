#include "core/ir/op/call.h"

#include "core/base/tensor/tensor.h"
#include "core/ir/eval/read.h"
#include "core/ir/infer/infer.h"
#include "core/ir/op/conform.h"

#include <string.h>

struct scratch {
    struct scratch *next;
    _Alignas(16) char bytes[];
};

void call_init(graft_call *call, graft_node *node)
{
    *call = (graft_call){.node = node, .count = -1, .bytes_left = UINT64_MAX};
    bool few = node->output_count <= (int)G_N_ELEMENTS(call->few_results);
    call->results = few ? call->few_results : g_new0(struct result, node->output_count);
}

void call_clear(graft_call *call)
{
    for (int i = 0; i < call->node->output_count; i++) {
        g_clear_pointer(&call->results[i].tensor, graft_tensor_release);
        if (call->results[i].buffer != call->target)
            g_free(call->results[i].buffer);
    }
    if (call->results != call->few_results)
        g_free(call->results);
    while (call->scratch) {
        struct scratch *block = call->scratch;
        call->scratch = block->next;
        g_free(block);
    }
    g_free(call->failure);
}

/* Runs a callback, and returns what it read without knowing. What a rule that is under way has read is kept. */
static struct unknown_attr run_callback(graft_call *call, void (*callback)(graft_call *))
{
    struct unknown_attr *current = &node_model(call->node)->unknown_attr, outer = *current;
    current->node = NULL;
    callback(call);
    struct unknown_attr own = *current;
    *current = outer;
    return own;
}

static void imply_types(graft_call *call, const struct conformance *conformance)
{
    const struct op_version *version = call->node->definition;
    for (int i = 0; i < call->node->output_count; i++) {
        graft_dtype dtype = conformance_dtype(conformance, formal_at(version->outputs, version->output_count, i));
        call->results[i].type =
            dtype ? graft_type_tensor(node_model(call->node), dtype, GRAFT_UNKNOWN_RANK, NULL) : NULL;
        call->results[i].items = NULL;
        g_clear_pointer(&call->results[i].tensor, graft_tensor_release);
    }
}

void call_infer(graft_call *call)
{
    const graft_op *op = call->node->definition->op;
    struct conformance conformance = node_conform(call->node);
    call->random = op->flags & GRAFT_OP_RANDOM;
    if (conformance.problem) {
        call->failure = conformance.problem;
        call->version_lacks = conformance.version_lacks;
        return;
    }
    imply_types(call, &conformance);
    if (!op->infer)
        return;
    bool reads_unknown = run_callback(call, op->infer).node;
    if (reads_unknown)
        g_clear_pointer(&call->failure, g_free); /* it may have come from the stand-in that was read */
    if (reads_unknown || call->failure)
        imply_types(call, &conformance);
}

void call_compute(graft_call *call)
{
    struct unknown_attr unknown = run_callback(call, call->node->definition->op->compute);
    if (unknown.node)
        graft_call_fail(call, "its '%s' cannot be read", unknown.name);
}

const graft_node *graft_call_node(const graft_call *call)
{
    return call->node;
}

const graft_model *graft_call_model(const graft_call *call)
{
    return node_model(call->node);
}

const void *graft_call_data(const graft_call *call)
{
    return call->node->definition->op->data;
}

void graft_call_fail(graft_call *call, const char *format, ...)
{
    if (call->failure)
        return;
    va_list arguments;
    va_start(arguments, format);
    call->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void graft_call_uncovered(graft_call *call, const char *what)
{
    call->is_uncovered |= !call->failure;
    graft_call_fail(call, "the kernel does not cover %s", what);
}

bool graft_call_failed(const graft_call *call)
{
    return call->failure != NULL;
}

bool graft_call_charge(graft_call *call, double work)
{
    if (!call->failure && !work_charge(node_model(call->node), work))
        graft_call_fail(call, TOO_MUCH_WORK);
    return !call->failure;
}

static void *allocate(graft_call *call, int64_t count, size_t item_size, size_t header, bool zeroed)
{
    if (call->failure)
        return NULL;
    size_t size = 0;
    void *memory = NULL;
    if (count >= 0 && count <= GRAFT_MAX_ELEMENTS && g_size_checked_mul(&size, (size_t)count, item_size) &&
        size <= MIN(call->bytes_left, (uint64_t)GRAFT_MAX_ELEMENTS >> 9) && graft_call_charge(call, (double)size))
        memory = zeroed ? g_try_malloc0(header + size + 1) : g_try_malloc(header + size + 1);
    call->is_exhausted = !memory;
    if (memory)
        call->bytes_left -= size;
    else
        graft_call_fail(call, "%" G_GINT64_FORMAT " elements need too much memory", count);
    return memory;
}

static void *scratch(graft_call *call, int64_t count, size_t item_size, bool zeroed)
{
    struct scratch *block = allocate(call, count, item_size, sizeof *block, zeroed);
    if (!block)
        return NULL;
    block->next = call->scratch;
    call->scratch = block;
    return block->bytes;
}

void *graft_call_scratch(graft_call *call, int64_t count, size_t item_size)
{
    return scratch(call, count, item_size, true);
}

static struct result *result_at(graft_call *call, int output)
{
    return graft_node_output(call->node, output) ? &call->results[output] : NULL;
}

void graft_call_set_type(graft_call *call, int output, const graft_type *type)
{
    struct result *result = result_at(call, output);
    if (result && type) {
        result->type = type;
        result->items = NULL;
    }
}

void graft_call_set_shape(graft_call *call, int output, graft_dtype dtype, int rank, const graft_dim *dims)
{
    const struct result *result = result_at(call, output);
    if (!result)
        return;
    for (int axis = 0; dims && axis < MIN(rank, GRAFT_MAX_RANK); axis++)
        if (dims[axis].size < 0)
            graft_call_fail(call, "axis %d of its result would have the size %" G_GINT64_FORMAT, axis, dims[axis].size);
    if (!call->failure)
        graft_call_set_type(
            call, output,
            graft_type_tensor(node_model(call->node), dtype ? dtype : graft_type_dtype(result->type), rank, dims));
}

void graft_call_set_items(graft_call *call, int output, const graft_dim *items, int64_t count)
{
    struct result *result = result_at(call, output);
    int64_t shape[GRAFT_MAX_RANK];
    if (!result || count > GRAFT_MAX_ITEMS || count < 0 || type_static_shape(result->type, shape) != count)
        return;
    graft_dim *copy = scratch(call, count, sizeof *copy, false);
    if (copy && count)
        memcpy(copy, items, (size_t)count * sizeof *copy);
    result->items = copy;
}

void graft_call_mark_step(graft_call *call, int input)
{
    if (input >= 0 && input < MOST_STEP_INPUTS)
        call->step_inputs |= 1U << input;
}

void graft_call_mark_random(graft_call *call)
{
    call->random = true;
}

void graft_call_set_tensor(graft_call *call, int output, const graft_tensor *tensor)
{
    struct result *result = result_at(call, output);
    if (!result || !tensor)
        return;
    graft_tensor *previous = result->tensor;
    result->tensor = graft_tensor_retain(tensor);
    g_clear_pointer(&previous, graft_tensor_release);
    if (graft_tensor_kind(tensor) == GRAFT_KIND_TENSOR)
        result->type = type_of_tensor(node_model(call->node), tensor);
}

const void *graft_call_input(graft_call *call, int input, graft_dtype as)
{
    const graft_tensor *tensor = graft_value_known(graft_node_input(call->node, input));
    if (!tensor || call->failure)
        return NULL;
    int64_t count = graft_tensor_count(tensor);
    if (graft_tensor_dtype(tensor) == as && tensor_memory(tensor))
        return graft_call_charge(call, (double)count * (double)graft_dtype_size(as)) ? tensor_memory(tensor) : NULL;
    void *buffer = scratch(call, count, graft_dtype_size(as), false);
    if (buffer && !tensor_read_all(tensor, node_model(call->node), as, buffer))
        graft_call_fail(call, "input %d, of type %s, cannot be read as %s", input,
                        graft_type_text(graft_value_type(graft_node_input(call->node, input))), graft_dtype_name(as));
    return call->failure ? NULL : buffer;
}

int64_t type_static_shape(const graft_type *type, int64_t shape[GRAFT_MAX_RANK])
{
    int rank = graft_type_kind(type) == GRAFT_KIND_TENSOR ? graft_type_rank(type) : -1;
    for (int axis = 0; axis < rank; axis++) {
        if (graft_type_dims(type)[axis].expr)
            return -1;
        shape[axis] = graft_type_dims(type)[axis].size;
    }
    return rank < 0 ? -1 : shape_count((graft_ints){shape, rank});
}

static int64_t output_count(graft_call *call, int output, int64_t shape[GRAFT_MAX_RANK])
{
    int64_t count = type_static_shape(call->results[output].type, shape);
    call->is_uncovered |= count < 0 && !call->failure;
    if (count < 0)
        graft_call_fail(call, "output %d would be %s, which is unknown or too large", output,
                        graft_type_text(call->results[output].type));
    return count;
}

graft_ints graft_call_shape(graft_call *call, int output)
{
    int64_t *shape = result_at(call, output) ? scratch(call, GRAFT_MAX_RANK, sizeof *shape, false) : NULL;
    if (!shape || output_count(call, output, shape) < 0)
        return (graft_ints){0};
    return (graft_ints){shape, graft_type_rank(call->results[output].type)};
}

void graft_call_range(const graft_call *call, int64_t *first, int64_t *count)
{
    int64_t shape[GRAFT_MAX_RANK];
    *first = call->first;
    *count = call->count >= 0 ? call->count : MAX(type_static_shape(call->results[0].type, shape), 0);
}

void *graft_call_output(graft_call *call, int output, graft_dtype as)
{
    struct result *result = result_at(call, output);
    int64_t shape[GRAFT_MAX_RANK];
    if (!result || call->failure)
        return NULL;
    if (result->buffer && result->buffer_dtype != as)
        graft_call_fail(call, "its kernel asks for output %d in two types", output);
    else if (!result->buffer && call->target && as == graft_type_dtype(result->type))
        result->buffer = call->target;
    else if (!result->buffer)
        result->buffer = allocate(call, call->count >= 0 ? call->count : output_count(call, output, shape),
                                  graft_dtype_size(as), 0, call->count < 0);
    result->buffer_dtype = as;
    return call->failure ? NULL : result->buffer;
}

static graft_tensor *tensor_of_items(const struct result *result, graft_ints shape, int64_t count)
{
    int64_t numbers[GRAFT_MAX_ITEMS];
    for (int64_t i = 0; i < count; i++) {
        if (result->items[i].expr)
            return NULL;
        numbers[i] = result->items[i].size;
    }
    return graft_tensor_new(graft_type_dtype(result->type), shape, GRAFT_INT64, numbers);
}

/* A kernel gives strings by reference, so it can repeat a long one at no cost until they are copied. */
static void charge_for_strings(graft_call *call, const graft_string *strings, int64_t count)
{
    double bytes = 0;
    for (int64_t i = 0; i < count; i++)
        bytes += (double)strings[i].size;
    graft_call_charge(call, bytes);
}

graft_tensor *call_take_tensor(graft_call *call, int output)
{
    struct result *result = &call->results[output];
    if (result->tensor || (!result->buffer && !result->items && !call->evaluation))
        return g_steal_pointer(&result->tensor);
    int64_t extents[GRAFT_MAX_RANK], count = output_count(call, output, extents);
    graft_ints shape = {extents, graft_type_rank(result->type)};
    graft_dtype dtype = graft_type_dtype(result->type);
    if (result->buffer && result->buffer_dtype == GRAFT_STRING)
        charge_for_strings(call, result->buffer, count);
    if (call->failure)
        return NULL;
    if (!result->buffer && result->items)
        return tensor_of_items(result, shape, count);
    graft_tensor *tensor = NULL;
    if (!count)
        tensor = graft_tensor_new(dtype, shape, dtype, extents);
    else if (result->buffer && result->buffer_dtype == dtype && dtype != GRAFT_STRING)
        tensor = tensor_new_adopting(dtype, shape, g_steal_pointer(&result->buffer));
    else if (result->buffer)
        tensor = graft_tensor_new(dtype, shape, result->buffer_dtype, result->buffer);
    return tensor;
}
