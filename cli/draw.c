/* graft draw: a picture of a model, or of how it differs from another. */
#include "tools/diff/diff.h"
#include "tools/draw/drawing.h"
#include "tools/draw/graphviz.h"

#include <graft/format.h>

enum { DEFAULT_RADIUS = 2, MOST_BOXES = 6000, MOST_ARROWS = 8000, MOST_FRAMES = 700, MOST_PNG_BOXES = 1000 };

static const struct usage usage = {
    .operands = "MODEL",
    .summary = "Draws a model: as DOT on stdout or in a .dot file, or through Graphviz as .svg, .png or .pdf.",
    .examples = "  graft draw model.onnx -o model.svg\n"
                "  graft draw model.onnx --around /layer1/Conv --radius 3 -o part.svg\n"
                "  graft draw small.onnx --against model.onnx --changes -o changes.svg\n",
    .least = 1,
    .most = 1,
};

struct request {
    char *output, *against;
    char **around;
    gboolean changes;
    int radius;
    const char *rendering; /* Graphviz's name for the output's format; NULL for DOT */
    const graft_host *host;
    const GPtrArray *sources; /* the paths of the models' files, and NULL */
};

static bool check_request(struct request *request, graft_error **error)
{
    if (request->changes && !request->against)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--changes goes with --against");
    if (request->radius < 0)
        return graft_error_set(error, GRAFT_BAD_USAGE, "--radius takes a number from 0 up");
    if (!request->output || graft_has_suffix(request->output, ".dot") || graft_has_suffix(request->output, ".gv"))
        return true;
    static const char *const rendered[] = {".svg", ".png", ".pdf"};
    for (size_t i = 0; i < G_N_ELEMENTS(rendered); i++)
        if (graft_has_suffix(request->output, rendered[i]))
            request->rendering = rendered[i] + 1;
    return request->rendering ||
           graft_error_set(error, GRAFT_BAD_USAGE, "%s: a drawing ends in .dot, .gv, .svg, .png or .pdf",
                           request->output);
}

static bool has_change(const struct box *box)
{
    for (guint i = 0; i < box->arrows[UP]->len; i++) {
        const struct arrow *arrow = box->arrows[UP]->pdata[i];
        if (arrow->mark && !arrow->ends[UP]->mark)
            return true;
    }
    return box->mark;
}

static guint frames_shown(const struct picture *picture)
{
    guint shown = 0;
    for (guint i = 0; i < picture->frames->len; i++) {
        const GPtrArray *boxes = ((const struct frame *)picture->frames->pdata[i])->boxes;
        bool is_shown = false;
        for (guint k = 0; k < boxes->len; k++)
            is_shown |= !((const struct box *)boxes->pdata[k])->is_hidden;
        shown += is_shown;
    }
    return shown;
}

static bool is_within(guint count, guint limit, const char *what, const char *path, graft_error **error)
{
    return count <= limit || graft_error_set(error, GRAFT_MODEL_FAILED,
                                             "%s: %u %s would take Graphviz too long (the limit is %u); " DRAW_LESS,
                                             path, count, what, limit);
}

/* Cuts the longest arrows, and refuses what would be slow even so. */
static bool fit_for_graphviz(struct picture *picture, guint boxes, const char *rendering, const char *path,
                             graft_error **error)
{
    if (!is_within(boxes, MOST_BOXES, "boxes", path, error) ||
        !is_within(frames_shown(picture), MOST_FRAMES, "graphs", path, error) ||
        !is_within(picture_cut_long_arrows(picture), MOST_ARROWS, "arrows", path, error))
        return false;
    return boxes <= MOST_PNG_BOXES || !g_str_equal(rendering, "png") ||
           graft_error_set(error, GRAFT_MODEL_FAILED,
                           "%s: %u boxes are too small to read in a .png (the limit is %d); write an .svg file, or "
                           "draw a part with --around NAME",
                           path, boxes, MOST_PNG_BOXES);
}

