/* RNN, GRU and LSTM. */
#include "plugins/ops/common/product.h"
#include "plugins/ops/common/reals.h"
#include "plugins/ops/onnx/onnx.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_FUNCTIONS = 3 };

typedef enum function_kind {
    RELU,
    TANH,
    SIGMOID,
    AFFINE,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    SCALED_TANH,
    HARD_SIGMOID,
    ELU,
    SOFTSIGN,
    SOFTPLUS,
} function_kind;

typedef struct function {
    function_kind kind;
    double parameters[2];
} function;

/* A default is NAN where there is none that runtimes agree on. */
static const struct {
    const char *name;
    int parameter_count;
    double defaults[2];
} known_functions[] = {
    [RELU] = {"Relu", 0, {0}},
    [TANH] = {"Tanh", 0, {0}},
    [SIGMOID] = {"Sigmoid", 0, {0}},
    [AFFINE] = {"Affine", 2, {NAN, NAN}},
    [LEAKY_RELU] = {"LeakyRelu", 1, {0.01F}},
    [THRESHOLDED_RELU] = {"ThresholdedRelu", 1, {NAN}},
    [SCALED_TANH] = {"ScaledTanh", 2, {NAN, NAN}},
    [HARD_SIGMOID] = {"HardSigmoid", 2, {0.2F, 0.5}},
    [ELU] = {"Elu", 1, {1}},
    [SOFTSIGN] = {"Softsign", 0, {0}},
    [SOFTPLUS] = {"Softplus", 0, {0}},
};

static double apply(const function *f, double x)
{
    double alpha = f->parameters[0], beta = f->parameters[1];
    switch (f->kind) {
    case RELU:
        return x < 0 ? 0 : x;
    case TANH:
        return tanh(x);
    case SIGMOID:
        return 1 / (1 + exp(-x));
    case AFFINE:
        return alpha * x + beta;
    case LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case THRESHOLDED_RELU:
        return x > alpha ? x : 0;
    case SCALED_TANH:
        return alpha * tanh(beta * x);
    case HARD_SIGMOID:
        return CLAMP(alpha * x + beta, 0, 1);
    case ELU:
        return x < 0 ? alpha * expm1(x) : x;
    case SOFTSIGN:
        return x / (1 + fabs(x));
    default:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    }
}

/* One direction of a layer, at work on one sequence. */
typedef struct cell {
    int64_t hidden;
    double clip;
    bool resets_late, couples_gates;
    graft_call *call;
    const function *functions;
    const double *recurrence, *recurrence_bias, *peepholes; /* the first is transposed: [hidden, gates * hidden] */
    int64_t row;                                            /* gates * hidden */
    double *h, *c, *spare;
} cell;

typedef struct cell_kind {
    int gates, function_count;
    function_kind functions[MOST_FUNCTIONS];
    /* `sums` comes with the input's share of each gate. */
    void (*step)(const cell *s, double *sums);
} cell_kind;

static double activate(const cell *s, int function, double x)
{
    return apply(&s->functions[function], CLAMP(x, -s->clip, s->clip));
}

/* Adds a state's share of `count` gates from `gate` on. */
static void add_recurrence(const cell *s, const double *state, int gate, int count, double *sums)
{
    for (int64_t i = 0; i < count * s->hidden; i++)
        sums[i] += s->recurrence_bias[gate * s->hidden + i];
    add_product(s->call, (product_size){1, count * s->hidden, s->hidden}, (matrix){double_factors(state), 0, 1},
                (matrix){double_factors(s->recurrence + gate * s->hidden), s->row, 1}, sums, 0);
}

static void step_rnn(const cell *s, double *sums)
{
    add_recurrence(s, s->h, 0, 1, sums);
    for (int64_t i = 0; i < s->hidden; i++)
        s->h[i] = activate(s, 0, sums[i]);
}

