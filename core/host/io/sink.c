/* Buffered writing of one file of a model, or to the callback of graft_model_write. */
#include "core/base/tensor/tensor.h"
#include "core/host/io/extents.h"
#include "core/host/io/file.h"
#include "core/host/io/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>

enum { LITERAL_BYTES = 1 << 20, MOST_EXTENTS = 1 << 12, SMALLEST_ALLOCATION = 1 << 20 };
/* A file system may share aligned blocks in place of copying them. The size of a step bounds the wait for a signal. */
enum { FILE_BLOCK = 4 << 10, KERNEL_COPY_STEP = 16 << 20 };

static void clear_extent(void *extent)
{
    graft_tensor_release(((struct extent *)extent)->tensor);
}

graft_sink *sink_new(graft_writer *writer)
{
    graft_sink *sink = g_new(graft_sink, 1);
    *sink = (graft_sink){.writer = writer,
                         .extents = g_array_new(false, false, sizeof(struct extent)),
                         .literals = g_malloc(LITERAL_BYTES)};
    g_array_set_clear_func(sink->extents, clear_extent);
    g_ptr_array_add(writer->sinks, sink);
    return sink;
}

void sink_free(void *sink)
{
    graft_sink *self = sink;
    g_array_unref(self->extents);
    g_free(self->literals);
    g_free(self);
}

static bool sink_fail(graft_sink *sink, const char *cause)
{
    graft_writer *writer = sink->writer;
    if (!sink->file)
        return graft_writer_fail(writer, "cannot write: %s", cause);
    return transaction_fail(&writer->output->transaction, sink->file->path, cause, &writer->error);
}

static void fail_to_read(graft_sink *sink, const graft_file *file, int failure)
{
    if (file)
        graft_writer_fail(sink->writer, "%s can no longer be read: %s", file->path, g_strerror(failure));
    else
        sink_fail(sink, "memory ran out while a constant was computed, or its source can no longer be read");
}

/* A file system takes data sooner into blocks that it has allocated at once. If it cannot, the writes will tell. */
static void allocate(graft_sink *sink, uint64_t start, uint64_t end)
{
    if (!sink->file || sink->writer->error || end - start < SMALLEST_ALLOCATION || end <= sink->allocated)
        return;
    (void)fallocate(sink->file->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)(end - start));
    sink->allocated = end;
}

void graft_sink_expect(graft_sink *sink, uint64_t size)
{
    allocate(sink, sink->size, sink->size + size);
}

static void write_extents(graft_sink *sink)
{
    allocate(sink, g_array_index(sink->extents, struct extent, 0).start, sink->size);
    const struct extent *unreadable;
    int failure = extents_write(sink->file->descriptor, sink->extents, sink->literals,
                                &sink->writer->output->transaction.signals, &unreadable);
    if (unreadable)
        fail_to_read(sink, unreadable->file, failure);
    else if (failure)
        sink_fail(sink, failure == EINTR ? "interrupted" : g_strerror(failure));
}

void sink_flush(graft_sink *sink)
{
    bool is_due = sink->extents->len && !sink->writer->error;
    if (is_due && sink->file)
        write_extents(sink);
    else if (is_due && !sink->writer->write(sink->literals, sink->literal_size, sink->writer->data))
        sink_fail(sink, "the receiver gave up");
    g_array_set_size(sink->extents, 0);
    sink->literal_size = 0;
}

static void add_extent(graft_sink *sink, struct extent extent)
{
    extent.start = sink->size;
    sink->size += extent.size;
    g_array_append_val(sink->extents, extent);
}

static void defer(graft_sink *sink, struct extent extent)
{
    add_extent(sink, extent);
    if (sink->extents->len >= MOST_EXTENTS)
        sink_flush(sink);
}

