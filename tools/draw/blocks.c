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

/* Each run of steps that lie in no further module is a part too, without a name. Unless the parts are to be `whole`, so
 * is each run of a module's steps. */
static GPtrArray *list_modules(const GPtrArray *steps, size_t prefix, bool whole)
{
    GPtrArray *modules = block_list_new();
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    struct block *part = NULL;
    for (guint i = 0; i < steps->len; i++) {
        const char *module = step_at(steps, i)->module;
        g_autofree char *name = g_strndup(module, module[prefix] ? prefix + 1 + strcspn(module + prefix + 1, "/.") : 0);
        if (!part || !g_str_equal(name, part->first))
            part = *name && whole ? g_hash_table_lookup(named, name) : NULL;
        if (!part) {
            part = block_new(name);
            g_ptr_array_add(modules, part);
            g_hash_table_insert(named, part->first, part);
        }
        block_add(part, steps->pdata[i]);
    }
    g_ptr_array_sort(modules, by_last_step);
    return modules;
}

/* Adds `change` to the readers of the other parts that this one reads. Lists those that are left with none. */
static void count_readers(const struct block *part, GHashTable *parts, int change, GPtrArray *unread)
{
    for (guint i = 0; i < part->steps->len; i++) {
        const GPtrArray *sources = step_at(part->steps, i)->sources;
        for (guint k = 0; k < sources->len; k++) {
            struct block *source = g_hash_table_lookup(parts, sources->pdata[k]);
            if (source && source != part && !(source->readers += change))
                g_ptr_array_add(unread, source);
        }
    }
}

/* Whether parts read each other, as they do where a model calls its modules in turn, again and again. */
static bool have_cycle(const GPtrArray *parts)
{
    g_autoptr(GHashTable) by_step = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < parts->len; i++) {
        const GPtrArray *steps = ((const struct block *)parts->pdata[i])->steps;
        for (guint k = 0; k < steps->len; k++)
            g_hash_table_insert(by_step, steps->pdata[k], parts->pdata[i]);
    }
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    for (guint i = 0; i < parts->len; i++)
        count_readers(parts->pdata[i], by_step, 1, unread);
    for (guint i = 0; i < parts->len; i++)
        if (!((const struct block *)parts->pdata[i])->readers)
            g_ptr_array_add(unread, parts->pdata[i]);
    for (guint i = 0; i < unread->len; i++)
        count_readers(unread->pdata[i], by_step, -1, unread);
    return unread->len < parts->len;
}

static GPtrArray *split_by_module(const GPtrArray *steps, size_t prefix)
{
    g_autoptr(GPtrArray) modules = list_modules(steps, prefix, true);
    if (have_cycle(modules)) {
        g_ptr_array_unref(modules);
        modules = list_modules(steps, prefix, false);
    }
    GPtrArray *parts = block_list_new();
    struct block *part = NULL;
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

static guint hash_letters(const char *name)
{
    guint hash = 0;
    for (; *name; name++)
        hash = g_ascii_isalpha(*name) ? (hash ^ (guchar)*name) * 16777619U : hash;
    return hash;
}

static int width_before(const struct block *block)
{
    return step_at(block->steps, 0)->width;
}

/* Exporters and passes leave the first and the last copy a little different, so copies need only have the same layers,
 * in any order. A single layer says too little for that, and so does a run of like ones: those must have the same ops
 * around them too. Modules must have the same names, but for their numbers. */
struct likeness {
    guint loose, strict;
    guint loose_before, strict_before; /* their sums over all earlier parts */
};

struct repeat {
    guint start, period, copies;
    bool is_strict;
};

static guint hash_copy(const struct likeness *hashes, struct repeat repeat, guint copy)
{
    const struct likeness *first = &hashes[repeat.start + copy * repeat.period], *end = first + repeat.period;
    return repeat.is_strict ? end->strict_before - first->strict_before : end->loose_before - first->loose_before;
}

static struct repeat repeat_at(const GPtrArray *parts, const struct likeness *hashes, guint start, guint period,
                               bool is_strict)
{
    struct repeat repeat = {start, period, 1, is_strict};
    while (start + (repeat.copies + 1) * period <= parts->len &&
           hash_copy(hashes, repeat, repeat.copies) == hash_copy(hashes, repeat, 0))
        repeat.copies++;
    return repeat;
}

/* The repeat from `start` on that covers most, moved on to a narrower place if it loses no copy by that. Two copies
 * that cannot be so moved cut across the model's own blocks, and agree by chance. */
static struct repeat find_repeat(const GPtrArray *parts, const struct likeness *hashes, guint start)
{
    const struct repeat none = {start, 1, 1, true};
    struct repeat best = none;
    bool are_alike = true, are_equal = true; /* the parts of a copy */
    for (guint period = 1; period <= LONGEST_PERIOD && start + period < parts->len; period++) {
        are_alike &= hashes[start + period - 1].loose == hashes[start].loose;
        are_equal &= hashes[start + period - 1].strict == hashes[start].strict;
        if (period > 1 && are_equal)
            continue;
        struct repeat repeat = repeat_at(parts, hashes, start, period, are_alike);
        if (repeat.copies > 1 && repeat.period * repeat.copies > best.period * best.copies)
            best = repeat;
    }
    int narrowest = G_MAXINT;
    for (guint offset = 1; offset < best.period; offset++) {
        struct repeat moved = repeat_at(parts, hashes, start + offset, best.period, best.is_strict);
        bool is_narrower = width_before(parts->pdata[moved.start]) < width_before(parts->pdata[best.start]);
        if (moved.copies + is_narrower > best.copies)
            best = moved;
        narrowest = MIN(narrowest, width_before(parts->pdata[moved.start]));
    }
    bool is_chance = best.copies == 2 && narrowest < width_before(parts->pdata[best.start]);
    return is_chance ? none : best;
}

static GPtrArray *fold_repeats(GPtrArray *parts, bool are_modules)
{
    g_autofree struct likeness *hashes = g_new0(struct likeness, parts->len + 1);
    for (guint i = 0; i < parts->len; i++) {
        const struct block *part = parts->pdata[i];
        guint hash = part->hash + (are_modules && part->layers ? hash_letters(part->first) : 0);
        hashes[i].strict = hash + (part->layers <= 1 ? hash_ops(part) : 0);
        hashes[i].loose = part->layers ? hash : hashes[i].strict;
        hashes[i + 1].loose_before = hashes[i].loose_before + hashes[i].loose;
        hashes[i + 1].strict_before = hashes[i].strict_before + hashes[i].strict;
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
        return fold_repeats(modules, true);
    g_autoptr(GPtrArray) layers = split_by_layer(steps, block->layers / MAX(block->copies->len, 1));
    g_autoptr(GPtrArray) folded = fold_repeats(layers, false);
    g_autoptr(GPtrArray) refolded =
        fold_repeats(folded, false); /* a layer with hundreds of experts is now short enough */
    return merge_wide_cuts(refolded);
}
