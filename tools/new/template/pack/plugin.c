/* The entry point of the plugin. */
#include "passes.h"

GRAFT_PLUGIN(.name = "my-pass", .version = "0.1", .passes = (const graft_pass *const[]){&add_neg, &div_to_mul, NULL})