static void step_gru(const cell *s, double *sums)
{
    double *update = sums, *reset = update + s->hidden, *fresh = reset + s->hidden;
    add_recurrence(s, s->h, 0, 2, sums);
    for (int64_t i = 0; i < 2 * s->hidden; i++)
        sums[i] = activate(s, 0, sums[i]);
    for (int64_t i = 0; i < s->hidden; i++)
        s->spare[i] = s->resets_late ? 0 : reset[i] * s->h[i];
    add_recurrence(s, s->resets_late ? s->h : s->spare, 2, 1, s->resets_late ? s->spare : fresh);
    for (int64_t i = 0; i < s->hidden; i++) {
        double candidate = activate(s, 1, fresh[i] + (s->resets_late ? reset[i] * s->spare[i] : 0));
        s->h[i] = (1 - update[i]) * candidate + update[i] * s->h[i];
    }
}

static double lstm_gate(const cell *s, const double *sums, int gate, int64_t i)
{
    int64_t at = gate * s->hidden + i;
    return activate(s, 0, sums[at] + (s->peepholes ? s->peepholes[at] * s->c[i] : 0));
}

static void step_lstm(const cell *s, double *sums)
{
    enum { INPUT, OUTPUT, FORGET, FRESH };
    add_recurrence(s, s->h, 0, 4, sums);
    for (int64_t i = 0; i < s->hidden; i++) {
        double input = lstm_gate(s, sums, INPUT, i);
        double forget = s->couples_gates ? 1 - input : lstm_gate(s, sums, FORGET, i);
        s->c[i] = forget * s->c[i] + input * activate(s, 1, sums[FRESH * s->hidden + i]);
        s->h[i] = lstm_gate(s, sums, OUTPUT, i) * apply(&s->functions[2], s->c[i]);
    }
}

static const cell_kind rnn = {1, 1, {TANH}, step_rnn}, gru = {3, 2, {SIGMOID, TANH}, step_gru},
                       lstm = {4, 3, {SIGMOID, TANH, TANH}, step_lstm};

/* The kind's own activations, once for each direction. */
static bool is_cell_default(const cell_kind *kind, const graft_node *node, const char *name, const graft_attr *value)
{
    int count = kind->function_count * (strcmp(graft_node_string(node, "direction"), "bidirectional") == 0 ? 2 : 1);
    if (strcmp(name, "activations") != 0 || graft_attr_count(value) != count)
        return false;
    for (int i = 0; i < count; i++) {
        const char *usual = known_functions[kind->functions[i % kind->function_count]].name;
        if (strcmp(graft_attr_string(value, i).data, usual) != 0)
            return false;
    }
    return true;
}

static bool is_rnn_default(const graft_node *node, const char *name, const graft_attr *value)
{
    return is_cell_default(&rnn, node, name, value);
}

static bool is_gru_default(const graft_node *node, const char *name, const graft_attr *value)
{
    return is_cell_default(&gru, node, name, value);
}

static bool is_lstm_default(const graft_node *node, const char *name, const graft_attr *value)
{
    return is_cell_default(&lstm, node, name, value);
}

static int read_direction(graft_call *call)
{
    return kit_chosen_attribute(call, "direction", "forward|reverse|bidirectional");
}

static void infer_recurrent(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const cell_kind *kind = graft_call_data(call);
    int batch_first = graft_node_int(node, "layout") != 0;
    graft_dim steps = kit_input_dim(call, X, batch_first), batch = kit_input_dim(call, X, !batch_first);
    graft_dim directions = graft_dim_of(read_direction(call) == BIDIRECTIONAL ? 2 : 1);
    graft_dim hidden = graft_node_has(node, "hidden_size") ? graft_dim_of(kit_positive_attribute(call, "hidden_size"))
                                                           : kit_input_dim(call, R, 2);
    graft_dim row = graft_dim_mul(hidden, graft_dim_of(kind->gates));
    graft_dim state[] = {batch_first ? batch : directions, batch_first ? directions : batch, hidden};
    kit_expect_rank(call, X, 3, 3);
    kit_expect_shape(call, W, KIT_DIMS(directions, row, kit_input_dim(call, X, 2)));
    kit_expect_shape(call, R, KIT_DIMS(directions, row, hidden));
    kit_expect_shape(call, BIAS, KIT_DIMS(directions, graft_dim_add(row, row)));
    kit_expect_shape(call, LENGTHS, 1, &batch);
    kit_expect_shape(call, INITIAL_H, 3, state);
    kit_expect_shape(call, INITIAL_C, 3, state);
    kit_expect_shape(call, PEEPHOLES, KIT_DIMS(directions, graft_dim_sub(row, hidden)));
    graft_call_set_shape(call, 0, GRAFT_UNTYPED,
                         KIT_DIMS(batch_first ? batch : steps, batch_first ? steps : directions, state[1], hidden));
    graft_call_set_shape(call, 1, GRAFT_UNTYPED, 3, state);
    graft_call_set_shape(call, 2, GRAFT_UNTYPED, 3, state);
}

