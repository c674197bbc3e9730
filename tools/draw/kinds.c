/* The changes between two models, by kind. Nodes that went or came together make one change, and changes of the same
 * ops are of one kind. */
#include "tools/common/captions.h"
#include "tools/common/json.h"
#include "tools/draw/overview.h"
#include "tools/draw/steps.h"

/* With a box for the rest, they fill three columns. */
enum { ROWS = 18, MOST_KINDS = 3 * ROWS - 1 };
enum { BEFORE, AFTER };

struct kind {
    enum mark mark;
    char *subject, *detail; /* such as the ops that went, and those that came for them */
    const char *example;
    guint count;
};

struct tally {
    const struct changes *changes;
    GPtrArray *kinds;
    GHashTable *by_text;
    GHashTable *leaders;   /* from each node that went or came to another of its change, or to itself */
    GPtrArray *nodes[2];   /* those, in their order */
    GHashTable *values[2]; /* the results of all nodes, by name */
};

static void free_kind(void *data)
{
    struct kind *kind = data;
    g_free(kind->subject);
    g_free(kind->detail);
    g_free(kind);
}

static void count_kind(struct tally *tally, enum mark mark, const char *subject, const char *detail,
                       const char *example)
{
    g_autofree char *key = g_strdup_printf("%d %s\n%s", mark, subject, detail);
    struct kind *kind = g_hash_table_lookup(tally->by_text, key);
    if (!kind) {
        kind = g_new(struct kind, 1);
        *kind = (struct kind){mark, g_strdup(subject), g_strdup(detail), example, 0};
        g_ptr_array_add(tally->kinds, kind);
        g_hash_table_insert(tally->by_text, g_steal_pointer(&key), kind);
    }
    kind->count++;
}

static bool is_unpaired(const struct tally *tally, const graft_node *node)
{
    return node && !is_constant_node(node) && !g_hash_table_contains(tally->changes->counterparts, node);
}

/* An input whose source went or came is a part of that change. */
static bool follows_from_another(const struct tally *tally, const graft_node *node, const char *note)
{
    if (!g_str_has_prefix(note, "input "))
        return false;
    int input = (int)strtol(note + strlen("input "), NULL, 10);
    const graft_node *earlier = g_hash_table_lookup(tally->changes->counterparts, node);
    return is_unpaired(tally, graft_value_producer(graft_node_input(node, input))) ||
           is_unpaired(tally, graft_value_producer(graft_node_input(earlier, input)));
}

/* "input 1 was float[64]" and "input 1 has other values" are one kind. */
static void count_notes(struct tally *tally, const graft_node *node, const char *subject)
{
    g_autoptr(GString) parts = g_string_new(NULL);
    for (char **note = g_hash_table_lookup(tally->changes->notes, node); note && *note; note++) {
        const char *end = strstr(*note, " was ") ? strstr(*note, " was ") : strstr(*note, " has ");
        if (!follows_from_another(tally, node, *note))
            g_string_append_len(g_string_append(parts, parts->len ? ", " : "in "), *note, end ? end - *note : -1);
    }
    if (parts->len)
        count_kind(tally, MARK_CHANGED, subject, parts->str, name_to_show(node));
}

static const void *leader_of(const struct tally *tally, const void *node)
{
    for (const void *next; (next = g_hash_table_lookup(tally->leaders, node)) != node; node = next) {
        next = g_hash_table_lookup(tally->leaders, next);
        g_hash_table_insert(tally->leaders, (void *)node, (void *)next);
    }
    return node;
}

static void join(const struct tally *tally, const graft_node *a, const graft_node *b)
{
    if (g_hash_table_contains(tally->leaders, a) && g_hash_table_contains(tally->leaders, b))
        g_hash_table_insert(tally->leaders, (void *)leader_of(tally, a), (void *)leader_of(tally, b));
}

/* Work on shapes and constants runs through a whole model, and would tie all changes together. It is counted by node.
 */
static void sort_nodes(struct tally *tally, const graft_model *model, int side)
{
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    struct steps *steps = steps_new(model);
    for (guint i = 0; i < steps->all->len; i++) {
        const struct step *step = steps->all->pdata[i];
        if (step->origin != FROM_DATA)
            g_hash_table_insert(origins, (void *)step->written,
                                step->origin == FROM_SHAPES ? "shape arithmetic" : "arithmetic on constants");
    }
    steps_free(steps);
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            for (int i = 0; i < graft_node_output_count(node); i++)
                if (graft_node_output(node, i))
                    g_hash_table_insert(tally->values[side], (char *)graft_value_name(graft_node_output(node, i)),
                                        (void *)graft_node_output(node, i));
            const char *origin = g_hash_table_lookup(origins, node);
            if (!is_unpaired(tally, node)) {
                count_notes(tally, node, origin ? origin : graft_node_type(node));
            } else if (origin) {
                count_kind(tally, side == BEFORE ? MARK_REMOVED : MARK_ADDED, origin, "", name_to_show(node));
            } else {
                g_hash_table_insert(tally->leaders, (void *)node, (void *)node);
                g_ptr_array_add(tally->nodes[side], (void *)node);
            }
        }
    }
}

/* The value of that name in the other model, if it lies in the same graph there. */
static const graft_value *namesake_of(const struct tally *tally, int side, const graft_value *value)
{
    const graft_value *other = g_hash_table_lookup(tally->values[!side], graft_value_name(value));
    const void *graph = g_hash_table_lookup(tally->changes->counterparts, graft_value_graph(value));
    return graft_value_graph(other) == graph ? other : NULL;
}

/* A change ends at the values that both models have. A node that came belongs with one that went if it gives such a
 * value in its place, or gives to the same reader. */
