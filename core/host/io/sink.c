/* Buffered writing of one file of a model, or to the callback of graft_model_write. */
#include "core/host/io/file.h"
#include "core/host/io/write-queue.h"
#include "core/host/io/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>

/* Below the first size a system call of its own does not pay. The second bounds the wait for a held signal. */
enum { SMALLEST_DIRECT_COPY = 64 << 10, LARGEST_DIRECT_COPY = 16 << 20 };
enum { SMALLEST_ALLOCATION = 4 << 20 };

graft_sink *sink_new(graft_writer *writer)
{
    graft_sink *sink = g_new(graft_sink, 1);
    *sink = (graft_sink){.writer = writer, .buffer = g_malloc(WRITE_BUFFER_BYTES)};
    g_ptr_array_add(writer->sinks, sink);
    return sink;
}

void sink_free(void *sink)
{
    graft_sink *self = sink;
    g_free(self->buffer);
    g_free(self);
}

static bool sink_fail(graft_sink *sink, const char *cause)
{
    graft_writer *writer = sink->writer;
    if (!sink->file)
        return graft_writer_fail(writer, "cannot write: %s", cause);
    return transaction_fail(&writer->output->transaction, sink->file->path, cause, &writer->error);
}

static bool can_go_on(graft_sink *sink)
{
    if (sink->file && signals_arrived(&sink->writer->output->transaction.signals))
        sink_fail(sink, "interrupted");
    return !sink->writer->error;
}

static void note_failure(graft_sink *sink, int failure)
{
    if (failure)
        sink_fail(sink, g_strerror(failure));
}

static void sink_flush(graft_sink *sink)
{
    size_t size = sink->buffered;
    sink->buffered = 0;
    if (!size || !can_go_on(sink))
        return;
    if (sink->queue)
        note_failure(sink, write_queue_add(sink->queue, &sink->buffer, size));
    else if (sink->file)
        note_failure(sink, write_all(sink->file->descriptor, sink->buffer, size));
    else if (!sink->writer->write(sink->buffer, size, sink->writer->data))
        sink_fail(sink, "the receiver gave up");
}

void sink_finish(graft_sink *sink)
{
    sink_flush(sink);
    if (sink->queue)
        note_failure(sink, write_queue_finish(g_steal_pointer(&sink->queue)));
}

/* The part of `size` that fits the buffer now, which is taken. */
static char *reserve(graft_sink *sink, uint64_t size, size_t *part)
{
    if (sink->buffered == WRITE_BUFFER_BYTES)
        sink_flush(sink);
    *part = MIN(size, WRITE_BUFFER_BYTES - sink->buffered);
    sink->buffered += *part;
    sink->size += *part;
    return sink->buffer + sink->buffered - *part;
}

/* A file system takes data sooner into blocks that it has allocated at once. If it cannot, the writes will tell. */
void graft_sink_expect(graft_sink *sink, uint64_t size)
{
    if (!sink->file || sink->writer->error || size < SMALLEST_ALLOCATION || sink->size + size <= sink->allocated)
        return;
    (void)fallocate(sink->file->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)sink->size, (off_t)size);
    sink->allocated = sink->size + size;
}

void graft_sink_write(graft_sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size && !sink->writer->error; done += part) {
        char *space = reserve(sink, size - done, &part);
        memcpy(space, (const char *)bytes + done, part);
    }
}

void graft_sink_printf(graft_sink *sink, const char *format, ...)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t previous = uselocale(plain);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    uselocale(previous);
    freelocale(plain);
    graft_sink_write(sink, text, strlen(text));
}

static void copy_directly(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size)
{
    sink_flush(sink);
    graft_sink_expect(sink, size);
    for (uint64_t done = 0; done < size && can_go_on(sink); done += LARGEST_DIRECT_COPY) {
        uint64_t part = MIN(size - done, LARGEST_DIRECT_COPY);
        int from = file_descriptor(file);
        note_failure(sink, sink->queue ? write_queue_add_range(sink->queue, from, offset + done, part)
                                       : copy_range(sink->file->descriptor, from, offset + done, part, sink->buffer));
    }
    sink->size += size;
}

void graft_sink_copy(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size)
{
    if (!file_holds(file, offset, size)) {
        sink_fail(sink, "a range to copy leaves its file");
        return;
    }
    if (size >= SMALLEST_DIRECT_COPY && sink->file && file->path) {
        copy_directly(sink, file, offset, size);
        return;
    }
    for (size_t done = 0, part; done < size && !sink->writer->error; done += part) {
        char *space = reserve(sink, size - done, &part);
        if (!file_read(file, offset + done, part, space))
            graft_writer_fail(sink->writer, "%s can no longer be read: %s", file->path, g_strerror(errno));
    }
}

/* Reads elements into `block` and packs them. Returns their size, or fails the sink. */
static size_t read_packed(graft_sink *sink, const graft_tensor *tensor, int64_t first, int64_t count, char *block)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    if (!graft_tensor_read(tensor, first, count, dtype, block)) {
        sink_fail(sink, "a constant can no longer be read from the input");
        return 0;
    }
    if (graft_dtype_bits(dtype) < 8)
        return pack_elements(dtype, (uint8_t *)block, (size_t)count);
    return (size_t)count * graft_dtype_size(dtype);
}

/* Computes each block straight into the buffer, from its aligned start, while the last one is written. A block has a
 * multiple of 8 elements, so a packed one ends on a byte. */
static void write_in_blocks(graft_sink *sink, const graft_tensor *tensor)
{
    int64_t count = graft_tensor_count(tensor);
    int64_t step = (int64_t)(WRITE_BUFFER_BYTES / graft_dtype_size(graft_tensor_dtype(tensor)));
    graft_sink_expect(sink, (uint64_t)graft_tensor_bytes(tensor));
    if (sink->file && !sink->queue && !sink->writer->error)
        sink->queue = write_queue_new(sink->file->descriptor);
    for (int64_t done = 0; done < count && !sink->writer->error; done += step) {
        sink_flush(sink);
        sink->buffered = read_packed(sink, tensor, done, MIN(step, count - done), sink->buffer);
        sink->size += sink->buffered;
    }
}

void graft_sink_tensor(graft_sink *sink, const graft_tensor *tensor)
{
    const struct file_range *range = tensor ? tensor_file_range(tensor) : NULL;
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor);
    uint64_t size = (uint64_t)count * graft_dtype_size(dtype);
    if (range) {
        graft_sink_copy(sink, range->file, range->offset, range->size);
    } else if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || graft_dtype_size(dtype) == 0 ||
               dtype == GRAFT_STRING) {
        sink_fail(sink, "a constant has no packed form");
    } else if (size >= SMALLEST_DIRECT_COPY) {
        write_in_blocks(sink, tensor);
    } else if (size > 0) {
        g_autofree char *block = g_malloc(size);
        graft_sink_write(sink, block, read_packed(sink, tensor, 0, count, block));
    }
}

uint64_t graft_sink_size(const graft_sink *sink)
{
    return sink->size;
}
