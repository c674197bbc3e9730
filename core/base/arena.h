/* Memory that is handed out piecemeal and freed at once. A zeroed struct is an empty arena. */
#ifndef GRAFT_CORE_ARENA_H
#define GRAFT_CORE_ARENA_H

#include <graft/base.h>
#include <stdarg.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t grown;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size);
/* A NUL follows the copy. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* A copy of the text, or NULL for NULL. */
char *arena_text(struct arena *arena, const char *text);
/* The formatted text, in the arena. */
char *arena_printf(struct arena *arena, const char *format, ...) GRAFT_PRINTF(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) GRAFT_PRINTF(2, 0);
/* Frees all that was handed out, and leaves the arena empty. */
void arena_clear(struct arena *arena);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc((arena), sizeof(type) * (size_t)(count)))

#endif
