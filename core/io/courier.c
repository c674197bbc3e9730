#include "core/io/courier.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <unistd.h>

/* Enough to keep the file busy while one large weight is transposed. */
enum { MOST_PARCELS = 12 };

struct parcel {
    char *bytes; /* or, with a source, space to copy through */
    int source;  /* a descriptor of the parcel's own, or -1 */
    uint64_t offset, size;
};

struct courier {
    int descriptor;
    GThread *thread;
    GMutex lock;
    GCond changed;
    struct parcel queue[MOST_PARCELS];
    char *spare[MOST_PARCELS + 1];
    int first, waiting, spare_count;
    bool finishing;
    int failure;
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
        ssize_t got = pread(from, scratch, (size_t)MIN(end - at, PARCEL_BYTES), at);
        int failure = got > 0 ? write_all(to, scratch, (size_t)got) : got == 0 ? ENODATA : errno == EINTR ? 0 : errno;
        if (failure)
            return failure;
        at += MAX(got, 0);
    }
    return 0;
}

static void *carry(void *data)
{
    struct courier *courier = data;
    g_mutex_lock(&courier->lock);
    while (courier->waiting || !courier->finishing) {
        if (!courier->waiting) {
            g_cond_wait(&courier->changed, &courier->lock);
            continue;
        }
        struct parcel parcel = courier->queue[courier->first];
        int failure = courier->failure;
        g_mutex_unlock(&courier->lock);
        if (!failure)
            failure = parcel.source < 0
                          ? write_all(courier->descriptor, parcel.bytes, parcel.size)
                          : copy_range(courier->descriptor, parcel.source, parcel.offset, parcel.size, parcel.bytes);
        if (parcel.source >= 0)
            close(parcel.source);
        g_mutex_lock(&courier->lock);
        courier->failure = failure;
        courier->spare[courier->spare_count++] = parcel.bytes;
        courier->first = (courier->first + 1) % MOST_PARCELS;
        courier->waiting--;
        g_cond_signal(&courier->changed);
    }
    g_mutex_unlock(&courier->lock);
    return NULL;
}

struct courier *courier_new(int descriptor)
{
    struct courier *courier = g_new0(struct courier, 1);
    courier->descriptor = descriptor;
    g_mutex_init(&courier->lock);
    g_cond_init(&courier->changed);
    /* Signals stay with the thread that knows how to clean up. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    courier->thread = g_thread_try_new("graft-writer", carry, courier, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (courier->thread)
        return courier;
    courier_finish(courier);
    return NULL;
}

int courier_finish(struct courier *courier)
{
    g_mutex_lock(&courier->lock);
    courier->finishing = true;
    g_cond_signal(&courier->changed);
    g_mutex_unlock(&courier->lock);
    if (courier->thread)
        g_thread_join(courier->thread);
    int failure = courier->failure;
    for (int i = 0; i < courier->spare_count; i++)
        g_free(courier->spare[i]);
    g_cond_clear(&courier->changed);
    g_mutex_clear(&courier->lock);
    g_free(courier);
    return failure;
}

/* Swaps `*buffer` for a spare one; without a buffer, the parcel gets the spare. */
static int enqueue(struct courier *courier, struct parcel parcel, char **buffer)
{
    g_mutex_lock(&courier->lock);
    while (courier->waiting == MOST_PARCELS)
        g_cond_wait(&courier->changed, &courier->lock);
    char *spare = courier->spare_count ? courier->spare[--courier->spare_count] : g_malloc(PARCEL_BYTES);
    parcel.bytes = buffer ? *buffer : spare;
    if (buffer)
        *buffer = spare;
    courier->queue[(courier->first + courier->waiting++) % MOST_PARCELS] = parcel;
    int failure = courier->failure;
    g_cond_signal(&courier->changed);
    g_mutex_unlock(&courier->lock);
    return failure;
}

int courier_send(struct courier *courier, char **buffer, size_t size)
{
    return enqueue(courier, (struct parcel){.source = -1, .size = size}, buffer);
}

int courier_send_range(struct courier *courier, int descriptor, uint64_t offset, uint64_t size)
{
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0); /* the model may close its own to make room for others */
    return own < 0 ? errno : enqueue(courier, (struct parcel){.source = own, .offset = offset, .size = size}, NULL);
}
