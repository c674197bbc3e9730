/* A picture in Graphviz's language. Text from a model occurs only in labels, and only through append_text. */
#include "tools/draw/drawing.h"

enum { LONGEST_TEXT = 56, KEPT_HEAD = 16 };

static const struct look {
    const char *fill, *line;
} looks[] = {
    [MARK_NONE] = {"#f4f5f7", "#6b7280"},
    [MARK_ADDED] = {"#c9f0d1", "#1a7f37"},
    [MARK_CHANGED] = {"#ffe9a8", "#9a6700"},
    [MARK_REMOVED] = {"#ffd7d5", "#cf222e"},
};

static char *printable(const char *text)
{
    GString *plain = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(plain, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(plain, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(plain, false);
}

/* Graphviz expands \N and the like even in these labels, and refuses an empty one. Long names differ at their ends. */
static void append_text(GString *dot, const char *text)
{
    g_autofree char *plain = printable(*text ? text : " ");
    glong length = g_utf8_strlen(plain, -1), index = 0;
    for (const char *at = plain; *at; at = g_utf8_next_char(at), index++) {
        if (length > LONGEST_TEXT && index >= KEPT_HEAD && index < length - (LONGEST_TEXT - KEPT_HEAD - 3))
            g_string_append(dot, index == KEPT_HEAD ? "..." : "");
        else if (*at == '\\')
            g_string_append(dot, "\\\\");
        else if (strchr("<>&\"", *at))
            g_string_append(dot, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;");
        else
            g_string_append_len(dot, at, g_utf8_next_char(at) - at);
    }
}

static void append_cut_source(GString *dot, const struct arrow *arrow)
{
    const struct box *source = arrow->ends[UP];
    g_string_append(dot, arrow->mark ? "<br/>formerly " : "<br/>");
    if (arrow->operand >= 0)
        g_string_append_printf(dot, "input %d ", arrow->operand);
    g_string_append(dot, "from ");
    append_text(dot, source->lines->pdata[source->is_node ? 1 : 0]); /* its name */
}

static void append_cut_arrows(GString *dot, const struct box *box)
{
    guint sources = 0, readers = 0;
    for (guint i = 0; i < box->arrows[UP]->len; i++) {
        const struct arrow *arrow = box->arrows[UP]->pdata[i];
        if (arrow->is_cut && sources++ < MOST_LINES)
            append_cut_source(dot, arrow);
    }
    if (sources > MOST_LINES)
        g_string_append_printf(dot, "<br/>and from %u more", sources - MOST_LINES);
    for (guint i = 0; i < box->arrows[DOWN]->len; i++)
        readers += ((const struct arrow *)box->arrows[DOWN]->pdata[i])->is_cut;
    if (readers)
        g_string_append_printf(dot, "<br/>to %u far below", readers);
}

static void append_box(GString *dot, const struct box *box)
{
    g_string_append_printf(dot, "  n%u [label=<", box->id);
    for (guint i = 0; i < box->lines->len; i++) {
        bool is_note = i >= box->lines->len - box->notes;
        g_string_append(dot, !i ? "<font point-size=\"13\"><b>" : is_note ? "<br/><i>" : "<br/>");
        append_text(dot, box->lines->pdata[i]);
        g_string_append(dot, !i ? "</b></font>" : is_note ? "</i>" : "");
    }
    append_cut_arrows(dot, box);
    g_string_append_printf(dot, ">, style=\"filled%s%s\", fillcolor=\"%s\", color=\"%s\"%s];\n",
                           box->is_node ? "" : ",rounded", box->mark == MARK_REMOVED ? ",dashed" : "",
                           box->is_node || box->mark ? looks[box->mark].fill : "#dbeafe", looks[box->mark].line,
                           box->is_centre ? ", penwidth=3" : "");
}

static void append_frame(GString *dot, const struct frame *frame, guint index)
{
    bool is_open = false;
    for (guint i = 0; i < frame->boxes->len; i++) {
        const struct box *box = frame->boxes->pdata[i];
        if (box->is_hidden)
            continue;
        if (frame->title && !is_open) {
            g_string_append_printf(dot, "  subgraph cluster_%u {\n  color=\"#9ca3af\"; labeljust=l; label=<", index);
            append_text(dot, frame->title);
            g_string_append(dot, ">;\n");
            is_open = true;
        }
        append_box(dot, box);
    }
    g_string_append(dot, is_open ? "  }\n" : "");
}

static void append_arrow(GString *dot, const struct arrow *arrow)
{
    g_string_append_printf(dot, "  n%u -> n%u", arrow->ends[UP]->id, arrow->ends[DOWN]->id);
    if (arrow->mark)
        g_string_append_printf(dot, " [style=dashed, color=\"%s\"]", looks[arrow->mark].line);
    if (arrow->operand >= 0)
        g_string_append_printf(dot, " [headlabel=\"%d\"]", arrow->operand);
    g_string_append(dot, ";\n");
}

/* The arrows to hidden boxes become one stub, so that the picture's edge does not look like the model's. */
static void append_arrows(GString *dot, const struct box *box, enum direction direction)
{
    guint cut = 0;
    for (guint i = 0; i < box->arrows[direction]->len; i++) {
        const struct arrow *arrow = box->arrows[direction]->pdata[i];
        if (arrow->ends[direction]->is_hidden)
            cut++;
        else if (direction == DOWN && !arrow->is_cut)
            append_arrow(dot, arrow);
    }
    if (!cut)
        return;
    g_autofree char *stub = g_strdup_printf("%s%u", direction == UP ? "above" : "below", box->id);
    g_autofree char *own = g_strdup_printf("n%u", box->id);
    g_string_append_printf(dot, "  %s [shape=plain, fontcolor=\"#6b7280\", label=\"%u more\"];\n", stub, cut);
    g_string_append_printf(dot, "  %s -> %s [style=dotted];\n", direction == UP ? stub : own,
                           direction == UP ? own : stub);
}

static void append_legend(GString *dot, const char *earlier)
{
    g_string_append(dot, "  labelloc=t; label=<<table border=\"0\" cellpadding=\"3\"><tr><td>against ");
    append_text(dot, earlier);
    g_string_append_printf(dot,
                           "</td><td bgcolor=\"%s\">added</td><td bgcolor=\"%s\">changed</td>"
                           "<td bgcolor=\"%s\">removed</td></tr></table>>;\n",
                           looks[MARK_ADDED].fill, looks[MARK_CHANGED].fill, looks[MARK_REMOVED].fill);
}

/* The steps of Graphviz's search for straight arrows number nslimit for each box, and each goes over all boxes. */
static double search_effort(const struct picture *picture)
{
    enum { FULL_EFFORT_BOXES = 1500 };
    double shown = 0;
    for (guint i = 0; i < picture->boxes->len; i++)
        shown += !((const struct box *)picture->boxes->pdata[i])->is_hidden;
    double share = FULL_EFFORT_BOXES / MAX(shown, FULL_EFFORT_BOXES);
    return MAX(2 * share * share, 0.01);
}

GString *picture_dot(const struct picture *picture)
{
    char effort[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(effort, sizeof effort, "%.2g", search_effort(picture));
    GString *dot = g_string_new("digraph model {\n");
    g_string_append_printf(
        dot,
        "  graph [fontname=Helvetica, fontsize=11, ranksep=0.35, nslimit=%s, mclimit=0.5];\n"
        "  node [shape=box, fontname=Helvetica, fontsize=10, height=0.3];\n"
        "  edge [color=\"#6b7280\", arrowsize=0.7, fontname=Helvetica, fontsize=9, labeldistance=1.5];\n",
        effort);
    if (picture->earlier)
        append_legend(dot, picture->earlier);
    for (guint i = 0; i < picture->frames->len; i++)
        append_frame(dot, picture->frames->pdata[i], i);
    for (guint i = 0; i < picture->boxes->len; i++) {
        const struct box *box = picture->boxes->pdata[i];
        if (box->is_hidden)
            continue;
        append_arrows(dot, box, UP);
        append_arrows(dot, box, DOWN);
    }
    return g_string_append(dot, "}\n");
}
