/* Shared objects: opening a plugin, and finding libgraft's own place. */
#ifndef GRAFT_CORE_LIBRARY_H
#define GRAFT_CORE_LIBRARY_H

#include <graft/plugin.h>

/* The descriptor as the plugin gives it. The library is never closed. The error names no file. */
const graft_plugin *library_open(const char *path, graft_error **error);
/* The folder of the bundled plugins. The caller frees it. */
char *library_installed_folder(void);

#endif
