/* Starting a plugin from one of the templates that are installed beside the bundled plugins. */
#ifndef GRAFT_TOOLS_NEW_H
#define GRAFT_TOOLS_NEW_H

#include <graft/host.h>

enum project_kind { PROJECT_PASS, PROJECT_RULES, PROJECT_PYTHON, PROJECT_OP, PROJECT_PACK };

/* Makes the folder `name`, which must not exist, and prints how to go on. A failure leaves nothing behind. */
bool start_project(const graft_host *host, enum project_kind kind, const char *name, graft_error **error);

#endif
