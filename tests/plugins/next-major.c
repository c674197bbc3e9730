/* A plugin for an ABI that does not exist yet. */
#include <graft/plugin.h>

GRAFT_API const graft_plugin *graft_plugin_v2(void);

const graft_plugin *graft_plugin_v2(void)
{
    return NULL;
}
