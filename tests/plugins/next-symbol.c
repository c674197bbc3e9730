/* A plugin that calls a function which libgraft does not have yet. */
#include <graft/plugin.h>

GRAFT_API const graft_plugin *graft_function_of_the_future(void);

const graft_plugin *graft_plugin_v1(void)
{
    return graft_function_of_the_future();
}
