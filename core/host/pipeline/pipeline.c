/* Reading a pipeline's files and checking their form. */
#include "core/host/pipeline/pipeline.h"
#include "core/base/nearest.h"
#include "core/host/pipeline/parameters.h"
#include "core/host/yaml.h"
#include "core/loader/library.h"

enum { FORMAT_VERSION = 1, MAX_FILES = 64, MAX_PASSES = 2048 };

/* The files that are being read, innermost first. */
struct trail {
    const char *path;
    const struct trail *outer;
    const struct document *document; /* NULL until the file is parsed */
};

const char *const entry_keys[] = {"pass", "options", "enabled", "expect", "run_before", "run_after", NULL};

static const struct document *read_named(graft_pipeline *pipeline, const char *name, const graft_config *place,
                                         const struct trail *trail, graft_error **error);

static bool check_kind(const graft_config *map, const char *key, graft_config_kind kind, graft_error **error)
{
    const graft_config *value = graft_config_get(map, key);
    if (!value || value->kind == kind)
        return true;
    g_autofree char *what = g_strdup_printf("'%s'", key);
    static const char *const wanted[] = {
        [GRAFT_CONFIG_SCALAR] = "a name", [GRAFT_CONFIG_LIST] = "a list", [GRAFT_CONFIG_MAP] = "a map"};
    return config_mismatch(value, what, wanted[kind], error);
}

static bool check_bool(const graft_config *map, const char *key, graft_error **error)
{
    const graft_config *value = graft_config_get(map, key);
    bool ignored;
    g_autofree char *what = g_strdup_printf("'%s'", key);
    return !value || config_to_bool(value, &ignored) || config_mismatch(value, what, "true or false", error);
}

bool pipeline_check_names(const graft_config *map, const char *key, graft_error **error)
{
    const graft_config *names = graft_config_get(map, key);
    for (int i = 0; i < config_list_count(names); i++) {
        if (config_list_item(names, i)->text)
            continue;
        g_autofree char *what = g_strdup_printf("an item of '%s'", key);
        return config_mismatch(config_list_item(names, i), what, "a name", error);
    }
    return true;
}

bool document_has_parameters(const struct document *document)
{
    return config_find_key(document->root, "parameters");
}

/* For a key whose text would otherwise be taken as it stands, with no word. */
static bool check_no_parameter(const struct document *document, const graft_config *map, const char *key,
                               graft_error **error)
{
    const graft_config *texts = document_has_parameters(document) ? graft_config_get(map, key) : NULL;
    for (int i = 0; i < config_list_count(texts); i++) {
        const graft_config *item = config_list_item(texts, i);
        const char *found = item->text ? strstr(item->text, "${") : NULL;
        if (found)
            return graft_config_fail(item, (size_t)(found - item->text), error,
                                     "parameters stand in options, rules, 'enabled' and 'when', and not in '%s'", key);
    }
    return true;
}

const graft_config *entry_name(const graft_config *entry)
{
    return entry->kind == GRAFT_CONFIG_MAP ? graft_config_get(entry, "pass") : entry;
}

/* Its other keys wait for the plan, since a provider may claim them, or a parameter give their value. */
static bool check_entry(const graft_config *entry, graft_error **error)
{
    if (entry->kind == GRAFT_CONFIG_SCALAR)
        return true;
    if (entry->kind != GRAFT_CONFIG_MAP)
        return config_mismatch(entry, "an item of 'passes'", "a pass's name or a map", error);
    if (!entry_name(entry))
        return graft_config_fail(entry, 0, error, "this entry needs 'pass: NAME', as in {pass: NAME, options: {...}}");
    return check_kind(entry, "pass", GRAFT_CONFIG_SCALAR, error) &&
           check_kind(entry, "options", GRAFT_CONFIG_MAP, error) && pipeline_check_names(entry, "run_before", error) &&
           pipeline_check_names(entry, "run_after", error);
}

/* What a stage and the top level have in common. */
static bool read_passes(graft_pipeline *pipeline, const struct document *document, const graft_config *map,
                        graft_error **error)
{
    if (!check_kind(map, "name", GRAFT_CONFIG_SCALAR, error) || !check_bool(map, "repeat", error) ||
        !check_kind(map, "passes", GRAFT_CONFIG_LIST, error) || !check_no_parameter(document, map, "name", error))
        return false;
    const graft_config *passes = graft_config_get(map, "passes");
    for (int i = 0; i < graft_config_count(passes); i++) {
        if (pipeline->entries->len == MAX_PASSES)
            return graft_config_fail(passes->items[i], 0, error, "a pipeline may list at most %d passes", MAX_PASSES);
        struct entry entry = {passes->items[i], document};
        if (!check_entry(entry.config, error) || !check_no_parameter(document, entry.config, "pass", error))
            return false;
        g_array_append_val(pipeline->entries, entry);
    }
    return true;
}