/* Takes room in the literals for as much of `size` as fits now, and sets `part` to that. */
static char *reserve(graft_sink *sink, uint64_t size, size_t *part)
{
    if (sink->literal_size == LITERAL_BYTES)
        sink_flush(sink);
    guint count = sink->extents->len;
    const struct extent *last = count ? &g_array_index(sink->extents, struct extent, count - 1) : NULL;
    if (!last || last->file || last->tensor)
        add_extent(sink, (struct extent){.offset = sink->literal_size});
    *part = MIN(size, LITERAL_BYTES - sink->literal_size);
    g_array_index(sink->extents, struct extent, sink->extents->len - 1).size += *part;
    sink->literal_size += *part;
    sink->size += *part;
    return sink->literals + sink->literal_size - *part;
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

/* Returns how much the kernel has copied. Where it cannot, as between file systems, that is 0. */
static uint64_t copy_in_kernel(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size)
{
    if (!sink->file || !file->path || size < KERNEL_COPY_STEP || offset % FILE_BLOCK || sink->size % FILE_BLOCK)
        return 0;
    sink_flush(sink);
    graft_sink_expect(sink, size);
    off64_t from = (off64_t)offset, to = (off64_t)sink->size, end = to + (off64_t)size;
    while (to < end && !sink->writer->error && !signals_arrived(&sink->writer->output->transaction.signals) &&
           copy_file_range(file_descriptor(file), &from, sink->file->descriptor, &to,
                           (size_t)MIN(end - to, KERNEL_COPY_STEP), 0) > 0) {
    }
    sink->size = (uint64_t)to;
    return (uint64_t)from - offset;
}

void graft_sink_copy(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size)
{
    if (!file_holds(file, offset, size)) {
        sink_fail(sink, "a range to copy leaves its file");
        return;
    }
    uint64_t done = copy_in_kernel(sink, file, offset, size);
    if (sink->file && size - done >= SMALLEST_EXTENT && file_is_concurrent(file, sink->writer->model)) {
        defer(sink, (struct extent){.size = size - done, .file = file, .offset = offset + done});
        return;
    }
    for (size_t part; done < size && !sink->writer->error; done += part) {
        char *space = reserve(sink, size - done, &part);
        if (!file_read(file, offset + done, part, space))
            fail_to_read(sink, file, errno);
    }
}

/* A block has a multiple of 8 elements, so a packed one ends on a byte. */
static void write_in_blocks(graft_sink *sink, const graft_tensor *tensor)
{
    graft_dtype dtype = graft_tensor_dtype(tensor);
    int64_t count = graft_tensor_count(tensor), step = (int64_t)(LITERAL_BYTES / graft_dtype_size(dtype));
    g_autofree uint8_t *block = g_malloc_n((size_t)MIN(count, step), graft_dtype_size(dtype));
    graft_sink_expect(sink, (uint64_t)graft_tensor_bytes(tensor));
    for (int64_t done = 0; done < count && !sink->writer->error; done += step) {
        size_t part = (size_t)MIN(step, count - done);
        if (!graft_tensor_read(tensor, done, (int64_t)part, dtype, block))
            fail_to_read(sink, NULL, 0);
        else if (graft_dtype_bits(dtype) < 8)
            graft_sink_write(sink, block, pack_elements(dtype, block, part));
        else
            graft_sink_write(sink, block, part * graft_dtype_size(dtype));
    }
}

void graft_sink_tensor(graft_sink *sink, const graft_tensor *tensor)
{
    const struct file_range *range = tensor_file_range(tensor);
    graft_dtype dtype = graft_tensor_dtype(tensor);
    uint64_t each = graft_dtype_size(dtype), size = (uint64_t)graft_tensor_count(tensor) * each;
    uint64_t grain = (uint64_t)tensor_grain(tensor, sink->writer->model) * each;
    if (range)
        graft_sink_copy(sink, range->file, range->offset, range->size);
    else if (graft_tensor_kind(tensor) != GRAFT_KIND_TENSOR || each == 0 || dtype == GRAFT_STRING)
        sink_fail(sink, "a constant has no packed form");
    else if (sink->file && grain && size >= SMALLEST_EXTENT && graft_dtype_bits(dtype) >= 8)
        defer(sink, (struct extent){.size = size, .tensor = graft_tensor_retain(tensor), .grain = grain});
    else
        write_in_blocks(sink, tensor);
}

uint64_t graft_sink_size(const graft_sink *sink)
{
    return sink->size;
}
