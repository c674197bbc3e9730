/* The program as a function, which the Python package calls too. */
#ifndef GRAFT_CLI_PROGRAM_H
#define GRAFT_CLI_PROGRAM_H

#include <graft/base.h>

/* As main. Call it once: it sets up the whole process, and may end it. */
GRAFT_API int program_main(int count, char **arguments);

#endif
