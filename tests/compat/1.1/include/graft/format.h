/* Defining a file format. The runtime maps the input, and makes the output appear whole or not at all.
 * Readers, writers and sinks last until their callback returns; files last as long as the model. */
#ifndef GRAFT_FORMAT_H
#define GRAFT_FORMAT_H

#include <graft/build.h>
#include <graft/config.h>
#include <graft/op.h>

typedef struct graft_reader graft_reader;
typedef struct graft_writer graft_writer;
typedef struct graft_file graft_file;
typedef struct graft_sink graft_sink;

enum {
    /* The static extents that a file declares for the results of opaque nodes can be relied on. */
    GRAFT_FORMAT_EXACT_SHAPES = 1 << 0,
    /* A node's bias is written as an addition of its own, so a pass saves nothing by moving one into a bias. */
    GRAFT_FORMAT_SEPARATE_BIAS = 1 << 1,
    /* Its runtime lets users give an input other extents than the file declares. Where such a format is both read and
     * written, all passes but those that change the model see these extents as symbols, until graft_patch_declare
     * gives the input a type with the same element type. */
    GRAFT_FORMAT_RESHAPABLE = 1 << 2,
};

/* The parts of a model that may carry data which graft does not read. */
typedef enum graft_part {
    GRAFT_PART_MODEL = 0,
    GRAFT_PART_NODE = 1,
    GRAFT_PART_VALUE = 2,
    GRAFT_PART_ATTR = 3,
} graft_part;

typedef struct graft_format {
    uint32_t size; /* sizeof(graft_format) */
    uint32_t flags;
    const char *name;
    const char *const *suffixes;         /* such as ".onnx"; ends with NULL */
    bool (*read)(graft_reader *reader);  /* optional */
    bool (*write)(graft_writer *writer); /* optional */
    /* Optional. Why a staged node, or a staged constant, could not be written; NULL if it could. */
    const char *(*veto_node)(const graft_node *node);
    const char *(*veto_constant)(const graft_value *value);
    /* Optional. Whether a node of a model that this format read means the same in another format's file. Saving the
     * model in one fails if any does not, unless that format is never read, as a drawing is not. */
    bool (*is_portable)(const graft_node *node);
    /* Optional. A hash of what the file holds for a part of a model that this format read, and the graph does not show,
     * descriptions aside; 0 if there is nothing. `part` is the model, a node, a value or an attribute. */
    uint64_t (*hash_unread)(const graft_model *model, graft_part kind, const void *part);
    /* Optional. Runs for each node with an origin that no pass has replaced, after its op's own `infer` has accepted
     * it. It may say what is known of an opaque node's results, or fail the call, which makes the node opaque. */
    void (*infer)(graft_call *call);

    /* Optional, and all three or none: the format's files of a single tensor, sequence or optional, which hold a
     * model's inputs and results. `label` names the file in messages. */
    const char *tensor_suffix; /* such as ".pb" */
    /* `expected` is the type of the input that the file is for, or NULL; the caller checks that the result fits it. The
     * result does not borrow `bytes`, and the caller releases it. NULL with an error. */
    graft_tensor *(*read_tensor)(const graft_host *host, graft_string bytes, const graft_type *expected,
                                 const char *label, graft_error **error);
    /* Hands the bytes to `write`, as graft_model_write does. */
    bool (*write_tensor)(const graft_tensor *tensor, bool (*write)(const void *bytes, size_t size, void *data),
                         void *data, const char *label, graft_error **error);

    /* Optional, for a suffix that other kinds of file have too. Whether the file at `path` is plainly one of those, so
     * that a batch skips it in a folder. False for a model that is damaged or cut short. `start` has the file's first
     * bytes, up to 64 KB. */
    bool (*is_other_kind)(const char *path, graft_string start);

    /* Optional. Pipeline files that end a run whose model changes format, whatever the run's own pipeline is. A
     * relative path starts at the folder of the shipped pipelines. Their patterns are tried only at nodes that
     * `is_portable` or `veto_node` rejects, and their rewrites are not vetoed, so one lowering may build on another. */
    const char *export_pipeline; /* for a model that this format read and another will write */
    const char *import_pipeline; /* for the reverse */
} graft_format;

/* A property, "up" or "down", once a pass has changed the version of an import. The header may have to follow. */
#define GRAFT_OPSET_CHANGED "graft.opset_changed"

/* A property that a reader may set: the version at which to import the domain "", if the model lacks that import and a
 * pass needs one of its ops. */
#define GRAFT_DEFAULT_OPSET "graft.default_opset"

