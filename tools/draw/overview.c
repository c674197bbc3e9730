/* From an outline to a drawing: what each block is called, holds and costs. */
#include "tools/draw/overview.h"

#include "tools/common/captions.h"
#include "tools/common/costs.h"
#include "tools/common/json.h"
#include "tools/draw/blocks.h"

#include <graft/model.h>
#include <graft/op.h>

enum { LONGEST_TYPE = 32, LONGEST_AXIS_NAME = 15 };

/* A module's name within the repeat that is drawn around it, without the numbers that tell calls apart. */
static char *short_name(const char *name, const struct frame *frame)
{
    const char *own = frame && frame->prefix ? ((struct step *)frame->repeat->steps->pdata[0])->module : NULL;
    if (own && strncmp(name, own, frame->prefix) == 0)
        name += frame->prefix + (name[frame->prefix] != '\0');
    GString *text = g_string_new(NULL);
    while (*name) {
        if (*name == '\1' && g_ascii_isdigit(name[1]))
            name += 1 + strspn(name + 1, "0123456789");
        else
            g_string_append_c(text, *name++);
    }
    return g_string_free(text, false);
}

/* "encoder/layer.0 … 11 ×12". It may be empty. */
static char *title_of(const struct block *block)
{
    const struct step *step = block->steps->pdata[0];
    g_autofree char *module = g_strndup(step->module, block_prefix(block));
    g_autofree char *first = short_name(*block->first ? block->first : module, block->frame);
    g_autofree char *last = short_name(*block->last ? block->last : module, block->frame);
    GString *title = g_string_new(first);
    size_t shared = 0;
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        shared = strchr("/.", first[i]) ? i + 1 : shared;
    if (!g_str_equal(first, last))
        g_string_append_printf(title, " … %s", last + shared);
    guint copies = step->end ? block->steps->len : block->copies->len;
    if (copies > 1)
        g_string_append_printf(title, "%s×%u", title->len ? "  " : "", copies);
    return g_string_free(title, false);
}

/* The ops of one copy: the layers first, and last those that only move or convert data. */
static char *ops_of(const struct block *block)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    for (int rank = 0; rank < 3; rank++) {
        for (guint i = 0; i < block_period(block); i++) {
            const struct step *step = block->steps->pdata[i];
            bool is_minor = graft_node_has_trait(step->node, GRAFT_OP_MOVES_DATA) ||
                            graft_node_has_trait(step->node, GRAFT_OP_QUANTIZATION);
            if (rank == (step->layers ? 0 : 1 + is_minor))
                g_ptr_array_add(nodes, (void *)step->node);
        }
    }
    return caption_of_ops(nodes);
}

/* Adds the nodes to the list of parts for find_costs. */
static void add_part(GPtrArray *parts, const struct block *block)
{
    GPtrArray *nodes = g_ptr_array_new();
    for (guint i = 0; block && i < block->steps->len; i++) {
        const struct step *step = block->steps->pdata[i];
        if (step->node)
            g_ptr_array_add(nodes, (void *)step->node);
        for (guint k = 0; k < step->hidden->len; k++)
            g_ptr_array_add(nodes, (void *)((struct step *)step->hidden->pdata[k])->node);
    }
    g_ptr_array_add(nodes, NULL);
    g_ptr_array_add(parts, g_ptr_array_free(nodes, false));
}

/* The parts are the blocks, and then the frames. */
static json_t *costs_of(const graft_model *model, const struct outline *outline)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < outline->blocks->len; i++)
        add_part(parts, outline->blocks->pdata[i]);
    for (guint i = 0; i < outline->frames->len; i++)
        add_part(parts, ((struct frame *)outline->frames->pdata[i])->repeat);
    g_ptr_array_add(parts, NULL);
    return find_costs(model, (const graft_node *const *const *)parts->pdata);
}

