/* Plugins in Python. The program never starts an interpreter: the Python package loads the program as a module, and
 * attaches itself. Until then, such a plugin is refused with what to install. The package's declarations are made from
 * this header, so it includes only the ABI's. */
#ifndef GRAFT_TOOLS_PYTHON_PYTHON_H
#define GRAFT_TOOLS_PYTHON_PYTHON_H

#include <graft/host.h>

/* Whether the file is Python that uses `graft.rule`. It is not run for this: plugins lie among the user's scripts. */
GRAFT_API bool python_is_plugin(const char *path);

/* Call it before the program runs. `plugin`, of the file `path`, provides the passes of such files. `start_process` is
 * a fork that leaves the interpreter usable in the child. All three must last. */
GRAFT_API void python_attach(const graft_plugin *plugin, const char *path, int (*start_process)(void));
/* Notes a module of the user's that a plugin has imported, since results depend on it too. */
GRAFT_API void python_note_import(const char *path);

/* As graft_host_new and fork, with or without an interpreter. */
graft_host *python_host_new(const char *const *folders, const graft_pipeline *pipeline, graft_error **error);
int python_fork(void);
/* The paths of those modules; NULL past the last. */
const char *python_imported_file(int index);

#endif
