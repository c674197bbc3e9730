/* Ops on strings, and ImageDecoder. Most depend on a locale, a regular expression dialect or a codec: no kernels. */
#include "plugins/ops/onnx/onnx.h"

#include <string.h>

static void compute_concat(graft_call *call)
{
    const graft_string *a = kit_read_broadcast(call, 0, GRAFT_STRING), *b = kit_read_broadcast(call, 1, GRAFT_STRING);
    graft_string *y = graft_call_output(call, 0, GRAFT_STRING);
    for (int64_t i = 0; !graft_call_failed(call) && i < kit_range_count(call); i++) {
        size_t size = a[i].size + b[i].size;
        char *joined = graft_call_scratch(call, (int64_t)size + 1, 1);
        if (!joined)
            return;
        memcpy(joined, a[i].data, a[i].size);
        memcpy(joined + a[i].size, b[i].data, b[i].size);
        y[i] = (graft_string){joined, size};
    }
}

/* Output 0 has the first `kept` axes of the input, and then one more. */
static void set_with_last_axis(graft_call *call, int kept, graft_dim last)
{
    graft_dim dims[GRAFT_MAX_RANK + 1];
    if (kept < 0)
        return;
    for (int axis = 0; axis < kept; axis++)
        dims[axis] = graft_value_dim(kit_input(call, 0), axis);
    dims[kept] = last;
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, kept + 1, dims);
}

static void infer_split(graft_call *call)
{
    set_with_last_axis(call, graft_value_rank(kit_input(call, 0)), graft_dim_unknown());
    kit_set_shape_like(call, 1, GRAFT_UNTYPED, kit_input(call, 0));
}

static void infer_normalizer(graft_call *call)
{
    set_with_last_axis(call, graft_value_rank(kit_input(call, 0)) - 1, graft_dim_unknown());
}

static void infer_tf_idf(graft_call *call)
{
    graft_ints indexes = graft_node_ints(graft_call_node(call), "ngram_indexes");
    int64_t highest = -1;
    for (int64_t i = 0; i < indexes.count; i++)
        highest = indexes.items[i] > highest ? indexes.items[i] : highest;
    set_with_last_axis(call, graft_value_rank(kit_input(call, 0)) - 1,
                       graft_dim_add(graft_dim_of(highest), graft_dim_of(1)));
}

static void infer_image(graft_call *call)
{
    bool grey = strcmp(graft_node_string(graft_call_node(call), "pixel_format"), "Grayscale") == 0;
    graft_dim dims[] = {graft_dim_unknown(), graft_dim_unknown(), graft_dim_of(grey ? 1 : 3)};
    graft_call_set_shape(call, 0, GRAFT_UNTYPED, 3, dims);
}

// clang-format off
FAMILY(text,
    OP(ImageDecoder,     0,                    infer_image),
    OP(RegexFullMatch,   GRAFT_OP_ELEMENTWISE, kit_infer_like_input),
    OP(StringConcat,     GRAFT_OP_ELEMENTWISE, kit_infer_broadcast, compute_concat),
    OP(StringNormalizer, 0,                    infer_normalizer),
    OP(StringSplit,      0,                    infer_split),
    OP(TfIdfVectorizer,  0,                    infer_tf_idf));
