/* The text cases of a pass, as instances to vary. A pattern such as Conv(...) says too little, and a whole-graph rule
 * has none. */
#include "tools/cases/cases.h"
#include "tools/check/search.h"
#include "tools/common/handles.h"
#include "tools/common/json.h"
#include "tools/common/plans.h"
#include "tools/common/text.h"

static void add_if_there(GPtrArray *paths, const char *folder, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/%s.case", folder, name);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
        g_ptr_array_add(paths, g_steal_pointer(&path));
}

char **find_case_files(const json_t *step, const struct check_settings *settings)
{
    GPtrArray *paths = g_ptr_array_new();
    const json_t *plugin = json_object_get(step, "plugin");
    bool is_inline = json_object_get(step, "definition") && settings->pipeline;
    g_autofree char *folder = g_path_get_dirname(is_inline ? settings->pipeline : text_at(plugin, "path"));
    add_if_there(paths, folder, text_at(step, "pass"));
    add_if_there(paths, folder, text_at(plugin, "name"));
    for (char *const *path = settings->case_paths; *path; path++)
        g_ptr_array_add(paths, g_strdup(*path));
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_free(paths, false);
}

static graft_promise promise_of(const json_t *step)
{
    graft_promise promise = 0;
    while (!g_str_equal(graft_promise_name(promise), text_at(step, "promise")))
        promise++;
    return promise;
}

/* The options that have a value, as --set takes them. */
static char **sets_of(const json_t *step)
{
    GPtrArray *sets = g_ptr_array_new();
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(step, "options"), name, value)
    {
        g_autofree char *text =
            json_is_string(value) ? g_strdup(json_string_value(value)) : json_dumps(value, JSON_ENCODE_ANY);
        if (!json_is_null(value))
            g_ptr_array_add(sets, g_strdup_printf("%s.%s=%s", text_at(step, "pass"), name, text));
    }
    g_ptr_array_add(sets, NULL);
    return (char **)g_ptr_array_free(sets, false);
}

/* The index of the variant with these options, or -1 if the pass refuses them. */
static int variant_for(struct search *search, char **sets)
{
    GArray *variants = search->candidate.variants;
    for (guint i = 0; i < variants->len; i++)
        if (!*sets || g_strv_equal((const char *const *)g_array_index(variants, struct variant, i).sets,
                                   (const char *const *)sets))
            return (int)i;
    const char *name = search->candidate.pass->name;
    graft_pipeline *pipeline = graft_pipeline_of_passes(GRAFT_NAMES(name));
    g_ptr_array_add(search->pipelines, pipeline);
    for (char **set = sets; *set; set++)
        graft_pipeline_set(pipeline, *set);
    graft_plan *plan = graft_plan_new(search->candidate.host, pipeline, NULL);
    if (!plan)
        return -1;
    g_ptr_array_add(search->plans, plan);
    /* What it requires runs before it. */
    json_auto_t *steps = plan_enabled_steps(plan, NULL);
    int index = (int)json_array_size(steps) - 1;
    struct variant variant = {plan, index, promise_of(json_array_get(steps, (size_t)index)), g_strdupv(sets)};
    g_array_append_val(variants, variant);
    return (int)variants->len - 1;
}

/* A case whose model or options are refused tests just that, and has nothing to vary. */
static void add_seed(struct search *search, const struct case_input *input)
{
    g_autoptr(graft_model) model =
        graft_model_load_bytes(search->candidate.host, input->text, strlen(input->text), "case", TEXT_FORMAT, NULL);
    int variant = variant_for(search, input->sets);
    search->cases_rewrite |= input->is_rewritten;
    if (!model || variant < 0)
        return;
    struct instance *instance = instance_of_model(model);
    search->unusable_cases += !instance;
    if (!instance)
        return;
    instance->trusts_dim_names = input->trusts_dim_names;
    instance->variant = variant;
    g_ptr_array_add(search->seeds, instance);
}

void load_seeds(struct search *search, const graft_plan *plan, int index)
{
    struct variant own = {plan, index, promise_of(search->step), sets_of(search->step)};
    g_array_append_val(search->candidate.variants, own);
    g_auto(GStrv) paths = find_case_files(search->step, search->settings);
    for (char **path = paths; *path; path++) {
        g_autoptr(GPtrArray) inputs = read_case_inputs(*path, search->candidate.pass->name, NULL);
        for (guint i = 0; inputs && i < inputs->len; i++)
            add_seed(search, inputs->pdata[i]);
    }
}
