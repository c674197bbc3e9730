#include "core/io/file.h"
#include "core/io/writer.h"

#include <errno.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 256 << 10 };
/* Below the first size a system call of its own does not pay. The second bounds the wait for a held signal. */
enum { SMALLEST_DIRECT_COPY = 64 << 10, LARGEST_DIRECT_COPY = 64 << 20 };
/* Large enough that a recipe's work for each read does not count. A multiple of 8, so packed blocks end on a byte. */
enum { TENSOR_BLOCK_BYTES = 4 << 20 };

graft_sink *sink_new(graft_writer *writer)
{
    graft_sink *sink = g_new(graft_sink, 1);
    *sink = (graft_sink){.writer = writer, .file.descriptor = -1, .buffer = g_malloc(BUFFER_BYTES)};
    g_ptr_array_add(writer->sinks, sink);
    return sink;
}

void sink_free(void *sink)
{
    graft_sink *self = sink;
    pending_close(&self->file);
    g_free(self->buffer);
    g_free(self);
}

bool sink_fail(graft_sink *sink, const char *cause)
{
    if (sink == g_ptr_array_index(sink->writer->sinks, 0))
        return graft_writer_fail(sink->writer, "cannot write: %s", cause);
    return graft_writer_fail(sink->writer, "cannot write %s: %s", sink->file.path, cause);
}

static bool can_go_on(graft_sink *sink)
{
    if (signals_arrived(&sink->writer->signals))
        sink_fail(sink, "interrupted");
    return !sink->writer->error;
}

static void deliver(graft_sink *sink, const char *bytes, size_t size)
{
    while (size > 0 && can_go_on(sink)) {
        if (!sink->file.path) {
            if (!sink->writer->write(bytes, size, sink->writer->data))
                sink_fail(sink, "the receiver gave up");
            return;
        }
        ssize_t written = write(sink->file.descriptor, bytes, size);
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            sink_fail(sink, g_strerror(written ? errno : EIO));
        }
    }
}

void sink_flush(graft_sink *sink)
{
    deliver(sink, sink->buffer, sink->buffered);
    sink->buffered = 0;
}

void graft_sink_write(graft_sink *sink, const void *bytes, size_t size)
{
    if (size == 0 || sink->writer->error)
        return;
    sink->size += size;
    if (size > BUFFER_BYTES - sink->buffered)
        sink_flush(sink);
    if (size >= BUFFER_BYTES) {
        deliver(sink, bytes, size);
        return;
    }
    memcpy(sink->buffer + sink->buffered, bytes, size);
    sink->buffered += size;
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

/* Returns how much the kernel copied. Where it cannot, as between file systems, reading and writing take over and
 * report any real fault. */
static uint64_t copy_directly(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size)
{
    if (size < SMALLEST_DIRECT_COPY || !sink->file.path || !file->path)
        return 0;
    sink_flush(sink);
    uint64_t done = 0;
    while (done < size && can_go_on(sink)) {
        off64_t from = (off64_t)(offset + done);
        ssize_t copied = copy_file_range(file_descriptor(file), &from, sink->file.descriptor, NULL,
                                         MIN(size - done, LARGEST_DIRECT_COPY), 0);
        if (copied <= 0)
            break;
        done += (uint64_t)copied;
    }
    sink->size += done;
    return done;
}

void graft_sink_copy(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size)
{
    if (!file_holds(file, offset, size)) {
        sink_fail(sink, "a range to copy leaves its file");
        return;
    }
    for (uint64_t done = copy_directly(sink, file, offset, size); done < size && !sink->writer->error;) {
        if (sink->buffered == BUFFER_BYTES)
            sink_flush(sink);
        size_t part = MIN(size - done, BUFFER_BYTES - sink->buffered);
        if (!file_read(file, offset + done, part, sink->buffer + sink->buffered))
            graft_writer_fail(sink->writer, "%s can no longer be read: %s", file->path, g_strerror(errno));
        sink->buffered += part;
        sink->size += part;
        done += part;
    }
}

void graft_sink_tensor(graft_sink *sink, const graft_tensor *tensor)
{
    const struct file_range *range = tensor ? tensor_file_range(tensor) : NULL;
    if (range) {
        graft_sink_copy(sink, range->file, range->offset, range->size);
        return;
    }
    graft_dtype dtype = graft_tensor_dtype(tensor);
    size_t element_size = graft_dtype_size(dtype);
    if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || element_size == 0 || dtype == GRAFT_STRING) {
        sink_fail(sink, "a constant has no packed form");
        return;
    }
    int64_t count = graft_tensor_count(tensor);
    int64_t step = MIN(count, (int64_t)(TENSOR_BLOCK_BYTES / element_size));
    g_autofree uint8_t *block = g_malloc((size_t)step * element_size);
    for (int64_t done = 0; done < count && !sink->writer->error; done += step) {
        size_t part = (size_t)MIN(step, count - done);
        if (!graft_tensor_read(tensor, done, (int64_t)part, dtype, block))
            sink_fail(sink, "a constant can no longer be read from the input");
        else if (graft_dtype_bits(dtype) < 8)
            graft_sink_write(sink, block, pack_elements(dtype, block, part));
        else
            graft_sink_write(sink, block, part * element_size);
    }
}

uint64_t graft_sink_size(const graft_sink *sink)
{
    return sink->size;
}