static function_kind find_function(graft_call *call, const char *name)
{
    for (size_t kind = 0; kind < G_N_ELEMENTS(known_functions); kind++)
        if (g_ascii_strcasecmp(name, known_functions[kind].name) == 0)
            return (function_kind)kind;
    graft_call_fail(call, "the kernel does not cover the activation \"%s\"", name);
    return TANH;
}

/* Each function that has an alpha or a beta takes the next one from that list. */
static void read_functions(graft_call *call, int count, function *functions)
{
    const graft_node *node = graft_call_node(call);
    const cell_kind *kind = graft_call_data(call);
    const graft_attr *names = graft_node_attr(node, "activations");
    graft_floats lists[] = {graft_node_floats(node, "activation_alpha"), graft_node_floats(node, "activation_beta")};
    int64_t used[2] = {0}, named = graft_attr_count(names);
    if (named > 0 && named < count) {
        graft_call_fail(call, "it has %" PRId64 " activations, not %d", named, count);
        return;
    }
    for (int i = 0; i < count; i++) {
        function *f = &functions[i];
        f->kind =
            named ? find_function(call, graft_attr_string(names, i).data) : kind->functions[i % kind->function_count];
        for (int p = 0; p < known_functions[f->kind].parameter_count; p++) {
            f->parameters[p] =
                used[p] < lists[p].count ? lists[p].items[used[p]++] : known_functions[f->kind].defaults[p];
            if (isnan(f->parameters[p]))
                graft_call_fail(call, "the activation %s lacks its alpha or beta", known_functions[f->kind].name);
        }
    }
}

typedef struct layer {
    const cell_kind *kind;
    int64_t steps, batch, directions;
    bool batch_first;
    const int64_t *lengths;
    double *sums; /* a row for each row of X */
    double *y, *h, *c;
} layer;

static void run_sequence(const layer *l, cell s, int64_t direction, bool is_reversed, int64_t item)
{
    int64_t state = l->batch_first ? item * l->directions + direction : direction * l->batch + item;
    int64_t length = l->lengths ? l->lengths[item] : l->steps;
    s.h = l->h + state * s.hidden;
    s.c = l->c + state * s.hidden;
    for (int64_t i = 0; i < length && graft_call_charge(s.call, (double)s.row * CALL_WORK); i++) {
        int64_t t = is_reversed ? length - 1 - i : i, row = l->batch_first ? item * l->steps + t : t * l->batch + item;
        l->kind->step(&s, l->sums + row * s.row);
        int64_t out = l->batch_first ? row * l->directions + direction : t * l->directions * l->batch + state;
        if (l->y)
            memcpy(l->y + out * s.hidden, s.h, s.hidden * sizeof(double));
    }
    /* The specification is silent here; this is what ONNX Runtime gives. */
    for (int64_t i = 0; length == 0 && i < s.hidden; i++) {
        s.h[i] = 0;
        s.c[i] = 0;
    }
}

