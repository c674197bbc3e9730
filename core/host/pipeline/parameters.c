/* Declaring parameters, and finding their values. --param goes first, and then the outermost file that declares one. */
#include "core/host/pipeline/parameters.h"
#include "core/base/nearest.h"
#include "core/host/pipeline/options.h"

enum { MAX_PARAMETERS = 256 };

static const graft_config *declarations_of(const struct document *document)
{
    return graft_config_get(document->root, "parameters");
}

enum value_kind value_kind_of(const graft_config *fallback)
{
    bool flag;
    double number;
    if (!fallback || fallback->is_quoted)
        return VALUE_TEXT;
    if (config_to_float(fallback, &number))
        return VALUE_NUMBER;
    return config_to_bool(fallback, &flag) ? VALUE_BOOL : VALUE_TEXT;
}

bool value_check_kind(const graft_config *value, const graft_config *fallback, const char *name, graft_error **error)
{
    bool flag;
    double number;
    g_autofree char *what = g_strdup_printf("the parameter '%s'", name);
    switch (value_kind_of(fallback)) {
    case VALUE_NUMBER:
        return config_to_float(value, &number) || config_mismatch(value, what, "a number, as its default is", error);
    case VALUE_BOOL:
        return config_to_bool(value, &flag) || config_mismatch(value, what, "true or false, as its default is", error);
    default:
        return value->text || config_mismatch(value, what, "text", error);
    }
}

static bool is_name(const char *text)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-";
    return (g_ascii_isalpha(*text) || *text == '_') && !text[strspn(text, allowed)];
}

static bool check_declaration(const graft_config *name, const graft_config *fallback, graft_error **error)
{
    if (!is_name(name->text))
        return graft_config_fail(name, 0, error, "a parameter's name is a letter, and then letters, digits, _ or -");
    if (fallback->kind == GRAFT_CONFIG_NONE)
        return graft_config_fail(name, 0, error, "the parameter '%s' needs a default", name->text);
    for (int i = 0; i < config_list_count(fallback); i++) {
        const graft_config *item = config_list_item(fallback, i);
        if (!item->text)
            return config_mismatch(item, "a default", "a number, text, true, false or a list of one of these", error);
        if (strstr(item->text, "${"))
            return graft_config_fail(item, 0, error, "a default cannot use a parameter");
        if (!value_check_kind(item, config_list_item(fallback, 0), name->text, error))
            return false;
    }
    return true;
}

bool parameters_check_declarations(const graft_config *declarations, graft_error **error)
{
    if (declarations && declarations->kind != GRAFT_CONFIG_MAP)
        return config_mismatch(declarations, "'parameters'", "a map such as {slope: 0.5}", error);
    if (graft_config_count(declarations) > MAX_PARAMETERS)
        return graft_config_fail(declarations, 0, error, "a file may declare at most %d parameters", MAX_PARAMETERS);
    for (int i = 0; i < graft_config_count(declarations); i++)
        if (!check_declaration(declarations->keys[i], declarations->items[i], error))
            return false;
    return true;
}

static void add_names(GPtrArray *names, const struct document *document)
{
    const graft_config *declarations = declarations_of(document);
    for (int i = 0; i < graft_config_count(declarations); i++)
        if (!g_ptr_array_find_with_equal_func(names, declarations->keys[i]->text, g_str_equal, NULL))
            g_ptr_array_add(names, (void *)declarations->keys[i]->text);
}

static bool fail_unknown(GPtrArray *names, const char *name, const graft_config *place, size_t offset,
                         graft_error **error)
{
    if (!names->len)
        return graft_config_fail(place, offset, error, "unknown parameter '%s'; 'parameters' declares none", name);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = nearest_or_all(name, (const char *const *)names->pdata);
    return graft_config_fail(place, offset, error, "unknown parameter '%s'%s", name, hint);
}

/* Of NAME=VALUE. The caller frees it. */
static char *name_given(const graft_config *assignment)
{
    return g_strstrip(g_strndup(assignment->text, strcspn(assignment->text, "=")));
}

bool parameters_check_given(const graft_pipeline *pipeline, graft_error **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; pipeline->parameters->len && i < pipeline->documents->len; i++)
        add_names(names, pipeline->documents->pdata[i]);
    for (guint i = 0; i < pipeline->parameters->len; i++) {
        const graft_config *assignment = pipeline->parameters->pdata[i];
        g_autofree char *name = name_given(assignment);
        if (!strchr(assignment->text, '='))
            return graft_config_fail(assignment, 0, error, "write it as NAME=VALUE");
        if (!g_utf8_validate(assignment->text, -1, NULL))
            return graft_config_fail(assignment, 0, error, "this is not UTF-8");
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            return fail_unknown(names, name, assignment, 0, error);
    }
    return true;
}