/* A property that a reader may set: words for a part of the file that matters, and that the graph does not show, such
 * as "the model's training information". Other formats refuse to write such a model, unless they are never read. */
#define GRAFT_UNPORTABLE "graft.unportable"

/* The format that read the model. */
GRAFT_API const graft_format *graft_model_format(const graft_model *model);

/* Whether a path ends with `suffix`, such as ".onnx", in upper or lower case. */
GRAFT_API bool graft_has_suffix(const char *path, const char *suffix);
/* Moves `text` past the byte order mark of UTF-8, if it starts with one, and returns NULL. For text in UTF-16 it
 * returns a message for the user. */
GRAFT_API const char *graft_skip_bom(graft_string *text);

/* Reading */

/* The empty model, to fill with the functions of build.h. */
GRAFT_API graft_model *graft_reader_model(const graft_reader *reader);
/* The model's own file, which is not empty and has been mapped. */
GRAFT_API const graft_file *graft_reader_file(const graft_reader *reader);
GRAFT_API const char *graft_reader_path(const graft_reader *reader); /* NULL when reading from memory */
/* A regular file named relative to the model's folder, opened once however often it is asked for. Fails the reader
 * and returns NULL if it is missing or lies outside both that folder and the one that the model resolves to. */
GRAFT_API const graft_file *graft_reader_open(graft_reader *reader, const char *relative_path);
/* Both return false. The runtime puts the file's name in front; the first message stands. */
GRAFT_API bool graft_reader_fail(graft_reader *reader, const char *format, ...) GRAFT_PRINTF(2, 3);
GRAFT_API bool graft_reader_fail_at(graft_reader *reader, int64_t line, int64_t column, const char *format, ...)
    GRAFT_PRINTF(4, 5);

/* In bytes; 0 for NULL. */
GRAFT_API uint64_t graft_file_size(const graft_file *file);
/* The whole file, mapped; no NUL follows. Tell graft_file_forget of large ranges that you have passed.
 * A further file is mapped only now, and is empty if that fails. */
GRAFT_API graft_string graft_file_bytes(const graft_file *file);
/* Lets the system drop a mapped range from memory. It can still be read. */
GRAFT_API void graft_file_forget(const graft_file *file, uint64_t offset, uint64_t size);
/* A tensor over `size` packed, little-endian bytes of the file, which are not read now. NULL if the range leaves the
 * file, the shape is negative or past the limits, or a known element type needs another size. */
GRAFT_API graft_tensor *graft_file_tensor(const graft_file *file, uint64_t offset, uint64_t size, graft_dtype dtype,
                                          graft_ints shape);

/* Writing */

/* The model to write. */
GRAFT_API const graft_model *graft_writer_model(const graft_writer *writer);
GRAFT_API const char *graft_writer_path(const graft_writer *writer); /* NULL when writing to memory or a stream */
/* A setting that the caller gave for this write, such as "external-data"; NULL if there is none. */
GRAFT_API const char *graft_writer_setting(const graft_writer *writer, const char *key);
/* The main file, or the caller's stream. */
GRAFT_API graft_sink *graft_writer_sink(graft_writer *writer);
/* A further file in the output's folder. It replaces only one that the model now at the output's path reads. */
GRAFT_API graft_sink *graft_writer_sidecar(graft_writer *writer, const char *name);
/* Deletes a file in the output's folder once the new model stands, if the earlier one read it and no input does. */
GRAFT_API void graft_writer_retire(graft_writer *writer, const char *name);
/* Returns false. The runtime puts the path in front and publishes nothing; the first message stands. */
GRAFT_API bool graft_writer_fail(graft_writer *writer, const char *format, ...) GRAFT_PRINTF(2, 3);

/* Sinks buffer. A failure fails the writer and makes later calls do nothing, so none needs a check. */

/* Optional, and only for speed: at least this many bytes will follow. */
GRAFT_API void graft_sink_expect(graft_sink *sink, uint64_t size);
/* Append bytes, or text with numbers as in the C locale. */
GRAFT_API void graft_sink_write(graft_sink *sink, const void *bytes, size_t size);
GRAFT_API void graft_sink_printf(graft_sink *sink, const char *format, ...) GRAFT_PRINTF(2, 3);
/* Both stream in bounded memory. A tensor is written packed: graft_tensor_bytes of them. */
GRAFT_API void graft_sink_copy(graft_sink *sink, const graft_file *file, uint64_t offset, uint64_t size);
GRAFT_API void graft_sink_tensor(graft_sink *sink, const graft_tensor *tensor);
/* The bytes that have been given to the sink so far, which is the offset of the next. */
GRAFT_API uint64_t graft_sink_size(const graft_sink *sink);

#endif
