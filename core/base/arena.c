#include "core/base/arena.h"
#include "core/base/pages.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

enum { SMALLEST_BLOCK = 1 << 10, LARGEST_SMALL_BLOCK = 128 << 10, HUGE_BLOCK = 2 * HUGE_PAGE };

struct arena_block {
    struct arena_block *next;
    bool is_huge;
};

static char *link_block(struct arena *arena, struct arena_block *block, bool is_huge)
{
    *block = (struct arena_block){arena->blocks, is_huge};
    arena->blocks = block;
    return (char *)(block + 1);
}

static char *add_block(struct arena *arena, size_t size)
{
    return link_block(arena, g_malloc0(sizeof(struct arena_block) + size), false);
}

static size_t small_block_size(const struct arena *arena)
{
    return CLAMP(arena->grown, SMALLEST_BLOCK, LARGEST_SMALL_BLOCK);
}

static void grow(struct arena *arena)
{
    struct arena_block *huge = arena->grown >= HUGE_BLOCK ? pages_new(HUGE_BLOCK) : NULL;
    arena->left = huge ? HUGE_BLOCK - sizeof *huge : small_block_size(arena);
    arena->next = huge ? link_block(arena, huge, true) : add_block(arena, arena->left);
    arena->grown += arena->left;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (MAX(size, 1) + 7) & ~(size_t)7;
    if (size > arena->left && size > small_block_size(arena) / 2)
        return add_block(arena, size);
    if (size > arena->left)
        grow(arena);
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return arena_text(arena, text);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_clear(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        if (block->is_huge)
            pages_free(block, HUGE_BLOCK);
        else
            g_free(block);
    }
    *arena = (struct arena){0};
}
