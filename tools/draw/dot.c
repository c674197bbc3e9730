/* A drawing in Graphviz's language. Text from a model occurs only in labels, and only through append_text. */
#include "tools/draw/drawing.h"

enum { LONGEST_TEXT = 56, KEPT_HEAD = 16 };

static const struct style {
    const char *fill, *line;
} styles[] = {
    [MARK_NONE] = {"#f4f5f7", "#6b7280"},
    [MARK_ADDED] = {"#c9f0d1", "#1a7f37"},
    [MARK_CHANGED] = {"#ffe9a8", "#9a6700"},
    [MARK_REMOVED] = {"#ffd7d5", "#cf222e"},
};

static const char *const escapes[UCHAR_MAX + 1] = {
    ['\\'] = "\\\\", ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;",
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
        else if (escapes[(unsigned char)*at])
            g_string_append(dot, escapes[(unsigned char)*at]);
        else
            g_string_append_len(dot, at, g_utf8_next_char(at) - at);
    }
}

static void append_cut_source(GString *dot, const struct edge *edge)
{
    const struct vertex *source = edge->ends[UP];
    g_string_append(dot, edge->mark ? "<br/>formerly " : "<br/>");
    if (edge->operand >= 0)
        g_string_append_printf(dot, "input %d ", edge->operand);
    g_string_append(dot, "from ");
    append_text(dot, source->lines->pdata[source->is_node ? 1 : 0]); /* its name */
}

static void append_cut_edges(GString *dot, const struct vertex *vertex)
{
    guint sources = 0, readers = 0;
    for (guint i = 0; i < vertex->edges[UP]->len; i++) {
        const struct edge *edge = vertex->edges[UP]->pdata[i];
        if (edge->is_cut && sources++ < MOST_LINES)
            append_cut_source(dot, edge);
    }
    if (sources > MOST_LINES)
        g_string_append_printf(dot, "<br/>and from %u more", sources - MOST_LINES);
    for (guint i = 0; i < vertex->edges[DOWN]->len; i++)
        readers += ((const struct edge *)vertex->edges[DOWN]->pdata[i])->is_cut;
    if (readers)
        g_string_append_printf(dot, "<br/>to %u far below", readers);
}

static void append_marked_up(GString *dot, const char *opening, const char *text, const char *closing)
{
    g_string_append(dot, opening);
    append_text(dot, text);
    g_string_append(dot, closing);
}

static void append_vertex(GString *dot, const struct vertex *vertex)
{
    g_string_append_printf(dot, "  n%u [label=<", vertex->id);
    append_marked_up(dot, "<font point-size=\"13\"><b>", vertex->lines->pdata[0], "</b></font>");
    for (guint i = 1; i < vertex->lines->len; i++) {
        bool is_note = i >= vertex->lines->len - vertex->notes;
        append_marked_up(dot, is_note ? "<br/><i>" : "<br/>", vertex->lines->pdata[i], is_note ? "</i>" : "");
    }
    append_cut_edges(dot, vertex);
    g_string_append_printf(dot, ">, style=\"filled%s%s\", fillcolor=\"%s\", color=\"%s\"%s];\n",
                           vertex->is_node ? "" : ",rounded", vertex->mark == MARK_REMOVED ? ",dashed" : "",
                           vertex->is_node || vertex->mark ? styles[vertex->mark].fill : "#dbeafe",
                           styles[vertex->mark].line, vertex->is_centre ? ", penwidth=3" : "");
}

static void append_cluster(GString *dot, const struct cluster *cluster, guint index)
{
    bool is_open = false;
    for (guint i = 0; i < cluster->vertices->len; i++) {
        const struct vertex *vertex = cluster->vertices->pdata[i];
        if (vertex->is_hidden)
            continue;
        if (cluster->title && !is_open) {
            g_string_append_printf(dot, "  subgraph cluster_%u {\n  color=\"#9ca3af\"; labeljust=l; label=<", index);
            append_text(dot, cluster->title);
            g_string_append(dot, ">;\n");
            is_open = true;
        }
        append_vertex(dot, vertex);
    }
    g_string_append(dot, is_open ? "  }\n" : "");
}

static void append_edge(GString *dot, const struct edge *edge)
{
    g_string_append_printf(dot, "  n%u -> n%u", edge->ends[UP]->id, edge->ends[DOWN]->id);
    if (edge->mark)
        g_string_append_printf(dot, " [style=dashed, color=\"%s\"]", styles[edge->mark].line);
    if (edge->operand >= 0)
        g_string_append_printf(dot, " [headlabel=\"%d\"]", edge->operand);
    g_string_append(dot, ";\n");
}

/* The edges to hidden vertices become one stub, so that the drawing's border does not look like the model's end. */
static void append_edges(GString *dot, const struct vertex *vertex, enum direction direction)
{
    guint cut = 0;
    for (guint i = 0; i < vertex->edges[direction]->len; i++) {
        const struct edge *edge = vertex->edges[direction]->pdata[i];
        if (edge->ends[direction]->is_hidden)
            cut++;
        else if (direction == DOWN && !edge->is_cut)
            append_edge(dot, edge);
    }
    if (!cut)
        return;
    g_autofree char *stub = g_strdup_printf("%s%u", direction == UP ? "above" : "below", vertex->id);
    g_autofree char *own = g_strdup_printf("n%u", vertex->id);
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
                           styles[MARK_ADDED].fill, styles[MARK_CHANGED].fill, styles[MARK_REMOVED].fill);
}

/* The steps of Graphviz's search for straight edges number nslimit for each vertex, and each goes over all vertices. */
static double search_effort(const struct drawing *drawing)
{
    enum { FULL_EFFORT_VERTICES = 1500 };
    double shown = 0;
    for (guint i = 0; i < drawing->vertices->len; i++)
        shown += !((const struct vertex *)drawing->vertices->pdata[i])->is_hidden;
    double share = FULL_EFFORT_VERTICES / MAX(shown, FULL_EFFORT_VERTICES);
    return MAX(2 * share * share, 0.01);
}

GString *drawing_dot(const struct drawing *drawing)
{
    char effort[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(effort, sizeof effort, "%.2g", search_effort(drawing));
    GString *dot = g_string_new("digraph model {\n");
    g_string_append_printf(
        dot,
        "  graph [fontname=Helvetica, fontsize=11, ranksep=0.35, nslimit=%s, mclimit=0.5];\n"
        "  node [shape=box, fontname=Helvetica, fontsize=10, height=0.3];\n"
        "  edge [color=\"#6b7280\", arrowsize=0.7, fontname=Helvetica, fontsize=9, labeldistance=1.5];\n",
        effort);
    if (drawing->earlier)
        append_legend(dot, drawing->earlier);
    for (guint i = 0; i < drawing->clusters->len; i++)
        append_cluster(dot, drawing->clusters->pdata[i], i);
    for (guint i = 0; i < drawing->vertices->len; i++) {
        const struct vertex *vertex = drawing->vertices->pdata[i];
        if (vertex->is_hidden)
            continue;
        append_edges(dot, vertex, UP);
        append_edges(dot, vertex, DOWN);
    }
    return g_string_append(dot, "}\n");
}
