/* Splitting a block: into its modules, or else into its layers, and then finding what repeats among those. */
#include "tools/draw/blocks.h"

/* A module of fewer steps and no layer, such as an activation, is not worth a box of its own. */
enum { FEW_STEPS = 24, LONGEST_PERIOD = 256 };

struct block *block_new(const char *name)
{
    struct block *block = g_new(struct block, 1);
    *block = (struct block){.steps = g_ptr_array_new(),
                            .copies = g_array_new(false, false, sizeof(guint)),
                            .first = g_strdup(name),
                            .last = g_strdup(name)};
    return block;
}

void block_free(void *data)
{
    struct block *block = data;
    if (!block)
        return;
    g_ptr_array_unref(block->steps);
    g_array_unref(block->copies);
    g_free(block->first);
    g_free(block->last);
    g_free(block);
}

GPtrArray *block_list_new(void)
{
    return g_ptr_array_new_with_free_func(block_free);
}

void block_add(struct block *block, struct step *step)
{
    g_ptr_array_add(block->steps, step);
    block->size += step->size;
    block->layers += step->layers;
    block->hash += step->hash;
}

guint block_period(const struct block *block)
{
    return block->copies->len ? g_array_index(block->copies, guint, 0) : block->steps->len;
}

static void extend_name(struct block *block, const char *first, const char *last)
{
    if (!*block->first) {
        g_free(block->first);
        block->first = g_strdup(first);
    }
    if (*last) {
        g_free(block->last);
        block->last = g_strdup(last);
    }
}

static void append_block(struct block *block, const struct block *next)
{
    for (guint i = 0; i < next->steps->len; i++)
        block_add(block, next->steps->pdata[i]);
    extend_name(block, next->first, next->last);
}

static struct step *step_at(const GPtrArray *steps, guint index)
{
    return steps->pdata[index];
}

static struct block *take(GPtrArray *blocks, guint index)
{
    return g_steal_pointer(&blocks->pdata[index]);
}

/* By modules */

static bool ends_name(char character)
{
    return !character || character == '/' || character == '.';
}

size_t block_prefix(const struct block *block)
{
    const char *first = step_at(block->steps, 0)->module;
    size_t length = strlen(first);
    for (guint i = 1; i < block_period(block); i++) {
        const char *module = step_at(block->steps, i)->module;
        size_t same = 0;
        while (same < length && module[same] == first[same])
            same++;
        while (same && !(ends_name(module[same]) && ends_name(first[same])))
            same--;
        length = same;
    }
    return length;
}

static int by_last_step(const void *a, const void *b)
{
    const GPtrArray *first = (*(struct block *const *)a)->steps, *second = (*(struct block *const *)b)->steps;
    return (int)step_at(first, first->len - 1)->order - (int)step_at(second, second->len - 1)->order;
}

/* Each run of steps that lie in no further module is a part too, without a name. */
static GPtrArray *split_by_module(const GPtrArray *steps, size_t prefix)
{
    g_autoptr(GPtrArray) modules = block_list_new();
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    struct block *part = NULL;
    for (guint i = 0; i < steps->len; i++) {
        const char *module = step_at(steps, i)->module;
        g_autofree char *name = g_strndup(module, module[prefix] ? prefix + 1 + strcspn(module + prefix + 1, "/.") : 0);
        if (*name || !part || *part->first)
            part = *name ? g_hash_table_lookup(named, name) : NULL;
        if (!part) {
            part = block_new(name);
            g_ptr_array_add(modules, part);
            g_hash_table_insert(named, part->first, part);
        }
        block_add(part, steps->pdata[i]);
    }
    g_ptr_array_sort(modules, by_last_step);

    GPtrArray *parts = block_list_new();
    for (guint i = 0; i < modules->len; i++) {
        const struct block *next = modules->pdata[i];
        if (i && !next->layers && part->layers <= 1 && part->size + next->size < FEW_STEPS) {
            append_block(part, next);
        } else {
            part = take(modules, i);
            g_ptr_array_add(parts, part);
        }
    }
    return parts;
}

/* By structure */

