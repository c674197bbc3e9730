/* Passes that a provider has made. */
#ifndef GRAFT_CORE_PROVIDED_H
#define GRAFT_CORE_PROVIDED_H

#include "core/base/arena.h"

#include <glib.h>
#include <graft/plugin.h>

/* An empty list of what must go back to its providers. Unref it before their configuration is freed. */
GArray *provided_new(void);
/* The passes, copied, as a plugin of this name. */
graft_plugin *provided_add(const graft_host *host, GArray *provided, struct arena *arena,
                           const graft_provider *provider, const graft_config *config, const char *name,
                           graft_error **error);

#endif
