/* A pass's options: checking values against their declared types, and filling in defaults. */
#ifndef GRAFT_CORE_OPTIONS_H
#define GRAFT_CORE_OPTIONS_H

#include "core/base/config.h"

#include <graft/pass.h>

/* The map that the pass will see: each option that it declares, at its default or else empty. */
graft_config *options_new(struct arena *arena, const graft_pass *pass, const graft_config *place, graft_error **error);
/* From an entry's map, which may be NULL. */
bool options_merge(struct arena *arena, const graft_pass *pass, graft_config *options, const graft_config *given,
                   graft_error **error);
/* Text on the command line as a value of the type's form: a scalar, a list or a map. Its items are not checked. */
const graft_config *options_parse_text(struct arena *arena, graft_option_type type, const graft_config *place,
                                       const char *text, graft_error **error);
/* From such text. */
bool options_assign(struct arena *arena, const graft_pass *pass, graft_config *options, const graft_config *name,
                    const char *text, graft_error **error);

#endif
