#include "core/host/io/extents.h"

#include "core/base/pages.h"
#include "core/base/tensor/tensor.h"
#include "core/host/io/file.h"
#include "core/ir/eval/recipe.h"

#include <errno.h>
#include <graft/parallel.h>
#include <sys/uio.h>

/* A chunk stays in the processor's cache between its read and its write. The page cache takes aligned ones as large
 * pages, at twice the speed of any others. */
enum { CHUNK_BYTES = 256 << 10, MOST_PARTS = 2 * (CHUNK_BYTES / SMALLEST_EXTENT + 2) + 1 };
/* Room around a part, so that it can start aligned, and hold the elements that its ends cut through. */
enum { PART_ALIGNMENT = 64, PART_SPARE = 2 * PART_ALIGNMENT };
/* A file takes writes from one thread at a time, so more would only wait, each with a slab in memory. */
enum { MOST_WRITERS = 4, BYTES_PER_WRITER = 1 << 20, MOST_SLAB_BYTES = 128 << 20 };

struct chunk {
    const struct extent *first;
    uint64_t start, end;
};

struct writing {
    int descriptor;
    const char *literals;
    const struct held_signals *signals;
    uint64_t end;
    size_t room; /* for the largest chunk */

    GMutex lock; /* for the rest */
    struct chunk next;
    int failure;
    const struct extent *unreadable;
};

static uint64_t end_of(const struct extent *extent)
{
    return extent->start + extent->size;
}

static uint64_t round_up(uint64_t number, uint64_t step)
{
    return (number + step - 1) / step * step;
}

static int write_parts(int descriptor, uint64_t offset, struct iovec *parts, int count)
{
    while (count > 0) {
        ssize_t written = pwritev(descriptor, parts, count, (off_t)offset);
        if (written <= 0 && (written == 0 || errno != EINTR))
            return written ? errno : EIO;
        size_t left = (size_t)MAX(written, 0);
        offset += left;
        for (; count > 0 && left >= parts->iov_len; parts++, count--)
            left -= parts->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + left, parts->iov_len - left};
    }
    return 0;
}

int write_at(int descriptor, uint64_t offset, const void *bytes, size_t size)
{
    return write_parts(descriptor, offset, &(struct iovec){(void *)bytes, size}, size > 0);
}

/* A chunk ends at the next aligned place, or else where a slab that lies across that place does. */
static bool take_chunk(struct writing *writing, struct chunk *chunk)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writing->lock);
    *chunk = writing->next;
    if (!writing->failure && signals_arrived(writing->signals))
        writing->failure = EINTR;
    if (writing->failure || chunk->start == writing->end)
        return false;
    while (end_of(chunk->first) <= chunk->start)
        chunk->first++;
    chunk->end = MIN(round_up(chunk->start + 1, CHUNK_BYTES), writing->end);
    const struct extent *last = chunk->first;
    while (end_of(last) < chunk->end)
        last++;
    if (last->grain > PART_ALIGNMENT)
        chunk->end = last->start + MIN(round_up(chunk->end - last->start, last->grain), last->size);
    writing->next = (struct chunk){last, chunk->end, 0};
    return true;
}

/* Where `size` bytes of the extent from `offset` on are, once they have been read into `space`. NULL on failure. */
static const char *fetch(const struct writing *writing, const struct extent *extent, uint64_t offset, uint64_t size,
                         char *space)
{
    if (extent->file)
        return file_read(extent->file, extent->offset + offset, size, space) ? space : NULL;
    if (!extent->tensor)
        return writing->literals + extent->offset + offset;
    if (tensor_memory(extent->tensor))
        return (const char *)tensor_memory(extent->tensor) + offset;
    graft_dtype dtype = graft_tensor_dtype(extent->tensor);
    uint64_t each = graft_dtype_size(dtype), first = offset / each, end = round_up(offset + size, each) / each;
    bool is_read = graft_tensor_read(extent->tensor, (int64_t)first, (int64_t)(end - first), dtype, space);
    return is_read ? space + offset % each : NULL;
}

static int write_chunk(const struct writing *writing, struct chunk chunk, char *space, const struct extent **unreadable)
{
    struct iovec parts[MOST_PARTS];
    int count = 0;
    const struct extent *extent = chunk.first;
    for (uint64_t at = chunk.start, size; at < chunk.end; at += size, extent++) {
        size = MIN(end_of(extent), chunk.end) - at;
        const char *bytes = fetch(writing, extent, at - extent->start, size, space);
        if (!bytes) {
            *unreadable = extent;
            return extent->file ? errno : EIO;
        }
        parts[count++] = (struct iovec){(void *)bytes, size};
        space += round_up(size, PART_ALIGNMENT) + PART_ALIGNMENT;
    }
    return write_parts(writing->descriptor, chunk.start, parts, count);
}

static void write_chunks(void *data, int64_t thread G_GNUC_UNUSED)
{
    struct writing *writing = data;
    struct recipe_cache *cache = recipe_cache_enter();
    char *space = pages_new(writing->room);
    const struct extent *unreadable = NULL;
    int failure = 0;
    for (struct chunk chunk; !failure && take_chunk(writing, &chunk);)
        failure = space ? write_chunk(writing, chunk, space, &unreadable) : ENOMEM;
    pages_free(space, writing->room);
    recipe_cache_leave(cache);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&writing->lock);
    if (!writing->failure) {
        writing->failure = failure;
        writing->unreadable = unreadable;
    }
}

int extents_write(int descriptor, const GArray *extents, const char *literals, const struct held_signals *signals,
                  const struct extent **unreadable)
{
    const struct extent *first = &g_array_index(extents, struct extent, 0);
    uint64_t end = end_of(first + extents->len - 1), slab = 1;
    for (guint i = 0; i < extents->len; i++)
        slab = MAX(slab, first[i].grain);
    struct writing writing = {.descriptor = descriptor,
                              .literals = literals,
                              .signals = signals,
                              .end = end,
                              .room = CHUNK_BYTES + slab + (size_t)MOST_PARTS * PART_SPARE,
                              .next = {first, first->start, 0}};
    g_mutex_init(&writing.lock);
    int64_t writers = (int64_t)MIN(MIN((end - first->start) / BYTES_PER_WRITER, MOST_SLAB_BYTES / slab), MOST_WRITERS);
    graft_parallel_for(CLAMP(writers, 1, graft_thread_count()), write_chunks, &writing);
    g_mutex_clear(&writing.lock);
    *unreadable = writing.unreadable;
    return writing.failure;
}
