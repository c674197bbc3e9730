/* Reading a target's files and checking their form. */
#include "core/base/nearest.h"
#include "core/host/pipeline/pipeline.h"
#include "core/host/target/target.h"
#include "core/host/yaml.h"
#include "core/loader/provided.h"
#include "core/rewrite/match/pattern.h"

enum { MAX_FILES = 16 };

static bool read_flag(const graft_config *root, const char *key, bool *flag, graft_error **error)
{
    const graft_config *value = graft_config_get(root, key);
    g_autofree char *what = g_strdup_printf("'%s'", key);
    return !value || config_to_bool(value, flag) || config_mismatch(value, what, "true or false", error);
}

static bool check_top_level(const graft_config *root, graft_error **error)
{
    if (root->kind == GRAFT_CONFIG_NONE)
        return graft_config_fail(root, 0, error, "the target is empty; it needs at least a 'name'");
    if (!graft_config_check_keys(root,
                                 GRAFT_NAMES("name", "summary", "version", "all-of", "opset", "static-shapes",
                                             "functions", "int8-saturates", "int8-kernels", "ops", "lacks", "slow",
                                             "keeps", "allow"),
                                 error))
        return false;
    for (const char *const *key = GRAFT_NAMES("name", "summary", "version", "int8-kernels"); *key; key++)
        if (graft_config_get(root, *key) && !graft_config_get(root, *key)->text)
            return config_mismatch(graft_config_get(root, *key), "this", "text", error);
    const graft_config *ops = config_find_key(root, "ops");
    if (ops && !config_list_count(graft_config_get(root, "ops")))
        return graft_config_fail(ops, 0, error, "'ops' is empty; a target without this key has every op");
    return pipeline_check_names(root, "all-of", error) && pipeline_check_names(root, "allow", error);
}

/* What holds for the whole target is the narrowest that any of its files says. */
static bool read_file_settings(struct target *target, struct target_file *file, graft_error **error)
{
    const graft_config *root = file->root, *ops = graft_config_get(root, "ops");
    struct opset_range opsets;
    bool is_static = false, runs_functions = !ops, saturates;
    if (!opset_range_read(graft_config_get(root, "opset"), &opsets, error) ||
        !read_flag(root, "static-shapes", &is_static, error) || !read_flag(root, "functions", &runs_functions, error) ||
        !read_flag(root, "int8-saturates", &saturates, error))
        return false;
    target->opsets.oldest = MAX(target->opsets.oldest, opsets.oldest);
    target->opsets.newest = MIN(target->opsets.newest, opsets.newest);
    if (target->opsets.oldest > target->opsets.newest)
        return graft_config_fail(graft_config_get(root, "opset"), 0, error, "no opset is left that all of %s takes",
                                 target->name);
    target->needs_static_shapes |= is_static;
    target->runs_functions &= runs_functions;
    const graft_config *allowed = graft_config_get(root, "allow");
    for (int i = 0; i < config_list_count(allowed); i++)
        g_hash_table_insert(target->allowed, (void *)config_list_item(allowed, i)->text,
                            (void *)config_list_item(allowed, i));
    return (!ops || forms_read_ops(target, file, ops, error)) &&
           forms_read_patterns(target, graft_config_get(root, "lacks"), &file->exceptions, error) &&
           forms_read_patterns(target, graft_config_get(root, "slow"), &file->slow, error) &&
           forms_read_patterns(target, graft_config_get(root, "keeps"), &target->keeps, error);
}

/* The name of the target that the file defines, for the caller to free; NULL for any other file. */
static char *name_of_file(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return graft_has_suffix(name, TARGET_SUFFIX) ? g_strndup(name, strlen(name) - strlen(TARGET_SUFFIX)) : NULL;
}

GPtrArray *target_list(const graft_host *host, GPtrArray *paths)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; loader_file(host->loader, i); i++) {
        g_autofree char *name = name_of_file(loader_file(host->loader, i));
        if (!name || g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            continue;
        g_ptr_array_add(names, g_steal_pointer(&name));
        g_ptr_array_add(paths, (void *)loader_file(host->loader, i));
    }
    g_ptr_array_add(names, NULL);
    return names;
}