const char *pipeline_path_beside(struct arena *arena, const graft_config *place, const char *path)
{
    if (!place || g_path_is_absolute(path) || !strchr(place->source->label, '/'))
        return path;
    g_autofree char *folder = g_path_get_dirname(place->source->label);
    g_autofree char *joined = g_build_filename(folder, g_str_has_prefix(path, "./") ? path + 2 : path, NULL);
    return arena_text(arena, joined);
}

static bool read_stage(graft_pipeline *pipeline, const graft_config *stage, const struct document **included,
                       const struct trail *trail, graft_error **error)
{
    if (!graft_config_check_keys(stage, GRAFT_NAMES("name", "passes", "repeat", "include", "when"), error) ||
        !check_no_parameter(trail->document, stage, "include", error) ||
        !check_kind(stage, "include", GRAFT_CONFIG_SCALAR, error))
        return false;
    const graft_config *name = graft_config_get(stage, "include");
    if (!name && !config_find_key(stage, "passes"))
        return graft_config_fail(stage, 0, error, "a stage needs 'passes' or 'include'");
    if (!name)
        return read_passes(pipeline, trail->document, stage, error);
    if (stage->count > (config_find_key(stage, "when") ? 2 : 1))
        return graft_config_fail(stage, 0, error, "'include' brings whole stages, and takes no other key than 'when'");
    *included = read_named(pipeline, name->text, name, trail, error);
    return *included;
}

static bool check_top_level(const graft_config *root, graft_error **error)
{
    if (root->kind == GRAFT_CONFIG_NONE)
        return graft_config_fail(root, 0, error, "the pipeline is empty; it needs 'passes', 'stages' or 'extends'");
    const graft_config *version = graft_config_get(root, "version");
    if (version && graft_config_int(version) != FORMAT_VERSION)
        return config_mismatch(version, "'version', the version of the pipeline format,", "1 for this graft", error);
    if (config_find_key(root, "when"))
        return graft_config_fail(config_find_key(root, "when"), 0, error, "'when' belongs in an item of 'stages'");
    if (!graft_config_check_keys(root,
                                 GRAFT_NAMES("version", "name", "parameters", "extends", "passes", "stages", "repeat",
                                             "keep", "plugin_path", "target"),
                                 error))
        return false;
    const graft_config *passes = config_find_key(root, "passes");
    bool has_stages = config_find_key(root, "stages");
    bool extends = graft_config_get(root, "extends");
    if (!passes && !has_stages && !extends)
        return graft_config_fail(root, 0, error, "a pipeline needs 'passes', 'stages' or 'extends'");
    if (passes && has_stages && !extends)
        return graft_config_fail(passes, 0, error, "'passes' cannot stand beside 'stages'; move it into a stage");
    if (config_find_key(root, "repeat") && (has_stages || extends))
        return graft_config_fail(config_find_key(root, "repeat"), 0, error, "'repeat' belongs in a stage here");
    return check_kind(root, "extends", GRAFT_CONFIG_SCALAR, error) &&
           check_kind(root, "target", GRAFT_CONFIG_SCALAR, error) &&
           check_kind(root, "stages", GRAFT_CONFIG_LIST, error) && pipeline_check_names(root, "keep", error) &&
           pipeline_check_names(root, "plugin_path", error) &&
           parameters_check_declarations(graft_config_get(root, "parameters"), error);
}

static bool add_weight(graft_pipeline *pipeline, const graft_config *root, graft_error **error)
{
    pipeline->weight += root->weight;
    return pipeline->weight <= CONFIG_MAX_WEIGHT ||
           graft_config_fail(root, 0, error, "the pipeline's files expand to more than %d MB", CONFIG_MAX_WEIGHT >> 20);
}

static void collect_folders(graft_pipeline *pipeline, const graft_config *root)
{
    const graft_config *folders = graft_config_get(root, "plugin_path");
    for (int i = 0; i < config_list_count(folders); i++) {
        const graft_config *written = config_list_item(folders, i);
        graft_config *folder = config_new_at(&pipeline->arena, written, GRAFT_CONFIG_SCALAR, 0);
        folder->text = pipeline_path_beside(&pipeline->arena, written, written->text);
        g_ptr_array_add(pipeline->folders, folder);
    }
}