/* The last --param for the name, or NULL. */
static const graft_config *find_given(const graft_pipeline *pipeline, const char *name)
{
    for (guint i = pipeline->parameters->len; i-- > 0;) {
        g_autofree char *given = name_given(pipeline->parameters->pdata[i]);
        if (g_str_equal(given, name))
            return pipeline->parameters->pdata[i];
    }
    return NULL;
}

/* Returns the value, with a lone item made into a list if the default is one. */
static const graft_config *conform(struct arena *arena, const graft_config *value, const graft_config *fallback,
                                   const char *name, graft_error **error)
{
    if (fallback->kind != GRAFT_CONFIG_LIST)
        return value_check_kind(value, fallback, name, error) ? value : NULL;
    graft_config *list = config_new_at(arena, value, GRAFT_CONFIG_LIST, config_list_count(value));
    for (int i = 0; i < config_list_count(value); i++) {
        if (!value_check_kind(config_list_item(value, i), graft_config_item(fallback, 0), name, error))
            return NULL;
        config_append(list, NULL, config_list_item(value, i));
    }
    return list;
}

static const graft_config *value_of(const struct parameters *parameters, const struct document *declarer,
                                    const char *name, graft_error **error)
{
    const graft_config *fallback = graft_config_get(declarations_of(declarer), name), *value = fallback;
    for (const struct document *outer = declarer->outer; outer; outer = outer->outer)
        if (graft_config_get(declarations_of(outer), name))
            value = graft_config_get(declarations_of(outer), name);
    const graft_config *given = find_given(parameters->pipeline, name);
    if (given) {
        graft_option_type type = GRAFT_OPTION_STRING | (fallback->kind == GRAFT_CONFIG_LIST ? GRAFT_OPTION_LIST : 0);
        value = options_parse_text(parameters->arena, type, given, strchr(given->text, '=') + 1, error);
    }
    return value ? conform(parameters->arena, value, fallback, name, error) : NULL;
}

bool parameter_find(struct parameters *parameters, const struct document *document, const char *name,
                    const graft_config *place, size_t offset, struct parameter *found, graft_error **error)
{
    const struct document *declarer = document;
    while (declarer && !graft_config_get(declarations_of(declarer), name))
        declarer = declarer->base;
    if (!declarer) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        for (; document; document = document->base)
            add_names(names, document);
        fail_unknown(names, name, place, offset, error);
        return false;
    }
    found->fallback = graft_config_get(declarations_of(declarer), name);
    found->value = value_of(parameters, declarer, name, error);
    if (found->value && !g_hash_table_contains(parameters->used, name))
        g_hash_table_insert(parameters->used, arena_text(parameters->arena, name),
                            arena_copy(parameters->arena, found, sizeof *found));
    return found->value;
}

static bool check_override(const struct parameters *parameters, const struct document *document,
                           const graft_config *name, graft_error **error)
{
    const GPtrArray *documents = parameters->pipeline->documents;
    struct nearest nearest = {.typed = name->text};
    for (guint i = 0; i < documents->len; i++) {
        const graft_config *theirs = declarations_of(documents->pdata[i]);
        if (documents->pdata[i] != document && graft_config_get(theirs, name->text))
            return true;
        for (int k = 0; k < graft_config_count(theirs); k++)
            if (!graft_config_get(declarations_of(document), theirs->keys[k]->text))
                nearest_offer(&nearest, theirs->keys[k]->text);
    }
    return !nearest.best ||
           graft_config_fail(name, 0, error, "nothing reads the parameter '%s'%s", name->text, nearest_hint(&nearest));
}

bool parameters_check_used(const struct parameters *parameters, graft_error **error)
{
    const GPtrArray *documents = parameters->pipeline->documents;
    for (guint i = 0; i < documents->len; i++) {
        const graft_config *declarations = declarations_of(documents->pdata[i]);
        for (int k = 0; k < graft_config_count(declarations); k++) {
            const graft_config *name = declarations->keys[k];
            if (g_hash_table_contains(parameters->used, name->text))
                continue;
            const graft_config *given = find_given(parameters->pipeline, name->text);
            if (given)
                return graft_config_fail(given, 0, error, "nothing reads the parameter '%s', which %s declares",
                                         name->text, config_place(parameters->arena, name));
            if (!check_override(parameters, documents->pdata[i], name, error))
                return false;
        }
    }
    return true;
}
