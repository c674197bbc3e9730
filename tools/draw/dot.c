/* A drawing in Graphviz's language. Text from a model occurs only in labels, and only through append_text. */
#include "tools/draw/drawing.h"

enum { LONGEST_TEXT = 56, KEPT_HEAD = 16, LONGEST_LIST = 48, LONGEST_FACT = 100, LONGEST_HEADING = 170 };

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

/* Graphviz expands \N and the like even in these labels, and refuses an empty one. A long text keeps `head` characters
 * of its start, and as many of its end as fit. */
static void append_shortened(GString *dot, const char *text, int longest, int head)
{
    g_autofree char *plain = printable(*text ? text : " ");
    glong length = g_utf8_strlen(plain, -1), index = 0;
    for (const char *at = plain; *at; at = g_utf8_next_char(at), index++) {
        if (length > longest && index >= head && index < length - (longest - head - 3))
            g_string_append(dot, index == head ? "..." : "");
        else if (escapes[(unsigned char)*at])
            g_string_append(dot, escapes[(unsigned char)*at]);
        else
            g_string_append_len(dot, at, g_utf8_next_char(at) - at);
    }
}

/* Long names differ at their ends. */
static void append_text(GString *dot, const char *text)
{
    append_shortened(dot, text, LONGEST_TEXT, KEPT_HEAD);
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

/* The lines from `first` on, in one row. */
static void append_facts(GString *dot, const GPtrArray *lines, guint first)
{
    for (guint i = first; i < lines->len; i++) {
        g_string_append(dot, i > first ? BETWEEN_FACTS : "");
        append_shortened(dot, lines->pdata[i], LONGEST_FACT, LONGEST_FACT * 3 / 4);
    }
}

static void append_rows(GString *dot, const struct vertex *vertex)
{
    const char *title = vertex->lines->pdata[0], *list = vertex->lines->len > 1 ? vertex->lines->pdata[1] : "";
    if (*title || !*list)
        append_marked_up(dot, "<font point-size=\"11\"><b>", title, "</b></font>");
    g_string_append(dot, *title && *list ? "   " : "");
    const char *comma = strlen(list) > LONGEST_LIST ? g_strrstr_len(list, LONGEST_LIST - 3, ", ") : NULL;
    int head = comma ? (int)(comma - list) + 2 : LONGEST_LIST - 3;
    if (*list)
        append_shortened(dot, list, head + 3, head);
    g_string_append(dot, vertex->lines->len > 2 ? "<br/>" : "");
    append_facts(dot, vertex->lines, 2);
}

static void append_lines(GString *dot, const struct vertex *vertex)
{
    append_marked_up(dot, "<font point-size=\"13\"><b>", vertex->lines->pdata[0], "</b></font>");
    for (guint i = 1; i < vertex->lines->len; i++) {
        bool is_note = i >= vertex->lines->len - vertex->notes;
        append_marked_up(dot, is_note ? "<br/><i>" : "<br/>", vertex->lines->pdata[i], is_note ? "</i>" : "");
    }
    append_cut_edges(dot, vertex);
}

static void append_vertex(GString *dot, const struct vertex *vertex, bool is_overview)
{
    g_string_append_printf(dot, "  n%u [label=<", vertex->id);
    (is_overview ? append_rows : append_lines)(dot, vertex);
    g_string_append_printf(dot, ">, style=\"filled%s%s\", fillcolor=\"%s\", color=\"%s\"%s];\n",
                           vertex->is_node ? "" : ",rounded", vertex->mark == MARK_REMOVED ? ",dashed" : "",
                           vertex->is_node || vertex->mark ? styles[vertex->mark].fill : "#dbeafe",
                           styles[vertex->mark].line, vertex->is_centre ? ", penwidth=3" : "");
}

static void append_cluster(GString *dot, const struct cluster *cluster, bool is_overview)
{
    bool is_open = cluster->title && (cluster->inner->len || cluster_is_shown(cluster));
    if (is_open) {
        g_string_append_printf(dot, "  subgraph cluster_%u {\n", cluster->id);
        if (is_overview)
            g_string_append_printf(dot, "  bgcolor=\"%s\";\n", cluster->mark ? styles[cluster->mark].fill : "white");
        g_string_append(dot, "  color=\"#9ca3af\"; labeljust=l; label=<");
        append_shortened(dot, cluster->title, is_overview ? LONGEST_HEADING : LONGEST_TEXT,
                         is_overview ? LONGEST_HEADING * 3 / 4 : KEPT_HEAD);
        g_string_append(dot, ">;\n");
    }
    for (guint i = 0; i < cluster->vertices->len; i++)
        if (!((const struct vertex *)cluster->vertices->pdata[i])->is_hidden)
            append_vertex(dot, cluster->vertices->pdata[i], is_overview);
    for (guint i = 0; i < cluster->inner->len; i++)
        append_cluster(dot, cluster->inner->pdata[i], is_overview);
    g_string_append(dot, is_open ? "  }\n" : "");
}

static void append_edge(GString *dot, const struct edge *edge)
{
    g_string_append_printf(dot, "  n%u -> n%u", edge->ends[UP]->id, edge->ends[DOWN]->id);
    if (edge->mark)
        g_string_append_printf(dot, " [style=dashed, color=\"%s\"]", styles[edge->mark].line);
    if (edge->is_invisible)
        g_string_append(dot, " [style=invis]");
    if (edge->leads_back)
        g_string_append(dot, " [constraint=false]");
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
    g_string_append(dot, "<tr><td>against ");
    append_text(dot, earlier);
    g_string_append_printf(dot,
                           "</td><td bgcolor=\"%s\">added</td><td bgcolor=\"%s\">changed</td>"
                           "<td bgcolor=\"%s\">removed</td></tr>",
                           styles[MARK_ADDED].fill, styles[MARK_CHANGED].fill, styles[MARK_REMOVED].fill);
}

static void append_heading(GString *dot, const struct drawing *drawing)
{
    g_string_append(dot, "  labelloc=t; label=<<table border=\"0\" cellpadding=\"3\">");
    if (drawing->earlier)
        append_legend(dot, drawing->earlier);
    for (guint i = 0; i < drawing->heading->len; i++) {
        g_string_append(dot, i ? "<br/>" : "<tr><td colspan=\"4\">");
        append_shortened(dot, drawing->heading->pdata[i], LONGEST_HEADING, LONGEST_HEADING * 3 / 4);
    }
    g_string_append(dot, drawing->heading->len ? "</td></tr></table>>;\n" : "</table>>;\n");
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
    /* At 96 dots to an inch, the size is that of a screen of 1920 by 1080. */
    if (drawing->is_overview)
        g_string_append(dot, "  graph [size=\"19.9,11.2\", ranksep=0.16, fontsize=10];\n"
                             "  node [margin=\"0.1,0.03\"];\n  edge [arrowsize=0.5];\n");
    if (drawing->earlier || drawing->heading->len)
        append_heading(dot, drawing);
    for (guint i = 0; i < drawing->clusters->len; i++)
        if (!((const struct cluster *)drawing->clusters->pdata[i])->is_inner)
            append_cluster(dot, drawing->clusters->pdata[i], drawing->is_overview);
    for (guint i = 0; i < drawing->vertices->len; i++) {
        const struct vertex *vertex = drawing->vertices->pdata[i];
        if (vertex->is_hidden)
            continue;
        append_edges(dot, vertex, UP);
        append_edges(dot, vertex, DOWN);
    }
    return g_string_append(dot, "}\n");
}