/* Adds the costs that are not 0. */
static void add_costs(GPtrArray *lines, const json_t *costs, const struct block *block)
{
    const char *scope = block && block->copies->len ? "in all: " : "";
    for (enum cost cost = 0; cost < COSTS; cost++) {
        g_autofree char *text = cost_text(costs, cost);
        if (!text || g_str_equal(text, "0") || g_str_equal(text, "0 B"))
            continue;
        g_ptr_array_add(lines, g_strconcat(scope, cost_name(cost), " ", text, NULL));
        scope = "";
    }
}

static bool reads_removed_node(const struct changes *changes, const graft_node *earlier)
{
    for (int i = 0; i < graft_node_input_count(earlier); i++) {
        const graft_node *source = graft_value_producer(graft_node_input(earlier, i));
        if (source && !is_constant_node(source) && !g_hash_table_contains(changes->counterparts, source))
            return true;
    }
    return false;
}

/* Adds 1 for each of the step's nodes to the count of its mark. */
static void count_marks(const struct changes *changes, const struct step *step, guint *counts)
{
    const void *part = step->node ? (const void *)step->written : step->end;
    const void *earlier = g_hash_table_lookup(changes->counterparts, part);
    if (step->node && !earlier)
        counts[MARK_ADDED]++;
    else if (g_hash_table_contains(changes->notes, part) || (step->node && reads_removed_node(changes, earlier)))
        counts[MARK_CHANGED]++;
    else
        counts[MARK_NONE]++;
    for (guint i = 0; i < step->hidden->len; i++)
        count_marks(changes, step->hidden->pdata[i], counts);
    for (guint i = 0; i < step->bodies->len; i++) {
        const GPtrArray *body = step->bodies->pdata[i];
        for (guint k = 0; k < body->len; k++)
            count_marks(changes, body->pdata[k], counts);
    }
}

static enum mark mark_of(const struct changes *changes, const struct block *block)
{
    guint counts[MARK_REMOVED] = {0};
    for (guint i = 0; changes && i < block->steps->len; i++)
        count_marks(changes, block->steps->pdata[i], counts);
    if (!counts[MARK_ADDED] && !counts[MARK_CHANGED])
        return MARK_NONE;
    return counts[MARK_NONE] || counts[MARK_CHANGED] ? MARK_CHANGED : MARK_ADDED;
}

static void describe_ends(struct vertex *vertex, const struct block *block)
{
    const struct step *first = block->steps->pdata[0];
    const char *type = type_to_show(first->end);
    for (guint i = 1; i < block->steps->len; i++)
        if (!g_str_equal(type, type_to_show(((struct step *)block->steps->pdata[i])->end)))
            type = "of several types";
    g_ptr_array_add(vertex->lines, g_strdup(""));
    g_ptr_array_add(vertex->lines, g_strdup(type));
}

static struct vertex *draw_block(struct drawing *drawing, struct cluster *cluster, const struct block *block,
                                 const json_t *costs)
{
    const struct step *last = block->steps->pdata[block->steps->len - 1];
    g_autofree char *title =
        last->end && block->steps->len == 1 ? g_strdup(graft_value_name(last->end)) : title_of(block);
    struct vertex *vertex = drawing_add_vertex(drawing, cluster, title);
    if (last->end) {
        describe_ends(vertex, block);
        return vertex;
    }
    vertex->is_node = true;
    g_ptr_array_add(vertex->lines, ops_of(block));
    add_costs(vertex->lines, costs, block);
    const graft_type *type = graft_value_type(graft_node_output(last->node, 0));
    if (graft_type_rank(type) >= 0 && strlen(graft_type_text(type)) <= LONGEST_TYPE &&
        !strpbrk(graft_type_text(type), "?("))
        g_ptr_array_add(vertex->lines, g_strconcat("-> ", graft_type_text(type), NULL));
    return vertex;
}

static char *caption_of_frame(const struct frame *frame, const json_t *costs)
{
    if (frame->body) {
        g_autofree char *body = caption_of_graph(frame->body);
        return g_strconcat(body, ", for one run", NULL);
    }
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(lines, title_of(frame->repeat));
    add_costs(lines, costs, frame->repeat);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv(BETWEEN_FACTS, (char **)lines->pdata);
}

