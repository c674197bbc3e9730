/* A pipeline's parameters: their values in one plan, and what `${name}` stands for. */
#ifndef GRAFT_CORE_PARAMETERS_H
#define GRAFT_CORE_PARAMETERS_H

#include "core/host/pipeline/pipeline.h"

/* A parameter as one file sees it. The default gives it its kind, and the value is of that kind. */
struct parameter {
    const graft_config *fallback, *value;
};

/* The state of making one plan. */
struct parameters {
    struct arena *arena;
    const graft_pipeline *pipeline;
    GHashTable *used; /* of struct parameter, as it was first looked up, by its name */
    size_t weight;    /* of what has been substituted */
};

/* parameters.c */

/* Checks the form of a file's `parameters`, which may be NULL. */
bool parameters_check_declarations(const graft_config *declarations, graft_error **error);
/* Checks that each --param names a parameter. */
bool parameters_check_given(const graft_pipeline *pipeline, graft_error **error);
/* After all look-ups: fails on a --param that nothing reads, and on a misspelled attempt to set another file's. */
bool parameters_check_used(const struct parameters *parameters, graft_error **error);
/* The parameter of this name in that file. An error points `offset` bytes into `place`. */
bool parameter_find(struct parameters *parameters, const struct document *document, const char *name,
                    const graft_config *place, size_t offset, struct parameter *found, graft_error **error);

enum value_kind { VALUE_TEXT, VALUE_NUMBER, VALUE_BOOL };

/* What a scalar default makes of its parameter. A quoted one, and NULL, make it text. */
enum value_kind value_kind_of(const graft_config *fallback);
/* Fails unless `value` is a scalar of the kind that the scalar `fallback` gives the parameter `name`. */
bool value_check_kind(const graft_config *value, const graft_config *fallback, const char *name, graft_error **error);

/* substitute.c */

/* A tree of settings of that file, with `${name}` replaced by values as they are. NULL with an error. */
const graft_config *substitute_settings(struct parameters *parameters, const struct document *document,
                                        const graft_config *settings, graft_error **error);
/* The same for an entry. Under the keys of a provider, whose language is not known, a value becomes one literal. */
const graft_config *substitute_entry(struct parameters *parameters, const struct document *document,
                                     const graft_config *entry, graft_error **error);

#endif
