/* Copying a plugin's descriptors to their current size, and checking them. Strings stay the plugin's. */
#ifndef GRAFT_CORE_DESCRIPTOR_H
#define GRAFT_CORE_DESCRIPTOR_H

#include "core/base/arena.h"

#include <graft/plugin.h>

/* No list in a copy is NULL, and the caller may edit them. The error names no file. */
graft_plugin *copy_plugin(struct arena *arena, const graft_plugin *plugin, graft_error **error);

#endif
