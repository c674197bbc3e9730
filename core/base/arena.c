#include "core/base/arena.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

enum { SMALLEST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 20 };

struct arena_block {
    struct arena_block *next;
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = g_malloc0(sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)(block + 1);
}

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (MAX(size, 1) + 7) & ~(size_t)7;
    if (size > arena->left) {
        size_t block_size = CLAMP(arena->grown, SMALLEST_BLOCK, LARGEST_BLOCK);
        if (size > block_size / 2)
            return add_block(arena, size);
        arena->next = add_block(arena, block_size);
        arena->left = block_size;
        arena->grown += block_size;
    }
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
        g_free(block);
    }
    *arena = (struct arena){0};
}
