#include "core/host/io/write-queue.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* Enough to keep the file busy while one large weight is transposed. */
enum { MOST_REQUESTS = 12 };

struct request {
    char *buffer; /* the bytes or, with a source, space to copy through */
    int source;   /* a descriptor of the request's own, or -1 */
    uint64_t offset, size;
};

/* Requests go round between the two queues. The queue itself, as a request, ends the thread. */
struct write_queue {
    int descriptor;
    GThread *thread;
    GAsyncQueue *waiting, *idle;
    atomic_int failure;
    struct request requests[MOST_REQUESTS];
};

int write_all(int descriptor, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(descriptor, bytes, size);
        if (written <= 0 && (written == 0 || errno != EINTR))
            return written ? errno : EIO;
        bytes += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return 0;
}

/* Where the kernel cannot copy, as between file systems, reading and writing take over and report any real fault. */
int copy_range(int to, int from, uint64_t offset, uint64_t size, char *scratch)
{
    off64_t at = (off64_t)offset, end = (off64_t)(offset + size);
    while (at < end && copy_file_range(from, &at, to, NULL, (size_t)(end - at), 0) > 0) {
    }
    while (at < end) {
        ssize_t got = pread(from, scratch, (size_t)MIN(end - at, WRITE_BUFFER_BYTES), at);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0 ? ENODATA : errno;
        int failure = write_all(to, scratch, (size_t)got);
        if (failure)
            return failure;
        at += got;
    }
    return 0;
}

static int perform(const struct write_queue *queue, const struct request *request)
{
    if (request->source < 0)
        return write_all(queue->descriptor, request->buffer, request->size);
    return copy_range(queue->descriptor, request->source, request->offset, request->size, request->buffer);
}

static void *serve(void *data)
{
    struct write_queue *queue = data;
    for (void *item; (item = g_async_queue_pop(queue->waiting)) != queue;) {
        const struct request *request = item;
        if (!queue->failure)
            queue->failure = perform(queue, request);
        if (request->source >= 0)
            close(request->source);
        /* The buffer that was used last is still in the cache. */
        g_async_queue_push_front(queue->idle, item);
    }
    return NULL;
}

struct write_queue *write_queue_new(int descriptor)
{
    struct write_queue *queue = g_new(struct write_queue, 1);
    *queue =
        (struct write_queue){.descriptor = descriptor, .waiting = g_async_queue_new(), .idle = g_async_queue_new()};
    for (int i = 0; i < MOST_REQUESTS; i++)
        g_async_queue_push(queue->idle, &queue->requests[i]);
    /* Signals stay with the thread that knows how to clean up. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    queue->thread = g_thread_try_new("graft-writer", serve, queue, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (queue->thread)
        return queue;
    write_queue_finish(queue);
    return NULL;
}

int write_queue_finish(struct write_queue *queue)
{
    g_async_queue_push(queue->waiting, queue);
    if (queue->thread)
        g_thread_join(queue->thread);
    int failure = queue->failure;
    for (int i = 0; i < MOST_REQUESTS; i++)
        g_free(queue->requests[i].buffer);
    g_async_queue_unref(queue->idle);
    g_async_queue_unref(queue->waiting);
    g_free(queue);
    return failure;
}

/* Waits for a request that is idle, and so has a buffer to give. */
static struct request *take_idle(struct write_queue *queue)
{
    struct request *request = g_async_queue_pop(queue->idle);
    if (!request->buffer)
        request->buffer = g_malloc(WRITE_BUFFER_BYTES);
    return request;
}

int write_queue_add(struct write_queue *queue, char **buffer, size_t size)
{
    struct request *request = take_idle(queue);
    char *spare = request->buffer;
    *request = (struct request){.buffer = *buffer, .source = -1, .size = size};
    *buffer = spare;
    g_async_queue_push(queue->waiting, request);
    return queue->failure;
}

int write_queue_add_range(struct write_queue *queue, int descriptor, uint64_t offset, uint64_t size)
{
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return errno;
    struct request *request = take_idle(queue);
    *request = (struct request){.buffer = request->buffer, .source = own, .offset = offset, .size = size};
    g_async_queue_push(queue->waiting, request);
    return queue->failure;
}