static void run_direction(graft_call *call, const layer *l, cell s, int64_t direction)
{
    int64_t width = kit_input_shape(call, X).items[2], rows = l->steps * l->batch;
    const double *x = real_input(call, X), *w = real_input(call, W), *r = real_input(call, R);
    const double *peepholes = real_input(call, PEEPHOLES);
    const double *bias = spread_input(call, BIAS, KIT_INTS(l->directions, 2 * s.row), -1);
    double *transposed = scratch_tensor(call, KIT_INTS(s.hidden, s.row));
    s.spare = scratch_tensor(call, KIT_INTS(s.hidden));
    if (graft_call_failed(call))
        return;
    bias += direction * 2 * s.row;
    for (int64_t i = 0; i < s.row * s.hidden; i++)
        transposed[i % s.hidden * s.row + i / s.hidden] = r[direction * s.row * s.hidden + i];
    s.recurrence = transposed;
    s.recurrence_bias = bias + s.row;
    s.peepholes = peepholes ? peepholes + direction * 3 * s.hidden : NULL;
    s.functions += direction * l->kind->function_count;
    for (int64_t i = 0; i < rows; i++)
        memcpy(l->sums + i * s.row, bias, s.row * sizeof(double));
    add_product(call, (product_size){rows, s.row, width}, (matrix){double_factors(x), width, 1},
                (matrix){double_factors(w + direction * s.row * width), 1, width}, l->sums, s.row);
    for (int64_t item = 0; item < l->batch; item++)
        run_sequence(l, s, direction, direction == 1 || read_direction(call) == REVERSE, item);
}

static void compute_recurrent(graft_call *call)
{
    const graft_node *node = graft_call_node(call);
    const int64_t *x_shape = kit_input_shape(call, X).items, *r_shape = kit_input_shape(call, R).items;
    bool batch_first = graft_node_int(node, "layout") != 0;
    function functions[2 * MOST_FUNCTIONS] = {0};
    cell s = {.call = call,
              .hidden = r_shape[2],
              .row = r_shape[1],
              .clip = graft_node_has(node, "clip") ? graft_node_float(node, "clip") : INFINITY,
              .resets_late = graft_node_int(node, "linear_before_reset") != 0,
              .couples_gates = graft_node_int(node, "input_forget") != 0,
              .functions = functions};
    layer l = {.kind = graft_call_data(call),
               .steps = x_shape[batch_first],
               .batch = x_shape[!batch_first],
               .directions = r_shape[0],
               .batch_first = batch_first,
               .lengths = graft_call_input(call, LENGTHS, GRAFT_INT64)};
    read_functions(call, (int)l.directions * l.kind->function_count, functions);
    if (s.hidden == 0 || x_shape[2] == 0 || !(s.clip > 0))
        graft_call_fail(call, "the hidden size, the input size and clip must be positive");
    for (int64_t i = 0; l.lengths && i < l.batch; i++)
        if (l.lengths[i] < 0 || l.lengths[i] > l.steps)
            graft_call_fail(call, "a sequence length is outside 0 to %" PRId64, l.steps);
    for (int64_t i = 0; l.lengths && i < l.batch; i++)
        if (l.lengths[i] == 0)
            graft_call_dispute(call, "the last state of a sequence of length 0 is not specified");
    if (l.kind == &lstm && graft_node_has(node, "clip"))
        graft_call_dispute(call, "runtimes differ on whether clip applies to the cell state");
    graft_ints state = KIT_INTS(batch_first ? l.batch : l.directions, batch_first ? l.directions : l.batch, s.hidden);
    l.h = spread_input(call, INITIAL_H, state, -1);
    l.c = spread_input(call, INITIAL_C, state, -1);
    l.sums = scratch_tensor(call, KIT_INTS(l.steps, l.batch, s.row));
    l.y = real_output(call, 0);
    for (int64_t direction = 0; direction < l.directions && !graft_call_failed(call); direction++)
        run_direction(call, &l, s, direction);
    store_output(call, 1, l.h);
    store_output(call, 2, l.c);
}

static graft_dim count_recurrent(graft_call *call)
{
    return count_steps(call, W);
}

// clang-format off
FAMILY(recurrent,
    OP(RNN,  0, infer_recurrent, compute_recurrent, &rnn,  .is_default = is_rnn_default,
       .count_multiply_adds = count_recurrent),
    OP(GRU,  0, infer_recurrent, compute_recurrent, &gru,  .is_default = is_gru_default,
       .count_multiply_adds = count_recurrent),
    OP(LSTM, 0, infer_recurrent, compute_recurrent, &lstm, .is_default = is_lstm_default,
       .count_multiply_adds = count_recurrent));
// clang-format on