/* A layer takes what follows it up to the last place where the fewest results are live. */
static GPtrArray *split_by_layer(const GPtrArray *steps, guint layers)
{
    g_autofree bool *starts = g_new0(bool, steps->len + 1);
    for (guint i = 0, narrowest = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        if (!narrowest || step->width <= step_at(steps, narrowest)->width)
            narrowest = i;
        if (layers <= 1 || step->layers > 1) {
            starts[i] = true;
            starts[i + 1] = true;
        } else if (step->layers) {
            starts[narrowest] = true;
        }
        narrowest = step->layers ? 0 : narrowest;
    }
    GPtrArray *parts = block_list_new();
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        if (i == 0 || starts[i])
            g_ptr_array_add(parts, block_new(""));
        struct block *part = parts->pdata[parts->len - 1];
        block_add(part, steps->pdata[i]);
        if (*step->module || !strpbrk(step->weights, "/."))
            continue;
        /* Exporters that number their nodes still name the weights by module. */
        size_t suffix = g_str_has_suffix(step->weights, ".weight") ? strlen(".weight") : 0;
        g_autofree char *name = g_strndup(step->weights, strlen(step->weights) - suffix);
        extend_name(part, name, name);
    }
    return parts;
}

/* Repeats */

static guint hash_ops(const struct block *block)
{
    guint hash = 0;
    for (guint i = 0; i < block->steps->len; i++)
        hash += g_str_hash(graft_node_op(step_at(block->steps, i)->node)) * 2654435761U >> 3;
    return hash;
}

static int width_before(const struct block *block)
{
    return step_at(block->steps, 0)->width;
}

/* Exporters and passes leave the first and the last copy a little different, so copies need only have the same layers,
 * in any order. A single layer says too little for that, and must have the same ops around it too. */
struct likeness {
    guint before; /* the sum of the loose hashes of all earlier parts */
    guint loose, strict;
};

struct repeat {
    guint start, period, copies;
};

static guint hash_copy(const struct likeness *hashes, guint start, guint period)
{
    return period == 1 ? hashes[start].strict : hashes[start + period].before - hashes[start].before;
}

static struct repeat repeat_at(const GPtrArray *parts, const struct likeness *hashes, guint start, guint period)
{
    guint copies = 1;
    while (start + (copies + 1) * period <= parts->len &&
           hash_copy(hashes, start + copies * period, period) == hash_copy(hashes, start, period))
        copies++;
    return (struct repeat){start, period, copies};
}

/* The repeat from `start` on that covers most, moved on to a narrower place if it loses no copy by that. Two copies
 * that cannot be so moved cut across the model's own blocks, and agree by chance. */
static struct repeat find_repeat(const GPtrArray *parts, const struct likeness *hashes, guint start)
{
    struct repeat best = {start, 1, 1};
    bool is_uniform = true; /* a copy would only be a run of like parts */
    for (guint period = 1; period <= LONGEST_PERIOD && start + period < parts->len; period++) {
        is_uniform &= hashes[start + period - 1].loose == hashes[start].loose;
        if (period > 1 && is_uniform)
            continue;
        struct repeat repeat = repeat_at(parts, hashes, start, period);
        if (repeat.copies > 1 && repeat.period * repeat.copies > best.period * best.copies)
            best = repeat;
    }
    int narrowest = G_MAXINT;
    for (guint offset = 1; offset < best.period; offset++) {
        struct repeat moved = repeat_at(parts, hashes, start + offset, best.period);
        bool is_narrower = width_before(parts->pdata[moved.start]) < width_before(parts->pdata[best.start]);
        if (moved.copies + is_narrower > best.copies)
            best = moved;
        narrowest = MIN(narrowest, width_before(parts->pdata[moved.start]));
    }
    bool is_chance = best.copies == 2 && narrowest < width_before(parts->pdata[best.start]);
    return is_chance ? (struct repeat){start, 1, 1} : best;
}

