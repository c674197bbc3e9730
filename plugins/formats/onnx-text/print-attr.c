/* Attributes: NAME[: KIND]=VALUE | [VALUE, ...] | @PARAMETER */
#include "printer.h"

#include <inttypes.h>

void print_attr_name(struct printer *printer, const char *name)
{
    if (is_identifier(name))
        print(printer, name);
    else
        print_string(printer, name);
}

/* onnx.parser takes a body only under a name that is a plain word. The name means nothing. */
static void print_body(struct printer *printer, const graft_graph *body)
{
    const char *name = graft_graph_name(body);
    g_autofree char *word = g_strcanon(g_strdup(name), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_", '_');
    g_autofree char *letters = g_strndup(word, strspn(word, G_CSET_A_2_Z G_CSET_a_2_z));
    bool is_plain = is_identifier(word) && !is_type_word(word) && !is_float_word(letters);
    graft_sink_printf(printer->sink, "%s%s ", is_plain ? "" : "body_", word);
    print_graph(printer, body);
}

static void print_attr_item(struct printer *printer, const graft_attr *attr, int64_t index)
{
    switch (attr_item_kind(graft_attr_kind_of(attr))) {
    case GRAFT_ATTR_INT:
        graft_sink_printf(printer->sink, "%" PRId64, graft_attr_ints(attr).items[index]);
        break;
    case GRAFT_ATTR_FLOAT:
        print_float(printer, graft_attr_floats(attr).items[index]);
        break;
    case GRAFT_ATTR_STRING:
        print_bytes(printer, graft_attr_string(attr, index));
        break;
    case GRAFT_ATTR_TENSOR:
        print_tensor_type(printer, graft_attr_tensor(attr, index));
        print(printer, " ");
        print_tensor_data(printer, graft_attr_tensor(attr, index));
        break;
    case GRAFT_ATTR_GRAPH:
        print_body(printer, graft_attr_graph(attr, index));
        break;
    default:
        if (!is_spellable_type(graft_attr_type(attr, index)))
            printer_cannot_say(printer, "the type in the attribute '%s'", graft_attr_name(attr));
        print_type(printer, graft_attr_type(attr, index));
    }
}

static void print_attr_value(struct printer *printer, const graft_attr *attr)
{
    graft_attr_kind kind = graft_attr_kind_of(attr);
    int64_t count = graft_attr_count(attr);
    if (kind == attr_item_kind(kind)) {
        if (count == 1 && kind != attr_list_kind(kind)) {
            print_attr_item(printer, attr, 0);
            return;
        }
        printer_cannot_say(printer, "the %s attribute '%s'", attr_kind_name(kind) ? attr_kind_name(kind) : "untyped",
                           graft_attr_name(attr));
        print(printer, "...");
        return;
    }
    /* onnx.parser reads such lists, and discards their items without a word. */
    if (count > 0 && kind != GRAFT_ATTR_INTS && kind != GRAFT_ATTR_FLOATS && kind != GRAFT_ATTR_STRINGS)
        printer_cannot_say(printer, "the list of %s in the attribute '%s'", attr_kind_name(kind),
                           graft_attr_name(attr));
    int64_t shown = count > MAX(printer->elide, GRAFT_MAX_ITEMS) ? printer->elide : count;
    print(printer, "[");
    for (int64_t i = 0; i < shown; i++) {
        print(printer, i ? ", " : "");
        print_attr_item(printer, attr, i);
    }
    print_ellipsis(printer, shown, count);
    print(printer, "]");
}

void print_attr(struct printer *printer, const graft_attr *attr)
{
    const char *reference = graft_attr_reference(attr), *kind = attr_kind_name(graft_attr_kind_of(attr));
    print_attr_name(printer, graft_attr_name(attr));
    if (kind && graft_attr_count(attr) == 0)
        graft_sink_printf(printer->sink, ": %s = ", kind);
    else
        print(printer, "=");
    if (reference) {
        print(printer, "@");
        print_attr_name(printer, reference);
    } else {
        print_attr_value(printer, attr);
    }
}

void print_attrs(struct printer *printer, const graft_node *node)
{
    int count = 0;
    for (const graft_attr *attr; (attr = graft_node_attr_at(node, count)); count++) {
        print(printer, count ? ", " : "<");
        print_attr(printer, attr);
    }
    print(printer, count ? ">" : "");
}
