/* Targets as JSON. */
#include "core/host/pipeline/plan.h"
#include "core/host/target/target.h"

#include <graft/describe.h>

json_t *target_describe(const struct target *target)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < target->files->len; i++) {
        const struct target_file *file = target->files->pdata[i];
        g_checksum_update(checksum, (const guchar *)file->root->source->text, -1);
        g_checksum_update(checksum, (const guchar *)(file->op_lines ? file->op_lines : ""), -1);
    }
    const graft_config *own = ((struct target_file *)target->files->pdata[0])->root;
    const graft_config *saturates = target_setting(target, "int8-saturates");
    return json_pack("{so so so sb ss}", "name", text_to_json(target->name), "summary",
                     text_to_json(graft_config_text(graft_config_get(own, "summary"))), "version",
                     text_to_json(graft_config_text(graft_config_get(own, "version"))), "int8_saturates",
                     !saturates || graft_config_bool(saturates), "checksum", g_checksum_get_string(checksum));
}

char *graft_targets_json(const graft_host *host)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) names = target_list(host, paths);
    json_auto_t *all = json_array();
    struct arena arena = {0};
    for (guint i = 0; i < paths->len; i++) {
        graft_error *error = NULL;
        struct target *target = target_load(host, config_literal(&arena, "--target", paths->pdata[i]), false, &error);
        json_t *description =
            target ? target_describe(target) : json_pack("{so}", "error", text_to_json(graft_error_message(error)));
        json_object_set_new(description, "name", text_to_json(names->pdata[i]));
        json_object_set_new(description, "path", text_to_json(paths->pdata[i]));
        json_array_append_new(all, description);
        target_free(target);
        graft_error_free(error);
    }
    arena_clear(&arena);
    return json_dumps(all, JSON_COMPACT);
}
