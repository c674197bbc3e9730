#include "tools/draw/draw.h"
#include "tools/common/files.h"
#include "tools/common/handles.h"
#include "tools/common/text.h"
#include "tools/diff/diff.h"
#include "tools/draw/graphviz.h"
#include "tools/draw/overview.h"

typedef struct drawing drawing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(drawing, drawing_free)

enum { MOST_VERTICES = 6000, MOST_EDGES = 8000, MOST_CLUSTERS = 700, MOST_PNG_VERTICES = 1000 };
/* A rendering of more boxes is an overview, unless the user says what to draw. */
enum { MOST_BY_DEFAULT = 100 };

/* Graphviz's name for the format that the path asks for. NULL for DOT, which needs no Graphviz, and for any other. */
static const char *rendering_of(const char *path)
{
    static const char *const suffixes[] = {".svg", ".png", ".pdf"};
    for (size_t i = 0; path && i < G_N_ELEMENTS(suffixes); i++)
        if (graft_has_suffix(path, suffixes[i]))
            return suffixes[i] + 1;
    return NULL;
}

bool check_drawing_path(const char *path, graft_error **error)
{
    if (!path || graft_has_suffix(path, ".dot") || graft_has_suffix(path, ".gv") || rendering_of(path))
        return true;
    return graft_error_set(error, GRAFT_BAD_USAGE, "%s: a drawing ends in .dot, .gv, .svg, .png or .pdf", path);
}

static bool has_change(const struct vertex *vertex)
{
    for (guint i = 0; i < vertex->edges[UP]->len; i++) {
        const struct edge *edge = vertex->edges[UP]->pdata[i];
        if (edge->mark && !edge->ends[UP]->mark)
            return true;
    }
    return vertex->mark;
}

static guint clusters_shown(const struct drawing *drawing)
{
    guint shown = 0;
    for (guint i = 0; i < drawing->clusters->len; i++)
        shown += cluster_is_shown(drawing->clusters->pdata[i]);
    return shown;
}

static bool is_within(guint count, guint limit, const char *what, const char *path, graft_error **error)
{
    return count <= limit || graft_error_set(error, GRAFT_MODEL_FAILED,
                                             "%s: %u %s would take Graphviz too long (the limit is %u); " DRAW_LESS,
                                             path, count, what, limit);
}

/* Cuts the longest edges, and refuses what would be slow even so. */
static bool fit_for_graphviz(struct drawing *drawing, guint vertices, const char *rendering, const char *path,
                             graft_error **error)
{
    if (!is_within(vertices, MOST_VERTICES, "boxes", path, error) ||
        !is_within(clusters_shown(drawing), MOST_CLUSTERS, "graphs", path, error) ||
        !is_within(drawing_cut_long_edges(drawing), MOST_EDGES, "arrows", path, error))
        return false;
    return vertices <= MOST_PNG_VERTICES || !g_str_equal(rendering, "png") ||
           graft_error_set(error, GRAFT_MODEL_FAILED,
                           "%s: %u boxes are too small to read in a .png (the limit is %d); write an .svg file, or "
                           "draw a part with --around NAME",
                           path, vertices, MOST_PNG_VERTICES);
}

/* Sets `shown` to the number of vertices that remain. */
static bool crop(struct drawing *drawing, const struct draw_settings *settings, guint *shown, const char *path,
                 graft_error **error)
{
    g_autoptr(GPtrArray) centres = g_ptr_array_new();
    for (char **name = settings->around; name && *name; name++) {
        GPtrArray *vertices = g_hash_table_lookup(drawing->named, *name);
        if (!vertices)
            return graft_error_set(error, GRAFT_BAD_USAGE, "--around %s: %s has no such node or value to draw", *name,
                                   path);
        g_ptr_array_extend(centres, vertices, NULL, NULL);
    }
    for (guint i = 0; i < centres->len; i++)
        ((struct vertex *)centres->pdata[i])->is_centre = true;
    for (guint i = 0; settings->changes && i < drawing->vertices->len; i++)
        if (has_change(drawing->vertices->pdata[i]))
            g_ptr_array_add(centres, drawing->vertices->pdata[i]);
    *shown = settings->around || settings->changes ? drawing_crop(drawing, centres, settings->radius)
                                                   : drawing->vertices->len;
    return true;
}

static void tell_if_empty(guint shown, const struct draw_settings *settings)
{
    if (!shown && settings->changes)
        print_line(stderr, "graft: no node has changed, so the drawing is empty");
}

static GString *overview_dot(const graft_model *model, const struct changes *changes,
                             const struct draw_settings *settings)
{
    g_autoptr(drawing) overview =
        settings->changes ? draw_kinds_of_change(model, changes) : draw_overview(model, changes);
    tell_if_empty(overview->vertices->len, settings);
    return drawing_dot(overview);
}

/* The caller frees it. */
static GString *make_dot(const graft_model *model, const struct changes *changes, const struct draw_settings *settings,
                         const char *path, graft_error **error)
{
    if (settings->overview)
        return overview_dot(model, changes, settings);
    g_autoptr(drawing) whole = drawing_new(model, changes);
    guint shown = 0;
    if (!crop(whole, settings, &shown, path, error))
        return NULL;
    tell_if_empty(shown, settings);
    const char *rendering = rendering_of(settings->output);
    if (rendering && shown > MOST_BY_DEFAULT && !settings->full && !settings->around) {
        print_line(stderr, "graft: %s: drawing an overview in place of %u boxes; --full draws them all", path, shown);
        return overview_dot(model, changes, settings);
    }
    return !rendering || fit_for_graphviz(whole, shown, rendering, path, error) ? drawing_dot(whole) : NULL;
}

static GString *make_dot_against(const graft_model *model, const graft_model *earlier,
                                 const struct draw_settings *settings, const char *path, graft_error **error)
{
    g_autoptr(GHashTable) counterparts = pair_models(earlier, model);
    g_autoptr(GHashTable) notes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
    json_auto_t *report = report_differences(earlier, model, counterparts, notes);
    return make_dot(model, &(struct changes){earlier, counterparts, notes, report}, settings, path, error);
}

/* The contents of the output. The caller releases them. */
static GBytes *render(const GString *dot, const struct draw_settings *settings, const char *path, graft_error **error)
{
    const char *rendering = rendering_of(settings->output);
    return rendering ? run_graphviz(dot, rendering, path, error) : g_bytes_new(dot->str, dot->len);
}

bool draw_file(const graft_host *host, const char *path, const struct draw_settings *settings, graft_error **error)
{
    g_autoptr(graft_model) model = graft_model_load(host, path, NULL, error);
    if (!model)
        return false;
    g_autoptr(graft_model) earlier = settings->against ? graft_model_load(host, settings->against, NULL, error) : NULL;
    if (settings->against && !earlier)
        return false;
    g_autoptr(GString) dot = earlier ? make_dot_against(model, earlier, settings, path, error)
                                     : make_dot(model, NULL, settings, path, error);
    if (!dot)
        return false;
    if (!settings->output)
        return fputs(dot->str, stdout) >= 0;

    g_autoptr(GBytes) contents = render(dot, settings, path, error);
    if (!contents)
        return false;
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    add_model_paths(sources, model);
    add_model_paths(sources, earlier);
    g_ptr_array_add(sources, NULL);
    graft_string bytes = {g_bytes_get_data(contents, NULL), g_bytes_get_size(contents)};
    return write_file(host, settings->output, (const char *const *)sources->pdata, bytes, error);
}
