/* The state of one call of ir_write. */
#ifndef OPENVINO_EXPORTER_H
#define OPENVINO_EXPORTER_H

#include "layer-writing.h"

struct exporter {
    struct output out;
    const graft_model *model;
    graft_writer *writer;
    bool failed;
    GHashTable *unplaced; /* the old file's tensor names that no port has yet */
    GHashTable *refused;  /* each kind of node that cannot be written, once */
    GString *refusals;
};

/* Makes the port the one that gives the value in this net, and gives it the value's names. `value` may be NULL. */
void bind_value(struct exporter *ex, struct net *net, struct port *port, const graft_value *value);
/* Adds the Parameter for an input of a graph. */
struct layer *add_parameter(struct writing *w, const graft_value *input);
/* Adds the layers for the graph's nodes, and notes those that cannot be written. */
void export_nodes(struct exporter *ex, struct net *net, const graft_graph *graph);
/* Gives the net's layers their ids and names. */
void finish_net(struct exporter *ex, struct net *net, bool is_body);

/* Notes which tensor names the file may have, or checks the header of a model from another format. Call it first. These
 * three fail the writer, and set `failed`, on text that an IR cannot hold. */
void prepare_names(struct exporter *ex);
/* Gives the port the value's name and aliases. Names that graft made up are left out. */
void add_names(struct exporter *ex, struct port *port, const graft_value *value);
/* Gives each new layer a name that no other layer of the net has. The layers must have their ids. */
void name_layers(struct exporter *ex, struct net *net);

#endif