static const char *find_file(struct target *target, const graft_config *name, graft_error **error)
{
    if (strpbrk(name->text, "/."))
        return pipeline_path_beside(&target->arena, name, name->text);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) names = target_list(target->host, paths);
    for (guint i = 0; i < paths->len; i++)
        if (g_str_equal(names->pdata[i], name->text))
            return paths->pdata[i];
    g_autofree char *hint = nearest_or_all(name->text, (const char *const *)names->pdata);
    graft_config_fail(name, 0, error, "unknown target '%s' (a file would be './%s')%s", name->text, name->text, hint);
    return NULL;
}

static bool read_file(struct target *target, const graft_config *name, graft_error **error)
{
    const char *path = find_file(target, name, error);
    if (!path)
        return false;
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return graft_config_fail(name, 0, error, "cannot read %s: %s", path, g_strerror(errno));
    for (guint i = 0; i < target->files->len; i++)
        if (g_str_equal(((struct target_file *)target->files->pdata[i])->path, real))
            return true;
    if (target->files->len == MAX_FILES)
        return graft_config_fail(name, 0, error, "a target may consist of at most %d files", MAX_FILES);
    const graft_config *root = config_read(&target->arena, path, error);
    if (!root || !check_top_level(root, error))
        return false;
    const char *own_name = graft_config_text(graft_config_get(root, "name"));
    struct target_file *file = ARENA_NEW(&target->arena, struct target_file, 1);
    file->name = arena_text(&target->arena, own_name ? own_name : name->text);
    file->path = arena_text(&target->arena, real);
    file->root = root;
    g_ptr_array_add(target->files, file);
    g_ptr_array_add(target->paths, (void *)file->path);
    target->name = target->name ? target->name : file->name;
    if (!read_file_settings(target, file, error))
        return false;
    const graft_config *parts = graft_config_get(root, "all-of");
    for (int i = 0; i < config_list_count(parts); i++)
        if (!read_file(target, config_list_item(parts, i), error))
            return false;
    return true;
}

static void index_kept_ops(struct target *target, const struct term *term)
{
    for (int i = 0; i < term->operand_count; i++)
        index_kept_ops(target, term->operands[i]);
    if (term->kind != TERM_CALL)
        return;
    g_autofree char **ops = g_strsplit(term->ops ? term->ops : "*", "|", -1);
    for (char **op = ops; *op; op++)
        g_hash_table_add(target->kept_ops, *op);
}

static void free_file(void *file)
{
    g_clear_pointer(&((struct target_file *)file)->ops, g_hash_table_unref);
}

struct target *target_load(const graft_host *host, const graft_config *name, bool is_lazy, graft_error **error)
{
    struct target *target = g_new(struct target, 1);
    *target = (struct target){
        .host = host,
        .is_lazy = is_lazy,
        .files = g_ptr_array_new_with_free_func(free_file),
        .opsets = EVERY_OPSET,
        .runs_functions = true,
        .allowed = g_hash_table_new(g_str_hash, g_str_equal),
        .kept_ops = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .paths = g_ptr_array_new(),
        .provided = provided_new(),
    };
    g_mutex_init(&target->lock);
    if (!read_file(target, name, error)) {
        target_free(target);
        return NULL;
    }
    for (const struct op_form *kept = target->keeps; kept; kept = kept->next) {
        index_kept_ops(target, kept->condition->pattern->root);
        int height = pattern_height(kept->condition->pattern);
        target->kept_height = MAX(target->kept_height, height);
    }
    return target;
}

void target_free(struct target *target)
{
    if (!target)
        return;
    g_array_unref(target->provided);
    g_hash_table_unref(target->kept_ops);
    g_hash_table_unref(target->allowed);
    g_ptr_array_unref(target->files);
    g_ptr_array_unref(target->paths);
    g_mutex_clear(&target->lock);
    arena_clear(&target->arena);
    g_free(target);
}
