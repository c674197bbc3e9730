/* The changes between two models, by kind. Nodes that went or came together make one change, and changes of the same
 * ops are of one kind. */
#include "tools/common/captions.h"
#include "tools/common/json.h"
#include "tools/draw/blocks.h"
#include "tools/draw/overview.h"

/* Each takes up to two boxes, and one is left for the rest. */
enum { MOST_KINDS = (MOST_BOXES - 1) / 2 };
enum { BEFORE, AFTER };

struct kind {
    char *texts[2]; /* what went and what came, each or NULL. With `how`, just what has changed */
    char *how;
    const char *example;
    guint count;
};

struct tally {
    const struct changes *changes;
    GPtrArray *kinds;
    GHashTable *by_text;
    GHashTable *leaders; /* from each node that went or came to another of its change, or to itself */
    GPtrArray *nodes[2]; /* those, in their order */
};

static void free_kind(void *data)
{
    struct kind *kind = data;
    g_free(kind->texts[BEFORE]);
    g_free(kind->texts[AFTER]);
    g_free(kind->how);
    g_free(kind);
}

/* Each text may be NULL. */
static void count_kind(struct tally *tally, const char *before, const char *after, const char *how, const char *example)
{
    g_autofree char *key = g_strjoin("\n", before ? before : "", after ? after : "", how, NULL);
    struct kind *kind = g_hash_table_lookup(tally->by_text, key);
    if (!kind) {
        kind = g_new(struct kind, 1);
        *kind = (struct kind){{g_strdup(before), g_strdup(after)}, g_strdup(how), example, 0};
        g_ptr_array_add(tally->kinds, kind);
        g_hash_table_insert(tally->by_text, g_steal_pointer(&key), kind);
    }
    kind->count++;
}

/* "input 1 was float[64]" and "input 1 has other values" are one kind. */
static void count_notes(struct tally *tally, const graft_node *node)
{
    char **notes = g_hash_table_lookup(tally->changes->notes, node);
    g_autoptr(GString) how = g_string_new("other ");
    for (char **note = notes; note && *note; note++) {
        const char *end = g_str_has_suffix(*note, " has other values") ? g_strrstr(*note, " has ") : strstr(*note, " was ");
        g_string_append_len(g_string_append(how, note == notes ? "" : ", "), *note, end - *note);
    }
    if (notes)
        count_kind(tally, NULL, graft_node_op(node), how->str, name_to_show(node));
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

/* Work on shapes and constants runs through a whole model, and would tie all changes together. It is counted by node. */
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
            const char *origin = g_hash_table_lookup(origins, node);
            bool is_paired = is_constant_node(node) || g_hash_table_contains(tally->changes->counterparts, node);
            if (is_paired && origin && g_hash_table_contains(tally->changes->notes, node)) {
                count_kind(tally, NULL, origin, "other inputs or attributes", name_to_show(node));
            } else if (is_paired) {
                count_notes(tally, node);
            } else if (origin) {
                count_kind(tally, side == BEFORE ? origin : NULL, side == AFTER ? origin : NULL, NULL, name_to_show(node));
            } else {
                g_hash_table_insert(tally->leaders, (void *)node, (void *)node);
                g_ptr_array_add(tally->nodes[side], (void *)node);
            }
        }
    }
}

/* A node that came belongs with one that went if it gives a value of the same name, or to the same reader. */
static void join_nodes(const struct tally *tally, const graft_model *model)
{
    g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);
    for (int side = BEFORE; side <= AFTER; side++) {
        for (guint i = 0; i < tally->nodes[side]->len; i++) {
            const graft_node *node = tally->nodes[side]->pdata[i];
            for (int k = 0; k < graft_node_input_count(node); k++)
                join(tally, node, graft_value_producer(graft_node_input(node, k)));
            const char *name = graft_value_name(graft_node_output(node, 0));
            if (side == BEFORE && *name && !graft_function_domain(graft_node_graph(node)))
                g_hash_table_insert(gone, (char *)name, (void *)node);
            else if (side == AFTER)
                join(tally, node, g_hash_table_lookup(gone, name));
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
        g_autofree char *before = gone->len ? caption_of_ops(gone) : NULL, *after = come->len ? caption_of_ops(come) : NULL;
        count_kind(tally, before, after, NULL, example);
    }
}

static void count_header(struct tally *tally, const json_t *differences)
{
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        g_autofree char *what = without_numbers(text_at(difference, "what"));
        bool was = *text_at(difference, "a"), is = *text_at(difference, "b");
        count_kind(tally, was && !is ? what : NULL, is || !was ? what : NULL, was == is ? "changed" : NULL, "");
    }
}

static int most_first(const void *a, const void *b)
{
    return (int)(*(struct kind *const *)b)->count - (int)(*(struct kind *const *)a)->count;
}

static void draw_kind(struct drawing *drawing, struct cluster *cluster, const struct kind *kind)
{
    g_autofree char *count = g_strdup_printf("×%u", kind->count);
    struct vertex *gone = NULL;
    for (int side = BEFORE; side <= AFTER; side++) {
        if (!kind->texts[side])
            continue;
        struct vertex *vertex = drawing_add_vertex(drawing, cluster, gone ? "" : count);
        vertex->is_node = true;
        vertex->mark = side == BEFORE ? MARK_REMOVED : MARK_ADDED;
        if (kind->how)
            vertex->mark = MARK_CHANGED;
        g_ptr_array_add(vertex->lines, g_strjoin(": ", kind->texts[side], kind->how, NULL));
        if (gone)
            drawing_add_edge(gone, vertex);
        else if (*kind->example)
            g_ptr_array_add(vertex->lines, g_strconcat(kind->count > 1 ? "such as " : "", kind->example, NULL));
        gone = vertex;
    }
}

struct drawing *draw_kinds_of_change(const graft_model *model, const struct changes *changes)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new_with_free_func(free_kind);
    g_autoptr(GPtrArray) gone = g_ptr_array_new(), come = g_ptr_array_new();
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);
    struct tally tally = {changes, kinds, by_text, leaders, {gone, come}};
    sort_nodes(&tally, changes->earlier, BEFORE);
    sort_nodes(&tally, model, AFTER);
    join_nodes(&tally, model);
    count_changes(&tally);
    count_header(&tally, json_object_get(changes->report, "model"));
    g_ptr_array_sort(kinds, most_first);

    struct drawing *drawing = drawing_new_empty(changes);
    drawing->form = FORM_TABLE;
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
    return drawing;
}
