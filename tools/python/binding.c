#include "tools/python/binding.h"
#include "tools/samples/feeds.h"

#include <graft/kit/values.h>
#include <xxhash.h>

/* Each question waits for the interpreter's lock. */
enum { MICROSECONDS_BETWEEN_QUESTIONS = 50000 };

void binding_outputs(graft_match *match, graft_patch *patch, graft_draft *draft, const char *op, bool reads_constants,
                     const graft_value **outputs, int count)
{
    kit_outputs_or_folds(match, patch, draft, op, reads_constants, outputs, count);
}

static uint64_t hash_config(const graft_config *config, uint64_t hash)
{
    const char *text = graft_config_text(config);
    if (text)
        return XXH3_64bits_withSeed(text, strlen(text), hash);
    int form[] = {graft_config_kind_of(config), graft_config_count(config)};
    hash = XXH3_64bits_withSeed(form, sizeof form, ~hash);
    for (int i = 0; i < graft_config_count(config); i++) {
        if (graft_config_key(config, i))
            hash = hash_config(graft_config_key(config, i), hash);
        hash = hash_config(graft_config_item(config, i), hash);
    }
    return hash;
}

uint64_t binding_hash_config(const graft_config *config)
{
    return hash_config(config, 0);
}

bool binding_list_samples(const char *data, const char *model_path, void (*found)(const char *path),
                          graft_error **error)
{
    g_autoptr(GPtrArray) paths = list_samples(data, model_path, error);
    for (guint i = 0; paths && i < paths->len; i++)
        found(paths->pdata[i]);
    return paths;
}

bool binding_read_sample(const graft_graph *graph, const char *path, graft_tensor **tensors, graft_error **error)
{
    return feeds_hand_over(feeds_read(graph, NULL, path, error), tensors);
}

bool binding_take_sample(const graft_graph *graph, const char *label, const char *const *names,
                         const graft_tensor *const *arrays, int count, graft_tensor **tensors, graft_error **error)
{
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < count; i++)
        g_hash_table_insert(named, (char *)names[i], (graft_tensor *)arrays[i]);
    return feeds_hand_over(feeds_of_arrays(graph, named, label, error), tensors);
}

static void observe(void *data, graft_run_event event, G_GNUC_UNUSED const graft_pass *pass,
                    G_GNUC_UNUSED int64_t rewrites)
{
    binding_watch *watch = data;
    if (event != GRAFT_PASS_ENDED || g_get_monotonic_time() - watch->asked_at < MICROSECONDS_BETWEEN_QUESTIONS)
        return;
    watch->asked_at = g_get_monotonic_time();
    if (!watch->goes_on())
        graft_run_stop_after(watch->run, graft_run_rewrites(watch->run));
}

void binding_start_watch(binding_watch *watch)
{
    watch->asked_at = g_get_monotonic_time();
    graft_run_observe(watch->run, observe, watch);
}
