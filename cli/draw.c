/* graft draw: a picture of a model, or of how it differs from another. */
#include "cli/diff.h"
#include "plugins/formats/dot/picture.h"

#include <glib/gstdio.h>

enum { DEFAULT_RADIUS = 2, MOST_RENDERED = 2000 };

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
    const char *suffix = request->output ? strrchr(request->output, '.') : ".dot";
    if (!suffix || !g_strv_contains(GRAFT_NAMES(".dot", ".gv", ".svg", ".png", ".pdf"), suffix))
        return graft_error_set(error, GRAFT_BAD_USAGE, "%s: a drawing ends in .dot, .gv, .svg, .png or .pdf",
                               request->output);
    request->rendering = g_strv_contains(GRAFT_NAMES(".dot", ".gv"), suffix) ? NULL : suffix + 1;
    return true;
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
    return !request->rendering || shown <= MOST_RENDERED ||
           graft_error_set(error, GRAFT_MODEL_FAILED,
                           "%s: %u boxes would take Graphviz too long (the limit is %d); draw a part with --around "
                           "NAME, or write a .dot file",
                           path, shown, MOST_RENDERED);
}

static bool run_graphviz(const char *rendering, char *source, char *target, graft_error **error)
{
    char *command[] = {"dot", "-T", (char *)rendering, "-o", target, source, NULL};
    g_autofree char *complaint = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint, &status, &cause))
        return graft_error_set(error, GRAFT_MODEL_FAILED,
                               "a .%s file needs Graphviz's dot, which does not start: install graphviz, or write a "
                               ".dot file",
                               rendering);
    return status == 0 ||
           graft_error_set(error, GRAFT_MODEL_FAILED, "Graphviz's dot failed: %s", g_strstrip(complaint));
}

static bool write_drawing(const struct request *request, const char *bytes, size_t size, graft_error **error)
{
    return write_file(request->host, request->output, (const char *const *)request->sources->pdata,
                      (graft_string){bytes, size}, error);
}

static bool render(const struct request *request, const GString *dot, graft_error **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *folder = g_dir_make_tmp("graft-XXXXXX", &cause);
    if (!folder)
        return graft_error_set(error, GRAFT_MODEL_FAILED, "%s", cause->message);
    g_autofree char *source = g_build_filename(folder, "source", NULL);
    g_autofree char *target = g_build_filename(folder, "target", NULL);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    bool done = g_file_set_contents(source, dot->str, dot->len, NULL) &&
                run_graphviz(request->rendering, source, target, error) &&
                (g_file_get_contents(target, &bytes, &size, NULL) ||
                 graft_error_set(error, GRAFT_MODEL_FAILED, "Graphviz's dot wrote nothing")) &&
                write_drawing(request, bytes, size, error);
    g_unlink(source);
    g_unlink(target);
    g_rmdir(folder);
    return done;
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
    return request->rendering ? render(request, dot, error) : write_drawing(request, dot->str, dot->len, error);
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