static bool crop(struct picture *picture, const struct request *request, const char *path, graft_error **error)
{
    g_autoptr(GPtrArray) centres = g_ptr_array_new();
    for (char **name = request->around; name && *name; name++) {
        GPtrArray *boxes = g_hash_table_lookup(picture->named, *name);
        if (!boxes)
            return graft_error_set(error, GRAFT_BAD_USAGE, "--around %s: %s has no such node or value to draw", *name,
                                   path);
        g_ptr_array_extend(centres, boxes, NULL, NULL);
    }
    for (guint i = 0; i < centres->len; i++)
        ((struct box *)centres->pdata[i])->is_centre = true;
    for (guint i = 0; request->changes && i < picture->boxes->len; i++)
        if (has_change(picture->boxes->pdata[i]))
            g_ptr_array_add(centres, picture->boxes->pdata[i]);
    guint shown =
        request->around || request->changes ? picture_crop(picture, centres, request->radius) : picture->boxes->len;
    if (!shown && request->changes)
        print_line(stderr, "graft: no node has changed, so the drawing is empty");
    return !request->rendering || fit_for_graphviz(picture, shown, request->rendering, path, error);
}

static bool write_drawing(const struct request *request, const char *bytes, size_t size, graft_error **error)
{
    return write_file(request->host, request->output, (const char *const *)request->sources->pdata,
                      (graft_string){bytes, size}, error);
}

static bool render(const struct request *request, const char *path, const GString *dot, graft_error **error)
{
    g_autoptr(GBytes) drawing = run_graphviz(dot, request->rendering, path, error);
    return drawing && write_drawing(request, g_bytes_get_data(drawing, NULL), g_bytes_get_size(drawing), error);
}

static struct picture *picture_against(const graft_model *model, const graft_model *earlier)
{
    g_autoptr(GHashTable) twins = pair_models(earlier, model);
    g_autoptr(GHashTable) notes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
    json_decref(report_differences(earlier, model, twins, notes));
    return picture_new(model, &(struct history){earlier, twins, notes});
}

static bool draw(const struct setup *setup, struct request *request, graft_error **error)
{
    g_autoptr(graft_model) model = graft_model_load(setup->host, setup->operands[0], NULL, error);
    g_autoptr(graft_model) earlier =
        model && request->against ? graft_model_load(setup->host, request->against, NULL, error) : NULL;
    if (!model || (request->against && !earlier))
        return false;
    struct picture *picture = earlier ? picture_against(model, earlier) : picture_new(model, NULL);
    g_autoptr(GString) dot = crop(picture, request, setup->operands[0], error) ? picture_dot(picture) : NULL;
    picture_free(picture);
    if (!dot)
        return false;
    if (!request->output)
        return fputs(dot->str, stdout) >= 0;
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    add_model_paths(sources, model);
    add_model_paths(sources, earlier);
    g_ptr_array_add(sources, NULL);
    request->host = setup->host;
    request->sources = sources;
    return request->rendering ? render(request, setup->operands[0], dot, error)
                              : write_drawing(request, dot->str, dot->len, error);
}

int command_draw(char **arguments)
{
    struct request request = {.radius = DEFAULT_RADIUS};
    const GOptionEntry flags[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output, "Write the drawing here", "FILE"},
        {"against", 0, 0, G_OPTION_ARG_FILENAME, &request.against, "Colour what differs from this earlier model",
         "MODEL"},
        {"around", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.around, "Show only what is near this node or value",
         "NAME"},
        {"changes", 0, 0, G_OPTION_ARG_NONE, &request.changes, "Show only what is near a change", NULL},
        {"radius", 0, 0, G_OPTION_ARG_INT, &request.radius, "How many arrows away is near (default: 2)", "N"},
        {0},
    };
    struct setup setup = {0};
    graft_error *error = NULL;
    if (setup_parse(&setup, &usage, flags, arguments, &error) && check_request(&request, &error) &&
        setup_host(&setup, &error))
        draw(&setup, &request, &error);
    g_strfreev(request.around);
    g_free(request.against);
    g_free(request.output);
    setup_clear(&setup);
    return finish_with(error);
}