static const struct document *read_document(graft_pipeline *pipeline, const graft_config *root, struct trail *trail,
                                            graft_error **error)
{
    if (!root || !add_weight(pipeline, root, error) || !check_top_level(root, error))
        return NULL;
    struct document *document = ARENA_NEW(&pipeline->arena, struct document, 1);
    *document = (struct document){.root = root, .outer = trail->outer ? trail->outer->document : NULL};
    trail->document = document;
    g_ptr_array_add(pipeline->documents, document);
    for (const char *const *key = GRAFT_NAMES("extends", "keep", "plugin_path", "target"); *key; key++)
        if (!check_no_parameter(document, root, *key, error))
            return NULL;
    if (!read_passes(pipeline, document, root, error))
        return NULL;
    collect_folders(pipeline, root);
    if (!pipeline->target)
        pipeline->target = graft_config_get(root, "target");
    const graft_config *base = graft_config_get(root, "extends");
    document->base = base ? read_named(pipeline, base->text, base, trail, error) : NULL;
    if (base && !document->base)
        return NULL;
    const graft_config *stages = graft_config_get(root, "stages");
    document->included = ARENA_NEW(&pipeline->arena, const struct document *, graft_config_count(stages) + 1);
    for (int i = 0; i < graft_config_count(stages); i++)
        if (!read_stage(pipeline, stages->items[i], &document->included[i], trail, error))
            return NULL;
    return document;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void fail_not_shipped(const char *folder, const char *name, const graft_config *place, graft_error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *file; listing && (file = g_dir_read_name(listing));)
        if (g_str_has_suffix(file, ".yaml"))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(".yaml")));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = nearest_or_all(name, (const char *const *)names->pdata);
    graft_config_fail(place, 0, error, "unknown pipeline '%s' (a file would be './%s')%s", name, name, hint);
}

static const char *find_file(struct arena *arena, const char *name, const graft_config *place, graft_error **error)
{
    if (strpbrk(name, "/."))
        return pipeline_path_beside(arena, place, name);
    g_autofree char *installed = library_installed_folder();
    const char *folder = arena_printf(arena, "%s/pipelines", installed);
    const char *path = arena_printf(arena, "%s/%s.yaml", folder, name);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    fail_not_shipped(folder, name, place, error);
    return NULL;
}

static bool check_inclusion(graft_pipeline *pipeline, const struct trail *trail, const graft_config *place,
                            graft_error **error)
{
    if (place && !g_file_test(trail->path, G_FILE_TEST_IS_REGULAR))
        return graft_config_fail(place, 0, error, "there is no file %s", trail->path);
    for (const struct trail *outer = trail->outer; outer; outer = outer->outer)
        if (g_str_equal(outer->path, trail->path))
            return graft_config_fail(place, 0, error, "%s would include itself", place->text);
    g_ptr_array_add(pipeline->files, arena_text(&pipeline->arena, trail->path));
    if (pipeline->files->len > MAX_FILES)
        return graft_config_fail(place, 0, error, "a pipeline may include at most %d files", MAX_FILES);
    return true;
}

static const struct document *read_named(graft_pipeline *pipeline, const char *name, const graft_config *place,
                                         const struct trail *trail, graft_error **error)
{
    const char *path = find_file(&pipeline->arena, name, place, error);
    if (!path)
        return NULL;
    g_autofree char *real = realpath(path, NULL);
    struct trail here = {.path = real ? real : path, .outer = trail};
    if (!check_inclusion(pipeline, &here, place, error))
        return NULL;
    return read_document(pipeline, config_read(&pipeline->arena, path, error), &here, error);
}

static graft_pipeline *pipeline_new(void)
{
    graft_pipeline *pipeline = g_new(graft_pipeline, 1);
    *pipeline = (graft_pipeline){
        .files = g_ptr_array_new(),
        .documents = g_ptr_array_new(),
        .entries = g_array_new(false, false, sizeof(struct entry)),
        .prepended = g_ptr_array_new(),
        .folders = g_ptr_array_new(),
        .keep = g_ptr_array_new(),
        .assignments = g_ptr_array_new(),
        .parameters = g_ptr_array_new(),
        .toggles = g_array_new(false, false, sizeof(struct toggle)),
    };
    return pipeline;
}

