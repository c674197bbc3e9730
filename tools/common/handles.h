/* GLib's automatic cleanup, and its lists, for the objects of the ABI. */
#ifndef GRAFT_TOOLS_COMMON_HANDLES_H
#define GRAFT_TOOLS_COMMON_HANDLES_H

#include <glib.h>
#include <graft/output.h>
#include <graft/pipeline.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_error, graft_error_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_model, graft_model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_output, graft_output_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_pipeline, graft_pipeline_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_plan, graft_plan_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_run, graft_run_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graft_tensor, graft_tensor_release)

/* An empty list that releases its tensors, and may hold NULL. The caller frees it. */
static inline GPtrArray *tensor_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)graft_tensor_release);
}

/* Appends to a GString, as the `write` callback of graft_model_write and the like. It never fails. */
static inline bool append_to_string(const void *bytes, size_t size, void *string)
{
    g_string_append_len(string, bytes, (gssize)size);
    return true;
}

#endif