/* Returns whether the text, which may be NULL, had the name. */
static bool replace_in(char **text, const char *name, const char *letter)
{
    if (!*text || !strstr(*text, name))
        return false;
    GString *replaced = g_string_new(*text);
    g_string_replace(replaced, name, letter, 0);
    g_free(*text);
    *text = g_string_free(replaced, false);
    return true;
}

static bool replace_in_lines(GPtrArray *lines, guint first, const char *name, const char *letter)
{
    bool is_found = false;
    for (guint i = first; i < lines->len; i++)
        is_found |= replace_in((char **)&lines->pdata[i], name, letter);
    return is_found;
}

static int longest_first(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

/* Formulas in names such as "past_decoder_sequence_length" would not fit, so those get a letter and a legend. */
static void abbreviate_axes(struct drawing *drawing, const GPtrArray *inputs)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < inputs->len; i++) {
        const graft_value *input = ((const struct step *)inputs->pdata[i])->end;
        for (int axis = 0; axis < graft_value_rank(input); axis++) {
            const char *name = graft_dim_text(graft_value_dim(input, axis));
            if (name && strlen(name) > LONGEST_AXIS_NAME)
                g_ptr_array_add(names, (char *)name);
        }
    }
    g_ptr_array_sort(names, longest_first);
    g_autoptr(GString) legend = g_string_new(NULL);
    static const char *const letters[] = {"α", "β", "γ", "δ"};
    for (guint i = 0, used = 0; i < names->len && used < G_N_ELEMENTS(letters); i++) {
        const char *name = names->pdata[i];
        bool is_found = replace_in_lines(drawing->heading, 0, name, letters[used]);
        for (guint k = 0; k < drawing->clusters->len; k++)
            is_found |= replace_in(&((struct cluster *)drawing->clusters->pdata[k])->title, name, letters[used]);
        for (guint k = 0; k < drawing->vertices->len; k++)
            is_found |= replace_in_lines(((struct vertex *)drawing->vertices->pdata[k])->lines, 2, name, letters[used]);
        if (is_found)
            g_string_append_printf(legend, "%s%s = %s", legend->len ? ", " : "", letters[used++], name);
    }
    if (legend->len)
        g_ptr_array_add(drawing->heading, g_strdup(legend->str));
}

struct drawing *draw_overview(const graft_model *model, const struct changes *changes)
{
    struct steps *steps = steps_new(model);
    struct outline *outline = outline_new(steps);
    json_auto_t *costs = costs_of(model, outline);
    const json_t *parts = json_object_get(costs, "parts");
    struct drawing *drawing = drawing_new_empty(changes);
    drawing->is_overview = true;
    add_costs(drawing->heading, costs, NULL);

    g_autoptr(GHashTable) clusters = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(clusters, NULL, drawing_add_cluster(drawing, NULL, NULL));
    for (guint i = 0; i < outline->frames->len; i++) {
        const struct frame *frame = outline->frames->pdata[i];
        struct cluster *cluster =
            drawing_add_cluster(drawing, frame->parent ? g_hash_table_lookup(clusters, frame->parent) : NULL,
                                caption_of_frame(frame, json_array_get(parts, outline->blocks->len + i)));
        cluster->mark = frame->repeat ? mark_of(changes, frame->repeat) : MARK_NONE;
        g_hash_table_insert(clusters, (void *)frame, cluster);
    }
    for (guint i = 0; i < outline->blocks->len; i++) {
        const struct block *block = outline->blocks->pdata[i];
        struct cluster *cluster = g_hash_table_lookup(clusters, block->frame);
        draw_block(drawing, cluster, block, json_array_get(parts, i))->mark = mark_of(changes, block);
    }
    for (guint from = 0; from < outline->blocks->len; from++)
        for (guint to = 0; to < outline->blocks->len; to++)
            if (outline->arrows[from][to])
                drawing_add_edge(drawing->vertices->pdata[from], drawing->vertices->pdata[to])->leads_back = to < from;
    abbreviate_axes(drawing, steps->inputs);
    outline_free(outline);
    steps_free(steps);
    return drawing;
}
