/* From YAML to a tree of settings, within limits. The tree lives in the arena, and an error names the place. */
#ifndef GRAFT_CORE_YAML_H
#define GRAFT_CORE_YAML_H

#include "core/base/config.h"

/* An empty document gives a node of the kind GRAFT_CONFIG_NONE. */
const graft_config *config_read(struct arena *arena, const char *path, graft_error **error);
/* The same from memory. `label` stands for the file's name. */
const graft_config *config_parse(struct arena *arena, const char *label, const char *text, size_t size,
                                 graft_error **error);
/* For YAML that comes from no file: messages give the label alone. */
const graft_config *config_parse_value(struct arena *arena, const char *label, const char *text, graft_error **error);

#endif
