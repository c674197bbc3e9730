/* Choosing the blocks of an overview. The model starts as one block, and the largest is opened again and again, for as
 * long as the picture would fit a screen. */
#include "tools/draw/blocks.h"

#include "tools/common/captions.h"

/* A frame's title takes half a row, and an input or an output half a column. */
enum { MOST_ROWS = 18, MOST_COLUMNS = 3, MOST_ARROWS = 80, MOST_END_GROUPS = 4 };
/* Each trial goes over all steps, so their number is limited. */
enum { MOST_PARTS = 24, MOST_TRIALS = 300 };
/* To open a block that is less of the model would show more detail there than anywhere else. */
static const double LEAST_SHARE = 0.08;

struct search {
    const struct steps *steps;
    struct outline *outline;
    guint size, layers; /* of the model */
    int trials;
};

/* Many inputs or outputs are grouped by their names without numbers, and the last group takes all that remain. */
static void add_ends(GPtrArray *blocks, const GPtrArray *ends)
{
    guint start = blocks->len;
    for (guint i = 0; i < ends->len; i++) {
        struct step *step = ends->pdata[i];
        const char *own = graft_value_name(step->end);
        g_autofree char *name = ends->len > MOST_END_GROUPS ? without_numbers(own) : g_strdup(own);
        guint group = start;
        while (group < blocks->len && !g_str_equal(((struct block *)blocks->pdata[group])->first, name))
            group++;
        if (group == blocks->len && group < start + MOST_END_GROUPS)
            g_ptr_array_add(blocks, block_new(name));
        step->block = blocks->pdata[MIN(group, blocks->len - 1)];
        step->block->is_final = true;
        block_add(step->block, step);
        g_free(step->block->last);
        step->block->last = g_steal_pointer(&name);
    }
}

static void put_steps(const struct block *block, struct block *place)
{
    for (guint i = 0; i < block->steps->len; i++) {
        struct step *step = block->steps->pdata[i];
        step->block = place;
        step->twin = NULL;
    }
}

/* Copies are matched from their ends, since the first often starts with work that the others share. */
static void find_twins(const struct frame *frame)
{
    const struct block *repeat = frame->repeat;
    guint period = block_period(repeat);
    for (guint i = period, copy = 1; i < repeat->steps->len; i++) {
        copy += i == g_array_index(repeat->copies, guint, copy);
        struct step *step = repeat->steps->pdata[i];
        step->twin = repeat->steps->pdata[period - MIN(period, g_array_index(repeat->copies, guint, copy) - i)];
        step->frame = frame;
    }
}

/* Sets `repeat` to the outermost frame in which a twin stands for the step. */
static const struct block *block_of(const struct step *step, const struct frame **repeat)
{
    while (step->twin || !step->block) {
        if (step->twin && !*repeat)
            *repeat = step->frame;
        step = step->twin ? step->twin : step->owner;
    }
    return step->block;
}

static bool lies_in(const struct block *block, const struct frame *frame)
{
    for (const struct frame *around = block->frame; around; around = around->parent)
        if (around == frame)
            return true;
    return false;
}

/* Those between the copies of a repeat go without saying. Returns the number of the others. */
static int find_arrows(const struct search *search)
{
    struct outline *outline = search->outline;
    for (guint i = 0; i < outline->blocks->len; i++)
        ((struct block *)outline->blocks->pdata[i])->index = (int)i;
    memset(outline->arrows, 0, sizeof outline->arrows);
    int count = 0;
    for (guint i = 0; i < search->steps->all->len; i++) {
        const struct step *step = search->steps->all->pdata[i];
        for (guint k = 0; step->host == step && k < step->sources->len; k++) {
            const struct step *source = step->sources->pdata[k];
            if (source->host != source)
                continue;
            const struct frame *from_repeat = NULL, *to_repeat = NULL;
            const struct block *from = block_of(source, &from_repeat), *to = block_of(step, &to_repeat);
            if (from == to || lies_in(from, to_repeat) || lies_in(to, from_repeat))
                continue;
            count += !outline->arrows[from->index][to->index];
            outline->arrows[from->index][to->index] = true;
        }
    }
    return count;
}

/* Puts the blocks in rows much as Graphviz will. */
static bool fits(struct search *search)
{
    const struct outline *outline = search->outline;
    int count = (int)outline->blocks->len, rows[MOST_BOXES] = {0}, halves[MOST_BOXES] = {0};
    search->trials++;
    if (count > MOST_BOXES || find_arrows(search) > MOST_ARROWS)
        return false;
    for (int to = 0; to < count; to++)
        for (int from = 0; from < to; from++)
            rows[to] = MAX(rows[to], outline->arrows[from][to] ? rows[from] + 1 : 0);
    for (int from = count - 1; from >= 0; from--) {
        int first_reader = count;
        for (int to = from + 1; to < count; to++)
            first_reader = MIN(first_reader, outline->arrows[from][to] ? rows[to] : count);
        if (rows[from] == 0 && first_reader < count)
            rows[from] = first_reader - 1;
        const struct step *step = ((const struct block *)outline->blocks->pdata[from])->steps->pdata[0];
        halves[rows[from]] += step->node ? 2 : 1;
        if (halves[rows[from]] > 2 * MOST_COLUMNS || 2 * rows[from] + (int)outline->frames->len >= 2 * MOST_ROWS)
            return false;
    }
    return true;
}

