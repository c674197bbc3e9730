/* The one header that a plugin includes, and the one function that it exports. A plugin links libgraft, is loaded once
 * and is never unloaded. Lists end with NULL, and a NULL list is empty. */
#ifndef GRAFT_PLUGIN_H
#define GRAFT_PLUGIN_H

#include <graft/edit.h>
#include <graft/format.h>
#include <graft/op.h>
#include <graft/pass.h>
#include <graft/runtime.h>

/* Makes passes from a pipeline's entry that has the key, or from a file on the plugin path. */
typedef struct graft_provider {
    uint32_t size; /* sizeof(graft_provider) */
    uint32_t flags;
    const char *key;    /* optional; such as "match" */
    const char *suffix; /* optional; such as ".rules.yaml" */
    /* Is given the whole entry or file, which outlasts the passes. Returns their list, or NULL with an error.
     * An entry must yield the pass that its key `pass` names. The runtime reads its `options`, `enabled`, `run_before`
     * and `run_after`; all other keys are the provider's to check, but for `expect: rewrites`, which it never sees.
     * In their text a parameter has become one literal: a number, a "string" with no quote or backslash, an element
     * type, or a [list, of, those]. `host` serves for the checks below only. */
    const graft_pass *const *(*provide)(const graft_host *host, const graft_config *config, graft_error **error);
    void (*release)(const graft_pass *const *passes); /* optional */
    /* Optional, for files that are no YAML: whether this one, which has the suffix, is a plugin. If so, `provide` is
     * given its path, as a scalar. */
    bool (*claims)(const char *path);
} graft_provider;

/* What a name in a pattern stands for. With none of these, it is a value. */
enum {
    GRAFT_NAME_NODE = 1 << 0, /* and that node's result */
    GRAFT_NAME_LIST = 1 << 1,
    GRAFT_NAME_ATTR = 1 << 2,
    GRAFT_NAME_ANY_ATTRS = 1 << 3, /* a node with `<...>` */
};

/* For providers. These fail as graft_config_fail does, and suggest the nearest name. An op that has a domain and that
 * no plugin defines is the user's own, and passes. */

/* Checks syntax, ops and attributes. Tells `named` (optional) of each name that is bound, with the offset of the part
 * that binds it, and of the root as "". */
GRAFT_API bool graft_host_check_pattern(const graft_host *host, const graft_config *pattern,
                                        void (*named)(const char *name, uint32_t flags, size_t offset, void *data),
                                        void *data, graft_error **error);
/* The same for a pattern that stands in no YAML. `place` starts the message. */
GRAFT_API bool graft_host_check_pattern_text(const graft_host *host, const char *pattern, const char *place,
                                             void (*named)(const char *name, uint32_t flags, size_t offset, void *data),
                                             void *data, graft_error **error);
/* Whether some version of the op has this attribute (unless NULL) and takes this many inputs (unless negative). */
GRAFT_API bool graft_host_check_op(const graft_host *host, const char *op, const char *attribute, int inputs,
                                   const graft_config *place, size_t offset, graft_error **error);
/* The op's GRAFT_OP_ flags; 0 if no plugin defines it. */
GRAFT_API uint32_t graft_host_op_traits(const graft_host *host, const char *op);

typedef struct graft_plugin {
    uint32_t size;      /* sizeof(graft_plugin) */
    uint32_t abi_minor; /* the oldest that the plugin works with */
    const char *name;
    const char *version; /* optional */
    const graft_pass *const *passes;
    const graft_opset *const *opsets;
    const graft_format *const *formats;
    const graft_provider *const *providers;
    const graft_runtime *const *runtimes;
} graft_plugin;

/* Returns the descriptor and does nothing else. The name carries GRAFT_ABI_MAJOR. */
GRAFT_API const graft_plugin *graft_plugin_v1(void);

/* In C: defines the entry point from the fields of a graft_plugin. */
#define GRAFT_PLUGIN(...)                                                                                              \
    static const graft_plugin graft_this_plugin = {                                                                    \
        .size = sizeof(graft_plugin), .abi_minor = GRAFT_ABI_MINOR, __VA_ARGS__};                                      \
    const graft_plugin *graft_plugin_v1(void)                                                                          \
    {                                                                                                                  \
        return &graft_this_plugin;                                                                                     \
    }

/* In C: a whole plugin of one pass, from the pass's name and its other fields. */
#define GRAFT_PASS_PLUGIN(name_, ...)                                                                                  \
    static const graft_pass graft_this_pass = {.size = sizeof(graft_pass), .name = (name_), __VA_ARGS__};              \
    GRAFT_PLUGIN(.name = (name_), .passes = (const graft_pass *const[]){&graft_this_pass, NULL})

#endif