static void join_nodes(const struct tally *tally, const graft_model *model)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        for (guint i = 0; i < tally->nodes[side]->len; i++) {
            const graft_node *node = tally->nodes[side]->pdata[i];
            for (int k = 0; k < graft_node_input_count(node); k++)
                if (!namesake_of(tally, side, graft_node_input(node, k)))
                    join(tally, node, graft_value_producer(graft_node_input(node, k)));
            join(tally, node, graft_value_producer(namesake_of(tally, side, graft_node_output(node, 0))));
        }
    }
    for (const graft_graph *graph = NULL; (graph = graft_model_next_graph(model, graph));) {
        for (const graft_node *node = graft_graph_first_node(graph); node; node = graft_node_next(node)) {
            const graft_node *earlier = g_hash_table_lookup(tally->changes->counterparts, node);
            for (int i = 0; i < graft_node_input_count(earlier); i++)
                join(tally, graft_value_producer(graft_node_input(node, i)),
                     graft_value_producer(graft_node_input(earlier, i)));
        }
    }
}

static int by_op(const void *a, const void *b)
{
    return strcmp(graft_node_op(*(const graft_node *const *)a), graft_node_op(*(const graft_node *const *)b));
}

static enum mark mark_between(bool was, bool is)
{
    if (was == is)
        return MARK_CHANGED;
    return was ? MARK_REMOVED : MARK_ADDED;
}

static void count_changes(struct tally *tally)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref); /* two for each */
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (int side = BEFORE; side <= AFTER; side++) {
        for (guint i = 0; i < tally->nodes[side]->len; i++) {
            void *node = tally->nodes[side]->pdata[i], *leader = (void *)leader_of(tally, node);
            if (!g_hash_table_contains(places, leader)) {
                g_hash_table_insert(places, leader, GUINT_TO_POINTER(lists->len));
                g_ptr_array_add(lists, g_ptr_array_new());
                g_ptr_array_add(lists, g_ptr_array_new());
            }
            g_ptr_array_add(lists->pdata[GPOINTER_TO_UINT(g_hash_table_lookup(places, leader)) + side], node);
        }
    }
    for (guint i = 0; i < lists->len; i += 2) {
        GPtrArray *gone = lists->pdata[i], *come = lists->pdata[i + 1];
        const char *example = name_to_show((gone->len ? gone : come)->pdata[0]);
        g_ptr_array_sort(gone, by_op);
        g_ptr_array_sort(come, by_op);
        g_autofree char *before = caption_of_ops(gone), *after = caption_of_ops(come);
        g_autofree char *detail = gone->len && come->len ? g_strconcat("to ", after, NULL) : g_strdup("");
        count_kind(tally, mark_between(gone->len, come->len), gone->len ? before : after, detail, example);
    }
}

static void count_header(struct tally *tally, const json_t *differences)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        g_autofree char *what = without_numbers(text_at(difference, "what"));
        count_kind(tally, mark_between(*text_at(difference, "a"), *text_at(difference, "b")), what, "", "");
    }
}

static int most_first(const void *a, const void *b)
{
    return (int)(*(struct kind *const *)b)->count - (int)(*(struct kind *const *)a)->count;
}

static void draw_kind(struct drawing *drawing, struct cluster *cluster, const struct kind *kind)
{
    static const char *const verbs[] = {[MARK_ADDED] = "added", [MARK_CHANGED] = "changed", [MARK_REMOVED] = "removed"};
    g_autofree char *title = g_strdup_printf("×%u %s", kind->count, verbs[kind->mark]);
    struct vertex *vertex = drawing_add_vertex(drawing, cluster, title);
    vertex->is_node = true;
    vertex->mark = kind->mark;
    g_ptr_array_add(vertex->lines, g_strdup(kind->subject));
    if (*kind->detail)
        g_ptr_array_add(vertex->lines, g_strdup(kind->detail));
    if (*kind->example)
        g_ptr_array_add(vertex->lines, g_strconcat(kind->count > 1 ? "such as " : "at ", kind->example, NULL));
}

struct drawing *draw_kinds_of_change(const graft_model *model, const struct changes *changes)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new_with_free_func(free_kind);
    g_autoptr(GPtrArray) gone = g_ptr_array_new(), come = g_ptr_array_new();
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) old_values = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) new_values = g_hash_table_new(g_str_hash, g_str_equal);
    struct tally tally = {changes, kinds, by_text, leaders, {gone, come}, {old_values, new_values}};
    sort_nodes(&tally, changes->earlier, BEFORE);
    sort_nodes(&tally, model, AFTER);
    join_nodes(&tally, model);
    count_changes(&tally);
    count_header(&tally, json_object_get(changes->report, "model"));
    g_ptr_array_sort(kinds, most_first);

    struct drawing *drawing = drawing_new_empty(changes);
    drawing->is_overview = true;
    struct cluster *cluster = drawing_add_cluster(drawing, NULL, NULL);
    guint others = 0;
    for (guint i = 0; i < kinds->len; i++) {
        if (i < MOST_KINDS)
            draw_kind(drawing, cluster, kinds->pdata[i]);
        else
            others += ((struct kind *)kinds->pdata[i])->count;
    }
    g_autofree char *rest = g_strdup_printf("%u more changes, of %u kinds", others, kinds->len - MOST_KINDS);
    if (others)
        drawing_add_vertex(drawing, cluster, rest)->is_node = true;
    for (guint i = 1; i < drawing->vertices->len; i++)
        if (i % ROWS)
            drawing_add_edge(drawing->vertices->pdata[i - 1], drawing->vertices->pdata[i])->is_invisible = true;
    return drawing;
}
