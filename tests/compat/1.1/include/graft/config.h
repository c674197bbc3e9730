/* A read-only tree of settings from a pipeline file or the command line: a pass's options, or a provider's input.
 * Every function accepts NULL, which stands for "not set" and reads as false, 0, NULL or empty. */
#ifndef GRAFT_CONFIG_H
#define GRAFT_CONFIG_H

#include <graft/base.h>

typedef enum graft_config_kind {
    GRAFT_CONFIG_NONE = 0,
    GRAFT_CONFIG_SCALAR = 1,
    GRAFT_CONFIG_LIST = 2,
    GRAFT_CONFIG_MAP = 3,
} graft_config_kind;

/* GRAFT_CONFIG_NONE for what is not set. */
GRAFT_API graft_config_kind graft_config_kind_of(const graft_config *config);

/* Scalars. Options have been checked against their declared type before a pass sees them. */
GRAFT_API const char *graft_config_text(const graft_config *config);
GRAFT_API bool graft_config_bool(const graft_config *config);
GRAFT_API int64_t graft_config_int(const graft_config *config);
GRAFT_API double graft_config_float(const graft_config *config);

/* Lists and maps, in the order written. */
GRAFT_API int graft_config_count(const graft_config *config);
/* The item, or a map's value or key, at an index; NULL past the last. */
GRAFT_API const graft_config *graft_config_item(const graft_config *config, int index);
GRAFT_API const graft_config *graft_config_key(const graft_config *map, int index);
/* The value of a key, or NULL. */
GRAFT_API const graft_config *graft_config_get(const graft_config *map, const char *key);

/* Sets a usage error "FILE:LINE:COLUMN: message" for the place of `config`, `offset` bytes into a scalar's text.
 * Returns false. */
GRAFT_API bool graft_config_fail(const graft_config *config, size_t offset, graft_error **error, const char *format,
                                 ...) GRAFT_PRINTF(4, 5);
/* Fails, suggesting the nearest, unless `map` is a map with no keys but these. The list ends with NULL. */
GRAFT_API bool graft_config_check_keys(const graft_config *map, const char *const *keys, graft_error **error);

#endif