static graft_pipeline *finish(graft_pipeline *pipeline, const struct document *top, const char *label)
{
    if (!top) {
        graft_pipeline_free(pipeline);
        return NULL;
    }
    const char *name = graft_config_text(graft_config_get(top->root, "name"));
    pipeline->name = arena_text(&pipeline->arena, name ? name : label);
    pipeline->top = top;
    return pipeline;
}

graft_pipeline *graft_pipeline_load(const char *name, graft_error **error)
{
    graft_pipeline *pipeline = pipeline_new();
    return finish(pipeline, read_named(pipeline, name, NULL, NULL, error), name);
}

graft_pipeline *graft_pipeline_parse(const char *text, const char *label, graft_error **error)
{
    graft_pipeline *pipeline = pipeline_new();
    const graft_config *root = config_parse(&pipeline->arena, label, text, strlen(text), error);
    return finish(pipeline, read_document(pipeline, root, &(struct trail){.path = ""}, error), label);
}

graft_pipeline *graft_pipeline_of_passes(const char *const *passes)
{
    static const char label[] = "--passes";
    graft_pipeline *pipeline = pipeline_new();
    struct arena *arena = &pipeline->arena;
    const graft_config *key = config_literal(arena, label, "passes");
    graft_config *list = config_new_at(arena, key, GRAFT_CONFIG_LIST, (int)g_strv_length((char **)passes));
    for (; *passes; passes++)
        config_append(list, NULL, config_literal(arena, label, *passes));
    graft_config *root = config_new_at(arena, key, GRAFT_CONFIG_MAP, 1);
    config_append(root, key, list);
    struct document *top = ARENA_NEW(arena, struct document, 1);
    top->root = root;
    return finish(pipeline, top, label);
}

void graft_pipeline_free(graft_pipeline *pipeline)
{
    if (!pipeline)
        return;
    g_array_unref(pipeline->toggles);
    g_ptr_array_unref(pipeline->parameters);
    g_ptr_array_unref(pipeline->assignments);
    g_ptr_array_unref(pipeline->keep);
    g_ptr_array_unref(pipeline->folders);
    g_ptr_array_unref(pipeline->prepended);
    g_array_unref(pipeline->entries);
    g_ptr_array_unref(pipeline->documents);
    g_ptr_array_unref(pipeline->files);
    arena_clear(&pipeline->arena);
    g_free(pipeline);
}

void graft_pipeline_enable(graft_pipeline *pipeline, const char *pass, bool enabled)
{
    struct toggle toggle = {config_literal(&pipeline->arena, enabled ? "--enable" : "--disable", pass), enabled};
    g_array_append_val(pipeline->toggles, toggle);
}

void graft_pipeline_set(graft_pipeline *pipeline, const char *assignment)
{
    g_autofree char *label = g_strconcat("--set ", assignment, NULL);
    g_ptr_array_add(pipeline->assignments, (void *)config_literal(&pipeline->arena, label, assignment));
}

void graft_pipeline_parameter(graft_pipeline *pipeline, const char *assignment)
{
    g_autofree char *label = g_strconcat("--param ", assignment, NULL);
    g_ptr_array_add(pipeline->parameters, (void *)config_literal(&pipeline->arena, label, assignment));
}

void graft_pipeline_exact(graft_pipeline *pipeline)
{
    pipeline->exact = config_literal(&pipeline->arena, "--exact", "");
}

void graft_pipeline_target(graft_pipeline *pipeline, const char *name)
{
    pipeline->target = config_literal(&pipeline->arena, "--target", name);
}

void graft_pipeline_keep(graft_pipeline *pipeline, const char *name)
{
    g_ptr_array_add(pipeline->keep, (void *)config_literal(&pipeline->arena, "--keep", name));
}

bool graft_pipeline_prepend(graft_pipeline *pipeline, const char *pass, const char *options, const char *label,
                            graft_error **error)
{
    struct arena *arena = &pipeline->arena;
    const graft_config *map = config_parse_value(arena, label, options, error);
    if (!map)
        return false;
    graft_config *entry = config_new_at(arena, map, GRAFT_CONFIG_MAP, 2);
    config_append(entry, config_literal(arena, label, "pass"), config_literal(arena, label, pass));
    config_append(entry, config_literal(arena, label, "options"), map);
    if (!check_entry(entry, error))
        return false;
    g_ptr_array_add(pipeline->prepended, entry);
    return true;
}