static GPtrArray *fold_repeats(GPtrArray *parts)
{
    g_autofree struct likeness *hashes = g_new0(struct likeness, parts->len + 1);
    for (guint i = 0; i < parts->len; i++) {
        const struct block *part = parts->pdata[i];
        hashes[i].strict = part->hash + (part->layers <= 1 ? hash_ops(part) : 0);
        hashes[i].loose = part->layers ? part->hash : hashes[i].strict;
        hashes[i + 1].before = hashes[i].before + hashes[i].loose;
    }
    GPtrArray *folded = block_list_new();
    for (guint next = 0; next < parts->len;) {
        struct repeat repeat = find_repeat(parts, hashes, next);
        while (next < repeat.start + (repeat.copies == 1))
            g_ptr_array_add(folded, take(parts, next++));
        if (repeat.copies == 1)
            continue;
        struct block *block = block_new("");
        for (guint i = 1; i <= repeat.period * repeat.copies; i++) {
            append_block(block, parts->pdata[next++]);
            if (i % repeat.period == 0)
                g_array_append_val(block->copies, block->steps->len);
        }
        g_ptr_array_add(folded, block);
    }
    return folded;
}

/* Merging */

static void merge_into(struct block *block, struct block *next)
{
    append_block(block, next);
    g_array_set_size(block->copies, 0);
    block_free(next);
}

static double cost_of_merging(const struct block *block, const struct block *next)
{
    return ((double)block->size + next->size) / width_before(next) / width_before(next);
}

void merge_blocks(GPtrArray *blocks, guint count)
{
    /* Choosing pair by pair takes quadratic time, so a long list is first shortened by joining its small blocks. */
    guint total = 0, kept = 0;
    for (guint i = 0; i < blocks->len; i++)
        total += ((struct block *)blocks->pdata[i])->size;
    guint small = blocks->len > 8 * count ? total / (4 * count) : 0;
    for (guint i = 0; i < blocks->len; i++) {
        struct block *next = take(blocks, i), *previous = kept ? blocks->pdata[kept - 1] : NULL;
        if (previous && previous->size + next->size <= small)
            merge_into(previous, next);
        else
            blocks->pdata[kept++] = next;
    }
    g_ptr_array_set_size(blocks, (int)kept);

    while (blocks->len > count) {
        guint best = 1;
        for (guint i = 2; i < blocks->len; i++)
            if (cost_of_merging(blocks->pdata[i - 1], blocks->pdata[i]) <
                cost_of_merging(blocks->pdata[best - 1], blocks->pdata[best]))
                best = i;
        merge_into(blocks->pdata[best - 1], g_ptr_array_steal_index(blocks, best));
    }
}

static bool is_major_repeat(const struct block *block)
{
    return block->copies->len && (block->layers > block->copies->len || block->size >= FEW_STEPS);
}

/* Of the cuts between layers only the narrowest are kept, so that a residual block is whole before it is opened. */
static GPtrArray *merge_wide_cuts(GPtrArray *parts)
{
    int narrowest = G_MAXINT;
    for (guint i = 1; i < parts->len; i++)
        narrowest = MIN(narrowest, width_before(parts->pdata[i]));
    GPtrArray *merged = block_list_new();
    for (guint i = 0; i < parts->len; i++) {
        struct block *next = take(parts, i), *previous = i ? merged->pdata[merged->len - 1] : NULL;
        if (previous && width_before(next) > narrowest && !is_major_repeat(previous) && !is_major_repeat(next))
            merge_into(previous, next);
        else
            g_ptr_array_add(merged, next);
    }
    return merged;
}

static int by_order(const void *a, const void *b)
{
    return (int)(*(struct step *const *)a)->order - (int)(*(struct step *const *)b)->order;
}

GPtrArray *block_split(const struct block *block)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (guint i = 0; i < block_period(block); i++)
        g_ptr_array_add(steps, block->steps->pdata[i]);
    g_ptr_array_sort(steps, by_order);
    g_autoptr(GPtrArray) modules = split_by_module(steps, block_prefix(block));
    if (modules->len > 1)
        return fold_repeats(modules);
    g_autoptr(GPtrArray) layers = split_by_layer(steps, block->layers / MAX(block->copies->len, 1));
    g_autoptr(GPtrArray) folded = fold_repeats(layers);
    g_autoptr(GPtrArray) refolded = fold_repeats(folded); /* a layer with hundreds of experts is now short enough */
    return merge_wide_cuts(refolded);
}