static struct frame *add_frame(struct outline *outline, const struct block *block, const graft_graph *body)
{
    struct frame *frame = g_new(struct frame, 1);
    *frame = (struct frame){.parent = block->frame, .body = body};
    g_ptr_array_add(outline->frames, frame);
    return frame;
}

static void free_frame(void *frame)
{
    block_free(((struct frame *)frame)->repeat);
    g_free(frame);
}

/* Puts the parts into the outline before `index`, and keeps them there if it fits. */
static bool try_parts(struct search *search, guint index, GPtrArray *parts)
{
    GPtrArray *blocks = search->outline->blocks;
    for (guint i = 0; i < parts->len; i++) {
        put_steps(parts->pdata[i], parts->pdata[i]);
        g_ptr_array_insert(blocks, (int)(index + i), parts->pdata[i]);
    }
    if (fits(search)) {
        g_ptr_array_set_free_func(parts, NULL);
        return true;
    }
    for (guint i = 0; i < parts->len; i++)
        put_steps(g_ptr_array_steal_index(blocks, index), NULL);
    return false;
}

static struct block *block_of_steps(const GPtrArray *steps, const struct frame *frame)
{
    struct block *block = block_new("");
    for (guint i = 0; i < steps->len; i++)
        block_add(block, steps->pdata[i]);
    block->frame = frame;
    return block;
}

/* The step keeps its box, below its bodies. */
static void open_bodies(struct search *search, struct block *block, guint index)
{
    const struct step *step = block->steps->pdata[0];
    guint frames = search->outline->frames->len;
    g_autoptr(GPtrArray) parts = block_list_new();
    for (guint i = 0; i < step->bodies->len; i++) {
        const GPtrArray *steps = step->bodies->pdata[i];
        if (steps->len)
            g_ptr_array_add(
                parts, block_of_steps(steps, add_frame(search->outline, block, graft_node_body(step->node, (int)i))));
    }
    if (!try_parts(search, index, parts))
        g_ptr_array_set_size(search->outline->frames, (int)frames);
}

/* Takes as many of its parts as fit. */
static void open_block(struct search *search, struct block *block, guint index)
{
    struct outline *outline = search->outline;
    g_autoptr(GPtrArray) parts = block_split(block);
    if (parts->len == 1 && !((struct block *)parts->pdata[0])->copies->len)
        return;
    struct frame *frame = block->copies->len ? add_frame(outline, block, NULL) : NULL;
    if (frame) {
        frame->repeat = block;
        frame->prefix = block_prefix(block);
        find_twins(frame);
    }
    g_ptr_array_steal_index(outline->blocks, index);
    guint count = MIN(parts->len, MOST_PARTS);
    do {
        merge_blocks(parts, count);
        for (guint i = 0; i < parts->len; i++)
            ((struct block *)parts->pdata[i])->frame = frame ? frame : block->frame;
        if (try_parts(search, index, parts)) {
            block_free(frame ? NULL : block);
            return;
        }
    } while (--count > 1);
    g_ptr_array_insert(outline->blocks, (int)index, block);
    put_steps(block, block);
    if (frame)
        g_free(g_ptr_array_steal_index(outline->frames, outline->frames->len - 1));
}

/* How much of the model's steps and layers the block stands for, with the repeats that it lies in. */
static double share_of(const struct search *search, const struct block *block)
{
    double share = (double)block->size / search->size;
    if (search->layers)
        share = (share + (double)block->layers / search->layers) / 2;
    for (const struct frame *frame = block->frame; frame; frame = frame->parent)
        share *= frame->repeat ? frame->repeat->copies->len : 1;
    return share;
}

/* A single layer stays whole, unless it is most of the model. Returns false if no block is left to open. */
static bool open_largest(struct search *search)
{
    const GPtrArray *blocks = search->outline->blocks;
    guint index = blocks->len;
    double largest = LEAST_SHARE;
    for (guint i = 0; i < blocks->len; i++) {
        const struct block *block = blocks->pdata[i];
        guint copies = MAX(block->copies->len, 1);
        if (block->is_final || block->size == copies || (block->layers <= copies && 2 * block->size <= search->size))
            continue;
        if (share_of(search, block) > largest) {
            index = i;
            largest = share_of(search, block);
        }
    }
    if (index == blocks->len)
        return false;
    struct block *block = blocks->pdata[index];
    block->is_final = true;
    if (block->steps->len == 1)
        open_bodies(search, block, index);
    else
        open_block(search, block, index);
    return true;
}

struct outline *outline_new(const struct steps *steps)
{
    struct outline *outline = g_new(struct outline, 1);
    outline->blocks = block_list_new();
    outline->frames = g_ptr_array_new_with_free_func(free_frame);
    struct block *model = block_of_steps(steps->shown, NULL);
    struct search search = {steps, outline, model->size, model->layers, 0};
    put_steps(model, model);
    add_ends(outline->blocks, steps->inputs);
    if (model->size)
        g_ptr_array_add(outline->blocks, model);
    else
        block_free(model);
    add_ends(outline->blocks, steps->outputs);
    while (search.trials < MOST_TRIALS && open_largest(&search))
        continue;
    find_arrows(&search);
    return outline;
}

void outline_free(struct outline *outline)
{
    g_ptr_array_unref(outline->blocks);
    g_ptr_array_unref(outline->frames);
    g_free(outline);
}
