/* Drawing the attributes and operands of one node, so that they suit those that it has. A setting is an attribute, or
 * an operand that serves as one, such as `axes`. It goes by the name that passes use. */
#ifndef GRAFT_TOOLS_CHECK_SITE_H
#define GRAFT_TOOLS_CHECK_SITE_H

#include "tools/check/instance.h"
#include "tools/check/random.h"

struct site {
    struct generator *generator;
    struct instance *instance;
    struct node *node;        /* in the main graph or one of its bodies */
    const json_t *version;    /* of its op */
    const graft_model *model; /* for the types of the nodes before it; may be NULL */
    struct form base;         /* the type for an operand that no other constrains */
    /* The shapes that the next operands must have, whatever suits them. Drawing one takes it off the list. */
    const struct form *forced;
    int forced_count;
};

/* site.c */

/* The version of the op at the instance's import, or NULL. */
const json_t *op_version(const struct generator *generator, const struct instance *instance, const char *op);
/* Makes it a node of this known op. */
void node_set_op(const struct generator *generator, struct node *node, const char *op);
/* Inserts a node of a known op into the main graph, with no inputs or outputs. An index of -1 appends it. */
struct node *add_node(const struct generator *generator, struct instance *instance, const char *op, int index);
/* The operand of the signature that this input stands for, or NULL. */
const json_t *formal_input(const json_t *version, int index);
/* The index of the input of that name, or -1. */
int formal_input_index(const json_t *version, const char *name);
/* The attribute of that name, or NULL. */
const json_t *formal_attribute(const json_t *version, const char *name);

/* The type of an input. False if it is omitted or not known. */
bool site_form(const struct site *site, int index, struct form *form);
/* The setting's items, lent; NULL unless the node gives it as a constant. */
const graft_tensor *site_setting(const struct site *site, const char *name);
/* Its first item, or `otherwise`. */
int64_t site_int(const struct site *site, const char *name, int64_t otherwise);
/* Gives the node the setting as its version spells it, converted to the type that this needs. `label` may be NULL.
 * Returns false if the version has no such setting, or it cannot have these items. */
bool site_set(struct site *site, const char *name, const graft_tensor *items, const char *label);
/* Draws a value for the setting, and sets it so. */
bool site_draw_setting(struct site *site, const char *name, const char *label);
/* Makes an input read a new leaf of the main graph, called `name` unless that is NULL. NULL if none can be drawn. */
struct leaf *site_draw_operand(struct site *site, int index, const char *name, bool is_constant);
/* The same with a constant that holds one number. */
struct leaf *site_give_number(struct site *site, int index, const char *name, double number);
/* Draws the required attributes that the node lacks, and each other one so many times in a hundred. */
void site_draw_attributes(struct site *site, int percent);
/* The same for its inputs. */
void site_draw_inputs(struct site *site, int percent);

/* settings.c */

/* A new value for a setting that has a meaning of its own, such as `perm`. NULL for any other name. */
graft_tensor *draw_known_setting(const struct site *site, const char *name);
/* A new value for an attribute of which only the kind is known, or NULL. */
graft_tensor *draw_unknown_setting(const struct site *site, graft_attr_kind kind);

/* shapes.c */

/* A shape for an input that is data or weights. */
struct form draw_operand_shape(const struct site *site, int index);
/* The shape of the node's first input that has one, or else the base. */
struct form site_anchor(const struct site *site);
/* Whether the node's op is one of a list such as "Conv|ConvTranspose". */
bool site_is(const struct site *site, const char *ops);

#endif
